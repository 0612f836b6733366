// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queue pairs: their states and attributes, and the posting of work. */
#include "vhca.h"

void vhca_qp_complete_send(struct vhca_qp *qp, u64 wr_id, int send_flags,
			   enum ib_wc_status status)
{
	struct ib_wc wc = {
		.wr_id = wr_id,
		.status = status,
		.opcode = IB_WC_SEND,
		.qp = &qp->ib,
	};

	if (status != IB_WC_SUCCESS || qp->signal_all ||
	    (send_flags & IB_SEND_SIGNALED))
		vhca_cq_push(qp->ib.send_cq, &wc, false);
}

/* Enters the error state, in which all work completes as flushed. */
void vhca_qp_fail(struct vhca_qp *qp)
{
	struct ib_wc wc = {
		.status = IB_WC_WR_FLUSH_ERR,
		.opcode = IB_WC_RECV,
		.qp = &qp->ib,
	};

	lockdep_assert_held(&vhca_lock);
	qp->attr.qp_state = IB_QPS_ERR;
	vhca_rc_flush(qp);
	for (; qp->recv_count; qp->recv_count--) {
		wc.wr_id = qp->recvs[qp->recv_head].wr_id;
		qp->recv_head = (qp->recv_head + 1) % qp->attr.cap.max_recv_wr;
		vhca_cq_push(qp->ib.recv_cq, &wc, false);
	}
}

/* Enters the reset state, in which work is forgotten. */
static void vhca_qp_reset(struct vhca_qp *qp)
{
	qp->attr = (struct ib_qp_attr){
		.qp_state = IB_QPS_RESET,
		.cap = qp->attr.cap,
		.port_num = VHCA_PORT,
	};
	qp->recv_count = 0;
	qp->heard_peer = false;
	vhca_rc_flush(qp);
}

static bool vhca_qp_sges_valid(const struct ib_sge *sge, int count, int max)
{
	if (count < 0 || count > max)
		return false;
	while (count--)
		if (sge[count].lkey != VHCA_LKEY)
			return false;
	return true;
}

static int vhca_qp_send_one(struct vhca_qp *qp, const struct ib_send_wr *wr)
{
	if (qp->attr.qp_state == IB_QPS_ERR) {
		vhca_qp_complete_send(qp, wr->wr_id, 0, IB_WC_WR_FLUSH_ERR);
		return 0;
	}
	if (wr->opcode != IB_WR_SEND && wr->opcode != IB_WR_SEND_WITH_IMM)
		return -EOPNOTSUPP;
	if (qp->attr.qp_state != IB_QPS_RTS ||
	    !vhca_qp_sges_valid(wr->sg_list, wr->num_sge,
				qp->attr.cap.max_send_sge))
		return -EINVAL;

	if (qp->ib.qp_type == IB_QPT_RC)
		return vhca_rc_send(qp, wr);
	return vhca_ud_send(qp, wr);
}

static int vhca_qp_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			     const struct ib_send_wr **bad)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&vhca_lock, flags);
	for (; wr; wr = wr->next) {
		err = vhca_qp_send_one(to_vhca_qp(ibqp), wr);
		if (err) {
			*bad = wr;
			break;
		}
	}
	spin_unlock_irqrestore(&vhca_lock, flags);
	return err;
}

static int vhca_qp_recv_one(struct vhca_qp *qp, const struct ib_recv_wr *wr)
{
	const struct ib_qp_cap *cap = &qp->attr.cap;
	struct vhca_recv *recv;
	int n;

	if (qp->attr.qp_state == IB_QPS_RESET ||
	    !vhca_qp_sges_valid(wr->sg_list, wr->num_sge, cap->max_recv_sge))
		return -EINVAL;
	if (qp->recv_count == cap->max_recv_wr)
		return -ENOMEM;

	recv = &qp->recvs[(qp->recv_head + qp->recv_count++) % cap->max_recv_wr];
	recv->wr_id = wr->wr_id;
	recv->num_sge = wr->num_sge;
	for (n = 0; n < wr->num_sge; n++)
		recv->sge[n] = wr->sg_list[n];

	if (qp->attr.qp_state == IB_QPS_ERR)
		vhca_qp_fail(qp);
	return 0;
}

static int vhca_qp_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&vhca_lock, flags);
	for (; wr; wr = wr->next) {
		err = vhca_qp_recv_one(to_vhca_qp(ibqp), wr);
		if (err) {
			*bad = wr;
			break;
		}
	}
	spin_unlock_irqrestore(&vhca_lock, flags);
	return err;
}

static bool vhca_qp_attr_valid(const struct ib_qp_attr *attr, int mask)
{
	const struct {
		int bit;
		u32 value, min, max;
	} limits[] = {
		{ IB_QP_PORT, attr->port_num, VHCA_PORT, VHCA_PORT },
		{ IB_QP_AV, attr->ah_attr.port_num, VHCA_PORT, VHCA_PORT },
		{ IB_QP_AV, attr->ah_attr.type, RDMA_AH_ATTR_TYPE_IB, RDMA_AH_ATTR_TYPE_IB },
		{ IB_QP_PKEY_INDEX, attr->pkey_index, 0, VHCA_PKEYS - 1 },
		{ IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, VHCA_MTU },
		{ IB_QP_DEST_QPN, attr->dest_qp_num, 0, IB_QPN_MASK },
		{ IB_QP_TIMEOUT, attr->timeout, 0, 31 },
		{ IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, 31 },
		{ IB_QP_RETRY_CNT, attr->retry_cnt, 0, 7 },
		{ IB_QP_RNR_RETRY, attr->rnr_retry, 0, 7 },
		{ IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0, VHCA_RD_ATOMIC },
		{ IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0, VHCA_RD_ATOMIC },
	};
	unsigned int n;

	for (n = 0; n < ARRAY_SIZE(limits); n++)
		if ((mask & limits[n].bit) && (limits[n].value < limits[n].min ||
					       limits[n].value > limits[n].max))
			return false;
	return true;
}

static void vhca_qp_set_attr(struct ib_qp_attr *to,
			     const struct ib_qp_attr *from, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		to->qp_access_flags = from->qp_access_flags;
	if (mask & IB_QP_PKEY_INDEX)
		to->pkey_index = from->pkey_index;
	if (mask & IB_QP_QKEY)
		to->qkey = from->qkey;
	if (mask & IB_QP_AV) {
		to->ah_attr = from->ah_attr;
		to->ah_attr.grh.sgid_attr = NULL;
	}
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = from->path_mtu;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qp_num = from->dest_qp_num;
	if (mask & IB_QP_RQ_PSN)
		to->rq_psn = from->rq_psn;
	if (mask & IB_QP_SQ_PSN)
		to->sq_psn = from->sq_psn;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = from->timeout;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = from->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
}

static int vhca_qp_move(struct vhca_qp *qp, const struct ib_qp_attr *attr,
			int mask)
{
	enum ib_qp_state next;

	if ((mask & ~IB_QP_ATTR_STANDARD_BITS) || (mask & IB_QP_ALT_PATH))
		return -EOPNOTSUPP;

	next = mask & IB_QP_STATE ? attr->qp_state : qp->attr.qp_state;
	if (next > IB_QPS_ERR || !vhca_qp_attr_valid(attr, mask) ||
	    !ib_modify_qp_is_ok(qp->attr.qp_state, next, qp->ib.qp_type, mask))
		return -EINVAL;
	if (next == IB_QPS_SQD)
		return -EOPNOTSUPP;

	vhca_qp_set_attr(&qp->attr, attr, mask);
	if (next == IB_QPS_RESET)
		vhca_qp_reset(qp);
	else if (next == IB_QPS_ERR)
		vhca_qp_fail(qp);
	else
		qp->attr.qp_state = next;
	return 0;
}

static int vhca_qp_modify(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	unsigned long flags;
	int err;

	spin_lock_irqsave(&vhca_lock, flags);
	err = vhca_qp_move(to_vhca_qp(ibqp), attr, mask);
	spin_unlock_irqrestore(&vhca_lock, flags);
	return err;
}

static int vhca_qp_query(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			 struct ib_qp_init_attr *init)
{
	struct vhca_qp *qp = to_vhca_qp(ibqp);
	unsigned long flags;

	spin_lock_irqsave(&vhca_lock, flags);
	*attr = qp->attr;
	attr->cur_qp_state = attr->qp_state;
	*init = (struct ib_qp_init_attr){
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.cap = attr->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = VHCA_PORT,
	};
	spin_unlock_irqrestore(&vhca_lock, flags);
	return 0;
}

static int vhca_qp_publish(struct vhca_dev *dev, struct vhca_qp *qp)
{
	switch (qp->ib.qp_type) {
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		qp->ib.qp_num = qp->ib.qp_type == IB_QPT_GSI;
		return xa_insert(&dev->qps, qp->ib.qp_num, qp, GFP_KERNEL);
	case IB_QPT_RC:
	case IB_QPT_UD:
		return xa_alloc_cyclic(&dev->qps, &qp->ib.qp_num, qp,
				       dev->qpn_range, &dev->next_qpn,
				       GFP_KERNEL);
	default:
		return -EOPNOTSUPP;
	}
}

static int vhca_qp_create(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			  struct ib_udata *udata)
{
	struct vhca_qp *qp = to_vhca_qp(ibqp);
	struct ib_qp_cap *cap = &init->cap;
	int err;

	if (init->create_flags || init->srq)
		return -EOPNOTSUPP;
	if (cap->max_send_wr > VHCA_MAX_WR || cap->max_recv_wr > VHCA_MAX_WR ||
	    cap->max_send_sge > VHCA_MAX_SGE || cap->max_recv_sge > VHCA_MAX_SGE)
		return -EINVAL;

	/* Room for ib_drain_qp(), as for the completion queue. */
	cap->max_recv_wr++;
	qp->recvs = kvmalloc_array(cap->max_recv_wr, sizeof(*qp->recvs),
				   GFP_KERNEL);
	if (!qp->recvs)
		return -ENOMEM;
	qp->attr.cap = *cap;
	qp->attr.port_num = VHCA_PORT;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	vhca_rc_init(qp);

	err = vhca_qp_publish(to_vhca_dev(ibqp->device), qp);
	if (err < 0) {
		kvfree(qp->recvs);
		return err;
	}
	return 0;
}

static int vhca_qp_destroy(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct vhca_qp *qp = to_vhca_qp(ibqp);
	unsigned long flags;

	/* Whoever found the QP before this holds the lock until done with it. */
	xa_erase(&to_vhca_dev(ibqp->device)->qps, ibqp->qp_num);
	spin_lock_irqsave(&vhca_lock, flags);
	vhca_qp_reset(qp);
	spin_unlock_irqrestore(&vhca_lock, flags);

	cancel_delayed_work_sync(&qp->resend);
	cancel_work_sync(&qp->established);
	vhca_cq_forget(ibqp->send_cq, ibqp);
	vhca_cq_forget(ibqp->recv_cq, ibqp);
	kvfree(qp->recvs);
	return 0;
}

const struct ib_device_ops vhca_qp_ops = {
	.create_qp = vhca_qp_create,
	.destroy_qp = vhca_qp_destroy,
	.modify_qp = vhca_qp_modify,
	.post_recv = vhca_qp_post_recv,
	.post_send = vhca_qp_post_send,
	.query_qp = vhca_qp_query,
	INIT_RDMA_OBJ_SIZE(ib_qp, vhca_qp, ib),
};
