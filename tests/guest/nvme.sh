#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NVMe over Fabrics, with the kernel's own host and target.
#
# runs: distro ours rxe siw
# runs: distro fallback rxe
# runs: debug ours rxe
# full: debug ours siw

. tests/guest/lib-workloads.sh
. tests/guest/lib-nvme.sh

exercise() {
	local address=$1 before
	nvme_serve "$address"
	check "$address: connects" nvme_connect "$address" || return
	check "$address: data reads back" round_trip "$NVME_DISK"
	check "$address: the target has the data" holds_data /dev/ram0
	before=$(connections_to $NVME_PORT)
	nvme_unlisten
	check "$address: the host notices the target leave" wait_for nvme_state_is connecting
	nvme_listen
	check "$address: the host reconnects" wait_for nvme_state_is live || return
	check "$address: the connections are new ones" reconnected $NVME_PORT "$before"
	check "$address: data survives the reconnect" holds_data "$NVME_DISK"
	check "$address: new data reads back" round_trip "$NVME_DISK"
}

setup_device
trap nvme_stop EXIT
for address in "$ADDR4" "$ADDR6"; do
	exercise "$address"
	nvme_stop
	check "$address: no id is left" wait_for no_ids
done
