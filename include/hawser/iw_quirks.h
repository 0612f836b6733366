/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Where an iWARP driver does other than <rdma/iw_cm.h> suggests. No other file
 * tests a driver's identity. Documentation/iw-cm.rst has a table of the drivers.
 */
#ifndef HAWSER_IW_QUIRKS_H
#define HAWSER_IW_QUIRKS_H

#include <rdma/iw_cm.h>

/* MPA revision 2 begins the private data with two 16-bit read limits. */
#define IWCM_MPA_V2_HEADER 4

/**
 * iwcm_quirk_uses_host_tcp() - whether a driver binds a TCP socket of the host
 * @device: an iWARP device
 *
 * siw says so with IW_F_NO_PORT_MAP. erdma binds one too, but sets no flag.
 *
 * Return: true if a socket of ours on the same port would make the driver's bind fail.
 */
static inline bool iwcm_quirk_uses_host_tcp(const struct ib_device *device)
{
	return device->iw_driver_flags & IW_F_NO_PORT_MAP ||
	       device->ops.driver_id == RDMA_DRIVER_ERDMA;
}

/**
 * iwcm_quirk_max_data() - how much private data a driver carries
 * @device: an iWARP device
 *
 * siw counts MPA's header and the data together in eight bits. cxgb4 aborts a
 * connection on which the two come to more than 256 bytes.
 *
 * Return: the most bytes for a connect, an accept or a reject.
 */
static inline u8 iwcm_quirk_max_data(const struct ib_device *device)
{
	switch (device->ops.driver_id) {
	case RDMA_DRIVER_SIW:
		return U8_MAX - IWCM_MPA_V2_HEADER;
	case RDMA_DRIVER_CXGB4:
		return 256 - IWCM_MPA_V2_HEADER;
	default:
		return U8_MAX;
	}
}

/*
 * irdma and qedr take no notice when the event handler refuses a request. They
 * keep its connection for ever unless iw_reject() is called for it.
 */
static inline bool iwcm_quirk_ignores_refusal(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_IRDMA ||
	       device->ops.driver_id == RDMA_DRIVER_QEDR;
}

/*
 * irdma and qedr go on with a connect or accept whose QP has entered the error
 * state, and report success. A later move to the error state then does nothing,
 * so the connection never closes and ib_destroy_qp() waits for ever. irdma does
 * not flush such a QP either, so ib_drain_qp() hangs too. Nobody may therefore
 * fail the QP until the driver has reported the result.
 */
static inline bool iwcm_quirk_cannot_abort_setup(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_IRDMA ||
	       device->ops.driver_id == RDMA_DRIVER_QEDR;
}

/**
 * iwcm_quirk_close_follows() - whether a close will follow a failed result
 * @device: an iWARP device
 * @event: an event of one of its connections
 *
 * qedr reports an accept that fails after the call has returned as ESTABLISHED
 * with a status, and then as CLOSE with the same status.
 *
 * Return: true if @event is the first of those two.
 */
static inline bool iwcm_quirk_close_follows(const struct ib_device *device,
					    const struct iw_cm_event *event)
{
	return device->ops.driver_id == RDMA_DRIVER_QEDR &&
	       event->event == IW_CM_EVENT_ESTABLISHED && event->status;
}

/*
 * siw drops its socket at once whether a QP goes to SQD or to the error state,
 * but only the error state flushes the RDMA reads that a kernel consumer may be
 * waiting for.
 */
static inline bool iwcm_quirk_close_loses_reads(const struct ib_qp *qp)
{
	return qp->device->ops.driver_id == RDMA_DRIVER_SIW && !qp->uobject;
}

/*
 * Call this when the driver has finished with a connection. cxgb4 frees what
 * provider_data points to, yet follows the pointer whenever "rdma resource"
 * shows the id.
 */
static inline void iwcm_quirk_forget_provider_data(struct iw_cm_id *id)
{
	if (id->device->ops.driver_id == RDMA_DRIVER_CXGB4)
		WRITE_ONCE(id->provider_data, NULL);
}

/*
 * Whether an event's private data may be read. After a malformed reply, siw
 * reports a length for data that it never received, in a buffer that it may not
 * have allocated. A reply shorter than MPA's header makes that length wrap.
 */
static inline bool iwcm_quirk_has_data(const struct ib_device *device,
				       const struct iw_cm_event *event)
{
	if (device->ops.driver_id == RDMA_DRIVER_SIW &&
	    event->event == IW_CM_EVENT_CONNECT_REPLY &&
	    event->private_data_len > iwcm_quirk_max_data(device))
		return false;
	return !ZERO_OR_NULL_PTR(event->private_data) &&
	       (!event->status || event->status == -ECONNREFUSED || event->status == -ECONNRESET);
}

#endif
