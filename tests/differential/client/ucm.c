// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ucm.h"

#define SEND(fd, name, body, out) \
	ucm_command(fd, RDMA_USER_CM_CMD_##name, &(body), sizeof(body), out)

union ucm_addr ucm_ip(const char *text, unsigned int port)
{
	const char *scope = strchr(text, '%');
	char host[INET6_ADDRSTRLEN];
	union ucm_addr addr;

	memset(&addr, 0, sizeof(addr));
	snprintf(host, sizeof(host), "%.*s", (int)strcspn(text, "%"), text);
	if (inet_pton(AF_INET, text, &addr.in.sin_addr) == 1) {
		addr.in.sin_family = AF_INET;
		addr.in.sin_port = htons(port);
		return addr;
	}
	if (inet_pton(AF_INET6, host, &addr.in6.sin6_addr) != 1)
		errx(2, "not an IP address: %s", text);
	addr.in6.sin6_family = AF_INET6;
	addr.in6.sin6_port = htons(port);
	if (scope) {
		addr.in6.sin6_scope_id = if_nametoindex(scope + 1);
		if (!addr.in6.sin6_scope_id)
			errx(2, "no such interface: %s", scope + 1);
	}
	return addr;
}

unsigned int ucm_addr_size(const union ucm_addr *addr)
{
	switch (addr->sa.sa_family) {
	case AF_INET:
		return sizeof(addr->in);
	case AF_INET6:
		return sizeof(addr->in6);
	case AF_IB:
		return sizeof(addr->ib);
	default:
		return 0;
	}
}

unsigned int ucm_addr_port(const union ucm_addr *addr)
{
	if (addr->sa.sa_family == AF_IB)
		return be64toh(addr->ib.sid) & 0xffff;
	return ntohs(addr->in.sin_port);
}

const char *ucm_event_name(unsigned int event)
{
	static const char * const names[UCM_EVENT_TYPES] = {
		"ADDR_RESOLVED", "ADDR_ERROR", "ROUTE_RESOLVED", "ROUTE_ERROR",
		"CONNECT_REQUEST", "CONNECT_RESPONSE", "CONNECT_ERROR", "UNREACHABLE",
		"REJECTED", "ESTABLISHED", "DISCONNECTED", "DEVICE_REMOVAL",
		"MULTICAST_JOIN", "MULTICAST_ERROR", "ADDR_CHANGE", "TIMEWAIT_EXIT",
	};

	return event < UCM_EVENT_TYPES ? names[event] : "UNKNOWN";
}

int ucm_open(void)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int ucm_command(int fd, __u32 cmd, const void *body, size_t in, size_t out)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[1024];
	} message = { .header = { .cmd = cmd, .in = in, .out = out } };
	ssize_t len = sizeof(message.header) + in, written;

	if (in > sizeof(message.body))
		return -E2BIG;
	memcpy(message.body, body, in);
	written = write(fd, &message, len);
	if (written < 0)
		return -errno;
	return written == len ? 0 : -EIO;
}

int ucm_get_event(int fd, struct rdma_ucm_event_resp *event, int timeout_ms)
{
	struct rdma_ucm_get_event cmd = { .response = (uintptr_t)event };
	struct pollfd file = { .fd = fd, .events = POLLIN };
	int ready = poll(&file, 1, timeout_ms);

	if (ready <= 0)
		return ready ? -errno : -ETIMEDOUT;
	return SEND(fd, GET_EVENT, cmd, sizeof(*event));
}

int ucm_create(int fd, __u16 ps, __u8 qp_type, __u64 uid, struct ucm_id *id)
{
	struct rdma_ucm_create_id cmd = {
		.uid = uid, .response = (uintptr_t)&id->handle, .ps = ps, .qp_type = qp_type,
	};

	id->fd = fd;
	return SEND(fd, CREATE_ID, cmd, sizeof(id->handle));
}

static int release(struct ucm_id id, __u32 command, __u32 *events_reported)
{
	__u32 unwanted;
	struct rdma_ucm_destroy_id cmd = {
		.response = (uintptr_t)(events_reported ?: &unwanted), .id = id.handle,
	};

	return ucm_command(id.fd, command, &cmd, sizeof(cmd), sizeof(unwanted));
}

int ucm_destroy(struct ucm_id id, __u32 *events_reported)
{
	return release(id, RDMA_USER_CM_CMD_DESTROY_ID, events_reported);
}

int ucm_migrate(struct ucm_id *id, int new_fd, __u32 *events_reported)
{
	__u32 unwanted;
	struct rdma_ucm_migrate_id cmd = {
		.response = (uintptr_t)(events_reported ?: &unwanted),
		.id = id->handle, .fd = id->fd,
	};
	int ret = SEND(new_fd, MIGRATE_ID, cmd, sizeof(unwanted));

	if (!ret)
		id->fd = new_fd;
	return ret;
}

int ucm_set_option(struct ucm_id id, int level, int name, const void *value, size_t len)
{
	struct rdma_ucm_set_option cmd = {
		.optval = (uintptr_t)value, .id = id.handle,
		.level = level, .optname = name, .optlen = len,
	};

	return SEND(id.fd, SET_OPTION, cmd, 0);
}

int ucm_bind(struct ucm_id id, const union ucm_addr *addr)
{
	struct rdma_ucm_bind cmd = {
		.id = id.handle, .addr_size = ucm_addr_size(addr), .addr = addr->storage,
	};

	return SEND(id.fd, BIND, cmd, 0);
}

int ucm_listen(struct ucm_id id, __u32 backlog)
{
	struct rdma_ucm_listen cmd = { .id = id.handle, .backlog = backlog };

	return SEND(id.fd, LISTEN, cmd, 0);
}

int ucm_resolve_addr(struct ucm_id id, const union ucm_addr *src, const union ucm_addr *dst,
		     __u32 timeout_ms)
{
	struct rdma_ucm_resolve_addr cmd = {
		.id = id.handle, .timeout_ms = timeout_ms,
		.dst_size = ucm_addr_size(dst), .dst_addr = dst->storage,
	};

	if (src) {
		cmd.src_size = ucm_addr_size(src);
		cmd.src_addr = src->storage;
	}
	return SEND(id.fd, RESOLVE_ADDR, cmd, 0);
}

int ucm_resolve_route(struct ucm_id id, __u32 timeout_ms)
{
	struct rdma_ucm_resolve_route cmd = { .id = id.handle, .timeout_ms = timeout_ms };

	return SEND(id.fd, RESOLVE_ROUTE, cmd, 0);
}

int ucm_connect(struct ucm_id id, const struct rdma_ucm_conn_param *param,
		const struct rdma_ucm_ece *ece)
{
	struct rdma_ucm_connect cmd = { .conn_param = *param, .id = id.handle };

	cmd.conn_param.valid = 1;
	if (ece)
		cmd.ece = *ece;
	return SEND(id.fd, CONNECT, cmd, 0);
}

int ucm_accept(struct ucm_id id, __u64 uid, const struct rdma_ucm_conn_param *param,
	       const struct rdma_ucm_ece *ece)
{
	struct rdma_ucm_accept cmd = { .uid = uid, .id = id.handle };

	if (param) {
		cmd.conn_param = *param;
		cmd.conn_param.valid = 1;
	}
	if (ece)
		cmd.ece = *ece;
	return SEND(id.fd, ACCEPT, cmd, 0);
}

int ucm_reject(struct ucm_id id, const void *data, __u8 len, __u8 reason)
{
	struct rdma_ucm_reject cmd = { .id = id.handle, .private_data_len = len, .reason = reason };

	if (len)
		memcpy(cmd.private_data, data, len);
	return SEND(id.fd, REJECT, cmd, 0);
}

int ucm_disconnect(struct ucm_id id)
{
	struct rdma_ucm_disconnect cmd = { .id = id.handle };

	return SEND(id.fd, DISCONNECT, cmd, 0);
}

int ucm_notify(struct ucm_id id, __u32 event)
{
	struct rdma_ucm_notify cmd = { .id = id.handle, .event = event };

	return SEND(id.fd, NOTIFY, cmd, 0);
}

int ucm_init_qp_attr(struct ucm_id id, __u32 qp_state, struct ib_uverbs_qp_attr *attr)
{
	struct rdma_ucm_init_qp_attr cmd = {
		.response = (uintptr_t)attr, .id = id.handle, .qp_state = qp_state,
	};

	return SEND(id.fd, INIT_QP_ATTR, cmd, sizeof(*attr));
}

int ucm_query_route(struct ucm_id id, struct rdma_ucm_query_route_resp *route)
{
	struct rdma_ucm_query cmd = { .response = (uintptr_t)route, .id = id.handle };

	return SEND(id.fd, QUERY_ROUTE, cmd, sizeof(*route));
}

int ucm_query(struct ucm_id id, __u32 option, void *response, size_t size)
{
	struct rdma_ucm_query cmd = {
		.response = (uintptr_t)response, .id = id.handle, .option = option,
	};

	return SEND(id.fd, QUERY, cmd, size);
}

int ucm_join(struct ucm_id id, const union ucm_addr *addr, __u16 flags, __u64 uid,
	     struct ucm_id *group)
{
	struct rdma_ucm_join_mcast cmd = {
		.response = (uintptr_t)&group->handle, .uid = uid, .id = id.handle,
		.addr_size = ucm_addr_size(addr), .join_flags = flags, .addr = addr->storage,
	};

	group->fd = id.fd;
	return SEND(id.fd, JOIN_MCAST, cmd, sizeof(group->handle));
}

int ucm_leave(struct ucm_id group, __u32 *events_reported)
{
	return release(group, RDMA_USER_CM_CMD_LEAVE_MCAST, events_reported);
}
