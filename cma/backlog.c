// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Requests go round the members of a listener, passing over those that are full. */
#include <linux/slab.h>

#include "backlog.h"
#include "record.h"

/* How far the requests that it inherits may take a member beyond its limit. */
#define BACKLOG_GRACE 4096ULL

/* With a listener of its own and no limit; or NULL. */
struct cma_member *cma_member_create(struct cma_id *id, int backlog)
{
	struct cma_member *member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);

	if (!member)
		return NULL;

	member->listener = cma_listener_create(id, backlog);
	if (!member->listener) {
		kfree(member);
		return NULL;
	}

	kref_init(&member->ref);
	cma_id_get(id);
	member->id = id;
	member->memcg = cma_listener_payer(id);
	INIT_LIST_HEAD(&member->node);
	member->limit = HAWSER_BACKLOG_UNLIMITED;
	member->until_answered = true;
	return member;
}

static void member_free(struct kref *ref)
{
	struct cma_member *member = container_of(ref, struct cma_member, ref);

	cma_listener_put(&member->listener->model);
	cma_id_put(member->id);
	mem_cgroup_put(member->memcg);
	kfree(member);
}

void cma_member_put(struct cma_member *member)
{
	kref_put(&member->ref, member_free);
}

void cma_member_join(struct cma_member *member)
{
	spin_lock(&member->listener->members_lock);
	list_add_tail(&member->node, &member->listener->members);
	spin_unlock(&member->listener->members_lock);
}

void cma_member_leave(struct cma_member *member)
{
	spin_lock(&member->listener->members_lock);
	list_del_init(&member->node);
	spin_unlock(&member->listener->members_lock);
}

/* Requests that are beyond a lowered limit stay. */
void cma_backlog_set(struct cma_member *member, u32 limit, bool until_answered)
{
	spin_lock(&member->listener->members_lock);
	WRITE_ONCE(member->limit, limit);
	WRITE_ONCE(member->until_answered, until_answered);
	spin_unlock(&member->listener->members_lock);
}

u32 cma_backlog_limit(const struct cma_member *member)
{
	return READ_ONCE(member->limit);
}

u32 cma_backlog_used(const struct cma_member *member)
{
	return atomic_read(READ_ONCE(member->until_answered) ? &member->pending : &member->unread);
}

/* A kernel consumer has read a request as soon as it gets it. */
static bool backlog_starts_unread(const struct cma_member *member)
{
	return member->id->owner.task;
}

/* The first listening member with room, or else the first without, or NULL. */
static struct cma_member *backlog_next(struct cma_listener *listener, bool *room)
{
	struct cma_member *member, *full = NULL;

	lockdep_assert_held(&listener->members_lock);

	list_for_each_entry(member, &listener->members, node) {
		if (READ_ONCE(member->id->state) != CMA_LISTENING)
			continue;
		*room = cma_backlog_used(member) < member->limit;
		if (*room)
			return member;
		full = full ?: member;
	}
	return full;
}

static struct cma_member *backlog_pick(struct cma_listener *listener,
				       const struct cma_request *request)
{
	struct cma_member *member;
	bool room = false;

	spin_lock(&listener->members_lock);
	member = backlog_next(listener, &room);
	if (member && !request)
		room = cma_backlog_used(member) < member->limit + BACKLOG_GRACE;
	if (member)
		kref_get(&member->ref);
	if (member && room) {
		atomic_inc(&member->pending);
		if (backlog_starts_unread(member))
			atomic_inc(&member->unread);
		list_move_tail(&member->node, &listener->members);
	}
	spin_unlock(&listener->members_lock);

	if (!member) {
		if (request)
			cma_refuse(request, CMA_CAUSE(NOBODY_LISTENS, -ECONNREFUSED));
		return ERR_PTR(-ECONNREFUSED);
	}
	if (room)
		return member;

	if (request)
		cma_refuse_for(member->id, request,
			       CMA_CAUSE(BACKLOG_FULL, -ENOMEM,
					 .limit = cma_backlog_limit(member)));
	cma_member_put(member);
	return ERR_PTR(-ENOMEM);
}

void cma_backlog_cancel(struct cma_member *member)
{
	if (backlog_starts_unread(member))
		atomic_dec(&member->unread);
	atomic_dec(&member->pending);
	cma_member_put(member);
}

struct cma_member *cma_backlog_admit(struct cma_listener *listener,
				     const struct cma_request *request)
{
	for (;;) {
		struct cma_member *member = backlog_pick(listener, request);

		if (IS_ERR(member))
			return member;

		rdma_lock_handler(&member->id->ep.id);
		if (READ_ONCE(member->id->state) == CMA_LISTENING)
			return member;
		rdma_unlock_handler(&member->id->ep.id);
		cma_backlog_cancel(member);
	}
}

void cma_backlog_assign(struct cma_id *id, struct cma_member *member)
{
	lockdep_assert_held(&id->state_mutex);

	id->member = member;
	id->unread = backlog_starts_unread(member);
	id->unanswered = true;
}

void cma_backlog_settle(struct cma_id *id, bool read, bool answered)
{
	struct cma_member *member = id->member;

	lockdep_assert_held(&id->state_mutex);
	if (!id->unread && !id->unanswered)
		return;

	if (read && id->unread) {
		id->unread = false;
		atomic_dec(&member->unread);
	}
	if (answered)
		id->unanswered = false;
	if (id->unread || id->unanswered)
		return;

	id->member = NULL;
	atomic_dec(&member->pending);
	cma_member_put(member);
}

/* A request that has failed needs no answer, but its event still takes up room. */
void cma_backlog_move(struct cma_id *id, enum cma_state to)
{
	if (to != CMA_REQUESTED)
		cma_backlog_settle(id, to == CMA_ACCEPTING || to == CMA_DYING, true);
}
