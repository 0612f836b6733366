# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

HAWSER_VERSION := 0.2

ccflags-y += -I$(src)/include -I$(obj)/include
ccflags-y += -DHAWSER_VERSION=\"$(HAWSER_VERSION)\"

include $(wildcard $(src)/*/objects.mk)

obj-m += hawser_addr.o iw_cm.o rdma_cm.o rdma_ucm.o

# Documentation/install.rst says when the distribution's ib_cm stays. Cleaning, and a
# build's later passes, read this file too but have no use for the answer.
ifdef need-modorder
whose_ib_cm := $(shell $(CONFIG_SHELL) $(src)/scripts/choose-ib-cm \
	$(objtree)/Module.symvers '$(IB_CM)')
$(if $(whose_ib_cm),,$(error hawser: cannot tell whose ib_cm is wanted))
endif
ifneq ($(whose_ib_cm),stock)
obj-m += ib_cm.o
endif

include $(src)/include/compat/compat.mk
