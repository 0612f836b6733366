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

. tests/guest/librdmacm.sh

cmtime_connects() (
	cmtime -b "$ADDR4" -c 4 >/dev/null &
	trap 'kill $! 2>/dev/null' EXIT
	wait_for listening 7471 && says 1 '^ *establish' cmtime -s "$ADDR4" -c 4
)

check "cmtime" cmtime_connects
ADDR4=$ADDR4 PYTHONPATH=tests/iwtest /usr/bin/python3 -BS tests/ucma/new_library.py

[[ $DEVICE == rxe ]] || exit 0
must wait_for no_ids
must rdma link delete "$IBDEV"
must ip link delete "$NETDEV"
. tests/guest/datagram.sh
