// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Queries and watches against real neighbour entries, on an interface whose far
 * end never answers. The module has its own copy of the hops and the budgets.
 */

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/prandom.h>
#include <linux/rtnetlink.h>

#include "../../../addr/hop.c"
#include "../../../addr/solicit.c"

#define PATIENT_MS 600000
#define RACE_THREADS 3
#define RACE_ROUNDS 150

/* The hosts of the test of the budget, and the size of the table meanwhile. */
#define CROWD_FIRST 100
#define CROWD_SIZE 40
#define CROWD_TABLE 64

struct counted_query {
	struct addr_query query;
	atomic_t calls;
};

struct counted_watch {
	struct addr_watch watch;
	atomic_t calls;
};

static struct net_device *silent;

/* The crowd's hosts in the order of their first ARP requests. */
static u8 crowd_order[CROWD_SIZE];
static int crowd_solicited, crowd_most_entries;
static DECLARE_COMPLETION(crowd_done);

/* The callbacks that ran in the thread that updated the neighbour. */
static struct task_struct *announcer;
static int calls_in_announcer;

static __be32 host_ip(u8 host)
{
	return htonl(0xc0000200 | host);
}

static int crowd_entries_in_use(void)
{
	int count = 0;

	guard(rcu)();
	for (int host = CROWD_FIRST; host < CROWD_FIRST + CROWD_SIZE; host++) {
		struct neighbour *neigh = __ipv4_neigh_lookup_noref(silent,
								    (__force u32)host_ip(host));

		count += neigh && READ_ONCE(neigh->nud_state) == NUD_INCOMPLETE;
	}
	return count;
}

static void crowd_note_request(u8 host)
{
	if (host < CROWD_FIRST || memchr(crowd_order, host, sizeof(crowd_order)))
		return;
	crowd_order[crowd_solicited++] = host;
	crowd_most_entries = max(crowd_most_entries, crowd_entries_in_use());
	if (crowd_solicited == CROWD_SIZE)
		complete(&crowd_done);
}

static netdev_tx_t silent_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	/* An ARP request ends with the address that it asks for. */
	if (skb->protocol == htons(ETH_P_ARP))
		crowd_note_request(skb->data[skb->len - 1]);
	dev_kfree_skb(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops silent_ops = { .ndo_start_xmit = silent_xmit };

/* Gives @host the link address that ends in @mac, or fails its entry for 0. */
static void announce(u8 host, u8 mac)
{
	u8 lladdr[ETH_ALEN] = { 2, 0, 0, 0, 0, mac };
	__be32 ip = host_ip(host);
	struct neighbour *neigh = __neigh_lookup(&arp_tbl, &ip, silent, true);

	if (!neigh)
		return;
	neigh_update(neigh, lladdr, mac ? NUD_REACHABLE : NUD_FAILED,
		     NEIGH_UPDATE_F_OVERRIDE | NEIGH_UPDATE_F_ADMIN, 0);
	neigh_release(neigh);
}

static void count_ready(void *calls)
{
	if (current == announcer)
		calls_in_announcer++;
	atomic_inc(calls);
}

/* A query with another callback belongs to another tenant. */
static void other_tenant_ready(void *calls)
{
	atomic_inc(calls);
}

static void count_move(struct addr_watch *watch)
{
	count_ready(&container_of(watch, struct counted_watch, watch)->calls);
}

static int start_query(struct counted_query *counted, u8 host, unsigned int timeout_ms)
{
	struct addr_hop_key key = {
		.net = &init_net, .ifindex = silent->ifindex, .family = AF_INET, .v6 = {},
	};

	key.v4 = host_ip(host);
	counted->query.ready = counted->query.ready ?: count_ready;
	counted->query.context = &counted->calls;
	return addr_hop_wait(&counted->query, &key, timeout_ms);
}

static int start_watch(struct counted_watch *counted, u8 host, u8 mac)
{
	union saddr dst = { .in = { .sin_family = AF_INET, .sin_addr.s_addr = host_ip(host) } };
	struct rdma_dev_addr link = {
		.dst_dev_addr = { 2, 0, 0, 0, 0, mac },
		.dev_type = ARPHRD_ETHER,
		.bound_dev_if = silent->ifindex,
		.net = &init_net,
	};

	return addr_watch_start(&counted->watch, &dst, &link, count_move);
}

/* Its timers may not be on the stack. */
static struct counted_query *new_query(struct kunit *test, u8 host, unsigned int timeout_ms)
{
	struct counted_query *counted = kunit_kzalloc(test, sizeof(*counted), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, counted);
	KUNIT_ASSERT_EQ(test, start_query(counted, host, timeout_ms), 0);
	return counted;
}

static void answer_before_the_wait_is_not_lost(struct kunit *test)
{
	struct counted_query *counted;

	announce(1, 7);
	counted = new_query(test, 1, PATIENT_MS);
	KUNIT_EXPECT_EQ(test, atomic_read(&counted->calls), 1);
	KUNIT_EXPECT_EQ(test, counted->query.status, 0);
	KUNIT_EXPECT_EQ(test, counted->query.route.link.dst_dev_addr[5], 7);
	addr_hop_stop_waiting(&counted->query);
}

static void first_answer_stands(struct kunit *test)
{
	struct counted_query *counted = new_query(test, 2, PATIENT_MS);

	announce(2, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&counted->calls), 0);
	announce(2, 7);
	announce(2, 8);
	KUNIT_EXPECT_EQ(test, atomic_read(&counted->calls), 1);
	KUNIT_EXPECT_EQ(test, counted->query.route.link.dst_dev_addr[5], 7);
	addr_hop_stop_waiting(&counted->query);
}

static void answer_spares_the_cancelled_and_the_expired(struct kunit *test)
{
	struct counted_query *cancelled = new_query(test, 3, PATIENT_MS);
	struct counted_query *waiting = new_query(test, 3, PATIENT_MS);
	struct counted_query *expired = new_query(test, 3, 0);

	addr_hop_stop_waiting(&cancelled->query);
	for (int tries = 0; tries < 1000 && !atomic_read(&expired->calls); tries++)
		msleep(20);
	announce(3, 7);

	KUNIT_EXPECT_EQ(test, atomic_read(&cancelled->calls), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&expired->calls), 1);
	KUNIT_EXPECT_EQ(test, expired->query.status, -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, atomic_read(&waiting->calls), 1);
	KUNIT_EXPECT_EQ(test, waiting->query.status, 0);
	addr_hop_stop_waiting(&expired->query);
	addr_hop_stop_waiting(&waiting->query);
}

/* Whatever the order of starts, stops and updates, each watch hears its own. */
static void watches_follow_a_model(struct kunit *test)
{
	struct counted_watch watches[4] = {};
	int expected[ARRAY_SIZE(watches)] = {};
	u8 known[ARRAY_SIZE(watches)] = {};
	struct rnd_state seed;
	u8 current_mac = 0;

	prandom_seed_state(&seed, 1);
	for (int step = 0; step < 400; step++) {
		unsigned int i = prandom_u32_state(&seed) % ARRAY_SIZE(watches);
		u8 mac = prandom_u32_state(&seed) % 3;

		if (prandom_u32_state(&seed) % 2) {
			known[i] = mac;
			if (mac)
				KUNIT_EXPECT_EQ(test, start_watch(&watches[i], 4, mac), 0);
			else
				addr_watch_stop(&watches[i].watch);
			continue;
		}

		announce(4, mac);
		for (i = 0; i < ARRAY_SIZE(watches); i++)
			expected[i] += mac && mac != current_mac && known[i] && known[i] != mac;
		current_mac = mac;
	}

	for (int i = 0; i < ARRAY_SIZE(watches); i++) {
		addr_watch_stop(&watches[i].watch);
		KUNIT_EXPECT_GT(test, expected[i], 0);
		KUNIT_EXPECT_EQ(test, atomic_read(&watches[i].calls), expected[i]);
	}
}

static void long_lists_are_told_in_batches(struct kunit *test)
{
	const int count = 3 * HOP_BATCH;
	struct counted_query *queries = kunit_kcalloc(test, count, sizeof(*queries), GFP_KERNEL);
	struct counted_watch *watches = kunit_kcalloc(test, count, sizeof(*watches), GFP_KERNEL);

	KUNIT_ASSERT_TRUE(test, queries && watches);
	for (int i = 0; i < count; i++) {
		KUNIT_ASSERT_EQ(test, start_query(&queries[i], 7, PATIENT_MS), 0);
		KUNIT_ASSERT_EQ(test, start_watch(&watches[i], 7, 1), 0);
	}

	/* With softirqs held off, no query's timer can run in this thread. */
	local_bh_disable();
	announcer = current;
	announce(7, 2);
	announcer = NULL;
	local_bh_enable();
	KUNIT_EXPECT_EQ(test, calls_in_announcer, HOP_BATCH);

	/* Each run of the work tells one batch, and queues the next run. */
	for (int i = 0; i < 2 * count / HOP_BATCH; i++)
		flush_workqueue(hop_wq);
	for (int i = 0; i < count; i++) {
		addr_hop_stop_waiting(&queries[i].query);
		addr_watch_stop(&watches[i].watch);
		KUNIT_EXPECT_EQ(test, atomic_read(&queries[i].calls), 1);
		KUNIT_EXPECT_EQ(test, queries[i].query.route.link.dst_dev_addr[5], 2);
		KUNIT_EXPECT_EQ(test, atomic_read(&watches[i].calls), 1);
	}
}

static void set_paused(bool paused)
{
	struct addr_budget *budget = budget_of(AF_INET);

	spin_lock_bh(&budget->lock);
	budget->paused = paused;
	budget->resume = jiffies + msecs_to_jiffies(PATIENT_MS);
	budget_schedule(budget);
	spin_unlock_bh(&budget->lock);
}

/*
 * The second host is another tenant's, and is solicited second although newer queries
 * wait. The rest go from the newest to the oldest, and each is solicited.
 */
static void tenants_share_a_quarter_of_the_table(struct kunit *test)
{
	struct counted_query *crowd = kunit_kcalloc(test, CROWD_SIZE, sizeof(*crowd), GFP_KERNEL);
	int table_size;

	KUNIT_ASSERT_NOT_NULL(test, crowd);
	set_paused(true);
	crowd[1].query.ready = other_tenant_ready;
	for (int i = 0; i < CROWD_SIZE; i++)
		KUNIT_ASSERT_EQ(test, start_query(&crowd[i], CROWD_FIRST + i, PATIENT_MS), 0);

	table_size = xchg(&arp_tbl.gc_thresh3, CROWD_TABLE);
	set_paused(false);
	KUNIT_EXPECT_NE(test, wait_for_completion_timeout(&crowd_done, 20 * HZ), 0);
	WRITE_ONCE(arp_tbl.gc_thresh3, table_size);
	for (int i = 0; i < CROWD_SIZE; i++)
		addr_hop_stop_waiting(&crowd[i].query);

	KUNIT_EXPECT_LE(test, crowd_most_entries, CROWD_TABLE / 4);
	KUNIT_EXPECT_EQ(test, crowd_order[0], CROWD_FIRST + CROWD_SIZE - 1);
	KUNIT_EXPECT_EQ(test, crowd_order[1], CROWD_FIRST + 1);
	for (int i = 2; i < CROWD_SIZE - 1; i++)
		KUNIT_EXPECT_EQ(test, crowd_order[i], CROWD_FIRST + CROWD_SIZE - i);
	KUNIT_EXPECT_EQ(test, crowd_order[CROWD_SIZE - 1], CROWD_FIRST);
}

struct racer {
	struct kunit *test;
	struct rnd_state seed;
	struct completion done;
};

static int race(void *data)
{
	struct racer *racer = data;

	for (int round = 0; round < RACE_ROUNDS; round++) {
		struct counted_query *query = kzalloc(sizeof(*query), GFP_KERNEL | __GFP_NOFAIL);
		struct counted_watch *watch = kzalloc(sizeof(*watch), GFP_KERNEL | __GFP_NOFAIL);
		u32 dice = prandom_u32_state(&racer->seed);
		u8 host = 5 + (dice & 1);
		int err;

		KUNIT_EXPECT_EQ(racer->test, start_watch(watch, host, 1), 0);
		err = start_query(query, host, 0);
		KUNIT_EXPECT_EQ(racer->test, err, 0);
		if (dice & 2)
			announce(host, dice & 4 ? 0 : 2);
		if (!(dice & 0x38))
			schedule_timeout_uninterruptible(1);

		addr_watch_stop(&watch->watch);
		if (!err)
			addr_hop_stop_waiting(&query->query);
		KUNIT_EXPECT_LE(racer->test, atomic_read(&query->calls), 1);
		/* KASAN reports any callback that comes after this. */
		kfree(watch);
		kfree(query);
	}
	kthread_complete_and_exit(&racer->done, 0);
}

static void answers_deadlines_and_cancels_race(struct kunit *test)
{
	struct racer racers[RACE_THREADS];

	for (int i = 0; i < RACE_THREADS; i++) {
		racers[i].test = test;
		prandom_seed_state(&racers[i].seed, i);
		init_completion(&racers[i].done);
		if (IS_ERR(kthread_run(race, &racers[i], "addr_race/%d", i))) {
			KUNIT_FAIL(test, "no thread");
			complete(&racers[i].done);
		}
	}
	for (int i = 0; i < RACE_THREADS; i++)
		wait_for_completion(&racers[i].done);
}

static void hop_case_exit(struct kunit *test)
{
	flush_workqueue(hop_wq);
	KUNIT_EXPECT_EQ(test, atomic_read(&hops.nelems), 0);
}

static int hop_suite_init(struct kunit_suite *suite)
{
	int err;

	silent = alloc_netdev(0, "silent%d", NET_NAME_ENUM, ether_setup);
	if (!silent)
		return -ENOMEM;
	silent->netdev_ops = &silent_ops;
	eth_hw_addr_random(silent);
	err = register_netdev(silent);
	if (err)
		goto free;

	rtnl_lock();
	err = dev_open(silent, NULL);
	rtnl_unlock();
	err = err ?: addr_hop_init();
	if (!err)
		return 0;

	unregister_netdev(silent);
free:
	free_netdev(silent);
	silent = NULL;
	return err;
}

static void hop_suite_exit(struct kunit_suite *suite)
{
	if (!silent)
		return;
	addr_hop_exit();
	unregister_netdev(silent);
	free_netdev(silent);
}

static struct kunit_case hop_cases[] = {
	KUNIT_CASE(answer_before_the_wait_is_not_lost),
	KUNIT_CASE(first_answer_stands),
	KUNIT_CASE(answer_spares_the_cancelled_and_the_expired),
	KUNIT_CASE(watches_follow_a_model),
	KUNIT_CASE(long_lists_are_told_in_batches),
	KUNIT_CASE(tenants_share_a_quarter_of_the_table),
	KUNIT_CASE_SLOW(answers_deadlines_and_cancels_race),
	{}
};

static struct kunit_suite hop_suite = {
	.name = "hawser_addr_hop",
	.suite_init = hop_suite_init,
	.suite_exit = hop_suite_exit,
	.exit = hop_case_exit,
	.test_cases = hop_cases,
};

kunit_test_suite(hop_suite);

MODULE_DESCRIPTION("KUnit tests of the resolver's queries and watches");
MODULE_LICENSE("Dual BSD/GPL");
