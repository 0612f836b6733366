// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What one side says, as the other side and the QP attributes show it. */
#include "../suite/suite.h"

/* The most that siw does not lose. */
#define SIW_DATA_MAX 251

CASE(params_data_in_request, ALL)
{
	static const unsigned int lengths[] = { 0, 1, 56, 57, SIW_DATA_MAX };

	for (__auto_type len = lengths; len < END(lengths); len++) {
		struct pair pair;

		scene("%u bytes", *len);
		pair = routed_pair(USER, USER, RDMA_PS_TCP);
		if (!did(pair.client, "connect", connect_with(pair.client, *len)))
			did(pair.client, "connect with less", connect_with(pair.client, 2));
		request_at(pair.listener);
	}
}

CASE(params_data_in_accept, ALL)
{
	static const unsigned int lengths[] = { 0, 1, 196, 197, SIW_DATA_MAX };

	for (__auto_type len = lengths; len < END(lengths); len++) {
		struct pair pair;

		scene("%u bytes", *len);
		pair = requested_pair(USER, USER, RDMA_PS_TCP);
		if (!did(pair.server, "accept", accept_with(pair.server, *len)))
			did(pair.server, "accept with less", accept_with(pair.server, 2));
		await_any(pair.client);
	}
}

CASE(params_data_in_reject, ALL)
{
	static const unsigned int lengths[] = { 0, 1, 148, 149, SIW_DATA_MAX };

	for (__auto_type len = lengths; len < END(lengths); len++) {
		struct pair pair;

		scene("%u bytes", *len);
		pair = requested_pair(USER, USER, RDMA_PS_TCP);
		if (!did(pair.server, "reject", reject_with(pair.server, *len, 0)))
			did(pair.server, "reject with less", reject_with(pair.server, 2, 0));
		await(pair.client, UCM_REJECTED);
	}
}

static void show_transitions(struct end *end)
{
	for (enum ucm_qp_state state = UCM_QPS_INIT; state <= UCM_QPS_RTS; state++)
		show_qp_attr(end, state);
}

static void show_psns(struct end *sender, struct end *receiver)
{
	struct ib_uverbs_qp_attr send, receive;

	SET_UP(did(sender, "init_qp_attr", ucm_init_qp_attr(sender->id, UCM_QPS_RTS, &send));
	       did(receiver, "init_qp_attr",
		   ucm_init_qp_attr(receiver->id, UCM_QPS_RTR, &receive)));
	say(text("%s PSN", sender->name), "%s, %s", send.sq_psn >> 24 ? "too wide" : "24 bits",
	    send.sq_psn == receive.rq_psn ? "as expected" : "not as expected");
}

struct offer {
	__u8 resources, depth, flow, retry, rnr, srq;
	struct rdma_ucm_ece ece;
};

static struct rdma_ucm_conn_param offered(struct end *end, const struct offer *offer)
{
	struct rdma_ucm_conn_param param = param_of(end, 0);

	param.responder_resources = offer->resources;
	param.initiator_depth = offer->depth;
	param.flow_control = offer->flow;
	param.retry_count = offer->retry;
	param.rnr_retry_count = offer->rnr;
	param.srq = offer->srq;
	/* The character device cuts the number to 24 bits. */
	param.qp_num |= 0xab000000;
	return param;
}

CASE(params_negotiated, ALL)
{
	static const struct {
		const char *name;
		struct offer client, server;
	} deals[] = {
		{ "zeros", {}, {} },
		{ "distinct", { 4, 3, 1, 5, 6, 1, { 0x123456, 0x89abcdef } },
		  { 3, 2, 0, 1, 2, 0, { 0x654321, 0x01020304 } } },
		{ "excessive", { 16, 16, 0, 200, 9, 0, { 0xff123456, 1 } },
		  { 32, 32, 1, 200, 9, 1, {} } },
	};

	for (__auto_type deal = deals; deal < END(deals); deal++) {
		struct rdma_ucm_conn_param param;
		struct end *client, *server;
		struct pair pair;

		scene("%s", deal->name);
		pair = routed_pair(USER, USER, RDMA_PS_TCP);
		client = pair.client;
		show_transitions(client);
		param = offered(client, &deal->client);
		did(client, "connect", ucm_connect(client->id, &param, &deal->client.ece));
		server = request_at(pair.listener);
		show_transitions(server);
		param = offered(server, &deal->server);
		did(server, "accept",
		    ucm_accept(server->id, server->uid, &param, &deal->server.ece));
		finish_connecting(client, server);
		show_transitions(client);
		show_transitions(server);
		if (bench.transport != IWARP) {
			show_psns(client, server);
			show_psns(server, client);
		}
	}
}

CASE(params_qp_states, ALL)
{
	struct pair pair;

	scene("established");
	pair = connected_pair(USER, USER);
	for (unsigned int state = UCM_QPS_RESET; state <= UCM_QPS_ERR + 1; state++)
		show_qp_attr(pair.client, state);
}

static void connect_with_option(int option, __u8 on_client, __u8 on_listener)
{
	struct end *listener = user_end("listener"), *client = user_end("client"), *server;

	setting_up++;
	if (on_listener)
		did(listener, "option", set_byte(listener, option, on_listener));
	if (on_client)
		did(client, "option", set_byte(client, option, on_client));
	listen_on(listener, "0.0.0.0");
	route_to(client, NULL, OWN4);
	did(client, "connect", connect_with(client, 0));
	server = request_at(listener);
	did(server, "accept", accept_with(server, 0));
	finish_connecting(client, server);
	setting_up--;
	show_route(client);
	show_route(server);
	show_transitions(client);
	show_transitions(server);
}

CASE(params_tos, ALL)
{
	scene("client 0x68");
	connect_with_option(RDMA_OPTION_ID_TOS, 0x68, 0);
	scene("listener 0x10");
	connect_with_option(RDMA_OPTION_ID_TOS, 0, 0x10);
}

CASE(params_ack_timeout, ALL)
{
	static const __u8 values[] = { 0, 31, 32, 255 };
	struct pair pair;
	struct end *end;

	scene("client 12");
	connect_with_option(RDMA_OPTION_ID_ACK_TIMEOUT, 12, 0);
	scene("listener 12");
	connect_with_option(RDMA_OPTION_ID_ACK_TIMEOUT, 0, 12);

	scene("on both when established");
	pair = connected_pair(USER, USER);
	did(pair.client, "set 0", set_byte(pair.client, RDMA_OPTION_ID_ACK_TIMEOUT, 0));
	did(pair.server, "set 21", set_byte(pair.server, RDMA_OPTION_ID_ACK_TIMEOUT, 21));
	show_qp_attr(pair.client, UCM_QPS_RTS);
	show_qp_attr(pair.server, UCM_QPS_RTS);

	scene("range");
	for (__auto_type value = values; value < END(values); value++)
		said(text("%u", *value),
		     set_byte(user_end("id"), RDMA_OPTION_ID_ACK_TIMEOUT, *value));
	end = end_of(USER, "datagram id", RDMA_PS_UDP);
	did(end, "set 12", set_byte(end, RDMA_OPTION_ID_ACK_TIMEOUT, 12));
}
