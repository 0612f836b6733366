// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns the events of a program's rdma_cm_id into what the program will read. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/ib_marshall.h>

#include <hawser/memcg.h>

#include "ucma.h"

/* Only a request may be dropped. A program that misses any other event waits for ever. */
#define UCMA_GFP_EVENT (GFP_KERNEL | __GFP_NOFAIL)

static u8 ucma_event_copy_data(u8 *to, const void *data, u8 len)
{
	if (!data)
		return 0;
	memcpy(to, data, len);
	return len;
}

static void ucma_event_fill_conn(struct rdma_ucm_conn_param *to, const struct rdma_conn_param *conn)
{
	to->qp_num = conn->qp_num;
	to->private_data_len = ucma_event_copy_data(to->private_data, conn->private_data,
						    conn->private_data_len);
	to->srq = conn->srq;
	to->responder_resources = conn->responder_resources;
	to->initiator_depth = conn->initiator_depth;
	to->flow_control = conn->flow_control;
	to->retry_count = conn->retry_count;
	to->rnr_retry_count = conn->rnr_retry_count;
}

static void ucma_event_fill_ud(struct rdma_ucm_ud_param *to, struct rdma_ud_param *ud,
			       struct ib_device *device, bool multicast)
{
	to->qp_num = ud->qp_num;
	to->qkey = ud->qkey;
	ib_copy_ah_attr_to_user(device, &to->ah_attr, &ud->ah_attr);
	if (!multicast)
		to->private_data_len = ucma_event_copy_data(to->private_data, ud->private_data,
							    ud->private_data_len);
}

/* Events of these common types carry no parameters, and so need a fifth of the memory. */
static bool ucma_event_is_bare(enum rdma_cm_event_type type)
{
	return type == RDMA_CM_EVENT_ADDR_RESOLVED || type == RDMA_CM_EVENT_ROUTE_RESOLVED ||
	       type == RDMA_CM_EVENT_DISCONNECTED || type == RDMA_CM_EVENT_TIMEWAIT_EXIT;
}

/* Charges the active cgroup without waiting for it. @gfp is as for hawser_kzalloc(). */
static struct ucma_event *ucma_event_alloc(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event,
					   gfp_t gfp)
{
	bool multicast = cm_event->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
			 cm_event->event == RDMA_CM_EVENT_MULTICAST_ERROR;
	bool bare = ucma_event_is_bare(cm_event->event);
	struct rdma_ucm_event_resp *resp;
	struct ucma_event *event;

	event = hawser_kzalloc(struct_size(event, details, bare ? 0 : 1), gfp);
	if (!event)
		return NULL;

	event->id = cm_id->context;
	ucma_quota_add(event->id->quota, CMA_USER_EVENTS);
	if (multicast)
		event->membership = (void *)cm_event->param.ud.private_data;
	event->uid = multicast ? event->membership->uid : event->id->uid;
	event->handle = multicast ? event->membership->handle : event->id->handle;
	event->type = cm_event->event;
	event->status = cm_event->status;
	if (bare)
		return event;

	event->has_details = true;
	resp = event->details;
	resp->ece = cm_event->ece;
	if (cm_id->qp_type == IB_QPT_UD)
		ucma_event_fill_ud(&resp->param.ud, &cm_event->param.ud, cm_id->device, multicast);
	else
		ucma_event_fill_conn(&resp->param.conn, &cm_event->param.conn);
	return event;
}

int ucma_event_reply(const struct ucma_call *call, const struct ucma_event *event)
{
	struct rdma_ucm_event_resp resp __uninitialized;

	if (event->has_details)
		resp = event->details[0];
	else
		memset(&resp, 0, sizeof(resp));
	resp.uid = event->uid;
	resp.id = event->handle;
	resp.event = event->type;
	resp.status = event->status;
	return ucma_command_reply(call, &resp, sizeof(resp));
}

/* The network can cause advisory events again and again, with no command of the program's. */
static bool ucma_event_is_advisory(u32 type)
{
	return type == RDMA_CM_EVENT_ADDR_CHANGE || type == RDMA_CM_EVENT_UNREACHABLE;
}

/*
 * Says whether to leave out an advisory event. Beyond the user's limit or the
 * cgroup's, one unread event of each such type stands for those that follow.
 */
static bool ucma_event_overflows(struct ucma_id *id, u32 type)
{
	return ucma_event_is_advisory(type) &&
	       (ucma_quota_is_full(id->quota, CMA_USER_EVENTS) || ucma_memcg_over_max(id->memcg)) &&
	       test_and_set_bit(type, &id->overflow);
}

void ucma_event_free(struct ucma_event *event)
{
	if (ucma_event_is_advisory(event->type))
		clear_bit(event->type, &event->id->overflow);
	ucma_quota_release(event->id->quota, CMA_USER_EVENTS);
	kfree(event);
}

/* Frees an event that will not be read, and destroys the child if it is a request. */
void ucma_event_drop(struct ucma_event *event)
{
	if (event->child)
		ucma_id_destroy(event->child);
	ucma_event_free(event);
}

/* Makes an unread request an event of @new_listener, whose handler lock is held. */
static void ucma_event_repost(struct rdma_cm_id *new_listener, void *context)
{
	struct ucma_event *event = context;

	ucma_quota_release(event->id->quota, CMA_USER_EVENTS);
	event->id = new_listener->context;
	ucma_quota_add(event->id->quota, CMA_USER_EVENTS);
	event->uid = event->id->uid;
	ucma_channel_post(event);
}

/* Gives a destroyed listener's unread request to another listener, or else drops the event. */
void ucma_event_requeue(struct ucma_event *event)
{
	struct ucma_id *child = event->child;
	bool requeued = false;

	if (child) {
		/* The new listener's program may destroy the child before up_read() ends. */
		kref_get(&child->ref);
		down_read(&child->sem);
		if (child->cm_id)
			requeued = cma_user_request_requeue(child->cm_id, ucma_event_repost, event);
		up_read(&child->sem);
		ucma_id_put(child);
	}
	if (!requeued)
		ucma_event_drop(event);
}

/* @cm_id is the request's new id, still with the listener's context. An error destroys it. */
static int ucma_event_request(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event)
{
	struct ucma_id *listener = cm_id->context;
	struct ucma_event *event;
	struct ucma_id *child;

	if (ucma_memcg_is_full(listener->memcg)) {
		ucma_channel_ask_reclaim(listener);
		cma_user_cgroup_full(cm_id);
		return CMA_USER_DROP_REQUEST;
	}

	event = ucma_event_alloc(cm_id, cm_event, UCMA_GFP_REQUEST);
	if (!event)
		return -ENOMEM;
	child = ucma_id_alloc_child(listener->quota);
	if (IS_ERR(child)) {
		ucma_event_free(event);
		if (PTR_ERR(child) != -EDQUOT)
			return -ENOMEM;
		ucma_quota_refuse(cm_id, CMA_USER_IDS);
		return CMA_USER_DROP_REQUEST;
	}

	child->cm_id = cm_id;
	cm_id->context = child;
	event->child = child;
	event->handle = child->handle;
	ucma_channel_post(event);
	return 0;
}

static void ucma_event_queue(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event)
{
	struct ucma_event *event = ucma_event_alloc(cm_id, cm_event, UCMA_GFP_EVENT);

	if (!ucma_channel_post(event))
		ucma_event_drop(event);
}

/*
 * The handler of every program's rdma_cm_id. It returns non-zero only for a
 * request: for any other event, that would destroy an id that commands may be using.
 */
int ucma_event_handle(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event)
{
	bool request = cm_event->event == RDMA_CM_EVENT_CONNECT_REQUEST;
	struct ucma_id *id = cm_id->context;
	struct mem_cgroup *previous;
	int err = 0;

	/* Mark the id before the event is queued, so that its reader gets ENXIO from then on. */
	if (cm_event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		ucma_id_device_removed(id);
	if (!request && (!id->uid || ucma_event_overflows(id, cm_event->event)))
		return 0;

	previous = set_active_memcg(id->memcg);
	if (request)
		err = ucma_event_request(cm_id, cm_event);
	else
		ucma_event_queue(cm_id, cm_event);
	set_active_memcg(previous);
	return err;
}

/* WRITE_CM_EVENT queues an event of the program's own, to wake one of its threads. */
int ucma_cmd_write_event(struct ucma_call *call)
{
	const struct rdma_ucm_write_cm_event *args = &call->in.write_event;
	struct rdma_cm_event own = { .event = args->event, .status = args->status };
	struct mem_cgroup *previous;
	struct ucma_event *event;

	if ((args->event != RDMA_CM_EVENT_USER && args->event != RDMA_CM_EVENT_INTERNAL) ||
	    !call->id->uid)
		return ucma_command_fail(call, -EINVAL);

	previous = set_active_memcg(call->id->memcg);
	event = ucma_event_alloc(call->cm_id, &own, GFP_KERNEL);
	set_active_memcg(previous);
	if (!event)
		return ucma_command_fail(call, -ENOMEM);

	memcpy(&event->details->param, &args->param.arg, sizeof(args->param.arg));
	if (ucma_channel_post(event))
		return 0;

	/* Another thread is destroying the id. */
	ucma_event_drop(event);
	return -ENOENT;
}
