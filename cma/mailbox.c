// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events reach an id's handler one at a time and in order. A source that cannot
 * wait for the handler posts to the id's mailbox. One that can drains the
 * mailbox, and then delivers in its own thread.
 */
#include <linux/export.h>

#include "connect.h"
#include "failover.h"
#include "mailbox.h"
#include "multicast.h"
#include "resolve.h"
#include "route.h"
#include "trace.h"

static struct workqueue_struct *mail_queue;

int cma_mailbox_queue_init(void)
{
	/*
	 * Storage reconnects through this queue to clean dirty pages, and a
	 * handler that connects on iWARP may keep its worker for minutes.
	 */
	mail_queue = alloc_workqueue("rdma_cm", WQ_UNBOUND | WQ_MEM_RECLAIM,
				     WQ_MAX_ACTIVE);
	return mail_queue ? 0 : -ENOMEM;
}

void cma_mailbox_queue_exit(void)
{
	destroy_workqueue(mail_queue);
}

/* Each runs under both mutexes, and says whether there is an event after all. */
static bool (*const openers[CMA_NR_EVENT_MAILS])(struct cma_id *id,
						 struct rdma_cm_event *event) = {
	[CMA_MAIL_ADDR] = cma_resolve_open_mail,
	[CMA_MAIL_ROUTE] = cma_route_open_mail,
	[CMA_MAIL_GROUP] = cma_multicast_open_mail,
	[CMA_MAIL_END] = cma_connect_open_mail,
	[CMA_MAIL_NEXT_HOP] = cma_next_hop_open_mail,
	[CMA_MAIL_FAILOVER] = cma_failover_open_mail,
};

int cma_call_handler(struct cma_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->handler_mutex);
	lockdep_assert_not_held(&id->state_mutex);

	trace_hawser_event(id, event);
	return id->ep.id.event_handler(&id->ep.id, event);
}

/* Calls the handler, and ends the id if that asks for it. */
void cma_deliver(struct cma_id *id, struct rdma_cm_event *event)
{
	if (!cma_call_handler(id, event))
		return;

	/* We may be inside a callback that teardown has to wait for. */
	cma_id_retire(id);
	cma_mailbox_post(id, CMA_MAIL_TEARDOWN);
}

static void mailbox_open(struct cma_id *id, enum cma_mail mail)
{
	struct rdma_cm_event event = {};

	scoped_guard(cma_id, id)
		if (!cma_state_hears_events(id->state) || !openers[mail](id, &event))
			return;

	if (mail == CMA_MAIL_GROUP)
		cma_multicast_deliver(id, &event);
	else
		cma_deliver(id, &event);
}

void cma_mailbox_drain(struct cma_id *id)
{
	lockdep_assert_held(&id->handler_mutex);

	for (;;) {
		unsigned long mail = find_first_bit(&id->mail, CMA_NR_EVENT_MAILS);

		if (mail == CMA_NR_EVENT_MAILS)
			return;
		if (test_and_clear_bit(mail, &id->mail))
			mailbox_open(id, mail);
	}
}

static void mailbox_work(struct work_struct *work)
{
	struct cma_id *id = container_of(work, struct cma_id, mail_work);

	scoped_guard(mutex, &id->handler_mutex)
		cma_mailbox_drain(id);

	if (test_and_clear_bit(CMA_MAIL_TEARDOWN, &id->mail))
		cma_id_teardown(id);
	cma_id_put(id);
}

void cma_mailbox_init(struct cma_id *id)
{
	INIT_WORK(&id->mail_work, mailbox_work);
}

/*
 * Works in any context. Queued work has a reference, so nobody ever needs to
 * flush or cancel it.
 */
void cma_mailbox_post(struct cma_id *id, enum cma_mail mail)
{
	cma_id_get(id);
	if (test_and_set_bit(mail, &id->mail) ||
	    !queue_work(mail_queue, &id->mail_work))
		cma_id_put(id);
}

void rdma_lock_handler(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = cma_id_of(cm_id);

	/* Whoever takes the mutex next may free the id while we unlock it. */
	cma_id_get(id);
	mutex_lock(&id->handler_mutex);
}
EXPORT_SYMBOL(rdma_lock_handler);

void rdma_unlock_handler(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = cma_id_of(cm_id);

	mutex_unlock(&id->handler_mutex);
	cma_id_put(id);
}
EXPORT_SYMBOL(rdma_unlock_handler);
