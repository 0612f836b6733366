# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# A RAM disk in the kernel's SCSI target, for iSER and SRP to export.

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
