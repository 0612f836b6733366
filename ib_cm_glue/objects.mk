# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += $(addprefix ib_cm_glue/,connection.o datagram.o liveness.o mcast.o options.o \
	path.o request.o sa.o transport.o wire.o workarounds.o)
