// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The step that fails often knows only a symptom: a silent neighbour, a silent peer, no
 * route. This looks for a fault of this host that explains it. "hawser route" looks for
 * the same faults in advance, so the two cannot disagree. A connection that succeeds
 * never comes here, and no errno or event depends on what is found.
 *
 * addr/blame.c knows the IP stack; this file knows the devices, and the order of the checks.
 */
#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <rdma/rdma_netlink.h>
#include <rdma/restrack.h>

#include "device.h"

/* Where restrack has the port in the id of a management QP. */
#define RESTRACK_PORT_SHIFT 24

static bool is_rxe(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_RXE;
}

static bool is_siw(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_SIW;
}

static bool rxe_works_in(const struct net *net)
{
	return COMPAT_RXE_HAS_NETNS || net_eq(net, &init_net);
}

static struct net_device *interface_of(const struct addr_route *route)
{
	return dev_get_by_index_rcu(route->link.net, route->link.bound_dev_if);
}

/* The interface on which rxe must be to receive for @netdev. */
static struct net_device *rxe_place_for(struct net_device *netdev)
{
	return is_vlan_dev(netdev) ? vlan_dev_real_dev(netdev) : netdev;
}

/* Says which software device, if any, would work on an interface that has none. */
static void describe_cure(const struct addr_route *route, struct addr_fault *fault)
{
	struct net *net = route->link.net;
	struct net_device *netdev, *place;

	guard(rcu)();
	netdev = interface_of(route);
	if (!netdev || netdev->type == ARPHRD_INFINIBAND)
		return;

	place = rxe_place_for(netdev);
	if (netdev->type == ARPHRD_LOOPBACK) {
		/* siw accepts lo, but its link address is zero, and ib_core keeps no such GID. */
		fault->detail = "loopback";
	} else if (netif_is_l3_slave(netdev) || netif_is_l3_master(netdev) ||
		   (netdev->type != ARPHRD_ETHER && netdev->type != ARPHRD_NONE)) {
		fault->detail = "no-software";
	} else if (netdev->type == ARPHRD_ETHER && rxe_works_in(net) &&
		   net_eq(dev_net(place), net)) {
		fault->detail = "ethernet";
		fault->other_ifindex = place->ifindex;
	} else {
		fault->detail = net_eq(net, &init_net) ? "siw-only" : "container";
	}
}

/* Names the interface that has the source, if it is not the route's. */
static void describe_source(const struct addr_route *route, struct addr_fault *fault)
{
	struct rdma_dev_addr link = { .net = route->link.net };

	if (!addr_link_of_local(&route->src, route->link.bound_dev_if, &link) ||
	    addr_link_of_local(&route->src, 0, &link))
		return;
	fault->other_ifindex = link.bound_dev_if;
}

/* Names an RDMA port's interface that is switched off, and so has lost any routes it had. */
static void describe_lost_routes(struct net *net, struct addr_fault *fault)
{
	struct net_device *netdev;
	struct cma_device *dev;
	u32 port;

	for_each_cma_device(dev) {
		rdma_for_each_port(dev->ib, port) {
			netdev = ib_device_get_netdev(dev->ib, port);
			if (netdev && net_eq(dev_net(netdev), net) && !netif_running(netdev))
				fault->other_ifindex = netdev->ifindex;
			dev_put(netdev);
		}
	}
}

/* An address that was left on a port of a bridge or a bond can send, but gets no answer. */
static int blame_master(const struct addr_route *route, struct addr_fault *fault)
{
	struct net_device *netdev, *master;

	guard(rcu)();
	netdev = interface_of(route);
	if (!netdev || !(netif_is_any_bridge_port(netdev) || netif_is_lag_port(netdev)))
		return 0;

	master = netdev_master_upper_dev_get_rcu(netdev);
	if (!master || addr_route_stays(route))
		return 0;
	return addr_blame(fault, INTERFACE_ENSLAVED, -ENETUNREACH, NULL, master);
}

/* ib_core gives rxe the GIDs of every interface above its own, but it receives on few. */
static int blame_rxe_place(const struct addr_route *route, struct net_device *netdev,
			   struct ib_device *device, u32 port, struct addr_fault *fault)
{
	struct net_device *place = rxe_place_for(netdev);
	struct ib_device *other;

	if (netdev->type != ARPHRD_ETHER)
		return addr_blame(fault, DEVICE_UNFIT, -ENODEV, "not-ethernet", NULL);
	if (place == rcu_dereference(device->port_data[port].netdev))
		return 0;
	if (!net_eq(dev_net(place), route->link.net))
		return addr_blame(fault, DEVICE_UNFIT, -ENODEV, NULL, NULL);

	other = ib_device_get_by_netdev(place, RDMA_DRIVER_RXE);
	if (other)
		ib_device_put(other);
	return addr_blame(fault, DEVICE_UNFIT, -ENODEV, other ? "shadows" : "below", place);
}

/* The software devices can be added to interfaces on which they cannot work. */
static int blame_software(const struct addr_route *route, struct ib_device *device, u32 port,
			  struct addr_fault *fault)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = interface_of(route);
	if (!netdev || !(is_rxe(device) || is_siw(device)))
		return 0;
	if (netif_is_l3_slave(netdev))
		return addr_blame(fault, DEVICE_UNFIT, -ENODEV, "vrf", NULL);
	if (!is_rxe(device))
		return 0;
	if (!rxe_works_in(route->link.net))
		return addr_blame(fault, DEVICE_UNFIT, -ENODEV, "namespace", NULL);
	return addr_route_stays(route) ? 0 : blame_rxe_place(route, netdev, device, port, fault);
}

/* For the rxe device named @name, which lacks a GID: that may be the least of its faults. */
static int blame_software_named(const struct addr_route *route, const char *name,
				struct addr_fault *fault)
{
	struct cma_device *dev;
	int err = 0;

	for_each_cma_device(dev)
		if (name && !strcmp(dev->ib->name, name))
			err = blame_software(route, dev->ib, rdma_start_port(dev->ib), fault);
	return err;
}

/* An Ethernet port is as good as its interface, which addr_blame_link() checks. */
static int blame_ib_port(struct net *net, const struct cma_port_ref *port, struct addr_fault *fault)
{
	struct cma_fault down;

	if (!port->dev || !rdma_protocol_ib(port->dev->ib, port->port) ||
	    !cma_place_is_down(&(struct cma_place){ port->dev, port->port }, net, &down))
		return 0;
	return addr_blame(fault, PORT_DOWN, -ENETDOWN, down.detail, NULL);
}

/* An address vector has eight bits for the index, but rxe's table has 1,024 entries. */
static int blame_gid(const struct ib_gid_attr *gid, struct addr_fault *fault)
{
	if (!gid || gid->index <= U8_MAX)
		return 0;

	addr_blame(fault, GID_INDEX_TOO_HIGH, -EINVAL, NULL, NULL);
	fault->value = gid->index;
	fault->limit = U8_MAX;
	return fault->status;
}

/* The MAD layer leaves a device after us, so our reference to the device keeps QP 1. */
static noinline bool qp1_has_failed(struct ib_device *device, u32 port)
{
	struct rdma_restrack_entry *entry;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int err;

	entry = rdma_restrack_get_byid(device, RDMA_RESTRACK_QP, port << RESTRACK_PORT_SHIFT | 1);
	if (IS_ERR(entry))
		return false;

	memset(&attr, 0, sizeof(attr));
	memset(&init, 0, sizeof(init));
	err = ib_query_qp(container_of(entry, struct ib_qp, res), &attr, IB_QP_STATE, &init);
	rdma_restrack_put(entry);
	return !err && attr.qp_state == IB_QPS_ERR;
}

/* rxe puts QP 1 in the error state where an adapter would use SQE, and nothing revives it. */
static int blame_qp1(struct net *net, struct ib_device *device, u32 port, struct addr_fault *fault)
{
	struct net_device *own;

	if (!is_rxe(device) || !qp1_has_failed(device, port))
		return 0;

	guard(rcu)();
	own = rcu_dereference(device->port_data[port].netdev);
	if (!own || !net_eq(dev_net(own), net))
		return addr_blame(fault, PORT_NOT_SENDING, -ECOMM, NULL, NULL);
	return addr_blame(fault, PORT_NOT_SENDING, -ECOMM, "rxe", own);
}

/* For a route that was found. QP 1 is last, because the other faults are what makes it fail. */
static int diagnose_route(const struct addr_route *route, const struct cma_port_ref *port,
			  enum addr_occasion occasion, struct addr_fault *fault)
{
	struct net *net = route->link.net;
	int err = blame_ib_port(net, port, fault) ?: addr_blame_link(route, fault) ?:
		  blame_master(route, fault);

	if (err)
		return err;
	if (!port->dev || occasion == ADDR_AFTER_SILENCE)
		return addr_blame_way(route, port->gid, occasion, fault);

	return blame_software(route, port->dev->ib, port->port, fault) ?:
	       blame_gid(port->gid, fault) ?: addr_blame_way(route, port->gid, occasion, fault) ?:
	       blame_qp1(net, port->dev->ib, port->port, fault);
}

/* Looks behind the reason that cma_source_find() gave, if any. */
static void diagnose_source(const struct addr_route *route, const struct cma_port_ref *port,
			    const struct cma_cause *cause, struct addr_fault *fault)
{
	if (addr_blame_addresses(route, fault))
		return;

	switch (cause->reason) {
	case HAWSER_REASON_NONE:
		diagnose_route(route, port, ADDR_IN_ADVANCE, fault);
		break;
	case HAWSER_REASON_NEIGHBOUR_SILENT:
		diagnose_route(route, port, ADDR_AFTER_SILENCE, fault);
		break;
	case HAWSER_REASON_NO_ROUTE:
		if (!addr_blame_link(route, fault) && !addr_blame_lost_route(route, fault))
			describe_lost_routes(route->link.net, fault);
		break;
	case HAWSER_REASON_NO_RDMA_DEVICE:
		if (!addr_blame_lost_route(route, fault) && !blame_master(route, fault))
			describe_cure(route, fault);
		break;
	case HAWSER_REASON_NO_GID:
		if (!addr_blame_link(route, fault) && !addr_blame_lost_route(route, fault) &&
		    !blame_master(route, fault) &&
		    !blame_software_named(route, cause->device, fault))
			describe_source(route, fault);
		break;
	default:
		addr_blame_link(route, fault);
		break;
	}
}

/* A fault replaces the reason and its facts; a doubt only adds to them. The status stays. */
static void diagnose_apply(const struct addr_fault *fault, struct cma_cause *cause)
{
	if (fault->reason) {
		cause->reason = fault->reason;
		cause->status = cause->status ?: fault->status;
		cause->ifindex = fault->ifindex ?: cause->ifindex;
		cause->value = fault->value;
		cause->limit = fault->limit;
		cause->elapsed_ms = 0;
		cause->detail = fault->detail;
		cause->other_ifindex = fault->other_ifindex;
		cause->other = fault->other;
		return;
	}

	cause->detail = cause->detail ?: fault->detail;
	cause->other_ifindex = cause->other_ifindex ?: fault->other_ifindex;
	if (!cause->other.family)
		cause->other = fault->other;
}

/* The RDMA port of a locked id, without references. */
static struct cma_port_ref port_of(struct cma_id *id)
{
	lockdep_assert_held(&id->state_mutex);

	return (struct cma_port_ref){ id->dev, id->ep.id.port_num, cma_link(&id->ep)->sgid_attr };
}

/**
 * cma_diagnose_source() - look for a fault of this host behind the answer about a source
 * @source: as cma_source_find() or cma_source_finish() left it. It may gain an RDMA port
 * @id: locked; the id that asked, or NULL
 * @cause: as they left it, with or without a reason; gets what is found
 *
 * Context: May sleep.
 */
void cma_diagnose_source(struct cma_source *source, struct cma_id *id, struct cma_cause *cause)
{
	struct addr_route *route = &source->route;
	struct addr_fault fault = {};
	struct cma_port_ref port;

	if (cause->reason == HAWSER_REASON_NO_MEMORY || cause->reason == HAWSER_REASON_NO_SCOPE ||
	    cause->reason == HAWSER_REASON_NO_INTERFACE ||
	    cause->reason == HAWSER_REASON_UNSUPPORTED)
		return;

	/* A resolution chooses its RDMA port only once the next hop has answered. */
	if (cause->reason == HAWSER_REASON_NEIGHBOUR_SILENT && !source->bound &&
	    !source->port.dev &&
	    !cma_select_for_link(source->filter, &route->src, &route->link, &source->port)) {
		cause->device = source->port.dev->ib->name;
		cause->port = source->port.port;
	}

	port = source->bound ? port_of(id) : source->port;
	diagnose_source(route, &port, cause, &fault);
	diagnose_apply(&fault, cause);
}

/* Whether a failure can have a cause on this host that @symptom does not name. */
static bool diagnose_is_due(struct cma_id *id, const struct addr_route *route,
			    enum hawser_reason symptom)
{
	const struct rdma_dev_addr *link = &route->link;
	bool iwarp = rdma_protocol_iwarp(id->ep.id.device, id->ep.id.port_num);
	bool connecting = id->state == CMA_CONNECTING;

	switch (symptom) {
	case HAWSER_REASON_NO_PATH:
		return true;
	case HAWSER_REASON_PEER_SILENT:
	case HAWSER_REASON_PORT_NOT_SENDING:
		return connecting || !iwarp;
	case HAWSER_REASON_HOST_UNREACHABLE:
	case HAWSER_REASON_NO_ROUTE:
	case HAWSER_REASON_TRANSPORT_ERROR:
		return connecting;
	case HAWSER_REASON_NOBODY_LISTENS:
	case HAWSER_REASON_PEER_REJECTED:
		/* The refusal may be this host's own: its firewall's, or its RDMA port's. */
		if (iwarp)
			return connecting && symptom == HAWSER_REASON_NOBODY_LISTENS;
		return connecting && rdma_protocol_roce(id->ep.id.device, id->ep.id.port_num) &&
		       !memcmp(link->src_dev_addr, link->dst_dev_addr, ETH_ALEN) &&
		       !addr_route_stays(route);
	default:
		return false;
	}
}

/* What TCP makes of an ICMP error, if not EHOSTUNREACH. A privileged port gives EACCES too. */
static bool is_icmp_error(struct cma_endpoint *ep, int status)
{
	return rdma_protocol_iwarp(ep->id.device, ep->id.port_num) &&
	       (status == -ENETUNREACH ||
		(status == -EACCES && cma_dst(ep)->family == AF_INET6 && ep->ephemeral));
}

/**
 * cma_diagnose_id() - look for a fault of this host behind the failure of a connection
 * @id: locked, has a device and a destination, and has not yet been moved by the failure
 * @symptom: the reason that would be recorded
 * @cause: has its status; gets what is found, and is otherwise left as it is
 *
 * Context: May sleep.
 */
void cma_diagnose_id(struct cma_id *id, enum hawser_reason symptom, struct cma_cause *cause)
{
	struct cma_endpoint *ep = &id->ep;
	const struct addr_route route = {
		.src = *cma_src(ep),
		.dst = *cma_dst(ep),
		.link = *cma_link(ep),
		.bound_dev_if = ep->options.ifindex,
	};
	const struct cma_port_ref port = port_of(id);
	struct addr_fault fault = {};

	if (!port.dev || !diagnose_is_due(id, &route, symptom))
		return;

	if (!addr_blame_addresses(&route, &fault) &&
	    !diagnose_route(&route, &port, ADDR_AFTER_CONNECT, &fault) &&
	    is_icmp_error(ep, cause->status))
		addr_blame(&fault, HOST_UNREACHABLE, cause->status, NULL, NULL);

	/* Only silence leaves room for a doubt. */
	if (fault.reason || symptom == HAWSER_REASON_PEER_SILENT)
		diagnose_apply(&fault, cause);
}
