// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast on RoCE: there is nobody to ask, but switches must hear of it. */
#include <linux/igmp.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "glue.h"
#include "mgid.h"

/* A bound RoCE id keeps its GID, so this stays the same from join to leave. */
static enum ib_gid_type group_mode(struct cma_endpoint *ep)
{
	return cma_link(ep)->sgid_attr->gid_type;
}

/* Switches learn of routable groups by IGMP. A mere sender stays out of it. */
static int group_report(struct cma_endpoint *ep, struct cma_mcast *group,
			void (*change)(struct in_device *in_dev, __be32 addr))
{
	struct net_device *netdev;
	struct in_device *in_dev;

	if (group_mode(ep) != IB_GID_TYPE_ROCE_UDP_ENCAP ||
	    group->join_state == BIT(SENDONLY_FULLMEMBER_JOIN))
		return 0;

	rtnl_lock();
	netdev = __dev_get_by_index(cma_link(ep)->net, cma_link(ep)->bound_dev_if);
	in_dev = netdev ? __in_dev_get_rtnl(netdev) : NULL;
	if (in_dev)
		change(in_dev, group->addr.in.sin_addr.s_addr);
	rtnl_unlock();
	return in_dev ? 0 : -ENODEV;
}

int glue_roce_join(struct cma_endpoint *ep, struct cma_mcast *group)
{
	union ib_gid mgid;
	int err;

	if (!cma_link(ep)->sgid_attr)
		return -ENODEV;

	err = mgid_for_roce(&group->addr, group_mode(ep), &mgid) ?:
	      group_report(ep, group, ip_mc_inc_group);
	if (!err)
		cma_post_mcast(group, 0);
	return err;
}

int glue_roce_describe_group(struct cma_endpoint *ep, struct cma_mcast *group,
			     struct rdma_ud_param *ud)
{
	const struct ib_gid_attr *sgid = cma_link(ep)->sgid_attr;
	bool routable = group_mode(ep) == IB_GID_TYPE_ROCE_UDP_ENCAP;
	union ib_gid mgid;
	int err;

	err = mgid_for_roce(&group->addr, group_mode(ep), &mgid) ?:
	      glue_qkey_default(ep, &ud->qkey) ?: glue_qkey_use(ep, ud->qkey);
	if (err)
		return err;

	ud->qp_num = IB_MULTICAST_QPN;
	ud->ah_attr.type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_port_num(&ud->ah_attr, ep->id.port_num);
	rdma_hold_gid_attr(sgid);
	rdma_move_grh_sgid_attr(&ud->ah_attr, &mgid, 0,
				routable ? IPV6_DEFAULT_HOPLIMIT : 1, 0, sgid);
	return 0;
}

static void group_drop(struct in_device *in_dev, __be32 addr)
{
	ip_mc_dec_group(in_dev, addr);
}

void glue_roce_leave(struct cma_endpoint *ep, struct cma_mcast *group)
{
	group_report(ep, group, group_drop);
}
