#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# QEMU migrates the memory of a virtual machine over RDMA.
#
# full: distro ours rxe siw
# full: distro stock rxe siw

. tests/guest/lib-workloads.sh

PORT=4444

# machine FILE OPTION...: one with no processor, whose memory is the file.
machine() {
	timeout 120 qemu-system-x86_64 -nodefaults -display none -monitor stdio -accel tcg,tb-size=1 \
		-object "memory-backend-file,id=ram,size=8M,mem-path=$1,share=on" \
		-machine none,memory-backend=ram -m 8M "${@:2}"
}

has_arrived() { cmp -s "$TMPDIR/source" "$TMPDIR/destination"; }

# Its monitor stays open until the source has finished.
destination() {
	{ wait_for -t 120 test -e "$TMPDIR/sent" && printf '%s\n' "info status" quit; } |
		machine "$TMPDIR/destination" -incoming "rdma:$ADDR4:$PORT"
}

# source_machine PIN_ALL: "migrate" holds the monitor until it has finished.
source_machine() {
	printf '%s\n' "migrate_set_capability rdma-pin-all $1" "migrate rdma:$ADDR4:$PORT" \
		"info migrate" quit | machine "$TMPDIR/source" >"$OUT/source-$1"
	touch "$TMPDIR/sent"
	grep -a 'Migration status: completed' "$OUT/source-$1"
}

setup_device
for pin_all in off on; do
	rm -f "$TMPDIR"/{sent,destination}
	must dd if=/dev/urandom of="$TMPDIR/source" bs=1M count=8 status=none
	check "rdma-pin-all $pin_all: it migrates" pair $PORT destination -- source_machine $pin_all
	check "rdma-pin-all $pin_all: the memory has arrived" has_arrived
done
check "no id is left" wait_for no_ids
