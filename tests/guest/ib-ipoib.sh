# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2119
#
# IPoIB in connected mode, which calls ib_cm itself, with and without shared receive queues.
#
# runs: distro ours vhca
# full: distro stock vhca
# full: debug ours vhca

. tests/guest/lib-rc.sh

PORT=5000

in_near() { "$@"; }
put_in_far() { ip netns exec far tee "$2" <<<"$1" >/dev/null || die "set-up: writing $1 to $2"; }
has_srq() { [[ $(rdma resource show srq) == *"comm [ib_ipoib]"* ]]; }

# set_mode MODE
set_mode() {
	put "$1" "/sys/class/net/$NEAR_LINK/mode"
	put_in_far "$1" "/sys/class/net/$FAR_LINK/mode"
}

is_serving() { [[ $("$1" ss -Htln "sport = $PORT") ]]; }

# transfer FROM TO ADDRESS: over TCP. The receiver answers with the checksum of what it got.
transfer() {
	local sum
	new_data
	((++PORT))
	"$2" /busybox nc -l -p "$PORT" -e /busybox md5sum &
	wait_for is_serving "$2" &&
		sum=$("$1" timeout $((60 * SLOWNESS)) /busybox nc "$3" "$PORT" <"$DATA") &&
		[[ $sum == "$(md5sum <"$DATA")" ]]
}

carries_data() { transfer in_near in_far "$SUBNET.2" && transfer in_far in_near "$SUBNET.1"; }
carries_data_over_rc() { carries_data && rc_moved sent $((2 * DATA_BYTES)); }
carries_data_over_ud() { carries_data && not rc_moved sent 1; }

# Each side sends on a connection of its own making.
both_have_connected() {
	has_connected vhca0 vhca1 && has_connected vhca1 vhca0 &&
		has_rc_qps vhca0 ib_ipoib 2 && has_rc_qps vhca1 ib_ipoib 2
}

reconnects() { start_counting && carries_data_over_rc && wait_for both_have_connected; }

# exercise NAME: leaves the interfaces in datagram mode.
exercise() {
	start_counting
	set_mode connected
	check_rc "$1: checksummed data crosses RC connections both ways" carries_data_over_rc
	check_rc "$1: ib_cm made them" wait_for both_have_connected
	check_rc "$1: rdma_cm has no id" no_ids

	start_counting
	must ip -n far link set "$FAR_LINK" down
	check_rc "$1: an interface that goes down disconnects" wait_for has_disconnected vhca1 vhca0
	check_rc "$1: both sides free their QPs" wait_for no_rc_qps
	must ip -n far link set "$FAR_LINK" up
	must wait_for has_carrier -n far link show "$FAR_LINK"
	check_rc "$1: they reconnect when it is up" reconnects

	set_mode datagram
	check_rc "$1: datagram mode ends the connections" wait_for no_rc_qps
}

# An interface gets its shared receive queue as it is created. Only a child that is
# made through sysfs has the file "mode".
remake_children_with_srqs() {
	put 1 /sys/module/vhca/parameters/srq
	must ip link delete ib0.8001
	must ip -n far link delete ib1.8001
	put 0x8001 /sys/class/net/ib0/create_child
	put_in_far 0x8001 /sys/class/net/ib1/create_child
	[[ ! -e /sys/class/net/ib1.8001 ]] || must ip link set ib1.8001 netns far
	must ip -batch - <<<$'link set ib0.8001 up\naddress add 10.88.1.1/24 dev ib0.8001'
	must ip -n far -batch - <<<$'link set ib1.8001 up\naddress add 10.88.1.2/24 dev ib1.8001'
	must has_srq
	must wait_for has_carrier link show ib0.8001
	must wait_for has_carrier -n far link show ib1.8001
}

trap teardown_fabric EXIT
setup_fabric

NEAR_LINK=ib0 FAR_LINK=ib1 SUBNET=10.88.0
must not has_srq
exercise "own receive queues"
start_counting
check_rc "datagram mode puts nothing on RC" carries_data_over_ud

NEAR_LINK=ib0.8001 FAR_LINK=ib1.8001 SUBNET=10.88.1
remake_children_with_srqs
exercise "shared receive queues, second partition"

set_mode connected
check_rc "connected mode connects again" reconnects

# IPoIB must not unload with connections up. It can then destroy its completion
# queues before its worker has destroyed their QPs, on stock too.
set_mode datagram
must wait_for no_rc_qps
