#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# On the distribution's ib_cm, a send error that comes after its id has gone touches nothing.
#
# runs: debug fallback rxe

. tests/guest/lib-options.sh

setup_site
run_cases tests/torture/torture_late_error.py
