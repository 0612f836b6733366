#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A request to the zero address cannot be routed, and would stop rxe's QP1.
#
# runs: distro ours rxe

. tests/guest/lib-workloads.sh

is_unreachable() {
	[[ $(timeout 20 rping -c -I "$1" -a "$2" -C 1 2>&1) == *"rdma_connect: Network is unreachable"* ]]
}

setup_device
check "a connect to 0.0.0.0 is refused" is_unreachable "$ADDR4" 0.0.0.0
check "a connect to :: is refused" is_unreachable "$ADDR6" ::
check "others can still connect" rping_pair "$ADDR4" "$ADDR4"
