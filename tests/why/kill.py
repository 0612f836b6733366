# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""kill.py ID: send HAWSER_CMD_KILL for an id that the tool could not list; print how many died."""

import socket
import struct
import sys

NETLINK_GENERIC, GENL_ID_CTRL, NLMSG_ERROR = 16, 16, 2
REQUEST_AND_ACK = 5
CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_ID, CTRL_ATTR_FAMILY_NAME = 3, 1, 2
HAWSER_CMD_KILL, HAWSER_A_COOKIES = 5, 3

link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)


def ask(family, command, attribute, value):
    body = struct.pack("BBxxHH", command, 1, 4 + len(value), attribute) + value
    link.send(struct.pack("IHHII", 16 + len(body), family, REQUEST_AND_ACK, 0, 0) + body)
    found = {}
    while struct.unpack_from("H", reply := link.recv(65536), 4)[0] != NLMSG_ERROR:
        rest = reply[20:]
        while rest:
            size, kind = struct.unpack_from("HH", rest)
            found[kind], rest = rest[4:size], rest[(size + 3) & ~3:]
    if status := struct.unpack_from("i", reply, 16)[0]:
        sys.exit(f"the kernel answered {status}")
    return found


found = ask(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME, b"hawser\0\0")
found = ask(struct.unpack("H", found[CTRL_ATTR_FAMILY_ID])[0], HAWSER_CMD_KILL, HAWSER_A_COOKIES,
            struct.pack("Q", int(sys.argv[1])))
print(len(found.get(HAWSER_A_COOKIES, b"")) // 8)
