# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += $(addprefix cma/,backlog.o bind.o claim.o connect.o device.o dial.o \
	egress.o event.o explain.o failover.o id.o journal.o listen.o listener.o \
	listing.o mailbox.o main.o multicast.o options.o port_lookup.o \
	port_search.o port_space.o port_table.o qp.o record.o registry.o removal.o \
	request.o resolve.o route.o service.o source.o state.o stats.o sysctl.o \
	trace.o user.o)
rdma_cm-$(CONFIG_INFINIBAND_ADDR_TRANS_CONFIGFS) += cma/configfs.o

CFLAGS_cma/trace.o := -I$(src)/cma
