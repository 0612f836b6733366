// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks the subnet administrator (SA) for an InfiniBand path, or who offers a service. */
#include <linux/slab.h>
#include <linux/xarray.h>

#include <hawser/memcg.h>

#include "glue.h"

#define FLOWINFO_CLASS_SHIFT	20

/* rdma_resolve_ib_service() takes no timeout, so every service query has this one. */
#define SERVICE_TIMEOUT_MS	5000

/**
 * struct ib_glue_sa_query - the one query that an id may have under way
 * @ep: the id's endpoint
 * @post: tells cma/ that @status, @count and @records are set
 * @ticket: the query's index in the table of unanswered queries
 * @lower: ib_sa's query, for cancelling it
 * @lower_id: ib_sa's number for @lower
 * @status: 0, or the errno with which the query failed
 * @count: the number of @records
 * @records: a copy of the answer
 */
struct ib_glue_sa_query {
	struct cma_endpoint *ep;
	void (*post)(struct cma_endpoint *ep);
	void *ticket;
	struct ib_sa_query *lower;
	int lower_id;
	int status;
	unsigned int count;
	void *records;
};

struct ib_sa_client ib_glue_sa_client;

/*
 * ib_sa calls back after a cancellation, and twice if an answer overtakes the
 * completion of its send. Its context is therefore not a pointer but a ticket, an
 * index into this table, which the first callback or the cancellation removes.
 */
static DEFINE_XARRAY_ALLOC(unanswered);
static u32 next_ticket;

/* Returns a query with a ticket, on which sa_query_sent() must follow; or NULL. */
static struct ib_glue_sa_query *sa_query_create(struct cma_endpoint *ep,
						void (*post)(struct cma_endpoint *ep))
{
	struct ib_glue_sa_query *query = hawser_kzalloc(sizeof(*query), GFP_KERNEL);
	u32 ticket;

	if (!query)
		return NULL;

	query->ep = ep;
	query->post = post;
	if (xa_alloc_cyclic(&unanswered, &ticket, query, xa_limit_32b, &next_ticket,
			    GFP_KERNEL) < 0) {
		kfree(query);
		return NULL;
	}
	query->ticket = (void *)(unsigned long)ticket;
	return query;
}

/* Given what ib_sa returned, keeps @query and returns -EINPROGRESS, or frees it and fails. */
static int sa_query_sent(struct ib_glue_sa_query *query, int result)
{
	if (result < 0) {
		xa_erase(&unanswered, (unsigned long)query->ticket);
		kfree(query);
		return result;
	}

	query->lower_id = result;
	ib_glue_id(query->ep)->sa_query = query;
	return -EINPROGRESS;
}

/*
 * Stores an answer of @count records of @size bytes each, if @ticket is still good.
 * This runs in a thread that serves the whole RDMA port, so it charges no cgroup.
 */
static void sa_query_answered(void *ticket, int status, const void *records,
			      unsigned int count, size_t size)
{
	struct ib_glue_sa_query *query;
	void *copy = NULL;

	if (!status) {
		/* No I/O: reclaim may be waiting for storage to reconnect with this answer. */
		copy = kmemdup(records, array_size(count, size), GFP_NOIO | __GFP_NOWARN);
		status = copy ? 0 : -ENOMEM;
	}

	xa_lock(&unanswered);
	query = __xa_erase(&unanswered, (unsigned long)ticket);
	if (query) {
		query->status = status;
		query->count = status ? 0 : count;
		query->records = copy;
		query->post(query->ep);
	}
	xa_unlock(&unanswered);

	if (!query)
		kfree(copy);
}

/* Frees the id's query, if it has one, answered or not. Nothing is posted afterwards. */
void ib_glue_ib_end_query(struct cma_endpoint *ep)
{
	struct ib_glue_sa_query *query = ib_glue_id(ep)->sa_query;

	if (!query)
		return;

	/* While the ticket is good, query->lower is too: ib_sa frees it after the callback. */
	xa_lock(&unanswered);
	if (__xa_cmpxchg(&unanswered, (unsigned long)query->ticket, query, NULL, 0) == query)
		ib_sa_cancel_query(query->lower_id, query->lower);
	xa_unlock(&unanswered);

	ib_glue_id(ep)->sa_query = NULL;
	kfree(query->records);
	kfree(query);
}

static void path_answered(int status, struct sa_path_rec *records,
			  unsigned int count, void *ticket)
{
	sa_query_answered(ticket, status, records, count, sizeof(*records));
}

/* Describes the wanted path in @rec, and returns the mask of the fields that count. */
static ib_sa_comp_mask path_query_fill(struct cma_endpoint *ep, struct sa_path_rec *rec)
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

int ib_glue_ib_resolve_route(struct cma_endpoint *ep, unsigned long timeout_ms)
{
	struct ib_glue_sa_query *query = sa_query_create(ep, cma_post_route);
	struct sa_path_rec rec;
	ib_sa_comp_mask mask;
	int ret;

	if (!query)
		return -ENOMEM;

	mask = path_query_fill(ep, &rec);
	ret = ib_sa_path_rec_get(&ib_glue_sa_client, ep->id.device, ep->id.port_num, &rec, mask,
				 timeout_ms, GFP_KERNEL, path_answered, query->ticket,
				 &query->lower);
	return sa_query_sent(query, ret);
}

/*
 * Where a record belongs in @route, or NULL if nowhere. The SA gives one path and
 * no flags; a resolver in userspace may add an inbound and an outbound path.
 */
static struct sa_path_rec **path_slot(struct rdma_route *route, u32 flags)
{
	if (!flags || (flags & IB_PATH_GMP))
		return &route->path_rec;
	if (flags & IB_PATH_INBOUND)
		return &route->path_rec_inbound;
	return flags & IB_PATH_OUTBOUND ? &route->path_rec_outbound : NULL;
}

static int path_store(struct cma_endpoint *ep, const struct ib_glue_sa_query *query)
{
	const struct sa_path_rec *records = query->records;
	struct rdma_route *route = &ep->id.route;
	int err = 0;

	for (int i = 0; i < query->count && !err; i++) {
		const struct sa_path_rec *rec = &records[i];
		struct sa_path_rec **slot = path_slot(route, rec->flags);

		if (!slot || *slot)
			continue;
		if (slot == &route->path_rec)
			cma_set_path(ep, rec);
		else
			*slot = kmemdup(rec, sizeof(*rec), GFP_KERNEL);
		if (!*slot)
			err = -ENOMEM;
		else if (slot == &route->path_rec)
			err = ib_glue_ib_complete_path(ep, *slot);
	}

	if (!err && route->path_rec)
		return 0;

	route->num_pri_alt_paths = 0;
	route->path_rec = NULL;
	kfree(xchg(&route->path_rec_inbound, NULL));
	kfree(xchg(&route->path_rec_outbound, NULL));
	return err ?: -EINVAL;
}

int ib_glue_ib_finish_route(struct cma_endpoint *ep)
{
	struct ib_glue_sa_query *query = ib_glue_id(ep)->sa_query;
	int status = query->status ?: path_store(ep, query);

	ib_glue_ib_end_query(ep);
	return status;
}

static void service_answered(int status, struct sa_service_rec *records, unsigned int count,
			     void *ticket)
{
	sa_query_answered(ticket, status, records, count, sizeof(*records));
}

int ib_glue_ib_find_service(struct cma_endpoint *ep, const struct rdma_ucm_ib_service *wanted)
{
	struct ib_glue_sa_query *query;
	struct sa_service_rec rec = {};
	ib_sa_comp_mask mask = 0;
	int ret;

	if (!COMPAT_HAS_IB_SERVICE)
		return -EOPNOTSUPP;

	query = sa_query_create(ep, cma_post_service);
	if (!query)
		return -ENOMEM;

	if (wanted->flags & RDMA_USER_CM_IB_SERVICE_FLAG_ID) {
		rec.id = cpu_to_be64(wanted->service_id);
		mask |= IB_SA_SERVICE_REC_SERVICE_ID;
	}
	if (wanted->flags & RDMA_USER_CM_IB_SERVICE_FLAG_NAME) {
		memcpy(rec.name, wanted->service_name,
		       strnlen(wanted->service_name, sizeof(rec.name)));
		mask |= IB_SA_SERVICE_REC_SERVICE_NAME;
	}

	ret = ib_sa_service_rec_get(&ib_glue_sa_client, ep->id.device, ep->id.port_num, &rec, mask,
				    SERVICE_TIMEOUT_MS, GFP_KERNEL, service_answered,
				    query->ticket, &query->lower);
	return sa_query_sent(query, ret);
}

int ib_glue_ib_finish_service(struct cma_endpoint *ep, struct sa_service_rec **records)
{
	struct ib_glue_sa_query *query = ib_glue_id(ep)->sa_query;
	int result = query->status ?: query->count ?: -ENODATA;

	if (result > 0)
		*records = no_free_ptr(query->records);
	ib_glue_ib_end_query(ep);
	return result;
}
