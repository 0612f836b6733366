# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""hold_connections.py serve|connect ADDRESS COUNT [INTERVAL_MS]: make idle connections.

Every second one gets the interval, if that is given. They last until the process is killed.
"""

import signal
import sys

from cm_id import KEEPALIVE_MS, Id

role, ip, count, *interval = sys.argv[1:]
listener = Id().bind((ip, 7300)).listen() if role == "serve" else None
for number in range(int(count)):
    id = listener.request() if listener else Id().resolve((ip, 7300))
    if interval and number % 2:
        id.set(KEEPALIVE_MS, int(interval[0]))
    if listener:
        id.accept().expect("ESTABLISHED")
    else:
        id.connect().expect("CONNECT_RESPONSE")
        id.confirm()
signal.pause()
