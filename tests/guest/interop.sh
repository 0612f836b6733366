#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Two guests on one link, ours and stock, each serving the other in turn.
#
# runs: distro mixed rxe siw

. tests/guest/lib-workloads.sh
. tests/guest/lib-nvme.sh
. tests/guest/lib-peer.sh

# across NAME SERVING_GUEST PORT SERVER... -- CLIENT...
across() {
	local name="$1, $2 serving" serving=$2 port=$3 words=()
	shift 3
	while [[ $1 != -- ]]; do
		words+=("$1")
		shift
	done
	if [[ $CM == "$serving" ]]; then
		check "$name" pair "$port" "${words[@]}" -- meet "$name"
	else
		meet "$name"
		check "$name" "${@:2}"
	fi
}

nvme_across() {
	if [[ $CM == "$1" ]]; then
		nvme_serve "$2"
		meet "nvme $1"
	else
		must modprobe nvme-rdma
		meet "nvme $1"
		check "NVMe-oF connects, $1 serving" nvme_connect "$2" &&
			check "NVMe-oF data reads back, $1 serving" round_trip "$NVME_DISK"
		nvme_stop
	fi
	meet "nvme $1 done"
	nvme_stop
}

# ucmatose's server sends first, and siw fails a connect whose reply has data behind it.
MESSAGES=2
[[ $DEVICE != siw ]] || MESSAGES=0

trap 'nvme_stop; umount "$PEER"' EXIT
join_peer

for side in ours stock; do
	v4=10.77.0.${HOST[$side]} v6=fd77::${HOST[$side]}
	for address in "$v4" "$v6"; do
		across "rping to $address" $side 7174 \
			says 3 'server ping data' rping -s -a "$address" -C 3 -vV -- \
			rping_client "$address"
		across "ucmatose to $address" $side 7471 \
			says 1 '^return status 0' ucmatose -b "$address" -c 2 -C $MESSAGES -- \
			says 1 '^return status 0' ucmatose -s "$address" -c 2 -C $MESSAGES
		if [[ $DEVICE == rxe ]]; then
			across "udaddy to $address" $side 7174 \
				says 1 '^data transfers complete' udaddy -b "$address" -C 2 -- \
				says 1 '^data transfers complete' udaddy -s "$address" -C 2
		fi
	done
	nvme_across $side "$v4"
done
