// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An id's memory, its entry in ib_core's resource tracker, and what a transport may ask of it. */
#include <linux/export.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include <hawser/memcg.h>

#include "id.h"

static struct kmem_cache *id_cache;

int cma_id_cache_init(void)
{
	id_cache = KMEM_CACHE(cma_id, 0);
	return id_cache ? 0 : -ENOMEM;
}

void cma_id_cache_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(id_cache);
}

/**
 * cma_id_alloc() - allocate an idle id that nobody else can find yet
 * @net: its namespace, which it pins until teardown
 * @owner: copied
 * @may_throttle: the caller is a program's own thread and holds no lock, so it
 *	may be made to wait for its memory cgroup
 *
 * Return: the id with the consumer's reference, or NULL.
 */
struct cma_id *cma_id_alloc(struct net *net, const struct cma_owner *owner, bool may_throttle)
{
	struct cma_id *id = may_throttle ? kmem_cache_zalloc(id_cache, GFP_KERNEL_ACCOUNT) :
					   hawser_cache_zalloc(id_cache, GFP_KERNEL);

	if (!id)
		return NULL;

	id->ep.net = get_net(net);
	cma_link(&id->ep)->net = net;
	kref_init(&id->ref);
	cma_id_set_owner(id, owner);
	mutex_init(&id->handler_mutex);
	mutex_init(&id->state_mutex);
	spin_lock_init(&id->atomic_lock);
	INIT_LIST_HEAD(&id->pending_mcasts);
	return id;
}

/**
 * cma_id_set_owner() - give an id to a module or a task
 * @id: locked, or not yet visible
 * @owner: copied; the id takes a reference to its task
 */
void cma_id_set_owner(struct cma_id *id, const struct cma_owner *owner)
{
	if (owner->task)
		get_task_struct(owner->task);
	if (id->owner.task)
		put_task_struct(id->owner.task);
	id->owner = *owner;
}

static void id_free_rcu(struct rcu_head *rcu)
{
	kmem_cache_free(id_cache, container_of(rcu, struct cma_id, rcu));
}

static void id_free(struct kref *ref)
{
	struct cma_id *id = container_of(ref, struct cma_id, ref);
	struct rdma_route *route = &id->ep.id.route;

	if (route->path_rec != &id->ep.path)
		kfree(route->path_rec);
	kfree(route->path_rec_inbound);
	kfree(route->path_rec_outbound);
	kfree(id->ruling);
	kfree(rdma_service_recs(route));
	if (id->owner.task)
		put_task_struct(id->owner.task);
	/* A transport may look at an endpoint under RCU alone, as a late callback of ib_cm does. */
	call_rcu(&id->rcu, id_free_rcu);
}

/**
 * cma_id_put() - drop a reference to an id's memory
 * @id: freed, after an RCU grace period, if this was the last
 *
 * Context: Any.
 */
void cma_id_put(struct cma_id *id)
{
	kref_put(&id->ref, id_free);
}

void rdma_lock_handler(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = cma_id_of(cm_id);

	/* Whoever takes the mutex next may destroy the id while we are still unlocking it. */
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

/**
 * cma_restrack_add() - show an endpoint in "rdma resource show cm_id"
 * @ep: must keep its device until cma_restrack_del()
 * @owner: whose name to show; a module's name must last as long
 *
 * If ib_core has no memory for the entry, the endpoint is simply not shown.
 */
void cma_restrack_add(struct cma_endpoint *ep, const struct cma_owner *owner)
{
	struct rdma_restrack_entry *entry = &ep->restrack.entry;
	struct rdma_restrack_entry named = {
		.kern_name = owner->module,
		.task = owner->task,
		.user = owner->task,
	};

	if (!ID_LAYOUT_KNOWN)
		return;

	rdma_restrack_new(entry, RDMA_RESTRACK_CM_ID);
	rdma_restrack_parent_name(entry, &named);
	rdma_restrack_add(entry);
}

/**
 * cma_restrack_del() - stop showing an endpoint, and wait for those who are reading it
 * @ep: need not have been added
 */
void cma_restrack_del(struct cma_endpoint *ep)
{
	rdma_restrack_del(&ep->restrack.entry);
}

/**
 * cma_restrack_sync() - wait for the readers of an id's entry, and renew its owner's name
 * @id: locked
 */
void cma_restrack_sync(struct cma_id *id)
{
	if (!id->ep.restrack.entry.valid)
		return;

	cma_restrack_del(&id->ep);
	cma_restrack_add(&id->ep, &id->owner);
}

struct rdma_cm_id *rdma_res_to_id(struct rdma_restrack_entry *res)
{
	return &container_of(res, struct cma_endpoint, restrack.entry)->id;
}
EXPORT_SYMBOL(rdma_res_to_id);

/**
 * cma_set_lower() - give an id its lower id, or take it away
 * @ep: of a locked id
 * @lower: the lower id. NULL waits until nobody uses the old one, which may then be destroyed
 */
void cma_set_lower(struct cma_endpoint *ep, void *lower)
{
	struct cma_id *id = cma_id_of_endpoint(ep);

	scoped_guard(spinlock_irqsave, &id->atomic_lock)
		WRITE_ONCE(ep->lower, lower);

	/* A driver that adds details to the id's restrack entry reads the lower id with no lock. */
	if (!lower)
		cma_restrack_sync(id);
}

/**
 * cma_downcall_begin() - drop the state mutex before a connect or accept that blocks
 * @ep: of the id that the operation runs on
 *
 * The caller still holds the handler mutex, which keeps events, device removal
 * and destruction away. Other calls, such as rdma_disconnect(), can now run.
 */
void cma_downcall_begin(struct cma_endpoint *ep)
{
	lockdep_assert_held(&cma_id_of_endpoint(ep)->handler_mutex);
	mutex_unlock(&cma_id_of_endpoint(ep)->state_mutex);
}

/**
 * cma_downcall_end() - take the state mutex again after cma_downcall_begin()
 * @ep: the same
 */
void cma_downcall_end(struct cma_endpoint *ep)
{
	mutex_lock(&cma_id_of_endpoint(ep)->state_mutex);
}

/**
 * cma_is_user() - ask whether an id is a program's
 * @ep: of a locked id
 *
 * Return: true if so; its word for a QP number must then be checked.
 */
bool cma_is_user(const struct cma_endpoint *ep)
{
	return cma_id_of_endpoint(ep)->owner.task;
}

/**
 * cma_is_connecting() - ask whether an id's request is out and unanswered
 * @ep: of an id
 *
 * Context: Any; RCU is enough to keep the id's memory.
 * Return: true if so.
 */
bool cma_is_connecting(const struct cma_endpoint *ep)
{
	return READ_ONCE(cma_id_of_endpoint(ep)->state) == CMA_CONNECTING;
}

/**
 * cma_is_connected() - ask whether the consumer believes that its connection is up
 * @ep: of an id
 *
 * Context: Any.
 * Return: true if so.
 */
bool cma_is_connected(const struct cma_endpoint *ep)
{
	return READ_ONCE(cma_id_of_endpoint(ep)->state) == CMA_CONNECTED;
}
