# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The messages of IBTA volume 1, chapter 12, to and from their fields.

A message is held as one integer. The layouts are spelt out here, and not taken from the kernel's
header, which both connection managers use.
"""

import socket
import struct
from functools import cache

BITS = 2048
FIRST_ATTRIBUTE = 0x10
HEADER = "base:8 mgmt_class:8 version:8 method:8 mad_status:16 :16 tid:64 attribute:16 :16 " \
    "modifier:32"
IDS = "sender:32 receiver:32"
ENDS = "@lid:16 @remote_lid:16 @gid:128 @remote_gid:128"
PATH = f"{ENDS} @flow:20 :6 @rate:6 @class:8 @hops:8 @sl:4 @local:1 :3 @ack:5 :3"
# NAME:BITS, in the order of their attributes. A field without a name is reserved.
BODIES = {
    "REQ": "sender:32 :8 vendor:24 service:64 guid:64 :32 qkey:32 qpn:24 resources:8 eecn:24 "
           "depth:8 remote_eecn:24 remote_timeout:5 transport:2 flow_control:1 psn:24 "
           "local_timeout:5 retry:3 pkey:16 mtu:4 rdc:1 rnr:3 repeats:4 srq:1 extended:3 "
           f"{PATH.replace('@', '')} {PATH.replace('@', 'alt_')} data:736",
    "MRA": f"{IDS} subject:2 :6 timeout:5 :3 data:1776",
    "REJ": f"{IDS} subject:2 :6 ari_length:7 :1 reason:16 ari:576 data:1184",
    "REP": f"{IDS} qkey:32 qpn:24 vendor_high:8 eecn:24 vendor_middle:8 psn:24 vendor_low:8 "
           "resources:8 depth:8 ack_delay:5 failover:2 flow_control:1 rnr:3 srq:1 :4 guid:64 "
           "data:1568",
    "RTU": f"{IDS} data:1792",
    "DREQ": f"{IDS} qpn:24 :8 data:1760",
    "DREP": f"{IDS} data:1792",
    "SIDR_REQ": "sender:32 pkey:16 :16 service:64 data:1728",
    "SIDR_REP": "receiver:32 status:8 info_length:8 vendor_high:16 qpn:24 vendor_low:8 service:64 "
                "qkey:32 info:576 data:1088",
    "LAP": f"{IDS} :32 qpn:24 remote_timeout:5 :35 {ENDS.replace('@', 'alt_')} alt_flow:20 :4 "
           "alt_class:8 alt_hops:8 :2 alt_rate:6 alt_sl:4 alt_local:1 :3 alt_ack:5 :3 data:1344",
    "APR": f"{IDS} info_length:8 status:8 :16 info:576 data:1184",
    "UNKNOWN": f"{IDS} data:1792",
}
KINDS = list(BODIES)
COUNTING = bytes(range(1, 256))


@cache
def layout(kind: str) -> dict[str, tuple[int, int]]:
    """The shift and the width of each field."""
    fields, left = {}, BITS
    for field in f"{HEADER} {BODIES[kind]}".split():
        name, width = field.split(":")
        left -= int(width)
        fields[name or f"reserved{BITS - left - int(width)}"] = left, int(width)
    assert left == 0, kind
    return fields


def kind_of(message: int) -> str:
    return KINDS[field_of(message, "UNKNOWN", "attribute") - FIRST_ATTRIBUTE]


def field_of(message: int, kind: str, name: str) -> int:
    shift, width = layout(kind)[name]
    return message >> shift & (1 << width) - 1


def packed(gid: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6, gid)


def parse_value(text: str, width: int) -> int:
    """A GID is written as an address. Data is "x" and hexadecimal, or how many bytes count up."""
    if width < 128:
        return int(text, 0)
    if width == 128:
        return int.from_bytes(packed(text), "big")
    raw = bytes.fromhex(text[1:]) if text[0] == "x" else COUNTING[:int(text)]
    return int.from_bytes(raw.ljust(width // 8, b"\0"), "big")


def show_value(value: int, width: int) -> str:
    if width < 128:
        return str(value) if value < 32 else hex(value)
    raw = value.to_bytes(width // 8, "big")
    if width == 128:
        return socket.inet_ntop(socket.AF_INET6, raw)
    raw = raw.rstrip(b"\0")
    return str(len(raw)) if COUNTING.startswith(raw) else f"x{raw.hex()}"


def encode(kind: str, values: dict[str, str]) -> int:
    """A field without a value is 0."""
    values = {"attribute": str(FIRST_ATTRIBUTE + KINDS.index(kind))} | values
    return sum(parse_value(values[name], width) << shift
               for name, (shift, width) in layout(kind).items() if name in values)


@cache
def decode(kind: str, message: int) -> str:
    """NAME=VALUE for each field that is not 0."""
    return " ".join(f"{name}={show_value(value, width)}"
                    for name, (shift, width) in layout(kind).items()
                    if (value := message >> shift & (1 << width) - 1))


def route_header(values: dict[str, str], is_roce: bool) -> bytes:
    """The 40 bytes that precede a received message. An IPv4 header is the last 20 of them."""
    source, target = packed(values["from_gid"]), packed(values["to_gid"])
    traffic_class, flow = int(values["from_class"], 0), int(values["from_flow"], 0)
    is_udp = is_roce and "roce_v1" not in values
    if is_udp and "." in values["from_gid"]:
        return struct.pack("!20xBB6xBB2x", 0x45, traffic_class, 64, socket.IPPROTO_UDP) + \
            source[12:] + target[12:]
    return struct.pack("!I2xBB", 6 << 28 | traffic_class << 20 | flow,
                       socket.IPPROTO_UDP if is_udp else 0x1b, 64) + source + target
