# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# runs: debug ours rxe
#
# Short commands, bad pointers, event counts, migration and 32-bit programs.

setup_device
must ucma_rules "$ADDR4"
ucma_i386
check_eq "a 32-bit program passes every step" 0 $?

read -r abi </sys/class/misc/rdma_cm/abi_version
check_eq "the ABI version" 4 "$abi"
read -r backlog </proc/sys/net/rdma_ucm/max_backlog
check_eq "the default limit on a backlog" 1024 "$backlog"
