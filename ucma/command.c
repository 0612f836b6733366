// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command table, and the dispatcher that checks and locks what it declares. */
#include <linux/build_bug.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <rdma/ib.h>

#include "ucma.h"

/*
 * The layout that programs were built against. It is the same for 32 and 64 bits,
 * which is why there is no compat path.
 */
#define PIN_SIZE(name, size) static_assert(sizeof(struct rdma_ucm_##name) == (size))
#define PIN_FIELD(name, field, offset) \
	static_assert(offsetof(struct rdma_ucm_##name, field) == (offset))

static_assert(RDMA_USER_CM_ABI_VERSION == 4);

PIN_SIZE(cmd_hdr, 8);
PIN_SIZE(accept, 296);
PIN_FIELD(accept, id, 280);
PIN_FIELD(accept, ece, 288);
PIN_SIZE(bind, 136);
PIN_SIZE(bind_ip, 40);
PIN_FIELD(bind_ip, id, 36);
PIN_SIZE(connect, 288);
PIN_FIELD(connect, id, 272);
PIN_FIELD(connect, ece, 280);
PIN_SIZE(create_id, 24);
PIN_SIZE(destroy_id, 16);
PIN_SIZE(disconnect, 4);
PIN_SIZE(get_event, 8);
PIN_SIZE(init_qp_attr, 16);
PIN_SIZE(join_ip_mcast, 48);
PIN_FIELD(join_ip_mcast, id, 44);
PIN_SIZE(join_mcast, 152);
PIN_FIELD(join_mcast, addr, 24);
PIN_SIZE(listen, 8);
PIN_SIZE(migrate_id, 16);
PIN_SIZE(notify, 8);
PIN_SIZE(query, 16);
PIN_SIZE(reject, 264);
PIN_SIZE(resolve_addr, 272);
PIN_FIELD(resolve_addr, src_addr, 16);
PIN_SIZE(resolve_ip, 64);
PIN_SIZE(resolve_route, 8);
PIN_SIZE(set_option, 24);

/* The commands send these three replies as a bare u32. */
PIN_SIZE(create_id_resp, sizeof(u32));
PIN_SIZE(destroy_id_resp, sizeof(u32));
PIN_SIZE(migrate_resp, sizeof(u32));

PIN_SIZE(event_resp, 336);
PIN_FIELD(event_resp, param, 20);
PIN_FIELD(event_resp, reserved, 324);
PIN_SIZE(query_addr_resp, 280);
PIN_FIELD(query_addr_resp, ibdev_index, 272);
PIN_SIZE(query_route_resp, 208);
PIN_FIELD(query_route_resp, ibdev_index, 200);
PIN_FIELD(query_path_resp, path_data,
	  offsetof(struct ucma_call, out.paths.records) - offsetof(struct ucma_call, out));
static_assert(sizeof(struct ib_path_rec_data) == 72);
static_assert(sizeof(struct ib_uverbs_qp_attr) == 144);

/* No private_data_len can run past its buffer. */
static_assert(RDMA_MAX_PRIVATE_DATA >= U8_MAX);

/**
 * struct ucma_command - what a command takes and needs
 * @in_size: bytes of its arguments
 * @in_min: bytes of their oldest form; what that lacks reads as zero
 * @out_min: the least room for a reply
 * @response_at: where in the arguments the reply's address is, if @replies
 * @handle_at: where in the arguments the handle is, if @needs_id
 * @replies: the command has a reply
 * @needs_id: @run is called with a live id, under id->sem. It may not
 *	touch user memory, and leaves any reply in call->out. Commands without
 *	this flag change what a channel owns, so they lock and reply themselves.
 * @needs_device: the id must have a device
 * @adds_event: the command can be repeated at will, for one more event each time,
 *	so it must first meet the limits of the user and of the cgroup
 * @shares_id: id->sem is held shared
 * @holds_handler: @run is called under rdma_lock_handler() too
 * @fetch: reads what the arguments point to, before any lock is taken
 * @run: does the work. Each of its failures is recorded where it is detected: by
 *	rdma_cm.ko in a call on the id, and otherwise with ucma_command_fail().
 */
struct ucma_command {
	u16 in_size;
	u16 in_min;
	u16 out_min;
	u16 response_at;
	u16 handle_at;
	bool replies;
	bool needs_id;
	bool needs_device;
	bool adds_event;
	bool shares_id;
	bool holds_handler;
	int (*fetch)(struct ucma_call *call);
	int (*run)(struct ucma_call *call);
};

#define ARG_OFFSET(args, field) \
	(offsetof(struct ucma_call, in.args.field) - offsetof(struct ucma_call, in))
#define TAKES(args) \
	.in_size = sizeof_field(struct ucma_call, in.args)
#define NEEDS_ID(args) \
	.needs_id = true, .handle_at = ARG_OFFSET(args, id)
#define REPLIES(args, least) \
	.replies = true, .response_at = ARG_OFFSET(args, response), .out_min = (least)

static const struct ucma_command ucma_commands[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = {
		TAKES(create),
		REPLIES(create, sizeof(u32)),
		.run = ucma_cmd_create,
	},
	[RDMA_USER_CM_CMD_DESTROY_ID] = {
		TAKES(destroy),
		REPLIES(destroy, sizeof(u32)),
		.run = ucma_cmd_destroy,
	},
	[RDMA_USER_CM_CMD_BIND_IP] = {
		TAKES(bind_ip), NEEDS_ID(bind_ip),
		.run = ucma_cmd_bind_ip,
	},
	[RDMA_USER_CM_CMD_RESOLVE_IP] = {
		TAKES(resolve_ip), NEEDS_ID(resolve_ip),
		.adds_event = true,
		.run = ucma_cmd_resolve_ip,
	},
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = {
		TAKES(resolve_route), NEEDS_ID(resolve_route),
		.needs_device = true,
		.adds_event = true,
		.run = ucma_cmd_resolve_route,
	},
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = {
		TAKES(query), NEEDS_ID(query),
		REPLIES(query, UCMA_ROUTE_MIN),
		.holds_handler = true,
		.run = ucma_cmd_query_route,
	},
	[RDMA_USER_CM_CMD_CONNECT] = {
		TAKES(connect), NEEDS_ID(connect),
		.in_min = ARG_OFFSET(connect, ece),
		.needs_device = true,
		.shares_id = true,
		.run = ucma_cmd_connect,
	},
	[RDMA_USER_CM_CMD_LISTEN] = {
		TAKES(listen), NEEDS_ID(listen),
		.run = ucma_cmd_listen,
	},
	[RDMA_USER_CM_CMD_ACCEPT] = {
		TAKES(accept), NEEDS_ID(accept),
		.in_min = ARG_OFFSET(accept, ece),
		.needs_device = true,
		.holds_handler = true,
		.run = ucma_cmd_accept,
	},
	[RDMA_USER_CM_CMD_REJECT] = {
		TAKES(reject), NEEDS_ID(reject),
		.needs_device = true,
		.run = ucma_cmd_reject,
	},
	[RDMA_USER_CM_CMD_DISCONNECT] = {
		TAKES(disconnect), NEEDS_ID(disconnect),
		.needs_device = true,
		.shares_id = true,
		.run = ucma_cmd_disconnect,
	},
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = {
		TAKES(qp_attr), NEEDS_ID(qp_attr),
		REPLIES(qp_attr, sizeof(struct ib_uverbs_qp_attr)),
		.needs_device = true,
		.holds_handler = true,
		.run = ucma_cmd_qp_attr,
	},
	[RDMA_USER_CM_CMD_GET_EVENT] = {
		TAKES(get_event),
		REPLIES(get_event, UCMA_EVENT_MIN),
		.run = ucma_cmd_get_event,
	},
	[RDMA_USER_CM_CMD_GET_OPTION] = {
		/* The ABI has a number for this command, but no arguments. */
	},
	[RDMA_USER_CM_CMD_SET_OPTION] = {
		TAKES(option), NEEDS_ID(option),
		.holds_handler = true,
		.fetch = ucma_option_fetch,
		.run = ucma_cmd_set_option,
	},
	[RDMA_USER_CM_CMD_NOTIFY] = {
		TAKES(notify), NEEDS_ID(notify),
		.needs_device = true,
		.run = ucma_cmd_notify,
	},
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = {
		TAKES(join_ip),
		REPLIES(join_ip, sizeof(u32)),
		.run = ucma_cmd_join_ip,
	},
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = {
		TAKES(destroy),
		REPLIES(destroy, sizeof(u32)),
		.run = ucma_cmd_leave,
	},
	[RDMA_USER_CM_CMD_MIGRATE_ID] = {
		TAKES(migrate),
		REPLIES(migrate, sizeof(u32)),
		.run = ucma_cmd_migrate,
	},
	[RDMA_USER_CM_CMD_QUERY] = {
		TAKES(query), NEEDS_ID(query),
		REPLIES(query, 0),	/* each kind of query checks the room itself */
		.holds_handler = true,
		.run = ucma_cmd_query,
	},
	[RDMA_USER_CM_CMD_BIND] = {
		TAKES(bind), NEEDS_ID(bind),
		.run = ucma_cmd_bind,
	},
	[RDMA_USER_CM_CMD_RESOLVE_ADDR] = {
		TAKES(resolve), NEEDS_ID(resolve),
		.adds_event = true,
		.run = ucma_cmd_resolve,
	},
	[RDMA_USER_CM_CMD_JOIN_MCAST] = {
		TAKES(join),
		REPLIES(join, sizeof(u32)),
		.run = ucma_cmd_join,
	},
	[RDMA_USER_CM_CMD_RESOLVE_IB_SERVICE] = {
		TAKES(service), NEEDS_ID(service),
		.adds_event = true,
		.run = COMPAT_HAS_IB_SERVICE ? ucma_cmd_resolve_service : NULL,
	},
	[RDMA_USER_CM_CMD_WRITE_CM_EVENT] = {
		TAKES(write_event), NEEDS_ID(write_event),
		.holds_handler = true,
		.adds_event = true,
		.run = ucma_cmd_write_event,
	},
};

/*
 * Records, for "hawser why", that this module refused a command. Returns @err.
 * -ENXIO is left out, because the device's removal is on record already.
 */
int ucma_command_fail(const struct ucma_call *call, int err)
{
	/* A task that is exiting has no network namespace to record in. */
	if (err != -ENXIO && current->nsproxy)
		cma_user_command_failed(call->command, err);
	return err;
}

static int ucma_command_run_live(const struct ucma_command *command, struct ucma_call *call)
{
	int err;

	call->cm_id = ucma_id_cm_id(call->id);
	if (IS_ERR(call->cm_id))
		return ucma_command_fail(call, PTR_ERR(call->cm_id));

	if (command->holds_handler)
		rdma_lock_handler(call->cm_id);
	if (command->needs_device && !READ_ONCE(call->cm_id->device))
		err = cma_user_lacks_device(call->cm_id);
	else if (command->adds_event && ucma_quota_is_full(call->id->quota, CMA_USER_EVENTS))
		err = ucma_quota_refuse(call->cm_id, CMA_USER_EVENTS);
	else
		err = command->run(call);
	if (command->holds_handler)
		rdma_unlock_handler(call->cm_id);
	return err;
}

static int ucma_command_run_locked(const struct ucma_command *command, struct ucma_call *call)
{
	struct rw_semaphore *sem = &call->id->sem;
	int err;

	if (command->shares_id) {
		down_read(sem);
		err = ucma_command_run_live(command, call);
		up_read(sem);
	} else {
		down_write(sem);
		err = ucma_command_run_live(command, call);
		up_write(sem);
	}
	return err;
}

static int ucma_command_run_on_id(const struct ucma_command *command, struct ucma_call *call)
{
	const u32 *handle = (void *)&call->in + command->handle_at;
	int err;

	call->id = ucma_id_get(call->channel, *handle);
	if (IS_ERR(call->id))
		return ucma_command_fail(call, PTR_ERR(call->id));

	if (command->replies)
		memset(&call->out, 0, sizeof(call->out));
	err = command->fetch ? command->fetch(call) : 0;
	if (!err && command->adds_event)
		err = ucma_memcg_enforce_max(call->id->memcg);
	err = err ? ucma_command_fail(call, err) : ucma_command_run_locked(command, call);
	if (!err && call->reply_len)
		err = ucma_command_reply(call, call->long_reply ?: &call->out, call->reply_len);
	kfree(call->long_reply);

	ucma_id_put(call->id);
	return err;
}

static int ucma_command_read_args(const struct ucma_command *command, struct ucma_call *call,
				  const void __user *args, size_t len)
{
	void *in = &call->in;
	size_t take = command->in_size;

	if (len < take && command->in_min)
		take = command->in_min;
	if (len < take)
		return -EINVAL;
	if (call->room < command->out_min)
		return -ENOSPC;
	if (copy_from_user(in, args, take))
		return -EFAULT;
	if (take < command->in_size)
		memset(in + take, 0, command->in_size - take);

	if (command->replies) {
		const u64 *response = in + command->response_at;

		call->response = u64_to_user_ptr(*response);
	}
	return 0;
}

/* Checks a write, copies its arguments into @call, and returns its row of the table. */
static const struct ucma_command *ucma_command_parse(struct ucma_call *call,
						     const char __user *buf, size_t len)
{
	const struct ucma_command *command;
	struct rdma_ucm_cmd_hdr hdr;
	int err;

	/* Arguments hold pointers, so a write on somebody else's behalf is unsafe. */
	if (!ib_safe_file_access(call->file))
		return ERR_PTR(-EACCES);
	if (len < sizeof(hdr))
		return ERR_PTR(-EINVAL);
	if (copy_from_user(&hdr, buf, sizeof(hdr)))
		return ERR_PTR(-EFAULT);
	call->command = hdr.cmd;
	if (hdr.cmd >= ARRAY_SIZE(ucma_commands) || hdr.in > len - sizeof(hdr))
		return ERR_PTR(-EINVAL);

	command = &ucma_commands[array_index_nospec(hdr.cmd, ARRAY_SIZE(ucma_commands))];
	if (!command->run)
		return ERR_PTR(hdr.cmd == RDMA_USER_CM_CMD_GET_OPTION ? -ENOSYS : -EINVAL);

	call->room = hdr.out;
	err = ucma_command_read_args(command, call, buf + sizeof(hdr), hdr.in);
	return err ? ERR_PTR(err) : command;
}

ssize_t ucma_command_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	const struct ucma_command *command;
	struct ucma_call call __uninitialized;
	int err;

	/* Leave the unions, which are most of the call: a command fills what it uses of them. */
	memset(&call, 0, offsetof(struct ucma_call, in));
	call.file = file;
	call.channel = file->private_data;
	command = ucma_command_parse(&call, buf, len);
	if (IS_ERR(command))
		return ucma_command_fail(&call, PTR_ERR(command));

	err = command->needs_id ? ucma_command_run_on_id(command, &call) : command->run(&call);
	if (err)
		return err;
	return len;
}
