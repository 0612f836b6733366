// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The handler of every user id: turns its events into what the program will read. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/ib_marshall.h>

#include "ucma.h"

/* Nothing repeats any other event, and a program that misses one waits for ever. */
#define UCMA_GFP_EVENT (GFP_KERNEL_ACCOUNT | __GFP_NOFAIL)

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

/* Most events are of these types, and need a fifth of the memory. */
static bool ucma_event_is_bare(enum rdma_cm_event_type type)
{
	return type == RDMA_CM_EVENT_ADDR_RESOLVED || type == RDMA_CM_EVENT_ROUTE_RESOLVED ||
	       type == RDMA_CM_EVENT_DISCONNECTED || type == RDMA_CM_EVENT_TIMEWAIT_EXIT;
}

static struct ucma_event *ucma_event_alloc(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event,
					   gfp_t gfp)
{
	bool multicast = cm_event->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
			 cm_event->event == RDMA_CM_EVENT_MULTICAST_ERROR;
	bool bare = ucma_event_is_bare(cm_event->event);
	struct rdma_ucm_event_resp *resp;
	struct ucma_event *event;

	event = kzalloc(struct_size(event, details, bare ? 0 : 1), gfp);
	if (!event)
		return NULL;

	event->endpoint = cm_id->context;
	ucma_quota_add(event->endpoint->quota, CMA_USER_EVENTS);
	if (multicast)
		event->membership = (void *)cm_event->param.ud.private_data;
	event->uid = multicast ? event->membership->uid : event->endpoint->uid;
	event->handle = multicast ? event->membership->handle : event->endpoint->handle;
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

/* The network can cause these again and again, with no command of the program's. */
static bool ucma_event_is_advice(u32 type)
{
	return type == RDMA_CM_EVENT_ADDR_CHANGE || type == RDMA_CM_EVENT_UNREACHABLE;
}

/* Beyond the user's limit, one unread event of such a type stands for those that follow. */
static bool ucma_event_is_surplus(struct ucma_endpoint *endpoint, u32 type)
{
	return ucma_event_is_advice(type) &&
	       ucma_quota_is_spent(endpoint->quota, CMA_USER_EVENTS) &&
	       test_and_set_bit(type, &endpoint->excess_advice);
}

void ucma_event_free(struct ucma_event *event)
{
	if (ucma_event_is_advice(event->type))
		clear_bit(event->type, &event->endpoint->excess_advice);
	ucma_quota_return(event->endpoint->quota, CMA_USER_EVENTS);
	kfree(event);
}

/* Frees an event that will not be read, with the endpoint that a request brought. */
void ucma_event_drop(struct ucma_event *event)
{
	if (event->newcomer)
		ucma_endpoint_destroy(event->newcomer);
	ucma_event_free(event);
}

static void ucma_event_inherit(struct rdma_cm_id *heir, void *context)
{
	struct ucma_event *event = context;

	ucma_quota_return(event->endpoint->quota, CMA_USER_EVENTS);
	event->endpoint = heir->context;
	ucma_quota_add(event->endpoint->quota, CMA_USER_EVENTS);
	event->uid = event->endpoint->uid;
	ucma_channel_post(event);
}

/* Disposes of an unread event of an endpoint whose id is gone. */
void ucma_event_bequeath(struct ucma_event *event)
{
	struct ucma_endpoint *newcomer = event->newcomer;
	bool passed = false;

	if (newcomer) {
		/* The heir may read and destroy it before we have unlocked. */
		kref_get(&newcomer->ref);
		down_read(&newcomer->sem);
		if (newcomer->cm_id)
			passed = cma_user_request_pass(newcomer->cm_id, ucma_event_inherit, event);
		up_read(&newcomer->sem);
		ucma_endpoint_put(newcomer);
	}
	if (!passed)
		ucma_event_drop(event);
}

/* @cm_id is the new id, still with the listener's context. An error destroys it. */
static int ucma_event_request(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event)
{
	struct ucma_event *event = ucma_event_alloc(cm_id, cm_event, CMA_GFP_USER_REQUEST);
	struct ucma_endpoint *newcomer;

	if (!event)
		return -ENOMEM;
	newcomer = ucma_endpoint_alloc(event->endpoint->quota, CMA_GFP_USER_REQUEST);
	if (IS_ERR(newcomer)) {
		if (PTR_ERR(newcomer) == -EDQUOT)
			ucma_quota_refuse(cm_id, CMA_USER_IDS);
		ucma_event_free(event);
		return -ENOMEM;
	}

	newcomer->cm_id = cm_id;
	cm_id->context = newcomer;
	event->newcomer = newcomer;
	event->handle = newcomer->handle;
	ucma_channel_post(event);
	return 0;
}

static void ucma_event_notice(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event)
{
	struct ucma_event *event = ucma_event_alloc(cm_id, cm_event, UCMA_GFP_EVENT);

	if (!ucma_channel_post(event))
		ucma_event_drop(event);
}

/* Only a request is ever refused: for any other event that would destroy an id in use. */
int ucma_event_handle(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event)
{
	bool request = cm_event->event == RDMA_CM_EVENT_CONNECT_REQUEST;
	struct ucma_endpoint *endpoint = cm_id->context;
	struct mem_cgroup *previous;
	int err = 0;

	/* First, so that a program that has read the event finds the id gone. */
	if (cm_event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		ucma_endpoint_device_removed(endpoint);
	if (!request && (!endpoint->uid || ucma_event_is_surplus(endpoint, cm_event->event)))
		return 0;

	previous = set_active_memcg(endpoint->memcg);
	if (request)
		err = ucma_event_request(cm_id, cm_event);
	else
		ucma_event_notice(cm_id, cm_event);
	set_active_memcg(previous);
	return err;
}

/* The program's own event, to wake a thread that waits on the channel. */
int ucma_cmd_write_event(struct ucma_call *call)
{
	const struct rdma_ucm_write_cm_event *args = &call->in.write_event;
	struct rdma_cm_event own = { .event = args->event, .status = args->status };
	struct ucma_event *event;

	if ((args->event != RDMA_CM_EVENT_USER && args->event != RDMA_CM_EVENT_INTERNAL) ||
	    !call->endpoint->uid)
		return ucma_refuse(call, -EINVAL);

	event = ucma_event_alloc(call->cm_id, &own, GFP_KERNEL_ACCOUNT);
	if (!event)
		return ucma_refuse(call, -ENOMEM);

	memcpy(&event->details->param, &args->param.arg, sizeof(args->param.arg));
	if (ucma_channel_post(event))
		return 0;

	/* Another thread is destroying the id. */
	ucma_event_drop(event);
	return -ENOENT;
}
