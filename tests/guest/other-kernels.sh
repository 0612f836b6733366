#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A program and a kernel consumer, on the kernels whose whole suite is too slow for CI.
#
# runs: 6.1 ours rxe siw
# runs: 7.3 ours rxe
# builds: product

. tests/guest/lib-workloads.sh
. tests/guest/lib-nvme.sh

setup_device
check "the kernel is $KERNEL" grep -q "^$KERNEL\." /proc/sys/kernel/osrelease
check "rping to $ADDR4" rping_pair "$ADDR4" "$ADDR4"
check "rping to $ADDR6" rping_pair "$ADDR6" "$ADDR6"

trap nvme_stop EXIT
nvme_serve "$ADDR4"
check "NVMe-oF connects" nvme_connect "$ADDR4"
check "its ids are listed" connected_to $NVME_PORT
check "data reads back" round_trip "$NVME_DISK"
nvme_stop
check "no id is left" wait_for no_ids
