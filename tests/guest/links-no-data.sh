#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Connections that carry no data: MTUs that differ, and QPs that have failed.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-links.sh
. tests/guest/lib-cable.sh

ADDR4=10.77.0.2

long_pings() { rping_pair $ADDR4 $ADDR4 -S 8192; }
route_out() { must ip route replace $ADDR4 dev near src 10.77.0.1 table 10 "$@"; }
route_back() { must ip route replace 10.77.0.1 dev far src $ADDR4 table 11 "$@"; }

must modprobe hawser_puppet
cable_two_devices
trap 'restore_rules; hawser rule flush' EXIT
must ip link set near mtu 9000
start_actor
act "0 new, bind $ADDR4 7000, listen 5"
mark

check "route shows the MTU" prints "* mtu 4096" route $ADDR4
actors_connect 7000
explains "MTU 9000 dials MTU 1500" mtu-mismatch \
	"10.77.0.1 asked for a path MTU of 4096, but far * carries only 1024"
check "list shows it at the server" prints "* mtu 4096 * reason mtu-mismatch" \
	list state connected local $ADDR4
check "the advice can be followed" follow_advice mtu-mismatch
check "route foresees its effect" prints "* mtu 1024 *" route $ADDR4
check "and long messages pass" long_pings
must hawser rule flush

route_out mtu 1500
check "a route's MTU is honoured" prints "* mtu 1024" route $ADDR4
check "by a connection too" long_pings
blames_nobody "neither is a mismatch"

route_out mtu lock 300
check "route refuses an MTU too small for RoCE" answers 3 "* reason no-path *" route $ADDR4
check "as a resolution does" acts EINVAL "3 new, resolve $ADDR4 7000, route"
route_out

must ip -batch - <<-EOF
	link set far mtu 9000
	address add fd77::1/64 dev near nodad
	route add fd77::3 dev near mtu 2500
EOF
check "an IPv6 route has its interface's MTU" eventually prints "* mtu 4096" route fd77::2
check "or its own" prints "* mtu 2048" route fd77::3
mark
actors_connect 7000
blames_nobody "equal MTUs are no mismatch"
route_back mtu 2500
actors_connect 7000
explains "the route back is too narrow" mtu-mismatch "path MTU of 4096, * carries only 2048"
route_back

if ! qps_can_be_read; then
	skip "the states of QPs" "this kernel's restrack does not pin a QP"
	exit
fi
run_cases tests/links/qp_states.py
explains "a connection ends with its QP failed" qp-error \
	"The connection with $ADDR4:* ended with QP * already in the error state"
