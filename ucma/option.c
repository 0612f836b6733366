// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* SET_OPTION: one row an option. */
#include <linux/uaccess.h>
#include <rdma/rdma_cm_ib.h>

#include "ucma.h"

/* Far above the six records that librdmacm allows for in a route */
#define UCMA_MAX_OFFERED_PATHS 256

struct ucma_option {
	u32 level;
	u32 name;
	u32 size;	/* 0: a list of path records */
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
		return ucma_refuse(call, -EINVAL);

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
