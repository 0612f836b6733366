#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# One fault of the network at a time, and input that the layers around us would swallow.
#
# runs: debug ours rxe
# full: debug ours siw vhca
# timeout: 600

. tests/guest/lib-options.sh

setup_site
run_cases tests/torture/torture_network.py tests/torture/torture_guards.py
