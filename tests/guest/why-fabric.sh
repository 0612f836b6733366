#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The reasons that need InfiniBand, or a consumer in the kernel.
#
# runs: distro ours vhca
# full: debug ours vhca

. tests/guest/lib-why.sh
. tests/guest/lib-ibtest.sh

setup_ibtest
mark

check "route gives the port's GID" prints \
	"10.88.0.2 from $ADDR4 interface ib0 device vhca0/1 transport infiniband gid $NEAR_GID gid-index 0" \
	route 10.88.0.2

must ip route add 10.99.0.0/24 via 10.88.0.2
must call create "$CLIENT" "$PS_TCP" "$RC"
must gives "$EADDRNOTAVAIL" resolve "$CLIENT" 10.99.0.2/7000
explains "a gateway on IPoIB needs a daemon" gateway-unresolved "10.99.0.2 is behind an IPoIB"
check "which route foresees" answers 3 "* reason gateway-unresolved *" route 10.99.0.2

must resolve_address "$CLIENT" 10.88.0.2/7000
set_switches class=3 method=1 attribute=0x35 drop=1000
must call route "$CLIENT" 300
must gets "$CLIENT" ROUTE_ERROR "$ETIMEDOUT"
set_switches
explains "the subnet administrator gives no path" no-path \
	"(ETIMEDOUT) owner \[ibtest\] *No path to 10.88.0.2 could be had on vhca0."
destroy_ids

must start_listener "$PS_UDP" "$UD" 0.0.0.0/7000
must start_client "$PS_UDP" "$UD" 10.88.0.2/7000
must request
must call accept "$SERVER" 00 0x5555
explains "a reply has another Q_Key than the QP" bad-reply "reply of 10.88.0.2:7000 cannot"
destroy_ids

must start_client "$PS_UDP" "$UD" 10.88.0.2/7001
must call connect "$CLIENT"
explains "nobody listens for datagrams" nobody-listens "peer 10.88.0.2:7001"
destroy_ids

must sysctl -q net.rdma_cm.retries=0 net.rdma_cm.response_timeout_ms=16
must start_client "$PS_UDP" "$UD" 10.88.0.2/7001
set_switches class=7 flush=1
must call connect "$CLIENT"
if [[ $KERNEL/$IB_CM == 7.3/stock ]]; then
	explains "this kernel times a flushed send itself" peer-silent "(ETIMEDOUT)"
else
	wait_for -t 30 quietly is_explained port-not-sending
	explains "the port has stopped sending" port-not-sending "(ECOMM) *did not send"
fi
set_switches
must sysctl -q net.rdma_cm.retries=15 net.rdma_cm.response_timeout_ms=4096
destroy_ids

# A group made in IPoIB's port space has another Q_Key.
must call create "$OTHER" "$PS_IPOIB" "$UD" "$FAR"
must call bind "$OTHER" 10.88.0.2/0
must call join "$OTHER" ff15:a01b:ffff::78/0
must gets "$OTHER" MULTICAST_JOIN
must call create "$CLIENT" "$PS_UDP" "$UD"
must call bind "$CLIENT" "$ADDR4/0"
must call join "$CLIENT" ff15:a01b:ffff::78/0
explains "a join is refused" join-failed "group ff15:a01b:ffff::78 could not be joined on vhca0."
destroy_ids

must start_listener "$PS_IB" "$RC" "$NEAR_GID/ffff/13f1b58" 0
check "an AF_IB listener is listed by its GID" \
	prints "id * local \[$NEAR_GID\]:7000 port-space ib *" list local "[$NEAR_GID]:7000"
destroy_ids

# The client's adapter sends its management packets in the default partition.
CHECK_PARTITION=/sys/module/rdma_cm/parameters/check_partition
set_switches class=7 first_pkey=1
must start_listener "$PS_TCP" "$RC" 0.0.0.0/7000
must start_client "$PS_TCP" "$RC" 10.88.1.2/7000
must is_rejected "$REJ_CONSUMER"
explains "a request travels outside the partition that it names" wrong-partition \
	"from 10.88.1.1* names one partition" peer-rejected
check "the tool names the switch" prints "*Try: *$CHECK_PARTITION*" why reason wrong-partition
must call destroy "$CLIENT"
echo N >"$CHECK_PARTITION"
must start_client "$PS_TCP" "$RC" 10.88.1.2/7000
check "with the check off, the client connects" establish
check "and carries data" carries_both_ways
check "in that partition" shows "$SERVER" pkey=8001
echo Y >"$CHECK_PARTITION"
set_switches
hang_up
destroy_ids
mark

# forged HEADER PKEY: by AF_IB, whose consumer writes the IP header itself.
forged() {
	call create "$CLIENT" "$PS_IB" "$RC" && call bind "$CLIENT" "$FAR_GID/$2/13f0000" &&
		resolve "$CLIENT" "$NEAR_GID/$2/13f1b58" && is_rejected "$REJ_CONSUMER" "$1" &&
		call destroy "$CLIENT"
}
PAD=000000000000000000000000
must start_listener "$PS_IB" "$RC" 0.0.0.0/7000 0
must ip link delete ib0.8001
must forged "00401234${PAD}0a580102${PAD}0a580101" 8001
explains "a request is for an address that has gone" target-unknown \
	"from 10.88.1.2 was for 10.88.1.1, which is not on vhca0" peer-rejected
must forged "00401234${PAD}0a580002${PAD}7f000001" ffff
explains "or, from another host, for the loopback address" peer-not-local \
	"came from 10.88.0.2, but" peer-rejected
destroy_ids

must start_listener "$PS_SDP" "$RC" 0.0.0.0/7000 0
must start_client "$PS_SDP" "$RC" "$ADDR4/7000"
printf -v hello '%032d12%094d' 0 0
must is_rejected "$REJ_CONSUMER" "$hello"
explains "a request has a header of another version" bad-request \
	"on vhca0 had a malformed header" peer-rejected
destroy_ids

# Without a subnet manager, a link that is taken down comes back only as far as INIT.
BACKGROUND="port-down"
stop_opensm
must quietly ibportstate -C vhca0 -P 1 -D 0 1 down
check "route refuses a port that is not active" \
	eventually answers 3 "* reason port-down *port 1 of vhca0 is not active.*" route 10.88.0.3
start_actor
must acts "ADDR_ERROR -110" "0 new, resolve 10.88.0.3 7000 100"
explains "and why does not blame the neighbour" port-down \
	"(ETIMEDOUT) owner actor*port 1 of vhca0 is not active.*subnet manager"
act "0 close"
