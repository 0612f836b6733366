// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The character device's own rules: lengths, pointers, handles and fields. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../suite/suite.h"

#define BAD_POINTER 8
#define NO_FIELD (-1)

#define COMMAND(name, type, handle, response, out) \
	{ #name, RDMA_USER_CM_CMD_##name, sizeof(struct rdma_ucm_##type), handle, response, out }
#define PLAIN(name, type) \
	COMMAND(name, type, offsetof(struct rdma_ucm_##type, id), NO_FIELD, 0)
#define ANSWERED(name, type, resp)						\
	COMMAND(name, type, offsetof(struct rdma_ucm_##type, id),		\
		offsetof(struct rdma_ucm_##type, response), sizeof(struct resp))

static const struct command {
	const char *name;
	__u32 number;
	int size, handle_at, response_at, out;
} commands[] = {
	ANSWERED(DESTROY_ID, destroy_id, rdma_ucm_destroy_id_resp),
	PLAIN(BIND_IP, bind_ip),
	PLAIN(RESOLVE_IP, resolve_ip),
	PLAIN(RESOLVE_ROUTE, resolve_route),
	ANSWERED(QUERY_ROUTE, query, rdma_ucm_query_route_resp),
	PLAIN(CONNECT, connect),
	PLAIN(LISTEN, listen),
	PLAIN(ACCEPT, accept),
	PLAIN(REJECT, reject),
	PLAIN(DISCONNECT, disconnect),
	ANSWERED(INIT_QP_ATTR, init_qp_attr, ib_uverbs_qp_attr),
	PLAIN(SET_OPTION, set_option),
	PLAIN(NOTIFY, notify),
	ANSWERED(JOIN_IP_MCAST, join_ip_mcast, rdma_ucm_create_id_resp),
	ANSWERED(QUERY, query, rdma_ucm_query_addr_resp),
	PLAIN(BIND, bind),
	PLAIN(RESOLVE_ADDR, resolve_addr),
	ANSWERED(JOIN_MCAST, join_mcast, rdma_ucm_create_id_resp),
};

static char answer[1024];

/* A body that is valid in all but its handle, so that only one thing is wrong. */
static const void *body_of(const struct command *command, __u32 handle)
{
	static union {
		char bytes[512];
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_addr resolve;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_set_option option;
		struct rdma_ucm_join_ip_mcast join_ip;
		struct rdma_ucm_join_mcast join;
	} body;
	union ucm_addr addr = at(OWN4, scene_port), group = at("239.1.2.3", 0);
	__u64 response = (uintptr_t)answer;

	memset(&body, 0, sizeof(body));
	switch (command->number) {
	case RDMA_USER_CM_CMD_BIND_IP:
		body.bind_ip.addr = addr.in6;
		break;
	case RDMA_USER_CM_CMD_BIND:
		body.bind.addr = addr.storage;
		body.bind.addr_size = sizeof(addr.in);
		break;
	case RDMA_USER_CM_CMD_RESOLVE_IP:
		body.resolve_ip.dst_addr = addr.in6;
		body.resolve_ip.timeout_ms = PATIENCE_MS;
		break;
	case RDMA_USER_CM_CMD_RESOLVE_ADDR:
		body.resolve.dst_addr = addr.storage;
		body.resolve.dst_size = sizeof(addr.in);
		body.resolve.timeout_ms = PATIENCE_MS;
		break;
	case RDMA_USER_CM_CMD_CONNECT:
		body.connect.conn_param.valid = 1;
		break;
	case RDMA_USER_CM_CMD_SET_OPTION:
		body.option.optval = response;
		body.option.optlen = 1;
		break;
	case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
		body.join_ip.addr = group.in6;
		break;
	case RDMA_USER_CM_CMD_JOIN_MCAST:
		body.join.addr = group.storage;
		body.join.addr_size = sizeof(group.in);
		break;
	}
	memcpy(body.bytes + command->handle_at, &handle, sizeof(handle));
	if (command->response_at != NO_FIELD)
		memcpy(body.bytes + command->response_at, &response, sizeof(response));
	return &body;
}

static int send_whole(int fd, const struct command *command, __u32 handle, int out)
{
	return ucm_command(fd, command->number, body_of(command, handle), command->size, out);
}

static int write_raw(int fd, const void *message, size_t len)
{
	return write(fd, message, len) < 0 ? -errno : 0;
}

CASE(commands_handles, ALL)
{
	for (__auto_type command = commands; command < END(commands); command++) {
		struct end *end;

		scene("%s", command->name);
		end = user_end("id");
		said("unknown handle", send_whole(end->id.fd, command, 0x7fffffff, command->out));
		said("another file's",
		     send_whole(scene_file(USER), command, end->id.handle, command->out));
		if (command->out)
			said("no room", send_whole(end->id.fd, command, end->id.handle, 3));
		said("on a new id", send_whole(end->id.fd, command, end->id.handle, command->out));
	}
}

/* The whole structure is in the buffer, but the header and the length deny it. */
CASE(commands_short, ALL)
{
	scene("four bytes of body");
	for (__auto_type command = commands; command < END(commands); command++) {
		struct end *end = user_end("id");
		struct {
			struct rdma_ucm_cmd_hdr header;
			char body[512];
		} message = { { command->number, command->size == 4 ? 3 : 4, command->out } };

		memcpy(message.body, body_of(command, 0x7fffffff), command->size);
		said(command->name,
		     write_raw(end->id.fd, &message, sizeof(message.header) + message.header.in));
	}
}

CASE(commands_framing, ALL)
{
	struct end *end = user_end("id");
	struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_query query;
		char extra[40];
	} message = {
		{ RDMA_USER_CM_CMD_QUERY, sizeof(message.query), sizeof(answer) },
		{ .response = (uintptr_t)answer, .id = end->id.handle },
	};
	int fd = end->id.fd, status;

	said("empty", write_raw(fd, &message, 0));
	said("part of a header", write_raw(fd, &message, 7));
	said("less than announced", write_raw(fd, &message, 23));
	say("more than announced", "%zd written", write(fd, &message, sizeof(message)));
	said("unreadable", write_raw(fd, (void *)(uintptr_t)(BAD_POINTER + !fd), 24));
	said("command 99", ucm_command(fd, 99, &message, 16, 0));
	said("command -1", ucm_command(fd, ~0U, &message, 16, 0));
	said("GET_OPTION", ucm_command(fd, RDMA_USER_CM_CMD_GET_OPTION, &message, 32, 0));
	said("read", read(fd, answer, 8) < 0 ? -errno : 0);
	said("seek", lseek(fd, 0, SEEK_SET) < 0 ? -errno : 0);

	fflush(stdout);
	if (!fork())
		_exit(-write_raw(fd, &message, sizeof(message)));
	wait(&status);
	said("from a child process", -WEXITSTATUS(status));
}

CASE(commands_create, ALL)
{
	struct rdma_ucm_create_id cmd = { .uid = 1, .response = BAD_POINTER, .ps = RDMA_PS_TCP };
	static const __u16 spaces[] = { 0, 1, RDMA_PS_IPOIB, RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB };
	static const __u8 types[] = { 0, 1, 2, 3, 4, 8, 9, 10, 200 };
	int fd = scene_file(USER);
	struct ucm_id id;

	for (__auto_type ps = spaces; ps < END(spaces); ps++)
		said(text("port space %#x", *ps), ucm_create(fd, *ps, UCM_QPT_RC, 1, &id));
	for (__auto_type type = types; type < END(types); type++)
		said(text("QP type %u", *type), ucm_create(fd, RDMA_PS_IB, *type, 1, &id));
	said("bad pointer", ucm_command(fd, RDMA_USER_CM_CMD_CREATE_ID, &cmd, sizeof(cmd), 4));
	said("no room", ucm_command(fd, RDMA_USER_CM_CMD_CREATE_ID, &cmd, sizeof(cmd), 3));
}

CASE(commands_address_fields, ALL)
{
	static const struct {
		const char *name;
		__u16 family, size, reserved;
	} flaws[] = {
		{ "family 0", 0, 16, 0 }, { "AF_UNIX", AF_UNIX, 16, 0 },
		{ "size 0", AF_INET, 0, 0 }, { "size of IPv6", AF_INET, 28, 0 },
		{ "reserved", AF_INET, 16, 1 }, { "AF_IB in IPv6's size", AF_IB, 28, 0 },
	};

	for (__auto_type flaw = flaws; flaw < END(flaws); flaw++) {
		struct rdma_ucm_resolve_addr resolve = { .timeout_ms = PATIENCE_MS };
		struct rdma_ucm_bind_ip bind_ip = {};
		struct rdma_ucm_bind bind = {};
		union ucm_addr addr = at(OWN4, 0);
		struct ucm_id id;

		scene("%s", flaw->name);
		id = user_end("id")->id;
		addr.sa.sa_family = flaw->family;
		bind.id = id.handle;
		bind.addr = addr.storage;
		bind.addr_size = flaw->size;
		bind.reserved = flaw->reserved;
		said("BIND", ucm_command(id.fd, RDMA_USER_CM_CMD_BIND, &bind, sizeof(bind), 0));
		resolve.id = id.handle;
		resolve.dst_addr = addr.storage;
		resolve.dst_size = flaw->size;
		resolve.reserved = flaw->reserved;
		said("RESOLVE_ADDR", ucm_command(id.fd, RDMA_USER_CM_CMD_RESOLVE_ADDR, &resolve,
						 sizeof(resolve), 0));
		bind_ip.id = id.handle;
		bind_ip.addr = addr.in6;
		said("BIND_IP",
		     ucm_command(id.fd, RDMA_USER_CM_CMD_BIND_IP, &bind_ip, sizeof(bind_ip), 0));
	}
}

CASE(commands_options, ALL)
{
	static const int lengths[] = { 0, 1, 4, 8, 72 };
	struct end *end = user_end("id");

	for (int level = 0; level < 3; level++) {
		for (int name = 0; name < 5; name++) {
			const char *results = "";

			for (__auto_type len = lengths; len < END(lengths); len++)
				results = text("%s %d:%s", results, *len,
					       errno_name(ucm_set_option(end->id, level, name,
									 answer, *len)));
			say(text("level %d option %d", level, name), "%s", results + 1);
		}
	}
	said("bad pointer", ucm_set_option(end->id, 0, 0, (void *)BAD_POINTER, 1));
}

/* Prints how much of the buffer a query wrote to. */
static void query_into(struct end *end, const char *name, __u32 command, __u32 option, int out)
{
	struct rdma_ucm_query cmd = { (uintptr_t)answer, end->id.handle, option };
	int ret, used = sizeof(answer);

	memset(answer, 0x5a, sizeof(answer));
	ret = ucm_command(end->id.fd, command, &cmd, sizeof(cmd), out);
	while (used && answer[used - 1] == 0x5a)
		used--;
	say(text("%s into %d", name, out), "%s, %d written", errno_name(ret), used);
}

CASE(commands_responses, ALL)
{
	static const int cuts[] = { -9, -8, 0, 8 };
	static const int path_room[] = { 7, 8, 79, 80, 200 };
	struct rdma_ucm_destroy_id release = { .response = BAD_POINTER };
	struct end *end;

	scene("routed id");
	end = routed_pair(USER, USER, RDMA_PS_TCP).client;
	for (__auto_type cut = cuts; cut < END(cuts); cut++) {
		int addr_size = sizeof(struct rdma_ucm_query_addr_resp) + *cut;

		query_into(end, "route", RDMA_USER_CM_CMD_QUERY_ROUTE, 0,
			   sizeof(struct rdma_ucm_query_route_resp) + *cut);
		query_into(end, "addr", RDMA_USER_CM_CMD_QUERY, RDMA_USER_CM_QUERY_ADDR, addr_size);
		query_into(end, "gid", RDMA_USER_CM_CMD_QUERY, RDMA_USER_CM_QUERY_GID, addr_size);
	}
	for (__auto_type room = path_room; room < END(path_room); room++)
		query_into(end, "path", RDMA_USER_CM_CMD_QUERY, RDMA_USER_CM_QUERY_PATH, *room);
	query_into(end, "option 9", RDMA_USER_CM_CMD_QUERY, 9, sizeof(answer));
	said("query, bad pointer", ucm_query(end->id, 0, (void *)BAD_POINTER, sizeof(answer)));
	said("attributes, bad pointer", ucm_init_qp_attr(end->id, 1, (void *)BAD_POINTER));

	release.id = end->id.handle;
	said("destroy, bad pointer",
	     ucm_command(end->id.fd, RDMA_USER_CM_CMD_DESTROY_ID, &release, sizeof(release), 4));
	said("destroy again", ucm_destroy(end->id, NULL));
}

/* Programs older than ECE send shorter structures. */
CASE(commands_without_ece, ALL)
{
	struct rdma_ucm_connect connect = { .ece = { 1, 2 } };
	struct rdma_ucm_accept accept = { .ece = { 3, 4 } };
	size_t size = offsetof(struct rdma_ucm_connect, ece);
	struct pair pair;

	scene("old structures");
	pair = routed_pair(USER, USER, RDMA_PS_TCP);
	connect.id = pair.client->id.handle;
	connect.conn_param = param_of(pair.client, 0);
	said("connect, not valid",
	     ucm_command(pair.client->id.fd, RDMA_USER_CM_CMD_CONNECT, &connect, size, 0));
	connect.conn_param.valid = 1;
	said("connect",
	     ucm_command(pair.client->id.fd, RDMA_USER_CM_CMD_CONNECT, &connect, size, 0));
	pair.server = request_at(pair.listener);
	accept.id = pair.server->id.handle;
	accept.uid = pair.server->uid;
	accept.conn_param = param_of(pair.server, 0);
	accept.conn_param.valid = 1;
	said("accept", ucm_command(pair.server->id.fd, RDMA_USER_CM_CMD_ACCEPT, &accept,
				   offsetof(struct rdma_ucm_accept, ece), 0));
	finish_connecting(pair.client, pair.server);
}
