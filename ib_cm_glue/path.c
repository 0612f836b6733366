// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checks paths, and builds those of RoCE. A RoCE path needs no query, because the
 * IP route and the interface determine it; sa.c asks for InfiniBand's.
 */
#include <linux/if_vlan.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "glue.h"

/* A packet lifetime of N stands for 4.096 us << N; the default is about 268 ms. */
#define DEFAULT_PACKET_LIFETIME	16
#define MAX_PACKET_LIFETIME	31
#define FLOW_LABEL_MULTIPLIER	31

/*
 * ib_cm passes any MTU code on to the QP. With an invalid one, rxe sends a whole
 * message as one packet.
 */
bool ib_glue_path_has_mtu(const struct sa_path_rec *path)
{
	return opa_mtu_enum_to_int(path->mtu) > 0;
}

/*
 * Whether @device has the source GID of @path. Given no GID entry, ib_cm sends
 * from whichever device has it, which need not be the id's.
 */
bool ib_glue_path_starts_on(struct ib_device *device, struct sa_path_rec *path)
{
	const struct ib_gid_attr *gid = rdma_find_gid(device, &path->sgid,
						      sa_conv_pathrec_to_gid_type(path), NULL);

	if (!IS_ERR(gid))
		rdma_put_gid_attr(gid);
	return !IS_ERR(gid);
}

/* Makes a path from the SA or a consumer safe to give to ib_cm, or returns -EINVAL. */
int ib_glue_ib_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path)
{
	if (!ib_glue_path_has_mtu(path) ||
	    (!cma_link(ep)->sgid_attr && !ib_glue_path_starts_on(ep->id.device, path)))
		return -EINVAL;
	/* ib_cm uses the lifetime as a shift count, and the record's field goes up to 63. */
	path->packet_life_time = min_t(u8, path->packet_life_time, MAX_PACKET_LIFETIME);
	return 0;
}

static u8 vlan_service_level(struct net_device *vlan, u32 priority)
{
	struct net_device *real = vlan_dev_real_dev(vlan);

	if (real->num_tc)
		return netdev_get_prio_tc_map(real, priority);
	return (vlan_dev_get_egress_qos_mask(vlan, priority) & VLAN_PRIO_MASK) >>
	       VLAN_PRIO_SHIFT;
}

/* A RoCE service level is the Ethernet priority that IP traffic with this TOS would get. */
static u8 path_service_level(struct net_device *netdev, u8 tos)
{
	struct list_head *iter = &netdev->adj_list.lower;
	u32 priority = rt_tos2priority(tos);

	/* A bond or a macvlan has the traffic classes of the device below it. */
	if (!is_vlan_dev(netdev))
		netdev = netdev_next_lower_dev_rcu(netdev, &iter) ?: netdev;

	if (is_vlan_dev(netdev))
		return vlan_service_level(netdev, priority);
	return netdev->num_tc ? netdev_get_prio_tc_map(netdev, priority) : 0;
}

/* Drivers derive the UDP source port from the flow label, which spreads flows over ECMP. */
static __be32 path_flow_label(struct cma_endpoint *ep)
{
	const union saddr *src = cma_src(ep);
	u32 label = 0;

	if (!rdma_protocol_roce_udp_encap(ep->id.device, ep->id.port_num))
		return 0;

	if (src->family == AF_INET6)
		label = be32_to_cpu(src->in6.sin6_flowinfo) & IB_GRH_FLOWLABEL_MASK;
	if (!label)
		label = saddr_port(src) * FLOW_LABEL_MULTIPLIER + saddr_port(cma_dst(ep));
	return cpu_to_be32(label & IB_GRH_FLOWLABEL_MASK);
}

/* The GID of one of the id's addresses. A loopback address stands for the id's source GID. */
static void roce_gid_of(struct cma_endpoint *ep, union saddr *addr, union ib_gid *gid)
{
	const struct ib_gid_attr *own = cma_link(ep)->sgid_attr;

	if (own && saddr_is_ip_loopback(addr))
		*gid = own->gid;
	else
		rdma_ip2gid(&addr->sa, gid);
}

void ib_glue_roce_read_gids(struct cma_endpoint *ep, union ib_gid *sgid, union ib_gid *dgid)
{
	roce_gid_of(ep, cma_src(ep), sgid);
	roce_gid_of(ep, cma_dst(ep), dgid);
}

/*
 * Adds the RoCE version and the next hop to @path, so that ib_cm need not look up
 * the route again. Both hold only for the id's own addresses, so those replace
 * any GIDs that a consumer gave.
 */
int ib_glue_roce_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path)
{
	struct rdma_dev_addr *link = cma_link(ep);
	bool routed = link->network == RDMA_NETWORK_IPV4 ||
		      link->network == RDMA_NETWORK_IPV6;

	/* An id with no GID entry was never tied to an interface, and has no next hop. */
	if (!link->sgid_attr)
		return -ENODEV;

	path->rec_type = routed ? SA_PATH_REC_TYPE_ROCE_V2 :
			 sa_conv_gid_to_pathrec_type(link->sgid_attr->gid_type);
	ib_glue_roce_read_gids(ep, &path->sgid, &path->dgid);
	path->roce.route_resolved = true;
	sa_path_set_dmac(path, link->dst_dev_addr);
	return ib_glue_ib_complete_path(ep, path);
}

static int path_add_netdev(struct cma_endpoint *ep, struct sa_path_rec *path)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = dev_get_by_index_rcu(cma_link(ep)->net, cma_link(ep)->bound_dev_if);
	if (!netdev)
		return -ENODEV;

	path->sl = path_service_level(netdev, path->traffic_class);
	path->mtu = iboe_get_mtu(min_not_zero(READ_ONCE(netdev->mtu), (u32)ep->route_mtu));
	return 0;
}

int ib_glue_roce_resolve_route(struct cma_endpoint *ep, unsigned long timeout_ms)
{
	const struct cma_options *options = &ep->options;
	struct sa_path_rec path = {
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.reversible = 1,
		.flow_label = path_flow_label(ep),
		.hop_limit = cma_link(ep)->hoplimit,
		.traffic_class = cma_given(options, TOS) ? options->tos :
				 READ_ONCE(ep->defaults->roce_tos),
		.mtu_selector = IB_SA_EQ,
		.rate_selector = IB_SA_EQ,
		.rate = IB_RATE_PORT_CURRENT,
		.packet_life_time_selector = IB_SA_EQ,
		/* The ACK timeout is a round trip, twice the lifetime: one order more. */
		.packet_life_time = options->ack_timeout ? options->ack_timeout - 1 :
				    DEFAULT_PACKET_LIFETIME,
	};
	int err = path_add_netdev(ep, &path) ?: ib_glue_roce_complete_path(ep, &path);

	if (err)
		return err;

	cma_set_path(ep, &path);
	return 0;
}
