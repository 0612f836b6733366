#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each allocation of a call fails in turn, and the call's error has its reason.
#
# runs: debug ours rxe

. tests/guest/lib-why.sh

FAILSLAB=/sys/kernel/debug/failslab

# starved PREPARATION CALL [unowned]: some failures come before the command finds its id.
starved() {
	local nth failed=0 before=${COUNTED[no-memory]}
	for nth in {1..8}; do
		act "2 close, $1"
		acts ok "2 starve $nth, $2" >/dev/null
		[[ $REPLY == ENOMEM || $REPLY == ENOBUFS ]] || { act "2 starve 0"; continue; }
		((++failed))
		[[ $3 ]] || acts no-memory "2 reason" || return
	done
	mark
	((failed && ${COUNTED[no-memory]} >= before + failed)) && [[ $RISEN == " no-memory" ]]
}

setup_device
start_actor
trap 'echo Y >$FAILSLAB/ignore-gfp-wait' EXIT
put N $FAILSLAB/ignore-gfp-wait
put 0 $FAILSLAB/verbose
# A peer that heard of the abandoned attempts would add reasons of its own.
add_black_hole 10.77.0.9
act "2 new"
mark

must acts ENOMEM "2 starve 1, bind $ADDR4 7001"
explains "there is no memory" no-memory "(ENOMEM) owner actor*no memory for rdma_bind_addr()."

check "in bind" starved new "bind $ADDR4 7001"
check "in listen" starved new "listen 1"
check "in resolving an address" starved new "resolve $ADDR4 7000"
check "in resolving a route" starved "new, resolve $ADDR4 7000, set tos 0" route
check "in connect" starved "new, resolve 10.77.0.9 7000, route, set retries 1" connect
check "in join" starved "new 0x111, bind $ADDR4 0" "join 239.1.2.3 0" unowned
