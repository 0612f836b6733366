#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The SCSI RDMA Protocol, with the kernel's own initiator and target.
# Not on siw: the target frees a channel on TIMEWAIT_EXIT, which iWARP lacks.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-workloads.sh
. tests/guest/lib-srp.sh

PORT=5555

serve() {
	must modprobe ib_srpt
	must modprobe ib_srp ch_count=1
	srp_target_add "$IBDEV" "$IBDEV"
	put $PORT "$TARGET/srpt/discovery_auth/rdma_cm_port"
}

log_in() { srp_add_target "$IBDEV" "dest=$(bracketed "$1"):$PORT"; }

stop() {
	log_out
	echo 0 >"$TARGET/srpt/discovery_auth/rdma_cm_port"
	srp_target_remove
}

only_listener_left() { [[ ! $(rdma resource show cm_id) =~ CONNECT ]]; }

exercise() {
	check "$1: logs in" log_in "$1" || return
	check "$1: the session is over RDMA" connected_to $PORT
	must wait_for find_disk
	check "$1: data reads back" round_trip "$DISK"
	check "$1: the target has the data" holds_data /dev/ram0
	log_out
	check "$1: both sides free the channel" wait_for only_listener_left
}

setup_device
trap stop EXIT
serve
exercise "$ADDR6"
exercise "$ADDR4"
