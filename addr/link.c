// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The local end of a link: its interface, and the RDMA port that serves it. */

#include <linux/if_vlan.h>
#include <linux/inetdevice.h>
#include <net/ipv6_stubs.h>
#include <rdma/ib_cache.h>

#include "resolver.h"

/* An IPoIB link address is flags and a QP number, then the port's GID. */
#define IPOIB_GID_OFFSET 4

void addr_link_of_netdev(const struct net_device *netdev,
			 struct rdma_dev_addr *link)
{
	link->dev_type = netdev->type;
	link->bound_dev_if = netdev->ifindex;
	memcpy_and_pad(link->src_dev_addr, MAX_ADDR_LEN, netdev->dev_addr,
		       netdev->addr_len, 0);
	memcpy_and_pad(link->broadcast, MAX_ADDR_LEN, netdev->broadcast,
		       netdev->addr_len, 0);
}

/* The interface that has the IP address @addr, whatever its scope, or NULL. */
struct net_device *addr_link_owner_rcu(struct net *net, const union saddr *addr)
{
	struct net_device *netdev;

	if (addr->family == AF_INET)
		return __ip_dev_find(net, addr->in.sin_addr.s_addr, false);
	if (!IS_ENABLED(CONFIG_IPV6) || addr->family != AF_INET6)
		return NULL;

	netdev = ipv6_stub->ipv6_dev_find(net, &addr->in6.sin6_addr, NULL);
	return IS_ERR(netdev) ? NULL : netdev;
}

int addr_link_of_local(const union saddr *addr, struct rdma_dev_addr *link)
{
	int scope = saddr_scope(addr);
	struct net_device *netdev;

	if (saddr_is_link_local(addr) && !scope)
		return -EINVAL;

	rcu_read_lock();
	netdev = scope ? dev_get_by_index_rcu(link->net, scope) :
			 addr_link_owner_rcu(link->net, addr);
	if (netdev)
		addr_link_of_netdev(netdev, link);
	rcu_read_unlock();

	if (!netdev)
		return scope ? -ENODEV : -EADDRNOTAVAIL;
	return 0;
}

static const struct ib_gid_attr *link_find_gid(struct ib_device *device, u32 port,
					       const void *raw, enum ib_gid_type type,
					       struct net_device *netdev)
{
	const struct ib_gid_attr *attr;
	union ib_gid gid;

	memcpy(&gid, raw, sizeof(gid));
	attr = rdma_find_gid_by_port(device, &gid, type, port, netdev);
	return IS_ERR(attr) ? NULL : attr;
}

static bool link_is_vlan_on(const struct net_device *upper,
			    const struct net_device *lower)
{
	return is_vlan_dev(upper) && vlan_dev_real_dev(upper) == lower;
}

/* An iWARP port has one GID, whatever the addresses and VLANs of its interface. */
static const struct ib_gid_attr *link_iwarp_gid(struct ib_device *device, u32 port,
						const struct net_device *netdev)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port, 0);
	const struct net_device *own;

	if (IS_ERR(attr))
		return NULL;

	own = rdma_read_gid_attr_ndev_rcu(attr);
	if (!IS_ERR(own) && (own == netdev || link_is_vlan_on(netdev, own) ||
			     link_is_vlan_on(own, netdev)))
		return attr;

	rdma_put_gid_attr(attr);
	return NULL;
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
		return link_find_gid(device, port, link->src_dev_addr + IPOIB_GID_OFFSET,
				     IB_GID_TYPE_IB, NULL);
	}

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	if (netdev && rdma_protocol_roce(device, port))
		attr = link_find_gid(device, port, &host, roce_mode, netdev);
	else if (netdev && rdma_protocol_iwarp(device, port))
		attr = link_iwarp_gid(device, port, netdev);
	rcu_read_unlock();
	return attr;
}
