/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What "rdma resource show cm_id" sees. */
#ifndef CMA_LISTING_H
#define CMA_LISTING_H

#include "id.h"

void cma_listing_add(struct cma_endpoint *ep, const struct cma_owner *owner);
void cma_listing_del(struct cma_endpoint *ep);
void cma_listing_sync(struct cma_endpoint *ep);

#endif /* CMA_LISTING_H */
