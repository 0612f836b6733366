# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The resolver alone is not a module.
ifneq ($(wildcard $(src)/cma/objects.mk),)
rdma_cm-y += addr/hop.o addr/ib_gateway.o addr/link.o addr/resolve.o addr/route.o
endif
