// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Whether the RDMA port and the interface that were once chosen for an id still
 * work. Nothing here asks a driver or takes RTNL, so it can be done for every id.
 */
#include <linux/netdevice.h>
#include <rdma/ib_cache.h>

#include "device.h"

static bool place_link_is_down(const struct net_device *netdev, const struct net *net,
			       struct cma_fault *fault)
{
	if (addr_link_is_up(netdev))
		return false;
	/* An interface that is being deleted is down too, but its loss has other records. */
	if (data_race(netdev->reg_state != NETREG_REGISTERED))
		return false;

	*fault = (struct cma_fault){ .reason = HAWSER_REASON_PORT_DOWN };
	if (net_eq(dev_net(netdev), net)) {
		fault->detail = netif_running(netdev) ? "no-carrier" : "off";
		fault->ifindex = netdev->ifindex;
	}
	return true;
}

/**
 * cma_place_is_active() - ask whether a driver last reported its RDMA port as active
 * @place: its interface is not used
 *
 * Return: true if so.
 */
bool cma_place_is_active(const struct cma_place *place)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(place->dev->ib, place->port, &state) &&
	       state >= IB_PORT_ACTIVE;
}

/**
 * cma_place_is_down() - ask whether an RDMA port, or an interface on it, is down
 * @place: its interface may be 0
 * @net: the namespace of that interface, and of the one that @fault may name
 * @fault: set if the answer is yes
 *
 * Return: true if so.
 */
bool cma_place_is_down(const struct cma_place *place, struct net *net, struct cma_fault *fault)
{
	struct ib_device *device = place->dev->ib;
	struct net_device *netdev = NULL;
	bool down;

	/* siw reports no loss of carrier, so on Ethernet ib_core's copy of the state is stale. */
	if (!rdma_protocol_ib(device, place->port))
		netdev = ib_device_get_netdev(device, place->port);
	if (netdev) {
		/* An adapter that aggregates its links names one, but works by any of them. */
		down = !(netif_is_lag_port(netdev) && cma_place_is_active(place)) &&
		       place_link_is_down(netdev, net, fault);
		dev_put(netdev);
		if (down)
			return true;
	} else if (!cma_place_is_active(place)) {
		*fault = (struct cma_fault){ HAWSER_REASON_PORT_DOWN, 0, "inactive" };
		return true;
	}

	guard(rcu)();
	netdev = dev_get_by_index_rcu(net, place->ifindex);
	return netdev && place_link_is_down(netdev, net, fault);
}

/**
 * cma_place_check() - ask whether requests for an endpoint's address can come by a place
 * @place: has a device and an interface
 * @ep: gives the address and the options
 * @fault: set unless the RDMA port is up, the interface has the address, and there is a GID
 */
void cma_place_check(const struct cma_place *place, struct cma_endpoint *ep,
		     struct cma_fault *fault)
{
	struct rdma_dev_addr link = { .net = ep->net };
	struct cma_port_ref ref;

	if (cma_place_is_down(place, ep->net, fault))
		return;

	/* Only the second lookup knows an address that is local by a route alone. */
	if ((addr_link_of_local(cma_src(ep), place->ifindex, &link) &&
	     addr_link_of_local(cma_src(ep), ep->options.ifindex, &link)) ||
	    link.bound_dev_if != place->ifindex)
		*fault = (struct cma_fault){ HAWSER_REASON_ADDRESS_REMOVED, place->ifindex };
	else if (cma_select_on_device(cma_device_filter_of(ep), place->dev, place->port,
				      cma_src(ep), &link, &ref))
		*fault = (struct cma_fault){ HAWSER_REASON_ADDRESS_REMOVED, place->ifindex, "gid" };
	else
		cma_port_ref_put(&ref);
}

/**
 * cma_place_find() - find the place that a bind to an endpoint's address would choose now
 * @ep: gives the address and the options
 * @place: gets a reference to its device; zeroed if there is none
 *
 * Return: %HAWSER_REASON_NONE, or why there is no such place.
 */
enum hawser_reason cma_place_find(struct cma_endpoint *ep, struct cma_place *place)
{
	struct cma_source source = {
		.filter = cma_device_filter_of(ep),
		.route.src = *cma_src(ep),
		.route.link.net = ep->net,
		.route.bound_dev_if = ep->options.ifindex,
	};
	struct cma_cause cause = {};

	*place = (struct cma_place){};
	if (!cma_source_find(&source, &cause) && source.port.dev) {
		*place = (struct cma_place){ source.port.dev, source.port.port,
					     source.route.link.bound_dev_if };
		cma_device_hold(place->dev);
	}
	cma_port_ref_put(&source.port);
	return place->dev ? HAWSER_REASON_NONE : cause.reason ?: HAWSER_REASON_ADDRESS_NOT_LOCAL;
}

/**
 * cma_source_check() - ask whether an id that does not listen has lost its source address
 * @id: locked, and has a device
 * @fault: set if the address is no longer local. On RoCE, set as well if the id's GID
 *	entry has been deleted: an address that comes back gets a new one
 */
void cma_source_check(struct cma_id *id, struct cma_fault *fault)
{
	struct cma_endpoint *ep = &id->ep;
	const struct ib_gid_attr *gid = cma_link(ep)->sgid_attr;
	struct rdma_dev_addr link = { .net = ep->net };
	int ifindex = cma_link(ep)->bound_dev_if;

	lockdep_assert_held(&id->state_mutex);
	if (!cma_has_own_address(ep))
		return;

	guard(rcu)();
	if (addr_link_of_local(cma_src(ep), ifindex, &link) &&
	    addr_link_of_local(cma_src(ep), ep->options.ifindex, &link))
		*fault = (struct cma_fault){ HAWSER_REASON_ADDRESS_REMOVED, ifindex };
	else if (gid && rdma_protocol_roce(gid->device, gid->port_num) &&
		 IS_ERR(rdma_read_gid_attr_ndev_rcu(gid)))
		*fault = (struct cma_fault){ HAWSER_REASON_ADDRESS_REMOVED, ifindex, "gid" };
}
