#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Keepalive and ping against a stock guest that stops a server, reboots and loses power,
# while each guest has an idle NFS mount of the other's.
#
# full: distro mixed rxe
# timeout: 300

. tests/guest/lib-why.sh
. tests/guest/lib-nfs.sh
. tests/guest/lib-peer.sh

OURS=10.77.0.1 STOCK=10.77.0.2
# Each guest must know the other's path.
EXPORT=/run/keepalive-export
COUNTERS=/sys/class/infiniband/rxe0/ports/1
SYSCTL=/proc/sys/net/rdma_cm

# Not even ARP leaves a guest that is dark.
go_dark() { must tc qdisc add dev eth0 root netem loss 100%; }
light_up() { tc qdisc delete dev eth0 root; }

# As after a reboot, the new ib_cm and the new device know no connection.
reload_rdma() {
	must umount -i -f "$MOUNT"
	must rpc.nfsd 0
	must wait_for -t 100 rmmod rpcrdma 2>/dev/null
	must rdma link delete rxe0
	must rmmod rdma_ucm rdma_cm iw_cm ib_cm
	load_cm
	add_rdma_link rxe rxe0 eth0
	must modprobe rpcrdma
	must rpc.nfsd --rdma="$NFS_PORT" 2
}

as_stock() {
	meet serving
	must nfs_mount 3 $OURS
	victim rping -s -a $STOCK
	must wait_for listening 7174
	meet mounted
	meet pinging
	must freeze "$VICTIM"
	meet frozen
	meet outlived
	end_victims
	meet unplugged
	go_dark
	reload_rdma
	meet rebooted
	meet returning
	light_up
	meet noticed
	must nfs_mount 3 $OURS
	meet "mounted again"
	meet trusted
	go_dark
	meet "noticed again"
	light_up
}

# connections COUNT [FILTER...]
connections() { [[ $(hawser list state connected "${@:2}" | wc -l) == "$1" ]]; }

answered() { (($(<$COUNTERS/cm_rx_duplicates/rtu) >= $1)); }
await_answers() { must wait_for answered $(($(<$COUNTERS/cm_rx_duplicates/rtu) + $1)); }

now_ms() { NOW=$((${EPOCHREALTIME/./} / 1000)); }

# both_ended REASON [quiet]: with "quiet", BEGAN follows the last packet from the peer.
both_ended() {
	local packets previous=$NOW
	read -r packets </sys/class/net/eth0/statistics/rx_packets
	now_ms
	[[ ! $2 || $packets == "$PACKETS" ]] || BEGAN=$previous PACKETS=$packets
	[[ $(<"$OUT/watch") == *"$1 ("*"$1 ("* ]]
}

ends_both() {
	check "$1 ends both connections" wait_for both_ended "${@:2}" || return
	now_ms
	check "$1: within 6 s (took $((NOW - BEGAN)) ms)" test $((NOW - BEGAN)) -le 6000
	check "$1: the client has the reason" prints "*$2 * peer $STOCK:$NFS_PORT *" why reason "$2"
	check "$1: the server has the reason" prints "*$2 * local $OURS:$NFS_PORT *" why reason "$2"
	check "$1: neither is listed as connected" wait_for connections 0
}

as_ours() {
	put 1000 $SYSCTL/keepalive_ms
	# A reboot that outlasts the probes is a power-off, so the first mounts get enough.
	put 100 $SYSCTL/keepalive_probes
	hawser watch >"$OUT/watch" &
	meet serving
	must nfs_mount 3 $STOCK
	meet mounted
	put 3 $SYSCTL/keepalive_probes
	check "stock answers a ping" prints "$STOCK from $OURS * time *" ping $STOCK
	echo "# $OUTPUT"
	check "and over IPv6" prints "fd77::2 from fd77::1 * time *" ping fd77::2
	victim rping -c -a $STOCK
	must wait_for connections 3
	meet pinging
	meet frozen
	await_answers 30
	check "a stopped server ends nothing in ten intervals" connections 3
	end_victims
	meet outlived

	meet unplugged
	meet rebooted
	check "the connections have outlasted the reboot" connections 2
	now_ms
	BEGAN=$NOW
	meet returning
	ends_both "a reboot" peer-restarted
	meet noticed

	check "the mount works again" touch "$MOUNT/file"
	meet "mounted again"
	must wait_for connections 2
	await_answers 4
	meet trusted
	now_ms
	ends_both "a power-off" peer-unreachable quiet
	check "and a ping fails" answers 3 "* reason *-silent *" ping $STOCK
	meet "noticed again"
	put 0 $SYSCTL/keepalive_ms
}

trap 'umount -i -q -f "$MOUNT"; nfs_stop; umount "$PEER"' EXIT
must modprobe sch_netem
join_peer
nfs_serve
"as_$CM"
check "the mount is taken down" umount -i -f "$MOUNT"
meet finished
