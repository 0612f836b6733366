# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What the torture of our own ib_cm shares.

. tests/guest/lib-cases.sh

# against_hosts FILE: run cases against the scripted hosts of tests/ib_cm/roce_hosts.py.
against_hosts() {
	if [[ $IB_CM != ours ]]; then
		skip "$1" "these are the limits of our own ib_cm"
		return
	fi
	must modprobe -a veth rdma_rxe hawser_bare
	must ip -batch - <<-EOF
		link add near type veth peer far
		address add 10.77.0.1/24 dev near
		link set near up
		link set far up
	EOF
	# Naming the file puts its directory on Python's path.
	run_cases tests/ib_cm/roce_hosts.py "$1"
}

# The links by which tests/torture/forge.c finds a device's file for management packets.
name_umad_files() {
	local port
	for port in /sys/class/infiniband_mad/umad*; do
		must ln -sf "/dev/infiniband/${port##*/}" "/run/umad-$(<"$port/ibdev")"
	done
}
