# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += $(addprefix monitor/,failures.o family.o ids.o kill.o put.o route.o stats.o)
