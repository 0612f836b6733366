#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NVMe-oF and NFS recover from "hawser kill" at either end.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

. tests/guest/lib-why.sh
. tests/guest/lib-nfs.sh
. tests/guest/lib-nvme.sh

# survives FILE PORT FILTER...
survives() {
	local before
	before=$(connections_to "$2")
	write_data "$1" && prints "id * state connected *" kill "${@:3}" &&
		wait_for holds_data "$1" && wait_for reconnected "$2" "$before"
}

setup_device
trap 'nvme_stop; nfs_stop' EXIT
nvme_serve "$ADDR4"
must nvme_connect "$ADDR4"
check "NVMe-oF, killed at the host" survives "$NVME_DISK" "$NVME_PORT" owner nvme-rdma
must wait_for nvme_state_is live
check "and at the target" survives "$NVME_DISK" "$NVME_PORT" owner nvmet_rdma

nfs_serve
must nfs_mount 4.2 "$ADDR4"
check "NFS, killed at the client" survives "$MOUNT/file" "$NFS_PORT" peer ":$NFS_PORT"
check "and at the server" survives "$MOUNT/file" "$NFS_PORT" local ":$NFS_PORT"
