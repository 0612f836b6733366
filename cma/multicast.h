/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An id's multicast memberships. */
#ifndef CMA_MULTICAST_H
#define CMA_MULTICAST_H

#include "id.h"

bool cma_multicast_open_mail(struct cma_id *id, struct rdma_cm_event *event);
void cma_multicast_deliver(struct cma_id *id, struct rdma_cm_event *event);
void cma_multicast_leave_all(struct cma_id *id);

#endif /* CMA_MULTICAST_H */
