#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What list, route, addresses, watch, stats and kill show and do.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

. tests/guest/lib-why.sh

# selects COUNT FILTER...
selects() {
	local lines=()
	tool list "${@:2}"
	[[ ! $OUTPUT ]] || mapfile -t lines <<<"$OUTPUT"
	check_eq "list ${*:2}" "0 $1" "$STATUS ${#lines[@]}" || echo "$OUTPUT"
}

# measured PHASE
measured() { hawser stats all | sed -n "s/^phase $1 count \([0-9]*\).*/\1/p"; }

is_watching() { acts EINVAL "9 command 999" && [[ -s $TMPDIR/watch && -s $TMPDIR/watch.json ]]; }
watched() { /busybox grep -qE "$1" "$TMPDIR/watch"; }

start_actor
act "0 new, set tos 40, bind 0.0.0.0 7000, listen 5"
check "a listener with no device is listed" prints "id * state listening age * local 0.0.0.0:7000 \
port-space tcp qp-type RC owner actor\[$ACTOR_PID\] uid 0 backlog 5 pending 0 tos 40" list
check "there is no address to use yet" prints "hawser: RDMA can use no address*" addresses

setup_device
must ip -batch - <<-EOF
	address add fe80::77/64 dev $NETDEV nodad
	route add 10.79.0.0/24 via 10.77.0.254
	link add plain up type dummy
	address add 10.66.0.1 peer 10.66.0.2 dev plain
EOF
port="interface $NETDEV device $IBDEV/1 transport iwarp*"
if [[ $DEVICE == rxe ]]; then
	must wait_for has_gid "$IBDEV" 'fe80:.*:0000:0077'
	port="interface $NETDEV device rxe0/1 transport roce gid * gid-index * roce-version 2 mtu 1024"
	tool route 10.77.0.2
	index=${OUTPUT#*gid-index }
	check_eq "route's GID index is the source's" "0000:0000:0000:0000:0000:ffff:0a4d:0001" \
		"$(<"/sys/class/infiniband/rxe0/ports/1/gids/${index%% *}")"
fi

check "route to a neighbour" prints "10.77.0.2 from $ADDR4 $port" route 10.77.0.2
check "route by a gateway" prints "10.79.0.2 from $ADDR4 via 10.77.0.254 $port" route 10.79.0.2
check "route with a port and a newline" prints "10.77.0.2 from $ADDR4 $port" \
	route $'10.77.0.2:4420\n' FROM "$ADDR4/24"
check "route in brackets and capitals" prints "fd77::2 from fd77::1 $port" route "[FD77::2]:4420"
check "route with a scope" prints "fe80::2%$NETDEV from fe80::77%$NETDEV $port" \
	route "[fe80::2%$NETDEV]:4420" from "fe80::77%$(<"/sys/class/net/$NETDEV/ifindex")"
check "route by a given interface" answers 3 "* interface plain reason no-rdma-device *" \
	route 10.77.0.2 interface plain
check_eq "route has sent nothing" "" "$(ip neighbour show nud all to 10.77.0.0/24)"

check "addresses has those of the device" prints "$ADDR4 $port*fd77::1 *fe80::77%$NETDEV *" addresses
check "and no others" test "${OUTPUT/plain/}" = "$OUTPUT"
check "unless asked" prints "*10.66.0.1 interface plain reason no-rdma-device *" addresses all

hawser watch >"$TMPDIR/watch" &
VICTIMS+=($!)
hawser -j watch owner actor >"$TMPDIR/watch.json" &
VICTIMS+=($!)
must wait_for is_watching
check "watch shows failures" watched "^[0-9-]+T[0-9:.]+ failure bad-command \(EINVAL\) owner actor"

declare -A before
for phase in address route connect answer confirm; do
	before[$phase]=$(measured $phase)
done
victim rping -s -a "$ADDR6"
listener=$VICTIM
must wait_for listening 7174
victim rping -c -a "$ADDR6"
client=$VICTIM
must eventually prints "id *id *" list state connected
# The pings would take most of the processor.
kill -STOP "$client"
check "a connection is listed" prints "id * state connected age * local \[fd77::1\]:* \
peer \[fd77::1\]:7174 port-space tcp qp-type RC qpn [1-9]* interface $NETDEV device $IBDEV/1 \
owner rping\[$client\] uid 0 *wire-port [1-9]*" list pid "$client"
id=${OUTPUT#id } id=${id%% *}
check "watch shows events" \
	wait_for watched "event connect-request id [0-9]+ .*local \[fd77::1\]:7174 .*owner rping"
for phase in "${!before[@]}"; do
	check_eq "the $phase phase is measured" $((before[$phase] + 1)) "$(measured "$phase")"
done
check "stats counts the ids in a state" prints "*state connected now 2 entered *" stats

selects 4
selects 1 id "$id"
selects 2 STATE Listening
selects 3 port 7174
selects 2 local :7174
selects 1 dst "[fd77::1]:7174"
selects 3 src fd77::/17
selects 0 src fd77:8000::/17
selects 1 local 0.0.0.0/0
selects 3 device "$IBDEV/1"
check "a device is named in full" answers 1 "*no such RDMA device*" list device "${IBDEV}0"
selects 3 dev "$NETDEV"
selects 1 owner rping state listening
selects 2 pid "$listener"
selects 0 uid 1
selects 4 since 1h

act $'3 name a\e[2J "\\\xff] x, new'
check "a process's name is escaped" \
	prints '* owner a\\x1b\[2J\\x20"\\x5c\\xff\]\\x20x\[*' list state idle

hawser -j list >"$TMPDIR/list.json"
hawser -j -p why >"$TMPDIR/why.json"
hawser -j route 10.79.0.2 >"$TMPDIR/route.json"
hawser -j addresses >"$TMPDIR/addresses.json"
hawser -j stats >"$TMPDIR/stats.json"
hawser stats prometheus >"$TMPDIR/stats.prom"
must /usr/bin/python3 -BS tests/why/formats.py "$TMPDIR" "$client"

mark
check "kill spares what does not match" answers 3 "hawser: no connection matches" kill port 7000
check "kill prints what it ends" prints "id $id state connected *" kill peer :7174
explains "and leaves a reason" killed "owner rping\[$client\] *from outside, by hawser\["
kill -CONT "$client"
check "the owner hears of it" wait_for /busybox grep -q "client DISCONNECT" "$OUT/victims"
check "and so does the peer" wait_for /busybox grep -q "server DISCONNECT" "$OUT/victims"
check "a listener is not killed" answers 3 "*no connection*" kill all
