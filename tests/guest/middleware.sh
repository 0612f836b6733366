#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# libfabric and UCX.
#
# full: distro ours rxe siw
# full: distro stock rxe siw
# packages: libfabric-bin ucx-utils

. tests/guest/lib-workloads.sh

# fi_pingpong ENDPOINT PROVIDER: its two ends meet over TCP, and then connect.
fi_pair() {
	local command=(fi_pingpong -e "$1" -p "$2" -d "$IBDEV" -S 64 -I 4 -c)
	says 1 '^64 +4 +=4' "${command[@]}" &
	wait_for -t 20 has_tcp_listener 47592 && says 1 '^64 +4 +=4' "${command[@]}" "$ADDR4" && wait $!
}

# The client often aborts in its own teardown, so its count of transfers is the verdict.
ucx_pair() (
	export UCX_SOCKADDR_TLS_PRIORITY=rdmacm UCX_TLS=rc_v,ud_v UCX_HANDLE_ERRORS=none
	io_demo -p 1337 >"$OUT/server" 2>&1 &
	trap 'kill -KILL $!' EXIT
	wait_for listening 1337 || exit
	timeout 60 io_demo -p 1337 -i 8 -d 64 -o write,read "$ADDR4" 2>&1 | tee "$OUT/client"
	grep -q 'total:8 | read' "$OUT/client"
)

link_psm
setup_device
check "libfabric, msg" fi_pair msg verbs
if [[ $DEVICE == siw ]]; then
	check "libfabric, rdm" fi_pair rdm 'verbs;ofi_rxm'
	skip "UCX" "it has no transport for iWARP"
else
	skip "libfabric, rdm" "fi_enable() gives EINVAL on rxe, with stock's modules too"
	check "UCX" ucx_pair
fi
check "no id is left" wait_for no_ids
