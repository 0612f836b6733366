# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Record what the connection manager does, for comparison with the stock one.
# CASES, a shell pattern, selects cases by name.
#
# runs: distro stock rxe siw vhca
# runs: distro ours rxe siw vhca
# runs: debug ours rxe
# full: debug ours siw vhca
# timeout: 900
# compare: tests/differential/compare.py

. tests/differential/device.sh

must modprobe dummy numdummies=0
must modprobe hawser_puppet
mount_configfs
must ip -batch - <<-EOF
	link set lo up
	link add plain0 up type dummy
	address add 198.51.100.1/24 dev plain0
EOF
plug_device
trap unplug_device EXIT

export CM DEVICE
echo "$SERIES" >"$OUT/series"
cm-transcript "$TRANSPORT" "$IBDEV" "$NETDEV" "${CASES:-*}" >"$OUT/transcript" 2>"$OUT/times"
check_eq "the cases ran" 0 $?
check "no case broke off" not grep ' | BROKEN => ' "$OUT/transcript"
