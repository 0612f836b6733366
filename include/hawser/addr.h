/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The resolver: from an address to a route, a source, a next hop and an RDMA
 * port. It takes questions and gives answers, and knows nothing of ids.
 *
 * A "link" is a struct rdma_dev_addr. The resolver reads its net, and writes
 * the link addresses, broadcast, dev_type, bound_dev_if, network and hoplimit.
 */
#ifndef HAWSER_ADDR_H
#define HAWSER_ADDR_H

#include <hawser/sockaddr.h>

/* An IPoIB link address is flags and a QP number, then a GID. */
#define IPOIB_GID_OFFSET 4

int addr_init(void);
void addr_exit(void);

/* Describes @netdev as the local end of @link. Does not sleep. */
void addr_link_of_netdev(const struct net_device *netdev,
			 struct rdma_dev_addr *link);

/*
 * Finds the interface that has the specific IP address @addr, or gives
 * -EADDRNOTAVAIL. A link-local address goes by its scope alone, as a RoCE port
 * has one that IPv6 may not know: -EINVAL without a scope. @within is as in
 * struct addr_route. -ENODEV says that it, or the scope, names no interface.
 * An AF_IB address needs none: its GID and partition are the link.
 */
int addr_link_of_local(const union saddr *addr, int within, struct rdma_dev_addr *link);

/**
 * struct addr_route - a question, which the resolver completes to its answer
 * @src: IP source, or the zero address to have one chosen; the port is left alone
 * @dst: specific IP destination of the same family
 * @link: names the namespace, which the caller pins, and any bound interface
 * @bound_dev_if: the index of an interface or a VRF that must not be left, or 0
 */
struct addr_route {
	union saddr src;
	union saddr dst;
	struct rdma_dev_addr link;
	int bound_dev_if;
};

/*
 * Asks the routing table alone: completes all of @route but the far end of its
 * link, and gives the gateway, if any. If only @within stood in the way, the
 * error is -EXDEV and the link is that of the route. Does not sleep.
 */
int addr_route_find(struct addr_route *route, union saddr *gateway);

/* Whether the far end of such a route's link has to come from a daemon. */
static inline bool addr_route_needs_daemon(const struct addr_route *route,
					   const union saddr *gateway)
{
	return gateway->family && route->link.dev_type == ARPHRD_INFINIBAND;
}

struct addr_hop;
struct addr_query;

/*
 * Returns NULL with @route complete, the routing table's error, or a query that
 * waits for the next hop. In the last case @ready is called once, in any
 * context and perhaps before this returns, when the answer or the timeout comes.
 * It must not call the resolver. Only with NULL is @route written. May sleep.
 */
struct addr_query *addr_resolve(struct addr_route *route,
				unsigned long timeout_ms,
				void (*ready)(void *context), void *context);

/* Frees a query that is ready, and returns its status; on 0, @route is set. */
int addr_finish(struct addr_query *query, struct addr_route *route);

/* Frees a query, ready or not. Afterwards @ready neither runs nor will. */
void addr_cancel(struct addr_query *query);

/*
 * Checks a request from @peer to @local that came in on @netdev against the
 * routing table of that interface's namespace, which the caller pins.
 */
int addr_check_request(struct net_device *netdev, const union saddr *local,
		       const union saddr *peer);

/**
 * struct addr_watch - waits for a neighbour to change its link address
 * @moved: called in any context at each update to another link address; it must
 *	not call the resolver
 * @hop: the neighbour; NULL while stopped
 * @node: among the watches of @hop
 * @lladdr: the link address that its owner knows
 *
 * Zeroed, it is stopped. Every active id embeds one: keep it small.
 */
struct addr_watch {
	void (*moved)(struct addr_watch *watch);
	struct addr_hop *hop;
	struct list_head node;
	u8 lladdr[ETH_ALEN];
};

/*
 * Watches the neighbour @dst on @link, whose address is @link->dst_dev_addr, in
 * place of any earlier one. Only IP neighbours on Ethernet ever move. The caller
 * pins the namespace and serialises starting and stopping. May sleep.
 */
int addr_watch_start(struct addr_watch *watch, const union saddr *dst,
		     const struct rdma_dev_addr *link,
		     void (*moved)(struct addr_watch *watch));

/* Harmless if it is stopped. Afterwards @moved neither runs nor will. */
void addr_watch_stop(struct addr_watch *watch);

/*
 * The GID by which an RDMA port sends from @src on @link, with a reference, or
 * NULL if the port does not serve that link. On InfiniBand it is the one in the
 * link address; on RoCE it must be of type @roce_mode.
 */
const struct ib_gid_attr *addr_port_gid(struct ib_device *device, u32 port,
					enum ib_gid_type roce_mode,
					const union saddr *src,
					const struct rdma_dev_addr *link);

/*
 * Finds how an RDMA port can reach itself from the namespace of @link. Sets the
 * local end of @link, and @own to what addr_port_gid() needs as the source.
 */
bool addr_port_own(struct ib_device *device, u32 port, enum ib_gid_type roce_mode,
		   union saddr *own, struct rdma_dev_addr *link);

/*
 * Whether the interface of @link is that of an RDMA port, or sits on top of it,
 * whatever its addresses and the port's namespace.
 */
bool addr_port_carries(struct ib_device *device, u32 port, const struct rdma_dev_addr *link);

#endif /* HAWSER_ADDR_H */
