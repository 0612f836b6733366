#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# iSCSI over RDMA, with the kernel's own initiator and target.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

. tests/guest/lib-workloads.sh
. tests/guest/lib-scsi.sh

GROUP=$TARGET/iscsi/$IQN/tpgt_1

serve() {
	backstore_add
	must modprobe -a iscsi_target_mod ib_isert ib_iser
	must mkdir -p $GROUP
	lun_add $GROUP
	put 0 $GROUP/attrib/authentication
	put 1 $GROUP/attrib/generate_node_acls
	put 0 $GROUP/attrib/demo_mode_write_protect
	put 1 $GROUP/enable
}

stop() {
	rmdir $GROUP/np/* 2>/dev/null
	lun_remove $GROUP
	rmdir $GROUP "${GROUP%/*}" $TARGET/iscsi
	backstore_remove
}

exercise() {
	local portal
	portal=$(bracketed "$1"):3260
	# A portal listens on TCP as well. Elsewhere, that leaves the port free for siw.
	# shellcheck disable=SC2016
	must unshare -n sh -c 'ip link set lo up; ip address add "$0" dev lo; mkdir "$1"' \
		"$1" "$GROUP/np/$portal"
	put 1 "$GROUP/np/$portal/iser"
	iser_session "$1" /dev/ram0 || return
	# isert reads its portal for every event, even after it has freed it.
	must wait_for only_listeners
	must rmdir "$GROUP/np/$portal"
	check "$1: no id is left" wait_for no_ids
}

setup_device
trap stop EXIT
serve
iser_start_initiator
exercise "$ADDR4"
exercise "$ADDR6"
