# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""capture.py: for each line of input, say whose RC packets crossed the cable since the last.

The answer is one line of "OWNER:DSCP" for the QPs that received them, then "|", and then
the UDP source ports of the packets for nvmet_rdma. A QP that has gone is "other".
"""

import json
import socket
import subprocess
import sys

from wire import ROCE_PORT, Wire, number

SO_RCVBUFFORCE, LAST_RC_OPCODE = 33, 0x1f

wire = Wire()
wire.tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20)
print("ready", flush=True)
for _ in sys.stdin:
    ids = json.loads(subprocess.check_output(("hawser", "-j", "list")))
    owners = {(id["peer"], id["qpn"]): id["owner"].get("module", "other")
              for id in ids if "qpn" in id}
    seen = [(owners.get((packet.source, number(packet.payload[5:8])), "other"), packet)
            for packet in wire.packets()
            if packet.port == ROCE_PORT and packet.payload[0] <= LAST_RC_OPCODE]
    wire.seen.clear()
    print(*sorted({f"{owner}:{packet.tos >> 2}" for owner, packet in seen}), "|",
          *sorted({packet.source_port for owner, packet in seen if owner == "nvmet_rdma"}),
          flush=True)
