/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The inside of a peer, for the files that send to one without an id. */
#ifndef IBCM_PEER_H
#define IBCM_PEER_H

#include <hawser/addr.h>

#include "ibcm.h"
#include "outbox.h"

/* All that makes two address vectors need different handles. Compared as bytes. */
struct ibcm_peer_key {
	union ib_gid dgid;
	const struct ib_gid_attr *sgid;
	u32 dlid;
	u32 flow_label;
	u32 port_num;
	u8 sl;
	u8 static_rate;
	u8 traffic_class;
	u8 hop_limit;
	u8 path_bits;
	bool make_grd;
};

/**
 * struct ibcm_handle - an address handle, which outlives the sends that use it
 * @ah: the driver's
 * @peer: where it leads, with a reference
 * @refs: see "Who frees" in ibcm.h
 * @failovers: how many bond failovers there had been when it was made
 * @net: the namespace whose IPv4 routes it was made from, or NULL; valid while it is current
 * @routes: the generation of those routes then
 * @expires: when its peer stops using it, in jiffies
 * @hop: on RoCE, the next hop that it was made for
 * @work: destroys it, which can be a firmware command
 */
struct ibcm_handle {
	struct ib_ah *ah;
	struct ibcm_peer *peer;
	refcount_t refs;
	int failovers;
	struct net *net;
	int routes;
	unsigned long expires;
	struct ibcm_next_hop hop;
	struct work_struct work;
};

/**
 * struct ibcm_peer - the way from one RDMA port to one remote port
 * @node: in the device's peers, under the device's lock
 * @key: its place there
 * @port: the local RDMA port
 * @av: the address vector, with a reference to the source GID; constant
 * @refs: see "Who frees" in ibcm.h; the last is dropped under the device's lock
 * @flow_label: on RoCE, that of the latest user, for the next handle
 * @send_status: how the last send ended
 * @moved: the next hop has changed its address since @handle was made
 * @answered: @query is ready
 * @hop_asked: @query's neighbour has been solicited, and has yet to answer
 * @hop_silent: the last lookup got as far, and then timed out
 * @link_failed: the local link has been seen down since the latest lookup began
 * @probes_paid_ns: as the device's, and under its lock
 * @lock: guards the fields from here to @nr_parked
 * @handle: the current address handle, or NULL; only @work changes it
 * @outbox: the messages that are not yet posted
 * @posted: how many messages the MAD layer has
 * @sent: how many it has sent; this wraps
 * @parked: new ids whose requests wait for the next hop's address
 * @nr_parked: how many there are
 * @work: makes and drops @handle; the remaining fields are its own
 * @net: the source GID's namespace, pinned while there is a @query or a @watch
 * @routes: the generation of its IPv4 routes before the lookup
 * @query: waits for the next hop
 * @gateway: the next hop, if that is not the peer itself
 * @watch: sets @moved
 */
struct ibcm_peer {
	struct rb_node node;
	struct ibcm_peer_key key;
	struct ibcm_port *port;
	struct rdma_ah_attr av;
	refcount_t refs;
	u32 flow_label;
	enum ib_wc_status send_status;
	bool moved;
	bool answered;
	bool hop_asked;
	bool hop_silent;
	bool link_failed;
	u64 probes_paid_ns;

	spinlock_t lock;	/* see above */
	struct ibcm_handle *handle;
	struct ibcm_outbox outbox;
	unsigned int posted;
	u32 sent;
	struct list_head parked;
	unsigned int nr_parked;

	struct delayed_work work;
	struct net *net;
	int routes;
	struct addr_query *query;
	union saddr gateway;
	struct addr_watch watch;
};

/* peer.c */
void ibcm_peer_discard(struct ibcm_peer *peer, enum ibcm_drop reason);
void ibcm_peer_unpark(struct ibcm_peer *peer, const struct ibcm_next_hop *hop);
bool ibcm_peer_link_is_up(const struct ibcm_peer *peer);
u32 ibcm_peer_mark(struct ibcm_peer *peer);
bool ibcm_peer_has_sent(struct ibcm_peer *peer, u32 mark);

/* handle.c */
void ibcm_peer_work(struct work_struct *work);
void ibcm_peer_kick(struct ibcm_peer *peer);
bool ibcm_peer_has_route(const struct ibcm_peer *peer);
struct ibcm_handle *ibcm_handle_current(struct ibcm_peer *peer);
void ibcm_handle_put(struct ibcm_handle *handle);

/* Whether the next hop is being looked up. */
static inline bool ibcm_peer_awaits_hop(const struct ibcm_peer *peer)
{
	/* The peer's work may change this at any time; the pointer is not followed. */
	return data_race(peer->query);
}

/* Whether the route that a current handle was made for is sure to exist still. */
static inline bool ibcm_handle_is_routed(const struct ibcm_handle *handle)
{
	return handle->net && handle->routes == rt_genid_ipv4(handle->net);
}

#endif /* IBCM_PEER_H */
