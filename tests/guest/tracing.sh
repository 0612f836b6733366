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
rping -c -a 10.55.0.1 2>/dev/null
here="\[::ffff:$ADDR4\]"

check_eq "the client's states are traced" \
	"addr-query addr-known route-query route-known connecting responded connected" \
	"$(life_of "dst=$here:7174" | cut -d' ' -f1-7)"
check_eq "the listener's" "bound listening dying" "$(life_of "src=$here:7174 dst=[^ ]*:0 ")"
check_eq "the accepted id's" "requested accepting connected" \
	"$(life_of "src=$here:7174 dst=$here:" | cut -d' ' -f1-3)"
check "so are events" grep -q "hawser_event: .*:7174 .* connect request, status 0" $TRACING/trace
check "and reasons" \
	grep -q "hawser_reason: .* dst=\[::ffff:10.55.0.1\]:7174 .* no-route, status -101" $TRACING/trace

# connected PATTERN: the addresses, QP number and wire port with which that id connected.
connected() { sed -n "/$1/s/.*hawser_state: id=[0-9]* \(.*\) [a-z]* -> connected/\1/p" $TRACING/trace; }

read -r source _ client_qpn wire_port < <(connected "dst=$here:7174")
read -r _ destination server_qpn server_wire_port < <(connected "src=$here:7174")
check_eq "both ends trace the client's address and port" "${source#src=}" "${destination#dst=}"
check "each traces its own QP number" \
	test "${client_qpn#qpn=}" -gt 1 -a "${server_qpn#qpn=}" -gt 1 -a "$client_qpn" != "$server_qpn"
check "the wire port is one of RoCE's" test "${wire_port#*=}" -ge 49152
check_eq "and the same at both ends" "$wire_port" "$server_wire_port"
