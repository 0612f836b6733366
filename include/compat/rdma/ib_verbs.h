/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_RDMA_IB_VERBS_H
#define HAWSER_COMPAT_RDMA_IB_VERBS_H

#include <compat/probed.h>
#include_next <rdma/ib_verbs.h>

/* The number is part of the user ABI, so a kernel without the driver leaves it unused. */
#ifndef HAVE_DRIVER_ERDMA
#define RDMA_DRIVER_ERDMA (RDMA_DRIVER_SIW + 1)
#endif

#ifndef HAVE_IB_DEVICE_GET_NETDEV
/* ib_core keeps its own to itself. */
static inline struct net_device *ib_device_get_netdev(struct ib_device *device, u32 port)
{
	struct net_device *netdev;

	if (device->ops.get_netdev)
		return device->ops.get_netdev(device, port);

	guard(rcu)();
	netdev = rcu_dereference(device->port_data[port].netdev);
	if (!netdev || netdev->reg_state != NETREG_REGISTERED)
		return NULL;
	dev_hold(netdev);
	return netdev;
}
#endif

#endif /* HAWSER_COMPAT_RDMA_IB_VERBS_H */
