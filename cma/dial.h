/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* hawser_connect(). */
#ifndef CMA_DIAL_H
#define CMA_DIAL_H

#include "id.h"

bool cma_dial_step(struct cma_id *id, struct rdma_cm_event *event);
bool cma_dial_open_mail(struct cma_id *id, struct rdma_cm_event *event);
void cma_dial_end(struct cma_id *id);

#endif /* CMA_DIAL_H */
