// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An id's birth, its references, its hold on a QP and its end. */

#include <linux/module.h>
#include <linux/slab.h>

#include "endpoint.h"
#include "port.h"
#include <hawser/iw_quirks.h>

void iwcm_ep_put(struct iwcm_ep *ep)
{
	if (refcount_dec_and_test(&ep->refs))
		kfree(ep);
}

/* A provider imports nothing from us, so only this keeps our code loaded. */
static void iwcm_ep_provider_get(struct iw_cm_id *id)
{
	__module_get(THIS_MODULE);
	refcount_inc(&iwcm_ep_of(id)->refs);
}

static void iwcm_ep_provider_put(struct iw_cm_id *id)
{
	iwcm_ep_put(iwcm_ep_of(id));
	module_put(THIS_MODULE);
}

struct iwcm_ep *iwcm_ep_alloc(struct ib_device *device, iw_cm_handler handler,
			      void *context, gfp_t gfp)
{
	struct iwcm_ep *ep = kzalloc(sizeof(*ep), gfp);

	if (!ep)
		return NULL;

	ep->id.device = device;
	ep->id.cm_handler = handler;
	ep->id.context = context;
	ep->id.add_ref = iwcm_ep_provider_get;
	ep->id.rem_ref = iwcm_ep_provider_put;
	ep->scope.net = &init_net;
	refcount_set(&ep->refs, 1);
	mutex_init(&ep->chore_mutex);
	spin_lock_init(&ep->lock);
	init_waitqueue_head(&ep->quiet);
	INIT_LIST_HEAD(&ep->requests);
	INIT_LIST_HEAD(&ep->surplus);
	iwcm_events_init(ep);
	return ep;
}

struct iw_cm_id *iw_create_cm_id(struct ib_device *device,
				 iw_cm_handler cm_handler, void *context)
{
	struct iwcm_ep *ep;

	ep = iwcm_ep_alloc(device, cm_handler, context, GFP_KERNEL_ACCOUNT);
	return ep ? &ep->id : ERR_PTR(-ENOMEM);
}
EXPORT_SYMBOL(iw_create_cm_id);

void iwcm_set_scope(struct iw_cm_id *id, const struct iwcm_scope *scope)
{
	iwcm_ep_of(id)->scope = *scope;
}
EXPORT_SYMBOL_NS_GPL(iwcm_set_scope, HAWSER_IWCM);

unsigned int iwcm_take_overflow(struct iw_cm_id *id, unsigned int *backlog)
{
	struct iwcm_ep *ep = iwcm_ep_of(id);
	unsigned int overflow;

	spin_lock_irq(&ep->lock);
	*backlog = ep->backlog;
	overflow = ep->overflow;
	ep->overflow = 0;
	spin_unlock_irq(&ep->lock);
	return overflow;
}
EXPORT_SYMBOL_NS_GPL(iwcm_take_overflow, HAWSER_IWCM);

/*
 * Bring the QP in line with the id: begin a close that was asked for, and let
 * go of the QP once the connection is over or the id is being destroyed.
 */
void iwcm_ep_settle_qp(struct iwcm_ep *ep)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool move = false, release = false;
	struct ib_qp *qp;

	mutex_lock(&ep->chore_mutex);
	spin_lock_irq(&ep->lock);
	qp = ep->in_call ? NULL : ep->qp;
	if (qp && (ep->dying || ep->phase == IWCM_OVER)) {
		/* An orderly close that is under way may finish by itself. */
		move = ep->phase == IWCM_PENDING || ep->phase == IWCM_OPEN;
		release = true;
		ep->phase = IWCM_OVER;
		ep->qp = NULL;
	} else if (qp && ep->phase == IWCM_OPEN && ep->progress.close_wanted) {
		move = true;
		ep->phase = IWCM_CLOSING;
		if (!ep->progress.close_abruptly && !iwcm_quirk_close_loses_reads(qp))
			attr.qp_state = IB_QPS_SQD;
	}
	spin_unlock_irq(&ep->lock);

	/* This fails only if the connection is ending anyway. */
	if (move)
		ib_modify_qp(qp, &attr, IB_QP_STATE);
	if (release)
		iwcm_qp_release(ep);
	mutex_unlock(&ep->chore_mutex);
}

void iwcm_ep_refuse_surplus(struct iwcm_ep *listener)
{
	struct iwcm_ep *request, *next;
	LIST_HEAD(surplus);

	/* The mutex keeps the listener's destroy, and so the device, waiting. */
	mutex_lock(&listener->chore_mutex);
	spin_lock_irq(&listener->lock);
	list_splice_init(&listener->surplus, &surplus);
	spin_unlock_irq(&listener->lock);

	list_for_each_entry_safe(request, next, &surplus, request_node)
		iw_destroy_cm_id(&request->id);
	mutex_unlock(&listener->chore_mutex);
}

/* Reject the requests that no handler has seen. No more may be arriving. */
void iwcm_ep_refuse_requests(struct iwcm_ep *listener)
{
	spin_lock_irq(&listener->lock);
	list_splice_tail_init(&listener->requests, &listener->surplus);
	spin_unlock_irq(&listener->lock);
	iwcm_ep_refuse_surplus(listener);
}

static void iwcm_ep_stop_listening(struct iwcm_ep *ep)
{
	/* Requests queue up until now, because some providers ignore a refusal. */
	ep->id.device->ops.iw_destroy_listen(&ep->id);

	spin_lock_irq(&ep->lock);
	ep->phase = IWCM_OVER;
	spin_unlock_irq(&ep->lock);

	iwcm_ep_refuse_requests(ep);
}

void iw_destroy_cm_id(struct iw_cm_id *cm_id)
{
	struct iwcm_ep *ep = iwcm_ep_of(cm_id);
	enum iwcm_phase phase;

	might_sleep();

	/*
	 * Work that is only queued holds a reference and will find nothing to
	 * do, so there is no flush, and a handler may destroy any id.
	 */
	spin_lock_irq(&ep->lock);
	ep->dying = true;
	wait_event_lock_irq(ep->quiet, !ep->in_call &&
			    (!ep->deliverer || ep->deliverer == current),
			    ep->lock);
	phase = ep->phase;
	spin_unlock_irq(&ep->lock);

	if (phase == IWCM_LISTENING)
		iwcm_ep_stop_listening(ep);
	else if (phase == IWCM_OFFERED)
		cm_id->device->ops.iw_reject(cm_id, NULL, 0);
	else
		iwcm_ep_settle_qp(ep);

	iwcm_port_release(ep);
	iwcm_ep_put(ep);
}
EXPORT_SYMBOL(iw_destroy_cm_id);
