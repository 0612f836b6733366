#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A server in a cgroup of 8 MB survives 6,000 connects.
#
# full: distro ours rxe
# timeout: 600

. tests/guest/lib-options.sh

[[ -e /sys/fs/cgroup/cgroup.procs ]] || must mount -t cgroup2 none /sys/fs/cgroup
setup_site
export CROWD=6000 CROWD_LIMIT=8M
CASES=crowd run_cases tests/ucma/cgroups.py
