# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Evidence, on the virtual fabric, that a consumer's data crosses RC connections
# which it made with ib_cm. Counts are since the last start_counting.

. tests/fixtures/vhca/fabric.sh
. tests/guest/lib-workloads.sh

# shellcheck disable=SC2034
DATA_BYTES=$((DATA_BLOCKS * 128 * 1024))
declare -A COUNTS

start_counting() {
	local file
	for file in /sys/class/infiniband/vhca[01]/ports/1/cm_[rt]x_msgs/{req,rep,rtu,rej,dreq,drep} \
		"$SWITCHES"/rc_*; do
		read -r "COUNTS[$file]" <"$file"
	done
}

# has_grown FILE [LEAST]
has_grown() {
	local count
	read -r count <"$1" && ((count - ${COUNTS[$1]} >= ${2:-1}))
}

# has_sent DEVICE MESSAGE [LEAST]
has_sent() { has_grown "/sys/class/infiniband/$1/ports/1/cm_tx_msgs/$2" "$3"; }

# has_received DEVICE MESSAGE [LEAST]
has_received() { has_grown "/sys/class/infiniband/$1/ports/1/cm_rx_msgs/$2" "$3"; }

# has_crossed FROM TO MESSAGE [LEAST]
has_crossed() { has_sent "$1" "$3" "$4" && has_received "$2" "$3" "$4"; }

# has_connected ACTIVE PASSIVE [LEAST]
has_connected() {
	has_crossed "$1" "$2" req "$3" && has_crossed "$2" "$1" rep "$3" &&
		has_crossed "$1" "$2" rtu "$3"
}

# has_disconnected FROM TO
has_disconnected() { has_crossed "$1" "$2" dreq && has_crossed "$2" "$1" drep; }

# rc_moved sent|written|read BYTES: at least that many, by that kind of work request.
rc_moved() { has_grown "$SWITCHES/rc_$1" "$2"; }

# has_rc_qps DEVICE MODULE COUNT: that many are ready to send.
has_rc_qps() {
	local line count=0
	while read -r line; do
		[[ $line != "link $1/"*" type RC state RTS "*"comm [$2]"* ]] || ((++count))
	done < <(rdma resource show qp)
	((count == $3))
}

no_rc_qps() { [[ $(rdma resource show qp) != *" type RC "* ]]; }

# check_rc NAME COMMAND...: a check that shows the counts and the QPs if it fails.
check_rc() {
	local file count
	check "$@" && return
	for file in "${!COUNTS[@]}"; do
		read -r count <"$file" && ((count != ${COUNTS[$file]})) &&
			echo "# $file grew by $((count - ${COUNTS[$file]}))"
	done | sort
	rdma resource show qp | sed 's/^/# /'
	return 1
}
