// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks the subnet administrator who offers a service. */
#include "sa_query.h"

#ifdef HAVE_IB_SERVICE

/* The caller cannot name one. */
#define SERVICE_TIMEOUT_MS 5000

static void service_answered(int status, struct sa_service_rec *records, unsigned int count,
			     void *ticket)
{
	sa_query_answered(ticket, status, records, count, sizeof(*records));
}

int glue_ib_find_service(struct cma_endpoint *ep, const struct rdma_ucm_ib_service *wanted)
{
	struct sa_query *query = sa_query_create(ep, cma_post_service);
	struct sa_service_rec rec = {};
	ib_sa_comp_mask mask = 0;
	int ret;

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

	ret = ib_sa_service_rec_get(&glue_sa_client, ep->id.device, ep->id.port_num, &rec, mask,
				    SERVICE_TIMEOUT_MS, GFP_KERNEL, service_answered,
				    query->ticket, &query->lower);
	return sa_query_sent(query, ret);
}

int glue_ib_finish_service(struct cma_endpoint *ep, struct sa_service_rec **records)
{
	struct sa_query *query = ib_glue_id(ep)->route_query;
	int result = query->status ?: query->count ?: -ENODATA;

	if (result > 0)
		*records = no_free_ptr(query->records);
	glue_ib_cancel_route(ep);
	return result;
}

#endif
