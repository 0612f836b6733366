// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Lookups in the routing tables. IPv6 is reached through ipv6_stub, whose functions
 * fail while IPv6 is absent, disabled or an unloaded module.
 */

#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <net/ipv6_stubs.h>
#include <net/route.h>
#include <rdma/ib_verbs.h>

#include "resolver.h"

/*
 * Sets the source, the hop limit and the next hop's address. Returns the interface
 * that the IP stack would send on, valid under RCU, or an error pointer.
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
	route->mtu = dst_mtu(&rt->dst);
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

/* A local route names lo, or in a VRF the VRF's own interface. */
static bool route_is_local(const struct net_device *netdev)
{
	return netdev->flags & IFF_LOOPBACK || netif_is_l3_master(netdev);
}

/*
 * Reads the IPv6 tables for a route from @src to @dst, and returns whether there is
 * one. Without @strict, the interface @oif only breaks ties between routes of equal
 * metric. With it, routes by other interfaces are ignored, as IPv4 always does.
 */
static bool route_table6(struct net *net, int oif, bool strict, const struct in6_addr *src,
			 const struct in6_addr *dst, struct fib6_result *found)
{
	struct flowi6 flow = {
		.flowi6_oif = oif,
		.flowi6_iif = LOOPBACK_IFINDEX,
		.saddr = *src,
		.daddr = *dst,
	};
	int flags = RT6_LOOKUP_F_HAS_SADDR | (strict ? RT6_LOOKUP_F_IFACE : 0);

	memset(found, 0, sizeof(*found));
	return !ipv6_stub->fib6_lookup(net, oif, &flow, found, flags) &&
	       !(found->fib6_flags & RTF_REJECT);
}

/*
 * Replaces an IPv6 route by the best one that leaves by @oif, and returns that
 * interface, or NULL if there is none. Given @only, no other table entry will do.
 */
static struct net_device *route_prefer6(struct addr_route *route, int oif,
					const struct fib6_info *only, struct addr_next_hop *next)
{
	const struct in6_addr *dst = &route->dst.in6.sin6_addr;
	const struct inet6_dev *inet6;
	struct fib6_result found;
	const struct fib6_nh *nh;

	if (!route_table6(route->link.net, oif, true, &route->src.in6.sin6_addr, dst, &found))
		return NULL;
	nh = found.nh;
	inet6 = __in6_dev_get(nh->fib_nh_dev);
	if (nh->fib_nh_dev->ifindex != oif || !inet6 || (only && found.f6i != only))
		return NULL;

	route->link.hoplimit = found.f6i->fib6_metrics->metrics[RTAX_HOPLIMIT - 1] ?:
			       READ_ONCE(inet6->cnf.hop_limit);
	route->mtu = found.f6i->fib6_pmtu ?: READ_ONCE(inet6->cnf.mtu6);
	next->reach = nh->fib_nh_gw_family ? ADDR_REACH_GATEWAY : ADDR_REACH_ON_LINK;
	next->key.v6 = nh->fib_nh_gw_family ? nh->fib_nh_gw6 : *dst;
	return nh->fib_nh_dev;
}

/* As route_output4(), but the result may be another interface than @oif. */
static struct net_device *route_output6(struct addr_route *route, int oif,
					struct addr_next_hop *next)
{
	struct flowi6 flow = {
		.flowi6_oif = oif,
		.daddr = route->dst.in6.sin6_addr,
		.saddr = saddr_host(&route->src),
	};
	struct net_device *netdev, *own;
	const struct fib6_info *entry;
	const struct rt6_info *rt;
	struct dst_entry *dst;

	if (!IS_ENABLED(CONFIG_IPV6))
		return ERR_PTR(-EAFNOSUPPORT);

	dst = ipv6_stub->ipv6_dst_lookup_flow(route->link.net, NULL, &flow, NULL);
	if (IS_ERR(dst))
		return ERR_CAST(dst);
	rt = container_of(dst, struct rt6_info, dst);

	route->src.in6.sin6_addr = flow.saddr;
	route->link.hoplimit = ip6_dst_hoplimit(dst);
	route->mtu = dst_mtu(dst);
	next->reach = rt->rt6i_flags & RTF_GATEWAY ? ADDR_REACH_GATEWAY :
						     ADDR_REACH_ON_LINK;
	next->key.family = AF_INET6;
	next->key.v6 = *rt6_nexthop(rt, &flow.daddr);

	netdev = READ_ONCE(dst->dev);
	entry = rcu_dereference(rt->from);
	dst_release(dst);
	if (netdev->ifindex == oif || route_is_local(netdev))
		return netdev;

	/*
	 * The routes of interfaces that share a subnet differ only in their metrics,
	 * so the lookup above gives the same interface for every source.
	 */
	if (oif)
		return route_prefer6(route, oif, NULL, next) ?: netdev;

	/*
	 * In a nexthop group, IPv6 takes the source from the first member and the
	 * interface from a hash. A RoCE port has no GID for another member's source.
	 */
	own = entry && entry->nh ? addr_link_find_rcu(route->link.net, &route->src, 0) : NULL;
	if (own && own != netdev)
		return route_prefer6(route, own->ifindex, entry, next) ?: netdev;
	return netdev;
}

/* Returns the interface by which @route leaves, valid under RCU, or an error pointer. */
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
	if (!route_is_local(netdev))
		return netdev;

	/* No RDMA port serves lo or a VRF, so the adapter of a real interface loops back. */
	next->reach = ADDR_REACH_LOCAL;
	netdev = oif ? dev_get_by_index_rcu(net, oif) : NULL;
	if (!oif || (netdev && netif_is_l3_master(netdev)))
		netdev = addr_link_find_rcu(net, &route->dst, oif);
	return netdev ?: ERR_PTR(-ENODEV);
}

static bool route_has_siw(struct net_device *netdev)
{
	struct ib_device *device = ib_device_get_by_netdev(netdev, RDMA_DRIVER_SIW);

	if (device)
		ib_device_put(device);
	return device;
}

/*
 * Chooses the local end of the link for a route that leaves by @out. IPv6 may have no
 * route by the interface of the source address, and yet the connection can work from
 * that interface's RDMA port: siw and rxe send through the IP stack, and an adapter
 * reaches the next hop if both interfaces are on one segment. All but siw need the
 * next hop's link address, so @out must have one to give. If it has none, the link
 * becomes @out, and the caller sees that it is not the source's.
 */
static struct net_device *route_local_end(const struct addr_route *route, struct net_device *out)
{
	int ifindex = route->link.bound_dev_if;
	struct net_device *own;

	if (!ifindex || ifindex == out->ifindex || saddr_is_link_local(&route->src) ||
	    saddr_is_link_local(&route->dst))
		return out;

	own = dev_get_by_index_rcu(route->link.net, ifindex);
	if (!own || route_is_local(own) || !addr_link_matches_rcu(out, route->bound_dev_if))
		return out;
	if (out->type == own->type && !(out->flags & IFF_NOARP))
		return own;
	return route_has_siw(own) ? own : out;
}

/* As addr_route_find(), but describes the next hop fully. */
int addr_route_lookup(struct addr_route *route, struct addr_next_hop *next)
{
	struct net_device *netdev;

	memset(next, 0, sizeof(*next));

	guard(rcu)();
	netdev = route_interface(route, next);
	if (IS_ERR(netdev))
		return PTR_ERR(netdev);
	next->key.net = route->link.net;
	next->key.ifindex = netdev->ifindex;

	if (route->dst.family == AF_INET6 && next->reach != ADDR_REACH_LOCAL)
		netdev = route_local_end(route, netdev);
	addr_link_of_netdev(netdev, &route->link);
	if (!addr_link_matches_rcu(netdev, route->bound_dev_if))
		return -EXDEV;

	route->src.family = route->dst.family;
	if (saddr_is_link_local(&route->src) && !route->src.in6.sin6_scope_id)
		route->src.in6.sin6_scope_id = route->link.bound_dev_if;
	return 0;
}

/**
 * addr_route_find() - complete a route from the routing tables alone
 * @route: gets its source, its hop limit and the local end of its link. It may be
 *	changed even by a call that fails.
 * @gateway: set to the route's gateway, or zeroed if it has none
 *
 * No packet is sent. If the link had an interface and gets another one, the source's
 * RDMA port cannot use the route.
 *
 * Context: Does not sleep.
 * Return: 0, or
 *
 * * -EXDEV - the route does not use @route->bound_dev_if; the link is the one it uses
 * * -ENODEV - an interface that @route names does not exist
 * * an error of the routing table, such as -ENETUNREACH
 */
int addr_route_find(struct addr_route *route, union saddr *gateway)
{
	struct addr_next_hop next;
	int err = addr_route_lookup(route, &next);

	memset(gateway, 0, sizeof(*gateway));
	if (!err && next.reach == ADDR_REACH_GATEWAY)
		addr_hop_address(&next.key, gateway);
	return err;
}

/*
 * The interface by which the tables would send if nothing tied @route to @own, or NULL
 * if they have no route. @own, which may be NULL, gives the VRF and wins a tie.
 */
struct net_device *addr_route_preferred_rcu(const struct addr_route *route, struct net_device *own)
{
	struct flowi4 flow = {
		.flowi4_iif = LOOPBACK_IFINDEX,
		.flowi4_l3mdev = own ? l3mdev_master_ifindex_rcu(own) : 0,
		.saddr = route->src.in.sin_addr.s_addr,
		.daddr = route->dst.in.sin_addr.s_addr,
	};
	struct fib6_result found6;
	struct fib_result found;

	if (route->dst.family == AF_INET) {
		if (fib_lookup(route->link.net, &flow, &found, 0))
			return NULL;
		return own && fib_info_nh_uses_dev(found.fi, own) ? own : FIB_RES_DEV(found);
	}

	if (!IS_ENABLED(CONFIG_IPV6) ||
	    !route_table6(route->link.net, own ? own->ifindex : saddr_scope(&route->dst),
			  saddr_is_link_local(&route->dst), &route->src.in6.sin6_addr,
			  &route->dst.in6.sin6_addr, &found6))
		return NULL;
	return found6.nh->fib_nh_dev;
}

/*
 * Whether a route from @local to @peer leaves by @netdev. This reads the tables, as an
 * output lookup would hide the interface of a local peer, and invent a missing route.
 */
static bool route_returns_by4(struct net_device *netdev, __be32 local, __be32 peer, u32 *mtu)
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

	if (fib_lookup(dev_net(netdev), &flow, &found, 0) || found.type == RTN_BROADCAST)
		return false;

	*mtu = found.fi->fib_mtu;
	return FIB_RES_DEV(found) == netdev;
}

/*
 * As route_returns_by4(). A route by @netdev counts even if another has a better metric,
 * but only in the table that the rules choose: a rule that sends the answers elsewhere
 * stands, and so does a route that rejects the peer.
 */
static bool route_returns_by6(struct net_device *netdev, const struct in6_addr *local,
			      const struct in6_addr *peer, u32 *mtu)
{
	struct net *net = dev_net(netdev);
	const struct inet6_dev *inet6 = __in6_dev_get(netdev);
	struct fib6_result best, own;

	if (!IS_ENABLED(CONFIG_IPV6) || ipv6_addr_is_multicast(local) ||
	    !route_table6(net, netdev->ifindex, rt6_need_strict(peer), local, peer, &best))
		return false;

	own = best;
	if (best.nh->fib_nh_dev != netdev &&
	    !route_table6(net, netdev->ifindex, true, local, peer, &own))
		return false;

	*mtu = own.f6i->fib6_pmtu ?: (inet6 ? READ_ONCE(inet6->cnf.mtu6) : 0);
	return own.nh->fib_nh_dev == netdev && own.f6i->fib6_table == best.f6i->fib6_table;
}

/*
 * Whether a request may name @addr as one of its ends. An IPv4-mapped address may not:
 * it would be checked against IPv6's routes, and then be used as IPv4.
 */
static bool route_is_true_host(const union saddr *addr)
{
	return !saddr_is_zero_or_loopback(addr) &&
	       (addr->family != AF_INET6 || !ipv6_addr_v4mapped(&addr->in6.sin6_addr));
}

/**
 * addr_check_request() - check an incoming request against the routing tables
 * @netdev: the interface that it came in on; the caller keeps its namespace alive
 * @local: the address that it asks for
 * @peer: the address that it claims to come from
 * @mtu: on success, the MTU that is set on the route back, or 0 if it has none
 *
 * Context: Does not sleep.
 * Return: 0, or
 *
 * * -EINVAL - the families differ, or an address is zero, loopback or IPv4-mapped
 * * -ENETDOWN - @netdev is down
 * * -EHOSTUNREACH - no route back to @peer leaves by @netdev
 */
int addr_check_request(struct net_device *netdev, const union saddr *local,
		       const union saddr *peer, u32 *mtu)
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
					    peer->in.sin_addr.s_addr, mtu);
	else if (local->family == AF_INET6)
		returns = route_returns_by6(netdev, &local->in6.sin6_addr,
					    &peer->in6.sin6_addr, mtu);
	rcu_read_unlock();

	return returns ? 0 : -EHOSTUNREACH;
}
