# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# An NFS server and its client in one guest.

NFS_PORT=20049
EXPORT=$TMPDIR/export
MOUNT=$TMPDIR/mount

nfs_serve() {
	must modprobe -a nfsd rpcrdma
	must mkdir -p "$EXPORT" "$MOUNT" /run/rpcbind /var/lib/nfs/v4recovery
	must mount -t tmpfs tmpfs "$EXPORT"
	must mount -t nfsd nfsd /proc/fs/nfsd
	# The packages were unpacked, so nothing has made their user or their state.
	echo "_rpc:x:990:65534::/run/rpcbind:/usr/sbin/nologin" >>/etc/passwd
	: >/var/lib/nfs/etab
	: >/var/lib/nfs/rmtab
	must rpcbind
	must exportfs -i -o rw,insecure,no_root_squash,no_subtree_check,fsid=0 "*:$EXPORT"
	must rpc.mountd
	must rpc.nfsd --rdma=$NFS_PORT --grace-time 10 2
	# A kernel that leaves the tracking of clients to a daemon refuses this.
	echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace || :
}

nfs_stop() {
	umount -q -f "$MOUNT"
	rpc.nfsd 0
	exportfs -ua
	pkill -x rpc.mountd
	wait_for umount -q /proc/fs/nfsd
	umount -l "$EXPORT"
}

# nfs_mount VERSION ADDRESS
nfs_mount() {
	local options=vers=$1,port=$NFS_PORT,proto=rdma path=/
	[[ $2 != *:* ]] || options+=6
	[[ $1 != 3 ]] || options+=,nolock path=$EXPORT
	mount.nfs "$(bracketed "$2"):$path" "$MOUNT" -o "$options,retry=0" &&
		connected_to $NFS_PORT
}
