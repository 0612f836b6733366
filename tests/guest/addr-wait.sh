#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Resolutions that have to wait for ARP or neighbour discovery.
#
# runs: distro ours rxe
# runs: debug ours rxe

. tests/guest/lib-addr.sh

FOREVER_MS=18446744073709551615

# check_next_hop NAME ID MAC
check_next_hop() {
	next_event "$2"
	[[ $REPLY != "$RESOLVED" ]] || probe link "$2"
	[[ ! $REPLY =~ \ to\ ([^ ]+) ]] || REPLY=${BASH_REMATCH[1]}
	check_eq "$1" "$3" "$REPLY"
}

load_probe
must modprobe veth
add_cable 1
await_gids rxe1 4
FAR_MAC=$(ip netns exec far /busybox cat /sys/class/net/far1/address)
for family in ipv4 ipv6; do
	echo 100 >"/proc/sys/net/$family/neigh/cable1/retrans_time_ms"
done

for net in 10.78.1. fd78:1::; do
	call resolve 1 any "${net}50" "$FOREVER_MS"
	call resolve 2 any "${net}2" "$PATIENT_MS"
	check_next_hop "${net}2: a cold neighbour answers beside a silent one" 2 "$FAR_MAC"

	call resolve 3 any "${net}50" 0
	check_event "${net}50: a timeout of 0 expires" 3 "$TIMED_OUT"
	call resolve 3 any "${net}50" 700
	check_event "${net}50: a second attempt expires" 3 "$TIMED_OUT"
	check_quiet "${net}50: the longest timeout outlasts the others" 1

	# The far end announces nothing, so only a new solicitation finds it.
	must ip neighbour change "${net}50" dev cable1 nud failed
	must ip -n far address add "${net}50" dev far1 nodad 2>/dev/null
	check_next_hop "${net}50: a failed neighbour is solicited again" 1 "$FAR_MAC"
	call resolve 3 any "${net}50" 0
	check_next_hop "${net}50: retry after an error, known with a timeout of 0" 3 "$FAR_MAC"

	call resolve 4 any "${net}51" "$PATIENT_MS"
	must ip neighbour delete "${net}51" dev cable1
	must ip neighbour replace "${net}51" lladdr 02:00:00:00:00:51 dev cable1
	check_next_hop "${net}51: the answer comes by a new entry" 4 02:00:00:00:00:51
	call reset 0
done

# A neighbour is known by its interface and namespace too.
add_cable 2
call resolve 1 any fe80::52%cable1 "$PATIENT_MS"
must ip neighbour replace fe80::52 lladdr 02:00:00:00:02:52 dev cable2
must ip -n far neighbour replace fe80::52 lladdr 02:00:00:00:03:52 dev far1
must ip neighbour replace fe80::52 lladdr 02:00:00:00:01:52 dev cable1
check_next_hop "the same address on other links is no answer" 1 02:00:00:00:01:52
call reset 0

for ((id = 0; id < 60; id++)); do
	call resolve "$id" any 10.78.1.53 "$PATIENT_MS"
done
for ((id = 58; id >= 0; id -= 2)); do
	call destroy "$id"
done
must ip neighbour replace 10.78.1.53 lladdr 02:00:00:00:00:53 dev cable1
answered=0
for ((id = 1; id < 60; id += 2)); do
	next_event "$id"
	[[ $REPLY == "$RESOLVED" ]] || break
	((++answered))
done
check_eq "destroying half of the waiting ids leaves the rest their answer" 30 "$answered"
call reset 0

# Unregistration returns only when the last reference to the interface is gone.
call resolve 1 any 10.78.2.54 "$PATIENT_MS"
call resolve 2 any fd78:2::54 "$PATIENT_MS"
check "waiting ids do not hold their interface" /busybox timeout 60 ip link delete cable2
check_event "IPv4: a deleted interface ends the wait" 1 "$NO_DEVICE"
check_event "IPv6: a deleted interface ends the wait" 2 "$NO_DEVICE"
call resolve 1 any 10.78.1.2 "$PATIENT_MS"
check_next_hop "that id may then use another interface" 1 "$FAR_MAC"
