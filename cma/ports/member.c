// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The members of a listener, and their backlogs. Requests go round the members
 * that have room. Those that are full are kept apart, so that a request costs
 * the same however large the group is.
 */
#include <linux/wait_bit.h>

#include <hawser/memcg.h>

#include "ports.h"

/* How far the requests of a destroyed member may take another member beyond its limit. */
#define BACKLOG_GRACE 4096ULL

/**
 * cma_member_create() - make a member, with a listener of its own and no limit
 * @id: locked and bound
 * @backlog: as given to rdma_listen()
 *
 * Return: the member with one reference, or NULL.
 */
struct cma_member *cma_member_create(struct cma_id *id, int backlog)
{
	struct cma_member *member = hawser_kzalloc(sizeof(*member), GFP_KERNEL);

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

/**
 * cma_member_put() - drop a reference to a member
 * @member: must have left its listener by the last
 */
void cma_member_put(struct cma_member *member)
{
	kref_put(&member->ref, member_free);
}

static u32 member_used(const struct cma_member *member)
{
	return member->until_answered ? member->pending : member->unread;
}

/* Puts a member last on the list that its backlog calls for. */
static void member_take_last_turn(struct cma_member *member)
{
	struct cma_listener *listener = member->listener;

	lockdep_assert_held(&listener->members_lock);
	member->is_full = member_used(member) >= member->limit;
	list_move_tail(&member->node, member->is_full ? &listener->full : &listener->with_room);
}

/* Call after changing the counts or the limit of a member, which may have left. */
static void member_update(struct cma_member *member)
{
	if (!list_empty(&member->node) && member->is_full != (member_used(member) >= member->limit))
		member_take_last_turn(member);
}

static void member_join(struct cma_member *member)
{
	spin_lock(&member->listener->members_lock);
	member_take_last_turn(member);
	spin_unlock(&member->listener->members_lock);
}

/**
 * cma_member_leave() - give a member no more requests
 * @member: may have left already
 */
void cma_member_leave(struct cma_member *member)
{
	spin_lock(&member->listener->members_lock);
	list_del_init(&member->node);
	spin_unlock(&member->listener->members_lock);
}

static void listener_set_opening(struct cma_listener *listener, bool opening)
{
	scoped_guard(spinlock, &listener->members_lock)
		WRITE_ONCE(listener->opening, opening);
	smp_mb(); /* wake_up_var() needs it */
	wake_up_var(&listener->opening);
}

/*
 * No handler may run until every point is open. If a later device fails, the
 * earlier points have to be closed, and that waits for their running requests.
 * The caller of rdma_listen() may be holding a lock that its handler takes.
 */
static int member_open_first(struct cma_member *member)
{
	struct cma_listener *listener = member->listener;
	int err;

	listener_set_opening(listener, true);
	err = cma_listener_open_points(listener, member->id);
	if (!err)
		member_join(member);
	listener_set_opening(listener, false);
	if (err)
		cma_listener_close_points(listener);
	return err;
}

/**
 * cma_member_open() - start giving a member requests
 * @member: its id is listening, and not locked. The first member opens the listen points
 *
 * Context: May block for seconds, but never waits for the member's handler.
 * Return: 0, or a transport's errno, which has been recorded.
 */
int cma_member_open(struct cma_member *member)
{
	struct cma_listener *listener = member->listener;
	int err = 0;

	guard(mutex)(&listener->lock);

	/* Teardown takes this lock before it releases anything, so one test here is enough. */
	if (READ_ONCE(member->id->state) == CMA_DYING)
		return -EINVAL;

	if (listener->nr_open) {
		member_join(member);
		/* The listener may be waiting for its address, and the others may leave. */
		if (cma_has_own_address(&listener->model))
			cma_event_post(member->id, CMA_PENDING_LINKS);
	} else {
		err = member_open_first(member);
	}
	WRITE_ONCE(member->open, !err);
	listener->nr_open += member->open;
	return err;
}

/**
 * cma_member_close() - undo cma_member_open(), if that succeeded
 * @member: its id must not be locked, because the last member waits for running requests
 */
void cma_member_close(struct cma_member *member)
{
	struct cma_listener *listener = member->listener;
	bool last;

	mutex_lock(&listener->lock);
	cma_member_leave(member);
	last = member->open && !--listener->nr_open;
	if (last)
		cma_listener_close_points(listener);
	WRITE_ONCE(member->open, false);
	mutex_unlock(&listener->lock);

	/* A move may still be closing the old point, which on iWARP has the TCP port. */
	if (last)
		wait_var_event(&listener->moving, !READ_ONCE(listener->moving));
}

/**
 * cma_backlog_set() - limit a member's requests
 * @member: keeps any that are beyond a lowered limit
 * @limit: how many
 * @until_answered: a request counts until it is answered, not only until it is read
 */
void cma_backlog_set(struct cma_member *member, u32 limit, bool until_answered)
{
	spin_lock(&member->listener->members_lock);
	member->limit = limit;
	member->until_answered = until_answered;
	member_update(member);
	spin_unlock(&member->listener->members_lock);
}

/**
 * cma_backlog_limit() - read a member's limit
 * @member: the member
 *
 * Return: the limit, or %HAWSER_BACKLOG_UNLIMITED.
 */
u32 cma_backlog_limit(struct cma_member *member)
{
	u32 limit;

	spin_lock(&member->listener->members_lock);
	limit = member->limit;
	spin_unlock(&member->listener->members_lock);
	return limit;
}

/**
 * cma_backlog_used() - count the requests to which a member's limit applies
 * @member: the member
 *
 * Return: their number.
 */
u32 cma_backlog_used(struct cma_member *member)
{
	u32 used;

	spin_lock(&member->listener->members_lock);
	used = member_used(member);
	spin_unlock(&member->listener->members_lock);
	return used;
}

/* A program reads a request some time later. A kernel consumer has it as soon as it comes. */
static bool backlog_starts_unread(const struct cma_member *member)
{
	return member->id->owner.task;
}

static void backlog_uncount(struct cma_member *member, bool unread, bool pending)
{
	spin_lock(&member->listener->members_lock);
	member->unread -= unread;
	member->pending -= pending;
	member_update(member);
	spin_unlock(&member->listener->members_lock);
}

/*
 * Counts a request against the member whose turn it is, which may go @grace beyond
 * its limit if all are full. Unless there is no member, *@picked has a reference.
 * Returns 0, -ENOMEM for a full backlog, -ECONNREFUSED, or -EAGAIN while opening.
 */
static int backlog_pick_locked(struct cma_listener *listener, u64 grace, struct cma_member **picked)
{
	struct cma_member *member;

	lockdep_assert_held(&listener->members_lock);
	member = list_first_entry_or_null(&listener->with_room, struct cma_member, node) ?:
		 list_first_entry_or_null(&listener->full, struct cma_member, node);
	if (!member)
		return listener->opening ? -EAGAIN : -ECONNREFUSED;

	kref_get(&member->ref);
	*picked = member;
	if (member_used(member) >= member->limit + grace)
		return -ENOMEM;

	member->pending++;
	member->unread += backlog_starts_unread(member);
	member_take_last_turn(member);
	return 0;
}

static int backlog_pick(struct cma_listener *listener, u64 grace, struct cma_member **picked)
{
	int err;

	spin_lock(&listener->members_lock);
	err = backlog_pick_locked(listener, grace, picked);
	spin_unlock(&listener->members_lock);
	return err;
}

/* Records an error of backlog_pick(), and returns what the transport is to be told. */
static noinline int backlog_refuse(struct cma_member *member, const struct cma_request *request,
				   int err)
{
	if (err == -ENOMEM)
		return cma_refuse_for(member->id, request,
				      CMA_CAUSE(BACKLOG_FULL, err,
						.limit = cma_backlog_limit(member)));

	cma_refuse(request, CMA_CAUSE(NOBODY_LISTENS, -ECONNREFUSED));
	return err == -EAGAIN ? -ENOMEM : err;
}

/**
 * cma_backlog_admit() - count a request against the member whose turn it is
 * @listener: where the request has arrived
 * @request: gets the record of a refusal. NULL for a request that is requeued
 *	from a destroyed member, which may exceed the limit by %BACKLOG_GRACE
 *
 * Context: May sleep; waits for the member's handler.
 * Return: the member, with its id listening and under rdma_lock_handler(). The
 * count and a reference must go to cma_backlog_assign() or cma_backlog_cancel().
 * Or -ECONNREFUSED if nobody listens, or -ENOMEM if the peer should try again.
 */
struct cma_member *cma_backlog_admit(struct cma_listener *listener,
				     const struct cma_request *request)
{
	for (;;) {
		struct cma_member *member = NULL;
		int err = backlog_pick(listener, request ? 0 : BACKLOG_GRACE, &member);

		/* A request that will not be sent again waits, in its listen point's own worker. */
		if (err == -EAGAIN && request && !request->peer_retries) {
			wait_var_event(&listener->opening, !READ_ONCE(listener->opening));
			continue;
		}
		if (err) {
			if (request)
				err = backlog_refuse(member, request, err);
			if (member)
				cma_member_put(member);
			return ERR_PTR(err);
		}

		rdma_lock_handler(&member->id->ep.id);
		if (READ_ONCE(member->id->state) == CMA_LISTENING)
			return member;

		/* The id was destroyed, or its device removed, and it will never listen again. */
		rdma_unlock_handler(&member->id->ep.id);
		cma_member_leave(member);
		cma_backlog_cancel(member);
	}
}

/**
 * cma_backlog_cancel() - undo cma_backlog_admit(), but for its handler lock
 * @member: loses the count and the reference
 */
void cma_backlog_cancel(struct cma_member *member)
{
	backlog_uncount(member, backlog_starts_unread(member), true);
	cma_member_put(member);
}

/**
 * cma_backlog_assign() - hand the count of cma_backlog_admit() to a request's id
 * @id: locked
 * @member: the id takes over the reference too
 */
void cma_backlog_assign(struct cma_id *id, struct cma_member *member)
{
	lockdep_assert_held(&id->state_mutex);

	id->member = member;
	id->unread = backlog_starts_unread(member);
	id->unanswered = true;
}

/**
 * cma_backlog_settle() - note that a request has been read, answered or both
 * @id: locked; any id will do. Once it is both, it lets go of its member
 * @read: its CONNECT_REQUEST no longer takes up room
 * @answered: it needs no answer any more
 */
void cma_backlog_settle(struct cma_id *id, bool read, bool answered)
{
	struct cma_member *member = id->member;
	bool was_unread = id->unread, settled;

	lockdep_assert_held(&id->state_mutex);
	if (!id->unread && !id->unanswered)
		return;

	id->unread &= !read;
	id->unanswered &= !answered;
	settled = !id->unread && !id->unanswered;
	backlog_uncount(member, was_unread && read, settled);
	if (settled) {
		id->member = NULL;
		cma_member_put(member);
	}
}
