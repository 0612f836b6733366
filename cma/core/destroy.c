// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The end of an id, in two steps. It is retired under its handler mutex, and no
 * handler runs after that. Teardown then releases whatever it holds, and drops
 * the consumer's reference.
 *
 * rdma_destroy_id() takes both steps. When a handler ends its id by returning an
 * error, the id is retired at once, but we may be inside a transport's callback,
 * for which teardown would wait. So the id's work item tears it down.
 */
#include <linux/export.h>

#include "core.h"

/**
 * cma_id_retire() - end an id as far as its consumer can tell
 * @id: under its handler mutex only; cma_id_teardown() must follow
 */
void cma_id_retire(struct cma_id *id)
{
	lockdep_assert_held(&id->handler_mutex);
	guard(cma_id)(id);

	if (id->state == CMA_REQUESTED)
		cma_fail_unanswered(id);
	else if (id->state == CMA_CONNECTED)
		cma_qp_check_at_end(id);
	cma_id_move(id, CMA_DYING);

	/* The consumer's module may now unload, so nothing may go on pointing at its name. */
	cma_restrack_del(&id->ep);
	if (id->owner.module)
		WRITE_ONCE(id->owner.module, KBUILD_MODNAME);
}

/**
 * cma_id_teardown() - release all that a retired id holds, and the consumer's reference
 * @id: under neither mutex
 *
 * Context: Waits for the transport's running callbacks for this id, so never inside one.
 */
void cma_id_teardown(struct cma_id *id)
{
	struct cma_endpoint *ep = &id->ep;
	struct cma_member *member;
	void *lower;

	lockdep_assert_not_held(&id->handler_mutex);

	mutex_lock(&id->state_mutex);
	cma_dial_end(id);
	cma_addr_cancel(id);
	cma_route_cancel(id);
	cma_mcast_leave_all(id);
	member = id->member;
	lower = ep->lower;

	if (member || lower) {
		cma_set_lower(ep, NULL);
		/* Closing waits for running callbacks, which may be waiting for the state mutex. */
		mutex_unlock(&id->state_mutex);
		if (member)
			cma_member_close(member);
		if (lower)
			ep->transport->close(ep, lower);
		mutex_lock(&id->state_mutex);
	}

	/* These come only now, because they let the port be bound again and the device go. */
	cma_port_release(id);
	cma_device_detach(id);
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

	/* The mutex waits for a running handler. Work that is only queued finds the id dying. */
	mutex_lock_nested(&id->handler_mutex, CMA_NESTING_DESTROY);
	cma_id_retire(id);
	mutex_unlock(&id->handler_mutex);

	cma_id_teardown(id);
}
EXPORT_SYMBOL(rdma_destroy_id);
