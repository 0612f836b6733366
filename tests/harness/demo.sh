# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What `make demo` runs in its guest.

. tests/guest/lib.sh
. tests/guest/lib-workloads.sh
. tests/guest/lib-nfs.sh

heading() { printf '\n== %s\n' "$*"; }

show() {
	echo "\$ $*"
	must "$@"
}

heading "Loading the connection manager into Linux $(uname -r)"
load_cm
for module in "${CM_MODULES[@]}"; do
	echo "$module: $(modinfo -F description "$module")"
	[[ $CM == stock || $module/$IB_CM == ib_cm/stock ]] || must test -e "/sys/module/$module/version"
done

heading "Adding a software RoCE device"
setup_device rxe
show rdma link show

heading "rping"
rping -s -a "$ADDR4" -C 3 -V >/dev/null 2>&1 &
must wait_for listening 7174
show rping -c -a "$ADDR4" -C 3 -vV
must wait $!

heading "Mounting NFS over RDMA, with the distribution's own modules"
nfs_serve
must nfs_mount 4.2 "$ADDR4"
show findmnt --noheadings --output SOURCE,TARGET,FSTYPE "$MOUNT"
show rdma resource show cm_id

heading "Copying a file there and back"
new_data
show dd if="$DATA" of="$MOUNT/file" bs=128K oflag=direct status=none
show dd if="$MOUNT/file" of="$TMPDIR/copy" bs=128K iflag=direct status=none
show sha256sum "$DATA" "$EXPORT/file" "$TMPDIR/copy"
must cmp "$DATA" "$EXPORT/file"
must cmp "$DATA" "$TMPDIR/copy"

heading "The three checksums agree"
[[ $CM == ours ]] || exit 0

heading "A rule: the mount's next connection gets DSCP 10, with no program changed"
show hawser rule add out port 20049 set dscp 10
show hawser kill peer :20049
show dd if="$DATA" of="$MOUNT/file" bs=128K oflag=direct status=none
show hawser list peer :20049
[[ $(hawser list peer :20049) == *" tos 40 "* ]] || die "the rule has had no effect"

heading "A failure: the route to this peer leaves by an ordinary interface"
must ip link add plain up type dummy
must ip address add 10.66.0.1/24 dev plain
echo "\$ rping -c -a 10.66.0.2"
must not rping -c -a 10.66.0.2

heading "And its cause"
show hawser why reason no-rdma-device
[[ $(hawser why) == *no-rdma-device*"leaves by plain"* ]] || die "the failure is not explained"
