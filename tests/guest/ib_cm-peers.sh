#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Our own ib_cm against scripted RoCE hosts that are silent, mistaken or too many.
#
# runs: distro ours rxe
# runs: debug ours rxe
# timeout: 600

. tests/guest/lib-cases.sh

must modprobe veth
must ip -batch - <<-EOF
	link add near type veth peer far
	address add 10.77.0.1/24 dev near
	address add fd77::1/64 dev near nodad
	link set near up
	link set far up
EOF
add_rdma_link rxe rxe0 near
must wait_for has_gid rxe0 '^fd77:'

run_cases tests/ib_cm/ib_cm_peers.py
