#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# An ordinary socket program, which the rsockets preload library moves to RDMA.
#
# runs: distro ours rxe siw
# full: distro stock rxe siw
# packages: socat

. tests/guest/lib-workloads.sh

PORT=7000

preloaded() { LD_PRELOAD=/usr/lib/x86_64-linux-gnu/rsocket/librspreload.so timeout 60 "$@"; }

# The file is sent only once an id is seen to be connected, since the library falls back to TCP.
send() {
	{ wait_for -t 20 connected_to $PORT && cat "$DATA"; } | preloaded socat -u STDIN "TCP$1:$2:$PORT"
}

# transfers IP_VERSION ADDRESS
transfers() {
	new_data
	pair $PORT preloaded socat -u "TCP$1-LISTEN:$PORT,bind=$2,reuseaddr" "CREATE:$TMPDIR/received" \
		-- send "$@" && cmp "$DATA" "$TMPDIR/received"
}

setup_device
check "socat carries a file over IPv4" transfers 4 "$ADDR4"
check "socat carries a file over IPv6" transfers 6 "[$ADDR6]"
check "no id is left" wait_for no_ids
