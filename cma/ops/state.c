// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The one setter of an id's state, and the points at which an id's consumer
 * cannot be trusted to take what that state would allow. The quirks are listed
 * in Documentation/workarounds.rst.
 */
#include <linux/string.h>

#include "../diag/trace.h"
#include "ops.h"

/**
 * cma_id_move() - change an id's state; nothing else may
 * @id: locked
 * @state: the table must allow the move
 */
void cma_id_move(struct cma_id *id, enum cma_state state)
{
	lockdep_assert_held(&id->state_mutex);
	WARN_ONCE(!cma_state_may_move(id->state, state), "%s to %s\n",
		  cma_state_name(id->state), cma_state_name(state));

	trace_hawser_state(id, state);
	cma_stats_move(id, state);

	/* A request that has failed needs no answer, but takes up room until its event is read. */
	if ((id->unread || id->unanswered) && state != CMA_REQUESTED)
		cma_backlog_settle(id, state == CMA_ACCEPTING || state == CMA_DYING, true);
	if (id->state == CMA_LISTENING && id->member)
		cma_member_leave(id->member);
	if (state > CMA_CONNECTED && id->ep.lower)
		WRITE_ONCE(id->connection_ended, true);
	if (state > CMA_CONNECTED && id->ruling)
		cma_rules_end(id);

	WRITE_ONCE(id->state, state);
	WRITE_ONCE(id->ep.restrack.state, cma_state_for_restrack(state));
}

/**
 * cma_quirk_xprtrdma_context_freed() - ask whether the handler's context may be gone
 * @id: locked
 *
 * xprtrdma disconnects, destroys the QP, frees the context and only then destroys
 * the id. It keeps the context for longer only to await DISCONNECTED, after
 * ESTABLISHED. Any other event in that gap would use freed memory.
 *
 * Return: true if a consumer has taken the first two of those steps.
 */
bool cma_quirk_xprtrdma_context_freed(const struct cma_id *id)
{
	return id->disconnect_called && id->qp_state == CMA_QP_DESTROYED;
}

/**
 * cma_quirk_svcrdma_qp_freed() - ask whether the id's QP may be gone without our knowledge
 * @id: locked
 *
 * svcrdma frees the QP with ib_destroy_qp(), which leaves the id's pointer to it.
 * It does so when it gives up before accepting, and after a disconnect. The
 * latter has taken qp_state out of CMA_QP_IN_USE.
 *
 * Return: true if we must not touch the QP of our own accord.
 */
bool cma_quirk_svcrdma_qp_freed(const struct cma_id *id)
{
	return id->qp_state != CMA_QP_IN_USE || id->state == CMA_REQUESTED;
}

/**
 * cma_quirk_svcrdma_shares_context() - ask whether an event would be taken for the listener's
 * @id: locked
 *
 * Until it accepts, svcrdma leaves a request's id with the listener's handler,
 * which answers ADDR_CHANGE by replacing the listener.
 *
 * Return: true for a kernel consumer's unanswered request.
 */
bool cma_quirk_svcrdma_shares_context(const struct cma_id *id)
{
	return id->state == CMA_REQUESTED && !id->owner.task;
}

/**
 * cma_quirk_listener_needs_no_device() - ask whether a listening id can lose its device unawares
 * @id: locked
 *
 * A listening id keeps its device when its address moves, because its consumer may
 * have resources there, which only DEVICE_REMOVAL makes it release. These consumers
 * have none. That event would end the listener of nvmet-rdma or isert for good, though
 * its address may live on elsewhere; svcrdma ignores it, and so holds up the removal.
 *
 * Return: true if the id listens on one IP address for one of them.
 */
bool cma_quirk_listener_needs_no_device(struct cma_id *id)
{
	static const char *const modules[] = { "nvmet_rdma", "ib_isert", "rpcrdma" };

	return cma_follower_of(id) && id->owner.module &&
	       match_string(modules, ARRAY_SIZE(modules), id->owner.module) >= 0;
}

/**
 * cma_gets_advisory_events() - ask whether to tell a consumer of a changed link address
 * @id: locked
 *
 * A kernel consumer gets none once it has begun to take its connection down. To
 * wait for both steps of cma_quirk_xprtrdma_context_freed() would be too late: a
 * handler that had already started could still be running when the context goes.
 *
 * Return: true if ADDR_CHANGE, or UNREACHABLE for a neighbour that moved, is in order.
 */
bool cma_gets_advisory_events(const struct cma_id *id)
{
	if (!cma_state_gets_advisory_events(id->state))
		return false;
	if (id->owner.task || id->state == CMA_LISTENING)
		return true;
	return !id->disconnect_called && id->qp_state != CMA_QP_DESTROYED;
}
