// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The device: "rdma link add NAME type iwtest netdev INTERFACE". It has no
 * verbs. QP numbers 1 to 3 stand for QPs that only log what is done to them.
 */

#include <linux/module.h>
#include <linux/netdevice.h>
#include <net/addrconf.h>
#include <rdma/rdma_netlink.h>

#include "../compat.h"
#include "iwtest.h"
#include "phantom_qp.h"

#define IWTEST_QPS	4
/* That of an iWARP driver which has left the kernel. */
#define IWTEST_DRIVER	RDMA_DRIVER_NES

struct iwtest_device {
	struct ib_device base;
	u8 mac[ETH_ALEN];
	atomic_t qp_refs;
	struct ib_qp qps[IWTEST_QPS];
};

static struct iwtest_device *iwtest_of(struct ib_device *device)
{
	return container_of(device, struct iwtest_device, base);
}

static int iwtest_query_device(struct ib_device *device, struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	attr->kernel_cap_flags = IBK_ALLOW_USER_UNREG;
	return 0;
}

static int iwtest_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	attr->gid_tbl_len = 1;
	return 0;
}

static int iwtest_port_immutable(struct ib_device *device, u32 port,
				 struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IWARP;
	immutable->gid_tbl_len = 1;
	return 0;
}

static int iwtest_query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	memcpy(gid, iwtest_of(device)->mac, ETH_ALEN);
	return 0;
}

static struct ib_qp *iwtest_get_qp(struct ib_device *device, int qpn)
{
	return qpn > 0 && qpn < IWTEST_QPS ? &iwtest_of(device)->qps[qpn] : NULL;
}

static void iwtest_hold_qp(struct ib_qp *qp)
{
	atomic_inc(&iwtest_of(qp->device)->qp_refs);
}

static void iwtest_release_qp(struct ib_qp *qp)
{
	WARN_ON(atomic_dec_return(&iwtest_of(qp->device)->qp_refs) < 0);
}

static int iwtest_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			    struct ib_udata *udata)
{
	iwtest_log("modify %u %d", qp->qp_num, attr->qp_state);
	return 0;
}

static void iwtest_dealloc(struct ib_device *device)
{
	int qpn;

	WARN_ON(atomic_read(&iwtest_of(device)->qp_refs));
	for (qpn = 1; qpn < IWTEST_QPS; qpn++)
		phantom_qp_remove(&iwtest_of(device)->qps[qpn]);
}

/* ib_core offers a device to kernel clients only if it has all of these. */
static int iwtest_no_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static int iwtest_no_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr,
			       struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static int iwtest_no_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static int iwtest_no_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad)
{
	return -EOPNOTSUPP;
}

static int iwtest_no_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad)
{
	return -EOPNOTSUPP;
}

static int iwtest_no_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			       struct create_cq_udata *udata)
{
	return -EOPNOTSUPP;
}

static int iwtest_no_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static int iwtest_no_poll(struct ib_cq *cq, int entries, struct ib_wc *wc)
{
	return -EOPNOTSUPP;
}

static int iwtest_no_notify(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return -EOPNOTSUPP;
}

static struct ib_mr *iwtest_no_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int iwtest_no_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static const struct ib_device_ops iwtest_ops = {
	.owner = THIS_MODULE,
	.driver_id = IWTEST_DRIVER,
	.dealloc_driver = iwtest_dealloc,
	.get_port_immutable = iwtest_port_immutable,
	.query_device = iwtest_query_device,
	.query_gid = iwtest_query_gid,
	.query_port = iwtest_query_port,
	.iw_get_qp = iwtest_get_qp,
	.iw_add_ref = iwtest_hold_qp,
	.iw_rem_ref = iwtest_release_qp,
	.modify_qp = iwtest_modify_qp,

	.alloc_pd = iwtest_no_pd,
	.dealloc_pd = iwtest_no_pd,
	.create_qp = iwtest_no_create_qp,
	.destroy_qp = iwtest_no_destroy_qp,
	.post_send = iwtest_no_send,
	.post_recv = iwtest_no_recv,
	.create_cq = iwtest_no_create_cq,
	.destroy_cq = iwtest_no_destroy_cq,
	.poll_cq = iwtest_no_poll,
	.req_notify_cq = iwtest_no_notify,
	.get_dma_mr = iwtest_no_dma_mr,
	.reg_user_mr = no_user_mr,
	.dereg_mr = iwtest_no_dereg_mr,
	.size_ib_pd = sizeof(struct ib_pd),
	.size_ib_cq = sizeof(struct ib_cq),
	.size_ib_qp = sizeof(struct ib_qp),
};

static int iwtest_newlink(const char *name, struct net_device *netdev)
{
	struct iwtest_device *device = ib_alloc_device(iwtest_device, base);
	int qpn, err;

	if (!device)
		return -ENOMEM;

	memcpy(device->mac, netdev->dev_addr, ETH_ALEN);
	addrconf_addr_eui48((u8 *)&device->base.node_guid, device->mac);
	strscpy(device->base.iw_ifname, netdev->name, IFNAMSIZ);
	device->base.node_type = RDMA_NODE_RNIC;
	device->base.phys_port_cnt = 1;
	device->base.num_comp_vectors = 1;
	for (qpn = 1; qpn < IWTEST_QPS; qpn++)
		phantom_qp_add(&device->qps[qpn], &device->base, qpn);
	ib_set_device_ops(&device->base, &iwtest_ops);
	ib_set_device_ops(&device->base, &iwtest_script_ops);

	err = ib_device_set_netdev(&device->base, netdev, 1) ?:
	      ib_register_device(&device->base, name, NULL);
	if (err)
		ib_dealloc_device(&device->base);
	return err;
}

static int iwtest_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct ib_device *device;

	if (event != NETDEV_UNREGISTER)
		return NOTIFY_DONE;
	device = ib_device_get_by_netdev(netdev_notifier_info_to_dev(info), IWTEST_DRIVER);
	if (device) {
		ib_unregister_device_queued(device);
		ib_device_put(device);
	}
	return NOTIFY_OK;
}

static struct notifier_block iwtest_notifier = { .notifier_call = iwtest_netdev_event };
static struct rdma_link_ops iwtest_link_ops = { .type = "iwtest", .newlink = iwtest_newlink };

static int __init iwtest_init(void)
{
	int err = register_netdevice_notifier(&iwtest_notifier);

	if (err)
		return err;
	iwtest_script_init();
	rdma_link_register(&iwtest_link_ops);
	return 0;
}

static void __exit iwtest_exit(void)
{
	rdma_link_unregister(&iwtest_link_ops);
	unregister_netdevice_notifier(&iwtest_notifier);
	ib_unregister_driver(IWTEST_DRIVER);
	iwtest_script_exit();
}

module_init(iwtest_init);
module_exit(iwtest_exit);

MODULE_DESCRIPTION("A scripted iWARP offload device, for tests");
MODULE_LICENSE("Dual BSD/GPL");
