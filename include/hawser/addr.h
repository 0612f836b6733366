/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The resolver: from an IP address to a route, a source address, the next hop's
 * link address and an RDMA port. It knows nothing of ids, and calls nothing in
 * cma/. Each function has kernel-doc where it is defined, in addr/.
 *
 * A "link" is a struct rdma_dev_addr. Its local end is an interface
 * (bound_dev_if, dev_type, src_dev_addr and broadcast), and its far end is the
 * next hop (dst_dev_addr). The caller sets the link's net, and keeps that
 * namespace alive for as long as a call, a query or a watch uses it.
 */
#ifndef HAWSER_ADDR_H
#define HAWSER_ADDR_H

#include <linux/netdevice.h>
#include <uapi/rdma/hawser_reason.h>

#include <hawser/sockaddr.h>

/* An IPoIB link address has flags and a QP number before its GID. */
#define IPOIB_GID_OFFSET 4

struct addr_hop;
struct addr_query;

/**
 * struct addr_route - a route, which the caller begins and the resolver completes
 * @src: the IP source, or the zero address to have one chosen; its port is not touched
 * @dst: a specific IP destination of the same family
 * @link: has the namespace, and the interface of @src if the caller has already found it
 * @bound_dev_if: the index of an interface or a VRF that the route must use, or 0
 * @mtu: the largest IP packet that the route carries; 0 if no route was looked up
 */
struct addr_route {
	union saddr src;
	union saddr dst;
	struct rdma_dev_addr link;
	int bound_dev_if;
	u32 mtu;
};

/**
 * struct addr_watch - waits for a neighbour to change its link address
 * @moved: called in atomic context when the neighbour is updated and its link
 *	address is not @lladdr; it must not call the resolver
 * @hop: the neighbour, or NULL while the watch is stopped
 * @node: the entry in a list of @hop, under that hop's lock
 * @lladdr: the link address that the watch's user knows
 *
 * A zeroed watch is stopped. Every active id embeds one, so keep it small.
 */
struct addr_watch {
	void (*moved)(struct addr_watch *watch);
	struct addr_hop *hop;
	struct list_head node;
	u8 lladdr[ETH_ALEN];
};

/**
 * addr_route_needs_daemon() - test for a gateway on IPoIB
 * @route: as completed by addr_route_find()
 * @gateway: as set by addr_route_find()
 *
 * Return: whether the destination's GID has to come from a daemon in userspace.
 */
static inline bool addr_route_needs_daemon(const struct addr_route *route,
					   const union saddr *gateway)
{
	return gateway->family && route->link.dev_type == ARPHRD_INFINIBAND;
}

static inline bool addr_link_is_up(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

/* Why a route is checked for faults. */
enum addr_occasion {
	ADDR_IN_ADVANCE,	/* nothing has been tried */
	ADDR_AFTER_SILENCE,	/* the next hop has not answered */
	ADDR_AFTER_CONNECT,	/* the next hop was known, and a later step has failed */
};

/**
 * struct addr_fault - what on this host stands in the way of a connection
 * @reason: its kind, or %HAWSER_REASON_NONE if the rest are only doubts
 * @status: the errno that best describes it
 * @detail: which case of @reason it is, or of what the doubt is; a constant string
 * @ifindex: the interface concerned, or 0 for the route's
 * @other_ifindex: a second interface
 * @other: a second address
 * @value: a number
 * @limit: a bound
 *
 * <uapi/rdma/hawser_reason.h> says what the last four hold for each reason.
 */
struct addr_fault {
	enum hawser_reason reason;
	int status;
	const char *detail;
	int ifindex;
	int other_ifindex;
	union saddr other;
	u32 value;
	u32 limit;
};

static inline int addr_fault_set(struct addr_fault *fault, enum hawser_reason reason, int err,
				 const char *detail, const struct net_device *other)
{
	memset(fault, 0, sizeof(*fault));
	fault->reason = reason;
	fault->status = err;
	fault->detail = detail;
	fault->other_ifindex = other ? other->ifindex : 0;
	return err;
}

/* Sets a fault in the place of any doubts, and evaluates to @err. The last two may be NULL. */
#define addr_blame(fault, name, err, detail, other) \
	addr_fault_set(fault, HAWSER_REASON_##name, err, detail, other)

/* link.c: interfaces, and the RDMA ports that serve them */
void addr_link_of_netdev(const struct net_device *netdev, struct rdma_dev_addr *link);
int addr_link_of_local(const union saddr *addr, int bound_dev_if, struct rdma_dev_addr *link);
const struct ib_gid_attr *addr_port_gid(struct ib_device *device, u32 port,
					enum ib_gid_type roce_mode, const union saddr *src,
					const struct rdma_dev_addr *link);
bool addr_port_own(struct ib_device *device, u32 port, enum ib_gid_type roce_mode,
		   union saddr *own, struct rdma_dev_addr *link);
bool addr_port_carries(struct ib_device *device, u32 port, const struct rdma_dev_addr *link);

/* route.c: the routing tables */
int addr_route_find(struct addr_route *route, union saddr *gateway);
int addr_check_request(struct net_device *netdev, const union saddr *local,
		       const union saddr *peer, u32 *mtu);

/* hop.c: neighbours that move */
int addr_watch_start(struct addr_watch *watch, const union saddr *dst,
		     const struct rdma_dev_addr *link, void (*moved)(struct addr_watch *watch));
void addr_watch_stop(struct addr_watch *watch);

/* blame.c: faults of this host's set-up */
bool addr_route_stays(const struct addr_route *route);
bool addr_may_bind_nonlocal(const struct net *net, const union saddr *addr);
int addr_blame_addresses(const struct addr_route *route, struct addr_fault *fault);
int addr_blame_link(const struct addr_route *route, struct addr_fault *fault);
int addr_blame_lost_route(const struct addr_route *route, struct addr_fault *fault);
int addr_blame_way(const struct addr_route *route, const struct ib_gid_attr *gid,
		   enum addr_occasion occasion, struct addr_fault *fault);

/* resolve.c: the whole of a resolution */
struct addr_query *addr_resolve(struct addr_route *route, unsigned long timeout_ms,
				void (*ready)(void *context), void *context);
bool addr_is_solicited(const struct addr_query *query);
int addr_finish(struct addr_query *query, struct addr_route *route);
void addr_cancel(struct addr_query *query);
int addr_init(void);
void addr_exit(void);

#endif /* HAWSER_ADDR_H */
