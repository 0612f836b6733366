# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Record what ib_cm does at every message and call in every state, for comparison with stock's.
# The rig tells that ib_cm has finished by an idle processor, so the guest must have only one.
#
# runs: distro stock none
# runs: distro ours none
# full: debug ours none
# boot: own
# compare: tests/ib_cm/differential/cm_compare.py

. tests/guest/lib-cases.sh

must modprobe -a hawser_ib_cm_rig 8021q
must modprobe dummy numdummies=0
# The VLAN has an address of the interface beneath it, so a GID alone does not tell them apart.
must ip -batch - <<-EOF
	link add rig address 02:00:00:00:00:01 arp on up type dummy
	link add link rig name rig.5 up type vlan id 5
	address add 10.77.0.1/24 dev rig
	address add 10.77.0.1/24 dev rig.5 metric 5
	address add fd77::1/64 dev rig nodad
	route add 10.78.0.0/24 via 10.77.0.3 dev rig hoplimit 33
	neighbour add 10.77.0.2 lladdr 02:00:00:00:00:02 dev rig
	neighbour add 10.77.0.3 lladdr 02:00:00:00:00:03 dev rig
	neighbour add 10.77.0.2 lladdr 02:00:00:00:05:02 dev rig.5
	neighbour add fd77::2 lladdr 02:00:00:00:00:02 dev rig
EOF

# record LINK [NETDEV]
record() {
	run_python tests/ib_cm/differential/cm_transcript.py "$@" >"$OUT/$1"
	check_eq "the scripts ran on $1" 0 $?
	check "no script broke off on $1" not grep ' | BROKEN => ' "$OUT/$1"
}

echo "$SERIES" >"$OUT/series"
record ib
record roce rig
record opa
