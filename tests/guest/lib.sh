# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034
#
# What scenarios and scripts/guest commands share. Documentation/testing.rst
# describes the variables and the header of a scenario.

CM_MODULES=(rdma_cm iw_cm rdma_ucm ib_cm)

pass() { echo "ok - $*"; }
fail() { echo "not ok - $*"; return 1; }

# skip NAME CAUSE
skip() { echo "ok - $1 # SKIP $2"; }

# Ends the scenario as a failure.
die() { fail "$@"; exit 1; }

# must COMMAND...: a step of the set-up, which is not counted unless it fails.
must() { "$@" || die "set-up: $*"; }

# check NAME COMMAND...: passes if the command succeeds.
check() {
	local check_name=$1
	shift
	if "$@"; then pass "$check_name"; else fail "$check_name"; fi
}

# check_eq NAME EXPECTED ACTUAL
check_eq() {
	if [[ $2 == "$3" ]]; then pass "$1"; else fail "$1: expected '$2', got '$3'"; fi
}

not() { ! "$@"; }

# wait_for [-t SECONDS] COMMAND...: poll until the command succeeds.
# The debug kernel is given longer.
wait_for() {
	local wait_limit=60
	if [[ $1 == -t ]]; then
		wait_limit=$2
		shift 2
	fi
	((wait_limit = SECONDS + wait_limit * SLOWNESS))
	until "$@"; do
		if ((SECONDS > wait_limit)); then
			echo "timed out waiting for: $*" >&2
			return 1
		fi
		# Starting a program to sleep would cost more than the pause. The
		# subshell keeps the substitution from changing the caller's $!.
		(read -rt 0.2 _ <> <(:)) || :
	done
}

is_frozen() {
	local thread
	for thread in "/proc/$1/task/"*; do
		[[ $(<"$thread/stat") == *") T "* ]] || return
	done
}

# freeze PID: its other threads run on until the first has taken the signal.
freeze() { kill -STOP "$1" && wait_for is_frozen "$1"; }

# Load the connection manager, and prove by the build IDs that it is the one $CM asks for.
load_cm() {
	local module paths notes loaded=
	for module in "${CM_MODULES[@]}"; do
		# The last client to register is the first to hear that a device is going.
		[[ -d /sys/module/$module ]] || must modprobe -a ib_uverbs "${CM_MODULES[@]}"
	done
	paths=("${CM_MODULES[@]/#//sys/module/}")
	# A note is a header of 16 bytes and an ID of 20.
	notes=$(/busybox hexdump -v -e '36/1 "%02x" "\n"' "${paths[@]/%//notes/.note.gnu.build-id}")
	for module in "${CM_MODULES[@]}"; do
		loaded+="${loaded:+ }$module=${notes:32:40}"
		notes=${notes:73}
	done
	[[ $loaded == "$BUILD_IDS" ]] || die "loaded $loaded instead of $BUILD_IDS"
	echo "# loaded: $CM on $IB_CM ib_cm, with build IDs $loaded"
}

has_gid() {
	/busybox grep -qs "$2" "/sys/class/infiniband/$1/ports/1/gids/"[0-7]
}

# add_rdma_link TYPE NAME NETDEV
add_rdma_link() {
	local driver=siw
	[[ $1 == siw ]] || driver=rdma_rxe
	[[ -d /sys/module/$driver && -d /sys/module/ib_uverbs ]] ||
		must modprobe -a ib_uverbs "$driver"
	must rdma link add "$2" type "$1" netdev "$3"
	# The GID table is filled by a worker.
	[[ $1 == siw ]] || must wait_for has_gid "$2" ':ffff:'
}

# setup_device [rxe|siw [N]]: device rxeN or siwN on the new interface netN,
# with the addresses 10.77.N.1/24 and fd77:N::1/64. Sets IBDEV, NETDEV, ADDR4
# and ADDR6.
setup_device() {
	local type=${1:-$DEVICE} n=${2:-0}
	IBDEV=$type$n NETDEV=net$n ADDR4=10.77.$n.1 ADDR6=fd77:$n::1
	[[ -d /sys/module/rdma_ucm ]] || load_cm
	[[ -d /sys/module/dummy ]] || must modprobe dummy numdummies=0
	must ip -batch - <<-EOF
		link add $NETDEV up type dummy
		address add $ADDR4/24 dev $NETDEV
		address add $ADDR6/64 dev $NETDEV nodad
	EOF
	add_rdma_link "$type" "$IBDEV" "$NETDEV"
}

# listening PORT: whether a connection manager id listens there.
listening() {
	[[ $(rdma resource show cm_id) =~ state\ LISTEN[^$'\n']*src-addr\ [^\ ]*:$1\  ]]
}

mount_configfs() {
	modprobe -q configfs
	[[ $(</proc/mounts) == *configfs* ]] || must mount -t configfs none /sys/kernel/config
}
