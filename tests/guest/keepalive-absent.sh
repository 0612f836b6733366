#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Where there is no keepalive and no ping, that is said.
#
# runs: distro ours siw
# runs: distro fallback rxe

. tests/guest/lib-cases.sh
. tests/guest/lib-why.sh

setup_device
run_cases tests/liveness/keepalive_absent.py
if [[ $DEVICE == siw ]]; then
	check "ping says why not" answers 2 "*siw0 is iWARP*" ping "$ADDR4"
else
	check "ping says why not" answers 2 "*needs Hawser's ib_cm*" ping "$ADDR4"
	check "there is no sysctl" test ! -e /proc/sys/net/rdma_cm/keepalive_ms
fi
