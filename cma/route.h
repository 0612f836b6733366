/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The path of an active id. */
#ifndef CMA_ROUTE_H
#define CMA_ROUTE_H

#include "id.h"

bool cma_route_open_mail(struct cma_id *id, struct rdma_cm_event *event);
bool cma_next_hop_open_mail(struct cma_id *id, struct rdma_cm_event *event);
void cma_route_cancel(struct cma_id *id);

#endif /* CMA_ROUTE_H */
