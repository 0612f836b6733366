# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The real iwpmd, and messages such as it sends. iwtest0 is on net0 and siw1 on net1."""

import errno
import os
import select
import signal
import socket
import struct
import threading
import time

from cases import case
from cm_id import RESOLVE, Id, KernelId
from provider import IW_REPLY, Provider
from support import (
    PATIENCE,
    SLOWNESS,
    cleanup,
    equal,
    error_of,
    eventually,
    kernel_log,
    pack_address,
    ports,
    read,
    setting,
    tcp_listen,
    unpack_address,
)

HERE, SIW = "10.77.0.1", "10.77.1.1"
NETLINK_RDMA, IWCM, GROUP = 20, 2 << 10, 2
NLMSG_ERROR, NLMSG_DONE = 2, 3
REG_PID, ADD, QUERY, REMOVE, REMOTE_INFO, HANDLE_ERR, MAPINFO, MAPINFO_NUM, HELLO = range(9)
LIBRARY = b"iWarpPortMapperUser\0"
provider = Provider()


def before_each():
    provider.calls().clear()


class Daemon:
    def __init__(self):
        self.pid = os.posix_spawnp("iwpmd", ["iwpmd", "--systemd"], os.environ)
        cleanup.callback(self.kill)
        eventually(self.is_idle)

    def is_idle(self):
        """Whether it waits in select() with an empty netlink socket."""
        sockets = [line.split() for line in read("/proc/net/netlink").splitlines()]
        joined = any(row[1] == str(NETLINK_RDMA) and int(row[3], 16) & GROUP and row[4] == "0"
                     for row in sockets[1:])
        return joined and "select" in read(f"/proc/{self.pid}/stack")

    def sockets(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def signal(self, number, wait):
        os.kill(self.pid, number)
        os.waitpid(self.pid, wait)

    def kill(self):
        if self.pid:
            self.signal(signal.SIGKILL, 0)
            self.pid = None


class Netlink:
    def __init__(self, groups=0):
        self.sock = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA)
        cleanup.enter_context(self.sock).bind((0, groups))
        self.sock.settimeout(PATIENCE)
        self.messages = []

    def receive(self):
        raw = self.sock.recv(8192)
        size, kind, _, seq = struct.unpack_from("IHHI", raw)
        return kind, seq, raw[16:size]

    def send(self, op, *values):
        """Send the attributes 1, 2... and return the kernel's verdict."""
        body = b"".join(struct.pack("HH", 4 + len(value), n) + value + bytes(-len(value) % 4)
                        for n, value in enumerate(values, 1))
        self.sock.send(struct.pack("IHHII", 16 + len(body), IWCM + op, 1, 1, 0) + body)
        while (message := self.receive())[0] not in (NLMSG_ERROR, NLMSG_DONE):
            self.messages.append(message)
        return errno.errorcode.get(-struct.unpack_from("i", message[2])[0])

    def expect(self, op):
        kind, seq, body = self.messages.pop(0) if self.messages else self.receive()
        equal(kind, IWCM + op)
        values = []
        while body:
            size = struct.unpack_from("H", body)[0]
            values.append(body[4:size])
            body = body[(size + 3) & ~3:]
        return u32(seq), values

    def greet(self, version):
        seq, (_, _, device, library) = self.expect(REG_PID)
        equal(self.send(REG_PID, seq, device, library, u16(version), u16(0)), None)

    def announce(self, listener, real, mapped):
        return self.send(REMOTE_INFO, u32(0), storage(*listener), storage(*real),
                         storage(*listener), storage(*mapped), u16(0))


def u16(value):
    return struct.pack("H", value)


def u32(value):
    return struct.pack("I", value)


def storage(ip, port):
    return pack_address(ip, port, 128)


def aside(call):
    thread = threading.Thread(target=call)
    thread.start()
    cleanup.callback(thread.join)
    return thread


def holds_for_nobody(condition):
    child = os.fork()
    if not child:
        held = False
        try:
            os.setuid(65534)
            held = condition()
        finally:
            os._exit(not held)
    return os.waitpid(child, 0)[1] == 0


def listening(port):
    server = Id().bind((HERE, port)).listen()
    handle, ip, wire_port, _ = provider.take("listen")
    return server, handle, (ip, wire_port)


def is_held(ip, port):
    with socket.socket() as sock:
        return error_of(sock.bind, (ip, port)) == "EADDRINUSE"


def connect_through_the_mapper(daemon, server, listener, wire):
    local = server.route().local
    client = Id().resolve(local).connect(qpn=1)
    handle, ip, port, *remote = provider.take("connect")[:5]
    equal(tuple(remote), wire)
    assert (ip, port) != client.route().local and is_held(ip, port)

    eventually(daemon.is_idle)
    provider.request(listener, wire, (ip, port))
    equal(server.request().route()[1:], (local, client.route().local))
    provider.event(handle, IW_REPLY)
    client.expect("ESTABLISHED")
    equal(client.route().peer, local)
    client.close()
    provider.take("modify")
    eventually(lambda: not is_held(ip, port))


@case()
def iwpmd_maps_a_listen_and_a_connect_and_survives_a_restart():
    daemon, port = Daemon(), next(ports)
    unmapped = daemon.sockets()
    tcp_listen(HERE, port)
    server, listener, wire = listening(port)
    assert wire[1] != port and is_held(*wire)
    connect_through_the_mapper(daemon, server, listener, wire)

    daemon.kill()
    assert not is_held(*wire)
    daemon = Daemon()
    # Probing the port now could take it from under the daemon.
    eventually(lambda: daemon.sockets() == unmapped + 1 and daemon.is_idle())
    assert is_held(*wire)
    connect_through_the_mapper(daemon, server, listener, wire)
    server.close()
    eventually(lambda: not is_held(*wire))


@case()
def a_wildcard_listener_is_reached_through_iwpmd():
    Daemon()
    port = next(ports)
    server = Id().bind(("0.0.0.0", port)).listen()
    listener, _, wire_port, _ = provider.take("listen")
    assert is_held(HERE, wire_port)
    Id().resolve((HERE, port)).connect(qpn=1)
    _, ip, source_port, *remote = provider.take("connect")[:5]
    equal(remote, [HERE, wire_port])
    provider.request(listener, remote, (ip, source_port))
    equal(server.request().route().local, (HERE, port))


@case()
def a_connect_to_a_port_that_iwpmd_does_not_know_goes_unmapped():
    daemon = Daemon()
    before = daemon.sockets()
    client = Id().resolve((HERE, 7000)).connect(qpn=1)
    equal(provider.take("connect")[1:5], [*client.route().local, HERE, 7000])
    assert is_held(*client.route().local)
    eventually(lambda: daemon.sockets() == before)


@case()
def a_stopped_iwpmd_costs_one_caller_one_wait():
    daemon, logged = Daemon(), kernel_log()
    mapped, _, wire = listening(next(ports))
    daemon.signal(signal.SIGSTOP, os.WUNTRACED)

    for _ in range(3):
        port = next(ports)
        equal(listening(port)[2], (HERE, port))
        assert is_held(HERE, port)
    Id().bind((SIW, next(ports))).listen()
    mapped.close()
    equal(logged().count("iwpmd does not answer"), 1)

    daemon.signal(signal.SIGCONT, os.WCONTINUED)
    eventually(lambda: not is_held(*wire))
    port = next(ports)
    assert listening(port)[2] != (HERE, port)


@case()
def an_unanswered_query_holds_up_nobody_else():
    mock, client = Netlink(GROUP), Id().resolve((HERE, 7000))
    slow = aside(lambda: client.connect(qpn=1))
    mock.greet(4)
    query, _ = mock.expect(QUERY)

    port = next(ports)
    quick = aside(Id().bind((HERE, port)).listen)
    mock.greet(4)
    seq, _ = mock.expect(ADD)
    equal(mock.send(ADD, seq, storage(HERE, port), storage(HERE, 555), u16(0)), None)
    quick.join()
    equal(provider.take("listen")[1:3], [HERE, 555])
    assert slow.is_alive()

    equal(mock.send(HANDLE_ERR, query, u16(11)), None)
    equal(provider.take("connect")[1:5], [*client.route().local, HERE, 7000])


@case()
def an_unanswered_query_leaves_time_to_connect_before_the_deadline():
    """The deadline is shorter than the ten seconds for which a query otherwise waits."""
    mock, place = Netlink(GROUP), (SIW, next(ports))
    peer = tcp_listen(*place)
    client = KernelId().dial(place, 9000 * SLOWNESS)
    mock.greet(4)
    mock.expect(QUERY)
    mock.expect(REMOVE)
    eventually(lambda: select.select([peer, client.file.fd], [], [], 0)[0])
    assert not client.has_event()
    with peer.accept()[0] as sock:
        sock.settimeout(PATIENCE)
        sock.sendall(sock.recv(100).replace(b"Req", b"Rep"))
        client.expect("ESTABLISHED")


@case()
def a_short_deadline_does_not_wait_to_find_iwpmd_silent():
    mock, logged = Netlink(GROUP), kernel_log()
    client = KernelId().dial((SIW, next(ports)), 1900)
    mock.expect(REG_PID)
    assert client.event().status in (-errno.ECONNREFUSED, -errno.ETIMEDOUT)
    assert "iwpmd does not answer" not in logged()


@case()
def iwpmd_lets_a_source_port_be_one_that_tcp_holds():
    Daemon()
    local = (HERE, next(ports))
    tcp_listen(*local)
    client = Id()
    client.tell(RESOLVE, client.target((HERE, 7000), source=local)).expect("ADDR_RESOLVED")


@case()
def flags_go_only_to_a_daemon_of_version_4():
    mock = Netlink(GROUP)
    for offered, agreed in ((3, 3), (4, 4), (9, 4)):
        equal(mock.send(HELLO, u16(offered)), None)
        equal(mock.expect(HELLO)[1], [u16(agreed)])

    for ip, version, flags in ((SIW, 3, None), (HERE, 3, []), (HERE, 4, [0]), (SIW, 4, [1])):
        port = next(ports)
        thread = aside(Id().bind((ip, port)).listen)
        mock.greet(version)
        if flags is not None:
            seq, (_, address, *rest) = mock.expect(ADD)
            equal((unpack_address(address), rest), ((ip, port), [u32(flag) for flag in flags]))
            mock.send(HANDLE_ERR, seq, u16(11))
        thread.join()
        assert is_held(ip, port)


@case()
def an_announced_peer_is_used_once_and_expires():
    Daemon()
    server, listener, wire = listening(next(ports))
    sender, real, mapped = Netlink(), ("10.77.0.9", 1000), ("10.77.0.9", 2000)

    def peer_shown():
        provider.request(listener, wire, mapped)
        return server.request().route().peer

    equal(sender.announce(wire, real, mapped), None)
    equal([peer_shown(), peer_shown()], [real, mapped])
    with setting("/sys/module/iw_cm/parameters/peer_lifetime_ms", 50):
        equal(sender.announce(wire, real, mapped), None)
    time.sleep(0.1)
    equal(peer_shown(), mapped)

    assert holds_for_nobody(lambda: Netlink().announce(wire, real, mapped) == "EPERM")
    equal(peer_shown(), mapped)


@case()
def every_message_needs_privilege_and_all_its_attributes():
    sender, ops = Netlink(), set(range(HELLO + 1)) - {REMOVE}
    assert holds_for_nobody(lambda: {Netlink().send(op) for op in ops} == {"EPERM"})
    equal({sender.send(op) for op in ops}, {"EINVAL"})
    good = storage(HERE, 1)
    equal(sender.send(ADD, u32(1), good, good[:16], u16(0)), "EINVAL")
    equal(sender.send(ADD, u32(1), good, bytes(128), u16(0)), "EAFNOSUPPORT")
    equal(sender.send(HELLO, u16(2)), "EPROTONOSUPPORT")
    equal(sender.send(MAPINFO, b"other\0", u16(4)), "EPROTONOSUPPORT")
    equal(sender.send(MAPINFO, LIBRARY, u16(4)), None)
