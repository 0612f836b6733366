# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The layers, from the top. Each calls only those below it.
rdma_cm-y += cma/main.o
rdma_cm-y += $(addprefix cma/core/,create.o deliver.o destroy.o hotplug.o inspect.o links.o \
	ping.o request.o user.o)
rdma_cm-y += $(addprefix cma/ops/,bind.o connect.o dial.o multicast.o options.o qp.o resolve.o \
	route.o rules.o snapshot.o state.o)
rdma_cm-y += $(addprefix cma/ports/,listener.o member.o table.o)
rdma_cm-y += $(addprefix cma/device/,device.o diagnose.o place.o select.o source.o)
rdma_cm-$(CONFIG_INFINIBAND_ADDR_TRANS_CONFIGFS) += cma/device/configfs.o
rdma_cm-y += $(addprefix cma/diag/,explain.o journal.o record.o stats.o trace.o)
rdma_cm-y += $(addprefix cma/id/,event.o id.o registry.o)
rdma_cm-y += $(addprefix cma/tables/,claim.o state.o)

CFLAGS_cma/diag/trace.o := -I$(src)/cma/diag
