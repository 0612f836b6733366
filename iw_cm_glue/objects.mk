# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

rdma_cm-y += iw_cm_glue/events.o iw_cm_glue/transport.o
