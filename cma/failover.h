/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* ADDR_CHANGE. */
#ifndef CMA_FAILOVER_H
#define CMA_FAILOVER_H

#include "id.h"

int cma_failover_init(void);
void cma_failover_exit(void);
bool cma_failover_open_mail(struct cma_id *id, struct rdma_cm_event *event);

#endif /* CMA_FAILOVER_H */
