# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""send_request.py SENDER PORT [NAMED]: one scripted RoCE request, which must be rejected."""

import sys

from roce_hosts import Connection, Host, reason

host = Host(ip=sys.argv[1])
Connection(host).request(int(sys.argv[2]), named="".join(sys.argv[3:]))
print(reason(host.receive()))
