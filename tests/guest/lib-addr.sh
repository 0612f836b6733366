# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034
#
# For the addr-* scenarios: numbered kernel ids, by way of tests/fixtures/addr.

RESOLVED='address resolved 0'
NO_DEVICE='address error -19'
TIMED_OUT='address error -110'
# Longer than any wait for an event, so that no answer can be owed to a timeout.
PATIENT_MS=600000

# probe VERB ID [ARGUMENT...]: sets REPLY.
probe() {
	echo "$*" >/proc/hawser_addr && read -r </proc/hawser_addr
	# The distribution's name for one event ends in a space.
	REPLY=${REPLY/  / }
}

# call VERB ID [ARGUMENT...]: a step of the set-up.
call() {
	probe "$@"
	[[ $REPLY == ok ]] || die "set-up: $*: $REPLY"
}

next_event() { probe event "$1" $((30000 * SLOWNESS)); }

# await ID EVENT: a step of the set-up.
await() {
	next_event "$1"
	[[ $REPLY == "$2" ]] || die "set-up: id $1 expected '$2', got '$REPLY'"
}

# check_event NAME ID EVENT
check_event() {
	next_event "$2"
	check_eq "$1" "$3" "$REPLY"
}

# check_quiet NAME ID
check_quiet() {
	probe event "$2" 200
	check_eq "$1" none "$REPLY"
}

# resolve_route ID SOURCE DESTINATION
resolve_route() {
	call resolve "$@" "$PATIENT_MS"
	await "$1" "$RESOLVED"
	call route "$1"
	await "$1" 'route resolved 0'
}

# Devices cannot be removed while the ids are there.
load_probe() {
	must modprobe hawser_addr_probe
	trap 'probe reset 0' EXIT
}

# add_cable N: rxeN on cableN (10.78.N.1, fd78:N::1, fe80::N:1), whose other end
# is farN (.2) in the namespace "far".
add_cable() {
	local n=$1
	[[ -e /run/netns/far ]] || must ip netns add far
	must ip -batch - <<-EOF
		link add cable$n type veth peer name far$n netns far
		link set cable$n addrgenmode none
		link set cable$n up
		address add 10.78.$n.1/24 dev cable$n
		address add fd78:$n::1/64 dev cable$n nodad
		address add fe80::$n:1/64 dev cable$n nodad
	EOF
	must ip -n far -batch - <<-EOF
		link set far$n up
		address add 10.78.$n.2/24 dev far$n
		address add fd78:$n::2/64 dev far$n nodad
		address add fe80::$n:2/64 dev far$n nodad
	EOF
	add_rdma_link rxe "rxe$n" "cable$n"
}

# await_gids DEVICE COUNT: a worker adds them some time after their addresses.
await_gids() { must wait_for has_gids "$@"; }

has_gids() {
	local index
	for ((index = 0; index < $2; index++)); do
		{ read -r <"/sys/class/infiniband/$1/ports/1/gid_attrs/ndevs/$index"; } 2>/dev/null ||
			return
	done
}

# field NAME TEXT: sets FIELD to the word after NAME, or to nothing.
field() {
	FIELD=
	[[ ! " $2" =~ \ $1\ (inet6\ )?([^ ]+) ]] || FIELD=${BASH_REMATCH[2]}
}

# stack_link SOURCE DESTINATION [OWNER]: the IP stack's choice, in the probe's
# words. OWNER is the interface of a local destination.
stack_link() {
	local src=${1%\%*} dst=${2%\%*} query route interface gateway
	local index own far scope=0 reach=direct
	query=("$dst")
	[[ $src == any ]] || query+=(from "$src")
	[[ $2 != *%* ]] || query+=(oif "${2#*%}")
	route=$(ip route get "${query[@]}")

	[[ $src != any ]] || { field src "$route"; src=$FIELD; }
	field via "$route"
	gateway=$FIELD
	field dev "$route"
	interface=${3:-$FIELD}
	read -r index <"/sys/class/net/$interface/ifindex"
	read -r own <"/sys/class/net/$interface/address"
	if [[ $route == local* ]]; then
		far=$own
	else
		field lladdr "$(ip neighbour show to "${gateway:-$dst}" dev "$interface" nud all)"
		far=$FIELD
	fi
	[[ $src != fe80:* ]] || scope=$index
	[[ -z $gateway ]] || reach=routed
	field hoplimit "$route"
	STACK="src $src scope $scope if $index from $own to $far hops ${FIELD:-64} $reach"
}

# agrees NAME DEVICE SOURCE DESTINATION [OWNER]
agrees() {
	local name=$1 device=$2
	shift 2
	probe resolve 0 "$1" "$2" "$PATIENT_MS"
	[[ $REPLY != ok ]] || next_event 0
	[[ $REPLY != "$RESOLVED" ]] || probe link 0
	stack_link "$@"
	check_eq "$name" "$STACK $device" "$REPLY"
	call destroy 0
}

# refuses NAME OUTCOME SOURCE DESTINATION
refuses() {
	probe resolve 0 "$3" "$4" "$PATIENT_MS"
	[[ $REPLY != ok ]] || next_event 0
	check_eq "$1" "$2" "$REPLY"
	call destroy 0
}
