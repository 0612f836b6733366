#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A network block device over RTRS. It needs writes with immediate data, which siw lacks.
#
# runs: debug ours rxe
# full: debug stock rxe

. tests/guest/lib-workloads.sh

PORT=1234
DISK=/dev/rnbd0

map() {
	echo "sessname=disk path=ip:$1 device_path=/dev/ram0" \
		>/sys/class/rnbd-client/ctl/map_device && wait_for test -b $DISK
}

connected_ids() { rdma resource show cm_id | grep 'state CONNECT '; }

# RTRS comes back from the same port, so only the ids differ.
reconnect() {
	local before now paths=(/sys/class/rtrs-client/disk/paths/*)
	before=$(connected_ids)
	echo 1 >"${paths[0]}/reconnect" && now=$(connected_ids) && [[ $now != "$before" ]]
}

unmap() { echo normal >/sys/block/rnbd0/rnbd/unmap_device; }

setup_device
must modprobe brd rd_nr=1 rd_size=16384
must modprobe rtrs_server sess_queue_depth=8
must modprobe -a rnbd_server rnbd_client

for address in "$ADDR4" "$ADDR6"; do
	check "$address: the disk is mapped" map "$address" || exit
	check "$address: over RDMA" connected_to $PORT
	check "$address: data reads back" round_trip $DISK
	check "$address: the server has the data" holds_data /dev/ram0
	check "$address: the path reconnects" reconnect
	# rnbd fails I/O until it has opened the server's device again.
	check "$address: the disk opens again" wait_for grep -qx open /sys/block/rnbd0/rnbd/state
	check "$address: data reads back after that" round_trip $DISK
	check "$address: the disk is unmapped" unmap
	check "$address: only listeners are left" wait_for only_listeners
done
must rmmod rnbd_client rnbd_server
check "no id is left" wait_for no_ids
