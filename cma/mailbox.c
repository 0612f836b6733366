// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events reach an id's handler one at a time and in order. A source that cannot
 * wait for the handler posts to the id's mailbox. One that can drains the
 * mailbox, and then delivers in its own thread.
 */
#include <linux/export.h>

#include <hawser/monitor.h>

#include "connect.h"
#include "dial.h"
#include "failover.h"
#include "mailbox.h"
#include "multicast.h"
#include "resolve.h"
#include "route.h"
#include "service.h"
#include "trace.h"

#define EVENT_MAILS GENMASK(CMA_NR_EVENT_MAILS - 1, 0)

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
	[CMA_MAIL_SERVICE] = cma_service_open_mail,
	[CMA_MAIL_ROUTE] = cma_route_open_mail,
	[CMA_MAIL_GROUP] = cma_multicast_open_mail,
	[CMA_MAIL_END] = cma_connect_open_mail,
	[CMA_MAIL_WATCHDOG] = cma_watchdog_open_mail,
	[CMA_MAIL_DEADLINE] = cma_dial_open_mail,
	[CMA_MAIL_NEXT_HOP] = cma_next_hop_open_mail,
	[CMA_MAIL_FAILOVER] = cma_failover_open_mail,
};

int cma_call_handler(struct cma_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->handler_mutex);
	lockdep_assert_not_held(&id->state_mutex);

	trace_hawser_event(id, event);
	monitor_event(id, event);
	return id->ep.id.event_handler(&id->ep.id, event);
}

/* Calls the handler, and ends the id if that asks for it. */
void cma_deliver(struct cma_id *id, struct rdma_cm_event *event)
{
	if (READ_ONCE(id->dial) && cma_dial_step(id, event))
		return;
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

static unsigned long mailbox_events(const struct cma_id *id)
{
	return READ_ONCE(id->mail) & EVENT_MAILS;
}

void cma_mailbox_drain(struct cma_id *id)
{
	unsigned long events;

	lockdep_assert_held(&id->handler_mutex);

	while (mailbox_events(id)) {
		set_bit(CMA_MAIL_DRAINING, &id->mail);
		while ((events = mailbox_events(id)))
			if (test_and_clear_bit(__ffs(events), &id->mail))
				mailbox_open(id, __ffs(events));
		/* A poster sees this, or we see its mail: both are in one word. */
		clear_bit(CMA_MAIL_DRAINING, &id->mail);
	}
}

static void mailbox_work(struct work_struct *work)
{
	struct cma_id *id = container_of(work, struct cma_id, ep.id.net_work);

	scoped_guard(mutex, &id->handler_mutex)
		cma_mailbox_drain(id);

	if (test_and_clear_bit(CMA_MAIL_TEARDOWN, &id->mail))
		cma_id_teardown(id);
	cma_id_put(id);
}

void cma_mailbox_init(struct cma_id *id)
{
	INIT_WORK(&id->ep.id.net_work, mailbox_work);
}

/* Queued work has a reference, so nobody ever needs to flush or cancel it. */
static void mailbox_queue_or_put(struct cma_id *id)
{
	if (!queue_work(mail_queue, &id->ep.id.net_work))
		cma_id_put(id);
}

/* Works in any context. */
void cma_mailbox_post(struct cma_id *id, enum cma_mail mail)
{
	cma_id_get(id);
	if (test_and_set_bit(mail, &id->mail) ||
	    (mail != CMA_MAIL_TEARDOWN && test_bit(CMA_MAIL_DRAINING, &id->mail)))
		cma_id_put(id);
	else
		mailbox_queue_or_put(id);
}

/* A kernel consumer may be calling with a lock that its handler needs. */
void cma_mailbox_answer(struct cma_id *id, enum cma_mail mail)
{
	lockdep_assert_held(&id->state_mutex);

	if (id->owner.task)
		set_bit(mail, &id->mail);
	else
		cma_mailbox_post(id, mail);
}

void cma_mailbox_unlock(struct cma_id *id)
{
	bool answered = id->owner.task && mailbox_events(id);

	mutex_unlock(&id->state_mutex);
	if (!answered) {
		cma_id_put(id);
	} else if (mutex_trylock(&id->handler_mutex)) {
		cma_mailbox_drain(id);
		rdma_unlock_handler(&id->ep.id);
	} else {
		mailbox_queue_or_put(id);
	}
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
