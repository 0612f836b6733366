// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a resolved address to a path, and the advisory events that say when it goes stale. */
#include <linux/export.h>
#include <linux/netdevice.h>
#include <rdma/rdma_cm_ib.h>

#include "ops.h"

static void route_next_hop_moved(struct addr_watch *watch)
{
	cma_event_post(container_of(watch, struct cma_id, next_hop), CMA_PENDING_NEXT_HOP);
}

/**
 * cma_next_hop_build_event() - report that the next hop has a new link address
 * @id: under both mutexes; its state does not change
 * @event: becomes an advisory UNREACHABLE
 *
 * Return: whether to deliver it.
 */
bool cma_next_hop_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	if (!id->ep.id.route.path_rec || !cma_gets_advisory_events(id))
		return false;

	event->event = RDMA_CM_EVENT_UNREACHABLE;
	event->status = cma_fail(id, CMA_CAUSE(NEIGHBOUR_MOVED, -ETIMEDOUT));
	/* During hawser_connect(), the consumer would take the event for the final outcome. */
	return !id->dial;
}

/**
 * cma_failover_build_event() - report that a failover has changed the link address of a bond
 * @id: under both mutexes; its state does not change
 * @event: becomes ADDR_CHANGE
 *
 * Return: whether the bond's address now differs from the one that the id has.
 */
bool cma_failover_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	const struct rdma_dev_addr *link = cma_link(&id->ep);
	struct cma_listener *listener = cma_follower_of(id);
	int listens_on = listener ? READ_ONCE(listener->place.ifindex) : 0;
	struct net_device *bond;

	if (!cma_gets_advisory_events(id) || cma_quirk_svcrdma_shares_context(id))
		return false;
	/* A listener that has followed its address elsewhere has no more to do with the bond. */
	if (listens_on && listens_on != link->bound_dev_if)
		return false;

	event->event = RDMA_CM_EVENT_ADDR_CHANGE;

	guard(rcu)();
	bond = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	return bond && memcmp(link->src_dev_addr, bond->dev_addr, bond->addr_len);
}

/* A rule can lower the MTU, but not raise it above what the path carries. */
static void route_limit_mtu(struct cma_id *id)
{
	enum ib_mtu most = ib_mtu_int_to_enum(id->ruling->outcome.values[HAWSER_SETTING_MTU]);
	struct sa_path_rec *path = id->ep.id.route.path_rec;

	if (path && path->mtu > most)
		path->mtu = most;
}

static void route_known(struct cma_id *id)
{
	if (cma_is_ruled(id, HAWSER_SETTING_MTU))
		route_limit_mtu(id);
	if (id->ep.transport->tune_path)
		id->ep.transport->tune_path(&id->ep);
	cma_id_move(id, CMA_ROUTE_KNOWN);
}

static noinline int route_failed(struct cma_id *id, int err)
{
	struct cma_cause *cause = CMA_CAUSE(NO_PATH, err);

	cma_diagnose_id(id, cause->reason, cause);
	return cma_fail(id, cause);
}

/**
 * cma_resolve_route() - rdma_resolve_route(), but an answer that is known at once is only marked
 * @id: locked. The caller goes on to deliver its pending events, or to schedule them
 * @timeout_ms: how long to wait for the subnet administrator
 *
 * Return: 0 if an event follows. Otherwise an errno, and the id is as it was.
 */
int cma_resolve_route(struct cma_id *id, unsigned long timeout_ms)
{
	const struct cma_transport *transport = id->ep.transport;
	static const char call[] = "rdma_resolve_route";
	struct cma_endpoint *ep = &id->ep;
	int err = 0;

	if (id->state != CMA_ADDR_KNOWN)
		return cma_wrong_state(id, call);
	if (!timeout_ms)
		return cma_bad_argument(id, -EINVAL, call);

	if (transport->path_has_next_hop)
		err = addr_watch_start(&id->next_hop, cma_dst(ep), cma_link(ep),
				       route_next_hop_moved);
	if (!err && transport->resolve_route)
		err = transport->resolve_route(ep, timeout_ms);
	if (err && err != -EINPROGRESS) {
		addr_watch_stop(&id->next_hop);
		if (err == -ENOMEM)
			return cma_fail_errno(id, call, err);
		return route_failed(id, err);
	}

	cma_id_move(id, CMA_ROUTE_QUERY);
	if (!err)
		cma_event_mark(id, CMA_PENDING_ROUTE);
	return 0;
}

int rdma_resolve_route(struct rdma_cm_id *cm_id, unsigned long timeout_ms)
{
	struct cma_id *id = cma_id_of(cm_id);
	int err;

	guard(cma_id)(id);
	err = cma_resolve_route(id, timeout_ms);
	cma_event_schedule(id);
	return err;
}
EXPORT_SYMBOL(rdma_resolve_route);

/**
 * cma_route_build_event() - end a route resolution
 * @id: under both mutexes
 * @event: becomes ROUTE_RESOLVED or ROUTE_ERROR
 *
 * Return: true.
 */
bool cma_route_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	if (id->ep.transport->finish_route)
		event->status = id->ep.transport->finish_route(&id->ep);

	if (event->status) {
		event->event = RDMA_CM_EVENT_ROUTE_ERROR;
		route_failed(id, event->status);
		cma_id_move(id, CMA_ADDR_KNOWN);
	} else {
		event->event = RDMA_CM_EVENT_ROUTE_RESOLVED;
		route_known(id);
	}
	return true;
}

/**
 * cma_route_cancel() - withdraw any query of the transport's, and stop watching the next hop
 * @id: locked; neither posts anything afterwards
 */
void cma_route_cancel(struct cma_id *id)
{
	addr_watch_stop(&id->next_hop);
	if (id->ep.transport && id->ep.transport->cancel_route)
		id->ep.transport->cancel_route(&id->ep);
}

int rdma_set_ib_path(struct rdma_cm_id *cm_id, struct sa_path_rec *path_rec)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct sa_path_rec path = *path_rec;
	struct cma_endpoint *ep = &id->ep;

	guard(cma_id)(id);
	if (id->state != CMA_ADDR_KNOWN)
		return cma_wrong_state(id, __func__);

	if (ep->transport->complete_path) {
		int err = ep->transport->complete_path(ep, &path);

		if (err)
			return cma_fail_errno(id, __func__, err);
	}

	cma_set_path(ep, &path);
	route_known(id);
	return 0;
}
EXPORT_SYMBOL(rdma_set_ib_path);

/* RDS calls this under RCU, so it must take no mutex. */
void rdma_read_gids(struct rdma_cm_id *cm_id, union ib_gid *sgid,
		    union ib_gid *dgid)
{
	struct cma_endpoint *ep = cma_endpoint_of(cm_id);
	const struct cma_transport *transport = READ_ONCE(ep->transport);
	union ib_gid source = {}, destination = {};

	if (transport)
		transport->read_gids(ep, &source, &destination);
	if (sgid)
		*sgid = source;
	if (dgid)
		*dgid = destination;
}
EXPORT_SYMBOL(rdma_read_gids);
