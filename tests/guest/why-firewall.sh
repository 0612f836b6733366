#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Rules of this host's firewall, and routers that answer TCP with an ICMP error.
#
# runs: distro ours siw
# full: distro ours rxe

. tests/guest/lib-causes.sh

filter() { must nft "flush ruleset; add table inet t; $*"; }

# rule HOOK RULE: the only rule, apart from a count of what is about to be transmitted.
rule() {
	filter "add chain inet t c { type filter hook $1 priority 0; }; add rule inet t c $2;" \
		"add chain inet t sent { type filter hook postrouting priority 0; };" \
		"add rule inet t sent meta l4proto { tcp, udp } counter"
}

setup_peer
has_module nf_tables "a firewall" || exit 0
trap 'nft flush ruleset; ip -6 rule flush protocol 80; restore_knobs' EXIT
protocol=udp flow="udp dport 4791" words="UDP port 4791"
[[ $DEVICE == rxe ]] || protocol=tcp flow="tcp dport 20000-20999" words="TCP port 200"

rule output "$protocol dport 9 drop"
aim any 10.80.1.2
check "a rule for another port is no fault" approves
check "route has sent nothing" says 1 "packets 0 " nft list chain inet t sent
[[ $DEVICE == rxe ]] ||
	check "route asks for a port" prints "*Note: *Give the destination a port*" route 10.80.1.2

rule output "$protocol sport != 65535 drop"
check "the rules see the source port that the manual names" approves

rule output "$flow drop"
provoke any 10.80.1.2
explains "the output chain drops IPv4" firewall-drops "what is sent to 10.80.1.2, $words"
foreseen
rule output "$flow reject"
provoke any fd80:1::2
explains "the output chain rejects IPv6" firewall-drops "what is sent to fd80:1::2, $words"
foreseen
filter
mended connects

must ip -6 rule add ipproto $protocol prohibit protocol 80
provoke any fd80:1::2
explains "a routing rule turns the protocol away" firewall-drops "A routing rule of this host"
foreseen
must ip -6 rule flush protocol 80
mended connects

if [[ $DEVICE == rxe ]]; then
	rule input "$flow drop"
	provoke any 10.80.1.2
	explains "the input chain drops the answers" peer-silent \
		"or netfilter on this host dropped the answers.*UDP port 4791 is let in"
	check "$EXPLAINED: route warns of it" prints "*Note: Netfilter is active here.*" route 10.80.1.2
	filter
	mended connects
	exit
fi

must ip netns exec peer /busybox sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
	net.ipv4.icmp_ratemask=0
there "route add unreachable 10.80.8.0/24
	route add prohibit fd80:8::/64"
here "route add 10.80.8.0/23 via 10.80.1.2
	route add fd80:8::/64 via fd80:1::2"
provoke any 10.80.8.2
explains "a router says that the host is unreachable" host-unreachable \
	"(EHOSTUNREACH) *has a route to 10.80.8.2, but"
provoke any 10.80.9.2
explains "a router has no route, which is not this host's lack" host-unreachable \
	"(ENETUNREACH) *has a route to 10.80.9.2, but"
provoke any fd80:8::2
explains "a router prohibits IPv6" host-unreachable "(EACCES) *has a route to fd80:8::2, but"
