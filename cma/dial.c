// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Stands in for the consumer's handler from the address to the outcome of a connect. */
#include <linux/export.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "device.h"
#include "dial.h"
#include "explain.h"
#include "mailbox.h"
#include "resolve.h"
#include "route.h"

/* A week, like the resolver. The timer wheel cannot hold much more. */
#define DIAL_MAX_TIMEOUT_MS (7U * 24 * 60 * 60 * 1000)

struct cma_dial {
	struct cma_id *id;
	hawser_prepare_fn prepare;
	unsigned int timeout_ms;
	unsigned long deadline;
	struct timer_list timer;	/* takes over from the resolver's */

	spinlock_t lock;		/* guards these: */
	bool expired;
	struct task_struct *worker;	/* ours, while it is inside the connect */
};

/*
 * A provider on host TCP connects in the calling task, and nothing but a signal
 * ends that early. A worker gets no real ones, but this flag counts as one.
 */
static void dial_expire(struct timer_list *timer)
{
	struct cma_dial *dial = container_of(timer, struct cma_dial, timer);
	unsigned long flags;

	cma_mailbox_post(dial->id, CMA_MAIL_DEADLINE);

	spin_lock_irqsave(&dial->lock, flags);
	dial->expired = true;
	if (dial->worker) {
		set_tsk_thread_flag(dial->worker, TIF_NOTIFY_SIGNAL);
		wake_up_process(dial->worker);
	}
	spin_unlock_irqrestore(&dial->lock, flags);
}

/* Says whether there is time left. */
static bool dial_set_worker(struct cma_dial *dial, struct task_struct *worker)
{
	bool expired;

	spin_lock_irq(&dial->lock);
	expired = dial->expired;
	if (dial->worker && expired)
		clear_notify_signal();
	dial->worker = expired ? NULL : worker;
	spin_unlock_irq(&dial->lock);
	return !expired;
}

static int dial_hook_failed(struct cma_id *id, int err)
{
	guard(cma_id)(id);

	/* Do not hide why its QP could not be made. */
	if (id->reason == HAWSER_REASON_QP_FAILED)
		return err;
	if (err == -ENOMEM)
		return cma_explain_errno(id, err, "hawser_connect");
	return cma_fail(id, CMA_CAUSE(OWNER_REJECTED, err));
}

/* Once the time is up, the deadline's mail is the outcome. */
static int dial_connect(struct cma_dial *dial)
{
	struct rdma_cm_id *cm_id = &dial->id->ep.id;
	struct rdma_conn_param param = {};
	int err;

	/* This may be the remover's thread, and DEVICE_REMOVAL comes next. */
	if (READ_ONCE(dial->id->dev->removing))
		return 0;

	err = dial->prepare(cm_id, &param);
	if (err)
		return dial_hook_failed(dial->id, err);
	if (!dial_set_worker(dial, current_work() == &cm_id->net_work ? current : NULL))
		return 0;

	err = rdma_connect_locked(cm_id, &param);
	return dial_set_worker(dial, NULL) ? err : 0;
}

static int dial_resolve_route(struct cma_dial *dial)
{
	long left = dial->deadline - jiffies;

	mod_timer(&dial->timer, dial->deadline);
	return rdma_resolve_route(&dial->id->ep.id, jiffies_to_msecs(max(left, 1L)));
}

/* Takes the step that @event calls for and returns true, or leaves it the outcome. */
bool cma_dial_step(struct cma_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->handler_mutex);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return false;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		event->event = RDMA_CM_EVENT_ROUTE_ERROR;
		event->status = dial_resolve_route(id->dial);
		if (!event->status)
			return true;
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		event->event = RDMA_CM_EVENT_CONNECT_ERROR;
		event->status = dial_connect(id->dial);
		if (!event->status)
			return true;
		break;
	default:
		break;
	}

	guard(cma_id)(id);
	cma_dial_end(id);
	return false;
}

bool cma_dial_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	if (!id->dial)
		return false;

	event->event = RDMA_CM_EVENT_UNREACHABLE;
	event->status = cma_fail(id, CMA_CAUSE(DEADLINE_PASSED, -ETIMEDOUT,
					       .state = cma_state_name(id->state),
					       .limit = id->dial->timeout_ms));

	if (id->state == CMA_ROUTE_QUERY) {
		event->event = RDMA_CM_EVENT_ROUTE_ERROR;
		cma_route_cancel(id);
		clear_bit(CMA_MAIL_ROUTE, &id->mail);
		cma_id_move(id, CMA_ADDR_KNOWN);
	} else if (id->state == CMA_CONNECTING) {
		id->ep.transport->disconnect(&id->ep, &(struct cma_cause){});
		cma_id_move(id, CMA_FAILED);
	}
	return true;
}

/* Jiffies until the deadline of hawser_connect(): 0 once past, or MAX_SCHEDULE_TIMEOUT. */
long cma_connect_time_left(struct cma_endpoint *ep)
{
	struct cma_dial *dial = container_of(ep, struct cma_id, ep)->dial;

	return dial ? max_t(long, dial->deadline - jiffies, 0) : MAX_SCHEDULE_TIMEOUT;
}

void cma_dial_end(struct cma_id *id)
{
	struct cma_dial *dial = id->dial;

	lockdep_assert_held(&id->state_mutex);
	if (!dial)
		return;

	timer_delete_sync(&dial->timer);
	WRITE_ONCE(id->dial, NULL);
	kfree(dial);
}

int hawser_connect(struct rdma_cm_id *cm_id, const struct sockaddr *src,
		   const struct sockaddr *dst, unsigned int timeout_ms,
		   hawser_prepare_fn prepare)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_dial *dial;
	int err;

	guard(cma_answering)(id);
	if (!timeout_ms || !prepare)
		return cma_bad_argument(id, -EINVAL, __func__);
	if (id->dial)
		return cma_wrong_state(id, __func__);

	dial = kzalloc(sizeof(*dial), GFP_KERNEL_ACCOUNT);
	if (!dial)
		return cma_explain_errno(id, -ENOMEM, __func__);

	dial->id = id;
	dial->prepare = prepare;
	dial->timeout_ms = min(timeout_ms, DIAL_MAX_TIMEOUT_MS);
	dial->deadline = jiffies + msecs_to_jiffies(dial->timeout_ms);
	spin_lock_init(&dial->lock);
	timer_setup(&dial->timer, dial_expire, 0);

	err = cma_resolve_start(id, src, dst, dial->timeout_ms, __func__);
	if (err)
		kfree(dial);
	else
		WRITE_ONCE(id->dial, dial);
	return err;
}
EXPORT_SYMBOL_GPL(hawser_connect);
