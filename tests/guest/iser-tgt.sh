#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# iSCSI over RDMA, from the kernel's initiator to tgt, a target in userspace.
#
# full: distro ours rxe siw
# full: distro stock rxe siw
# packages: tgt

. tests/guest/lib-workloads.sh
. tests/guest/lib-scsi.sh

STORE=/dev/ram0

target() { tgtadm --lld iser --tid 1 "$@"; }

setup_device
must modprobe -a ib_iser sd_mod
must modprobe brd rd_nr=1 rd_size=16384
# Its TCP portal would take the port that siw needs.
tgtd --foreground --iscsi portal=127.0.0.1:3261 --iser pool_sz_mb=16 &
tgtd=$!
check "tgtd listens" wait_for listening 3260 || exit
must wait_for target --op new --mode target --targetname "$IQN"
must target --op new --mode logicalunit --lun 1 --backing-store "$STORE"
must target --op bind --mode target --initiator-address ALL
must target --op bind --mode target --initiator-name "$IQN-initiator"
iser_start_initiator

iser_session "$ADDR4" "$STORE"
# tgtd keeps a connection's id until TIMEWAIT_EXIT, which iWARP does not have.
[[ $DEVICE == siw ]] || check "only listeners are left" wait_for only_listeners
must kill -KILL $tgtd
check "no id is left" wait_for no_ids
