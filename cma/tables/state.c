// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The states of an id, and the moves between them. */
#include <linux/bits.h>

#include "tables.h"

/* The numbers that "rdma resource show cm_id" decodes. */
enum cma_restrack_state {
	RES_NEW,
	RES_RESOLVING_ADDR,
	RES_ADDR_KNOWN,
	RES_RESOLVING_ROUTE,
	RES_ROUTE_KNOWN,
	RES_CONNECTION,
	RES_DISCONNECTED,
	RES_BOUND,
	RES_LISTENING,
	RES_DEVICE_GONE,
	RES_DESTROYING,
};

#define TO(state) BIT(CMA_##state)
#define TO_END (TO(REMOVED) | TO(DYING))

/* A move backwards undoes a call or a query that failed. */
static const struct {
	const char *name;
	enum cma_restrack_state restrack;
	u32 next;
} states[CMA_NR_STATES] = {
	[CMA_IDLE] = { "idle", RES_NEW,
		TO(BOUND) | TO(LISTENING) | TO(ADDR_QUERY) | TO(REQUESTED) | TO(DYING) },
	[CMA_BOUND] = { "bound", RES_BOUND,
		TO(LISTENING) | TO(ADDR_QUERY) | TO_END },
	[CMA_LISTENING] = { "listening", RES_LISTENING,
		TO(IDLE) | TO(BOUND) | TO_END },
	[CMA_ADDR_QUERY] = { "addr-query", RES_RESOLVING_ADDR,
		TO(BOUND) | TO(ADDR_KNOWN) | TO_END },
	[CMA_ADDR_KNOWN] = { "addr-known", RES_ADDR_KNOWN,
		TO(ROUTE_QUERY) | TO(ROUTE_KNOWN) | TO_END },
	[CMA_ROUTE_QUERY] = { "route-query", RES_RESOLVING_ROUTE,
		TO(ADDR_KNOWN) | TO(ROUTE_KNOWN) | TO_END },
	[CMA_ROUTE_KNOWN] = { "route-known", RES_ROUTE_KNOWN,
		TO(CONNECTING) | TO_END },
	[CMA_CONNECTING] = { "connecting", RES_CONNECTION,
		TO(ROUTE_KNOWN) | TO(RESPONDED) | TO(CONNECTED) | TO(FAILED) | TO_END },
	[CMA_RESPONDED] = { "responded", RES_CONNECTION,
		TO(CONNECTED) | TO(FAILED) | TO_END },
	[CMA_REQUESTED] = { "requested", RES_CONNECTION,
		TO(ACCEPTING) | TO(FAILED) | TO_END },
	[CMA_ACCEPTING] = { "accepting", RES_CONNECTION,
		TO(CONNECTED) | TO(FAILED) | TO(DISCONNECTED) | TO_END },
	[CMA_CONNECTED] = { "connected", RES_CONNECTION,
		TO(FAILED) | TO(DISCONNECTED) | TO_END },
	[CMA_FAILED] = { "failed", RES_CONNECTION, TO_END },
	[CMA_DISCONNECTED] = { "disconnected", RES_DISCONNECTED, TO_END },
	[CMA_REMOVED] = { "removed", RES_DEVICE_GONE, TO(DYING) },
	[CMA_DYING] = { "dying", RES_DESTROYING, 0 },
};

/**
 * cma_state_may_move() - ask the table whether a move is legal
 * @from: the state that an id has
 * @to: the state that it would get
 *
 * Return: true if it is.
 */
bool cma_state_may_move(enum cma_state from, enum cma_state to)
{
	return states[from].next & BIT(to);
}

/**
 * cma_state_after() - find where a transport's event leaves an id
 * @state: the id's state before the event
 * @event: an event of a connection
 *
 * Return: the next state, or %CMA_UNEXPECTED if the event must be dropped.
 */
enum cma_state cma_state_after(enum cma_state state,
			       enum rdma_cm_event_type event)
{
	enum cma_state next;

	switch (event) {
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		next = CMA_RESPONDED;
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		/* After a CONNECT_RESPONSE, only our confirmation establishes the connection. */
		if (state == CMA_RESPONDED)
			return CMA_UNEXPECTED;
		next = CMA_CONNECTED;
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_REJECTED:
		next = CMA_FAILED;
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		next = CMA_DISCONNECTED;
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return state == CMA_DISCONNECTED ? state : CMA_UNEXPECTED;
	default:
		return CMA_UNEXPECTED;
	}
	return cma_state_may_move(state, next) ? next : CMA_UNEXPECTED;
}

/**
 * cma_state_gets_events() - ask whether an id's handler may still be called
 * @state: the id's state
 *
 * Return: false once the id has had DEVICE_REMOVAL or has been destroyed.
 */
bool cma_state_gets_events(enum cma_state state)
{
	return state != CMA_REMOVED && state != CMA_DYING;
}

/**
 * cma_state_gets_advisory_events() - ask whether to report a changed link address
 * @state: the id's state
 *
 * Return: false once the connection has ended, when the report is of no use.
 */
bool cma_state_gets_advisory_events(enum cma_state state)
{
	return cma_state_gets_events(state) && state != CMA_FAILED &&
	       state != CMA_DISCONNECTED;
}

/**
 * cma_state_for_restrack() - translate a state for "rdma resource show cm_id"
 * @state: one of ours
 *
 * Return: the number that ib_core passes on to that tool.
 */
u32 cma_state_for_restrack(enum cma_state state)
{
	return states[state].restrack;
}

/**
 * cma_state_name() - name a state
 * @state: one of ours
 *
 * Return: the name that traces and the monitor show.
 */
const char *cma_state_name(enum cma_state state)
{
	return states[state].name;
}
