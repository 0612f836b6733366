/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An id's source address, port and device. */
#ifndef CMA_BIND_H
#define CMA_BIND_H

#include "id.h"

int cma_bind(struct cma_id *id, const union saddr *src, const union saddr *dst,
	     const char *call);
void cma_unbind(struct cma_id *id);

#endif /* CMA_BIND_H */
