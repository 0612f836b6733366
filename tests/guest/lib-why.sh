# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034
#
# For the why-* and tool-* scenarios: provoking failures, and reading the tool.

. tests/guest/lib-workloads.sh

AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
# Put before the tool, to ask as another user or in another namespace.
ASKER=()
VICTIMS=()
# Reasons that a scenario's set-up may cause at any time.
BACKGROUND=
declare -A COUNTED

# tool WORD...: sets OUTPUT, which includes the errors, and STATUS.
tool() {
	OUTPUT=$("${ASKER[@]}" hawser "$@" 2>&1)
	STATUS=$?
}

complain() { echo "# $1; status $STATUS and output:"$'\n'"$OUTPUT"; return 1; }

# answers STATUS PATTERN WORD...: the whole output matches, as in a case statement.
answers() {
	# Or "*(" would start an extended pattern.
	local pattern=${2//(/[(]}
	tool "${@:3}"
	# shellcheck disable=SC2053
	[[ $STATUS == "$1" && $OUTPUT == $pattern ]] || complain "hawser ${*:3}: expected $1 and '$2'"
}

prints() { answers 0 "$@"; }
quietly() { "$@" >/dev/null; }

# eventually COMMAND...: as wait_for, but it complains only once.
eventually() { wait_for -t 20 quietly "$@" || "$@"; }

# Sets RISEN to the reasons that have been counted since the last mark.
read_counters() {
	local kind name count
	RISEN=
	tool stats
	while read -r kind name _ count; do
		[[ $kind != reason || $count == "${COUNTED[$name]}" ]] || RISEN+=" $name"
		[[ $kind != reason || $1 != keep ]] || COUNTED[$name]=$count
	done <<<"$OUTPUT"
}

mark() {
	read_counters keep
	MARKED=$SECONDS
}

is_explained() {
	prints "*ago*: $1 *$2*" why reason "$1" since $((SECONDS - MARKED + 2)) &&
		{ [[ $OUTPUT == *"Try: "* && $OUTPUT != *\?* ]] || complain "a fact is missing"; }
}

# explains NAME REASON PATTERN [OTHER_REASON...]: since the last mark, this reason
# has been counted and explained, and none but the others has been counted.
# Sets EXPLAINED to the name, and EXPLANATION to what the tool said.
explains() {
	local reason strays=
	EXPLAINED=$1 EXPLANATION=
	eventually is_explained "$2" "$3" || { fail "$1"; hawser why | tail; mark; return; }
	EXPLANATION=$OUTPUT
	echo "$OUTPUT" >>"$OUT/explanations"
	mark
	for reason in $RISEN; do
		[[ " $2 ${*:4} $BACKGROUND " == *" $reason "* ]] || strays+=" $reason"
	done
	[[ "$RISEN " == *" $2 "* ]] || strays+=" but not $2"
	check_eq "$1" "" "$strays"
}

# await_unheard ADDRESS:PORT: on our ib_cm the server has a record too, a little after its REJ.
await_unheard() {
	[[ $IB_CM == stock ]] || must eventually prints "*asked for $1,*" why reason no-listener
}

# blames_nobody NAME: nothing has been counted since the last mark.
blames_nobody() {
	mark
	check_eq "$1" "" "$RISEN" || hawser why | tail
}

# victim COMMAND...: runs until end_victims, as rping may hang after a failure.
victim() {
	"$@" >>"$OUT/victims" 2>&1 &
	VICTIM=$!
	VICTIMS+=("$VICTIM")
}

end_victims() {
	((${#VICTIMS[@]})) || return 0
	kill -KILL "${VICTIMS[@]}"
	wait "${VICTIMS[@]}"
	VICTIMS=()
} 2>/dev/null

# Starts tests/fixtures/actor/actor.c, and sets ACTOR_PID.
start_actor() { coproc ACTOR { exec actor; }; }

# acts ANSWER LINE
acts() {
	echo "${*:2}" >&"${ACTOR[1]}" && read -r <&"${ACTOR[0]}" && [[ $REPLY == "$1" ]] && return
	echo "# actor: ${*:2}: expected '$1', got '$REPLY'"
	return 1
}

# act LINE: a step of the set-up.
act() { must acts ok "$@"; }

# actors_connect PORT: slot 2 to slot 1, by way of the listener in slot 0.
actors_connect() {
	must acts "ESTABLISHED 0" "2 new, resolve $ADDR4 $1, route, connect, 0 event, 1 accept," \
		"2 event, confirm, 1 event"
}

# add_black_hole ADDRESS: a neighbour on $NETDEV whose packets are lost.
add_black_hole() { must ip neighbour add "$1" lladdr 02:00:00:00:00:09 dev "$NETDEV"; }
