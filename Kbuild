# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

HAWSER_VERSION := 0.1

ccflags-y += -I$(src)/include -I$(obj)/include
ccflags-y += -DHAWSER_VERSION=\"$(HAWSER_VERSION)\"

include $(wildcard $(foreach dir,addr cma ib_cm_glue iwcm ucma,$(src)/$(dir)/objects.mk))

obj-m += $(if $(rdma_cm-y),rdma_cm.o) $(if $(iw_cm-y),iw_cm.o) $(if $(rdma_ucm-y),rdma_ucm.o)

# What only the target kernel can tell us. IB_CORE names its ib_core.ko if the
# probe cannot find it.
probed := include/compat/probed.h
clean-files += $(probed)
filechk_probed = $(CONFIG_SHELL) $(src)/scripts/probe-id-layout \
	$(abspath $(objtree)) $(KERNELRELEASE) $(IB_CORE)

$(obj)/$(probed): FORCE
	$(call filechk,probed)

$(addprefix $(obj)/,$(rdma_cm-y)): $(obj)/$(probed)

# A symbol's version hashes every structure that its file happens to define, so
# ours would differ from those that the distribution's consumers ask for. Use
# the kernel's. That is sound because each of these functions is compiled
# against its prototype in that kernel's own header.
ifdef CONFIG_MODVERSIONS
ccflags-y += -Werror=missing-prototypes
override cmd_gen_symversions_c = $(call gen_symversions,c); \
	$(CONFIG_SHELL) $(src)/scripts/pin-symbol-versions \
		$(objtree)/Module.symvers $(dot-target).cmd
endif
