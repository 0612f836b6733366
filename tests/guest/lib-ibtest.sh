# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034,SC2015,SC2119
#
# Drives the kernel consumer in tests/fixtures/vhca/consumer. Ids live in numbered slots,
# and a listener's request arrives in the slot after it.

. tests/fixtures/vhca/fabric.sh

PS_SDP=0x1 PS_IPOIB=0x2 PS_TCP=0x106 PS_UDP=0x111 PS_IB=0x13f
RC=2 UD=4 XRC_INI=9 XRC_TGT=10
QP_RTS=3
ENODEV=-19 EINVAL=-22 EPROTONOSUPPORT=-93 EOPNOTSUPP=-95 EADDRINUSE=-98
EADDRNOTAVAIL=-99 ETIMEDOUT=-110
REJ_NO_LISTENER=8 REJ_CONSUMER=28
EVENTS=(ADDR_RESOLVED ADDR_ERROR ROUTE_RESOLVED ROUTE_ERROR CONNECT_REQUEST CONNECT_RESPONSE
	CONNECT_ERROR UNREACHABLE REJECTED ESTABLISHED DISCONNECTED DEVICE_REMOVAL
	MULTICAST_JOIN MULTICAST_ERROR ADDR_CHANGE TIMEWAIT_EXIT)
LISTENER=0 SERVER=1 CLIENT=2 OTHER=3

# Sets up $DEVICE, the fabric with $FABRIC_PORTS ports a device. FAR is the
# listener's namespace, as a descriptor; on the fabric it is not the client's.
setup_ibtest() {
	must modprobe ibtest
	trap teardown_ibtest EXIT
	if [[ $DEVICE == vhca ]]; then
		setup_fabric "${FABRIC_PORTS:-1}"
		exec {FAR}</run/netns/far
	else
		setup_device "$DEVICE"
		FAR=0
	fi
}

teardown_ibtest() {
	rmmod ibtest
	((!FAR)) || exec {FAR}<&-
	teardown_fabric
}

# ask COMMAND SLOT ARGUMENT...: sets REPLY.
ask() {
	echo "$*" >/sys/kernel/debug/ibtest && read -r </sys/kernel/debug/ibtest
}

unexpected() { echo "# $1: expected '$2', got '$REPLY'"; return 1; }

# gives REPLY COMMAND SLOT ARGUMENT...
gives() {
	ask "${@:2}" && [[ $REPLY == "$1" ]] || unexpected "${*:2}" "$1"
}

call() { gives 0 "$@"; }

# Sets REPLY to the name and status of a slot's next event.
next_event() {
	ask event "$@" || return
	[[ $REPLY == none ]] || REPLY="${EVENTS[${REPLY% *}]} ${REPLY#* }"
}

# gets SLOT EVENT [STATUS]
gets() {
	next_event "$1" && [[ $REPLY == "$2 ${3:-0}" ]] || unexpected "event $1" "$2 ${3:-0}"
}

has_no_event() {
	next_event "$1" 0 && [[ $REPLY == none ]] || unexpected "event $1" none
}

# shows SLOT NAME=PATTERN...
shows() {
	local word
	ask show "$1" || return
	for word in "${@:2}"; do
		[[ " $REPLY " == *\ $word\ * ]] || unexpected "show $1" "$word" || return
	done
}

# value_of SLOT NAME: sets VALUE.
value_of() {
	ask show "$1" && [[ " $REPLY" =~ \ $2=([^ ]*) ]] && VALUE=${BASH_REMATCH[1]}
}

destroy_ids() {
	local slot
	for slot in "$LISTENER" "$SERVER" "$CLIENT" "$OTHER"; do
		ask destroy "$slot"
	done
}

# check_ids NAME COMMAND...: a check that leaves no id or switch behind.
check_ids() {
	check "$@"
	[[ ! -d $SWITCHES ]] || set_switches
	destroy_ids
}

# start_listener PORT_SPACE QP_TYPE ADDRESS [NAMESPACE]
start_listener() {
	call create "$LISTENER" "$1" "$2" "${4:-$FAR}" && call listen "$LISTENER" "$3"
}

resolve_address() { call resolve "$1" "$2" && gets "$1" ADDR_RESOLVED; }
resolve_route() { call route "$1" && gets "$1" ROUTE_RESOLVED; }
resolve() { resolve_address "$@" && resolve_route "$1"; }

# start_client PORT_SPACE QP_TYPE ADDRESS
start_client() { call create "$CLIENT" "$1" "$2" && resolve "$CLIENT" "$3"; }

# carries FROM TO
carries() {
	local seed=$((RANDOM % 256))
	call send "$1" "$seed" && call recv "$2" "$seed"
}

carries_both_ways() { carries "$CLIENT" "$SERVER" && carries "$SERVER" "$CLIENT"; }

# request [DATA]
request() {
	call qp "$CLIENT" && call connect "$CLIENT" "$@" && gets "$SERVER" CONNECT_REQUEST
}

# answer [DATA]
answer() { call qp "$SERVER" && call accept "$SERVER" "$@"; }

# Connects the client to the listener, with private data in both directions.
establish() {
	request 00c1c2 && shows "$SERVER" 'data=00c1c200*' && answer 5e5f &&
		gets "$CLIENT" ESTABLISHED && shows "$CLIENT" 'data=5e5f00*' &&
		gets "$SERVER" ESTABLISHED
}

hang_up() {
	call disconnect "$CLIENT" && gets "$SERVER" DISCONNECTED &&
		call disconnect "$SERVER" && gets "$CLIENT" DISCONNECTED
}

# is_rejected REASON [DATA]: the client's request never reaches the listener.
is_rejected() {
	call connect "$CLIENT" "$2" && gets "$CLIENT" REJECTED "$1" && has_no_event "$SERVER"
}

# Whether a packet that the switches matched contains these hexadecimal digits.
was_captured() { [[ $(captured_packets) == *$1* ]]; }
