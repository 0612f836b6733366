#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Whatever connects on stock connects on ours, in the networks of tests/topology/.
#
# runs: distro stock rxe siw
# runs: distro ours rxe siw
# timeout: 600
# compare: tests/topology/compare

NETWORKS=tests/topology/networks.txt
PATIENCE=20

# Prints the lines of $NETWORKS that have addresses, as they read in one family.
lines_of_family() {
	local address='10.80.\1.\2' net=24 host=32 flags=''
	(($1 == 4)) || address='fd80:\1::\2' net=64 host=128 flags=' nodad'
	sed -nE "/^[a-z].*(@|FAMILY)/ { s/@([0-9]+)\.([0-9]+)/$address/g
		s,/net,/$net,; s,/host,/$host,; s/FAMILY/$1/g; / address add /s/$/$flags/; p }" "$NETWORKS"
}

# apply FAMILY: runs the host's and the peer's commands among the lines of the input.
apply() {
	local side command host='' peer='' rules=''
	while read -r side command; do
		case $side in
		cable)
			host+="link add $command up type veth peer name $command netns peer"$'\n'
			peer+="link set $command up"$'\n'
			;;
		host) host+=$command$'\n' ;;
		rule) rules+="rule add $command protocol 80"$'\n' ;;
		peer) peer+=$command$'\n' ;;
		esac
	done
	must ip -batch - <<<"$host"
	must ip -n peer -batch - <<<"$peer"
	[[ -z $rules ]] || must ip "-$1" -batch - <<<"$rules"
}

list_cases() {
	local family verb name own remote role pattern omitted
	mapfile -t omitted < <(sed -n 's/^omit //p' "$NETWORKS")
	for family in 4 6; do
		while read -r verb name own remote; do
			[[ $verb == try ]] || continue
			for role in serve serve-any dial dial-from; do
				for pattern in "${omitted[@]}"; do
					# shellcheck disable=SC2053
					[[ $DEVICE/$name/IPv$family/$role != $pattern ]] || continue 2
				done
				echo "$name/IPv$family $role $own $remote"
			done
		done <"$TMPDIR/lines$family"
	done
}

links_are_ready() {
	[[ $(ip address; ip -n peer address) != @(*NO-CARRIER*|*tentative*) ]]
}

# new_interfaces ARP_IGNORE ACCEPT_DAD
new_interfaces() {
	echo "$1" >/proc/sys/net/ipv4/conf/default/arp_ignore
	echo "$2" >/proc/sys/net/ipv6/conf/default/accept_dad
}

clean_up() {
	new_interfaces 0 1
	ip -4 rule flush protocol 80
	ip -6 rule flush protocol 80
}

driver=siw
[[ $DEVICE == siw ]] || driver=rdma_rxe
must modprobe -a veth 8021q bridge macvlan "$driver"
must modprobe dummy numdummies=0
must modprobe bonding max_bonds=0

trap clean_up EXIT
# Rails that share a subnet must not answer ARP for one another.
new_interfaces 1 0
must ip netns add peer
must ip netns exec peer /busybox sysctl -qw net.ipv6.conf.default.accept_dad=0
must ip -n peer link set lo up
apply 4 < <(grep -v '@\|FAMILY' "$NETWORKS")
must wait_for links_are_ready
for family in 4 6; do
	lines_of_family $family >"$TMPDIR/lines$family"
	apply $family <"$TMPDIR/lines$family"
done
must wait_for links_are_ready

read -rd '' -a interfaces < <(sed -nE "s/^(rdma|$DEVICE) //p" "$NETWORKS")
for index in "${!interfaces[@]}"; do
	echo "link add $DEVICE$index type $DEVICE netdev ${interfaces[index]}"
done >"$TMPDIR/devices"
must rdma -b "$TMPDIR/devices"

list_cases >"$TMPDIR/cases"
must topology-walk "$DEVICE" /run/netns/peer "$PATIENCE" <"$TMPDIR/cases" >"$OUT/outcomes"
check "no case ends in silence" not grep silent "$OUT/outcomes"

# These must connect, or a broken network would pass the comparison with stock.
outcomes=$'\n'$(<"$OUT/outcomes")
for name in {plain,metric-102}/IPv{4,6}\ {serve,dial-from} {bond,bridge,vlan,ecmp-right}/IPv{4,6}\ serve; do
	[[ $outcomes =~ $'\n'$name:\ ([^$'\n']*) ]]
	check_eq "$name" connected "${BASH_REMATCH[1]}"
done

# On stock rxe, this depends on a hash whose seed changes with each boot.
[[ $CM == stock ]] || check "an IPv6 nexthop group is dialled by the member that has the source" \
	grep -qx 'nexthop-group-left/IPv6 dial: connected' "$OUT/outcomes"
