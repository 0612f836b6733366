#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Containers, with RDMA devices shared among namespaces and with each in its own.
# On rxe they get as far as a route.
#
# runs: distro ours rxe
# full: distro ours vhca
# full: debug ours rxe vhca

. tests/guest/lib-options.sh

# The mode changes only while there is no other namespace, not even a dying one.
set_mode() { must wait_for rdma system set netns "$1" 2>/dev/null; }

on_rxe() {
	must ip -batch - <<<$'netns add box\nlink add link net0 name inner netns box type macvlan'
	must ip -n box -batch - <<-EOF
		link set inner up
		address add 10.77.0.5/24 dev inner
		neighbour add 10.77.0.9 lladdr 02:00:00:00:00:09 dev inner
	EOF
	must wait_for has_gid rxe0 ffff:0a4d:0005
	run_cases tests/torture/torture_containers.py
	must ip netns delete box
}

# Moving a device makes its interface anew, and is slow unless that has left its groups.
give_far_its_device() {
	must ip -n far -batch - <<<$'link delete ib1.8001\nlink set ib1 down'
	must wait_for fabric_is_quiet
	must rdma dev set vhca1 netns far
	# Newer kernels make it in the device's namespace, where it is the first.
	if [[ -e /sys/class/net/ib1 ]]; then
		must ip link set ib1 netns far
	else
		must ip -n far link set ib0 name ib1
	fi
	must ip -n far -batch - <<<"$(configure_ipoib ib1 2)"
	must wait_for /busybox ping -q -c 1 -W 1 10.88.0.2 >/dev/null
}

on_vhca() {
	setup_fabric
	[[ $MODE == shared ]] || give_far_its_device
	run_cases tests/torture/torture_containers.py
	teardown_fabric
}

must modprobe -a hawser_puppet macvlan
must ip netns attach near $$
[[ $DEVICE != rxe ]] || setup_device
trap 'teardown_fabric; set_mode shared' EXIT
for MODE in exclusive shared; do
	export MODE
	echo "# $MODE"
	set_mode $MODE
	"on_$DEVICE"
done
