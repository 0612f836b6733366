// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast on InfiniBand: the subnet administrator keeps the groups. */
#include "glue.h"
#include "mgid.h"

#define JOIN_FIELDS							\
	(IB_SA_MCMEMBER_REC_JOIN_STATE | IB_SA_MCMEMBER_REC_MGID |	\
	 IB_SA_MCMEMBER_REC_PORT_GID | IB_SA_MCMEMBER_REC_QKEY |	\
	 IB_SA_MCMEMBER_REC_PKEY | IB_SA_MCMEMBER_REC_FLOW_LABEL |	\
	 IB_SA_MCMEMBER_REC_SL | IB_SA_MCMEMBER_REC_TRAFFIC_CLASS)

/* A group that is shared with IPoIB must be created as IPoIB would create it. */
#define JOIN_FIELDS_IPOIB						\
	(JOIN_FIELDS | IB_SA_MCMEMBER_REC_HOP_LIMIT |			\
	 IB_SA_MCMEMBER_REC_MTU_SELECTOR | IB_SA_MCMEMBER_REC_MTU |	\
	 IB_SA_MCMEMBER_REC_RATE_SELECTOR | IB_SA_MCMEMBER_REC_RATE)

/* Called with the result of the join, and again if the membership is lost. */
static int group_changed(int status, struct ib_sa_multicast *multicast)
{
	cma_post_mcast(multicast->context, status);
	return 0;
}

int glue_ib_join(struct cma_endpoint *ep, struct cma_mcast *group)
{
	struct rdma_dev_addr *link = cma_link(ep);
	struct ib_sa_multicast *multicast;
	struct ib_sa_mcmember_rec rec;
	union ib_gid broadcast;
	u32 qkey;
	int err;

	ib_addr_get_mgid(link, &broadcast);
	err = ib_sa_get_mcmember_rec(ep->id.device, ep->id.port_num, &broadcast, &rec) ?:
	      glue_qkey_default(ep, &qkey);
	if (err)
		return err;

	rec.mgid = mgid_for_ib(&group->addr, ep->id.ps, link->broadcast);
	rdma_addr_get_sgid(link, &rec.port_gid);
	rec.pkey = cpu_to_be16(ib_addr_get_pkey(link));
	rec.qkey = cpu_to_be32(qkey);
	rec.join_state = group->join_state;

	multicast = ib_sa_join_multicast(&glue_sa_client, ep->id.device,
					 ep->id.port_num, &rec,
					 ep->id.ps == RDMA_PS_IPOIB ? JOIN_FIELDS_IPOIB :
								      JOIN_FIELDS,
					 GFP_KERNEL, group_changed, group);
	if (IS_ERR(multicast))
		return PTR_ERR(multicast);

	group->lower = multicast;
	return 0;
}

int glue_ib_describe_group(struct cma_endpoint *ep, struct cma_mcast *group,
			   struct rdma_ud_param *ud)
{
	struct ib_sa_multicast *multicast = group->lower;

	ud->qp_num = IB_MULTICAST_QPN;
	ud->qkey = be32_to_cpu(multicast->rec.qkey);
	return glue_qkey_use(ep, ud->qkey) ?:
	       ib_init_ah_from_mcmember(ep->id.device, ep->id.port_num,
					&multicast->rec, NULL, IB_GID_TYPE_IB,
					&ud->ah_attr);
}

/* Waits for a running group_changed(), but not for the administrator. */
void glue_ib_leave(struct cma_endpoint *ep, struct cma_mcast *group)
{
	ib_sa_free_multicast(group->lower);
}
