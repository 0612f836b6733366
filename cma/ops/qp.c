// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The QP that rdma_create_qp() ties to an id, and its changes of state. */
#include <linux/export.h>
#include <linux/sched/signal.h>

#include "ops.h"

/* A server sends as the request's path says, unless a rule gives it a class of its own. */
static void qp_apply_server_rules(struct cma_id *id, struct rdma_ah_attr *path)
{
	if (cma_is_ruled(id, HAWSER_SETTING_TOS))
		rdma_ah_retrieve_grh(path)->traffic_class = id->ep.options.tos;
	if (cma_is_ruled(id, HAWSER_SETTING_SERVICE_LEVEL))
		rdma_ah_set_sl(path, id->ep.options.service_level);
}

static int qp_read_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr, int *mask)
{
	const struct cma_options *options = &ep->options;
	int err;

	lockdep_assert_held(&cma_id_of_endpoint(ep)->state_mutex);
	if (!ep->transport)
		return -EINVAL;

	err = ep->transport->init_qp_attr(ep, attr, mask);
	if (err)
		return err;

	if ((*mask & IB_QP_TIMEOUT) && cma_given(options, ACK_TIMEOUT))
		attr->timeout = options->ack_timeout;
	if ((*mask & IB_QP_MIN_RNR_TIMER) && cma_given(options, MIN_RNR_TIMER))
		attr->min_rnr_timer = options->min_rnr_timer;
	if ((*mask & IB_QP_AV) && cma_id_of_endpoint(ep)->passive)
		qp_apply_server_rules(cma_id_of_endpoint(ep), &attr->ah_attr);
	return 0;
}

int rdma_init_qp_attr(struct rdma_cm_id *cm_id, struct ib_qp_attr *qp_attr,
		      int *qp_attr_mask)
{
	struct cma_id *id = cma_id_of(cm_id);
	int err;

	guard(cma_id)(id);
	err = qp_read_attr(&id->ep, qp_attr, qp_attr_mask);
	if (err == -EINVAL)
		return cma_wrong_state(id, __func__);
	return err ? cma_fail_errno(id, __func__, err) : 0;
}
EXPORT_SYMBOL(rdma_init_qp_attr);

static int qp_modify(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct cma_cause *cause)
{
	int err = ib_modify_qp(qp, attr, mask);

	return err ? cma_cause_set(cause, QP_FAILED, err, .call = "ib_modify_qp") : 0;
}

/* An accept's @param overrides the limits on RDMA reads that the peer asked for. */
static int qp_move(struct cma_endpoint *ep, struct ib_qp *qp, enum ib_qp_state state,
		   const struct rdma_conn_param *param, struct cma_cause *cause)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, err;

	err = qp_read_attr(ep, &attr, &mask);
	if (err)
		return err;

	if (param && state == IB_QPS_RTR)
		attr.max_dest_rd_atomic = param->responder_resources;
	if (param && state == IB_QPS_RTS)
		attr.max_rd_atomic = param->initiator_depth;
	return qp_modify(qp, &attr, mask, cause);
}

/**
 * cma_qp_to_rtr() - make an id's QP ready to receive
 * @ep: of a locked id; without a QP from rdma_create_qp(), nothing happens
 * @param: those of an accept, or NULL
 * @cause: says why not
 *
 * The QP goes through INIT again, because its access rights are only now known.
 *
 * Return: 0, or the errno of the transport or the driver.
 */
int cma_qp_to_rtr(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		  struct cma_cause *cause)
{
	if (!ep->id.qp)
		return 0;
	return qp_move(ep, ep->id.qp, IB_QPS_INIT, NULL, cause) ?:
	       qp_move(ep, ep->id.qp, IB_QPS_RTR, param, cause);
}

/**
 * cma_qp_to_rts() - make an id's QP ready to send
 * @ep: as for cma_qp_to_rtr(), which comes first
 * @param: those of an accept, or NULL
 * @cause: says why not
 *
 * Return: 0, or the errno of the transport or the driver.
 */
int cma_qp_to_rts(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		  struct cma_cause *cause)
{
	return ep->id.qp ? qp_move(ep, ep->id.qp, IB_QPS_RTS, param, cause) : 0;
}

/* Moves a QP to a state that needs no attributes from the transport. */
static int qp_force(struct ib_qp *qp, enum ib_qp_state state, int mask, struct cma_cause *cause)
{
	struct ib_qp_attr attr = { .qp_state = state };

	return qp_modify(qp, &attr, IB_QP_STATE | mask, cause);
}

/**
 * cma_qp_to_error() - move an id's QP to the error state, which flushes its work requests
 * @ep: of a locked id; without a QP, or if this has succeeded before, nothing happens
 * @cause: says why not
 *
 * Return: 0, or the driver's errno.
 */
int cma_qp_to_error(struct cma_endpoint *ep, struct cma_cause *cause)
{
	struct cma_id *id = cma_id_of_endpoint(ep);
	int err;

	lockdep_assert_held(&id->state_mutex);
	if (!ep->id.qp || id->qp_state == CMA_QP_FAILED)
		return 0;
	err = qp_force(ep->id.qp, IB_QPS_ERR, 0, cause);
	id->qp_state = err ? CMA_QP_WOULD_NOT_FAIL : CMA_QP_FAILED;
	return err;
}

static int qp_start(struct cma_endpoint *ep, struct ib_qp *qp, struct cma_cause *cause)
{
	int err = qp_move(ep, qp, IB_QPS_INIT, NULL, cause);

	if (err || ep->id.qp_type != IB_QPT_UD)
		return err;

	/* A datagram QP needs no peer, so it can be made ready at once. */
	return qp_force(qp, IB_QPS_RTR, 0, cause) ?: qp_force(qp, IB_QPS_RTS, IB_QP_SQ_PSN, cause);
}

int rdma_create_qp(struct rdma_cm_id *cm_id, struct ib_pd *pd,
		   struct ib_qp_init_attr *qp_init_attr)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_cause cause = {};
	struct ib_qp *qp;
	int err;

	guard(cma_id)(id);
	if (cm_id->device != pd->device)
		return cma_bad_argument(id, -EINVAL, __func__);

	qp_init_attr->port_num = cm_id->port_num;
	qp = ib_create_qp(pd, qp_init_attr);
	if (IS_ERR(qp))
		return cma_fail(id, CMA_CAUSE(QP_FAILED, PTR_ERR(qp), .call = "ib_create_qp"));

	err = qp_start(&id->ep, qp, &cause);
	if (err) {
		ib_destroy_qp(qp);
		return cma_fail_call(id, __func__, err, &cause);
	}

	cm_id->qp = qp;
	id->qp_state = CMA_QP_IN_USE;
	WRITE_ONCE(id->ep.restrack.qpn, qp->qp_num);
	return 0;
}
EXPORT_SYMBOL(rdma_create_qp);

void rdma_destroy_qp(struct rdma_cm_id *id)
{
	struct ib_qp *qp;

	scoped_guard(cma_id, cma_id_of(id)) {
		qp = id->qp;
		id->qp = NULL;
		if (qp)
			cma_id_of(id)->qp_state = CMA_QP_DESTROYED;
	}

	/* Not under the state mutex: the driver may wait for an event that needs that mutex. */
	if (qp)
		ib_destroy_qp(qp);
}
EXPORT_SYMBOL(rdma_destroy_qp);

/**
 * cma_qp_peer_number() - find the number of the peer's QP
 * @id: locked
 *
 * Return: the number; or 0 before the peer has sent it, for datagrams, and on iWARP.
 */
noinline u32 cma_qp_peer_number(struct cma_id *id)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	struct cma_endpoint *ep = &id->ep;
	int mask;

	if (!ep->lower || !ep->id.route.path_rec || ep->id.qp_type == IB_QPT_UD ||
	    ep->transport->init_qp_attr(ep, &attr, &mask))
		return 0;
	return mask & IB_QP_DEST_QPN ? attr.dest_qp_num : 0;
}

/**
 * cma_qp_get() - find the QP that an id's consumer has named, and keep it from being destroyed
 * @id: locked
 *
 * The id's own pointer is no good for this: a program's id has none, and kernel
 * consumers free their QPs behind our back. A number may be anybody's, so the QP
 * counts only if it is the kernel's for a module, or the same process's for a program.
 *
 * Return: the QP, for cma_qp_put_naming_state(); or NULL.
 */
struct ib_qp *cma_qp_get(struct cma_id *id)
{
	struct task_struct *task = id->owner.task;
	struct rdma_restrack_entry *entry;

	lockdep_assert_held(&id->state_mutex);
	if (!COMPAT_RESTRACK_PINS_QP || !id->dev || !id->ep.restrack.qpn ||
	    id->qp_state == CMA_QP_DESTROYED)
		return NULL;

	entry = rdma_restrack_get_byid(id->dev->ib, RDMA_RESTRACK_QP, id->ep.restrack.qpn);
	if (IS_ERR(entry))
		return NULL;
	if (task ? entry->task && same_thread_group(task, entry->task) : !entry->task)
		return container_of(entry, struct ib_qp, res);

	rdma_restrack_put(entry);
	return NULL;
}

/*
 * Lets go of the QP, and returns its state or a negative number. Older siw leaves the
 * state unset. @peer gets the number of the QP to which this one is connected, or 0.
 */
static noinline int qp_put_reading_state(struct ib_qp *qp, u32 *peer)
{
	struct ib_qp_attr attr = { .qp_state = -1 };
	struct ib_qp_init_attr init = {};
	int err = ib_query_qp(qp, &attr, IB_QP_STATE | IB_QP_DEST_QPN, &init);

	rdma_restrack_put(&qp->res);
	*peer = attr.dest_qp_num;
	return err ?: (int)attr.qp_state;
}

/* An id can outlive its QP, whose number may then go to the QP of another connection. */
static bool qp_peers_differ(u32 of_qp, u32 of_id)
{
	return of_qp && of_id && of_qp != of_id;
}

/**
 * cma_qp_put_naming_state() - ask the driver for a QP's state, and let go of the QP
 * @qp: from cma_qp_get(); its id need not be locked any more
 * @peer_qpn: from cma_qp_peer_number()
 *
 * Return: the state as "rdma resource show qp" names it, or NULL.
 */
const char *cma_qp_put_naming_state(struct ib_qp *qp, u32 peer_qpn)
{
	static const char *const names[] = {
		[IB_QPS_RESET] = "RESET", [IB_QPS_INIT] = "INIT", [IB_QPS_RTR] = "RTR",
		[IB_QPS_RTS] = "RTS", [IB_QPS_SQD] = "SQD", [IB_QPS_SQE] = "SQE",
		[IB_QPS_ERR] = "ERR",
	};
	u32 peer;
	unsigned int state = qp_put_reading_state(qp, &peer);

	return state < ARRAY_SIZE(names) && !qp_peers_differ(peer, peer_qpn) ? names[state] : NULL;
}

static noinline void qp_record_error(struct cma_id *id)
{
	cma_fail(id, CMA_CAUSE(QP_ERROR, -EIO, .value = id->ep.restrack.qpn));
}

/**
 * cma_qp_check_at_end() - record that a connection is ending with its QP already failed
 * @id: locked; nothing happens unless it is connected, and has not begun to disconnect
 *
 * An iWARP QP is in the error state after any close, so there it says nothing.
 */
void cma_qp_check_at_end(struct cma_id *id)
{
	struct ib_qp *qp;
	u32 peer;

	if (id->state != CMA_CONNECTED || id->connection_ended || id->ep.id.qp_type == IB_QPT_UD ||
	    !id->ep.id.route.path_rec)
		return;

	qp = cma_qp_get(id);
	if (qp && qp_put_reading_state(qp, &peer) == IB_QPS_ERR &&
	    !qp_peers_differ(peer, cma_qp_peer_number(id)))
		qp_record_error(id);
}
