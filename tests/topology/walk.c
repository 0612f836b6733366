// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * topology-walk rxe|siw NETNS SECONDS [FIRST_PORT RESOLVE_MS]
 *
 * Reads lines of "NAME ROLE LOCAL PEER", makes one connection for each between
 * this host and a scripted peer in the namespace NETNS, and prints how it ended.
 * A connection that has no outcome after SECONDS is "silent". The roles:
 *
 *   serve      listen on LOCAL
 *   serve-any  listen on the wildcard, while the peer dials LOCAL
 *   dial       connect to PEER from the source that the routes choose
 *   dial-from  connect to PEER from LOCAL
 *
 * A resolution that times out is repeated, unless RESOLVE_MS is given.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "peer.h"

#define FIRST_PORT 20000
/* Stock reports a cold neighbour on a veth only at the timeout, so that is short. */
#define RESOLVE_MS 50
#define REPEAT_MS 300

struct attempt {
	struct peer peer;
	bool names_local;
	struct rdma_cm_id *id;
	struct rdma_cm_id *child;
};

static struct rdma_event_channel *channel;
static int given_resolve_ms;

static union address parse_address(const char *text)
{
	union address address = {};

	if (inet_pton(AF_INET, text, &address.in.sin_addr) == 1)
		address.sa.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, text, &address.in6.sin6_addr) == 1)
		address.sa.sa_family = AF_INET6;
	else
		errx(1, "bad address %s", text);
	return address;
}

static const char *failure(const char *what, int status)
{
	static char text[80];

	snprintf(text, sizeof(text), "%s %d", what, status);
	return text;
}

/* Each step returns the outcome, or NULL if the attempt goes on. */
static const char *start_listening(struct attempt *attempt)
{
	union address local = { .sa.sa_family = attempt->peer.host.sa.sa_family };

	local = with_port(attempt->names_local ? attempt->peer.host : local, attempt->peer.port);
	if (rdma_bind_addr(attempt->id, &local.sa))
		return failure("rdma_bind_addr", -errno);
	return rdma_listen(attempt->id, 1) ? failure("rdma_listen", -errno) : NULL;
}

static const char *start_resolving(struct attempt *attempt)
{
	union address remote = with_port(attempt->peer.own, attempt->peer.port);
	struct sockaddr *local = attempt->names_local ? &attempt->peer.host.sa : NULL;

	if (rdma_resolve_addr(attempt->id, local, &remote.sa, given_resolve_ms ?: RESOLVE_MS))
		return failure("rdma_resolve_addr", -errno);
	return NULL;
}

static const char *shake_hands(struct rdma_cm_id *id, typeof(rdma_connect) *connect_or_accept)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 } };
	struct rdma_conn_param param = {};

	if (rdma_create_qp(id, NULL, &attr))
		return failure("rdma_create_qp", -errno);
	return connect_or_accept(id, &param) ? failure("handshake", -errno) : NULL;
}

static const char *handle_event(struct attempt *attempt)
{
	struct rdma_cm_event *pending, event;

	if (rdma_get_cm_event(channel, &pending))
		err(1, "rdma_get_cm_event");
	event = *pending;
	rdma_ack_cm_event(pending);

	if (event.event == RDMA_CM_EVENT_ADDR_ERROR && event.status == -ETIMEDOUT &&
	    !given_resolve_ms)
		return start_resolving(attempt);

	switch (event.event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return rdma_resolve_route(event.id, RESOLVE_MS) ?
		       failure("rdma_resolve_route", -errno) : NULL;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return shake_hands(event.id, rdma_connect);
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		attempt->child = event.id;
		return shake_hands(event.id, rdma_accept);
	case RDMA_CM_EVENT_ESTABLISHED:
		return "connected";
	default:
		return failure(rdma_event_str(event.event), event.status);
	}
}

static const char *await_outcome(struct attempt *attempt, int seconds)
{
	time_t deadline = time(NULL) + seconds;
	struct peer *peer = &attempt->peer;
	const char *outcome = NULL;

	while (!outcome) {
		struct pollfd fds[] = {
			{ .fd = channel->fd, .events = POLLIN },
			{ .fd = peer->events ? peer->fd : -1, .events = peer->events },
		};

		if (!poll(fds, 2, REPEAT_MS))
			peer_repeat(peer);
		else if (fds[0].revents)
			outcome = handle_event(attempt);
		else if (!peer_receive(peer))
			outcome = "refused";

		if (!outcome && time(NULL) > deadline)
			outcome = "silent";
	}
	return outcome;
}

static void destroy(struct rdma_cm_id *id)
{
	if (id && id->qp)
		rdma_destroy_qp(id);
	if (id)
		rdma_destroy_id(id);
}

static const char *try_connection(struct attempt *attempt, int seconds)
{
	const char *outcome;

	if (rdma_create_id(channel, &attempt->id, NULL, RDMA_PS_TCP))
		err(1, "rdma_create_id");

	outcome = attempt->peer.dials ? start_listening(attempt) : start_resolving(attempt);
	if (!outcome) {
		peer_start(&attempt->peer);
		outcome = await_outcome(attempt, seconds);
		close(attempt->peer.fd);
	}
	destroy(attempt->child);
	destroy(attempt->id);
	return outcome;
}

int main(int argc, char **argv)
{
	char name[64], role[64], local[64], remote[64];
	unsigned short port = FIRST_PORT;

	if (argc != 4 && argc != 6)
		errx(2, "usage: topology-walk rxe|siw NETNS SECONDS [FIRST_PORT RESOLVE_MS]");
	if (argc == 6) {
		port = atoi(argv[4]);
		given_resolve_ms = atoi(argv[5]);
	}
	peer_init(argv[2]);
	channel = rdma_create_event_channel();
	if (!channel)
		err(1, "rdma_create_event_channel");

	while (scanf("%63s %63s %63s %63s", name, role, local, remote) == 4) {
		struct attempt attempt = {
			.peer.iwarp = !strcmp(argv[1], "siw"),
			.peer.dials = !strncmp(role, "serve", strlen("serve")),
			.peer.own = parse_address(remote),
			.peer.host = parse_address(local),
			.peer.port = port++,
			.names_local = !strcmp(role, "serve") || !strcmp(role, "dial-from"),
		};

		printf("%s %s: %s\n", name, role, try_connection(&attempt, atoi(argv[3])));
	}
	return 0;
}
