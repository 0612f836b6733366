// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of input against state. It takes no lock and sees no id. */
#include "states.h"
#include "wire.h"

#define DUPLICATE		{ .verdict = IBCM_DUPLICATE }
#define ANSWER(kind)		{ .verdict = IBCM_ANSWER, .answer = IBCM_##kind }
#define MOVE(state)		{ .verdict = IBCM_MOVE, .next = IB_CM_##state }
#define REPORT(state, type)	{ .verdict = IBCM_REPORT, .next = IB_CM_##state, \
				  .event = IB_CM_##type }

/* A cell that is left out is IBCM_REFUSE. */
static const struct ibcm_rule ibcm_rules[IBCM_INPUTS][IBCM_STATES] = {
	[IBCM_GOT_REQ] = {
		[IB_CM_REQ_RCVD]	= DUPLICATE,
		[IB_CM_MRA_REQ_SENT]	= ANSWER(MRA),
		/* The REP is repeated by its own timer. */
		[IB_CM_REP_SENT]	= DUPLICATE,
		[IB_CM_MRA_REP_RCVD]	= DUPLICATE,
		[IB_CM_ESTABLISHED]	= DUPLICATE,
		[IB_CM_DREQ_SENT]	= DUPLICATE,
		[IB_CM_DREQ_RCVD]	= DUPLICATE,
		/* These two answer only if a REJ is what ended the connection. */
		[IB_CM_TIMEWAIT]	= ANSWER(REJ),
		[IB_CM_IDLE]		= ANSWER(REJ),
	},
	[IBCM_GOT_MRA_OF_REQ] = {
		[IB_CM_REQ_SENT]	= REPORT(MRA_REQ_RCVD, MRA_RECEIVED),
		[IB_CM_MRA_REQ_RCVD]	= DUPLICATE,
	},
	[IBCM_GOT_MRA_OF_REP] = {
		[IB_CM_REP_SENT]	= REPORT(MRA_REP_RCVD, MRA_RECEIVED),
		[IB_CM_MRA_REP_RCVD]	= DUPLICATE,
	},
	[IBCM_GOT_REJ] = {
		[IB_CM_REQ_SENT]	= REPORT(IDLE, REJ_RECEIVED),
		[IB_CM_MRA_REQ_RCVD]	= REPORT(IDLE, REJ_RECEIVED),
		[IB_CM_REQ_RCVD]	= REPORT(IDLE, REJ_RECEIVED),
		[IB_CM_MRA_REQ_SENT]	= REPORT(IDLE, REJ_RECEIVED),
		[IB_CM_REP_SENT]	= REPORT(IDLE, REJ_RECEIVED),
		[IB_CM_MRA_REP_RCVD]	= REPORT(IDLE, REJ_RECEIVED),
		[IB_CM_REP_RCVD]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_MRA_REP_SENT]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_ESTABLISHED]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_DREQ_SENT]	= REPORT(TIMEWAIT, REJ_RECEIVED),
	},
	/* Packets of the older connection may still be on their way to the QP. */
	[IBCM_GOT_REJ_STALE] = {
		[IB_CM_REQ_SENT]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_MRA_REQ_RCVD]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_REQ_RCVD]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_MRA_REQ_SENT]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_REP_SENT]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_MRA_REP_RCVD]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_REP_RCVD]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_MRA_REP_SENT]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_ESTABLISHED]	= REPORT(TIMEWAIT, REJ_RECEIVED),
		[IB_CM_DREQ_SENT]	= REPORT(TIMEWAIT, REJ_RECEIVED),
	},
	[IBCM_GOT_REP] = {
		[IB_CM_REQ_SENT]	= REPORT(REP_RCVD, REP_RECEIVED),
		[IB_CM_MRA_REQ_RCVD]	= REPORT(REP_RCVD, REP_RECEIVED),
		[IB_CM_REP_RCVD]	= DUPLICATE,
		[IB_CM_MRA_REP_SENT]	= ANSWER(MRA),
		[IB_CM_ESTABLISHED]	= ANSWER(RTU),
		[IB_CM_REQ_RCVD]	= DUPLICATE,
		[IB_CM_MRA_REQ_SENT]	= DUPLICATE,
		[IB_CM_REP_SENT]	= DUPLICATE,
		[IB_CM_MRA_REP_RCVD]	= DUPLICATE,
		[IB_CM_DREQ_SENT]	= DUPLICATE,
		[IB_CM_DREQ_RCVD]	= DUPLICATE,
		[IB_CM_TIMEWAIT]	= DUPLICATE,
		[IB_CM_IDLE]		= DUPLICATE,
	},
	[IBCM_GOT_RTU] = {
		[IB_CM_REP_SENT]	= REPORT(ESTABLISHED, RTU_RECEIVED),
		[IB_CM_MRA_REP_RCVD]	= REPORT(ESTABLISHED, RTU_RECEIVED),
		[IB_CM_REQ_RCVD]	= DUPLICATE,
		[IB_CM_MRA_REQ_SENT]	= DUPLICATE,
		[IB_CM_REP_RCVD]	= DUPLICATE,
		[IB_CM_MRA_REP_SENT]	= DUPLICATE,
		[IB_CM_ESTABLISHED]	= DUPLICATE,
		[IB_CM_DREQ_SENT]	= DUPLICATE,
		[IB_CM_DREQ_RCVD]	= DUPLICATE,
		[IB_CM_TIMEWAIT]	= DUPLICATE,
		[IB_CM_IDLE]		= DUPLICATE,
	},
	[IBCM_GOT_DREQ] = {
		[IB_CM_REP_SENT]	= REPORT(DREQ_RCVD, DREQ_RECEIVED),
		[IB_CM_MRA_REP_RCVD]	= REPORT(DREQ_RCVD, DREQ_RECEIVED),
		[IB_CM_ESTABLISHED]	= REPORT(DREQ_RCVD, DREQ_RECEIVED),
		[IB_CM_DREQ_SENT]	= REPORT(DREQ_RCVD, DREQ_RECEIVED),
		[IB_CM_DREQ_RCVD]	= DUPLICATE,
		[IB_CM_TIMEWAIT]	= ANSWER(DREP),
		[IB_CM_IDLE]		= ANSWER(DREP),
	},
	[IBCM_GOT_DREP] = {
		[IB_CM_DREQ_SENT]	= REPORT(TIMEWAIT, DREP_RECEIVED),
		[IB_CM_DREQ_RCVD]	= REPORT(TIMEWAIT, DREP_RECEIVED),
	},
	[IBCM_GOT_SIDR_REQ] = {
		[IB_CM_SIDR_REQ_RCVD]	= DUPLICATE,
	},
	[IBCM_GOT_SIDR_REP] = {
		[IB_CM_SIDR_REQ_SENT]	= REPORT(IDLE, SIDR_REP_RECEIVED),
	},
	/* Nothing can answer a LAP with an APR, so a connection accepts only one. */
	[IBCM_GOT_LAP] = {
		[IB_CM_ESTABLISHED]	= REPORT(ESTABLISHED, LAP_RECEIVED),
	},

	[IBCM_TIMED_OUT] = {
		[IB_CM_REQ_SENT]	= REPORT(IDLE, REQ_ERROR),
		[IB_CM_MRA_REQ_RCVD]	= REPORT(IDLE, REQ_ERROR),
		[IB_CM_REP_SENT]	= REPORT(IDLE, REP_ERROR),
		[IB_CM_MRA_REP_RCVD]	= REPORT(IDLE, REP_ERROR),
		[IB_CM_DREQ_SENT]	= REPORT(TIMEWAIT, DREQ_ERROR),
		[IB_CM_SIDR_REQ_SENT]	= REPORT(IDLE, SIDR_REQ_ERROR),
		[IB_CM_TIMEWAIT]	= REPORT(IDLE, TIMEWAIT_EXIT),
	},

	[IBCM_DO_LISTEN] = {
		[IB_CM_IDLE]		= MOVE(LISTEN),
	},
	[IBCM_DO_REQ] = {
		[IB_CM_IDLE]		= MOVE(REQ_SENT),
	},
	[IBCM_DO_MRA] = {
		[IB_CM_REQ_RCVD]	= MOVE(MRA_REQ_SENT),
		[IB_CM_REP_RCVD]	= MOVE(MRA_REP_SENT),
		[IB_CM_ESTABLISHED]	= MOVE(ESTABLISHED),	/* of a LAP */
	},
	[IBCM_DO_REJ] = {
		[IB_CM_REQ_SENT]	= MOVE(IDLE),
		[IB_CM_MRA_REQ_RCVD]	= MOVE(IDLE),
		[IB_CM_REQ_RCVD]	= MOVE(IDLE),
		[IB_CM_MRA_REQ_SENT]	= MOVE(IDLE),
		[IB_CM_REP_RCVD]	= MOVE(IDLE),
		[IB_CM_MRA_REP_SENT]	= MOVE(IDLE),
		[IB_CM_REP_SENT]	= MOVE(TIMEWAIT),
		[IB_CM_MRA_REP_RCVD]	= MOVE(TIMEWAIT),
	},
	[IBCM_DO_REP] = {
		[IB_CM_REQ_RCVD]	= MOVE(REP_SENT),
		[IB_CM_MRA_REQ_SENT]	= MOVE(REP_SENT),
	},
	[IBCM_DO_RTU] = {
		[IB_CM_REP_RCVD]	= MOVE(ESTABLISHED),
		[IB_CM_MRA_REP_SENT]	= MOVE(ESTABLISHED),
	},
	[IBCM_DO_DREQ] = {
		[IB_CM_ESTABLISHED]	= MOVE(DREQ_SENT),
	},
	[IBCM_DO_DREP] = {
		[IB_CM_DREQ_RCVD]	= MOVE(TIMEWAIT),
	},
	[IBCM_DO_SIDR_REQ] = {
		[IB_CM_IDLE]		= MOVE(SIDR_REQ_SENT),
	},
	[IBCM_DO_SIDR_REP] = {
		[IB_CM_SIDR_REQ_RCVD]	= MOVE(IDLE),
	},
	[IBCM_DO_ESTABLISH] = {
		[IB_CM_REP_SENT]	= REPORT(ESTABLISHED, USER_ESTABLISHED),
		[IB_CM_MRA_REP_RCVD]	= REPORT(ESTABLISHED, USER_ESTABLISHED),
	},
};

const struct ibcm_rule *ibcm_rule(enum ibcm_input input, enum ib_cm_state state)
{
	return &ibcm_rules[input][state];
}

/* Whether an id in @state is repeating a message. */
bool ibcm_state_awaits_answer(enum ib_cm_state state)
{
	return state != IB_CM_TIMEWAIT && ibcm_rules[IBCM_TIMED_OUT][state].verdict != IBCM_REFUSE;
}

/* Until a request of ours is answered, the answer can be matched only by our own ID. */
bool ibcm_state_knows_remote_id(enum ib_cm_state state)
{
	return state != IB_CM_REQ_SENT && state != IB_CM_MRA_REQ_RCVD &&
	       state != IB_CM_SIDR_REQ_SENT;
}

bool ibcm_state_is_over(enum ib_cm_state state)
{
	return state == IB_CM_IDLE || state == IB_CM_TIMEWAIT;
}

/* Whether an id in @state knows what a QP needs in order to enter @qp_state. */
bool ibcm_state_has_qp_attr(enum ib_cm_state state, enum ib_qp_state qp_state)
{
	if (state < IB_CM_REQ_SENT || state > IB_CM_ESTABLISHED)
		return false;
	if (qp_state == IB_QPS_RTR || qp_state == IB_QPS_RTS)
		return ibcm_state_knows_remote_id(state);
	return qp_state == IB_QPS_INIT;
}

const char *ibcm_state_name(enum ib_cm_state state)
{
	static const char * const names[IBCM_STATES] = {
		[IB_CM_IDLE]		= "IDLE",
		[IB_CM_LISTEN]		= "LISTEN",
		[IB_CM_REQ_SENT]	= "REQ_SENT",
		[IB_CM_REQ_RCVD]	= "REQ_RCVD",
		[IB_CM_MRA_REQ_SENT]	= "MRA_REQ_SENT",
		[IB_CM_MRA_REQ_RCVD]	= "MRA_REQ_RCVD",
		[IB_CM_REP_SENT]	= "REP_SENT",
		[IB_CM_REP_RCVD]	= "REP_RCVD",
		[IB_CM_MRA_REP_SENT]	= "MRA_REP_SENT",
		[IB_CM_MRA_REP_RCVD]	= "MRA_REP_RCVD",
		[IB_CM_ESTABLISHED]	= "ESTABLISHED",
		[IB_CM_DREQ_SENT]	= "DREQ_SENT",
		[IB_CM_DREQ_RCVD]	= "DREQ_RCVD",
		[IB_CM_TIMEWAIT]	= "TIMEWAIT",
		[IB_CM_SIDR_REQ_SENT]	= "SIDR_REQ_SENT",
		[IB_CM_SIDR_REQ_RCVD]	= "SIDR_REQ_RCVD",
	};

	return names[state];
}
