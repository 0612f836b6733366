# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# awk -v count=N -f many.awk: prints that many rules of twelve shapes. None matches a
# connection within 10.77.0.0/24 to port 7000, but many come close in some respect.
BEGIN {
	print "version 1"
	for (i = 0; i < count; i++) {
		n = int(i / 12)
		host = "10." (60 + n % 34) "." (1 + int(n / 34)) "." (1 + n % 250)
		net = "10." (70 + n % 15) "." (1 + int(n / 15)) ".0/24"
		port = 6000 + 2 * n + 1
		shape = i % 12
		if (shape == 0) print "in from " host " port 7000 allow"
		if (shape == 1) print "in from " net " deny log"
		if (shape == 2) print "in port " port " limit 64 per-peer"
		if (shape == 3) printf "in from fd00:%x::/32 port 6990-7010 deny\n", n
		if (shape == 4) print "in interface vlan" n " set dscp " n % 64
		if (shape == 5) print "in from 10.77.0.0/24 to " host " port 22," port " deny"
		if (shape == 6) print "out to " net " set response-timeout 200ms retries 2"
		if (shape == 7) print "out uid " (1000 + n) " deny"
		if (shape == 8) print "out cgroup /tenants/t" n " set dscp " n % 64 " force"
		if (shape == 9) print "out owner job" n " set rnr-timer 1ms"
		if (shape == 10) print "out to 10.77.0.0/16 port " port " set wire-ports 50000-50003"
		if (shape == 11) print "out from " net " device rxe0 set mtu 1024"
	}
}
