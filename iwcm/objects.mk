# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
iw_cm-y += iwcm/module.o iwcm/id.o iwcm/calls.o iwcm/events.o
iw_cm-y += iwcm/downcall.o iwcm/port.o iwcm/qp.o iwcm/reserve.o
iw_cm-y += iwcm/mapper.o iwcm/mapper_netlink.o iwcm/mapper_peers.o
