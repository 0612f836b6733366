// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The puppet's event handler: it reacts as planned, then reports. */
#include "puppet.h"

static __printf(2, 3) void puppet_note(struct puppet_event *report, const char *format, ...)
{
	size_t used = strlen(report->note);
	va_list args;

	va_start(args, format);
	vsnprintf(report->note + used, sizeof(report->note) - used, format, args);
	va_end(args);
}

static void puppet_copy_conn(struct rdma_ucm_conn_param *out, const struct rdma_conn_param *in)
{
	if (in->private_data_len)
		memcpy(out->private_data, in->private_data, in->private_data_len);
	out->private_data_len = in->private_data_len;
	out->responder_resources = in->responder_resources;
	out->initiator_depth = in->initiator_depth;
	out->flow_control = in->flow_control;
	out->retry_count = in->retry_count;
	out->rnr_retry_count = in->rnr_retry_count;
	out->srq = in->srq;
	out->qp_num = in->qp_num;
}

static void puppet_copy_ud(struct rdma_ucm_ud_param *out, const struct rdma_ud_param *in)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(&in->ah_attr);

	if (in->private_data_len)
		memcpy(out->private_data, in->private_data, in->private_data_len);
	out->private_data_len = in->private_data_len;
	out->qp_num = in->qp_num;
	out->qkey = in->qkey;
	out->ah_attr.dlid = rdma_ah_get_dlid(&in->ah_attr);
	out->ah_attr.sl = rdma_ah_get_sl(&in->ah_attr);
	out->ah_attr.static_rate = rdma_ah_get_static_rate(&in->ah_attr);
	out->ah_attr.port_num = rdma_ah_get_port_num(&in->ah_attr);
	out->ah_attr.is_global = !!(rdma_ah_get_ah_flags(&in->ah_attr) & IB_AH_GRH);
	memcpy(out->ah_attr.grh.dgid, &grh->dgid, sizeof(grh->dgid));
	out->ah_attr.grh.hop_limit = grh->hop_limit;
	out->ah_attr.grh.traffic_class = grh->traffic_class;
}

static noinline void puppet_observe(struct puppet_event *report, struct puppet_slot *slot,
				    struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct ib_uverbs_qp_attr qp;
	u8 len = U8_MAX;

	report->resp.uid = slot->uid;
	report->resp.id = puppet_handle(slot);
	report->resp.event = event->event;
	report->resp.status = event->status;
	report->resp.ece = event->ece;
	if (id->qp_type == IB_QPT_UD)
		puppet_copy_ud(&report->resp.param.ud, &event->param.ud);
	else
		puppet_copy_conn(&report->resp.param.conn, &event->param.conn);

	if (READ_ONCE(slot->file->commander) == current)
		puppet_note(report, " inside-the-call");
	if (event->event == RDMA_CM_EVENT_REJECTED) {
		const void *data = rdma_consumer_reject_data(id, event, &len);

		puppet_note(report, " \"%s\" consumer-data=%u%s",
			    rdma_reject_msg(id, event->status), len, data ? "" : ",NULL");
	}
	if (event->event == RDMA_CM_EVENT_MULTICAST_JOIN)
		puppet_note(report, " context=%s",
			    event->param.ud.private_data == &slot->group ? "join's" : "wrong");
	/* An iWARP provider moves the QP at its own pace. */
	if (slot->qp && !rdma_protocol_iwarp(id->device, id->port_num) &&
	    !puppet_qp_query(slot, &qp))
		puppet_note(report, " qp-state=%u", qp.qp_state);
}

static int puppet_listen_anew(struct rdma_cm_id *id)
{
	struct sockaddr_in any = { .sin_family = AF_INET };
	struct rdma_cm_id *other;
	int ret;

	other = rdma_create_id(&init_net, puppet_handler, id->context, id->ps, id->qp_type);
	if (IS_ERR(other))
		return PTR_ERR(other);
	ret = rdma_bind_addr(other, (struct sockaddr *)&any) ?: rdma_listen(other, 1);
	rdma_destroy_id(other);
	return ret;
}

static int puppet_react(struct puppet_slot *slot, struct rdma_cm_id *id, struct puppet_plan plan)
{
	struct rdma_conn_param param = { .responder_resources = 1, .initiator_depth = 1 };

	switch (plan.reaction) {
	case PUPPET_DESTROY_OTHER:
		if (plan.arg < 0 || plan.arg >= READ_ONCE(slot->file->used))
			return -ENOENT;
		puppet_slot_destroy_id(&slot->file->slots[plan.arg]);
		return 0;
	case PUPPET_RESOLVE_ROUTE:
		return rdma_resolve_route(id, 20 * MSEC_PER_SEC);
	case PUPPET_CONNECT:
		return puppet_qp_create(slot, id) ?: rdma_connect_locked(id, &param);
	case PUPPET_ACCEPT:
		return puppet_qp_create(slot, id) ?: rdma_accept(id, &param);
	case PUPPET_REJECT:
		return rdma_reject(id, "\1\2\3", 3, plan.arg);
	case PUPPET_DISCONNECT:
		return rdma_disconnect(id);
	case PUPPET_LISTEN_ANEW:
		return puppet_listen_anew(id);
	default:
		return 0;
	}
}

static struct puppet_slot *puppet_adopt(struct puppet_slot *listener, struct rdma_cm_id *id)
{
	struct puppet_slot *slot = puppet_slot_new(listener->file);

	if (!slot)
		return NULL;
	memcpy(slot->plans, listener->plans, sizeof(slot->plans));
	listener->plans[RDMA_CM_EVENT_CONNECT_REQUEST].reaction = PUPPET_ONLY_REPORT;
	slot->uid = listener->uid;
	slot->id = id;
	id->context = slot;
	return slot;
}

int puppet_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct puppet_slot *slot = id->context;
	struct puppet_file *file = slot->file;
	struct puppet_event report = {};
	struct puppet_plan plan;
	int ret = 0;

	might_sleep();
	if (WARN_ON(event->event >= PUPPET_EVENT_TYPES))
		return 0;
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		slot = puppet_adopt(slot, id);
		if (!slot)
			return -ENOSPC;
	}
	plan = slot->plans[event->event];
	slot->plans[event->event].reaction = PUPPET_ONLY_REPORT;

	puppet_observe(&report, slot, id, event);
	if (plan.reaction > PUPPET_RETURN)
		puppet_note(&report, " reaction=%d", puppet_react(slot, id, plan));

	/* Once the slot has lost its id, only the lock keeps the file alive. */
	spin_lock(&file->lock);
	if (plan.reaction == PUPPET_RETURN && slot->id) {
		ret = plan.arg;
		/* The manager ignores what a handler returns for a multicast event. */
		if (event->event != RDMA_CM_EVENT_MULTICAST_JOIN)
			slot->id = NULL;
	}
	WARN_ON(!kfifo_in(&file->events, &report, 1));
	wake_up(&file->readable);
	spin_unlock(&file->lock);
	return ret;
}
