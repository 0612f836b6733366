// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. */
#include "vhca.h"

static struct ib_wc *vhca_cq_slot(struct vhca_cq *cq, unsigned int n)
{
	return &cq->ring[(cq->head + n) % cq->ib.cqe];
}

/* Handlers expect an interrupt: the softirqs they raise must run after them. */
static void vhca_cq_notify(struct work_struct *work)
{
	struct vhca_cq *cq = container_of(work, struct vhca_cq, notify);

	local_bh_disable();
	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	local_bh_enable();
}

void vhca_cq_push(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited)
{
	struct vhca_cq *cq = to_vhca_cq(ibcq);

	lockdep_assert_held(&vhca_lock);
	if (WARN_ONCE(cq->count == ibcq->cqe, "completion queue overrun"))
		return;
	*vhca_cq_slot(cq, cq->count++) = *wc;

	if ((cq->armed & IB_CQ_NEXT_COMP) ||
	    (cq->armed && (solicited || wc->status != IB_WC_SUCCESS))) {
		cq->armed = 0;
		queue_work(vhca_wq, &cq->notify);
	}
}

/*
 * Removes what a dead QP left behind. ib_free_cq() stops its poller before it
 * tells the driver, so the last notification has to be over by then.
 */
void vhca_cq_forget(struct ib_cq *ibcq, const struct ib_qp *qp)
{
	struct vhca_cq *cq = to_vhca_cq(ibcq);
	unsigned int n, kept = 0;
	unsigned long flags;

	spin_lock_irqsave(&vhca_lock, flags);
	for (n = 0; n < cq->count; n++)
		if (vhca_cq_slot(cq, n)->qp != qp)
			*vhca_cq_slot(cq, kept++) = *vhca_cq_slot(cq, n);
	cq->count = kept;
	spin_unlock_irqrestore(&vhca_lock, flags);
	flush_work(&cq->notify);
}

static int vhca_cq_poll(struct ib_cq *ibcq, int max, struct ib_wc *wc)
{
	struct vhca_cq *cq = to_vhca_cq(ibcq);
	unsigned long flags;
	int n;

	spin_lock_irqsave(&vhca_lock, flags);
	for (n = 0; n < max && cq->count; n++) {
		wc[n] = *vhca_cq_slot(cq, 0);
		cq->head = (cq->head + 1) % ibcq->cqe;
		cq->count--;
	}
	spin_unlock_irqrestore(&vhca_lock, flags);
	return n;
}

static int vhca_cq_arm(struct ib_cq *ibcq, enum ib_cq_notify_flags when)
{
	struct vhca_cq *cq = to_vhca_cq(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&vhca_lock, flags);
	cq->armed |= when & IB_CQ_SOLICITED_MASK;
	missed = (when & IB_CQ_REPORT_MISSED_EVENTS) && cq->count;
	spin_unlock_irqrestore(&vhca_lock, flags);
	return missed;
}

static int vhca_cq_create(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			  struct create_cq_udata *udata)
{
	struct vhca_cq *cq = to_vhca_cq(ibcq);

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > VHCA_MAX_CQE)
		return -EINVAL;

	/* Adapters round up, and consumers forget to count their drains. */
	ibcq->cqe = attr->cqe + 2;
	cq->ring = kvmalloc_array(ibcq->cqe, sizeof(*cq->ring), GFP_KERNEL);
	if (!cq->ring)
		return -ENOMEM;
	INIT_WORK(&cq->notify, vhca_cq_notify);
	return 0;
}

static int vhca_cq_destroy(struct ib_cq *ibcq, struct ib_udata *udata)
{
	kvfree(to_vhca_cq(ibcq)->ring);
	return 0;
}

const struct ib_device_ops vhca_cq_ops = {
	.create_cq = vhca_cq_create,
	.destroy_cq = vhca_cq_destroy,
	.poll_cq = vhca_cq_poll,
	.req_notify_cq = vhca_cq_arm,
	INIT_RDMA_OBJ_SIZE(ib_cq, vhca_cq, ib),
};
