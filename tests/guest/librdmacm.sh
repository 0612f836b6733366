#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The connected example programs of librdmacm.
#
# runs: distro ours rxe siw
# runs: distro fallback rxe
# full: debug ours rxe siw

. tests/guest/lib-workloads.sh

ucmatose_pair() {
	local verdict='^(data transfers complete|test complete|return status 0)' prefix=()
	# The server sends first, and siw fails a connect whose reply has data behind it.
	[[ $DEVICE != siw ]] || prefix=("${HELD_BACK[@]}")
	pair 7471 says 3 "$verdict" "${prefix[@]}" ucmatose -b "$1" -c 2 -C 2 "${@:2}" -- \
		says 3 "$verdict" ucmatose -s "$1" -c 2 -C 2 "${@:2}"
}

# A client that overtakes rxe's worker fails its QP before the last ACK has left,
# and the server goes on waiting for that. So the client runs only when all else is idle.
rdma_server_pair() {
	pair 7471 says 1 'end 0$' rdma_server -s "$1" -- \
		says 1 'end 0$' chrt --idle 0 rdma_client -s "$1"
}

rstream_pair() {
	local options=(-T v -T b -I 2 -C 4 -S 4096)
	pair 7471 says 1 '^custom' rstream -b "$1" "${options[@]}" -- \
		says 1 '^custom' rstream -s "$1" "${options[@]}"
}

setup_device
for address in "$ADDR4" "$ADDR6"; do
	check "rping to $address" rping_pair "$address" "$address"
	if [[ $DEVICE == rxe ]]; then
		check "rping with its own QP to $address" rping_pair "$address" "$address" -q
	fi
	check "ucmatose to $address" ucmatose_pair "$address"
	check "ucmatose with migration to $address" ucmatose_pair "$address" -m
	check "rdma_client to $address" rdma_server_pair "$address"
	check "rstream to $address" rstream_pair "$address"
done
check "rping to a listener on 0.0.0.0" rping_pair 0.0.0.0 "$ADDR4"
check "rping to a listener on ::" rping_pair :: "$ADDR6"
check "no id is left" wait_for no_ids
