#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The calls of our own ib_cm that only IPoIB and SRP make, and ids that outlive their device.
#
# runs: distro ours rxe
# runs: debug ours rxe vhca

. tests/fixtures/vhca/fabric.sh

if [[ $DEVICE == vhca ]]; then
	trap teardown_fabric EXIT
	setup_fabric 1
else
	setup_device rxe
fi

must dmesg --clear
must modprobe hawser_ib_cm_calls "device=$IBDEV"
if [[ $DEVICE == vhca ]]; then
	teardown_fabric
else
	must rdma link delete "$IBDEV"
fi
must rmmod hawser_ib_cm_calls

results=$(dmesg --notime | /busybox sed -n 's/^ib_cm_calls: //p')
echo "${results//_/ }"
check "every case ran" /busybox grep -q '^# done' <<<"$results"
