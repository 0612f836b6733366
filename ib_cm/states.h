/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What each message, call and timeout does to an id in each state. */
#ifndef IBCM_STATES_H
#define IBCM_STATES_H

#include <rdma/ib_cm.h>

#define IBCM_STATES (IB_CM_SIDR_REQ_RCVD + 1)

/*
 * The most events that can follow one request, sent or received, counting the
 * event of a received one. The KUnit suite derives it from the table.
 */
#define IBCM_LONGEST_LIFE 7

enum ibcm_input {
	/* From the peer. */
	IBCM_GOT_REQ,		/* a repeat: the first one makes the id */
	IBCM_GOT_MRA_OF_REQ,
	IBCM_GOT_MRA_OF_REP,
	IBCM_GOT_REJ,
	IBCM_GOT_REJ_STALE,
	IBCM_GOT_REP,
	IBCM_GOT_RTU,
	IBCM_GOT_DREQ,
	IBCM_GOT_DREP,
	IBCM_GOT_SIDR_REQ,	/* a repeat, likewise */
	IBCM_GOT_SIDR_REP,
	IBCM_GOT_LAP,

	/* The last repeat went unanswered, or timewait is over. */
	IBCM_TIMED_OUT,

	/* From the owner. */
	IBCM_DO_LISTEN,
	IBCM_DO_REQ,
	IBCM_DO_MRA,
	IBCM_DO_REJ,
	IBCM_DO_REP,
	IBCM_DO_RTU,
	IBCM_DO_DREQ,
	IBCM_DO_DREP,
	IBCM_DO_SIDR_REQ,
	IBCM_DO_SIDR_REP,
	IBCM_DO_ESTABLISH,

	IBCM_INPUTS
};

enum ibcm_verdict {
	IBCM_REFUSE,		/* a message is dropped; a call fails */
	IBCM_DUPLICATE,		/* a repeat that needs no answer */
	IBCM_ANSWER,		/* a repeat, whose answer may have been lost */
	IBCM_MOVE,
	IBCM_REPORT,		/* move, and tell the owner */
};

/**
 * struct ibcm_rule - one cell of the table
 * @verdict: an enum ibcm_verdict
 * @next: the new state, with IBCM_MOVE and IBCM_REPORT
 * @event: the owner's event, with IBCM_REPORT
 * @answer: the enum ibcm_kind to send, with IBCM_ANSWER
 */
struct ibcm_rule {
	u8 verdict;
	u8 next;
	u8 event;
	u8 answer;
};

const struct ibcm_rule *ibcm_rule(enum ibcm_input input, enum ib_cm_state state);
bool ibcm_state_awaits_answer(enum ib_cm_state state);
bool ibcm_state_knows_remote_id(enum ib_cm_state state);
bool ibcm_state_is_over(enum ib_cm_state state);
bool ibcm_state_has_qp_attr(enum ib_cm_state state, enum ib_qp_state qp_state);
const char *ibcm_state_name(enum ib_cm_state state);

#endif /* IBCM_STATES_H */
