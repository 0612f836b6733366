/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What rdma_cm.ko offers rdma_ucm.ko alone. Unlike a kernel id's, the handler of
 * a user id may run inside rdma_resolve_addr() and rdma_resolve_route().
 */
#ifndef HAWSER_USER_H
#define HAWSER_USER_H

#include <rdma/rdma_cm_hawser.h>

/* The peer asks again, so a flood of requests need not invoke the OOM killer. */
#define CMA_GFP_USER_REQUEST (GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN)

/* What a user can have only so many of. */
enum cma_user_limit {
	CMA_USER_IDS,
	CMA_USER_EVENTS,
	CMA_USER_MEMBERSHIPS,
	CMA_NR_USER_LIMITS,
};

/* The program has read the CONNECT_REQUEST that brought @request. */
void cma_user_request_read(struct rdma_cm_id *request);

/*
 * Gives an unread @request, whose listener is destroyed, to another of its
 * group. Unless there is none, @inherit runs as if it were that one's handler.
 */
bool cma_user_request_pass(struct rdma_cm_id *request,
			   void (*inherit)(struct rdma_cm_id *heir, void *context),
			   void *context);

/* Completes @source, of which only the destination is set. */
int cma_user_find_source(struct rdma_cm_id *id, struct hawser_source *source);

/* Records that a command needed a device, and @id has none. Returns -EINVAL. */
int cma_user_lacks_device(struct rdma_cm_id *id);

/* Records that @id, or without one the current task, met a limit. Returns -EDQUOT. */
int cma_user_over_limit(struct rdma_cm_id *id, enum cma_user_limit kind, u32 limit);

/* Records that a command of the current task never got as far as an id. */
void cma_user_command_failed(u32 command, int err);

#endif /* HAWSER_USER_H */
