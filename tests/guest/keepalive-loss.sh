#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Ten minutes of 5% loss each way end no idle connection with a stock guest, whose server
# is stopped. Half have the keepalive that the manual recommends, and half one of a second.
#
# full: distro mixed rxe
# timeout: 800

. tests/guest/lib-why.sh
. tests/guest/lib-peer.sh

EACH_WAY=20 LOSS_SECONDS=600
OWN=10.77.0.${HOST[$CM]} OTHER=10.77.0.$((3 - HOST[$CM]))
COUNTERS=/sys/class/infiniband/rxe0/ports/1

probes_sent() { cat $COUNTERS/cm_tx_msgs/rep; }
probes_answered() { cat $COUNTERS/cm_rx_duplicates/rtu; }
connections() { rdma resource show cm_id | grep -c 'state CONNECT '; }
all_connected() { [[ $(connections) == $((2 * EACH_WAY)) ]]; }

trap 'tc qdisc delete dev eth0 root; umount "$PEER"' EXIT
must modprobe sch_netem
join_peer
interval=()
if [[ $CM == ours ]]; then
	put 5000 /proc/sys/net/rdma_cm/keepalive_ms
	interval=(1000)
	mark
fi

hold=(env PYTHONPATH=tests/lib DEVICE="$DEVICE" /usr/bin/python3 -BS
	tests/liveness/hold_connections.py)
victim "${hold[@]}" serve "$OWN" $EACH_WAY "${interval[@]}"
SERVER=$VICTIM
must wait_for listening 7300
meet listening
victim "${hold[@]}" connect "$OTHER" $EACH_WAY "${interval[@]}"
must wait_for all_connected
meet connected

[[ $CM == ours ]] || must freeze "$SERVER"
must tc qdisc add dev eth0 root netem loss 5%
meet lossy
asked=$(probes_sent) answered=$(probes_answered)
sleep $LOSS_SECONDS
check "all $((2 * EACH_WAY)) connections are left" all_connected
if [[ $CM == ours ]]; then
	asked=$(($(probes_sent) - asked)) answered=$(($(probes_answered) - answered))
	check "probes were lost ($answered of $asked answered)" \
		test "$answered" -gt $((10 * LOSS_SECONDS)) -a $((100 * answered / asked)) -lt 93
	blames_nobody "no failure was recorded"
	put 0 /proc/sys/net/rdma_cm/keepalive_ms
fi
meet finished
must tc qdisc change dev eth0 root netem loss 0%
end_victims
