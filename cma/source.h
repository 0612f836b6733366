/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Which source and RDMA port would be used, or which step fails, with no side effect. */
#ifndef CMA_SOURCE_H
#define CMA_SOURCE_H

#include "egress.h"

/**
 * struct cma_source - a question, which cma_source_find() completes as far as it can
 * @demand: given
 * @route: given, but either address may have no family
 * @gateway: has no family if there is none
 * @routed: the routing table has answered
 * @egress: release it with cma_egress_put(), even after a failure
 * @cause: after a failure; points into this structure
 * @device: the name of the device that @cause concerns
 */
struct cma_source {
	struct cma_demand demand;
	struct addr_route route;
	union saddr gateway;
	bool routed;
	struct cma_egress egress;
	struct cma_cause cause;
	char device[IB_DEVICE_NAME_MAX];
};

int cma_source_find(struct cma_source *source);

/* These are for a locked id, and record any failure. */
int cma_source_toward(struct cma_id *id, const struct sockaddr *dst, const char *call,
		      struct cma_source *source);
__cold int cma_source_explain(struct cma_id *id, const union saddr *dst, int err,
			      bool waited, const char *call);

#endif /* CMA_SOURCE_H */
