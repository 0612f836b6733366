// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The QP that rdma_create_qp() ties to an id, and its changes of state. */
#include <linux/export.h>

#include "explain.h"

static int qp_read_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr,
			int *mask)
{
	const struct cma_options *options = &ep->options;
	int err;

	lockdep_assert_held(&container_of(ep, struct cma_id, ep)->state_mutex);
	if (!ep->transport)
		return -EINVAL;

	err = ep->transport->init_qp_attr(ep, attr, mask);
	if (err)
		return err;

	if ((*mask & IB_QP_TIMEOUT) && cma_given(options, ACK_TIMEOUT))
		attr->timeout = options->ack_timeout;
	if ((*mask & IB_QP_MIN_RNR_TIMER) && cma_given(options, MIN_RNR_TIMER))
		attr->min_rnr_timer = options->min_rnr_timer;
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
	return err ? cma_explain_errno(id, err, __func__) : 0;
}
EXPORT_SYMBOL(rdma_init_qp_attr);

static int qp_modify(struct cma_endpoint *ep, struct ib_qp *qp, struct ib_qp_attr *attr,
		     int mask)
{
	int err = ib_modify_qp(qp, attr, mask);

	/* A QP that will not even fail is the lesser news. */
	if (err && !container_of(ep, struct cma_id, ep)->explained)
		cma_fail(container_of(ep, struct cma_id, ep), CMA_CAUSE(QP_FAILED, err, .call = "ib_modify_qp"));
	return err;
}

/* An accept's @param overrides the read limits that the peer asked for. */
static int qp_move(struct cma_endpoint *ep, struct ib_qp *qp,
		   enum ib_qp_state state, const struct rdma_conn_param *param)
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
	return qp_modify(ep, qp, &attr, mask);
}

/* By way of INIT again, because the access rights are only now known. */
int cma_qp_to_rtr(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		  struct cma_cause *cause)
{
	if (!ep->id.qp)
		return 0;
	return qp_move(ep, ep->id.qp, IB_QPS_INIT, NULL) ?:
	       qp_move(ep, ep->id.qp, IB_QPS_RTR, param);
}

int cma_qp_to_rts(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		  struct cma_cause *cause)
{
	return ep->id.qp ? qp_move(ep, ep->id.qp, IB_QPS_RTS, param) : 0;
}

static int qp_force(struct cma_endpoint *ep, struct ib_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = { .qp_state = state };

	return qp_modify(ep, qp, &attr, IB_QP_STATE | mask);
}

int cma_qp_to_error(struct cma_endpoint *ep, struct cma_cause *cause)
{
	struct cma_id *id = container_of(ep, struct cma_id, ep);
	int err;

	lockdep_assert_held(&id->state_mutex);
	if (!ep->id.qp || id->qp_state == CMA_QP_FAILED)
		return 0;
	err = qp_force(ep, ep->id.qp, IB_QPS_ERR, 0);
	id->qp_state = err ? CMA_QP_WOULD_NOT_FAIL : CMA_QP_FAILED;
	return err;
}

static int qp_start(struct cma_endpoint *ep, struct ib_qp *qp)
{
	int err = qp_move(ep, qp, IB_QPS_INIT, NULL);

	if (err || ep->id.qp_type != IB_QPT_UD)
		return err;

	/* A datagram QP needs no peer. */
	return qp_force(ep, qp, IB_QPS_RTR, 0) ?: qp_force(ep, qp, IB_QPS_RTS, IB_QP_SQ_PSN);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ib_pd *pd,
		   struct ib_qp_init_attr *qp_init_attr)
{
	struct cma_endpoint *ep = cma_endpoint_of(id);
	struct ib_qp *qp;
	int err;

	guard(cma_id)(cma_id_of(id));
	if (id->device != pd->device)
		return cma_bad_argument(container_of(ep, struct cma_id, ep), -EINVAL, __func__);

	qp_init_attr->port_num = id->port_num;
	qp = ib_create_qp(pd, qp_init_attr);
	if (IS_ERR(qp))
		return cma_fail(container_of(ep, struct cma_id, ep), CMA_CAUSE(QP_FAILED, PTR_ERR(qp),
						     .call = "ib_create_qp"));

	err = qp_start(ep, qp);
	if (err) {
		ib_destroy_qp(qp);
		return cma_explain_errno(container_of(ep, struct cma_id, ep), err, __func__);
	}

	id->qp = qp;
	container_of(ep, struct cma_id, ep)->qp_state = CMA_QP_IN_USE;
	WRITE_ONCE(ep->restrack.qpn, qp->qp_num);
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

	/* Unlocked: a driver may wait for an event that is queued behind ours. */
	if (qp)
		ib_destroy_qp(qp);
}
EXPORT_SYMBOL(rdma_destroy_qp);
