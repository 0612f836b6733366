// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Hops: the neighbours that queries wait for and that watches observe.
 *
 * A hop holds neither the kernel's neighbour entry nor its interface. It finds
 * them by key when it needs them, so both may come and go meanwhile.
 *
 * Lock order: the neighbour table's lock (held around some notifications), then
 * a hop's lock, then a neighbour's lock. So no neighbour may be created or
 * solicited under a hop's lock.
 */

#include <linux/etherdevice.h>
#include <linux/rhashtable.h>
#include <net/arp.h>
#include <net/ipv6_stubs.h>
#include <net/neighbour.h>
#include <net/netevent.h>

#include "resolver.h"

/* How soon a failed or deleted neighbour, or a lost interface, is noticed. */
#define HOP_RETRY_INTERVAL (HZ / 2)

struct addr_hop {
	struct rhash_head node;
	struct addr_hop_key key;
	struct rcu_head rcu;

	spinlock_t lock;		/* guards the rest; held around callbacks */
	unsigned int users;		/* queries and watches; 0 once unhashed */
	struct list_head queries;
	struct timer_list retry;	/* runs while there are queries */
	struct list_head watches;
	u8 expected[ETH_ALEN];		/* by every watch; zero if they differ */
};

static const struct rhashtable_params hop_params = {
	.head_offset = offsetof(struct addr_hop, node),
	.key_offset = offsetof(struct addr_hop, key),
	.key_len = sizeof(struct addr_hop_key),
	.automatic_shrinking = true,
};

static struct rhashtable hops;

/* An update makes the state valid before it stores the address, hence the lock. */
static bool hop_read_neighbour(struct neighbour *neigh, u8 lladdr[MAX_ADDR_LEN])
{
	bool valid;

	read_lock_bh(&neigh->lock);
	valid = !neigh->dead && (neigh->nud_state & NUD_VALID);
	if (valid)
		memcpy_and_pad(lladdr, MAX_ADDR_LEN, neigh->ha, neigh->dev->addr_len, 0);
	read_unlock_bh(&neigh->lock);
	return valid;
}

/*
 * Gives a neighbour's link address, or solicits it and returns -EAGAIN, or
 * returns -ENODEV if its interface is gone. A stale address serves, but gets
 * verified: RDMA traffic bypasses the stack, so nothing else would do that.
 */
int addr_hop_probe(const struct addr_hop_key *key, u8 lladdr[MAX_ADDR_LEN])
{
	struct neigh_table *table = &arp_tbl;
	struct net_device *netdev;
	struct neighbour *neigh;

	if (IS_ENABLED(CONFIG_IPV6) && key->family == AF_INET6)
		table = ipv6_stub->nd_tbl;

	guard(rcu)();
	netdev = dev_get_by_index_rcu(key->net, key->ifindex);
	if (!netdev)
		return -ENODEV;
	if (!(READ_ONCE(netdev->flags) & IFF_UP))
		return -EAGAIN;

	neigh = __neigh_lookup_noref(table, &key->v6, netdev) ?:
		__neigh_create(table, &key->v6, netdev, false);
	/* A full table, or want of memory, may pass before the deadline. */
	if (IS_ERR(neigh))
		return -EAGAIN;

	neigh_event_send(neigh, NULL);
	return hop_read_neighbour(neigh, lladdr) ? 0 : -EAGAIN;
}

static void hop_complete(struct addr_query *query, int status)
{
	lockdep_assert_held(&query->hop->lock);

	list_del_init(&query->node);
	query->status = status;
	query->ready(query->context);
}

static void hop_complete_all(struct addr_hop *hop, int status, const u8 *lladdr)
{
	struct addr_query *query, *next;

	list_for_each_entry_safe(query, next, &hop->queries, node) {
		if (!status)
			memcpy(query->route.link.dst_dev_addr, lladdr, MAX_ADDR_LEN);
		hop_complete(query, status);
	}
}

/* Probes on behalf of the queries, and sees that this recurs while any waits. */
static void hop_poll(struct addr_hop *hop)
{
	u8 lladdr[MAX_ADDR_LEN];
	int status;

	status = addr_hop_probe(&hop->key, lladdr);

	spin_lock_bh(&hop->lock);
	if (status != -EAGAIN)
		hop_complete_all(hop, status, lladdr);
	else if (!list_empty(&hop->queries) && !timer_pending(&hop->retry))
		mod_timer(&hop->retry, jiffies + HOP_RETRY_INTERVAL);
	spin_unlock_bh(&hop->lock);
}

/* The users pin the namespace, and the last one waits for this to return. */
static void hop_retry(struct timer_list *timer)
{
	hop_poll(container_of(timer, struct addr_hop, retry));
}

static struct addr_hop *hop_alloc(const struct addr_hop_key *key)
{
	struct addr_hop *hop = kzalloc(sizeof(*hop), GFP_KERNEL_ACCOUNT);

	if (!hop)
		return NULL;
	hop->key = *key;
	spin_lock_init(&hop->lock);
	hop->users = 1;
	INIT_LIST_HEAD(&hop->queries);
	timer_setup(&hop->retry, hop_retry, 0);
	INIT_LIST_HEAD(&hop->watches);
	return hop;
}

static struct addr_hop *hop_get_existing(const struct addr_hop_key *key)
{
	struct addr_hop *hop;
	bool hashed;

	guard(rcu)();
	hop = rhashtable_lookup(&hops, key, hop_params);
	if (!hop)
		return NULL;

	spin_lock_bh(&hop->lock);
	hashed = hop->users;
	if (hashed)
		hop->users++;
	spin_unlock_bh(&hop->lock);
	return hashed ? hop : NULL;
}

static struct addr_hop *hop_get(const struct addr_hop_key *key)
{
	struct addr_hop *hop;
	int err;

	do {
		hop = hop_get_existing(key);
		if (hop)
			return hop;

		hop = hop_alloc(key);
		if (!hop)
			return NULL;
		err = rhashtable_lookup_insert_fast(&hops, &hop->node, hop_params);
		if (!err)
			return hop;
		kfree(hop);
	} while (err == -EEXIST);

	return NULL;
}

/* Takes a query or a watch off @hop, after any callback, and drops its use. */
static void hop_leave(struct addr_hop *hop, struct list_head *member)
{
	bool last;

	spin_lock_bh(&hop->lock);
	list_del(member);
	last = !--hop->users;
	if (last)
		rhashtable_remove_fast(&hops, &hop->node, hop_params);
	spin_unlock_bh(&hop->lock);

	if (last) {
		timer_delete_sync(&hop->retry);
		kfree_rcu(hop, rcu);
	}
}

static void hop_query_expired(struct timer_list *timer)
{
	struct addr_query *query = container_of(timer, struct addr_query, deadline);

	spin_lock(&query->hop->lock);
	if (!list_empty(&query->node))
		hop_complete(query, -ETIMEDOUT);
	spin_unlock(&query->hop->lock);
}

int addr_hop_wait(struct addr_query *query, const struct addr_hop_key *key,
		  unsigned int timeout_ms)
{
	struct addr_hop *hop = hop_get(key);

	if (!hop)
		return -ENOMEM;
	query->hop = hop;

	spin_lock_bh(&hop->lock);
	list_add_tail(&query->node, &hop->queries);
	spin_unlock_bh(&hop->lock);

	/* The answer may have come before the query was there to hear it. */
	hop_poll(hop);

	timer_setup(&query->deadline, hop_query_expired, 0);
	mod_timer(&query->deadline, jiffies + msecs_to_jiffies(timeout_ms));
	return 0;
}

void addr_hop_stop_waiting(struct addr_query *query)
{
	timer_delete_sync(&query->deadline);
	hop_leave(query->hop, &query->node);
}

int addr_watch_start(struct addr_watch *watch, const union saddr *dst,
		     const struct rdma_dev_addr *link,
		     void (*moved)(struct addr_watch *watch))
{
	struct addr_hop_key key = {
		.net = link->net,
		.ifindex = link->bound_dev_if,
		.family = dst->family,
		.v6 = {},
	};
	struct addr_hop *hop;

	addr_watch_stop(watch);
	if (link->dev_type != ARPHRD_ETHER)
		return 0;
	if (dst->family == AF_INET)
		key.v4 = dst->in.sin_addr.s_addr;
	else if (dst->family == AF_INET6)
		key.v6 = dst->in6.sin6_addr;
	else
		return 0;

	hop = hop_get(&key);
	if (!hop)
		return -ENOMEM;
	watch->hop = hop;
	watch->moved = moved;
	ether_addr_copy(watch->lladdr, link->dst_dev_addr);

	spin_lock_bh(&hop->lock);
	if (list_empty(&hop->watches))
		ether_addr_copy(hop->expected, watch->lladdr);
	else if (!ether_addr_equal(hop->expected, watch->lladdr))
		eth_zero_addr(hop->expected);
	list_add_tail(&watch->node, &hop->watches);
	spin_unlock_bh(&hop->lock);
	return 0;
}

void addr_watch_stop(struct addr_watch *watch)
{
	if (!watch->hop)
		return;
	hop_leave(watch->hop, &watch->node);
	watch->hop = NULL;
}

static void hop_tell_watches(struct addr_hop *hop, const u8 *lladdr)
{
	struct addr_watch *watch;

	lockdep_assert_held(&hop->lock);

	/* Most updates only change the neighbour's state. */
	if (ether_addr_equal(hop->expected, lladdr))
		return;

	ether_addr_copy(hop->expected, lladdr);
	list_for_each_entry(watch, &hop->watches, node) {
		if (ether_addr_equal(watch->lladdr, lladdr))
			continue;
		eth_zero_addr(hop->expected);
		watch->moved(watch);
	}
}

static int hop_netevent(struct notifier_block *block, unsigned long event, void *data)
{
	u8 lladdr[MAX_ADDR_LEN] __aligned(2);
	struct neighbour *neigh = data;
	struct addr_hop_key key = {};
	struct addr_hop *hop;

	if (event != NETEVENT_NEIGH_UPDATE || neigh->tbl->key_len > sizeof(key.v6))
		return NOTIFY_DONE;

	guard(rcu)();
	key.net = dev_net(neigh->dev);
	key.ifindex = neigh->dev->ifindex;
	key.family = neigh->tbl->family;
	memcpy(&key.v6, neigh->primary_key, neigh->tbl->key_len);
	hop = rhashtable_lookup(&hops, &key, hop_params);
	if (!hop)
		return NOTIFY_DONE;

	spin_lock_bh(&hop->lock);
	if (hop_read_neighbour(neigh, lladdr)) {
		hop_complete_all(hop, 0, lladdr);
		hop_tell_watches(hop, lladdr);
	}
	spin_unlock_bh(&hop->lock);
	return NOTIFY_OK;
}

static struct notifier_block hop_notifier = {
	.notifier_call = hop_netevent,
};

int addr_hop_init(void)
{
	int err;

	err = rhashtable_init(&hops, &hop_params);
	if (err)
		return err;
	err = register_netevent_notifier(&hop_notifier);
	if (err)
		rhashtable_destroy(&hops);
	return err;
}

void addr_hop_exit(void)
{
	unregister_netevent_notifier(&hop_notifier);
	WARN_ON(atomic_read(&hops.nelems));
	rhashtable_destroy(&hops);
}
