# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

HAWSER_VERSION := 0.1

ccflags-y += -I$(src)/include -I$(obj)/include
ccflags-y += -DHAWSER_VERSION=\"$(HAWSER_VERSION)\"

include $(wildcard $(src)/*/objects.mk)

# IB_CM=ours replaces the distribution's ib_cm too: see Documentation/ib-cm.rst.
ifeq ($(IB_CM),ours)
include $(src)/ib_cm/module.mk
hawser_addr-y := $(filter addr/%,$(rdma_cm-y)) addr/module.o
rdma_cm-y := $(filter-out addr/%,$(rdma_cm-y)) addr/import.o
obj-m += hawser_addr.o ib_cm.o
else ifneq ($(filter-out stock,$(IB_CM)),)
$(error hawser: IB_CM=$(IB_CM): use ours or stock)
endif

obj-m += $(if $(rdma_cm-y),rdma_cm.o) $(if $(iw_cm-y),iw_cm.o) $(if $(rdma_ucm-y),rdma_ucm.o)

include $(src)/include/compat/compat.mk
