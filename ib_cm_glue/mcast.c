// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Multicast. On InfiniBand the subnet administrator (SA) keeps the memberships.
 * On RoCE a join needs nobody's consent, but switches learn of it by IGMP.
 */
#include <linux/cred.h>
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/moduleparam.h>
#include <linux/rbtree.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "glue.h"
#include "wire.h"

#define JOIN_FIELDS							\
	(IB_SA_MCMEMBER_REC_JOIN_STATE | IB_SA_MCMEMBER_REC_MGID |	\
	 IB_SA_MCMEMBER_REC_PORT_GID | IB_SA_MCMEMBER_REC_QKEY |	\
	 IB_SA_MCMEMBER_REC_PKEY | IB_SA_MCMEMBER_REC_FLOW_LABEL |	\
	 IB_SA_MCMEMBER_REC_SL | IB_SA_MCMEMBER_REC_TRAFFIC_CLASS)

/* A join may create an MGID that IPoIB uses too, so it must ask for what IPoIB would. */
#define JOIN_FIELDS_IPOIB						\
	(JOIN_FIELDS | IB_SA_MCMEMBER_REC_HOP_LIMIT |			\
	 IB_SA_MCMEMBER_REC_MTU_SELECTOR | IB_SA_MCMEMBER_REC_MTU |	\
	 IB_SA_MCMEMBER_REC_RATE_SELECTOR | IB_SA_MCMEMBER_REC_RATE)

/*
 * The IP stack walks an interface's list of multicast addresses under RTNL at
 * every join and leave. This bounds how much one user can add to such a list.
 */
static unsigned int max_user_igmp_addresses = 8192;
module_param(max_user_igmp_addresses, uint, 0644);
MODULE_PARM_DESC(max_user_igmp_addresses,
		 "How many different multicast addresses one user may join on RoCE v2");

/**
 * struct igmp_count - one figure of what a user has joined on RoCE v2
 * @node: in igmp_counts
 * @uid: the user
 * @addr: a multicast address, or IGMP_ALL_ADDRESSES
 * @count: the user's memberships of @addr; or how many addresses the user has
 */
struct igmp_count {
	struct rb_node node;
	kuid_t uid;
	__be32 addr;
	unsigned int count;
};

#define IGMP_ALL_ADDRESSES htonl(INADDR_ANY)

/* RTNL guards this tree, as it does the lists whose length it limits. */
static struct rb_root igmp_counts;

/* ib_sa calls this with the result of the join, and again if the membership is lost. */
static int membership_changed(int status, struct ib_sa_multicast *multicast)
{
	cma_post_mcast(multicast->context, status);
	return 0;
}

int ib_glue_ib_join(struct cma_endpoint *ep, struct cma_mcast *mcast)
{
	struct rdma_dev_addr *link = cma_link(ep);
	struct ib_sa_multicast *multicast;
	struct ib_sa_mcmember_rec rec;
	union ib_gid broadcast;
	u32 qkey;
	int err;

	ib_addr_get_mgid(link, &broadcast);
	err = ib_sa_get_mcmember_rec(ep->id.device, ep->id.port_num, &broadcast, &rec) ?:
	      ib_glue_qkey_default(ep, &qkey);
	if (err)
		return err;

	rec.mgid = ib_glue_mgid_for_ib(&mcast->addr, ep->id.ps, link->broadcast);
	rdma_addr_get_sgid(link, &rec.port_gid);
	rec.pkey = cpu_to_be16(ib_addr_get_pkey(link));
	rec.qkey = cpu_to_be32(qkey);
	rec.join_state = mcast->join_state;

	multicast = ib_sa_join_multicast(&ib_glue_sa_client, ep->id.device,
					 ep->id.port_num, &rec,
					 ep->id.ps == RDMA_PS_IPOIB ? JOIN_FIELDS_IPOIB :
								      JOIN_FIELDS,
					 GFP_KERNEL, membership_changed, mcast);
	if (IS_ERR(multicast))
		return PTR_ERR(multicast);

	mcast->lower = multicast;
	return 0;
}

int ib_glue_ib_describe_mcast(struct cma_endpoint *ep, struct cma_mcast *mcast,
			      struct rdma_ud_param *ud)
{
	struct ib_sa_multicast *multicast = mcast->lower;

	ud->qp_num = IB_MULTICAST_QPN;
	ud->qkey = be32_to_cpu(multicast->rec.qkey);
	return ib_glue_qkey_use(ep, ud->qkey) ?:
	       ib_init_ah_from_mcmember(ep->id.device, ep->id.port_num,
					&multicast->rec, NULL, IB_GID_TYPE_IB,
					&ud->ah_attr);
}

/* Waits for a running membership_changed(), but not for the SA's answer. */
void ib_glue_ib_leave(struct cma_endpoint *ep, struct cma_mcast *mcast)
{
	ib_sa_free_multicast(mcast->lower);
}

static int igmp_count_cmp(const void *key, const struct rb_node *node)
{
	const struct igmp_count *a = key, *b = rb_entry(node, struct igmp_count, node);

	if (!uid_eq(a->uid, b->uid))
		return uid_lt(a->uid, b->uid) ? -1 : 1;
	return memcmp(&a->addr, &b->addr, sizeof(a->addr));
}

static bool igmp_count_less(struct rb_node *a, const struct rb_node *b)
{
	return igmp_count_cmp(rb_entry(a, struct igmp_count, node), b) < 0;
}

static struct igmp_count *igmp_count_find(kuid_t uid, __be32 addr)
{
	struct igmp_count key = { .uid = uid, .addr = addr };
	struct rb_node *node = rb_find(&key, &igmp_counts, igmp_count_cmp);

	ASSERT_RTNL();
	return rb_entry_safe(node, struct igmp_count, node);
}

/* Adds one to a figure and returns it, or NULL if there is no memory for a new one. */
static struct igmp_count *igmp_count_inc(kuid_t uid, __be32 addr)
{
	struct igmp_count *entry = igmp_count_find(uid, addr);

	if (!entry) {
		/* No cgroup is charged, since one at its limit would sleep holding RTNL. */
		entry = kzalloc(sizeof(*entry), GFP_KERNEL);
		if (!entry)
			return NULL;
		entry->uid = uid;
		entry->addr = addr;
		rb_add(&entry->node, &igmp_counts, igmp_count_less);
	}
	entry->count++;
	return entry;
}

static void igmp_count_dec(struct igmp_count *entry)
{
	if (--entry->count)
		return;
	rb_erase(&entry->node, &igmp_counts);
	kfree(entry);
}

/* Counts a program's membership against its user. Returns 0, -ENOBUFS or -ENOMEM. */
static int igmp_charge(struct cma_mcast *mcast)
{
	__be32 addr = mcast->addr.in.sin_addr.s_addr;
	struct igmp_count *total = NULL;
	kuid_t uid = current_euid();

	if (!igmp_count_find(uid, addr)) {
		total = igmp_count_inc(uid, IGMP_ALL_ADDRESSES);
		if (!total)
			return -ENOMEM;
		if (total->count > READ_ONCE(max_user_igmp_addresses)) {
			igmp_count_dec(total);
			return -ENOBUFS;
		}
	}

	mcast->lower = igmp_count_inc(uid, addr);
	if (!mcast->lower && total)
		igmp_count_dec(total);
	return mcast->lower ? 0 : -ENOMEM;
}

static void igmp_uncharge(struct igmp_count *entry)
{
	if (entry->count == 1)
		igmp_count_dec(igmp_count_find(entry->uid, IGMP_ALL_ADDRESSES));
	igmp_count_dec(entry);
}

/* The id's RoCE version. A bound id keeps its GID, so a leave sees what the join saw. */
static enum ib_gid_type roce_mode(struct cma_endpoint *ep)
{
	return cma_link(ep)->sgid_attr->gid_type;
}

/* Only RoCE v2 is IP multicast, and a send-only member wants no traffic from switches. */
static bool igmp_is_needed(struct cma_endpoint *ep, const struct cma_mcast *mcast)
{
	return roce_mode(ep) == IB_GID_TYPE_ROCE_UDP_ENCAP &&
	       mcast->join_state != BIT(SENDONLY_FULLMEMBER_JOIN);
}

static struct in_device *igmp_interface(struct cma_endpoint *ep)
{
	struct rdma_dev_addr *link = cma_link(ep);
	struct net_device *netdev = __dev_get_by_index(link->net, link->bound_dev_if);

	return netdev ? __in_dev_get_rtnl(netdev) : NULL;
}

static int igmp_join(struct cma_endpoint *ep, struct cma_mcast *mcast)
{
	struct in_device *in_dev;
	int err = -ENODEV;

	rtnl_lock();
	in_dev = igmp_interface(ep);
	if (in_dev)
		err = cma_is_user(ep) ? igmp_charge(mcast) : 0;
	if (!err)
		ip_mc_inc_group(in_dev, mcast->addr.in.sin_addr.s_addr);
	rtnl_unlock();
	return err;
}

static void igmp_leave(struct cma_endpoint *ep, struct cma_mcast *mcast)
{
	struct in_device *in_dev;

	rtnl_lock();
	in_dev = igmp_interface(ep);
	if (in_dev)
		ip_mc_dec_group(in_dev, mcast->addr.in.sin_addr.s_addr);
	if (mcast->lower)
		igmp_uncharge(mcast->lower);
	rtnl_unlock();
}

int ib_glue_roce_join(struct cma_endpoint *ep, struct cma_mcast *mcast)
{
	union ib_gid mgid;
	int err;

	if (!cma_link(ep)->sgid_attr)
		return -ENODEV;

	err = ib_glue_mgid_for_roce(&mcast->addr, roce_mode(ep), &mgid);
	if (!err && igmp_is_needed(ep, mcast))
		err = igmp_join(ep, mcast);
	if (!err)
		cma_post_mcast(mcast, 0);
	return err;
}

int ib_glue_roce_describe_mcast(struct cma_endpoint *ep, struct cma_mcast *mcast,
				struct rdma_ud_param *ud)
{
	const struct ib_gid_attr *sgid = cma_link(ep)->sgid_attr;
	bool routable = roce_mode(ep) == IB_GID_TYPE_ROCE_UDP_ENCAP;
	union ib_gid mgid;
	int err;

	err = ib_glue_mgid_for_roce(&mcast->addr, roce_mode(ep), &mgid) ?:
	      ib_glue_qkey_default(ep, &ud->qkey) ?: ib_glue_qkey_use(ep, ud->qkey);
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

void ib_glue_roce_leave(struct cma_endpoint *ep, struct cma_mcast *mcast)
{
	if (igmp_is_needed(ep, mcast))
		igmp_leave(ep, mcast);
}
