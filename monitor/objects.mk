# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += monitor/commands.o monitor/family.o monitor/put.o monitor/rules.o
