// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The half that answers. It does what each request names, until one says to quit. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "selftest.h"

#define BACKLOG 128

struct server {
	struct adapter adapter;
	struct rdma_event_channel *channel;
	struct reply reply;
	struct rdma_cm_id *latest;	/* the connection that was accepted last */
	struct rdma_cm_id *lookup;	/* the last datagram lookup, whose QP awaits a datagram */
	struct rdma_cm_id *member;	/* of the group; its context is the request to answer */
	bool quit;
};

static struct rdma_cm_id *server_bind(struct server *server, const union address *address,
				      enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	if (rdma_create_id(server->channel, &id, NULL, space) ||
	    rdma_bind_addr(id, (struct sockaddr *)&address->sa))
		err(EXIT_SYSTEM, "cannot bind to port %u", ntohs(address->in.sin_port));
	return id;
}

/* Makes a QP whose first message lands in the lent buffer, behind a GRH if it is a datagram. */
static bool server_prepare(struct server *server, struct rdma_cm_id *id)
{
	const struct adapter *adapter = &server->adapter;
	struct ibv_sge sge = { (uintptr_t)adapter->buffer, BUFFER_SIZE, adapter->mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	return !adapter_create_qp(adapter, id) && !ibv_post_recv(id->qp, &wr, &bad);
}

static void server_forget(struct server *server, struct rdma_cm_id *id)
{
	if (id == server->latest)
		server->latest = NULL;
	if (id == server->lookup)
		server->lookup = NULL;
	if (id == server->member)
		server->member = NULL;
	adapter_destroy_id(id);
}

static void server_reject(struct server *server, struct rdma_cm_id *id, const char *text)
{
	rdma_reject(id, text, strlen(text) + 1);
	server_forget(server, id);
}

static void server_accept(struct server *server, struct rdma_cm_id *id)
{
	struct rdma_conn_param param = {
		.private_data = &server->reply, .private_data_len = sizeof(server->reply),
		.responder_resources = 1, .initiator_depth = 1, .rnr_retry_count = 7,
	};

	if (!server_prepare(server, id) || rdma_accept(id, &param)) {
		warn("cannot accept");
		server_reject(server, id, "cannot accept");
	} else if (id->qp_type == IBV_QPT_RC) {
		server->latest = id;
	} else {
		if (server->lookup)
			server_forget(server, server->lookup);
		server->lookup = id;
	}
}

static void server_answer_join(struct server *server, const char *text)
{
	if (server->member->context)
		server_reject(server, server->member->context, text);
	server->member->context = NULL;
}

static void server_join(struct server *server, struct rdma_cm_id *request)
{
	union address group;

	if (server->member) {
		server_answer_join(server, "superseded");
		server_forget(server, server->member);
	}
	address_parse(GROUP, 0, &group);
	server->member = server_bind(server, &server->adapter.local, RDMA_PS_UDP);
	if (server_prepare(server, server->member) &&
	    !rdma_join_multicast(server->member, &group.sa, NULL))
		server->member->context = request;
	else
		server_reject(server, request, "cannot join");
}

static void server_take(struct server *server, struct rdma_cm_id *id, const struct request *request)
{
	if (memcmp(request->protocol, PROTOCOL, sizeof(PROTOCOL))) {
		server_reject(server, id, "this is " PROTOCOL);
		return;
	}

	switch (request->task) {
	case TASK_ACCEPT:
		server_accept(server, id);
		return;
	case TASK_ABANDON:
		server_forget(server, id);
		return;
	case TASK_JOIN:
		server_join(server, id);
		return;
	case TASK_HANG_UP:
		if (server->latest)
			rdma_disconnect(server->latest);
		break;
	case TASK_QUIT:
		server->quit = true;
		break;
	}
	server_reject(server, id, REFUSAL);
}

static void server_step(struct server *server)
{
	enum rdma_cm_event_type type;
	struct request request = {};
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	struct ibv_wc wc;

	if (rdma_get_cm_event(server->channel, &event))
		err(EXIT_SYSTEM, "cannot read an event");
	id = event->id;
	type = event->event;
	if (type == RDMA_CM_EVENT_CONNECT_REQUEST &&
	    event->param.conn.private_data_len >= sizeof(request))
		memcpy(&request, event->param.conn.private_data, sizeof(request));
	/* An id cannot be destroyed before its events are acknowledged. */
	rdma_ack_cm_event(event);

	switch (type) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		server_take(server, id, &request);
		break;
	case RDMA_CM_EVENT_MULTICAST_JOIN:
		server_answer_join(server, REFUSAL);
		break;
	case RDMA_CM_EVENT_MULTICAST_ERROR:
		server_answer_join(server, "cannot join");
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		rdma_disconnect(id);
		server_forget(server, id);
		break;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		server_forget(server, id);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		errx(EXIT_SYSTEM, "the device is being removed");
	default:
		break;
	}

	while (ibv_poll_cq(server->adapter.cq, 1, &wc) > 0)
		;
}

static void server_listen(struct server *server, const union address *local,
			  enum rdma_port_space space)
{
	if (rdma_listen(server_bind(server, local, space), BACKLOG))
		err(EXIT_SYSTEM, "cannot listen on port %u", ntohs(local->in.sin_port));
}

/* Writes a line to @ready_fd once it listens. */
void server_run(const union address *local, int ready_fd)
{
	struct server server = {};

	adapter_open(&server.adapter, local);
	server.reply.address = htobe64((uintptr_t)server.adapter.buffer);
	server.reply.rkey = htobe32(server.adapter.mr->rkey);
	report_summarize_host(&server.adapter, server.reply.host, sizeof(server.reply.host));

	server.channel = rdma_create_event_channel();
	if (!server.channel)
		err(EXIT_SYSTEM, "cannot open an event channel");
	server_listen(&server, local, RDMA_PS_TCP);
	if (!adapter_is_iwarp(&server.adapter))
		server_listen(&server, local, RDMA_PS_UDP);
	dprintf(ready_fd, "listening on port %u\n", ntohs(local->in.sin_port));

	while (!server.quit)
		server_step(&server);
}
