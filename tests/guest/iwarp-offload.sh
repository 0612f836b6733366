#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# runs: distro ours none
# runs: debug ours none
#
# An offload device without iwpmd, played by the test provider.

. tests/guest/lib-iwarp.sh

iwarp_mount_debugfs
iwarp_link 0 iwtest
iwarp_link 1 iwtest far
iwarp_link 2
must modprobe 8021q
run_cases tests/iwarp/iwarp_offload.py
