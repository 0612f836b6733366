# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The packets between NEAR and FAR: reading them, and adding one."""

import binascii
import contextlib
import fcntl
import os
import socket
import struct
from collections import namedtuple

from network import FAR, NEAR, NEAR_LINK
from support import DEVICE, cleanup, eventually, read, write

REQ, MRA, REJ, REP, RTU, SIDR_REQ = 0x10, 0x11, 0x12, 0x13, 0x14, 0x17
SWITCHES = "/sys/kernel/debug/vhca/"
MAD_SIZE, MAD_HEADER, RING = 256, 24, 16
ETH_P_ALL, ROCE_PORT, UD_SEND, GSI_QKEY = 3, 4791, 0x64, 0x80010000
UMAD_REGISTER, UMAD_ENABLE_PKEY = 0xc01c1b01, 0x1b03

Packet = namedtuple("Packet", "source tos protocol source_port port payload")
Request = namedtuple("Request", "remote_timeout local_timeout retries pkey mtu flow_label tos "
                     "service_level ack_timeout")


def number(raw: bytes) -> int:
    return int.from_bytes(raw, "big")


def decode_request(mad: bytes) -> Request:
    """IBTA volume 1, 12.6.5."""
    req = mad[MAD_HEADER:]
    return Request(req[43] >> 3, req[47] >> 3, req[51] >> 4, number(req[48:50]),
                   128 << (req[50] >> 4), number(req[88:92]) >> 12, req[92], req[94] >> 4,
                   req[95] >> 3)


def switch(**settings: int) -> None:
    for name, value in settings.items():
        write(SWITCHES + name.rstrip("_"), value)


class Wire:
    """What crosses from now until the end of the case."""

    def __init__(self) -> None:
        self.seen: list[Packet] = []
        self.management: list[bytes] = []
        if DEVICE == "vhca":
            switch(class_=7, matched=0)
            cleanup.callback(switch, class_=0, drop=0, hold=0)
        else:
            self.tap = cleanup.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM))
            self.tap.bind((NEAR_LINK, ETH_P_ALL))
            self.tap.setblocking(False)

    def packets(self) -> list[Packet]:
        """TCP and UDP over IPv4."""
        with contextlib.suppress(BlockingIOError):
            while True:
                ip, (_, protocol, *_) = self.tap.recvfrom(512)
                if protocol == 0x800 and ip[9] in (socket.IPPROTO_TCP, socket.IPPROTO_UDP):
                    self.seen.append(Packet(socket.inet_ntoa(ip[12:16]), ip[1], ip[9],
                                            number(ip[20:22]), number(ip[22:24]), ip[28:]))
        return self.seen

    def mads(self, attribute: int = 0) -> list[bytes]:
        if DEVICE == "vhca":
            count = int(read(SWITCHES + "matched"))
            assert count - len(self.management) <= RING, "the adapter's ring has overflowed"
            with open(SWITCHES + "captured", "rb") as file:
                ring = file.read()
            self.management += [ring[n % RING * MAD_SIZE:][:MAD_SIZE]
                                for n in range(len(self.management), count)]
        else:
            self.management = [packet.payload[20:20 + MAD_SIZE] for packet in self.packets()
                               if packet.port == ROCE_PORT and packet.payload[0] == UD_SEND]
        return [mad for mad in self.management if attribute in (0, number(mad[16:18]))]

    def request(self) -> Request:
        """The last one so far."""
        return decode_request(eventually(lambda: self.mads(REQ))[-1])

    def answered(self, attribute: int) -> list[bytes]:
        """The communication IDs to which such a message went."""
        return [mad[MAD_HEADER + 4:][:4] for mad in self.mads(attribute)]

    def await_repeats(self) -> None:
        """Wait until a request that nobody answers has been sent twice more."""
        before = len(self.mads(REQ))
        eventually(lambda: len(self.mads(REQ)) >= before + 2)

    def silent_peer(self) -> str:
        """An address that resolves, and never answers a request."""
        if DEVICE != "vhca":
            return "10.77.0.9"
        switch(drop=1000)
        return FAR

    def inject(self, mad: bytes) -> None:
        """Send a management packet to FAR's port from NEAR's, past the connection manager."""
        if DEVICE == "vhca":
            send_by_umad(mad, "vhca0", "vhca1")
        else:
            address = bytes.fromhex(read("/sys/class/net/far/address").replace(":", ""))
            self.tap.sendto(roce_packet(mad), (NEAR_LINK, 0x800, 0, 0, address))


def roce_packet(mad: bytes) -> bytes:
    size = 20 + 8 + 12 + 8 + MAD_SIZE + 4

    def headers(tos: int, ttl: int, checksum: int, udp_checksum: int, reserved: int) -> bytes:
        return struct.pack("!BBHHHBBH4s4s4H", 0x45, tos, size, 0, 0x4000, ttl, socket.IPPROTO_UDP,
                           checksum, socket.inet_aton(NEAR), socket.inet_aton(FAR), 49152,
                           ROCE_PORT, size - 20, udp_checksum) + \
            struct.pack("!BxHB2xB4xII", UD_SEND, 0xffff, reserved, 1, GSI_QKEY, 1)

    checksum = -sum(struct.unpack("!10H", headers(0, 64, 0, 0, 0)[:20])) % 0xffff
    # The invariant CRC takes the fields that a router may change as all ones.
    crc = binascii.crc32(b"\xff" * 8 + headers(0xff, 0xff, 0xffff, 0xffff, 0xff) + mad)
    return headers(0, 64, checksum, 0, 0) + mad + struct.pack("<I", crc)


def send_by_umad(mad: bytes, sender: str, target: str) -> None:
    umad = next(name for name in os.listdir("/sys/class/infiniband_mad") if name.startswith("umad")
                and read(f"/sys/class/infiniband_mad/{name}/ibdev") == sender)
    lid = int(read(f"/sys/class/infiniband/{target}/ports/1/lid"), 0)
    with open(f"/dev/infiniband/{umad}", "r+b", buffering=0) as file:
        fcntl.ioctl(file, UMAD_ENABLE_PKEY)
        agent = fcntl.ioctl(file, UMAD_REGISTER, struct.pack("20xB7x", 1))[:4]
        file.write(agent + struct.pack("!16xIIH34x", 1, GSI_QKEY, lid) + mad)
