# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# In a guest: the network, the change between stock's modules and ours, and the
# loads that need more than bench_load. Figures go to /out/samples.

. tests/guest/lib-workloads.sh
. tests/guest/lib-nvme.sh

SAMPLES=/out/samples
# An idle guest's clock leaps while the host is slow to read a file.
export SLOWNESS=1000

quietly() { "$@" >/dev/null; }

prepare() {
	setup_device rxe 0
	# Nothing answers on this link, and a silent peer is waited for for good.
	must quietly sysctl net.ipv4.neigh.net0.retrans_time_ms=100000000 \
		net.ipv4.neigh.default.gc_thresh{1,2,3}=8192 kernel.{hung_task_timeout_secs,watchdog}=0
	must ip -batch - <<-EOF
		link set net0 arp on
		route add 10.78.0.0/16 dev net0
		neighbour add 10.77.0.200 lladdr 02:00:00:00:00:01 dev net0 nud permanent
		route add 10.79.0.0/16 via 10.77.0.200
	EOF
}

# use stock|ours|fallback BUILD_IDS
use() {
	local -A from=([stock]=$MODULE_DIR/kernel/drivers/infiniband/core [ours]=$MODULE_DIR/updates)
	local module lower=stock
	[[ $1 != ours ]] || lower=ours
	SIDE=${1/fallback/ours}
	for module in hawser_bench nvme_rdma nvmet_rdma rdma_ucm rdma_cm iw_cm ib_cm hawser_addr; do
		[[ ! -d /sys/module/$module ]] || must wait_for /busybox rmmod $module
	done
	[[ $SIDE != ours ]] || must insmod "${from[ours]}/hawser_addr.ko"
	must insmod "${from[$lower]}/ib_cm.ko"
	for module in iw_cm rdma_cm rdma_ucm; do
		must insmod "${from[$SIDE]}/$module.ko"
	done
	CM=$SIDE IB_CM=$lower BUILD_IDS=$2 load_cm
	must insmod "${from[ours]}/hawser_bench.ko"
	echo "side $SIDE" >>$SAMPLES
}

# The addresses of the functions that have run since the last use.
keep_symbols() {
	/busybox cat /proc/kallsyms >/run/symbols
	/busybox cp /run/symbols /out/symbols
}

# finished JOB
finished() { echo "job $1" >>$SAMPLES; }

load() { must bench_load "$@" >>$SAMPLES; }

# on_siw COMMAND...: the other loads must not find a second device.
on_siw() {
	(setup_device siw 1 && "$@") || exit
	must rdma link delete siw1
	must ip link delete net1
}

# on_cable COMMAND...: with an rxe device whose link has a far end, and default ARP timers.
on_cable() {
	must modprobe veth
	must ip -batch - <<-EOF
		link add near address 02:00:00:00:00:02 type veth peer far
		address add 10.80.0.1/16 dev near
		address add 10.80.0.2/16 dev near
		link set near up
		link set far up
	EOF
	add_rdma_link rxe rxe2 near
	must wait_for has_gid rxe2 ':ffff:0a50:0002'
	"$@"
	must rdma link delete rxe2
	must ip link delete near
}

# own_addresses COUNT: so many consecutive ones, each of which is a peer to ib_cm.
own_addresses() {
	local host last
	for ((host = 2; host <= $1; host++)); do
		echo "address add 10.77.0.$host/24 dev net0"
	done | must ip -batch -
	printf -v last ':ffff:0a4d:%04x' "$1"
	must wait_for /busybox grep -qs "$last" "/sys/class/infiniband/rxe0/ports/1/gids/"{0..47}
}

live() {
	own_addresses 8
	load live "$@"
}

# keepalive COUNT: with 32 peers, whose rates add up to more than the device's.
keepalive() {
	own_addresses 32
	must quietly sysctl net.rdma_cm.keepalive_ms=5000
	load keepalive "$1" 32
}

# rules COUNT...: the cost of a connection beside so many rules. The last four of them
# match it, and make it take every step that a rule can ask for but logging.
rules() {
	local count
	for count; do
		/busybox awk -v count=$((count - 4)) -f tests/rules/many.awk >/run/rules
		((!count)) || printf '%s\n' "in port 7000 limit 100000 per-peer" "in set rnr-timer 1ms" \
			"out port 7000 allow" "out set dscp 10 wire-ports 50000-50003" >>/run/rules
		must hawser rule load /run/rules
		must bench_load connect-kernel >/run/window
		/busybox sed "s/^window connect-kernel 0 /window rules $count /" /run/window >>$SAMPLES
	done
	must hawser rule flush
}

# How long a message takes whose receive is posted 2 ms late. Only ours can have the rule.
late_receive() {
	local elapsed
	[[ $SIDE != ours ]] || must hawser rule add in owner late_receiver set rnr-timer 1ms
	read -r _ _ elapsed < <(late_receiver "$ADDR4" 7001) || die late_receiver
	echo "time rnr 0 $elapsed" >>$SAMPLES
	[[ $SIDE != ours ]] || must hawser rule flush
}

nvme_controllers() {
	local options="transport=rdma,traddr=$ADDR4,trsvcid=$NVME_PORT,nqn=$NQN"
	local controller modprobe
	nvme_serve "$ADDR4"
	# Once the first has loaded what it needs, the others need not each run modprobe.
	must nvme_connect "$ADDR4"
	modprobe=$(</proc/sys/kernel/modprobe)
	put "" /proc/sys/kernel/modprobe
	load nvme "$1" 32 "$options,nr_io_queues=1,queue_size=16,keep_alive_tmo=0,duplicate_connect"
	put "$modprobe" /proc/sys/kernel/modprobe
	for controller in /sys/class/nvme/nvme*; do
		echo 1 >"$controller/delete_controller" &
	done
	wait
	nvme_stop
}

# cmtime DEVICE THREADS CONNECTIONS: the time of a full connect by the client's own
# report, with QPs and then without. iWARP cannot connect without one, so on siw
# cmtime fails after its first report.
cmtime() {
	local options=(-b "$ADDR4" -C "$ADDR4" -n "$2" -c "$3") kind=$1 first second total
	# ib_cm takes a QP number that both ends have made up for a stale connection.
	"$CMTIME" "${options[@]}" -q 100000 -L >/dev/null &
	until [[ $(</proc/net/tcp) == *":1D2F 00000000:0000 0A"* ]]; do
		must kill -0 $!
		/busybox usleep 20000
	done
	"$CMTIME" "${options[@]}" -q 200000 >/run/cmtime || [[ $1 == siw ]] || die cmtime
	kill $! 2>/dev/null
	wait $!
	while read -r first second _ total _; do
		[[ "$first $second" == "full connect" ]] || continue
		echo "time cmtime-$kind $2 $((total * 1000 / $3))" >>$SAMPLES
		kind=$1-noqp
	done </run/cmtime
	[[ $kind != "$1" ]] || die "cmtime made no report"
	# Until the connections have left timewait.
	/busybox sleep 1
}
