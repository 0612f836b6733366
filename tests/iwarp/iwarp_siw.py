# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""siw beside TCP and RoCE, with a plain TCP socket as the remote iWARP peer.

siw0 is on net0, rxe1 on net1, siw2 on net2 and siw3 on net3, which is in the namespace "far".
"""

import ctypes
import errno
import os
import signal
import socket
import struct

from cases import case
from cm_id import Id
from support import (
    PATIENCE,
    cleanup,
    equal,
    error_of,
    eventually,
    guid,
    namespace,
    ports,
    read,
    tcp_listen,
)

SIW, RXE, FAR = "10.77.0.1", "10.77.1.1", "10.77.3.1"
MPA_REQUEST = b"MPA ID Req Frame\x00\x01\x00\x00"
MPA_REJECT = 0x20
verbs = ctypes.CDLL("libibverbs.so.1")


def verb(name, *arguments):
    function = getattr(verbs, f"ibv_{name}")
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


def queue_pair(name):
    """The number of a new QP. Make it before its id, so that it outlives that."""
    devices = ctypes.cast(verb("get_device_list", None), ctypes.POINTER(ctypes.c_void_p))
    for pointer in devices:
        assert pointer, f"no device {name}"
        device = ctypes.c_void_p(pointer)
        if ctypes.string_at(verb("get_device_name", device)) == name.encode():
            break
    context = verb("open_device", device)
    cleanup.callback(verb, "close_device", context)
    cq, reliable = verb("create_cq", context, 4, None, None, 0).value, 2
    attributes = struct.pack("PPPP7I4x", 0, cq, cq, 0, 1, 1, 1, 1, 0, reliable, 0)
    qp = verb("create_qp", verb("alloc_pd", context), ctypes.create_string_buffer(attributes))
    cleanup.callback(verb, "destroy_qp", qp)
    return struct.unpack("6PII", ctypes.string_at(qp, 56))[-1]


def mpa_client(ip, port):
    sock = cleanup.enter_context(socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET))
    sock.settimeout(PATIENCE)
    ip, _, interface = ip.partition("%")
    sock.connect((ip, port, 0, socket.if_nametoindex(interface)) if interface else (ip, port))
    sock.sendall(MPA_REQUEST)
    return sock


def tcp_listeners(port):
    return [line for name in ("tcp", "tcp6")
            for line in read(f"/proc/thread-self/net/{name}").splitlines()
            if line.split()[1].endswith(f":{port:04X}") and line.split()[3] == "0A"]


@case()
def a_listener_on_any_ipv6_address_sees_ipv4_clients_as_ipv4():
    port = next(ports)
    server = Id().bind(("::", port)).listen()
    client = mpa_client(SIW, port)
    request = server.request()
    equal(request.route(), (guid("siw0"), (SIW, port), client.getsockname()))
    request.reject()
    assert client.recv(20)[16] & MPA_REJECT


@case()
def one_link_local_address_on_two_links():
    port = next(ports)
    server = Id().bind(("::", port)).listen()
    for device, ip in (("siw2", "fe80::1%net2"), ("siw0", "fe80::1%net0")):
        client = mpa_client(ip, port)
        equal(server.request().route(), (guid(device), (ip, port), (ip, client.getsockname()[1])))


@case()
def a_wildcard_skips_siw_where_tcp_has_the_port_and_says_so():
    port = next(ports)
    tcp_listen("0.0.0.0", port, interface="net0")
    server = Id().bind(("0.0.0.0", port)).listen()
    equal(server.reason(), "port-held-by-tcp")
    mpa_client("10.77.2.1", port)
    equal(server.request().route().guid, guid("siw2"))


@case()
def tcp_and_roce_share_a_port_although_siw_is_present():
    port = next(ports)
    tcp_listen("0.0.0.0", port)
    server = Id().bind(("0.0.0.0", port)).listen()
    Id().resolve((RXE, port)).connect(qpn=0x1234)
    equal(server.request().route().guid, guid("rxe1"))


@case()
def a_clash_on_one_address_may_be_retried():
    port = next(ports)
    holder = tcp_listen("0.0.0.0", port)
    server = Id().bind((SIW, port))
    equal(error_of(server.listen), "EADDRINUSE")
    holder.close()
    server.listen()
    mpa_client(SIW, port)
    server.request()


@case()
def a_connect_survives_tcp_taking_its_ephemeral_port():
    qpn, port = queue_pair("siw0"), next(ports)
    server = Id().bind((SIW, port)).listen()
    client = Id().resolve((SIW, port))
    tcp_listen(*client.route().local)
    client.connect(qpn=qpn)
    server.request().reject()
    client.expect("REJECTED", -errno.ECONNRESET)


@case()
def a_disconnect_does_not_wait_for_a_silent_peer():
    qpn, port = queue_pair("siw0"), next(ports)
    peer = tcp_listen(SIW, port)
    client = Id().resolve((SIW, port)).connect(qpn=qpn).disconnect()
    assert not client.has_event()
    with peer.accept()[0] as sock:
        sock.settimeout(PATIENCE)
        sock.sendall(sock.recv(100).replace(b"Req", b"Rep"))
        client.expect("ESTABLISHED")
        client.expect("DISCONNECTED")


@case()
def a_server_that_is_not_iwarp_gives_an_error_without_data():
    for banner in (b"SSH-2.0-OpenSSH_9.2p1\r\n", b"not an MPA reply..\0\x10" + bytes(16)):
        qpn, port = queue_pair("siw0"), next(ports)
        peer = tcp_listen(SIW, port)
        client = Id().resolve((SIW, port)).connect(qpn=qpn)
        with peer.accept()[0] as sock:
            sock.sendall(banner)
            equal(client.expect("CONNECT_ERROR", -errno.EINVAL).data, b"")


@case()
def a_killed_server_listens_again_at_once():
    port = next(ports)
    child = os.fork()
    if not child:
        qpn = queue_pair("siw0")
        Id().bind(("0.0.0.0", port)).listen().request().accept(qpn=qpn)
        signal.pause()
    eventually(lambda: len(tcp_listeners(port)) == 2)
    assert not mpa_client(SIW, port).recv(20)[16] & MPA_REJECT
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    server = Id().bind(("0.0.0.0", port)).listen()
    mpa_client(SIW, port)
    server.request()


@case()
def sockets_open_in_the_namespace_of_the_id_and_not_of_the_caller():
    qpn, port = queue_pair("siw3"), next(ports)
    with namespace("far"):
        server, client = Id(), Id()
    server.bind(("0.0.0.0", port)).listen()
    equal(tcp_listeners(port), [])
    with namespace("far"):
        equal(len(tcp_listeners(port)), 1)
    client.resolve((FAR, port)).connect(qpn=qpn)
    request = server.request()
    equal(request.route(), (guid("siw3"), (FAR, port), client.route().local))
    request.reject()
    client.expect("REJECTED", -errno.ECONNRESET)


@case()
def a_wildcard_serves_a_device_added_later():
    port = next(ports)
    server = Id().bind(("0.0.0.0", port)).listen()
    equal(os.system("rdma link delete siw2 && rdma link add siw2 type siw netdev net2"), 0)
    mpa_client("10.77.2.1", port)
    equal(server.request().route().guid, guid("siw2"))
