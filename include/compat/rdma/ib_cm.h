/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_RDMA_IB_CM_H
#define HAWSER_COMPAT_RDMA_IB_CM_H

#include <compat/probed.h>
#include_next <rdma/ib_cm.h>

/* The service timeout of ib_prepare_cm_mra(): 4.096 us shifted left by this, about a minute. */
#define COMPAT_MRA_TIMEOUT 24

#ifndef HAVE_IB_PREPARE_CM_MRA
static inline int ib_prepare_cm_mra(struct ib_cm_id *cm_id)
{
	return ib_send_cm_mra(cm_id, COMPAT_MRA_TIMEOUT | IB_CM_MRA_FLAG_DELAY, NULL, 0);
}
#endif

/*
 * Both rights to flush, if @device can flush at all. 6.1 has no names for these
 * bits of the user ABI, and no device that sets them.
 */
static inline int compat_flush_access(const struct ib_device *device)
{
	const u64 capabilities = BIT_ULL(38) | BIT_ULL(39);	/* IB_DEVICE_FLUSH_* */
	const int rights = BIT(8) | BIT(9);			/* IB_ACCESS_FLUSH_* */

	return device->attrs.device_cap_flags & capabilities ? rights : 0;
}

#endif /* HAWSER_COMPAT_RDMA_IB_CM_H */
