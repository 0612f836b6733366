#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The limits of our own ib_cm that take thousands of messages or a minute to reach.
#
# full: distro ours rxe
# boot: own
# timeout: 600

. tests/guest/lib-torture.sh

against_hosts tests/torture/torture_ib_cm_crowds.py
