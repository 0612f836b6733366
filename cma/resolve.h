/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Address resolution for an id. */
#ifndef CMA_RESOLVE_H
#define CMA_RESOLVE_H

#include "id.h"

bool cma_resolve_forbidden(struct cma_id *id, const union saddr *dst);
int cma_resolve_start(struct cma_id *id, const struct sockaddr *src_addr,
		      const struct sockaddr *dst_addr, unsigned long timeout_ms,
		      const char *call);
bool cma_resolve_open_mail(struct cma_id *id, struct rdma_cm_event *event);
void cma_resolve_cancel(struct cma_id *id);

#endif /* CMA_RESOLVE_H */
