// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls of <rdma/rdma_cm_hawser.h>, found at run time so that stock can load us. */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/rdma_cm_hawser.h>

#include "puppet.h"

#define CALL(name, ...) ({						\
	typeof(name) *function = symbol_get(name);			\
	int result = function ? function(__VA_ARGS__) : -ENOSYS;	\
									\
	if (function)							\
		symbol_put(name);					\
	result;								\
})

int puppet_option(struct puppet_slot *slot, const void *body)
{
	const struct rdma_ucm_set_option *cmd = body;
	u32 __user *where = u64_to_user_ptr(cmd->optval);
	u32 value;

	if (cmd->level == HAWSER_LEVEL_GET)
		return CALL(hawser_get_option, slot->id, cmd->optname, &value) ?:
		       put_user(value, where);
	if (cmd->level == HAWSER_LEVEL_SET)
		return get_user(value, where) ?:
		       CALL(hawser_set_option, slot->id, cmd->optname, value);
	return -ENOSYS;
}

int puppet_bind_toward(struct puppet_slot *slot, const void *body)
{
	const struct puppet_dial *cmd = body;

	return CALL(hawser_bind_toward, slot->id, (const struct sockaddr *)&cmd->target.dst_addr);
}

static int puppet_prepare(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	static const char data[] = "dialled";
	struct puppet_slot *slot = id->context;

	WARN_ON(slot->qp || !id->device || memchr_inv(param, 0, sizeof(*param)));
	if (slot->prepare_ms)
		msleep(slot->prepare_ms);
	param->private_data = data;
	param->private_data_len = sizeof(data);
	return slot->prepare_result ?: puppet_qp_create(slot, id);
}

int puppet_dial(struct puppet_slot *slot, const void *body)
{
	const struct puppet_dial *cmd = body;
	const struct rdma_ucm_resolve_addr *target = &cmd->target;

	slot->prepare_ms = cmd->prepare_ms;
	slot->prepare_result = cmd->prepare_result;
	return CALL(hawser_connect, slot->id,
		    target->src_size ? (const struct sockaddr *)&target->src_addr : NULL,
		    (const struct sockaddr *)&target->dst_addr, target->timeout_ms, puppet_prepare);
}
