# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += $(addprefix monitor/,commands.o family.o ping.o put.o rules.o version.o)

CFLAGS_monitor/version.o = -DHAWSER_FULL_VERSION=\"$(shell $(CONFIG_SHELL) $(src)/scripts/version)\"
