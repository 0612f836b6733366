/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Where a provider does other than its interface suggests. */
#ifndef IWCM_QUIRKS_H
#define IWCM_QUIRKS_H

#include <rdma/iw_cm.h>

/* erdma binds a host socket as siw does, but does not say so. */
static inline bool iwcm_quirk_uses_host_tcp(const struct ib_device *device)
{
	return device->iw_driver_flags & IW_F_NO_PORT_MAP ||
	       device->ops.driver_id == RDMA_DRIVER_ERDMA;
}

/* These take no notice of an error from the event handler, and await a reject. */
static inline bool iwcm_quirk_ignores_refusal(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_IRDMA ||
	       device->ops.driver_id == RDMA_DRIVER_QEDR;
}

/*
 * siw drops its socket at once either way, but only the error state flushes the
 * RDMA reads that a kernel consumer may be waiting for.
 */
static inline bool iwcm_quirk_close_loses_reads(const struct ib_qp *qp)
{
	return qp->device->ops.driver_id == RDMA_DRIVER_SIW && !qp->uobject;
}

/* cxgb4 would go on following this pointer whenever the id is listed. */
static inline void iwcm_quirk_endpoint_freed(struct iw_cm_id *id)
{
	if (id->device->ops.driver_id == RDMA_DRIVER_CXGB4)
		WRITE_ONCE(id->provider_data, NULL);
}

/* siw counts four bytes of its own with the private data, in eight bits. */
static inline u8 iwcm_quirk_max_data(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_SIW ? U8_MAX - 4 : U8_MAX;
}

/*
 * After a malformed reply siw reports a length for data that it never received,
 * in a buffer that it may not have allocated. Fewer than its own four bytes
 * make that length wrap.
 */
static inline bool iwcm_quirk_has_data(const struct ib_device *device,
				       const struct iw_cm_event *event)
{
	if (event->event == IW_CM_EVENT_CONNECT_REPLY &&
	    event->private_data_len > iwcm_quirk_max_data(device))
		return false;
	return !ZERO_OR_NULL_PTR(event->private_data) &&
	       (!event->status || event->status == -ECONNREFUSED || event->status == -ECONNRESET);
}

#endif
