#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Under an NVMe-oF target and its host, a port goes down, an address floats and a device goes.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

. tests/guest/lib-links.sh
. tests/guest/lib-nvme.sh

FLOATING=10.77.9.1

watched() { /busybox grep -q "failure $1" "$TMPDIR/watch"; }
is_watching() { acts EINVAL "9 command 999" && watched bad-command; }

target_is_on() { prints "* device $1/1 owner *" list state listening && faults_are "" state listening; }

# serves_on DEVICE: the host has its data back, through connections on that device.
serves_on() {
	# TCP does not mind which interface has the address, so siw's connections live on.
	[[ $DEVICE != siw ]] || quietly hawser kill owner nvme_rdma
	wait_for holds_data "$NVME_DISK" &&
		eventually prints "id * state connected *" list owner nvme_rdma device "$1"
}

# float FROM TO
float() {
	must ip -batch - <<-EOF
		address delete $FLOATING/32 dev $1
		address add $FLOATING dev $2
	EOF
}

drop_host() { put 1 /sys/class/nvme/nvme0/delete_controller; }

setup_device "$DEVICE" 1
setup_device "$DEVICE" 0
must ip address add $FLOATING dev net0
must eventually prints "* device ${DEVICE}0/1 *" route $FLOATING
trap 'nvme_stop; end_victims' EXIT
nvme_serve $FLOATING
must nvme_connect $FLOATING
must write_data "$NVME_DISK"
start_actor
hawser watch >"$TMPDIR/watch" &
VICTIMS+=($!)
must wait_for is_watching
check "a healthy id has no fault" faults_are ""
if [[ $KERNEL/$DEVICE == 6.1/siw ]]; then
	skip "list has the state of a QP" "this kernel's siw does not report it"
elif qps_can_be_read; then
	check "list has the state of a QP" prints "id * qp-state RTS*" list owner nvme_rdma
else
	skip "list has the state of a QP" "this kernel's restrack does not pin a QP"
fi
mark

# A listener, and both ends of two queues.
must ip link set net0 carrier off
explains "a port loses its carrier" port-down \
	"device ${DEVICE}0/1*net0 has no carrier. Ids that use it: 5."
check "list shows who is cut off" faults_are "5 port-down"
check "watch shows the port" wait_for watched "port-down.* device ${DEVICE}0/1"
must ip link set net0 carrier on
check "the fault ends with the carrier's return" eventually faults_are ""
check "and the connections have lasted" holds_data "$NVME_DISK"

must ip address delete $FLOATING/32 dev net0
explains "an address is removed" address-removed \
	"$FLOATING was taken from ${DEVICE}0 on net0 * Ids that used it: 5."
check "list shows who has lost it" faults_are "5 address-removed"
check "watch shows the address" wait_for watched "address-removed.* local $FLOATING"

must ip address add $FLOATING dev net1
explains "the address comes back on another port" listener-moved \
	"$FLOATING is now served by ${DEVICE}1 on net1"
check "list shows the target there" target_is_on "${DEVICE}1"
check "watch shows the move" wait_for watched "listener-moved.* device ${DEVICE}1/1"
check "the target serves again" serves_on "${DEVICE}1"
if [[ $DEVICE == rxe ]] && qps_can_be_read; then
	check "the host's old QP had failed" prints "*qp-error*" why reason qp-error owner nvme_rdma
fi

float net1 net0
check "the target follows its address back" eventually target_is_on "${DEVICE}0"
check "and serves there" serves_on "${DEVICE}0"

drop_host
check "the target's device can be removed" rdma link delete "${DEVICE}0"
check "the target waits for another" eventually faults_are "1 no-rdma-device" state listening
float net0 net1
check "and takes the one that gets its address" eventually target_is_on "${DEVICE}1"
check "a new host connects" nvme_connect $FLOATING
check "and reads the data" holds_data "$NVME_DISK"
drop_host
nvme_unlisten
must wait_for no_ids
nvme_listen
check "a new listener has the port at once" target_is_on "${DEVICE}1"
mark

must ip link set net1 down
explains "an interface is switched off" port-down "net1 is switched off. Ids that use it: 1."
check "the advice can be followed" follow_advice port-down
check "and ends the fault" eventually faults_are ""

add_rdma_link "$DEVICE" "${DEVICE}0" net0
float net1 net0
must eventually target_is_on "${DEVICE}0"
mark
# Unless the machine is very busy, the port is up again before anybody has looked at it.
must ip -batch - <<<$'link set net0 down\nlink set net0 up'
explains "a link flaps" port-down "device ${DEVICE}0/1" listener-moved address-removed
