#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# librdmacm's datagram and multicast programs.
#
# runs: distro ours rxe
# runs: distro fallback rxe
# full: debug ours rxe

. tests/guest/lib-workloads.sh

VERDICT='^(data transfers complete|return status 0)'
GROUP=239.77.0.1

udaddy_pair() {
	pair 7174 says 2 "$VERDICT" udaddy -b "$1" -C 2 -- \
		says 2 "$VERDICT" udaddy -s "$1" -C 2
}

is_member() { [[ $(ip maddress show dev "$NETDEV") == *"$GROUP"* ]]; }

# mckey destroys its address handle without waiting for its sends, and rxe drops any that have
# not left by then. It leaves the group just before, so HELD_BACK's pause there lets them go.
send_to() {
	says 2 "$VERDICT" "${HELD_BACK[@]}" mckey -m $GROUP -b "$ADDR4" -C 2 -s "${@:2}" &&
		wait_for -t 1 has_ended "$1"
}

mckey_pair() {
	local receiver
	says 2 "$VERDICT" mckey -m $GROUP -b "$ADDR4" -C 2 &
	receiver=$!
	wait_for is_member && wait_for send_to $receiver "$@" && wait $receiver
}

setup_device
check "udaddy to $ADDR4" udaddy_pair "$ADDR4"
check "udaddy to $ADDR6" udaddy_pair "$ADDR6"
check "mckey" mckey_pair
check "mckey with a send-only sender" mckey_pair -o
check "the interface has left the group" wait_for not is_member
check "no id is left" wait_for no_ids
