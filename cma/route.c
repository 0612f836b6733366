// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a resolved address to a path, and word when that path goes stale. */
#include <linux/export.h>
#include <rdma/rdma_cm_ib.h>

#include "explain.h"
#include "mailbox.h"
#include "route.h"

static void route_next_hop_moved(struct addr_watch *watch)
{
	cma_mailbox_post(container_of(watch, struct cma_id, next_hop),
			 CMA_MAIL_NEXT_HOP);
}

bool cma_next_hop_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	if (!id->ep.id.route.path_rec || !cma_state_takes_advice(id->state))
		return false;

	event->event = RDMA_CM_EVENT_UNREACHABLE;
	event->status = cma_fail(id, CMA_CAUSE(NEIGHBOUR_MOVED, -ETIMEDOUT));
	/* It would pass for the outcome of hawser_connect(). */
	return !id->dial;
}

static void route_known(struct cma_id *id)
{
	if (id->ep.transport->tune_path)
		id->ep.transport->tune_path(&id->ep);
	cma_id_move(id, CMA_ROUTE_KNOWN);
}

int rdma_resolve_route(struct rdma_cm_id *cm_id, unsigned long timeout_ms)
{
	struct cma_id *id = cma_id_of(cm_id);
	const struct cma_transport *transport;
	struct cma_endpoint *ep = &id->ep;
	int err = 0;

	guard(cma_answering)(id);
	if (id->state != CMA_ADDR_KNOWN)
		return cma_wrong_state(id, __func__);
	if (!timeout_ms)
		return cma_bad_argument(id, -EINVAL, __func__);

	transport = ep->transport;
	if (transport->path_has_next_hop)
		err = addr_watch_start(&id->next_hop, cma_dst(ep), cma_link(ep),
				       route_next_hop_moved);
	if (!err && transport->resolve_route)
		err = transport->resolve_route(ep, timeout_ms);
	if (err && err != -EINPROGRESS) {
		addr_watch_stop(&id->next_hop);
		if (err == -ENOMEM)
			return cma_explain_errno(id, err, __func__);
		return cma_fail(id, CMA_CAUSE(NO_PATH, err));
	}

	cma_id_move(id, CMA_ROUTE_QUERY);
	if (!err)
		cma_mailbox_answer(id, CMA_MAIL_ROUTE);
	return 0;
}
EXPORT_SYMBOL(rdma_resolve_route);

void cma_post_route(struct cma_endpoint *ep)
{
	cma_mailbox_post(container_of(ep, struct cma_id, ep), CMA_MAIL_ROUTE);
}

bool cma_route_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	if (id->ep.transport->finish_route)
		event->status = id->ep.transport->finish_route(&id->ep);

	if (event->status) {
		event->event = RDMA_CM_EVENT_ROUTE_ERROR;
		cma_fail(id, CMA_CAUSE(NO_PATH, event->status));
		cma_id_move(id, CMA_ADDR_KNOWN);
	} else {
		event->event = RDMA_CM_EVENT_ROUTE_RESOLVED;
		route_known(id);
	}
	return true;
}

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
			return cma_explain_errno(id, err, __func__);
	}

	cma_set_path(ep, &path);
	route_known(id);
	return 0;
}
EXPORT_SYMBOL(rdma_set_ib_path);

/* RDS calls this under RCU, so it takes no mutex. */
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
