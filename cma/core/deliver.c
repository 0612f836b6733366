// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events reach an id's handler one at a time and in order. A source that cannot
 * wait for the handler posts a pending event (id/event.c), which the id's work
 * item delivers. A source that can wait delivers in its own thread, but first
 * delivers whatever is pending, so that it overtakes nothing.
 */
#include "../diag/trace.h"
#include "core.h"

static bool (*const build_event[CMA_NR_PENDING_EVENTS])(struct cma_id *id,
							struct rdma_cm_event *event) = {
	[CMA_PENDING_ADDR] = cma_addr_build_event,
	[CMA_PENDING_SERVICE] = cma_service_build_event,
	[CMA_PENDING_ROUTE] = cma_route_build_event,
	[CMA_PENDING_MCAST] = cma_mcast_build_event,
	[CMA_PENDING_END] = cma_end_build_event,
	[CMA_PENDING_POLL] = cma_poll_build_event,
	[CMA_PENDING_DEADLINE] = cma_deadline_build_event,
	[CMA_PENDING_NEXT_HOP] = cma_next_hop_build_event,
	[CMA_PENDING_FAILOVER] = cma_failover_build_event,
};

static noinline void deliver_to_observer(const struct cma_observer *observer, struct cma_id *id,
					 const struct rdma_cm_event *event)
{
	guard(cma_id)(id);
	cma_observe(observer, id, event);
}

/**
 * cma_call_handler() - run an id's handler
 * @id: under its handler mutex only
 * @event: already applied to the id
 *
 * Return: what the handler returns; acting on that is up to the caller.
 */
int cma_call_handler(struct cma_id *id, struct rdma_cm_event *event)
{
	const struct cma_observer *observer = cma_observer_of(cma_id_net(id));

	lockdep_assert_held(&id->handler_mutex);
	lockdep_assert_not_held(&id->state_mutex);

	trace_hawser_event(id, event);
	if (observer)
		deliver_to_observer(observer, id, event);
	return id->ep.id.event_handler(&id->ep.id, event);
}

/**
 * cma_deliver() - give an event to an id's dial or handler, and end the id if the handler asks
 * @id: under its handler mutex only
 * @event: already applied to the id
 */
void cma_deliver(struct cma_id *id, struct rdma_cm_event *event)
{
	if (READ_ONCE(id->dial) && cma_dial_step(id, event))
		return;
	if (!cma_call_handler(id, event))
		return;

	cma_id_retire(id);
	cma_event_post(id, CMA_PENDING_TEARDOWN);
}

static void deliver_one(struct cma_id *id, enum cma_pending pending)
{
	struct rdma_cm_event event = {};

	scoped_guard(cma_id, id)
		if (!cma_state_gets_events(id->state) || !build_event[pending](id, &event))
			return;

	if (pending != CMA_PENDING_MCAST) {
		cma_deliver(id, &event);
		return;
	}

	/* An error from the handler does not end the id when the event is a membership's. */
	cma_call_handler(id, &event);
	rdma_destroy_ah_attr(&event.param.ud.ah_attr);
}

/**
 * cma_deliver_pending() - deliver an id's pending events, and any that are posted meanwhile
 * @id: under its handler mutex only
 */
void cma_deliver_pending(struct cma_id *id)
{
	unsigned long events;

	lockdep_assert_held(&id->handler_mutex);

	while (cma_pending_events(id)) {
		set_bit(CMA_PENDING_DELIVERING, &id->pending);
		while ((events = cma_pending_events(id)))
			if (test_and_clear_bit(__ffs(events), &id->pending))
				deliver_one(id, __ffs(events));
		/*
		 * This bit shares a word with the events. So a poster either sees it
		 * clear and queues the work, or the outer loop sees the poster's event.
		 */
		clear_bit(CMA_PENDING_DELIVERING, &id->pending);
	}
}

/* An id's one work item. It was queued with a reference, which it drops. */
void cma_deliver_work(struct work_struct *work)
{
	struct cma_id *id = container_of(work, struct cma_id, ep.id.net_work);

	scoped_guard(mutex, &id->handler_mutex)
		cma_deliver_pending(id);

	if (test_and_clear_bit(CMA_PENDING_LINKS, &id->pending))
		cma_links_work(id);
	if (test_and_clear_bit(CMA_PENDING_TEARDOWN, &id->pending))
		cma_id_teardown(id);
	cma_id_put(id);
}

/**
 * cma_report() - deliver an event of a connection in the calling thread
 * @ep: of an id whose lower id has not yet been closed
 * @event: dropped if the id's state does not expect it
 *
 * If the handler ends the id, the transport's close is called later from another
 * thread. So a transport never destroys a lower id of its own accord.
 *
 * Context: May sleep; waits for a running handler.
 */
void cma_report(struct cma_endpoint *ep, struct rdma_cm_event *event)
{
	struct cma_id *id = cma_id_of_endpoint(ep);

	guard(mutex)(&id->handler_mutex);
	cma_deliver_pending(id);

	scoped_guard(cma_id, id)
		if (!cma_connect_apply(id, event))
			return;
	cma_deliver(id, event);
}
