#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "hawser ping": its answers, its causes and its limits. keepalive-stock pings another host.
#
# runs: distro ours rxe
# runs: debug ours rxe
# timeout: 120

. tests/guest/lib-why.sh

setup_device
must ip link set "$NETDEV" arp on
add_black_hole 10.77.0.9
must ip route add unreachable 203.0.113.0/24

check "the round trip is given" \
	prints "$ADDR4 from $ADDR4 interface net0 device rxe0/1 time [1-9]*s" ping "$ADDR4" timeout 5s
check "over IPv6, from an address, and as JSON" \
	prints '{*"rtt_ns":[1-9]*}' -j ping "$ADDR6" from "$ADDR6" timeout 5s
check "a silent manager" answers 3 "10.77.0.9 * reason peer-silent (ETIMEDOUT)*" \
	ping 10.77.0.9 timeout $((300 * SLOWNESS))ms
check "a silent neighbour" answers 3 "10.77.0.8 * reason neighbour-silent *10.77.0.8*" \
	ping 10.77.0.8 timeout 200ms
check "no route" answers 3 "203.0.113.1 * reason no-route *" ping 203.0.113.1
check "a foreign source" answers 3 "* reason address-not-local *" ping "$ADDR4" from 10.77.0.7
must hawser rule add out to "$ADDR4" deny
check "a rule that denies" answers 3 "* reason rule-denied *" ping "$ADDR4"
must hawser rule flush
check "a timeout out of range" answers 1 "*from 1ms to 5s*" ping "$ADDR4" timeout 6s

keep_pinging() { while :; do tool ping 10.77.0.9 timeout 5s; done; }
is_limited() { answers 2 "*too many pings*" ping "$ADDR4" timeout 5s; }

ASKER=("${AS_NOBODY[@]}")
check "any user may ping" prints "* time *" ping "$ADDR4" timeout 5s
for _ in 1 2 3 4; do
	victim keep_pinging
done
check "but only four times at once" eventually is_limited
ASKER=()
check "which holds up nobody else" prints "* time *" ping "$ADDR4" timeout 5s
end_victims
check "a device can be removed under pings" rdma link delete rxe0
check "no id is left" wait_for no_ids
must ip route delete unreachable 203.0.113.0/24
