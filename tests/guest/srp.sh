#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The SCSI RDMA Protocol, with the kernel's own initiator and target.
# Not on siw: the target frees a channel on TIMEWAIT_EXIT, which iWARP lacks.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-workloads.sh
. tests/guest/lib-scsi.sh

PORT=5555

serve() {
	local gid
	gid=$(<"/sys/class/infiniband/$IBDEV/ports/1/gids/0")
	gid=${gid//:/}
	GROUP=$TARGET/srpt/0x$gid/tpgt_1
	# The initiator names itself after its port's first GID.
	ACL=$GROUP/acls/0x0000000000000000${gid:16}
	backstore_add
	must modprobe ib_srpt
	must modprobe ib_srp ch_count=1
	must mkdir -p "$ACL/lun_0"
	lun_add "$GROUP"
	must ln -s "$GROUP/lun/lun_0" "$ACL/lun_0/disk"
	put 1 "$GROUP/enable"
	put $PORT $TARGET/srpt/discovery_auth/rdma_cm_port
}

log_in() {
	local guid
	guid=$(</sys/module/ib_srpt/parameters/srpt_service_guid)
	echo "id_ext=$guid,ioc_guid=$guid,queue_size=16,dest=$(bracketed "$1"):$PORT" \
		>"/sys/class/infiniband_srp/srp-$IBDEV-1/add_target"
}

log_out() {
	local port
	for port in /sys/class/srp_remote_ports/*; do
		[[ ! -e $port ]] || echo 1 >"$port/delete"
	done
}

stop() {
	log_out
	echo 0 >$TARGET/srpt/discovery_auth/rdma_cm_port
	rm "$ACL/lun_0/disk"
	rmdir "$ACL/lun_0" "$ACL"
	lun_remove "$GROUP"
	rmdir "$GROUP" "${GROUP%/*}" $TARGET/srpt
	backstore_remove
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
