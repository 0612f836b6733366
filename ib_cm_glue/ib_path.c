// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks the subnet administrator for an InfiniBand path. */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "glue.h"

/* The primary path, and perhaps one for each direction. */
#define MAX_RECORDS 3
#define MAX_PACKET_LIFETIME 31
#define FLOWINFO_CLASS_SHIFT 20

struct path_query {
	struct cma_endpoint *ep;
	u32 ticket;			/* in unanswered */
	struct ib_sa_query *sa_query;
	int sa_id;
	int status;
	unsigned int count;
	struct sa_path_rec records[MAX_RECORDS];
};

/*
 * ib_sa calls back after a cancellation, and twice if an answer overtakes the
 * completion of its send. So it is given a ticket, good for one callback.
 */
static DEFINE_XARRAY_ALLOC(unanswered);
static u32 next_ticket;

static void path_answered(int status, struct sa_path_rec *records,
			  unsigned int count, void *ticket)
{
	struct path_query *query;

	xa_lock(&unanswered);
	query = __xa_erase(&unanswered, (unsigned long)ticket);
	if (query) {
		query->status = status;
		query->count = status ? 0 : min_t(uint, count, MAX_RECORDS);
		for (int i = 0; i < query->count; i++)
			query->records[i] = records[i];
		cma_post_route(query->ep);
	}
	xa_unlock(&unanswered);
}

static ib_sa_comp_mask path_question(struct cma_endpoint *ep, struct sa_path_rec *rec)
{
	ib_sa_comp_mask mask = IB_SA_PATH_REC_SERVICE_ID | IB_SA_PATH_REC_SGID |
			       IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_PKEY |
			       IB_SA_PATH_REC_REVERSIBLE | IB_SA_PATH_REC_NUMB_PATH;
	struct rdma_dev_addr *link = cma_link(ep);
	const union saddr *src = cma_src(ep);
	__be32 flowinfo;

	*rec = (struct sa_path_rec){
		.service_id = rdma_get_service_id(&ep->id, &cma_dst(ep)->sa),
		.pkey = cpu_to_be16(ib_addr_get_pkey(link)),
		.reversible = 1,
		.numb_path = 1,
		.rec_type = rdma_cap_opa_ah(ep->id.device, ep->id.port_num) ?
			    SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB,
	};
	rdma_addr_get_sgid(link, &rec->sgid);
	rdma_addr_get_dgid(link, &rec->dgid);

	if (src->family == AF_INET) {
		rec->qos_class = cpu_to_be16(ep->options.tos);
		return mask | IB_SA_PATH_REC_QOS_CLASS;
	}

	flowinfo = src->family == AF_IB ? src->ib.sib_flowinfo : src->in6.sin6_flowinfo;
	rec->traffic_class = be32_to_cpu(flowinfo) >> FLOWINFO_CLASS_SHIFT;
	return mask | IB_SA_PATH_REC_TRAFFIC_CLASS;
}

int glue_ib_resolve_route(struct cma_endpoint *ep, unsigned long timeout_ms)
{
	struct path_query *query = kzalloc(sizeof(*query), GFP_KERNEL_ACCOUNT);
	struct sa_path_rec rec;
	ib_sa_comp_mask mask;
	int ret;

	if (!query)
		return -ENOMEM;

	query->ep = ep;
	ret = xa_alloc_cyclic(&unanswered, &query->ticket, query, xa_limit_32b,
			      &next_ticket, GFP_KERNEL);
	if (ret < 0)
		goto free_query;

	mask = path_question(ep, &rec);
	ret = ib_sa_path_rec_get(&glue_sa_client, ep->id.device, ep->id.port_num,
				 &rec, mask, timeout_ms, GFP_KERNEL, path_answered,
				 (void *)(unsigned long)query->ticket,
				 &query->sa_query);
	if (ret < 0)
		goto void_ticket;

	query->sa_id = ret;
	ep->route_query = query;
	return -EINPROGRESS;

void_ticket:
	xa_erase(&unanswered, query->ticket);
free_query:
	kfree(query);
	return ret;
}

void glue_ib_cancel_route(struct cma_endpoint *ep)
{
	struct path_query *query = ep->route_query;

	/* ib_sa frees its query only after the callback, which needs this lock. */
	xa_lock(&unanswered);
	if (__xa_cmpxchg(&unanswered, query->ticket, query, NULL, 0) == query)
		ib_sa_cancel_query(query->sa_id, query->sa_query);
	xa_unlock(&unanswered);

	ep->route_query = NULL;
	kfree(query);
}

/* ib_cm shifts by the lifetime, whose field has room for more than makes sense. */
int glue_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path)
{
	path->packet_life_time = min_t(u8, path->packet_life_time, MAX_PACKET_LIFETIME);
	return 0;
}

/* Only a resolver in userspace sets flags. */
static struct sa_path_rec **path_slot(struct rdma_route *route, u32 flags)
{
	if (!flags || (flags & IB_PATH_GMP))
		return &route->path_rec;
	if (flags & IB_PATH_INBOUND)
		return &route->path_rec_inbound;
	return flags & IB_PATH_OUTBOUND ? &route->path_rec_outbound : NULL;
}

static int path_store(struct cma_endpoint *ep, const struct path_query *query)
{
	struct rdma_route *route = &ep->id.route;
	int err = 0;

	for (int i = 0; i < query->count && !err; i++) {
		const struct sa_path_rec *rec = &query->records[i];
		struct sa_path_rec **slot = path_slot(route, rec->flags);

		if (!slot || *slot)
			continue;
		if (slot == &route->path_rec)
			cma_set_path(ep, rec);
		else
			*slot = kmemdup(rec, sizeof(*rec), GFP_KERNEL);
		err = *slot ? glue_complete_path(ep, *slot) : -ENOMEM;
	}

	if (!err && route->path_rec)
		return 0;

	route->num_pri_alt_paths = 0;
	route->path_rec = NULL;
	kfree(xchg(&route->path_rec_inbound, NULL));
	kfree(xchg(&route->path_rec_outbound, NULL));
	return err ?: -EINVAL;
}

int glue_ib_finish_route(struct cma_endpoint *ep)
{
	struct path_query *query = ep->route_query;
	int status = query->status ?: path_store(ep, query);

	/* This also waits for the callback to drop the lock. */
	glue_ib_cancel_route(ep);
	return status;
}
