# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# rxe0 on "near" (10.77.0.1) and rxe1 on "far" (10.77.0.2), with real packets between them.

restore_rules() {
	ip -batch - <<-EOF
		rule add pref 0 lookup local
		rule del pref 10
		rule del pref 11
		rule del pref 20
	EOF
}

# rxe works in one namespace only, so rules ahead of the local table have to
# push its packets through the interfaces, which the caller has made.
address_cable() {
	trap restore_rules EXIT
	must ip -batch - <<-EOF
		address add 10.77.0.1/24 dev near
		address add 10.77.0.2/24 dev far
		link set near up
		link set far up
		route add 10.77.0.2 dev near src 10.77.0.1 table 10
		route add 10.77.0.1 dev far src 10.77.0.2 table 11
		rule add pref 10 iif lo to 10.77.0.2 lookup 10
		rule add pref 11 iif lo from 10.77.0.2 lookup 11
		rule add pref 20 lookup local
		rule del pref 0
	EOF
	must tee /proc/sys/net/ipv4/conf/{near,far}/accept_local <<<1 >/dev/null
}

cable_two_devices() {
	must modprobe veth
	must ip link add near type veth peer far
	address_cable
	add_rdma_link rxe rxe0 near
	add_rdma_link rxe rxe1 far
}
