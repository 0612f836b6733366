// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A membership is one object, named by its id and its group's address. */
#include <linux/export.h>
#include <linux/slab.h>

#include "explain.h"
#include "mailbox.h"
#include "multicast.h"

struct membership {
	struct cma_mcast group;
	struct cma_id *id;
	void *context;
	struct rb_node node;		/* in id->groups */

	/* Under id->atomic_lock. A join can succeed, and fail later. */
	struct list_head news_node;	/* in id->groups_with_news */
	bool joined;
	int error;
};

/* The port and the other fields of an address are no part of a group's name. */
static int membership_cmp(const void *key, const struct rb_node *node)
{
	const struct membership *member = rb_entry(node, struct membership, node);
	const union saddr *a = key, *b = &member->group.addr;
	struct in6_addr a_host = saddr_host(a), b_host = saddr_host(b);

	return a->family - b->family ?: ipv6_addr_cmp(&a_host, &b_host);
}

static bool membership_less(struct rb_node *a, const struct rb_node *b)
{
	return membership_cmp(&rb_entry(a, struct membership, node)->group.addr, b) < 0;
}

static struct membership *membership_find(struct cma_id *id, const union saddr *addr)
{
	struct rb_node *node = rb_find(addr, &id->groups, membership_cmp);

	lockdep_assert_held(&id->state_mutex);
	return node ? rb_entry(node, struct membership, node) : NULL;
}

static void membership_leave(struct membership *member)
{
	struct cma_id *id = member->id;

	id->ep.transport->leave(&id->ep, &member->group);
	scoped_guard(spinlock_irqsave, &id->atomic_lock)
		list_del(&member->news_node);
	rb_erase(&member->node, &id->groups);
	kfree(member);
}

int rdma_join_multicast(struct rdma_cm_id *cm_id, struct sockaddr *addr,
			u8 join_state, void *context)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct membership *member;
	union saddr group;
	int err;

	guard(cma_id)(id);
	if (!saddr_copy(&group, addr) || cm_id->qp || cm_id->qp_type != IB_QPT_UD)
		return cma_bad_argument(id, -EINVAL, __func__);
	if (!id->dev || (id->state != CMA_BOUND && id->state != CMA_ADDR_KNOWN))
		return cma_wrong_state(id, __func__);
	if (!id->ep.transport->join)
		return cma_explain_errno(id, -ENOSYS, __func__);
	if (membership_find(id, &group))
		return cma_fail(id, CMA_CAUSE(JOIN_FAILED, -EADDRINUSE, .other = &group));

	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return cma_explain_errno(id, -ENOMEM, __func__);

	member->group.addr = group;
	member->group.join_state = join_state;
	member->id = id;
	member->context = context;
	INIT_LIST_HEAD(&member->news_node);

	err = id->ep.transport->join(&id->ep, &member->group);
	if (err) {
		kfree(member);
		if (err == -ENOMEM)
			return cma_explain_errno(id, err, __func__);
		return cma_fail(id, CMA_CAUSE(JOIN_FAILED, err, .other = &group));
	}
	rb_add(&member->node, &id->groups, membership_less);
	return 0;
}
EXPORT_SYMBOL(rdma_join_multicast);

/*
 * This does not wait for the handler. A caller that needs to know that none of
 * the group's events is being delivered holds the handler lock.
 */
void rdma_leave_multicast(struct rdma_cm_id *cm_id, struct sockaddr *addr)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct membership *member;
	union saddr group;

	saddr_copy(&group, addr);

	guard(cma_id)(id);
	member = membership_find(id, &group);
	if (member)
		membership_leave(member);
}
EXPORT_SYMBOL(rdma_leave_multicast);

void cma_multicast_leave_all(struct cma_id *id)
{
	while (!RB_EMPTY_ROOT(&id->groups))
		membership_leave(rb_entry(id->groups.rb_node, struct membership, node));
}

void cma_post_mcast(struct cma_mcast *group, int status)
{
	struct membership *member = container_of(group, struct membership, group);
	struct cma_id *id = member->id;

	scoped_guard(spinlock_irqsave, &id->atomic_lock) {
		if (status)
			member->error = status;
		else
			member->joined = true;
		if (list_empty(&member->news_node))
			list_add_tail(&member->news_node, &id->groups_with_news);
	}
	cma_mailbox_post(id, CMA_MAIL_GROUP);
}

/* Takes the oldest piece of news, and posts again if there is more. */
static struct membership *multicast_take_news(struct cma_id *id, int *status)
{
	struct membership *member;

	lockdep_assert_held(&id->atomic_lock);
	member = list_first_entry_or_null(&id->groups_with_news, struct membership,
					  news_node);
	if (!member)
		return NULL;

	if (member->joined) {
		*status = 0;
		member->joined = false;
	} else {
		*status = member->error;
		member->error = 0;
	}

	if (!member->error)
		list_del_init(&member->news_node);
	if (!list_empty(&id->groups_with_news))
		cma_mailbox_post(id, CMA_MAIL_GROUP);
	return member;
}

bool cma_multicast_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	struct membership *member;

	spin_lock_irq(&id->atomic_lock);
	member = multicast_take_news(id, &event->status);
	spin_unlock_irq(&id->atomic_lock);
	if (!member)
		return false;

	if (!event->status)
		event->status = id->ep.transport->describe_mcast(&id->ep, &member->group,
								 &event->param.ud);
	if (event->status)
		cma_fail(id, CMA_CAUSE(JOIN_FAILED, event->status, .other = &member->group.addr));
	event->event = event->status ? RDMA_CM_EVENT_MULTICAST_ERROR :
				       RDMA_CM_EVENT_MULTICAST_JOIN;
	event->param.ud.private_data = member->context;
	return true;
}

/* What the handler returns for a group is no reason to end the id. */
void cma_multicast_deliver(struct cma_id *id, struct rdma_cm_event *event)
{
	cma_call_handler(id, event);
	rdma_destroy_ah_attr(&event->param.ud.ah_attr);
}
