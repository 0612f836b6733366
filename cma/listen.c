// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Makes an id a member of a listener, and takes it out again. */
#include <linux/export.h>

#include "backlog.h"
#include "bind.h"
#include "explain.h"
#include "listen.h"
#include "listing.h"
#include "port_table.h"

void cma_listen_forget(struct cma_id *id)
{
	lockdep_assert_held(&id->state_mutex);
	if (!id->member)
		return;

	cma_member_leave(id->member);
	cma_member_put(id->member);
	id->member = NULL;
}

static int listen_enrol(struct cma_id *id, int backlog)
{
	const struct cma_options *options = &id->ep.options;
	int err;

	id->member = cma_member_create(id, backlog);
	if (!id->member)
		return -ENOMEM;

	err = cma_port_listen(id, &id->member->listener);
	if (err) {
		cma_listen_forget(id);
		return err;
	}

	if (cma_given(options, BACKLOG))
		cma_backlog_set(id->member, options->backlog, true);
	else if (id->owner.task && backlog > 0)
		cma_backlog_set(id->member, backlog, false);
	return 0;
}

/* Makes the id listen, though perhaps with no points yet: a request may follow at once. */
static int listen_prepare(struct cma_id *id, int backlog)
{
	static const union saddr any = { .family = AF_INET };
	int err;

	if (id->state != CMA_IDLE && id->state != CMA_BOUND)
		return cma_wrong_state(id, "rdma_listen");

	err = id->state == CMA_IDLE ? cma_bind(id, &any, NULL, "rdma_listen") : 0;
	err = err ?: listen_enrol(id, backlog);
	if (err) {
		cma_explain_errno(id, err, "rdma_listen");
		if (id->state == CMA_IDLE)
			cma_unbind(id);
		return err;
	}

	/* Its points stand for it in the listing. */
	cma_listing_del(&id->ep);
	cma_id_move(id, CMA_LISTENING);
	return 0;
}

static void listen_undo(struct cma_id *id, enum cma_state before)
{
	/* The device may have gone meanwhile. */
	if (id->state != CMA_LISTENING)
		return;

	cma_port_unlisten(id);
	cma_listen_forget(id);
	if (before == CMA_IDLE)
		cma_unbind(id);
	else if (id->dev)
		cma_listing_add(&id->ep, &id->owner);
	cma_id_move(id, before);
}

static int listen_start(struct cma_member *member)
{
	int err;

	guard(mutex)(&member->listener->lock);

	/* Teardown comes through this lock before it takes anything away. */
	if (READ_ONCE(member->id->state) == CMA_DYING)
		return -EINVAL;

	/* Not before the lock: its last holder may have been waiting for handlers. */
	cma_member_join(member);
	err = cma_listener_open(member->listener, member->id);
	member->open = !err;
	if (err)
		cma_member_leave(member);
	return err;
}

void cma_listen_stop(struct cma_member *member)
{
	guard(mutex)(&member->listener->lock);
	if (member->open)
		cma_listener_close(member->listener);
	member->open = false;
}

int rdma_listen(struct rdma_cm_id *cm_id, int backlog)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_member *member;
	enum cma_state before;
	int err;

	guard(cma_id)(id);
	before = id->state;
	err = listen_prepare(id, backlog);
	if (err)
		return err;

	member = id->member;
	kref_get(&member->ref);
	mutex_unlock(&id->state_mutex);
	err = listen_start(member);
	mutex_lock(&id->state_mutex);
	if (err)
		listen_undo(id, before);
	cma_member_put(member);
	return err;
}
EXPORT_SYMBOL(rdma_listen);
