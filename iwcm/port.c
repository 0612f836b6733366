// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Chooses the addresses that an id uses on the wire (m_local_addr and
 * m_remote_addr), and who keeps TCP away from its port: the provider's own socket
 * if it has one, or else iwpmd, or else a reservation.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inetdevice.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <net/addrconf.h>

#include <hawser/iw_quirks.h>

#include "mapper.h"
#include "port.h"

/* The index of an RDMA port's interface, or 0 if it has none in the id's namespace. */
static int iwcm_port_ifindex(struct iwcm_id *iwid, u32 port)
{
	struct net_device *netdev = ib_device_get_netdev(iwid->id.device, port);
	int ifindex = 0;

	if (netdev && net_eq(dev_net(netdev), iwid->scope.net))
		ifindex = netdev->ifindex;
	dev_put(netdev);
	return ifindex;
}

/*
 * Whether the device has an interface in the id's namespace. If it has none, siw
 * would tie a wildcard to whichever interface has the same index in that namespace.
 */
static bool iwcm_port_in_scope(struct iwcm_id *iwid)
{
	u32 port;

	if (iwid->scope.ifindex)
		return true;
	rdma_for_each_port(iwid->id.device, port)
		if (iwcm_port_ifindex(iwid, port))
			return true;
	return false;
}

static int iwcm_port_reserve(struct iwcm_id *iwid, bool listen)
{
	int ifindex, err;
	u32 port;

	if (iwid->scope.ifindex)
		return iwcm_reserve(iwid, iwid->scope.ifindex, listen);

	rdma_for_each_port(iwid->id.device, port) {
		ifindex = iwcm_port_ifindex(iwid, port);
		err = ifindex ? iwcm_reserve(iwid, ifindex, listen) : 0;
		if (err)
			return err;
	}
	return 0;
}

/*
 * A remote host without iwpmd never answers a query, and can be reached only
 * unmapped. So iwpmd gets half of the time to a deadline, and the connect the rest.
 */
static long iwcm_port_mapper_timeout(const struct iwcm_id *iwid)
{
	return iwcm_time_left(iwid) / 2;
}

/*
 * Set the id's wire addresses, and keep TCP off its port. Returns -EADDRINUSE if TCP
 * has the port, and -EXDEV if the device has no interface in the id's namespace.
 * The caller follows any failure with iwcm_port_release().
 */
int iwcm_port_claim(struct iwcm_id *iwid, bool listen)
{
	union saddr *local = saddr_of(&iwid->id.local_addr);
	union saddr *wire = saddr_of(&iwid->id.m_local_addr);
	struct iw_cm_id *id = &iwid->id;
	int err;

	if (local->family != AF_INET && local->family != AF_INET6)
		return -EAFNOSUPPORT;
	if (!iwcm_port_in_scope(iwid))
		return -EXDEV;

	id->m_local_addr = id->local_addr;
	id->m_remote_addr = id->remote_addr;
	if (net_eq(iwid->scope.net, &init_net)) {
		iwid->mapping = iwcm_mapper_map(id, listen, iwcm_port_mapper_timeout(iwid));
		id->mapped = !!iwid->mapping;
		if (!id->mapped && fatal_signal_pending(current))
			return -EINTR;
	}

	/* Compare the ports, because iwpmd holds no socket for one that it maps to itself. */
	if (iwcm_quirk_uses_host_tcp(id->device) || saddr_port(wire) != saddr_port(local) ||
	    iwcm_reserve_is_waived(saddr_port(local)))
		return 0;

	err = iwcm_port_reserve(iwid, listen);
	if (err == -EADDRINUSE && !listen && iwid->scope.any_port) {
		saddr_set_port(wire, 0);
		err = iwcm_port_reserve(iwid, listen);
	}

	/* A TCP bind that a reservation makes fail is never seen here, so warn beforehand. */
	if (!err && listen)
		pr_info_once("without iwpmd, TCP cannot bind a port on which an offload iWARP device listens; see the parameter unreserved_ports\n");
	return err;
}

/**
 * iwcm_source_clashes() - whether TCP's use of a port would fail a connect from it
 * @device: the iWARP device that would connect
 * @net: the namespace of @source
 * @source: an IP address and a port
 * @ifindex: the interface of @source
 *
 * This foresees only the failure of a reservation. It reserves nothing, and so
 * does not keep TCP from taking the port before the connect.
 *
 * Context: May sleep.
 * Return: true if iw_cm_connect() would now give -EADDRINUSE.
 */
bool iwcm_source_clashes(struct ib_device *device, struct net *net, const union saddr *source,
			 int ifindex)
{
	if (iwcm_quirk_uses_host_tcp(device) || iwcm_reserve_is_waived(saddr_port(source)) ||
	    (net_eq(net, &init_net) && iwcm_mapper_is_running()))
		return false;
	return iwcm_reserve_probe(net, source, ifindex) == -EADDRINUSE;
}
EXPORT_SYMBOL_NS_GPL(iwcm_source_clashes, HAWSER_IWCM);

/*
 * If a provider's own socket could not have the id's ephemeral port, have TCP
 * choose one. Returns whether the connect is worth repeating.
 */
bool iwcm_port_leave_to_tcp(struct iwcm_id *iwid, int err)
{
	if ((err != -EADDRINUSE && err != -EADDRNOTAVAIL) || !iwid->scope.any_port ||
	    !iwcm_quirk_uses_host_tcp(iwid->id.device))
		return false;

	/* siw binds local_addr, and erdma binds m_local_addr. */
	saddr_set_port(saddr_of(&iwid->id.local_addr), 0);
	saddr_set_port(saddr_of(&iwid->id.m_local_addr), 0);
	return true;
}

/* Replace the host in @addr by an address of @netdev in the same family, if it has one. */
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
 * address cannot reach it, and from where it could not answer a loopback source.
 * After such a refusal, use that interface's address for both ends. Returns
 * whether the connect is worth repeating.
 */
bool iwcm_port_leave_lo(struct iwcm_id *iwid, int err)
{
	union saddr *wire = saddr_of(&iwid->id.m_remote_addr);
	union saddr *local = saddr_of(&iwid->id.local_addr);
	struct ib_device *device = iwid->id.device;
	struct net_device *netdev;
	bool found;

	/* Test remote_addr, because TCP turns a destination of :: into ::1 in @wire. */
	if (err != -ECONNREFUSED || !saddr_is_loopback(saddr_of(&iwid->id.remote_addr)) ||
	    !iwcm_can_loop_back(device))
		return false;

	netdev = ib_device_get_netdev(device, rdma_start_port(device));
	found = netdev && net_eq(dev_net(netdev), iwid->scope.net) &&
		iwcm_port_use_address_of(netdev, wire) &&
		(!saddr_is_loopback(local) || iwcm_port_use_address_of(netdev, local));
	dev_put(netdev);
	return found;
}

/* Give a listener's child its unmapped addresses, and a share in the reservation. */
void iwcm_port_inherit(struct iwcm_id *iwid, struct iwcm_id *listener)
{
	struct iw_cm_id *id = &iwid->id;

	iwid->reservation = iwcm_reserve_get(listener->reservation);
	id->local_addr = id->m_local_addr;
	id->remote_addr = id->m_remote_addr;
	if (!listener->mapping)
		return;

	saddr_set_port(saddr_of(&id->local_addr), saddr_port(&listener->mapping->local));
	iwcm_peers_take(&listener->mapping->mapped, saddr_of(&id->remote_addr));
}

/* Give up the id's reservation and mapping, if it has them. */
void iwcm_port_release(struct iwcm_id *iwid)
{
	iwcm_reserve_put(iwid->reservation);
	iwid->reservation = NULL;
	iwcm_mapper_put(iwid->mapping);
	iwid->mapping = NULL;
	iwid->id.mapped = false;
}
