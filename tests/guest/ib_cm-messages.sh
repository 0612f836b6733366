#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "hawser watch messages" and "hawser capture" show what our ib_cm sends, receives and drops.
#
# runs: distro ours rxe vhca
# runs: distro fallback rxe
# full: debug ours rxe

. tests/guest/lib-why.sh
. tests/guest/lib-ibtest.sh

if [[ $IB_CM == stock ]]; then
	check "the distribution's ib_cm is named as the cause" \
		answers 4 "*the loaded ib_cm is the stock module*" watch messages
	exit
fi

FILE=$OUT/messages.pcapng
TARGET=10.88.0.2

# Its answer may be lost on a watcher that is still starting.
knock() {
	start_client "$PS_TCP" "$RC" "$TARGET/7001" && call qp "$CLIENT" &&
		is_rejected "$REJ_NO_LISTENER"
	destroy_ids
}

is_watching() {
	knock
	[[ $(<"$OUT/text") == *"received REJ"* && $(<"$OUT/json") == *'"received","'*'"REJ"'* ]]
}

has_line() { grep -Eq "$1" "$OUT/$2"; }

# fates FATE: the kinds of message that had it, since the connection's request.
fates() { sed -n '/ port 7000/,$p' "$OUT/text" | awk -v fate="$1" '$2 == fate { print $3 }' | uniq | xargs; }

setup_ibtest
[[ $DEVICE == vhca ]] || TARGET=$ADDR4

victim sh -c "exec hawser watch messages >$OUT/text"
victim sh -c "exec hawser -j watch messages >$OUT/json"
victim sh -c "exec hawser watch messages peer 192.0.2.0/24 >$OUT/none"
victim hawser capture "$FILE"
hawser capture "$OUT/two.pcapng" count 2 &
counting=$!
must wait_for test -s "$FILE" -a -s "$OUT/two.pcapng"
must wait_for is_watching
check "a capture ends by itself after its count" wait $counting
check "a drop has its reason" has_line " dropped REQ \(no_listener\) .* port 7001$" text
check "a REJ has its reason" has_line " sent REJ .* reason 8$" text

must start_listener "$PS_TCP" "$RC" 0.0.0.0/7000
must start_client "$PS_TCP" "$RC" "$TARGET/7000"
must establish
must hang_up
must wait_for has_line " received DREP " text
must wait_for has_line '"received".*"DREP"' json
for fate in sent received; do
	check_eq "watch shows a connection's five messages as $fate" "REQ REP RTU DREQ DREP" \
		"$(fates $fate | sed 's/ MRA//g')"
done
check "JSON has the same" has_line \
	'^\{"time":"[^"]+","fate":"sent",.*"message":"REQ",.*"sender_id":"0x[0-9a-f]{8}","service_port":7000}$' json
check "a filter leaves out other peers" test ! -s "$OUT/none"
check_eq "only its owner can read a capture" 600 "$(stat -c %a "$FILE")"
# The capture has caught up once it holds the DREP both as sent and as received.
sent=$(awk '$2 == "sent" && $3 == "DREP" { print $(NF - 2) }' "$OUT/text" | tail -1)
has_drep_twice() { (($(od -An -v -tx1 "$FILE" | tr -d ' \n' | grep -o "0016000000000000${sent#0x}" | wc -l) >= 2)); }
must wait_for has_drep_twice
end_victims

tshark -n -r "$FILE" -T fields -e frame.interface_name -e _ws.col.Info -e _ws.malformed \
	-e infiniband.cm.req.serviceid.dport >"$OUT/decoded"
for message in ConnectRequest ConnectReject ConnectReply ReadyToUse DisconnectRequest DisconnectReply; do
	check "tshark decodes a $message" has_line "^$IBDEV/1.CM: $message" decoded
done
check "and finds the service's port" has_line "ConnectRequest.*(7000|0x1b58)$" decoded
check "and nothing malformed" not has_line Malformed decoded

echo precious >"$OUT/kept"
chmod 666 "$OUT/kept"
ASKER=("${AS_NOBODY[@]}")
check "a user may not watch the messages" answers 2 "*needs CAP_NET_ADMIN*" watch messages
check "nor capture them" answers 2 "*needs CAP_NET_ADMIN*" capture "$OUT/kept"
check_eq "and the refusal leaves the file alone" precious "$(<"$OUT/kept")"
ASKER=(unshare --net)
check "another namespace is told where they are" \
	answers 2 "*only the initial network namespace*" watch messages
ASKER=()
check "a capture needs a file" answers 1 "*needs the name of a file*" capture
check "that can be written" answers 2 "*cannot write /missing/file: No such*" capture /missing/file
check "and a count of at least one" answers 1 "*at least 1*" capture "$FILE" count 0
check "messages have no owner to filter by" answers 1 "*cannot filter by that*" watch messages uid 0
