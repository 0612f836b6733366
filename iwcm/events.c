// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events on their way from the provider to the client.
 *
 * A connection has at most one result and one close, and both have their place
 * in the id, so only a new request needs memory.
 */

#include <linux/sched/mm.h>

#include "id.h"
#include "port.h"
#include <hawser/iw_quirks.h>

static void iwcm_events_queue(struct iwcm_id *iwid, struct workqueue_struct *queue,
			      struct work_struct *work)
{
	lockdep_assert_held(&iwid->lock);

	/* The work takes the lock before it drops this reference. */
	if (queue_work(queue, work))
		refcount_inc(&iwid->refs);
}

/* Start whatever the id's state now calls for. */
void iwcm_events_kick(struct iwcm_id *iwid)
{
	const struct iwcm_progress *progress = &iwid->progress;

	lockdep_assert_held(&iwid->lock);

	if (iwid->dying) {
		wake_up(&iwid->quiet);
		return;
	}
	if (iwid->in_call)
		return;

	if (!iwid->deliverer) {
		if (progress->result_due || progress->close_due ||
		    !list_empty(&iwid->requests))
			iwcm_events_queue(iwid, iwcm_deliver_queue, &iwid->deliver_work);
		return;
	}

	/* The handler may be destroying the QP, which waits for our reference. */
	if (iwid->qp && (iwid->state == IWCM_OVER ||
		       (iwid->state == IWCM_OPEN && progress->close_wanted)))
		iwcm_events_queue(iwid, iwcm_deferred_queue, &iwid->deferred_work);
}

static void iwcm_events_keep(struct iwcm_id *iwid, const struct iw_cm_event *event)
{
	struct iwcm_setup *setup = &iwid->setup;

	setup->status = event->status;
	setup->ord = event->ord;
	setup->ird = event->ird;
	setup->data_len = 0;

	/* The handler of a request may still be reading the buffer. */
	if (event->event == IW_CM_EVENT_ESTABLISHED || !iwcm_quirk_has_data(iwid->id.device, event))
		return;
	setup->data_len = event->private_data_len;
	memcpy(setup->data, event->private_data, setup->data_len);
}

static int iwcm_events_post_request(struct iwcm_id *listener,
				    const struct iw_cm_event *event)
{
	struct mem_cgroup *previous;
	struct iwcm_id *iwid;

	if (listener->state != IWCM_LISTENING || event->status)
		return -EINVAL;
	if (!listener->room)
		listener->overflow_count++;
	if (!listener->room && !iwcm_quirk_ignores_refusal(listener->id.device))
		return -ENOMEM;
	previous = set_active_memcg(listener->scope.memcg);
	iwid = iwcm_id_alloc(listener->id.device, NULL, NULL,
			   GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);
	set_active_memcg(previous);
	if (!iwid)
		return -ENOMEM;

	iwid->passive = true;
	iwid->state = IWCM_OFFERED;
	iwid->id.provider_data = event->provider_data;
	iwid->id.m_local_addr = event->local_addr;
	iwid->id.m_remote_addr = event->remote_addr;
	iwcm_events_keep(iwid, event);

	if (listener->room) {
		listener->room--;
		list_add_tail(&iwid->request_node, &listener->requests);
	} else {
		list_add_tail(&iwid->request_node, &listener->overflow);
		iwcm_events_queue(listener, iwcm_deferred_queue, &listener->deferred_work);
	}
	return 0;
}

static enum iw_cm_event_type iwcm_events_result_type(const struct iwcm_id *iwid)
{
	return iwid->passive ? IW_CM_EVENT_ESTABLISHED : IW_CM_EVENT_CONNECT_REPLY;
}

static void iwcm_events_post_result(struct iwcm_id *iwid,
				    const struct iw_cm_event *event)
{
	if (iwid->state != IWCM_PENDING || event->event != iwcm_events_result_type(iwid))
		return;

	iwcm_events_keep(iwid, event);
	iwid->progress.result_due = true;
	iwid->state = event->status ? IWCM_OVER : IWCM_OPEN;

	/* qedr reports no addresses. */
	if (!iwid->passive && !event->status && event->local_addr.ss_family) {
		iwid->id.m_local_addr = event->local_addr;
		iwid->id.m_remote_addr = event->remote_addr;
	}
}

static void iwcm_events_post_close(struct iwcm_id *iwid, int status)
{
	struct iwcm_progress *progress = &iwid->progress;

	if (iwid->state == IWCM_PENDING && !iwid->passive) {
		/* irdma can close without a reply, but a connect needs its result. */
		iwid->setup.status = status ?: progress->close_status ?: -ECONNABORTED;
		iwid->setup.data_len = 0;
		progress->result_due = true;
	} else if (iwid->state == IWCM_PENDING || iwid->state == IWCM_OPEN ||
		   iwid->state == IWCM_CLOSING) {
		progress->close_status = status;
		progress->close_due = true;
	} else {
		return;
	}
	iwid->state = IWCM_OVER;
}

/* The provider's way in, from any context. Only a request can be refused. */
static int iwcm_events_post(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct iwcm_id *iwid = iwcm_id_of(id);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&iwid->lock, flags);
	switch (event->event) {
	case IW_CM_EVENT_CONNECT_REQUEST:
		err = iwcm_events_post_request(iwid, event);
		break;
	case IW_CM_EVENT_CONNECT_REPLY:
	case IW_CM_EVENT_ESTABLISHED:
		iwcm_events_post_result(iwid, event);
		break;
	case IW_CM_EVENT_DISCONNECT:
		if (iwid->state == IWCM_OPEN)
			iwid->state = IWCM_CLOSING;
		else if (iwid->state == IWCM_PENDING)
			iwid->progress.close_status = event->status;
		break;
	case IW_CM_EVENT_CLOSE:
		iwcm_events_post_close(iwid, event->status);
		break;
	}
	if (iwid->state == IWCM_OVER)
		iwcm_quirk_endpoint_freed(id);
	iwcm_events_kick(iwid);
	spin_unlock_irqrestore(&iwid->lock, flags);
	return err;
}

static struct iwcm_id *iwcm_events_next_request(struct iwcm_id *listener)
{
	struct iwcm_id *iwid;

	lockdep_assert_held(&listener->lock);

	iwid = list_first_entry_or_null(&listener->requests, struct iwcm_id,
				      request_node);
	if (iwid) {
		list_del(&iwid->request_node);
		listener->room++;
	}
	return iwid;
}

static void iwcm_events_describe(struct iwcm_id *iwid, enum iw_cm_event_type type,
				 struct iw_cm_event *event)
{
	*event = (struct iw_cm_event){
		.event = type,
		.local_addr = iwid->id.local_addr,
		.remote_addr = iwid->id.remote_addr,
	};
	if (type == IW_CM_EVENT_CLOSE) {
		event->status = iwid->progress.close_status;
		return;
	}
	event->status = iwid->setup.status;
	event->ord = iwid->setup.ord;
	event->ird = iwid->setup.ird;
	event->private_data_len = iwid->setup.data_len;
	if (event->private_data_len)
		event->private_data = iwid->setup.data;
}

static bool iwcm_events_dying(struct iwcm_id *iwid)
{
	bool dying;

	spin_lock_irq(&iwid->lock);
	dying = iwid->dying;
	spin_unlock_irq(&iwid->lock);
	return dying;
}

static void iwcm_events_run_handler(struct iwcm_id *iwid, struct iw_cm_event *event)
{
	if (iwid->id.cm_handler(&iwid->id, event) && !iwcm_events_dying(iwid))
		iw_destroy_cm_id(&iwid->id);
}

/* End a turn as the id's deliverer, and drop the reference held for it. */
static void iwcm_events_finish(struct iwcm_id *iwid)
{
	spin_lock_irq(&iwid->lock);
	iwid->deliverer = NULL;
	iwcm_events_kick(iwid);
	spin_unlock_irq(&iwid->lock);
	iwcm_id_put(iwid);
}

static void iwcm_events_offer(struct iwcm_id *listener, struct iwcm_id *iwid,
			      struct iw_cm_event *event)
{
	iwid->id.cm_handler = listener->id.cm_handler;
	iwid->id.context = listener->id.context;
	iwcm_port_inherit(iwid, listener);
	iwcm_events_describe(iwid, IW_CM_EVENT_CONNECT_REQUEST, event);
	event->provider_data = iwid->id.provider_data;

	/* Nobody else knows the new id yet. Its own events wait for this one. */
	refcount_inc(&iwid->refs);
	iwid->deliverer = current;
	iwcm_events_run_handler(iwid, event);
	iwcm_events_finish(iwid);
}

static bool iwcm_events_next(struct iwcm_id *iwid, struct iw_cm_event *event)
{
	lockdep_assert_held(&iwid->lock);

	if (iwid->progress.result_due) {
		iwid->progress.result_due = false;
		iwcm_events_describe(iwid, iwcm_events_result_type(iwid), event);
		return true;
	}
	if (iwid->progress.close_due) {
		iwid->progress.close_due = false;
		iwcm_events_describe(iwid, IW_CM_EVENT_CLOSE, event);
		return true;
	}
	return false;
}

/* One event a turn, so that a flooded listener cannot keep a worker to itself. */
static void iwcm_events_deliver(struct work_struct *work)
{
	struct iwcm_id *iwid = container_of(work, struct iwcm_id, deliver_work);
	struct iw_cm_event event;
	struct iwcm_id *request;
	bool due;

	spin_lock_irq(&iwid->lock);
	if (iwid->dying || iwid->in_call || iwid->deliverer) {
		spin_unlock_irq(&iwid->lock);
		iwcm_id_put(iwid);
		return;
	}
	iwid->deliverer = current;
	request = iwcm_events_next_request(iwid);
	due = iwcm_events_next(iwid, &event);
	spin_unlock_irq(&iwid->lock);

	if (request) {
		iwcm_events_offer(iwid, request, &event);
	} else if (due) {
		iwcm_id_settle_qp(iwid);
		iwcm_events_run_handler(iwid, &event);
	}
	iwcm_events_finish(iwid);
}

static void iwcm_events_run_deferred(struct work_struct *work)
{
	struct iwcm_id *iwid = container_of(work, struct iwcm_id, deferred_work);

	iwcm_id_settle_qp(iwid);
	iwcm_id_reject_overflow(iwid);
	iwcm_id_put(iwid);
}

void iwcm_events_init(struct iwcm_id *iwid)
{
	iwid->id.event_handler = iwcm_events_post;
	INIT_WORK(&iwid->deliver_work, iwcm_events_deliver);
	INIT_WORK(&iwid->deferred_work, iwcm_events_run_deferred);
}
