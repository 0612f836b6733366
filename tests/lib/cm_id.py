# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Id, a program's id, and KernelId, a kernel consumer's, with the same calls."""

import contextlib
import ctypes
import itertools
import os
import re
import select
import socket
import struct
import time
from collections import defaultdict, namedtuple
from collections.abc import Callable, Iterator

from support import DEVICE, PATIENCE, cleanup, equal, pack_address, unpack_address

# <rdma/hawser_option.h>, spelt out so that a changed number fails a test.
LEVEL_SET, LEVEL_GET, LEVEL_QUERY = range(0x48570000, 0x48570003)
(API, TOS, REUSEADDR, AFONLY, ACK_TIMEOUT, MIN_RNR_TIMER, SOURCE_PORT, WIRE_PORT, SERVICE_LEVEL,
 PACKET_LIFETIME, RESPONSE_TIMEOUT_MS, RETRIES, BACKLOG, REUSEPORT, INTERFACE, MTU,
 MAX_CONNECT_DATA, MAX_ACCEPT_DATA, MAX_REJECT_DATA, PENDING, REASON, KEEPALIVE_MS,
 KEEPALIVE_PROBES) = range(23)
QUERY_SOURCE, QUERY_PATH = range(2)
UNLIMITED = 0xffffffff
# <rdma/rdma_user_cm.h>: the options that stock has too, for Id.set_standard().
ID_TOS, ID_REUSEADDR, ID_AFONLY, ID_ACK_TIMEOUT = range(4)

PS_TCP, PS_UDP, PS_IB, RC, UD = 0x106, 0x111, 0x13f, 2, 4
CREATE, DESTROY, ROUTE, CONNECT, LISTEN, ACCEPT, REJECT, DISCONNECT = 0, 1, 4, 6, 7, 8, 9, 10
INIT_QP_ATTR, GET_EVENT, SET_OPTION, MIGRATE, QUERY, BIND, RESOLVE = 11, 12, 14, 18, 19, 20, 21
QUERY_ROUTE = 5
# tests/fixtures/puppet/abi.h
GATE_CLOSE, GATE_AWAIT, GATE_OPEN = range(44, 47)
AWAIT_CALL, FREE_QP = 9, 43
REACT, CREATE_QP, DESTROY_QP, LEND_QP, BIND_TOWARD, DIAL = 32, 33, 34, 35, 48, 49
EVENTS = ("ADDR_RESOLVED", "ADDR_ERROR", "ROUTE_RESOLVED", "ROUTE_ERROR", "CONNECT_REQUEST",
          "CONNECT_RESPONSE", "CONNECT_ERROR", "UNREACHABLE", "REJECTED", "ESTABLISHED",
          "DISCONNECTED", "DEVICE_REMOVAL", "MULTICAST_JOIN", "MULTICAST_ERROR", "ADDR_CHANGE",
          "TIMEWAIT_EXIT", "ADDRINFO_RESOLVED", "ADDRINFO_ERROR", "USER", "INTERNAL")
TIMEWAIT_EXIT = 15
IWARP = DEVICE in ("siw", "iwtest")

Address = tuple[str, int]
Options = dict[int, int]
Event = namedtuple("Event", "name status handle data responder_resources initiator_depth")
Route = namedtuple("Route", "guid local peer")
Ends = namedtuple("Ends", "device port local peer")

# The files of hawser_puppet.ko that own the QPs which qp_number() has lent.
lenders = contextlib.ExitStack()
# ib_cm refuses a QP number that a recent connection used.
qp_numbers: Iterator[int] = itertools.count(0x100000 + os.getpid() * 0x1000)


class File:
    """An event channel, which is closed at the end of the case."""

    def __init__(self, path: str, stack: contextlib.ExitStack = cleanup) -> None:
        self.fd = os.open(path, os.O_RDWR)
        self.events: dict[int | None, list[Event]] = defaultdict(list)
        stack.callback(self.close)

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1

    def tell(self, command: int, body: bytes, out: int = 0) -> None:
        os.write(self.fd, struct.pack("IHH", command, len(body), out) + body)

    def ask(self, command: int, size: int, body: Callable[[int], bytes]) -> bytes:
        reply = ctypes.create_string_buffer(size)
        self.tell(command, body(ctypes.addressof(reply)), size)
        return reply.raw

    def readable(self, timeout: float = 0) -> bool:
        return bool(select.select([self.fd], [], [], max(timeout, 0))[0])

    def take(self, key: int | None, timeout: float) -> Event | None:
        """The next event of a handle, or with None the next request."""
        deadline = time.monotonic() + timeout
        while not self.events[key] and self.readable(deadline - time.monotonic()):
            reply = self.ask(GET_EVENT, 1024, lambda at: struct.pack("Q", at))
            handle, kind, status, data, size, *depths = struct.unpack_from("8xIIi8x256sBxBB", reply)
            if kind != TIMEWAIT_EXIT:
                event = Event(EVENTS[kind], status, handle, data[:size], *depths)
                self.events[None if event.name == "CONNECT_REQUEST" else handle].append(event)
        return self.events[key].pop(0) if self.events[key] else None


def qp_number() -> int:
    """A number for a connect or an accept. iWARP needs a real QP, on this namespace's device."""
    if not IWARP:
        return next(qp_numbers)
    index = next(n for n, name in socket.if_nameindex() if name in ("near", "far", "net0"))
    reply = File("/dev/hawser_puppet", lenders).ask(
        LEND_QP, 4, lambda at: struct.pack("QIiii", at, 0, index, 0, 0))
    return int.from_bytes(reply, "little")


def sized(address: Address | bytes | None) -> tuple[int, bytes]:
    if address is None or isinstance(address, bytes):
        return len(address or b""), address or b""
    return 28 if ":" in address[0] else 16, pack_address(*address)


class Id:
    """An id on the character device, with a file of its own until the end of the case."""

    path = "/dev/infiniband/rdma_cm"

    def __init__(self, options: Options | None = None, ps: int = PS_TCP, qp_type: int = RC,
                 adopt: tuple[File, int] | None = None) -> None:
        self.listens = False
        self.data = b""
        if adopt:
            self.file, self.handle = adopt
            return
        self.file = File(self.path)
        reply = self.file.ask(CREATE, 4, lambda at: struct.pack("QQHB5x", 1, at, ps, qp_type))
        self.handle = int.from_bytes(reply, "little")
        for option, value in (options or {}).items():
            self.set(option, value)

    def tell(self, command: int, body: bytes) -> "Id":
        self.file.tell(command, body)
        return self

    def close(self) -> None:
        """Close the id's file, as the end of its process would."""
        self.file.close()

    def destroy(self) -> None:
        self.file.ask(DESTROY, 4, lambda at: struct.pack("QI4x", at, self.handle))

    def option(self, level: int, name: int, value: bytes) -> bytes:
        raw = ctypes.create_string_buffer(value, len(value))
        self.tell(SET_OPTION, struct.pack("QIIII", ctypes.addressof(raw), self.handle, level, name,
                                          len(value)))
        return raw.raw

    def set(self, option: int, value: int) -> "Id":
        self.option(LEVEL_SET, option, struct.pack("I", value))
        return self

    def set_standard(self, option: int, value: int) -> "Id":
        self.option(0, option, struct.pack("i", value))
        return self

    def get(self, option: int) -> int:
        return int.from_bytes(self.option(LEVEL_GET, option, b"\xa5" * 4), "little")

    def reason(self) -> str:
        """The name of the reason for the id's last failure."""
        with open("include/uapi/rdma/hawser_reason.h") as header:
            return re.findall(r'R\(\w+, "(.+?)"\)', header.read())[self.get(REASON)]

    def route(self) -> Route:
        """What the older query gives, in which a device is known by its GUID."""
        reply = self.file.ask(QUERY_ROUTE, 208, lambda at: struct.pack("QII", at, self.handle, 0))
        return Route(reply[:8].hex(), unpack_address(reply[136:]), unpack_address(reply[164:]))

    def ends(self) -> Ends:
        reply = self.file.ask(QUERY, 280, lambda at: struct.pack("QII", at, self.handle, 0))
        return Ends(int.from_bytes(reply[272:276], "little"), reply[8],
                    unpack_address(reply[16:]), unpack_address(reply[144:]))

    def qp_attributes(self, state: int) -> bytes:
        return self.file.ask(INIT_QP_ATTR, 144,
                             lambda at: struct.pack("QII", at, self.handle, state))

    def bind(self, address: Address | bytes) -> "Id":
        return self.tell(BIND, struct.pack("IH2x128s", self.handle, *sized(address)))

    def listen(self, backlog: int = 16) -> "Id":
        self.listens = True
        return self.tell(LISTEN, struct.pack("II", self.handle, backlog))

    def target(self, peer: Address | bytes, timeout_ms: int = PATIENCE * 1000,
               source: Address | None = None) -> bytes:
        (source_size, source_raw), (size, raw) = sized(source), sized(peer)
        return struct.pack("IIHH4x128s128s", self.handle, timeout_ms, source_size, size,
                           source_raw, raw)

    def resolve_address(self, peer: Address | bytes) -> "Id":
        self.tell(RESOLVE, self.target(peer)).expect("ADDR_RESOLVED")
        return self

    def resolve_route(self) -> "Id":
        self.tell(ROUTE, struct.pack("II", self.handle, PATIENCE * 1000)).expect("ROUTE_RESOLVED")
        return self

    def resolve(self, peer: Address | bytes) -> "Id":
        return self.resolve_address(peer).resolve_route()

    def parameters(self, data: bytes, qpn: int | None = None, resources: int = 1) -> bytes:
        """The initiator depth is 1. Without a QP's number, qp_number() finds one."""
        return struct.pack("I4x256s8BI4x", qp_number() if qpn is None else qpn, data, len(data), 0,
                           resources, 1, 0, 7, 7, 1, self.handle)

    def connect(self, data: bytes = b"", qpn: int | None = None, resources: int = 1) -> "Id":
        return self.tell(CONNECT, self.parameters(data, qpn, resources))

    def accept(self, data: bytes = b"", qpn: int | None = None, resources: int = 1) -> "Id":
        return self.tell(ACCEPT, struct.pack("Q", 1) + self.parameters(data, qpn, resources))

    def confirm(self) -> "Id":
        """Answer CONNECT_RESPONSE, as rdma_establish() does."""
        return self.tell(ACCEPT, struct.pack("Q272xI4x", 1, self.handle))

    def reject(self, data: bytes = b"") -> "Id":
        return self.tell(REJECT, struct.pack("IBB2x256s", self.handle, len(data), 28, data))

    def disconnect(self) -> "Id":
        return self.tell(DISCONNECT, struct.pack("I", self.handle))

    def event(self, timeout: float = PATIENCE) -> Event | None:
        return self.file.take(None if self.listens else self.handle, timeout)

    def expect(self, name: str, status: int = 0) -> Event:
        """The next event must be this one. A listener's own events are apart from its requests."""
        event = self.file.take(None if name == "CONNECT_REQUEST" else self.handle, PATIENCE)
        assert event, f"no {name}"
        equal(event[:2], (name, status))
        return event

    def has_event(self, timeout: float = 0) -> bool:
        """The event is left unread: reading changes what a program's listener counts."""
        return self.file.readable(timeout)

    def request(self) -> "Id":
        """The id of a listener's next request."""
        event = self.expect("CONNECT_REQUEST")
        server = self.adopt(event.handle)
        server.data = event.data
        return server

    def adopt(self, handle: int) -> "Id":
        file = File(self.path)
        file.ask(MIGRATE, 4, lambda at: struct.pack("QII", at, handle, self.file.fd))
        return Id(adopt=(file, handle))


class KernelId(Id):
    """An id of hawser_puppet.ko. A listener shares its file with at most 7 requests."""

    path = "/dev/hawser_puppet"

    def has_event(self, timeout: float = 0) -> bool:
        event = self.event(timeout)
        if event:
            self.file.events[None if self.listens else self.handle].insert(0, event)
        return bool(event)

    def adopt(self, handle: int) -> Id:
        return KernelId(adopt=(self.file, handle))

    def own_command(self, command: int, *arguments: int) -> None:
        self.tell(command, struct.pack("QI3i", 0, self.handle, *(*arguments, 0, 0, 0)[:3]))

    def bind_toward(self, peer: Address | bytes) -> "KernelId":
        self.tell(BIND_TOWARD, self.target(peer))
        return self

    def dial(self, peer: Address, timeout_ms: int = PATIENCE * 1000, source: Address | None = None,
             prepare_ms: int = 0, prepare_result: int = 0) -> "KernelId":
        self.tell(DIAL, self.target(peer, timeout_ms, source) +
                  struct.pack("Ii", prepare_ms, prepare_result))
        return self
