#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Reliable Datagram Sockets, on the kernel's own RDMA transport.
#
# runs: distro ours rxe
# runs: debug ours rxe

. tests/guest/lib-workloads.sh

# No RDS tools are packaged.
exchange() {
	python3 -IS - "$1" <<'EOF'
import os, socket, sys

SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB = 276, 8, 0

def bound(port):
    end = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    end.setsockopt(SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB)
    end.bind((sys.argv[1], port))
    return end

one, other = bound(4000), bound(4001)
for size in 1, 4096, 65536:
    for sender, receiver in (one, other), (other, one):
        message = os.urandom(size)
        sender.sendto(message, receiver.getsockname())
        assert receiver.recv(size + 1) == message
EOF
}

setup_device
must modprobe rds_rdma
check "messages arrive intact in both directions" exchange "$ADDR4"
check "they went over an RDMA connection" connected_to 18634
if [[ $KERNEL == 7.3 ]]; then
	skip "unloading with a connection up" "this RDS then warns and leaks, on stock's modules too"
	check "the device goes with its connection up" rdma link delete "$IBDEV"
else
	check "the transport unloads with its connection up" rmmod rds_rdma
fi
check "no id is left" wait_for no_ids
