# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034
#
# The device that $DEVICE names, with the addresses of suite/suite.h. The case
# that removes the device calls these functions too.

. tests/fixtures/vhca/fabric.sh

case $DEVICE in
rxe) TRANSPORT=roce IBDEV=rxe0 NETDEV=net0 ;;
siw) TRANSPORT=iwarp IBDEV=siw0 NETDEV=net0 ;;
vhca) TRANSPORT=ib IBDEV=vhca0 NETDEV=ib0 ;;
*) die "unknown device $DEVICE" ;;
esac

add_addresses() {
	must ip -batch - <<-EOF
		address add 192.0.2.1/24 dev $NETDEV
		address add 192.0.2.2/24 dev $NETDEV
		address add 2001:db8::1/64 dev $NETDEV nodad
		address add fe80::1/64 dev $NETDEV nodad
	EOF
}

plug_device() {
	local gid
	if [[ $DEVICE == vhca ]]; then
		setup_fabric
		echo "$OPENSM_PID" >"$OPENSM_DIR/pid"
		add_addresses
		return
	fi
	if [[ ! -e /sys/class/net/$NETDEV ]]; then
		# With ARP on, a dummy interface has neighbours that never answer.
		must ip link add "$NETDEV" address 02:00:00:00:00:01 arp on up type dummy
		add_addresses
	fi
	add_rdma_link "$DEVICE" "$IBDEV" "$NETDEV"
	[[ $DEVICE == siw ]] && return
	for gid in :c000:0201 :c000:0202 2001:0db8: fe80:0000:0000:0000:0000:0000:0000:0001; do
		must wait_for has_gid "$IBDEV" "$gid"
	done
}

unplug_device() {
	if [[ $DEVICE == vhca ]]; then
		OPENSM_PID=$(<"$OPENSM_DIR/pid")
		teardown_fabric
	else
		must rdma link delete "$IBDEV"
	fi
}
