// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks the subnet administrator for an InfiniBand path. */
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "sa_query.h"

#define MAX_PACKET_LIFETIME 31
#define FLOWINFO_CLASS_SHIFT 20

static void path_answered(int status, struct sa_path_rec *records,
			  unsigned int count, void *ticket)
{
	sa_query_answered(ticket, status, records, count, sizeof(*records));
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
	struct sa_query *query = sa_query_create(ep, cma_post_route);
	struct sa_path_rec rec;
	ib_sa_comp_mask mask;
	int ret;

	if (!query)
		return -ENOMEM;

	mask = path_question(ep, &rec);
	ret = ib_sa_path_rec_get(&glue_sa_client, ep->id.device, ep->id.port_num, &rec, mask,
				 timeout_ms, GFP_KERNEL, path_answered, query->ticket,
				 &query->lower);
	return sa_query_sent(query, ret);
}

/* Given no GID entry, ib_cm sends from any device that has the path's source. */
bool glue_path_starts_on(struct ib_device *device, struct sa_path_rec *path)
{
	const struct ib_gid_attr *gid = rdma_find_gid(device, &path->sgid,
						      sa_conv_pathrec_to_gid_type(path), NULL);

	if (!IS_ERR(gid))
		rdma_put_gid_attr(gid);
	return !IS_ERR(gid);
}

int glue_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path)
{
	if (!glue_path_has_mtu(path) ||
	    (!cma_link(ep)->sgid_attr && !glue_path_starts_on(ep->id.device, path)))
		return -EINVAL;
	/* ib_cm shifts by the lifetime, whose field has room for more than makes sense. */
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

static int path_store(struct cma_endpoint *ep, const struct sa_query *query)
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
			err = glue_complete_path(ep, *slot);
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
	struct sa_query *query = ib_glue_id(ep)->route_query;
	int status = query->status ?: path_store(ep, query);

	glue_ib_cancel_route(ep);
	return status;
}
