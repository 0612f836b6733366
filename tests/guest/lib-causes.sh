# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034
#
# For faults of a host's set-up. Each is provoked by a real connect to the scripted peer of
# tests/topology/, must be explained alike by "why" and "route", and is then cured.

. tests/guest/lib-why.sh

BACKGROUND="port-down address-removed"
PORT=20000
# How long a dial waits for a next hop that is not going to answer, and for one that is.
BRIEFLY=100
PATIENTLY=$((30000 * SLOWNESS))
declare -A SAVED

# knob NAME VALUE: sets a file under /proc/sys/net, until the scenario ends.
knob() {
	[[ ${SAVED[$1]} ]] || read -r "SAVED[$1]" <"/proc/sys/net/$1"
	echo "$2" >"/proc/sys/net/$1" || die "set-up: $1"
}

restore_knobs() {
	local name
	for name in "${!SAVED[@]}"; do
		[[ ! -e /proc/sys/net/$name ]] || echo "${SAVED[$name]}" >"/proc/sys/net/$name"
	done
}

here() { must "${ASKER[@]}" ip -batch - <<<"$*"; }
there() { must ip -n peer -batch - <<<"$*"; }

has_state() { [[ $(<"/sys/class/net/$1/operstate") == "$2" ]]; }

# join NAME N: the interfaces NAME here and at the peer are up, as 10.80.N.1 and 10.80.N.2.
join() {
	here "link set $1 up
		address add 10.80.$2.1/24 dev $1"
	there "link set $1 up
		address add 10.80.$2.2/24 dev $1"
}

# add_cable NAME N
add_cable() {
	here "link add $1 type veth peer name $1 netns peer"
	join "$@"
	((${#ASKER[@]})) || must wait_for has_state "$1" up
}

# The peer, and the cable "wire" to it with the device ${DEVICE}0, in both families.
setup_peer() {
	trap 'end_victims; restore_knobs' EXIT
	knob ipv6/conf/default/accept_dad 0
	must modprobe -a veth dummy
	must ip netns add peer
	must ip netns exec peer /busybox sysctl -qw net.ipv6.conf.default.accept_dad=0 \
		net.ipv6.conf.all.keep_addr_on_down=1 net.ipv4.ip_nonlocal_bind=1 \
		net.ipv6.ip_nonlocal_bind=1 net.ipv4.conf.all.arp_ignore=1
	add_cable wire 1
	here "address add fd80:1::1/64 dev wire"
	there "link set lo up
		address add fd80:1::2/64 dev wire"
	add_rdma_link "$DEVICE" "${DEVICE}0" wire
	mark
}

# aim SOURCE|any DESTINATION
aim() { SOURCE=$1 DESTINATION=$2; }

ask_route() {
	local from=()
	[[ $SOURCE == any ]] || from=(from "$SOURCE")
	tool route "$DESTINATION" port "$PORT" "${from[@]}"
}

# dial RESOLVE_MS: sets OUTCOME. The peer speaks what the last ask_route has chosen.
dial() {
	local kind=rxe line="x dial-from $SOURCE $DESTINATION"
	[[ $OUTPUT != *"transport iwarp"* ]] || kind=siw
	[[ $SOURCE != any ]] || line="x dial $DESTINATION $DESTINATION"
	OUTCOME=$("${ASKER[@]}" topology-walk $kind /run/netns/peer $((60 * SLOWNESS)) \
		"$PORT" "$1" <<<"$line" 2>&1)
	((++PORT))
	[[ $OUTCOME == *": connected" ]]
}

# tries ROCE TCP: how often a request is repeated.
tries() {
	knob rdma_cm/retries "$1"
	knob rdma_cm/response_timeout_ms $(($1 ? 1024 : 16))
	knob ipv4/tcp_syn_retries "$2"
	[[ ! -e /proc/sys/net/ipv4/tcp_syn_linear_timeouts ]] || knob ipv4/tcp_syn_linear_timeouts 0
}

# provoke SOURCE|any DESTINATION [RESOLVE_MS]: asks "route", and then fails to connect.
provoke() {
	aim "$1" "$2"
	ask_route
	FORESIGHT=$OUTPUT FORESIGHT_STATUS=$STATUS
	tries 0 1
	! dial "${3:-$PATIENTLY}" || fail "$DESTINATION was reached from $SOURCE in spite of the fault"
	tries 15 6
}

says_the_same() {
	[[ $FORESIGHT_STATUS == 3 && $EXPLANATION == *"${FORESIGHT#*$'\n'}"* ]] && return
	printf '# route:\n%s\n# why:\n%s\n' "$FORESIGHT" "$EXPLANATION"
	return 1
}

foreseen() { check "$EXPLAINED: route says the same" says_the_same; }

# run_advice TEXT: runs, as printed, the command that follows the word "run".
run_advice() {
	local text=${1##*Try: }
	[[ $DEVICE != siw ]] || text=${text#*for iWARP,}
	[[ $text =~ run\ \"([^\"]*)\" ]] || { echo "# no command in: $text"; return 1; }
	echo "# running: ${BASH_REMATCH[1]}"
	"${ASKER[@]}" sh -c "${BASH_REMATCH[1]}"
}

# A fault may have cost rxe its QP 1, and the advice for each such fault is to ask again.
approves() {
	ask_route
	[[ $OUTPUT != *"reason port-not-sending"* ]] || run_advice "$OUTPUT"
	((STATUS == 0))
}

# connects: "route" comes to approve what was aimed at, and the first dial then succeeds.
connects() {
	wait_for -t 20 approves || complain "route does not approve" || return
	dial "$PATIENTLY" || { echo "# $OUTCOME"; "${ASKER[@]}" hawser why | tail -6; return 1; }
}

# connects_here: the same, for a destination on this host.
connects_here() {
	local from=()
	[[ $SOURCE == any ]] || from=(-I "$SOURCE")
	wait_for -t 20 approves || complain "route does not approve" || return
	rping_pair "$DESTINATION" "$DESTINATION" "${from[@]}"
}

is_cured() { run_advice "$EXPLANATION" && "$@"; }

# cured TEST: route foresaw the fault that has been explained, and the printed command ends it.
cured() {
	foreseen
	check "$EXPLAINED: the printed command cures it" is_cured "$1"
}

# mended TEST: the scenario has done as the advice says.
mended() { check "$EXPLAINED: doing as advised cures it" "$1"; }

# has_module NAME WHAT: loads it, or skips WHAT.
has_module() { modprobe -q "$1" || { skip "$2" "this kernel has no $1"; return 1; }; }
