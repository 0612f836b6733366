// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The two devices: what they report, and their arrival and removal. */
#include <linux/module.h>

#include "vhca.h"

#define VHCA_GUID(n)		cpu_to_be64(0x0248570000000000ULL + (n))
#define VHCA_DEFAULT_PREFIX	cpu_to_be64(0xfe80ULL << 48)

DEFINE_SPINLOCK(vhca_lock);
struct workqueue_struct *vhca_wq;
static struct vhca_dev *vhca_devs[2];

static int vhca_query_device(struct ib_device *ibdev,
			     struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.device_cap_flags = IB_DEVICE_RC_RNR_NAK_GEN,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp = VHCA_MAX_QP,
		.max_qp_wr = VHCA_MAX_WR,
		.max_send_sge = VHCA_MAX_SGE,
		.max_recv_sge = VHCA_MAX_SGE,
		.max_cq = INT_MAX,
		.max_cqe = VHCA_MAX_CQE,
		.max_pd = INT_MAX,
		.max_ah = INT_MAX,
		.max_qp_rd_atom = VHCA_RD_ATOMIC,
		.max_qp_init_rd_atom = VHCA_RD_ATOMIC,
		.max_mcast_grp = INT_MAX,
		.max_mcast_qp_attach = INT_MAX,
		.max_total_mcast_qp_attach = INT_MAX,
		.max_pkeys = VHCA_PKEYS,
	};
	return 0;
}

static int vhca_query_port(struct ib_device *ibdev, u32 port,
			   struct ib_port_attr *attr)
{
	struct vhca_dev *dev = to_vhca_dev(ibdev);
	unsigned long flags;

	spin_lock_irqsave(&vhca_lock, flags);
	*attr = (struct ib_port_attr){
		.subnet_prefix = be64_to_cpu(dev->gid_prefix),
		.state = dev->state,
		.phys_state = IB_PORT_PHYS_STATE_LINK_UP,
		.max_mtu = VHCA_MTU,
		.active_mtu = dev->mtu,
		.gid_tbl_len = VHCA_GUIDS,
		.pkey_tbl_len = VHCA_PKEYS,
		.port_cap_flags = dev->capabilities,
		.max_msg_sz = VHCA_MAX_MSG,
		.bad_pkey_cntr = dev->pkey_violations,
		.qkey_viol_cntr = dev->qkey_violations,
		.lid = dev->lid,
		.sm_lid = dev->sm_lid,
		.sm_sl = dev->sm_sl,
		.subnet_timeout = dev->subnet_timeout,
		.max_vl_num = 1,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_SDR,
	};
	spin_unlock_irqrestore(&vhca_lock, flags);
	return 0;
}

static int vhca_modify_port(struct ib_device *ibdev, u32 port, int mask,
			    struct ib_port_modify *change)
{
	struct vhca_dev *dev = to_vhca_dev(ibdev);
	unsigned long flags;

	if (mask)
		return -EOPNOTSUPP;

	spin_lock_irqsave(&vhca_lock, flags);
	dev->capabilities |= change->set_port_cap_mask;
	dev->capabilities &= ~change->clr_port_cap_mask;
	spin_unlock_irqrestore(&vhca_lock, flags);
	return 0;
}

static int vhca_port_immutable(struct ib_device *ibdev, u32 port,
			       struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->gid_tbl_len = VHCA_GUIDS;
	immutable->pkey_tbl_len = VHCA_PKEYS;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int vhca_query_gid(struct ib_device *ibdev, u32 port, int index,
			  union ib_gid *gid)
{
	unsigned long flags;

	if (index < 0 || index >= VHCA_GUIDS)
		return -EINVAL;

	spin_lock_irqsave(&vhca_lock, flags);
	*gid = vhca_wire_gid(to_vhca_dev(ibdev), index);
	spin_unlock_irqrestore(&vhca_lock, flags);
	return 0;
}

static int vhca_query_pkey(struct ib_device *ibdev, u32 port, u16 index,
			   u16 *pkey)
{
	unsigned long flags;

	if (index >= VHCA_PKEYS)
		return -EINVAL;

	spin_lock_irqsave(&vhca_lock, flags);
	*pkey = to_vhca_dev(ibdev)->pkeys[index];
	spin_unlock_irqrestore(&vhca_lock, flags);
	return 0;
}

/* With one local key and no remote access, a domain has nothing to protect. */
static int vhca_stateless_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* The core offers a device to its clients only if it has these three. */
static struct ib_mr *vhca_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int vhca_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

/* There are no contexts, but only a device that has this may change namespaces. */
static void vhca_disassociate(struct ib_ucontext *context)
{
}

static const struct ib_device_ops vhca_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.alloc_pd = vhca_stateless_pd,
	.dealloc_pd = vhca_stateless_pd,
	.dereg_mr = vhca_dereg_mr,
	.disassociate_ucontext = vhca_disassociate,
	.get_dma_mr = vhca_get_dma_mr,
	.get_port_immutable = vhca_port_immutable,
	.modify_port = vhca_modify_port,
	.query_device = vhca_query_device,
	.query_gid = vhca_query_gid,
	.query_pkey = vhca_query_pkey,
	.query_port = vhca_query_port,
	.reg_user_mr = no_user_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, vhca_pd, ib),
};

static struct vhca_dev *vhca_alloc(unsigned int n)
{
	struct vhca_dev *dev = ib_alloc_device(vhca_dev, ib);

	if (!dev)
		return NULL;

	/* Disjoint numbers: mistaking one end's QP for the other's must fail. */
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC);
	dev->qpn_range = XA_LIMIT((n + 1) * VHCA_MAX_QP,
				  (n + 2) * VHCA_MAX_QP - 1);
	INIT_LIST_HEAD(&dev->attachments);
	dev->state = IB_PORT_INIT;
	dev->mtu = VHCA_MTU;
	dev->gid_prefix = VHCA_DEFAULT_PREFIX;
	dev->guids[0] = VHCA_GUID(n + 1);
	dev->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	dev->capabilities = IB_PORT_SYS_IMAGE_GUID_SUP | IB_PORT_CLIENT_REG_SUP;

	dev->ib.node_type = RDMA_NODE_IB_CA;
	dev->ib.node_guid = VHCA_GUID((n + 1) << 8);
	dev->ib.phys_port_cnt = 1;
	dev->ib.num_comp_vectors = 1;
	dev->ib.local_dma_lkey = VHCA_LKEY;
	snprintf(dev->ib.node_desc, sizeof(dev->ib.node_desc),
		 "virtual adapter %u", n);
	ib_set_device_ops(&dev->ib, &vhca_device_ops);
	ib_set_device_ops(&dev->ib, &vhca_cq_ops);
	ib_set_device_ops(&dev->ib, &vhca_qp_ops);
	ib_set_device_ops(&dev->ib, &vhca_sma_ops);
	ib_set_device_ops(&dev->ib, &vhca_ud_ops);
	return dev;
}

/* Either end reaches into the other, so neither is freed until both are idle. */
static void vhca_teardown(unsigned int registered)
{
	unsigned int n;

	while (registered--)
		ib_unregister_device(&vhca_devs[registered]->ib);
	vhca_faults_exit();
	destroy_workqueue(vhca_wq);

	for (n = 0; n < ARRAY_SIZE(vhca_devs) && vhca_devs[n]; n++) {
		WARN(!xa_empty(&vhca_devs[n]->qps), "a consumer leaked a QP");
		xa_destroy(&vhca_devs[n]->qps);
		ib_dealloc_device(&vhca_devs[n]->ib);
	}
}

static int __init vhca_init(void)
{
	unsigned int n;
	int err;

	vhca_wq = alloc_ordered_workqueue("vhca", WQ_MEM_RECLAIM);
	if (!vhca_wq)
		return -ENOMEM;
	vhca_faults_init();

	for (n = 0; n < ARRAY_SIZE(vhca_devs); n++) {
		vhca_devs[n] = vhca_alloc(n);
		if (!vhca_devs[n]) {
			vhca_teardown(0);
			return -ENOMEM;
		}
	}
	vhca_devs[0]->peer = vhca_devs[1];
	vhca_devs[1]->peer = vhca_devs[0];

	for (n = 0; n < ARRAY_SIZE(vhca_devs); n++) {
		err = ib_register_device(&vhca_devs[n]->ib, "vhca%d", NULL);
		if (err) {
			vhca_teardown(n);
			return err;
		}
	}
	return 0;
}
module_init(vhca_init);

static void __exit vhca_exit(void)
{
	vhca_teardown(ARRAY_SIZE(vhca_devs));
}
module_exit(vhca_exit);

MODULE_DESCRIPTION("Two virtual InfiniBand adapters, cabled together, for tests");
MODULE_LICENSE("Dual BSD/GPL");
