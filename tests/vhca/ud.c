// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Datagrams, those of QP0 and QP1 too: address handles, Q_Keys and multicast. */
#include "vhca.h"

/* In a work request, this bit asks for the QP's own Q_Key. */
#define VHCA_QKEY_OWN	BIT(31)

struct vhca_attachment {
	struct list_head node;
	struct vhca_qp *qp;
	union ib_gid mgid;
	u16 mlid;
};

static void vhca_ud_deliver(struct vhca_qp *qp, const struct vhca_packet *packet)
{
	int pkey_index;

	if (qp->ib.qp_type == IB_QPT_RC)
		return;
	pkey_index = vhca_wire_admit(qp, packet);
	if (pkey_index < 0)
		return;

	if (qp->ib.qp_type != IB_QPT_SMI && packet->qkey != qp->attr.qkey)
		to_vhca_dev(qp->ib.device)->qkey_violations++;
	else if (qp->recv_count && vhca_wire_receive(qp, packet, pkey_index))
		vhca_qp_fail(qp);
}

static void vhca_ud_replicate(struct vhca_dev *dev,
			      const struct vhca_packet *packet)
{
	struct vhca_attachment *member;

	list_for_each_entry(member, &dev->attachments, node)
		if (member->mlid == packet->dlid &&
		    !memcmp(&member->mgid, &packet->grh.dgid, sizeof(member->mgid)))
			vhca_ud_deliver(member->qp, packet);
}

void vhca_ud_carry(const struct vhca_packet *packet)
{
	struct vhca_qp *qp;

	lockdep_assert_held(&vhca_lock);
	if (packet->dest_qpn == IB_MULTICAST_QPN && packet->has_grh) {
		vhca_ud_replicate(packet->from, packet);
		vhca_ud_replicate(packet->from->peer, packet);
		return;
	}
	qp = vhca_wire_route(packet);
	if (qp)
		vhca_ud_deliver(qp, packet);
}

int vhca_ud_send(struct vhca_qp *qp, const struct ib_send_wr *wr)
{
	struct vhca_dev *dev = to_vhca_dev(qp->ib.device);
	const struct ib_ud_wr *ud = ud_wr(wr);
	struct vhca_packet *packet;

	if (!ud->ah || ud->ah->device != &dev->ib ||
	    (qp->ib.qp_type == IB_QPT_GSI && ud->pkey_index >= VHCA_PKEYS))
		return -EINVAL;

	packet = vhca_wire_build(qp, wr, &to_vhca_ah(ud->ah)->attr,
				 ib_mtu_enum_to_int(dev->mtu));
	if (IS_ERR(packet))
		return PTR_ERR(packet);
	packet->dest_qpn = ud->remote_qpn & IB_QPN_MASK;
	packet->qkey = ud->remote_qkey & VHCA_QKEY_OWN ? qp->attr.qkey :
							 ud->remote_qkey;
	if (qp->ib.qp_type == IB_QPT_GSI)
		packet->pkey = dev->pkeys[ud->pkey_index];

	if (vhca_faults_flush(packet)) {
		vhca_qp_complete_send(qp, wr->wr_id, wr->send_flags, IB_WC_WR_FLUSH_ERR);
		kfree(packet);
		return 0;
	}
	vhca_qp_complete_send(qp, wr->wr_id, wr->send_flags, IB_WC_SUCCESS);
	vhca_faults_carry(packet);
	return 0;
}

static struct vhca_attachment *vhca_ud_find(struct ib_qp *qp,
					    const union ib_gid *mgid, u16 mlid)
{
	struct vhca_attachment *member;

	list_for_each_entry(member, &to_vhca_dev(qp->device)->attachments, node)
		if (&member->qp->ib == qp && member->mlid == mlid &&
		    !memcmp(&member->mgid, mgid, sizeof(*mgid)))
			return member;
	return NULL;
}

static int vhca_ud_attach(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct vhca_attachment *member = kmalloc(sizeof(*member), GFP_KERNEL);
	unsigned long flags;
	int err = 0;

	if (!member)
		return -ENOMEM;
	member->qp = to_vhca_qp(qp);
	member->mgid = *mgid;
	member->mlid = mlid;

	spin_lock_irqsave(&vhca_lock, flags);
	if (vhca_ud_find(qp, mgid, mlid)) {
		kfree(member);
		err = -EEXIST;
	} else {
		list_add(&member->node, &to_vhca_dev(qp->device)->attachments);
	}
	spin_unlock_irqrestore(&vhca_lock, flags);
	return err;
}

static int vhca_ud_detach(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct vhca_attachment *member;
	unsigned long flags;
	int err = -EINVAL;

	spin_lock_irqsave(&vhca_lock, flags);
	member = vhca_ud_find(qp, mgid, mlid);
	if (member) {
		list_del(&member->node);
		kfree(member);
		err = 0;
	}
	spin_unlock_irqrestore(&vhca_lock, flags);
	return err;
}

static int vhca_ud_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init,
			     struct ib_udata *udata)
{
	if (init->ah_attr->type != RDMA_AH_ATTR_TYPE_IB)
		return -EINVAL;
	to_vhca_ah(ah)->attr = *init->ah_attr;
	to_vhca_ah(ah)->attr.grh.sgid_attr = NULL;
	return 0;
}

static int vhca_ud_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = to_vhca_ah(ah)->attr;
	return 0;
}

static int vhca_ud_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

const struct ib_device_ops vhca_ud_ops = {
	.attach_mcast = vhca_ud_attach,
	.create_ah = vhca_ud_create_ah,
	.destroy_ah = vhca_ud_destroy_ah,
	.detach_mcast = vhca_ud_detach,
	.query_ah = vhca_ud_query_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, vhca_ah, ib),
};
