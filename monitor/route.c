// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a bind or a resolution would find. */
#include <linux/slab.h>

#include "../cma/source.h"
#include "monitor.h"

struct route_answer {
	struct cma_source source;
	struct cma_failure found;
};

static int route_read_addr(struct genl_info *info, int type, union saddr *addr)
{
	const struct nlattr *attr = info->attrs[type];
	int size = attr ? rdma_addr_size(nla_data(attr)) : 0;

	if (attr && (!size || nla_len(attr) < size)) {
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "not an IPv4, IPv6 or IB address");
		return -EINVAL;
	}
	if (attr)
		saddr_copy(addr, nla_data(attr));
	return 0;
}

static int route_read_question(struct genl_info *info, struct addr_route *route)
{
	const struct nlattr *within = info->attrs[HAWSER_A_IFINDEX];
	int err = route_read_addr(info, HAWSER_A_LOCAL, &route->src) ?:
		  route_read_addr(info, HAWSER_A_PEER, &route->dst);

	if (err)
		return err;
	if (!route->src.family && !route->dst.family) {
		GENL_SET_ERR_MSG(info, "an address is needed");
		return -EINVAL;
	}
	if (route->src.family && route->dst.family && route->src.family != route->dst.family) {
		GENL_SET_ERR_MSG(info, "the addresses are of different families");
		return -EINVAL;
	}

	route->link.net = genl_info_net(info);
	route->bound_dev_if = within ? nla_get_u32(within) : 0;
	return 0;
}

static int put_egress(struct sk_buff *skb, const struct cma_egress *egress)
{
	const struct ib_gid_attr *gid = egress->gid;
	u32 version = 0;

	if (!egress->dev)
		return 0;
	if (nla_put_string(skb, HAWSER_A_TRANSPORT,
			   cma_device_port(egress->dev, egress->port)->transport->name))
		return -EMSGSIZE;
	if (!gid)
		return 0;

	if (rdma_protocol_roce(gid->device, gid->port_num))
		version = gid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP ? 2 : 1;
	return nla_put(skb, HAWSER_A_GID, sizeof(gid->gid), &gid->gid) ||
	       nla_put_u32(skb, HAWSER_A_GID_INDEX, gid->index) ||
	       monitor_put_u32(skb, HAWSER_A_ROCE_VERSION, version);
}

static int put_answer(struct sk_buff *skb, void *context)
{
	struct route_answer *answer = context;

	return monitor_put_cause(skb, &answer->found) || put_egress(skb, &answer->source.egress);
}

int monitor_route(struct sk_buff *request, struct genl_info *info)
{
	struct route_answer *answer __free(kfree) = kzalloc(sizeof(*answer), GFP_KERNEL);
	struct cma_source *source;
	int err;

	if (!answer)
		return -ENOMEM;

	source = &answer->source;
	source->demand.ps = RDMA_PS_TCP;
	err = route_read_question(info, &source->route);
	if (err)
		return err;

	if (!cma_source_find(source))
		source->cause.reason = HAWSER_REASON_NONE;
	source->cause.other = &source->gateway;
	if (source->egress.dev) {
		source->cause.device = source->egress.dev->ib->name;
		source->cause.port = source->egress.port;
	}

	cma_failure_init(&answer->found, genl_info_net(info), &source->cause);
	err = monitor_reply(info, NLMSG_DEFAULT_SIZE, put_answer, answer);
	cma_failure_destroy(&answer->found);
	cma_egress_put(&source->egress);
	return err;
}
