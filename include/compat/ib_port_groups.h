/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_IB_PORT_GROUPS_H
#define HAWSER_COMPAT_IB_PORT_GROUPS_H

#include <rdma/ib_verbs.h>

/*
 * ib_core exports these, for a client's files in the sysfs directory of an RDMA
 * port. It declares them in core_priv.h, which distributions do not ship.
 */
int ib_port_register_client_groups(struct ib_device *ibdev, u32 port_num,
				   const struct attribute_group **groups);
void ib_port_unregister_client_groups(struct ib_device *ibdev, u32 port_num,
				      const struct attribute_group **groups);

#endif
