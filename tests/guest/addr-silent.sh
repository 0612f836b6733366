#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Thousands of silent next hops neither fill the neighbour table nor delay a live host.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-addr.sh

LIVE_MS=$((10000 * SLOWNESS))
declare -A STATISTICS=([4]=arp_cache [6]=ndisc_cache)
declare -A LIVE=([4]=10.78.1. [6]=fd78:1::) DEAD=([4]=10.79.0.1 [6]=fd79::1)

# table_size FAMILY ENTRIES
table_size() { echo "$2" >"/proc/sys/net/ipv$1/neigh/default/gc_thresh3"; }

clean_up() {
	probe reset 0
	table_size 4 1024
	table_size 6 1024
}

# read_counters FAMILY: sets ALLOCATED, COLLECTIONS and OVERFLOWS to the table's totals.
read_counters() {
	local row
	ALLOCATED=0 COLLECTIONS=0 OVERFLOWS=0
	while read -ra row; do
		[[ ${row[0]} != entries ]] || continue
		((ALLOCATED += 16#${row[1]}, COLLECTIONS += 16#${row[10]}, OVERFLOWS += 16#${row[12]}))
	done <"/proc/net/stat/${STATISTICS[$1]}"
}

start_counting() {
	read_counters "$1"
	BEFORE=("$ALLOCATED" "$COLLECTIONS" "$OVERFLOWS" "$SECONDS")
}

# check_table NAME FAMILY MOST_COLLECTIONS
check_table() {
	read_counters "$2"
	((ALLOCATED -= BEFORE[0], COLLECTIONS -= BEFORE[1], OVERFLOWS -= BEFORE[2]))
	echo "# $1: $ALLOCATED entries and $COLLECTIONS forced collections in $((SECONDS - BEFORE[3])) s"
	check_eq "$1: the table never overflowed" 0 "$OVERFLOWS"
	check "$1: the kernel was not forced to collect garbage" test "$COLLECTIONS" -le "$3"
}

# check_share NAME FAMILY: of 64 entries, 16 may be solicited and 8 more have failed.
check_share() {
	local entries solicited=0 entry
	mapfile -t entries < <(ip "-$2" neighbour show nud incomplete nud failed)
	for entry in "${entries[@]}"; do
		[[ $entry != *INCOMPLETE* ]] || ((++solicited))
	done
	echo "# $solicited of ${#entries[@]} entries are being solicited"
	check "$1" test "$solicited" -le 16 -a "${#entries[@]}" -le 24
}

# check_live NAME ID ADDRESS
check_live() {
	call resolve "$2" any "$3" "$LIVE_MS"
	check_event "$1" "$2" "$RESOLVED"
}

# flood_as COMMAND...: 2,000 dead peers, resolved by a process that COMMAND starts.
flood_as() {
	must "$@" /busybox echo "resolve-many 1000 2000 ${DEAD[4]} $PATIENT_MS" >/proc/hawser_addr
	read -r </proc/hawser_addr
	[[ $REPLY == ok ]] || die "set-up: flood: $REPLY"
}

# Counts the TCP connects to new neighbours that get an answer, up to the first that does not.
# shellcheck disable=SC2016
TCP_CONNECTS='
	echo 1 >/proc/sys/net/ipv4/tcp_syn_retries
	for ((count = 0; count < 50; count++)); do
		{ : <>/dev/tcp/10.76.1.$((count + 1))/9; } 2>"$TMPDIR/error"
		[[ $(<"$TMPDIR/error") == *refused* ]] || break
	done
	echo $count'

load_probe
trap clean_up EXIT
must modprobe veth
add_cable 1
await_gids rxe1 4
must ip netns add tenant
must ip -batch - <<-EOF
	route add 10.79.0.0/16 dev cable1
	route add fd79::/64 dev cable1
	route add 10.75.0.0/16 dev cable1
	link add uplink netns tenant type veth peer name tenant netns far
EOF
must ip -n tenant -batch - <<-EOF
	link set uplink up
	address add 10.76.0.1/16 dev uplink
	route add 10.79.0.0/16 dev uplink
EOF
# A local route makes the far end answer for every address in it.
must ip -n far -batch - <<-EOF
	link set lo up
	link set tenant up
	address add 10.76.0.2/16 dev tenant
	route add local 10.76.1.0/24 dev lo
	route add local 10.75.0.0/16 dev lo
	address add fd78:1::3/64 dev far1 nodad
	address add 10.78.1.3/24 dev far1
EOF

for family in 4 6; do
	name="IPv$family, 500 dead peers, 64 entries"
	table_size $family 64
	start_counting $family
	call resolve-many 1000 500 "${DEAD[$family]}" "$PATIENT_MS"
	check_share "$name: we keep to our share" $family
	check_live "$name: a live host resolves at once" 1 "${LIVE[$family]}2"
	# By then the kernel has given up on the first entries, and the retries have begun.
	probe event 1000 4000
	check_share "$name: and also during the retries" $family
	check_live "$name: a live host resolves during the retries" 2 "${LIVE[$family]}3"
	call reset 0
	call resolve-many 1000 500 "${DEAD[$family]}" "$PATIENT_MS"
	call reset 0
	check_share "$name: destroying the ids gains no entries" $family
	check_table "$name" $family 0
	table_size $family 1024
done

start_counting 4
call resolve-many 1000 2000 "${DEAD[4]}" "$PATIENT_MS"
check_eq "2,000 dead peers: another namespace's TCP connects are answered" 50 \
	"$(ip netns exec tenant bash -c "$TCP_CONNECTS")"
call resolve-many 4000 300 10.75.1.1 "$LIVE_MS"
probe count-resolved 4000 300
check_eq "2,000 dead peers: more live hosts than the budget resolve" 300 "$REPLY"
# The live hosts take the table beyond gc_thresh2, where it is collected every 5 s.
check_table "2,000 dead peers" 4 $(((SECONDS - BEFORE[3]) / 5 + 2))

# The far end announces nothing, so only a retry can find it.
echo 100 >/proc/sys/net/ipv4/neigh/cable1/retrans_time_ms
must ip -n far route add local 10.79.0.1 dev lo
check_event "2,000 dead peers: the oldest resolves when it comes to life" 1000 "$RESOLVED"
call reset 0

flood_as setpriv --reuid 1000
check_live "another user's dead peers do not stop a live host" 1 10.75.9.1
call reset 0

# This namespace has the kernel solicit each entry for hours.
must ip netns exec tenant /busybox sysctl -qw net.ipv4.neigh.uplink.retrans_time_ms=10000000
flood_as ip netns exec tenant
check_live "nor do another namespace's" 1 10.75.9.2
check "deleting their interface waits for no solicitation" \
	timeout 60 ip -n tenant link delete uplink
