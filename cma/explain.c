// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What an errno or an event's status means. */
#include <linux/sched.h>

#include "explain.h"
#include "options.h"
#include "stats.h"

int cma_wrong_state(struct cma_id *id, const char *call)
{
	return cma_fail(id, CMA_CAUSE(WRONG_STATE, -EINVAL, .call = call,
				      .state = cma_state_name(id->state)));
}

int cma_bad_argument(struct cma_id *id, int err, const char *call)
{
	return cma_fail(id, CMA_CAUSE(BAD_ARGUMENT, err, .call = call));
}

enum hawser_reason cma_reason_of_errno(const struct cma_transport *transport, int err)
{
	enum hawser_reason reason = HAWSER_REASON_NONE;

	if (transport)
		reason = transport->explain(RDMA_CM_EVENT_CONNECT_ERROR, err);
	if (reason)
		return reason;
	if (cma_errno_is_no_memory(err))
		return HAWSER_REASON_NO_MEMORY;

	switch (err) {
	case -EAFNOSUPPORT:
	case -ENOSYS:
	case -EOPNOTSUPP:
	case -EPROTONOSUPPORT:
		return HAWSER_REASON_UNSUPPORTED;
	default:
		return HAWSER_REASON_TRANSPORT_ERROR;
	}
}

static int explain_with_facts(struct cma_id *id, struct cma_cause *cause)
{
	if (cause->reason == HAWSER_REASON_PEER_SILENT) {
		cause->elapsed_ms = cma_stats_age_ms(id);
		if (!cma_option_read(id, HAWSER_OPT_RETRIES, &cause->value))
			cause->value++;
	}
	return cma_fail(id, cause);
}

/* The last resort: it adds nothing if the code that failed has said why. */
int cma_explain_errno(struct cma_id *id, int err, const char *call)
{
	struct cma_cause cause = {
		.reason = cma_reason_of_errno(id->ep.transport, err),
		.status = err,
		.call = call,
	};

	/* Whoever interrupted the call knows why. */
	if (id->explained || err == -ERESTARTSYS || err == -EINTR)
		return err;
	return explain_with_facts(id, &cause);
}

/* For a message with private data, whose largest size is the option @limit. */
int cma_explain_send(struct cma_id *id, int err, const char *call,
		     enum hawser_option limit, u8 data_len)
{
	u32 most;

	if (err != -EINVAL || id->explained || cma_option_read(id, limit, &most) ||
	    data_len <= most)
		return cma_explain_errno(id, err, call);

	return cma_fail(id, CMA_CAUSE(DATA_TOO_LONG, err, .call = call,
				      .value = data_len, .limit = most));
}

static enum hawser_reason explain_event_type(struct cma_id *id,
					     const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_REJECTED:
		if (id->passive && event->status != id->ep.transport->consumer_reject)
			return HAWSER_REASON_PEER_GAVE_UP;
		return HAWSER_REASON_PEER_REJECTED;
	case RDMA_CM_EVENT_UNREACHABLE:
		return HAWSER_REASON_PEER_SILENT;
	case RDMA_CM_EVENT_ADDR_ERROR:
		return HAWSER_REASON_BAD_REPLY;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		if (event->status == -EPROTONOSUPPORT || event->status == -EPROTO)
			return HAWSER_REASON_BAD_REPLY;
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		if (event->status == -ETIMEDOUT)
			return HAWSER_REASON_DISCONNECT_UNANSWERED;
		break;
	default:
		break;
	}
	return HAWSER_REASON_TRANSPORT_ERROR;
}

/* For an event of a connection, before it has moved the id. */
void cma_explain_event(struct cma_id *id, const struct rdma_cm_event *event)
{
	const struct cma_transport *transport = id->ep.transport;
	struct cma_cause cause = {
		.reason = transport->explain(event->event, event->status) ?:
			  explain_event_type(id, event),
		.status = event->status,
	};

	if (event->event == RDMA_CM_EVENT_REJECTED)
		cause.detail = transport->reject_msg(event->status);
	explain_with_facts(id, &cause);
}

/* A request is being destroyed by the current task. */
void cma_explain_unanswered(struct cma_id *id)
{
	struct cma_cause cause = { .status = -ECONNREFUSED };

	cause.reason = current->flags & PF_EXITING ? HAWSER_REASON_OWNER_DIED :
						     HAWSER_REASON_OWNER_ABANDONED;
	cma_fail(id, &cause);
}
