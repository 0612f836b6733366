// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commands for InfiniBand's service records, on the kernels that declare them. */
#include <linux/slab.h>

#include "ucma.h"

#ifdef HAVE_IB_SERVICE

static_assert(sizeof(struct ib_user_service_rec) == sizeof(struct sa_service_rec));

int ucma_cmd_resolve_service(struct ucma_call *call)
{
	return rdma_resolve_ib_service(call->cm_id, &call->in.service.ibs);
}

/* The full count, and as many records as fit. */
int ucma_query_services(struct ucma_call *call)
{
	const struct rdma_route *route = &call->cm_id->route;
	struct rdma_ucm_query_ib_service_resp *out;
	size_t count;

	if (call->room < sizeof(*out))
		return ucma_refuse(call, -ENOSPC);
	if (!route->service_recs)
		return ucma_refuse(call, -ENODATA);

	count = min_t(size_t, route->num_service_recs,
		      (call->room - sizeof(*out)) / sizeof(*out->recs));
	out = kzalloc(struct_size(out, recs, count), GFP_KERNEL);
	if (!out)
		return ucma_refuse(call, -ENOMEM);

	out->num_service_recs = route->num_service_recs;
	memcpy(out->recs, route->service_recs, flex_array_size(out, recs, count));
	/* ib_sa leaves these as it found them. */
	for (size_t i = 0; i < count; i++)
		memset(out->recs[i].reserved, 0, sizeof(out->recs[i].reserved));

	call->long_reply = out;
	call->reply_len = struct_size(out, recs, count);
	return 0;
}

#endif
