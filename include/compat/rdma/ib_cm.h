/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_RDMA_IB_CM_H
#define HAWSER_COMPAT_RDMA_IB_CM_H

#include <compat/probed.h>
#include_next <rdma/ib_cm.h>

#ifndef HAVE_IB_PREPARE_CM_MRA
static inline int ib_prepare_cm_mra(struct ib_cm_id *cm_id)
{
	/* 4.096 us shifted left by this: about a minute. */
	const u8 timeout = 24;

	return ib_send_cm_mra(cm_id, timeout | IB_CM_MRA_FLAG_DELAY, NULL, 0);
}
#endif

#endif /* HAWSER_COMPAT_RDMA_IB_CM_H */
