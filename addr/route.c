// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Questions to the routing table. IPv6 is reached through ipv6_stub, which
 * refuses while IPv6 is absent, disabled or an unloaded module.
 */

#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <net/ipv6_stubs.h>
#include <net/route.h>

#include "resolver.h"

/*
 * These two set the source, the hop limit and the next hop's address, and
 * return the interface that the stack would send on, valid under RCU.
 */
static struct net_device *route_output4(struct addr_route *route, int oif,
					struct addr_next_hop *next)
{
	struct flowi4 flow = {
		.flowi4_oif = oif,
		.daddr = route->dst.in.sin_addr.s_addr,
	};
	struct net_device *netdev;
	struct rtable *rt;

	if (!saddr_is_zero(&route->src))
		flow.saddr = route->src.in.sin_addr.s_addr;

	rt = ip_route_output_key(route->link.net, &flow);
	if (IS_ERR(rt))
		return ERR_CAST(rt);

	route->src.in.sin_addr.s_addr = flow.saddr;
	route->link.hoplimit = ip4_dst_hoplimit(&rt->dst);
	next->reach = rt->rt_uses_gateway ? ADDR_REACH_GATEWAY : ADDR_REACH_ON_LINK;
	next->key.family = rt->rt_gw_family ?: AF_INET;
	if (rt->rt_gw_family == AF_INET6)
		next->key.v6 = rt->rt_gw6;
	else
		next->key.v4 = rt->rt_gw_family ? rt->rt_gw4 : flow.daddr;

	netdev = READ_ONCE(rt->dst.dev);
	ip_rt_put(rt);
	return netdev;
}

static struct net_device *route_output6(struct addr_route *route, int oif,
					struct addr_next_hop *next)
{
	struct flowi6 flow = {
		.flowi6_oif = oif,
		.daddr = route->dst.in6.sin6_addr,
		.saddr = saddr_host(&route->src),
	};
	const struct rt6_info *rt;
	struct net_device *netdev;
	struct dst_entry *dst;

	if (!IS_ENABLED(CONFIG_IPV6))
		return ERR_PTR(-EAFNOSUPPORT);

	dst = ipv6_stub->ipv6_dst_lookup_flow(route->link.net, NULL, &flow, NULL);
	if (IS_ERR(dst))
		return ERR_CAST(dst);
	rt = container_of(dst, struct rt6_info, dst);

	route->src.in6.sin6_addr = flow.saddr;
	route->link.hoplimit = ip6_dst_hoplimit(dst);
	next->reach = rt->rt6i_flags & RTF_GATEWAY ? ADDR_REACH_GATEWAY :
						     ADDR_REACH_ON_LINK;
	next->key.family = AF_INET6;
	next->key.v6 = *rt6_nexthop(rt, &flow.daddr);

	netdev = READ_ONCE(dst->dev);
	dst_release(dst);
	return netdev;
}

static struct net_device *route_interface(struct addr_route *route,
					  struct addr_next_hop *next)
{
	int oif = route->link.bound_dev_if ?: saddr_scope(&route->dst) ?: route->bound_dev_if;
	struct net *net = route->link.net;
	struct net_device *netdev;

	if (route->dst.family == AF_INET)
		netdev = route_output4(route, oif, next);
	else
		netdev = route_output6(route, oif, next);
	if (IS_ERR(netdev))
		return netdev;

	/* The route's interface went away during the lookup. */
	if (netdev == blackhole_netdev)
		return ERR_PTR(-ENETUNREACH);
	if (!(netdev->flags & IFF_LOOPBACK) && !netif_is_l3_master(netdev))
		return netdev;

	/* No RDMA port serves lo, or a VRF in its place: the adapter loops back. */
	next->reach = ADDR_REACH_LOCAL;
	netdev = oif ? dev_get_by_index_rcu(net, oif) : NULL;
	if (!oif || (netdev && netif_is_l3_master(netdev)))
		netdev = addr_link_owner_rcu(net, &route->dst, oif);
	return netdev ?: ERR_PTR(-ENODEV);
}

/* As addr_route_find(). A failure spoils @route. */
int addr_route_lookup(struct addr_route *route, struct addr_next_hop *next)
{
	struct net_device *netdev;

	memset(next, 0, sizeof(*next));

	guard(rcu)();
	netdev = route_interface(route, next);
	if (IS_ERR(netdev))
		return PTR_ERR(netdev);
	addr_link_of_netdev(netdev, &route->link);
	if (!addr_link_is_within_rcu(netdev, route->bound_dev_if))
		return -EXDEV;

	route->src.family = route->dst.family;
	if (saddr_is_link_local(&route->src) && !route->src.in6.sin6_scope_id)
		route->src.in6.sin6_scope_id = route->link.bound_dev_if;
	next->key.net = route->link.net;
	next->key.ifindex = route->link.bound_dev_if;
	return 0;
}

int addr_route_find(struct addr_route *route, union saddr *gateway)
{
	struct addr_next_hop next;
	int err = addr_route_lookup(route, &next);

	memset(gateway, 0, sizeof(*gateway));
	if (err || next.reach != ADDR_REACH_GATEWAY)
		return err;

	gateway->family = next.key.family;
	if (gateway->family == AF_INET)
		gateway->in.sin_addr.s_addr = next.key.v4;
	else
		gateway->in6.sin6_addr = next.key.v6;
	return 0;
}

/*
 * These two read the tables themselves. An output lookup would hide the
 * interface of a local peer, and for IPv4 would invent a route that is missing.
 */
static bool route_returns_by4(struct net_device *netdev, __be32 local, __be32 peer)
{
	struct flowi4 flow = {
		.flowi4_oif = netdev->ifindex,
		.flowi4_iif = LOOPBACK_IFINDEX,
		.saddr = local,
		.daddr = peer,
	};
	struct fib_result found;

	if (ipv4_is_lbcast(local) || ipv4_is_lbcast(peer) || ipv4_is_multicast(local))
		return false;

	return !fib_lookup(dev_net(netdev), &flow, &found, 0) &&
	       found.type != RTN_BROADCAST && FIB_RES_DEV(found) == netdev;
}

static bool route_returns_by6(struct net_device *netdev,
			      const struct in6_addr *local,
			      const struct in6_addr *peer)
{
	struct flowi6 flow = {
		.flowi6_oif = netdev->ifindex,
		.flowi6_iif = LOOPBACK_IFINDEX,
		.saddr = *local,
		.daddr = *peer,
	};
	int flags = RT6_LOOKUP_F_HAS_SADDR;
	struct fib6_result found = {};

	if (!IS_ENABLED(CONFIG_IPV6) || ipv6_addr_is_multicast(local))
		return false;

	if (rt6_need_strict(peer))
		flags |= RT6_LOOKUP_F_IFACE;
	if (ipv6_stub->fib6_lookup(dev_net(netdev), netdev->ifindex, &flow, &found, flags))
		return false;

	return !(found.fib6_flags & RTF_REJECT) && found.nh->fib_nh_dev == netdev;
}

/* A mapped address would be checked as IPv6, and then be taken for IPv4. */
static bool route_is_true_host(const union saddr *addr)
{
	return !saddr_is_zero_or_loopback(addr) &&
	       (addr->family != AF_INET6 || !ipv6_addr_v4mapped(&addr->in6.sin6_addr));
}

int addr_check_request(struct net_device *netdev, const union saddr *local,
		       const union saddr *peer)
{
	bool returns = false;

	if (local->family != peer->family || !route_is_true_host(local) ||
	    !route_is_true_host(peer))
		return -EINVAL;
	if (!(READ_ONCE(netdev->flags) & IFF_UP))
		return -ENETDOWN;

	rcu_read_lock();
	if (local->family == AF_INET)
		returns = route_returns_by4(netdev, local->in.sin_addr.s_addr,
					    peer->in.sin_addr.s_addr);
	else if (local->family == AF_INET6)
		returns = route_returns_by6(netdev, &local->in6.sin6_addr,
					    &peer->in6.sin6_addr);
	rcu_read_unlock();

	return returns ? 0 : -EHOSTUNREACH;
}
