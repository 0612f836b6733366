#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Open MPI's all-to-all over libfabric, whose reliable datagrams do not work on rxe.
#
# full: distro ours siw
# full: distro stock siw
# packages: openmpi-bin python3-mpi4py
# timeout: 600

. tests/guest/lib-workloads.sh

RANKS=4

cat >"$TMPDIR/alltoall.py" <<'EOF'
import random
import subprocess

from mpi4py import MPI

world = MPI.COMM_WORLD
ranks = range(world.size)


def block(sender, receiver, size):
    return random.Random(f"{sender} {receiver} {size}").randbytes(size)


for size in 8, 1024, 65536:
    received = bytearray(size * world.size)
    world.Alltoall(b"".join(block(world.rank, other, size) for other in ranks), received)
    if received != b"".join(block(other, world.rank, size) for other in ranks):
        world.Abort(1)
world.Barrier()
if world.rank == 0:
    ids = subprocess.check_output(["rdma", "resource", "show", "cm_id"], text=True)
    print("connected ids:", ids.count("state CONNECT "))
world.Barrier()
EOF

alltoall() {
	# With the default buffers of libfabric, four ranks do not fit in the guest.
	FI_OFI_RXM_BUFFER_SIZE=2048 FI_OFI_RXM_MSG_RX_SIZE=32 FI_OFI_RXM_MSG_TX_SIZE=32 \
		FI_OFI_RXM_RX_SIZE=64 FI_OFI_RXM_TX_SIZE=64 FI_PROVIDER='verbs,ofi_rxm' \
		timeout 500 mpirun.openmpi --allow-run-as-root --oversubscribe -n $RANKS \
		--mca plm isolated --mca pml cm --mca mtl ofi --mca btl self --mca osc pt2pt \
		--mca mtl_ofi_provider_include 'verbs;ofi_rxm' --mca mpi_yield_when_idle 1 \
		python3 "$TMPDIR/alltoall.py" >"$OUT/ranks"
}

link_psm
setup_device
check "every rank receives the right data" alltoall
ids=$(sed -n 's/^connected ids: //p' "$OUT/ranks")
check "each pair of ranks was connected over RDMA (${ids:-no} ids)" \
	test "${ids:-0}" -ge $((RANKS * (RANKS - 1)))
check "no id is left" wait_for no_ids
