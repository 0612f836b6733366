# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Connections on the virtual InfiniBand fabric, under OpenSM. The run on stock
# shows that the adapter is a fair judge.
#
# runs: distro stock vhca
# runs: debug ours vhca
# runs: distro ours vhca
# timeout: 600

. tests/guest/lib-ibtest.sh
. tests/guest/lib-samples.sh
setup_ibtest

# The service ID of port 7000 in RDMA_PS_TCP and in RDMA_PS_IB.
TCP_SID=0000000001061b58 IB_SID=00000000013f1b58
PATH_QUERIES=(class=3 method=1 attribute=0x35)
PATH_ANSWERS=(class=3 method=0x81 attribute=0x35)

tcp_pair() {
	start_listener "$PS_TCP" "$RC" 0.0.0.0/7000 &&
		start_client "$PS_TCP" "$RC" 10.88.0.2/7000
}

works() { establish && carries_both_ways && hang_up; }

# by_ip LISTEN NEAR FAR PKEY
by_ip() {
	start_listener "$PS_TCP" "$RC" "$1/7000" && start_client "$PS_TCP" "$RC" "$3/7000" &&
		works && shows "$CLIENT" device=vhca0 "src=$2" "pkey=$4" &&
		value_of "$CLIENT" src_port &&
		shows "$SERVER" device=vhca1 "src=$3" src_port=7000 "dst=$2" "dst_port=$VALUE" \
			"pkey=$4"
}

# by_gid LISTEN PKEY
by_gid() {
	start_listener "$PS_IB" "$RC" "$1/$2/$IB_SID" && call create "$CLIENT" "$PS_IB" "$RC" &&
		call bind "$CLIENT" "$NEAR_GID/$2/13f0000" &&
		resolve "$CLIENT" "$FAR_GID/$2/$IB_SID" && works &&
		shows "$CLIENT" device=vhca0 "pkey=$2" &&
		shows "$SERVER" device=vhca1 "src=$FAR_GID" "dst=$NEAR_GID" "pkey=$2"
}

check_ids "IPv4, default partition" by_ip 0.0.0.0 10.88.0.1 10.88.0.2 ffff
check_ids "IPv4, second partition" by_ip 10.88.1.2 10.88.1.1 10.88.1.2 8001
check_ids "IPv6, default partition" by_ip fd88::2 fd88::1 fd88::2 ffff
check_ids "IPv6, second partition" by_ip :: fd88:1::1 fd88:1::2 8001
# Requests without an IP header reach listeners of the initial namespace only.
FAR=0 check_ids "AF_IB, default partition" by_gid :: ffff
FAR=0 check_ids "AF_IB, second partition" by_gid "$FAR_GID" 8001

# within_one_port PORT_SPACE LISTEN CONNECT
within_one_port() {
	start_listener "$1" "$RC" "$2" 0 && start_client "$1" "$RC" "$3" && works &&
		shows "$CLIENT" device=vhca0 && shows "$SERVER" device=vhca0
}

check_ids "loopback by IPv4" within_one_port "$PS_TCP" 0.0.0.0/7000 10.88.0.1/7000
check_ids "loopback by IPv6" within_one_port "$PS_TCP" ::/7000 fd88:1::1/7000
check_ids "loopback by GID" within_one_port "$PS_IB" "::/ffff/$IB_SID" "$NEAR_GID/ffff/$IB_SID"
check_ids "loopback by ::1 as a GID" within_one_port "$PS_IB" "::/ffff/$IB_SID" "::1/ffff/$IB_SID"

xrc() {
	start_listener "$PS_IB" "$XRC_TGT" 0.0.0.0/7000 &&
		start_client "$PS_IB" "$XRC_INI" 10.88.0.2/7000 && call connect "$CLIENT" &&
		gets "$SERVER" CONNECT_REQUEST && call accept "$SERVER" &&
		gets "$CLIENT" CONNECT_RESPONSE && call confirm "$CLIENT" &&
		gets "$SERVER" ESTABLISHED
}
check_ids "an XRC initiator connects to an XRC target" xrc

# refused REASON LISTENER_QP_TYPE LISTEN [NAMESPACE]
refused() {
	start_listener "$PS_IB" "${@:2}" && start_client "$PS_IB" "$RC" 10.88.0.2/7000 &&
		is_rejected "$1"
}

check_ids "another port is refused" refused "$REJ_NO_LISTENER" "$RC" 0.0.0.0/7001
check_ids "another QP type is refused" refused "$REJ_CONSUMER" "$XRC_TGT" 0.0.0.0/7000
check_ids "a listener in another partition is not reached" \
	refused "$REJ_CONSUMER" "$RC" 10.88.1.2/7000
check_ids "a listener in another namespace is not reached" \
	refused "$REJ_CONSUMER" "$RC" 0.0.0.0/7000 0

from_stranger() {
	start_listener "$PS_TCP" "$RC" 0.0.0.0/7000 && call create "$CLIENT" "$PS_TCP" "$RC" &&
		call bind "$CLIENT" 10.89.0.1/0 && resolve "$CLIENT" 10.88.0.2/7000 && "$@"
}
must ip address add 10.89.0.1/32 dev ib0
must ip -n far route add 10.89.0.1 dev ib1.8001
# ARP from an address that the far end cannot answer would fail first.
echo 2 >/proc/sys/net/ipv4/conf/ib0/arp_announce
check_ids "a request whose route back is another interface's is refused" \
	from_stranger is_rejected "$REJ_CONSUMER"
must ip -n far route replace 10.89.0.1 dev ib1
check_ids "and is taken once the route is right" from_stranger works

with_qos_class() {
	start_listener "$PS_TCP" "$RC" 0.0.0.0/7000 && call create "$CLIENT" "$PS_TCP" "$RC" &&
		call tos "$CLIENT" "$1" && resolve "$CLIENT" 10.88.0.2/7000 && establish &&
		shows "$CLIENT" "sl=$2" "qp_sl=$2" && shows "$SERVER" "qp_sl=$2"
}
check_ids "OpenSM's policy gives TOS 32 its service level" with_qos_class 32 3
check_ids "and another TOS the default one" with_qos_class 16 0

given_path() {
	start_listener "$PS_TCP" "$RC" 0.0.0.0/7000 && call create "$OTHER" "$PS_TCP" "$RC" &&
		resolve "$OTHER" 10.88.0.2/7001 && call create "$CLIENT" "$PS_TCP" "$RC" &&
		gives "$EINVAL" set_path "$CLIENT" "$OTHER" 5 &&
		resolve_address "$CLIENT" 10.88.0.2/7000 && set_switches "${PATH_QUERIES[@]}" &&
		call set_path "$CLIENT" "$OTHER" 5 && establish && carries_both_ways &&
		shows "$CLIENT" qp_sl=5 && shows "$SERVER" qp_sl=5 && not was_captured "$TCP_SID"
}
check_ids "rdma_set_ib_path replaces the query" given_path

address_known() {
	start_listener "$PS_TCP" "$RC" 0.0.0.0/7000 && call create "$CLIENT" "$PS_TCP" "$RC" &&
		resolve_address "$CLIENT" 10.88.0.2/7000
}

# A destroy that waited for the query would take an hour. The second query
# leaves after the first, so the late answer has had time to do harm.
cancelled_query() {
	address_known && set_switches "${PATH_QUERIES[@]}" hold=1 &&
		call route "$CLIENT" 3600000 && wait_for was_captured "$TCP_SID" &&
		has_no_event "$CLIENT" && call destroy "$CLIENT" && set_switches &&
		call create "$OTHER" "$PS_TCP" "$RC" && resolve "$OTHER" 10.88.0.2/7000 &&
		has_no_event "$CLIENT"
}
check_ids "destroying an id cancels its path query" cancelled_query

# With $1 set, the second copy of the answer comes when the id is gone.
repeated_answer() {
	address_known && set_switches "${PATH_ANSWERS[@]}" duplicate=100 "hold=$1" &&
		resolve_route "$CLIENT" && works && has_no_event "$CLIENT" && destroy_ids &&
		set_switches && tcp_pair && has_no_event "$CLIENT"
}
check_ids "a repeated path answer gives one event" repeated_answer 0
check_ids "and none after the id is destroyed" repeated_answer 1

# The consumer warns of any event that follows rdma_destroy_id().
racing_answers() {
	local round
	for round in {0..15}; do
		set_switches "${PATH_ANSWERS[@]}" duplicate=$((round % 2 * 100)) \
			delay_ms=$((round / 2 * 2)) && call create "$CLIENT" "$PS_TCP" "$RC" &&
			resolve_address "$CLIENT" 10.88.0.2/7000 && call route "$CLIENT" &&
			next_event "$CLIENT" $((round * 2)) && call destroy "$CLIENT" &&
			has_no_event "$CLIENT" || return
	done
}
check_ids "ids are destroyed while late and repeated answers arrive" racing_answers

lost_query() {
	address_known && set_switches "${PATH_QUERIES[@]}" drop=1 && resolve_route "$CLIENT" &&
		(($(<"$SWITCHES/matched") > 1)) && works
}
check_ids "a path query survives being lost once" lost_query

repeated_request() {
	tcp_pair && set_switches class=7 attribute=0x10 duplicate=1 hold=1 && establish &&
		call destroy "$LISTENER" && set_switches class=7 delay_ms=100 &&
		carries_both_ways && hang_up
}
check_ids "a connection survives a late duplicate request and a slow close" repeated_request

data_before_confirmation() {
	tcp_pair && set_switches class=7 attribute=0x14 hold=1 && request && answer &&
		gets "$CLIENT" ESTABLISHED && carries "$CLIENT" "$SERVER" && has_no_event "$SERVER" &&
		call notify "$SERVER" && gets "$SERVER" ESTABLISHED && set_switches &&
		carries_both_ways && hang_up
}
check_ids "data that overtakes the RTU establishes the connection, once" data_before_confirmation

# The server is told of the connection by rdma_notify() alone, while another id's handler sleeps.
notified() {
	tcp_pair && call create "$OTHER" "$PS_TCP" "$RC" && resolve "$OTHER" 10.88.0.2/7001 &&
		call stall "$OTHER" 1 && call connect "$OTHER" &&
		gets "$OTHER" REJECTED "$REJ_NO_LISTENER" &&
		set_switches class=7 attribute=0x14 drop=1000 && request && answer &&
		gets "$CLIENT" ESTABLISHED && call notify "$SERVER"
}

stops_repeating() {
	local before counter=/sys/class/infiniband/vhca1/ports/1/cm_tx_retries/rep
	notified && read -r before <"$counter" && gets "$SERVER" ESTABLISHED &&
		/busybox usleep 1500000 && (($(<"$counter") == before))
}

# ends_at_once disconnect|destroy
ends_at_once() { notified && call "$1" "$SERVER" && gets "$CLIENT" DISCONNECTED; }

# The distribution's ib_cm needs a workaround for these, which ib-notify tests.
if [[ $IB_CM == ours ]]; then
	must sysctl -q net.rdma_cm.response_timeout_ms=1024
	check_ids "a notification stops the REP's repeats, though a handler sleeps" stops_repeating
	check_ids "a disconnect can follow it at once" ends_at_once disconnect
	check_ids "and so can a destroy" ends_at_once destroy
	must sysctl -q net.rdma_cm.response_timeout_ms=4096
fi

# The adapter itself: each wrong attribute at the server must stop the data.
RETRIES_EXCEEDED=12
spoiled() {
	tcp_pair && establish && call spoil "$CLIENT" nothing && call spoil "$SERVER" "$1" &&
		gives "$2" send "${3:-$CLIENT}" 1
}
check_ids "the adapter carries data over QPs set up anew" spoiled nothing 0
for attribute in state qpn rq_psn pkey lid mtu; do
	check_ids "the adapter minds the $attribute" spoiled "$attribute" "$RETRIES_EXCEEDED"
done
check_ids "the adapter minds the sq_psn" spoiled sq_psn "$RETRIES_EXCEEDED" "$SERVER"

# with_resolver "ARGUMENTS" COMMAND...
with_resolver() {
	local output line status
	# shellcheck disable=SC2086
	exec {output}< <(exec ib-resolver $1)
	RESOLVER_PID=$!
	read -r -u "$output" line && [[ $line == ready ]] && "${@:2}"
	status=$?
	kill -CONT "$RESOLVER_PID" && kill "$RESOLVER_PID"
	read -r -u "$output"
	exec {output}<&-
	return "$status"
}

must ip route add 10.99.0.0/24 via 10.88.0.2
must ip -n far address add 10.99.0.2/32 dev ib1

no_resolver() {
	call create "$CLIENT" "$PS_TCP" "$RC" &&
		gives "$EADDRNOTAVAIL" resolve "$CLIENT" 10.99.0.2/7000 && has_no_event "$CLIENT"
}
check_ids "an address behind a gateway needs a resolver" no_resolver

# ib_core loses an answer that comes before the call has returned.
behind_gateway() {
	start_listener "$PS_TCP" "$RC" 10.99.0.2/7000 && call create "$CLIENT" "$PS_TCP" "$RC" &&
		kill -STOP "$RESOLVER_PID" && call resolve "$CLIENT" 10.99.0.2/7000 &&
		has_no_event "$CLIENT" && kill -CONT "$RESOLVER_PID" &&
		gets "$CLIENT" ADDR_RESOLVED && resolve_route "$CLIENT" && works
}
check_ids "and connects with one" with_resolver "$FAR_GID" behind_gateway

asymmetric() {
	tcp_pair && establish && shows "$CLIENT" qp_dlid=102 && shows "$SERVER" qp_dlid=101
}
lids="$(</sys/class/infiniband/vhca0/ports/1/lid) $(</sys/class/infiniband/vhca1/ports/1/lid)"
check_ids "inbound and outbound paths reach the QPs" \
	with_resolver "$FAR_GID $lids 101 102" asymmetric

must modprobe echo_server
check "the sample client and server, IPv4" echo_sample 10.88.0.1
check "the sample client and server, IPv6" echo_sample '[fd88:1::1]'

route_ends_in() {
	call route "$CLIENT" "$2" && next_event "$CLIENT" && [[ $REPLY == "$1"* ]]
}

frozen_manager() {
	address_known && freeze "$OPENSM_PID" && call route "$CLIENT" 500 &&
		gets "$CLIENT" ROUTE_ERROR "$ETIMEDOUT" && kill -CONT "$OPENSM_PID" &&
		resolve_route "$CLIENT" && works
}
check_ids "a silent OpenSM gives ROUTE_ERROR, and the id succeeds later" frozen_manager
kill -CONT "$OPENSM_PID"

restarted_manager() {
	address_known && stop_opensm && route_ends_in ROUTE_ERROR 500 && start_opensm &&
		wait_for route_ends_in ROUTE_RESOLVED 2000 && works
}
check_ids "a stopped OpenSM gives ROUTE_ERROR, and the id succeeds once it is back" \
	restarted_manager

# The far id connects to the sample server, which has to let go by itself.
removal() {
	call create "$CLIENT" "$PS_TCP" "$RC" "$FAR" &&
		wait_for in_far /busybox ping -q -c 1 -W 1 10.88.0.1 >/dev/null &&
		resolve "$CLIENT" 10.88.0.1/7471 && call qp "$CLIENT" && call connect "$CLIENT" &&
		gets "$CLIENT" ESTABLISHED || return
	disown "$OPENSM_PID"
	teardown_fabric &
	gets "$CLIENT" DEVICE_REMOVAL && call destroy "$CLIENT" && wait $!
}
check_ids "the adapter is removed under a connection" removal
