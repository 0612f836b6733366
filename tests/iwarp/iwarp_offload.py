# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""An offload device with no iwpmd: its events, and its ports beside TCP's.

iwtest0 is on net0 and iwtest1 on net1, which is in the namespace "far". net2 has no device.
"""

import errno
import os
import signal
import socket

from cases import case
from cm_id import ID_AFONLY, ID_REUSEADDR, RESOLVE, Id
from provider import IW_CLOSE, IW_DISCONNECT, IW_ESTABLISHED, IW_REPLY, Provider
from support import (
    cleanup,
    equal,
    error_of,
    guid,
    namespace,
    ports,
    read,
    setting,
    shell,
    tcp_bind,
    tcp_listen,
    until_the_end,
    write,
)

HERE, HERE6, FAR, PLAIN = "10.77.0.1", "fd77::1", "10.77.1.1", "10.77.2.1"
PEER = ("10.77.0.9", 999)
SQD, ERR = 4, 6
PORT_RANGE = "/proc/sys/net/ipv4/ip_local_port_range"
UNRESERVED = "/sys/module/iw_cm/parameters/unreserved_ports"
provider = Provider()


def before_each():
    provider.calls().clear()


def listening(ip, port):
    return Id().bind((ip, port)).listen(), provider.take("listen")[0]


def connecting():
    return Id().resolve((HERE, next(ports))).connect(qpn=1), provider.take("connect")[0]


@case()
def a_connect_carries_its_parameters_both_ways():
    client = Id().resolve((HERE, 7000)).connect(qpn=1, resources=2)
    handle, *arguments = provider.take("connect")
    equal(arguments, [*client.route().local, HERE, 7000, 1, 2])
    provider.event(handle, IW_REPLY)
    event = client.expect("ESTABLISHED")
    equal((event.data, event.initiator_depth, event.responder_resources), (b"greeting", 5, 3))
    provider.event(handle, IW_DISCONNECT)
    provider.event(handle, IW_CLOSE, -errno.ECONNRESET)
    client.expect("DISCONNECTED", -errno.ECONNRESET)
    client.disconnect().disconnect().close()
    equal(provider.calls(), [])


@case()
def each_failure_has_its_event():
    for kind, status, name in ((IW_REPLY, errno.ECONNREFUSED, "REJECTED"),
                               (IW_REPLY, errno.ECONNRESET, "REJECTED"),
                               (IW_REPLY, errno.ETIMEDOUT, "UNREACHABLE"),
                               (IW_CLOSE, errno.ETIMEDOUT, "UNREACHABLE"),
                               (IW_REPLY, errno.EPROTO, "CONNECT_ERROR")):
        client, handle = connecting()
        provider.event(handle, kind, -status)
        client.expect(name, -status)


@case()
def a_reply_may_precede_the_return_of_connect():
    client = Id().resolve((HERE, 7000))
    provider.command("early", -errno.ECONNREFUSED, -errno.ENETDOWN)
    equal(error_of(client.connect, qpn=1), "ENETDOWN")
    tcp_bind(*client.route().local).close()
    provider.command("early", 0, 0)
    client.connect(qpn=1).expect("ESTABLISHED")
    provider.take("connect")


@case()
def a_disconnect_is_kept_until_the_result():
    client, handle = connecting()
    client.disconnect()
    equal(error_of(client.reject), "EINVAL")
    equal(provider.calls(), [])
    provider.event(handle, IW_REPLY)
    client.expect("ESTABLISHED")
    equal(provider.take("modify"), [1, SQD])
    provider.event(handle, IW_CLOSE)
    client.expect("DISCONNECTED")


@case()
def destroy_does_not_wait_for_the_result():
    client, handle = connecting()
    client.close()
    equal(provider.take("modify"), [1, ERR])
    provider.event(handle, IW_REPLY)
    provider.event(handle, IW_CLOSE)


@case()
def each_request_gets_one_answer():
    local = (HERE, next(ports))
    server, listener = listening(*local)
    refused, dropped, unread = (provider.request(listener, local, PEER) for _ in range(3))
    request = server.request()
    equal(request.route(), (guid("iwtest0"), local, PEER))
    request.reject(b"no")
    equal(error_of(request.reject), "EINVAL")
    request.close()
    server.request().close()
    server.close()
    equal([provider.take("reject") for _ in range(3)], [[refused, 2], [dropped, 0], [unread, 0]])
    equal(provider.calls(), [])


@case()
def requests_are_checked_against_the_routing_table():
    port = next(ports)
    server, listener = listening("0.0.0.0", port)
    for local, peer in ((HERE, "192.0.2.1"), (HERE, "10.77.2.9"), (HERE, "127.0.0.1"),
                        ("10.77.0.8", PEER[0]), (FAR, "10.77.1.9"), (PLAIN, "10.77.2.9")):
        handle = provider.request(listener, (local, port), (peer, 999))
        equal(provider.take("reject"), [handle, 0])
    assert not server.has_event()


@case()
def a_link_local_request_gets_the_scope_of_its_device():
    port = next(ports)
    server, listener = listening("::", port)
    provider.request(listener, ("fe80::1", port), ("fe80::9", 999))
    equal(server.request().route()[1:], (("fe80::1%net0", port), ("fe80::9%net0", 999)))


def add_two_port_device():
    until_the_end("ip link add one up type dummy && ip link add two up type dummy",
                  "rdma link delete pair; ip link delete one; ip link delete two")
    with setting("/sys/module/iwtest/parameters/second_port", "two"):
        shell("rdma link add pair type iwtest netdev one")


@case()
def the_route_back_may_use_the_adapters_other_rdma_port():
    add_two_port_device()
    shell("ip address add 10.77.5.1/24 dev one && ip address add 10.77.6.1/24 dev two")
    local = ("10.77.6.1", next(ports))
    server, listener = listening(*local)
    provider.request(listener, local, ("10.77.5.9", 999))
    equal(server.request().ends()[1:], (2, local, ("10.77.5.9", 999)))
    stray = provider.request(listener, local, PEER)
    equal(provider.take("reject"), [stray, 0])


@case()
def a_link_local_request_finds_its_rdma_port():
    add_two_port_device()
    shell("""set -e
        ip link add link two name two.5 up type vlan id 5
        ip address add fe80::1/64 dev one nodad
        ip address add fe80::1/64 dev two nodad
        ip address add fe80::2/64 dev two nodad
        ip address add fe80::5/64 dev two.5 nodad
        ip neighbour add fe80::a dev one lladdr 02:00:00:00:00:0a
        ip neighbour add fe80::b dev two lladdr 02:00:00:00:00:0b
        """)
    port = next(ports)
    server, _ = listening("::", port)
    listener = provider.take("listen")[0]

    for target, peer, interface, rdma_port in (("fe80::2", "fe80::9", "two", 2),
                                               ("fe80::5", "fe80::9", "two.5", 2),
                                               ("fe80::1", "fe80::a", "one", 1),
                                               ("fe80::1", "fe80::b", "two", 2)):
        provider.request(listener, (target, port), (peer, 999))
        equal(server.request().ends()[1:],
              (rdma_port, (f"{target}%{interface}", port), (f"{peer}%{interface}", 999)))
    stray = provider.request(listener, ("fe80::3", port), ("fe80::9", 999))
    equal(provider.take("reject"), [stray, 0])


@case()
def tcp_cannot_bind_a_port_that_listens():
    for ip, wildcard in ((HERE, "0.0.0.0"), (HERE6, "::")):
        for address in (ip, wildcard):
            port = next(ports)
            server, _ = listening(address, port)
            for options in ((), (socket.SO_REUSEADDR,), (socket.SO_REUSEPORT,)):
                equal(error_of(tcp_bind, ip, port, *options), "EADDRINUSE")
                equal(error_of(tcp_bind, wildcard, port, *options), "EADDRINUSE")
            server.close()
            tcp_listen(wildcard, port)


@case()
def tcp_cannot_bind_a_port_that_connects():
    client, _ = connecting()
    local = client.route().local
    equal(error_of(tcp_bind, *local, socket.SO_REUSEADDR), "EADDRINUSE")
    client.close()
    tcp_bind(*local)


@case()
def a_reservation_covers_only_its_interface_and_family():
    port = next(ports)
    Id().set_standard(ID_AFONLY, 1).bind(("::", port)).listen()
    tcp_listen("0.0.0.0", port)
    tcp_listen("::1", port, interface="lo")
    equal(error_of(tcp_bind, HERE6, port), "EADDRINUSE")


@case()
def a_clash_with_tcp_leaves_nothing_half_made():
    port = next(ports)
    holder = tcp_listen("0.0.0.0", port)
    for ip in ("0.0.0.0", HERE):
        server = Id().bind((ip, port))
        equal(error_of(server.listen), "EADDRINUSE")
        server.close()
    client = Id().bind((HERE, port)).resolve((HERE, 7000))
    equal(error_of(client.connect, qpn=1), "EADDRINUSE")
    equal(provider.calls(), [])
    holder.close()
    client.connect(qpn=1)
    equal(provider.take("connect")[1:3], [HERE, port])


def unreserve(*numbers):
    write(UNRESERVED, ",".join(map(str, numbers)))
    cleanup.callback(write, UNRESERVED, "\n")


@case()
def hawser_why_names_the_cure_for_a_clash():
    def dial(source):
        client = Id()
        client.tell(RESOLVE, client.target((HERE, 7000), source=source))

    for step in (lambda local: Id().bind(local).listen(),
                 lambda local: Id().bind(("0.0.0.0", local[1])).listen(),
                 lambda local: Id().bind(local).resolve((HERE, 7000)).connect(qpn=1), dial):
        port = next(ports)
        tcp_listen("0.0.0.0", port)
        equal(error_of(step, (HERE, port)), "EADDRINUSE")
        with os.popen("hawser why reason port-held-by-tcp") as output:
            said = " ".join(output.read().split())
        assert f"run iwpmd; or add {port} to {UNRESERVED}" in said, said


@case()
def an_unreserved_port_may_be_tcps_first():
    """As for LIO, whose iSER portal follows a TCP portal with the same address."""
    listed, other = next(ports), next(ports)
    unreserve(listed)
    tcp_listen("0.0.0.0", listed)
    for ip in ("0.0.0.0", HERE):
        server, listener = listening(ip, listed)
        provider.request(listener, (HERE, listed), PEER)
        server.request().reject()
        provider.take("reject")
        server.close()
    tcp_listen("0.0.0.0", other)
    equal(error_of(Id().bind((HERE, other)).listen), "EADDRINUSE")


@case()
def an_unreserved_port_may_be_tcps_second():
    """As for BeeGFS, which listens on the RDMA wildcard and then on TCP's."""
    port = next(ports)
    unreserve(port)
    listening("0.0.0.0", port)
    tcp_listen("0.0.0.0", port)


@case()
def a_bad_list_of_unreserved_ports_changes_nothing():
    equal(read(UNRESERVED), "")
    unreserve(3260, "8003-8008")
    for bad, error in (("iscsi", "EINVAL"), ("9-3", "EINVAL"), ("80,65536", "ERANGE")):
        equal(error_of(write, UNRESERVED, bad), error)
        equal(read(UNRESERVED), "3260,8003-8008")
    write(UNRESERVED, "all")
    equal(read(UNRESERVED), "1-65535")


@case()
def resolving_refuses_a_source_port_that_tcp_holds():
    """As Lustre does: try each port in turn until resolving takes one, and then connect."""
    def resolve_from(client, port):
        client.tell(RESOLVE, client.target((HERE, 988), source=(HERE, port)))

    tcp_listen("0.0.0.0", 1023)
    tcp_bind(HERE, 1022)
    tcp_listen(PLAIN, 1021)
    for qpn in (1, 2):
        client = Id().set_standard(ID_REUSEADDR, 1)
        for port in (1023, 1022):
            equal(error_of(resolve_from, client, port), "EADDRINUSE")
            equal(client.reason(), "port-held-by-tcp")
        resolve_from(client, 1021)
        client.expect("ADDR_RESOLVED")
        client.resolve_route().connect(qpn=qpn)
        equal(provider.take("connect")[1:3], [HERE, 1021])
    unreserve(1023)
    resolve_from(Id(), 1023)


@case()
def an_ephemeral_port_avoids_what_tcp_holds():
    with setting(PORT_RANGE, "50000 50015"):
        for port in range(50000, 50016):
            if port != 50007:
                tcp_listen("0.0.0.0", port)
        equal(Id().bind(("0.0.0.0", 0)).listen().route().local[1], 50007)
    with setting(PORT_RANGE, "50000 50016"):
        equal(Id().resolve((HERE, 7000)).route().local[1], 50016)


@case()
def a_connect_survives_tcp_taking_its_ephemeral_port():
    client = Id().resolve((HERE, 7000))
    local = client.route().local
    tcp_listen(*local)
    client.connect(qpn=1)
    on_the_wire = provider.take("connect")[2]
    assert on_the_wire not in (0, local[1])
    equal(error_of(tcp_bind, HERE, on_the_wire), "EADDRINUSE")


@case()
def accepted_ids_share_the_port_and_keep_it():
    local = (HERE, next(ports))
    server, listener = listening(*local)
    handle = provider.request(listener, local, PEER)
    accepted = server.request().accept(qpn=2)
    equal(provider.take("accept"), [handle])
    provider.event(handle, IW_ESTABLISHED)
    accepted.expect("ESTABLISHED")
    server.close()
    equal(error_of(tcp_bind, *local, socket.SO_REUSEADDR), "EADDRINUSE")
    listening("0.0.0.0", local[1])[0].close()
    accepted.close()
    tcp_bind(*local)


@case()
def a_listener_follows_a_tcp_server_at_once():
    local = (HERE, next(ports))
    old = tcp_listen(*local)
    tcp_bind(HERE, 0).connect(local)
    old.accept()[0].close()
    old.close()
    listening(*local)
    equal(error_of(tcp_bind, *local, socket.SO_REUSEADDR), "EADDRINUSE")


@case()
def a_killed_server_listens_again_at_once():
    local = (HERE, next(ports))
    child = os.fork()
    if not child:
        Id().bind(local).listen().request().accept(qpn=2)
        signal.pause()
    provider.request(provider.take("listen")[0], local, PEER)
    provider.take("accept")
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    Id().bind(local).listen()


@case()
def a_port_is_reserved_in_the_namespace_of_its_id():
    port = next(ports)
    with namespace("far"):
        server = Id().bind(("0.0.0.0", port))
    server.listen()
    listener = provider.take("listen")[0]
    equal(provider.calls(), [])
    tcp_listen("0.0.0.0", port)
    with namespace("far"):
        equal(error_of(tcp_bind, FAR, port), "EADDRINUSE")

    stray = provider.request(listener, (HERE, port), PEER)
    equal(provider.take("reject"), [stray, 0])
    provider.request(listener, (FAR, port), ("10.77.1.9", 999))
    equal(server.request().route().guid, guid("iwtest1"))
