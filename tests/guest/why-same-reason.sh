#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A bind and "hawser route" give the same reason for one source address.
#
# runs: distro ours rxe

. tests/guest/lib-cases.sh

setup_device
run_cases tests/why/same_reason.py
