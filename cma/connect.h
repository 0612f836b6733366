/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The life of a connection. */
#ifndef CMA_CONNECT_H
#define CMA_CONNECT_H

#include "id.h"

bool cma_connect_open_mail(struct cma_id *id, struct rdma_cm_event *event);

#endif /* CMA_CONNECT_H */
