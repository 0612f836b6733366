#!/busybox sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=dash
#
# The initramfs: make a writable view of the host's root, with the guest's
# packages laid over it, and hand over to boot.sh.
set -e

for module in /*.ko; do
	[ ! -e "$module" ] || /busybox insmod "$module"
done

options=trans=virtio,version=9p2000.L,msize=512000
/busybox mkdir -p /host /overlay /changes /new
/busybox mount -t 9p -o "ro,$options,cache=loose" host /host
/busybox mount -t 9p -o "ro,$options,cache=loose" overlay /overlay
/busybox mount -t tmpfs -o mode=755 tmpfs /changes
/busybox mkdir -p /changes/upper/out /changes/work
/busybox cp /busybox /changes/upper/busybox
/busybox mount -t overlay overlay /new \
	-o lowerdir=/overlay:/host,upperdir=/changes/upper,workdir=/changes/work
/busybox mount -t 9p -o "$options" out /new/out
/busybox mount -t proc proc /new/proc
/busybox mount -t sysfs sysfs /new/sys
/busybox mount -t debugfs debugfs /new/sys/kernel/debug
/busybox mount -t devtmpfs devtmpfs /new/dev
/busybox mount -t tmpfs -o mode=755 tmpfs /new/run
/busybox mkdir -p /new/dev/pts /new/dev/shm /new/run/lock /new/usr/lib/modules \
	/new/etc/modprobe.d
/busybox mount -t devpts devpts /new/dev/pts
/busybox mount -t tmpfs tmpfs /new/dev/shm
/busybox mount -t tmpfs tmpfs /new/etc/modprobe.d

# shellcheck source=/dev/null
. /new/out/settings
/busybox mount -o bind "/new$MODULES" /new/usr/lib/modules
exec /busybox switch_root /new /bin/bash "$TOP/tests/harness/boot.sh"
