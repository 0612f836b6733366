// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hawser's own levels of SET_OPTION. Two of them reply, in place of the value. */
#include <linux/uaccess.h>

#include "ucma.h"

bool ucma_extension_level(u32 level)
{
	return level == HAWSER_LEVEL_SET || level == HAWSER_LEVEL_GET ||
	       level == HAWSER_LEVEL_QUERY;
}

static size_t ucma_extension_size(const struct rdma_ucm_set_option *args)
{
	if (args->level != HAWSER_LEVEL_QUERY)
		return sizeof(u32);
	if (args->optname == HAWSER_QUERY_SOURCE)
		return sizeof(struct hawser_source);
	return args->optname == HAWSER_QUERY_PATH ? sizeof(struct ib_path_rec_data) : 0;
}

static int ucma_extension_fetch_source(struct hawser_source *source, const void __user *value)
{
	if (copy_from_user(source, value, sizeof(*source)))
		return -EFAULT;
	if (memchr_inv(source->reserved, 0, sizeof(source->reserved)))
		return -EINVAL;

	memset_after(source, 0, dst);
	return 0;
}

int ucma_extension_fetch(struct ucma_call *call)
{
	const struct rdma_ucm_set_option *args = &call->in.option;
	void __user *value = u64_to_user_ptr(args->optval);
	size_t size = ucma_extension_size(args);

	if (!size)
		return -ENOPROTOOPT;
	if (args->optlen != size)
		return -EINVAL;
	if (args->level == HAWSER_LEVEL_SET)
		return copy_from_user(&call->optval.number, value, size) ? -EFAULT : 0;

	call->response = value;
	call->room = size;
	call->reply_len = size;
	memset(&call->out, 0, sizeof(call->out));
	if (args->level == HAWSER_LEVEL_QUERY && args->optname == HAWSER_QUERY_SOURCE)
		return ucma_extension_fetch_source(&call->out.source, value);
	return 0;
}

static int ucma_extension_set(struct rdma_cm_id *cm_id, u32 option, u32 value)
{
	if (option == HAWSER_OPT_BACKLOG)
		value = min_t(u32, value, ucma_max_backlog(cm_id->route.addr.dev_addr.net));
	return hawser_set_option(cm_id, option, value);
}

static int ucma_extension_path(struct rdma_cm_id *cm_id, struct ib_path_rec_data *record)
{
	u32 mtu;
	/* Whoever has a path has its MTU, and the errors are the same. */
	int err = hawser_get_option(cm_id, HAWSER_OPT_MTU, &mtu);

	if (!err)
		ucma_query_pack_path(record, cm_id->route.path_rec);
	return err;
}

int ucma_extension_apply(struct ucma_call *call)
{
	const struct rdma_ucm_set_option *args = &call->in.option;

	if (args->level == HAWSER_LEVEL_SET)
		return ucma_extension_set(call->cm_id, args->optname, call->optval.number);
	if (args->level == HAWSER_LEVEL_GET)
		return hawser_get_option(call->cm_id, args->optname, &call->out.number);
	if (args->optname == HAWSER_QUERY_SOURCE)
		return cma_user_find_source(call->cm_id, &call->out.source);
	return ucma_extension_path(call->cm_id, &call->out.path);
}
