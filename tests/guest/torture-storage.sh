#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# fio writes and verifies over NFS and NVMe-oF at once, on a cable of two bonds, while
# packets are lost, repeated and late, bonds fail over and connections are killed.
#
# full: debug ours rxe siw
# packages: fio
# timeout: 600

. tests/guest/lib-cable.sh
. tests/guest/lib-workloads.sh
. tests/guest/lib-nfs.sh
. tests/guest/lib-nvme.sh

SERVER=10.77.0.2
UPSETS=(spoil_packets kill_connections fail_over black_out)
LEG=1
SIZE=65536

lay_bonded_cable() {
	local end
	must modprobe -a veth sch_netem
	must modprobe bonding max_bonds=0
	must ip -batch - <<<$'link add near1 type veth peer far1\nlink add near2 type veth peer far2'
	# Only the client's link address changes: these servers lose a listener to ADDR_CHANGE.
	for end in near:active far:none; do
		must ip -batch - <<-EOF
			link add ${end%:*} type bond mode active-backup miimon 100 fail_over_mac ${end#*:}
			link set ${end%:*}1 master ${end%:*}
			link set ${end%:*}2 master ${end%:*}
		EOF
	done
	address_cable
	# Now, because rxe does not survive the packets that a new qdisc drops with an error.
	netem delay 0ms
	add_rdma_link "$DEVICE" "${DEVICE}0" near
	add_rdma_link "$DEVICE" "${DEVICE}1" far
}

netem() {
	local end
	for end in near far; do
		must tc qdisc replace dev $end root netem "$@"
	done
}

kill_connections() {
	hawser kill port "$NVME_PORT"
	hawser kill port "$NFS_PORT"
}

# rxe itself corrupts data when packets of a connection are lost and repeated.
spoil_packets() {
	if [[ $DEVICE == rxe ]]; then
		netem delay $((1 + RANDOM % 10))ms
	else
		netem delay $((1 + RANDOM % 10))ms loss $((1 + RANDOM % 3))% duplicate 2%
	fi
}

# The messages that end the connections are lost, and so are the first that renew them.
black_out() {
	netem loss 100%
	kill_connections
	/busybox sleep 5
	netem delay 0ms
}

fail_over() {
	local leg=$((LEG = 3 - LEG))
	must ip -batch - <<-EOF
		link set near type bond active_slave near$leg
		link set far type bond active_slave far$leg
		neighbour flush dev far
	EOF
}

# Sets NVME_READ and NFS_READ to the bytes that have been read back.
measure() {
	local sectors name bytes
	read -r _ _ sectors _ <"/sys/block/${NVME_DISK##*/}/stat"
	NVME_READ=$((sectors * 512))
	while read -r name bytes _; do
		[[ $name != io ]] || NFS_READ=$bytes
	done </proc/net/rpc/nfsd
}

has_read() { has_ended "$FIO" || { measure && ((NVME_READ > $1 && NFS_READ > $2)); }; }

# More than a whole pass, so that both have written too.
go_on() {
	measure
	wait_for -t 30 has_read $((NVME_READ + SIZE)) $((NFS_READ + SIZE)) && not has_ended "$FIO" &&
		return
	hawser list
	hawser why
	return 1
}

no_ids() { [[ -z $(hawser list) ]]; }

clear_up() {
	kill "$FIO" 2>/dev/null
	nvme_stop
	nfs_stop
	# Or removing the device makes xprtrdma use the transport that it has freed.
	check "each connection comes to its end" wait_for -t 30 no_ids || hawser list
	restore_rules
}

lay_bonded_cable
must sysctl -q net.rdma_cm.response_timeout_ms=2048 net.rdma_cm.retries=7
trap clear_up EXIT
nvme_serve $SERVER
put 255 /sys/module/nvme_core/parameters/max_retries
must nvme_connect $SERVER
nfs_serve
must nfs_mount 3 $SERVER

# With more in flight, an emulated rxe spends all its time on repeats.
fio --thread --size=$SIZE --bs=4k --rw=randwrite --direct=1 --ioengine=libaio --iodepth=1 \
	--verify=crc32c --verify_fatal=1 --verify_state_save=0 --exitall_on_error \
	--loops=1000000 --randseed="$SEED" --name=nvme --filename="$NVME_DISK" \
	--name=nfs --filename="$MOUNT/file" >"$OUT/fio" 2>&1 &
FIO=$!
must go_on

RANDOM=$SEED
for ((upsets = 0, end = SECONDS + DURATION / 30; upsets < ${#UPSETS[@]} || SECONDS < end; upsets++)); do
	upset=${UPSETS[upsets % ${#UPSETS[@]}]}
	"$upset" >/dev/null
	check "both go on after ${upset//_/ }" go_on || break
done
kill $FIO
wait $FIO
check_eq "neither lost anything" 2 "$(grep -c 'err= 0:' "$OUT/fio")" || cat "$OUT/fio"
echo "# $upsets upsets; NVMe-oF verified $NVME_READ bytes and NFS $NFS_READ"
