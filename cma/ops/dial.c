// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * hawser_connect(), which resolves and connects in one call. A "dial" is one
 * such call under way. It takes each step where a consumer's handler would, so
 * that the handler gets only the outcome.
 */
#include <linux/export.h>

#include <hawser/memcg.h>

#include "ops.h"

/* A week, like the resolver's limit. The timer wheel cannot hold much more. */
#define DIAL_MAX_TIMEOUT_MS (7U * 24 * 60 * 60 * 1000)

static void dial_expire(struct timer_list *timer)
{
	cma_event_post(container_of(timer, struct cma_dial, timer)->id, CMA_PENDING_DEADLINE);
}

/* If the deadline has passed, makes its event the outcome; the timer itself may be late. */
static bool dial_is_late(struct cma_id *id)
{
	if (cma_connect_time_left(&id->ep))
		return false;

	cma_event_post(id, CMA_PENDING_DEADLINE);
	return true;
}

static int dial_prepare(struct cma_dial *dial, struct rdma_conn_param *param)
{
	struct cma_id *id = dial->id;
	u16 mark = cma_failure_mark(id);
	int err = dial->prepare(&id->ep.id, param);
	struct cma_cause *cause;

	if (!err)
		return 0;

	cause = CMA_CAUSE(OWNER_REJECTED, err);
	if (err == -ENOMEM) {
		cause->reason = HAWSER_REASON_NO_MEMORY;
		cause->call = "hawser_connect";
	}

	/* The consumer may only be passing on the error of a call such as rdma_create_qp(). */
	guard(cma_id)(id);
	return cma_fail_secondary(id, mark, cause);
}

/* Returns 0 if some other event is going to be the outcome. */
static int dial_connect(struct cma_dial *dial)
{
	struct rdma_conn_param param = {};
	struct cma_id *id = dial->id;
	int err;

	/* We may be in the thread that removes the device, which a connect would hold up. */
	if (READ_ONCE(id->dev->removing))
		return 0;

	err = dial_prepare(dial, &param);
	if (err || dial_is_late(id))
		return err;

	err = rdma_connect_locked(&id->ep.id, &param);
	return dial_is_late(id) ? 0 : err;
}

static int dial_resolve_route(struct cma_dial *dial)
{
	long left = dial->deadline - jiffies;

	mod_timer(&dial->timer, dial->deadline);
	return rdma_resolve_route(&dial->id->ep.id, jiffies_to_msecs(max(left, 1L)));
}

/**
 * cma_dial_step() - take the step of a dial that an event calls for
 * @id: has a dial; under its handler mutex only
 * @event: if the step fails, it is changed into the error event of that step
 *
 * Return: true if the event is used up; false if the handler is to get it.
 */
bool cma_dial_step(struct cma_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->handler_mutex);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return false;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		event->event = RDMA_CM_EVENT_ROUTE_ERROR;
		event->status = dial_resolve_route(id->dial);
		if (!event->status)
			return true;
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		event->event = RDMA_CM_EVENT_CONNECT_ERROR;
		event->status = dial_connect(id->dial);
		if (!event->status)
			return true;
		break;
	default:
		break;
	}

	guard(cma_id)(id);
	cma_dial_end(id);
	return false;
}

/**
 * cma_deadline_build_event() - give up whichever step a dial has reached
 * @id: under both mutexes
 * @event: becomes ROUTE_ERROR or UNREACHABLE, with -ETIMEDOUT
 *
 * Return: false if the dial has already had its outcome.
 */
bool cma_deadline_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	if (!id->dial)
		return false;

	event->event = RDMA_CM_EVENT_UNREACHABLE;
	event->status = cma_fail(id, CMA_CAUSE(DEADLINE_PASSED, -ETIMEDOUT,
					       .state = cma_state_name(id->state),
					       .limit = id->dial->timeout_ms));

	if (id->state == CMA_ROUTE_QUERY) {
		event->event = RDMA_CM_EVENT_ROUTE_ERROR;
		cma_route_cancel(id);
		clear_bit(CMA_PENDING_ROUTE, &id->pending);
		cma_id_move(id, CMA_ADDR_KNOWN);
	} else if (id->state == CMA_CONNECTING) {
		if (id->ep.transport->disconnect(&id->ep, &(struct cma_cause){}) == -EINPROGRESS)
			id->ep.transport->finish_disconnect(id->ep.lower, false);
		cma_id_move(id, CMA_FAILED);
	}
	return true;
}

/**
 * cma_dial_end() - free an id's dial; its timer posts nothing afterwards
 * @id: locked; need not have one
 */
void cma_dial_end(struct cma_id *id)
{
	struct cma_dial *dial = id->dial;

	lockdep_assert_held(&id->state_mutex);
	if (!dial)
		return;

	timer_delete_sync(&dial->timer);
	WRITE_ONCE(id->dial, NULL);
	kfree(dial);
}

int hawser_connect(struct rdma_cm_id *cm_id, const struct sockaddr *src,
		   const struct sockaddr *dst, unsigned int timeout_ms,
		   hawser_prepare_fn prepare)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_dial *dial;
	int err;

	guard(cma_id)(id);
	if (!timeout_ms || !prepare)
		return cma_bad_argument(id, -EINVAL, __func__);
	if (id->dial)
		return cma_wrong_state(id, __func__);

	dial = hawser_kzalloc(sizeof(*dial), GFP_KERNEL);
	if (!dial)
		return cma_fail_errno(id, __func__, -ENOMEM);

	dial->id = id;
	dial->prepare = prepare;
	dial->timeout_ms = min(timeout_ms, DIAL_MAX_TIMEOUT_MS);
	dial->deadline = jiffies + msecs_to_jiffies(dial->timeout_ms);
	timer_setup(&dial->timer, dial_expire, 0);

	err = cma_resolve_addr(id, src, dst, dial->timeout_ms, __func__);
	if (err) {
		kfree(dial);
		return err;
	}

	WRITE_ONCE(id->dial, dial);
	cma_event_schedule(id);
	return 0;
}
EXPORT_SYMBOL_GPL(hawser_connect);
