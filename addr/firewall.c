// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Asks this host's firewall about the first packet that rxe or siw would send.
 *
 * Netfilter has no dry run, so a packet is made, shown to the output hook, and freed.
 * The rules count and log it, but it is not transmitted, and conntrack never confirms
 * it. Any user can show the same hook the same packet, with a socket. The input hooks
 * are not asked: that would take a forged packet, on which a rule could act against
 * the peer.
 */

#include <linux/netfilter.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6_stubs.h>
#include <net/route.h>
#include <rdma/ib_verbs.h>

#include "resolver.h"

#define PROBE_SIZE (LL_MAX_HEADER + sizeof(struct ipv6hdr) + sizeof(struct tcphdr))

/*
 * The asker must not choose the source port: it could name a privileged one, or touch the
 * conntrack entry of another's connection. This one is in rxe's range, and above the default
 * ip_local_port_range.
 */
#define PROBE_SOURCE_PORT 65535

/* What the packet is to be. */
struct probe {
	const struct addr_route *route;
	u8 protocol;
	__be16 port;
};

static bool firewall_has_hook(const struct addr_route *route, enum nf_inet_hooks hook)
{
#ifdef CONFIG_NETFILTER
	const struct netns_nf *nf = &route->link.net->nf;

	return route->dst.family == AF_INET ? rcu_access_pointer(nf->hooks_ipv4[hook]) :
					      rcu_access_pointer(nf->hooks_ipv6[hook]);
#else
	return false;
#endif
}

/* The driver's own lookup, which has a protocol. rxe names its interface, and TCP its ports. */
static struct dst_entry *probe_route(const struct probe *probe)
{
	const struct addr_route *route = probe->route;
	bool tcp = probe->protocol == IPPROTO_TCP;
	struct flowi flow = {};
	struct rtable *rt;

	flow.flowi_oif = tcp && !saddr_is_link_local(&route->dst) ? 0 : route->link.bound_dev_if;
	flow.flowi_proto = probe->protocol;

	if (IS_ENABLED(CONFIG_IPV6) && route->dst.family == AF_INET6) {
		flow.u.ip6.saddr = route->src.in6.sin6_addr;
		flow.u.ip6.daddr = route->dst.in6.sin6_addr;
		flow.u.ip6.fl6_dport = tcp ? probe->port : 0;
		return ipv6_stub->ipv6_dst_lookup_flow(route->link.net, NULL, &flow.u.ip6, NULL);
	}

	flow.u.ip4.saddr = route->src.in.sin_addr.s_addr;
	flow.u.ip4.daddr = route->dst.in.sin_addr.s_addr;
	flow.u.ip4.fl4_dport = tcp ? probe->port : 0;
	rt = ip_route_output_key(route->link.net, &flow.u.ip4);
	return IS_ERR(rt) ? ERR_CAST(rt) : &rt->dst;
}

static void probe_put_transport(const struct probe *probe, struct sk_buff *skb)
{
	struct tcphdr *tcp;
	struct udphdr *udp;

	skb_reset_transport_header(skb);
	if (probe->protocol == IPPROTO_TCP) {
		tcp = skb_put_zero(skb, sizeof(*tcp));
		tcp->source = htons(PROBE_SOURCE_PORT);
		tcp->dest = probe->port;
		tcp->doff = sizeof(*tcp) / 4;
		tcp->syn = 1;
	} else {
		udp = skb_put_zero(skb, sizeof(*udp));
		udp->source = htons(PROBE_SOURCE_PORT);
		udp->dest = probe->port;
		udp->len = htons(sizeof(*udp));
	}
}

static void probe_push_ipv4(const struct probe *probe, struct sk_buff *skb)
{
	struct iphdr *ip = memset(skb_push(skb, sizeof(*ip)), 0, sizeof(*ip));

	ip->version = IPVERSION;
	ip->ihl = sizeof(*ip) / 4;
	ip->tot_len = htons(skb->len);
	ip->frag_off = htons(IP_DF);
	ip->ttl = probe->route->link.hoplimit;
	ip->protocol = probe->protocol;
	ip->saddr = probe->route->src.in.sin_addr.s_addr;
	ip->daddr = probe->route->dst.in.sin_addr.s_addr;
	ip_send_check(ip);
	skb->protocol = htons(ETH_P_IP);
}

static void probe_push_ipv6(const struct probe *probe, struct sk_buff *skb)
{
	struct ipv6hdr *ip = skb_push(skb, sizeof(*ip));

	ip6_flow_hdr(ip, 0, 0);
	ip->payload_len = htons(skb->len - sizeof(*ip));
	ip->nexthdr = probe->protocol;
	ip->hop_limit = probe->route->link.hoplimit;
	ip->saddr = probe->route->src.in6.sin6_addr;
	ip->daddr = probe->route->dst.in6.sin6_addr;
	IP6CB(skb)->nhoff = offsetof(struct ipv6hdr, nexthdr);
	skb->protocol = htons(ETH_P_IPV6);
}

/* Returns the errno of a rule that drops the packet, and otherwise 0. */
static int probe_run(const struct probe *probe, struct dst_entry *dst)
{
	struct sk_buff *skb = alloc_skb(PROBE_SIZE, GFP_ATOMIC | __GFP_NOWARN);
	bool ipv4 = probe->route->dst.family == AF_INET;
	int verdict;

	if (!skb)
		return 0;

	skb_reserve(skb, PROBE_SIZE - sizeof(struct tcphdr));
	probe_put_transport(probe, skb);
	if (ipv4)
		probe_push_ipv4(probe, skb);
	else
		probe_push_ipv6(probe, skb);
	skb_reset_network_header(skb);
	skb_dst_set(skb, dst_clone(dst));

	/* A packet that is queued to a program may outlive this module, so the kernel frees it. */
	verdict = nf_hook(ipv4 ? NFPROTO_IPV4 : NFPROTO_IPV6, NF_INET_LOCAL_OUT,
			  probe->route->link.net, NULL, skb, NULL, READ_ONCE(dst->dev),
			  dst_discard_out);
	if (verdict == 1)
		consume_skb(skb);
	return min(verdict, 0);
}

/*
 * Checks the routing rules and the output hook for RoCE v2 if @protocol is UDP, and for
 * the destination's port if it is TCP. What cannot be checked is left as a doubt.
 */
int addr_firewall_blame_rcu(const struct addr_route *route, u8 protocol, struct addr_fault *fault)
{
	bool tcp = protocol == IPPROTO_TCP;
	u16 port = tcp ? saddr_port(&route->dst) : ROCE_V2_UDP_DPORT;
	const struct probe probe = { .route = route, .protocol = protocol, .port = htons(port) };
	struct dst_entry *dst = probe_route(&probe);
	int err = PTR_ERR_OR_ZERO(dst);

	if (err == -ENOMEM || err == -ENOBUFS)
		return 0;
	if (err)
		return addr_blame(fault, FIREWALL_DROPS, err, "routing-rule", NULL);

	if (firewall_has_hook(route, NF_INET_LOCAL_OUT)) {
		if (port)
			err = probe_run(&probe, dst);
		else
			fault->detail = "output-filter";
	}
	dst_release(dst);
	if (err) {
		addr_blame(fault, FIREWALL_DROPS, err, tcp ? "TCP" : "UDP", NULL);
		fault->value = port;
		return err;
	}

	/* TCP's answers belong to its connection, but RoCE's are a flow of their own. */
	if (!tcp && (firewall_has_hook(route, NF_INET_PRE_ROUTING) ||
		     firewall_has_hook(route, NF_INET_LOCAL_IN)))
		fault->detail = "input-filter";
	return 0;
}
