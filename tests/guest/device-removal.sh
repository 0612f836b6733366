#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Deleting a device under live connections and listeners, and adding one later.
#
# runs: distro ours rxe siw
# runs: debug ours rxe
# full: debug ours siw

. tests/guest/lib-workloads.sh
. tests/guest/lib-nfs.sh
. tests/guest/lib-nvme.sh

device_is_gone() { [[ ! -e /sys/class/infiniband/$IBDEV ]]; }

# ib_uverbs holds up the removal while a program has the device open, so the
# programs are ended once they have been told.
remove_under_programs() {
	local programs=() remover
	stdbuf -oL rping -s -P -a "$ADDR4" >"$TMPDIR/server" 2>&1 &
	programs+=($!)
	must wait_for listening 7174
	stdbuf -oL rping -c -a "$ADDR4" -v >"$TMPDIR/client" 2>&1 &
	programs+=($!)
	must wait_for grep -q 'ping data' "$TMPDIR/client"
	rdma link delete "$IBDEV" &
	remover=$!
	check "a connected program hears of the removal" \
		wait_for grep -qE 'device removal|DISCONNECT' "$TMPDIR/client"
	kill -KILL "${programs[@]}" 2>/dev/null
	wait "${programs[@]}" 2>/dev/null
	check "removal under programs completes" wait $remover
	check "the device is gone" device_is_gone
}

setup_device
remove_under_programs

add_rdma_link "$DEVICE" "$IBDEV" "$NETDEV"
trap 'nvme_stop; nfs_stop' EXIT
nvme_serve "$ADDR4"
must nvme_connect "$ADDR4"
must round_trip "$NVME_DISK"
nfs_serve
must nfs_mount 4.2 "$ADDR4"
must round_trip "$MOUNT/file"
check "removal under NFS and NVMe-oF completes" rdma link delete "$IBDEV"
check "the device is gone again" device_is_gone

# The NFS server listens on the wildcard address, and has not been touched.
add_rdma_link "$DEVICE" "$IBDEV" "$NETDEV"
check "a wildcard listener appears on a later device" wait_for listening $NFS_PORT
check "NFS carries on over the later device" holds_data "$MOUNT/file"
