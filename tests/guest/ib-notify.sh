# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# A disconnect, a reject or a destroy that overtakes rdma_notify() makes no caller sleep.
#
# runs: distro fallback vhca
# full: debug fallback vhca
# arguments: maxcpus=1

# This tests a workaround for the distribution's ib_cm; ib-connect has the checks for ours.
# On one processor the distribution's has one worker, so a handler that sleeps in it lets
# the script choose the order of what is queued behind.

. tests/guest/lib-ibtest.sh
setup_ibtest

REP=0x13 RTU=0x14 DREQ=0x15
RECEIVED=/sys/class/infiniband/vhca1/ports/1/cm_rx_msgs

# The server sends its REP 16 times in 8 seconds.
must sysctl -q net.rdma_cm.response_timeout_ms=512

# accepted [qp]: the server has sent its REP, and no RTU will reach it.
accepted() {
	start_listener "$PS_TCP" "$RC" 0.0.0.0/7000 &&
		start_client "$PS_TCP" "$RC" 10.88.0.2/7000 &&
		call create "$OTHER" "$PS_TCP" "$RC" && resolve "$OTHER" 10.88.0.2/7001 &&
		set_switches class=7 "attribute=$RTU" drop=1000 || return
	if [[ $1 ]]; then
		request && answer && gets "$CLIENT" ESTABLISHED
	else
		call connect "$CLIENT" && gets "$SERVER" CONNECT_REQUEST && answer &&
			gets "$CLIENT" CONNECT_RESPONSE
	fi
}

stall_worker() {
	call stall "$OTHER" 1 && call connect "$OTHER" && gets "$OTHER" REJECTED "$REJ_NO_LISTENER"
}
resume_worker() { call stall "$OTHER" 0; }

exceeds() { (($(<"$1") > $2)); }

# queued MESSAGE CALL: the client's call has put that message behind the stalled worker.
queued() {
	local before
	read -r before <"$RECEIVED/$1"
	call "$2" "$CLIENT" && wait_for exceeds "$RECEIVED/$1" "$before"
}

overtaken_by_dreq() {
	accepted qp && stall_worker && queued dreq disconnect && call notify "$SERVER" &&
		resume_worker && gets "$SERVER" DISCONNECTED
}

overtaken_by_rej() {
	accepted && stall_worker && queued rej reject && call notify "$SERVER" &&
		resume_worker && gets "$SERVER" REJECTED "$REJ_CONSUMER"
}

# Sets SLEEPS to how often this shell has slept, without a fork, which would sleep.
count_sleeps() {
	local name
	while read -r name SLEEPS && [[ $name != voluntary_ctxt_switches: ]]; do :; done \
		<"/proc/$BASHPID/status"
}

disconnects_never_sleep() {
	local before round
	"$1" && count_sleeps && before=$SLEEPS || return
	for round in {1..20}; do
		call disconnect "$SERVER" || return
	done
	count_sleeps
	echo "# $((SLEEPS - before)) sleeps in $round disconnects"
	((SLEEPS - before < round / 2))
}

# Had the destroy sat out the retries, nearly all of them would be counted by now.
destroy_returns_early() {
	set_switches class=7 "attribute=$REP" drop=1000 && call destroy "$SERVER" &&
		read -r <"$SWITCHES/matched" && echo "# $REPLY REPs during the destroy" &&
		((REPLY < 8))
}

own_disconnect() {
	accepted qp && stall_worker && call notify "$SERVER" &&
		set_switches class=7 "attribute=$DREQ" && call disconnect "$SERVER" &&
		not exceeds "$SWITCHES/matched" 0 && resume_worker && gets "$SERVER" ESTABLISHED &&
		gets "$CLIENT" DISCONNECTED && call disconnect "$CLIENT" && gets "$SERVER" DISCONNECTED
}
check_ids "our DREQ follows the notification, and the caller does not wait" own_disconnect

crossing_disconnects() {
	accepted qp && stall_worker && queued dreq disconnect && call notify "$SERVER" &&
		call disconnect "$SERVER" && resume_worker && gets "$SERVER" DISCONNECTED &&
		gets "$CLIENT" DISCONNECTED
}
check_ids "a deferred disconnect answers the peer's DREQ" crossing_disconnects

own_destroy() {
	accepted qp && stall_worker && call notify "$SERVER" && destroy_returns_early &&
		resume_worker && gets "$CLIENT" DISCONNECTED
}
check_ids "a destroy does not wait for ib_cm's worker, and the peer is told" own_destroy

check_ids "no disconnect sleeps after a DREQ came first" disconnects_never_sleep overtaken_by_dreq
check_ids "nor after a REJ did" disconnects_never_sleep overtaken_by_rej

destroy_after() { "$1" && destroy_returns_early; }
check_ids "a destroy does not sit out the REP's retries after a DREQ" destroy_after overtaken_by_dreq
check_ids "nor after a REJ" destroy_after overtaken_by_rej

must sysctl -q net.rdma_cm.response_timeout_ms=4096
check "the adapter can be removed while those retries go on" teardown_fabric
