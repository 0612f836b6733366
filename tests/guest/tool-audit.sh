#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What hawser-audit.service writes, across an unload and a load of the module.
#
# runs: distro ours rxe

. tests/guest/lib-why.sh

LOG=$TMPDIR/audit
TIME='[0-9-]+T[0-9:.]+[+-][0-9:]+'

count() { /busybox grep -cE "$1" "$LOG"; }
has() { /busybox grep -qE "$1" "$LOG"; }

# writes NAME PRIORITY PATTERN
writes() { check "$1" wait_for -t 20 has "^<$2>$TIME $3" || tail -n 5 "$LOG"; }

must rmmod rdma_ucm rdma_cm
# The unit's command, with its one capability, and told that this file is the journal.
read -ra command < <(sed -n 's,^ExecStart=@bindir@/,,p' tools/hawser/hawser-audit.service.in)
: >"$LOG"
stream=$(stat -c %d:%i "$LOG")
JOURNAL_STREAM=$stream setpriv --bounding-set -all,+net_admin "${command[@]}" >>"$LOG" 2>&1 &
auditor=$!
writes "it waits for the module" 5 "waiting for Hawser; rdma_cm is not-loaded$"

must freeze $auditor
setup_device
must chmod a+rw /dev/infiniband/*
start_actor
must acts ENETUNREACH "4 new, resolve 10.55.0.1 7201"
kill -CONT $auditor
writes "it says what was loaded" 6 "loaded version [^ ]+ ib_cm hawser$"
writes "and what failed before it could listen" 5 "earlier no-route .* peer 10.55.0.1:7201 "

must acts ENETUNREACH "4 new, resolve 10.55.0.1 7202"
writes "a failure is one line, with its owner, namespace and cause" 4 "failure no-route \
.*owner actor\[$ACTOR_PID\] .*:7202 netns [0-9]+ uid 0 cgroup / count 1: The routing table"

must hawser rule add in port 7000 log
act "0 new, bind $ADDR4 7000, listen 1"
actors_connect 7000
writes "a rule's record is written" 6 "log rule 100 allow in local $ADDR4:7000 .*owner actor\[[0-9]"
check_eq "but no event" 0 "$(count 'established|connect-request')"

must ip netns add tenant
ip netns exec tenant actor <<<"0 new, resolve 10.55.0.1 7203" >/dev/null
writes "another namespace's failure is written" 4 "failure no-route .*:7203 netns tenant "

must cp "$(type -P actor)" /run/actor
"${AS_NOBODY[@]}" /run/actor <<<"x150 0 command 999" >/dev/null
must acts EINVAL "9 command 998"
writes "one user's flood does not silence another" 4 "failure bad-command .* uid 0 "
check_eq "and is cut short" 100 "$(count 'failure bad-command .* uid 65534 ')"

kill "$ACTOR_PID"
must wait_for rmmod rdma_ucm
must wait_for rmmod rdma_cm
writes "what was left out is counted" 4 "suppressed 50 bad-command uid 65534$"
writes "the unloading is written" 5 "unloaded$"
load_cm
actor <<<"0 new, resolve 10.55.0.1 7204" >/dev/null
writes "and it goes on after a reload" "[45]" "(failure|earlier) no-route .*:7204 "
check "in the same process" not has_ended $auditor
