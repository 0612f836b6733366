#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The programs and the library of a current rdma-core.
#
# full: distro ours rxe siw
# full: 7.3 ours rxe siw
# conda: rdma-core=65

if [[ ! $CONDA ]]; then
	skip "rdma-core 65" "micromamba, which fetches it, is not installed"
	exit
fi
PATH=$CONDA/bin:$PATH
check_eq "rping is that release's" "$CONDA/bin/rping" "$(command -v rping)"

. tests/guest/lib-cases.sh
. tests/guest/librdmacm.sh

# Its two ends meet over TCP, and then connect with QPs and without.
cmtime_connects() (
	local options=(-b "$ADDR4" -C "$ADDR4" -c 4)
	cmtime "${options[@]}" -q 100000 -L >/dev/null &
	trap 'kill $! 2>/dev/null' EXIT
	wait_for has_tcp_listener 7471 && says 2 '^full connect' cmtime "${options[@]}" -q 200000
)

if [[ $DEVICE == siw ]]; then
	skip "cmtime" "iWARP cannot connect without a QP, with stock's modules too"
else
	check "cmtime" cmtime_connects
fi
ADDR4=$ADDR4 run_cases tests/ucma/new_library.py

[[ $DEVICE == rxe ]] || exit 0
must wait_for no_ids
must rdma link delete "$IBDEV"
must ip link delete "$NETDEV"
. tests/guest/datagram.sh
