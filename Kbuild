# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

HAWSER_VERSION := 0.1

ccflags-y += -I$(src)/include -I$(obj)/include
ccflags-y += -DHAWSER_VERSION=\"$(HAWSER_VERSION)\"

include $(wildcard $(src)/*/objects.mk)

obj-m += $(if $(rdma_cm-y),rdma_cm.o) $(if $(iw_cm-y),iw_cm.o) $(if $(rdma_ucm-y),rdma_ucm.o)

include $(src)/include/compat/compat.mk
