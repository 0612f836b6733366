// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An id's birth, its references, its hold on a QP and its end. */

#include <linux/module.h>
#include <linux/slab.h>

#include "id.h"
#include "port.h"
#include <hawser/iw_quirks.h>

void iwcm_id_put(struct iwcm_id *iwid)
{
	if (refcount_dec_and_test(&iwid->refs))
		kfree(iwid);
}

/* A provider imports nothing from us, so only this keeps our code loaded. */
static void iwcm_id_provider_get(struct iw_cm_id *id)
{
	__module_get(THIS_MODULE);
	refcount_inc(&iwcm_id_of(id)->refs);
}

static void iwcm_id_provider_put(struct iw_cm_id *id)
{
	iwcm_id_put(iwcm_id_of(id));
	module_put(THIS_MODULE);
}

struct iwcm_id *iwcm_id_alloc(struct ib_device *device, iw_cm_handler handler,
			      void *context, gfp_t gfp)
{
	struct iwcm_id *iwid = kzalloc(sizeof(*iwid), gfp);

	if (!iwid)
		return NULL;

	iwid->id.device = device;
	iwid->id.cm_handler = handler;
	iwid->id.context = context;
	iwid->id.add_ref = iwcm_id_provider_get;
	iwid->id.rem_ref = iwcm_id_provider_put;
	iwid->scope.net = &init_net;
	refcount_set(&iwid->refs, 1);
	mutex_init(&iwid->mutex);
	spin_lock_init(&iwid->lock);
	init_waitqueue_head(&iwid->quiet);
	INIT_LIST_HEAD(&iwid->requests);
	INIT_LIST_HEAD(&iwid->overflow);
	iwcm_events_init(iwid);
	return iwid;
}

struct iw_cm_id *iw_create_cm_id(struct ib_device *device,
				 iw_cm_handler cm_handler, void *context)
{
	struct iwcm_id *iwid;

	iwid = iwcm_id_alloc(device, cm_handler, context, GFP_KERNEL_ACCOUNT);
	return iwid ? &iwid->id : ERR_PTR(-ENOMEM);
}
EXPORT_SYMBOL(iw_create_cm_id);

void iwcm_set_scope(struct iw_cm_id *id, const struct iwcm_scope *scope)
{
	iwcm_id_of(id)->scope = *scope;
}
EXPORT_SYMBOL_NS_GPL(iwcm_set_scope, HAWSER_IWCM);

unsigned int iwcm_take_overflow(struct iw_cm_id *id, unsigned int *backlog)
{
	struct iwcm_id *iwid = iwcm_id_of(id);
	unsigned int overflow;

	spin_lock_irq(&iwid->lock);
	*backlog = iwid->backlog;
	overflow = iwid->overflow_count;
	iwid->overflow_count = 0;
	spin_unlock_irq(&iwid->lock);
	return overflow;
}
EXPORT_SYMBOL_NS_GPL(iwcm_take_overflow, HAWSER_IWCM);

/*
 * Bring the QP in line with the id: begin a close that was asked for, and let
 * go of the QP once the connection is over or the id is being destroyed.
 */
void iwcm_id_settle_qp(struct iwcm_id *iwid)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool move = false, release = false;
	struct ib_qp *qp;

	mutex_lock(&iwid->mutex);
	spin_lock_irq(&iwid->lock);
	qp = iwid->in_call ? NULL : iwid->qp;
	if (qp && (iwid->dying || iwid->state == IWCM_OVER)) {
		/* An orderly close that is under way may finish by itself. */
		move = iwid->state == IWCM_PENDING || iwid->state == IWCM_OPEN;
		release = true;
		iwid->state = IWCM_OVER;
		iwid->qp = NULL;
	} else if (qp && iwid->state == IWCM_OPEN && iwid->progress.close_wanted) {
		move = true;
		iwid->state = IWCM_CLOSING;
		if (!iwid->progress.close_abruptly && !iwcm_quirk_close_loses_reads(qp))
			attr.qp_state = IB_QPS_SQD;
	}
	spin_unlock_irq(&iwid->lock);

	/* This fails only if the connection is ending anyway. */
	if (move)
		ib_modify_qp(qp, &attr, IB_QP_STATE);
	if (release)
		iwcm_qp_release(iwid);
	mutex_unlock(&iwid->mutex);
}

void iwcm_id_reject_overflow(struct iwcm_id *listener)
{
	struct iwcm_id *request, *next;
	LIST_HEAD(overflow);

	/* The mutex keeps the listener's destroy, and so the device, waiting. */
	mutex_lock(&listener->mutex);
	spin_lock_irq(&listener->lock);
	list_splice_init(&listener->overflow, &overflow);
	spin_unlock_irq(&listener->lock);

	list_for_each_entry_safe(request, next, &overflow, request_node)
		iw_destroy_cm_id(&request->id);
	mutex_unlock(&listener->mutex);
}

/* Reject the requests that no handler has seen. No more may be arriving. */
void iwcm_id_reject_requests(struct iwcm_id *listener)
{
	spin_lock_irq(&listener->lock);
	list_splice_tail_init(&listener->requests, &listener->overflow);
	spin_unlock_irq(&listener->lock);
	iwcm_id_reject_overflow(listener);
}

static void iwcm_id_stop_listening(struct iwcm_id *iwid)
{
	/* Requests queue up until now, because some providers ignore a refusal. */
	iwid->id.device->ops.iw_destroy_listen(&iwid->id);

	spin_lock_irq(&iwid->lock);
	iwid->state = IWCM_OVER;
	spin_unlock_irq(&iwid->lock);

	iwcm_id_reject_requests(iwid);
}

void iw_destroy_cm_id(struct iw_cm_id *cm_id)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	enum iwcm_state state;

	might_sleep();

	/*
	 * Work that is only queued holds a reference and will find nothing to
	 * do, so there is no flush, and a handler may destroy any id.
	 */
	spin_lock_irq(&iwid->lock);
	iwid->dying = true;
	wait_event_lock_irq(iwid->quiet, !iwid->in_call &&
			    (!iwid->deliverer || iwid->deliverer == current),
			    iwid->lock);
	state = iwid->state;
	spin_unlock_irq(&iwid->lock);

	if (state == IWCM_LISTENING)
		iwcm_id_stop_listening(iwid);
	else if (state == IWCM_OFFERED)
		cm_id->device->ops.iw_reject(cm_id, NULL, 0);
	else
		iwcm_id_settle_qp(iwid);

	iwcm_port_release(iwid);
	iwcm_id_put(iwid);
}
EXPORT_SYMBOL(iw_destroy_cm_id);
