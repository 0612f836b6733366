# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Scripted RoCE hosts, on the far end of the cable of rxe0.

The far interface has no address, so the kernel ignores what arrives there. One thread reads
it for all the hosts: it answers ARP for those that do, and sorts the CM's messages.
"""

import binascii
import errno
import itertools
import socket
import struct
import threading
from collections import namedtuple
from queue import Empty, SimpleQueue

from support import PATIENCE, equal, family, read

LOCAL, LOCAL6 = "10.77.0.1", "fd77::1"
REQ, MRA, REJ, REP, RTU, DREQ, DREP, SIDR_REQ, SIDR_REP, LAP, APR = range(0x10, 0x1b)
ETH_P_ALL, ETH_P_IP, ETH_P_ARP, ETH_P_IPV6 = 3, 0x800, 0x806, 0x86dd
ROCE_PORT, UD_SEND, GSI_QKEY = 4791, 0x64, 0x80010000
MAD_SIZE, MAD_HEADER = 256, 24
SO_RCVBUFFORCE = 33
TCP_SERVICES = 0x1060000

# The two IDs are the first two words of the body, whatever a kind of message has there.
Message = namedtuple("Message", "kind tid sender receiver body")

numbers = itertools.count(0x200000)
last_bytes = itertools.count(10)


def packed(ip: str) -> bytes:
    return socket.inet_pton(family(ip), ip)


def gid(ip: str) -> bytes:
    return packed(ip if ":" in ip else f"::ffff:{ip}")


def roce_packet(source: str, target: str, source_qp: int, mad: bytes) -> bytes:
    size = 8 + 12 + 8 + MAD_SIZE + 4

    def headers(ones: int, checksum: int = 0) -> bytes:
        """With ones=-1, the fields that a router may change are all ones, as the CRC has them."""
        hops = ones & 0xff or 64
        if ":" in source:
            ip = struct.pack("!IHBB", 6 << 28 | ones & 0xfffffff, size, socket.IPPROTO_UDP, hops)
        else:
            ip = struct.pack("!BBHHHBBH", 0x45, ones & 0xff, 20 + size, 0, 0x4000, hops,
                             socket.IPPROTO_UDP, ones & 0xffff or checksum)
        return ip + packed(source) + packed(target) + struct.pack(
            "!4HBxHB2xB4xII", 49152, ROCE_PORT, size, ones & 0xffff, UD_SEND, 0xffff, ones & 0xff,
            1, GSI_QKEY, source_qp)

    checksum = -sum(struct.unpack("!10H", headers(0)[:20])) % 0xffff
    crc = binascii.crc32(b"\xff" * 8 + headers(-1) + mad)
    return headers(0, checksum) + mad + struct.pack("<I", crc)


class Cable:
    def __init__(self) -> None:
        self.hosts: dict[bytes, Host] = {}
        self.local_mac = bytes.fromhex(read("/sys/class/net/near/address").replace(":", ""))
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        self.socket.bind(("far", ETH_P_ALL))
        threading.Thread(target=self.listen, daemon=True).start()

    def send(self, host: "Host", protocol: int, payload: bytes) -> None:
        self.socket.send(self.local_mac + host.mac + struct.pack("!H", protocol) + payload)

    def listen(self) -> None:
        """The socket reports one error when its interface goes down, and works once that is up."""
        while True:
            try:
                self.sort_frames()
            except OSError as error:
                if error.errno != errno.ENETDOWN:
                    raise

    def sort_frames(self) -> None:
        while True:
            frame = self.socket.recv(512)
            protocol, packet = int.from_bytes(frame[12:14], "big"), frame[14:]
            if protocol == ETH_P_ARP and packet[7] == 1:
                host = self.hosts.get(packet[24:28])
                if host and host.answers_arp:
                    self.send(host, ETH_P_ARP,
                              packet[:7] + b"\2" + host.mac + packet[24:28] + packet[8:18])
            elif protocol == ETH_P_IP and packet[16:20] in self.hosts and packet[28] == UD_SEND:
                mad = packet[48:48 + MAD_SIZE]
                tid, kind, sender, receiver = struct.unpack_from("!8xQH6xII", mad)
                self.hosts[packet[16:20]].inbox.put(
                    Message(kind, tid, sender, receiver, mad[MAD_HEADER:]))


cable = Cable()


class Host:
    """A host with an address that no earlier one had. It sends only what it is told to."""

    def __init__(self, answers_arp: bool = True, ip: str = "") -> None:
        self.number = next(last_bytes)
        self.ip = ip or f"10.77.0.{self.number}"
        self.local = LOCAL6 if ":" in self.ip else LOCAL
        self.mac = bytes([2, 0, 0, 0, 0, self.number])
        self.guid = 0x0200000000000000 + self.number
        self.answers_arp = answers_arp
        self.inbox: SimpleQueue[Message] = SimpleQueue()
        cable.hosts[packed(self.ip)] = self

    def send(self, kind: int, body: bytes, tid: int = 1, source_qp: int = 1) -> None:
        mad = struct.pack("!4B4xQH6x", 1, 7, 2, 3, tid, kind) + body.ljust(232, b"\0")
        cable.send(self, ETH_P_IPV6 if ":" in self.ip else ETH_P_IP,
                   roce_packet(self.ip, self.local, source_qp, mad))

    def receive(self) -> Message:
        try:
            return self.inbox.get(timeout=PATIENCE)
        except Empty:
            raise AssertionError(f"{self.ip} got no message") from None

    def expect(self, kind: int, repeats_of: int = 0) -> Message:
        """The next message must be of this kind. Repeats of an earlier one are passed over."""
        while (message := self.receive()).kind == repeats_of:
            pass
        equal(message.kind, kind)
        return message

    def sync(self) -> list[Message]:
        """Wait until the CM has dealt with all that was sent, and return what it sent back.

        It answers a DREQ for no connection at once, and receives in order.
        """
        probe = next(numbers)
        self.send(DREQ, struct.pack("!II", probe, 0xffffffff))
        messages = []
        while (message := self.receive())[:4] != (DREP, 1, 0xffffffff, probe):
            messages.append(message)
        return messages


class Connection:
    """A scripted host's end of one connection. IBTA volume 1, 12.6, has the layouts."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.id, self.qpn, self.psn = next(numbers), next(numbers), next(numbers)
        self.remote_id = self.remote_qpn = 0

    def req(self, port: int = 0, service_id: int = 0, guid: int = 0, claimed: str = "",
            mtu: int = 3, transport: int = 0, named: str = "") -> bytes:
        """Timeouts are 4 s, with 15 repeats.

        The sender calls itself `claimed` throughout, or `named` in rdma_cm's header alone.
        """
        ip, local = claimed or self.host.ip, self.host.local
        return struct.pack(
            "!I4xQQ8xI4xIIHBB4x16s16s4xBBBB44xxBH16s16s", self.id,
            service_id or TCP_SERVICES + port, guid or self.host.guid, self.qpn << 8,
            20 << 3 | transport << 1, self.psn << 8 | 20 << 3, 0xffff, mtu << 4, 15 << 4,
            gid(ip), gid(local), 0, 64, 0, 17 << 3, 0x60 if ":" in ip else 0x40, 7,
            packed(named or ip).rjust(16, b"\0"), packed(local).rjust(16, b"\0"))

    def request(self, port: int = 0, **fields) -> "Connection":
        self.host.send(REQ, self.req(port, **fields))
        return self

    def ids(self) -> bytes:
        return struct.pack("!II", self.id, self.remote_id)

    def take_rep(self) -> None:
        rep = self.host.expect(REP)
        equal(rep.receiver, self.id)
        self.remote_id, self.remote_qpn = rep.sender, int.from_bytes(rep.body[12:15], "big")

    def take_req(self) -> None:
        req = self.host.expect(REQ)
        self.remote_id, self.remote_qpn = req.sender, int.from_bytes(req.body[32:35], "big")

    def rep(self) -> bytes:
        return self.ids() + struct.pack("!4xI4xI4xQ", self.qpn << 8, self.psn << 8, self.host.guid)

    def dreq(self) -> bytes:
        return self.ids() + struct.pack("!I", self.remote_qpn << 8)

    def rej(self, reason: int = 28) -> bytes:
        return self.ids() + struct.pack("!BxH", 2 << 6, reason)


def reason(rej: Message) -> int:
    equal(rej.kind, REJ)
    return int.from_bytes(rej.body[10:12], "big")
