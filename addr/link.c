// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The local end of a link: its interface, and the RDMA ports that serve that interface. */

#include <linux/if_vlan.h>
#include <linux/inetdevice.h>
#include <net/ipv6_stubs.h>
#include <net/l3mdev.h>
#include <rdma/ib_cache.h>

#include "resolver.h"

/**
 * addr_link_of_netdev() - make an interface the local end of a link
 * @netdev: the interface
 * @link: its type, interface index, source and broadcast addresses are set
 *
 * Context: Any.
 */
void addr_link_of_netdev(const struct net_device *netdev, struct rdma_dev_addr *link)
{
	link->dev_type = netdev->type;
	link->bound_dev_if = netdev->ifindex;
	memcpy_and_pad(link->src_dev_addr, MAX_ADDR_LEN, netdev->dev_addr,
		       netdev->addr_len, 0);
	memcpy_and_pad(link->broadcast, MAX_ADDR_LEN, netdev->broadcast,
		       netdev->addr_len, 0);
}

/* Whether @netdev is the interface @bound_dev_if, or is in that VRF. An index of 0 matches all. */
bool addr_link_matches_rcu(const struct net_device *netdev, int bound_dev_if)
{
	return !bound_dev_if || netdev->ifindex == bound_dev_if ||
	       l3mdev_master_ifindex_rcu(netdev) == bound_dev_if;
}

/* Finds the interface that has an IPv6 address, or returns NULL. @only limits the search. */
static struct net_device *link_find6(struct net *net, const union saddr *addr,
				     struct net_device *only)
{
	struct net_device *netdev;

	if (!IS_ENABLED(CONFIG_IPV6) || addr->family != AF_INET6)
		return NULL;

	netdev = ipv6_stub->ipv6_dev_find(net, &addr->in6.sin6_addr, only);
	return IS_ERR(netdev) ? NULL : netdev;
}

static bool link_has_address(struct net_device *netdev, const union saddr *addr)
{
	const struct in_device *inet = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *ifa;

	if (addr->family != AF_INET)
		return link_find6(dev_net(netdev), addr, netdev) == netdev;
	if (!inet)
		return false;

	in_dev_for_each_ifa_rcu(ifa, inet)
		if (ifa->ifa_local == addr->in.sin_addr.s_addr)
			return true;
	return false;
}

/* Finds the interface that has the IP address @addr, ignoring its scope, or returns NULL. */
struct net_device *addr_link_find_rcu(struct net *net, const union saddr *addr, int bound_dev_if)
{
	struct net_device *bound, *member;
	struct list_head *iter;

	if (!bound_dev_if)
		return addr->family == AF_INET ?
		       __ip_dev_find(net, addr->in.sin_addr.s_addr, false) :
		       link_find6(net, addr, NULL);

	/* The lookups above give one interface for an address, which several VRFs may have. */
	bound = dev_get_by_index_rcu(net, bound_dev_if);
	if (!bound || link_has_address(bound, addr))
		return bound;
	if (!netif_is_l3_master(bound))
		return NULL;

	iter = &bound->adj_list.lower;
	while ((member = netdev_next_lower_dev_rcu(bound, &iter)))
		if (link_has_address(member, addr))
			break;
	return member;
}

/**
 * addr_link_of_local() - find the link of a local address
 * @addr: a specific IP address, or an AF_IB address
 * @bound_dev_if: the index of the only interface or VRF to look in, or 0
 * @link: has the namespace; its local end is set
 *
 * A link-local address goes by its scope alone, because a RoCE port has one that
 * IPv6 may not know. An AF_IB address needs no interface: its GID and its partition
 * are the link.
 *
 * Context: Does not sleep.
 * Return: 0, or
 *
 * * -EADDRNOTAVAIL - no interface that matches @bound_dev_if has the address
 * * -EINVAL - the address is link-local and has no scope
 * * -ENODEV - @bound_dev_if or the scope names no interface
 */
int addr_link_of_local(const union saddr *addr, int bound_dev_if, struct rdma_dev_addr *link)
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
	if (bound_dev_if && !dev_get_by_index_rcu(link->net, bound_dev_if))
		return -ENODEV;

	netdev = scope ? dev_get_by_index_rcu(link->net, scope) :
			 addr_link_find_rcu(link->net, addr, bound_dev_if);
	if (!netdev)
		return scope ? -ENODEV : -EADDRNOTAVAIL;
	if (!addr_link_matches_rcu(netdev, bound_dev_if))
		return -EADDRNOTAVAIL;

	addr_link_of_netdev(netdev, link);
	return 0;
}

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

/*
 * Returns the interface of a GID, valid under RCU, or an error pointer. Older kernels
 * give an iWARP port's GID no interface, so there the RDMA port's own is used.
 */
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
 * ib_core gives a RoCE port only the GIDs of its own interface and of those above it.
 * Testing for that first saves a search of the whole GID table of every other port.
 */
static bool port_may_have_gids_of(struct ib_device *device, u32 port, struct net_device *netdev)
{
	struct net_device *own = rcu_dereference(device->port_data[port].netdev);

	return own == netdev || !own || device->ops.get_netdev ||
	       netdev_has_upper_dev_all_rcu(own, netdev);
}

/**
 * addr_port_gid() - find the GID by which an RDMA port sends on a link
 * @device: the RDMA device
 * @port: its RDMA port
 * @roce_mode: the type that the GID must have on RoCE
 * @src: the IP source, which on RoCE is the GID's value
 * @link: its local end is set; on InfiniBand the GID is the one in its link address
 *
 * Context: Does not sleep.
 * Return: the GID, for rdma_put_gid_attr(), or NULL if the RDMA port does not serve
 * @link or is hidden from its namespace.
 */
const struct ib_gid_attr *addr_port_gid(struct ib_device *device, u32 port,
					enum ib_gid_type roce_mode, const union saddr *src,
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

/*
 * Sets @link and @own from a GID, if the RDMA port can reach itself by it. On RoCE
 * the GID must be an address of its interface, or ib_cm finds no route for its answer.
 */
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
		if (!link_has_address(netdev, &addr))
			return false;
		*own = addr;
	}
	addr_link_of_netdev(netdev, link);
	return true;
}

/**
 * addr_port_own() - find how an RDMA port can connect to itself
 * @device: the RDMA device
 * @port: its RDMA port
 * @roce_mode: the type of GID to use on RoCE
 * @own: set to the source that addr_port_gid() needs on RoCE, and else zeroed
 * @link: has the namespace; its local end is set
 *
 * Context: Process context.
 * Return: false if the RDMA port has no usable GID in that namespace.
 */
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

/**
 * addr_port_carries() - test whether a link's traffic passes through an RDMA port
 * @device: the RDMA device
 * @port: its RDMA port
 * @link: its local end is set
 *
 * Unlike addr_port_gid(), this ignores IP addresses and the device's namespace.
 *
 * Context: Does not sleep on InfiniBand; otherwise as ib_device_get_netdev().
 * Return: whether the link's interface is the RDMA port's own, or is stacked on it.
 */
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
