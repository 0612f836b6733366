#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A memory cgroup at its limit delays nobody else, loses no event, and keeps its server.
#
# runs: distro ours rxe siw
# full: distro ours vhca

. tests/guest/lib-options.sh

[[ -e /sys/fs/cgroup/cgroup.procs ]] || must mount -t cgroup2 none /sys/fs/cgroup
setup_site
run_cases tests/ucma/cgroups.py
