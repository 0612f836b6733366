/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the files of the resolver share. */
#ifndef HAWSER_ADDR_RESOLVER_H
#define HAWSER_ADDR_RESOLVER_H

#include <linux/timer.h>
#include <hawser/addr.h>

/* Names a neighbour without holding it or its interface. Hashed as bytes. */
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
 * struct addr_query - a route that lacks only the next hop's link address
 * @route: the answer so far
 * @status: valid once @ready has been called
 * @ready: tells the owner, once
 * @context: the argument of @ready
 * @hop: the neighbour that it waits for; NULL if ib_core does the waiting
 * @node: among the queries of @hop until it is ready, under the lock of @hop
 * @deadline: fails it, while it has a @hop
 */
struct addr_query {
	struct addr_route route;
	int status;
	void (*ready)(void *context);
	void *context;
	struct addr_hop *hop;
	struct list_head node;
	struct timer_list deadline;
};

enum addr_reach {
	ADDR_REACH_LOCAL,
	ADDR_REACH_ON_LINK,
	ADDR_REACH_GATEWAY,
};

struct addr_next_hop {
	enum addr_reach reach;
	struct addr_hop_key key;
};

bool addr_link_is_within_rcu(const struct net_device *netdev, int within);
bool addr_link_has_rcu(struct net_device *netdev, const union saddr *addr);
struct net_device *addr_link_owner_rcu(struct net *net, const union saddr *addr, int within);

int addr_route_lookup(struct addr_route *route, struct addr_next_hop *next);

int addr_hop_init(void);
void addr_hop_exit(void);
int addr_hop_probe(const struct addr_hop_key *key, u8 lladdr[MAX_ADDR_LEN]);
int addr_hop_wait(struct addr_query *query, const struct addr_hop_key *key,
		  unsigned int timeout_ms);
void addr_hop_stop_waiting(struct addr_query *query);

int addr_ib_gateway_init(void);
void addr_ib_gateway_exit(void);
struct addr_query *addr_ib_gateway_ask(const struct addr_route *route,
				       unsigned int timeout_ms,
				       void (*ready)(void *context),
				       void *context);
void addr_ib_gateway_abandon(struct addr_query *query);

#endif /* HAWSER_ADDR_RESOLVER_H */
