#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# runs: distro ours none
# runs: distro stock none
# full: debug ours none
#
# Connections on cxgb4, irdma, qedr and erdma, as the scripted provider imitates them.

. tests/guest/lib-cases.sh
. tests/guest/lib-iwarp.sh

iwarp_mount_debugfs
must modprobe -a iwtest hawser_puppet

n=0
for driver in cxgb4 irdma qedr erdma; do
	echo "$driver" >/sys/module/iwtest/parameters/personality
	iwarp_link $n iwtest
	echo >/sys/module/iwtest/parameters/personality
	DRIVER=$driver HERE=10.77.$n.1 run_cases tests/iwcm/iwcm_drivers.py |
		sed "s/ok - iwcm_drivers/ok - $driver/"
	((PIPESTATUS[0] == 0)) || fail "the cases of $driver"
	((++n))
done

if [[ $CM == ours ]]; then
	[[ -e /sys/fs/cgroup/cgroup.procs ]] || must mount -t cgroup2 none /sys/fs/cgroup
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	iwarp_link $n iwtest
	HERE=10.77.$n.1 run_cases tests/iwcm/iwcm_memory.py
fi
