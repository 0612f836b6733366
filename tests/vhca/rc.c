// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reliable connections, for sends only. A message is acknowledged only if both
 * ends were given matching attributes; otherwise the sender runs out of
 * retries, as it would on hardware.
 */
#include "vhca.h"

#define VHCA_PSN_MASK		0xffffff
#define VHCA_RNR_FOR_EVER	7

static unsigned long vhca_rc_ack_timeout(u8 code)
{
	return nsecs_to_jiffies(4096ULL << code) + 1;
}

/* The codes run 0.01, 0.02, 0.03, 0.04, 0.06, 0.08 ms; 0 stands for 32. */
static unsigned long vhca_rc_rnr_delay(u8 code)
{
	code = code ?: 32;
	return usecs_to_jiffies((code % 2 ? 15 : 10) << (code / 2));
}

static void vhca_rc_retire(struct vhca_qp *qp, enum ib_wc_status status)
{
	struct vhca_packet *packet;

	packet = list_first_entry(&qp->sends, struct vhca_packet, node);
	list_del(&packet->node);
	qp->send_count--;
	qp->retries = 0;
	qp->rnr_retries = 0;
	if (qp->attr.qp_state != IB_QPS_RESET)
		vhca_qp_complete_send(qp, packet->wr_id, packet->send_flags,
				      status);
	kfree(packet);
}

void vhca_rc_flush(struct vhca_qp *qp)
{
	while (!list_empty(&qp->sends))
		vhca_rc_retire(qp, IB_WC_WR_FLUSH_ERR);
}

/* Returns the QP that would take the message and whose answer would arrive. */
static struct vhca_qp *vhca_rc_responder(struct vhca_qp *qp,
					 const struct vhca_packet *packet)
{
	struct vhca_qp *peer = vhca_wire_route(packet);

	if (!peer || peer->ib.qp_type != IB_QPT_RC ||
	    vhca_wire_admit(peer, packet) < 0)
		return NULL;
	if (peer->attr.dest_qp_num != qp->ib.qp_num ||
	    rdma_ah_get_dlid(&peer->attr.ah_attr) != packet->slid ||
	    peer->attr.rq_psn != qp->attr.sq_psn ||
	    peer->attr.path_mtu != qp->attr.path_mtu)
		return NULL;
	return peer;
}

/* Returns false if the message has to wait; otherwise sets its status. */
static bool vhca_rc_attempt(struct vhca_qp *qp, const struct vhca_packet *packet,
			    enum ib_wc_status *status)
{
	struct vhca_qp *peer = vhca_rc_responder(qp, packet);
	u32 psns;

	if (!peer) {
		if (qp->attr.timeout) {
			qp->retries++;
			mod_delayed_work(vhca_wq, &qp->resend,
					 vhca_rc_ack_timeout(qp->attr.timeout));
		}
		return false;
	}

	if (peer->attr.qp_state == IB_QPS_RTR && !peer->heard_peer)
		queue_work(vhca_wq, &peer->established);
	peer->heard_peer = true;

	if (!peer->recv_count) {
		*status = IB_WC_RNR_RETRY_EXC_ERR;
		if (qp->attr.rnr_retry != VHCA_RNR_FOR_EVER &&
		    qp->rnr_retries++ == qp->attr.rnr_retry)
			return true;
		mod_delayed_work(vhca_wq, &qp->resend,
				 vhca_rc_rnr_delay(peer->attr.min_rnr_timer));
		return false;
	}

	psns = DIV_ROUND_UP(packet->len, ib_mtu_enum_to_int(qp->attr.path_mtu));
	qp->attr.sq_psn = (qp->attr.sq_psn + (psns ?: 1)) & VHCA_PSN_MASK;
	peer->attr.rq_psn = qp->attr.sq_psn;

	*status = IB_WC_SUCCESS;
	if (vhca_wire_receive(peer, packet, peer->attr.pkey_index)) {
		*status = IB_WC_REM_INV_REQ_ERR;
		if (peer != qp)
			vhca_qp_fail(peer);
	}
	return true;
}

static void vhca_rc_run(struct vhca_qp *qp)
{
	lockdep_assert_held(&vhca_lock);
	while (!list_empty(&qp->sends)) {
		enum ib_wc_status status = IB_WC_RETRY_EXC_ERR;
		struct vhca_packet *packet;

		packet = list_first_entry(&qp->sends, struct vhca_packet, node);
		if (qp->retries <= qp->attr.retry_cnt &&
		    !vhca_rc_attempt(qp, packet, &status))
			return;

		vhca_rc_retire(qp, status);
		if (status != IB_WC_SUCCESS)
			vhca_qp_fail(qp);
	}
}

int vhca_rc_send(struct vhca_qp *qp, const struct ib_send_wr *wr)
{
	struct vhca_packet *packet;

	if (qp->send_count == qp->attr.cap.max_send_wr)
		return -ENOMEM;
	packet = vhca_wire_build(qp, wr, &qp->attr.ah_attr, VHCA_MAX_MSG);
	if (IS_ERR(packet))
		return PTR_ERR(packet);
	packet->dest_qpn = qp->attr.dest_qp_num;

	list_add_tail(&packet->node, &qp->sends);
	if (!qp->send_count++)
		vhca_rc_run(qp);
	return 0;
}

static void vhca_rc_resend(struct work_struct *work)
{
	struct vhca_qp *qp = container_of(work, struct vhca_qp, resend.work);
	unsigned long flags;

	spin_lock_irqsave(&vhca_lock, flags);
	vhca_rc_run(qp);
	spin_unlock_irqrestore(&vhca_lock, flags);
}

/* Data overtook the RTU: the consumer is to call rdma_notify(). */
static void vhca_rc_established(struct work_struct *work)
{
	struct vhca_qp *qp = container_of(work, struct vhca_qp, established);
	struct ib_event event = {
		.device = qp->ib.device,
		.element.qp = &qp->ib,
		.event = IB_EVENT_COMM_EST,
	};

	local_bh_disable();
	if (qp->ib.event_handler)
		qp->ib.event_handler(&event, qp->ib.qp_context);
	local_bh_enable();
}

void vhca_rc_init(struct vhca_qp *qp)
{
	INIT_LIST_HEAD(&qp->sends);
	INIT_DELAYED_WORK(&qp->resend, vhca_rc_resend);
	INIT_WORK(&qp->established, vhca_rc_established);
}
