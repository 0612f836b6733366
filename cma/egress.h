/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The choice of an RDMA port for an id. */
#ifndef CMA_EGRESS_H
#define CMA_EGRESS_H

#include "device.h"

/* What an id asks of a port, whatever its addresses. */
struct cma_demand {
	enum rdma_ucm_port_space ps;
	u8 node_type;
};

static inline struct cma_demand cma_demand_of(const struct cma_endpoint *ep)
{
	return (struct cma_demand){ ep->id.ps, ep->options.node_type };
}

static inline bool cma_demand_allows(struct cma_demand demand, const struct cma_device *dev)
{
	return !demand.node_type || demand.node_type == dev->ib->node_type;
}

int cma_egress_on_port(struct cma_demand demand, struct cma_device *dev, u32 port,
		       const union saddr *src, const struct rdma_dev_addr *link,
		       struct cma_egress *egress);
int cma_egress_for_link(struct cma_demand demand, const union saddr *src,
			const struct rdma_dev_addr *link,
			struct cma_egress *egress);
int cma_egress_without_route(struct cma_demand demand, const union saddr *dst,
			     struct rdma_dev_addr *link,
			     struct cma_egress *egress);

int cma_egress_for_loopback(struct cma_demand demand, sa_family_t family,
			    struct rdma_dev_addr *link, struct cma_egress *egress);

#endif /* CMA_EGRESS_H */
