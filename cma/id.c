// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The birth and death of an id. */
#include <linux/cred.h>
#include <linux/export.h>
#include <linux/nsproxy.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "backlog.h"
#include "bind.h"
#include "connect.h"
#include "dial.h"
#include "explain.h"
#include "id.h"
#include "listen.h"
#include "listing.h"
#include "mailbox.h"
#include "multicast.h"
#include "port_space.h"
#include "resolve.h"
#include "route.h"
#include "service.h"
#include "stats.h"
#include "trace.h"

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

struct cma_id *cma_id_create(struct net *net, rdma_cm_event_handler handler,
			     void *context, enum rdma_ucm_port_space ps,
			     enum ib_qp_type qp_type,
			     const struct cma_owner *owner, gfp_t gfp)
{
	struct cma_stats __percpu *stats = cma_stats_of(net);
	struct cma_id *id = stats ? kmem_cache_zalloc(id_cache, gfp) : NULL;

	if (!id)
		return NULL;

	id->ep.id.event_handler = handler;
	id->ep.id.context = context;
	id->ep.id.ps = ps;
	id->ep.id.qp_type = qp_type;
	id->ep.net = get_net(net);
	cma_link(&id->ep)->net = net;

	kref_init(&id->ref);
	cma_id_set_owner(id, owner);
	mutex_init(&id->handler_mutex);
	mutex_init(&id->state_mutex);
	spin_lock_init(&id->atomic_lock);
	INIT_LIST_HEAD(&id->groups_with_news);
	cma_mailbox_init(id);
	id->stats = stats;
	cma_stats_birth(id);
	cma_registry_add(id);
	return id;
}

void cma_id_set_owner(struct cma_id *id, const struct cma_owner *owner)
{
	if (owner->task)
		get_task_struct(owner->task);
	if (id->owner.task)
		put_task_struct(id->owner.task);
	id->owner = *owner;
}

static noinline struct rdma_cm_id *id_no_memory(struct net *net, const struct cma_owner *owner)
{
	cma_record(net, NULL, CMA_CAUSE(NO_MEMORY, -ENOMEM, .call = "rdma_create_id",
					.owner = owner));
	return ERR_PTR(-ENOMEM);
}

struct rdma_cm_id *__rdma_create_kernel_id(struct net *net,
					   rdma_cm_event_handler event_handler,
					   void *context,
					   enum rdma_ucm_port_space ps,
					   enum ib_qp_type qp_type,
					   const char *caller)
{
	struct cma_owner owner = { .module = caller, .uid = INVALID_UID };
	struct cma_id *id;

	id = cma_id_create(net, event_handler, context, ps, qp_type, &owner, GFP_KERNEL_ACCOUNT);
	return id ? &id->ep.id : id_no_memory(net, &owner);
}
EXPORT_SYMBOL(__rdma_create_kernel_id);

struct rdma_cm_id *rdma_create_user_id(rdma_cm_event_handler event_handler,
				       void *context,
				       enum rdma_ucm_port_space ps,
				       enum ib_qp_type qp_type)
{
	const struct cma_port_space *space = cma_port_space(ps);
	struct cma_owner owner = { .task = current, .uid = current_euid() };
	struct net *net = current->nsproxy->net_ns;
	struct cma_id *id;

	if (space && space->kernel_only)
		return ERR_PTR(-EPERM);

	id = cma_id_create(net, event_handler, context, ps, qp_type, &owner, GFP_KERNEL_ACCOUNT);
	return id ? &id->ep.id : id_no_memory(net, &owner);
}
EXPORT_SYMBOL(rdma_create_user_id);

static void id_free_rcu(struct rcu_head *rcu)
{
	kmem_cache_free(id_cache, container_of(rcu, struct cma_id, rcu));
}

static void id_free(struct kref *ref)
{
	struct cma_id *id = container_of(ref, struct cma_id, ref);

	if (id->ep.id.route.path_rec != &id->ep.path)
		kfree(id->ep.id.route.path_rec);
	kfree(id->ep.id.route.path_rec_inbound);
	kfree(id->ep.id.route.path_rec_outbound);
	cma_service_forget(id);
	if (id->owner.task)
		put_task_struct(id->owner.task);
	/* For cma_post_end() and cma_is_connecting(). */
	call_rcu(&id->rcu, id_free_rcu);
}

void cma_id_put(struct cma_id *id)
{
	kref_put(&id->ref, id_free);
}

/* The only way to change an id's state. */
void cma_id_move(struct cma_id *id, enum cma_state state)
{
	lockdep_assert_held(&id->state_mutex);
	WARN_ONCE(!cma_state_may_move(id->state, state), "%s to %s\n",
		  cma_state_name(id->state), cma_state_name(state));

	trace_hawser_state(id, state);
	cma_stats_move(id, state);
	if (id->unread || id->unanswered)
		cma_backlog_move(id, state);
	if (state > CMA_CONNECTED && id->ep.lower)
		WRITE_ONCE(id->hung_up, true);
	WRITE_ONCE(id->state, state);
	WRITE_ONCE(id->ep.restrack.state, cma_state_phase(state));
}

bool cma_is_user(const struct cma_endpoint *ep)
{
	return container_of(ep, struct cma_id, ep)->owner.task;
}

bool cma_is_connecting(const struct cma_endpoint *ep)
{
	return READ_ONCE(container_of(ep, struct cma_id, ep)->state) == CMA_CONNECTING;
}

bool cma_is_connected(const struct cma_endpoint *ep)
{
	return READ_ONCE(container_of(ep, struct cma_id, ep)->state) == CMA_CONNECTED;
}

void cma_set_lower(struct cma_endpoint *ep, void *lower)
{
	scoped_guard(spinlock_irqsave, &container_of(ep, struct cma_id, ep)->atomic_lock)
		WRITE_ONCE(ep->lower, lower);

	/* A driver that adds to the listing reads the lower id with no lock. */
	if (!lower)
		cma_listing_sync(ep);
}

/*
 * Ends the id as far as its consumer can tell, and returns the state that it
 * was in. No handler runs after this; cma_id_teardown() must follow.
 */
enum cma_state cma_id_retire(struct cma_id *id)
{
	enum cma_state last;

	lockdep_assert_held(&id->handler_mutex);
	guard(cma_id)(id);

	last = id->state;
	if (last == CMA_REQUESTED)
		cma_explain_unanswered(id);
	cma_id_move(id, CMA_DYING);

	/* Both point at the name of a module that is now free to go. */
	cma_listing_del(&id->ep);
	if (id->owner.module)
		WRITE_ONCE(id->owner.module, KBUILD_MODNAME);
	return last;
}

/* Releases whatever a retired id holds. Not for use in its transport's callback. */
void cma_id_teardown(struct cma_id *id)
{
	struct cma_endpoint *ep = &id->ep;
	struct cma_member *member;
	void *lower;

	lockdep_assert_not_held(&id->handler_mutex);

	mutex_lock(&id->state_mutex);
	cma_dial_end(id);
	cma_resolve_cancel(id);
	cma_route_cancel(id);
	cma_multicast_leave_all(id);
	member = id->member;
	lower = ep->lower;

	if (member || lower) {
		cma_set_lower(ep, NULL);
		/* These wait for running callbacks, which may be waiting for our locks. */
		mutex_unlock(&id->state_mutex);
		if (member)
			cma_listen_stop(member);
		if (lower)
			ep->transport->close(ep, lower);
		mutex_lock(&id->state_mutex);
	}

	/* Last, for the device may go and the port be bound again after this. */
	cma_unbind(id);
	cma_listen_forget(id);
	cma_registry_del(id);
	cma_stats_death(id);
	mutex_unlock(&id->state_mutex);

	put_net(cma_id_net(id));
	cma_id_put(id);
}

void rdma_destroy_id(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = cma_id_of(cm_id);

	/* Waits for a running handler. Queued work finds the id dying. */
	mutex_lock_nested(&id->handler_mutex, CMA_NESTING_DESTROY);
	cma_id_retire(id);
	mutex_unlock(&id->handler_mutex);

	cma_id_teardown(id);
}
EXPORT_SYMBOL(rdma_destroy_id);
