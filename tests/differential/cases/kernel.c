// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The kernel API's QPs and helper functions. */
#include <time.h>

#include "../suite/suite.h"

#define EVENT_QP_FATAL 1
#define EVENT_COMM_EST 4

static bool create_qp(struct end *end)
{
	return did(end, "create_qp", puppet(end, PUPPET_CREATE_QP, 0, NULL));
}

static void show_qps(struct pair pair)
{
	show_kernel_qp(pair.client);
	show_kernel_qp(pair.server);
}

CASE(kernel_connection, ALL)
{
	struct rdma_ucm_conn_param param;
	struct end *client, *server;
	struct pair pair;

	scene("from start to end");
	pair.listener = kernel_end("listener");
	client = kernel_end("client");
	pair.client = client;
	show_kernel_id(client);
	listen_on(pair.listener, OWN4);
	show_kernel_id(pair.listener);
	route_to(client, SECOND4, OWN4);
	show_kernel_id(client);
	create_qp(client);
	show_kernel_qp(client);

	/* The QP's own number and SRQ flag override these. */
	param = param_of(client, 7);
	param.qp_num = 0x777;
	param.srq = 1;
	param.responder_resources = 4;
	param.initiator_depth = 8;
	param.retry_count = 3;
	param.rnr_retry_count = 5;
	did(client, "connect", ucm_connect(client->id, &param, NULL));
	server = request_at(pair.listener);
	pair.server = server;
	show_kernel_id(server);
	create_qp(server);
	param.responder_resources = 8;
	param.initiator_depth = 2;
	param.rnr_retry_count = 1;
	did(server, "accept", ucm_accept(server->id, server->uid, &param, NULL));
	finish_connecting(client, server);
	show_qps(pair);
	show_kernel_id(client);

	did(client, "disconnect", ucm_disconnect(client->id));
	await(server, UCM_DISCONNECTED);
	if (bench.transport != IWARP)
		show_qps(pair);
	did(server, "disconnect", ucm_disconnect(server->id));
	await(client, UCM_DISCONNECTED);
	did(client, "destroy_qp", puppet(client, PUPPET_DESTROY_QP, 0, NULL));
	did(client, "disconnect without a QP", ucm_disconnect(client->id));
	destroy(client);
	destroy(server);
}

CASE(kernel_rejects, ALL)
{
	static const __u8 reasons[] = { 28, 35, 3 };
	struct pair pair;

	for (__auto_type reason = reasons; reason < END(reasons); reason++) {
		scene("reason %u", *reason);
		pair = requested_pair(KERNEL, KERNEL, RDMA_PS_TCP);
		did(pair.server, "reject", reject_with(pair.server, 5, *reason));
		await(pair.client, UCM_REJECTED);
		show_kernel_qp(pair.server);
	}
}

/* Either the server's QP or the client's refuses so many reads, if the provider checks. */
CASE(kernel_qp_refuses, ALL)
{
	for (int depth = 0; depth < 2; depth++) {
		struct rdma_ucm_conn_param param = {
			.initiator_depth = depth ? 255 : 0, .responder_resources = depth ? 0 : 255,
		};
		struct pair pair;

		scene("accept with too %s", depth ? "great a depth" : "many resources");
		pair = requested_pair(KERNEL, KERNEL, RDMA_PS_TCP);
		if (did(pair.server, "accept",
			ucm_accept(pair.server->id, pair.server->uid, &param, NULL)))
			await_any(pair.server);
		await_any(pair.client);
		show_kernel_qp(pair.server);
	}
}

CASE(kernel_qp_is_gone, IB_CM)
{
	struct pair pair;

	scene("before the response");
	pair = requested_pair(KERNEL, KERNEL, RDMA_PS_TCP);
	qp_number(pair.client);
	did(pair.client, "destroy_qp", puppet(pair.client, PUPPET_DESTROY_QP, 0, NULL));
	did(pair.server, "accept", accept_with(pair.server, 0));
	finish_connecting(pair.client, pair.server);

	scene("while established");
	pair = connected_pair(KERNEL, KERNEL);
	did(pair.client, "destroy_qp", puppet(pair.client, PUPPET_DESTROY_QP, 0, NULL));
	did(pair.client, "disconnect", ucm_disconnect(pair.client->id));
	await(pair.server, UCM_DISCONNECTED);
}

CASE(kernel_timers, IB_CM)
{
	struct pair pair;
	struct end *end;

	scene("both sides");
	pair = requested_pair(KERNEL, KERNEL, RDMA_PS_TCP);
	did(pair.client, "rnr timer 7", puppet(pair.client, PUPPET_SET_MIN_RNR, 7, NULL));
	did(pair.server, "rnr timer 31", puppet(pair.server, PUPPET_SET_MIN_RNR, 31, NULL));
	did(pair.server, "rnr timer 32", puppet(pair.server, PUPPET_SET_MIN_RNR, 32, NULL));
	did(pair.server, "ack timeout 9", puppet(pair.server, PUPPET_SET_ACK_TIMEOUT, 9, NULL));
	SET_UP(did(pair.server, "accept", accept_with(pair.server, 0));
	       finish_connecting(pair.client, pair.server));
	show_qps(pair);

	scene("XRC");
	end = end_in(scene_file(KERNEL), "initiator", RDMA_PS_IB, UCM_QPT_XRC_INI);
	did(end, "ack timeout", puppet(end, PUPPET_SET_ACK_TIMEOUT, 9, NULL));
	end = end_in(scene_file(KERNEL), "target", RDMA_PS_IB, UCM_QPT_XRC_TGT);
	did(end, "ack timeout", puppet(end, PUPPET_SET_ACK_TIMEOUT, 9, NULL));
	did(end, "rnr timer", puppet(end, PUPPET_SET_MIN_RNR, 9, NULL));
}

/* The client withholds its RTU, as if data had overtaken it. */
CASE(kernel_notify, IB_CM)
{
	struct pair pair;

	scene("first data before the RTU");
	pair = requested_pair(USER, KERNEL, RDMA_PS_TCP);
	did(pair.server, "notify too early", ucm_notify(pair.server->id, EVENT_COMM_EST));
	SET_UP(did(pair.server, "accept", accept_with(pair.server, 0));
	       await(pair.client, UCM_CONNECT_RESPONSE));
	did(pair.server, "notify of another event", ucm_notify(pair.server->id, EVENT_QP_FATAL));
	did(pair.server, "notify", ucm_notify(pair.server->id, EVENT_COMM_EST));
	await(pair.server, UCM_ESTABLISHED);
	did(pair.server, "notify again", ucm_notify(pair.server->id, EVENT_COMM_EST));
	did(pair.client, "accept", ucm_accept(pair.client->id, pair.client->uid, NULL, NULL));
	settle();
	drain(pair.server);
}

/* Unless the REP is cancelled, the destroy waits over a minute for its last retry. */
CASE(kernel_notify_then_destroy, IB_CM)
{
	struct pair pair;
	time_t start;

	scene("no RTU");
	if (bench.stock) {
		say("destroy", NOT_TRIED);
		return;
	}
	pair = requested_pair(USER, KERNEL, RDMA_PS_TCP);
	start = time(NULL);
	SET_UP(did(pair.server, "accept", accept_with(pair.server, 0));
	       did(pair.server, "notify", ucm_notify(pair.server->id, EVENT_COMM_EST));
	       did(pair.server, "disconnect", ucm_disconnect(pair.server->id));
	       destroy(pair.server));
	say("destroy", "%s", (time(NULL) - start) * 1000 < PATIENCE_MS ? "returns" : "waits");
}

CASE(kernel_names, ALL)
{
	static const int reasons[] = {
		0, 4, 8, 28, 99, -ECONNRESET, -ECONNREFUSED, -ETIMEDOUT, -1,
	};
	char name[PUPPET_TEXT_SIZE];
	struct end *end;

	scene("bound id");
	end = kernel_end("id");
	SET_UP(did(end, "bind", bind_to(end, OWN4, 0)));
	for (int i = -1; i <= UCM_EVENT_TYPES; i++) {
		/* Newer kernels have more events, which only we name. */
		int event = i < UCM_EVENT_TYPES ? i : 99;

		SET_UP(said("rdma_event_msg", puppet(end, PUPPET_NAME_EVENT, event, name)));
		say(text("event %d", event), "\"%s\"", name);
	}
	for (__auto_type reason = reasons; reason < END(reasons); reason++) {
		SET_UP(said("rdma_reject_msg", puppet(end, PUPPET_NAME_REJECT, *reason, name)));
		say(text("reject %d", *reason), "%s", name);
	}
}

/* The character device refuses these itself, so only here do they reach the manager. */
CASE(kernel_without_a_device, ALL)
{
	static const char * const hosts[] = { NULL, "0.0.0.0" };
	union ucm_addr unix_addr = { .sa.sa_family = AF_UNIX };
	struct end *end;

	for (__auto_type host = hosts; host < END(hosts); host++) {
		scene("%s", *host ? "bound to any" : "idle");
		end = kernel_end("id");
		if (*host)
			SET_UP(did(end, "bind", bind_to(end, *host, 0)));
		said("resolve_route", ucm_resolve_route(end->id, PATIENCE_MS));
		said("connect", connect_with(end, 0));
		said("accept", accept_with(end, 0));
		said("reject", reject_with(end, 0, 28));
		said("disconnect", ucm_disconnect(end->id));
		said("notify", ucm_notify(end->id, EVENT_COMM_EST));
	}
	scene("unknown family");
	said("bind", ucm_bind(kernel_end("id")->id, &unix_addr));
	said("resolve_addr", ucm_resolve_addr(kernel_end("id")->id, NULL, &unix_addr, 1));
}
