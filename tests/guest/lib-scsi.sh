# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# A RAM disk in the kernel's SCSI target, for iSER and SRP to export, and iSER's initiator.

IQN=iqn.2014-08.org.example:hawser
TARGET=/sys/kernel/config/target
BACKSTORE=$TARGET/core/iblock_0/disk

backstore_add() {
	must modprobe brd rd_nr=1 rd_size=16384
	must modprobe -a target_core_iblock sd_mod
	mount_configfs
	must mkdir -p $BACKSTORE
	put udev_path=/dev/ram0 $BACKSTORE/control
	put 1 $BACKSTORE/enable
}

backstore_remove() { rmdir $BACKSTORE "${BACKSTORE%/*}"; }

# lun_add PORTAL_GROUP
lun_add() {
	must mkdir -p "$1/lun/lun_0"
	must ln -s $BACKSTORE "$1/lun/lun_0/disk"
}

lun_remove() { rm "$1/lun/lun_0/disk" && rmdir "$1/lun/lun_0"; }

# Sets DISK.
find_disk() { DISK=$(compgen -G '/dev/sd?') && : <"$DISK"; } 2>/dev/null

iser_start_initiator() {
	echo "InitiatorName=$IQN-initiator" >/etc/iscsi/initiatorname.iscsi
	# If it disconnects before rxe has acknowledged the logout reply, the target warns.
	must chrt --idle 0 iscsid
}

# iser_session ADDRESS FILE: log in, write and read, see the data in the target's file, log out.
iser_session() {
	local node=(iscsiadm -m node -T "$IQN" -p "$(bracketed "$1"):3260" -I iser)
	must "${node[@]}" -o new
	must "${node[@]}" -o update -n node.session.cmds_max -v 16
	check "$1: logs in" "${node[@]}" --login || return
	check "$1: the session is over RDMA" connected_to 3260
	must wait_for find_disk
	check "$1: data reads back" round_trip "$DISK"
	check "$1: the target has the data" holds_data "$2"
	check "$1: logs out" "${node[@]}" --logout
}
