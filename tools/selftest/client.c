// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The exercises. Each passes, fails or is skipped, and reports what it saw in words
 * that hold no port, QP number or time, so that two runs can be compared.
 */
#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "selftest.h"

#define RESOLVE_MS	5000
#define DATA_SECONDS	20
#define MOST_IDS	3

/* An id with a channel of its own, and its last event. */
struct end {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *id;
	struct rdma_cm_event event;
	char data[256];
};

struct client {
	struct adapter adapter;
	union address peer;
	bool alone;
	struct reply reply;
	uint8_t round;			/* makes each pattern differ from the last */
	/* Of the running exercise: */
	const char *name;
	struct end ends[MOST_IDS];
	unsigned int nr_ends;
	char failure[256];
};

/* Returns false, so that a step can end with it. */
__attribute__((format(printf, 2, 3)))
static bool fail(struct client *client, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(client->failure, sizeof(client->failure), format, arguments);
	va_end(arguments);
	return false;
}

static bool called(struct client *client, const char *call, int result)
{
	return !result || fail(client, "%s: %s", call, strerror(result > 0 ? result : errno));
}

#define CALL(client, call, ...) called(client, #call, call(__VA_ARGS__))

static const char *event_name(enum rdma_cm_event_type type)
{
	return rdma_event_str(type) + strlen("RDMA_CM_EVENT_");
}

static bool expect(struct client *client, struct end *end, enum rdma_cm_event_type type)
{
	struct pollfd readable = { .fd = end->channel->fd, .events = POLLIN };
	const struct rdma_conn_param *param = &end->event.param.conn;
	struct rdma_cm_event *event;

	if (poll(&readable, 1, PATIENCE_MS) != 1)
		return fail(client, "no %s came", event_name(type));
	if (!CALL(client, rdma_get_cm_event, end->channel, &event))
		return false;

	end->event = *event;
	memset(end->data, 0, sizeof(end->data));
	/* A multicast event has the join's context where others have private data. */
	if (event->event != RDMA_CM_EVENT_MULTICAST_JOIN && param->private_data)
		memcpy(end->data, param->private_data, param->private_data_len);
	rdma_ack_cm_event(event);
	return end->event.event == type ||
	       fail(client, "%s with status %d came instead of %s", event_name(end->event.event),
		    end->event.status, event_name(type));
}

static void report_event(const struct client *client, const struct end *end)
{
	report_line("result", client->name, "%s, status %d, %u bytes of private data",
		    event_name(end->event.event), end->event.status,
		    end->event.param.conn.private_data_len);
}

static struct end *end_create(struct client *client, enum rdma_port_space space)
{
	struct end *end = &client->ends[client->nr_ends++];

	end->channel = rdma_create_event_channel();
	if (!end->channel || rdma_create_id(end->channel, &end->id, NULL, space))
		err(EXIT_SYSTEM, "cannot create an id");
	return end;
}

static bool end_request(struct client *client, struct end *end, const union address *peer,
			enum task task)
{
	struct request request;
	struct rdma_conn_param param = request_param(&request, task);

	return CALL(client, rdma_resolve_addr, end->id, &client->adapter.local.sa,
		    (struct sockaddr *)&peer->sa, RESOLVE_MS) &&
	       expect(client, end, RDMA_CM_EVENT_ADDR_RESOLVED) &&
	       CALL(client, rdma_resolve_route, end->id, RESOLVE_MS) &&
	       expect(client, end, RDMA_CM_EVENT_ROUTE_RESOLVED) &&
	       CALL(client, adapter_create_qp, &client->adapter, end->id) &&
	       CALL(client, rdma_connect, end->id, &param);
}

/* These two return NULL if they fail. */
static struct end *establish(struct client *client, enum rdma_port_space space)
{
	struct end *end = end_create(client, space);

	if (!end_request(client, end, &client->peer, TASK_ACCEPT) ||
	    !expect(client, end, RDMA_CM_EVENT_ESTABLISHED))
		return NULL;
	memcpy(&client->reply, end->data, sizeof(client->reply));
	return end;
}

static struct end *command(struct client *client, enum task task)
{
	struct end *end = end_create(client, RDMA_PS_TCP);

	if (!end_request(client, end, &client->peer, task) ||
	    !expect(client, end, RDMA_CM_EVENT_REJECTED))
		return NULL;
	return !strcmp(end->data, REFUSAL) ||
	       fail(client, "the reject has status %d and says \"%.40s\"", end->event.status,
		    end->data) ? end : NULL;
}

/* Writes and sends take the first half of the buffer, and reads fill the second. */
static bool transfer(struct client *client, struct end *end, struct ibv_send_wr wr, uint32_t len)
{
	const struct adapter *adapter = &client->adapter;
	size_t offset = wr.opcode == IBV_WR_RDMA_READ ? BUFFER_SIZE : 0;
	struct ibv_sge sge = { (uintptr_t)adapter->buffer + offset, len, adapter->mr->lkey };
	time_t deadline = time(NULL) + DATA_SECONDS;
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	if (!CALL(client, ibv_post_send, end->id->qp, &wr, &bad))
		return false;
	while (ibv_poll_cq(adapter->cq, 1, &wc) != 1 || wc.qp_num != end->id->qp->qp_num) {
		if (time(NULL) > deadline)
			return fail(client, "%u bytes were posted, but did not complete", len);
		usleep(100);
	}
	return wc.status == IBV_WC_SUCCESS ||
	       fail(client, "moving %u bytes failed: %s", len, ibv_wc_status_str(wc.status));
}

static struct ibv_send_wr connected_wr(const struct client *client, enum ibv_wr_opcode opcode,
				       size_t offset)
{
	return (struct ibv_send_wr){
		.opcode = opcode,
		.wr.rdma = { be64toh(client->reply.address) + offset, be32toh(client->reply.rkey) },
	};
}

static void new_pattern(struct client *client)
{
	client->round++;
	for (size_t i = 0; i < BUFFER_SIZE; i++)
		client->adapter.buffer[i] = client->round + i % 251;
}

static bool read_back(struct client *client, struct end *end, size_t offset, uint32_t len)
{
	uint8_t *buffer = client->adapter.buffer;

	return transfer(client, end, connected_wr(client, IBV_WR_RDMA_READ, offset), len) &&
	       (!memcmp(buffer, buffer + BUFFER_SIZE, len) ||
		fail(client, "%u bytes did not arrive as they were sent", len));
}

static bool round_trip(struct client *client, struct end *end, enum ibv_wr_opcode opcode,
		       uint32_t len)
{
	new_pattern(client);
	return transfer(client, end, connected_wr(client, opcode, 0), len) &&
	       read_back(client, end, 0, len);
}

/* Sends to where the last event of @from points, and reads the result back over @connection. */
static bool datagram_arrives(struct client *client, struct end *from, struct end *connection)
{
	struct rdma_ud_param *ud = &from->event.param.ud;
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_SEND,
		.wr.ud = { ibv_create_ah(client->adapter.pd, &ud->ah_attr), ud->qp_num, ud->qkey },
	};
	bool arrived = false;

	if (!wr.wr.ud.ah)
		return called(client, "ibv_create_ah", -1);
	new_pattern(client);
	/* A switch can take a while to learn of a group's member. */
	for (int tries = 0; tries < 50 && !arrived && transfer(client, from, wr, DATAGRAM_SIZE);
	     tries++) {
		usleep(100000);
		arrived = read_back(client, connection, GRH_SIZE, DATAGRAM_SIZE);
	}
	ibv_destroy_ah(wr.wr.ud.ah);
	return arrived;
}

static bool exercise_connect(struct client *client)
{
	struct end *end = establish(client, RDMA_PS_TCP);
	int mask = IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		   IBV_QP_RNR_RETRY | IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_QP_RD_ATOMIC |
		   IBV_QP_MAX_DEST_RD_ATOMIC;
	struct ibv_qp_attr attr = {};
	struct ibv_qp_init_attr init;

	if (!end || !CALL(client, ibv_query_qp, end->id->qp, &attr, mask, &init))
		return false;
	report_line("peer", "host", "%.*s", (int)sizeof(client->reply.host), client->reply.host);
	report_event(client, end);
	report_line("result", "qp",
		    "mtu %u, retries %u, rnr retries %u, rnr timer %u, reads %u and %u",
		    128 << attr.path_mtu, attr.retry_cnt, attr.rnr_retry, attr.min_rnr_timer,
		    attr.max_rd_atomic, attr.max_dest_rd_atomic);
	report_line("result", "ack-timeout", "%u", attr.timeout);
	return true;
}

static bool exercise_data(struct client *client)
{
	struct end *end = establish(client, RDMA_PS_TCP);

	return end && round_trip(client, end, IBV_WR_SEND, 9000) &&
	       round_trip(client, end, IBV_WR_RDMA_WRITE, 1) &&
	       round_trip(client, end, IBV_WR_RDMA_WRITE, BUFFER_SIZE);
}

static bool is_disconnected(struct client *client, struct end *end)
{
	if (!expect(client, end, RDMA_CM_EVENT_DISCONNECTED))
		return false;
	report_event(client, end);
	return true;
}

static bool exercise_disconnect(struct client *client)
{
	struct end *end = establish(client, RDMA_PS_TCP);

	return end && round_trip(client, end, IBV_WR_SEND, 64) &&
	       CALL(client, rdma_disconnect, end->id) && is_disconnected(client, end);
}

static bool exercise_peer_disconnect(struct client *client)
{
	struct end *end = establish(client, RDMA_PS_TCP);

	return end && round_trip(client, end, IBV_WR_SEND, 64) && command(client, TASK_HANG_UP) &&
	       is_disconnected(client, end);
}

static bool exercise_reject(struct client *client)
{
	struct end *end = command(client, TASK_REJECT);

	if (end)
		report_event(client, end);
	return end;
}

/* Which event tells of the refusal depends on the transport and the driver. */
static bool is_refused(struct client *client, const union address *peer, enum task task)
{
	struct end *end = end_create(client, RDMA_PS_TCP);

	/* siw connects inside the call. */
	if (!end_request(client, end, peer, task)) {
		if (errno != ECONNREFUSED)
			return false;
		report_line("result", client->name, "%s", client->failure);
		return true;
	}
	if (!expect(client, end, RDMA_CM_EVENT_REJECTED) &&
	    end->event.event != RDMA_CM_EVENT_CONNECT_ERROR)
		return false;
	report_event(client, end);
	return true;
}

static bool exercise_abandon(struct client *client)
{
	return is_refused(client, &client->peer, TASK_ABANDON);
}

static bool exercise_no_listener(struct client *client)
{
	union address next = address_with_port(&client->peer, ntohs(client->peer.in.sin_port) + 1);

	return is_refused(client, &next, TASK_REJECT);
}

static bool exercise_datagram(struct client *client)
{
	struct end *connection = establish(client, RDMA_PS_TCP);
	struct end *lookup = connection ? establish(client, RDMA_PS_UDP) : NULL;

	if (!lookup)
		return false;
	report_event(client, lookup);
	return datagram_arrives(client, lookup, connection);
}

static struct end *join(struct client *client, union address *group)
{
	struct end *end = end_create(client, RDMA_PS_UDP);

	address_parse(GROUP, 0, group);
	return CALL(client, rdma_bind_addr, end->id, &client->adapter.local.sa) &&
	       CALL(client, adapter_create_qp, &client->adapter, end->id) &&
	       CALL(client, rdma_join_multicast, end->id, &group->sa, NULL) &&
	       expect(client, end, RDMA_CM_EVENT_MULTICAST_JOIN) ? end : NULL;
}

static bool exercise_join(struct client *client)
{
	union address group;
	struct end *end = join(client, &group);

	if (!end)
		return false;
	report_line("result", client->name, "qp %#x, q_key %#x", end->event.param.ud.qp_num,
		    end->event.param.ud.qkey);
	report_line("result", "join-twice", "%s",
		    rdma_join_multicast(end->id, &group.sa, NULL) ? strerror(errno) : "accepted");
	return CALL(client, rdma_leave_multicast, end->id, &group.sa);
}

static bool exercise_multicast(struct client *client)
{
	struct end *connection = establish(client, RDMA_PS_TCP), *member;
	union address group;

	if (!connection || !command(client, TASK_JOIN))
		return false;
	member = join(client, &group);
	return member && datagram_arrives(client, member, connection) &&
	       CALL(client, rdma_leave_multicast, member->id, &group.sa);
}

static bool exercise_storm(struct client *client)
{
	const char *failure = storm_run(&client->adapter, &client->peer);

	return !failure || fail(client, "%s", failure);
}

static const char *without_datagrams(const struct client *client)
{
	return adapter_is_iwarp(&client->adapter) ? "iWARP has no datagrams" : NULL;
}

static const char *without_groups(const struct client *client)
{
	if (client->adapter.local.sa.sa_family != AF_INET)
		return "it needs an IPv4 address";
	return without_datagrams(client);
}

static const char *without_listeners(const struct client *client)
{
	return without_groups(client) ?:
	       client->alone ? "it needs a peer, as not every device loops a group back" : NULL;
}

static const struct exercise {
	const char *name;
	bool (*run)(struct client *client);
	const char *(*obstacle)(const struct client *client);
} exercises[] = {
	{ "connect", exercise_connect, NULL },
	{ "data", exercise_data, NULL },
	{ "disconnect", exercise_disconnect, NULL },
	{ "peer-disconnect", exercise_peer_disconnect, NULL },
	{ "reject", exercise_reject, NULL },
	{ "abandon", exercise_abandon, NULL },
	{ "no-listener", exercise_no_listener, NULL },
	{ "datagram", exercise_datagram, without_datagrams },
	{ "join", exercise_join, without_groups },
	{ "multicast", exercise_multicast, without_listeners },
	{ "storm", exercise_storm, NULL },
};

static void client_close_ends(struct client *client)
{
	while (client->nr_ends) {
		struct end *end = &client->ends[--client->nr_ends];

		adapter_destroy_id(end->id);
		rdma_destroy_event_channel(end->channel);
		*end = (struct end){};
	}
}

static bool client_try(struct client *client, const struct exercise *exercise)
{
	const char *obstacle = exercise->obstacle ? exercise->obstacle(client) : NULL;
	bool passed;

	if (obstacle) {
		report_line("check", exercise->name, "skipped, because %s", obstacle);
		return true;
	}
	client->name = exercise->name;
	passed = exercise->run(client);
	report_line("check", exercise->name, "%s%s", passed ? "passed" : "FAILED: ",
		    passed ? "" : client->failure);
	client_close_ends(client);
	return passed;
}

unsigned int client_run(const union address *local, const union address *peer, bool alone)
{
	struct client client = { .peer = *peer, .alone = alone };
	unsigned int failures = 0;

	adapter_open(&client.adapter, local);
	report_host(&client.adapter);
	/* Without a connection, each of the others would only wait to fail in the same way. */
	if (!client_try(&client, exercises))
		return 1;
	for (size_t i = 1; i < ARRAY_SIZE(exercises); i++)
		failures += !client_try(&client, &exercises[i]);
	command(&client, TASK_QUIT);
	client_close_ends(&client);
	return failures;
}
