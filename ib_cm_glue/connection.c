// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A connection over ib_cm: the events that an id gets, and the messages that it sends. */
#include <linux/random.h>
#include <rdma/ib_cache.h>

#include "glue.h"
#include "wire.h"

/* QP numbers and packet sequence numbers are 24 bits wide, retry counts 3. */
#define FIELD_24_BITS	0xffffff
#define MAX_RETRY_COUNT	7
#define MAX_CM_RETRIES	15

/* The status of a DISCONNECTED that is keepalive's verdict. */
#define STATUS_UNREACHABLE	(-EHOSTDOWN)
#define STATUS_RESTARTED	(-ECONNRESET)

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

	if (!ib_glue_header_reply_ok(ep->id.ps, from->private_data)) {
		ib_send_cm_rej(cm_id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0);
		report_plain(ep, RDMA_CM_EVENT_CONNECT_ERROR, -EPROTONOSUPPORT);
		return;
	}

	/* If the peer resends before the consumer has confirmed, an MRA tells it to wait. */
	ib_prepare_cm_mra(cm_id);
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

/* An ib_cm that reports a flushed send gets the errno that the watchdog would give. */
static int send_errno(const struct ib_cm_event *event)
{
	return event->param.send_status == IB_WC_WR_FLUSH_ERR ? -ECOMM : -ETIMEDOUT;
}

/* The handler of every id's ib_cm id. It never fails, or ib_cm would destroy that id. */
static int ib_glue_event(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct cma_endpoint *ep = ib_glue_handler_enter(cm_id, event);

	if (!ep)
		return 0;

	switch ((int)event->event) {
	case IB_CM_REP_RECEIVED:
		report_reply(ep, cm_id, event);
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		ib_glue_sidr_report_reply(ep, event);
		break;
	case IB_CM_REJ_RECEIVED:
		report_reject(ep, event);
		break;
	case IB_CM_USER_ESTABLISHED:
	case IB_CM_RTU_RECEIVED:
		report_plain(ep, RDMA_CM_EVENT_ESTABLISHED, 0);
		break;
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_DREP_RECEIVED:
		report_plain(ep, RDMA_CM_EVENT_DISCONNECTED, 0);
		break;
	case HAWSER_IB_CM_PEER_UNREACHABLE:
		report_plain(ep, RDMA_CM_EVENT_DISCONNECTED, STATUS_UNREACHABLE);
		break;
	case HAWSER_IB_CM_PEER_RESTARTED:
		report_plain(ep, RDMA_CM_EVENT_DISCONNECTED, STATUS_RESTARTED);
		break;
	case IB_CM_TIMEWAIT_EXIT:
		/* The id is still connected if ib_cm found it stale and could send no DREQ. */
		if (cma_is_connected(ep))
			report_plain(ep, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT);
		report_plain(ep, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
		break;
	/*
	 * The distribution's ib_cm reports send errors in the MAD layer's thread, which the
	 * whole RDMA port depends on. They are posted, so that it never waits for a consumer.
	 */
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		cma_post_end(ep, RDMA_CM_EVENT_UNREACHABLE, send_errno(event));
		break;
	case IB_CM_DREQ_ERROR:
		cma_post_end(ep, RDMA_CM_EVENT_DISCONNECTED, send_errno(event));
		break;
	default:
		break;
	}

	ib_glue_handler_exit(ep, event);
	return 0;
}

enum hawser_reason ib_glue_explain(enum rdma_cm_event_type type, int status)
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
		/* A positive status is that of a SIDR_REP, not an errno. */
		if (status == IB_SIDR_UNSUPPORTED)
			return HAWSER_REASON_NOBODY_LISTENS;
		if (status > 0)
			return HAWSER_REASON_PEER_REJECTED;
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		if (status == STATUS_UNREACHABLE)
			return HAWSER_REASON_PEER_UNREACHABLE;
		if (status == STATUS_RESTARTED)
			return HAWSER_REASON_PEER_RESTARTED;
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

static int send_request(struct cma_endpoint *ep, struct ib_cm_id *cm_id,
			const struct rdma_conn_param *param,
			const struct rdma_ucm_ece *ece)
{
	struct rdma_route *route = &ep->id.route;
	u8 timeout = ep->options.response_order + IB_GLUE_ORDER_OF_MS;
	u8 data[IB_CM_REQ_PRIVATE_DATA_SIZE];
	struct ib_cm_req_param req = {
		.primary_path = route->path_rec,
		.primary_path_inbound = route->path_rec_inbound,
		.primary_path_outbound = route->path_rec_outbound,
		.ppath_sgid_attr = cma_link(ep)->sgid_attr,
		.service_id = rdma_get_service_id(&ep->id, &cma_dst(ep)->sa),
		.qp_num = param->qp_num & FIELD_24_BITS,
		.qp_type = ep->id.qp_type,
		.starting_psn = ib_glue_id(ep)->psn,
		.private_data = data,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = param->flow_control,
		.retry_count = min_t(u8, param->retry_count, MAX_RETRY_COUNT),
		.rnr_retry_count = min_t(u8, param->rnr_retry_count, MAX_RETRY_COUNT),
		.remote_cm_response_timeout = timeout,
		.local_cm_response_timeout = timeout,
		.max_cm_retries = ep->options.retries,
		.srq = !!param->srq,
		.ece = *ece,
	};
	int len = ib_glue_header_build(ep->id.ps, cma_src(ep), cma_dst(ep), param, data,
				       sizeof(data));

	if (len < 0)
		return len;

	req.private_data_len = len;
	return ib_send_cm_req(cm_id, &req);
}

int ib_glue_connect(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		    const struct rdma_ucm_ece *ece, struct cma_cause *cause)
{
	struct ib_cm_id *cm_id;
	int err;

	/* A zero address has no route, and one unroutable send stops rxe's QP1 for good. */
	if (rdma_protocol_roce(ep->id.device, ep->id.port_num) &&
	    saddr_is_zero(cma_dst(ep)))
		return -ENETUNREACH;

	cm_id = ib_create_cm_id(ep->id.device, ib_glue_event, NULL);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);

	ib_glue_cm_id_attach(ep, cm_id, ep->options.retries + 1);
	ib_glue_id(ep)->psn = get_random_u32() & FIELD_24_BITS;
	err = ib_glue_local_request_add(ep, cm_id->local_id);
	if (!err)
		err = ib_glue_is_datagram(ep) ? ib_glue_sidr_request(ep, cm_id, param) :
						send_request(ep, cm_id, param, ece);
	if (err) {
		ib_glue_local_request_del(ep);
		/* Nothing was sent, so no callback can be waiting for the locks that we hold. */
		ib_destroy_cm_id(cm_id);
		return err;
	}

	/* Setting the lower id this late is safe: an early answer waits for the handler mutex. */
	cma_set_lower(ep, cm_id);
	ib_glue_watchdog_start(ep);
	return 0;
}

void ib_glue_adopt(struct cma_endpoint *ep)
{
	struct ib_cm_id *cm_id = ep->lower;

	ib_glue_id(ep)->psn = get_random_u32() & FIELD_24_BITS;
	ib_glue_note_wire_port(ep);
	/* The peer chose the number of retries, but ib_cm does not pass it on: assume the most. */
	ib_glue_cm_id_attach(ep, cm_id, MAX_CM_RETRIES + 1);
	cm_id->cm_handler = ib_glue_event;
}

static int send_reply(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		      const struct rdma_ucm_ece *ece)
{
	struct ib_cm_rep_param rep = {
		.qp_num = param->qp_num & FIELD_24_BITS,
		.starting_psn = ib_glue_id(ep)->psn,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = param->flow_control,
		.rnr_retry_count = min_t(u8, param->rnr_retry_count, MAX_RETRY_COUNT),
		.srq = !!param->srq,
		.ece = *ece,
	};
	int err = ib_send_cm_rep(ep->lower, &rep);

	if (!err)
		ib_glue_watchdog_start(ep);
	return err;
}

/* The QP is made ready before the REP leaves, because the peer may then send at once. */
int ib_glue_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		   const struct rdma_ucm_ece *ece, struct cma_cause *cause)
{
	if (ib_glue_is_datagram(ep))
		return ib_glue_sidr_accept(ep, param, ece);
	if (!param)
		return -EINVAL;

	return cma_qp_to_rtr(ep, param, cause) ?: cma_qp_to_rts(ep, param, cause) ?:
	       ib_glue_keepalive_start(ep) ?: send_reply(ep, param, ece);
}

int ib_glue_confirm(struct cma_endpoint *ep, struct cma_cause *cause)
{
	/* The request has been answered, so drop its entry: the table holds those in flight. */
	ib_glue_local_request_del(ep);
	return cma_qp_to_rtr(ep, NULL, cause) ?: cma_qp_to_rts(ep, NULL, cause) ?:
	       ib_glue_keepalive_start(ep) ?: ib_send_cm_rtu(ep->lower, NULL, 0);
}

int ib_glue_reject(struct cma_endpoint *ep, const void *data, u8 len, u8 reason)
{
	if (ib_glue_is_datagram(ep))
		return ib_glue_sidr_reject(ep, data, len);
	return ib_send_cm_rej(ep->lower, reason, NULL, 0, data, len);
}

/*
 * Sends a DREQ, or sees to it that one follows. Returns 0 if DISCONNECTED will be
 * reported, and -EINVAL if the connection is not established.
 */
noinline int ib_glue_send_dreq(struct cma_endpoint *ep)
{
	struct ib_glue_id *glue = ib_glue_id(ep);
	struct ib_cm_id *cm_id = ep->lower;
	enum ib_cm_state state;
	int err = -EINVAL;

	/* See "The overtaken notification" in workarounds.c. */
	glue->disconnect_deferred = ib_glue_notify_is_pending(ep, cm_id);
	if (glue->disconnect_deferred)
		return 0;

	if (READ_ONCE(cm_id->state) == IB_CM_ESTABLISHED) {
		err = ib_send_cm_dreq(cm_id, NULL, 0);
		/*
		 * If ib_cm cannot send, it ends the connection all the same and reports
		 * nothing. Only its state shows that, because a GID that has gone gives
		 * -EINVAL just as a wrong state does.
		 */
		state = READ_ONCE(cm_id->state);
		if (err && (state == IB_CM_TIMEWAIT || state == IB_CM_IDLE)) {
			cma_post_end(ep, RDMA_CM_EVENT_DISCONNECTED, err);
			return 0;
		}
	}
	ib_glue_watchdog_follow_dreq(ep);
	return err;
}

/* If the peer disconnected first, it gets a DREP. In any other state both calls fail harmlessly. */
static noinline void send_dreq_or_drep(struct cma_endpoint *ep)
{
	if (ib_glue_send_dreq(ep))
		ib_send_cm_drep(ep->lower, NULL, 0);
}

int ib_glue_disconnect(struct cma_endpoint *ep, struct cma_cause *cause)
{
	int err = cma_qp_to_error(ep, cause);

	if (!err && ep->lower)
		send_dreq_or_drep(ep);
	return err;
}

/* A poll is posted when the watchdog expires, and when a deferred disconnect may go ahead. */
bool ib_glue_poll_event(struct cma_endpoint *ep, struct rdma_cm_event *event)
{
	if (ib_glue_id(ep)->disconnect_deferred)
		send_dreq_or_drep(ep);
	return ib_glue_watchdog_check(ep, event);
}

void ib_glue_close(struct cma_endpoint *ep, void *lower)
{
	struct ib_cm_id *cm_id = lower;

	/* A listen point only has a share in an ib_cm id, which points at no endpoint. */
	if (!cm_id->context) {
		ib_destroy_cm_id(cm_id);
		return;
	}

	ib_glue_local_request_del(ep);
	ib_glue_cm_id_destroy(ep, cm_id);
}

/* The attributes of a QP that has no connection: its RDMA port, partition and Q_Key. */
static int unconnected_qp_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr,
			       int *mask)
{
	u16 pkey = IB_DEFAULT_PKEY_FULL;
	int err;

	if (rdma_protocol_ib(ep->id.device, ep->id.port_num))
		pkey = ib_addr_get_pkey(cma_link(ep));
	err = ib_find_cached_pkey(ep->id.device, ep->id.port_num, pkey,
				  &attr->pkey_index);
	if (err)
		return err;

	attr->port_num = ep->id.port_num;
	*mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT;
	if (ib_glue_is_datagram(ep)) {
		*mask |= IB_QP_QKEY;
		return ib_glue_qkey_default(ep, &attr->qkey) ?:
		       ib_glue_qkey_use(ep, attr->qkey);
	}

	*mask |= IB_QP_ACCESS_FLAGS;
	attr->qp_access_flags = 0;
	return 0;
}

int ib_glue_init_qp_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr, int *mask)
{
	int err = ep->lower && !ib_glue_is_datagram(ep) ?
		  ib_cm_init_qp_attr(ep->lower, attr, mask) :
		  unconnected_qp_attr(ep, attr, mask);

	/* The passive side's QP needs its PSN before the REP, from which ib_cm learns it. */
	if (attr->qp_state == IB_QPS_RTR)
		attr->rq_psn = ib_glue_id(ep)->psn;
	return err;
}
