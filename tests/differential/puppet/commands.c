// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The puppet's commands: each makes one call of <rdma/rdma_cm.h>. */
#include <linux/nsproxy.h>

#include "puppet.h"

static int puppet_answer(u64 response, const void *data, size_t size)
{
	return copy_to_user(u64_to_user_ptr(response), data, size) ? -EFAULT : 0;
}

static int puppet_answer_u32(u64 response, u32 value)
{
	return puppet_answer(response, &value, sizeof(value));
}

static int puppet_answer_text(u64 response, const char *text)
{
	return puppet_answer(response, text, strlen(text) + 1);
}

static int puppet_create_id(struct puppet_file *file, const struct rdma_ucm_create_id *cmd)
{
	struct puppet_slot *slot = puppet_slot_new(file);
	struct rdma_cm_id *id;

	if (!slot)
		return -ENOSPC;
	id = rdma_create_id(current->nsproxy->net_ns, puppet_handler, slot, cmd->ps, cmd->qp_type);
	if (IS_ERR(id))
		return PTR_ERR(id);
	slot->uid = cmd->uid;
	slot->id = id;
	return puppet_answer_u32(cmd->response, puppet_handle(slot));
}

static int puppet_get_event(struct puppet_file *file, const struct rdma_ucm_get_event *cmd)
{
	struct puppet_event event;

	if (!kfifo_out_spinlocked_noirqsave(&file->events, &event, 1, &file->lock))
		return -EAGAIN;
	return puppet_answer(cmd->response, &event, sizeof(event));
}

static int puppet_lend(struct puppet_file *file, const struct puppet_call *call)
{
	struct puppet_slot *slot = puppet_slot_new(file);

	if (!slot)
		return -ENOSPC;
	return puppet_qp_lend(slot, call->arg[0]) ?:
	       puppet_answer_u32(call->response, slot->qp->qp_num);
}

static struct rdma_conn_param puppet_param(const struct rdma_ucm_conn_param *in)
{
	return (struct rdma_conn_param) {
		.private_data = in->private_data_len ? in->private_data : NULL,
		.private_data_len = in->private_data_len,
		.responder_resources = in->responder_resources,
		.initiator_depth = in->initiator_depth,
		.flow_control = in->flow_control,
		.retry_count = in->retry_count,
		.rnr_retry_count = in->rnr_retry_count,
		.srq = in->srq,
		.qp_num = in->qp_num,
		.qkey = in->qkey,
	};
}

static int puppet_destroy(struct puppet_slot *slot, const void *body)
{
	puppet_slot_destroy_id(slot);
	return 0;
}

static int puppet_bind(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_bind *cmd = body;

	return rdma_bind_addr(slot->id, (struct sockaddr *)&cmd->addr);
}

static int puppet_listen(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_listen *cmd = body;

	return rdma_listen(slot->id, cmd->backlog);
}

static int puppet_resolve_addr(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_resolve_addr *cmd = body;

	return rdma_resolve_addr(slot->id, cmd->src_size ? (struct sockaddr *)&cmd->src_addr : NULL,
				 (const struct sockaddr *)&cmd->dst_addr, cmd->timeout_ms);
}

static int puppet_resolve_route(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_resolve_route *cmd = body;

	return rdma_resolve_route(slot->id, cmd->timeout_ms);
}

static int puppet_connect(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_connect *cmd = body;
	struct rdma_conn_param param = puppet_param(&cmd->conn_param);

	return rdma_connect(slot->id, &param);
}

static int puppet_accept(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_accept *cmd = body;
	struct rdma_conn_param param = puppet_param(&cmd->conn_param);
	struct rdma_cm_id *id = slot->id;
	int ret;

	rdma_lock_handler(id);
	slot->uid = cmd->uid;
	ret = rdma_accept(id, cmd->conn_param.valid ? &param : NULL);
	rdma_unlock_handler(id);
	return ret;
}

static int puppet_reject(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_reject *cmd = body;

	return rdma_reject(slot->id, cmd->private_data, cmd->private_data_len, cmd->reason);
}

static int puppet_disconnect(struct puppet_slot *slot, const void *body)
{
	return rdma_disconnect(slot->id);
}

static int puppet_notify(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_notify *cmd = body;
	int ret;

	/* As from a provider's asynchronous event. */
	local_bh_disable();
	ret = rdma_notify(slot->id, cmd->event);
	local_bh_enable();
	return ret;
}

static int puppet_join(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_join_mcast *cmd = body;
	u8 state = BIT(cmd->join_flags ? SENDONLY_FULLMEMBER_JOIN : FULLMEMBER_JOIN);

	memcpy(&slot->group, &cmd->addr, sizeof(slot->group));
	return rdma_join_multicast(slot->id, (struct sockaddr *)&slot->group, state,
				   &slot->group) ?:
	       puppet_answer_u32(cmd->response, puppet_handle(slot));
}

static int puppet_leave(struct puppet_slot *slot, const void *body)
{
	rdma_leave_multicast(slot->id, (struct sockaddr *)&slot->group);
	return 0;
}

static int puppet_query_addresses(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_query *cmd = body;
	const struct rdma_cm_id *id = slot->id;
	struct rdma_ucm_query_addr_resp resp = {
		.node_guid = id->device ? (__force u64)id->device->node_guid : 0,
		.ibdev_index = id->device ? id->device->index : 0,
		.port_num = id->port_num,
		.src_addr = id->route.addr.src_addr,
		.dst_addr = id->route.addr.dst_addr,
	};

	return puppet_answer(cmd->response, &resp, sizeof(resp));
}

static int puppet_describe(struct rdma_cm_id *id, u64 response)
{
	const struct rdma_dev_addr *link = &id->route.addr.dev_addr;
	union ib_gid sgid = {}, dgid = {};
	char text[PUPPET_TEXT_SIZE];

	rdma_read_gids(id, &sgid, &dgid);
	snprintf(text, sizeof(text),
		 "device=%s/%u ps=%#x qp-type=%u %pISc>%pISc gids=%pI6c>%pI6c link-type=%u network=%u hops=%d paths=%d iw-id=%d",
		 id->device ? dev_name(&id->device->dev) : "none", id->port_num, id->ps,
		 id->qp_type, &id->route.addr.src_addr, &id->route.addr.dst_addr, &sgid, &dgid,
		 link->dev_type, link->network, link->hoplimit, id->route.num_pri_alt_paths,
		 id->device && rdma_iw_cm_id(id));
	return puppet_answer_text(response, text);
}

static int puppet_own_command(struct puppet_slot *slot, u32 command, const struct puppet_call *call)
{
	struct ib_uverbs_qp_attr qp;

	switch (command) {
	case PUPPET_REACT:
		if ((u32)call->arg[0] >= PUPPET_EVENT_TYPES)
			return -EINVAL;
		slot->plans[call->arg[0]] = (struct puppet_plan) { call->arg[1], call->arg[2] };
		return 0;
	case PUPPET_CREATE_QP:
		return puppet_qp_create(slot, slot->id);
	case PUPPET_DESTROY_QP:
		if (!slot->qp)
			return -ENOENT;
		slot->qp = NULL;
		rdma_destroy_qp(slot->id);
		puppet_qp_free(slot);
		return slot->id->qp ? -EEXIST : 0;
	case PUPPET_FREE_QP:
		puppet_qp_free(slot);
		return 0;
	case PUPPET_QP_NUMBER:
		return slot->qp ? puppet_answer_u32(call->response, slot->qp->qp_num) : -ENOENT;
	case PUPPET_QUERY_QP:
		return puppet_qp_query(slot, &qp) ?: puppet_answer(call->response, &qp, sizeof(qp));
	case PUPPET_DESCRIBE:
		return puppet_describe(slot->id, call->response);
	case PUPPET_SET_MIN_RNR:
		return rdma_set_min_rnr_timer(slot->id, call->arg[0]);
	case PUPPET_SET_ACK_TIMEOUT:
		return rdma_set_ack_timeout(slot->id, call->arg[0]);
	case PUPPET_NAME_EVENT:
		return puppet_answer_text(call->response, rdma_event_msg(call->arg[0]));
	case PUPPET_NAME_REJECT:
		return puppet_answer_text(call->response, rdma_reject_msg(slot->id, call->arg[0]));
	default:
		return -EINVAL;
	}
}

#define SHARED(name, type, function) \
	[RDMA_USER_CM_CMD_##name] = { function, offsetof(struct rdma_ucm_##type, id) }

static const struct {
	int (*run)(struct puppet_slot *slot, const void *body);
	size_t handle_offset;
} puppet_shared[] = {
	SHARED(DESTROY_ID, destroy_id, puppet_destroy),
	SHARED(BIND, bind, puppet_bind),
	SHARED(LISTEN, listen, puppet_listen),
	SHARED(RESOLVE_ADDR, resolve_addr, puppet_resolve_addr),
	SHARED(RESOLVE_ROUTE, resolve_route, puppet_resolve_route),
	SHARED(CONNECT, connect, puppet_connect),
	SHARED(ACCEPT, accept, puppet_accept),
	SHARED(REJECT, reject, puppet_reject),
	SHARED(DISCONNECT, disconnect, puppet_disconnect),
	SHARED(NOTIFY, notify, puppet_notify),
	SHARED(JOIN_MCAST, join_mcast, puppet_join),
	SHARED(LEAVE_MCAST, destroy_id, puppet_leave),
	SHARED(QUERY, query, puppet_query_addresses),
	SHARED(SET_OPTION, set_option, puppet_option),
	[PUPPET_BIND_TOWARD] = { puppet_bind_toward, offsetof(struct puppet_dial, target.id) },
	[PUPPET_DIAL] = { puppet_dial, offsetof(struct puppet_dial, target.id) },
};

/* A test must not command an id while a planned reaction may destroy it. */
static struct puppet_slot *puppet_find(struct puppet_file *file, const u32 *handle)
{
	return *handle < PUPPET_SLOTS && file->slots[*handle].id ? &file->slots[*handle] : NULL;
}

long puppet_run(struct puppet_file *file, u32 command, const void *body)
{
	const struct puppet_call *call = body;
	struct puppet_slot *slot;

	if (command == RDMA_USER_CM_CMD_CREATE_ID)
		return puppet_create_id(file, body);
	if (command == RDMA_USER_CM_CMD_GET_EVENT)
		return puppet_get_event(file, body);
	if (command == PUPPET_LEND_QP)
		return puppet_lend(file, call);
	if (command < ARRAY_SIZE(puppet_shared) && puppet_shared[command].run) {
		slot = puppet_find(file, body + puppet_shared[command].handle_offset);
		return slot ? puppet_shared[command].run(slot, body) : -ENOENT;
	}
	slot = puppet_find(file, &call->id);
	return slot ? puppet_own_command(slot, command, call) : -ENOENT;
}
