/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_NET_IPV6_STUBS_H
#define HAWSER_COMPAT_NET_IPV6_STUBS_H

#include <compat/probed.h>

#ifdef HAVE_IPV6_STUB
#include_next <net/ipv6_stubs.h>
#else
/*
 * IPv6 can no longer be a module, so its functions are called directly. It can
 * still be disabled at boot, and then they must not be.
 */
#include <net/addrconf.h>
#include <net/ip6_fib.h>
#include <net/ndisc.h>

static inline struct dst_entry *compat_ipv6_route(struct net *net, const struct sock *sk,
						  struct flowi6 *flow, const struct in6_addr *last)
{
	return ipv6_mod_enabled() ? ip6_dst_lookup_flow(net, sk, flow, last) :
				    ERR_PTR(-EAFNOSUPPORT);
}

static inline struct net_device *compat_ipv6_owner(struct net *net, const struct in6_addr *addr,
						   struct net_device *netdev)
{
	return ipv6_mod_enabled() ? ipv6_dev_find(net, addr, netdev) : ERR_PTR(-EAFNOSUPPORT);
}

static inline int compat_ipv6_fib(struct net *net, int ifindex, struct flowi6 *flow,
				  struct fib6_result *found, int flags)
{
	return ipv6_mod_enabled() ? fib6_lookup(net, ifindex, flow, found, flags) : -EAFNOSUPPORT;
}

static const struct {
	typeof(compat_ipv6_route) *ipv6_dst_lookup_flow;
	typeof(compat_ipv6_owner) *ipv6_dev_find;
	typeof(compat_ipv6_fib) *fib6_lookup;
	struct neigh_table *nd_tbl;
} ipv6_stub[] __maybe_unused = {
	{ compat_ipv6_route, compat_ipv6_owner, compat_ipv6_fib, &nd_tbl },
};
#endif

#endif /* HAWSER_COMPAT_NET_IPV6_STUBS_H */
