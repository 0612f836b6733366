// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events on their way from the provider to the client.
 *
 * A connection has at most one result and one close, and both have their place
 * in the id, so only a new request needs memory.
 */

#include <linux/sched/mm.h>

#include "endpoint.h"
#include "port.h"
#include <hawser/iw_quirks.h>

static void iwcm_events_queue(struct iwcm_ep *ep, struct workqueue_struct *queue,
			      struct work_struct *work)
{
	lockdep_assert_held(&ep->lock);

	/* The work takes the lock before it drops this reference. */
	if (queue_work(queue, work))
		refcount_inc(&ep->refs);
}

/* Start whatever the id's state now calls for. */
void iwcm_events_kick(struct iwcm_ep *ep)
{
	const struct iwcm_progress *progress = &ep->progress;

	lockdep_assert_held(&ep->lock);

	if (ep->dying) {
		wake_up(&ep->quiet);
		return;
	}
	if (ep->in_call)
		return;

	if (!ep->deliverer) {
		if (progress->result_due || progress->close_due ||
		    !list_empty(&ep->requests))
			iwcm_events_queue(ep, iwcm_deliver_queue, &ep->deliver_work);
		return;
	}

	/* The handler may be destroying the QP, which waits for our reference. */
	if (ep->qp && (ep->phase == IWCM_OVER ||
		       (ep->phase == IWCM_OPEN && progress->close_wanted)))
		iwcm_events_queue(ep, iwcm_chore_queue, &ep->chore_work);
}

static void iwcm_events_keep(struct iwcm_ep *ep, const struct iw_cm_event *event)
{
	struct iwcm_setup *setup = &ep->setup;

	setup->status = event->status;
	setup->ord = event->ord;
	setup->ird = event->ird;
	setup->data_len = 0;

	/* The handler of a request may still be reading the buffer. */
	if (event->event == IW_CM_EVENT_ESTABLISHED || !iwcm_quirk_has_data(ep->id.device, event))
		return;
	setup->data_len = event->private_data_len;
	memcpy(setup->data, event->private_data, setup->data_len);
}

static int iwcm_events_post_request(struct iwcm_ep *listener,
				    const struct iw_cm_event *event)
{
	struct mem_cgroup *previous;
	struct iwcm_ep *ep;

	if (listener->phase != IWCM_LISTENING || event->status)
		return -EINVAL;
	if (!listener->room)
		listener->overflow++;
	if (!listener->room && !iwcm_quirk_ignores_refusal(listener->id.device))
		return -ENOMEM;
	previous = set_active_memcg(listener->scope.memcg);
	ep = iwcm_ep_alloc(listener->id.device, NULL, NULL,
			   GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);
	set_active_memcg(previous);
	if (!ep)
		return -ENOMEM;

	ep->passive = true;
	ep->phase = IWCM_OFFERED;
	ep->id.provider_data = event->provider_data;
	ep->id.m_local_addr = event->local_addr;
	ep->id.m_remote_addr = event->remote_addr;
	iwcm_events_keep(ep, event);

	if (listener->room) {
		listener->room--;
		list_add_tail(&ep->request_node, &listener->requests);
	} else {
		list_add_tail(&ep->request_node, &listener->surplus);
		iwcm_events_queue(listener, iwcm_chore_queue, &listener->chore_work);
	}
	return 0;
}

static enum iw_cm_event_type iwcm_events_result_type(const struct iwcm_ep *ep)
{
	return ep->passive ? IW_CM_EVENT_ESTABLISHED : IW_CM_EVENT_CONNECT_REPLY;
}

static void iwcm_events_post_result(struct iwcm_ep *ep,
				    const struct iw_cm_event *event)
{
	if (ep->phase != IWCM_PENDING || event->event != iwcm_events_result_type(ep))
		return;

	iwcm_events_keep(ep, event);
	ep->progress.result_due = true;
	ep->phase = event->status ? IWCM_OVER : IWCM_OPEN;

	/* qedr reports no addresses. */
	if (!ep->passive && !event->status && event->local_addr.ss_family) {
		ep->id.m_local_addr = event->local_addr;
		ep->id.m_remote_addr = event->remote_addr;
	}
}

static void iwcm_events_post_close(struct iwcm_ep *ep, int status)
{
	struct iwcm_progress *progress = &ep->progress;

	if (ep->phase == IWCM_PENDING && !ep->passive) {
		/* irdma can close without a reply, but a connect needs its result. */
		ep->setup.status = status ?: progress->close_status ?: -ECONNABORTED;
		ep->setup.data_len = 0;
		progress->result_due = true;
	} else if (ep->phase == IWCM_PENDING || ep->phase == IWCM_OPEN ||
		   ep->phase == IWCM_CLOSING) {
		progress->close_status = status;
		progress->close_due = true;
	} else {
		return;
	}
	ep->phase = IWCM_OVER;
}

/* The provider's way in, from any context. Only a request can be refused. */
static int iwcm_events_post(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct iwcm_ep *ep = iwcm_ep_of(id);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&ep->lock, flags);
	switch (event->event) {
	case IW_CM_EVENT_CONNECT_REQUEST:
		err = iwcm_events_post_request(ep, event);
		break;
	case IW_CM_EVENT_CONNECT_REPLY:
	case IW_CM_EVENT_ESTABLISHED:
		iwcm_events_post_result(ep, event);
		break;
	case IW_CM_EVENT_DISCONNECT:
		if (ep->phase == IWCM_OPEN)
			ep->phase = IWCM_CLOSING;
		else if (ep->phase == IWCM_PENDING)
			ep->progress.close_status = event->status;
		break;
	case IW_CM_EVENT_CLOSE:
		iwcm_events_post_close(ep, event->status);
		break;
	}
	if (ep->phase == IWCM_OVER)
		iwcm_quirk_endpoint_freed(id);
	iwcm_events_kick(ep);
	spin_unlock_irqrestore(&ep->lock, flags);
	return err;
}

static struct iwcm_ep *iwcm_events_next_request(struct iwcm_ep *listener)
{
	struct iwcm_ep *ep;

	lockdep_assert_held(&listener->lock);

	ep = list_first_entry_or_null(&listener->requests, struct iwcm_ep,
				      request_node);
	if (ep) {
		list_del(&ep->request_node);
		listener->room++;
	}
	return ep;
}

static void iwcm_events_describe(struct iwcm_ep *ep, enum iw_cm_event_type type,
				 struct iw_cm_event *event)
{
	*event = (struct iw_cm_event){
		.event = type,
		.local_addr = ep->id.local_addr,
		.remote_addr = ep->id.remote_addr,
	};
	if (type == IW_CM_EVENT_CLOSE) {
		event->status = ep->progress.close_status;
		return;
	}
	event->status = ep->setup.status;
	event->ord = ep->setup.ord;
	event->ird = ep->setup.ird;
	event->private_data_len = ep->setup.data_len;
	if (event->private_data_len)
		event->private_data = ep->setup.data;
}

static bool iwcm_events_dying(struct iwcm_ep *ep)
{
	bool dying;

	spin_lock_irq(&ep->lock);
	dying = ep->dying;
	spin_unlock_irq(&ep->lock);
	return dying;
}

static void iwcm_events_run_handler(struct iwcm_ep *ep, struct iw_cm_event *event)
{
	if (ep->id.cm_handler(&ep->id, event) && !iwcm_events_dying(ep))
		iw_destroy_cm_id(&ep->id);
}

/* End a turn as the id's deliverer, and drop the reference held for it. */
static void iwcm_events_finish(struct iwcm_ep *ep)
{
	spin_lock_irq(&ep->lock);
	ep->deliverer = NULL;
	iwcm_events_kick(ep);
	spin_unlock_irq(&ep->lock);
	iwcm_ep_put(ep);
}

static void iwcm_events_offer(struct iwcm_ep *listener, struct iwcm_ep *ep,
			      struct iw_cm_event *event)
{
	ep->id.cm_handler = listener->id.cm_handler;
	ep->id.context = listener->id.context;
	iwcm_port_inherit(ep, listener);
	iwcm_events_describe(ep, IW_CM_EVENT_CONNECT_REQUEST, event);
	event->provider_data = ep->id.provider_data;

	/* Nobody else knows the new id yet. Its own events wait for this one. */
	refcount_inc(&ep->refs);
	ep->deliverer = current;
	iwcm_events_run_handler(ep, event);
	iwcm_events_finish(ep);
}

static bool iwcm_events_next(struct iwcm_ep *ep, struct iw_cm_event *event)
{
	lockdep_assert_held(&ep->lock);

	if (ep->progress.result_due) {
		ep->progress.result_due = false;
		iwcm_events_describe(ep, iwcm_events_result_type(ep), event);
		return true;
	}
	if (ep->progress.close_due) {
		ep->progress.close_due = false;
		iwcm_events_describe(ep, IW_CM_EVENT_CLOSE, event);
		return true;
	}
	return false;
}

/* One event a turn, so that a flooded listener cannot keep a worker to itself. */
static void iwcm_events_deliver(struct work_struct *work)
{
	struct iwcm_ep *ep = container_of(work, struct iwcm_ep, deliver_work);
	struct iw_cm_event event;
	struct iwcm_ep *request;
	bool due;

	spin_lock_irq(&ep->lock);
	if (ep->dying || ep->in_call || ep->deliverer) {
		spin_unlock_irq(&ep->lock);
		iwcm_ep_put(ep);
		return;
	}
	ep->deliverer = current;
	request = iwcm_events_next_request(ep);
	due = iwcm_events_next(ep, &event);
	spin_unlock_irq(&ep->lock);

	if (request) {
		iwcm_events_offer(ep, request, &event);
	} else if (due) {
		iwcm_ep_settle_qp(ep);
		iwcm_events_run_handler(ep, &event);
	}
	iwcm_events_finish(ep);
}

static void iwcm_events_do_chores(struct work_struct *work)
{
	struct iwcm_ep *ep = container_of(work, struct iwcm_ep, chore_work);

	iwcm_ep_settle_qp(ep);
	iwcm_ep_refuse_surplus(ep);
	iwcm_ep_put(ep);
}

void iwcm_events_init(struct iwcm_ep *ep)
{
	ep->id.event_handler = iwcm_events_post;
	INIT_WORK(&ep->deliver_work, iwcm_events_deliver);
	INIT_WORK(&ep->chore_work, iwcm_events_do_chores);
}
