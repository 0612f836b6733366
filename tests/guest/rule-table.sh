#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The commands of "hawser rule": changing, saving and loading a table, its limits, who may
# touch it, and what becomes of it when the module is loaded again.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-why.sh

FILE=$TMPDIR/rules

many() { /busybox awk -v "count=$1" -f tests/rules/many.awk; }
is_saved() { [[ $(hawser rule save) == "$(<"$FILE")" ]]; }

# refuses STATUS MESSAGE WORD...
refuses() { check "rule ${*:3}: $2" answers "$1" "hawser: *$2*" rule "${@:3}"; }

# refuses_file MESSAGE TEXT
refuses_file() {
	printf '%b' "$2" >"$TMPDIR/bad"
	check "a file is refused: $1" answers 1 "hawser: $TMPDIR/bad:$1*" rule load "$TMPDIR/bad"
}

trap 'rm -rf /etc/hawser /etc/modprobe.d/hawser.conf; hawser rule flush' EXIT
setup_device
while read -ra words; do
	must hawser rule add "${words[@]}"
done <<-EOF
	out port 20049 set dscp 10 source-port stable
	out to 10.88.0.0/16 set response-timeout 200ms retries 2 packet-lifetime 8
	out owner nvme_rdma set wire-ports 50000-50003 rnr-timer 1ms
	in from 10.77.0.0/25 port 4420 allow
	in port 4420 deny log
	in port 20049 limit 64 per-peer
	pref 5 out uid 1000 deny
EOF
check "list shows the rules in order, as they were typed" prints \
	"pref 5 out uid 1000 deny  # hits 0
pref 100 out port 20049 set dscp 10 source-port stable  # hits 0
pref 110 out to 10.88.0.0/16 set response-timeout 200ms retries 2 packet-lifetime 8  # hits 0
pref 120 out owner nvme_rdma set wire-ports 50000-50003 rnr-timer 1ms  # hits 0
pref 130 in from 10.77.0.0/25 port 4420 allow  # hits 0
pref 140 in port 4420 deny log  # hits 0
pref 150 in port 20049 limit 64 per-peer  # hits 0 connections 0 refused 0" rule list
check "route shows what they would give" prints \
	"* set dscp 10 (rule 100) source-port stable (rule 100) wire-ports 50000-50003 (rule 120) *" \
	route "$ADDR4" port 20049 owner nvme_rdma
check "and whom they would deny" answers 3 "* rule 5 deny reason rule-denied (EACCES)*" \
	route "$ADDR4" uid 1000

refuses 2 "another rule has this preference" add pref 5 in deny
refuses 1 "needs a verdict, a setting or log" add in port 1
refuses 1 "no use for settings" add out deny set dscp 1
refuses 1 "only a limit" add in allow per-peer
refuses 1 "for all peers" add in from 10.0.0.1 set backlog 1
refuses 3 "no such rule" delete in port 4420 deny
check "a verdict on a program's name gets a warning" prints "*never matches a program's name" \
	rule add out owner rping deny
check "a rule is deleted by its words" prints "" rule delete out owner rping deny
check "or by its preference" prints "" rule delete pref 5
refuses 3 "no such rule" delete pref 5

must hawser rule load tests/rules/example.rules
hawser rule save >"$FILE"
must hawser rule flush
check "flush leaves nothing" prints "" rule list
must hawser rule load "$FILE"
check_eq "save writes a heading, the version and each rule" 12 "$(wc -l <"$FILE")"
check "save and then load gives the same table" is_saved
refuses_file '3: "70000": not a port' 'in deny\r\n\r\nin port 70000 allow'
refuses_file "2: there is no setting to force" 'in deny\nin allow force\nin log\n'
check "a load that fails changes nothing" is_saved

ASKER=("${AS_NOBODY[@]}")
for command in list flush "add in deny" "delete pref 5"; do
	# shellcheck disable=SC2086
	check "$command needs CAP_NET_ADMIN" answers 2 "*needs CAP_NET_ADMIN*" rule $command
done
ASKER=()
many 1025 >"$TMPDIR/many"
check_eq "a container has a table of its own, and a smaller one" \
	"hawser: $TMPDIR/many:1026: a container's table holds at most 1024 rules 1" \
	"$(unshare -Urn sh -c "hawser rule add in deny; hawser rule load $TMPDIR/many;
		hawser rule list | wc -l" 2>&1 | xargs -d '\n')"
check "the host's is untouched" is_saved

if ((SLOWNESS == 1)); then
	many 16384 >"$TMPDIR/many"
	check "a full table loads" hawser rule load "$TMPDIR/many"
	refuses 2 "at most 16384 rules" add in deny
	check_eq "and is saved whole" 16386 "$(hawser rule save | wc -l)"
fi

is_logged() {
	acts "REJECTED 28" "2 new, resolve $ADDR4 7000, route, connect, event" &&
		grep -q "log rule 100 deny in local $ADDR4:7000 peer $ADDR4:.* owner actor" "$TMPDIR/watch"
}

must hawser rule load - <<<"in port 7000 limit 0 log"
start_actor
act "0 new, bind $ADDR4 7000, listen 8"
hawser watch >"$TMPDIR/watch" &
watcher=$!
mark
check "watch shows what is logged" wait_for is_logged
explains "a limit" rule-limit "has reached its limit of 0" peer-rejected
kill $watcher "$ACTOR_PID"
wait

reload() { must wait_for rmmod rdma_ucm && must rmmod rdma_cm && modprobe rdma_ucm; }

# The file that is installed, with the tool where this guest has it.
must mkdir -p /etc/hawser /etc/modprobe.d
sed "s,@bindir@,$(dirname "$(command -v hawser)"),g" \
	tools/hawser/modprobe.conf.in >/etc/modprobe.d/hawser.conf
must reload
check "an unload says that it drops rules" grep -q 'rdma_cm: unloading drops 1 rule' <(dmesg)
check "with no file, the module loads as ever" rping_pair "$ADDR4" "$ADDR4"
must cp "$FILE" /etc/hawser/rules
must reload
check "with a file, the rules are back when modprobe returns" is_saved
must hawser rule add pref 1 in port 1 deny
must modprobe nvmet_rdma
check "another module does not load them again" prints "pref 1 in port 1 deny*" rule list
must rmmod nvmet_rdma
check "mkinitramfs still finds rdma_cm" grep -q '^insmod .*/rdma_cm.ko' \
	<(modprobe --ignore-install --show-depends nvme_rdma)
must modprobe -r rdma_ucm rdma_cm
must modprobe rdma_cm
check "modprobe -r unloads it as ever, and they are back again" is_saved
must modprobe rdma_ucm

echo "in port nonsense deny" >>/etc/hawser/rules
reload 2>"$TMPDIR/errors"
check "a fault in the file is named" grep -q '/etc/hawser/rules:13: "nonsense"' "$TMPDIR/errors"
start_actor
act "0 new, bind $ADDR4 7000, listen 8"
COUNTED=()
mark
check "listeners then refuse" acts "REJECTED 28" "2 new, resolve $ADDR4 7000, route, connect, event"
explains "rules that are awaited" rules-awaited "have not been loaded" peer-rejected
must hawser rule add in allow
check_eq "one added rule does not end the wait" Y "$(</sys/module/rdma_cm/parameters/await_rules)"
must hawser rule load "$FILE"
check "and take requests once a table is loaded" acts "CONNECT_REQUEST 0" \
	"2 new, resolve $ADDR4 7000, route, connect, 0 event"
