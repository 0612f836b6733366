// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The steps that cases are made of. */
#include <arpa/inet.h>
#include <endian.h>
#include <poll.h>

#include "suite.h"

static struct in6_addr own_gid(void)
{
	FILE *file = fopen(text("/sys/class/infiniband/%s/ports/1/gids/0", bench.device), "r");
	char line[INET6_ADDRSTRLEN];
	struct in6_addr gid;

	if (!file || fscanf(file, "%45s", line) != 1 || inet_pton(AF_INET6, line, &gid) != 1)
		broken("cannot read the GID of %s", bench.device);
	fclose(file);
	return gid;
}

/* An AF_IB address is in the TCP port space, whose prefix a case may replace. */
union ucm_addr at(const char *host, unsigned int port)
{
	union ucm_addr addr;

	if (host[strlen(host) - 1] == '%')
		return ucm_ip(text("%s%s", host, bench.netdev), port);
	if (strncmp(host, "ib-", 3))
		return ucm_ip(host, port);

	memset(&addr, 0, sizeof(addr));
	addr.ib.family = AF_IB;
	addr.ib.pkey = 0xffff;
	addr.ib.sid = htobe64(RDMA_PS_TCP << 16 | port);
	addr.ib.sid_mask = ~0ULL;
	if (!strcmp(host, IB_OWN))
		addr.ib.gid = own_gid();
	else if (!strcmp(host, IB_LOOPBACK))
		addr.ib.gid = in6addr_loopback;
	return addr;
}

static void fill_data(__u8 *data, unsigned int len)
{
	for (unsigned int i = 0; i < len; i++)
		data[i] = i + 1;
}

struct rdma_ucm_conn_param param_of(struct end *end, unsigned int data_len)
{
	struct rdma_ucm_conn_param param = {
		.qp_num = qp_number(end),
		.private_data_len = data_len,
		.responder_resources = 1,
		.initiator_depth = 1,
	};

	fill_data(param.private_data, data_len);
	return param;
}

int set_int(struct end *end, int option, int value)
{
	return ucm_set_option(end->id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

int set_byte(struct end *end, int option, __u8 value)
{
	return ucm_set_option(end->id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

int bind_to(struct end *end, const char *host, unsigned int port)
{
	union ucm_addr addr = at(host, port);

	return ucm_bind(end->id, &addr);
}

int resolve_to(struct end *end, const char *src, const char *dst)
{
	union ucm_addr from = at(src ?: dst, 0), to = at(dst, scene_port);

	return ucm_resolve_addr(end->id, src ? &from : NULL, &to, PATIENCE_MS);
}

int connect_with(struct end *end, unsigned int data_len)
{
	struct rdma_ucm_conn_param param = param_of(end, data_len);

	return ucm_connect(end->id, &param, NULL);
}

int accept_with(struct end *end, unsigned int data_len)
{
	struct rdma_ucm_conn_param param = param_of(end, data_len);

	return ucm_accept(end->id, end->uid, &param, NULL);
}

int reject_with(struct end *end, unsigned int data_len, __u8 reason)
{
	__u8 data[RDMA_MAX_PRIVATE_DATA];

	fill_data(data, data_len);
	return ucm_reject(end->id, data, data_len, reason);
}

unsigned int port_of(struct end *end)
{
	struct rdma_ucm_query_addr_resp addrs;

	SET_UP(did(end, "query",
		   ucm_query(end->id, RDMA_USER_CM_QUERY_ADDR, &addrs, sizeof(addrs))));
	return ucm_addr_port((union ucm_addr *)&addrs.src_addr);
}

bool did(struct end *end, const char *call, int ret)
{
	return said(text("%s %s", end->name, call), ret);
}

/* TIMEWAIT_EXIT comes when a timer says so, and counts only where a case asks for it. */
static bool take_wanted(struct end *end, bool timewait, int timeout_ms)
{
	while (take_event(end, timeout_ms))
		if (timewait || end->event.resp.event != UCM_TIMEWAIT_EXIT)
			return true;
	return false;
}

bool await(struct end *end, enum ucm_event_type type)
{
	if (!take_wanted(end, type == UCM_TIMEWAIT_EXIT, PATIENCE_MS))
		broken("%s got no event", end->name);
	if (!setting_up)
		say(text("%s event", end->name), "%s", event_text(end));
	else if (end->event.resp.event != type)
		broken("%s got %s for %s", end->name, event_text(end), ucm_event_name(type));
	return end->event.resp.event == type;
}

void await_any(struct end *end)
{
	await(end, UCM_EVENT_TYPES);
}

/*
 * Sends a request and its reject through the same queues as whatever is under
 * way, so that afterwards an event that has not come is one that will not.
 */
void settle(void)
{
	unsigned int port = scene_port;
	struct pair barrier;

	scene_port = fresh_port();
	barrier = requested_pair(USER, USER, RDMA_PS_TCP);
	SET_UP(did(barrier.server, "reject", reject_with(barrier.server, 0, 0));
	       await(barrier.client, UCM_REJECTED));
	close_scene_file(barrier.listener->id.fd);
	close_scene_file(barrier.client->id.fd);
	scene_port = port;
}

/* Prints, on one line, the events that are waiting. Call settle() first. */
void drain(struct end *end)
{
	const char *events = NULL;

	while (take_wanted(end, false, 0))
		events = events ? text("%s, %s", events, event_text(end)) : event_text(end);
	say(text("%s further events", end->name), "%s", events ?: "none");
}

void await_readable(int fd)
{
	struct pollfd file = { .fd = fd, .events = POLLIN };

	if (poll(&file, 1, PATIENCE_MS) != 1)
		broken("the file did not become readable");
}

struct end *first_to_hear(struct end *listener, struct end *client)
{
	struct pollfd files[] = { { listener->id.fd, POLLIN, 0 }, { client->id.fd, POLLIN, 0 } };

	if (poll(files, COUNT(files), PATIENCE_MS) < 1)
		broken("neither side got an event");
	return files[0].revents ? listener : client;
}

void destroy(struct end *end)
{
	__u32 reported = end->events_read;
	int ret = ucm_destroy(end->id, &reported);

	if (ret || reported == end->events_read)
		did(end, "destroy", ret);
	else
		broken("%s read %u events, not %u", end->name, end->events_read, reported);
	end->gone = !ret;
}

bool listen_on(struct end *end, const char *host)
{
	end->passive = true;
	return did(end, "bind", bind_to(end, host, scene_port)) &&
	       did(end, "listen", ucm_listen(end->id, 8));
}

bool route_to(struct end *end, const char *src, const char *dst)
{
	return did(end, "resolve_addr", resolve_to(end, src, dst)) &&
	       await(end, UCM_ADDR_RESOLVED) &&
	       did(end, "resolve_route", ucm_resolve_route(end->id, PATIENCE_MS)) &&
	       await(end, UCM_ROUTE_RESOLVED);
}

struct end *request_at(struct end *listener)
{
	if (!await(listener, UCM_CONNECT_REQUEST))
		broken("%s got no request", listener->name);
	return listener->request;
}

/* Takes an accepted request to the point where both sides are established. */
bool finish_connecting(struct end *client, struct end *server)
{
	__u32 number;

	if (bench.transport == IWARP ||
	    (client->in_kernel && !puppet(client, PUPPET_QP_NUMBER, 0, &number)))
		return await(client, UCM_ESTABLISHED) && await(server, UCM_ESTABLISHED);
	return await(client, UCM_CONNECT_RESPONSE) &&
	       did(client, "accept", ucm_accept(client->id, client->uid, NULL, NULL)) &&
	       await(server, UCM_ESTABLISHED);
}

struct pair routed_pair(enum consumer client, enum consumer server, __u16 ps)
{
	struct pair pair = { end_of(server, "listener", ps), end_of(client, "client", ps), NULL };

	SET_UP(listen_on(pair.listener, OWN4); route_to(pair.client, NULL, OWN4));
	return pair;
}

/* An id in the kernel gets a QP of its own. */
struct pair requested_pair(enum consumer client, enum consumer server, __u16 ps)
{
	struct pair pair = routed_pair(client, server, ps);

	setting_up++;
	if (client == KERNEL)
		did(pair.client, "create_qp", puppet(pair.client, PUPPET_CREATE_QP, 0, NULL));
	did(pair.client, "connect", connect_with(pair.client, 0));
	pair.server = request_at(pair.listener);
	if (server == KERNEL)
		did(pair.server, "create_qp", puppet(pair.server, PUPPET_CREATE_QP, 0, NULL));
	setting_up--;
	return pair;
}

struct pair connected_pair(enum consumer client, enum consumer server)
{
	struct pair pair = requested_pair(client, server, RDMA_PS_TCP);

	SET_UP(did(pair.server, "accept", accept_with(pair.server, 0));
	       finish_connecting(pair.client, pair.server));
	return pair;
}
