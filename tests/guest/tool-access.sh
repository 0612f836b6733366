#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What other users and other namespaces can see and do.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-why.sh

DENIED="hawser: this needs CAP_NET_ADMIN over the network namespace"
NOTHING="hawser: no recent failure*"

setup_device
must chmod a+rw /dev/infiniband/*
# Other users may not be able to reach the cache in which the tool was built.
must cp "$(type -P hawser)" /run/hawser
PATH=/run:$PATH
start_actor
act "0 new, bind $ADDR4 7200, listen 1"
actors_connect 7200
must acts ENETUNREACH "4 new, resolve 10.55.0.1 7201"
victim "${AS_NOBODY[@]}" rping -s -a "$ADDR4" -p 7202
own=$VICTIM
victim "${AS_NOBODY[@]}" rping -s -a "$ADDR4" -p 7200
must eventually prints "id *" list state listening port 7202
check "root sees a user's failure, and who caused it" eventually \
	prints "*owner rping\[$VICTIM\] *held by actor\[$ACTOR_PID\]*" why pid "$VICTIM"

ASKER=("${AS_NOBODY[@]}")
check "a user sees root's id, but not its process" \
	prints "id * local $ADDR4:7200 * owner uid:0 uid 0 *" list state listening port 7200
check "nor in JSON" prints '*"owner":{"uid":0}*' -j list state listening port 7200
check "a user sees the process of an own id" prints "* owner rping\[$own\] uid 65534 *" list port 7202
check "and an own failure, but not the holder's process" \
	prints "*owner rping\[$VICTIM\] *held by uid:0,*" why port 7200
check "but not root's failure" prints "$NOTHING" why port 7201
check "a user may ask for a route" prints "10.77.0.2 from *" route 10.77.0.2
check "and for the counters" prints "*reason no-route count *" stats
check "a user may not watch" answers 2 "$DENIED" watch
check "nor kill" answers 2 "$DENIED" kill all

ASKER=(setpriv --bounding-set -net_admin)
check "nor may root without CAP_NET_ADMIN" answers 2 "$DENIED" kill all
ASKER=(unshare --user --map-root-user)
check "nor the root of a user namespace" answers 2 "$DENIED" kill all
check "who may not watch either" answers 2 "$DENIED" watch
ASKER=(unshare --pid --fork)
check "a process outside one's PID namespace has no number" \
	prints "* owner actor uid 0 *" list state listening port 7200

ASKER=(unshare --net)
check "another namespace has no ids" prints "" list
check "no failures" prints "$NOTHING" why
check "no counts" prints "" stats
check "and no connection to kill" answers 3 "*no connection*" kill all

ASKER=()
tool list state connected peer :7200
id=${OUTPUT#id } id=${id%% *}
check_eq "an id of another namespace cannot be killed by its number" 0 \
	"$(unshare --net /usr/bin/python3 -BS tests/why/kill.py "$id")"

# shellcheck disable=SC2016
unshare --user --map-root-user --net bash -c \
	'hawser watch & while echo "0 command $((++n + 900))" | actor; do sleep 0.3; done' \
	>"$TMPDIR/watch" 2>&1 &
check "the root of a container may watch its own namespace" \
	wait_for /busybox grep -q "failure bad-command" "$TMPDIR/watch"
must acts ENETUNREACH "4 new, resolve 10.55.0.1 7203"
seen=$(wc -l <"$TMPDIR/watch")
has_grown() { (($(wc -l <"$TMPDIR/watch") > seen + 8)); }
must wait_for has_grown
check "and hears nothing of ours" not /busybox grep -q no-route "$TMPDIR/watch"

check "the connection has survived all that" prints "id *id *" list state connected
check_eq "but not its number in its own namespace" 1 "$(/usr/bin/python3 -BS tests/why/kill.py "$id")"
