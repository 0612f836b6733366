# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# InfiniBand adapters with two RDMA ports, each on a subnet of its own.
#
# runs: distro ours vhca
# full: distro stock vhca
# full: debug ours vhca

. tests/guest/lib-ibtest.sh
FABRIC_PORTS=2 setup_ibtest

SID=13f1b58
SECOND_LISTENER=4 SECOND_SERVER=5
SIDR_REJECT=2
NEAR_GIDS=([1]=$NEAR_GID [2]=$NEAR_GID2) FAR_GIDS=([1]=$FAR_GID [2]=$FAR_GID2)

# works QP_TYPE RDMA_PORT: the client reaches the server, both on that port.
works() {
	if (($1 == RC)); then
		establish && carries_both_ways && hang_up
	else
		request && answer && gets "$CLIENT" ESTABLISHED && carries "$CLIENT" "$SERVER"
	fi && shows "$CLIENT" device=vhca0 "rdma_port=$2" &&
		shows "$SERVER" device=vhca1 "rdma_port=$2" &&
		call destroy "$CLIENT" && call destroy "$SERVER"
}

# is_refused QP_TYPE
is_refused() {
	if (($1 == RC)); then
		is_rejected "$REJ_CONSUMER"
	else
		call connect "$CLIENT" && gets "$CLIENT" UNREACHABLE "$SIDR_REJECT" &&
			has_no_event "$SERVER"
	fi && call destroy "$CLIENT"
}

# client_by_gid QP_TYPE RDMA_PORT
client_by_gid() {
	call create "$CLIENT" "$PS_IB" "$1" && call bind "$CLIENT" "${NEAR_GIDS[$2]}/ffff/13f0000" &&
		resolve "$CLIENT" "${FAR_GIDS[$2]}/ffff/$SID"
}

ip_wildcard() {
	start_listener "$PS_IB" "$1" 0.0.0.0/7000 &&
		start_client "$PS_IB" "$1" 10.88.0.2/7000 && works "$1" 1 &&
		start_client "$PS_IB" "$1" 10.88.2.2/7000 && works "$1" 2
}

ip_address() {
	start_listener "$PS_IB" "$1" 10.88.2.2/7000 &&
		start_client "$PS_IB" "$1" 10.88.0.2/7000 && is_refused "$1" &&
		start_client "$PS_IB" "$1" 10.88.2.2/7000 && works "$1" 2
}

# gid_wildcard QP_TYPE RDMA_PORT
gid_wildcard() {
	start_listener "$PS_IB" "$1" "::/ffff/$SID" 0 && client_by_gid "$@" && works "$@"
}

# one_gid QP_TYPE RDMA_PORT
one_gid() {
	start_listener "$PS_IB" "$1" "${FAR_GIDS[$2]}/ffff/$SID" 0 &&
		client_by_gid "$1" $((3 - $2)) && is_refused "$1" &&
		client_by_gid "$1" "$2" && works "$1" "$2"
}

two_gids() {
	start_listener "$PS_IB" "$1" "$FAR_GID/ffff/$SID" 0 &&
		LISTENER=$SECOND_LISTENER start_listener "$PS_IB" "$1" "$FAR_GID2/ffff/$SID" 0 &&
		client_by_gid "$1" 1 && works "$1" 1 &&
		client_by_gid "$1" 2 && SERVER=$SECOND_SERVER works "$1" 2
}

for name in RC UD; do
	type=${!name}
	check_ids "$name: an IP wildcard serves both RDMA ports" ip_wildcard "$type"
	check_ids "$name: an IP address serves only its own" ip_address "$type"
	# Stock gives no datagram request to the AF_IB wildcard.
	if [[ $CM != stock || $name == RC ]]; then
		check_ids "$name: the AF_IB wildcard serves the first" gid_wildcard "$type" 1
		check_ids "$name: and the second" gid_wildcard "$type" 2
	fi
	check_ids "$name: the first port's GID serves only its own" one_gid "$type" 1
	check_ids "$name: so does the second's" one_gid "$type" 2
	check_ids "$name: listeners on the two GIDs each get their own" two_gids "$type"
	ask destroy "$SECOND_LISTENER"
	ask destroy "$SECOND_SERVER"
done

# within_second_port LISTEN CONNECT
within_second_port() {
	start_listener "$PS_IB" "$RC" "$1" 0 && start_client "$PS_IB" "$RC" "$2" && establish &&
		carries_both_ways && shows "$CLIENT" rdma_port=2 && shows "$SERVER" rdma_port=2
}
check_ids "the second port loops back by IP" within_second_port 0.0.0.0/7000 10.88.2.1/7000
# Stock takes the first port that has the subnet prefix, and finds no path from there.
[[ $CM == stock ]] ||
	check_ids "and by GID" within_second_port "::/ffff/$SID" "$NEAR_GID2/ffff/$SID"

# member SLOT ADDRESS [NAMESPACE]
member() {
	call create "$1" "$PS_UDP" "$UD" "$3" && call bind "$1" "$2/0" &&
		call join "$1" 239.1.2.3/0 && gets "$1" MULTICAST_JOIN && call qp "$1" &&
		call attach "$1"
}

multicast() {
	member "$SERVER" 10.88.2.2 "$FAR" && member "$OTHER" 10.88.0.2 "$FAR" &&
		member "$CLIENT" 10.88.2.1 && carries "$CLIENT" "$SERVER" &&
		gives "$ETIMEDOUT" recv "$OTHER" 1 0
}
check_ids "multicast on the second port stays on its subnet" multicast
