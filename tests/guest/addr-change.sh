#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The routing table's say in incoming requests, and links that change under ids.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-addr.sh

ACCEPTED='connect response 0'
REFUSED='rejected 28'
MOVED='unreachable -110'

# start_connect ID SOURCE DESTINATION
start_connect() {
	resolve_route "$@"
	call connect "$1"
}

# check_request NAME OUTCOME SOURCE DESTINATION
check_request() {
	start_connect 9 "$3" "$4"
	check_event "$1" 9 "$2"
	call destroy 9
}

# The local table has to make way for a rule about two local addresses.
demote_local_table() {
	must ip "$1" -batch - <<-EOF
		rule add preference 100 table local protocol 78
		rule delete preference 0
	EOF
}

restore_rules() {
	ip "$1" rule add preference 0 table local protocol kernel 2>/dev/null
	ip "$1" rule flush protocol 78
}

load_probe
trap 'probe reset 0; restore_rules -4; restore_rules -6' EXIT
setup_device rxe
# With the same link address as the device's own interface, "detour" still lets
# rxe loop the refusal back.
must ip -batch - <<-EOF
	address add 10.77.0.2/24 dev $NETDEV
	address add fd77::2/64 dev $NETDEV nodad
	address add fe80::77/64 dev $NETDEV nodad
	link add detour address $(<"/sys/class/net/$NETDEV/address") type dummy
	link set detour addrgenmode none
	link set detour up
	route add 10.77.0.2 dev detour table 30
	route add fd77::2 dev detour table 30
EOF
must wait_for has_gid "$IBDEV" 'fe80:.*:0000:0077'
await_gids "$IBDEV" 6
call listen 0 ::

check_request "IPv4 request between local addresses" "$ACCEPTED" 10.77.0.2 "$ADDR4"
check_request "IPv6 request between local addresses" "$ACCEPTED" fd77::2 "$ADDR6"
check_request "link-local request to itself" "$ACCEPTED" any "fe80::77%$NETDEV"

# check_hop_limit SOURCE DESTINATION
check_hop_limit() {
	resolve_route 9 "$1" "$2"
	probe link 9
	field hops "$REPLY"
	check_eq "a loopback path from $1 to $2 has a hop limit" 64 "$FIELD"
	call destroy 9
}
check_hop_limit any 127.0.0.1
check_hop_limit "$ADDR6" ::1

demote_local_table -4
must ip -4 -batch - <<-EOF
	rule add preference 10 from $ADDR4 to 10.77.0.2 table 30 protocol 78
	rule add preference 11 from $ADDR4 to 10.77.0.2 unreachable protocol 78
EOF
check_request "IPv4 request whose only way back is elsewhere" "$REFUSED" 10.77.0.2 "$ADDR4"
must ip -4 rule delete preference 11
check_request "IPv4 request with a second way back" "$ACCEPTED" 10.77.0.2 "$ADDR4"
demote_local_table -6
must ip -6 rule add preference 10 from "$ADDR6" to fd77::2 table 30 protocol 78
check_request "IPv6 request whose way back is elsewhere" "$REFUSED" fd77::2 "$ADDR6"
restore_rules -4
restore_rules -6

for peer in "$ADDR4" "$ADDR6"; do
	for id in 1 2; do
		start_connect "$id" any "$peer"
		await "$id" "$ACCEPTED"
	done
	call disconnect 2
	await 2 'disconnected 0'

	must ip neighbour replace "$peer" lladdr "$(<"/sys/class/net/$NETDEV/address")" dev "$NETDEV"
	must ip neighbour replace "$peer" lladdr 02:00:00:00:00:01 dev detour
	check_quiet "$peer: the same link address, or another link, is no move" 1
	must ip neighbour replace "$peer" lladdr 02:00:00:00:00:01 dev "$NETDEV"
	check_event "$peer: a new link address is reported to a live id" 1 "$MOVED"
	check_quiet "$peer: but not to a disconnected one" 2
	must ip neighbour delete "$peer" dev "$NETDEV"
	call destroy 1
	call destroy 2
done

must modprobe bonding max_bonds=0
must ip -batch - <<-EOF
	link add bond type bond mode active-backup fail_over_mac active miimon 100
	link add leg1 master bond type dummy
	link add leg2 master bond type dummy
	link set bond up
	address add 10.77.5.1/24 dev bond
EOF
must wait_for /busybox grep -q leg1 /sys/class/net/bond/bonding/active_slave
add_rdma_link rxe rxe5 bond
resolve_route 1 any 10.77.5.1
resolve_route 2 any "$ADDR4"
must wait_for ip link set bond type bond active_slave leg2
check_event "a failover that changes the bond's address is reported" 1 'address change 0'
check_quiet "but not to an id on another interface" 2
