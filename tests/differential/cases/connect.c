// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Who reaches which listener, and the life of a connection. */
#include <sched.h>

#include "../suite/suite.h"

/* Connects a routed client, and prints whether the listener or the client hears first. */
static void try_connecting(struct end *client, struct end *listener)
{
	int ret = connect_with(client, 0);

	if (ret) {
		say("outcome", "connect gave %s", errno_name(ret));
		return;
	}
	if (first_to_hear(listener, client) == listener) {
		struct rdma_ucm_query_addr_resp addrs;
		struct end *server;

		SET_UP(server = request_at(listener);
		       did(server, "query", ucm_query(server->id, RDMA_USER_CM_QUERY_ADDR, &addrs,
						      sizeof(addrs))));
		say("outcome", "request at %s from %s", addr_text(&addrs.src_addr),
		    addr_text(&addrs.dst_addr));
		SET_UP(did(server, "accept", accept_with(server, 0));
		       finish_connecting(client, server));
	} else {
		take_event(client, 0);
		say("outcome", "%s", event_text(client));
	}
}

/* Like route_to(), but all that it prints is the step that failed. */
static bool try_routing(struct end *client, const char *src, const char *dst)
{
	const char *call = "resolve_addr";
	int ret = resolve_to(client, src, dst);

	if (!ret && take_event(client, PATIENCE_MS) && !client->event.resp.status) {
		call = "resolve_route";
		ret = ucm_resolve_route(client->id, PATIENCE_MS);
		if (!ret && take_event(client, PATIENCE_MS) && !client->event.resp.status)
			return true;
	}
	say("outcome", "%s gave %s", call, ret ? errno_name(ret) : event_text(client));
	return false;
}

static void try_reaching(struct end *listener, const char *src, const char *dst)
{
	struct end *client = user_end("client");

	if (try_routing(client, src, dst))
		try_connecting(client, listener);
}

/*
 * A packet that rxe cannot route breaks its QP1 for good, and siw's connect from
 * the loopback address can take two minutes to fail.
 */
static bool safe_to_connect(bool from_loopback, bool to_own)
{
	return bench.transport == IB || (!from_loopback && (to_own || bench.transport == IWARP));
}

static void loopback_matrix(const char *any, const char *loopback, const char *own)
{
	const char * const hosts[] = { any, loopback, own };
	const char * const sources[] = { NULL, any, loopback, own };

	for (__auto_type host = hosts; host < END(hosts); host++) {
		for (__auto_type dst = hosts; dst < END(hosts); dst++) {
			for (__auto_type src = sources; src < END(sources); src++) {
				struct end *listener;

				scene("listen on %s, %s to %s", *host, *src ?: "no source", *dst);
				listener = user_end("listener");
				SET_UP(listen_on(listener, *host));
				if (safe_to_connect(*src == loopback, *dst == own))
					try_reaching(listener, *src, *dst);
				else if (try_routing(user_end("client"), *src, *dst))
					say("outcome", "routed");
			}
		}
	}
}

CASE(connect_loopback_v4, ALL)
{
	loopback_matrix("0.0.0.0", "127.0.0.1", OWN4);
}

CASE(connect_loopback_v6, ALL)
{
	loopback_matrix("::", "::1", OWN6);
}

CASE(connect_loopback_ib, IB)
{
	loopback_matrix(IB_ANY, IB_LOOPBACK, IB_OWN);
}

CASE(connect_families, ALL)
{
	static const struct {
		const char *host;
		int afonly;
	} listeners[] = {
		{ "0.0.0.0", 1 }, { "0.0.0.0", 0 }, { "::", 1 }, { "::", 0 },
		{ SECOND4, 1 }, { OWN6, 0 }, { OWN_LINK, 0 },
	};
	static const char * const targets[] = { OWN4, SECOND4, OWN6, OWN_LINK };

	for (__auto_type on = listeners; on < END(listeners); on++) {
		for (__auto_type dst = targets; dst < END(targets); dst++) {
			struct end *listener;

			scene("listen on %s afonly=%d, to %s", on->host, on->afonly, *dst);
			listener = user_end("listener");
			SET_UP(did(listener, "afonly",
				   set_int(listener, RDMA_OPTION_ID_AFONLY, on->afonly));
			       listen_on(listener, on->host));
			try_reaching(listener, NULL, *dst);
		}
	}
}

CASE(connect_listeners_share_a_port, ALL)
{
	static const char * const hosts[] = { OWN4, SECOND4, "::" };
	static const char * const targets[] = { OWN4, SECOND4, OWN6 };
	struct end *listeners[COUNT(hosts)];

	scene("three listeners");
	for (unsigned int i = 0; i < COUNT(hosts); i++) {
		listeners[i] = user_end("listener");
		SET_UP(said("afonly", set_int(listeners[i], RDMA_OPTION_ID_AFONLY, 1)));
		listen_on(listeners[i], hosts[i]);
	}
	for (unsigned int i = 0; i < COUNT(hosts); i++)
		try_reaching(listeners[i], NULL, targets[i]);
	destroy(listeners[0]);
	try_reaching(listeners[1], NULL, OWN4);
	try_reaching(listeners[1], NULL, SECOND4);
}

CASE(connect_no_listener, ALL)
{
	struct end *end, *client;

	scene("nobody on the port");
	end = user_end("bystander");
	client = user_end("client");
	SET_UP(route_to(client, NULL, OWN4));
	try_connecting(client, end);
	listen_on(end, OWN4);
	try_connecting(client, end);

	scene("bound, not listening");
	end = user_end("bystander");
	SET_UP(did(end, "bind", bind_to(end, OWN4, scene_port)));
	try_reaching(end, NULL, OWN4);

	scene("listener destroyed");
	end = user_end("listener");
	SET_UP(listen_on(end, "0.0.0.0"); destroy(end));
	try_reaching(end, NULL, OWN4);

	scene("listener in another port space");
	end = end_of(USER, "listener", RDMA_PS_IB);
	if (listen_on(end, OWN4))
		try_reaching(end, NULL, OWN4);

	scene("listener in another namespace");
	client = user_end("client");
	SET_UP(route_to(client, NULL, OWN4));
	if (bench.transport == IWARP)
		return;
	if (unshare(CLONE_NEWNET))
		broken("unshare: %m");
	end = user_end("listener");
	listen_on(end, "0.0.0.0");
	try_connecting(client, end);
}

static void show_all(struct end *end)
{
	show_addresses(end);
	show_gids(end);
	show_route(end);
	show_paths(end);
}

CASE(connect_lifecycle, ALL)
{
	static const char * const hosts[] = { OWN4, OWN6 };

	for (__auto_type host = hosts; host < END(hosts); host++) {
		struct end *listener, *client, *server;

		scene("%s", *host);
		listener = user_end("listener");
		client = user_end("client");
		listen_on(listener, *host);
		route_to(client, NULL, *host);
		did(client, "connect", connect_with(client, 5));
		server = request_at(listener);
		show_all(server);
		did(server, "accept", accept_with(server, 6));
		finish_connecting(client, server);
		show_all(client);
		show_addresses(server);
		did(client, "disconnect", ucm_disconnect(client->id));
		await(server, UCM_DISCONNECTED);
		did(server, "disconnect", ucm_disconnect(server->id));
		await(client, UCM_DISCONNECTED);
		if (bench.transport != IWARP) {
			await(client, UCM_TIMEWAIT_EXIT);
			await(server, UCM_TIMEWAIT_EXIT);
		}
		settle();
		drain(client);
		drain(server);
		drain(listener);
		destroy(client);
		destroy(server);
		destroy(listener);
	}
}

static void end_connection(const char *how, bool by_server, bool by_destroying)
{
	struct end *actor, *peer;
	struct pair pair;

	scene("%s", how);
	pair = connected_pair(USER, USER);
	actor = by_server ? pair.server : pair.client;
	peer = by_server ? pair.client : pair.server;
	if (by_destroying)
		destroy(actor);
	else
		did(actor, "disconnect", ucm_disconnect(actor->id));
	await(peer, UCM_DISCONNECTED);
	if (by_destroying)
		return;
	if (bench.transport != IWARP) {
		settle();
		drain(actor);
	}
	destroy(peer);
	await(actor, UCM_DISCONNECTED);
	did(actor, "disconnect again", ucm_disconnect(actor->id));
	settle();
	drain(actor);
}

CASE(connect_endings, ALL)
{
	struct pair pair;

	end_connection("client disconnects", false, false);
	end_connection("server disconnects", true, false);
	end_connection("client is destroyed", false, true);
	end_connection("server is destroyed", true, true);

	scene("listener is destroyed");
	pair = connected_pair(USER, USER);
	destroy(pair.listener);
	settle();
	drain(pair.client);
	did(pair.client, "disconnect", ucm_disconnect(pair.client->id));
	await(pair.server, UCM_DISCONNECTED);

	scene("server's file is closed");
	pair = connected_pair(USER, USER);
	close_scene_file(pair.server->id.fd);
	await(pair.client, UCM_DISCONNECTED);
}
