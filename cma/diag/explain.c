// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Picks the reason for the common failures of a locked id, and records it. */
#include <linux/sched.h>

#include "diag.h"

/**
 * cma_wrong_state() - record that a call is not allowed in the id's state
 * @id: locked
 * @call: the function that the consumer called
 *
 * Return: -EINVAL.
 */
int cma_wrong_state(struct cma_id *id, const char *call)
{
	return cma_fail(id, CMA_CAUSE(WRONG_STATE, -EINVAL, .call = call,
				      .state = cma_state_name(id->state)));
}

/**
 * cma_bad_argument() - record that a call was given an argument that is not valid
 * @id: locked
 * @err: what the call will return
 * @call: the function that the consumer called
 *
 * Return: @err.
 */
int cma_bad_argument(struct cma_id *id, int err, const char *call)
{
	return cma_fail(id, CMA_CAUSE(BAD_ARGUMENT, err, .call = call));
}

/**
 * cma_reason_of_errno() - find the reason for an errno that came without a cause
 * @transport: where it came from, or NULL
 * @err: the errno
 *
 * Return: a reason, at worst %HAWSER_REASON_TRANSPORT_ERROR.
 */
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

/**
 * cma_fail_call() - record why a consumer's call fails
 * @id: locked
 * @call: the function that the consumer called
 * @err: what it will return
 * @cause: as it came back from below. If it has no reason, @err decides that
 *
 * Return: @err.
 */
int cma_fail_call(struct cma_id *id, const char *call, int err, struct cma_cause *cause)
{
	bool names_call = !cause->reason || cause->reason == HAWSER_REASON_BAD_ARGUMENT ||
			  cause->reason == HAWSER_REASON_UNSUPPORTED ||
			  cause->reason == HAWSER_REASON_NO_MEMORY;

	/* A signal is no failure of the connection's: whoever sent it knows why. */
	if (!cause->reason && (err == -ERESTARTSYS || err == -EINTR))
		return err;

	cause->reason = cause->reason ?: cma_reason_of_errno(id->ep.transport, err);
	cause->status = cause->status ?: err;
	if (names_call && !cause->call)
		cause->call = call;
	if (cause->reason == HAWSER_REASON_PEER_SILENT)
		cause->elapsed_ms = cma_stats_age_ms(id);
	cma_fail(id, cause);
	return err;
}

/**
 * cma_fail_errno() - as cma_fail_call(), when the errno is all that is known
 * @id: locked
 * @call: the function that the consumer called
 * @err: what it will return
 *
 * Return: @err.
 */
int cma_fail_errno(struct cma_id *id, const char *call, int err)
{
	return cma_fail_call(id, call, err, &(struct cma_cause){});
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

/**
 * cma_explain_event() - describe the failure that an event of a connection reports
 * @id: locked, and not yet moved by the event
 * @event: from the transport
 * @tries: how many times the id sends a message to a silent peer, or 0 if unknown
 * @cause: zeroed; the result, which the caller records
 */
void cma_explain_event(struct cma_id *id, const struct rdma_cm_event *event, u32 tries,
		       struct cma_cause *cause)
{
	const struct cma_transport *transport = id->ep.transport;

	cause->reason = transport->explain(event->event, event->status) ?:
			explain_event_type(id, event);
	cause->status = event->status;
	if (event->event == RDMA_CM_EVENT_REJECTED)
		cause->detail = transport->reject_msg(event->status);
	if (cause->reason == HAWSER_REASON_PEER_SILENT) {
		cause->elapsed_ms = cma_stats_age_ms(id);
		cause->value = tries;
	}
}

/**
 * cma_fail_unanswered() - record that the current task destroys a request without answering it
 * @id: the request's, locked
 */
void cma_fail_unanswered(struct cma_id *id)
{
	struct cma_cause cause = { .status = -ECONNREFUSED };

	cause.reason = current->flags & PF_EXITING ? HAWSER_REASON_OWNER_DIED :
						     HAWSER_REASON_OWNER_ABANDONED;
	cma_fail(id, &cause);
}
