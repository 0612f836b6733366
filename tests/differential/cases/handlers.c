// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a kernel consumer's handler may do and return, and destroying ids. */
#include <unistd.h>

#include "../suite/suite.h"

#define RETRY_MS 5

/* The id goes after its handler has returned, which is after the event is readable. */
static void await_port_release(unsigned int port)
{
	struct end *probe = user_end("successor");
	int ret, tries = PATIENCE_MS / RETRY_MS;

	while ((ret = bind_to(probe, OWN4, port)) && --tries)
		usleep(RETRY_MS * 1000);
	did(probe, "bind", ret);
}

static unsigned int bind_somewhere(struct end *end)
{
	unsigned int port = fresh_port();

	SET_UP(did(end, "bind", bind_to(end, OWN4, port)));
	return port;
}

static void fail_at(struct end *end, enum ucm_event_type event)
{
	react(end, event, PUPPET_RETURN, -EIO);
}

CASE(handler_fails_resolving, ALL)
{
	union ucm_addr silent = at(SILENT4, 7);
	unsigned int port;
	struct end *end;

	for (enum ucm_event_type event = 0; event <= UCM_ROUTE_RESOLVED; event++) {
		scene("%s", ucm_event_name(event));
		end = kernel_end("id");
		port = bind_somewhere(end);
		fail_at(end, event);
		react(end, UCM_ADDR_RESOLVED, event ? PUPPET_RESOLVE_ROUTE : PUPPET_RETURN, 1);
		did(end, "resolve_addr", event == UCM_ADDR_ERROR ?
		    ucm_resolve_addr(end->id, NULL, &silent, 50) : resolve_to(end, NULL, OWN4));
		if (event == UCM_ROUTE_RESOLVED)
			await(end, UCM_ADDR_RESOLVED);
		await(end, event);
		await_port_release(port);
		drain(end);
	}
}

CASE(handler_fails_request, ALL)
{
	static const int values[] = { -EIO, 1, -ENOMEM };

	for (__auto_type value = values; value < END(values); value++) {
		struct pair pair;

		scene("returns %s", errno_name(*value));
		pair = routed_pair(USER, KERNEL, RDMA_PS_TCP);
		react(pair.listener, UCM_CONNECT_REQUEST, PUPPET_RETURN, *value);
		did(pair.client, "connect", connect_with(pair.client, 0));
		request_at(pair.listener);
		if (*value == -ENOMEM && bench.transport != IWARP) {
			/* The request is sent again after about five seconds. */
			pair.server = request_at(pair.listener);
			did(pair.server, "accept", accept_with(pair.server, 0));
			finish_connecting(pair.client, pair.server);
			continue;
		}
		await(pair.client, UCM_REJECTED);
		pair.client = user_end("next client");
		SET_UP(route_to(pair.client, NULL, OWN4));
		did(pair.client, "connect", connect_with(pair.client, 0));
		request_at(pair.listener);
	}
}

/* Prints the events of @peer up to the one that ends its connection. */
static void await_ending(struct end *peer)
{
	do
		await_any(peer);
	while (peer->event.resp.event == UCM_ESTABLISHED);
}

CASE(handler_fails_connecting, ALL)
{
	struct pair pair;

	scene("client's ESTABLISHED");
	pair = requested_pair(KERNEL, USER, RDMA_PS_TCP);
	fail_at(pair.client, UCM_ESTABLISHED);
	did(pair.server, "accept", accept_with(pair.server, 0));
	await(pair.client, UCM_ESTABLISHED);
	await_ending(pair.server);
	drain(pair.client);

	scene("client's REJECTED");
	pair = requested_pair(KERNEL, USER, RDMA_PS_TCP);
	fail_at(pair.client, UCM_REJECTED);
	did(pair.server, "reject", reject_with(pair.server, 0, 0));
	await(pair.client, UCM_REJECTED);
	settle();
	drain(pair.client);

	scene("server's DISCONNECTED");
	pair = connected_pair(USER, KERNEL);
	fail_at(pair.server, UCM_DISCONNECTED);
	did(pair.client, "disconnect", ucm_disconnect(pair.client->id));
	await(pair.server, UCM_DISCONNECTED);
	await(pair.client, UCM_DISCONNECTED);
	drain(pair.server);
}

CASE(handler_fails_ib_cm, IB_CM)
{
	union ucm_addr address = at("239.1.2.3", 0);
	struct ucm_id group;
	struct pair pair;
	struct end *end;

	scene("CONNECT_RESPONSE");
	pair = routed_pair(KERNEL, USER, RDMA_PS_TCP);
	fail_at(pair.client, UCM_CONNECT_RESPONSE);
	SET_UP(did(pair.client, "connect", connect_with(pair.client, 0));
	       pair.server = request_at(pair.listener);
	       did(pair.server, "accept", accept_with(pair.server, 0)));
	await(pair.client, UCM_CONNECT_RESPONSE);
	await(pair.server, UCM_REJECTED);

	scene("server's ESTABLISHED");
	pair = requested_pair(USER, KERNEL, RDMA_PS_TCP);
	fail_at(pair.server, UCM_ESTABLISHED);
	did(pair.server, "accept", accept_with(pair.server, 0));
	finish_connecting(pair.client, pair.server);
	await(pair.client, UCM_DISCONNECTED);

	scene("TIMEWAIT_EXIT");
	pair = connected_pair(USER, KERNEL);
	react(pair.server, UCM_DISCONNECTED, PUPPET_DISCONNECT, 0);
	fail_at(pair.server, UCM_TIMEWAIT_EXIT);
	did(pair.client, "disconnect", ucm_disconnect(pair.client->id));
	await(pair.server, UCM_DISCONNECTED);
	await(pair.server, UCM_TIMEWAIT_EXIT);

	for (int accept = 0; accept < 2; accept++) {
		scene("datagram client's %s", accept ? "ESTABLISHED" : "UNREACHABLE");
		pair = requested_pair(KERNEL, USER, RDMA_PS_UDP);
		fail_at(pair.client, accept ? UCM_ESTABLISHED : UCM_UNREACHABLE);
		did(pair.server, "answer",
		    accept ? accept_with(pair.server, 0) : reject_with(pair.server, 0, 0));
		await_any(pair.client);
	}

	scene("MULTICAST_JOIN");
	/* Stock ignores the value too, but with a kernel warning. */
	if (bench.stock) {
		say("the id", NOT_TRIED);
		return;
	}
	end = end_of(KERNEL, "id", RDMA_PS_UDP);
	bind_somewhere(end);
	fail_at(end, UCM_MULTICAST_JOIN);
	SET_UP(did(end, "join", ucm_join(end->id, &address, 0, end->uid, &group));
	       await(end, UCM_MULTICAST_JOIN);
	       settle();
	       did(end, "leave", ucm_leave(group, NULL));
	       destroy(end));
	say("the id", "lives on");
}

CASE(handler_does_everything, ALL)
{
	struct end *listener, *client, *server;

	scene("connects and disconnects");
	listener = kernel_end("listener");
	client = kernel_end("client");
	react(listener, UCM_CONNECT_REQUEST, PUPPET_ACCEPT, 0);
	if (bench.transport != IWARP)
		react(listener, UCM_ESTABLISHED, PUPPET_LISTEN_ANEW, 0);
	react(listener, UCM_DISCONNECTED, PUPPET_DISCONNECT, 0);
	react(client, UCM_ADDR_RESOLVED, PUPPET_RESOLVE_ROUTE, 0);
	react(client, UCM_ROUTE_RESOLVED, PUPPET_CONNECT, 0);
	SET_UP(listen_on(listener, "0.0.0.0"));
	did(client, "resolve_addr", resolve_to(client, NULL, OWN4));
	await(client, UCM_ADDR_RESOLVED);
	await(client, UCM_ROUTE_RESOLVED);
	server = request_at(listener);
	await(server, UCM_ESTABLISHED);
	await(client, UCM_ESTABLISHED);
	did(client, "disconnect", ucm_disconnect(client->id));
	await(server, UCM_DISCONNECTED);
	await(client, UCM_DISCONNECTED);
}

CASE(handler_answers, ALL)
{
	struct pair pair;

	scene("rejects");
	pair = routed_pair(USER, KERNEL, RDMA_PS_TCP);
	react(pair.listener, UCM_CONNECT_REQUEST, PUPPET_REJECT, 28);
	did(pair.client, "connect", connect_with(pair.client, 0));
	request_at(pair.listener);
	await(pair.client, UCM_REJECTED);

	scene("disconnects when established");
	pair = requested_pair(KERNEL, USER, RDMA_PS_TCP);
	react(pair.client, UCM_ESTABLISHED, PUPPET_DISCONNECT, 0);
	did(pair.server, "accept", accept_with(pair.server, 0));
	await(pair.client, UCM_ESTABLISHED);
	await_ending(pair.server);
}

CASE(handler_destroys_resolving, ALL)
{
	struct end *end, *victim;
	unsigned int port;

	scene("another id");
	end = kernel_end("id");
	victim = end_in(end->id.fd, "victim", RDMA_PS_TCP, UCM_QPT_RC);
	port = bind_somewhere(victim);
	SET_UP(did(victim, "resolve_addr", resolve_to(victim, NULL, SILENT4)));
	react(end, UCM_ADDR_RESOLVED, PUPPET_DESTROY_OTHER, victim->id.handle);
	did(end, "resolve_addr", resolve_to(end, NULL, OWN4));
	await(end, UCM_ADDR_RESOLVED);
	said("its port", bind_to(user_end("successor"), OWN4, port));
}

static void destroy_older_connection(struct pair pair)
{
	struct end *client = user_end("next client");

	react(pair.listener, UCM_CONNECT_REQUEST, PUPPET_DESTROY_OTHER, pair.server->id.handle);
	route_to(client, NULL, OWN4);
	did(client, "connect", connect_with(client, 0));
	request_at(pair.listener);
	await(pair.client, UCM_DISCONNECTED);
}

static void destroy_listener(struct pair pair)
{
	react(pair.server, UCM_DISCONNECTED, PUPPET_DESTROY_OTHER, pair.listener->id.handle);
	did(pair.client, "disconnect", ucm_disconnect(pair.client->id));
	await(pair.server, UCM_DISCONNECTED);
	said("binding its port", bind_to(user_end("successor"), OWN4, scene_port));
}

/* Stock's iw_cm can deadlock when a handler destroys another of its ids. */
CASE(handler_destroys_connected, ALL)
{
	for (int listener = 0; listener < 2; listener++) {
		scene("%s", listener ? "its listener" : "an older connection");
		if (bench.stock && bench.transport == IWARP) {
			say("outcome", NOT_TRIED);
			continue;
		}
		SET_UP((listener ? destroy_listener : destroy_older_connection)
		       (connected_pair(USER, KERNEL)));
		say("outcome", "destroyed");
	}
}

CASE(kernel_destroy_early, ALL)
{
	static const char * const stages[] = {
		"bound", "listening", "resolving", "resolved", "routing", "routed",
	};

	for (unsigned int stage = 0; stage < COUNT(stages); stage++) {
		struct end *end;

		scene("%s", stages[stage]);
		end = kernel_end("id");
		setting_up++;
		did(end, "bind", bind_to(end, OWN4, scene_port));
		if (stage == 1)
			did(end, "listen", ucm_listen(end->id, 1));
		if (stage >= 2)
			did(end, "resolve_addr",
			    resolve_to(end, NULL, stage == 2 ? SILENT4 : OWN4));
		if (stage >= 3)
			await(end, UCM_ADDR_RESOLVED);
		if (stage >= 4)
			did(end, "resolve_route", ucm_resolve_route(end->id, PATIENCE_MS));
		if (stage >= 5)
			await(end, UCM_ROUTE_RESOLVED);
		setting_up--;
		destroy(end);
		listen_on(user_end("successor"), OWN4);
	}
}

CASE(kernel_destroy_late, ALL)
{
	struct pair pair;

	scene("requested");
	pair = requested_pair(KERNEL, KERNEL, RDMA_PS_TCP);
	destroy(pair.server);
	await(pair.client, UCM_REJECTED);
	destroy(pair.client);

	for (int server = 0; server < 2; server++) {
		scene("established %s", server ? "server" : "client");
		pair = connected_pair(KERNEL, KERNEL);
		destroy(server ? pair.server : pair.client);
		await(server ? pair.client : pair.server, UCM_DISCONNECTED);
		destroy(server ? pair.client : pair.server);
	}
	if (bench.transport == IWARP)
		return;

	scene("connecting");
	pair = requested_pair(KERNEL, KERNEL, RDMA_PS_TCP);
	destroy(pair.client);
	await(pair.server, UCM_REJECTED);

	scene("accepting");
	pair = requested_pair(USER, KERNEL, RDMA_PS_TCP);
	SET_UP(did(pair.server, "accept", accept_with(pair.server, 0));
	       await(pair.client, UCM_CONNECT_RESPONSE));
	destroy(pair.server);
	await(pair.client, UCM_REJECTED);
}
