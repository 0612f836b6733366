// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What an id sends through ib_cm. */
#include <linux/random.h>
#include <linux/wait_bit.h>
#include <rdma/ib_cache.h>

#include "glue.h"
#include "header.h"

/* QP numbers and packet sequence numbers are 24 bits wide, retry counts 3. */
#define FIELD_24_BITS	0xffffff
#define MAX_RETRY_COUNT	7
#define MAX_CM_RETRIES	15

static int send_request(struct cma_endpoint *ep, struct ib_cm_id *cm_id,
			const struct rdma_conn_param *param,
			const struct rdma_ucm_ece *ece)
{
	struct rdma_route *route = &ep->id.route;
	u8 timeout = ep->options.response_order + GLUE_ORDER_OF_MS;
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
	int len = header_build(ep->id.ps, cma_src(ep), cma_dst(ep), param, data,
			       sizeof(data));

	if (len < 0)
		return len;

	req.private_data_len = len;
	return ib_send_cm_req(cm_id, &req);
}

int glue_connect(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		 const struct rdma_ucm_ece *ece, struct cma_cause *cause)
{
	struct ib_cm_id *cm_id;
	int err;

	/* No packet can go there, and trying stops all of rxe's management traffic. */
	if (rdma_protocol_roce(ep->id.device, ep->id.port_num) &&
	    saddr_is_zero(cma_dst(ep)))
		return -ENETUNREACH;

	cm_id = ib_create_cm_id(ep->id.device, glue_event, ep);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);

	ib_glue_id(ep)->psn = get_random_u32() & FIELD_24_BITS;
	err = glue_postmark_add(ep, cm_id->local_id);
	if (!err)
		err = glue_is_datagram(ep) ? glue_sidr_request(ep, cm_id, param) :
					     send_request(ep, cm_id, param, ece);
	if (err) {
		glue_postmark_del(ep);
		/* It is idle, so no callback can be waiting for our locks. */
		ib_destroy_cm_id(cm_id);
		return err;
	}

	/* An answer that is already here waits for the handler mutex. */
	cma_set_lower(ep, cm_id);
	glue_watchdog_init(ep);
	ib_glue_id(ep)->most_tries = ep->options.retries + 1;
	glue_watchdog_start(ep);
	return 0;
}

void glue_adopt(struct cma_endpoint *ep)
{
	struct ib_cm_id *cm_id = ep->lower;

	ib_glue_id(ep)->psn = get_random_u32() & FIELD_24_BITS;
	/* The peer has chosen how many, but ib_cm does not tell us. */
	ib_glue_id(ep)->most_tries = MAX_CM_RETRIES + 1;
	glue_watchdog_init(ep);
	glue_note_wire_port(ep);
	cm_id->context = ep;
	cm_id->cm_handler = glue_event;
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
		glue_watchdog_start(ep);
	return err;
}

/* The QP must be ready first: the peer may send as soon as it has our answer. */
int glue_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		const struct rdma_ucm_ece *ece, struct cma_cause *cause)
{
	if (glue_is_datagram(ep))
		return glue_sidr_accept(ep, param, ece);
	if (!param)
		return -EINVAL;

	return cma_qp_to_rtr(ep, param, cause) ?: cma_qp_to_rts(ep, param, cause) ?:
	       send_reply(ep, param, ece);
}

int glue_confirm(struct cma_endpoint *ep, struct cma_cause *cause)
{
	/* Or the table would grow with the live connections. */
	glue_postmark_del(ep);
	return cma_qp_to_rtr(ep, NULL, cause) ?: cma_qp_to_rts(ep, NULL, cause) ?:
	       ib_send_cm_rtu(ep->lower, NULL, 0);
}

int glue_reject(struct cma_endpoint *ep, const void *data, u8 len, u8 reason)
{
	if (glue_is_datagram(ep))
		return glue_sidr_reject(ep, data, len);
	return ib_send_cm_rej(ep->lower, reason, NULL, 0, data, len);
}

void glue_notify_done(struct cma_endpoint *ep)
{
	if (!atomic_dec_return(&ib_glue_id(ep)->notifying))
		wake_up_var(&ib_glue_id(ep)->notifying);
}

int glue_notify(struct cma_endpoint *ep, enum ib_event_type event)
{
	int err;

	/* On a path migration, ib_cm loses count of its references. */
	if (event != IB_EVENT_COMM_EST)
		return -EINVAL;

	atomic_inc(&ib_glue_id(ep)->notifying);
	err = ib_cm_notify(ep->lower, event);
	if (err)
		glue_notify_done(ep);
	return err;
}

/*
 * After a notification, ib_cm stops resending our reply only when its worker
 * gets to it. If a DREQ overtakes that, ib_destroy_cm_id() sits out all the
 * resends. The wait is bounded, as the worker may be the caller.
 */
static void notify_settle(struct cma_endpoint *ep)
{
	wait_var_event_timeout(&ib_glue_id(ep)->notifying, !atomic_read(&ib_glue_id(ep)->notifying), HZ);
}

/*
 * If it cannot send, ib_cm ends the connection all the same, and tells nobody.
 * Only its state shows that: a GID that has gone gives -EINVAL, like a wrong state.
 */
int glue_sever(struct cma_endpoint *ep)
{
	struct ib_cm_id *cm_id = ep->lower;
	enum ib_cm_state state;
	int err = -EINVAL;

	notify_settle(ep);
	if (READ_ONCE(cm_id->state) == IB_CM_ESTABLISHED) {
		err = ib_send_cm_dreq(cm_id, NULL, 0);
		state = READ_ONCE(cm_id->state);
		if (err && (state == IB_CM_TIMEWAIT || state == IB_CM_IDLE)) {
			cma_post_end(ep, RDMA_CM_EVENT_DISCONNECTED, err);
			return 0;
		}
	}
	glue_watchdog_follow_dreq(ep);
	return err;
}

int glue_disconnect(struct cma_endpoint *ep, struct cma_cause *cause)
{
	int err = cma_qp_to_error(ep, cause);

	if (err || !ep->lower)
		return err;
	/* If the peer went first it gets our reply; if neither fits, so be it. */
	if (glue_sever(ep))
		ib_send_cm_drep(ep->lower, NULL, 0);
	return 0;
}

void glue_close(struct cma_endpoint *ep, void *lower)
{
	struct ib_cm_id *cm_id = lower;

	/* A listen point has no watchdog. */
	if (ib_glue_id(ep)->watchdog.function)
		timer_delete_sync(&ib_glue_id(ep)->watchdog);
	glue_postmark_del(ep);
	notify_settle(ep);
	/* For report_timeout(), which may run after @ep has gone. */
	WRITE_ONCE(cm_id->context, NULL);
	ib_destroy_cm_id(cm_id);
}

/* All that is known of a QP with no connection: its partition and port. */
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
	if (glue_is_datagram(ep)) {
		*mask |= IB_QP_QKEY;
		return glue_qkey_default(ep, &attr->qkey) ?:
		       glue_qkey_use(ep, attr->qkey);
	}

	*mask |= IB_QP_ACCESS_FLAGS;
	attr->qp_access_flags = 0;
	return 0;
}

int glue_init_qp_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr, int *mask)
{
	int err = ep->lower && !glue_is_datagram(ep) ?
		  ib_cm_init_qp_attr(ep->lower, attr, mask) :
		  unconnected_qp_attr(ep, attr, mask);

	/* On the passive side ib_cm learns it only from the reply, too late. */
	if (attr->qp_state == IB_QPS_RTR)
		attr->rq_psn = ib_glue_id(ep)->psn;
	return err;
}
