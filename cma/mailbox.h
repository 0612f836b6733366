/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Delivery of events to an id's handler. */
#ifndef CMA_MAILBOX_H
#define CMA_MAILBOX_H

#include "id.h"

/*
 * What can wait for an id, in the order of delivery. Each is a bit, with any
 * details kept where they arose, so posting never allocates and never fails.
 */
enum cma_mail {
	CMA_MAIL_ADDR,
	CMA_MAIL_SERVICE,
	CMA_MAIL_ROUTE,
	CMA_MAIL_GROUP,
	CMA_MAIL_END,
	CMA_MAIL_WATCHDOG,
	CMA_MAIL_DEADLINE,
	CMA_MAIL_NEXT_HOP,
	CMA_MAIL_FAILOVER,
	CMA_NR_EVENT_MAILS,
	CMA_MAIL_TEARDOWN = CMA_NR_EVENT_MAILS,
	CMA_MAIL_DRAINING,	/* no mail: says that new events need no work */
};

int cma_mailbox_queue_init(void);
void cma_mailbox_queue_exit(void);
void cma_mailbox_init(struct cma_id *id);
void cma_mailbox_post(struct cma_id *id, enum cma_mail mail);
void cma_mailbox_drain(struct cma_id *id);
int cma_call_handler(struct cma_id *id, struct rdma_cm_event *event);
void cma_deliver(struct cma_id *id, struct rdma_cm_event *event);

/*
 * For a call that has its answer at once. It locks the id with this guard, by
 * which a user id gets the event as the call ends, with no change of thread.
 */
void cma_mailbox_answer(struct cma_id *id, enum cma_mail mail);
void cma_mailbox_unlock(struct cma_id *id);
DEFINE_GUARD(cma_answering, struct cma_id *, cma_id_lock(_T), cma_mailbox_unlock(_T))

#endif /* CMA_MAILBOX_H */
