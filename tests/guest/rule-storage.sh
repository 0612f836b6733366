#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Rules steer the distribution's NFS and NVMe-oF, and plain programs, as a capture shows.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-workloads.sh
. tests/guest/lib-cable.sh
. tests/guest/lib-cases.sh
. tests/guest/lib-nfs.sh
. tests/guest/lib-nvme.sh

SERVER=10.77.0.2
# The admin queue, and one each for writing, reading and polling.
FOUR_QUEUES=nr_io_queues=1,nr_write_queues=1,nr_poll_queues=1,queue_size=16
DATA_BLOCKS=1

# captured: sets REPLY to what has crossed since the last call; see capture.py.
captured() { echo >&"${CAPTURE[1]}" && read -r <&"${CAPTURE[0]}"; }

use_all_three() {
	check "$1: NFS carries data" round_trip "$MOUNT/file"
	check "$1: NVMe-oF carries data" round_trip "$NVME_DISK"
	check "$1: rping runs" rping_pair $SERVER $SERVER
	must captured
	check_eq "$1: each has its DSCP, and NVMe's queues their wire ports" \
		"nvme_rdma:26 nvmet_rdma:26 other:0 rpcrdma:10 | 50000 50001 50002 50003" "$REPLY"
}

nvme_is_back() { nvme_state_is live && reconnected $NVME_PORT "$1"; }

# rnr_timers EXPECTED: those of a program's two QPs.
rnr_timers() {
	local client server elapsed
	read -r client server elapsed < <(late_receiver $SERVER $((++RNR_PORT)))
	echo "# the late message took $((elapsed / 1000)) us"
	[[ "$client $server" == "$1" ]]
}

load_cm
cable_two_devices
trap 'nvme_stop; nfs_stop; hawser rule flush; restore_rules' EXIT
must hawser rule add out port 20049 set dscp 10 source-port stable
must hawser rule add out owner nvme_rdma set wire-ports 50000-50003 rnr-timer 1ms
must hawser rule add out port 4420 set dscp 26
coproc CAPTURE { run_python tests/rules/capture.py; }
must read -r <&"${CAPTURE[0]}"

nfs_serve
nvme_serve $SERVER
must nfs_mount 4.2 $SERVER
must captured
put "transport=rdma,traddr=$SERVER,trsvcid=$NVME_PORT,nqn=$NQN,$FOUR_QUEUES,reconnect_delay=1,\
keep_alive_tmo=120" /dev/nvme-fabrics
must wait_for nvme_find_disk
use_all_three "at first"

nfs_source=$(connections_to $NFS_PORT)
nfs_id=$(hawser list state connected peer :$NFS_PORT | cut -d ' ' -f 2)
nvme_sources=$(connections_to $NVME_PORT)
must captured
must hawser kill all >/dev/null
must wait_for nvme_is_back "$nvme_sources"
use_all_three "after a reconnect"
check_eq "NFS has a new connection" "" "$(hawser list state connected id "$nfs_id")"
check_eq "it comes from the old source port" "$nfs_source" "$(connections_to $NFS_PORT)"
check "hawser list shows the rule and its values" grep -qF \
	'set dscp 10 (rule 100) source-port stable (rule 100)' <(hawser list peer :$NFS_PORT)

must hawser rule add in port 7174 set dscp 34
must rping_pair $SERVER $SERVER
must captured
check "a server sends with a DSCP of its own" grep -q 'other:0 other:34' <<<"$REPLY"

RNR_PORT=7400
check "a program's QPs have the RNR timer of 655 ms" rnr_timers "0 0"
must hawser rule add in owner late_receiver set rnr-timer 1ms
must hawser rule add out owner late_receiver set rnr-timer 640us
check "with rules they have the shorter ones" rnr_timers "12 14"
