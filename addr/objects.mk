# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += addr/hop.o addr/ib_gateway.o addr/link.o addr/port.o addr/resolve.o addr/route.o
