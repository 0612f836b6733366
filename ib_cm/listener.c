// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Listeners, and the requests that wait for their handlers.
 *
 * A listener has only a few requests on the workqueue at a time, so another
 * listener's request never queues behind a burst. The rest wait here, in one
 * flow for each host, and the flows take turns.
 */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "ibcm.h"

/* Documentation/ib-cm.rst states these limits, which are for each listener. */
#define MAX_DISPATCHED		16
#define MAX_WAITING_OF_HOST	8192
#define MAX_WAITING		16384	/* beyond it, only a host's first request waits... */
#define MAX_WAITING_FIRSTS	4096	/* ...until there are this many more */

/* The waiting requests of one host. It exists only while it has any. */
struct flow {
	struct rb_node node;
	union ib_gid host;
	struct list_head turn;
	struct list_head children;
	unsigned int count;
};

static atomic64_t service_ids_assigned;

static struct ibcm_id *listener_entry(const struct rb_node *node)
{
	return rb_entry(node, struct ibcm_listener, node)->id;
}

static int listener_compare(const void *key, const struct rb_node *node)
{
	u64 wanted = *(const u64 *)key, own = (__force u64)listener_entry(node)->cm.service_id;

	return (wanted > own) - (wanted < own);
}

static bool listener_less(struct rb_node *new, const struct rb_node *node)
{
	return listener_compare(&listener_entry(new)->cm.service_id, node) < 0;
}

static struct ibcm_id *listener_lookup(struct ibcm_device *dev, __be64 service_id)
{
	struct rb_node *node = rb_find(&service_id, &dev->listeners, listener_compare);

	lockdep_assert_held(&dev->lock);

	return node ? listener_entry(node) : NULL;
}

/* With a reference, or NULL. */
struct ibcm_id *ibcm_listener_find(struct ibcm_device *dev, __be64 service_id)
{
	struct ibcm_id *id;

	guard(ibcm_lock)(&dev->lock);
	id = listener_lookup(dev, service_id);
	return id ? ibcm_id_get(id) : NULL;
}

/* Returns the listener of @service_id: @new's id, or if @may_share allows it, an older one. */
static struct ibcm_id *listener_insert(struct ibcm_listener *new, __be64 service_id, bool may_share)
{
	struct ibcm_id *id = new->id;
	struct ibcm_device *dev = id->dev;
	struct ibcm_id *older;

	guard(ibcm_lock)(&dev->lock);
	if (dev->gone)
		return ERR_PTR(-ENODEV);

	older = listener_lookup(dev, service_id);
	if (older && !may_share)
		return ERR_PTR(-EBUSY);
	if (older && (older->cm.cm_handler != id->cm.cm_handler || older->cm.context))
		return ERR_PTR(-EINVAL);
	if (older) {
		older->listener->shares++;
		return older;
	}

	id->cm.service_id = service_id;
	ibcm_id_forget_last(id);
	id->listener = new;
	new->shares = 1;
	INIT_LIST_HEAD(&new->turns);
	rb_add(&new->node, &dev->listeners, listener_less);
	return id;
}

static struct ibcm_id *listener_start(struct ibcm_id *id, __be64 service_id, bool may_share)
{
	struct ibcm_listener *new __free(kfree) = kzalloc(sizeof(*new), IBCM_GFP_SLEEP);
	const struct ibcm_rule *rule;
	struct ibcm_id *listener;

	if (!new)
		return ERR_PTR(-ENOMEM);
	new->id = id;

	if (service_id == IB_CM_ASSIGN_SERVICE_ID)
		service_id |= cpu_to_be64(atomic64_fetch_inc(&service_ids_assigned));
	else if ((service_id & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID)
		return ERR_PTR(-EINVAL);

	guard(ibcm_id)(id);
	rule = ibcm_rule(IBCM_DO_LISTEN, id->cm.state);
	if (rule->verdict == IBCM_REFUSE || id->muted)
		return ERR_PTR(-EINVAL);

	listener = listener_insert(new, service_id, may_share);
	if (listener != id)
		return listener;
	new = NULL;

	/* The id may have served a connection before, which it now forgets. */
	if (id->request_interval_ms)
		ibcm_table_unindex_request(id);
	id->request_interval_ms = 0;
	ibcm_id_move(id, rule->next);
	return id;
}

int ib_cm_listen(struct ib_cm_id *cm_id, __be64 service_id)
{
	return PTR_ERR_OR_ZERO(listener_start(ibcm_id_of(cm_id), service_id, false));
}
EXPORT_SYMBOL(ib_cm_listen);

struct ib_cm_id *ib_cm_insert_listen(struct ib_device *device, ib_cm_handler cm_handler,
				     __be64 service_id)
{
	struct ib_cm_id *fresh = ib_create_cm_id(device, cm_handler, NULL);
	struct ibcm_id *listener;

	if (IS_ERR(fresh))
		return fresh;

	listener = listener_start(ibcm_id_of(fresh), service_id, true);
	if (listener == ibcm_id_of(fresh))
		return fresh;

	ib_destroy_cm_id(fresh);
	if (IS_ERR(listener))
		return ERR_CAST(listener);

	/* Its creator may not have set the state yet, which tells a destroy that it is shared. */
	guard(ibcm_id)(listener);
	return &listener->cm;
}
EXPORT_SYMBOL(ib_cm_insert_listen);

static int flow_compare(const void *host, const struct rb_node *node)
{
	return memcmp(host, &rb_entry(node, struct flow, node)->host, sizeof(union ib_gid));
}

static bool flow_less(struct rb_node *new, const struct rb_node *node)
{
	return flow_compare(&rb_entry(new, struct flow, node)->host, node) < 0;
}

static struct flow *flow_find(struct ibcm_listener *listener, const union ib_gid *host)
{
	return rb_entry_safe(rb_find(host, &listener->flows, flow_compare), struct flow, node);
}

static struct flow *flow_create(struct ibcm_listener *listener, const union ib_gid *host)
{
	struct flow *flow = kzalloc(sizeof(*flow), IBCM_GFP_NOWAIT);

	if (!flow)
		return NULL;
	flow->host = *host;
	INIT_LIST_HEAD(&flow->children);
	rb_add(&flow->node, &listener->flows, flow_less);
	list_add_tail(&flow->turn, &listener->turns);
	return flow;
}

/* @flow is NULL for a host with no request waiting. */
static bool flow_has_room(const struct ibcm_listener *listener, const struct flow *flow)
{
	if (!flow)
		return listener->waiting < MAX_WAITING + MAX_WAITING_FIRSTS;
	return listener->waiting < MAX_WAITING && flow->count < MAX_WAITING_OF_HOST;
}

/* The oldest request of the host whose turn it is, or NULL. */
static struct ibcm_id *flows_take_next(struct ibcm_listener *listener)
{
	struct flow *flow = list_first_entry_or_null(&listener->turns, struct flow, turn);
	struct ibcm_id *child;

	if (!flow)
		return NULL;

	child = list_first_entry(&flow->children, struct ibcm_id, queue_node);
	list_del(&child->queue_node);
	listener->waiting--;
	if (--flow->count) {
		list_move_tail(&flow->turn, &listener->turns);
	} else {
		list_del(&flow->turn);
		rb_erase(&flow->node, &listener->flows);
		kfree(flow);
	}
	return child;
}

/* Lets a request be refused before an id is made for it. ibcm_listener_enqueue() decides. */
bool ibcm_listener_has_room(struct ibcm_id *id, const union ib_gid *host)
{
	guard(ibcm_lock)(&id->dev->lock);
	return flow_has_room(id->listener, flow_find(id->listener, host));
}

/*
 * Passes a new id to the listener @id, whose handler may have freed it by the
 * time this returns 0. Fails with -ENOENT if the listener has closed, -ENOBUFS
 * or -ENOMEM.
 */
int ibcm_listener_enqueue(struct ibcm_id *id, struct ibcm_id *child)
{
	struct ibcm_listener *listener = id->listener;
	struct flow *flow;

	guard(ibcm_lock)(&id->dev->lock);
	if (listener->closed)
		return -ENOENT;
	if (listener->dispatched < MAX_DISPATCHED) {
		listener->dispatched++;
		ibcm_events_start(child);
		return 0;
	}

	flow = flow_find(listener, &child->remote_gid);
	if (!flow_has_room(listener, flow))
		return -ENOBUFS;
	flow = flow ?: flow_create(listener, &child->remote_gid);
	if (!flow)
		return -ENOMEM;

	list_add_tail(&child->queue_node, &flow->children);
	flow->count++;
	listener->waiting++;
	return 0;
}

/* Whether a dispatched request may call the handler. ibcm_listener_leave() follows either way. */
bool ibcm_listener_enter(struct ibcm_id *id)
{
	struct ibcm_listener *listener = id->listener;

	guard(ibcm_lock)(&id->dev->lock);
	if (listener->closed)
		return false;
	WRITE_ONCE(listener->in_handler, listener->in_handler + 1);
	return true;
}

/* Gives a dispatched request's place to the next one. */
void ibcm_listener_leave(struct ibcm_id *id, bool entered)
{
	struct ibcm_listener *listener = id->listener;
	struct ibcm_id *next;

	guard(ibcm_lock)(&id->dev->lock);
	WRITE_ONCE(listener->in_handler, listener->in_handler - entered);
	if (listener->closed) {
		/* Pairs with the barrier in wait_var_event(). */
		smp_mb();
		wake_up_var(&listener->in_handler);
		return;
	}

	next = flows_take_next(listener);
	if (next)
		ibcm_events_start(next);
	else
		listener->dispatched--;
}

static void listener_unlink(struct ibcm_id *id)
{
	lockdep_assert_held(&id->dev->lock);

	if (!id->listener->closed)
		rb_erase(&id->listener->node, &id->dev->listeners);
	id->listener->closed = true;
}

/* Drops one share. If that was the last, nobody can take another, and this returns true. */
bool ibcm_listener_unshare(struct ibcm_id *id)
{
	guard(ibcm_lock)(&id->dev->lock);
	if (--id->listener->shares)
		return false;
	listener_unlink(id);
	return true;
}

static struct ibcm_id *listener_take_waiting(struct ibcm_id *id)
{
	guard(ibcm_lock)(&id->dev->lock);
	listener_unlink(id);
	return flows_take_next(id->listener);
}

/*
 * Refuses the waiting requests, and waits for those that are in the handler.
 * One that is still on the workqueue or parked finds the listener closed by itself.
 */
void ibcm_listener_close(struct ibcm_id *id)
{
	struct ibcm_id *child;

	while ((child = listener_take_waiting(id))) {
		ibcm_request_refuse(child, IBCM_DROP_NO_LISTENER);
		cond_resched();
	}
	wait_var_event(&id->listener->in_handler, !READ_ONCE(id->listener->in_handler));
}
