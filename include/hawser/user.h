/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What rdma_cm.ko offers rdma_ucm.ko alone. cma/core/user.c has the kernel-doc. */
#ifndef HAWSER_USER_H
#define HAWSER_USER_H

#include <rdma/rdma_cm_hawser.h>

/*
 * What the handler of a program's request returns when it has itself recorded
 * why it cannot take the request. The request is dropped as by a full backlog.
 */
#define CMA_USER_DROP_REQUEST (-EAGAIN)

/* What a user can have only so many of. */
enum cma_user_limit {
	CMA_USER_IDS,
	CMA_USER_EVENTS,
	CMA_USER_MEMBERSHIPS,
	CMA_NR_USER_LIMITS,
};

int cma_user_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src, const struct sockaddr *dst,
			  unsigned long timeout_ms);
int cma_user_resolve_route(struct rdma_cm_id *id, unsigned long timeout_ms);
int cma_user_find_source(struct rdma_cm_id *id, struct hawser_source *source);

void cma_user_request_read(struct rdma_cm_id *request);
bool cma_user_request_requeue(struct rdma_cm_id *request,
			      void (*requeue)(struct rdma_cm_id *new_listener, void *context),
			      void *context);

int cma_user_lacks_device(struct rdma_cm_id *id);
int cma_user_over_limit(struct rdma_cm_id *id, enum cma_user_limit kind, u32 limit);
void cma_user_cgroup_full(struct rdma_cm_id *request);
void cma_user_command_failed(u32 command, int err);

#endif /* HAWSER_USER_H */
