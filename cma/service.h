/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Look-up of a service record, on the kernels that declare it. */
#ifndef CMA_SERVICE_H
#define CMA_SERVICE_H

#include <linux/slab.h>

#include "id.h"

#if COMPAT_HAS_IB_SERVICE
bool cma_service_open_mail(struct cma_id *id, struct rdma_cm_event *event);

static inline void cma_service_forget(struct cma_id *id)
{
	kfree(id->ep.id.route.service_recs);
}
#else
#define cma_service_open_mail NULL

static inline void cma_service_forget(struct cma_id *id)
{
}
#endif

#endif /* CMA_SERVICE_H */
