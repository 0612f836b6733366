#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# runs: distro ours none
# full: debug ours none
#
# The port mapper protocol, with the distribution's iwpmd and with a mock.

. tests/guest/lib-iwarp.sh

iwarp_mount_debugfs
iwarp_link 0 iwtest
iwarp_link 1 siw
must modprobe hawser_puppet
run_cases tests/iwarp/iwarp_mapper.py
