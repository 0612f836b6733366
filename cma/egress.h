/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The choice of an RDMA port for an id. */
#ifndef CMA_EGRESS_H
#define CMA_EGRESS_H

#include "device.h"

int cma_egress_on_port(enum rdma_ucm_port_space ps, struct cma_device *dev, u32 port,
		       const union saddr *src, const struct rdma_dev_addr *link,
		       struct cma_egress *egress);
int cma_egress_for_link(enum rdma_ucm_port_space ps, const union saddr *src,
			const struct rdma_dev_addr *link,
			struct cma_egress *egress);
int cma_egress_without_route(enum rdma_ucm_port_space ps, const union saddr *dst,
			     struct rdma_dev_addr *link,
			     struct cma_egress *egress);

int cma_egress_for_loopback(enum rdma_ucm_port_space ps, sa_family_t family,
			    struct rdma_dev_addr *link, struct cma_egress *egress);

#endif /* CMA_EGRESS_H */
