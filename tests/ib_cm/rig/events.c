// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The consumer's ids, each known to the program by its slot, and their handler. */
#include "rig.h"

static struct {
	struct ib_cm_id *id;
	/* As last reported. */
	int state;
	int lap_state;
} slots[RIG_SLOTS];

/* What the handler returns next, once. */
int rig_verdict;

/* The lowest slot that holds @id, which is NULL for a free one. */
static int slot_of(const struct ib_cm_id *id)
{
	for (int slot = 0; slot < RIG_SLOTS; slot++)
		if (slots[slot].id == id)
			return slot;
	return -ENOSPC;
}

int rig_slot_add(struct ib_cm_id *id)
{
	int slot = slot_of(NULL);

	lockdep_assert_held(&rig_lock);

	if (slot >= 0) {
		slots[slot].id = id;
		slots[slot].state = -1;
	}
	return slot;
}

struct ib_cm_id *rig_slot_id(unsigned int slot)
{
	return slot < RIG_SLOTS ? READ_ONCE(slots[slot].id) : NULL;
}

static void slot_clear(unsigned int slot)
{
	slots[slot].id = NULL;
	rig_say("gone %u\n", slot);
}

void rig_slot_destroy(unsigned int slot)
{
	ib_destroy_cm_id(slots[slot].id);
	spin_lock_irq(&rig_lock);
	slot_clear(slot);
	spin_unlock_irq(&rig_lock);
}

void rig_say_states(void)
{
	for (int slot = 0; slot < RIG_SLOTS; slot++) {
		const struct ib_cm_id *id = slots[slot].id;

		if (!id || (slots[slot].state == id->state &&
			    slots[slot].lap_state == id->lap_state))
			continue;
		slots[slot].state = id->state;
		slots[slot].lap_state = id->lap_state;
		rig_say("state %d %u %u %u\n", slot, be32_to_cpu(id->local_id), id->state,
			id->lap_state);
	}
}

/* Bytes that count up from 1, and then zeros, are shown as how many count. */
static void say_bytes(const char *name, const u8 *bytes, int len)
{
	int counted = 0;

	if (!bytes) {
		rig_say(" %s=NULL", name);
		return;
	}
	while (len && !bytes[len - 1])
		len--;
	while (counted < len && bytes[counted] == counted + 1)
		counted++;
	if (counted == len)
		rig_say(" %s=%d", name, len);
	else
		rig_say(" %s=x%*phN", name, len, bytes);
}

static void say_path(const char *p, struct sa_path_rec *path)
{
	if (!path)
		return;
	rig_say(" %stype=%u %ssgid=%pI6c %sdgid=%pI6c %sservice=%#llx", p, path->rec_type, p,
		&path->sgid, p, &path->dgid, p, be64_to_cpu(path->service_id));
	rig_say(" %sflow=%#x %shops=%u %sclass=%#x %ssl=%u %spkey=%#x %sreversible=%u", p,
		be32_to_cpu(path->flow_label), p, path->hop_limit, p, path->traffic_class, p,
		path->sl, p, be16_to_cpu(path->pkey), p, path->reversible);
	rig_say(" %smtu=%u:%u %srate=%u:%u %slife=%u:%u", p, path->mtu_selector, path->mtu, p,
		path->rate_selector, path->rate, p, path->packet_life_time_selector,
		path->packet_life_time);
	if (sa_path_is_roce(path))
		rig_say(" %smac=%pM %sresolved=%u", p, path->roce.dmac, p,
			path->roce.route_resolved);
	else
		rig_say(" %sslid=%#x %sdlid=%#x", p, be32_to_cpu(sa_path_get_slid(path)), p,
			be32_to_cpu(sa_path_get_dlid(path)));
}

static void say_child(const struct ib_cm_id *id, const struct ib_cm_id *listener)
{
	rig_say(" id_service=%#llx listener_service=%#llx same_context=%u cm_qpn=%u",
		be64_to_cpu(id->service_id), be64_to_cpu(listener->service_id),
		id->context == listener->context, id->remote_cm_qpn);
}

static void say_req(const struct ib_cm_req_event_param *req)
{
	rig_say(" bth_pkey=%#x port=%u guid=%#llx qkey=%#x qpn=%#x qp_type=%u psn=%#x",
		req->bth_pkey, req->port, be64_to_cpu(req->remote_ca_guid), req->remote_qkey,
		req->remote_qpn, req->qp_type, req->starting_psn);
	rig_say(" resources=%u depth=%u local_timeout=%u remote_timeout=%u flow_control=%u",
		req->responder_resources, req->initiator_depth, req->local_cm_response_timeout,
		req->remote_cm_response_timeout, req->flow_control);
	rig_say(" retry=%u rnr=%u srq=%u vendor=%#x modifier=%#x", req->retry_count,
		req->rnr_retry_count, req->srq, req->ece.vendor_id, req->ece.attr_mod);
	rig_say_gid("", req->ppath_sgid_attr);
	say_path("", req->primary_path);
	say_path("alt_", req->alternate_path);
}

static void say_rep(const struct ib_cm_rep_event_param *rep)
{
	rig_say(" guid=%#llx qkey=%#x qpn=%#x psn=%#x resources=%u depth=%u ack_delay=%u",
		be64_to_cpu(rep->remote_ca_guid), rep->remote_qkey, rep->remote_qpn,
		rep->starting_psn, rep->responder_resources, rep->initiator_depth,
		rep->target_ack_delay);
	rig_say(" failover=%u flow_control=%u rnr=%u srq=%u vendor=%#x modifier=%#x",
		rep->failover_accepted, rep->flow_control, rep->rnr_retry_count, rep->srq,
		rep->ece.vendor_id, rep->ece.attr_mod);
}

static void say_sidr_req(const struct ib_cm_sidr_req_event_param *req)
{
	rig_say(" service=%#llx bth_pkey=%#x port=%u pkey=%#x", be64_to_cpu(req->service_id),
		req->bth_pkey, req->port, req->pkey);
	rig_say_gid("", req->sgid_attr);
}

static void say_sidr_rep(const struct ib_cm_sidr_rep_event_param *rep)
{
	rig_say(" status=%u qkey=%#x qpn=%#x info_length=%u", rep->status, rep->qkey, rep->qpn,
		rep->info_len);
	say_bytes("info", rep->info, IB_CM_SIDR_REP_INFO_LENGTH);
	rig_say_gid("", rep->sgid_attr);
}

/* Returns the size of the event's private data. */
static int say_parameters(const struct ib_cm_id *id, const struct ib_cm_event *event)
{
	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		say_child(id, event->param.req_rcvd.listen_id);
		say_req(&event->param.req_rcvd);
		return IB_CM_REQ_PRIVATE_DATA_SIZE;
	case IB_CM_MRA_RECEIVED:
		rig_say(" timeout=%u", event->param.mra_rcvd.service_timeout);
		return IB_CM_MRA_PRIVATE_DATA_SIZE;
	case IB_CM_REJ_RECEIVED:
		rig_say(" reason=%u ari_length=%u", event->param.rej_rcvd.reason,
			event->param.rej_rcvd.ari_length);
		say_bytes("ari", event->param.rej_rcvd.ari, IB_CM_REJ_ARI_LENGTH);
		return IB_CM_REJ_PRIVATE_DATA_SIZE;
	case IB_CM_REP_RECEIVED:
		say_rep(&event->param.rep_rcvd);
		return IB_CM_REP_PRIVATE_DATA_SIZE;
	case IB_CM_RTU_RECEIVED:
		return IB_CM_RTU_PRIVATE_DATA_SIZE;
	case IB_CM_DREQ_RECEIVED:
		return IB_CM_DREQ_PRIVATE_DATA_SIZE;
	case IB_CM_DREP_RECEIVED:
		return IB_CM_DREP_PRIVATE_DATA_SIZE;
	case IB_CM_SIDR_REQ_RECEIVED:
		say_child(id, event->param.sidr_req_rcvd.listen_id);
		say_sidr_req(&event->param.sidr_req_rcvd);
		return IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE;
	case IB_CM_SIDR_REP_RECEIVED:
		say_sidr_rep(&event->param.sidr_rep_rcvd);
		return IB_CM_SIDR_REP_PRIVATE_DATA_SIZE;
	case IB_CM_LAP_RECEIVED:
		say_path("alt_", event->param.lap_rcvd.alternate_path);
		return IB_CM_LAP_PRIVATE_DATA_SIZE;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		rig_say(" status=%u", event->param.send_status);
		return 0;
	default:
		return 0;
	}
}

int rig_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	bool is_new = event->event == IB_CM_REQ_RECEIVED || event->event == IB_CM_SIDR_REQ_RECEIVED;
	int slot, size, verdict = xchg(&rig_verdict, 0);

	might_sleep();

	spin_lock_irq(&rig_lock);
	slot = is_new ? rig_slot_add(id) : slot_of(id);
	if (!WARN(slot < 0, "event %u for an id that has no slot", event->event)) {
		rig_say("event %d %u %u", slot, be32_to_cpu(id->remote_id), event->event);
		size = say_parameters(id, event);
		/* The distribution's module leaves that event's pointer undefined. */
		if (event->event != IB_CM_USER_ESTABLISHED)
			say_bytes("data", event->private_data, size);
		rig_say("\n");
		if (verdict) {
			rig_say_states();
			slot_clear(slot);
		}
	}
	spin_unlock_irq(&rig_lock);
	return verdict;
}
