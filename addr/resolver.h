/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the files of the resolver share. Each calls only those listed before it. */
#ifndef HAWSER_ADDR_RESOLVER_H
#define HAWSER_ADDR_RESOLVER_H

#include <linux/timer.h>
#include <hawser/addr.h>

struct addr_tenant;
struct neigh_table;
struct workqueue_struct;

/*
 * Names a neighbour without holding its entry or its interface. Keys are hashed
 * as bytes, so the rest of @v6 must be zero when @v4 is used.
 */
struct addr_hop_key {
	struct net *net;
	int ifindex;
	int family;
	union {
		__be32 v4;
		struct in6_addr v6;
	};
};

/**
 * struct addr_solicit - a query's place in the queue for soliciting its next hop
 * @key: the neighbour to solicit
 * @tenant: whose queue it uses; NULL once it has been stopped
 * @node: the entry in that queue; empty while it is not queued
 * @server: while a thread is starting its turn, that thread's pointer to it
 * @fresh: it has not had a turn yet
 *
 * All but @key are guarded by the lock of the neighbour table's budget.
 */
struct addr_solicit {
	const struct addr_hop_key *key;
	struct addr_tenant *tenant;
	struct list_head node;
	struct addr_solicit **server;
	bool fresh;
};

/**
 * struct addr_query - a route that lacks only the next hop's link address
 * @route: the route so far
 * @status: 0 or an errno; valid once @ready has been called
 * @ready: tells the caller of addr_resolve(), once
 * @context: the argument of @ready
 * @hop: the neighbour that it waits for, or NULL if it waits for ib_core
 * @node: the entry in a list of @hop until it is ready, under that hop's lock
 * @solicit: its place in the queue for soliciting @hop
 * @timer: fires at the next retry or at @deadline, whichever comes first
 * @deadline: when it times out, in jiffies
 * @backoff: the jiffies from one retry to the next
 * @solicited: the kernel has been seen asking for the neighbour
 */
struct addr_query {
	struct addr_route route;
	int status;
	void (*ready)(void *context);
	void *context;
	struct addr_hop *hop;
	struct list_head node;
	struct addr_solicit solicit;
	struct timer_list timer;
	unsigned long deadline;
	unsigned long backoff;
	bool solicited;
};

enum addr_reach {
	ADDR_REACH_LOCAL,
	ADDR_REACH_ON_LINK,
	ADDR_REACH_GATEWAY,
};

/* Where a route leads first. @key means nothing if the destination is local. */
struct addr_next_hop {
	enum addr_reach reach;
	struct addr_hop_key key;
};

static inline void addr_hop_address(const struct addr_hop_key *key, union saddr *addr)
{
	memset(addr, 0, sizeof(*addr));
	addr->family = key->family;
	if (key->family == AF_INET)
		addr->in.sin_addr.s_addr = key->v4;
	else
		addr->in6.sin6_addr = key->v6;
}

/* link.c */
bool addr_link_matches_rcu(const struct net_device *netdev, int bound_dev_if);
struct net_device *addr_link_find_rcu(struct net *net, const union saddr *addr, int bound_dev_if);

/* route.c */
int addr_route_lookup(struct addr_route *route, struct addr_next_hop *next);
struct net_device *addr_route_preferred_rcu(const struct addr_route *route, struct net_device *own);

/* firewall.c */
int addr_firewall_blame_rcu(const struct addr_route *route, u8 protocol, struct addr_fault *fault);

/* solicit.c */
struct neigh_table *addr_neigh_table(int family);
int addr_solicit_prepare(struct addr_solicit *solicit, const struct addr_hop_key *key,
			 const void *caller);
void addr_solicit_now(struct addr_solicit *solicit);
void addr_solicit_later(struct addr_solicit *solicit);
void addr_solicit_stop(struct addr_solicit *solicit);
int addr_solicit_init(struct workqueue_struct *wq);
void addr_solicit_exit(void);

/* hop.c */
int addr_hop_lookup(const struct addr_hop_key *key, u8 lladdr[MAX_ADDR_LEN]);
int addr_hop_wait(struct addr_query *query, const struct addr_hop_key *key,
		  unsigned int timeout_ms);
void addr_hop_stop_waiting(struct addr_query *query);
int addr_hop_init(void);
void addr_hop_exit(void);

#endif /* HAWSER_ADDR_RESOLVER_H */
