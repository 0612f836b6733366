# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2317
#
# The port space of the Sockets Direct Protocol, and the samples.
#
# runs: debug ours vhca rxe siw
# runs: distro ours vhca rxe siw
# timeout: 600

. tests/guest/lib-ibtest.sh
. tests/guest/lib-samples.sh
setup_ibtest
must modprobe -a sdp_echo echo_server

check "the sample client and server" echo_sample "$ADDR4"

fails_with() { [[ $("${@:2}" 2>&1) == *"$1"* ]]; }

if [[ $DEVICE == siw ]]; then
	cannot_bind() {
		call create "$CLIENT" "$PS_SDP" "$RC" && gives "$EOPNOTSUPP" bind "$CLIENT" "$ADDR4/0"
	}
	check_ids "binding to an iWARP device is EOPNOTSUPP" cannot_bind
	check "so is connecting over one" fails_with "not supported" sdp_sample "$ADDR4"
	exit
fi

check "the SDP sample, IPv4" sdp_sample "$ADDR4"
check "the SDP sample, IPv6" sdp_sample "[$ADDR6]"
check "the SDP sample refuses what is no address" fails_with Invalid sdp_sample server

# The client's and the listener's addresses, the first two also in hexadecimal.
if [[ $DEVICE == vhca ]]; then
	PEER4=10.88.0.2 PEER6=fd88::2 HEX4=(0a580001 0a580002)
	HEX6=(fd88000000000000000000000000000{1,2})
else
	PEER4=$ADDR4 PEER6=fd77::1 HEX4=(0a4d0001{,})
	HEX6=(fd770000000000000000000000000001{,})
fi

# message VERSION LENGTH: sets MESSAGE, whose other bytes are all 0xaa.
message() {
	printf -v MESSAGE '%*s' "$2" ''
	MESSAGE=${MESSAGE// /aa}
	MESSAGE=${MESSAGE:0:32}$1${MESSAGE:34}
}

sdp_pair() {
	call create "$LISTENER" "$PS_SDP" "$RC" "$FAR" && call listen "$LISTENER" ::/7000 &&
		start_client "$PS_SDP" "$RC" "${1:-$PEER4}/7000"
}

# filled_in PEER SENT_VERSION SEEN_VERSION IP_VERSION ADDRESSES
filled_in() {
	local port hello
	sdp_pair "$1" && message "$2" 92 && request "$MESSAGE" && value_of "$CLIENT" src_port ||
		return
	printf -v port %04x "$VALUE"
	hello=${MESSAGE:0:32}$3$4a${MESSAGE:36:20}$port${MESSAGE:60:4}$5${MESSAGE:128}
	shows "$SERVER" "data=$hello" "src=$1" src_port=7000 "dst_port=$VALUE"
}

ZEROS=000000000000000000000000
check_ids "the manager fills in an IPv4 Hello and leaves the rest" \
	filled_in "$PEER4" 00 22 4 "$ZEROS${HEX4[0]}$ZEROS${HEX4[1]}"
check_ids "and an IPv6 Hello, keeping a minor version" \
	filled_in "$PEER6" 21 21 6 "${HEX6[0]}${HEX6[1]}"

wrong_lengths() {
	sdp_pair && gives "$EINVAL" connect "$CLIENT" &&
		message 22 63 && gives "$EINVAL" connect "$CLIENT" "$MESSAGE" &&
		message 22 93 && gives "$EINVAL" connect "$CLIENT" "$MESSAGE" &&
		message 22 64 && request "$MESSAGE"
}
check_ids "a Hello has 64 to 92 bytes" wrong_lengths

# answered_with VERSION
answered_with() {
	sdp_pair && message 00 64 && request "$MESSAGE" && message "$1" 24 && answer "$MESSAGE"
}

confirmed() {
	answered_with 22 && gets "$CLIENT" CONNECT_RESPONSE && shows "$CLIENT" "data=${MESSAGE}00*" &&
		has_no_event "$SERVER" && call confirm "$CLIENT" && gets "$SERVER" ESTABLISHED &&
		shows "$CLIENT" "qp_state=$QP_RTS" && carries_both_ways && hang_up
}
check_ids "the active side gets CONNECT_RESPONSE although it has a QP" confirmed

second_thoughts() {
	answered_with 22 && gets "$CLIENT" CONNECT_RESPONSE && call reject "$CLIENT" &&
		gets "$SERVER" REJECTED "$REJ_CONSUMER"
}
check_ids "and can still reject" second_thoughts

wrong_hello() { sdp_pair && message "$1" 64 && is_rejected "$REJ_CONSUMER" "$MESSAGE"; }

wrong_hello_ack() {
	answered_with "$1" && gets "$CLIENT" CONNECT_ERROR "$EPROTONOSUPPORT" &&
		gets "$SERVER" REJECTED "$REJ_CONSUMER"
}

for version in 12 32; do
	check_ids "a Hello of version 0x$version is refused" wrong_hello "$version"
	check_ids "a HelloAck of version 0x$version is refused" wrong_hello_ack "$version"
done

apart_from_tcp() {
	start_listener "$PS_TCP" "$RC" 0.0.0.0/7000 && start_client "$PS_SDP" "$RC" "$PEER4/7000" &&
		message 22 64 && is_rejected "$REJ_NO_LISTENER" "$MESSAGE"
}
check_ids "SDP's ports are not those of RDMA_PS_TCP" apart_from_tcp

if [[ $DEVICE == vhca ]]; then
	set_switches class=7 attribute=0x10
	check "a user program is kept out" sdp-from-user "$NEAR_GID" "$FAR_GID"
	check "its request for the IB port space crossed the cable" was_captured 00000000013f1b58
	check "none for SDP did" not was_captured 0000000000011b58
fi
