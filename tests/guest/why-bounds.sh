#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# However many failures there are, the ring keeps its size and its variety, and
# the kernel's log stays as it was. The counts are those of a ring that starts empty.
#
# runs: distro ours rxe
# full: debug ours rxe
# boot: own

. tests/guest/lib-why.sh

entries() {
	local line count=0
	tool why "$@"
	while read -r line; do
		[[ $line != *" ago"[:,]* ]] || ((++count))
	done <<<"$OUTPUT"
	echo $count
}

setup_device
must ip address add 10.77.0.2/24 dev "$NETDEV"
must wait_for has_gid "$IBDEV" ffff:0a4d:0002
start_actor
act "0 new, bind 10.77.0.2 7100, listen 1"
log=$(dmesg)
mark
before=${COUNTED[listener-on-other-address]:-0}

must acts ENETUNREACH "2 new, resolve 10.55.0.1 7101"
act "x100 2 close, new, resolve $ADDR4 7100, route, connect, event, close"
mark
check_eq "every refusal is counted" $((before + 100)) "${COUNTED[listener-on-other-address]}"
check "repeats from any source port are one entry on the server" \
	prints "* ago, 100 times: listener-on-other-address *" why local :7100
check "and one on the client" prints "* ago, 100 times: peer-rejected *" why peer :7100

for host in {1..100}; do
	must acts EADDRNOTAVAIL "2 close, new, bind 10.44.0.$host 7102"
done
check_eq "one reason has at most 32 entries" 32 "$(entries reason address-not-local)"
check "which are the newest, in order" prints "*10.44.0.69:*10.44.0.100:*" why port 7102
check "a rarer failure outlives the flood, and its id" prints "*no-route*" why port 7101

# Nine reasons, each from 32 programs.
act "4 new, bind $ADDR4 7103"
for name in {1..32}; do
	act "0 name p$name"
	for line in "bind 10.44.0.1 1" "bind fe80::1 0" "bind-scope 999" "bind $ADDR4 7103" \
		"resolve 10.55.0.1 1" "command 999" "bind $ADDR4 0, resolve ::1 1" connect \
		"resolve $ADDR4 1, route, connect 99"; do
		must not acts ok "2 close, new, $line" >/dev/null
	done
done
check_eq "a user has at most 256 entries" 256 "$(entries uid 0)"
check "and still has the rarest" prints "*100 times*" why local :7100

must acts EINVAL "x2000 2 command 999"
must acts EINVAL "x2000 0 route"
check_eq "the kernel's log has not grown" "" "$(dmesg | tail -n +$(($(wc -l <<<"$log") + 1)))"
