// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ties an ib_cm id to its endpoint and parts them again, in spite of three
 * faults of the distribution's ib_cm. Documentation/workarounds.rst says which
 * kernels have each. On Hawser's ib_cm, which has none, all this is inactive.
 *
 * The flushed send. If the device flushes a send, as rxe does after an error on
 * QP1, ib_cm takes it for cancelled: it stops its clock, reports nothing and
 * waits for ever. Each id therefore has a watchdog, which times every message
 * that needs an answer, generously enough for a working ib_cm to be first.
 *
 * The late send error. ib_cm reports a failed send in the MAD layer's thread,
 * and ib_destroy_cm_id() does not wait for that callback. A callback therefore
 * finds its endpoint under RCU and counts itself in, and closing waits for the
 * count.
 *
 * The overtaken notification. ib_cm_notify() makes a connection established at
 * once, but the REP is cancelled only when ib_cm's worker gets to it, and only
 * if the connection is still established then. Otherwise ib_destroy_cm_id()
 * sleeps through all the REP's retries: a minute by default, and the peer
 * chooses. Our own DREQ therefore waits for that worker. The peer's DREQ or REJ
 * cannot be held back, so the sleep moves to a workqueue that serves nothing else.
 */
#include <linux/completion.h>
#include <linux/module.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/wait_bit.h>
#include <linux/workqueue.h>

#include "glue.h"

/* The watchdog's allowance for a send that queues behind others. */
#define WATCHDOG_SLACK_MS	10000
#define MAX_WIRE_TIMEOUT	31

/* How long closing an id waits for ib_cm's worker to act on a notification. */
#define NOTIFY_WAIT		HZ
#define MAX_DEFERRED_DESTROYS	64

/**
 * struct deferred_destroy - an ib_cm id that outlives its endpoint
 * @cm_id: the id, or NULL while the slot is free
 * @device: that of @cm_id, kept here because @cm_id is freed before the slot
 * @notify_done: ib_cm has acted on the notification, or never will
 * @work: destroys @cm_id
 */
struct deferred_destroy {
	struct ib_cm_id *cm_id;
	struct ib_device *device;
	struct completion notify_done;
	struct work_struct work;
};

const struct hawser_ib_cm *ib_glue_own_cm __read_mostly;

static struct deferred_destroy deferred_destroys[MAX_DEFERRED_DESTROYS];
static DEFINE_SPINLOCK(deferred_lock);	/* guards each slot's cm_id and device */
static DECLARE_WAIT_QUEUE_HEAD(deferred_wait);
static struct workqueue_struct *deferred_queue;

static u32 wire_timeout_ms(u8 timeout)
{
	return BIT(clamp(timeout, IB_GLUE_ORDER_OF_MS, MAX_WIRE_TIMEOUT) - IB_GLUE_ORDER_OF_MS);
}

static void watchdog_arm(struct cma_endpoint *ep, u32 answer_ms)
{
	u32 try_ms = answer_ms + 2 * wire_timeout_ms(ep->id.route.path_rec->packet_life_time);
	struct ib_glue_id *glue = ib_glue_id(ep);
	u32 total_ms = glue->max_tries * try_ms;

	/* Add a quarter, because each of ib_cm's timers may be an eighth late. */
	mod_timer(&glue->watchdog,
		  jiffies + msecs_to_jiffies(total_ms + total_ms / 4 + WATCHDOG_SLACK_MS));
}

static void watchdog_expire(struct timer_list *timer)
{
	cma_post_poll(ib_glue_endpoint(container_of(timer, struct ib_glue_id, watchdog)));
}

/* Starts the watchdog for the request or reply that has just been sent. */
void ib_glue_watchdog_start(struct cma_endpoint *ep)
{
	if (!ib_glue_own_cm)
		watchdog_arm(ep, BIT(ep->options.response_order));
}

/*
 * Starts the watchdog if a DREQ is unanswered and not yet timed, and says whether
 * it did. The state is the test because ib_cm also sends DREQs of its own accord.
 */
bool ib_glue_watchdog_follow_dreq(struct cma_endpoint *ep)
{
	struct ib_glue_id *glue = ib_glue_id(ep);
	struct ib_cm_id *cm_id = ep->lower;

	if (ib_glue_own_cm || glue->dreq_timed || READ_ONCE(cm_id->state) != IB_CM_DREQ_SENT)
		return false;

	glue->dreq_timed = true;
	ib_glue_watchdog_start(ep);
	return true;
}

/* If the watchdog has expired while ib_cm still waits, fills in @event and returns true. */
bool ib_glue_watchdog_check(struct cma_endpoint *ep, struct rdma_cm_event *event)
{
	struct ib_glue_id *glue = ib_glue_id(ep);
	struct ib_cm_id *cm_id = ep->lower;
	u32 mra_timeout_ms;

	/* The poll had another cause, or the watchdog has been restarted since. */
	if (ib_glue_own_cm || timer_pending(&glue->watchdog))
		return false;

	mra_timeout_ms = xchg(&glue->mra_timeout_ms, 0);
	switch (READ_ONCE(cm_id->state)) {
	case IB_CM_MRA_REQ_RCVD:
	case IB_CM_MRA_REP_RCVD:
		if (mra_timeout_ms) {
			watchdog_arm(ep, mra_timeout_ms);
			return false;
		}
		fallthrough;
	case IB_CM_REQ_SENT:
	case IB_CM_REP_SENT:
	case IB_CM_SIDR_REQ_SENT:
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		break;
	case IB_CM_DREQ_SENT:
		if (ib_glue_watchdog_follow_dreq(ep))
			return false;
		event->event = RDMA_CM_EVENT_DISCONNECTED;
		break;
	default:
		return false;
	}
	event->status = -ECOMM;
	return true;
}

int ib_glue_notify(struct cma_endpoint *ep, enum ib_event_type event)
{
	int err;

	if (ib_glue_own_cm)
		return ib_cm_notify(ep->lower, event);

	/* On IB_EVENT_PATH_MIG, ib_cm would lose count of its references. */
	if (event != IB_EVENT_COMM_EST)
		return -EINVAL;

	/* This succeeds at most once for an id, so a flag is enough to track it. */
	err = ib_cm_notify(ep->lower, event);
	if (!err)
		WRITE_ONCE(ib_glue_id(ep)->notified, true);
	return err;
}

/* Whether a notification may have left ib_cm resending the REP. */
static bool rep_may_linger(struct cma_endpoint *ep)
{
	struct ib_glue_id *glue = ib_glue_id(ep);

	return READ_ONCE(glue->notified) && !READ_ONCE(glue->rep_cancelled);
}

/*
 * Whether a DREQ sent now would overtake a notification. If so, ib_cm's next
 * event ends that, and is followed by cma_post_poll().
 */
bool ib_glue_notify_is_pending(struct cma_endpoint *ep, const struct ib_cm_id *cm_id)
{
	return rep_may_linger(ep) && READ_ONCE(cm_id->state) == IB_CM_ESTABLISHED;
}

static void deferred_destroy_work(struct work_struct *work)
{
	struct deferred_destroy *slot = container_of(work, struct deferred_destroy, work);

	wait_for_completion_timeout(&slot->notify_done, NOTIFY_WAIT);
	ib_destroy_cm_id(slot->cm_id);

	scoped_guard(spinlock_irqsave, &deferred_lock) {
		slot->cm_id = NULL;
		slot->device = NULL;
	}
	wake_up_all(&deferred_wait);
}

/* Takes a slot for @cm_id, or returns NULL if all are in use. */
static struct deferred_destroy *deferred_destroy_reserve(struct ib_cm_id *cm_id)
{
	struct deferred_destroy *slot = NULL;
	unsigned long flags;

	spin_lock_irqsave(&deferred_lock, flags);
	for (int i = 0; i < MAX_DEFERRED_DESTROYS && !slot; i++)
		if (!deferred_destroys[i].cm_id)
			slot = &deferred_destroys[i];
	if (slot) {
		slot->cm_id = cm_id;
		slot->device = cm_id->device;
		reinit_completion(&slot->notify_done);
	}
	spin_unlock_irqrestore(&deferred_lock, flags);
	return slot;
}

/* An event has come for @cm_id, which has no endpoint; its slot need wait no longer. */
static void deferred_destroy_wake(const struct ib_cm_id *cm_id)
{
	unsigned long flags;

	spin_lock_irqsave(&deferred_lock, flags);
	for (int i = 0; i < MAX_DEFERRED_DESTROYS; i++)
		if (deferred_destroys[i].cm_id == cm_id)
			complete(&deferred_destroys[i].notify_done);
	spin_unlock_irqrestore(&deferred_lock, flags);
}

static bool deferred_destroy_uses(const struct ib_device *device)
{
	unsigned long flags;
	bool used = false;

	spin_lock_irqsave(&deferred_lock, flags);
	for (int i = 0; i < MAX_DEFERRED_DESTROYS; i++)
		used |= deferred_destroys[i].device == device;
	spin_unlock_irqrestore(&deferred_lock, flags);
	return used;
}

/*
 * An ib_cm id must not outlive ib_cm's hold on its device. Clients are removed
 * in reverse order of registration, so this runs after cma/ has closed all its
 * ids on @device and before ib_cm lets go of it.
 */
static void deferred_destroy_remove_device(struct ib_device *device, void *client_data)
{
	wait_event(deferred_wait, !deferred_destroy_uses(device));
}

static struct ib_client deferred_client = {
	.name = "cma_ib_glue",
	.remove = deferred_destroy_remove_device,
};

/*
 * Directs the events of @cm_id to @ep. ib_cm will send each message of that id
 * at most @max_tries times.
 */
void ib_glue_cm_id_attach(struct cma_endpoint *ep, struct ib_cm_id *cm_id, u8 max_tries)
{
	struct ib_glue_id *glue = ib_glue_id(ep);

	if (!ib_glue_own_cm) {
		glue->max_tries = max_tries;
		timer_setup(&glue->watchdog, watchdog_expire, 0);
		refcount_set(&glue->handlers, 1);
	}
	WRITE_ONCE(cm_id->context, ep);
}

/*
 * Returns the endpoint of @cm_id, which stays open until ib_glue_handler_exit();
 * or NULL if it has been closed.
 */
struct cma_endpoint *ib_glue_handler_enter(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct cma_endpoint *ep;

	if (ib_glue_own_cm)
		return cm_id->context;

	/* cma/ frees an endpoint a grace period after the context was cleared. */
	rcu_read_lock();
	ep = READ_ONCE(cm_id->context);
	if (ep && !refcount_inc_not_zero(&ib_glue_id(ep)->handlers))
		ep = NULL;
	rcu_read_unlock();

	if (!ep)
		deferred_destroy_wake(cm_id);
	else if (event->event == IB_CM_USER_ESTABLISHED)
		WRITE_ONCE(ib_glue_id(ep)->rep_cancelled, true);
	else if (event->event == IB_CM_MRA_RECEIVED)
		WRITE_ONCE(ib_glue_id(ep)->mra_timeout_ms,
			   wire_timeout_ms(event->param.mra_rcvd.service_timeout));
	return ep;
}

void ib_glue_handler_exit(struct cma_endpoint *ep, const struct ib_cm_event *event)
{
	struct ib_glue_id *glue = ib_glue_id(ep);

	if (ib_glue_own_cm)
		return;

	/* A disconnect, or the closing of the id, may be waiting for this event. */
	if (event->event == IB_CM_USER_ESTABLISHED || rep_may_linger(ep)) {
		cma_post_poll(ep);
		smp_mb(); /* wake_up_var() must not read its waiters before our writes show */
		wake_up_var(&glue->notified);
	}

	/* The endpoint may be freed at once, but wake_up_var() uses only the address. */
	if (refcount_dec_and_test(&glue->handlers)) {
		smp_mb(); /* as above, for the count */
		wake_up_var(&glue->handlers);
	}
}

/* When this returns, neither ib_cm's callbacks nor the watchdog can reach @ep. */
static void cm_id_detach(struct cma_endpoint *ep, struct ib_cm_id *cm_id)
{
	struct ib_glue_id *glue = ib_glue_id(ep);

	/* Only operations start the watchdog, and cma/ calls none on an id that it closes. */
	timer_delete_sync(&glue->watchdog);

	WRITE_ONCE(cm_id->context, NULL);
	if (refcount_dec_and_test(&glue->handlers))
		return;
	wait_var_event(&glue->handlers, !refcount_read(&glue->handlers));
	smp_acquire__after_ctrl_dep(); /* see all that the last callback wrote */
}

/* Parts @cm_id from @ep and destroys it, now or in the background. */
void ib_glue_cm_id_destroy(struct cma_endpoint *ep, struct ib_cm_id *cm_id)
{
	struct deferred_destroy *slot = NULL;

	if (ib_glue_own_cm) {
		ib_destroy_cm_id(cm_id);
		return;
	}

	/*
	 * Kernel consumers destroy their ids on shared workers. A program sleeps
	 * in its own thread, so that no user can take all the slots.
	 */
	if (rep_may_linger(ep) && !cma_is_user(ep))
		slot = deferred_destroy_reserve(cm_id);

	if (!slot) {
		wait_var_event_timeout(&ib_glue_id(ep)->notified,
				       !ib_glue_notify_is_pending(ep, cm_id), NOTIFY_WAIT);
		cm_id_detach(ep, cm_id);
		ib_destroy_cm_id(cm_id);
		return;
	}

	/* An event either precedes the detaching, and shows here, or finds the slot. */
	cm_id_detach(ep, cm_id);
	if (!ib_glue_notify_is_pending(ep, cm_id))
		complete(&slot->notify_done);
	queue_work(deferred_queue, &slot->work);
}

int ib_glue_workarounds_init(void)
{
	int err;

	ib_glue_own_cm = symbol_get(hawser_ib_cm);
	if (ib_glue_own_cm) {
		/* rdma_cm links against ib_cm, and that keeps it loaded. */
		symbol_put(hawser_ib_cm);
		if (ib_glue_own_cm->abi == HAWSER_IB_CM_ABI)
			return 0;

		pr_notice("rdma_cm: ib_cm is of another release, so its extensions are not used\n");
		ib_glue_own_cm = NULL;
	}

	for (int i = 0; i < MAX_DEFERRED_DESTROYS; i++) {
		init_completion(&deferred_destroys[i].notify_done);
		INIT_WORK(&deferred_destroys[i].work, deferred_destroy_work);
	}

	deferred_queue = alloc_workqueue("rdma_cm_destroy", WQ_UNBOUND, MAX_DEFERRED_DESTROYS);
	if (!deferred_queue)
		return -ENOMEM;

	err = ib_register_client(&deferred_client);
	if (err)
		destroy_workqueue(deferred_queue);
	return err;
}

void ib_glue_workarounds_exit(void)
{
	if (ib_glue_own_cm)
		return;

	ib_unregister_client(&deferred_client);
	destroy_workqueue(deferred_queue);
}
