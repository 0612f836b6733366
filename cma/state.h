/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The states of an id, and the moves between them. */
#ifndef CMA_STATE_H
#define CMA_STATE_H

#include <rdma/rdma_cm.h>

/* In the order of progress. From CMA_FAILED on, there is no connection to come. */
enum cma_state {
	CMA_IDLE,
	CMA_BOUND,
	CMA_LISTENING,
	CMA_ADDR_QUERY,
	CMA_ADDR_KNOWN,
	CMA_ROUTE_QUERY,
	CMA_ROUTE_KNOWN,
	CMA_CONNECTING,		/* our request is out */
	CMA_RESPONDED,		/* the peer accepted; we have yet to confirm */
	CMA_REQUESTED,		/* the peer's request is unanswered */
	CMA_ACCEPTING,		/* we accepted; the peer has yet to confirm */
	CMA_CONNECTED,
	CMA_FAILED,		/* refused by either side, or timed out */
	CMA_DISCONNECTED,
	CMA_REMOVED,		/* the consumer knows that the device is going */
	CMA_DYING,
	CMA_NR_STATES,
};

/* What cma_state_after() gives for an event that must be dropped. */
#define CMA_UNEXPECTED CMA_NR_STATES

bool cma_state_may_move(enum cma_state from, enum cma_state to);
enum cma_state cma_state_after(enum cma_state state,
			       enum rdma_cm_event_type event);
bool cma_state_hears_events(enum cma_state state);
bool cma_state_takes_advice(enum cma_state state);
u32 cma_state_phase(enum cma_state state);
const char *cma_state_name(enum cma_state state);

#endif /* CMA_STATE_H */
