#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each allocation of the modules fails in turn, and our queues go on without new workers.
# CASES chooses among the sites; see torture_memory.py.
#
# runs: debug ours vhca
# boot: own
# timeout: 600

. tests/guest/lib-options.sh

starve() {
	echo "# $1, from second $SECONDS"
	run_python tests/torture/torture_memory.py "$1" || fail "$1 ended badly"
}

starve load
load_cm
must sysctl -q net.rdma_cm.response_timeout_ms=512
must modprobe -a hawser_torture hawser_bare
mount_configfs
iwarp_link 0 siw
iwarp_link 1 rxe
iwarp_link 2 iwtest
iwarp_link 3 siw box
setup_site
must ip route add 10.91.0.0/16 via 10.88.0.2
starve sites
starve pressure
must wait_for rmmod hawser_torture 2>/dev/null
