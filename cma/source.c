// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The steps of a bind and of a resolution, taken slowly and only on paper. The
 * real ones come here after they have failed, to learn why.
 */
#include <net/flow.h>

#include "egress.h"
#include "explain.h"
#include "source.h"
#include "stats.h"

static int source_fail(struct cma_source *source, enum hawser_reason reason, int err)
{
	source->cause.reason = reason;
	source->cause.status = err;
	return err;
}

static bool source_lacks_interface(struct cma_source *source, int ifindex)
{
	guard(rcu)();
	if (!ifindex || dev_get_by_index_rcu(source->route.link.net, ifindex))
		return false;

	source->cause.value = ifindex;
	source_fail(source, HAWSER_REASON_NO_INTERFACE, -ENODEV);
	return true;
}

/* Why a port that carries the interface is of no use. */
static void source_blame_port(struct cma_source *source, struct cma_device *dev, u32 port)
{
	const struct cma_device_port *state = cma_device_port(dev, port);
	struct net *net = source->route.link.net;
	struct cma_cause *cause = &source->cause;

	if (!rdma_dev_access_netns(dev->ib, net)) {
		cause->reason = HAWSER_REASON_DEVICE_IN_OTHER_NETNS;
		/* Only the host may learn the name of what it cannot see. */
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

static int source_egress_failed(struct cma_source *source, int err)
{
	if (!err)
		return 0;
	return source_fail(source, err == -ENODEV ? HAWSER_REASON_NO_RDMA_DEVICE :
						    HAWSER_REASON_UNSUPPORTED, err);
}

static int source_step_egress(struct cma_source *source)
{
	struct addr_route *route = &source->route;
	struct cma_device *dev;
	u32 port;
	int err;

	err = cma_egress_for_link(source->demand, &route->src, &route->link, &source->egress);
	if (source_egress_failed(source, err) != -ENODEV)
		return err;

	for_each_cma_device(dev)
		rdma_for_each_port(dev->ib, port)
			if (source->cause.reason != HAWSER_REASON_NO_GID &&
			    addr_port_carries(dev->ib, port, &route->link))
				source_blame_port(source, dev, port);
	return err;
}

static int source_step_local(struct cma_source *source)
{
	struct addr_route *route = &source->route;
	int err;

	if (source_lacks_interface(source, saddr_scope(&route->src)))
		return -ENODEV;

	err = addr_link_of_local(&route->src, route->bound_dev_if, &route->link);
	if (err)
		return source_fail(source, err == -EINVAL ? HAWSER_REASON_NO_SCOPE :
					   HAWSER_REASON_ADDRESS_NOT_LOCAL, err);
	return source_step_egress(source);
}

static int source_step_route(struct cma_source *source)
{
	struct addr_route *route = &source->route;
	int bound = route->link.bound_dev_if;
	int err;

	if (source_lacks_interface(source, saddr_scope(&route->dst)))
		return -ENODEV;

	err = addr_route_find(route, &source->gateway);
	if (err == -EXDEV || (!err && bound && bound != route->link.bound_dev_if)) {
		source->cause.other_ifindex = route->link.bound_dev_if;
		route->link.bound_dev_if = bound ?: route->bound_dev_if;
		return source_fail(source, HAWSER_REASON_WRONG_INTERFACE,
				   err ? -ENETUNREACH : -ENODEV);
	}
	if (err)
		return source_fail(source, cma_errno_is_no_memory(err) ?
				   HAWSER_REASON_NO_MEMORY : HAWSER_REASON_NO_ROUTE, err);

	source->routed = true;
	return source->egress.dev ? 0 : source_step_egress(source);
}

static int source_step_loopback(struct cma_source *source)
{
	struct addr_route *route = &source->route;
	struct cma_egress *egress = &source->egress;
	const struct cma_transport *transport;

	if (route->bound_dev_if && route->bound_dev_if != LOOPBACK_IFINDEX) {
		source->cause.other_ifindex = LOOPBACK_IFINDEX;
		return source_fail(source, HAWSER_REASON_WRONG_INTERFACE, -ENETUNREACH);
	}

	if (!egress->dev) {
		saddr_set_loopback(&route->src);
		return source_egress_failed(source,
				cma_egress_for_loopback(source->demand, route->src.family,
							&route->link, egress));
	}

	transport = cma_device_port(egress->dev, egress->port)->transport;
	return source_egress_failed(source,
				    transport->rank_loopback(egress->dev->ib) ? 0 : -EOPNOTSUPP);
}

static int source_steps(struct cma_source *source)
{
	struct addr_route *route = &source->route;
	const union saddr *dst = &route->dst;
	int err;

	if (source_lacks_interface(source, route->bound_dev_if))
		return -ENODEV;

	if (!saddr_is_zero_or_loopback(&route->src)) {
		err = source_step_local(source);
		if (err)
			return err;
	}

	if (saddr_is_ip_loopback(dst->family ? dst : &route->src))
		return source_step_loopback(source);
	if (!dst->family)
		return 0;
	if (dst->family != AF_IB && !saddr_is_zero(dst))
		return source_step_route(source);
	if (source->egress.dev)
		return 0;

	err = cma_egress_without_route(source->demand, dst, &route->link, &source->egress);
	return source_egress_failed(source, err);
}

/* Without a scope, such a destination gets whichever link comes first. */
static bool source_guessed_scope(const struct addr_route *route)
{
	return saddr_is_link_local(&route->dst) && !saddr_scope(&route->dst) &&
	       !route->bound_dev_if && saddr_is_zero_or_loopback(&route->src);
}

int cma_source_find(struct cma_source *source)
{
	struct addr_route *route = &source->route;
	bool guessed = source_guessed_scope(route);
	struct cma_cause *cause = &source->cause;
	int err;

	if (!route->src.family)
		route->src.family = route->dst.family;

	err = source_steps(source);
	if (guessed)
		*cause = (struct cma_cause){ .reason = HAWSER_REASON_NO_SCOPE, .status = err };

	cause->local = &route->src;
	cause->peer = &route->dst;
	cause->ps = source->demand.ps;
	cause->ifindex = route->link.bound_dev_if ?: route->bound_dev_if;
	return err;
}

static void source_ask_for(struct cma_id *id, struct cma_source *source)
{
	lockdep_assert_held(&id->state_mutex);

	memset(source, 0, sizeof(*source));
	source->demand = cma_demand_of(&id->ep);
	source->route.link.net = cma_id_net(id);
	source->route.bound_dev_if = id->ep.options.ifindex;
}

/* As if the id were unbound. After a failure there is nothing to release. */
int cma_source_toward(struct cma_id *id, const struct sockaddr *dst, const char *call,
		      struct cma_source *source)
{
	source_ask_for(id, source);
	if (dst->sa_family != AF_INET && dst->sa_family != AF_INET6)
		return cma_bad_argument(id, -EAFNOSUPPORT, call);

	saddr_copy(&source->route.dst, dst);
	if (saddr_is_zero(&source->route.dst))
		return cma_bad_argument(id, -EINVAL, call);
	if (!cma_source_find(source))
		return 0;

	cma_egress_put(&source->egress);
	source->cause.call = call;
	return cma_fail(id, &source->cause);
}

static void source_blame_next_hop(struct cma_id *id, struct cma_source *source)
{
	struct cma_cause *cause = &source->cause;

	cause->reason = addr_route_needs_daemon(&source->route, &source->gateway) ?
			HAWSER_REASON_GATEWAY_UNRESOLVED : HAWSER_REASON_NEIGHBOUR_SILENT;
	cause->other = source->gateway.family ? &source->gateway : &source->route.dst;
	cause->value = 0;
	if (id->state == CMA_ADDR_QUERY)
		cause->elapsed_ms = cma_stats_age_ms(id);
}

/*
 * Records why binding the id, or resolving @dst if that is given, ended in @err,
 * which it returns. @waited says that the error is the next hop's.
 */
int cma_source_explain(struct cma_id *id, const union saddr *dst, int err, bool waited,
		       const char *call)
{
	struct cma_source source;
	struct cma_cause *cause = &source.cause;

	if (cma_errno_is_no_memory(err))
		return cma_explain_errno(id, err, call);

	source_ask_for(id, &source);
	source.route.src = *cma_src(&id->ep);
	if (dst)
		source.route.dst = *dst;
	cma_source_find(&source);
	cma_egress_put(&source.egress);

	/* Without a daemon to ask, the call itself fails. */
	if (waited ? source.routed && cause->reason != HAWSER_REASON_NO_SCOPE :
		     !cause->reason && addr_route_needs_daemon(&source.route, &source.gateway))
		source_blame_next_hop(id, &source);
	/* Whatever was wrong has been mended since. */
	if (!cause->reason)
		cause->reason = err == -ENODEV ? HAWSER_REASON_NO_RDMA_DEVICE :
				dst ? HAWSER_REASON_NO_ROUTE : HAWSER_REASON_ADDRESS_NOT_LOCAL;
	if (cause->reason == HAWSER_REASON_UNSUPPORTED)
		cause->call = call;
	cause->status = err;
	return cma_fail(id, cause);
}
