# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# runs: debug ours rxe
# timeout: 600
#
# Random commands from several threads on shared ids and files.

setup_device
must ucma_races "$ADDR4" "$IBDEV" "${SEED:-1}" "${ROUNDS:-20}"
