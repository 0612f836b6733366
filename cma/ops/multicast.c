// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An id's multicast memberships, each named by its multicast address. */
#include <linux/export.h>
#include <linux/slab.h>

#include <hawser/memcg.h>

#include "ops.h"

struct membership {
	struct cma_mcast mcast;
	struct cma_id *id;
	void *context;
	struct rb_node node;		/* in id->mcasts */

	/* Events yet to be delivered, under id->atomic_lock. A join can succeed, and fail later. */
	struct list_head pending_node;	/* in id->pending_mcasts */
	bool joined;
	int error;
};

/* Only the family and the host name a membership; the port of the address does not. */
static int membership_cmp(const void *key, const struct rb_node *node)
{
	const struct membership *membership = rb_entry(node, struct membership, node);
	const union saddr *a = key, *b = &membership->mcast.addr;
	struct in6_addr a_host = saddr_host(a), b_host = saddr_host(b);

	return a->family - b->family ?: ipv6_addr_cmp(&a_host, &b_host);
}

static bool membership_less(struct rb_node *a, const struct rb_node *b)
{
	return membership_cmp(&rb_entry(a, struct membership, node)->mcast.addr, b) < 0;
}

static struct membership *membership_find(struct cma_id *id, const union saddr *addr)
{
	struct rb_node *node = rb_find(addr, &id->mcasts, membership_cmp);

	lockdep_assert_held(&id->state_mutex);
	return node ? rb_entry(node, struct membership, node) : NULL;
}

static void membership_leave(struct membership *membership)
{
	struct cma_id *id = membership->id;

	id->ep.transport->leave(&id->ep, &membership->mcast);
	scoped_guard(spinlock_irqsave, &id->atomic_lock)
		list_del(&membership->pending_node);
	rb_erase(&membership->node, &id->mcasts);
	kfree(membership);
}

int rdma_join_multicast(struct rdma_cm_id *cm_id, struct sockaddr *addr,
			u8 join_state, void *context)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct membership *membership;
	union saddr mcast_addr;
	int err;

	guard(cma_id)(id);
	if (!saddr_copy(&mcast_addr, addr) || cm_id->qp || cm_id->qp_type != IB_QPT_UD)
		return cma_bad_argument(id, -EINVAL, __func__);
	if (!id->dev || (id->state != CMA_BOUND && id->state != CMA_ADDR_KNOWN))
		return cma_wrong_state(id, __func__);
	if (!id->ep.transport->join)
		return cma_fail_errno(id, __func__, -ENOSYS);
	if (membership_find(id, &mcast_addr))
		return cma_fail(id, CMA_CAUSE(JOIN_FAILED, -EADDRINUSE, .other = mcast_addr));

	membership = hawser_kzalloc(sizeof(*membership), GFP_KERNEL);
	if (!membership)
		return cma_fail_errno(id, __func__, -ENOMEM);

	membership->mcast.addr = mcast_addr;
	membership->mcast.join_state = join_state;
	membership->id = id;
	membership->context = context;
	INIT_LIST_HEAD(&membership->pending_node);

	err = id->ep.transport->join(&id->ep, &membership->mcast);
	if (err) {
		kfree(membership);
		if (err == -ENOMEM)
			return cma_fail_errno(id, __func__, err);
		return cma_fail(id, CMA_CAUSE(JOIN_FAILED, err, .other = mcast_addr));
	}
	rb_add(&membership->node, &id->mcasts, membership_less);
	return 0;
}
EXPORT_SYMBOL(rdma_join_multicast);

/*
 * This does not wait for the handler. A caller that needs to know that none of
 * the membership's events is being delivered holds the handler lock.
 */
void rdma_leave_multicast(struct rdma_cm_id *cm_id, struct sockaddr *addr)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct membership *membership;
	union saddr mcast_addr;

	saddr_copy(&mcast_addr, addr);

	guard(cma_id)(id);
	membership = membership_find(id, &mcast_addr);
	if (membership)
		membership_leave(membership);
}
EXPORT_SYMBOL(rdma_leave_multicast);

/**
 * cma_mcast_leave_all() - end every membership; the transport posts nothing for them afterwards
 * @id: locked
 */
void cma_mcast_leave_all(struct cma_id *id)
{
	while (!RB_EMPTY_ROOT(&id->mcasts))
		membership_leave(rb_entry(id->mcasts.rb_node, struct membership, node));
}

/**
 * cma_post_mcast() - report that a join has ended, or that a membership has been lost
 * @mcast: as given to the transport's join
 * @status: 0 for a join that succeeded, or an errno
 *
 * Context: Any.
 */
void cma_post_mcast(struct cma_mcast *mcast, int status)
{
	struct membership *membership = container_of(mcast, struct membership, mcast);
	struct cma_id *id = membership->id;

	scoped_guard(spinlock_irqsave, &id->atomic_lock) {
		if (status)
			membership->error = status;
		else
			membership->joined = true;
		if (list_empty(&membership->pending_node))
			list_add_tail(&membership->pending_node, &id->pending_mcasts);
	}
	cma_event_post(id, CMA_PENDING_MCAST);
}

/* Takes the oldest pending event of any membership, and posts again if there are more. */
static struct membership *mcast_take_pending(struct cma_id *id, int *status)
{
	struct membership *membership;

	lockdep_assert_held(&id->atomic_lock);
	membership = list_first_entry_or_null(&id->pending_mcasts, struct membership,
					      pending_node);
	if (!membership)
		return NULL;

	if (membership->joined) {
		*status = 0;
		membership->joined = false;
	} else {
		*status = membership->error;
		membership->error = 0;
	}

	if (!membership->error)
		list_del_init(&membership->pending_node);
	if (!list_empty(&id->pending_mcasts))
		cma_event_post(id, CMA_PENDING_MCAST);
	return membership;
}

/**
 * cma_mcast_build_event() - report on one of an id's memberships
 * @id: under both mutexes
 * @event: becomes MULTICAST_JOIN or MULTICAST_ERROR. The caller releases its ah_attr
 *
 * Return: false if the membership has been left meanwhile.
 */
bool cma_mcast_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	struct membership *membership;

	spin_lock_irq(&id->atomic_lock);
	membership = mcast_take_pending(id, &event->status);
	spin_unlock_irq(&id->atomic_lock);
	if (!membership)
		return false;

	if (!event->status)
		event->status = id->ep.transport->describe_mcast(&id->ep, &membership->mcast,
								 &event->param.ud);
	if (event->status)
		cma_fail(id, CMA_CAUSE(JOIN_FAILED, event->status,
				       .other = membership->mcast.addr));
	event->event = event->status ? RDMA_CM_EVENT_MULTICAST_ERROR :
				       RDMA_CM_EVENT_MULTICAST_JOIN;
	event->param.ud.private_data = membership->context;
	return true;
}
