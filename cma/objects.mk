# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += $(addprefix cma/,bind.o claim.o connect.o device.o egress.o \
	event.o failover.o id.o listen.o listing.o mailbox.o main.o multicast.o \
	options.o port_space.o port_table.o qp.o request.o resolve.o route.o \
	state.o trace.o)
rdma_cm-$(CONFIG_INFINIBAND_ADDR_TRANS_CONFIGFS) += cma/configfs.o

CFLAGS_cma/trace.o := -I$(src)/cma
