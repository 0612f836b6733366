// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Helps a consumer to read an event. */
#include <linux/export.h>

#include <hawser/transport.h>

static const char *const event_names[] = {
	[RDMA_CM_EVENT_ADDR_CHANGE] = "address change",
	[RDMA_CM_EVENT_ADDR_ERROR] = "address error",
	[RDMA_CM_EVENT_ADDR_RESOLVED] = "address resolved",
	[RDMA_CM_EVENT_CONNECT_ERROR] = "connect error",
	[RDMA_CM_EVENT_CONNECT_REQUEST] = "connect request",
	[RDMA_CM_EVENT_CONNECT_RESPONSE] = "connect response",
	[RDMA_CM_EVENT_DEVICE_REMOVAL] = "device removal",
	[RDMA_CM_EVENT_DISCONNECTED] = "disconnected",
	[RDMA_CM_EVENT_ESTABLISHED] = "established",
	[RDMA_CM_EVENT_MULTICAST_ERROR] = "multicast error",
	[RDMA_CM_EVENT_MULTICAST_JOIN] = "multicast join",
	[RDMA_CM_EVENT_REJECTED] = "rejected",
	[RDMA_CM_EVENT_ROUTE_ERROR] = "route error",
	[RDMA_CM_EVENT_ROUTE_RESOLVED] = "route resolved",
	[RDMA_CM_EVENT_TIMEWAIT_EXIT] = "timewait exit",
	[RDMA_CM_EVENT_UNREACHABLE] = "unreachable",
#ifdef HAVE_IB_SERVICE
	[RDMA_CM_EVENT_ADDRINFO_ERROR] = "service error",
	[RDMA_CM_EVENT_ADDRINFO_RESOLVED] = "service resolved",
	[RDMA_CM_EVENT_INTERNAL] = "internal",
	[RDMA_CM_EVENT_USER] = "user",
#endif
};

const char *__attribute_const__ rdma_event_msg(enum rdma_cm_event_type event)
{
	if ((unsigned int)event >= ARRAY_SIZE(event_names))
		return "unrecognized event";
	return event_names[event];
}
EXPORT_SYMBOL(rdma_event_msg);

const char *__attribute_const__ rdma_reject_msg(struct rdma_cm_id *id, int reason)
{
	const struct cma_transport *transport = cma_endpoint_of(id)->transport;

	return transport ? transport->reject_msg(reason) : "no device";
}
EXPORT_SYMBOL(rdma_reject_msg);

const void *rdma_consumer_reject_data(struct rdma_cm_id *id,
				      struct rdma_cm_event *ev, u8 *data_len)
{
	const struct cma_transport *transport = cma_endpoint_of(id)->transport;
	bool by_consumer = transport && ev->status == transport->consumer_reject;

	*data_len = by_consumer ? ev->param.conn.private_data_len : 0;
	return by_consumer ? ev->param.conn.private_data : NULL;
}
EXPORT_SYMBOL(rdma_consumer_reject_data);
