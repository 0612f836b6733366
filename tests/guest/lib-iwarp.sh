# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What the iWARP scenarios share.

. tests/guest/lib-cases.sh

# iwarp_link N [TYPE [NAMESPACE]]: interface netN as setup_device makes it, which
# also has fe80::1, and on it the device TYPEN.
iwarp_link() {
	local inside=()
	[[ -d /sys/module/dummy ]] || must modprobe dummy numdummies=0
	if [[ $3 ]]; then
		must ip netns add "$3"
		inside=(ip netns exec "$3")
	fi
	must "${inside[@]}" ip -batch - <<-EOF
		link set lo up
		link add net$1 up type dummy
		address add 10.77.$1.1/24 dev net$1
		address add fd77:$1::1/64 dev net$1 nodad
		address add fe80::1/64 dev net$1 nodad
	EOF
	case $2 in
	'') ;;
	rxe) add_rdma_link rxe "rxe$1" "net$1" ;;
	*)
		[[ -d /sys/module/$2 ]] || must modprobe -a ib_uverbs "$2"
		must "${inside[@]}" rdma link add "$2$1" type "$2" netdev "net$1"
		;;
	esac
}

iwarp_mount_debugfs() {
	[[ $(</proc/mounts) == *debugfs* ]] || must mount -t debugfs none /sys/kernel/debug
}
