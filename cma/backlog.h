/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The members of a listener, and the requests that count against each. */
#ifndef CMA_BACKLOG_H
#define CMA_BACKLOG_H

#include "listener.h"

struct cma_member *cma_member_create(struct cma_id *id, int backlog);
void cma_member_put(struct cma_member *member);
void cma_member_join(struct cma_member *member);
void cma_member_leave(struct cma_member *member);

void cma_backlog_set(struct cma_member *member, u32 limit, bool until_answered);
u32 cma_backlog_limit(const struct cma_member *member);
u32 cma_backlog_used(const struct cma_member *member);

/*
 * Counts a request against the member whose turn it is, and returns that with
 * its id listening and under rdma_lock_handler(). The count, and a reference,
 * must go to cma_backlog_assign() or cma_backlog_cancel().
 *
 * The error is -ECONNREFUSED if no member is listening, and -ENOMEM if none has
 * room; either is recorded for @request. Without one, the request is an
 * inherited one, for which a limit gives way a little.
 */
struct cma_member *cma_backlog_admit(struct cma_listener *listener,
				     const struct cma_request *request);
void cma_backlog_cancel(struct cma_member *member);

/* For the locked id of a request. */
void cma_backlog_assign(struct cma_id *id, struct cma_member *member);
void cma_backlog_settle(struct cma_id *id, bool read, bool answered);
void cma_backlog_move(struct cma_id *id, enum cma_state to);

#endif /* CMA_BACKLOG_H */
