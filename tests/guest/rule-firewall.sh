#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Of two clients, only the one inside a prefix reaches the distribution's NVMe-oF target.
#
# runs: distro ours rxe siw vhca

. tests/guest/lib-why.sh
. tests/guest/lib-cases.sh
. tests/guest/lib-nvme.sh
. tests/fixtures/vhca/fabric.sh

# The virtual adapter has no memory regions, which the kernel's NVMe host needs.
# There a program asks the target for a queue.
reaches_target() {
	if [[ $DEVICE == vhca ]]; then
		run_python tests/rules/nvme_request.py "$1" "$ADDR4"
		return
	fi
	echo "transport=rdma,traddr=$ADDR4,host_traddr=$1,trsvcid=$NVME_PORT,nqn=$NQN,\
nr_io_queues=1,queue_size=16" 2>/dev/null >/dev/nvme-fabrics && wait_for nvme_find_disk &&
		round_trip "$NVME_DISK"
}

trap 'nvme_stop; hawser rule flush; teardown_fabric' EXIT
if [[ $DEVICE == vhca ]]; then setup_fabric; else setup_device; fi
SUBNET=${ADDR4%.*} DATA_BLOCKS=1
must ip address add "$SUBNET.127/24" dev "$NETDEV"
must ip address add "$SUBNET.128/24" dev "$NETDEV"
must wait_for quietly hawser route "$ADDR4" from "$SUBNET.128"
must hawser rule add in from "$SUBNET.0/25" port 4420 allow
must hawser rule add in port 4420 deny log
nvme_serve "$ADDR4"

mark
check "the client outside the prefix is refused" not reaches_target "$SUBNET.128"
explains "the server names the rule" rule-denied \
	"owner \[nvmet_rdma\]*rule 110 deny*Rule 110 denies the connection with $SUBNET.128" peer-rejected
check "the client inside reaches the target" reaches_target "$SUBNET.127"
check "each rule has counted its hits" prints "*allow  # hits [1-9]*deny log  # hits 1" rule list
