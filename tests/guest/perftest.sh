#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# perftest, connecting through the connection manager. It takes only IPv4 addresses.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

. tests/guest/lib-workloads.sh

# A row of results begins with the size and the number of iterations. After their
# handshake the client connects again without waiting for the server to listen again.
perftest_pair() {
	local command=("$1" -R -F -d "$IBDEV" -s 4096 -n 20) row='^ *4096 +20 '
	pair 18515 says 1 "$row" "${command[@]}" -- \
		says 1 "$row" "${HELD_BACK[@]}" "${command[@]}" "$2"
}

setup_device
check "ib_send_bw" perftest_pair ib_send_bw "$ADDR4"
check "ib_write_bw" perftest_pair ib_write_bw "$ADDR4"
check "ib_read_bw" perftest_pair ib_read_bw "$ADDR4"
