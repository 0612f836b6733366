#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Reasons that take a wayward program to provoke, and reading an id's last one.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-why.sh
. tests/guest/lib-ibtest.sh

UC=3

setup_ibtest
add_black_hole 10.77.0.9
must ip link add other up type dummy
start_actor
mark

check "a new id has no reason" acts none "0 new, reason"
must acts EINVAL "0 bind $ADDR4 7000, bind $ADDR4 7001"
explains "a call in the wrong state" wrong-state \
	"rdma_bind_addr() is not allowed while the id is bound."
check "the program can read that reason" acts wrong-state "0 reason"
check "and list shows it" prints "id * state bound * reason wrong-state" list port 7000

must acts EINVAL "2 new, connect"
explains "a command that comes before the id has a device" wrong-state "while the id is idle."
must acts ENETUNREACH "2 new, resolve 10.55.0.1 7000"
must acts EINVAL "2 disconnect"
check "cleaning up does not hide the first reason" acts no-route "2 reason"
mark

must acts EINVAL "2 new, resolve $ADDR4 7000, route, connect 57"
explains "too much private data in a request" data-too-long \
	"rdma_connect() was given 57 bytes of private data, and the limit is 56."

must acts EINVAL "2 new, bind $ADDR4 0, resolve $ADDR6 7000"
explains "addresses of two families" bad-argument "rdma_resolve_addr() was given"

must acts EINVAL "2 command 999"
explains "an unknown command" bad-command "owner actor*Command 999 to"

must acts ENODEV "2 new, bind-scope 9999"
explains "a scope that is no interface" no-interface "no interface with the index 9999."

act "0 listen 4"
must acts EINVAL "2 new, resolve $ADDR4 7000, route, connect, 0 event, 1 reject 149"
explains "too much private data in a reject" data-too-long \
	"rdma_reject() was given 149 bytes of private data, and the limit is 148."
act "2 destroy"
explains "the client gives up" peer-gave-up "local $ADDR4:7000 *withdrew before"

act "4 new $PS_IB $RC, bind $ADDR4 7002, listen 1"
must acts "REJECTED 28" "2 new $PS_IB $UC, resolve $ADDR4 7002, route, connect, event"
explains "another QP type" wrong-qp-type "QP type $UC, but the listener's is $RC " peer-rejected
check "the client's id has its own reason" acts peer-rejected "2 reason"

act "4 new, set interface $(</sys/class/net/other/ifindex), bind 0.0.0.0 7003, listen 1"
must acts "REJECTED 28" "2 new, resolve $ADDR4 7003, route, connect, event"
explains "the listener is tied to another interface" listener-on-other-interface \
	"arrived on $NETDEV, but actor\[$ACTOR_PID\] listens only on other." peer-rejected

must acts "UNREACHABLE -110" \
	"6 new, set timeout 64, set retries 2, resolve 10.77.0.9 7000, route, connect, event"
explains "the tries are the id's own" peer-silent "never answered: 3 tries in"

must acts "ROUTE_RESOLVED 0" "6 new, resolve 10.77.0.9 7000, route"
must ip neighbour replace 10.77.0.9 lladdr 02:00:00:00:00:0a dev "$NETDEV"
explains "the peer has a new link address" neighbour-moved "link address of 10.77.0.9 changed"

must acts "DISCONNECTED 0" "8 new, set timeout 256, set retries 7, resolve $ADDR4 7000, route," \
	"connect, 0 event, 1 accept, 8 event, confirm, 1 event, 8 disconnect, 1 event"
explains "the peer does not acknowledge a disconnect" disconnect-unanswered \
	"$ADDR4:7000 never acknowledged"

must call create "$CLIENT" "$PS_TCP" "$RC"
must call dial "$CLIENT" 10.77.0.9/7000 3000
explains "hawser_connect() runs out of time" deadline-passed \
	"owner \[ibtest\] *still connecting when its deadline of 3000 ms passed."
must gives "$EINVAL" qp "$CLIENT" 100000000
explains "the device will not make a QP" qp-failed "rxe0 would not create * in ib_create_qp()."

must acts EACCES "10 new, fork, new"
explains "a call after fork()" credentials-changed "(EACCES) owner actor*opened by another process"
check "a channel that the child opens takes its calls" acts ok "11 new, bind $ADDR4 7010"
must chmod a+rw /dev/infiniband/rdma_cm
must acts EACCES "11 setuid 65534, listen 1"
explains "a call after setuid()" credentials-changed "before this one changed its credentials"
check "and so does one that is opened as the final user" acts ok "12 new, bind $ADDR4 7011"
