#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Fuzzing of our parsers, and of ib_cm with every kind of message in every state.
# REPLAY names a $OUT/program of an earlier run.
#
# runs: debug ours none
# arguments: slub_debug=P,kmalloc-*

. tests/guest/lib-options.sh
. tests/guest/lib-torture.sh

# tests/torture/fuzz/ knows these addresses.
iwarp_link 0 rxe
iwarp_link 1 siw
trap teardown_fabric EXIT
setup_fabric
must modprobe -a hawser_puppet hawser_bare veth
must ip -batch - <<-EOF
	neighbour add 10.77.0.9 lladdr 02:00:00:00:00:09 dev net0
	neighbour add fd77::9 lladdr 02:00:00:00:00:09 dev net0
	route add 10.90.0.0/16 via 10.77.0.9
	route add 10.91.0.0/16 via 10.88.0.2
	link add inner type veth peer outer
	address add 10.78.0.1/24 dev inner
	link set inner up
	link set outer up
	neighbour add 10.78.0.8 lladdr 02:00:00:00:00:08 dev inner
	neighbour add 10.78.0.9 lladdr 02:00:00:00:00:09 dev inner
EOF
add_rdma_link rxe rxe2 inner
name_umad_files

if [[ $REPLAY ]]; then
	torture_fuzz "$REPLAY"
else
	torture_fuzz "$OUT/program" "$SEED" $((DURATION / 2))
fi
check_eq "the fuzzer ran to its end" 0 $?
