/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Picks the reason for common failures of a locked id, and records it. */
#ifndef CMA_EXPLAIN_H
#define CMA_EXPLAIN_H

#include "record.h"

/* @call is the function that the consumer called. These return the errno. */
__cold int cma_wrong_state(struct cma_id *id, const char *call);
__cold int cma_bad_argument(struct cma_id *id, int err, const char *call);
__cold int cma_explain_errno(struct cma_id *id, int err, const char *call);
__cold int cma_explain_send(struct cma_id *id, int err, const char *call,
			    enum hawser_option limit, u8 data_len);

__cold void cma_explain_event(struct cma_id *id, const struct rdma_cm_event *event);
__cold void cma_explain_unanswered(struct cma_id *id);

/* @transport may be NULL. */
/* The IP stack says ENOBUFS when it cannot allocate a route, and ENFILE for a socket. */
static inline bool cma_errno_is_no_memory(int err)
{
	return err == -ENOMEM || err == -ENOBUFS || err == -ENFILE;
}

enum hawser_reason cma_reason_of_errno(const struct cma_transport *transport, int err);

#endif /* CMA_EXPLAIN_H */
