/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A QP with no queues, which can be found by its number and modified. */
#ifndef IWTEST_PHANTOM_QP_H
#define IWTEST_PHANTOM_QP_H

#include <compat/listed_id.h>

static inline void phantom_qp_add(struct ib_qp *qp, struct ib_device *device, u32 qpn)
{
	qp->device = device;
	qp->real_qp = qp;
	qp->qp_type = IB_QPT_RC;
	qp->qp_num = qpn;
	qp->port = 1;
	rdma_restrack_new(&qp->res, RDMA_RESTRACK_QP);
	qp->res.kern_name = "iwtest";
	rdma_restrack_add(&qp->res);
}

static inline void phantom_qp_remove(struct ib_qp *qp)
{
	rdma_restrack_del(&qp->res);
}

#endif
