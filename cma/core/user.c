// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that only rdma_ucm.ko needs. */
#include <linux/cred.h>
#include <linux/export.h>
#include <linux/nsproxy.h>

#include <hawser/user.h>

#include "core.h"

/*
 * Delivers in the calling thread, which saves a change of thread for each step of
 * set-up. If a handler is running we do not wait for it, but leave it to the work.
 */
static void user_deliver_pending(struct cma_id *id)
{
	if (!cma_pending_events(id))
		return;

	if (mutex_trylock(&id->handler_mutex)) {
		cma_deliver_pending(id);
		mutex_unlock(&id->handler_mutex);
	} else {
		cma_event_schedule(id);
	}
}

/**
 * cma_user_resolve_addr() - rdma_resolve_addr(), whose handler may run before it returns
 * @id: a program's. The caller keeps it alive, and holds no lock that its handler takes
 * @src: optional
 * @dst: the destination
 * @timeout_ms: how long to wait for the next hop
 *
 * Return: as rdma_resolve_addr().
 */
int cma_user_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src, const struct sockaddr *dst,
			  unsigned long timeout_ms)
{
	int err;

	cma_id_lock(cma_id_of(id));
	err = cma_resolve_addr(cma_id_of(id), src, dst, timeout_ms, "rdma_resolve_addr");
	cma_id_unlock(cma_id_of(id));
	user_deliver_pending(cma_id_of(id));
	return err;
}
EXPORT_SYMBOL_NS_GPL(cma_user_resolve_addr, HAWSER_UCMA);

/**
 * cma_user_resolve_route() - rdma_resolve_route(), whose handler may run before it returns
 * @id: as for cma_user_resolve_addr()
 * @timeout_ms: how long to wait for the subnet administrator
 *
 * Return: as rdma_resolve_route().
 */
int cma_user_resolve_route(struct rdma_cm_id *id, unsigned long timeout_ms)
{
	int err;

	cma_id_lock(cma_id_of(id));
	err = cma_resolve_route(cma_id_of(id), timeout_ms);
	cma_id_unlock(cma_id_of(id));
	user_deliver_pending(cma_id_of(id));
	return err;
}
EXPORT_SYMBOL_NS_GPL(cma_user_resolve_route, HAWSER_UCMA);

/**
 * cma_user_find_source() - find how an id would reach a destination, without binding it
 * @id: a program's
 * @answer: has its destination, and gets the rest
 *
 * Return: 0, or an error of hawser_bind_toward().
 */
int cma_user_find_source(struct rdma_cm_id *id, struct hawser_source *answer)
{
	struct cma_source source;
	int err;

	guard(cma_id)(cma_id_of(id));
	err = cma_source_toward(cma_id_of(id), (struct sockaddr *)&answer->dst,
				"hawser_find_source", &source);
	if (err)
		return err;

	memcpy(&answer->src, &source.route.src, sizeof(source.route.src));
	answer->ifindex = source.route.link.bound_dev_if;
	answer->ibdev_index = source.port.dev->ib->index;
	answer->port_num = source.port.port;
	cma_port_ref_put(&source.port);
	return 0;
}
EXPORT_SYMBOL_NS_GPL(cma_user_find_source, HAWSER_UCMA);

/**
 * cma_user_request_read() - note that the program has read a CONNECT_REQUEST
 * @request: the id that came with it
 */
void cma_user_request_read(struct rdma_cm_id *request)
{
	guard(cma_id)(cma_id_of(request));
	cma_backlog_settle(cma_id_of(request), true, false);
}
EXPORT_SYMBOL_NS_GPL(cma_user_request_read, HAWSER_UCMA);

/* The listener of a request, with a reference; NULL unless the request still needs an answer. */
static struct cma_listener *user_request_listener(struct cma_id *id)
{
	guard(cma_id)(id);
	return id->unanswered ? cma_listener_hold(id->member->listener) : NULL;
}

/* Takes over the count and the reference that cma_backlog_admit() gave for @member. */
static bool user_request_move(struct cma_id *id, struct cma_member *member)
{
	guard(cma_id)(id);
	if (!id->unanswered || member->id->ep.id.event_handler != id->ep.id.event_handler ||
	    cma_rules_screen_as(id, cma_id_net(id), &member->id->owner)) {
		cma_backlog_cancel(member);
		return false;
	}

	cma_backlog_settle(id, true, true);
	cma_backlog_assign(id, member);
	cma_id_set_owner(id, &member->id->owner);
	cma_restrack_sync(id);
	return true;
}

/**
 * cma_user_request_requeue() - give an unread request to another member of its group
 * @request: the id that came with it; its listening id has been destroyed
 * @requeue: runs as if it were the handler of the new listening id
 * @context: for @requeue
 *
 * Return: true if @requeue ran; false if nobody can take the request.
 */
bool cma_user_request_requeue(struct rdma_cm_id *request,
			      void (*requeue)(struct rdma_cm_id *new_listener, void *context),
			      void *context)
{
	struct cma_listener *listener = user_request_listener(cma_id_of(request));
	struct rdma_cm_id *new_listener;
	struct cma_member *member;
	bool moved;

	if (!listener)
		return false;

	member = cma_backlog_admit(listener, NULL);
	cma_listener_put(&listener->model);
	if (IS_ERR(member))
		return false;

	new_listener = &member->id->ep.id;
	moved = user_request_move(cma_id_of(request), member);
	if (moved)
		requeue(new_listener, context);
	rdma_unlock_handler(new_listener);
	return moved;
}
EXPORT_SYMBOL_NS_GPL(cma_user_request_requeue, HAWSER_UCMA);

/**
 * cma_user_lacks_device() - record that a command needs a device, and the id has none
 * @cm_id: a program's. If it has failed before, that is why, and nothing is recorded
 *
 * Return: -EINVAL.
 */
int cma_user_lacks_device(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = cma_id_of(cm_id);

	guard(cma_id)(id);
	return cma_fail_secondary(id, CMA_MARK_CREATION,
				  CMA_CAUSE(WRONG_STATE, -EINVAL,
					    .state = cma_state_name(id->state)));
}
EXPORT_SYMBOL_NS_GPL(cma_user_lacks_device, HAWSER_UCMA);

/**
 * cma_user_over_limit() - record that a user has met a limit
 * @cm_id: the id concerned, or NULL to blame the current task
 * @kind: which limit
 * @limit: its value
 *
 * Return: -EDQUOT.
 */
int cma_user_over_limit(struct rdma_cm_id *cm_id, enum cma_user_limit kind, u32 limit)
{
	/* The names of rdma_ucm.ko's parameters are kept here, as a record outlives that module. */
	static const char *const parameters[CMA_NR_USER_LIMITS] = {
		[CMA_USER_IDS] = "max_user_ids",
		[CMA_USER_EVENTS] = "max_user_events",
		[CMA_USER_MEMBERSHIPS] = "max_user_memberships",
	};
	struct cma_owner owner = { .task = current, .uid = current_euid() };
	struct cma_cause *cause = CMA_CAUSE(USER_LIMIT, -EDQUOT, .detail = parameters[kind],
					    .limit = limit);

	if (cm_id) {
		guard(cma_id)(cma_id_of(cm_id));
		return cma_fail(cma_id_of(cm_id), cause);
	}
	cause->owner = &owner;
	cma_record(current->nsproxy->net_ns, NULL, cause);
	return cause->status;
}
EXPORT_SYMBOL_NS_GPL(cma_user_over_limit, HAWSER_UCMA);

/**
 * cma_user_cgroup_full() - record that a request is dropped to spare its listener's memory cgroup
 * @request: the id that came with it
 */
void cma_user_cgroup_full(struct rdma_cm_id *request)
{
	guard(cma_id)(cma_id_of(request));
	cma_fail(cma_id_of(request), CMA_CAUSE(CGROUP_FULL, -ENOMEM));
}
EXPORT_SYMBOL_NS_GPL(cma_user_cgroup_full, HAWSER_UCMA);

/**
 * cma_user_command_failed() - record that rdma_ucm.ko itself refused a command of the current task
 * @command: its number
 * @err: what write() will return
 */
void cma_user_command_failed(u32 command, int err)
{
	struct cma_owner owner = { .task = current, .uid = current_euid() };
	struct cma_cause cause = { .status = err, .value = command, .owner = &owner };

	if (err == -ENOMEM)
		cause.reason = HAWSER_REASON_NO_MEMORY;
	else if (err == -EACCES)
		cause.reason = HAWSER_REASON_CREDENTIALS_CHANGED;
	else
		cause.reason = HAWSER_REASON_BAD_COMMAND;
	cma_record(current->nsproxy->net_ns, NULL, &cause);
}
EXPORT_SYMBOL_NS_GPL(cma_user_command_failed, HAWSER_UCMA);
