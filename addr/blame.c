// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What in this host's addresses, interfaces, routes and neighbours stands in the way
 * of a connection. This runs after a failure, and for "hawser route"; it sends nothing.
 *
 * Each check returns an errno and sets the fault if it finds one. A check that has
 * only a doubt returns 0, and leaves facts in the fault but no reason.
 */

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/inetdevice.h>
#include <linux/log2.h>
#include <net/addrconf.h>
#include <net/l3mdev.h>
#include <net/neighbour.h>
#include <net/rtnetlink.h>
#include <rdma/ib_cache.h>
#include <rdma/rdma_netlink.h>

#include "resolver.h"

/* The least gc_thresh3 that is advised; it is the kernel's default. */
#define LEAST_NEIGHBOURS 1024

/**
 * struct way - a route that is being checked; its interfaces are valid under RCU
 * @route: looked up afresh
 * @next: its next hop
 * @occasion: why it is being checked
 * @gid: the source GID, or NULL if no RDMA port fits
 * @own: the interface of the link
 * @out: the interface of the next hop, which on IPv6 may be another
 * @far: the interface of this host that has the destination, or NULL
 * @rxe: the packets go through the IP stack as UDP, but are tied to @own
 * @siw: the packets go through the host's TCP, which routes them as it likes
 */
struct way {
	struct addr_route route;
	struct addr_next_hop next;
	enum addr_occasion occasion;
	const struct ib_gid_attr *gid;
	struct net_device *own;
	struct net_device *out;
	struct net_device *far;
	bool rxe;
	bool siw;
};

static struct net_device *own_interface(const struct addr_route *route)
{
	return dev_get_by_index_rcu(route->link.net,
				    route->link.bound_dev_if ?: route->bound_dev_if);
}

static bool is_specific_ip(const union saddr *addr)
{
	return (addr->family == AF_INET || addr->family == AF_INET6) &&
	       !saddr_is_zero_or_loopback(addr);
}

static bool is_multicast(const union saddr *addr)
{
	if (addr->family == AF_INET)
		return ipv4_is_multicast(addr->in.sin_addr.s_addr);
	return addr->family == AF_INET6 && ipv6_addr_is_multicast(&addr->in6.sin6_addr);
}

/* The interface of this host that has the destination, or NULL. */
static struct net_device *far_interface(const struct addr_route *route)
{
	struct net_device *own = own_interface(route), *far;

	if (own && addr_link_find_rcu(route->link.net, &route->dst, own->ifindex) == own)
		return own;
	if (saddr_is_link_local(&route->dst))
		return NULL;

	far = addr_link_find_rcu(route->link.net, &route->dst, 0);
	if (far && own && l3mdev_master_ifindex_rcu(far) != l3mdev_master_ifindex_rcu(own))
		return NULL;
	return far;
}

/**
 * addr_route_stays() - test whether a connection would begin and end on one interface
 * @route: has its link
 *
 * Context: Does not sleep.
 * Return: true if so; false if @route has no destination.
 */
bool addr_route_stays(const struct addr_route *route)
{
	struct net_device *own;

	if (!is_specific_ip(&route->dst))
		return route->dst.family;

	guard(rcu)();
	own = own_interface(route);
	return own && far_interface(route) == own;
}

/* An interface below @upper that is down as well, by preference one that is switched off. */
static struct net_device *lower_that_is_down(struct net_device *upper)
{
	struct list_head *iter = &upper->adj_list.lower;
	struct net_device *lower, *found = NULL;

	while ((lower = netdev_next_lower_dev_rcu(upper, &iter))) {
		if (addr_link_is_up(lower) || !net_eq(dev_net(lower), dev_net(upper)))
			continue;
		if (!netif_running(lower))
			return lower;
		found = lower;
	}
	return found;
}

/* Blames the lowest interface that is at fault. A VLAN is switched off with the one below. */
static int blame_down(struct net_device *netdev, struct addr_fault *fault)
{
	struct net_device *lower;

	if (addr_link_is_up(netdev))
		return 0;

	while ((lower = lower_that_is_down(netdev)) &&
	       (netif_running(netdev) || (is_vlan_dev(netdev) && !netif_running(lower))))
		netdev = lower;
	return addr_blame(fault, PORT_DOWN, -ENETDOWN, netif_running(netdev) ? "no-carrier" : "off",
			  netdev);
}

/**
 * addr_blame_link() - check that the interface of a route is up
 * @route: need not have an interface or a destination
 * @fault: what was found
 *
 * Context: Does not sleep.
 * Return: 0 or -ENETDOWN.
 */
int addr_blame_link(const struct addr_route *route, struct addr_fault *fault)
{
	struct net_device *own;

	guard(rcu)();
	own = own_interface(route);
	if (!own || (netif_running(own) && addr_route_stays(route)))
		return 0;
	return blame_down(own, fault);
}

static bool is_tentative(const struct inet6_ifaddr *address)
{
	u32 flags = READ_ONCE(address->flags);

	return flags & IFA_F_TENTATIVE && !(flags & IFA_F_OPTIMISTIC);
}

/* The entry of an IPv6 address on an interface, usable or not; or NULL. */
static const struct inet6_ifaddr *find_address6(const struct net_device *netdev,
						const union saddr *addr)
{
	const struct inet6_dev *inet6 = __in6_dev_get(netdev);
	const struct inet6_ifaddr *each;

	if (!inet6 || addr->family != AF_INET6)
		return NULL;

	list_for_each_entry_rcu(each, &inet6->addr_list, if_list)
		if (ipv6_addr_equal(&each->addr, &addr->in6.sin6_addr))
			return each;
	return NULL;
}

/* A link-local address of an interface, or another; a tentative one is the last resort. */
static const struct inet6_ifaddr *best_address6(const struct net_device *netdev, bool link_local)
{
	const struct inet6_dev *inet6 = __in6_dev_get(netdev);
	const struct inet6_ifaddr *each, *found = NULL;

	if (!inet6)
		return NULL;

	list_for_each_entry_rcu(each, &inet6->addr_list, if_list) {
		if (link_local ? each->scope != IFA_LINK : each->scope == IFA_LINK)
			continue;
		if (!is_tentative(each))
			return each;
		found = each;
	}
	return found;
}

/* Takes NULL. The search for a duplicate does not begin until the link is up. */
static int blame_tentative(const struct inet6_ifaddr *address, struct addr_fault *fault)
{
	if (!address || !is_tentative(address))
		return 0;

	if (!blame_down(address->idev->dev, fault)) {
		addr_blame(fault, ADDRESS_TENTATIVE, -EADDRNOTAVAIL,
			   READ_ONCE(address->flags) & IFA_F_DADFAILED ? "duplicate" : NULL, NULL);
		saddr_init(&fault->other, AF_INET6, &address->addr, 0);
	}
	fault->ifindex = address->idev->dev->ifindex;
	return fault->status;
}

static bool is_mapped(const union saddr *addr)
{
	return addr->family == AF_INET6 && ipv6_addr_v4mapped(&addr->in6.sin6_addr);
}

/**
 * addr_may_bind_nonlocal() - ask whether ip_nonlocal_bind lets an absent address be bound
 * @net: the namespace
 * @addr: an address that none of its interfaces has
 *
 * Context: Any.
 * Return: true if the family's sysctl is set, and an interface could come to have @addr.
 */
bool addr_may_bind_nonlocal(const struct net *net, const union saddr *addr)
{
	if (!is_specific_ip(addr) || is_mapped(addr) || is_multicast(addr))
		return false;
#if IS_ENABLED(CONFIG_IPV6)
	if (addr->family == AF_INET6)
		return READ_ONCE(net->ipv6.sysctl.ip_nonlocal_bind);
#endif
	return addr->family == AF_INET && READ_ONCE(net->ipv4.sysctl_ip_nonlocal_bind);
}

/* For a source that the id cannot have. It may be tentative, or outside the bound interface. */
static int blame_foreign_source(const struct addr_route *route, struct addr_fault *fault)
{
	const union saddr *src = &route->src;
	struct net *net = route->link.net;
	const char *sysctl = NULL;
	struct net_device *netdev;

	if (src->family == AF_INET6)
		for_each_netdev_rcu(net, netdev)
			if (addr_link_matches_rcu(netdev, route->bound_dev_if) &&
			    blame_tentative(find_address6(netdev, src), fault))
				return fault->status;

	netdev = route->bound_dev_if ? addr_link_find_rcu(net, src, saddr_scope(src)) : NULL;
	if (!netdev && !route->dst.family && !is_multicast(src) &&
	    !addr_may_bind_nonlocal(net, src))
		sysctl = src->family == AF_INET ? "ipv4" : "ipv6";
	return addr_blame(fault, ADDRESS_NOT_LOCAL, -EADDRNOTAVAIL, sysctl, netdev);
}

/**
 * addr_blame_addresses() - check the two addresses of a route, whatever its way
 * @route: as far as it has been found
 * @fault: what was found
 *
 * Context: Does not sleep.
 * Return: 0 or an errno.
 */
int addr_blame_addresses(const struct addr_route *route, struct addr_fault *fault)
{
	struct rdma_dev_addr link = { .net = route->link.net };
	const union saddr *src = &route->src;
	struct net_device *netdev;

	if (is_mapped(src) || is_mapped(&route->dst))
		return addr_blame(fault, ADDRESS_MAPPED, -EAFNOSUPPORT, NULL, NULL);

	guard(rcu)();
	if (saddr_is_ip_loopback(src)) {
		if (route->bound_dev_if && route->bound_dev_if != LOOPBACK_IFINDEX)
			return addr_blame(fault, ADDRESS_NOT_LOCAL, -EADDRNOTAVAIL, NULL,
					  link.net->loopback_dev);
		if (is_specific_ip(&route->dst) && !far_interface(route))
			return addr_blame(fault, NO_SOURCE, -EADDRNOTAVAIL, NULL, NULL);
	}
	if (!is_specific_ip(src))
		return 0;
	if (addr_link_of_local(src, route->bound_dev_if, &link) == -EADDRNOTAVAIL)
		return blame_foreign_source(route, fault);

	/* A link-local address was found by its scope alone. */
	netdev = dev_get_by_index_rcu(link.net, link.bound_dev_if);
	return netdev ? blame_tentative(find_address6(netdev, src), fault) : 0;
}

static bool has_subnet_of(const struct net_device *netdev, const union saddr *addr)
{
	const struct in_device *inet = __in_dev_get_rcu(netdev);
	const struct inet6_dev *inet6 = __in6_dev_get(netdev);
	const struct inet6_ifaddr *ifa6;
	const struct in_ifaddr *ifa;

	if (inet && addr->family == AF_INET)
		in_dev_for_each_ifa_rcu(ifa, inet)
			if (inet_ifa_match(addr->in.sin_addr.s_addr, ifa))
				return true;

	if (inet6 && addr->family == AF_INET6 && !saddr_is_link_local(addr))
		list_for_each_entry_rcu(ifa6, &inet6->addr_list, if_list)
			if (ipv6_prefix_equal(&ifa6->addr, &addr->in6.sin6_addr, ifa6->prefix_len))
				return true;
	return false;
}

/* Whether the source that was chosen for a route by @netdev is none, or a makeshift. */
static int blame_chosen_source(const struct addr_route *route, struct net_device *netdev,
			       struct addr_fault *fault)
{
	const union saddr *src = &route->src, *dst = &route->dst;
	bool none = saddr_is_zero_or_loopback(src);

	if (dst->family == AF_INET6 &&
	    (none || saddr_is_link_local(src) != saddr_is_link_local(dst)) &&
	    blame_tentative(best_address6(netdev, saddr_is_link_local(dst)), fault))
		return fault->status;
	if (!none)
		return 0;

	addr_blame(fault, NO_SOURCE, -EADDRNOTAVAIL, NULL, NULL);
	fault->ifindex = netdev->ifindex;
	return fault->status;
}

/**
 * addr_blame_lost_route() - find why there is no route, or none that an RDMA port can use
 * @route: has an interface only if a route was found, or if it has a source
 * @fault: what was found
 *
 * An interface that goes down loses its routes, and the default route takes their place.
 *
 * Context: Does not sleep.
 * Return: 0 or an errno.
 */
int addr_blame_lost_route(const struct addr_route *route, struct addr_fault *fault)
{
	struct net_device *own, *netdev;

	if (!is_specific_ip(&route->dst))
		return 0;

	guard(rcu)();
	own = dev_get_by_index_rcu(route->link.net, route->link.bound_dev_if);
	if (!own || !has_subnet_of(own, &route->dst)) {
		for_each_netdev_rcu(route->link.net, netdev) {
			if (addr_link_matches_rcu(netdev, route->bound_dev_if) &&
			    has_subnet_of(netdev, &route->dst) && blame_down(netdev, fault)) {
				fault->ifindex = netdev->ifindex;
				return fault->status;
			}
		}
	}

	/* IPv6 fails a route for which it has no source, or borrows another interface's. */
	if (route->dst.family == AF_INET6 && own && !find_address6(own, &route->src) &&
	    blame_tentative(best_address6(own, saddr_is_link_local(&route->dst)), fault))
		return fault->status;
	if (route->dst.family == AF_INET6 && !own)
		own = addr_route_preferred_rcu(route, own_interface(route));
	return own ? blame_chosen_source(route, own, fault) : 0;
}

static struct neighbour *way_neighbour(const struct way *way)
{
	return __neigh_lookup_noref(addr_neigh_table(way->next.key.family), &way->next.key.v6,
				    way->out);
}

/* Whether a resolution would have to wait for the next hop. */
static bool way_must_solicit(const struct way *way)
{
	struct neighbour *neigh;

	if (way->next.reach == ADDR_REACH_LOCAL ||
	    READ_ONCE(way->out->flags) & (IFF_NOARP | IFF_POINTOPOINT))
		return false;
	neigh = way_neighbour(way);
	return !neigh || !(READ_ONCE(neigh->nud_state) & NUD_VALID);
}

static int way_blame_source(const struct way *way, struct addr_fault *fault)
{
	const struct addr_route *route = &way->route;

	if (blame_chosen_source(route, way->own, fault))
		return fault->status;
	if (!saddr_is_link_local(&route->src))
		return 0;

	if (way->next.reach == ADDR_REACH_GATEWAY)
		return addr_blame(fault, NO_SOURCE, -EADDRNOTAVAIL, NULL, NULL);
	/* An adapter can use its default GID without IPv6's knowledge, but software cannot. */
	if ((way->rxe || way->siw) && !find_address6(way->own, &route->src))
		return addr_blame(fault, ADDRESS_NOT_LOCAL, -EADDRNOTAVAIL, NULL, NULL);
	return 0;
}

static bool accepts_local(const struct net_device *netdev)
{
	struct in_device *inet = __in_dev_get_rcu(netdev);

	return inet && IN_DEV_ACCEPT_LOCAL(inet);
}

static bool port_has_gid_for(const struct ib_gid_attr *own, const union saddr *addr)
{
	const struct ib_gid_attr *found;
	union ib_gid gid;

	rdma_ip2gid((struct sockaddr *)&addr->sa, &gid);
	found = rdma_find_gid_by_port(own->device, &gid, own->gid_type, own->port_num, NULL);
	if (!IS_ERR(found))
		rdma_put_gid_attr(found);
	return !IS_ERR(found);
}

/* For a destination on another interface of this host. */
static int way_blame_own_host(const struct way *way, struct addr_fault *fault)
{
	const struct ib_gid_attr *gid = way->gid;

	if (!way->far || way->far == way->own)
		return 0;

	if (way->next.reach == ADDR_REACH_LOCAL) {
		if (!gid || !rdma_protocol_roce(gid->device, gid->port_num) ||
		    port_has_gid_for(gid, &way->route.dst))
			return 0;
		return addr_blame(fault, PEER_ON_THIS_HOST, -EHOSTUNREACH, NULL, way->far);
	}

	/* IPv4 obeys the source's interface, and goes over the wire. */
	if (way->route.dst.family != AF_INET || !(way->rxe || way_must_solicit(way)) ||
	    (accepts_local(way->own) && accepts_local(way->far)))
		return 0;
	return addr_blame(fault, PEER_ON_THIS_HOST, -EHOSTUNREACH, "accept_local", way->far);
}

/* Whether IPv4 has no route by the source's interface, and merely assumes one. */
static bool way_is_assumed(const struct way *way)
{
	const struct addr_route *route = &way->route;
	u32 mtu;

	return route->dst.family == AF_INET && !way->far && !has_subnet_of(way->own, &route->dst) &&
	       addr_check_request(way->own, &route->src, &route->dst, &mtu) == -EHOSTUNREACH;
}

/* Whether the answers arrive on the source's interface, and a strict rp_filter drops them. */
static bool way_is_filtered(const struct way *way, const struct net_device *preferred)
{
	struct in_device *inet = __in_dev_get_rcu(way->own);

	if (way->route.dst.family != AF_INET || way->occasion == ADDR_AFTER_SILENCE || !inet ||
	    IN_DEV_RPFILTER(inet) != 1)
		return false;

	/* TCP takes them on any interface, and on a shared subnet ARP may lead them to another. */
	return way->rxe ||
	       (way->siw && !way->far && !has_subnet_of(preferred, &way->route.src) &&
		!(READ_ONCE(way->own->flags) & (IFF_NOARP | IFF_LOOPBACK)));
}

/* For a destination that the routing tables would reach by another interface. */
static int way_blame_detour(const struct way *way, struct addr_fault *fault)
{
	struct net_device *preferred = addr_route_preferred_rcu(&way->route, way->own);

	if (preferred == way->own || way->far == way->own)
		return 0;
	if (!preferred && (way->siw || way_is_assumed(way)))
		return addr_blame(fault, NO_ROUTE, -ENETUNREACH, NULL, NULL);
	if (!preferred)
		return 0;

	/* Once the next hop has been resolved, siw has no more use for the source's interface. */
	if (way_is_assumed(way) && (!way->siw || way_must_solicit(way)))
		return addr_blame(fault, WRONG_INTERFACE, -ENETUNREACH, NULL, preferred);
	if (way_is_filtered(way, preferred))
		return addr_blame(fault, WRONG_INTERFACE, -ENETUNREACH, "rp_filter", preferred);
	if (way->far)
		return 0;
	if (way->siw && blame_down(preferred, fault))
		return fault->status;

	fault->detail = "other-route";
	fault->other_ifindex = preferred->ifindex;
	return 0;
}

/* Only an adapter's packets, and those that rxe hands to itself, pass no firewall. */
static int way_blame_firewall(const struct way *way, struct addr_fault *fault)
{
	if (way->occasion == ADDR_AFTER_SILENCE)
		return 0;
	if (way->siw)
		return (way->far ? blame_down(way->route.link.net->loopback_dev, fault) : 0) ?:
		       addr_firewall_blame_rcu(&way->route, IPPROTO_TCP, fault);
	if (way->rxe && way->next.reach != ADDR_REACH_LOCAL)
		return addr_firewall_blame_rcu(&way->route, IPPROTO_UDP, fault);
	return 0;
}

/* These kinds of interface have no ARP by design, so switching it on is no cure. */
static bool never_has_arp(const struct net_device *netdev)
{
	static const char *const kinds[] = { "dummy", "ipvlan", "ipvtap", "netkit" };

	return netdev->rtnl_link_ops &&
	       match_string(kinds, ARRAY_SIZE(kinds), netdev->rtnl_link_ops->kind) >= 0;
}

/* Without ARP, the kernel gives each neighbour the interface's own link address. */
static bool way_lacks_arp(const struct way *way, const struct neighbour *neigh)
{
	const struct net_device *out = way->out;
	u8 lladdr[MAX_ADDR_LEN];

	if (out->type != ARPHRD_ETHER || !(READ_ONCE(out->flags) & IFF_NOARP))
		return false;
	if (neigh && READ_ONCE(neigh->nud_state) & NUD_VALID) {
		neigh_ha_snapshot((char *)lladdr, neigh, out);
		if (!ether_addr_equal_unaligned(lladdr, out->dev_addr))
			return false;
	}

	/* rxe has then sent the request to itself, on any kind of interface. */
	return !never_has_arp(out) || (way->rxe && way->occasion == ADDR_AFTER_CONNECT);
}

/*
 * A table at its limit may yet have entries to reclaim, which only an attempt shows.
 * After a wait the attempts have been made, and another would reclaim our failed entry.
 */
static bool way_has_no_room(const struct way *way, struct neigh_table *table, const void *key)
{
	if (atomic_read(&table->gc_entries) < READ_ONCE(table->gc_thresh3) ||
	    __neigh_lookup_noref(table, key, way->out))
		return false;
	return way->occasion == ADDR_AFTER_SILENCE ||
	       PTR_ERR(__neigh_create(table, key, way->out, false)) == -ENOBUFS;
}

static int way_blame_table(const struct way *way, struct addr_fault *fault)
{
	const struct addr_hop_key *key = &way->next.key;
	struct neigh_table *table = addr_neigh_table(key->family);
	bool ipv6 = key->family == AF_INET6;
	struct in6_addr group;

	/* An IPv6 solicitation goes to a multicast address, which needs an entry too. */
	addrconf_addr_solict_mult(&key->v6, &group);
	if (!way_has_no_room(way, table, &key->v6) &&
	    !(ipv6 && way_has_no_room(way, table, &group)))
		return 0;

	addr_blame(fault, NEIGHBOUR_TABLE_FULL, -ENOBUFS, ipv6 ? "ipv6" : "ipv4", NULL);
	fault->limit = READ_ONCE(table->gc_thresh3);
	fault->value = roundup_pow_of_two(max(2 * atomic_read(&table->gc_entries),
					      LEAST_NEIGHBOURS));
	return fault->status;
}

static int way_blame_next_hop(const struct way *way, struct addr_fault *fault)
{
	const struct addr_hop_key *key = &way->next.key;
	const struct inet6_ifaddr *link_local;
	struct neighbour *neigh;

	if (way->next.reach == ADDR_REACH_LOCAL)
		return 0;
	if (way->next.reach == ADDR_REACH_GATEWAY && way->own->type == ARPHRD_INFINIBAND) {
		if (rdma_nl_chk_listeners(RDMA_NL_GROUP_LS))
			return 0;
		addr_blame(fault, GATEWAY_UNRESOLVED, -EADDRNOTAVAIL, NULL, NULL);
		addr_hop_address(key, &fault->other);
		return fault->status;
	}

	neigh = way_neighbour(way);
	if (neigh && READ_ONCE(neigh->nud_state) & NUD_PERMANENT) {
		fault->detail = "static-neighbour";
		addr_hop_address(key, &fault->other);
		return 0;
	}
	if (way_lacks_arp(way, neigh))
		return addr_blame(fault, CANNOT_SOLICIT, -EHOSTUNREACH, "arp-off", NULL);
	if (!way_must_solicit(way))
		return 0;
	if (way_blame_table(way, fault) || key->family != AF_INET6)
		return fault->status;

	link_local = best_address6(way->out, true);
	if (link_local)
		return blame_tentative(link_local, fault);
	addr_blame(fault, CANNOT_SOLICIT, -EHOSTUNREACH, "no-link-local", NULL);
	fault->ifindex = way->out->ifindex;
	return fault->status;
}

/**
 * addr_blame_way() - check the way from a source to a destination
 * @route: has both, and the interface of its link
 * @gid: the source GID, or NULL if no RDMA port fits
 * @occasion: what has happened
 * @fault: what was found. Without a reason it may have a doubt: a detail, and the
 *	interface that the routing tables prefer
 *
 * Context: Process context; does not sleep.
 * Return: 0 or an errno.
 */
int addr_blame_way(const struct addr_route *route, const struct ib_gid_attr *gid,
		   enum addr_occasion occasion, struct addr_fault *fault)
{
	struct way way = {
		.route = *route,
		.occasion = occasion,
		.gid = gid,
		.rxe = gid && gid->device->ops.driver_id == RDMA_DRIVER_RXE,
		.siw = gid && gid->device->ops.driver_id == RDMA_DRIVER_SIW,
	};
	int err;

	if (!is_specific_ip(&route->dst) || is_multicast(&route->dst))
		return 0;

	guard(rcu)();
	err = addr_route_lookup(&way.route, &way.next);
	if (err == -ENOMEM || err == -ENOBUFS)
		return 0;
	if (err)
		return addr_blame(fault, NO_ROUTE, err, NULL, NULL);

	way.own = own_interface(&way.route);
	way.out = dev_get_by_index_rcu(route->link.net, way.next.key.ifindex);
	way.far = far_interface(&way.route);
	if (!way.own || !way.out)
		return 0;
	if (way.next.reach != ADDR_REACH_LOCAL && blame_down(way.out, fault))
		return fault->status;

	/* A later doubt replaces an earlier one. */
	return way_blame_source(&way, fault) ?: way_blame_own_host(&way, fault) ?:
	       way_blame_detour(&way, fault) ?: way_blame_firewall(&way, fault) ?:
	       way_blame_next_hop(&way, fault);
}
