# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Ours and stock hold the same exchanges with each other, and tshark compares what each sent.
#
# runs: distro mixed rxe
# compare: tests/ib_cm/wire_compare.py

. tests/guest/lib-cases.sh
. tests/guest/lib-peer.sh

trap 'umount "$PEER"' EXIT
join_peer
echo "$SERIES" >"$OUT/series"
must wait_for has_gid rxe0 '^fd77:'
check "each exchange takes its course, both ways" \
	run_python tests/ib_cm/wire_exchanges.py "$PEER/${OUT##*/}"
meet end
