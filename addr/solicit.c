// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Soliciting neighbours (ARP and IPv6 neighbour discovery) within a budget.
 *
 * The kernel cannot reclaim a neighbour entry while it is soliciting it, and all
 * namespaces share one table for each family. A few thousand dead peers would
 * fill the table, and then nobody on the host could reach a new neighbour.
 *
 * So each table has a budget of turns. A turn is one entry that the kernel is
 * soliciting for us. It ends when the neighbour answers or the kernel gives up,
 * whatever has become of the query, so cancelling queries gains no turns. Free
 * turns go to the tenants in rotation. Each tenant spends them first on its fresh
 * queries, newest first, and then on retries. While a fresh query waits, old turns
 * are cut short, as a live neighbour answers long before the kernel would give up.
 *
 * A turn without an answer leaves a failed entry, which the kernel would reclaim
 * only once the table is full. So those are swept out of the table in batches.
 *
 * Lock order: a neighbour table's lock (held around some notifications), a hop's
 * lock, a neighbour's lock, a budget's lock. So no entry may be created, read or
 * updated under a budget's lock.
 */

#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/rbtree.h>
#include <linux/user_namespace.h>
#include <linux/workqueue.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/ipv6_stubs.h>
#include <net/neighbour.h>
#include <net/netevent.h>

#include <compat/neigh_table.h>
#include <hawser/memcg.h>

#include "resolver.h"

/* A budget is a quarter of gc_thresh3. The cap bounds the search in turn_to_cut(). */
#define BUDGET_DIVISOR 4
#define BUDGET_MAX 1024

/* A turn is safe from being cut for this long. */
#define TURN_MIN (HZ / 10)
/*
 * The kernel gives up after 3 s by default. A namespace's administrator can make
 * that any time, which must not let that namespace keep turns from the others.
 */
#define TURN_MAX (4 * HZ)

/* How often to look for a turn to cut, and how long to leave a full table alone. */
#define CUT_INTERVAL (HZ / 50)
#define FULL_TABLE_PAUSE (HZ / 10)

/* A sweep holds the table's lock throughout, so a table with more buckets gets none. */
#define SWEEP_MAX_BUCKETS 8192

/* After so many steps the worker requeues itself, because a rescuer thread is shared. */
#define WORK_STEPS 64

/* Compared as bytes. The pointers only tell tenants apart, and are never followed. */
struct addr_tenant_key {
	const void *space;	/* a network namespace, or a container's user namespace */
	const void *caller;
	kuid_t uid;
};

/**
 * struct addr_tenant - those whose queries share one place in the rotation
 * @key: who they are; see tenant_identify()
 * @node: the entry in the budget's tree
 * @rotation: the entry in the budget's rotation, while @queue is not empty
 * @queue: fresh queries from the newest to the oldest, then retries from the oldest
 * @users: the number of its queries and turns
 * @turns: the number of its turns
 */
struct addr_tenant {
	struct addr_tenant_key key;
	struct rb_node node;
	struct list_head rotation;
	struct list_head queue;
	unsigned int users;
	unsigned int turns;
};

/**
 * struct addr_turn - a neighbour entry that the kernel is soliciting for us
 * @neigh: the entry, with a reference; the turn ends when its interface goes down.
 *	Once the turn has failed there is no reference, and the pointer is only compared.
 * @tenant: whose turn it is
 * @started: when it began, in jiffies
 * @age_node: the entry in the budget's @by_age, and later in @failed
 * @hash_node: the entry in the budget's @by_neigh, and later in @failed_by_neigh
 */
struct addr_turn {
	struct neighbour *neigh;
	struct addr_tenant *tenant;
	unsigned long started;
	struct list_head age_node;
	struct hlist_node hash_node;
};

/**
 * struct addr_budget - the turns of one neighbour table, and who waits for them
 * @family: that of the table
 * @lock: guards the rest, and the budget's tenants, turns and queued queries
 * @tenants: every tenant that has a query or a turn
 * @rotation: the tenants that have a query queued, in the order of service
 * @fresh: the number of fresh queries that are queued
 * @used: the number of turns, including those being started; also read without @lock
 * @holders: the number of tenants that have a turn
 * @paused: the table was full, and no turn starts before @resume
 * @resume: in jiffies
 * @by_age: the turns, oldest first
 * @by_neigh: the turns, by the address of their entry
 * @failed: the turns that have left a failed entry since the last sweep
 * @failed_by_neigh: those turns, by the address of their entry
 * @failures: the number of those turns
 * @work: sweeps, cuts turns and starts new ones
 * @timer: queues @work
 */
struct addr_budget {
	int family;
	spinlock_t lock;	/* see above */
	struct rb_root tenants;
	struct list_head rotation;
	unsigned int fresh;
	unsigned int used;
	unsigned int holders;
	bool paused;
	unsigned long resume;
	struct list_head by_age;
	DECLARE_HASHTABLE(by_neigh, 8);
	struct list_head failed;
	DECLARE_HASHTABLE(failed_by_neigh, 8);
	unsigned int failures;
	struct work_struct work;
	struct timer_list timer;
};

static struct addr_budget budgets[2];
static struct workqueue_struct *solicit_wq;

/* Ask for IPv6's table only after IPv6 has given a route, as it may be absent. */
struct neigh_table *addr_neigh_table(int family)
{
	return IS_ENABLED(CONFIG_IPV6) && family == AF_INET6 ? ipv6_stub->nd_tbl : &arp_tbl;
}

static struct addr_budget *budget_of(int family)
{
	return &budgets[family == AF_INET6];
}

static unsigned int budget_limit(const struct addr_budget *budget)
{
	int size = READ_ONCE(addr_neigh_table(budget->family)->gc_thresh3);

	return clamp(size / BUDGET_DIVISOR, 1, BUDGET_MAX);
}

static bool budget_is_spent(const struct addr_budget *budget)
{
	return budget->used >= budget_limit(budget);
}

/*
 * A few failed entries stay, because the kernel avoids a gateway that has one, and
 * they show an administrator what is wrong. No turn starts while there are more.
 */
static bool budget_needs_sweep(const struct addr_budget *budget)
{
	return budget->failures && budget->failures >= budget_limit(budget) / 2;
}

static bool budget_is_paused(struct addr_budget *budget)
{
	if (budget->paused && time_after_eq(jiffies, budget->resume))
		budget->paused = false;
	return budget->paused;
}

/* Arranges for the worker to run when it next has something to do. */
static void budget_schedule(struct addr_budget *budget)
{
	struct addr_turn *oldest;

	lockdep_assert_held(&budget->lock);

	oldest = list_first_entry_or_null(&budget->by_age, struct addr_turn, age_node);
	if (oldest)
		timer_reduce(&budget->timer, oldest->started + TURN_MAX);
	if (budget_needs_sweep(budget))
		queue_work(solicit_wq, &budget->work);
	if (list_empty(&budget->rotation))
		return;

	if (budget_is_paused(budget))
		timer_reduce(&budget->timer, budget->resume);
	else if (!budget_is_spent(budget))
		queue_work(solicit_wq, &budget->work);
	else if (budget->fresh)
		timer_reduce(&budget->timer, jiffies + CUT_INTERVAL);
}

/*
 * A tenant is one user in one network namespace. Kernel threads count as a user
 * of their own for each @caller, so that neither root's programs nor the answers
 * to remote peers can delay a storage driver's reconnection.
 */
static void tenant_identify(struct addr_tenant_key *key, const struct net *net, const void *caller)
{
	const struct user_namespace *outermost = current_user_ns();

	memset(key, 0, sizeof(*key));
	key->space = net;
	key->caller = caller;
	key->uid = current->flags & PF_KTHREAD ? INVALID_UID : current_uid();

	/* An id keeps its network namespace when it is passed to a program outside. */
	if (!outermost->level)
		outermost = net->user_ns;
	while (outermost->level > 1)
		outermost = outermost->parent;
	/* A user who makes a user namespace can make any number of network namespaces. */
	if (!uid_eq(outermost->owner, GLOBAL_ROOT_UID)) {
		key->space = NULL;
		key->uid = outermost->owner;
	} else if (outermost->level) {
		/* A container's root can make any number of users, too. */
		key->space = outermost;
		if (uid_valid(key->uid))
			key->uid = GLOBAL_ROOT_UID;
	}
}

static int tenant_compare(struct rb_node *a, const struct rb_node *b)
{
	return memcmp(&rb_entry(a, struct addr_tenant, node)->key,
		      &rb_entry(b, struct addr_tenant, node)->key, sizeof(struct addr_tenant_key));
}

static void tenant_put(struct addr_budget *budget, struct addr_tenant *tenant)
{
	lockdep_assert_held(&budget->lock);

	if (--tenant->users)
		return;
	rb_erase(&tenant->node, &budget->tenants);
	kfree(tenant);
}

static void solicit_enqueue(struct addr_budget *budget, struct addr_solicit *solicit)
{
	struct addr_tenant *tenant = solicit->tenant;

	lockdep_assert_held(&budget->lock);

	if (!tenant || solicit->server || !list_empty(&solicit->node))
		return;
	if (list_empty(&tenant->queue))
		list_add_tail(&tenant->rotation, &budget->rotation);
	if (solicit->fresh)
		list_add(&solicit->node, &tenant->queue);
	else
		list_add_tail(&solicit->node, &tenant->queue);
	budget->fresh += solicit->fresh;
}

static void solicit_dequeue(struct addr_budget *budget, struct addr_solicit *solicit)
{
	lockdep_assert_held(&budget->lock);

	if (list_empty(&solicit->node))
		return;
	list_del_init(&solicit->node);
	budget->fresh -= solicit->fresh;
	if (list_empty(&solicit->tenant->queue))
		list_del(&solicit->tenant->rotation);
}

static void turn_charge(struct addr_budget *budget, struct addr_tenant *tenant)
{
	lockdep_assert_held(&budget->lock);

	WRITE_ONCE(budget->used, budget->used + 1);
	if (!tenant->turns++)
		budget->holders++;
	tenant->users++;
}

static void turn_uncharge(struct addr_budget *budget, struct addr_tenant *tenant)
{
	lockdep_assert_held(&budget->lock);

	WRITE_ONCE(budget->used, budget->used - 1);
	if (!--tenant->turns)
		budget->holders--;
	tenant_put(budget, tenant);
}

/* The turn stays charged, so that its successor cannot start while it still has its entry. */
static void turn_unlink(struct addr_turn *turn)
{
	list_del(&turn->age_node);
	hash_del(&turn->hash_node);
}

/* Ends a turn that is unlinked. It is freed, or else kept for the next sweep. */
static void turn_end(struct addr_budget *budget, struct addr_turn *turn)
{
	bool failed = READ_ONCE(turn->neigh->nud_state) == NUD_FAILED;

	neigh_release(turn->neigh);

	spin_lock_bh(&budget->lock);
	turn_uncharge(budget, turn->tenant);
	if (failed) {
		list_add_tail(&turn->age_node, &budget->failed);
		hash_add(budget->failed_by_neigh, &turn->hash_node, (unsigned long)turn->neigh);
		budget->failures++;
	} else {
		kfree(turn);
	}
	budget_schedule(budget);
	spin_unlock_bh(&budget->lock);
}

/* Ends the turn of @neigh, if it has one and the kernel is no longer soliciting it. */
static void turn_end_if_over(struct addr_budget *budget, struct neighbour *neigh)
{
	struct addr_turn *turn;
	bool over;

	read_lock_bh(&neigh->lock);
	over = neigh->dead || !(neigh->nud_state & NUD_INCOMPLETE);
	read_unlock_bh(&neigh->lock);
	if (!over)
		return;

	spin_lock_bh(&budget->lock);
	hash_for_each_possible(budget->by_neigh, turn, hash_node, (unsigned long)neigh) {
		if (turn->neigh == neigh) {
			turn_unlink(turn);
			break;
		}
	}
	spin_unlock_bh(&budget->lock);

	if (turn)
		turn_end(budget, turn);
}

/*
 * Has the kernel solicit a neighbour. Returns the new turn, which is not linked
 * yet; NULL if somebody else has seen to the entry since the query was queued;
 * or an error if there is no room or no memory for an entry.
 */
static struct addr_turn *turn_begin(struct net_device *netdev, const struct addr_hop_key *key)
{
	struct neighbour *neigh;
	struct addr_turn *turn;

	neigh = __neigh_lookup_errno(addr_neigh_table(key->family), &key->v6, netdev);
	if (IS_ERR(neigh))
		return ERR_CAST(neigh);
	if (READ_ONCE(neigh->nud_state) & (NUD_VALID | NUD_INCOMPLETE)) {
		neigh_release(neigh);
		return NULL;
	}

	/* Like the entry itself, a turn is charged to no cgroup and needs no reclaim. */
	turn = kmalloc(sizeof(*turn), GFP_ATOMIC | __GFP_NOWARN);
	if (!turn) {
		neigh_release(neigh);
		return ERR_PTR(-ENOMEM);
	}
	turn->neigh = neigh;
	neigh_event_send(neigh, NULL);
	return turn;
}

/* Takes the query that is next in the rotation off its queue, if a turn is free for it. */
static struct addr_solicit *budget_next_query(struct addr_budget *budget)
{
	struct addr_solicit *solicit;
	struct addr_tenant *tenant;

	if (list_empty(&budget->rotation) || budget_is_paused(budget) || budget_is_spent(budget) ||
	    budget_needs_sweep(budget))
		return NULL;

	tenant = list_first_entry(&budget->rotation, struct addr_tenant, rotation);
	list_move_tail(&tenant->rotation, &budget->rotation);
	solicit = list_first_entry(&tenant->queue, struct addr_solicit, node);
	solicit_dequeue(budget, solicit);
	return solicit;
}

/* Serves the next query, if a turn is free for it. Returns whether there was one. */
static bool budget_serve(struct addr_budget *budget)
{
	struct addr_turn *turn = NULL;
	struct addr_solicit *solicit;
	struct addr_tenant *tenant;
	struct net_device *netdev;
	struct neighbour *neigh;
	struct addr_hop_key key;

	guard(rcu)();
	spin_lock_bh(&budget->lock);
	solicit = budget_next_query(budget);
	if (!solicit) {
		spin_unlock_bh(&budget->lock);
		return false;
	}
	/*
	 * Once the lock is dropped, the query may be freed and its namespace may
	 * die. addr_solicit_stop() then clears our pointer to the query, RCU keeps
	 * the interface, and the charge keeps the tenant.
	 */
	solicit->server = &solicit;
	key = *solicit->key;
	netdev = dev_get_by_index_rcu(key.net, key.ifindex);
	tenant = solicit->tenant;
	turn_charge(budget, tenant);
	spin_unlock_bh(&budget->lock);

	if (netdev && READ_ONCE(netdev->flags) & IFF_UP)
		turn = turn_begin(netdev, &key);

	spin_lock_bh(&budget->lock);
	if (solicit)
		solicit->server = NULL;
	if (PTR_ERR(turn) == -ENOBUFS) {
		/* Others have filled the table, and each try makes the kernel search it. */
		budget->paused = true;
		budget->resume = jiffies + FULL_TABLE_PAUSE;
		if (solicit)
			solicit_enqueue(budget, solicit);
	} else if (solicit) {
		solicit->fresh = false;
	}
	if (IS_ERR_OR_NULL(turn)) {
		turn_uncharge(budget, tenant);
		spin_unlock_bh(&budget->lock);
		return true;
	}
	neigh = neigh_clone(turn->neigh);
	turn->tenant = tenant;
	turn->started = jiffies;
	list_add_tail(&turn->age_node, &budget->by_age);
	hash_add(budget->by_neigh, &turn->hash_node, (unsigned long)neigh);
	spin_unlock_bh(&budget->lock);

	/* The notifier has missed an answer that came before the turn was linked. */
	turn_end_if_over(budget, neigh);
	neigh_release(neigh);
	return true;
}

/*
 * Chooses a turn that has lasted too long, or one that must make way for a fresh
 * query. The second kind is never taken from a tenant with less than an equal
 * share, whose neighbour may merely be slow to answer.
 */
static struct addr_turn *turn_to_cut(struct addr_budget *budget)
{
	struct addr_turn *turn;

	lockdep_assert_held(&budget->lock);

	list_for_each_entry(turn, &budget->by_age, age_node) {
		unsigned long age = jiffies - turn->started;

		if (age >= TURN_MAX)
			return turn;
		if (age < TURN_MIN || !budget->fresh || !budget_is_spent(budget))
			break;
		if (turn->tenant->turns * budget->holders >= budget->used)
			return turn;
	}
	return NULL;
}

/* Cuts one turn short, if one should be. Returns whether it did. */
static bool budget_cut(struct addr_budget *budget)
{
	struct neighbour *neigh;
	struct addr_turn *turn;
	bool only_ours;

	spin_lock_bh(&budget->lock);
	turn = turn_to_cut(budget);
	if (turn)
		turn_unlink(turn);
	spin_unlock_bh(&budget->lock);
	if (!turn)
		return false;

	/*
	 * A failed entry is one that the kernel can reclaim. If packets wait on the
	 * entry, it is the IP stack's now, and failing it would fail their sockets.
	 */
	neigh = turn->neigh;
	read_lock_bh(&neigh->lock);
	only_ours = neigh->nud_state == NUD_INCOMPLETE && skb_queue_empty(&neigh->arp_queue);
	read_unlock_bh(&neigh->lock);
	if (only_ours)
		neigh_update(neigh, NULL, NUD_FAILED, 0, 0);

	turn_end(budget, turn);
	return true;
}

/*
 * Whether a sweep removes @neigh, whose lock is held. On IPv6 each solicitation has
 * also made an entry for its multicast address, which the kernel can make again.
 */
static int sweep_takes(struct neighbour *neigh)
{
	struct addr_budget *budget = budget_of(neigh->tbl->family);
	struct addr_turn *turn;

	if (refcount_read(&neigh->refcnt) != 1 || neigh->flags & (NTF_EXT_LEARNED | NTF_MANAGED))
		return false;
	if (neigh->nud_state == NUD_NOARP && budget->family == AF_INET6)
		return ipv6_addr_is_solict_mult((const struct in6_addr *)neigh->primary_key);
	if (neigh->nud_state != NUD_FAILED)
		return false;

	spin_lock(&budget->lock);
	hash_for_each_possible(budget->failed_by_neigh, turn, hash_node, (unsigned long)neigh)
		if (turn->neigh == neigh)
			break;
	spin_unlock(&budget->lock);
	return !!turn;
}

/* Forgets the oldest @count failed turns. */
static void budget_forget_failures(struct addr_budget *budget, unsigned int count)
{
	struct addr_turn *turn;

	spin_lock_bh(&budget->lock);
	budget->failures -= count;
	while (count--) {
		turn = list_first_entry(&budget->failed, struct addr_turn, age_node);
		turn_unlink(turn);
		kfree(turn);
	}
	spin_unlock_bh(&budget->lock);
}

/* Removes the entries of failed turns, if there are enough. Returns whether there were. */
static bool budget_sweep(struct addr_budget *budget)
{
	struct neigh_table *table;
	unsigned int count, shift;

	spin_lock_bh(&budget->lock);
	count = budget_needs_sweep(budget) ? budget->failures : 0;
	spin_unlock_bh(&budget->lock);
	if (!count)
		return false;

	table = addr_neigh_table(budget->family);
	rcu_read_lock();
	shift = rcu_dereference(table->nht)->hash_shift;
	rcu_read_unlock();
	if (BIT(shift) <= SWEEP_MAX_BUCKETS)
		compat_neigh_for_each_release(table, sweep_takes);

	budget_forget_failures(budget, count);
	return true;
}

static void budget_work(struct work_struct *work)
{
	struct addr_budget *budget = container_of(work, struct addr_budget, work);
	int steps = WORK_STEPS;

	while (steps && (budget_sweep(budget) || budget_cut(budget) || budget_serve(budget))) {
		steps--;
		cond_resched();
	}

	spin_lock_bh(&budget->lock);
	if (steps)
		budget_schedule(budget);
	else
		queue_work(solicit_wq, work);
	spin_unlock_bh(&budget->lock);
}

static void budget_timer(struct timer_list *timer)
{
	queue_work(solicit_wq, &container_of(timer, struct addr_budget, timer)->work);
}

/*
 * Readies @solicit for the neighbour @key, on behalf of the current task. @caller
 * tells apart the users of the resolver. @key must last until addr_solicit_stop().
 * Returns 0 or -ENOMEM.
 */
int addr_solicit_prepare(struct addr_solicit *solicit, const struct addr_hop_key *key,
			 const void *caller)
{
	struct addr_tenant *tenant = hawser_kzalloc(sizeof(*tenant), GFP_KERNEL);
	struct addr_budget *budget = budget_of(key->family);
	struct rb_node *existing;

	if (!tenant)
		return -ENOMEM;
	tenant_identify(&tenant->key, key->net, caller);
	INIT_LIST_HEAD(&tenant->queue);

	solicit->key = key;
	solicit->server = NULL;
	solicit->fresh = true;
	INIT_LIST_HEAD(&solicit->node);

	spin_lock_bh(&budget->lock);
	existing = rb_find_add(&tenant->node, &budget->tenants, tenant_compare);
	solicit->tenant = existing ? rb_entry(existing, struct addr_tenant, node) : tenant;
	solicit->tenant->users++;
	spin_unlock_bh(&budget->lock);

	if (existing)
		kfree(tenant);
	return 0;
}

/*
 * Queues @solicit for a turn, and serves one query in the calling thread. Unless
 * others are waiting, that is this one, and no worker has to be woken.
 */
void addr_solicit_now(struct addr_solicit *solicit)
{
	struct addr_budget *budget = budget_of(solicit->key->family);

	spin_lock_bh(&budget->lock);
	solicit_enqueue(budget, solicit);
	spin_unlock_bh(&budget->lock);

	budget_serve(budget);

	spin_lock_bh(&budget->lock);
	budget_schedule(budget);
	spin_unlock_bh(&budget->lock);
}

/* Queues @solicit for the worker, unless it is queued or stopped. Safe in a softirq. */
void addr_solicit_later(struct addr_solicit *solicit)
{
	struct addr_budget *budget = budget_of(solicit->key->family);

	spin_lock_bh(&budget->lock);
	solicit_enqueue(budget, solicit);
	budget_schedule(budget);
	spin_unlock_bh(&budget->lock);
}

/* Takes @solicit off its queue for good; a turn that it began goes on. May be repeated. */
void addr_solicit_stop(struct addr_solicit *solicit)
{
	struct addr_budget *budget = budget_of(solicit->key->family);

	spin_lock_bh(&budget->lock);
	if (solicit->server)
		*solicit->server = NULL;
	solicit->server = NULL;
	if (solicit->tenant) {
		solicit_dequeue(budget, solicit);
		tenant_put(budget, solicit->tenant);
		solicit->tenant = NULL;
	}
	spin_unlock_bh(&budget->lock);
}

static int solicit_netevent(struct notifier_block *block, unsigned long event, void *data)
{
	struct neighbour *neigh = data;
	struct addr_budget *budget;

	if (event != NETEVENT_NEIGH_UPDATE)
		return NOTIFY_DONE;

	budget = budget_of(neigh->tbl->family);
	if (READ_ONCE(budget->used))
		turn_end_if_over(budget, neigh);
	return NOTIFY_DONE;
}

static struct notifier_block solicit_notifier = {
	.notifier_call = solicit_netevent,
};

int addr_solicit_init(struct workqueue_struct *wq)
{
	static const int families[] = { AF_INET, AF_INET6 };

	solicit_wq = wq;
	for (int i = 0; i < ARRAY_SIZE(families); i++) {
		struct addr_budget *budget = budget_of(families[i]);

		budget->family = families[i];
		spin_lock_init(&budget->lock);
		INIT_LIST_HEAD(&budget->rotation);
		INIT_LIST_HEAD(&budget->by_age);
		INIT_LIST_HEAD(&budget->failed);
		INIT_WORK(&budget->work, budget_work);
		timer_setup(&budget->timer, budget_timer, 0);
	}
	return register_netevent_notifier(&solicit_notifier);
}

/* No query is left, but turns may be. The kernel finishes soliciting those by itself. */
static void budget_destroy(struct addr_budget *budget)
{
	struct addr_turn *turn;

	/* The worker may still be starting a turn for the last query. */
	flush_work(&budget->work);
	do {
		spin_lock_bh(&budget->lock);
		turn = list_first_entry_or_null(&budget->by_age, struct addr_turn, age_node);
		if (turn)
			turn_unlink(turn);
		spin_unlock_bh(&budget->lock);
		if (turn)
			turn_end(budget, turn);
	} while (turn);

	/* With neither turns nor queries, the worker does not set the timer again. */
	timer_delete_sync(&budget->timer);
	cancel_work_sync(&budget->work);
	budget_forget_failures(budget, budget->failures);
	WARN_ON(!RB_EMPTY_ROOT(&budget->tenants));
}

void addr_solicit_exit(void)
{
	unregister_netevent_notifier(&solicit_notifier);
	for (int i = 0; i < ARRAY_SIZE(budgets); i++)
		budget_destroy(&budgets[i]);
}
