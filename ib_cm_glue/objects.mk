# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += $(addprefix ib_cm_glue/,connection.o datagram.o events.o header.o \
	ib_group.o ib_path.o ib_service.o mgid.o options.o postmark.o request.o \
	roce_group.o roce_path.o sa_query.o transport.o watchdog.o)
