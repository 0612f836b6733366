#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The limits of our own ib_cm, its address handles, and adapters that are stuck or broken.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-torture.sh

against_hosts tests/torture/torture_ib_cm_limits.py
