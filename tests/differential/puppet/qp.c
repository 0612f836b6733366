// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The puppet's queue pairs. They change state but carry no data. */
#include <linux/netdevice.h>
#include <linux/nsproxy.h>

#include "puppet.h"

/* Takes over the caller's reference to @device. */
static int puppet_qp_prepare(struct puppet_slot *slot, struct ib_device *device,
			     struct ib_qp_init_attr *init)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 2 };
	struct ib_pd *pd;
	struct ib_cq *cq;

	slot->device = device;
	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	slot->pd = pd;
	cq = ib_create_cq(device, NULL, NULL, NULL, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	slot->cq = cq;

	init->send_cq = cq;
	init->recv_cq = cq;
	init->cap.max_send_wr = 1;
	init->cap.max_recv_wr = 1;
	init->cap.max_send_sge = 1;
	init->cap.max_recv_sge = 1;
	return 0;
}

int puppet_qp_create(struct puppet_slot *slot, struct rdma_cm_id *id)
{
	struct ib_qp_init_attr init = { .qp_type = id->qp_type };
	int ret;

	if (slot->device)
		return -EBUSY;
	if (!id->device || !ib_device_try_get(id->device))
		return -ENODEV;
	ret = puppet_qp_prepare(slot, id->device, &init) ?: rdma_create_qp(id, slot->pd, &init);
	if (ret)
		puppet_qp_free(slot);
	else
		slot->qp = id->qp;
	return ret;
}

int puppet_qp_lend(struct puppet_slot *slot, int ifindex)
{
	struct net_device *netdev = dev_get_by_index(current->nsproxy->net_ns, ifindex);
	struct ib_qp_init_attr init = { .qp_type = IB_QPT_RC, .port_num = 1 };
	struct ib_device *device;
	struct ib_qp *qp;
	int ret;

	if (!netdev)
		return -ENODEV;
	device = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
	dev_put(netdev);
	if (!device)
		return -ENODEV;
	ret = puppet_qp_prepare(slot, device, &init);
	if (ret)
		return ret;
	qp = ib_create_qp(slot->pd, &init);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	slot->qp = qp;
	return 0;
}

int puppet_qp_query(struct puppet_slot *slot, struct ib_uverbs_qp_attr *out)
{
	struct ib_qp_init_attr init = {};
	struct ib_qp_attr attr = {};
	int ret;

	if (!slot->qp)
		return -ENOENT;
	ret = ib_query_qp(slot->qp, &attr, ~0, &init);
	*out = (struct ib_uverbs_qp_attr) {
		.qp_state = attr.qp_state,
		.path_mtu = attr.path_mtu,
		.qkey = attr.qkey,
		.dest_qp_num = attr.dest_qp_num,
		.qp_access_flags = attr.qp_access_flags,
		.pkey_index = attr.pkey_index,
		.max_rd_atomic = attr.max_rd_atomic,
		.max_dest_rd_atomic = attr.max_dest_rd_atomic,
		.min_rnr_timer = attr.min_rnr_timer,
		.port_num = attr.port_num,
		.timeout = attr.timeout,
		.retry_cnt = attr.retry_cnt,
		.rnr_retry = attr.rnr_retry,
	};
	return ret;
}

void puppet_qp_free(struct puppet_slot *slot)
{
	if (slot->qp)
		ib_destroy_qp(slot->qp);
	if (slot->cq)
		ib_destroy_cq(slot->cq);
	if (slot->pd)
		ib_dealloc_pd(slot->pd);
	if (slot->device)
		ib_device_put(slot->device);
	slot->qp = NULL;
	slot->cq = NULL;
	slot->pd = NULL;
	slot->device = NULL;
}
