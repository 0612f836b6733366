// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting an event to an id, and helping a consumer to read one.
 *
 * A source that cannot wait for the handler sets a bit among the id's pending
 * events. Each id has one work item, which delivers them: see core/deliver.c.
 * Queued work holds a reference and checks the id's state, so nobody ever needs
 * to flush or cancel it.
 */
#include <linux/export.h>

#include "id.h"

static struct workqueue_struct *event_queue;

int cma_event_queue_init(void)
{
	/*
	 * Storage reconnects through this queue in order to clean dirty pages, so it
	 * needs a rescuer. A handler that connects on iWARP may keep its worker for
	 * minutes, so it needs many workers.
	 */
	event_queue = alloc_workqueue("rdma_cm", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE);
	return event_queue ? 0 : -ENOMEM;
}

void cma_event_queue_exit(void)
{
	destroy_workqueue(event_queue);
}

/* The caller's reference goes to the work, unless that is already queued with one. */
static void event_queue_or_put(struct cma_id *id)
{
	if (!queue_work(event_queue, &id->ep.id.net_work))
		cma_id_put(id);
}

/**
 * cma_event_post() - make an event pending, and see that it is delivered
 * @id: the caller keeps it from being torn down, or holds a reference
 * @event: or %CMA_PENDING_TEARDOWN or %CMA_PENDING_LINKS
 *
 * Context: Any.
 */
void cma_event_post(struct cma_id *id, enum cma_pending event)
{
	/* Once the bit is set, another thread may deliver the event and destroy the id. */
	cma_id_get(id);
	if (test_and_set_bit(event, &id->pending) ||
	    (event < CMA_NR_PENDING_EVENTS && test_bit(CMA_PENDING_DELIVERING, &id->pending)))
		cma_id_put(id);
	else
		event_queue_or_put(id);
}

/**
 * cma_event_schedule() - see that the events of cma_event_mark() are delivered, if there are any
 * @id: the caller holds a reference
 *
 * Context: Any.
 */
void cma_event_schedule(struct cma_id *id)
{
	/* The event's bit and this one share a word, so a deliverer that is seen here sees it. */
	if (!cma_pending_events(id) || test_bit(CMA_PENDING_DELIVERING, &id->pending))
		return;

	cma_id_get(id);
	event_queue_or_put(id);
}

/**
 * cma_post_end() - post the one event without data that ends a connection or an attempt
 * @ep: of an id whose lower id has not yet been closed
 * @type: the event
 * @status: its status
 *
 * Context: Any.
 */
void cma_post_end(struct cma_endpoint *ep, enum rdma_cm_event_type type, int status)
{
	struct cma_id *id = cma_id_of_endpoint(ep);

	scoped_guard(spinlock_irqsave, &id->atomic_lock) {
		id->end_event = type;
		id->end_status = status;
	}
	cma_event_post(id, CMA_PENDING_END);
}

/**
 * cma_post_poll() - have the transport's poll_event called soon, under the id's mutexes
 * @ep: of an id whose lower id has not yet been closed
 *
 * Context: Any.
 */
void cma_post_poll(struct cma_endpoint *ep)
{
	cma_event_post(cma_id_of_endpoint(ep), CMA_PENDING_POLL);
}

/**
 * cma_post_route() - report that the query of the transport's resolve_route has ended
 * @ep: of the id that asked
 *
 * Context: Any.
 */
void cma_post_route(struct cma_endpoint *ep)
{
	cma_event_post(cma_id_of_endpoint(ep), CMA_PENDING_ROUTE);
}

/**
 * cma_post_service() - report that the query of the transport's find_service has ended
 * @ep: of the id that asked
 *
 * Context: Any.
 */
void cma_post_service(struct cma_endpoint *ep)
{
	cma_event_post(cma_id_of_endpoint(ep), CMA_PENDING_SERVICE);
}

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
	[RDMA_CM_EVENT_ADDRINFO_ERROR] = "service error",
	[RDMA_CM_EVENT_ADDRINFO_RESOLVED] = "service resolved",
	[RDMA_CM_EVENT_INTERNAL] = "internal",
	[RDMA_CM_EVENT_USER] = "user",
};

const char *__attribute_const__ rdma_event_msg(enum rdma_cm_event_type event)
{
	/* The last four events exist only in a kernel that has service records. */
	unsigned int count = COMPAT_HAS_IB_SERVICE ? ARRAY_SIZE(event_names) :
						     RDMA_CM_EVENT_TIMEWAIT_EXIT + 1;

	return (unsigned int)event < count ? event_names[event] : "unrecognized event";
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
