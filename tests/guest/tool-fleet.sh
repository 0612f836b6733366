#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What many hosts and many users need: the records of watch, all namespaces, metrics,
# fair shares of the failures, ending a pending connect, and a report.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

. tests/guest/lib-why.sh
. tests/guest/lib-cases.sh

# The counters by service are bounded, and earlier scenarios may have used them up.
must rmmod rdma_ucm rdma_cm
setup_device
must modprobe hawser_puppet
must chmod a+rw /dev/infiniband/*
# Other users may not be able to reach the cache in which the tool was built.
must cp "$(type -P hawser)" /run/hawser
PATH=/run:$PATH
run_cases tests/why/fleet.py
[[ $DEVICE == rxe ]] || exit 0

check_eq "a program can name its id's reason" \
	"steered_client: finding a device: Network is unreachable (no-route)" \
	"$(steered_client 10.55.0.1 7000 2>&1 >/dev/null)"

start_actor
act "0 new, bind $ADDR4 7000, listen 1"
must hawser rule add in port 7999 deny
echo "a line for the report" >/dev/kmsg
check "a report has versions, failures, ids, rules, devices, routes and the kernel's log" prints \
	"Hawser report, *== hawser version*ib_cm hawser*== hawser why*no-route*\
== hawser list*$ADDR4:7000*== hawser rule list*port 7999*== rdma link show*rxe0/1*\
== ip route*10.77.0.0/24*/proc/sys/net/rdma_cm/*/rdma_ucm/parameters/max_user_ids: [1-9]*\
/rxe0/ports/1/state: 4: ACTIVE*ffff:0a4d:0001*== kernel log*a line for the report*" report
echo "$OUTPUT" >"$OUT/report"
must hawser rule flush
