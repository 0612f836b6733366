// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * SET_OPTION. The ABI's options each have a row in a table. Hawser's extensions
 * are three further levels, two of which write a reply over the option's value.
 */
#include <linux/uaccess.h>
#include <rdma/rdma_cm_ib.h>

#include "ucma.h"

/* The most path records in one option. librdmacm allows for six in a route. */
#define UCMA_MAX_OFFERED_PATHS 256

struct ucma_option {
	u32 level;
	u32 name;
	u32 size;	/* of the value; 0 if that is a list of path records */
	int (*apply)(struct ucma_call *call);
};

static int ucma_option_tos(struct ucma_call *call)
{
	rdma_set_service_type(call->cm_id, call->optval.byte);
	return 0;
}

static int ucma_option_reuseaddr(struct ucma_call *call)
{
	return rdma_set_reuseaddr(call->cm_id, !!call->optval.flag);
}

static int ucma_option_afonly(struct ucma_call *call)
{
	return rdma_set_afonly(call->cm_id, !!call->optval.flag);
}

static int ucma_option_ack_timeout(struct ucma_call *call)
{
	return rdma_set_ack_timeout(call->cm_id, call->optval.byte);
}

static int ucma_option_path(struct ucma_call *call)
{
	struct rdma_cm_event resolved = { .event = RDMA_CM_EVENT_ROUTE_RESOLVED };
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB };
	struct rdma_cm_id *cm_id = call->cm_id;
	int err;

	if (!cm_id->device)
		return ucma_command_fail(call, -EINVAL);

	ib_sa_unpack_path(call->optval.path.path_rec, &path);
	if (rdma_cap_opa_ah(cm_id->device, cm_id->port_num)) {
		struct sa_path_rec ib_form = path;

		sa_convert_path_ib_to_opa(&path, &ib_form);
	}

	/* librdmacm waits for the same event as after RESOLVE_ROUTE. */
	err = rdma_set_ib_path(cm_id, &path);
	return err ?: ucma_event_handle(cm_id, &resolved);
}

static const struct ucma_option ucma_options[] = {
	{ RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, sizeof(u8), ucma_option_tos },
	{ RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, sizeof(int), ucma_option_reuseaddr },
	{ RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, sizeof(int), ucma_option_afonly },
	{ RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, sizeof(u8), ucma_option_ack_timeout },
	{ RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, 0, ucma_option_path },
};

static const struct ucma_option *ucma_option_find(const struct rdma_ucm_set_option *args)
{
	const struct ucma_option *option;

	for (option = ucma_options; option < ucma_options + ARRAY_SIZE(ucma_options); option++)
		if (option->level == args->level && option->name == args->optname)
			return option;
	return NULL;
}

/* Picks the first record that describes the primary path in both directions. */
static int ucma_option_fetch_path(struct ib_path_rec_data *path,
				  const struct ib_path_rec_data __user *offered, u32 len)
{
	u32 i, count = len / sizeof(*path);

	if (len % sizeof(*path) || count > UCMA_MAX_OFFERED_PATHS)
		return -EINVAL;

	for (i = 0; i < count; i++) {
		if (copy_from_user(path, &offered[i], sizeof(*path)))
			return -EFAULT;
		if (path->flags == UCMA_PRIMARY_PATH)
			return 0;
	}
	return -EINVAL;
}

static bool ucma_extension_level(u32 level)
{
	return level == HAWSER_LEVEL_SET || level == HAWSER_LEVEL_GET ||
	       level == HAWSER_LEVEL_QUERY;
}

/* Returns the size of an extension's value, or 0 if there is no such query. */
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

static int ucma_extension_fetch(struct ucma_call *call)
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
	/* An id has an MTU exactly when it has a path, so this gives the right error. */
	int err = hawser_get_option(cm_id, HAWSER_OPT_MTU, &mtu);

	if (!err)
		ucma_query_pack_path(record, cm_id->route.path_rec);
	return err;
}

static int ucma_extension_apply(struct ucma_call *call)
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

/* Copies in the option's value, and refuses an unknown option or a wrong length. */
int ucma_option_fetch(struct ucma_call *call)
{
	const struct rdma_ucm_set_option *args = &call->in.option;
	const struct ucma_option *option = ucma_option_find(args);
	const void __user *value = u64_to_user_ptr(args->optval);

	if (ucma_extension_level(args->level))
		return ucma_extension_fetch(call);
	if (!option)
		return -ENOSYS;
	if (!option->size)
		return ucma_option_fetch_path(&call->optval.path, value, args->optlen);
	if (args->optlen != option->size)
		return -EINVAL;
	return copy_from_user(&call->optval, value, option->size) ? -EFAULT : 0;
}

int ucma_cmd_set_option(struct ucma_call *call)
{
	if (ucma_extension_level(call->in.option.level))
		return ucma_extension_apply(call);
	return ucma_option_find(&call->in.option)->apply(call);
}
