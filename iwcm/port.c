// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Which port an id uses on the wire, and who keeps TCP away from it: the
 * provider's own socket, else iwpmd, else a reservation of ours.
 */

#include <linux/inetdevice.h>
#include <linux/netdevice.h>
#include <net/addrconf.h>

#include "mapper.h"
#include "port.h"
#include <hawser/iw_quirks.h>

/* The index of a port's interface, or 0 if it has none in the id's namespace. */
static int iwcm_port_ifindex(struct iwcm_ep *ep, u32 port)
{
	struct net_device *netdev = ib_device_get_netdev(ep->id.device, port);
	int ifindex = 0;

	if (netdev && net_eq(dev_net(netdev), ep->scope.net))
		ifindex = netdev->ifindex;
	dev_put(netdev);
	return ifindex;
}

/* Else siw would bind to whichever interface has the same index there. */
static bool iwcm_port_in_scope(struct iwcm_ep *ep)
{
	u32 port;

	if (ep->scope.ifindex)
		return true;
	rdma_for_each_port(ep->id.device, port)
		if (iwcm_port_ifindex(ep, port))
			return true;
	return false;
}

static int iwcm_port_reserve(struct iwcm_ep *ep, bool listen)
{
	int ifindex, err;
	u32 port;

	if (ep->scope.ifindex)
		return iwcm_reserve(ep, ep->scope.ifindex, listen);

	rdma_for_each_port(ep->id.device, port) {
		ifindex = iwcm_port_ifindex(ep, port);
		err = ifindex ? iwcm_reserve(ep, ifindex, listen) : 0;
		if (err)
			return err;
	}
	return 0;
}

/* Set the id's wire addresses. Follow a failure with iwcm_port_release(). */
int iwcm_port_claim(struct iwcm_ep *ep, bool listen)
{
	union saddr *local = saddr_of(&ep->id.local_addr);
	union saddr *wire = saddr_of(&ep->id.m_local_addr);
	struct iw_cm_id *id = &ep->id;
	int err;

	if (local->family != AF_INET && local->family != AF_INET6)
		return -EAFNOSUPPORT;
	if (!iwcm_port_in_scope(ep))
		return -EXDEV;

	id->m_local_addr = id->local_addr;
	id->m_remote_addr = id->remote_addr;
	if (net_eq(ep->scope.net, &init_net)) {
		ep->mapping = iwcm_mapper_map(id, listen);
		id->mapped = !!ep->mapping;
		if (!id->mapped && fatal_signal_pending(current))
			return -EINTR;
	}

	/* iwpmd holds no socket for a port that it leaves as it is. */
	if (iwcm_quirk_uses_host_tcp(id->device) || saddr_port(wire) != saddr_port(local))
		return 0;

	err = iwcm_port_reserve(ep, listen);
	if (err == -EADDRINUSE && !listen && ep->scope.any_port) {
		saddr_set_port(wire, 0);
		err = iwcm_port_reserve(ep, listen);
	}
	return err;
}

/*
 * If a provider's own socket could not have the id's ephemeral port, have TCP
 * choose one. Returns whether the connect is worth repeating.
 */
bool iwcm_port_leave_to_tcp(struct iwcm_ep *ep, int err)
{
	if ((err != -EADDRINUSE && err != -EADDRNOTAVAIL) || !ep->scope.any_port ||
	    !iwcm_quirk_uses_host_tcp(ep->id.device))
		return false;

	/* siw binds the one and erdma the other. */
	saddr_set_port(saddr_of(&ep->id.local_addr), 0);
	saddr_set_port(saddr_of(&ep->id.m_local_addr), 0);
	return true;
}

/* Keeps the family and the port of @addr. */
static bool iwcm_port_use_address_of(struct net_device *netdev, union saddr *addr)
{
	guard(rcu)();

	if (addr->family == AF_INET) {
		const struct in_device *inet = __in_dev_get_rcu(netdev);
		const struct in_ifaddr *ifa = inet ? rcu_dereference(inet->ifa_list) : NULL;

		if (ifa)
			addr->in.sin_addr.s_addr = ifa->ifa_local;
		return ifa;
	}

#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *inet6 = __in6_dev_get(netdev);
	struct inet6_ifaddr *ifa;

	if (!inet6)
		return false;

	list_for_each_entry_rcu(ifa, &inet6->addr_list, if_list) {
		if (READ_ONCE(ifa->flags) & IFA_F_TENTATIVE)
			continue;
		addr->in6.sin6_addr = ifa->addr;
		addr->in6.sin6_scope_id = netdev->ifindex;
		return true;
	}
#endif
	return false;
}

/*
 * siw ties a wildcard listener to its interface, where a connect to a loopback
 * address cannot reach it. Nor could it answer to one. So use that interface's
 * address in their place. Returns whether the connect is worth repeating.
 */
bool iwcm_port_leave_lo(struct iwcm_ep *ep, int err)
{
	union saddr *wire = saddr_of(&ep->id.m_remote_addr);
	union saddr *local = saddr_of(&ep->id.local_addr);
	struct ib_device *device = ep->id.device;
	struct net_device *netdev;
	bool found;

	/* Not @wire, in which TCP has turned :: into ::1. */
	if (err != -ECONNREFUSED || !saddr_is_loopback(saddr_of(&ep->id.remote_addr)) ||
	    !iwcm_can_loop_back(device))
		return false;

	netdev = ib_device_get_netdev(device, rdma_start_port(device));
	found = netdev && net_eq(dev_net(netdev), ep->scope.net) &&
		iwcm_port_use_address_of(netdev, wire) &&
		(!saddr_is_loopback(local) || iwcm_port_use_address_of(netdev, local));
	dev_put(netdev);
	return found;
}

/* Give a request its unmapped addresses, and a share in the listener's port. */
void iwcm_port_inherit(struct iwcm_ep *ep, struct iwcm_ep *listener)
{
	struct iw_cm_id *id = &ep->id;

	ep->reservation = iwcm_reserve_get(listener->reservation);
	id->local_addr = id->m_local_addr;
	id->remote_addr = id->m_remote_addr;
	if (!listener->mapping)
		return;

	saddr_set_port(saddr_of(&id->local_addr), saddr_port(&listener->mapping->local));
	iwcm_peers_take(&listener->mapping->mapped, saddr_of(&id->remote_addr));
}

void iwcm_port_release(struct iwcm_ep *ep)
{
	iwcm_reserve_put(ep->reservation);
	ep->reservation = NULL;
	iwcm_mapper_put(ep->mapping);
	ep->mapping = NULL;
	ep->id.mapped = false;
}
