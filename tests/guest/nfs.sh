#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NFS over RDMA, with the kernel's own client and server.
#
# runs: distro ours rxe siw
# runs: distro fallback rxe
# full: debug ours rxe siw

. tests/guest/lib-workloads.sh
. tests/guest/lib-nfs.sh

# Giving a transport the address that it already has makes it reconnect.
force_reconnect() {
	local file
	for file in /sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma/xprt_info; do
		# Not the server's back channel, on which the write crashes sunrpc.
		# And that of an earlier mount may be on its way out.
		! grep -qsx "dst_port=$NFS_PORT" "$file" || echo "$1" 2>/dev/null >"${file%/*}/dstaddr"
	done
}

exercise() {
	local version=$1 address=$2 title="v$1 to $2" before
	check "$title: mounts over RDMA" nfs_mount "$version" "$address" || return
	check "$title: data reads back" round_trip "$MOUNT/file"
	check "$title: the server has the data" cmp "$DATA" "$EXPORT/file"
	before=$(connections_to $NFS_PORT)
	force_reconnect "$address"
	check "$title: data survives a reconnect" holds_data "$MOUNT/file"
	check "$title: the connection is a new one" reconnected $NFS_PORT "$before"
	check "$title: new data reads back" round_trip "$MOUNT/file"
	must umount "$MOUNT"
	check "$title: unmounting disconnects" wait_for not connected_to $NFS_PORT
}

setup_device
trap nfs_stop EXIT
nfs_serve
exercise 3 "$ADDR4"
exercise 4.2 "$ADDR4"
exercise 4.2 "$ADDR6"
