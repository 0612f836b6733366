#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A network namespace pays for no other's watcher, and takes no per-CPU memory.
# The debug kernel has no kprobes.
#
# runs: distro ours siw

. tests/guest/lib-cases.sh
. tests/guest/lib-iwarp.sh

must mount -t tracefs none /sys/kernel/tracing
trap 'umount /sys/kernel/tracing' EXIT
setup_device
iwarp_link 1 siw watched
run_cases tests/core/netns_costs.py
