/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The choice of an RDMA port for an id. */
#ifndef CMA_EGRESS_H
#define CMA_EGRESS_H

#include "device.h"

int cma_egress_on_port(struct cma_id *id, struct cma_device *dev, u32 port,
		       const union saddr *src, const struct rdma_dev_addr *link,
		       struct cma_egress *egress);
int cma_egress_for_link(struct cma_id *id, const union saddr *src,
			const struct rdma_dev_addr *link,
			struct cma_egress *egress);
int cma_egress_without_route(struct cma_id *id, const union saddr *dst,
			     struct rdma_dev_addr *link,
			     struct cma_egress *egress);

#endif /* CMA_EGRESS_H */
