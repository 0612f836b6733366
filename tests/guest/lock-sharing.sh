#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Which of our locks lock_stat sees while two pairs of programs connect at once.
# It tells only classes apart, so each must be listed here with what it belongs to.
#
# runs: debug ours rxe
# full: debug ours siw
# cpus: 2

. tests/guest/lib-workloads.sh

CONNECTIONS=12
declare -A BELONGS_TO=(
	['&id->handler_mutex']="an id" ['&id->state_mutex']="an id" ['&id->atomic_lock']="an id"
	['&id->sem']="an id" ['&id->lock']="an id"
	['&iwid->mutex']="an id" ['&iwid->lock']="an id" ['&iwid->changed']="an id"
	['&channel->mutex']="a file" ['&channel->lock']="a file" ['&channel->readers']="a file"
	['&listener->members_lock']="a listener"
	['&hop->lock']="a peer"
	['&port->lock']="a port"
	['&shard->lock']="a processor"
	['&x->wait']="a completion"
)

connect_pair() {
	local options=(-p "$1" -c "$CONNECTIONS" -C 0)
	pair "$1" says 1 '^return status 0' ucmatose "${options[@]}" -- \
		says 1 '^return status 0' ucmatose -s "$ADDR4" "${options[@]}"
}

two_pairs() {
	local other
	connect_pair 7471 &
	other=$!
	connect_pair 7472 && wait $other
}

# Lines of class, acquisitions and contentions. A class is ours if a module holds its name,
# unless it is only a note to lockdep, or the kernel's lock that task_dfl_cgroup() asserts.
our_classes() {
	cat "$MODULE_DIR"/updates/{rdma_cm,iw_cm,rdma_ucm}.ko | tr '\0' '\n' |
		grep -aE '^[]&[a-z0-9_.>-]{4,}$' | grep -ve wait-type-override -e css_set_lock |
		cut -c -37 >"$TMPDIR/names"
	awk 'NR == FNR { ours[$0]; next }
	     NF == 13 && sub(/(#[0-9]+)?(\/[0-9])?(-[RW])?:$/, "", $1) && $1 in ours {
		taken[$1] += $9; waited[$1] += $3
	     }
	     END { for (class in taken) print class, taken[class], waited[class] }' \
		"$TMPDIR/names" "$OUT/lock_stat" | sort
}

setup_device
put 0 /proc/lock_stat
put 1 /proc/sys/kernel/lock_stat
check "two pairs connect at once" two_pairs
must cp /proc/lock_stat "$OUT"

seen=0
while read -r class taken waited; do
	[[ $class != '&id->state_mutex' ]] || seen=$taken
	# Those of a listener's start and end are taken less often than this.
	((taken >= 2 * CONNECTIONS)) || continue
	owner=${BELONGS_TO[$class]:-}
	check "$class, taken $taken times and contended $waited, belongs to ${owner:-whom?}" \
		test "$owner"
done < <(our_classes)
check "lock_stat saw every id" test "$seen" -ge $((4 * CONNECTIONS))
