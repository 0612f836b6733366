// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of states. Nothing here has side effects. */
#include <linux/bits.h>

#include "state.h"

/* The numbers that "rdma resource show cm_id" decodes. */
enum cma_phase {
	PHASE_NEW,
	PHASE_RESOLVING_ADDR,
	PHASE_ADDR_KNOWN,
	PHASE_RESOLVING_ROUTE,
	PHASE_ROUTE_KNOWN,
	PHASE_CONNECTION,
	PHASE_DISCONNECTED,
	PHASE_BOUND,
	PHASE_LISTENING,
	PHASE_DEVICE_GONE,
	PHASE_DESTROYING,
};

#define TO(state) BIT(CMA_##state)
#define TO_END (TO(REMOVED) | TO(DYING))

/* A move backwards undoes a call or a query that failed. */
static const struct {
	const char *name;
	enum cma_phase phase;
	u32 next;
} states[CMA_NR_STATES] = {
	[CMA_IDLE] = { "idle", PHASE_NEW,
		TO(BOUND) | TO(LISTENING) | TO(ADDR_QUERY) | TO(REQUESTED) | TO(DYING) },
	[CMA_BOUND] = { "bound", PHASE_BOUND,
		TO(LISTENING) | TO(ADDR_QUERY) | TO_END },
	[CMA_LISTENING] = { "listening", PHASE_LISTENING,
		TO(IDLE) | TO(BOUND) | TO_END },
	[CMA_ADDR_QUERY] = { "addr-query", PHASE_RESOLVING_ADDR,
		TO(BOUND) | TO(ADDR_KNOWN) | TO_END },
	[CMA_ADDR_KNOWN] = { "addr-known", PHASE_ADDR_KNOWN,
		TO(ROUTE_QUERY) | TO(ROUTE_KNOWN) | TO_END },
	[CMA_ROUTE_QUERY] = { "route-query", PHASE_RESOLVING_ROUTE,
		TO(ADDR_KNOWN) | TO(ROUTE_KNOWN) | TO_END },
	[CMA_ROUTE_KNOWN] = { "route-known", PHASE_ROUTE_KNOWN,
		TO(CONNECTING) | TO_END },
	[CMA_CONNECTING] = { "connecting", PHASE_CONNECTION,
		TO(ROUTE_KNOWN) | TO(RESPONDED) | TO(CONNECTED) | TO(FAILED) | TO_END },
	[CMA_RESPONDED] = { "responded", PHASE_CONNECTION,
		TO(CONNECTED) | TO(FAILED) | TO_END },
	[CMA_REQUESTED] = { "requested", PHASE_CONNECTION,
		TO(ACCEPTING) | TO(FAILED) | TO_END },
	[CMA_ACCEPTING] = { "accepting", PHASE_CONNECTION,
		TO(CONNECTED) | TO(FAILED) | TO(DISCONNECTED) | TO_END },
	[CMA_CONNECTED] = { "connected", PHASE_CONNECTION,
		TO(FAILED) | TO(DISCONNECTED) | TO_END },
	[CMA_FAILED] = { "failed", PHASE_CONNECTION, TO_END },
	[CMA_DISCONNECTED] = { "disconnected", PHASE_DISCONNECTED, TO_END },
	[CMA_REMOVED] = { "removed", PHASE_DEVICE_GONE, TO(DYING) },
	[CMA_DYING] = { "dying", PHASE_DESTROYING, 0 },
};

bool cma_state_may_move(enum cma_state from, enum cma_state to)
{
	return states[from].next & BIT(to);
}

/* Where an event reported by a transport leaves an id. */
enum cma_state cma_state_after(enum cma_state state,
			       enum rdma_cm_event_type event)
{
	enum cma_state next;

	switch (event) {
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		next = CMA_RESPONDED;
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		/* Only our own confirmation establishes it from there. */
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

bool cma_state_hears_events(enum cma_state state)
{
	return state != CMA_REMOVED && state != CMA_DYING;
}

/* News of a changed link address is of no use once the connection has ended. */
bool cma_state_takes_advice(enum cma_state state)
{
	return cma_state_hears_events(state) && state != CMA_FAILED &&
	       state != CMA_DISCONNECTED;
}

u32 cma_state_phase(enum cma_state state)
{
	return states[state].phase;
}

const char *cma_state_name(enum cma_state state)
{
	return states[state].name;
}
