// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Peers, and the queue of messages for each.
 *
 * Sending has two steps. An id queues its message under its own lock, which
 * fixes the order, and flushes the peer after unlocking. Each peer may have only
 * a few sends posted, so a burst to one host waits here, and not in the MAD
 * layer's one list in front of every other host's messages.
 *
 * No send has a timeout in the MAD layer, and no completion refers to an id. A
 * message that is dropped here or fails there is as one lost on the wire: its
 * id repeats it, or the peer repeats the question.
 */
#include <linux/etherdevice.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <net/sch_generic.h>

#include "peer.h"
#include "trace.h"

/* Documentation/ib-cm.rst states these limits. */
#define MAX_PEERS		65536	/* of a device */
#define MAX_POSTED		16	/* of a peer, as are the next three */
#define MAX_QUEUED		16384
#define MAX_QUEUED_OPTIONAL	1024	/* beyond it, only first sends are queued */
#define MAX_PARKED		1024
#define MAX_PARKED_ON_DEVICE	16384	/* beyond it, only a peer's first request is parked */

static void peer_key_init(struct ibcm_peer_key *key, const struct rdma_ah_attr *av)
{
	memset(key, 0, sizeof(*key));
	key->port_num = rdma_ah_get_port_num(av);
	key->dlid = rdma_ah_get_dlid(av);
	key->sl = rdma_ah_get_sl(av);
	key->static_rate = rdma_ah_get_static_rate(av);
	key->path_bits = rdma_ah_get_path_bits(av);
	key->make_grd = rdma_ah_get_make_grd(av);
	if (!(rdma_ah_get_ah_flags(av) & IB_AH_GRH))
		return;

	key->sgid = av->grh.sgid_attr;
	key->dgid = av->grh.dgid;
	key->traffic_class = av->grh.traffic_class;
	key->hop_limit = av->grh.hop_limit;
	/* On RoCE each connection has its own flow label, so no handle would be shared. */
	if (av->type != RDMA_AH_ATTR_TYPE_ROCE)
		key->flow_label = av->grh.flow_label;
}

static int peer_compare(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct ibcm_peer, node)->key,
		      sizeof(struct ibcm_peer_key));
}

static int peer_compare_nodes(struct rb_node *new, const struct rb_node *node)
{
	return peer_compare(&rb_entry(new, struct ibcm_peer, node)->key, node);
}

struct ibcm_peer *ibcm_peer_get(struct ibcm_peer *peer)
{
	refcount_inc(&peer->refs);
	return peer;
}

static struct ibcm_peer *peer_get_at(struct rb_node *node)
{
	return node ? ibcm_peer_get(rb_entry(node, struct ibcm_peer, node)) : NULL;
}

/* Adds @new, and returns it, or the peer that another thread has added meanwhile. */
static struct ibcm_peer *peer_add(struct ibcm_device *dev, struct ibcm_peer *new,
				  const struct rdma_ah_attr *av, bool limited)
{
	struct rb_node *old;

	guard(ibcm_lock)(&dev->lock);
	if (dev->gone)
		return ERR_PTR(-ENODEV);
	if (limited && dev->nr_peers >= MAX_PEERS)
		return ERR_PTR(-ENOBUFS);

	old = rb_find_add(&new->node, &dev->peers, peer_compare_nodes);
	if (old)
		return peer_get_at(old);

	rdma_copy_ah_attr(&new->av, av);
	dev->nr_peers++;
	return new;
}

static struct ibcm_peer *peer_create(struct ibcm_device *dev, const struct rdma_ah_attr *av,
				     gfp_t gfp)
{
	struct ibcm_peer *new = kzalloc(sizeof(*new), gfp), *peer;

	if (!new)
		return ERR_PTR(-ENOMEM);
	peer_key_init(&new->key, av);
	new->port = &dev->ports[rdma_ah_get_port_num(av)];
	refcount_set(&new->refs, 1);
	spin_lock_init(&new->lock);
	INIT_LIST_HEAD(&new->parked);
	INIT_DELAYED_WORK(&new->work, ibcm_peer_work);

	/* Only our own requests may sleep, and what others send must not shut those out. */
	peer = peer_add(dev, new, av, !gfpflags_allow_blocking(gfp));
	if (peer != new)
		kfree(new);
	return peer;
}

/* The peer that @av leads to, with a reference; or -ENOMEM, -ENOBUFS or -ENODEV. */
struct ibcm_peer *ibcm_peer_find(struct ibcm_device *dev, const struct rdma_ah_attr *av,
				 gfp_t gfp)
{
	struct ibcm_peer_key key;
	struct ibcm_peer *peer;
	unsigned long flags;

	peer_key_init(&key, av);
	spin_lock_irqsave(&dev->lock, flags);
	peer = dev->gone ? ERR_PTR(-ENODEV) : peer_get_at(rb_find(&key, &dev->peers, peer_compare));
	spin_unlock_irqrestore(&dev->lock, flags);

	if (!peer)
		peer = peer_create(dev, av, gfp);
	if (!IS_ERR(peer))
		WRITE_ONCE(peer->flow_label, av->grh.flow_label);
	return peer;
}

/* Takes NULL. Whoever queues or parks on a peer flushes it first, so the last put finds it idle. */
void ibcm_peer_put(struct ibcm_peer *peer)
{
	struct ibcm_device *dev;

	if (!peer || refcount_dec_not_one(&peer->refs))
		return;

	dev = peer->port->dev;
	guard(ibcm_lock)(&dev->lock);
	if (!refcount_dec_and_test(&peer->refs))
		return;

	rb_erase(&peer->node, &dev->peers);
	/* The GID goes first: without peers, the device's removal is free to finish. */
	rdma_destroy_ah_attr(&peer->av);
	if (!--dev->nr_peers && dev->gone) {
		/* Pairs with the barrier in wait_var_event(). */
		smp_mb();
		wake_up_var(&dev->nr_peers);
	}
	kfree(peer);
}

static void peer_count_drop(struct ibcm_peer *peer, const union ibcm_mad *mad,
			    enum ibcm_drop reason)
{
	ibcm_count_drop(peer->port, mad, &peer->key.dgid, peer->key.dlid, reason);
}

/* A RoCE GID is deleted with its IP address, and nothing can be sent from it again. */
static bool peer_has_source(const struct ibcm_peer *peer)
{
	if (peer->port->link != IBCM_LINK_ROCE)
		return true;

	guard(rcu)();
	return !IS_ERR(rdma_read_gid_attr_ndev_rcu(peer->key.sgid));
}

/* The queue of an interface is put back only some time after its carrier. */
static bool netdev_takes_packets(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev) && !qdisc_tx_is_noop(netdev);
}

/* A device may report a send as done even though its link is down. Any context. */
bool ibcm_peer_link_is_up(const struct ibcm_peer *peer)
{
	struct ibcm_port *port = peer->port;
	struct net_device *netdev;
	enum ib_port_state state;

	if (port->link != IBCM_LINK_ROCE)
		return !ib_get_cached_port_state(port->dev->ib, port->num, &state) &&
		       state == IB_PORT_ACTIVE;

	guard(rcu)();
	netdev = rdma_read_gid_attr_ndev_rcu(peer->key.sgid);
	return !IS_ERR(netdev) && netdev_takes_packets(netdev);
}

/* One packet that its interface refuses stops rxe's QP 1 for good. Its own do not get that far. */
static bool peer_would_stop_port(const struct ibcm_peer *peer, const struct ibcm_handle *handle)
{
	struct net_device *netdev;

	if (!peer->port->routes_itself)
		return false;

	guard(rcu)();
	netdev = rdma_read_gid_attr_ndev_rcu(peer->key.sgid);
	return IS_ERR(netdev) || (!netdev_takes_packets(netdev) &&
				  !ether_addr_equal_unaligned(handle->hop.dmac, netdev->dev_addr));
}

/**
 * ibcm_peer_queue() - queue a copy of a message; ibcm_peer_flush() must follow
 * @peer: where it goes
 * @mad: the message
 * @qpn: the QP of the peer's connection manager
 * @pkey_index: the partition that it travels in
 * @urgency: decides how long a queue it may join, and how it is counted
 *
 * Context: Any.
 * Return: 0; -EINVAL if the source GID has been deleted; or -ENOMEM or -ENOBUFS,
 * which may pass.
 */
int ibcm_peer_queue(struct ibcm_peer *peer, const union ibcm_mad *mad, u32 qpn, u16 pkey_index,
		    enum ibcm_urgency urgency)
{
	unsigned int limit = urgency == IBCM_FIRST ? MAX_QUEUED : MAX_QUEUED_OPTIONAL;
	struct ib_mad_send_buf *buf;

	if (!peer_has_source(peer)) {
		peer_count_drop(peer, mad, IBCM_DROP_UNREACHABLE);
		return -EINVAL;
	}
	if (READ_ONCE(peer->outbox.count) >= limit) {
		peer_count_drop(peer, mad, IBCM_DROP_OVERFLOW);
		return -ENOBUFS;
	}

	buf = ib_create_send_mad(peer->port->agent, qpn, pkey_index, 0, IB_MGMT_MAD_HDR,
				 IB_MGMT_MAD_DATA, IBCM_GFP_NOWAIT, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf)) {
		peer_count_drop(peer, mad, IBCM_DROP_NO_MEMORY);
		return -ENOMEM;
	}
	memcpy(buf->mad, mad, sizeof(*mad));

	ibcm_count(peer->port, IBCM_TX_MSGS, ibcm_kind_of(mad));
	if (urgency == IBCM_REPEAT)
		ibcm_count(peer->port, IBCM_TX_RETRIES, ibcm_kind_of(mad));

	guard(ibcm_lock)(&peer->lock);
	ibcm_outbox_add(&peer->outbox, buf, urgency == IBCM_REPEAT);
	return 0;
}

/* Drops every message that is not yet posted. */
void ibcm_peer_discard(struct ibcm_peer *peer, enum ibcm_drop reason)
{
	struct ib_mad_send_buf *buf, *next;
	unsigned long flags;

	spin_lock_irqsave(&peer->lock, flags);
	next = ibcm_outbox_take_all(&peer->outbox);
	spin_unlock_irqrestore(&peer->lock, flags);

	while ((buf = next)) {
		next = buf->context[0];
		peer_count_drop(peer, buf->mad, reason);
		ib_free_send_mad(buf);
	}
}

static noinline void peer_capture(const struct ibcm_peer *peer, const union ibcm_mad *mad)
{
	const struct ibcm_peer_key *key = &peer->key;
	struct ibcm_sighting seen = {
		.port = peer->port, .mad = mad, .fate = HAWSER_MAD_SENT,
		.local = key->sgid ? &key->sgid->gid : NULL, .peer = &key->dgid, .lid = key->dlid,
	};

	ibcm_capture(&seen);
}

/* The completion takes the peer's lock first, so it cannot overtake the accounting. */
static void peer_post(struct ibcm_peer *peer, struct ibcm_handle *handle,
		      struct ib_mad_send_buf *buf)
{
	lockdep_assert_held(&peer->lock);

	if (peer_would_stop_port(peer, handle)) {
		peer_count_drop(peer, buf->mad, IBCM_DROP_UNREACHABLE);
		ib_free_send_mad(buf);
		return;
	}

	buf->ah = handle->ah;
	buf->context[1] = handle;
	trace_icm_mad_send(peer->port, buf->mad, &peer->key.dgid, peer->key.dlid, "");
	if (ibcm_is_captured())
		peer_capture(peer, buf->mad);
	if (ib_post_send_mad(buf, NULL)) {
		WRITE_ONCE(peer->send_status, IB_WC_GENERAL_ERR);
		peer_count_drop(peer, buf->mad, IBCM_DROP_SEND_FAILED);
		ib_free_send_mad(buf);
		return;
	}
	refcount_inc(&handle->refs);
	WRITE_ONCE(peer->posted, peer->posted + 1);
}

/* A device that is going gets the last messages of its consumers all at once. */
static bool peer_may_post(const struct ibcm_peer *peer)
{
	return READ_ONCE(peer->outbox.count) &&
	       (READ_ONCE(peer->posted) < MAX_POSTED || READ_ONCE(peer->port->dev->gone));
}

/* False, with nothing done, if the route has to be checked first. */
static bool peer_post_queued(struct ibcm_peer *peer, bool routed)
{
	struct ibcm_handle *handle;

	guard(ibcm_lock)(&peer->lock);
	handle = ibcm_handle_current(peer);
	if (!handle) {
		ibcm_peer_kick(peer);
		return true;
	}
	if (!routed && !ibcm_handle_is_routed(handle))
		return false;

	while (peer_may_post(peer))
		peer_post(peer, handle, ibcm_outbox_take(&peer->outbox));
	return true;
}

/* Posts what can be posted now; a completion or the peer's work posts the rest. Any context. */
void ibcm_peer_flush(struct ibcm_peer *peer)
{
	if (!peer_may_post(peer) || peer_post_queued(peer, !peer->port->routes_itself))
		return;

	/* The routing table cannot be asked with interrupts off. */
	if (irqs_disabled() || in_hardirq())
		ibcm_peer_kick(peer);
	else if (ibcm_peer_has_route(peer))
		peer_post_queued(peer, true);
	else
		ibcm_peer_discard(peer, IBCM_DROP_UNREACHABLE);
}

/* The MAD layer's send handler. It runs once for each posted send, even a flushed one. */
void ibcm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ibcm_handle *handle = wc->send_buf->context[1];
	struct ibcm_peer *peer = handle->peer;

	scoped_guard(ibcm_lock, &peer->lock) {
		WRITE_ONCE(peer->posted, peer->posted - 1);
		peer->sent += wc->status == IB_WC_SUCCESS;
	}
	WRITE_ONCE(peer->send_status, wc->status);
	if (wc->status != IB_WC_SUCCESS)
		peer_count_drop(peer, wc->send_buf->mad, IBCM_DROP_SEND_FAILED);
	ib_free_send_mad(wc->send_buf);

	ibcm_peer_flush(peer);
	ibcm_handle_put(handle);
}

/* Marks the end of the messages that are on their way now, for ibcm_peer_has_sent(). */
u32 ibcm_peer_mark(struct ibcm_peer *peer)
{
	guard(ibcm_lock)(&peer->lock);
	return peer->sent + peer->posted + peer->outbox.count;
}

/* Whether the device has sent as many messages as were on their way at @mark. */
bool ibcm_peer_has_sent(struct ibcm_peer *peer, u32 mark)
{
	guard(ibcm_lock)(&peer->lock);
	return (s32)(peer->sent - mark) >= 0;
}

/* Why a message to @peer went unanswered: the device's error, if it is not sending. */
enum ib_wc_status ibcm_peer_send_status(const struct ibcm_peer *peer)
{
	return READ_ONCE(peer->send_status) ?: IB_WC_RESP_TIMEOUT_ERR;
}

/* Whether another request may wait for @peer's next hop. Only its RDMA port's thread adds any. */
bool ibcm_peer_has_room(struct ibcm_peer *peer)
{
	unsigned int on_device = atomic_read(&peer->port->dev->parked);
	unsigned int parked = READ_ONCE(peer->nr_parked);

	return !parked || (parked < MAX_PARKED && on_device < MAX_PARKED_ON_DEVICE);
}

/*
 * Calls ibcm_request_resolved() for @child, now or when the next hop is known,
 * or ibcm_request_refuse() if there is none. A RoCE path must have the next
 * hop's address before a consumer sees it.
 */
void ibcm_peer_resolve_for(struct ibcm_peer *peer, struct ibcm_id *child)
{
	struct ibcm_handle *handle;
	struct ibcm_next_hop hop;
	unsigned long flags;

	if (peer->port->link != IBCM_LINK_ROCE) {
		ibcm_request_resolved(child, NULL);
		return;
	}

	spin_lock_irqsave(&peer->lock, flags);
	handle = peer->nr_parked ? NULL : ibcm_handle_current(peer);
	if (handle) {
		hop = handle->hop;
	} else {
		list_add_tail(&child->queue_node, &peer->parked);
		WRITE_ONCE(peer->nr_parked, peer->nr_parked + 1);
		atomic_inc(&peer->port->dev->parked);
		ibcm_peer_kick(peer);
	}
	spin_unlock_irqrestore(&peer->lock, flags);

	if (handle)
		ibcm_request_resolved(child, &hop);
}

/* Passes on the parked requests, in order; or, if @hop is NULL, drops them. */
void ibcm_peer_unpark(struct ibcm_peer *peer, const struct ibcm_next_hop *hop)
{
	struct ibcm_id *child, *next;
	LIST_HEAD(parked);

	scoped_guard(ibcm_lock, &peer->lock) {
		list_splice_init(&peer->parked, &parked);
		atomic_sub(peer->nr_parked, &peer->port->dev->parked);
		WRITE_ONCE(peer->nr_parked, 0);
	}

	list_for_each_entry_safe(child, next, &parked, queue_node) {
		if (hop)
			ibcm_request_resolved(child, hop);
		else
			ibcm_request_refuse(child, IBCM_DROP_UNREACHABLE);
	}
}

static struct ibcm_peer *peer_get_next(struct ibcm_device *dev, struct ibcm_peer *peer)
{
	guard(ibcm_lock)(&dev->lock);
	return peer_get_at(peer ? rb_next(&peer->node) : rb_first(&dev->peers));
}

/*
 * For a device that is gone and has no ids left: lets the queued messages leave,
 * as far as their next hops are known, and waits until every peer is freed.
 */
void ibcm_peers_drain(struct ibcm_device *dev)
{
	struct ibcm_peer *peer, *next;

	for (peer = peer_get_next(dev, NULL); peer; peer = next) {
		ibcm_peer_kick(peer);
		next = peer_get_next(dev, peer);
		ibcm_peer_put(peer);
		cond_resched();
	}
	wait_var_event(&dev->nr_peers, !READ_ONCE(dev->nr_peers));
}
