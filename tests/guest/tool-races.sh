#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The tool's commands race with ids, owners, namespaces and a device that come
# and go. The judge is mostly the debug kernel.
#
# runs: debug ours rxe
# cpus: 2

. tests/guest/lib-why.sh

# keep_on COMMAND...
keep_on() { until [[ -e $TMPDIR/stop ]]; do "$@"; done >>"$TMPDIR/$1" 2>&1; }

connections() {
	actor <<-EOF
		0 new, bind $ADDR4 7000, listen 9
		x20 2 new, resolve $ADDR4 7000, route, connect, 0 event, 1 accept, 2 event, confirm, 1 event, 1 close, 2 close
		x9 2 close, 1 close, 2 new, resolve $ADDR4 7000, route, connect, 0 event, 1 accept, 2 event, confirm
	EOF
}

failures() { unshare --net actor <<<$'x9 0 new, resolve 10.55.0.1 1\n0 new, bind 0.0.0.0 1, listen 1'; }
questions() { hawser -a list; hawser -a why; hawser -a stats prometheus; hawser route 10.77.0.2; }
killings() { hawser kill all; }

has_raced() {
	/busybox grep -qs 'state connected' "$TMPDIR/killings" &&
		/busybox grep -qs 'peer .*:7000' "$TMPDIR/questions" &&
		/busybox grep -qs ENETUNREACH "$TMPDIR/failures"
}

setup_device
hawser -a watch >"$TMPDIR/watch" 2>&1 &
VICTIMS+=($!)
racers=()
for racer in connections failures questions killings; do
	keep_on $racer &
	racers+=($!)
done
check "connections are listed and killed in passing" wait_for has_raced
check "the device is removed meanwhile" rdma link delete "$IBDEV"
: >"$TMPDIR/stop"
# One may be waiting for an event that the device took with it.
stop_actors() { pkill -x actor; has_ended "${racers[0]}"; }
must wait_for stop_actors
wait "${racers[@]}"

check "the watcher saw it" /busybox grep -q "failure killed" "$TMPDIR/watch"
check "no id is left" eventually prints "" list
tool stats
check "nor counted" test "${OUTPUT/now [1-9]/}" = "$OUTPUT"
