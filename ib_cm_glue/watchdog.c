// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * If the device flushes a send, as rxe does after an error on QP1, ib_cm takes it
 * for cancelled: it stops its clock, reports nothing, and waits for ever. So we
 * time each answer too, generously enough for ib_cm to be first.
 */
#include "glue.h"

/* For sends that queue behind others. */
#define WATCHDOG_SLACK_MS	10000
#define LONGEST_WIRE_TIME	31

static u32 wire_time_ms(u8 time)
{
	return BIT(clamp(time, GLUE_ORDER_OF_MS, LONGEST_WIRE_TIME) - GLUE_ORDER_OF_MS);
}

static void watchdog_allow(struct cma_endpoint *ep, u32 answer_ms)
{
	u32 try_ms = answer_ms + 2 * wire_time_ms(ep->id.route.path_rec->packet_life_time);
	u32 total_ms = ib_glue_id(ep)->most_tries * try_ms;

	/* Each of ib_cm's timers may be an eighth late. */
	mod_timer(&ib_glue_id(ep)->watchdog,
		  jiffies + msecs_to_jiffies(total_ms + total_ms / 4 + WATCHDOG_SLACK_MS));
}

static void watchdog_expire(struct timer_list *timer)
{
	cma_post_poll(ib_glue_endpoint(container_of(timer, struct ib_glue_id, watchdog)));
}

/* Call when the id gets its lower id. glue_close() stops the timer. */
void glue_watchdog_init(struct cma_endpoint *ep)
{
	timer_setup(&ib_glue_id(ep)->watchdog, watchdog_expire, 0);
}

/* Call after sending a request or a reply. */
void glue_watchdog_start(struct cma_endpoint *ep)
{
	watchdog_allow(ep, BIT(ep->options.response_order));
}

/* Times a DREQ if one is out and untimed; ib_cm also sends them of its own accord. */
bool glue_watchdog_follow_dreq(struct cma_endpoint *ep)
{
	struct ib_cm_id *cm_id = ep->lower;

	if (ib_glue_id(ep)->dreq_timed || READ_ONCE(cm_id->state) != IB_CM_DREQ_SENT)
		return false;

	ib_glue_id(ep)->dreq_timed = true;
	glue_watchdog_start(ep);
	return true;
}

/* The peer has asked for more time, and ib_cm has granted it. */
void glue_watchdog_extend(struct cma_endpoint *ep, u8 service_timeout)
{
	WRITE_ONCE(ib_glue_id(ep)->extension_ms, wire_time_ms(service_timeout));
}

bool glue_watchdog_poll(struct cma_endpoint *ep, struct rdma_cm_event *event)
{
	struct ib_cm_id *cm_id = ep->lower;
	u32 extension_ms;

	/* A newer wait may have begun since the timer fired. */
	if (timer_pending(&ib_glue_id(ep)->watchdog))
		return false;

	extension_ms = xchg(&ib_glue_id(ep)->extension_ms, 0);
	switch (READ_ONCE(cm_id->state)) {
	case IB_CM_MRA_REQ_RCVD:
	case IB_CM_MRA_REP_RCVD:
		if (extension_ms) {
			watchdog_allow(ep, extension_ms);
			return false;
		}
		fallthrough;
	case IB_CM_REQ_SENT:
	case IB_CM_REP_SENT:
	case IB_CM_SIDR_REQ_SENT:
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		break;
	case IB_CM_DREQ_SENT:
		if (glue_watchdog_follow_dreq(ep))
			return false;
		event->event = RDMA_CM_EVENT_DISCONNECTED;
		break;
	default:
		return false;
	}
	event->status = -ECOMM;
	return true;
}
