# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""An offload device with no iwpmd: its events, and its ports beside TCP's.

iwtest0 is on net0 and iwtest1 on net1, which is in the namespace "far". net2 has no device.
"""

import errno
import os
import signal
import socket

from iwarp_support import (
    AFONLY,
    IW_CLOSE,
    IW_DISCONNECT,
    IW_ESTABLISHED,
    IW_REPLY,
    Id,
    Provider,
    equal,
    error_of,
    guid,
    namespace,
    ports,
    run,
    setting,
    tcp_bind,
    tcp_listen,
)

HERE, HERE6, FAR, PLAIN = "10.77.0.1", "fd77::1", "10.77.1.1", "10.77.2.1"
PEER = ("10.77.0.9", 999)
SQD, ERR = 4, 6
PORT_RANGE = "/proc/sys/net/ipv4/ip_local_port_range"
provider = Provider()


def listening(ip, port):
    return Id().bind(ip, port).listen(), provider.take("listen")[0]


def connecting():
    return Id().resolve(HERE, next(ports)).connect(), provider.take("connect")[0]


def test_a_connect_carries_its_parameters_both_ways():
    client = Id().resolve(HERE, 7000).connect()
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


def test_each_failure_has_its_event():
    for kind, status, name in ((IW_REPLY, errno.ECONNREFUSED, "REJECTED"),
                               (IW_REPLY, errno.ECONNRESET, "REJECTED"),
                               (IW_REPLY, errno.ETIMEDOUT, "UNREACHABLE"),
                               (IW_CLOSE, errno.ETIMEDOUT, "UNREACHABLE"),
                               (IW_REPLY, errno.EPROTO, "CONNECT_ERROR")):
        client, handle = connecting()
        provider.event(handle, kind, -status)
        client.expect(name, -status)


def test_a_reply_may_precede_the_return_of_connect():
    client = Id().resolve(HERE, 7000)
    provider.command("early", -errno.ECONNREFUSED, -errno.ENETDOWN)
    equal(error_of(client.connect), "ENETDOWN")
    tcp_bind(*client.route().local).close()
    provider.command("early", 0, 0)
    client.connect().expect("ESTABLISHED")
    provider.take("connect")


def test_a_disconnect_is_kept_until_the_result():
    client, handle = connecting()
    client.disconnect()
    equal(error_of(client.reject), "EINVAL")
    equal(provider.calls(), [])
    provider.event(handle, IW_REPLY)
    client.expect("ESTABLISHED")
    equal(provider.take("modify"), [1, SQD])
    provider.event(handle, IW_CLOSE)
    client.expect("DISCONNECTED")


def test_destroy_does_not_wait_for_the_result():
    client, handle = connecting()
    client.close()
    equal(provider.take("modify"), [1, ERR])
    provider.event(handle, IW_REPLY)
    provider.event(handle, IW_CLOSE)


def test_each_request_gets_one_answer():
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


def test_requests_are_checked_against_the_routing_table():
    port = next(ports)
    server, listener = listening("0.0.0.0", port)
    for local, peer in ((HERE, "192.0.2.1"), (HERE, "10.77.2.9"), (HERE, "127.0.0.1"),
                        ("10.77.0.8", PEER[0]), (FAR, "10.77.1.9"), (PLAIN, "10.77.2.9")):
        handle = provider.request(listener, (local, port), (peer, 999))
        equal(provider.take("reject"), [handle, 0])
    assert not server.has_event()


def test_a_link_local_request_gets_the_scope_of_its_device():
    port = next(ports)
    server, listener = listening("::", port)
    provider.request(listener, ("fe80::1", port), ("fe80::9", 999))
    equal(server.request().route()[1:], (("fe80::1%net0", port), ("fe80::9%net0", 999)))


def test_tcp_cannot_bind_a_port_that_listens():
    for ip, wildcard in ((HERE, "0.0.0.0"), (HERE6, "::")):
        for address in (ip, wildcard):
            port = next(ports)
            server, _ = listening(address, port)
            for options in ((), (socket.SO_REUSEADDR,), (socket.SO_REUSEPORT,)):
                equal(error_of(tcp_bind, ip, port, *options), "EADDRINUSE")
                equal(error_of(tcp_bind, wildcard, port, *options), "EADDRINUSE")
            server.close()
            tcp_listen(wildcard, port)


def test_tcp_cannot_bind_a_port_that_connects():
    client, _ = connecting()
    local = client.route().local
    equal(error_of(tcp_bind, *local, socket.SO_REUSEADDR), "EADDRINUSE")
    client.close()
    tcp_bind(*local)


def test_a_reservation_covers_only_its_interface_and_family():
    port = next(ports)
    Id().option(AFONLY, 1).bind("::", port).listen()
    tcp_listen("0.0.0.0", port)
    tcp_listen("::1", port, interface="lo")
    equal(error_of(tcp_bind, HERE6, port), "EADDRINUSE")


def test_a_clash_with_tcp_leaves_nothing_half_made():
    port = next(ports)
    holder = tcp_listen("0.0.0.0", port)
    for ip in ("0.0.0.0", HERE):
        server = Id().bind(ip, port)
        equal(error_of(server.listen), "EADDRINUSE")
        server.close()
    client = Id().bind(HERE, port).resolve(HERE, 7000)
    equal(error_of(client.connect), "EADDRINUSE")
    equal(provider.calls(), [])
    holder.close()
    client.connect()
    equal(provider.take("connect")[1:3], [HERE, port])


def test_an_ephemeral_port_avoids_what_tcp_holds():
    with setting(PORT_RANGE, "50000 50015"):
        for port in range(50000, 50016):
            if port != 50007:
                tcp_listen("0.0.0.0", port)
        equal(Id().bind("0.0.0.0", 0).listen().route().local[1], 50007)
    with setting(PORT_RANGE, "50000 50016"):
        equal(Id().resolve(HERE, 7000).route().local[1], 50016)


def test_a_connect_survives_tcp_taking_its_ephemeral_port():
    client = Id().resolve(HERE, 7000)
    local = client.route().local
    tcp_listen(*local)
    client.connect()
    on_the_wire = provider.take("connect")[2]
    assert on_the_wire not in (0, local[1])
    equal(error_of(tcp_bind, HERE, on_the_wire), "EADDRINUSE")


def test_accepted_ids_share_the_port_and_keep_it():
    local = (HERE, next(ports))
    server, listener = listening(*local)
    handle = provider.request(listener, local, PEER)
    accepted = server.request().accept()
    equal(provider.take("accept"), [handle])
    provider.event(handle, IW_ESTABLISHED)
    accepted.expect("ESTABLISHED")
    server.close()
    equal(error_of(tcp_bind, *local, socket.SO_REUSEADDR), "EADDRINUSE")
    listening("0.0.0.0", local[1])[0].close()
    accepted.close()
    tcp_bind(*local)


def test_a_listener_follows_a_tcp_server_at_once():
    local = (HERE, next(ports))
    old = tcp_listen(*local)
    tcp_bind(HERE, 0).connect(local)
    old.accept()[0].close()
    old.close()
    listening(*local)
    equal(error_of(tcp_bind, *local, socket.SO_REUSEADDR), "EADDRINUSE")


def test_a_killed_server_listens_again_at_once():
    local = (HERE, next(ports))
    child = os.fork()
    if not child:
        Id().bind(*local).listen().request().accept()
        signal.pause()
    provider.request(provider.take("listen")[0], local, PEER)
    provider.take("accept")
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    Id().bind(*local).listen()


def test_a_port_is_reserved_in_the_namespace_of_its_id():
    port = next(ports)
    with namespace("far"):
        server = Id().bind("0.0.0.0", port)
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


run(globals(), lambda: provider.calls().clear())
