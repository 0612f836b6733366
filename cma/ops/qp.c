// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The QP that rdma_create_qp() ties to an id, and its changes of state. */
#include <linux/export.h>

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
