// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a destination address to a source, a link and a device. */
#include <linux/export.h>
#include <net/flow.h>

#include "bind.h"
#include "egress.h"
#include "explain.h"
#include "mailbox.h"
#include "port_space.h"
#include "port_table.h"
#include "resolve.h"
#include "source.h"

/* Takes the resolver's answer. On failure the id keeps its former source. */
static int resolve_commit(struct cma_id *id, const struct addr_route *route)
{
	struct rdma_dev_addr *link = cma_link(&id->ep);
	struct rdma_dev_addr found = route->link;
	struct cma_egress egress;
	int err = 0;

	if (!id->dev)
		err = cma_egress_for_link(cma_demand_of(&id->ep), &route->src, &found, &egress);
	else if (found.bound_dev_if != link->bound_dev_if)
		err = -ENODEV;	/* IPv6 may route by an interface that lacks the GID */
	if (err)
		return err;

	found.transport = link->transport;
	found.sgid_attr = link->sgid_attr;
	*link = found;
	*cma_src(&id->ep) = route->src;
	if (!id->dev)
		cma_device_attach(id, &egress);
	return 0;
}

static void resolve_ready(void *id)
{
	cma_mailbox_post(id, CMA_MAIL_ADDR);
}

static int resolve_ip(struct cma_id *id, const union saddr *dst,
		      unsigned long timeout_ms)
{
	struct addr_route route = {
		.src = *cma_src(&id->ep),
		.dst = *dst,
		.link = *cma_link(&id->ep),
		.bound_dev_if = id->ep.options.ifindex,
	};
	struct addr_query *query;

	query = addr_resolve(&route, timeout_ms, resolve_ready, id);
	if (IS_ERR(query))
		return PTR_ERR(query);

	id->addr_query = query;
	if (!query)
		id->addr_status = resolve_commit(id, &route);
	return 0;
}

/* The id connects to its own port. */
static int resolve_loopback(struct cma_id *id, const union saddr *dst)
{
	struct rdma_dev_addr *link = cma_link(&id->ep);
	int within = id->ep.options.ifindex;

	if (within && within != LOOPBACK_IFINDEX)
		return -ENETUNREACH;

	if (!id->dev) {
		struct cma_egress egress;
		int err = cma_egress_for_loopback(cma_demand_of(&id->ep), dst->family, link,
						  &egress);

		if (err)
			return err;
		saddr_set_loopback(cma_src(&id->ep));
		cma_device_attach(id, &egress);
	} else if (!id->ep.transport->rank_loopback(id->ep.id.device)) {
		return -EOPNOTSUPP;
	}

	memcpy(link->dst_dev_addr, link->src_dev_addr, sizeof(link->dst_dev_addr));
	return 0;
}

/* A wildcard means the id's own port, and a GID needs no looking up. */
static int resolve_without_route(struct cma_id *id, const union saddr *dst)
{
	struct rdma_dev_addr *link = cma_link(&id->ep);
	union saddr *src = cma_src(&id->ep);
	union ib_gid dgid;

	if (!id->dev) {
		struct cma_egress egress;
		int err = cma_egress_without_route(cma_demand_of(&id->ep), dst, link, &egress);

		if (err)
			return err;
		if (saddr_is_zero_or_loopback(dst))
			saddr_set_loopback(src);
		else
			rdma_addr_get_sgid(link, (union ib_gid *)&src->ib.sib_addr);
		cma_device_attach(id, &egress);
	}

	if (saddr_is_zero_or_loopback(dst))
		rdma_addr_get_sgid(link, &dgid);
	else
		memcpy(&dgid, &dst->ib.sib_addr, sizeof(dgid));
	rdma_addr_set_dgid(link, &dgid);
	return 0;
}

/* An AF_IB address names any service ID, and so reaches any port space. */
bool cma_resolve_forbidden(struct cma_id *id, const union saddr *dst)
{
	u64 service_id = cma_port_space_service(id->ep.id.ps, dst);
	const struct cma_port_space *space = cma_port_space_of_service(service_id);

	return id->owner.task && space && space->kernel_only;
}

static int resolve_bind(struct cma_id *id, const struct sockaddr *src_addr,
			const union saddr *dst, const char *call)
{
	union saddr src;

	if (src_addr && src_addr->sa_family) {
		if (!saddr_copy(&src, src_addr))
			return cma_bad_argument(id, -EAFNOSUPPORT, call);
		if (src.family != dst->family)
			return cma_bad_argument(id, -EINVAL, call);
		return cma_bind(id, &src, dst, call);
	}

	if (!dst->family)
		return cma_bad_argument(id, -EAFNOSUPPORT, call);

	memset(&src, 0, sizeof(src));
	src.family = dst->family;
	if (dst->family == AF_INET6)
		src.in6.sin6_scope_id = dst->in6.sin6_scope_id;
	else if (dst->family == AF_IB)
		src.ib.sib_pkey = dst->ib.sib_pkey;
	return cma_bind(id, &src, dst, call);
}

/* rdma_resolve_addr() for a @call that holds the guard cma_answering. */
int cma_resolve_start(struct cma_id *id, const struct sockaddr *src_addr,
		      const struct sockaddr *dst_addr, unsigned long timeout_ms,
		      const char *call)
{
	union saddr dst;
	int err;

	saddr_copy(&dst, dst_addr);
	if (cma_resolve_forbidden(id, &dst))
		return cma_bad_argument(id, -EPERM, call);

	if (id->state == CMA_IDLE) {
		err = resolve_bind(id, src_addr, &dst, call);
		if (err)
			return err;
	} else if (id->state != CMA_BOUND) {
		return cma_wrong_state(id, call);
	} else if (cma_src(&id->ep)->family != dst.family) {
		return cma_bad_argument(id, -EINVAL, call);
	}

	if (id->dev && !id->ep.ephemeral && id->ep.transport->check_source) {
		struct cma_cause cause = {};

		err = id->ep.transport->check_source(&id->ep, &cause);
		if (err) {
			cma_fail(id, &cause);
			if (id->state == CMA_IDLE)
				cma_unbind(id);
			return err;
		}
	}

	id->addr_status = 0;
	if (saddr_is_ip_loopback(&dst))
		err = resolve_loopback(id, &dst);
	else if (saddr_is_zero(&dst) || dst.family == AF_IB)
		err = resolve_without_route(id, &dst);
	else
		err = resolve_ip(id, &dst, timeout_ms);
	if (err) {
		cma_source_explain(id, &dst, err, false, call);
		if (id->state == CMA_IDLE)
			cma_unbind(id);
		return err;
	}

	*cma_dst(&id->ep) = dst;
	cma_port_refresh(id);
	cma_id_move(id, CMA_ADDR_QUERY);
	if (!id->addr_query)
		cma_mailbox_answer(id, CMA_MAIL_ADDR);
	return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr,
		      const struct sockaddr *dst_addr, unsigned long timeout_ms)
{
	guard(cma_answering)(cma_id_of(id));
	return cma_resolve_start(cma_id_of(id), src_addr, dst_addr, timeout_ms, __func__);
}
EXPORT_SYMBOL(rdma_resolve_addr);

bool cma_resolve_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	int hop_status = 0;

	if (id->addr_query) {
		struct addr_route route;

		hop_status = addr_finish(id->addr_query, &route);
		id->addr_status = hop_status ?: resolve_commit(id, &route);
		id->addr_query = NULL;
		cma_port_refresh(id);
	}

	event->status = id->addr_status;
	if (event->status)
		cma_source_explain(id, cma_dst(&id->ep), event->status, hop_status,
				   "rdma_resolve_addr");
	event->event = event->status ? RDMA_CM_EVENT_ADDR_ERROR :
				       RDMA_CM_EVENT_ADDR_RESOLVED;
	cma_id_move(id, event->status ? CMA_BOUND : CMA_ADDR_KNOWN);
	return true;
}

void cma_resolve_cancel(struct cma_id *id)
{
	if (id->addr_query)
		addr_cancel(id->addr_query);
	id->addr_query = NULL;
}
