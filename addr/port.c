// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* How RDMA ports and links belong together. */

#include <linux/if_vlan.h>
#include <rdma/ib_cache.h>

#include "resolver.h"

static const struct ib_gid_attr *port_find_gid(struct ib_device *device, u32 port,
					       const void *raw, enum ib_gid_type type,
					       struct net_device *netdev)
{
	const struct ib_gid_attr *attr;
	union ib_gid gid;

	memcpy(&gid, raw, sizeof(gid));
	attr = rdma_find_gid_by_port(device, &gid, type, port, netdev);
	return IS_ERR(attr) ? NULL : attr;
}

static bool port_is_vlan_on(const struct net_device *upper,
			    const struct net_device *lower)
{
	return is_vlan_dev(upper) && vlan_dev_real_dev(upper) == lower;
}

/* Under RCU; may be an error. Older kernels give an iWARP port's GID no interface. */
static struct net_device *port_gid_netdev(const struct ib_gid_attr *attr)
{
	struct net_device *netdev = rdma_read_gid_attr_ndev_rcu(attr);

	if (!IS_ERR(netdev) || !rdma_protocol_iwarp(attr->device, attr->port_num))
		return netdev;
	return rcu_dereference(attr->device->port_data[attr->port_num].netdev) ?: netdev;
}

/* An iWARP port has one GID, whatever the addresses and VLANs of its interface. */
static const struct ib_gid_attr *port_iwarp_gid(struct ib_device *device, u32 port,
						const struct net_device *netdev)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port, 0);
	const struct net_device *own;

	if (IS_ERR(attr))
		return NULL;

	own = port_gid_netdev(attr);
	if (!IS_ERR(own) && (own == netdev || port_is_vlan_on(netdev, own) ||
			     port_is_vlan_on(own, netdev)))
		return attr;

	rdma_put_gid_attr(attr);
	return NULL;
}

/*
 * ib_core gives a RoCE port the GIDs of its own interface and of those above it.
 * To look for any other, it would read through the whole table.
 */
static bool port_may_have_gids_of(struct ib_device *device, u32 port, struct net_device *netdev)
{
	struct net_device *own = rcu_dereference(device->port_data[port].netdev);

	return own == netdev || !own || device->ops.get_netdev ||
	       netdev_has_upper_dev_all_rcu(own, netdev);
}

const struct ib_gid_attr *addr_port_gid(struct ib_device *device, u32 port,
					enum ib_gid_type roce_mode,
					const union saddr *src,
					const struct rdma_dev_addr *link)
{
	const struct ib_gid_attr *attr = NULL;
	struct in6_addr host = saddr_host(src);
	struct net_device *netdev;

	if (!rdma_dev_access_netns(device, link->net))
		return NULL;

	if (link->dev_type == ARPHRD_INFINIBAND) {
		if (!rdma_protocol_ib(device, port))
			return NULL;
		return port_find_gid(device, port, link->src_dev_addr + IPOIB_GID_OFFSET,
				     IB_GID_TYPE_IB, NULL);
	}

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	if (netdev && rdma_protocol_roce(device, port) &&
	    port_may_have_gids_of(device, port, netdev))
		attr = port_find_gid(device, port, &host, roce_mode, netdev);
	else if (netdev && rdma_protocol_iwarp(device, port))
		attr = port_iwarp_gid(device, port, netdev);
	rcu_read_unlock();
	return attr;
}

static bool port_own_ib(struct ib_device *device, u32 port, struct rdma_dev_addr *link)
{
	union ib_gid gid;
	u16 pkey;

	if (rdma_query_gid(device, port, 0, &gid) || ib_get_cached_pkey(device, port, 0, &pkey))
		return false;

	link->dev_type = ARPHRD_INFINIBAND;
	rdma_addr_set_sgid(link, &gid);
	ib_addr_set_pkey(link, pkey);
	return true;
}

/* ib_cm routes its answer, so on RoCE the GID must be an address that IP knows. */
static bool port_own_gid(const struct ib_gid_attr *attr, union saddr *own,
			 struct rdma_dev_addr *link)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = port_gid_netdev(attr);
	if (IS_ERR(netdev) || !net_eq(dev_net(netdev), link->net) ||
	    !(READ_ONCE(netdev->flags) & IFF_UP))
		return false;

	if (rdma_protocol_roce(attr->device, attr->port_num)) {
		union saddr addr;

		saddr_of_gid(&addr, &attr->gid);
		if (!addr_link_has_rcu(netdev, &addr))
			return false;
		*own = addr;
	}
	addr_link_of_netdev(netdev, link);
	return true;
}

bool addr_port_own(struct ib_device *device, u32 port, enum ib_gid_type roce_mode,
		   union saddr *own, struct rdma_dev_addr *link)
{
	bool found = false;

	memset(own, 0, sizeof(*own));
	if (rdma_protocol_ib(device, port))
		return port_own_ib(device, port, link);

	for (int i = 0; i < device->port_data[port].immutable.gid_tbl_len; i++) {
		const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port, i);

		if (IS_ERR(attr))
			continue;
		if (rdma_protocol_iwarp(device, port) || attr->gid_type == roce_mode)
			found |= port_own_gid(attr, own, link);
		rdma_put_gid_attr(attr);

		/* A link-local address is the last resort. */
		if (found && !saddr_is_link_local(own))
			break;
	}
	return found;
}

bool addr_port_carries(struct ib_device *device, u32 port, const struct rdma_dev_addr *link)
{
	const struct ib_gid_attr *attr;
	struct net_device *own, *netdev;
	bool carries;

	if (rdma_protocol_ib(device, port)) {
		if (link->dev_type != ARPHRD_INFINIBAND)
			return false;
		attr = port_find_gid(device, port, link->src_dev_addr + IPOIB_GID_OFFSET,
				     IB_GID_TYPE_IB, NULL);
		if (attr)
			rdma_put_gid_attr(attr);
		return attr;
	}

	own = ib_device_get_netdev(device, port);
	rcu_read_lock();
	netdev = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	carries = own && netdev && (own == netdev || netdev_has_upper_dev_all_rcu(own, netdev));
	rcu_read_unlock();
	dev_put(own);
	return carries;
}
