#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# runs: distro ours none
#
# One wildcard listener carries verified data over rxe and siw.

. tests/guest/lib-iwarp.sh
. tests/guest/lib-why.sh

iwarp_link 0 siw
iwarp_link 1 rxe

pings() {
	[[ $(timeout 60 rping -c -a "$1" -p "$2" -C 3 -V -v 2>&1) == *rdma-ping-2* ]]
}

# serves WILDCARD PORT ADDRESS...
serves() {
	local address server
	rping -s -P -a "$1" -p "$2" >/dev/null 2>&1 &
	server=$!
	must wait_for listening "$2"
	for address in "${@:3}"; do
		check "a listener on $1 serves $address" pings "$address" "$2"
	done
	kill "$server"
	wait "$server"
}

serves 0.0.0.0 7174 10.77.0.1 10.77.1.1
serves :: 7175 10.77.0.1 10.77.1.1 fd77:0::1 fd77:1::1

start_actor
act "0 tcp 0.0.0.0 7176"
mark
serves 0.0.0.0 7176 10.77.1.1
explains "it skips the device on which TCP has its port, and says so" port-held-by-tcp \
	"owner rping*port 7176, which iWARP on siw0 shares"
check "but not in the kernel's log" not /busybox grep -q "port 7176" <(dmesg)
