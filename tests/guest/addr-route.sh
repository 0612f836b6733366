#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The resolver chooses what "ip route get" and "ip neigh" show.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-addr.sh

clean_up() {
	probe reset 0
	ip -4 rule flush protocol 78
	ip -6 rule flush protocol 78
	ip route delete prohibit 10.93.0.0/16
	ip route delete prohibit fd93::/32
}

load_probe
trap clean_up EXIT
must modprobe -a veth 8021q
must modprobe dummy numdummies=0
add_cable 1
add_cable 2
must ip -n far -batch - <<-EOF
	link add link far1 name far1.7 address 02:00:00:00:00:07 up type vlan id 7
	address add 10.78.7.2/24 dev far1.7
	address add fd78:7::2/64 dev far1.7 nodad
EOF
must ip -batch - <<-EOF
	link add link cable1 name cable1.7 type vlan id 7
	link set cable1.7 addrgenmode none
	link set cable1.7 up
	address add 10.78.7.1/24 dev cable1.7
	address add fd78:7::1/64 dev cable1.7 nodad
	address add fe80::7:1/64 dev cable1.7 nodad
	address add 10.78.1.11/24 dev cable1
	address add fd78:1::11/64 dev cable1 nodad preferred_lft 0
	link add plain up type dummy
	address add 10.78.9.1/24 dev plain
	route add 10.90.0.0/16 via 10.78.1.2 hoplimit 9
	route add fd90::/32 via fd78:1::2 hoplimit 9
	route add 10.91.0.0/16 via inet6 fe80::2:2 dev cable2 src 10.78.2.1
	route add fd91::/32 via fe80::2:2 dev cable2
	route add 10.92.0.0/16 via 10.78.1.2 src 10.78.1.11
	route add prohibit 10.93.0.0/16
	route add prohibit fd93::/32
	route add 10.90.0.0/16 via 10.78.2.2 table 20
	route add fd90::/32 via fd78:2::2 table 20
	route add 10.90.0.0/16 via 10.78.1.3 table 21
	route add fd90::/32 via fd78:1::3 table 21
	neighbour add 10.78.1.3 lladdr 02:00:00:00:00:03 dev cable1
	neighbour add fd78:1::3 lladdr 02:00:00:00:00:03 dev cable1
	neighbour add 10.78.1.4 lladdr 02:00:00:00:00:04 dev cable1 nud stale
EOF
must ip -4 -batch - <<-EOF
	rule add from 10.78.2.1 table 20 protocol 78
	rule add from 10.78.1.11 table 21 protocol 78
EOF
must ip -6 -batch - <<-EOF
	rule add from fd78:2::1 table 20 protocol 78
	rule add from fd78:1::11 table 21 protocol 78
EOF
await_gids rxe1 9
await_gids rxe2 4

agrees "IPv4 on link" rxe1 any 10.78.1.2
agrees "IPv6 on link" rxe1 any fd78:1::2
agrees "IPv4 on the second link" rxe2 any 10.78.2.2
agrees "IPv4 from a secondary address" rxe1 10.78.1.11 10.78.1.2
agrees "a stale neighbour serves" rxe1 any 10.78.1.4
agrees "link-local by the destination's scope" rxe1 any fe80::1:2%cable1
agrees "link-local on the second link" rxe2 any fe80::2:2%cable2
agrees "link-local from a given source" rxe2 fe80::2:1%cable2 fe80::2:2%cable2
agrees "IPv4 gateway" rxe1 any 10.90.0.5
agrees "IPv6 gateway" rxe1 any fd90::5
agrees "IPv4 by an IPv6 gateway" rxe2 any 10.91.0.5
agrees "IPv6 by a link-local gateway" rxe2 any fd91::5
agrees "the route's preferred source" rxe1 any 10.92.0.5
agrees "IPv4 rule picks another interface" rxe2 10.78.2.1 10.90.0.5
agrees "IPv6 rule picks another interface" rxe2 fd78:2::1 fd90::5
agrees "IPv4 rule picks another gateway" rxe1 10.78.1.11 10.90.0.5
agrees "IPv6 rule picks another gateway" rxe1 fd78:1::11 fd90::5
agrees "IPv4 on a VLAN" rxe1 any 10.78.7.2
agrees "IPv6 on a VLAN" rxe1 any fd78:7::2
agrees "local IPv4" rxe2 any 10.78.2.1 cable2
agrees "local IPv6" rxe2 any fd78:2::1 cable2
agrees "local link-local" rxe2 any fe80::2:1%cable2 cable2
agrees "local IPv4 on a VLAN" rxe1 any 10.78.7.1 cable1.7
agrees "local IPv4 from another address" rxe1 10.78.1.11 10.78.1.1 cable1

refuses "no IPv4 route" "error -101" any 10.99.0.1
refuses "no IPv6 route" "error -101" any fd99::1
refuses "prohibited IPv4 route" "error -13" any 10.93.0.1
refuses "prohibited IPv6 route" "error -13" any fd93::1
refuses "foreign IPv4 source" "error -99" 10.78.1.2 10.78.1.2
refuses "foreign IPv6 source" "error -99" fd78:1::2 fd78:1::2
refuses "link-local source without a scope" "error -22" fe80::1:1 fe80::1:2
refuses "link-local source on the wrong link" "error -19" fe80::1:1%cable2 fe80::2:2%cable2
refuses "loopback source to another host" "error -22" 127.0.0.1 10.78.1.2
refuses "interface without an RDMA device" "$NO_DEVICE" any 10.78.9.2
