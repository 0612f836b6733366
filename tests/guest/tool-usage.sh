#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The tool's command line, its completion, and what it says without Hawser.
#
# runs: distro ours none
# runs: distro stock none
# full: distro fallback none

. tests/guest/lib-why.sh

# refuses MESSAGE WORD...
refuses() { check "${*:2}: $1" answers 1 "hawser: *$1*" "${@:2}"; }

# completes EXPECTED WORD...
completes() {
	COMP_WORDS=(hawser "${@:2}") COMP_CWORD=$(($# - 1))
	_hawser
	check_eq "completion of '${*:2}'" "$1" "${COMPREPLY[*]}"
}

if [[ $CM == stock ]]; then
	for command in list why "route 192.0.2.1" addresses watch stats "kill all" "-j list"; do
		# shellcheck disable=SC2086
		check "$command says so in one line" \
			answers 4 "hawser: the loaded rdma_cm is the stock module, not Hawser's" $command
	done
	check "version says whose modules these are" \
		prints $'tool *\nrdma_cm stock\nib_cm stock\niw_cm stock\nrdma_ucm stock' version
	check "a metric says that Hawser is not loaded" prints $'*\nhawser_loaded 0\n*\n'\
'hawser_info{rdma_cm="stock",ib_cm="stock",version=""} 1' stats prometheus
	must rmmod rdma_ucm rdma_cm
	check "with no module it says that" answers 4 "hawser: rdma_cm is not loaded" list
	check "and so does version" prints $'*\nrdma_cm not-loaded\nib_cm stock\n*' version
	exit
fi

check "no command gives the usage" answers 1 "Usage: *"
check "so does help" prints "Usage: *" list help
check "the version is the module's" prints "hawser $(</sys/module/rdma_cm/version)" -V
version=$(</sys/module/rdma_cm/version)
ib_cm="hawser $(cat /sys/module/ib_cm/version 2>/dev/null)"
[[ $CM == ours ]] || ib_cm=stock
check "version says whose ib_cm is loaded" \
	prints "tool $version"$'\n'"rdma_cm hawser $version"$'\n'"ib_cm $ib_cm"$'\n*' version
for command in $(hawser help | sed -n '/^  help /d; s/^  \([a-z]\+\) .*/\1/p' | uniq); do
	check "help $command" prints "Usage: hawser*$command*" help "$command"
	check "is that command's own" test "${OUTPUT/more about one/}" = "$OUTPUT"
done
check "--help after a command is its help" prints "Usage: hawser kill *" kill all --help
check "the filters have a page" prints "Usage: *KEYWORD*" help filter
check "a command may be short, or in capitals" prints "\[\]" -json LI port 1
refuses "no such command" frobnicate
refuses "no such filter" list colour red
refuses "needs a value" list port
refuses "needs a value" kill owner ""
refuses "needs a filter" kill
refuses "no such state" list state asleep
refuses "no such reason" why reason gremlins
refuses "not a port" list port 65536
refuses "not a number" list pid 12a
refuses "not a time" why since yesterday
refuses "cannot filter by that" watch since 1s
refuses "no such command" help frobnicate
refuses "use -n, not -a" -a kill all
refuses "is only for kill" --dry-run rule flush
refuses "needs a destination" route
refuses "host names are not looked up" route server
refuses "not an IP address" route 10.1
refuses "closing bracket" route "[fd77::1"
refuses "with a port, write" route fd77::1:20049
refuses "not a valid prefix" list peer 10.0.0.0/33
refuses "no such interface" route fe80::1%nowhere
refuses "only a link-local" route 10.0.0.1%lo
refuses "address family" route 10.0.0.1 from fd77::1
refuses "either -j or prometheus" -j stats prometheus
check "a bad word is escaped" answers 1 'hawser: "\\x1b\[2J": *' $'\e[2J'
check "a missing namespace is named" answers 2 "*namespace /run/netns/none: No such*" -n none list
hawser stats all 2>/dev/null >/dev/full
check_eq "output that is lost is an error" 2 $?

. tools/hawser/completion.sh
completes "why watch" w
completes "list" -n why li
completes "--json" --j
completes "listening" list state li
completes "no-route" -j why reason no-ro
completes "established" watch event est
completes "kill" help k
completes "prometheus" stats p
completes "lo" route 10.0.0.1 interface l

is_watching() { actor <<<"0 command 999" >/dev/null && [[ -s $TMPDIR/watch ]]; }

hawser watch >"$TMPDIR/watch" 2>&1 &
watcher=$!
must wait_for is_watching
must rmmod rdma_ucm rdma_cm
must wait_for has_ended $watcher
wait $watcher
check_eq "watch ends when the module goes" "4 hawser: rdma_cm was unloaded" \
	"$? $(tail -n 1 "$TMPDIR/watch")"
