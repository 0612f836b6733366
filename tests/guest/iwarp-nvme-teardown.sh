#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# runs: debug ours siw
#
# An NVMe-oF target goes down ROUNDS times under a reconnecting host.

. tests/guest/lib-iwarp.sh

setup_device siw
mount_configfs
must modprobe brd rd_nr=1 rd_size=4096
must modprobe -a nvmet-rdma nvme-rdma
ADDRESS=$ADDR4 ROUNDS=${ROUNDS:-6} SEED=${SEED:-1} run_cases tests/iwarp/iwarp_teardown.py
