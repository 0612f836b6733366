# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The network that tests/lib/network.py describes.

. tests/guest/lib-cable.sh
. tests/guest/lib-cases.sh
. tests/guest/lib-iwarp.sh
. tests/fixtures/vhca/fabric.sh

cable_siw() {
	must modprobe -a veth siw
	must ip -batch - <<-EOF
		netns add far
		link add near type veth peer far netns far
		address add 10.77.0.1/24 dev near
		address add fd77::1/64 dev near nodad
		link set near up
		neighbour add 10.77.0.9 dev near lladdr 02:00:00:00:00:09
	EOF
	must ip -n far -batch - <<-EOF
		address add 10.77.0.2/24 dev far
		address add fd77::2/64 dev far nodad
		link set far up
		link set lo up
	EOF
	must rdma link add siw0 type siw netdev near
	must in_far rdma link add siw1 type siw netdev far
}

setup_site() {
	must modprobe -a hawser_puppet vrf 8021q
	must ip netns attach near $$
	case $DEVICE in
	rxe)
		cable_two_devices
		must ip -batch - <<-EOF
			address add fd77::1/64 dev near nodad
			neighbour add 10.77.0.9 dev near lladdr 02:00:00:00:00:09
		EOF
		must wait_for has_gid rxe0 fd77:
		;;
	siw) cable_siw ;;
	vhca)
		trap teardown_fabric EXIT
		setup_fabric
		;;
	iwtest) iwarp_link 0 iwtest ;;
	esac
	[[ -d /sys/module/dummy ]] || must modprobe dummy numdummies=0
	must ip -batch - <<-EOF
		link add plain up type dummy
		address add 198.51.100.1/24 dev plain
	EOF
}
