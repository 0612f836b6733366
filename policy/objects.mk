# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += $(addprefix policy/,decide.o index.o ports.o rule.o table.o)
