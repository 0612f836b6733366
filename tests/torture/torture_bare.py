# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Bare, a file of hawser_bare.ko. kernel/bare_abi.h explains the numbers."""

import errno
import fcntl
import os
import socket
import struct

from cm_id import RC, qp_numbers
from support import cleanup, eventually

IOCTL, SERVICES, SICK_HOSTS = 0x4857, 0x48570000, 200
(CREATE, DESTROY, LISTEN, REQ, SIDR_REQ, REP, RTU, MRA, REJ, DREQ, DREP, SIDR_REP, NOTIFY, QP_ATTR,
 STATE, LOCAL_ID, VERDICT, STALL, ATTACH, FAULT, COUNT, BALLAST) = range(22)
HEALTHY, HANDLES_WAIT, HANDLES_FAIL, SENDS_WAIT, SENDS_FAIL = range(5)
REQUESTS, LAPS, LAST_ERROR, HANDLES, LAST_MAC, WAITING, MOST_HANDLERS = range(7)
PEERS, PARKED, LINGERING_DREQ, LINGERING_REQ = range(4)
STATES = ("IDLE", "LISTEN", "REQ_SENT", "REQ_RCVD", "MRA_REQ_SENT", "MRA_REQ_RCVD", "REP_SENT",
          "REP_RCVD", "MRA_REP_SENT", "MRA_REP_RCVD", "ESTABLISHED", "DREQ_SENT", "DREQ_RCVD",
          "TIMEWAIT", "SIDR_REQ_SENT", "SIDR_REQ_RCVD")
CALL = struct.Struct("16s4I2H6B2x")


class Bare:
    """Its ids end with the case."""

    def __init__(self, device: str) -> None:
        self.fd = os.open("/dev/hawser_bare", os.O_RDWR)
        cleanup.callback(os.close, self.fd)
        self.call(ATTACH, dgid=device.encode())

    def call(self, op: int, slot: int = 0, value: int = 0, dgid: bytes = b"", dlid: int = 0,
             qp_type: int = RC, timeout: int = 22, lifetime: int = 8, retries: int = 15,
             data_len: int = 0, alternate_sl: int = 0) -> int:
        """By default a message is repeated after 16 s, and timewait is over at once."""
        qpn = next(qp_numbers) if op in (REQ, REP) else 0
        self.reply = bytearray(CALL.pack(dgid, op, slot, value, qpn, dlid, 0, qp_type, timeout,
                                         lifetime, retries, data_len, alternate_sl))
        return fcntl.ioctl(self.fd, IOCTL, self.reply)

    def set(self, op: int, value: int) -> "Bare":
        self.call(op, 0, value)
        return self

    def count(self, what: int) -> int:
        return self.call(COUNT, 0, what)

    def listen(self, slot: int = 0, service: int = 0) -> "Bare":
        self.call(CREATE, slot)
        self.call(LISTEN, slot, service)
        return self

    def request(self, slot: int, peer: str, op: int = REQ, **fields) -> "Bare":
        """A new id asks the peer with this GID or IPv4 address for service 0."""
        self.call(CREATE, slot)
        self.call(op, slot, dgid=gid(peer), **fields)
        return self

    def local_id(self, slot: int) -> int:
        self.call(LOCAL_ID, slot)
        return CALL.unpack(self.reply)[4]

    def state(self, slot: int) -> str | None:
        try:
            return STATES[self.call(STATE, slot)]
        except OSError as error:
            if error.errno != errno.ENOENT:
                raise
            return None

    def reaches(self, slot: int, state: str) -> "Bare":
        eventually(lambda: self.state(slot) == state)
        return self


def gid(address: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6, address if ":" in address else f"::ffff:{address}")
