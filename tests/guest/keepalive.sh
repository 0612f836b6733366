#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Keepalive against scripted RoCE hosts that die, forget or never answer.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-cases.sh
. tests/guest/lib-why.sh

must modprobe -a veth hawser_puppet
must ip -batch - <<-EOF
	link add near type veth peer far
	address add 10.77.0.1/24 dev near
	link set near up
	link set far up
EOF
add_rdma_link rxe rxe0 near

mark
run_cases tests/liveness/keepalive_restarted.py
explains "a forgotten connection is explained" peer-restarted \
	"(ECONNRESET)*10.77.0.200 answers, but no longer knows the connection"
run_cases tests/liveness/keepalive_{settings,silence}.py
explains "a dead host is explained" peer-unreachable \
	"(EHOSTDOWN)*stopped answering keepalive probes" bad-argument wrong-state port-down

answered() { (($(</sys/class/infiniband/rxe0/ports/1/cm_rx_duplicates/rtu) >= $1)); }

# The next probes are an hour away, and must not be waited for.
ADDR4=10.77.0.1
trap 'put 0 /proc/sys/net/rdma_cm/keepalive_ms' EXIT
put 3600000 /proc/sys/net/rdma_cm/keepalive_ms
before=$(</sys/class/infiniband/rxe0/ports/1/cm_rx_duplicates/rtu)
start_actor
act "0 new, bind $ADDR4 7000, listen 1"
actors_connect 7000
check "our own ib_cm answers the probes of both ends" wait_for answered $((before + 2))
check "a device can be removed under them" rdma link delete rxe0
