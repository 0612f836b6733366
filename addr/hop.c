// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Hops: the neighbours that queries wait for and that watches observe.
 *
 * A hop holds neither the kernel's neighbour entry nor its interface. It finds
 * them by key when it needs them, so both may come and go meanwhile.
 *
 * Lock order: the neighbour table's lock (held around some notifications), then
 * a hop's lock, then a neighbour's lock or a budget's (see solicit.c). So no
 * neighbour may be created or solicited under a hop's lock.
 */

#include <linux/etherdevice.h>
#include <linux/refcount.h>
#include <linux/rhashtable.h>
#include <linux/workqueue.h>
#include <net/neighbour.h>
#include <net/netevent.h>

#include <hawser/memcg.h>

#include "resolver.h"

/* The time between a query's retries doubles from the first of these to the second. */
#define HOP_BACKOFF_MIN (HZ / 2)
#define HOP_BACKOFF_MAX (8 * HZ)

/*
 * One user can put any number of queries and watches on a hop that others use
 * too. So at most this many are visited in one hold of the hop's lock.
 */
#define HOP_BATCH 32

/**
 * struct addr_hop - a neighbour that has queries or watches
 * @node: the entry in the table of hops
 * @key: names the neighbour
 * @rcu: delays freeing for those who found the hop in the table
 * @users: counts the queries, the watches, and @work while it is queued
 * @work: visits what a notification had to leave in @answered and @unchecked
 * @lock: guards the rest, and is held around the callbacks of queries and watches
 * @waiting: the queries that have no answer yet
 * @answered: the queries that are still to be given @lladdr
 * @checked: the watches that have been compared with @lladdr
 * @unchecked: the watches that are still to be compared with @lladdr
 * @lladdr: the link address in the latest notification
 * @expected: the link address that every watch knows, or zero if they differ
 */
struct addr_hop {
	struct rhash_head node;
	struct addr_hop_key key;
	struct rcu_head rcu;
	refcount_t users;
	struct work_struct work;

	spinlock_t lock;	/* see above */
	struct list_head waiting;
	struct list_head answered;
	struct list_head checked;
	struct list_head unchecked;
	u8 lladdr[MAX_ADDR_LEN];
	u8 expected[ETH_ALEN];
};

static const struct rhashtable_params hop_params = {
	.head_offset = offsetof(struct addr_hop, node),
	.key_offset = offsetof(struct addr_hop, key),
	.key_len = sizeof(struct addr_hop_key),
	.automatic_shrinking = true,
};

static struct rhashtable hops;

/* Storage reconnects through this queue, so it has to run under memory pressure. */
static struct workqueue_struct *hop_wq;

/*
 * Copies the link address of @neigh, if it has a valid one. An update makes the
 * state valid before it stores the address, so the two are read under the lock.
 */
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

/* Whether the kernel derives this neighbour's link address, and never solicits it. */
static bool hop_is_derived(const struct addr_hop_key *key, const struct net_device *netdev)
{
	if (READ_ONCE(netdev->flags) & (IFF_NOARP | IFF_POINTOPOINT))
		return true;
	return key->family == AF_INET ? ipv4_is_multicast(key->v4) :
					ipv6_addr_is_multicast(&key->v6);
}

/*
 * Gives a neighbour's link address if it is known, and solicits nothing. Otherwise
 * returns -EINPROGRESS if the kernel is soliciting the neighbour, -EAGAIN if it is
 * not, or -ENODEV if the interface is gone.
 */
int addr_hop_lookup(const struct addr_hop_key *key, u8 lladdr[MAX_ADDR_LEN])
{
	struct neigh_table *table = addr_neigh_table(key->family);
	struct net_device *netdev;
	struct neighbour *neigh;

	guard(rcu)();
	netdev = dev_get_by_index_rcu(key->net, key->ifindex);
	if (!netdev)
		return -ENODEV;
	if (!(READ_ONCE(netdev->flags) & IFF_UP))
		return -EAGAIN;

	/* A derived entry needs no budget, as the kernel can reclaim it at any time. */
	neigh = __neigh_lookup_noref(table, &key->v6, netdev);
	if (!neigh && in_task() && hop_is_derived(key, netdev))
		neigh = __neigh_create(table, &key->v6, netdev, false);
	if (IS_ERR_OR_NULL(neigh))
		return -EAGAIN;

	if (!hop_read_neighbour(neigh, lladdr))
		return READ_ONCE(neigh->nud_state) & NUD_INCOMPLETE ? -EINPROGRESS : -EAGAIN;

	/*
	 * A stale address serves, but is verified. RDMA traffic bypasses the IP
	 * stack, so nothing else would notice that the neighbour has moved.
	 */
	neigh_event_send(neigh, NULL);
	return 0;
}

static void hop_put(struct addr_hop *hop)
{
	/* hop_get() spins while a dead hop is in the table, so allow no preemption here. */
	local_bh_disable();
	if (refcount_dec_and_test(&hop->users)) {
		rhashtable_remove_fast(&hops, &hop->node, hop_params);
		kfree_rcu(hop, rcu);
	}
	local_bh_enable();
}

/* Ends the wait of @query. @lladdr is read only if @status is 0. */
static void hop_complete(struct addr_query *query, int status, const u8 *lladdr)
{
	lockdep_assert_held(&query->hop->lock);

	list_del_init(&query->node);
	addr_solicit_stop(&query->solicit);
	if (!status)
		memcpy(query->route.link.dst_dev_addr, lladdr, MAX_ADDR_LEN);
	query->status = status;
	query->ready(query->context);
}

static void hop_check_watch(struct addr_hop *hop, struct addr_watch *watch)
{
	list_move_tail(&watch->node, &hop->checked);
	if (ether_addr_equal(watch->lladdr, hop->lladdr))
		return;
	eth_zero_addr(hop->expected);
	watch->moved(watch);
}

/* Tells one batch of queries and watches the latest address, and leaves the rest to the work. */
static void hop_deliver(struct addr_hop *hop)
{
	lockdep_assert_held(&hop->lock);

	for (int i = 0; i < HOP_BATCH; i++) {
		if (!list_empty(&hop->answered))
			hop_complete(list_first_entry(&hop->answered, struct addr_query, node), 0,
				     hop->lladdr);
		else if (!list_empty(&hop->unchecked))
			hop_check_watch(hop, list_first_entry(&hop->unchecked, struct addr_watch,
							      node));
		else
			return;
	}

	/*
	 * The count is not zero: the last query or watch visited cannot leave before
	 * the lock is dropped. Nor can the work put the hop before then.
	 */
	if (queue_work(hop_wq, &hop->work))
		refcount_inc(&hop->users);
}

static void hop_work(struct work_struct *work)
{
	struct addr_hop *hop = container_of(work, struct addr_hop, work);

	spin_lock_bh(&hop->lock);
	hop_deliver(hop);
	spin_unlock_bh(&hop->lock);
	hop_put(hop);
}

static struct addr_hop *hop_alloc(const struct addr_hop_key *key)
{
	struct addr_hop *hop = hawser_kzalloc(sizeof(*hop), GFP_KERNEL);

	if (!hop)
		return NULL;
	hop->key = *key;
	refcount_set(&hop->users, 1);
	INIT_WORK(&hop->work, hop_work);
	spin_lock_init(&hop->lock);
	INIT_LIST_HEAD(&hop->waiting);
	INIT_LIST_HEAD(&hop->answered);
	INIT_LIST_HEAD(&hop->checked);
	INIT_LIST_HEAD(&hop->unchecked);
	return hop;
}

static struct addr_hop *hop_get_existing(const struct addr_hop_key *key)
{
	struct addr_hop *hop;

	guard(rcu)();
	hop = rhashtable_lookup(&hops, key, hop_params);
	return hop && refcount_inc_not_zero(&hop->users) ? hop : NULL;
}

/* Finds or makes the hop of @key, with a reference. Returns NULL for want of memory. */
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

/*
 * Completes @query if its neighbour is known, its interface is gone or, given
 * @may_expire, its time is up. Otherwise sets its timer. Returns whether the query
 * still waits while nobody is soliciting its neighbour.
 */
static bool hop_poll(struct addr_query *query, bool may_expire)
{
	struct addr_hop *hop = query->hop;
	u8 lladdr[MAX_ADDR_LEN];
	unsigned long retry;
	bool waits;
	int status;

	status = addr_hop_lookup(&hop->key, lladdr);
	if (status == -EINPROGRESS)
		WRITE_ONCE(query->solicited, true);

	spin_lock_bh(&hop->lock);
	waits = !list_empty(&query->node);
	if (waits && (!status || status == -ENODEV)) {
		hop_complete(query, status, lladdr);
		waits = false;
	} else if (waits && may_expire && time_after_eq(jiffies, query->deadline)) {
		hop_complete(query, -ETIMEDOUT, NULL);
		waits = false;
	} else if (waits) {
		retry = jiffies + query->backoff;
		query->backoff = min_t(unsigned long, 2 * query->backoff, HOP_BACKOFF_MAX);
		mod_timer(&query->timer,
			  time_before(retry, query->deadline) ? retry : query->deadline);
	}
	spin_unlock_bh(&hop->lock);
	return waits && status == -EAGAIN;
}

static void hop_query_timer(struct timer_list *timer)
{
	struct addr_query *query = container_of(timer, struct addr_query, timer);

	if (hop_poll(query, true))
		addr_solicit_later(&query->solicit);
}

/*
 * Makes @query wait for the neighbour @key, and has that solicited. Returns 0, after
 * which addr_hop_stop_waiting() must be called, or -ENOMEM.
 */
int addr_hop_wait(struct addr_query *query, const struct addr_hop_key *key,
		  unsigned int timeout_ms)
{
	struct addr_hop *hop = hop_get(key);
	u8 lladdr[MAX_ADDR_LEN];
	int err;

	if (!hop)
		return -ENOMEM;
	err = addr_solicit_prepare(&query->solicit, &hop->key, query->ready);
	if (err) {
		hop_put(hop);
		return err;
	}
	query->hop = hop;
	query->deadline = jiffies + msecs_to_jiffies(timeout_ms);
	query->backoff = HOP_BACKOFF_MIN;
	timer_setup(&query->timer, hop_query_timer, 0);

	spin_lock_bh(&hop->lock);
	list_add_tail(&query->node, &hop->waiting);
	spin_unlock_bh(&hop->lock);

	if (addr_hop_lookup(key, lladdr) == -EAGAIN)
		addr_solicit_now(&query->solicit);

	/* The answer may have come before the query was on the list. */
	hop_poll(query, false);
	return 0;
}

/* Afterwards the query's callback neither runs nor will, and the query may be freed. */
void addr_hop_stop_waiting(struct addr_query *query)
{
	struct addr_hop *hop = query->hop;

	/* Once the query is off the list, its timer does not set itself again. */
	spin_lock_bh(&hop->lock);
	list_del_init(&query->node);
	spin_unlock_bh(&hop->lock);

	timer_delete_sync(&query->timer);
	addr_solicit_stop(&query->solicit);
	hop_put(hop);
}

/**
 * addr_watch_start() - watch for a neighbour to change its link address
 * @watch: stopped first, if it is running
 * @dst: the neighbour's IP address
 * @link: has the neighbour's interface, and its present link address in dst_dev_addr
 * @moved: see &struct addr_watch
 *
 * Only IP neighbours on Ethernet are watched. For any other, @watch stays stopped.
 *
 * Context: May sleep. The caller serialises the starts and stops of one watch.
 * Return: 0 or -ENOMEM.
 */
int addr_watch_start(struct addr_watch *watch, const union saddr *dst,
		     const struct rdma_dev_addr *link, void (*moved)(struct addr_watch *watch))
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
	if (list_empty(&hop->checked) && list_empty(&hop->unchecked))
		ether_addr_copy(hop->expected, watch->lladdr);
	else if (!ether_addr_equal(hop->expected, watch->lladdr))
		eth_zero_addr(hop->expected);
	list_add_tail(&watch->node, &hop->checked);
	spin_unlock_bh(&hop->lock);
	return 0;
}

/**
 * addr_watch_stop() - stop a watch
 * @watch: may be stopped already
 *
 * Afterwards the watch's callback neither runs nor will.
 */
void addr_watch_stop(struct addr_watch *watch)
{
	struct addr_hop *hop = watch->hop;

	if (!hop)
		return;

	spin_lock_bh(&hop->lock);
	list_del(&watch->node);
	spin_unlock_bh(&hop->lock);
	watch->hop = NULL;
	hop_put(hop);
}

/* Takes the link address of @neigh, if it has one, to the hop's queries and watches. */
static void hop_update(struct addr_hop *hop, struct neighbour *neigh)
{
	lockdep_assert_held(&hop->lock);

	if (!hop_read_neighbour(neigh, hop->lladdr))
		return;

	list_splice_tail_init(&hop->waiting, &hop->answered);
	/* Most updates change only the neighbour's state, and concern no watch. */
	if (!ether_addr_equal(hop->expected, hop->lladdr)) {
		ether_addr_copy(hop->expected, hop->lladdr);
		list_splice_tail_init(&hop->checked, &hop->unchecked);
	}
	hop_deliver(hop);
}

static int hop_netevent(struct notifier_block *block, unsigned long event, void *data)
{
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
	hop_update(hop, neigh);
	spin_unlock_bh(&hop->lock);
	return NOTIFY_OK;
}

static struct notifier_block hop_notifier = {
	.notifier_call = hop_netevent,
};

int addr_hop_init(void)
{
	int err;

	hop_wq = alloc_workqueue("rdma_cm_addr", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!hop_wq)
		return -ENOMEM;
	err = rhashtable_init(&hops, &hop_params);
	if (err)
		goto destroy_wq;
	err = addr_solicit_init(hop_wq);
	if (err)
		goto destroy_table;
	err = register_netevent_notifier(&hop_notifier);
	if (err)
		goto exit_solicit;
	return 0;

exit_solicit:
	addr_solicit_exit();
destroy_table:
	rhashtable_destroy(&hops);
destroy_wq:
	destroy_workqueue(hop_wq);
	return err;
}

void addr_hop_exit(void)
{
	unregister_netevent_notifier(&hop_notifier);
	addr_solicit_exit();
	/* A hop's work may hold the last reference to it. */
	destroy_workqueue(hop_wq);
	WARN_ON(atomic_read(&hops.nelems));
	rhashtable_destroy(&hops);
}
