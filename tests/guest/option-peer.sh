# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The extensions as a second guest sees them, and the same programs on that
# guest, which has the stock modules.
#
# runs: distro mixed rxe
# full: distro mixed siw

. tests/guest/lib-workloads.sh
. tests/guest/lib-peer.sh

trap 'umount "$PEER"' EXIT
join_peer
OURS=10.77.0.1 STOCK=10.77.0.2

# serve_in GUEST ADDRESS PORT: start group_server there, for one client.
serve_in() {
	if [[ $CM == "$1" ]]; then
		group_server "$2" "$3" 1 >"$OUT/server" &
		must wait_for listening "$3"
	fi
	meet "listening on $3"
}

served() { wait $! && [[ $(<"$OUT/server") == *"client from port "$1 ]]; }

is_refused() {
	local output
	! output=$(steered_client "$@" 2>&1) && [[ $output == *'connecting: Connection re'* ]]
}

serve_in stock 127.0.0.1 7001
if [[ $CM == ours ]]; then
	check "stock's listener on 127.0.0.1 serves another host" \
		says 3 '^(api=2|source-port=700|echoed)$' \
		steered_client $STOCK 7001 source-port=700 wire-port=50000 timeout-ms=8192 retries=9
else
	check "stock sees the chosen source port" served 700
fi

serve_in ours 127.0.0.1 7002
[[ $CM == ours ]] || check "our listener on 127.0.0.1 refuses another host" is_refused $OURS 7002
meet refused
if [[ $CM == ours ]]; then
	check "and serves its own" says 1 '^echoed$' steered_client 127.0.0.1 7002 source-port=701
	check "which was its first client" served 701
fi

serve_in ours 0.0.0.0 7003
if [[ $CM == stock ]]; then
	check "the header detects stock, and falls back" \
		says 3 '^(api=0|retries needs Hawser|echoed)$' steered_client $OURS 7003 tos=32 retries=3
	check "but not to a value out of range" not steered_client $OURS 7003 tos=256
else
	check "our wildcard listener serves stock" served '*'
fi
meet finished
