// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An adapter with nothing but QP 1. What is sent goes into the report, and what is
 * received comes from a command, which chooses every field of the completion.
 *
 * InfiniBand and Omni-Path have two RDMA ports. Port P has four LIDs from 0x10 * P, the
 * GIDs fe80::P:1 and fe80::P:2, and the P_Keys 0xffff and 0x8001.
 */
#include <linux/kfifo.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <rdma/opa_addr.h>

#include "rig.h"

#define MAX_PORTS	2
#define NODE_GUID	0x0248570000000a00ULL
#define ACK_DELAY	9
#define FLUSH_GLOBAL	BIT_ULL(38)	/* 6.1 has no name for this capability. */

/* The adapter fails for these destinations, each in its own way. */
#define LID_NO_HANDLE	0xe0
#define LID_NO_POST	0xe1
#define LID_ERROR	0xe2
#define LID_FLUSHED	0xe3

struct rig_adapter {
	struct ib_device ib;
	u32 core_caps;
	u64 device_caps;
	struct rig_qp *qps[MAX_PORTS + 1];
};

struct rig_buffer {
	u64 wr_id;
	u8 *bytes;
};

struct rig_qp {
	struct ib_qp ib;
	DECLARE_KFIFO_PTR(buffers, struct rig_buffer);
};

struct rig_cq {
	struct ib_cq ib;
	DECLARE_KFIFO_PTR(completions, struct ib_wc);
};

struct rig_ah {
	struct ib_ah ib;
	struct rdma_ah_attr av;
};

struct rig_pd {
	struct ib_pd ib;
};

struct ib_device *rig_device;

static struct rig_adapter *adapter_of(struct ib_device *device)
{
	return container_of(device, struct rig_adapter, ib);
}

static bool is_roce(struct ib_device *device)
{
	return adapter_of(device)->core_caps & RDMA_CORE_CAP_ETH_AH;
}

static bool is_opa(struct ib_device *device)
{
	return adapter_of(device)->core_caps & RDMA_CORE_CAP_OPA_AH;
}

static int query_device(struct ib_device *device, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.device_cap_flags = adapter_of(device)->device_caps,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.local_ca_ack_delay = ACK_DELAY,
	};
	return 0;
}

static int get_port_immutable(struct ib_device *device, u32 port, struct ib_port_immutable *fixed)
{
	fixed->core_cap_flags = adapter_of(device)->core_caps;
	fixed->gid_tbl_len = is_roce(device) ? 32 : 2;
	fixed->pkey_tbl_len = is_roce(device) ? 1 : 2;
	fixed->max_mad_size = is_opa(device) ? OPA_MGMT_MAD_SIZE : IB_MGMT_MAD_SIZE;
	return 0;
}

static int query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	struct ib_port_immutable fixed;

	get_port_immutable(device, port, &fixed);
	*attr = (struct ib_port_attr){
		.state = IB_PORT_ACTIVE,
		.max_mtu = IB_MTU_4096,
		.active_mtu = IB_MTU_4096,
		.gid_tbl_len = fixed.gid_tbl_len,
		.pkey_tbl_len = fixed.pkey_tbl_len,
		.lid = is_roce(device) ? 0 : 0x10 * port,
		.lmc = is_roce(device) ? 0 : 2,
	};
	return 0;
}

static int modify_port(struct ib_device *device, u32 port, int mask, struct ib_port_modify *change)
{
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *device, u32 port)
{
	return is_roce(device) ? IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_INFINIBAND;
}

/* Omni-Path's second GID is made from the LID. */
static int query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = is_opa(device) && index == OPA_GID_INDEX ?
				   OPA_MAKE_ID(0x10 * port) : cpu_to_be64(port << 16 | (index + 1));
	return 0;
}

static int query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	*pkey = index ? 0x8001 : IB_DEFAULT_PKEY_FULL;
	return 0;
}

static int stateless_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* The core offers a device to its clients only if it has the calls for memory regions. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

/* The core keeps the vector's GID for as long as the handle. */
static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	if (rdma_ah_get_dlid(init->ah_attr) == LID_NO_HANDLE)
		return -EIO;
	container_of(ah, struct rig_ah, ib)->av = *init->ah_attr;
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
		     struct create_cq_udata *udata)
{
	return kfifo_alloc(&container_of(cq, struct rig_cq, ib)->completions, attr->cqe,
			   GFP_KERNEL);
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	kfifo_free(&container_of(cq, struct rig_cq, ib)->completions);
	return 0;
}

static int poll_cq(struct ib_cq *cq, int room, struct ib_wc *wc)
{
	return kfifo_out_spinlocked(&container_of(cq, struct rig_cq, ib)->completions, wc, room,
				    &rig_lock);
}

/* Every completion is announced, so none can be missed. */
static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return 0;
}

/* The MAD layer's handler only queues work. */
static void cq_push(struct ib_cq *cq, const struct ib_wc *wc)
{
	lockdep_assert_held(&rig_lock);

	WARN_ON_ONCE(!kfifo_in(&container_of(cq, struct rig_cq, ib)->completions, wc, 1));
	cq->comp_handler(cq, cq->cq_context);
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct rig_qp *qp = container_of(ibqp, struct rig_qp, ib);

	if (init->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	if (kfifo_alloc(&qp->buffers, init->cap.max_recv_wr, GFP_KERNEL))
		return -ENOMEM;
	ibqp->qp_num = 1;
	adapter_of(ibqp->device)->qps[init->port_num] = qp;
	return 0;
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	adapter_of(qp->device)->qps[qp->port] = NULL;
	kfifo_free(&container_of(qp, struct rig_qp, ib)->buffers);
	return 0;
}

/* The MAD layer posts one request at a time. */
static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct rig_buffer buffer = { wr->wr_id, (u8 *)(uintptr_t)wr->sg_list->addr };

	return kfifo_in_spinlocked(&container_of(qp, struct rig_qp, ib)->buffers, &buffer, 1,
				   &rig_lock) ? 0 : -ENOMEM;
}

static void say_sent(const struct ib_qp *qp, const struct ib_ud_wr *ud,
		     const struct rdma_ah_attr *av)
{
	const struct ib_send_wr *wr = &ud->wr;

	rig_say("sent ");
	for (const struct ib_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++)
		for (u32 done = 0; done < sge->length; done += 64)
			rig_say("%*phN", (int)min(sge->length - done, 64U),
				(u8 *)(uintptr_t)sge->addr + done);
	rig_say(" by_port=%u to_qp=%u to_qkey=%#x to_pkey_index=%u", qp->port, ud->remote_qpn,
		ud->remote_qkey, ud->pkey_index);
	rig_say_av("to_", av);
	rig_say("\n");
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	const struct rdma_ah_attr *av = &container_of(ud_wr(wr)->ah, struct rig_ah, ib)->av;
	struct ib_wc wc = { .wr_id = wr->wr_id, .opcode = IB_WC_SEND, .qp = qp };
	u32 lid = rdma_ah_get_dlid(av);
	unsigned long flags;

	if (lid == LID_NO_POST)
		return -EIO;

	spin_lock_irqsave(&rig_lock, flags);
	if (lid == LID_ERROR)
		wc.status = IB_WC_LOC_PROT_ERR;
	else if (lid == LID_FLUSHED)
		wc.status = IB_WC_WR_FLUSH_ERR;
	else
		say_sent(qp, ud_wr(wr), av);
	cq_push(qp->send_cq, &wc);
	spin_unlock_irqrestore(&rig_lock, flags);
	return 0;
}

/* "packet" is 40 bytes for the global route header and then the message, in hexadecimal. */
int rig_adapter_receive(void)
{
	const char *packet = rig_text("packet") ?: "";
	struct ib_wc wc = {
		.opcode = IB_WC_RECV,
		.byte_len = strlen(packet) / 2,
		.src_qp = rig_number("from_qp"),
		.slid = rig_number("from_lid"),
		.sl = rig_number("from_sl"),
		.wc_flags = (rig_number("grh") ? IB_WC_GRH : 0) |
			    (rig_text("vlan") ? IB_WC_WITH_VLAN : 0),
		.vlan_id = rig_number("vlan"),
		.pkey_index = rig_number("to_pkey_index"),
		.dlid_path_bits = rig_number("to_bits"),
		.port_num = rig_number("to_port"),
	};
	struct rig_buffer buffer;
	struct rig_qp *qp;
	int err = -ENOBUFS;

	if (!rdma_is_port_valid(rig_device, wc.port_num) ||
	    wc.byte_len > sizeof(struct ib_grh) + IB_MGMT_MAD_SIZE)
		return -EINVAL;
	qp = adapter_of(rig_device)->qps[wc.port_num];

	spin_lock_irq(&rig_lock);
	if (qp && kfifo_get(&qp->buffers, &buffer)) {
		err = hex2bin(buffer.bytes, packet, wc.byte_len);
		wc.wr_id = buffer.wr_id;
		wc.qp = &qp->ib;
		cq_push(qp->ib.recv_cq, &wc);
	}
	spin_unlock_irq(&rig_lock);
	return err;
}

static const struct ib_device_ops adapter_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.alloc_pd = stateless_pd,
	.create_ah = create_ah,
	.create_cq = create_cq,
	.create_qp = create_qp,
	.dealloc_pd = stateless_pd,
	.dereg_mr = dereg_mr,
	.destroy_ah = destroy_ah,
	.destroy_cq = destroy_cq,
	.destroy_qp = destroy_qp,
	.get_dma_mr = get_dma_mr,
	.get_link_layer = get_link_layer,
	.get_port_immutable = get_port_immutable,
	.modify_port = modify_port,
	.modify_qp = modify_qp,
	.poll_cq = poll_cq,
	.post_recv = post_recv,
	.post_send = post_send,
	.query_device = query_device,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
	.reg_user_mr = no_user_mr,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_ah, rig_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, rig_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, rig_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, rig_qp, ib),
};

static int adapter_set_netdev(struct ib_device *device, const char *name)
{
	struct net_device *netdev = dev_get_by_name(&init_net, name);
	int err = netdev ? ib_device_set_netdev(device, netdev, 1) : -ENODEV;

	dev_put(netdev);
	return err;
}

/* It is RoCE if "netdev" names an interface, and Omni-Path with "opa". "flush" is a capability. */
int rig_adapter_add(void)
{
	struct rig_adapter *adapter = ib_alloc_device(rig_adapter, ib);
	const char *netdev = rig_text("netdev");
	int err = 0;

	if (!adapter)
		return -ENOMEM;

	if (netdev)
		adapter->core_caps = RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	else
		adapter->core_caps = RDMA_CORE_PORT_IBA_IB &
				     ~(RDMA_CORE_CAP_IB_SMI | RDMA_CORE_CAP_IB_SA);
	if (rig_number("opa"))
		adapter->core_caps |= RDMA_CORE_CAP_OPA_MAD | RDMA_CORE_CAP_OPA_AH;
	adapter->device_caps = rig_number("flush") ? FLUSH_GLOBAL : 0;
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.node_guid = cpu_to_be64(NODE_GUID);
	adapter->ib.phys_port_cnt = netdev ? 1 : MAX_PORTS;
	adapter->ib.num_comp_vectors = 1;
	ib_set_device_ops(&adapter->ib, &adapter_ops);

	if (netdev)
		err = adapter_set_netdev(&adapter->ib, netdev);
	err = err ?: ib_register_device(&adapter->ib, "rig0", NULL);
	if (err)
		ib_dealloc_device(&adapter->ib);
	else
		rig_device = &adapter->ib;
	return err;
}

void rig_adapter_remove(void)
{
	ib_unregister_device(rig_device);
	ib_dealloc_device(rig_device);
	rig_device = NULL;
}
