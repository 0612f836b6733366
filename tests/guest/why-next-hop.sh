#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Several interfaces of one host, and next hops that cannot be asked for their link address.
#
# runs: distro ours rxe
# full: distro ours siw
# full: debug ours rxe siw

. tests/guest/lib-causes.sh

# noted PATTERN: route approved, with a note.
noted() {
	OUTPUT=$FORESIGHT STATUS=$FORESIGHT_STATUS
	[[ $STATUS == 0 && $OUTPUT == *"Note: "*"$1"* ]] || complain "expected a note with '$1'"
}

setup_peer

# The peer's 10.80.9.2 is behind both cables, but the host's route takes "side".
add_cable side 2
there "address add 10.80.9.2/32 dev lo"
here "route add 10.80.9.0/24 via 10.80.2.2"
provoke 10.80.1.1 10.80.9.2 $BRIEFLY
explains "no route leaves by the source's interface" wrong-interface \
	"tied to wire, but the route to 10.80.9.2 leaves by side."
foreseen
here "route add 10.80.9.0/24 via 10.80.1.2 metric 100"
mended connects

knob ipv4/conf/wire/rp_filter 1
provoke 10.80.1.1 10.80.9.2
explains "rp_filter drops the answers" wrong-interface "prefers side for 10.80.9.2, so rp_filter"
cured connects

if [[ $DEVICE == rxe ]]; then
	there "route add 10.80.1.1 via 10.80.2.1"
	provoke 10.80.1.1 10.80.9.2
	explains "the answers come by the preferred interface" peer-silent \
		"prefers side to the source's interface, wire.*bind to an address of side"
	check "$EXPLAINED: route names it" noted "prefers side to the source's interface, wire."
	there "route delete 10.80.1.1"
	mended connects
else
	there "link set side down"
	provoke 10.80.1.1 10.80.9.2
	explains "TCP takes the preferred interface, which is down" port-down \
		"owner topology-walk*side has no carrier."
	foreseen
fi
here "link delete side"

here "link add near up type veth peer name far
	link set far up
	address add 10.80.3.1/24 dev near
	address add 10.80.3.2/24 dev far
	address add fd80:3::1/64 dev near
	address add fd80:3::2/64 dev far"
add_rdma_link "$DEVICE" "${DEVICE}_near" near
add_rdma_link "$DEVICE" "${DEVICE}_far" far
must wait_for has_state near up
provoke 10.80.3.1 10.80.3.2 $BRIEFLY
explains "two interfaces of this host on one cable" peer-on-this-host \
	"10.80.3.2 is this host's own, on far, and IPv4 drops"
cured connects_here
if [[ $DEVICE == rxe ]]; then
	must wait_for has_gid rxe_near fd80:0003
	provoke fd80:3::1 fd80:3::2
	explains "IPv6 does not use that cable" peer-on-this-host "does not leave rxe_near," no-listener
	foreseen
	aim any fd80:3::2
	mended connects_here
fi

here "neighbour replace 10.80.1.2 lladdr 02:00:00:00:00:09 dev wire"
provoke any 10.80.1.2
explains "a static neighbour is wrong" peer-silent "is a static entry"
check "$EXPLAINED: route warns of it" noted "is a static entry"
if [[ $DEVICE == rxe ]]; then
	check "$EXPLAINED: ping gives the same command" \
		answers 3 '*"ip neighbour delete 10.80.1.2 dev wire"*' ping 10.80.1.2 timeout 100ms
	mark
fi
check "$EXPLAINED: the printed command cures it" is_cured connects

here "link set wire arp off"
provoke any 10.80.1.2
explains "ARP is switched off" cannot-solicit "switched off on wire" no-listener
cured connects

here "address flush dev wire scope link
	neighbour flush all"
provoke any fd80:1::2 $BRIEFLY
explains "the interface has no link-local address" cannot-solicit \
	"wire has no usable link-local address"
cured connects

# crowded FAMILY PREFIX: the table is left with only such entries as the kernel cannot reclaim.
crowded() {
	local reclaimable="nud stale nud delay nud probe nud incomplete nud failed nud noarp nud none"
	knob "$1/neigh/wire/base_reachable_time_ms" 600000
	here "neighbour add ${2}11 lladdr 02:00:00:00:00:09 dev wire nud reachable
		neighbour add ${2}12 lladdr 02:00:00:00:00:09 dev wire nud reachable"
	knob "$1/neigh/default/gc_thresh3" 2
	there "address add ${2}200 dev wire
		neighbour flush $reclaimable"
	here "neighbour flush $reclaimable"
	must wait_for is_full "$2"
	provoke any "${2}200" $BRIEFLY
	explains "$1: the neighbour table is full" neighbour-table-full \
		"gc_thresh3, which is 2,*net.$1.neigh.default.gc_thresh3=1024"
	cured connects
}

is_full() {
	! ip neighbour add "$1$((++FILLERS))" lladdr 02:00:00:00:00:09 dev wire nud reachable \
		2>/dev/null
}

FILLERS=12
crowded ipv4 10.80.1.
crowded ipv6 fd80:1::

provoke any 10.80.1.3 $BRIEFLY
explains "a neighbour that is merely absent is still blamed" neighbour-silent \
	"10.80.1.3 on wire did not answer"
check_eq "and route cannot foresee that" 0 "$FORESIGHT_STATUS"
