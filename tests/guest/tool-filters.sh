#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The words that filters take: those of ss and rdma, names, lists, ranges and "not".
#
# runs: distro ours rxe

. tests/guest/lib-why.sh

# selects LOCAL_PORTS FILTER...: the ids that match have these ports, in the order of their making.
selects() {
	local line ports=()
	tool list "${@:2}"
	while read -r line; do
		[[ ! $line =~ \ local\ [^\ ]*:([0-9]+)\  ]] || ports+=("${BASH_REMATCH[1]}")
	done <<<"$OUTPUT"
	check_eq "list ${*:2}" "0 $1" "$STATUS ${ports[*]}" || echo "$OUTPUT"
}

# refuses MESSAGE WORD...
refuses() { check "${*:2}: $1" answers 1 "hawser: *$1*" "${@:2}"; }

# stand_in FILE LINE...
stand_in() {
	printf '%s\n' "${@:2}" >"$TMPDIR/${1##*/}"
	[[ -e $1 ]] || : >"$1"
	must mount --bind "$TMPDIR/${1##*/}" "$1"
}

# Names come from these files, and no name server is asked.
trap 'umount /etc/nsswitch.conf /etc/hosts /etc/services /etc/passwd' EXIT
stand_in /etc/nsswitch.conf "hosts: files" "passwd: files" "services: files"
stand_in /etc/hosts "10.77.0.1 store.example store" "fd77::1 store.example"
stand_in /etc/services "tape-robot 7000/tcp" "nfs 2049/tcp"
stand_in /etc/passwd "root:x:0:0::/:" "clerk:x:65534:65534::/:"

setup_device
must chmod a+rw /dev/infiniband/*
start_actor
act "0 name a-very-long-program-name"
act "0 new, bind $ADDR4 7000, listen 1"
must acts "ESTABLISHED 0" "2 new, bind $ADDR4 7001, resolve $ADDR4 7000, route, connect," \
	"0 event, 1 accept, 2 event, confirm, 1 event"
act "4 new, bind $ADDR6 20049, listen 1"
victim "${AS_NOBODY[@]}" rping -s -a "$ADDR4" -p 4420
must wait_for listening 4420
act "6 new, bind $ADDR4 7002"

selects "7000 7001 7000 20049 4420 7002"
selects "7001 7000" state established
selects "7000 20049 4420" state LISTEN
selects "7001 7000 7002" ESTAB,ADDR_BOUND
selects "7002" not state listening,connected
selects "7001" dport 7000
selects "7001" established and dport = :tape-robot
selects "20049" sport gt 7002
selects "4420" sport "<" 7000
selects "7000 7000 4420" sport le 7000
selects "20049 4420" listening sport != 7000
selects "7001 7000 7002" port 7001-7099
selects "20049 4420 7002" port nfs,nvme, 7002
selects "7001" dst-addr store dst-port 7000 link rxe0/1 ps TCP qp-type RC
selects "7000 20049 4420" local store.example listening
selects "4420" local store.example:4000-4999
selects "20049" local "[fd77::1]:nfs"
selects "20049" not local 10.77.0.0/24
selects "7000" direction in
selects "4420" user clerk
selects "4420" not user root
selects "4420" uid 1000-70000
selects "7000 7001 7000 20049 7002" owner a-very-long-program-name
selects "" owner a-very-long
selects "4420" owner sshd,rping

refuses "no such RDMA device or port" list device rxe7
refuses "no such RDMA device or port" list device rxe0/2
refuses "no such RDMA device or port" kill not device rxe7
refuses "no such interface" why interface eth7
refuses "no such RDMA device or interface" list dev eth7
refuses "no such user" list user ghost
refuses "nor the name of a host" list peer ghost
refuses "not an IP address" list peer 10.77.1
refuses "nor the name of a service" list port ghost
refuses "lower end" list port 7001-7000
refuses "empty item" list port 7000,,7001
refuses "empty item" list port 7000,
refuses "one number only" list port gt 1,2
refuses "needs a value" kill not
refuses "as a list" kill port 1 or port 2
refuses "not one of: failure log " watch event exploded
refuses "needs -a" list netns 1

must acts "ESTABLISHED 0" "10 new, resolve $ADDR4 7000, route, connect, 0 event, 1 accept," \
	"10 event, confirm, 1 event"
must quietly hawser kill dport 7000
end_victims
act "0 close, 1 close, 2 close, 4 close, 6 close, 10 close"
must rdma link delete rxe0
check "a device that has gone can be named while its failures are kept" \
	prints "*killed*" why device rxe0
