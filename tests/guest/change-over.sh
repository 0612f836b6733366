#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# hawser-change-over replaces the loaded modules by the installed ones, or touches nothing.
#
# runs: distro ours rxe
# runs: distro fallback rxe

. tests/guest/lib-why.sh

STOCK=/lib/modules/$(uname -r)/kernel/drivers/infiniband/core

# changes STATUS PATTERN OPTION...
changes() {
	OUTPUT=$(tools/change-over/hawser-change-over "${@:3}" 2>&1)
	STATUS=$?
	# shellcheck disable=SC2053
	[[ $STATUS == "$1" && $OUTPUT == $2 ]] || complain "expected $1 and '$2'"
}

is_stock() { [[ -e /dev/infiniband/rdma_cm && ! -e /sys/module/rdma_cm/version ]]; }

check "with the installed modules loaded, it does nothing" changes 0 "Nothing is loaded that differs*"

# What is loaded is a newer release, as far as the command can tell.
echo 9.9 >"$TMPDIR/version"
must mount --bind "$TMPDIR/version" /sys/module/rdma_cm/version
must hawser rule add in port 4420 deny
check "unsaved rules are in the way" changes 3 "*the rules are not those of /etc/hawser/rules*"
must mkdir -p /etc/hawser
echo "IN port 4420 deny # by hand" >/etc/hawser/rules
check "saved ones are not" changes 0 "Nothing is in the way*" --dry-run
must rm /etc/hawser/rules
must umount /sys/module/rdma_cm/version

must rmmod rdma_ucm rdma_cm iw_cm ib_cm hawser_addr
for module in ib_cm iw_cm rdma_cm rdma_ucm; do
	must insmod "$STOCK/$module.ko"
done
setup_device
victim rping -s -a "$ADDR4"
must wait_for listening 7174
must modprobe rpcrdma
check "a program and a module that are in the way are named" \
	changes 3 "*program rping ?pid $VICTIM?*module rpcrdma uses rdma_cm*"
check "and nothing has been touched" is_stock
check "not even the listener" listening 7174
end_victims
must rmmod rpcrdma

if [[ $IB_CM == stock ]]; then
	check "the distribution's ib_cm stays where it is installed" \
		changes 0 "*replacing rdma_ucm rdma_cm iw_cm hawser_addr." --dry-run
else
	check "a dry run names what would go" changes 0 "*replacing rdma_ucm rdma_cm iw_cm ib_cm*" -n
fi
check "a dry run changes nothing" is_stock
check "it changes over" changes 0 "The connection manager is now Hawser *"
load_cm
check "and programs run" rping_pair "$ADDR4" "$ADDR4"
