// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The export of Hawser's ib_cm.ko that differs between kernels: the call for an MRA. */
#include "../../ib_cm/ibcm.h"

#ifdef HAVE_IB_PREPARE_CM_MRA
int ib_prepare_cm_mra(struct ib_cm_id *cm_id)
{
	return ibcm_send_mra(cm_id, COMPAT_MRA_TIMEOUT, true, NULL, 0);
}
EXPORT_SYMBOL(ib_prepare_cm_mra);
#else
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len)
{
	return ibcm_send_mra(cm_id, service_timeout, service_timeout & IB_CM_MRA_FLAG_DELAY,
			     private_data, private_data_len);
}
EXPORT_SYMBOL(ib_send_cm_mra);
#endif
