#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# hawser-selftest passes on stock and on ours, alone and between two guests, and its
# comparison finds a difference.
#
# runs: distro mixed rxe siw

. tests/guest/lib-why.sh
. tests/guest/lib-peer.sh

declare -A OTHER=([ours]=stock [stock]=ours)
HERE=10.77.0.${HOST[$CM]} THERE=10.77.0.${HOST[${OTHER[$CM]}]}

# reports FILE PASSES WORD...: "run" succeeds, and that many checks pass.
reports() {
	hawser-selftest run "${@:3}" >"$OUT/$1" && (($(grep -c ': passed$' "$OUT/$1") == $2)) && return
	sed 's/^/# /' "$OUT/$1"
	return 1
}

# ends STATUS PATTERN WORD...
ends() {
	OUTPUT=$(hawser-selftest "${@:3}" 2>&1)
	STATUS=$?
	# shellcheck disable=SC2053
	[[ $STATUS == "$1" && $OUTPUT == $2 ]] || complain "hawser-selftest ${*:3}"
}

trap 'umount "$PEER"' EXIT
join_peer
ALONE=10 PAIRED=11
[[ $DEVICE != siw ]] || ALONE=8 PAIRED=8

check "it passes alone" reports alone $ALONE "$HERE"
for serving in stock ours; do
	if [[ $CM == "$serving" ]]; then
		check "it serves, and then ends" pair 18790 hawser-selftest serve "$HERE" -- meet "$serving"
	else
		meet "$serving"
		check "it passes against $serving" reports paired $PAIRED "$HERE" "$THERE"
	fi
done
meet reported

if [[ $CM == ours ]]; then
	stock=$PEER/${OUT##*/}
	check "the report names both managers" grep -q '^peer host: rdma_cm stock, ib_cm stock' "$OUT/paired"
	for report in alone paired; do
		check "stock's report and ours agree, $report" \
			ends 0 "*< stock*unexpected differences: 0" compare "$stock/$report" "$OUT/$report"
	done
	[[ $DEVICE == siw ]] ||
		check "apart from what is deliberate" grep -q 'join-twice: differs on purpose' <<<"$OUTPUT"

	sed '/^result reject/s/status [-0-9]*/status 99/' "$OUT/alone" >"$OUT/planted"
	check "a planted difference is caught" \
		ends 3 "*result reject: DIFFERS*status 99*differences: 1" compare "$stock/alone" "$OUT/planted"
	sed '/^check storm/d' "$OUT/alone" >"$OUT/short"
	check "and so is a missing check" ends 3 "*check storm: DIFFERS*" compare "$OUT/short" "$OUT/alone"
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "$OUT/alone" >"$OUT/mailed"
	check "a report may have been through Windows" ends 0 "unexpected*0" compare "$OUT"/{mailed,alone}
	check "another file is refused" ends 1 "*is not a report*" compare README.md "$OUT/alone"
	check "a peer that does not serve is a failure" ends 3 "*check connect: FAILED*" run "$HERE" "$THERE"
	check "an address of another host is refused" ends 2 "*not that of an RDMA device*" run "$THERE"
fi
meet end
