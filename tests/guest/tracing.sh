#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The tracepoints follow each id of an rping through its life.
#
# runs: distro ours rxe

. tests/guest/lib-workloads.sh

TRACING=/sys/kernel/tracing

# life_of PATTERN: the states that the ids with these addresses moved to.
life_of() { sed -n "s/.*hawser_state: .*$1.* -> //p" $TRACING/trace | xargs; }

setup_device
must mount -t tracefs none $TRACING
trap 'echo 0 >$TRACING/events/hawser/enable; umount $TRACING' EXIT
put 1 $TRACING/events/hawser/enable

must rping_pair "$ADDR4" "$ADDR4"
must wait_for no_ids
here="\[::ffff:$ADDR4\]"

check_eq "the client's states are traced" \
	"addr-query addr-known route-query route-known connecting responded connected" \
	"$(life_of "dst=$here:7174" | cut -d' ' -f1-7)"
check_eq "the listener's" "bound listening dying" "$(life_of "src=$here:7174 dst=[^ ]*:0")"
check_eq "the accepted id's" "requested accepting connected" \
	"$(life_of "src=$here:7174 dst=$here:" | cut -d' ' -f1-3)"
check "so are events" grep -q "hawser_event: .*:7174 .* connect request, status 0" $TRACING/trace
