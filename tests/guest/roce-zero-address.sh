#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A request to the zero address cannot be routed, and would stop rxe's QP1.
#
# runs: distro ours rxe

. tests/guest/lib-workloads.sh

# rping does not end after a failed connect.
is_unreachable() {
	local status
	rping -c -I "$1" -a "$2" -C 1 >"$TMPDIR/errors$1" 2>&1 &
	wait_for grep -qs "rdma_connect: Network is unreachable" "$TMPDIR/errors$1"
	status=$?
	kill -KILL $!
	wait $! 2>/dev/null
	return $status
}

setup_device
check "a connect to 0.0.0.0 is refused" is_unreachable "$ADDR4" 0.0.0.0
check "a connect to :: is refused" is_unreachable "$ADDR6" ::
check "others can still connect" rping_pair "$ADDR4" "$ADDR4"
