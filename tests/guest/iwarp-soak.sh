#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# full: debug ours siw
# timeout: 600
#
# The long form of iwarp-nvme-teardown.

ROUNDS=500
. tests/guest/iwarp-nvme-teardown.sh
