// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating and destroying an id, and the references that keep it allocated. */

#include <linux/module.h>
#include <linux/slab.h>

#include <hawser/memcg.h>

#include "id.h"
#include "port.h"

void iwcm_id_put(struct iwcm_id *iwid)
{
	if (refcount_dec_and_test(&iwid->refs))
		kfree(iwid);
}

/*
 * A provider imports no symbol from iw_cm.ko, so without the module reference it
 * could call the id's event_handler() or rem_ref() after the module had gone.
 */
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

/* Sets up zeroed memory as an id with one reference, which iw_destroy_cm_id() drops. */
void iwcm_id_init(struct iwcm_id *iwid, struct ib_device *device)
{
	iwid->id.device = device;
	iwid->id.add_ref = iwcm_id_provider_get;
	iwid->id.rem_ref = iwcm_id_provider_put;
	iwid->scope.net = &init_net;
	refcount_set(&iwid->refs, 1);
	mutex_init(&iwid->mutex);
	spin_lock_init(&iwid->lock);
	init_waitqueue_head(&iwid->changed);
	INIT_LIST_HEAD(&iwid->requests);
	INIT_LIST_HEAD(&iwid->overflow);
	iwcm_events_init(iwid);
}

/**
 * iw_create_cm_id() - create an id for listening or for connecting
 * @device: an iWARP device, which the caller keeps until it destroys the id
 * @cm_handler: gets the id's events, one at a time, and may sleep. If it returns
 *	an error, the id that it was given is destroyed
 * @context: for the handler
 *
 * Return: the id, or ERR_PTR(-ENOMEM).
 */
struct iw_cm_id *iw_create_cm_id(struct ib_device *device,
				 iw_cm_handler cm_handler, void *context)
{
	struct iwcm_id *iwid = hawser_kzalloc(sizeof(*iwid), GFP_KERNEL);

	if (!iwid)
		return ERR_PTR(-ENOMEM);

	iwcm_id_init(iwid, device);
	iwid->id.cm_handler = cm_handler;
	iwid->id.context = context;
	return &iwid->id;
}
EXPORT_SYMBOL(iw_create_cm_id);

/**
 * iwcm_set_scope() - say where an id's address belongs, and whose the id is
 * @id: an id that has yet to listen, connect or accept
 * @scope: is copied. Without this call, the id is the kernel's, in the initial namespace
 */
void iwcm_set_scope(struct iw_cm_id *id, const struct iwcm_scope *scope)
{
	iwcm_id_of(id)->scope = *scope;
}
EXPORT_SYMBOL_NS_GPL(iwcm_set_scope, HAWSER_IWCM);

/**
 * iwcm_take_overflow() - collect a listener's count of refused requests
 * @id: the listener
 * @backlog: is set to the limit that the requests exceeded
 *
 * Return: how many were refused for a full backlog since the previous call.
 */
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

void iwcm_id_reject_overflow(struct iwcm_id *listener)
{
	struct iwcm_id *request, *next;
	LIST_HEAD(overflow);

	/*
	 * The listener's destroy takes this mutex too. It therefore waits for
	 * these rejects, and the device cannot be removed during them.
	 */
	mutex_lock(&listener->mutex);
	spin_lock_irq(&listener->lock);
	list_splice_init(&listener->overflow, &overflow);
	spin_unlock_irq(&listener->lock);

	list_for_each_entry_safe(request, next, &overflow, request_node)
		iw_destroy_cm_id(&request->id);
	mutex_unlock(&listener->mutex);
}

/* Rejects the requests that no handler has seen. The id must have stopped listening. */
void iwcm_id_reject_requests(struct iwcm_id *listener)
{
	spin_lock_irq(&listener->lock);
	list_splice_tail_init(&listener->requests, &listener->overflow);
	spin_unlock_irq(&listener->lock);
	iwcm_id_reject_overflow(listener);
}

static void iwcm_id_stop_listening(struct iwcm_id *iwid)
{
	/*
	 * Go on queueing requests until the provider has stopped. irdma and qedr
	 * would leak a request that was refused instead.
	 */
	iwid->id.device->ops.iw_destroy_listen(&iwid->id);

	spin_lock_irq(&iwid->lock);
	iwid->state = IWCM_OVER;
	spin_unlock_irq(&iwid->lock);

	iwcm_id_reject_requests(iwid);
}

/**
 * iw_destroy_cm_id() - end an id's listening or connection, and give up the id
 * @cm_id: the id, which stays allocated for as long as the provider refers to it
 *
 * An unanswered request is rejected. A QP that is connected or connecting goes to
 * the error state, and is released. No handler runs for the id afterwards.
 *
 * Context: Waits for the id's running call, and for its handler unless called
 * from that handler. On irdma and qedr it also waits for the result of a pending
 * connect or accept.
 */
void iw_destroy_cm_id(struct iw_cm_id *cm_id)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	enum iwcm_state state;

	might_sleep();

	/*
	 * A work item that is queued but not running holds a reference, and will
	 * see @dying and do nothing. So no queue is flushed here, and a handler may
	 * destroy any id without deadlock.
	 */
	spin_lock_irq(&iwid->lock);
	iwid->dying = true;
	wait_event_lock_irq(iwid->changed,
			    !iwid->in_call && !iwcm_id_must_await_result(iwid) &&
			    (!iwid->deliverer || iwid->deliverer == current),
			    iwid->lock);
	state = iwid->state;
	spin_unlock_irq(&iwid->lock);

	if (state == IWCM_LISTENING)
		iwcm_id_stop_listening(iwid);
	else if (state == IWCM_OFFERED)
		cm_id->device->ops.iw_reject(cm_id, NULL, 0);
	else
		iwcm_qp_settle(iwid);

	iwcm_port_release(iwid);
	iwcm_id_put(iwid);
}
EXPORT_SYMBOL(iw_destroy_cm_id);
