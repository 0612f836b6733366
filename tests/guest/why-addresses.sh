#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Addresses that are tentative, mapped, borrowed or not there yet, and ip_nonlocal_bind.
#
# runs: distro ours rxe
# full: distro ours siw
# full: debug ours rxe siw

. tests/guest/lib-causes.sh

setup_peer

knob ipv6/conf/wire/accept_dad 1
knob ipv6/conf/wire/dad_transmits 1000
here "address add fd80:1::5/64 dev wire"
provoke fd80:1::5 fd80:1::2
explains "the source is tentative" address-tentative "fd80:1::5 on wire is tentative"
foreseen
here "address delete fd80:1::1/64 dev wire"
check "route does not take the link-local address for a makeshift" \
	answers 3 "* reason address-tentative *fd80:1::5 on wire is tentative*" route fd80:1::2
here "address delete fd80:1::5/64 dev wire
	address add fd80:1::5/64 dev wire nodad"
mended connects

is_duplicate() { [[ $(ip -6 address show dev wire dadfailed) ]]; }
here "address add fd80:1::2/64 dev wire"
must wait_for is_duplicate
provoke fd80:1::2 fd80:1::9
explains "another host has the source" address-tentative "found that another host has it"
foreseen
here "address delete fd80:1::2/64 dev wire"
knob ipv6/conf/wire/accept_dad 0

provoke any ::ffff:10.80.1.2
explains "the destination is a mapped address" address-mapped "IPv6's mapped form"
foreseen
check "which is no better as a source" \
	answers 3 "* reason address-mapped *" route fd80:1::2 from ::ffff:10.80.1.1

provoke 127.0.0.1 10.80.1.2
explains "the source is the loopback address" no-source "no source address from which 10.80.1.2"
foreseen

here "address delete 10.80.1.1/24 dev wire
	route add 10.80.1.0/24 dev wire"
provoke any 10.80.1.2 $BRIEFLY
explains "the host has no address of that family" no-source "10.80.1.2 can be reached by wire."
foreseen
if [[ $DEVICE == rxe ]]; then
	here "link add office up type dummy
		address add 10.66.0.1/24 dev office"
	there "route add 10.66.0.1 dev wire
		neighbour flush all"
	must ip netns exec peer /busybox sysctl -qw net.ipv4.conf.all.arp_ignore=0
	provoke any 10.80.1.2
	explains "the source is borrowed from another interface" no-gid "That address is on office."
	foreseen
fi
here "route delete 10.80.1.0/24 dev wire
	address add 10.80.1.1/24 dev wire"
mended connects

# early FAMILY ADDRESS PREFIX: a server starts before its address.
early() {
	local server
	knob "$1/ip_nonlocal_bind" 0
	victim rping -s -a "$2"
	explains "$1: the server's address is not there yet" address-not-local \
		"has the address $2.*net.$1.ip_nonlocal_bind=1"
	check "$EXPLAINED: the printed command runs" run_advice "$EXPLANATION"
	victim rping -s -a "$2" -C 3 -V
	server=$VICTIM
	check "$1: the server then listens, and list says what it lacks" \
		eventually prints "id * state listening * fault address-not-local" list pid "$server"
	here "address add $2/$3 dev wire"
	must wait_for listening 7174
	check "$1: it serves once the address has come" rping_client "$2"
	end_victims
}
early ipv4 10.80.1.7 24
early ipv6 fd80:1::7 64

start_actor
check "a mapped address is never waited for" \
	acts EADDRNOTAVAIL "0 new, bind ::ffff:10.80.1.8 0"
check "nor is a multicast address" acts EADDRNOTAVAIL "0 bind 224.1.1.1 0"
check "a client may bind early too, but cannot resolve" \
	acts EADDRNOTAVAIL "0 bind 10.80.1.8 7000, resolve 10.80.1.2 7000"
check "and it holds its port" acts EADDRINUSE "1 new, bind 10.80.1.8 7000"
here "address add 10.80.1.8/24 dev wire
	neighbour flush all"
must eventually prints "10.80.1.2 from 10.80.1.8 *" route 10.80.1.2 from 10.80.1.8
check "it resolves once the address has come" acts "ADDR_RESOLVED 0" "0 resolve 10.80.1.2 7000"
check "on that address's device" prints "id * local 10.80.1.8:7000 * device ${DEVICE}0/1 *" \
	list local 10.80.1.8
act "0 close, 1 close"
mark

[[ $DEVICE == rxe ]] || exit 0
for ((host = 1; host <= 256; host++)); do
	echo "address add 10.81.$((host / 200)).$((host % 200 + 1))/32 dev wire"
done | must ip -batch -
here "address add 10.80.1.99/24 dev wire"
must eventually answers 3 "* gid-index *" route 10.80.1.2 from 10.80.1.99
provoke 10.80.1.99 10.80.1.2
explains "the GID's index is above 255" gid-index-too-high \
	"10.80.1.99 has the index 2[5-9][0-9] on rxe0, but a QP can use none above 255."
foreseen
tool addresses
check "addresses leaves it out" test "$STATUS${OUTPUT/10.80.1.99 /}" = "0$OUTPUT"
here "address delete 10.81.0.2/32 dev wire
	address delete 10.80.1.99/24 dev wire
	address add 10.80.1.99/24 dev wire"
mended connects
