#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Programs and kernel consumers act at random on rxe, siw and the virtual fabric at
# once, with keepalive, while the network and the rules change under them, addresses move, and
# messages of every kind are forged. Each round has its own seed, and ends with the removal of
# every device under load and the unloading of the modules.
#
# runs: debug ours none
# full: kcsan ours none
# cpus: 2
# boot: own

. tests/guest/lib-options.sh
. tests/guest/lib-torture.sh

ROUND_SECONDS=$((DURATION > 240 ? 240 : DURATION ? DURATION : 25))
ACTORS=/sys/kernel/debug/hawser_torture
# Nobody has the two that end in 77.
HOSTS=(10.77.0.{1,2,2,77} 10.79.0.{1,2} fd79::2 10.88.0.{1,2,2,77} 10.88.1.2 fd88::1
	10.80.0.1 10.81.0.1 10.82.0.{1,1,1,9} 127.0.0.1 ::1)
FLOATING=10.82.0.1/24
KINDS=(req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr)
declare -A TOTAL PLUGGER

# Besides the cable and the fabric: siw from "wire0" here to "wire1" in "far", and the
# bond and "plug", whose devices come and go.
build_site() {
	load_cm
	must modprobe -a hawser_puppet hawser_torture siw macvlan sch_netem
	must modprobe bonding max_bonds=0
	must modprobe dummy numdummies=0
	must sysctl -q net.rdma_cm.response_timeout_ms=512 net.rdma_cm.retries=2 \
		net.ipv4.tcp_syn_retries=1
	cable_two_devices
	setup_fabric
	if [[ $IB_CM == ours ]]; then
		must sysctl -q net.rdma_cm.keepalive_ms=400 net.rdma_cm.keepalive_probes=1
		must in_far sysctl -q net.rdma_cm.keepalive_ms=200 net.rdma_cm.keepalive_probes=2
	fi
	name_umad_files
	must ip -batch - <<-EOF
		link add wire0 up type veth peer wire1 netns far
		address add 10.79.0.1/24 dev wire0
		address add fd79::1/64 dev wire0 nodad
		link add bond type bond mode active-backup fail_over_mac active miimon 100
		link add leg1 master bond type dummy
		link add leg2 master bond type dummy
		link set bond up
		address add 10.80.0.1/24 dev bond
		link add plug up type dummy
		address add 10.81.0.1/24 dev plug
		address add $FLOATING dev near
	EOF
	AFLOAT_ON=near
	must ip -n far -batch - <<-EOF
		link set wire1 up
		address add 10.79.0.2/24 dev wire1
		address add fd79::2/64 dev wire1 nodad
	EOF
	must in_far sysctl -q net.ipv4.tcp_syn_retries=1
	must rdma link add siw0 type siw netdev wire0
	must in_far rdma link add siw1 type siw netdev wire1
}

# Not in a subshell, where RANDOM would leave its sequence.
pick() {
	shift $((RANDOM % $#))
	PICK=$1
}

# replug NAME TYPE INTERFACE: meanwhile, as a removal waits for those who have a QP.
replug() {
	! kill -0 "${PLUGGER[$1]}" || return
	{ rdma link add "$1" type "$2" netdev "$3" || rdma link delete "$1"; } &
	PLUGGER[$1]=$!
}

# A container on the bond and the fabric. Its veth shows whether it is still there.
renew_box() {
	if [[ -e /run/netns/box ]]; then
		ip netns delete box
		return
	fi
	((++BOXES))
	ip -batch - <<-EOF
		netns add box
		link add box$BOXES type veth peer lifeline netns box
		link add link bond name inner netns box type macvlan
	EOF
	ip -n box -batch - <<-EOF
		link set lo up
		link set inner up
		address add 10.80.0.$((BOXES % 200 + 2))/24 dev inner
	EOF
}

# Few of these refuse a connection, or the round would get nowhere.
change_the_rules() {
	pick "in limit 40 per-peer" "out limit 60" "in from 10.79.0.0/24 port 7411 deny" \
		"out to 127.0.0.1 port 7411 deny" "out set source-port stable dscp 10" \
		"out set wire-ports 50000-50003 mtu 512 response-timeout 1s force" \
		"in set rnr-timer 1ms dscp 26 backlog 16" "out uid 0 cgroup / to ::/0 log" \
		"in port 7410 set keepalive 100ms keepalive-probes 1" "out port 7411 set keepalive off"
	case $((RANDOM % 8)) in
	0) hawser rule flush ;;
	1) hawser rule save | hawser rule load - ;;
	*)
		# shellcheck disable=SC2086
		hawser rule delete $PICK || hawser rule add pref $((RANDOM + 1)) $PICK
		;;
	esac && ((++TOTAL[rules]))
}

# Listeners follow it. It is away for a moment, or for a while, or in two places at once.
move_the_address() {
	local leave="address delete $FLOATING dev $AFLOAT_ON" arrive
	pick near far bond plug wire0 ib0
	arrive="address add $FLOATING dev $PICK"
	AFLOAT_ON=$PICK
	pick "$leave" "$leave"$'\n'"$arrive" "$leave"$'\n'"$arrive" "$arrive"$'\n'"$leave"
	ip -force -batch - <<<"$PICK"
	((++TOTAL[moves]))
}

# For long enough that keepalive gives up.
lose_everything() {
	set_switches class=7 drop=10000
	tc qdisc replace dev near root netem loss 100%
	/busybox usleep 1200000
	tc qdisc delete dev near root
	set_switches
}

upset_the_network() {
	change_the_rules
	((RANDOM % 3)) || move_the_address
	case $((RANDOM % 17)) in
	0 | 1) replug rxe2 rxe bond ;;
	2 | 3) replug siw2 siw plug ;;
	4) renew_box ;;
	5)
		pick "${HOSTS[@]}"
		hawser ping "$PICK" timeout 300ms && ((++TOTAL[pings]))
		;;
	6) ip route add 10.82.0.9 via 10.79.0.2 || ip route delete 10.82.0.9 ;;
	7)
		pick leg1 leg2
		ip link set bond type bond active_slave "$PICK"
		;;
	8)
		pick "10.80.0.1 dev bond" "10.77.0.1 dev near" "10.77.0.77 dev near"
		# shellcheck disable=SC2086
		ip neighbour replace $PICK lladdr "02:00:00:00:00:0$((RANDOM % 2))" nud stale
		;;
	9)
		pick near far wire0
		tc qdisc replace dev "$PICK" root netem loss $((RANDOM % 2 * 20))% \
			duplicate $((RANDOM % 2 * 20))% delay $((RANDOM % 3 * 50))ms
		;;
	10 | 11)
		pick drop=3 duplicate=9 delay_ms=300 "duplicate=9 delay_ms=900" drop=0 \
			"attribute=0x10 flush=1" "attribute=0x15 flush=1"
		# Half of the time it hits one kind of message alone, and so puts them out of order.
		# shellcheck disable=SC2086
		set_switches class=$((RANDOM % 4 ? 7 : 3)) \
			attribute=$((RANDOM % 2 ? 0 : 0x10 + RANDOM % ${#KINDS[@]})) $PICK
		;;
	12) hawser kill port $((7410 + RANDOM % 2)) ;;
	13) hawser list && hawser why ;;
	14) rdma -d resource show cm_id ;;
	15) ip -batch - <<<$'link set plug down\nlink set plug up\nneighbour flush dev wire0' ;;
	16) lose_everything ;;
	esac
}

no_actors() { (($(<$ACTORS/live) == 0)); }
no_boxes() { ! compgen -G '/sys/class/net/box*' >/dev/null; }

stop_crowd() {
	local name count
	kill "$CROWD"
	must wait "$CROWD"
	while read -r name count; do
		((TOTAL[$name] += count))
	done <"$TMPDIR/crowd"
}

count_messages() {
	local kind port name count
	for port in /sys/class/infiniband/{rxe,vhca}[01]/ports/1; do
		for kind in "${KINDS[@]}"; do
			read -r count <"$port/cm_rx_msgs/$kind"
			name=received_$kind
			((TOTAL[$name] += count))
			read -r count <"$port/cm_rx_duplicates/$kind"
			((TOTAL[duplicates] += count))
		done
	done
}

remove_devices() {
	local device
	count_messages
	((!${#PLUGGER[@]})) || wait "${PLUGGER[@]}"
	PLUGGER=()
	for device in rxe0 siw1 rxe1 siw0; do
		must rdma link delete $device
	done
	rdma link delete rxe2 2>/dev/null
	rdma link delete siw2 2>/dev/null
	set_switches
	must rmmod ib_ipoib
	must rmmod vhca
	stop_opensm
}

clear_site() {
	local name
	for name in infiniband roce iwarp awaited; do
		((TOTAL[$name] += $(<$ACTORS/$name)))
	done
	((TOTAL[kernel_events] += $(<$ACTORS/events)))
	restore_rules
	trap - EXIT
	must ip -all netns delete
	must wait_for no_boxes
	must ip -batch - <<<$'link delete near\nlink delete bond\nlink delete leg1'
	must ip -batch - <<<$'link delete leg2\nlink delete plug'
	ip route delete 10.82.0.9 2>/dev/null
	must wait_for not test -e /sys/class/net/wire0
	must rmmod hawser_torture hawser_puppet
	must wait_for rmmod rdma_ucm
	must rmmod rdma_cm
	must wait_for rmmod iw_cm
	must rmmod ib_cm hawser_addr
}

round() {
	local end watchers heckler
	echo "# seed $1"
	RANDOM=$1
	build_site
	hawser watch >/dev/null 2>&1 &
	watchers=($!)
	nice torture_crowd "$1" "${HOSTS[@]}" >"$TMPDIR/crowd" &
	CROWD=$!
	if [[ $IB_CM == ours ]]; then
		torture_heckler "$1" &
		heckler=$!
		hawser watch messages >/dev/null 2>&1 &
		watchers+=($!)
	fi
	for ((end = SECONDS + ROUND_SECONDS; SECONDS < end; TOTAL[upsets]++)); do
		upset_the_network >/dev/null 2>&1
		/busybox usleep 300000
		((SECONDS >= end - ROUND_SECONDS / 2 && ${#watchers[@]})) || continue
		kill "${watchers[@]}" 2>/dev/null
		watchers=()
		lose_everything
	done
	((TOTAL[seconds] += ROUND_SECONDS))
	# Removal would end every wait, so every other round first lets them run out.
	if (($1 % 2)); then
		remove_devices
		stop_crowd
	else
		stop_crowd
		must wait_for -t 100 no_actors
		remove_devices
	fi
	[[ ! $heckler ]] || { must kill $heckler; wait $heckler 2>/dev/null; }
	must wait_for no_actors
	check_eq "seed $1 leaves no id" "" "$(hawser list | tail -n +2)"
	clear_site
}

if [[ $KERNEL == kcsan ]]; then
	((DURATION /= 15))
	# An emulated processor gets little done in the usual 80 microseconds.
	echo 2000 >/sys/module/kcsan/parameters/udelay_task
fi
# shellcheck disable=SC2153
for ((seed = SEED; seed == SEED || SECONDS < DURATION; seed++)); do
	round $seed
done
load_cm
for name in "${!TOTAL[@]}"; do
	echo "# $name ${TOTAL[$name]}"
done | sort
check_eq "each program's events were legal" 0 "${TOTAL[illegal]}"
for name in established joined migrated killed infiniband roce iwarp awaited rules; do
	check "it got as far as $name" test "${TOTAL[$name]}" -gt 0
done
if [[ $IB_CM == ours ]]; then
	for name in "${KINDS[@]/#/received_}" duplicates; do
		((TOTAL[$name])) || missing+=" $name"
	done
	check_eq "messages of every kind came, and some twice" "" "$missing"
	# A few rounds have too few outages to be sure of it.
	((DURATION < 900)) || check "keepalive gave up on a peer" test "${TOTAL[given_up]}" -gt 0
fi
if [[ $KERNEL == kcsan ]]; then
	check "KCSAN watched" /busybox grep '^setup_watchpoints: [1-9]' /sys/kernel/debug/kcsan
fi
