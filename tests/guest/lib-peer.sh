# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The two guests of a mixed scenario.

declare -A HOST=([ours]=1 [stock]=2)
PEER=$TMPDIR/peer

# meet NAME: wait until the other guest has come as far.
meet() {
	: >"$OUT/met-$1"
	must wait_for -t 120 test -e "$PEER/${OUT##*/}/met-$1"
}

# Puts $DEVICE on the link, at 10.77.0.HOST and fd77::HOST. The caller unmounts $PEER.
join_peer() {
	must mkdir "$PEER"
	must mount -t 9p -o ro,trans=virtio peer "$PEER"
	must modprobe virtio_net
	must ip -batch - <<-EOF
		link set eth0 up
		address replace 10.77.0.${HOST[$CM]}/24 dev eth0
		address replace fd77::${HOST[$CM]}/64 dev eth0 nodad
		neighbour flush dev eth0
	EOF
	add_rdma_link "$DEVICE" "${DEVICE}0" eth0
}
