// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that only rdma_ucm.ko needs. */
#include <linux/cred.h>
#include <linux/export.h>
#include <linux/nsproxy.h>

#include <hawser/user.h>

#include "backlog.h"
#include "explain.h"
#include "listing.h"
#include "record.h"
#include "source.h"

void cma_user_request_read(struct rdma_cm_id *request)
{
	guard(cma_id)(cma_id_of(request));
	cma_backlog_settle(cma_id_of(request), true, false);
}
EXPORT_SYMBOL_NS_GPL(cma_user_request_read, HAWSER_UCMA);

/* With a reference; NULL unless the request is still waiting for its answer. */
static struct cma_listener *user_request_listener(struct cma_id *id)
{
	guard(cma_id)(id);
	return id->unanswered ? cma_listener_hold(id->member->listener) : NULL;
}

static bool user_request_move(struct cma_id *id, struct cma_member *heir)
{
	guard(cma_id)(id);
	if (!id->unanswered || heir->id->ep.id.event_handler != id->ep.id.event_handler) {
		cma_backlog_cancel(heir);
		return false;
	}

	cma_backlog_settle(id, true, true);
	cma_backlog_assign(id, heir);
	cma_id_set_owner(id, &heir->id->owner);
	cma_listing_sync(&id->ep);
	return true;
}

bool cma_user_request_pass(struct rdma_cm_id *request,
			   void (*inherit)(struct rdma_cm_id *heir, void *context),
			   void *context)
{
	struct cma_listener *listener = user_request_listener(cma_id_of(request));
	struct cma_member *member;
	struct rdma_cm_id *heir;
	bool moved;

	if (!listener)
		return false;

	member = cma_backlog_admit(listener, NULL);
	cma_listener_put(&listener->model);
	if (IS_ERR(member))
		return false;

	heir = &member->id->ep.id;
	moved = user_request_move(cma_id_of(request), member);
	if (moved)
		inherit(heir, context);
	rdma_unlock_handler(heir);
	return moved;
}
EXPORT_SYMBOL_NS_GPL(cma_user_request_pass, HAWSER_UCMA);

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
	answer->ibdev_index = source.egress.dev->ib->index;
	answer->port_num = source.egress.port;
	cma_egress_put(&source.egress);
	return 0;
}
EXPORT_SYMBOL_NS_GPL(cma_user_find_source, HAWSER_UCMA);

int cma_user_lacks_device(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = cma_id_of(cm_id);

	guard(cma_id)(id);
	/* Do not hide why it got none. */
	return id->reason ? -EINVAL : cma_wrong_state(id, NULL);
}
EXPORT_SYMBOL_NS_GPL(cma_user_lacks_device, HAWSER_UCMA);

int cma_user_over_limit(struct rdma_cm_id *cm_id, enum cma_user_limit kind, u32 limit)
{
	/* Here, because a record outlives rdma_ucm.ko. */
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

void cma_user_command_failed(u32 command, int err)
{
	struct cma_owner owner = { .task = current, .uid = current_euid() };
	struct cma_cause cause = {
		.reason = err == -ENOMEM ? HAWSER_REASON_NO_MEMORY : HAWSER_REASON_BAD_COMMAND,
		.status = err,
		.value = command,
		.owner = &owner,
	};

	cma_record(current->nsproxy->net_ns, NULL, &cause);
}
EXPORT_SYMBOL_NS_GPL(cma_user_command_failed, HAWSER_UCMA);
