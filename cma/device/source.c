// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From one address or two to a source address, an interface and an RDMA port.
 * A bind, a resolution and "hawser route" all take these same steps, so they
 * cannot disagree. Nothing here changes an id.
 */
#include <linux/ip.h>
#include <net/flow.h>

#include "device.h"

/**
 * cma_check_interface() - check that an interface exists
 * @net: its namespace
 * @ifindex: its index, or 0 for none, which passes
 * @err: the errno to give
 * @cause: says that it does not
 *
 * Return: 0 or @err.
 */
int cma_check_interface(struct net *net, int ifindex, int err, struct cma_cause *cause)
{
	guard(rcu)();
	if (!ifindex || dev_get_by_index_rcu(net, ifindex))
		return 0;
	return cma_cause_set(cause, NO_INTERFACE, err, .value = ifindex);
}

/* Says why an RDMA port that carries the interface is of no use. */
static void source_blame_port(struct cma_source *source, struct cma_device *dev, u32 port,
			      struct cma_cause *cause)
{
	const struct cma_device_port *state = cma_device_port(dev, port);
	struct net *net = source->route.link.net;

	if (!rdma_dev_access_netns(dev->ib, net)) {
		cause->reason = HAWSER_REASON_DEVICE_IN_OTHER_NETNS;
		/* A container must not learn the name of a device that it cannot see. */
		if (!net_eq(net, &init_net))
			return;
	} else if (state->transport && state->transport->explain_unfit) {
		state->transport->explain_unfit(&state->defaults, cause);
	} else {
		return;
	}

	strscpy(source->device, dev->ib->name, sizeof(source->device));
	cause->device = source->device;
	cause->port = port;
}

/* Gives the cause for an error of the functions in select.c. */
static int source_select_failed(int err, struct cma_cause *cause)
{
	return err == -ENODEV ? cma_cause_set(cause, NO_RDMA_DEVICE, err) :
				cma_cause_set(cause, UNSUPPORTED, err);
}

/* Chooses the RDMA port for the source and the interface that have been found. */
static int source_step_port(struct cma_source *source, struct cma_cause *cause)
{
	struct addr_route *route = &source->route;
	struct cma_device *dev;
	u32 port;
	int err;

	err = cma_select_for_link(source->filter, &route->src, &route->link, &source->port);
	if (!err || source_select_failed(err, cause) != -ENODEV)
		return err;

	for_each_cma_device(dev)
		rdma_for_each_port(dev->ib, port)
			if (cause->reason != HAWSER_REASON_NO_GID &&
			    addr_port_carries(dev->ib, port, &route->link))
				source_blame_port(source, dev, port, cause);
	return err;
}

/* Finds the interface that has the source address, and describes it in @link. */
static int source_find_interface(struct cma_source *source, struct rdma_dev_addr *link,
				 struct cma_cause *cause)
{
	struct addr_route *route = &source->route;
	int err = addr_link_of_local(&route->src, route->bound_dev_if, link);

	if (!err)
		return 0;

	cma_check_interface(route->link.net, route->bound_dev_if, err, cause);
	cma_check_interface(route->link.net, saddr_scope(&route->src), err, cause);
	return err == -EINVAL ? cma_cause_set(cause, NO_SCOPE, err) :
				cma_cause_set(cause, ADDRESS_NOT_LOCAL, err);
}

/* What a bind does. The zero and loopback addresses choose no RDMA port yet. */
static int source_step_bind(struct cma_source *source, struct cma_cause *cause)
{
	struct addr_route *route = &source->route;
	int bound_dev_if = route->bound_dev_if;

	if (bound_dev_if && route->src.family == AF_IB)
		return cma_cause_set(cause, UNSUPPORTED, -EOPNOTSUPP);
	if (bound_dev_if && bound_dev_if != LOOPBACK_IFINDEX && saddr_is_loopback(&route->src))
		return cma_cause_set(cause, ADDRESS_NOT_LOCAL, -EADDRNOTAVAIL);
	if (saddr_is_zero_or_loopback(&route->src))
		return 0;

	return source_find_interface(source, &route->link, cause) ?:
	       source_step_port(source, cause);
}

/* To 127.0.0.1 or ::1, an id connects through its own RDMA port. */
static int source_step_loopback(struct cma_source *source, struct cma_cause *cause)
{
	struct addr_route *route = &source->route;
	struct cma_port_ref *port = &source->port;
	struct rdma_dev_addr *link = &route->link;
	bool loops_back = true;

	if (route->bound_dev_if && route->bound_dev_if != LOOPBACK_IFINDEX) {
		cma_check_interface(route->link.net, route->bound_dev_if, -ENETUNREACH, cause);
		return cma_cause_set(cause, WRONG_INTERFACE, -ENETUNREACH,
				     .other_ifindex = LOOPBACK_IFINDEX);
	}

	if (source->bound) {
		loops_back = source->bound->rank_loopback(source->bound_device);
	} else if (port->dev) {
		struct cma_device_port *chosen = cma_device_port(port->dev, port->port);

		loops_back = chosen->transport->rank_loopback(port->dev->ib);
	} else {
		int err = cma_select_for_loopback(source->filter, route->src.family, link, port);

		saddr_set_loopback(&route->src);
		if (err)
			return source_select_failed(err, cause);
	}
	if (!loops_back)
		return cma_cause_set(cause, UNSUPPORTED, -EOPNOTSUPP);

	memcpy(link->dst_dev_addr, link->src_dev_addr, sizeof(link->dst_dev_addr));
	/* No route gives a hop limit here, and an adapter may drop a RoCE packet that has 0. */
	link->hoplimit = IPDEFTTL;
	return 0;
}

/* The zero address means the id's own RDMA port, and a GID needs no looking up. */
static int source_step_gid(struct cma_source *source, struct cma_cause *cause)
{
	struct addr_route *route = &source->route;
	bool own_port = saddr_is_zero_or_loopback(&route->dst);
	union ib_gid dgid;

	if (!source->bound && !source->port.dev) {
		int err = cma_select_without_route(source->filter, &route->dst, &route->link,
						   &source->port);

		if (err)
			return source_select_failed(err, cause);
		if (own_port)
			saddr_set_loopback(&route->src);
		else
			rdma_addr_get_sgid(&route->link, (union ib_gid *)&route->src.ib.sib_addr);
	}

	if (own_port)
		rdma_addr_get_sgid(&route->link, &dgid);
	else
		memcpy(&dgid, &route->dst.ib.sib_addr, sizeof(dgid));
	rdma_addr_set_dgid(&route->link, &dgid);
	return 0;
}

/* Asks the routing table alone. After a failure, the route is as it was. */
static noinline int source_ask_table(struct cma_source *source, struct cma_cause *cause)
{
	struct addr_route *route = &source->route, answer = *route;
	int err = addr_route_find(&answer, &source->gateway);
	int status = err == -EXDEV ? -ENETUNREACH : err;

	source->routed = !err;
	if (!err) {
		*route = answer;
		return 0;
	}
	if (cma_errno_is_no_memory(err))
		return cma_cause_set(cause, NO_MEMORY, err);

	/* The table has one errno for several mistakes, so look for the others first. */
	cma_check_interface(route->link.net, route->bound_dev_if, status, cause);
	if (!saddr_is_zero_or_loopback(&route->src)) {
		struct rdma_dev_addr unused = { .net = route->link.net };

		source_find_interface(source, &unused, cause);
	}
	cma_check_interface(route->link.net, saddr_scope(&route->dst), status, cause);
	if (err == -EXDEV)
		cma_cause_set(cause, WRONG_INTERFACE, status,
			      .other_ifindex = answer.link.bound_dev_if);
	return cma_cause_set(cause, NO_ROUTE, status);
}

/* Blames the neighbour, or the daemon, that should have given the next hop's link address. */
static int source_next_hop_failed(struct cma_source *source, int err, struct cma_cause *cause)
{
	const union saddr *next_hop = source->gateway.family ? &source->gateway :
							       &source->route.dst;

	if (cma_errno_is_no_memory(err))
		return cma_cause_set(cause, NO_MEMORY, err);
	if (addr_route_needs_daemon(&source->route, &source->gateway))
		return cma_cause_set(cause, GATEWAY_UNRESOLVED, err, .other = *next_hop);
	return cma_cause_set(cause, NEIGHBOUR_SILENT, err, .other = *next_hop);
}

/* The last step after a route. @ifindex is the interface that the source had before it. */
static int source_step_routed(struct cma_source *source, int ifindex, struct cma_cause *cause)
{
	int routed_by = source->route.link.bound_dev_if;

	if (!source->bound && !source->port.dev)
		return source_step_port(source, cause);
	if (routed_by == ifindex)
		return 0;

	/* IPv6 may route by another interface than the source's, which lacks its GID. */
	source->route.link.bound_dev_if = ifindex;
	return cma_cause_set(cause, WRONG_INTERFACE, -ENODEV, .other_ifindex = routed_by);
}

/* Asks for the route and for the next hop's link address, which may send packets. */
static int source_ask_next_hop(struct cma_source *source, struct cma_cause *cause)
{
	int err;

	source->query = addr_resolve(&source->route, source->next_hop.timeout_ms,
				     source->next_hop.ready, source->next_hop.context);
	if (!IS_ERR(source->query)) {
		source->routed = true;
		return source->query ? -EINPROGRESS : 0;
	}

	/* The errno does not say whether the route or the next hop is at fault. */
	err = source_ask_table(source, cause);
	source->routed = false;
	return err ?: source_next_hop_failed(source, PTR_ERR(source->query), cause);
}

static int source_step_route(struct cma_source *source, struct cma_cause *cause)
{
	int ifindex = source->route.link.bound_dev_if;
	int err = source->next_hop.ready ? source_ask_next_hop(source, cause) :
					   source_ask_table(source, cause);

	return err ?: source_step_routed(source, ifindex, cause);
}

/* With no scope and no source, a link-local destination gets whichever link comes first. */
static bool source_lacks_scope(const struct addr_route *route)
{
	return saddr_is_link_local(&route->dst) && !saddr_scope(&route->dst) &&
	       !route->bound_dev_if && saddr_is_zero_or_loopback(&route->src);
}

/* Completes the cause of a failure with the addresses that had been found by then. */
static int source_failed(struct cma_source *source, int err, bool lacked_scope,
			 struct cma_cause *cause)
{
	struct addr_route *route = &source->route;

	if (lacked_scope && cause->reason != HAWSER_REASON_NO_MEMORY)
		*cause = (struct cma_cause){ .reason = HAWSER_REASON_NO_SCOPE };
	cause->status = err;
	cause->local = &route->src;
	cause->peer = &route->dst;
	cause->ifindex = route->link.bound_dev_if ?: route->bound_dev_if;
	return err;
}

static int source_steps(struct cma_source *source, struct cma_cause *cause)
{
	const union saddr *dst = &source->route.dst;
	int err = source->bound ? 0 : source_step_bind(source, cause);

	if (err || !dst->family)
		return err;
	if (saddr_is_ip_loopback(dst))
		return source_step_loopback(source, cause);
	if (dst->family == AF_IB || saddr_is_zero(dst))
		return source_step_gid(source, cause);
	return source_step_route(source, cause);
}

/**
 * cma_source_find() - find what a bind would, and a resolution if there is a destination
 * @source: the question, which becomes the answer as far as the steps got
 * @cause: says why they failed
 *
 * Context: May sleep.
 * Return: 0; -EINPROGRESS if the next hop is wanted and not yet known, and then
 * cma_source_finish() or addr_cancel() must follow; or an errno of
 * rdma_bind_addr() or rdma_resolve_addr().
 */
int cma_source_find(struct cma_source *source, struct cma_cause *cause)
{
	struct addr_route *route = &source->route;
	bool lacked_scope = source_lacks_scope(route);
	int err;

	if (!route->src.family)
		route->src.family = route->dst.family;

	err = source_steps(source, cause);
	return !err || err == -EINPROGRESS ? err : source_failed(source, err, lacked_scope, cause);
}

/**
 * cma_source_finish() - take the last steps, once the wait for the next hop has ended
 * @source: the same question afresh
 * @query: from cma_source_find(); freed
 * @cause: says why the steps failed
 *
 * Return: 0, or the status for an ADDR_ERROR.
 */
int cma_source_finish(struct cma_source *source, struct addr_query *query,
		      struct cma_cause *cause)
{
	bool lacked_scope = source_lacks_scope(&source->route);
	int ifindex = source->route.link.bound_dev_if;
	int err = addr_finish(query, &source->route);

	if (!err)
		err = source_step_routed(source, ifindex, cause);
	else if (!source_ask_table(source, cause))
		source_next_hop_failed(source, err, cause);
	return err ? source_failed(source, err, lacked_scope, cause) : 0;
}
