# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the iWARP scenarios share: ids on the character device, the test provider, a runner."""

import contextlib
import ctypes
import errno
import itertools
import os
import re
import select
import socket
import struct
import sys
import time
from collections import namedtuple

PATIENCE = int(os.environ.get("PATIENCE", "60")) * int(os.environ.get("SLOWNESS", "1"))
CLONE_NEWNET = 0x40000000
PS_TCP = 0x106
AFONLY = 2
BIND, RESOLVE, ROUTE, QUERY, CONNECT, LISTEN, ACCEPT, REJECT, DISCONNECT = range(2, 11)
CREATE, GET_EVENT, SET_OPTION, MIGRATE = 0, 12, 14, 18
EVENTS = ("ADDR_RESOLVED", "ADDR_ERROR", "ROUTE_RESOLVED", "ROUTE_ERROR", "CONNECT_REQUEST",
          "CONNECT_RESPONSE", "CONNECT_ERROR", "UNREACHABLE", "REJECTED", "ESTABLISHED",
          "DISCONNECTED", "DEVICE_REMOVAL", "MULTICAST_JOIN", "MULTICAST_ERROR", "ADDR_CHANGE",
          "TIMEWAIT_EXIT", "ADDRINFO_RESOLVED", "ADDRINFO_ERROR", "USER", "INTERNAL")
IW_REPLY, IW_ESTABLISHED, IW_DISCONNECT, IW_CLOSE = range(2, 6)

Event = namedtuple("Event", "name status handle data responder_resources initiator_depth")
Route = namedtuple("Route", "guid local peer")

libc = ctypes.CDLL(None, use_errno=True)
ports = itertools.count(7400)
cleanup = contextlib.ExitStack()


def equal(got, expected):
    assert got == expected, f"expected {expected!r}, got {got!r}"


def error_of(call, *args, **keywords):
    """The name of the errno with which the call fails, or None."""
    try:
        call(*args, **keywords)
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def read(path):
    with open(path, "rb", buffering=0) as file:
        return file.read().decode().strip()


def write(path, value):
    with open(path, "w") as file:
        file.write(str(value))


@contextlib.contextmanager
def setting(path, value):
    before = read(path)
    write(path, value)
    try:
        yield
    finally:
        write(path, before)


def kernel_log():
    """A function that returns what the kernel has logged from now on."""
    fd = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    cleanup.callback(os.close, fd)
    os.lseek(fd, 0, os.SEEK_END)
    lines = []

    def logged():
        with contextlib.suppress(BlockingIOError):
            while True:
                lines.append(os.read(fd, 4096).decode())
        return "".join(lines)

    return logged


@contextlib.contextmanager
def namespace(name):
    with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{name}") as there:
        equal(libc.setns(there.fileno(), CLONE_NEWNET), 0)
        try:
            yield
        finally:
            equal(libc.setns(home.fileno(), CLONE_NEWNET), 0)


def family(ip):
    return socket.AF_INET6 if ":" in ip else socket.AF_INET


def pack_address(ip, port, size=28):
    ip, _, interface = ip.partition("%")
    raw = struct.pack("H", family(ip)) + struct.pack("!H", port)
    if family(ip) == socket.AF_INET:
        return (raw + socket.inet_aton(ip)).ljust(size, b"\0")
    scope = struct.pack("I", socket.if_nametoindex(interface) if interface else 0)
    return (raw + bytes(4) + socket.inet_pton(socket.AF_INET6, ip) + scope).ljust(size, b"\0")


def unpack_address(raw):
    port = int.from_bytes(raw[2:4], "big")
    if raw[0] != socket.AF_INET6:
        return socket.inet_ntoa(raw[4:8]), port
    ip, scope = socket.inet_ntop(socket.AF_INET6, raw[8:24]), struct.unpack_from("I", raw, 24)[0]
    return f"{ip}%{socket.if_indextoname(scope)}" if scope else ip, port


def guid(device):
    return read(f"/sys/class/infiniband/{device}/node_guid").replace(":", "")


def tcp_bind(ip, port, *options, interface=None):
    sock = cleanup.enter_context(socket.socket(family(ip)))
    for option in options:
        sock.setsockopt(socket.SOL_SOCKET, option, 1)
    if interface:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
    sock.bind((ip, port))
    return sock


def tcp_listen(ip, port, interface=None):
    sock = tcp_bind(ip, port, socket.SO_REUSEADDR, interface=interface)
    sock.listen()
    return sock


class Id:
    """An id with a file of its own, which lasts until close() or the end of the case."""

    def __init__(self, request=None):
        self.fd = os.open("/dev/infiniband/rdma_cm", os.O_RDWR)
        cleanup.callback(self.close)
        if request is None:
            reply = self.ask(CREATE, 4, lambda at: struct.pack("QQH6x", 1, at, PS_TCP))
            self.handle = struct.unpack("I", reply)[0]
        else:
            old_fd, self.handle = request
            self.ask(MIGRATE, 4, lambda at: struct.pack("QII", at, self.handle, old_fd))

    def close(self):
        if self.fd is not None:
            os.close(self.fd)
            self.fd = None

    def tell(self, command, body, out=0):
        os.write(self.fd, struct.pack("IHH", command, len(body), out) + body)
        return self

    def ask(self, command, size, body):
        reply = ctypes.create_string_buffer(size)
        self.tell(command, body(ctypes.addressof(reply)), size)
        return reply.raw

    def option(self, name, value):
        raw = ctypes.c_int(value)
        return self.tell(SET_OPTION, struct.pack("QIIII", ctypes.addressof(raw), self.handle,
                                                 0, name, 4))

    def reason(self):
        """HAWSER_OPT_REASON, by name."""
        value = ctypes.c_uint()
        self.tell(SET_OPTION, struct.pack("QIIII", ctypes.addressof(value), self.handle,
                                          0x48570001, 20, 4))
        with open("include/uapi/rdma/hawser_reason.h") as header:
            return re.findall(r'R\(\w+, "(.+?)"\)', header.read())[value.value]

    def bind(self, ip, port):
        return self.tell(BIND, bytes(8) + pack_address(ip, port) + struct.pack("I", self.handle))

    def listen(self, backlog=8):
        return self.tell(LISTEN, struct.pack("II", self.handle, backlog))

    def resolve(self, ip, port):
        timing = struct.pack("II", self.handle, PATIENCE * 1000)
        self.tell(RESOLVE, bytes(28) + pack_address(ip, port) + timing).expect("ADDR_RESOLVED")
        self.tell(ROUTE, timing).expect("ROUTE_RESOLVED")
        return self

    def parameters(self, qpn):
        """Responder resources 2 and initiator depth 1."""
        return struct.pack("I260x8BI4x", qpn, 0, 0, 2, 1, 0, 0, 0, 1, self.handle)

    def connect(self, qpn=1):
        return self.tell(CONNECT, self.parameters(qpn))

    def accept(self, qpn=2):
        return self.tell(ACCEPT, struct.pack("Q", 1) + self.parameters(qpn))

    def reject(self, data=b""):
        return self.tell(REJECT, struct.pack("IB3x256s", self.handle, len(data), data))

    def disconnect(self):
        return self.tell(DISCONNECT, struct.pack("I", self.handle))

    def route(self):
        reply = self.ask(QUERY, 208, lambda at: struct.pack("QII", at, self.handle, 0))
        return Route(reply[:8].hex(), unpack_address(reply[136:]), unpack_address(reply[164:]))

    def has_event(self, timeout=0):
        return bool(select.select([self.fd], [], [], timeout)[0])

    def expect(self, name, status=0):
        assert self.has_event(PATIENCE), f"no {name}"
        reply = self.ask(GET_EVENT, 336, lambda at: struct.pack("Q", at))
        handle, kind, got_status, data, size, resources, depth = struct.unpack_from(
            "8xIIi8x256sBxBB", reply)
        equal((EVENTS[kind], got_status), (name, status))
        return Event(name, status, handle, data[:size], resources, depth)

    def request(self):
        return Id((self.fd, self.expect("CONNECT_REQUEST").handle))


class Provider:
    """The far side of iwtest.ko."""

    def __init__(self):
        self.fd = os.open("/sys/kernel/debug/iwtest", os.O_RDWR)
        self.handles = itertools.count(10000 + os.getpid() * 100)
        self.lines = []

    def command(self, *words):
        os.write(self.fd, " ".join(map(str, words)).encode())

    def calls(self):
        """The downcalls that have been made and not yet taken."""
        for line in os.read(self.fd, 65536).decode().splitlines():
            self.lines.append([int(word) if word.isdigit() else word for word in line.split()])
        return self.lines

    def take(self, name):
        eventually(self.calls)
        called, *arguments = self.lines.pop(0)
        equal(called, name)
        if name in ("connect", "accept"):
            cleanup.callback(self.command, "drop", arguments[0])
        return arguments

    def request(self, listener, local, peer):
        handle = next(self.handles)
        self.command("request", listener, handle, *local, *peer)
        return handle

    def event(self, handle, kind, status=0):
        self.command("event", handle, kind, status)


def run(cases, before_each=lambda: None):
    """Run the functions whose names begin with test_, and exit."""
    failed = False
    for name, case in list(cases.items()):
        if not name.startswith("test_") or not all(word in name for word in sys.argv[1:]):
            continue
        title = name.removeprefix("test_").replace("_", " ")
        try:
            with cleanup:
                before_each()
                case()
            print("ok -", title, flush=True)
        except (AssertionError, OSError):
            sys.excepthook(*sys.exc_info())
            print("not ok -", title, flush=True)
            failed = True
    sys.exit(failed)
