# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Fits the build to the target kernel. Kbuild includes this after it has named
# the objects. Documentation/building.rst has the outline.

compat := include/compat
probed := $(compat)/probed.h
clean-files += $(probed) $(compat)/.probes

# "make clean" reads this too, but with no configuration.
ifdef CONFIG_MODULES

unsupported = hawser: cannot build for $(KERNELRELEASE): $(strip $(1))

ifneq ($(CONFIG_INFINIBAND)$(CONFIG_INFINIBAND_ADDR_TRANS),my)
$(error $(call unsupported,its rdma_cm is built in or absent; CONFIG_INFINIBAND=m is needed))
endif
ifndef CONFIG_INFINIBAND_USER_ACCESS
$(error $(call unsupported,it lacks CONFIG_INFINIBAND_USER_ACCESS))
endif

# A header here wraps the kernel's header of the same name, so it must be found first.
# That is for the compiling pass alone: el9's modpost reads this too, and would hand the
# wrappers on to *.mod.c, which cannot find probed.h.
wrappers := -I$(src)/$(compat)
ifdef need-modorder
NOSTDINC_FLAGS += $(wrappers)
endif

# 6.1 warns of every guard() that follows a statement.
ccflags-y += -Wno-declaration-after-statement

probe_names := $(shell sed -n 's/^.ifdef PROBE_//p' $(src)/$(compat)/probes.c)
answers := $(addprefix $(compat)/.probes/,$(probe_names))
targets += $(answers)

probe_flags = $(filter-out $(wrappers) -Wp$(comma)% -W%missing-prototypes,$(c_flags)) \
	-Wno-missing-prototypes -Wno-missing-declarations -Werror=incompatible-pointer-types

quiet_cmd_probe = PROBE   $(@F)
      cmd_probe = mkdir -p $(@D); \
	if $(CC) $(probe_flags) -DPROBE_$(@F) -fsyntax-only $< 2>$@.log; \
	then echo '$(pound)define HAVE_$(@F) 1'; fi >$@

$(addprefix $(obj)/,$(answers)): $(src)/$(compat)/probes.c $(objtree)/Module.symvers FORCE
	$(call if_changed,probe)

# $(call require,PROBE,COMPLAINT). A failure is not kept: the compiler may yet be mended.
require = test -s $(obj)/$(compat)/.probes/$(1) || \
	{ rm $(addprefix $(obj)/,$(answers)); echo "$(call unsupported,$(2))" >&2; exit 1; }

# IB_CORE names the target's ib_core.ko if the script cannot find it. No installed
# header declares rdma_restrack_begin_del(), so only its export shows it.
filechk_probed = cat $(addprefix $(obj)/,$(answers)); \
	if grep -qw rdma_restrack_begin_del $(objtree)/Module.symvers; \
	then echo '$(pound)define HAVE_RESTRACK_BEGIN_DEL 1'; fi; \
	$(CONFIG_SHELL) $(src)/scripts/probe-id-layout \
		$(abspath $(objtree)) $(KERNELRELEASE) $(IB_CORE)

$(obj)/$(probed): $(addprefix $(obj)/,$(answers)) FORCE
	@$(call require,COMPILER,its headers do not compile; \
		see $(abspath $(obj))/$(compat)/.probes/COMPILER.log)
	@$(call require,GUARDS,it is too old to have guard(); a current 6.1 or later is needed)
	$(call filechk,probed)

$(addprefix $(obj)/,$(rdma_cm-y) $(iw_cm-y) $(rdma_ucm-y) $(ib_cm-y) $(hawser_addr-y)): \
	| $(obj)/$(probed)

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

endif
