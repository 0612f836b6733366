#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each allocation of a call fails in turn, and the call's error has its reason.
# So has a request that is refused for its listener's cgroup.
#
# runs: debug ours rxe

. tests/guest/lib-why.sh

FAILSLAB=/sys/kernel/debug/failslab
CGROUP=/sys/fs/cgroup/full

# acts_starving ANSWER NTH CALL: the Nth allocation fails, and so does the one after it,
# because what is charged to a cgroup under a lock is asked for twice.
acts_starving() {
	put 2 $FAILSLAB/times
	acts "$1" "2 starve $2, $3"
	local status=$?
	put 0 $FAILSLAB/times
	return $status
}

# starved PREPARATION CALL [unowned]: some failures come before the command finds its id.
starved() {
	local nth failed=0 before=${COUNTED[no-memory]}
	for nth in {1..8}; do
		act "2 close, $1"
		acts_starving ok "$nth" "$2" >/dev/null
		[[ $REPLY == ENOMEM || $REPLY == ENOBUFS ]] || { act "2 starve 0"; continue; }
		((++failed))
		[[ $3 ]] || acts no-memory "2 reason" || return
	done
	mark
	((failed && ${COUNTED[no-memory]} >= before + failed)) && [[ $RISEN == " no-memory" ]]
}

setup_device
start_actor
act "2 starve 0"
restore_failslab() {
	put 0 $FAILSLAB/probability
	put 1 $FAILSLAB/times
	put N $FAILSLAB/task-filter
	put Y $FAILSLAB/ignore-gfp-wait
}
trap restore_failslab EXIT
put 0 $FAILSLAB/times
put Y $FAILSLAB/task-filter
put 100 $FAILSLAB/probability
put 1 "/proc/$ACTOR_PID/make-it-fail"
put N $FAILSLAB/ignore-gfp-wait
put 0 $FAILSLAB/verbose
# A peer that heard of the abandoned attempts would add reasons of its own.
add_black_hole 10.77.0.9
act "2 new"
mark

must acts_starving ENOMEM 1 "bind $ADDR4 7001"
explains "there is no memory" no-memory "(ENOMEM) owner actor*no memory for rdma_bind_addr()."

check "in bind" starved new "bind $ADDR4 7001"
check "in listen" starved new "listen 1"
check "in resolving an address" starved new "resolve $ADDR4 7000"
check "in resolving a route" starved "new, resolve $ADDR4 7000, set tos 0" route
check "in connect" starved "new, resolve 10.77.0.9 7000, route, set retries 1" connect
check "in join" starved "new 0x111, bind $ADDR4 0" "join 239.1.2.3 0" unowned

[[ -e /sys/fs/cgroup/cgroup.procs ]] || must mount -t cgroup2 none /sys/fs/cgroup
put +memory /sys/fs/cgroup/cgroup.subtree_control
must mkdir $CGROUP
put "$ACTOR_PID" $CGROUP/cgroup.procs
act "0 new, bind $ADDR4 7002, listen 1"
put "$ACTOR_PID" /sys/fs/cgroup/cgroup.procs
put 0 $CGROUP/memory.high
must acts "ROUTE_RESOLVED 0" "2 close, new, resolve $ADDR4 7002, route"
mark
act "2 connect"
explains "the listener's cgroup is full" cgroup-full "*owner actor*cgroup is nearly full."
act "2 close, 0 close"
must rmdir $CGROUP
