# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The kernel's SRP target, serving the RAM disk of lib-scsi.sh.

. tests/guest/lib-scsi.sh

# Prints the first GID of a device, without colons.
first_gid() {
	local gid
	gid=$(<"/sys/class/infiniband/$1/ports/1/gids/0")
	echo "${gid//:/}"
}

# srp_target_add TARGET_DEVICE INITIATOR_DEVICE: needs ib_srpt. Sets GROUP.
srp_target_add() {
	local initiator
	initiator=$(first_gid "$2")
	GROUP=$TARGET/srpt/0x$(first_gid "$1")/tpgt_1
	# The initiator names itself after its port's first GID.
	ACL=$GROUP/acls/0x0000000000000000${initiator:16}
	backstore_add
	must mkdir -p "$ACL/lun_0"
	lun_add "$GROUP"
	must ln -s "$GROUP/lun/lun_0" "$ACL/lun_0/disk"
	put 1 "$GROUP/enable"
}

srp_target_remove() {
	rm "$ACL/lun_0/disk"
	rmdir "$ACL/lun_0" "$ACL"
	lun_remove "$GROUP"
	rmdir "$GROUP" "${GROUP%/*}" "$TARGET/srpt"
	backstore_remove
}

# srp_add_target DEVICE OPTIONS
srp_add_target() {
	local guid
	guid=$(</sys/module/ib_srpt/parameters/srpt_service_guid)
	echo "id_ext=$guid,ioc_guid=$guid,queue_size=16,$2" \
		>"/sys/class/infiniband_srp/srp-$1-1/add_target"
}

log_out() {
	local port
	for port in /sys/class/srp_remote_ports/*; do
		[[ ! -e $port ]] || echo 1 >"$port/delete"
	done
}
