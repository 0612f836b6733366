# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += addr/hop.o addr/link.o addr/resolve.o addr/route.o addr/solicit.o
