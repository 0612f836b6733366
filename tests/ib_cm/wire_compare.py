#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Have tshark dissect what two guests sent, and compare: wire_compare.py DEVICE STOCK OURS.

It runs on the host, where it takes a second. The tshark is the one that is unpacked for guests.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import packages  # noqa: E402

KINDS = {"REQ": 0x10, "MRA": 0x11, "REJ": 0x12, "REP": 0x13, "RTU": 0x14, "DREQ": 0x15,
         "DREP": 0x16, "SIDR_REQ": 0x17, "SIDR_REP": 0x18}
# What each sender chooses for itself, and the checksums that follow from it.
CHOSEN = re.compile(r"ip\.(id|checksum)|infiniband\.(bth\.psn|invariant\.crc|mad\.transactionid|"
                    r"cm\.re[qp]\.startpsn)")
# Tshark names no field in the body of these, so there the bytes are compared as one.
UNDISSECTED = "MRA", "SIDR_REQ", "SIDR_REP"

# The value of each field of a packet.
Fields = dict[str, str]


def dissect(capture: Path) -> list[ElementTree.Element]:
    root = packages.overlay(packages.ALL)
    unpacked = {"PATH": f"{root}/usr/bin:{os.environ['PATH']}",
                "LD_LIBRARY_PATH": f"{root}/usr/lib/x86_64-linux-gnu"}
    return list(ElementTree.fromstring(subprocess.run(
        ["tshark", "-n", "-T", "pdml", "-r", capture], env=unpacked, check=True,
        capture_output=True).stdout))


def addresses(host: int) -> list[str]:
    """A guest's MAC address, node GUID and IP addresses, in hexadecimal."""
    return [f"52540000000{host}", f"505400fffe00000{host}", f"0a4d000{host}", f"fd77{host:028}"]


def chosen_bytes(found: list[ElementTree.Element], kind: str) -> set[int]:
    """The offsets of what the sender chose. Of a communication ID it matters whether it is 0."""
    spans = [(int(field.attrib["pos"]), int(field.attrib["size"])) for field in found
             if CHOSEN.fullmatch(field.attrib["name"])]
    body = next(field.attrib for field in found if field.get("name") == "infiniband.mad.data")
    spans += [(int(body["pos"]) + at, 4) for at in ((0,) if "SIDR" in kind or kind == "REQ" else
                                                    (0, 4))
              if int(body["value"][2 * at:][:8], 16)]
    return {offset for start, size in spans for offset in range(start, start + size)}


def fields_of(packet: ElementTree.Element, kind: str, host: int) -> Fields:
    """Each field's bytes, or its bits, with the two guests' addresses put as "from" and "to".

    The fields that hold others count too, so that no byte goes unseen.
    """
    found = [field for protocol in packet if protocol.get("name") not in ("geninfo", "frame")
             for field in protocol.iter("field") if field.get("name") and field.get("value")]
    chosen, fields = chosen_bytes(found, kind), {}
    for field in found:
        name, value, start = field.attrib["name"], field.attrib["value"], int(field.attrib["pos"])
        if "unmaskedvalue" not in field.attrib:
            value = "".join(".." if start + at // 2 in chosen else value[at:at + 2]
                            for at in range(0, len(value), 2))
        for who, number in ("from", host), ("to", 3 - host):
            for address in addresses(number):
                value = value.replace(address, f"<{who}>")
        fields[f"{name} at {start}"] = value
    return fields


def shorten_lifetime(packet: ElementTree.Element) -> None:
    """Give a REQ of stock 6.1 our ACK timeout: the listed difference "default-lifetime"."""
    for timeout in packet.iterfind(".//field[@name='infiniband.cm.req.prim_localacktout']"):
        if timeout.get("unmaskedvalue") != "98":
            continue
        timeout.set("value", "11")
        for field in packet.iter("field"):
            value = field.get("value", "")
            at = 2 * (int(timeout.attrib["pos"]) - int(field.get("pos", "0")))
            if at >= 0 and "unmaskedvalue" not in field.attrib and value[at:at + 2] == "98":
                field.set("value", f"{value[:at]}88{value[at + 2:]}")


def messages(directory: Path, host: int) -> dict[str, Fields]:
    """By title, whose first word is the kind of message."""
    titles = (directory / "titles").read_text().splitlines()
    packets = dissect(directory / "sent.pcap")
    if host == 2 and (directory / "series").read_text().strip() == "6.1":
        for packet in packets:
            shorten_lifetime(packet)
    return {title: fields_of(packet, title.split()[0], host)
            for title, packet in zip(titles, packets, strict=True)}


def complaints_of(kind: str, stock: Fields, ours: Fields) -> list[str]:
    named = {name.split()[0]: value for name, value in ours.items()}
    complaints = [f"{name}: stock {stock.get(name)}, ours {ours.get(name)}"
                  for name in stock | ours if stock.get(name) != ours.get(name)]
    if named["infiniband.mad.attributeid"] != f"{KINDS[kind]:04x}":
        complaints.append(f"it is no {kind}")
    if kind not in UNDISSECTED and not any(name.startswith("infiniband.cm.") for name in named):
        complaints.append("tshark has not dissected its body")
    return complaints


def main() -> int:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        stock, ours = messages(Path(sys.argv[2]), host=2), messages(Path(sys.argv[3]), host=1)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"not ok - {error}")

    results = {title: complaints_of(title.split()[0], stock.get(title, {}), fields)
               for title, fields in ours.items()}
    results["each sent every kind of message"] = [
        f"{who} sent no {kind}" for who, sent in (("stock", stock), ("ours", ours))
        for kind in KINDS.keys() - {title.split()[0] for title in sent}]
    for name, complaints in results.items():
        print(f"{'not ok' if complaints else 'ok'} - {name}")
        for complaint in complaints:
            print(f"#   {complaint}")
    return any(results.values())


if __name__ == "__main__":
    sys.exit(main())
