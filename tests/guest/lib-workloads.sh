# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Running other people's programs, and knowing that they did something.

# An address as it is written before a port.
bracketed() {
	if [[ $1 == *:* ]]; then echo "[$1]"; else echo "$1"; fi
}

# says COUNT PATTERN COMMAND...: it succeeds, and COUNT lines of its output match.
says() {
	local count=$1 pattern=$2 output status line found=0
	shift 2
	output=$(timeout --foreground $((60 * SLOWNESS)) "$@" 2>&1)
	status=$?
	while IFS= read -r line; do
		[[ ! $line =~ $pattern ]] || ((++found))
	done <<<"$output"
	((status == 0 && found == count)) && return
	printf '%s\n' "# $*: status $status, $found of $count lines match '$pattern':" "$output"
	return 1
}

# A prefix for a program that loses a race against its peer unless it is held back:
# it pauses after each command to the connection manager.
# shellcheck disable=SC2034
HELD_BACK=(strace -f -o /dev/null -P /dev/infiniband/rdma_cm -e trace=write
	-e "inject=write:delay_exit=$((50000 * SLOWNESS))")

has_tcp_listener() { [[ $(ss -Htln "sport = $1") ]]; }

has_ended() { ! kill -0 "$1" 2>/dev/null; }

serving_or_ended() { listening "$1" || has_ended "$2"; }

# pair PORT SERVER... -- CLIENT...: both succeed, the client starting once the server listens.
pair() {
	local port=$1 server=() pid status
	shift
	while [[ $1 != -- ]]; do
		server+=("$1")
		shift
	done
	shift
	# In a process group of its own, to be ended as a whole.
	set -m
	"${server[@]}" &
	pid=$!
	set +m
	wait_for serving_or_ended "$port" $pid && ! has_ended $pid && "$@"
	status=$?
	((status == 0)) || kill -KILL -- -$pid 2>/dev/null
	wait $pid && ((status == 0))
}

# rping_pair LISTEN_ADDRESS CONNECT_ADDRESS [OPTION...]
rping_pair() {
	pair 7174 says 3 'server ping data: rdma-ping' rping -s -a "$1" -C 3 -vV "${@:3}" -- \
		rping_client "$2" "${@:3}"
}

rping_client() { says 3 '^ping data: rdma-ping' rping -c -a "$1" -C 3 -vV "${@:2}"; }

# connections_to PORT: the source address of each id that is connected to it.
connections_to() {
	local line
	while read -r line; do
		[[ ! $line =~ state\ CONNECT\ .*src-addr\ ([^ ]+)\ dst-addr\ [^\ ]*:$1$ ]] ||
			echo "${BASH_REMATCH[1]}"
	done < <(rdma resource show cm_id)
}

connected_to() { [[ $(connections_to "$1") ]]; }

# reconnected PORT BEFORE: there are connections, and not those that there were.
reconnected() {
	local now
	now=$(connections_to "$1")
	[[ $now && $now != "$2" ]]
}

no_ids() { [[ ! $(rdma resource show cm_id) ]]; }

only_listeners() { ! rdma resource show cm_id | grep -qv 'state LISTEN'; }

# libfabric needs this link, which nothing has made because the packages were only unpacked.
link_psm() {
	must ln -s /usr/lib/libpsm1/libpsm_infinipath.so.1.* "$TMPDIR/libpsm_infinipath.so.1"
	export LD_LIBRARY_PATH=$TMPDIR
}

DATA=$TMPDIR/data
DATA_BLOCKS=$((8 / SLOWNESS))

new_data() { must dd if=/dev/urandom of="$DATA" bs=128K count=$DATA_BLOCKS status=none; }

# Direct I/O, or the page cache would answer.
write_data() {
	new_data
	dd if="$DATA" of="$1" bs=128K oflag=direct conv=fsync,notrunc status=none
}

holds_data() {
	[[ $(dd if="$1" bs=128K count=$DATA_BLOCKS iflag=direct status=none | md5sum) == \
		"$(md5sum <"$DATA")" ]]
}

round_trip() { write_data "$1" && holds_data "$1"; }

# put VALUE FILE: set an attribute in sysfs or configfs.
put() { echo "$1" >"$2" || die "set-up: writing $1 to $2"; }
