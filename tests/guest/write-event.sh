# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# A program writes events to itself. Stock has this on 7.3 only.
#
# runs: distro ours none
# runs: debug ours none
# full: 7.3 stock none

. tests/guest/lib-cases.sh

run_cases tests/ucma/write_event.py
