/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The life of a connection. */
#ifndef CMA_CONNECT_H
#define CMA_CONNECT_H

#include "id.h"

bool cma_connect_open_mail(struct cma_id *id, struct rdma_cm_event *event);
bool cma_watchdog_open_mail(struct cma_id *id, struct rdma_cm_event *event);
bool cma_connect_kill(struct cma_id *id, const struct cma_owner *killer);

#endif /* CMA_CONNECT_H */
