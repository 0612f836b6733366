// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The interface at the local end of a link. */

#include <linux/inetdevice.h>
#include <net/ipv6_stubs.h>
#include <net/l3mdev.h>

#include "resolver.h"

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

/* Whether @netdev is the interface @within, or in that VRF. Anything is within 0. */
bool addr_link_is_within_rcu(const struct net_device *netdev, int within)
{
	return !within || netdev->ifindex == within ||
	       l3mdev_master_ifindex_rcu(netdev) == within;
}

static struct net_device *link_owner6(struct net *net, const union saddr *addr,
				      struct net_device *only)
{
	struct net_device *netdev;

	if (!IS_ENABLED(CONFIG_IPV6) || addr->family != AF_INET6)
		return NULL;

	netdev = ipv6_stub->ipv6_dev_find(net, &addr->in6.sin6_addr, only);
	return IS_ERR(netdev) ? NULL : netdev;
}

bool addr_link_has_rcu(struct net_device *netdev, const union saddr *addr)
{
	const struct in_device *inet = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *ifa;

	if (addr->family != AF_INET)
		return link_owner6(dev_net(netdev), addr, netdev) == netdev;
	if (!inet)
		return false;

	in_dev_for_each_ifa_rcu(ifa, inet)
		if (ifa->ifa_local == addr->in.sin_addr.s_addr)
			return true;
	return false;
}

/* The interface that has the IP address @addr, whatever its scope, or NULL. */
struct net_device *addr_link_owner_rcu(struct net *net, const union saddr *addr, int within)
{
	struct net_device *netdev;

	if (!within)
		return addr->family == AF_INET ?
		       __ip_dev_find(net, addr->in.sin_addr.s_addr, false) :
		       link_owner6(net, addr, NULL);

	/* The kernel's index knows only one owner, and VRFs may repeat an address. */
	for_each_netdev_rcu(net, netdev)
		if (addr_link_is_within_rcu(netdev, within) && addr_link_has_rcu(netdev, addr))
			return netdev;
	return NULL;
}

int addr_link_of_local(const union saddr *addr, int within, struct rdma_dev_addr *link)
{
	int scope = saddr_scope(addr);
	struct net_device *netdev;

	if (addr->family == AF_IB) {
		link->dev_type = ARPHRD_INFINIBAND;
		rdma_addr_set_sgid(link, (union ib_gid *)&addr->ib.sib_addr);
		ib_addr_set_pkey(link, be16_to_cpu(addr->ib.sib_pkey));
		return 0;
	}
	if (saddr_is_link_local(addr) && !scope)
		return -EINVAL;

	guard(rcu)();
	if (within && !dev_get_by_index_rcu(link->net, within))
		return -ENODEV;

	netdev = scope ? dev_get_by_index_rcu(link->net, scope) :
			 addr_link_owner_rcu(link->net, addr, within);
	if (!netdev)
		return scope ? -ENODEV : -EADDRNOTAVAIL;
	if (!addr_link_is_within_rcu(netdev, within))
		return -EADDRNOTAVAIL;

	addr_link_of_netdev(netdev, link);
	return 0;
}
