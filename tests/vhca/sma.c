// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The subnet management agent: the port as a subnet manager reads and sets it. */
#include <linux/unaligned.h>
#include <rdma/ib_smi.h>

#include "vhca.h"

#define SMA_BAD_VALUE		IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE
#define SMA_UNSUPPORTED		IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define SMA_CLIENT_REREGISTER	0x80
#define SMA_WIDTH_1X_4X		(IB_WIDTH_1X | IB_WIDTH_4X)
#define SMA_NIBBLES(high, low)	((high) << 4 | (low))

static void vhca_sma_raise(struct vhca_dev *dev, enum ib_event_type type)
{
	struct ib_event event = {
		.device = &dev->ib,
		.element.port_num = VHCA_PORT,
		.event = type,
	};

	/* This only queues work. */
	ib_dispatch_event(&event);
}

static void vhca_sma_get_node_desc(struct vhca_dev *dev, void *data)
{
	memcpy(data, dev->ib.node_desc, IB_DEVICE_NODE_DESC_MAX);
}

static void vhca_sma_get_node(struct vhca_dev *dev, void *data)
{
	*(struct ib_node_info *)data = (struct ib_node_info){
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = 1,
		.node_type = dev->ib.node_type,
		.num_ports = 1,
		.sys_guid = dev->ib.node_guid,
		.node_guid = dev->ib.node_guid,
		.port_guid = dev->guids[0],
		.partition_cap = cpu_to_be16(VHCA_PKEYS),
		.local_port_num = VHCA_PORT,
	};
}

static void vhca_sma_get_guids(struct vhca_dev *dev, void *data)
{
	memcpy(data, dev->guids, sizeof(dev->guids));
}

/* The first GUID is the port's own, and read-only. */
static u16 vhca_sma_set_guids(struct vhca_dev *dev, const void *data)
{
	memcpy(&dev->guids[1], data + sizeof(__be64),
	       sizeof(dev->guids) - sizeof(__be64));
	vhca_sma_raise(dev, IB_EVENT_GID_CHANGE);
	return 0;
}

static void vhca_sma_get_pkeys(struct vhca_dev *dev, void *data)
{
	unsigned int n;

	for (n = 0; n < VHCA_PKEYS; n++)
		put_unaligned_be16(dev->pkeys[n], data + n * sizeof(__be16));
}

static u16 vhca_sma_set_pkeys(struct vhca_dev *dev, const void *data)
{
	bool changed = false;
	unsigned int n;

	for (n = 0; n < VHCA_PKEYS; n++) {
		u16 pkey = get_unaligned_be16(data + n * sizeof(__be16));

		changed |= pkey != dev->pkeys[n];
		dev->pkeys[n] = pkey;
	}
	if (changed)
		vhca_sma_raise(dev, IB_EVENT_PKEY_CHANGE);
	return 0;
}

/* A 4X SDR link with one data lane. */
static void vhca_sma_get_port(struct vhca_dev *dev, void *data)
{
	struct ib_port_info info = {
		.gid_prefix = dev->gid_prefix,
		.lid = cpu_to_be16(dev->lid),
		.sm_lid = cpu_to_be16(dev->sm_lid),
		.cap_mask = cpu_to_be32(dev->capabilities),
		.local_port_num = VHCA_PORT,
		.link_width_enabled = SMA_WIDTH_1X_4X,
		.link_width_supported = SMA_WIDTH_1X_4X,
		.link_width_active = IB_WIDTH_4X,
		.linkspeed_portstate = SMA_NIBBLES(IB_SPEED_SDR, dev->state),
		.portphysstate_linkdown = SMA_NIBBLES(IB_PORT_PHYS_STATE_LINK_UP,
						      IB_PORT_PHYS_STATE_POLLING),
		.linkspeedactive_enabled = SMA_NIBBLES(IB_SPEED_SDR, IB_SPEED_SDR),
		.neighbormtu_mastersmsl = SMA_NIBBLES(dev->mtu, dev->sm_sl),
		.vlcap_inittype = SMA_NIBBLES(1, 0),
		.inittypereply_mtucap = VHCA_MTU,
		.operationalvl_pei_peo_fpi_fpo = SMA_NIBBLES(1, 0),
		.pkey_violations = cpu_to_be16(dev->pkey_violations),
		.qkey_violations = cpu_to_be16(dev->qkey_violations),
		.guid_cap = VHCA_GUIDS,
		.clientrereg_resv_subnetto = dev->subnet_timeout,
		.resv_resptimevalue = 18,
	};

	memcpy(data, &info, sizeof(info));
}

static bool vhca_sma_may_enter(const struct vhca_dev *dev,
			       enum ib_port_state next)
{
	switch (next) {
	case IB_PORT_NOP:
	case IB_PORT_DOWN:
		return true;
	case IB_PORT_ARMED:
	case IB_PORT_ACTIVE:
		return dev->state == next - 1;
	default:
		return false;
	}
}

/* A link that is taken down trains again at once, at both ends. */
static void vhca_sma_retrain(struct vhca_dev *dev)
{
	if (dev->state == IB_PORT_ACTIVE)
		vhca_sma_raise(dev, IB_EVENT_PORT_ERR);
	dev->state = IB_PORT_INIT;
}

static u16 vhca_sma_set_port(struct vhca_dev *dev, const void *data)
{
	enum ib_port_state state;
	struct ib_port_info info;
	u16 lid, sm_lid;
	enum ib_mtu mtu;
	u8 sm_sl;

	memcpy(&info, data, sizeof(info));
	state = info.linkspeed_portstate & 0xf;
	mtu = info.neighbormtu_mastersmsl >> 4;
	sm_sl = info.neighbormtu_mastersmsl & 0xf;
	lid = be16_to_cpu(info.lid);
	sm_lid = be16_to_cpu(info.sm_lid);

	if (!vhca_sma_may_enter(dev, state) || mtu < IB_MTU_256 ||
	    mtu > VHCA_MTU || lid >= be16_to_cpu(IB_MULTICAST_LID_BASE) ||
	    (info.mkeyprot_resv_lmc & 7))
		return SMA_BAD_VALUE;

	if (info.gid_prefix != dev->gid_prefix)
		vhca_sma_raise(dev, IB_EVENT_GID_CHANGE);
	if (lid != dev->lid)
		vhca_sma_raise(dev, IB_EVENT_LID_CHANGE);
	if (sm_lid != dev->sm_lid || sm_sl != dev->sm_sl)
		vhca_sma_raise(dev, IB_EVENT_SM_CHANGE);
	if (info.clientrereg_resv_subnetto & SMA_CLIENT_REREGISTER)
		vhca_sma_raise(dev, IB_EVENT_CLIENT_REREGISTER);

	dev->gid_prefix = info.gid_prefix;
	dev->lid = lid;
	dev->sm_lid = sm_lid;
	dev->sm_sl = sm_sl;
	dev->mtu = mtu;
	dev->subnet_timeout = info.clientrereg_resv_subnetto & 0x1f;

	if (state == IB_PORT_DOWN) {
		vhca_sma_retrain(dev);
		vhca_sma_retrain(dev->peer);
	} else if (state != IB_PORT_NOP) {
		dev->state = state;
	}
	if (state == IB_PORT_ACTIVE)
		vhca_sma_raise(dev, IB_EVENT_PORT_ACTIVE);
	return 0;
}

static const struct vhca_sma_attribute {
	__be16 id;
	u32 max_modifier;	/* the last block of a table, or the last port */
	void (*get)(struct vhca_dev *dev, void *data);
	u16 (*set)(struct vhca_dev *dev, const void *data);
} vhca_sma_attributes[] = {
	{ IB_SMP_ATTR_NODE_DESC, 0, vhca_sma_get_node_desc },
	{ IB_SMP_ATTR_NODE_INFO, 0, vhca_sma_get_node },
	{ IB_SMP_ATTR_GUID_INFO, 0, vhca_sma_get_guids, vhca_sma_set_guids },
	{ IB_SMP_ATTR_PKEY_TABLE, 0, vhca_sma_get_pkeys, vhca_sma_set_pkeys },
	{ IB_SMP_ATTR_PORT_INFO, VHCA_PORT, vhca_sma_get_port, vhca_sma_set_port },
};

/* Turns a request into its answer, and returns the status. */
static u16 vhca_sma_answer(struct vhca_dev *dev, struct ib_smp *smp)
{
	const struct vhca_sma_attribute *attr = vhca_sma_attributes;
	unsigned long flags;
	u16 status = 0;

	while (attr->id != smp->attr_id)
		if (++attr == vhca_sma_attributes + ARRAY_SIZE(vhca_sma_attributes))
			return SMA_UNSUPPORTED;
	/* The upper half holds flags, and a port number meant for switches. */
	if ((be32_to_cpu(smp->attr_mod) & 0xffff) > attr->max_modifier)
		return SMA_BAD_VALUE;

	spin_lock_irqsave(&vhca_lock, flags);
	if (smp->method == IB_MGMT_METHOD_SET)
		status = attr->set ? attr->set(dev, smp->data) : SMA_UNSUPPORTED;
	memset(smp->data, 0, sizeof(smp->data));
	attr->get(dev, smp->data);
	spin_unlock_irqrestore(&vhca_lock, flags);
	return status;
}

static int vhca_sma_process(struct ib_device *ibdev, int flags, u32 port,
			    const struct ib_wc *wc, const struct ib_grh *grh,
			    const struct ib_mad *in, struct ib_mad *out,
			    size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_mad_hdr *hdr = &in->mad_hdr;
	bool directed = hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	struct ib_smp *smp = (struct ib_smp *)out;

	/* Other classes, responses and SMInfo belong to agents above us. */
	if ((!directed && hdr->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED) ||
	    (hdr->method != IB_MGMT_METHOD_GET &&
	     hdr->method != IB_MGMT_METHOD_SET) ||
	    hdr->attr_id == IB_SMP_ATTR_SM_INFO)
		return IB_MAD_RESULT_SUCCESS;

	*out = *in;
	smp->status = cpu_to_be16(vhca_sma_answer(to_vhca_dev(ibdev), smp));
	if (directed)
		smp->status |= IB_SMP_DIRECTION;
	smp->method = IB_MGMT_METHOD_GET_RESP;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops vhca_sma_ops = {
	.process_mad = vhca_sma_process,
};
