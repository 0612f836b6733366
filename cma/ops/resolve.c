// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives an id its destination, from an address or from an InfiniBand service's name. */
#include <linux/export.h>
#include <linux/slab.h>

#include "ops.h"

/* An AF_IB address names any service ID, and so could reach a port space closed to programs. */
static bool resolve_forbidden(struct cma_id *id, const union saddr *dst)
{
	u64 service_id = cma_port_space_service(id->ep.id.ps, dst);
	const struct cma_port_space *space = cma_port_space_of_service(service_id);

	return id->owner.task && space && space->kernel_only;
}

/* Lets the transport refuse a source port at once, so that the consumer can try another. */
static noinline int resolve_check_source(struct cma_id *id, const char *call)
{
	struct cma_cause cause = {};
	int err;

	if (!id->dev || id->ep.ephemeral || !id->ep.transport->check_source)
		return 0;

	err = id->ep.transport->check_source(&id->ep, &cause);
	if (err) {
		cma_fail_call(id, call, err, &cause);
		cma_unbind(id);
	}
	return err;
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
		return cma_bind(id, &src, dst, call) ?: resolve_check_source(id, call);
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

/* Gives the id the source, link and RDMA port that have been found for it. */
static void resolve_commit(struct cma_id *id, struct cma_source *source)
{
	struct rdma_dev_addr *link = cma_link(&id->ep), *found = &source->route.link;

	found->transport = link->transport;
	found->sgid_attr = link->sgid_attr;
	*link = *found;
	*cma_src(&id->ep) = source->route.src;
	id->ep.route_mtu = min_t(u32, source->route.mtu, U16_MAX);
	if (!id->dev)
		cma_device_attach(id, &source->port);
}

static void resolve_next_hop_known(void *id)
{
	cma_event_post(id, CMA_PENDING_ADDR);
}

/* Returns 0 if an event is to follow, even an ADDR_ERROR. */
static noinline int resolve_source(struct cma_id *id, const union saddr *dst,
				   unsigned long timeout_ms, const char *call)
{
	struct cma_cause cause = {};
	struct cma_source source;
	int err;

	cma_source_init(&source, id);
	source.route.dst = *dst;
	source.next_hop.timeout_ms = timeout_ms;
	source.next_hop.ready = resolve_next_hop_known;
	source.next_hop.context = id;

	err = cma_source_find(&source, &cause);
	if (err == -EINPROGRESS) {
		/* An id that was bound before its address came has only now found an RDMA port. */
		if (source.port.dev)
			resolve_commit(id, &source);
		id->addr_query = source.query;
		return 0;
	}

	if (err)
		cma_source_fail(&source, id, call, &cause);
	else
		resolve_commit(id, &source);
	id->addr_status = err;
	return source.routed ? 0 : err;
}

/**
 * cma_resolve_addr() - rdma_resolve_addr(), but an answer that is known at once is only marked
 * @id: locked. The caller goes on to deliver its pending events, or to schedule them
 * @src_addr: optional
 * @dst_addr: the destination
 * @timeout_ms: how long to wait for the next hop
 * @call: the function that the consumer called, for the record of a failure
 *
 * Return: 0 if an event follows. Otherwise an errno, and the id is as it was.
 */
int cma_resolve_addr(struct cma_id *id, const struct sockaddr *src_addr,
		     const struct sockaddr *dst_addr, unsigned long timeout_ms, const char *call)
{
	union saddr dst;
	int err;

	saddr_copy(&dst, dst_addr);
	if (resolve_forbidden(id, &dst))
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

	err = cma_rules_before_resolve(id, &dst, &timeout_ms);
	if (!err)
		err = resolve_source(id, &dst, timeout_ms, call);
	if (err) {
		if (id->state == CMA_IDLE)
			cma_unbind(id);
		return err;
	}

	*cma_dst(&id->ep) = dst;
	cma_port_refresh(id);
	cma_id_move(id, CMA_ADDR_QUERY);
	if (!id->addr_query)
		cma_event_mark(id, CMA_PENDING_ADDR);
	return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *cm_id, struct sockaddr *src_addr,
		      const struct sockaddr *dst_addr, unsigned long timeout_ms)
{
	struct cma_id *id = cma_id_of(cm_id);
	int err;

	guard(cma_id)(id);
	err = cma_resolve_addr(id, src_addr, dst_addr, timeout_ms, __func__);
	/* The handler must run in another thread: the caller may hold a lock that it takes. */
	cma_event_schedule(id);
	return err;
}
EXPORT_SYMBOL(rdma_resolve_addr);

/* Ends the wait for the next hop. After a failure the id keeps its former source. */
static noinline int resolve_finish(struct cma_id *id)
{
	struct cma_cause cause = {};
	struct cma_source source;
	int err;

	cma_source_init(&source, id);
	source.route.dst = *cma_dst(&id->ep);
	err = cma_source_finish(&source, id->addr_query, &cause);
	id->addr_query = NULL;
	cma_rules_forget(id);
	if (!err) {
		resolve_commit(id, &source);
		cma_port_refresh(id);
		return 0;
	}

	if (cause.reason == HAWSER_REASON_NEIGHBOUR_SILENT ||
	    cause.reason == HAWSER_REASON_GATEWAY_UNRESOLVED)
		cause.elapsed_ms = cma_stats_age_ms(id);
	return cma_source_fail(&source, id, "rdma_resolve_addr", &cause);
}

/**
 * cma_addr_build_event() - end an address resolution
 * @id: under both mutexes
 * @event: becomes ADDR_RESOLVED or ADDR_ERROR
 *
 * Return: true.
 */
bool cma_addr_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	event->status = id->addr_query ? resolve_finish(id) : id->addr_status;
	if (!event->status)
		event->status = cma_rules_after_resolve(id);
	event->event = event->status ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED;
	cma_id_move(id, event->status ? CMA_BOUND : CMA_ADDR_KNOWN);
	return true;
}

/**
 * cma_addr_cancel() - stop waiting for the next hop; the resolver posts nothing afterwards
 * @id: locked; need not be waiting
 */
void cma_addr_cancel(struct cma_id *id)
{
	if (id->addr_query)
		addr_cancel(id->addr_query);
	id->addr_query = NULL;
}

int rdma_resolve_ib_service(struct rdma_cm_id *cm_id, struct rdma_ucm_ib_service *wanted)
{
	struct cma_id *id = cma_id_of(cm_id);
	int err = -EOPNOTSUPP;

	guard(cma_id)(id);
	if (id->state != CMA_BOUND || !id->dev)
		return cma_wrong_state(id, __func__);

	if (id->ep.transport->find_service)
		err = id->ep.transport->find_service(&id->ep, wanted);
	if (err != -EINPROGRESS)
		return cma_fail_errno(id, __func__, err);

	cma_id_move(id, CMA_ADDR_QUERY);
	return 0;
}
EXPORT_SYMBOL(rdma_resolve_ib_service);

/* The first of the service's records becomes the id's destination. */
static int service_commit(struct cma_id *id)
{
	struct sa_service_rec *records __free(kfree) = NULL;
	int count = id->ep.transport->finish_service(&id->ep, &records);
	union saddr dst = { .ib.sib_family = AF_IB };

	if (count < 0)
		return count;

	dst.ib.sib_pkey = records->pkey;
	dst.ib.sib_sid = records->id;
	memcpy(&dst.ib.sib_addr, records->gid, sizeof(records->gid));
	if (resolve_forbidden(id, &dst))
		return -EPERM;

	*cma_dst(&id->ep) = dst;
	rdma_addr_set_dgid(cma_link(&id->ep), (union ib_gid *)&dst.ib.sib_addr);
	cma_port_refresh(id);
	rdma_set_service_recs(&id->ep.id.route, no_free_ptr(records), count);
	return 0;
}

/**
 * cma_service_build_event() - end the look-up of a service
 * @id: under both mutexes
 * @event: becomes ADDRINFO_RESOLVED or ADDRINFO_ERROR
 *
 * Return: true, on a kernel that has such look-ups.
 */
bool cma_service_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	if (!COMPAT_HAS_IB_SERVICE)
		return false;

	event->status = service_commit(id);
	if (event->status)
		cma_fail_errno(id, "rdma_resolve_ib_service", event->status);
	else
		event->status = cma_rules_after_resolve(id);

	event->event = event->status ? RDMA_CM_EVENT_ADDRINFO_ERROR :
				       RDMA_CM_EVENT_ADDRINFO_RESOLVED;
	cma_id_move(id, event->status ? CMA_BOUND : CMA_ADDR_KNOWN);
	return true;
}
