// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every call of the character device, in every state of a connected-service id. */
#include "../suite/suite.h"

#define EVENT_COMM_EST 4

static struct end *idle(void)
{
	return user_end("id");
}

static struct end *bound(const char *host)
{
	struct end *end = idle();

	did(end, "bind", bind_to(end, host, scene_port));
	return end;
}

static struct end *bound_any(void)
{
	return bound("0.0.0.0");
}

static struct end *bound_own(void)
{
	return bound(OWN4);
}

static struct end *listening_any(void)
{
	struct end *end = idle();

	listen_on(end, "0.0.0.0");
	return end;
}

static struct end *listening_own(void)
{
	struct end *end = idle();

	listen_on(end, OWN4);
	return end;
}

/* The kernel gives up on the neighbour, but the id waits for its own timeout. */
static struct end *resolving(void)
{
	struct end *end = idle();

	did(end, "resolve_addr", resolve_to(end, NULL, SILENT4));
	return end;
}

static struct end *unresolved(void)
{
	struct end *end = idle();

	did(end, "resolve_addr", resolve_to(end, NULL, PLAIN4));
	await(end, UCM_ADDR_ERROR);
	return end;
}

static struct end *resolved(void)
{
	struct end *end = idle();

	did(end, "resolve_addr", resolve_to(end, NULL, OWN4));
	await(end, UCM_ADDR_RESOLVED);
	return end;
}

static struct end *routed(void)
{
	return routed_pair(USER, USER, RDMA_PS_TCP).client;
}

static struct end *connecting(void)
{
	return requested_pair(USER, USER, RDMA_PS_TCP).client;
}

static struct end *requested(void)
{
	return requested_pair(USER, USER, RDMA_PS_TCP).server;
}

static struct pair answered(bool accept)
{
	struct pair pair = requested_pair(USER, USER, RDMA_PS_TCP);

	did(pair.server, "answer",
	    accept ? accept_with(pair.server, 0) : reject_with(pair.server, 0, 0));
	await(pair.client, accept ? UCM_CONNECT_RESPONSE : UCM_REJECTED);
	return pair;
}

static struct end *accepting(void)
{
	return answered(true).server;
}

static struct end *responded(void)
{
	return answered(true).client;
}

static struct end *rejecting(void)
{
	return answered(false).server;
}

static struct end *rejected(void)
{
	return answered(false).client;
}

static struct end *established_client(void)
{
	return connected_pair(USER, USER).client;
}

static struct end *established_server(void)
{
	return connected_pair(USER, USER).server;
}

static struct pair hung_up(void)
{
	struct pair pair = connected_pair(USER, USER);

	did(pair.client, "disconnect", ucm_disconnect(pair.client->id));
	await(pair.server, UCM_DISCONNECTED);
	return pair;
}

static struct end *disconnecting(void)
{
	return hung_up().client;
}

static struct end *disconnected(void)
{
	return hung_up().server;
}

static const struct state {
	const char *name;
	struct end *(*enter)(void);
	enum transport transports;
} state_table[] = {
	{ "idle", idle, ALL },
	{ "bound to any", bound_any, ALL },
	{ "bound to own", bound_own, ALL },
	{ "listening on any", listening_any, ALL },
	{ "listening on own", listening_own, ALL },
	{ "resolving", resolving, ALL },
	{ "unresolved", unresolved, ALL },
	{ "resolved", resolved, ALL },
	{ "routed", routed, ALL },
	{ "connecting", connecting, ALL },
	{ "requested", requested, ALL },
	{ "accepting", accepting, IB_CM },
	{ "responded", responded, IB_CM },
	{ "rejecting", rejecting, ALL },
	{ "rejected", rejected, ALL },
	{ "established client", established_client, ALL },
	{ "established server", established_server, ALL },
	{ "disconnecting", disconnecting, IB_CM },
	{ "disconnected", disconnected, ALL },
};

enum call {
	BIND, LISTEN, RESOLVE_ADDR, RESOLVE_ROUTE, CONNECT, ACCEPT, ACCEPT_NULL, REJECT, DISCONNECT,
	NOTIFY, JOIN, REUSE_ON, REUSE_OFF, AFONLY, TOS, ACK_TIMEOUT, QP_INIT, QP_RTR, QP_RTS, CALLS
};

static const char * const call_names[CALLS] = {
	"bind", "listen", "resolve_addr", "resolve_route", "connect", "accept", "accept(NULL)",
	"reject", "disconnect", "notify", "join", "reuseaddr on", "reuseaddr off", "afonly", "tos",
	"ack timeout", "attributes for INIT", "attributes for RTR", "attributes for RTS",
};

static int make_call(struct end *end, enum call call)
{
	union ucm_addr group = at("239.1.2.3", 0);
	struct ib_uverbs_qp_attr attr;
	struct ucm_id membership;

	switch (call) {
	case BIND:
		return bind_to(end, OWN4, fresh_port());
	case LISTEN:
		return ucm_listen(end->id, 1);
	case RESOLVE_ADDR:
		return resolve_to(end, NULL, OWN4);
	case RESOLVE_ROUTE:
		return ucm_resolve_route(end->id, PATIENCE_MS);
	case CONNECT:
		return connect_with(end, 0);
	case ACCEPT:
		return accept_with(end, 0);
	case ACCEPT_NULL:
		return ucm_accept(end->id, end->uid, NULL, NULL);
	case REJECT:
		return reject_with(end, 0, 0);
	case DISCONNECT:
		return ucm_disconnect(end->id);
	case NOTIFY:
		return ucm_notify(end->id, EVENT_COMM_EST);
	case JOIN:
		return ucm_join(end->id, &group, 0, end->uid, &membership);
	case REUSE_ON:
	case REUSE_OFF:
		return set_int(end, RDMA_OPTION_ID_REUSEADDR, call == REUSE_ON);
	case AFONLY:
		return set_int(end, RDMA_OPTION_ID_AFONLY, 1);
	case TOS:
		return set_byte(end, RDMA_OPTION_ID_TOS, 8);
	case ACK_TIMEOUT:
		return set_byte(end, RDMA_OPTION_ID_ACK_TIMEOUT, 14);
	default:
		return ucm_init_qp_attr(end->id, UCM_QPS_INIT + call - QP_INIT, &attr);
	}
}

/* Calls that move no id to another state can share one. */
static bool needs_fresh_id(enum call call)
{
	return call <= JOIN;
}

/*
 * Stock's iWARP disconnect waits for the peer's answer. After an answer out of
 * turn, destroying the id takes stock over a minute, or on iWARP can hit a BUG().
 */
static bool unsafe_on_stock(const struct state *state, enum call call)
{
	if (call == DISCONNECT)
		return bench.transport == IWARP && state->enter == connecting;
	return (call == ACCEPT || call == ACCEPT_NULL || call == REJECT) &&
	       (state->enter == connecting || state->enter == accepting);
}

static struct rdma_ucm_query_addr_resp snapshot(struct end *end)
{
	struct rdma_ucm_query_addr_resp addrs = {};

	SET_UP(did(end, "query",
		   ucm_query(end->id, RDMA_USER_CM_QUERY_ADDR, &addrs, sizeof(addrs))));
	return addrs;
}

static void try_calls(const struct state *state)
{
	struct end *end = NULL;

	for (enum call call = 0; call < CALLS; call++) {
		struct rdma_ucm_query_addr_resp before, after;
		int ret;

		if (needs_fresh_id(call)) {
			scene("%s", state->name);
			SET_UP(end = state->enter());
		}
		if (bench.stock && unsafe_on_stock(state, call)) {
			say(call_names[call], NOT_TRIED);
			continue;
		}
		before = snapshot(end);
		ret = make_call(end, call);
		after = snapshot(end);
		say(call_names[call], "%s%s", errno_name(ret),
		    ret && memcmp(&before, &after, sizeof(after)) ? ", addresses changed" : "");
		/* See kernel_notify_then_destroy. */
		if (call == NOTIFY && !ret && state->enter == accepting)
			SET_UP(await(end, UCM_ESTABLISHED));
	}
}

CASE(states, ALL)
{
	for (__auto_type state = state_table; state < END(state_table); state++)
		if (state->transports & bench.transport)
			try_calls(state);
}
