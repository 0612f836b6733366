// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A peer's address handle, and on RoCE the next hop that it is made for.
 *
 * All of a peer's messages share one handle, because making one is a firmware
 * command on some adapters. It is made on demand by the peer's own work, so
 * neither the firmware nor a silent neighbour holds up another peer.
 */
#include <linux/etherdevice.h>
#include <linux/netdevice.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "peer.h"

/*
 * A handle is dropped at this age, used or not. That is how soon a changed route
 * is followed, how long an idle peer pins its namespace and a scarce handle, and
 * how long all messages to a host stay on one of several equal paths.
 */
#define HANDLE_LIFETIME		HZ

/* Time for three solicitations, by default a second apart. */
#define NEIGHBOUR_TIMEOUT_MS	3000

#define LINK_LOCAL_HOP_LIMIT	255

static struct workqueue_struct *peer_queue;

/* mlx5 chooses a bond's physical port when a handle is made. */
static atomic_t bond_failovers;

/* Runs the peer's work soon. The caller has a reference. Any context. */
void ibcm_peer_kick(struct ibcm_peer *peer)
{
	ibcm_peer_get(peer);
	if (mod_delayed_work(peer_queue, &peer->work, 0))
		refcount_dec(&peer->refs);
}

/* Unlike a kick, this leaves alone a run that is already due. */
static void peer_kick_at(struct ibcm_peer *peer, unsigned long when)
{
	ibcm_peer_get(peer);
	if (!queue_delayed_work(peer_queue, &peer->work, max_t(long, when - jiffies, 0)))
		refcount_dec(&peer->refs);
}

/* The handle that messages may be posted with, or NULL. */
struct ibcm_handle *ibcm_handle_current(struct ibcm_peer *peer)
{
	struct ibcm_handle *handle = peer->handle;

	lockdep_assert_held(&peer->lock);

	if (!handle || READ_ONCE(peer->moved) || handle->failovers != atomic_read(&bond_failovers))
		return NULL;
	return handle;
}

static void handle_destroy(struct work_struct *work)
{
	struct ibcm_handle *handle = container_of(work, struct ibcm_handle, work);

	rdma_destroy_ah(handle->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ibcm_peer_put(handle->peer);
	kfree(handle);
}

void ibcm_handle_put(struct ibcm_handle *handle)
{
	if (refcount_dec_and_test(&handle->refs))
		queue_work(peer_queue, &handle->work);
}

/* @hop is NULL except on RoCE. */
static int handle_create(struct ibcm_peer *peer, const struct ibcm_next_hop *hop)
{
	struct ibcm_handle *handle = kzalloc(sizeof(*handle), GFP_KERNEL);
	struct rdma_ah_attr av = peer->av;
	struct ib_ah *ah;

	if (!handle)
		return -ENOMEM;
	if (hop) {
		handle->hop = *hop;
		memcpy(av.roce.dmac, hop->dmac, ETH_ALEN);
		av.grh.hop_limit = av.grh.hop_limit ?: hop->hop_limit;
		av.grh.flow_label = READ_ONCE(peer->flow_label);
	}

	/* IPv6 has no number that every change of its routes advances. */
	if (ipv6_addr_v4mapped((struct in6_addr *)&peer->key.dgid))
		handle->net = peer->net;
	handle->routes = peer->routes;
	handle->failovers = atomic_read(&bond_failovers);
	ah = rdma_create_ah(peer->port->agent->qp->pd, &av, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah)) {
		kfree(handle);
		return PTR_ERR(ah);
	}

	handle->ah = ah;
	handle->peer = ibcm_peer_get(peer);
	handle->expires = jiffies + HANDLE_LIFETIME;
	refcount_set(&handle->refs, 1);
	INIT_WORK(&handle->work, handle_destroy);

	guard(ibcm_lock)(&peer->lock);
	peer->handle = handle;
	return 0;
}

/* Drops the handle, and all that the lookup for it had taken. There is no query. */
static void peer_forget_way(struct ibcm_peer *peer)
{
	struct ibcm_handle *handle = peer->handle;

	scoped_guard(ibcm_lock, &peer->lock)
		peer->handle = NULL;
	addr_watch_stop(&peer->watch);
	WRITE_ONCE(peer->moved, false);
	if (peer->net)
		put_net(peer->net);
	peer->net = NULL;
	if (handle)
		ibcm_handle_put(handle);
}

/* Drops what waits for the handle. The next message or request starts a new lookup. */
static void peer_fail(struct ibcm_peer *peer, enum ibcm_drop reason)
{
	WRITE_ONCE(peer->hop_silent, false);
	peer_forget_way(peer);
	ibcm_peer_discard(peer, reason);
	ibcm_peer_unpark(peer, NULL);
}

static void peer_make_handle(struct ibcm_peer *peer, const struct ibcm_next_hop *hop)
{
	int err = handle_create(peer, hop);

	if (err == -ENOMEM) {
		peer_fail(peer, IBCM_DROP_NO_MEMORY);
	} else if (err) {
		WRITE_ONCE(peer->send_status, IB_WC_GENERAL_ERR);
		peer_fail(peer, IBCM_DROP_SEND_FAILED);
	}
}

static bool is_unicast_host(const union saddr *addr)
{
	if (saddr_is_zero(addr))
		return false;
	if (addr->family == AF_INET6)
		return !ipv6_addr_is_multicast(&addr->in6.sin6_addr);
	return !ipv4_is_multicast(addr->in.sin_addr.s_addr) &&
	       !ipv4_is_lbcast(addr->in.sin_addr.s_addr);
}

/* Puts the question for a RoCE peer. After a success, the link's namespace has a reference. */
static bool route_init(const struct ibcm_peer *peer, struct addr_route *route)
{
	struct net_device *netdev;

	memset(route, 0, sizeof(*route));
	saddr_of_gid(&route->src, &peer->key.sgid->gid);
	saddr_of_gid(&route->dst, &peer->key.dgid);
	if (route->src.family != route->dst.family || !is_unicast_host(&route->dst))
		return false;

	guard(rcu)();
	netdev = rdma_read_gid_attr_ndev_rcu(peer->key.sgid);
	if (IS_ERR(netdev))
		return false;
	if (saddr_is_link_local(&route->src))
		route->src.in6.sin6_scope_id = netdev->ifindex;
	if (saddr_is_link_local(&route->dst))
		route->dst.in6.sin6_scope_id = netdev->ifindex;
	route->link.bound_dev_if = netdev->ifindex;
	route->link.net = maybe_get_net(dev_net(netdev));
	return route->link.net;
}

/* Does not sleep, but needs interrupts on. */
bool ibcm_peer_has_route(const struct ibcm_peer *peer)
{
	struct addr_route route;
	union saddr gateway;
	struct net *net;
	int err;

	if (!route_init(peer, &route))
		return false;
	net = route.link.net;
	err = addr_route_find(&route, &gateway);
	put_net(net);
	return !err;
}

/* Two kinds of peer have a MAC address that the IP stack may not know, and need not. */
static bool peer_hop_is_implied(const struct ibcm_peer *peer, struct ibcm_next_hop *hop)
{
	const struct ib_gid_attr *sgid = peer->key.sgid;
	struct in6_addr dgid;

	hop->hop_limit = LINK_LOCAL_HOP_LIMIT;
	memcpy(&dgid, &peer->key.dgid, sizeof(dgid));
	if (!rdma_link_local_addr(&dgid))
		return false;

	/* The RDMA port's own default GID exists even where IPv6 is disabled. */
	if (ibcm_gid_equal(&sgid->gid, &peer->key.dgid))
		return !rdma_read_gid_l2_fields(sgid, NULL, hop->dmac);
	/* A link-local GID of RoCE v1 is made from the MAC address. */
	if (sgid->gid_type != IB_GID_TYPE_ROCE)
		return false;
	rdma_get_ll_mac(&dgid, hop->dmac);
	return true;
}

/* The handle's reference keeps the peer until the watch has been stopped. */
static void peer_hop_moved(struct addr_watch *watch)
{
	struct ibcm_peer *peer = container_of(watch, struct ibcm_peer, watch);

	WRITE_ONCE(peer->moved, true);
	ibcm_peer_kick(peer);
}

static void peer_route_found(struct ibcm_peer *peer, const struct addr_route *route)
{
	const union saddr *neighbour = peer->gateway.family ? &peer->gateway : &route->dst;
	struct ibcm_next_hop hop = { .hop_limit = route->link.hoplimit };

	WRITE_ONCE(peer->hop_silent, false);
	memcpy(hop.dmac, route->link.dst_dev_addr, ETH_ALEN);
	/* Without memory for the watch, the handle's short life has to be enough. */
	addr_watch_start(&peer->watch, neighbour, &route->link, peer_hop_moved);
	peer_make_handle(peer, &hop);
}

static void peer_query_ready(void *context)
{
	struct ibcm_peer *peer = context;

	/* Pairs with peer_finish_query(), which then reads the query's result. */
	smp_store_release(&peer->answered, true);
	ibcm_peer_kick(peer);
}

/* Whether the route to a RoCE peer exists, and is one that the GID's RoCE version can take. */
static bool peer_find_gateway(struct ibcm_peer *peer, const struct addr_route *question)
{
	struct addr_route route = *question;

	if (addr_route_find(&route, &peer->gateway) || route.link.dev_type == ARPHRD_INFINIBAND)
		return false;
	return !peer->gateway.family || peer->key.sgid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
}

/* Leaves the peer with a handle, with a query, or with nothing that waits. */
static void peer_find_way(struct ibcm_peer *peer)
{
	struct ibcm_next_hop hop;
	struct addr_query *query;
	struct addr_route route;

	if (peer->port->link != IBCM_LINK_ROCE) {
		peer_make_handle(peer, NULL);
		return;
	}
	if (peer_hop_is_implied(peer, &hop)) {
		peer_make_handle(peer, &hop);
		return;
	}

	if (route_init(peer, &route)) {
		peer->net = route.link.net;
		peer->routes = rt_genid_ipv4(peer->net);
		smp_rmb(); /* the lookup must see the routes of at least that generation */
	}
	if (!peer->net || !peer_find_gateway(peer, &route)) {
		peer_fail(peer, IBCM_DROP_UNREACHABLE);
		return;
	}

	/* A silence that was this host's fault says nothing of the new lookup. */
	if (READ_ONCE(peer->link_failed))
		WRITE_ONCE(peer->hop_silent, false);
	WRITE_ONCE(peer->link_failed, !ibcm_peer_link_is_up(peer));

	WRITE_ONCE(peer->answered, false);
	query = addr_resolve(&route, NEIGHBOUR_TIMEOUT_MS, peer_query_ready, peer);
	if (!query) {
		peer_route_found(peer, &route);
	} else if (IS_ERR(query)) {
		peer_fail(peer, PTR_ERR(query) == -ENOMEM ? IBCM_DROP_NO_MEMORY :
							    IBCM_DROP_UNREACHABLE);
	} else {
		peer->query = query;
		ibcm_peer_get(peer);
	}
}

/* Takes the query's result if it has one. With @give_up, the query ends either way. */
static void peer_finish_query(struct ibcm_peer *peer, bool give_up)
{
	bool asked = addr_is_solicited(peer->query);
	struct addr_route route;
	int err = -ECANCELED;

	WRITE_ONCE(peer->hop_asked, asked);

	/* Pairs with peer_query_ready(). */
	if (smp_load_acquire(&peer->answered))
		err = addr_finish(peer->query, &route);
	else if (give_up)
		addr_cancel(peer->query);
	else
		return;

	peer->query = NULL;
	if (err)
		peer_fail(peer, IBCM_DROP_UNREACHABLE);
	else
		peer_route_found(peer, &route);
	WRITE_ONCE(peer->hop_silent, asked && err == -ETIMEDOUT);
	WRITE_ONCE(peer->hop_asked, false);
	ibcm_peer_put(peer);
}

static bool peer_handle_is_spent(struct ibcm_peer *peer)
{
	guard(ibcm_lock)(&peer->lock);
	return peer->handle &&
	       (!ibcm_handle_current(peer) || time_after_eq(jiffies, peer->handle->expires));
}

/* Whoever adds a message or a request after this has looked kicks the peer again. */
static bool peer_needs_handle(struct ibcm_peer *peer)
{
	guard(ibcm_lock)(&peer->lock);
	return !peer->handle && (peer->outbox.count || peer->nr_parked);
}

void ibcm_peer_work(struct work_struct *work)
{
	struct ibcm_peer *peer = container_of(to_delayed_work(work), struct ibcm_peer, work);
	bool gone = READ_ONCE(peer->port->dev->gone);
	/* Reclaim may be waiting for storage that cannot reconnect without this handle. */
	unsigned int noio = memalloc_noio_save();

	if (peer_handle_is_spent(peer))
		peer_forget_way(peer);
	if (!peer->query && peer_needs_handle(peer))
		peer_find_way(peer);
	if (peer->query)
		peer_finish_query(peer, gone);

	if (peer->handle) {
		ibcm_peer_unpark(peer, &peer->handle->hop);
		ibcm_peer_flush(peer);
		if (gone)
			peer_forget_way(peer);
		else
			peer_kick_at(peer, peer->handle->expires);
	}

	memalloc_noio_restore(noio);
	ibcm_peer_put(peer);
}

/* A failover is rare and a handle is cheap to replace, so any one outdates them all. */
static int handles_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	if (event == NETDEV_BONDING_FAILOVER)
		atomic_inc(&bond_failovers);
	return NOTIFY_DONE;
}

static struct notifier_block handles_notifier = {
	.notifier_call = handles_netdev_event,
};

int ibcm_handles_init(void)
{
	int err;

	peer_queue = alloc_workqueue("ib_cm_peers", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE);
	if (!peer_queue)
		return -ENOMEM;
	err = register_netdevice_notifier(&handles_notifier);
	if (err)
		destroy_workqueue(peer_queue);
	return err;
}

void ibcm_handles_exit(void)
{
	unregister_netdevice_notifier(&handles_notifier);
	destroy_workqueue(peer_queue);
}
