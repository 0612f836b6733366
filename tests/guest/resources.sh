#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What `rdma resource show cm_id` lists, which ib_core reads out of our ids.
#
# runs: distro stock rxe siw
# runs: distro ours rxe siw
# full: debug ours rxe siw
# compare: tests/harness/same-transcript

. tests/guest/lib-workloads.sh
. tests/guest/lib-nvme.sh

# Record the list, without what differs from one run to the next.
record() {
	echo "$1"
	rdma resource show cm_id |
		sed -E 's/(cm-idn|pid|lqpn) [0-9]+/\1 N/g; s/:[3-6][0-9]{4}\b/:EPHEMERAL/g' | sort
} >>"$OUT/transcript"

lists() { [[ $(rdma resource show cm_id) =~ $1 ]]; }

# Stopped, the two ends stay connected and cost nothing.
record_connection() {
	local server client
	rping -s -a "$1" >/dev/null 2>&1 &
	server=$!
	check "a listener on $1 is listed" wait_for listening 7174
	record "listener on $1"
	rping -c -a "$2" -v >"$TMPDIR/pings" 2>&1 &
	client=$!
	must wait_for grep -q 'ping data' "$TMPDIR/pings"
	kill -STOP $server $client
	check "a connection to $2 is listed with its owner" \
		lists "state CONNECT ps TCP pid $client comm rping"
	record "connection to $2"
	kill -KILL $server $client
	wait $server $client 2>/dev/null
	: >"$TMPDIR/pings"
	check "killing both ends empties the list" wait_for no_ids
}

# List all the time while clients come and go; succeeds if it caught them at it.
list_during_churn() {
	local lister
	while :; do echo "resource show cm_id"; done | rdma -b /dev/stdin >"$TMPDIR/lists" &
	lister=$!
	for _ in 1 2 3; do
		pair 7471 says 1 '^return status 0' ucmatose -c 8 -C 0 -- \
			says 1 '^return status 0' ucmatose -s "$ADDR4" -c 8 -C 0 || return
	done
	kill $lister && grep -q 'state CONNECT' "$TMPDIR/lists"
}

setup_device
record_connection "$ADDR4" "$ADDR4"
record_connection "$ADDR6" "$ADDR6"
record_connection 0.0.0.0 "$ADDR4"

trap nvme_stop EXIT
nvme_serve "$ADDR4"
must nvme_connect "$ADDR4"
check "a kernel consumer is listed by its module" lists 'state CONNECT [^[]*\[nvme_rdma\]'
record "kernel consumers"
nvme_stop
must wait_for no_ids

check "listing goes on while ids are destroyed" list_during_churn
check "no id is left" wait_for no_ids
