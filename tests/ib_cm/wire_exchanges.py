# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One guest's part in exchanges of every kind of message: wire_exchanges.py OTHER_GUESTS_OUT.

Each guest is the client once and the server once, with the same ports, QPs and data. What it
sent goes to $OUT/sent.pcap, and a title for each packet to $OUT/titles.
"""

import contextlib
import os
import socket
import struct
import sys
from collections import namedtuple

from cm_id import PS_UDP, UD, Id
from support import cleanup, eventually, write

KINDS = dict(enumerate("REQ MRA REJ REP RTU DREQ DREP SIDR_REQ SIDR_REP".split(), 0x10))
ETH_P_ALL, ROCE_PORT, UD_SEND, LINKTYPE_ETHERNET = 3, 4791, 0x64, 1
GUEST, OUT = int(os.environ["GUEST"]), os.environ["OUT"]

# `ids` are the first two words of the body, and `port` is that of a request.
Packet = namedtuple("Packet", "is_sent kind ids port frame")
# What the client sends, and what the server does.
EXCHANGES = {
    "the client leaves": ("REQ RTU DREQ", "MRA REP DREP"),
    "the server leaves": ("REQ RTU DREP", "MRA REP DREQ"),
    "the server refuses": ("REQ", "MRA REJ"),
    "the client refuses": ("REQ REJ", "MRA REP"),
    "the client gives up": ("REQ REJ", "MRA"),
    "nobody listens": ("REQ", "REJ"),
    "datagrams are welcome": ("SIDR_REQ", "SIDR_REP"),
    "datagrams are refused": ("SIDR_REQ", "SIDR_REP"),
    "datagrams find nobody": ("SIDR_REQ", "SIDR_REP"),
}

tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
tap.bind(("eth0", ETH_P_ALL))
packets: list[Packet] = []


def seen() -> list[Packet]:
    with contextlib.suppress(BlockingIOError):
        while True:
            frame, (_, protocol, direction, *_) = tap.recvfrom(512, socket.MSG_DONTWAIT)
            udp = frame[34 if protocol == 0x800 else 54:]
            if len(udp) == 288 and struct.unpack_from("!2xH4xB", udp) == (ROCE_PORT, UD_SEND):
                kind, first, second, port = struct.unpack_from("!44xH6xII6xH", udp)
                packets.append(Packet(direction == socket.PACKET_OUTGOING, KINDS[kind],
                                      (first, second), port, frame))
    return packets


class Exchange:
    def __init__(self, title: str, network: str, port: int, is_client: bool) -> None:
        self.title, self.port, self.is_client = title, port, is_client
        self.own, self.other = f"{network}{GUEST + 1}", f"{network}{2 - GUEST}"
        self.is_datagram, self.is_heard = title.startswith("datagrams"), "nobody" not in title
        self.qpn = 2 * port + is_client
        self.id = Id(ps=PS_UDP, qp_type=UD) if self.is_datagram else Id()
        # The flow label follows from the two ports.
        if is_client:
            self.id.bind((self.own, port + 1000))
        elif self.is_heard:
            self.id.bind((self.own, port)).listen()

    def find(self, kind: str) -> Packet | None:
        """The first such message of this exchange, each of which has the client's ID."""
        requests = [packet.ids[0] for packet in seen() if packet.kind in ("REQ", "SIDR_REQ") and
                    (packet.port, packet.is_sent) == (self.port, self.is_client)]
        return next((packet for packet in packets
                     if requests and packet.kind == kind and requests[0] in packet.ids), None)

    def call(self) -> None:
        id = self.id.resolve((self.other, self.port)).connect(b"request", self.qpn)
        if self.is_datagram:
            id.expect(*{"datagrams are welcome": ("ESTABLISHED", 0),
                        "datagrams are refused": ("UNREACHABLE", 2),
                        "datagrams find nobody": ("UNREACHABLE", 1)}[self.title])
            return
        if not self.is_heard:
            id.expect("REJECTED", 8)
            return

        # An MRA answers only a repeat, and stock's own would take seconds to come.
        request = eventually(lambda: self.find("REQ"))
        eventually(lambda: self.find("MRA") or not tap.send(request.frame))
        if self.title == "the client gives up":
            id.close()
        elif self.title == "the server refuses":
            id.expect("REJECTED", 28)
        elif self.title == "the client refuses":
            id.expect("CONNECT_RESPONSE")
            id.reject(b"no, thanks")
        else:
            id.expect("CONNECT_RESPONSE")
            self.part(id.confirm(), self.title == "the client leaves")

    def serve(self) -> None:
        if not self.is_heard:
            return
        id = self.id.request()
        if not self.is_datagram:
            eventually(lambda: self.find("MRA"))

        if self.title in ("the server refuses", "datagrams are refused"):
            id.reject(b"refusal")
        elif self.title == "the client gives up":
            # Stock gives a program no event for a request that it has not accepted.
            eventually(lambda: self.find("REJ"))
        else:
            id.accept(b"reply", self.qpn)
        if self.title == "the client refuses":
            id.expect("REJECTED", 28)
        elif self.title.endswith("leaves"):
            id.expect("ESTABLISHED")
            self.part(id, self.title == "the server leaves")

    @staticmethod
    def part(id: Id, goes_first: bool) -> None:
        if goes_first:
            id.disconnect()
        id.expect("DISCONNECTED")
        if not goes_first:
            id.disconnect()

    def sent(self) -> dict[str, bytes]:
        version = "IPv6" if ":" in self.own else "IPv4"
        return {f"{kind} when {self.title}, {version}":
                eventually(lambda kind=kind: self.find(kind)).frame
                for kind in EXCHANGES[self.title][not self.is_client].split()}


def main() -> None:
    plan = [(title, network) for network in ("10.77.0.", "fd77::") for title in EXCHANGES]
    # The first guest calls first, and the second serves.
    exchanges = [Exchange(title, network, port, caller == GUEST) for caller in (0, 1)
                 for port, (title, network) in enumerate(plan, 7600)]
    write(f"{OUT}/listening", "")
    eventually(lambda: os.path.exists(f"{sys.argv[1]}/listening"))

    frames: dict[str, bytes] = {}
    for exchange in exchanges:
        if exchange.is_client:
            exchange.call()
        else:
            exchange.serve()
        frames |= exchange.sent()

    write(f"{OUT}/titles", "\n".join(frames))
    with open(f"{OUT}/sent.pcap", "wb") as file:
        file.write(struct.pack("IHH8xII", 0xa1b2c3d4, 2, 4, 0xffff, LINKTYPE_ETHERNET))
        for frame in frames.values():
            file.write(struct.pack("8xII", len(frame), len(frame)) + frame)


with cleanup:
    main()
