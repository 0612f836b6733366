#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# SMB Direct, between the kernel's client and ksmbd.
#
# full: debug ours rxe siw
# full: debug stock rxe siw
# packages: ksmbd-tools

. tests/guest/lib-workloads.sh

SHARE=$TMPDIR/share
MOUNT=$TMPDIR/mount
# The client tries iWARP's port first, so on rxe each mount begins with a reject.
declare -A PORTS=([rxe]=445 [siw]=5445)
PORT=${PORTS[$DEVICE]}

serve() {
	must mkdir -p "$SHARE" "$MOUNT"
	must mount -t tmpfs tmpfs "$SHARE"
	cat >/etc/ksmbd/ksmbd.conf <<-EOF
		[global]
		smbd max io size = 512K
		[share]
		path = $SHARE
		read only = no
	EOF
	: >/etc/ksmbd/ksmbdpwd.db
	must modprobe -a ksmbd cifs nls_utf8
	must ksmbd.adduser --add-user=root --password=secret
	must ksmbd.mountd
}

stop() {
	umount -q "$MOUNT"
	ksmbd.control --shutdown
	wait_for umount "$SHARE"
}

smb_mount() {
	mount -i -t cifs "//$ADDR4/share" "$MOUNT" \
		-o "rdma,vers=3.1.1,ip=$ADDR4,username=root,password=secret,iocharset=utf8"
}

setup_device
trap stop EXIT
serve
check "ksmbd listens" wait_for listening "$PORT" || exit
for round in first second; do
	check "the $round mount" smb_mount || exit
	check "it is over RDMA" connected_to "$PORT"
	check "data reads back" round_trip "$MOUNT/$round"
	check "the server has the data" cmp "$DATA" "$SHARE/$round"
	check "it unmounts" umount "$MOUNT"
	check "only the listener is left" wait_for only_listeners
done
trap - EXIT
stop
check "no id is left" wait_for no_ids
