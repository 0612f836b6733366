// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A RoCE path needs no query: the IP route and the interface say it all. */
#include <linux/if_vlan.h>
#include <net/route.h>

#include "glue.h"

/* 4.096 us shifted left by this: about a quarter of a second. */
#define DEFAULT_PACKET_LIFETIME 16
#define FLOW_LABEL_MULTIPLIER 31

static u8 level_on_vlan(struct net_device *vlan, u32 priority)
{
	struct net_device *real = vlan_dev_real_dev(vlan);

	if (real->num_tc)
		return netdev_get_prio_tc_map(real, priority);
	return (vlan_dev_get_egress_qos_mask(vlan, priority) & VLAN_PRIO_MASK) >>
	       VLAN_PRIO_SHIFT;
}

/* The Ethernet priority that IP traffic with this TOS would get. */
static u8 path_service_level(struct net_device *netdev, u8 tos)
{
	struct list_head *iter = &netdev->adj_list.lower;
	u32 priority = rt_tos2priority(tos);

	/* A bond or a macvlan has the classes of the device below it. */
	if (!is_vlan_dev(netdev))
		netdev = netdev_next_lower_dev_rcu(netdev, &iter) ?: netdev;

	if (is_vlan_dev(netdev))
		return level_on_vlan(netdev, priority);
	return netdev->num_tc ? netdev_get_prio_tc_map(netdev, priority) : 0;
}

/* Drivers derive the UDP source port from it, which spreads flows over ECMP. */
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

/* The GID of one of the id's addresses. A loopback address stands for its own. */
void glue_roce_gid(struct cma_endpoint *ep, union saddr *addr, union ib_gid *gid)
{
	const struct ib_gid_attr *own = cma_link(ep)->sgid_attr;

	if (own && saddr_is_ip_loopback(addr))
		*gid = own->gid;
	else
		rdma_ip2gid(&addr->sa, gid);
}

/*
 * Adds the RoCE version and the next hop, so that ib_cm need not look again. They
 * hold only for the id's own addresses, so a consumer has no say in the GIDs.
 */
int glue_roce_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path)
{
	struct rdma_dev_addr *link = cma_link(ep);
	bool routed = link->network == RDMA_NETWORK_IPV4 ||
		      link->network == RDMA_NETWORK_IPV6;

	/* Without a GID the id was never tied to an interface. */
	if (!link->sgid_attr)
		return -ENODEV;

	path->rec_type = routed ? SA_PATH_REC_TYPE_ROCE_V2 :
			 sa_conv_gid_to_pathrec_type(link->sgid_attr->gid_type);
	glue_roce_gid(ep, cma_src(ep), &path->sgid);
	glue_roce_gid(ep, cma_dst(ep), &path->dgid);
	path->roce.route_resolved = true;
	sa_path_set_dmac(path, link->dst_dev_addr);
	return glue_complete_path(ep, path);
}

static int path_add_netdev(struct cma_endpoint *ep, struct sa_path_rec *path)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = dev_get_by_index_rcu(cma_link(ep)->net, cma_link(ep)->bound_dev_if);
	if (!netdev)
		return -ENODEV;

	path->sl = path_service_level(netdev, path->traffic_class);
	path->mtu = iboe_get_mtu(READ_ONCE(netdev->mtu));
	return 0;
}

int glue_roce_resolve_route(struct cma_endpoint *ep, unsigned long timeout_ms)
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
		/* An ACK times out after there and back: twice the lifetime. */
		.packet_life_time = options->ack_timeout ? options->ack_timeout - 1 :
				    DEFAULT_PACKET_LIFETIME,
	};
	int err = path_add_netdev(ep, &path) ?: glue_roce_complete_path(ep, &path);

	if (err)
		return err;

	cma_set_path(ep, &path);
	return 0;
}
