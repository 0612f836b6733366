// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What ib_cm tells us of an id's connection. */
#include "glue.h"
#include "header.h"

/* If the peer resends before our consumer has answered, it is told to wait. */
void glue_ask_for_time(struct ib_cm_id *cm_id)
{
	ib_prepare_cm_mra(cm_id);
}

static void report_plain(struct cma_endpoint *ep, enum rdma_cm_event_type type,
			 int status)
{
	struct rdma_cm_event event = { .event = type, .status = status };

	cma_report(ep, &event);
}

static void report_reply(struct cma_endpoint *ep, struct ib_cm_id *cm_id,
			 const struct ib_cm_event *from)
{
	const struct ib_cm_rep_event_param *rep = &from->param.rep_rcvd;
	struct rdma_cm_event event = {
		.event = RDMA_CM_EVENT_CONNECT_RESPONSE,
		.param.conn = {
			.private_data = from->private_data,
			.private_data_len = IB_CM_REP_PRIVATE_DATA_SIZE,
			.qp_num = rep->remote_qpn,
			.srq = rep->srq,
			.initiator_depth = rep->initiator_depth,
			.responder_resources = rep->responder_resources,
			.rnr_retry_count = rep->rnr_retry_count,
			.flow_control = rep->flow_control,
		},
		.ece = rep->ece,
	};

	if (!header_reply_ok(ep->id.ps, from->private_data)) {
		ib_send_cm_rej(cm_id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0);
		report_plain(ep, RDMA_CM_EVENT_CONNECT_ERROR, -EPROTONOSUPPORT);
		return;
	}

	glue_ask_for_time(cm_id);
	cma_report(ep, &event);
}

static void report_reject(struct cma_endpoint *ep, const struct ib_cm_event *from)
{
	struct rdma_cm_event event = {
		.event = RDMA_CM_EVENT_REJECTED,
		.status = from->param.rej_rcvd.reason,
		.param.conn.private_data = from->private_data,
		.param.conn.private_data_len = IB_CM_REJ_PRIVATE_DATA_SIZE,
	};

	cma_report(ep, &event);
}

/*
 * A send error comes in the MAD layer's thread, which the whole port depends on,
 * so it never waits for a consumer. Nor does ib_destroy_cm_id() wait for it, and
 * it can be any time late. So the context is an RCU pointer, which glue_close()
 * clears.
 */
static void report_timeout(struct ib_cm_id *cm_id, enum rdma_cm_event_type type)
{
	struct cma_endpoint *ep;

	guard(rcu)();
	ep = READ_ONCE(cm_id->context);
	if (ep)
		cma_post_end(ep, type, -ETIMEDOUT);
}

/* The result is always 0: only cma/ destroys the id. */
int glue_event(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct cma_endpoint *ep = READ_ONCE(cm_id->context);

	if (!ep)
		return 0;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		report_reply(ep, cm_id, event);
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		glue_sidr_reply(ep, event);
		break;
	case IB_CM_REJ_RECEIVED:
		report_reject(ep, event);
		break;
	case IB_CM_MRA_RECEIVED:
		glue_watchdog_extend(ep, event->param.mra_rcvd.service_timeout);
		break;
	case IB_CM_USER_ESTABLISHED:
		glue_notify_done(ep);
		fallthrough;
	case IB_CM_RTU_RECEIVED:
		report_plain(ep, RDMA_CM_EVENT_ESTABLISHED, 0);
		break;
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_DREP_RECEIVED:
		report_plain(ep, RDMA_CM_EVENT_DISCONNECTED, 0);
		break;
	case IB_CM_TIMEWAIT_EXIT:
		/* News only if ib_cm could not send a DREQ of its own, to a stale peer. */
		if (cma_is_connected(ep))
			report_plain(ep, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT);
		report_plain(ep, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		report_timeout(cm_id, RDMA_CM_EVENT_UNREACHABLE);
		break;
	case IB_CM_DREQ_ERROR:
		report_timeout(cm_id, RDMA_CM_EVENT_DISCONNECTED);
		break;
	default:
		break;
	}
	return 0;
}

enum hawser_reason glue_explain(enum rdma_cm_event_type type, int status)
{
	if (status == -ECOMM)
		return HAWSER_REASON_PORT_NOT_SENDING;

	switch (type) {
	case RDMA_CM_EVENT_REJECTED:
		if (status == IB_CM_REJ_INVALID_SERVICE_ID)
			return HAWSER_REASON_NOBODY_LISTENS;
		if (status == IB_CM_REJ_TIMEOUT)
			return HAWSER_REASON_PEER_GAVE_UP;
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		/* The status of a SIDR_REP is no errno. */
		if (status == IB_SIDR_UNSUPPORTED)
			return HAWSER_REASON_NOBODY_LISTENS;
		if (status > 0)
			return HAWSER_REASON_PEER_REJECTED;
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		if (status == -ENETUNREACH)
			return HAWSER_REASON_NO_ROUTE;
		break;
	default:
		break;
	}
	return HAWSER_REASON_NONE;
}
