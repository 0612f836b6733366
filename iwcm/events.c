// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events on their way from the provider to the client.
 *
 * A connection has at most one result and one close. The id has room for both, so
 * only a new request needs memory, and no other event can be lost.
 */

#include <linux/sched/mm.h>
#include <linux/slab.h>

#include <hawser/memcg.h>

#include "id.h"
#include "port.h"

static void iwcm_events_queue(struct iwcm_id *iwid, struct workqueue_struct *queue,
			      struct work_struct *work)
{
	lockdep_assert_held(&iwid->lock);

	/* Taking the reference late is safe: the work takes the lock before it drops one. */
	if (queue_work(queue, work))
		refcount_inc(&iwid->refs);
}

/* After any change to an id, wakes those who wait for it and queues the work that is due. */
void iwcm_events_kick(struct iwcm_id *iwid)
{
	const struct iwcm_progress *progress = &iwid->progress;

	lockdep_assert_held(&iwid->lock);

	/* Waiters join the queue under the id's lock, so this test misses none. */
	if (waitqueue_active(&iwid->changed))
		wake_up(&iwid->changed);
	if (iwid->in_call)
		return;

	if (!iwid->deliverer) {
		if (!iwid->dying && (progress->result_due || progress->close_due ||
				     !list_empty(&iwid->requests)))
			iwcm_events_queue(iwid, iwcm_deliver_queue, &iwid->deliver_work);
		return;
	}

	/*
	 * The running handler may be inside ib_destroy_qp(), which waits for the
	 * id's reference to the QP. Releasing that after the handler would deadlock,
	 * and so would leaving it to a destroy, which waits for the handler too.
	 */
	if (iwid->qp && (iwid->state == IWCM_OVER ||
			 (iwid->state == IWCM_OPEN && progress->close_wanted)))
		iwcm_events_queue(iwid, iwcm_deferred_queue, &iwid->deferred_work);
}

/* Copies a request or a result, which the provider may free once it has reported it. */
static void iwcm_events_keep(struct iwcm_id *iwid, const struct iw_cm_event *event)
{
	struct iwcm_setup *setup = &iwid->setup;

	setup->status = event->status;
	setup->ord = event->ord;
	setup->ird = event->ird;
	setup->data_len = 0;

	/* ESTABLISHED has no data, and the request's handler may still be reading the buffer. */
	if (event->event == IW_CM_EVENT_ESTABLISHED || !iwcm_quirk_has_data(iwid->id.device, event))
		return;
	setup->data_len = event->private_data_len;
	memcpy(setup->data, event->private_data, setup->data_len);
}

static void iwcm_events_init_request(struct iwcm_id *iwid, struct ib_device *device,
				     void *provider_data, const struct sockaddr_storage *local,
				     const struct sockaddr_storage *remote)
{
	iwcm_id_init(iwid, device);
	iwid->passive = true;
	iwid->state = IWCM_OFFERED;
	iwid->id.provider_data = provider_data;
	iwid->id.m_local_addr = *local;
	iwid->id.m_remote_addr = *remote;
}

static int iwcm_events_post_request(struct iwcm_id *listener,
				    const struct iw_cm_event *event)
{
	struct iwcm_id *iwid;

	if (listener->state != IWCM_LISTENING || event->status)
		return -EINVAL;
	if (!listener->room)
		listener->overflow_count++;
	if (!listener->room && !iwcm_quirk_ignores_refusal(listener->id.device))
		return -ENOMEM;

	/* No cgroup pays for the request yet: see iwcm_events_charge(). */
	iwid = kzalloc(sizeof(*iwid), GFP_ATOMIC | __GFP_NOWARN);
	if (!iwid)
		return -ENOMEM;
	iwcm_events_init_request(iwid, listener->id.device, event->provider_data,
				 &event->local_addr, &event->remote_addr);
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

	/* Deliver the close that follows too: ksmbd frees a connection on nothing else. */
	if (iwcm_quirk_close_follows(iwid->id.device, event))
		iwid->state = IWCM_CLOSING;

	/* A reply names the addresses that the provider has used, but qedr's is blank. */
	if (!iwid->passive && !event->status && event->local_addr.ss_family) {
		iwid->id.m_local_addr = event->local_addr;
		iwid->id.m_remote_addr = event->remote_addr;
	}
}

static void iwcm_events_post_close(struct iwcm_id *iwid, int status)
{
	struct iwcm_progress *progress = &iwid->progress;

	if (iwid->state == IWCM_PENDING && !iwid->passive) {
		/* irdma can close without a reply. The client waits for one, so make it up. */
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

/* The id's event_handler(), which providers call in any context. Only a request can fail. */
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
		iwcm_quirk_forget_provider_data(id);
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

/* A handler's error destroys the id, unless a destroy is already waiting for the handler. */
static void iwcm_events_run_handler(struct iwcm_id *iwid, struct iw_cm_event *event)
{
	if (iwid->id.cm_handler(&iwid->id, event) && !iwcm_events_dying(iwid))
		iw_destroy_cm_id(&iwid->id);
}

/* Ends this task's turn as the id's deliverer, and drops the reference held for the turn. */
static void iwcm_events_finish(struct iwcm_id *iwid)
{
	spin_lock_irq(&iwid->lock);
	iwid->deliverer = NULL;
	iwcm_events_kick(iwid);
	spin_unlock_irq(&iwid->lock);
	iwcm_id_put(iwid);
}

/*
 * Moves a request into memory that the listener's cgroup pays for. Neither the
 * client nor the provider has seen its address yet.
 *
 * A charge on arrival would let a peer force a whole backlog of requests on the
 * cgroup, beyond its limit and into the OOM killer. Here one request is charged at
 * a time, and the handler then refuses it if the cgroup is nearly full.
 */
static struct iwcm_id *iwcm_events_charge(struct iwcm_id *listener, struct iwcm_id *request)
{
	struct mem_cgroup *previous;
	struct iwcm_id *charged;

	if (!listener->scope.memcg)
		return request;

	previous = set_active_memcg(listener->scope.memcg);
	charged = kzalloc(sizeof(*charged), HAWSER_GFP_CHARGE);
	set_active_memcg(previous);
	/* The host is short of memory. The uncharged id can still serve. */
	if (!charged)
		return request;

	iwcm_events_init_request(charged, request->id.device, request->id.provider_data,
				 &request->id.m_local_addr, &request->id.m_remote_addr);
	charged->setup = request->setup;
	iwcm_id_put(request);
	return charged;
}

/* Gives a request to the listener's handler, which owns the request's id from then on. */
static void iwcm_events_offer(struct iwcm_id *listener, struct iwcm_id *iwid,
			      struct iw_cm_event *event)
{
	iwid->id.cm_handler = listener->id.cm_handler;
	iwid->id.context = listener->id.context;
	iwcm_port_inherit(iwid, listener);
	iwcm_events_describe(iwid, IW_CM_EVENT_CONNECT_REQUEST, event);
	event->provider_data = iwid->id.provider_data;

	/*
	 * No lock is needed, as nobody else knows the new id yet. Being its
	 * deliverer holds back ESTABLISHED until the handler has returned.
	 */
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

/* Delivers one event and requeues, so that a flooded listener cannot keep a worker to itself. */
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
		iwcm_events_offer(iwid, iwcm_events_charge(iwid, request), &event);
	} else if (due) {
		/* A handler that hears of the end may destroy the QP, so release it first. */
		iwcm_qp_settle(iwid);
		iwcm_events_run_handler(iwid, &event);
	}
	iwcm_events_finish(iwid);
}

static void iwcm_events_run_deferred(struct work_struct *work)
{
	struct iwcm_id *iwid = container_of(work, struct iwcm_id, deferred_work);

	iwcm_qp_settle(iwid);
	iwcm_id_reject_overflow(iwid);
	iwcm_id_put(iwid);
}

void iwcm_events_init(struct iwcm_id *iwid)
{
	iwid->id.event_handler = iwcm_events_post;
	INIT_WORK(&iwid->deliver_work, iwcm_events_deliver);
	INIT_WORK(&iwid->deferred_work, iwcm_events_run_deferred);
}
