# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

HAWSER_VERSION := 0.1

ccflags-y += -I$(src)/include -I$(obj)/include
ccflags-y += -DHAWSER_VERSION=\"$(HAWSER_VERSION)\"

include $(wildcard $(src)/*/objects.mk)

obj-m += hawser_addr.o iw_cm.o rdma_cm.o rdma_ucm.o

# IB_CM=stock keeps the distribution's ib_cm: see Documentation/install.rst.
ifneq ($(filter-out ours stock,$(IB_CM)),)
$(error hawser: IB_CM=$(IB_CM): use ours or stock)
endif
ifneq ($(IB_CM),stock)
obj-m += ib_cm.o
endif

include $(src)/include/compat/compat.mk
