#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A dump of 100,000 ids is paged: a reader that stops halfway holds up no connection.
#
# full: distro ours rxe
# timeout: 1200

. tests/guest/lib-why.sh

IDS=100000
# More than HAWSER_KILL_MAX ends.
CONNECTIONS=2100

setup_device
start_actor
act "x$IDS 4 new"

exec {dump}< <(exec hawser list state idle)
reader=$!
read -r -u "$dump" first || die "the dump is empty"
check "a connection is made while the dump is stalled" rping_pair "$ADDR4" "$ADDR4"
check "and ids come and go" acts ok "x1000 6 new, destroy"
check "the dump was stalled" not has_ended "$reader"
{ echo "$first"; cat <&"$dump"; } | cut -d' ' -f2 >"$TMPDIR/ids"
check_eq "each id is listed once" "$IDS $IDS" \
	"$(wc -l <"$TMPDIR/ids") $(sort -u "$TMPDIR/ids" | wc -l)"

exec {dump}< <(exec hawser list)
must read -r -u "$dump"
act "4 close"
check "a dump ends early when its ids are destroyed" test "$(wc -l <&"$dump")" -lt $((IDS / 2))

act "0 new, bind $ADDR4 7000, listen 1"
must acts "ESTABLISHED 0" "x$CONNECTIONS 2 new, resolve $ADDR4 7000, route, connect, 0 event," \
	"1 accept, 2 event, confirm, 1 event"
hawser kill all >"$TMPDIR/killed"
check "kill goes on after its first batch" eventually prints "" list state connected
check "and has ended every connection" test "$(wc -l <"$TMPDIR/killed")" -ge $CONNECTIONS
