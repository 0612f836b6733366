# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""nvme_request.py SOURCE TARGET: succeed if an NVMe-oF target accepts an admin queue."""

import struct
import sys

from cm_id import Id

NVME_PORT, QUEUE_SIZE, ANY_CONTROLLER = 4420, 32, 0xffff

client = Id().bind((sys.argv[1], 0)).resolve((sys.argv[2], NVME_PORT))
client.connect(struct.pack("<5H22x", 0, 0, QUEUE_SIZE, QUEUE_SIZE - 1, ANY_CONTROLLER))
event = client.event()
print(f"# {event and event[:2]}")
sys.exit(not event or event.name != "CONNECT_RESPONSE")
