#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Our own ib_cm against scripted RoCE hosts that are silent, mistaken or too many.
#
# runs: distro ours rxe
# runs: debug ours rxe
# timeout: 600

. tests/guest/lib-cases.sh
. tests/guest/lib-why.sh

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

mark
check_eq "a request for a port with no listener is rejected" 8 \
	"$(run_python tests/ib_cm/send_request.py 10.77.0.250 7000)"
explains "and the server knows who asked for what" no-listener \
	"10.77.0.250:7 asked for 10.77.0.1:7000,"
must run_python tests/ib_cm/send_request.py 10.77.0.251 7000 10.77.0.252
explains "a false sender is not believed for that record" false-source \
	"from 10.77.0.251 was refused, because its header names 10.77.0.252 "

run_cases tests/ib_cm/ib_cm_peers.py
