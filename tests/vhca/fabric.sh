# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034,SC2119,SC2120
#
# The virtual InfiniBand fabric, for a guest script that has tests/guest/lib.sh.
#
#   namespace  device  P_Key 0xffff              P_Key 0x8001
#   initial    vhca0   ib0 10.88.0.1 fd88:0::1   ib0.8001 10.88.1.1 fd88:1::1
#   far        vhca1   ib1 10.88.0.2 fd88:0::2   ib1.8001 10.88.1.2 fd88:1::2
#
# Both devices are visible in both namespaces.

NEAR_GID=fe80::248:5700:0:1
FAR_GID=fe80::248:5700:0:2
SWITCHES=/sys/kernel/debug/vhca
OPENSM_DIR=/run/opensm

in_far() { nsenter --net=/run/netns/far "$@"; }

port_is_active() { [[ $(<"/sys/class/infiniband/$1/ports/1/state") == *ACTIVE ]]; }

# IPoIB has a carrier once the subnet administrator let it join its group.
has_carrier() { [[ $(ip "$@") != *NO-CARRIER* ]]; }

# Paths with QoS class 32 get SL 3. Sets OPENSM_PID.
start_opensm() {
	mkdir -p "$OPENSM_DIR"
	cat >"$OPENSM_DIR/partitions" <<-EOF
		Default=0x7fff, ipoib : ALL=full;
		Second=0x0001, ipoib : ALL=full;
	EOF
	cat >"$OPENSM_DIR/qos" <<-EOF
		qos-levels
		qos-level
		name: DEFAULT
		sl: 0
		end-qos-level
		qos-level
		name: Marked
		sl: 3
		end-qos-level
		end-qos-levels
		qos-match-rules
		qos-match-rule
		qos-class: 32
		qos-level-name: Marked
		end-qos-match-rule
		end-qos-match-rules
	EOF
	# Without periodic sweeps, a management packet that is late in a slow
	# guest cannot make it drop a port in the middle of a test.
	OSM_CACHE_DIR=$OPENSM_DIR OSM_TMP_DIR=$OPENSM_DIR \
		opensm --guid 0x0248570000000001 --sweep 0 --timeout 5000 \
		--Pconfig "$OPENSM_DIR/partitions" --qos --qos_policy_file "$OPENSM_DIR/qos" \
		--log_file "$OPENSM_DIR/log" </dev/null >"$OPENSM_DIR/output" 2>&1 &
	OPENSM_PID=$!
}

stop_opensm() {
	{ kill -KILL "$OPENSM_PID" && wait "$OPENSM_PID"; } 2>/dev/null
	return 0
}

# configure_ipoib INTERFACE HOST: prints commands for ip -batch.
configure_ipoib() {
	cat <<-EOF
		link set lo up
		link add link $1 name $1.8001 type ipoib pkey 0x8001
		link set $1 up
		link set $1.8001 up
		address add 10.88.0.$2/24 dev $1
		address add 10.88.1.$2/24 dev $1.8001
		address add fd88:0::$2/64 dev $1 nodad
		address add fd88:1::$2/64 dev $1.8001 nodad
	EOF
}

# Returns once IPv4 and IPv6 cross both partitions. Sets IBDEV, NETDEV, ADDR4
# and ADDR6 for the near end, as setup_device does.
setup_fabric() {
	local address
	IBDEV=vhca0 NETDEV=ib0 ADDR4=10.88.0.1 ADDR6=fd88::1
	[[ -d /sys/module/rdma_ucm ]] || load_cm
	must modprobe -a vhca ib_umad
	start_opensm
	must modprobe ib_ipoib send_queue_size=64 recv_queue_size=64
	must ip -batch - <<<$'netns add far\nlink set ib1 netns far'
	must wait_for port_is_active vhca0
	must wait_for port_is_active vhca1
	must ip -batch - <<<"$(configure_ipoib ib0 1)"
	must ip -n far -batch - <<<"$(configure_ipoib ib1 2)"
	must wait_for has_carrier link show type ipoib
	must wait_for has_carrier -n far link show type ipoib
	for address in 10.88.{0,1}.2 fd88:{0,1}::2; do
		must wait_for /busybox ping -q -c 1 -W 1 "$address" >/dev/null
	done
}

fabric_is_quiet() {
	echo 0 >"$SWITCHES/matched"
	/busybox usleep 300000
	(($(<"$SWITCHES/matched") == 0))
}

# Removal waits for ib_sa to leave every group, which takes half a minute
# unless the subnet administrator is there to answer.
teardown_fabric() {
	[[ -d /sys/module/vhca ]] || return 0
	set_switches
	rmmod ib_ipoib
	ip netns delete far
	wait_for fabric_is_quiet
	stop_opensm
	must rmmod vhca
}

# set_switches [NAME=VALUE...]: the others return to 0. Name the filter first.
set_switches() {
	local setting
	for setting in {drop,duplicate,delay_ms,hold,flush,class,method,attribute}=0 "$@" matched=0; do
		echo "${setting#*=}" >"$SWITCHES/${setting%=*}"
	done
}

# Prints in hexadecimal, one a line, the packets matched since set_switches.
captured_packets() {
	local count
	read -r count <"$SWITCHES/matched"
	((count)) && /busybox xxd -p -c 256 -l $((count * 256)) "$SWITCHES/captured"
}
