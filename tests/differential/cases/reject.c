// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ways in which a request comes to nothing. */
#include "../suite/suite.h"

static struct pair requested(void)
{
	return requested_pair(USER, USER, RDMA_PS_TCP);
}

static struct pair responded(void)
{
	struct pair pair = requested();

	SET_UP(did(pair.server, "accept", accept_with(pair.server, 0));
	       await(pair.client, UCM_CONNECT_RESPONSE));
	return pair;
}

CASE(reject_reasons, ALL)
{
	static const __u8 reasons[] = { 0, 28, 35, 8, 255 };

	for (__auto_type reason = reasons; reason < END(reasons); reason++) {
		struct pair pair;

		scene("reason %u", *reason);
		pair = requested();
		if (!did(pair.server, "reject", reject_with(pair.server, 4, *reason)))
			did(pair.server, "reject properly", reject_with(pair.server, 4, 0));
		await(pair.client, UCM_REJECTED);
		settle();
		drain(pair.client);
		drain(pair.server);
	}
}

CASE(reject_by_destroying, ALL)
{
	struct pair pair;

	scene("unanswered request");
	pair = requested();
	destroy(pair.server);
	await(pair.client, UCM_REJECTED);

	scene("listener with an unread request");
	pair = routed_pair(USER, USER, RDMA_PS_TCP);
	did(pair.client, "connect", connect_with(pair.client, 0));
	await_readable(pair.listener->id.fd);
	destroy(pair.listener);
	await(pair.client, UCM_REJECTED);
	drain(pair.listener);

	scene("listener with a read request");
	pair = requested();
	destroy(pair.listener);
	did(pair.server, "accept", accept_with(pair.server, 0));
	finish_connecting(pair.client, pair.server);
}

CASE(reject_by_client, IB_CM)
{
	struct pair pair;

	scene("rejects the response");
	pair = responded();
	did(pair.client, "reject", reject_with(pair.client, 9, 0));
	await(pair.server, UCM_REJECTED);
	did(pair.client, "accept", ucm_accept(pair.client->id, pair.client->uid, NULL, NULL));
	settle();
	drain(pair.client);
	drain(pair.server);

	scene("is destroyed after the response");
	pair = responded();
	destroy(pair.client);
	await(pair.server, UCM_REJECTED);

	scene("is destroyed before the response");
	pair = requested_pair(USER, KERNEL, RDMA_PS_TCP);
	destroy(pair.client);
	await(pair.server, UCM_REJECTED);
	did(pair.server, "accept", accept_with(pair.server, 0));

	scene("is destroyed before the server has a uid");
	pair = requested();
	destroy(pair.client);
	settle();
	drain(pair.server);
	did(pair.server, "accept", accept_with(pair.server, 0));
	destroy(pair.server);
}

static int answer(struct end *end, unsigned int how)
{
	if (how == 0)
		return reject_with(end, 0, 0);
	return how == 1 ? accept_with(end, 0) : ucm_accept(end->id, end->uid, NULL, NULL);
}

/* Only the passive side may answer a request, and only once. See also states.c. */
CASE(reject_out_of_turn, IB_CM)
{
	static const char * const calls[] = { "reject", "accept", "accept(NULL)" };

	for (int by_server = 0; by_server < 2; by_server++) {
		for (unsigned int how = 0; how < COUNT(calls); how++) {
			struct pair pair;
			int ret;

			scene("%s", by_server ? "accepting server" : "connecting client");
			if (bench.stock) {
				say(calls[how], NOT_TRIED);
				continue;
			}
			setting_up++;
			pair = requested();
			if (by_server)
				did(pair.server, "accept", accept_with(pair.server, 0));
			ret = answer(by_server ? pair.server : pair.client, how);
			if (!by_server)
				did(pair.server, "accept", accept_with(pair.server, 0));
			finish_connecting(pair.client, pair.server);
			setting_up--;
			say(calls[how], "%s, and the connection completes", errno_name(ret));
		}
	}
}

/* The refused request is sent again after about five seconds. */
CASE(reject_backlog_overflow, IB_CM)
{
	struct end *listener, *clients[3];

	scene("backlog of two");
	listener = user_end("listener");
	SET_UP(did(listener, "bind", bind_to(listener, OWN4, scene_port));
	       did(listener, "listen", ucm_listen(listener->id, 2)));
	for (unsigned int i = 0; i < COUNT(clients); i++) {
		clients[i] = user_end("client");
		SET_UP(route_to(clients[i], NULL, OWN4));
	}
	for (unsigned int i = 0; i < COUNT(clients); i++) {
		did(clients[i], "connect", connect_with(clients[i], i + 1));
		settle();
	}
	drain(clients[2]);
	drain(listener);
	await(listener, UCM_CONNECT_REQUEST);
}

CASE(reject_backlog_overflow_iwarp, IWARP)
{
	struct end *listener, *first, *second;

	scene("backlog of one");
	listener = user_end("listener");
	first = user_end("first");
	second = user_end("second");
	listener->passive = true;
	SET_UP(did(listener, "bind", bind_to(listener, OWN4, scene_port));
	       did(listener, "listen", ucm_listen(listener->id, 1));
	       route_to(first, NULL, OWN4);
	       route_to(second, NULL, OWN4));
	did(first, "connect", connect_with(first, 1));
	await_readable(listener->id.fd);
	settle();
	did(second, "connect", connect_with(second, 2));
	await(second, UCM_REJECTED);
	drain(listener);
}
