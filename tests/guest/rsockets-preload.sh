#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# An ordinary socket program, which the rsockets preload library moves to RDMA.
#
# runs: distro ours rxe siw
# full: distro stock rxe siw
# packages: netcat-traditional

. tests/guest/lib-workloads.sh

PORT=7000

# Other programs of the kind call pselect() or accept4(), which the library does not replace.
NETCAT=(env LD_PRELOAD=/usr/lib/x86_64-linux-gnu/rsocket/librspreload.so nc.traditional -n)

setup_device
new_data
"${NETCAT[@]}" -l -s "$ADDR4" -p $PORT </dev/null >"$TMPDIR/received" &
receiver=$!
check "netcat listens" wait_for listening $PORT || exit
"${NETCAT[@]}" "$ADDR4" $PORT <"$DATA" &
sender=$!
check "it connects over RDMA, and does not fall back to TCP" wait_for connected_to $PORT
check "the data arrives" wait_for cmp -s "$DATA" "$TMPDIR/received"
# Under the library netcat does not end by itself, with stock's modules either.
kill $receiver $sender
check "no id is left" wait_for no_ids
