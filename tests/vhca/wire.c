// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What every packet goes through: headers, routing, partitions, delivery. */
#include "vhca.h"

#define VHCA_PKEY_FULL		0x8000
#define VHCA_GRH_VERSION	6
#define VHCA_GRH_NEXT_BTH	0x1b

/* An empty entry reads as zero. */
union ib_gid vhca_wire_gid(const struct vhca_dev *dev, unsigned int index)
{
	union ib_gid gid = {};

	if (dev->guids[index]) {
		gid.global.subnet_prefix = dev->gid_prefix;
		gid.global.interface_id = dev->guids[index];
	}
	return gid;
}

static void vhca_wire_address(struct vhca_packet *packet,
			      const struct rdma_ah_attr *path)
{
	const struct ib_global_route *route = rdma_ah_read_grh(path);

	packet->dlid = rdma_ah_get_dlid(path);
	packet->slid = packet->dlid == VHCA_LID_PERMISSIVE ? VHCA_LID_PERMISSIVE :
							     packet->from->lid;
	packet->sl = rdma_ah_get_sl(path);
	packet->has_grh = rdma_ah_get_ah_flags(path) & IB_AH_GRH;
	if (!packet->has_grh)
		return;

	packet->grh = (struct ib_grh){
		.version_tclass_flow = cpu_to_be32(VHCA_GRH_VERSION << 28 |
						   route->traffic_class << 20 |
						   (route->flow_label & IB_GRH_FLOWLABEL_MASK)),
		.paylen = cpu_to_be16(packet->len),
		.next_hdr = VHCA_GRH_NEXT_BTH,
		.hop_limit = route->hop_limit,
		.sgid = vhca_wire_gid(packet->from, route->sgid_index),
		.dgid = route->dgid,
	};
}

/* Copies a work request's data into a packet. The caller names the far QP. */
struct vhca_packet *vhca_wire_build(struct vhca_qp *qp,
				    const struct ib_send_wr *wr,
				    const struct rdma_ah_attr *path,
				    u32 max_len)
{
	struct vhca_packet *packet;
	u64 len = 0;
	int n;

	for (n = 0; n < wr->num_sge; n++)
		len += wr->sg_list[n].length;
	if (len > max_len)
		return ERR_PTR(-EMSGSIZE);

	packet = kzalloc(struct_size(packet, data, len), GFP_ATOMIC);
	if (!packet)
		return ERR_PTR(-ENOMEM);
	for (n = 0; n < wr->num_sge; n++) {
		memcpy(packet->data + packet->len,
		       (void *)(uintptr_t)(wr->sg_list[n].addr),
		       wr->sg_list[n].length);
		packet->len += wr->sg_list[n].length;
	}

	packet->from = to_vhca_dev(qp->ib.device);
	packet->wr_id = wr->wr_id;
	packet->send_flags = wr->send_flags;
	packet->has_imm = wr->opcode == IB_WR_SEND_WITH_IMM;
	packet->imm = packet->has_imm ? wr->ex.imm_data : 0;
	packet->pkey = packet->from->pkeys[qp->attr.pkey_index];
	packet->src_qpn = qp->ib.qp_num;
	vhca_wire_address(packet, path);
	return packet;
}

static bool vhca_wire_has_gid(const struct vhca_dev *dev, const union ib_gid *gid)
{
	unsigned int n;

	for (n = 0; n < VHCA_GUIDS; n++)
		if (dev->guids[n] && dev->guids[n] == gid->global.interface_id)
			return dev->gid_prefix == gid->global.subnet_prefix;
	return false;
}

/* Returns the QP that a unicast packet's LID, GID and QP number lead to. */
struct vhca_qp *vhca_wire_route(const struct vhca_packet *packet)
{
	struct vhca_dev *dev = packet->from;

	lockdep_assert_held(&vhca_lock);
	if (packet->dlid == VHCA_LID_PERMISSIVE)
		return packet->dest_qpn ? NULL : xa_load(&dev->peer->qps, 0);

	if (packet->dlid != dev->lid)
		dev = dev->peer;
	if (!packet->dlid || packet->dlid != dev->lid ||
	    (packet->has_grh && !vhca_wire_has_gid(dev, &packet->grh.dgid)))
		return NULL;
	return xa_load(&dev->qps, packet->dest_qpn);
}

/* Two limited members of a partition cannot talk to each other. */
static bool vhca_wire_pkeys_match(u16 a, u16 b)
{
	return (a & ~VHCA_PKEY_FULL) && !((a ^ b) & ~VHCA_PKEY_FULL) &&
	       ((a | b) & VHCA_PKEY_FULL);
}

/* Returns the index of the P_Key under which a QP takes a packet, or -1. */
int vhca_wire_admit(struct vhca_qp *qp, const struct vhca_packet *packet)
{
	struct vhca_dev *dev = to_vhca_dev(qp->ib.device);
	int n;

	if (qp->attr.qp_state != IB_QPS_RTR && qp->attr.qp_state != IB_QPS_RTS)
		return -1;
	/* QP0 talks only to QP0, outside partitions, on a port in any state. */
	if (!packet->src_qpn || !packet->dest_qpn)
		return packet->src_qpn == packet->dest_qpn ? 0 : -1;
	if (packet->from->state != IB_PORT_ACTIVE || dev->state < IB_PORT_ARMED)
		return -1;

	/* QP1 is a member of all the port's partitions. */
	for (n = 0; n < VHCA_PKEYS; n++)
		if ((n == qp->attr.pkey_index || qp->ib.qp_type == IB_QPT_GSI) &&
		    vhca_wire_pkeys_match(dev->pkeys[n], packet->pkey))
			return n;
	dev->pkey_violations++;
	return -1;
}

/* Returns false if the buffers end too soon. */
static bool vhca_wire_scatter(const struct vhca_recv *recv, u32 offset,
			      const void *data, u32 len)
{
	const struct ib_sge *sge;

	for (sge = recv->sge; len && sge < recv->sge + recv->num_sge; sge++) {
		u32 skip = min(offset, sge->length);
		u32 part = min(len, sge->length - skip);

		memcpy((void *)(uintptr_t)(sge->addr + skip), data, part);
		offset -= skip;
		data += part;
		len -= part;
	}
	return !len;
}

/* Completes the oldest receive, which must exist, and returns its status. */
enum ib_wc_status vhca_wire_receive(struct vhca_qp *qp,
				    const struct vhca_packet *packet,
				    u16 pkey_index)
{
	u32 grh_room = qp->ib.qp_type == IB_QPT_RC ? 0 : sizeof(packet->grh);
	const struct vhca_recv *recv = &qp->recvs[qp->recv_head];
	struct ib_wc wc = {
		.wr_id = recv->wr_id,
		.opcode = IB_WC_RECV,
		.byte_len = grh_room + packet->len,
		.qp = &qp->ib,
		.ex.imm_data = packet->imm,
		.src_qp = packet->src_qpn,
		.slid = packet->slid,
		.wc_flags = packet->has_imm ? IB_WC_WITH_IMM : 0,
		.pkey_index = pkey_index,
		.sl = packet->sl,
		.port_num = VHCA_PORT,
	};

	if (grh_room && packet->has_grh)
		wc.wc_flags |= IB_WC_GRH;
	if (!vhca_wire_scatter(recv, 0, &packet->grh, grh_room) ||
	    !vhca_wire_scatter(recv, grh_room, packet->data, packet->len))
		wc.status = IB_WC_LOC_LEN_ERR;

	qp->recv_head = (qp->recv_head + 1) % qp->attr.cap.max_recv_wr;
	qp->recv_count--;
	vhca_cq_push(qp->ib.recv_cq, &wc, packet->send_flags & IB_SEND_SOLICITED);
	return wc.status;
}
