#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# fio writes and verifies over NFS and NVMe-oF at once, on a cable of two bonds, while
# packets are lost, repeated and late, link addresses change, connections are killed
# and the client's device is replaced.
#
# full: debug ours rxe siw
# packages: fio
# timeout: 600

. tests/guest/lib-cable.sh
. tests/guest/lib-workloads.sh
. tests/guest/lib-nfs.sh
. tests/guest/lib-nvme.sh

SERVER=10.77.0.2
UPSETS=(spoil_packets fail_over kill_connections replace_device)

lay_bonded_cable() {
	local end
	must modprobe -a veth sch_netem
	must modprobe bonding max_bonds=0
	must ip -batch - <<<$'link add near1 type veth peer far1\nlink add near2 type veth peer far2'
	for end in near far; do
		must ip -batch - <<-EOF
			link add $end type bond mode active-backup fail_over_mac active miimon 100 all_slaves_active 1
			link set ${end}1 master $end
			link set ${end}2 master $end
		EOF
	done
	address_cable
	add_rdma_link "$DEVICE" "${DEVICE}0" near
	add_rdma_link "$DEVICE" "${DEVICE}1" far
}

spoil_packets() {
	local end
	for end in near far; do
		must tc qdisc replace dev $end root netem loss $((RANDOM % 4))% \
			duplicate $((RANDOM % 4))% delay $((RANDOM % 10))ms
	done
}

# The client's end only: these servers lose a listener to ADDR_CHANGE.
fail_over() {
	local leg=near1
	[[ $(</sys/class/net/near/bonding/active_slave) != near1 ]] || leg=near2
	must ip link set near type bond active_slave $leg
	must ip neighbour flush dev far
}

kill_connections() {
	hawser kill port "$NVME_PORT"
	hawser kill port "$NFS_PORT"
}

replace_device() {
	must rdma link delete "${DEVICE}0"
	add_rdma_link "$DEVICE" "${DEVICE}0" near
}

# run_fio FILE: rounds of writing and verifying, each with its own data, until told to stop.
run_fio() {
	local round=0 progress=$TMPDIR/rounds-$2
	until [[ -e $TMPDIR/stop ]]; do
		fio --name=verify --filename="$1" --size=512k --bs=16k --rw=randwrite --direct=1 \
			--ioengine=libaio --iodepth=4 --verify=crc32c --verify_fatal=1 --thread \
			--verify_state_save=0 --randseed=$((SEED * 1000 + round)) >"$OUT/fio-$2" 2>&1 ||
			return
		echo $((++round)) >"$progress"
	done
}

rounds() { /busybox cat "$TMPDIR/rounds-$1" 2>/dev/null || echo 0; }

has_advanced() { (($(rounds nvme) > $1 && $(rounds nfs) > $2)) || has_ended "$NVME" || has_ended "$NFS"; }

lay_bonded_cable
trap ': >"$TMPDIR/stop"; nvme_stop; nfs_stop; restore_rules' EXIT
nvme_serve $SERVER
put 255 /sys/module/nvme_core/parameters/max_retries
must nvme_connect $SERVER
nfs_serve
must nfs_mount 3 $SERVER

RANDOM=$SEED
run_fio "$NVME_DISK" nvme &
NVME=$!
run_fio "$MOUNT/file" nfs &
NFS=$!
for ((upsets = 0, end = SECONDS + DURATION / 30; upsets < ${#UPSETS[@]} || SECONDS < end; upsets++)); do
	before=("$(rounds nvme)" "$(rounds nfs)")
	upset=${UPSETS[upsets % ${#UPSETS[@]}]}
	"$upset" >/dev/null
	check "both go on after ${upset//_/ }" wait_for has_advanced "${before[@]}" || break
done
: >"$TMPDIR/stop"
check "NVMe-oF lost nothing" wait $NVME
check "NFS lost nothing" wait $NFS
echo "# $upsets upsets; $(rounds nvme) rounds of NVMe-oF and $(rounds nfs) of NFS"
