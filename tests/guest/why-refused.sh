#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "hawser why" tells apart the ways in which a request comes to nothing on RoCE.
#
# runs: distro ours rxe
# runs: distro fallback rxe
# full: debug ours rxe

. tests/guest/lib-why.sh
. tests/guest/lib-nvme.sh

# serve PORT ADDRESS [PREFIX...]: sets SERVER.
serve() {
	victim "${@:3}" rping -s -a "$2" -p "$1"
	SERVER=$VICTIM
	must eventually prints "id *" -n "/proc/$SERVER/ns/net" list state listening port "$1"
}

has_pending() { prints "* pending $2*" list state listening port "$1"; }

restore_rules() {
	ip rule add preference 0 table local protocol kernel 2>/dev/null
	ip rule flush protocol 78
}

setup_device
must ip -batch - <<-EOF
	address add 10.77.0.2/24 dev $NETDEV
	link add detour address $(<"/sys/class/net/$NETDEV/address") up type dummy
	route add 10.77.0.2 dev detour table 30
	netns add box
EOF
must wait_for has_gid "$IBDEV" ffff:0a4d:0002
trap 'restore_rules; nvme_stop' EXIT
start_actor
mark

victim rping -c -a "$ADDR4" -p 7001
await_unheard "$ADDR4:7001"
explains "nobody listens" nobody-listens "(status 8) owner rping\[$VICTIM\] *peer $ADDR4:7001" \
	no-listener

serve 7002 10.77.0.2
victim rping -c -a "$ADDR4" -p 7002
explains "the listener is on another address" listener-on-other-address \
	"was for $ADDR4:7002, but rping\[$SERVER\] listens on 10.77.0.2:7002." peer-rejected
check "the client is sent to the server for the cause" \
	eventually prints "*(status 28) owner rping*$ADDR4:7002 rejected*hawser why*" why pid "$VICTIM"

serve 7003 0.0.0.0 nsenter --net=/run/netns/box
mark
victim rping -c -a "$ADDR4" -p 7003
explains "the listener is in another namespace" listener-in-other-netns \
	"for $ADDR4:7003 arrived on $NETDEV," peer-rejected

# The rules are those of addr-change.sh.
serve 7004 0.0.0.0
must ip -batch - <<-EOF
	rule add preference 100 table local protocol 78
	rule delete preference 0
	rule add preference 10 from $ADDR4 to 10.77.0.2 table 30 protocol 78
	rule add preference 11 from $ADDR4 to 10.77.0.2 unreachable protocol 78
EOF
mark
victim rping -c -I 10.77.0.2 -a "$ADDR4" -p 7004
explains "the route back uses another interface" reverse-route \
	"from 10.77.0.2 arrived on $NETDEV, but the route back leaves by detour." peer-rejected
must eventually prints "*peer-rejected*" why pid "$VICTIM"
restore_rules

serve 7005 "$ADDR4"
must freeze "$SERVER"
victim rping -c -a "$ADDR4" -p 7005
must eventually has_pending 7005 1
mark
kill -KILL "$SERVER"
explains "the application died with the request unanswered" owner-died \
	"rping\[$SERVER\] exited with the request of $ADDR4:" peer-rejected
must eventually prints "*peer-rejected*" why pid "$VICTIM"

act "0 new, bind $ADDR4 7006, listen 1"
mark
victim rping -c -a "$ADDR4" -p 7006
act "0 event, 1 reject, destroy"
explains "the application rejected" owner-rejected \
	"actor\[$ACTOR_PID\] rejected $ADDR4:" peer-rejected

victim rping -c -a "$ADDR4" -p 7006
act "0 event, 1 destroy"
explains "the application destroyed the request" owner-abandoned \
	"actor\[$ACTOR_PID\] destroyed the request of $ADDR4:" peer-rejected

victim rping -c -a "$ADDR4" -p 7006
must acts EINVAL "0 event, 1 accept 197"
explains "the application answered with too much private data" data-too-long \
	"rdma_accept*was given 197 bytes of private data, and the limit is 196." peer-rejected
must eventually prints "*peer-rejected*" why pid "$VICTIM"
act "1 destroy"

nvme_serve "$ADDR4"
mark
must acts "REJECTED 28" "2 new, resolve $ADDR4 $NVME_PORT, route, connect 32 255, event"
explains "a module rejected" owner-rejected "The module nvmet_rdma rejected $ADDR4:" peer-rejected

# rping listens with a backlog of 3.
serve 7007 "$ADDR4"
must freeze "$SERVER"
act "x3 3 new, resolve $ADDR4 7007, route, connect"
must eventually has_pending 7007 3
victim rping -c -a "$ADDR4" -p 7007
explains "the backlog is full" backlog-full "owner rping\[$SERVER\] *backlog of 3 is full."
