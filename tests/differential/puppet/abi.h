/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * /dev/hawser_puppet is a kernel consumer on strings. It takes the commands of
 * /dev/infiniband/rdma_cm that have a kernel call behind them, with none of that
 * device's own checks, and the commands below for what only a kernel consumer
 * can do.
 */
#ifndef PUPPET_ABI_H
#define PUPPET_ABI_H

#include <rdma/rdma_user_cm.h>

#define PUPPET_TEXT_SIZE 256

/* Each takes a struct puppet_call. */
enum puppet_command {
	PUPPET_REACT = 32,	/* event, enum puppet_reaction, its argument */
	PUPPET_CREATE_QP,
	PUPPET_DESTROY_QP,
	PUPPET_LEND_QP,		/* ifindex; answers with the number of a QP that has no id */
	PUPPET_QP_NUMBER,	/* answers with the number */
	PUPPET_QUERY_QP,	/* answers with a struct ib_uverbs_qp_attr */
	PUPPET_DESCRIBE,	/* answers with text */
	PUPPET_SET_MIN_RNR,	/* timer */
	PUPPET_SET_ACK_TIMEOUT,	/* timeout */
	PUPPET_NAME_EVENT,	/* event; answers with text */
	PUPPET_NAME_REJECT,	/* reason; answers with text */
	PUPPET_FREE_QP,		/* without telling the manager, as 9p and svcrdma do */
};

/* Each takes a struct puppet_dial, and gives ENOSYS on the stock manager. */
enum puppet_extension {
	PUPPET_BIND_TOWARD = 48,
	PUPPET_DIAL,		/* hawser_connect(), with a new QP and "dialled" as its data */
};

/* What the handler does at the next such event. A request's id inherits them. */
enum puppet_reaction {
	PUPPET_ONLY_REPORT,
	PUPPET_RETURN,		/* the value */
	PUPPET_DESTROY_OTHER,	/* its handle */
	PUPPET_RESOLVE_ROUTE,
	PUPPET_CONNECT,		/* with a new QP */
	PUPPET_ACCEPT,		/* with a new QP */
	PUPPET_REJECT,		/* the reason */
	PUPPET_DISCONNECT,
	PUPPET_LISTEN_ANEW,	/* on another id, which it destroys again */
};

struct puppet_call {
	__aligned_u64 response;
	__u32 id;
	__s32 arg[3];
};

struct puppet_dial {
	struct rdma_ucm_resolve_addr target;
	__u32 prepare_ms;	/* how long the hook sleeps */
	__s32 prepare_result;
};

struct puppet_event {
	struct rdma_ucm_event_resp resp;
	/* What the handler saw and did that the response has no field for. */
	char note[PUPPET_TEXT_SIZE];
};

#endif
