// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a consumer can set on an id, and until when. */
#include <linux/export.h>

#include "port_table.h"

/* Both timers are five bits wide on the wire. */
#define MAX_QP_TIMER 31

void rdma_set_service_type(struct rdma_cm_id *cm_id, int tos)
{
	struct cma_id *id = cma_id_of(cm_id);

	guard(cma_id)(id);
	/* A listener's is read by each request, without this mutex. */
	WRITE_ONCE(id->ep.options.tos, tos);
	WRITE_ONCE(id->ep.options.tos_set, true);
}
EXPORT_SYMBOL(rdma_set_service_type);

int rdma_set_ack_timeout(struct rdma_cm_id *cm_id, u8 timeout)
{
	struct cma_id *id = cma_id_of(cm_id);

	if ((cm_id->qp_type != IB_QPT_RC && cm_id->qp_type != IB_QPT_XRC_INI) ||
	    timeout > MAX_QP_TIMER)
		return -EINVAL;

	guard(cma_id)(id);
	id->ep.options.ack_timeout = timeout;
	id->ep.options.ack_timeout_set = true;
	return 0;
}
EXPORT_SYMBOL(rdma_set_ack_timeout);

int rdma_set_min_rnr_timer(struct rdma_cm_id *cm_id, u8 min_rnr_timer)
{
	struct cma_id *id = cma_id_of(cm_id);

	if ((cm_id->qp_type != IB_QPT_RC && cm_id->qp_type != IB_QPT_XRC_TGT) ||
	    min_rnr_timer > MAX_QP_TIMER)
		return -EINVAL;

	guard(cma_id)(id);
	id->ep.options.min_rnr_timer = min_rnr_timer;
	id->ep.options.min_rnr_timer_set = true;
	return 0;
}
EXPORT_SYMBOL(rdma_set_min_rnr_timer);

int rdma_set_reuseaddr(struct rdma_cm_id *cm_id, int reuse)
{
	struct cma_id *id = cma_id_of(cm_id);

	guard(cma_id)(id);
	/* Once bound, others may already rely on it. */
	if (reuse ? id->state == CMA_LISTENING : id->state != CMA_IDLE)
		return -EINVAL;

	id->ep.options.reuseaddr = reuse;
	cma_port_refresh(id);
	return 0;
}
EXPORT_SYMBOL(rdma_set_reuseaddr);

int rdma_set_afonly(struct rdma_cm_id *cm_id, int afonly)
{
	struct cma_id *id = cma_id_of(cm_id);

	guard(cma_id)(id);
	if (id->state != CMA_IDLE && id->state != CMA_BOUND)
		return -EINVAL;

	id->ep.options.afonly = afonly;
	id->ep.options.afonly_set = true;
	cma_port_refresh(id);
	return 0;
}
EXPORT_SYMBOL(rdma_set_afonly);
