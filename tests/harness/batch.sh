# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# In a guest: run scenarios one after another, and leave each a clean machine.

# Slow to load and of no concern to the connection manager, so they stay.
KEPT_MODULES=" dummy veth rdma_rxe ib_uverbs virtio_net hawser_addr ${CM_MODULES[*]} "
while read -r module _; do
	KEPT_MODULES+="$module "
done </proc/modules

# step NAME COMMAND...: run with a directory, a log and a mark in the kernel's log.
step() {
	local started=$SECONDS status
	export OUT=/out/$1
	echo "hawser-test: $1" >/dev/kmsg
	/busybox mkdir "$OUT"
	shift
	"$@" >>"$OUT/log" 2>&1
	status=$?
	echo "$status $((SECONDS - started))" >"$OUT/status"
}

# Succeeds once no test module and no user of the connection manager is left.
unload_modules() {
	local name users extra=()
	while read -r name _; do
		[[ $KEPT_MODULES == *" $name "* ]] || extra+=("$name")
	done </proc/modules
	((${#extra[@]} == 0)) || rmmod "${extra[@]}" 2>/dev/null
	while read -r name _ users _; do
		case $name in
		rdma_ucm) ((users == 0)) ;;
		rdma_cm | iw_cm) ((users <= 1)) ;;
		ib_cm | hawser_addr | hawser_counters) ;;
		*) [[ ! -e $MODULE_DIR/updates/$name.ko ]] ;;
		esac || return
	done </proc/modules
}

clean_up() {
	local path
	kill -KILL -1 2>/dev/null
	for path in /sys/class/infiniband/*; do
		[[ ! -e $path ]] || rdma link delete "${path##*/}" 2>/dev/null
	done
	[[ ! -d /run/netns ]] || ip -all netns delete
	for path in /sys/devices/virtual/net/*; do
		[[ $path == */lo ]] || echo "link delete ${path##*/}"
	done | ip -force -batch - 2>/dev/null
	wait_for unload_modules && return
	/busybox cat /proc/modules
	fail "the scenario left a module in use"
}

scenario() {
	local status
	(load_cm) || return
	# shellcheck disable=SC2016
	TMPDIR=$(/busybox mktemp -d) DEVICE=$2 timeout --foreground -k 5 "$3" \
		bash -c '. tests/guest/lib.sh; . "$0"' "tests/guest/$1.sh"
	status=$?
	((status != 124 && status != 137)) || fail "timed out after $3 s"
	# The host gives the remaining scenarios a new guest.
	clean_up || exit
	return $status
}

# run_scenario NAME DEVICE TIMEOUT
run_scenario() { step "$1.$2" scenario "$@"; }

nothing_leaked() {
	local kmemleak=/sys/kernel/debug/kmemleak report
	# kmemleak reports an object that is five seconds old and unchanged between two scans.
	local -i ripe=SECONDS+6
	echo scan >$kmemleak || return
	((SECONDS >= ripe)) || /busybox sleep $((ripe - SECONDS))
	echo scan >$kmemleak || return
	report=$(<$kmemleak) || return
	[[ ! $report ]] || ! echo "$report"
}

keep_counters() {
	local file
	/busybox mkdir "$OUT/counters"
	for file in /sys/kernel/debug/hawser_counters/*; do
		[[ ! -e $file ]] || /busybox cat "$file" >"$OUT/counters/${file##*/}"
	done
}

unload_cm() {
	local module modules=(rdma_ucm rdma_cm iw_cm ib_cm hawser_addr)
	# Where the modules were, to make sense of the addresses in a leak report.
	/busybox cp /proc/modules "$OUT"
	for module in "${modules[@]}"; do
		[[ ! -d /sys/module/$module ]] || check "$module unloads" /busybox rmmod "$module"
	done
	[[ ! -d /sys/module/hawser_counters ]] || keep_counters
	[[ $KERNEL != debug ]] || check "kmemleak finds nothing" nothing_leaked
}

finish() { step finish unload_cm; }
