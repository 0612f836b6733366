// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ports in use, found by namespace, port space and number.
 *
 * Each port has its own spinlock, so ids meet only those that want the very same
 * port. Its holders are kept in classes of equal claims (cma_claim_same_class()).
 * One id of each class is on the port's list, by its class_node, and the others
 * are on a ring with it, by classmates. A bind or a request reads only the list,
 * so thousands of ids that share a port cost it no more than one does.
 */
#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <net/ip.h>
#include <net/l3mdev.h>
#include <net/netns/generic.h>

#include <hawser/memcg.h>

#include "ports.h"

#define NR_PORTS		(U16_MAX + 1)

/* These two bound the time for which anybody can make us hold a port's lock. */
#define PORT_MAX_CLASSES	4096
#define PORT_MAX_SHARERS	1024

/* How many candidates for an ephemeral port are checked against the host's TCP. */
#define SEARCH_HOST_PROBES	32
/* Neighbouring ports fill up together, so a search for one to share starts at random. */
#define SEARCH_SHARE_GUESSES	64

/* One namespace's part of one port space. It only guides the search for an ephemeral port. */
struct port_table {
	unsigned long *taken;	/* a bit for each port in use; allocated for the first */
	u32 full_range;		/* this range was found full, and no port has been freed since */
	u16 last_ephemeral;
};

struct port_key {
	struct port_table *table;
	unsigned long number;
};

/* It exists while it has holders. The last to leave unhashes it, and RCU frees it. */
struct cma_port {
	struct rhash_head node;
	struct port_key key;
	spinlock_t lock;		/* guards the rest, and the claims of its holders */
	unsigned int nr_holders;	/* 0 once it is unhashed */
	unsigned int nr_classes;
	union {
		struct list_head classes;	/* those that listen come first */
		struct rcu_head rcu;
	};
};

static u32 port_hash(const void *data, u32 len, u32 seed)
{
	const struct port_key *key = data;

	return jhash_2words(hash32_ptr(key->table), key->number, seed);
}

static const struct rhashtable_params port_params = {
	.head_offset = offsetof(struct cma_port, node),
	.key_offset = offsetof(struct cma_port, key),
	.key_len = sizeof(struct port_key),
	.hashfn = port_hash,
	.min_size = 1024,	/* a smaller table is resized by each burst of connections */
	.automatic_shrinking = true,
};

static struct rhashtable ports;
static unsigned int net_id;

static struct port_table *port_table_of(struct net *net, const struct cma_port_space *space)
{
	struct port_table *tables = net_generic(net, net_id);

	return &tables[cma_port_space_index(space)];
}

/*
 * Returns the port, or NULL if nobody holds that number. The caller is under RCU.
 * The last holder may leave before the caller has the port's lock; the port then
 * has no holders and no classes, and nobody may join it.
 */
static struct cma_port *port_find(struct port_table *table, u16 number)
{
	const struct port_key key = { table, number };

	return rhashtable_lookup(&ports, &key, port_params);
}

/* The port that a request concerns: its target's, or with @sender its sender's. */
static struct cma_port *port_of_request(const struct cma_request *request, bool sender)
{
	const struct cma_port_space *space = cma_port_space_of_service(request->service_id);
	u16 number = sender ? saddr_port(&request->peer) :
			      request->service_id & SADDR_SID_PORT_MASK;

	return space ? port_find(port_table_of(request->link.net, space), number) : NULL;
}

/* The id that stands for the class of @claim, or NULL. */
static struct cma_id *class_find(struct cma_port *port, const struct cma_claim *claim)
{
	struct cma_id *first;

	list_for_each_entry(first, &port->classes, class_node)
		if (cma_claim_same_class(claim, &first->claim))
			return first;
	return NULL;
}

static void class_join(struct cma_port *port, struct cma_id *id)
{
	struct cma_id *first = class_find(port, &id->claim);

	if (first) {
		INIT_LIST_HEAD(&id->class_node);
		list_add_tail(&id->classmates, &first->classmates);
		return;
	}

	INIT_LIST_HEAD(&id->classmates);
	list_add(&id->class_node, id->claim.listening ? &port->classes : port->classes.prev);
	port->nr_classes++;
}

static void class_leave(struct cma_port *port, struct cma_id *id)
{
	lockdep_assert_held(&port->lock);

	if (list_empty(&id->classmates)) {
		list_del(&id->class_node);
		port->nr_classes--;
		return;
	}

	if (!list_empty(&id->class_node))
		list_replace(&id->class_node, &list_next_entry(id, classmates)->class_node);
	list_del(&id->classmates);
}

/* Returns a holder for which @test is true. Gives up, with NULL, after PORT_MAX_SHARERS. */
static struct cma_id *port_find_holder(struct cma_port *port,
				       bool (*test)(struct cma_id *holder, const void *context),
				       const void *context)
{
	unsigned int left = PORT_MAX_SHARERS;
	struct cma_id *first, *holder;

	list_for_each_entry_reverse(first, &port->classes, class_node) {
		holder = first;
		do {
			/* Backwards round the ring, so that the newest come first. */
			holder = list_prev_entry(holder, classmates);
			if (test(holder, context))
				return holder;
			if (!--left)
				return NULL;
		} while (holder != first);
	}
	return NULL;
}

static void port_add_holder(struct cma_port *port, struct cma_id *id)
{
	id->port = port;
	port->nr_holders++;
	class_join(port, id);
}

/* Makes @id the first holder of a port. Returns -EBUSY if somebody else was quicker. */
static int port_create(struct port_table *table, u16 number, struct cma_id *id)
{
	struct cma_port *port = hawser_kzalloc(sizeof(*port), GFP_KERNEL);
	int err;

	if (!port)
		return -ENOMEM;

	port->key = (struct port_key){ table, number };
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->classes);
	port_add_holder(port, id);

	err = rhashtable_lookup_insert_fast(&ports, &port->node, port_params);
	if (err) {
		id->port = NULL;
		kfree(port);
		return err == -EEXIST ? -EBUSY : -ENOMEM;
	}
	set_bit(number, table->taken);
	return 0;
}

static void port_destroy(struct cma_port *port)
{
	struct port_table *table = port->key.table;

	/* Before unhashing, or this could clear the bit that the port's next holder has set. */
	clear_bit(port->key.number, table->taken);
	if (READ_ONCE(table->full_range))
		WRITE_ONCE(table->full_range, 0);
	smp_mb__after_atomic(); /* pairs with the insertion in port_create() */
	rhashtable_remove_fast(&ports, &port->node, port_params);
	kfree_rcu(port, rcu);
}

static void port_read_claim(struct cma_id *id, struct cma_claim *claim)
{
	struct cma_endpoint *ep = &id->ep;

	lockdep_assert_held(&id->state_mutex);
	cma_claim_init(claim, cma_src(ep), cma_dst(ep), ep->id.device, &ep->options);
	if (claim->ifindex)
		claim->vrf = l3mdev_master_ifindex_by_index(cma_id_net(id), claim->ifindex);
	claim->uid = id->owner.uid;
	claim->qp_type = ep->id.qp_type;

	/* An IP address may move to another device, and its listener's place then says which. */
	if (claim->wildcard || claim->family == AF_IB)
		claim->rdma_port = ep->id.port_num;
	else
		claim->device = NULL;
}

static void holder_addr(const struct cma_id *holder, union saddr *addr)
{
	saddr_init(addr, holder->claim.family, &holder->claim.host, holder->port->key.number);
}

/* Names @holder, and the address that it holds, in @cause. */
static void holder_blame(const struct cma_id *holder, struct cma_cause *cause)
{
	holder_addr(holder, &cause->other);
	cma_owner_info_init(&cause->holder, &holder->owner);
}

static int port_in_use(const struct cma_id *holder, int err, struct cma_cause *cause)
{
	cma_cause_set(cause, PORT_IN_USE, err);
	holder_blame(holder, cause);
	return err;
}

/*
 * Whether @claim, which is @id's and in none of the port's classes, clashes with
 * a holder. -EAGAIN asks the caller to drop the lock and try again.
 */
static int port_clash(struct cma_port *port, struct cma_id *id, const struct cma_claim *claim,
		      struct cma_cause *cause)
{
	struct cma_id *holder;

	list_for_each_entry(holder, &port->classes, class_node) {
		int err = cma_claim_clash(claim, &holder->claim);

		if (!err)
			continue;

		/* HAWSER_OPT_SOURCE_PORT may take the port from the user's ended connections. */
		if (!id->ep.options.source_port || !uid_eq(claim->uid, holder->claim.uid) ||
		    !READ_ONCE(holder->connection_ended))
			return port_in_use(holder, err, cause);
		if (holder->claim.reclaimed)
			continue;

		/* Its classmates may still be connected, so it cannot answer for them. */
		class_leave(port, holder);
		holder->claim.reclaimed = true;
		class_join(port, holder);
		return -EAGAIN;
	}
	return 0;
}

/* A group can always gain a member, or other users could close it by filling the port. */
static bool port_has_room(struct cma_port *port, const struct cma_claim *claim)
{
	struct cma_id *first;

	if (port->nr_classes < PORT_MAX_CLASSES)
		return true;

	list_for_each_entry(first, &port->classes, class_node)
		if (cma_claim_same_class(claim, &first->claim) ||
		    cma_claim_same_group(claim, &first->claim))
			return true;
	return false;
}

static int port_join(struct cma_port *port, struct cma_id *id, struct cma_cause *cause)
{
	int err = port_clash(port, id, &id->claim, cause);

	if (err)
		return err;
	if (!port_has_room(port, &id->claim))
		return port_in_use(list_last_entry(&port->classes, struct cma_id, class_node),
				   -EADDRINUSE, cause);
	port_add_holder(port, id);
	return 0;
}

/* Makes @id a holder of a port: its first, or else by calling @join under the port's lock. */
static int port_hold(struct port_table *table, u16 number, struct cma_id *id,
		     int (*join)(struct cma_port *port, struct cma_id *id, struct cma_cause *cause),
		     struct cma_cause *cause)
{
	struct cma_port *port;
	int err = -ENOENT;

	rcu_read_lock();
	port = port_find(table, number);
	if (port) {
		spin_lock(&port->lock);
		if (port->nr_holders)
			err = join(port, id, cause);
		spin_unlock(&port->lock);
	}
	rcu_read_unlock();
	return err == -ENOENT ? port_create(table, number, id) : err;
}

/* Takes a port by its number, and tries again for as long as another id is quicker. */
static int port_hold_number(struct port_table *table, u16 number, struct cma_id *id,
			    struct cma_cause *cause)
{
	int err;

	while ((err = port_hold(table, number, id, port_join, cause)) == -EAGAIN || err == -EBUSY)
		cond_resched();
	return err;
}

static int port_take_number(struct port_table *table, struct cma_id *id, u16 number,
			    struct cma_cause *cause)
{
	struct net *net = cma_id_net(id);

	if (inet_port_requires_bind_service(net, number) &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return cma_cause_set(cause, PORT_PRIVILEGED, -EACCES,
				     .limit = READ_ONCE(net->ipv4.sysctl_ip_prot_sock));

	return port_hold_number(table, number, id, cause);
}

/* A search for an ephemeral port. Each of its steps returns -EBUSY to have it go on. */
struct port_search {
	struct port_table *table;
	struct cma_id *id;
	int low, high;
	unsigned int size;
	unsigned int start;	/* offsets count from this port, round the range */
	bool saw_free;
};

static u16 search_port_at(const struct port_search *search, unsigned int offset)
{
	return search->low + (search->start - search->low + offset) % search->size;
}

static bool search_may_pick(const struct port_search *search, u16 number)
{
	return number != READ_ONCE(search->table->last_ephemeral) &&
	       !inet_is_local_reserved_port(cma_id_net(search->id), number);
}

/* The first offset from @offset on whose port is free and may be picked; or at least the size. */
static unsigned int search_next_free(const struct port_search *search, unsigned int offset)
{
	while (offset < search->size) {
		unsigned int from = search_port_at(search, offset);
		unsigned int found;

		found = find_next_zero_bit(search->table->taken, search->high + 1, from);
		offset += found - from;
		if (found > search->high)
			continue;
		if (search_may_pick(search, found))
			break;
		offset++;
	}
	return offset;
}

/*
 * With @avoid_host, passes over ports that TCP holds. Those may be most of the
 * range and side by side, so it then tries only a few, spread evenly round it.
 */
static int search_free(struct port_search *search, bool avoid_host)
{
	unsigned int stride = avoid_host ? DIV_ROUND_UP(search->size, SEARCH_HOST_PROBES) : 1;
	unsigned int offset = 0;
	int err = -EBUSY;

	for (; err == -EBUSY; offset += stride) {
		u16 number;

		offset = search_next_free(search, offset);
		if (offset >= search->size)
			break;

		search->saw_free = true;
		number = search_port_at(search, offset);
		if (!avoid_host || !cma_host_holds_port(search->id, number))
			err = port_create(search->table, number, search->id);
	}
	return err;
}

static bool holder_forbids_sharing(struct cma_id *holder, const void *claim)
{
	return !cma_claim_may_share(claim, &holder->claim);
}

static int port_join_ephemeral(struct cma_port *port, struct cma_id *id, struct cma_cause *cause)
{
	if (port->nr_holders >= PORT_MAX_SHARERS ||
	    port_find_holder(port, holder_forbids_sharing, &id->claim))
		return -EBUSY;
	port_add_holder(port, id);
	return 0;
}

static int search_try_shared(struct port_search *search, unsigned int offset)
{
	u16 number = search_port_at(search, offset);

	if (!search_may_pick(search, number))
		return -EBUSY;
	return port_hold(search->table, number, search->id, port_join_ephemeral, NULL);
}

static int search_shared(struct port_search *search)
{
	const struct cma_claim *claim = &search->id->claim;
	int err = -EBUSY;

	/* A claim with no address and no peer is sure to differ from none, so it cannot share. */
	if (claim->wildcard && claim->peer_wildcard && !claim->peer_port)
		return search_free(search, false);

	for (int i = 0; i < SEARCH_SHARE_GUESSES && err == -EBUSY; i++)
		err = search_try_shared(search, get_random_u32_below(search->size));
	for (unsigned int offset = 0; offset < search->size && err == -EBUSY; offset++) {
		err = search_try_shared(search, offset);
		cond_resched();
	}
	return err;
}

/* Takes a free port if there is any, or else one to share. */
static int port_take_ephemeral(struct port_table *table, struct cma_id *id,
			       struct cma_cause *cause)
{
	struct port_search search = { .table = table, .id = id };
	int err = -EBUSY;
	u32 range;

	inet_get_local_port_range(cma_id_net(id), &search.low, &search.high);
	search.size = search.high - search.low + 1;
	search.start = get_random_u32_inclusive(search.low, search.high);
	range = (u32)search.high << 16 | search.low;

	/* full_range may be stale, but the search for a port to share finds a free one too. */
	if (READ_ONCE(table->full_range) != range) {
		err = search_free(&search, true);
		if (!search.saw_free)
			WRITE_ONCE(table->full_range, range);
		else if (err == -EBUSY)
			err = search_free(&search, false);
	}
	if (err == -EBUSY)
		err = search_shared(&search);
	if (err == -EBUSY)
		return cma_cause_set(cause, PORTS_EXHAUSTED, -EADDRNOTAVAIL,
				     .value = search.low, .limit = search.high);

	if (!err)
		WRITE_ONCE(table->last_ephemeral, id->port->key.number);
	return err;
}

static bool port_table_prepare(struct port_table *table)
{
	unsigned long *taken;

	if (READ_ONCE(table->taken))
		return true;

	taken = hawser_kzalloc(NR_PORTS / BITS_PER_BYTE, GFP_KERNEL);
	if (cmpxchg(&table->taken, NULL, taken))
		kfree(taken);
	return READ_ONCE(table->taken);
}

/**
 * cma_port_take() - take the port of an id's source address, or pick one and write it there
 * @id: locked, and holds no port
 * @space: the port space
 * @cause: says why not, unless memory was short
 *
 * Return: 0, -EACCES, -EADDRINUSE, -EADDRNOTAVAIL or -ENOMEM.
 */
int cma_port_take(struct cma_id *id, const struct cma_port_space *space, struct cma_cause *cause)
{
	struct port_table *table = port_table_of(cma_id_net(id), space);
	union saddr *src = cma_src(&id->ep);
	u16 number = saddr_port(src) ?: id->ep.options.source_port;
	int err;

	if (!port_table_prepare(table))
		return -ENOMEM;

	port_read_claim(id, &id->claim);
	if (number) {
		saddr_set_port(src, number);
		err = port_take_number(table, id, number, cause);
	} else {
		err = port_take_ephemeral(table, id, cause);
	}
	if (err)
		return err;

	id->ep.ephemeral = !number;
	saddr_set_port(src, id->port->key.number);
	return 0;
}

/**
 * cma_port_exchange() - move an id from its ephemeral port to that of an ended connection
 * @id: locked; does not listen
 * @number: the port, which may still be held by that connection's id
 *
 * Return: whether the id now has that port. If not, it has kept its own.
 */
bool cma_port_exchange(struct cma_id *id, u16 number)
{
	struct cma_port *own = id->port;
	struct cma_cause cause = {};
	int err;

	lockdep_assert_held(&id->state_mutex);
	if (own->key.number == number)
		return true;

	/* The id still counts as a holder of its own port, so that it can always go back. */
	spin_lock(&own->lock);
	class_leave(own, id);
	spin_unlock(&own->lock);

	id->ep.options.source_port = number;
	err = port_hold_number(own->key.table, number, id, &cause);
	id->ep.options.source_port = 0;
	put_pid(cause.holder.pid);
	if (!err)
		saddr_set_port(cma_src(&id->ep), number);

	rcu_read_lock();
	spin_lock(&own->lock);
	if (err) {
		id->port = own;
		class_join(own, id);
	} else if (!--own->nr_holders) {
		port_destroy(own);
	}
	spin_unlock(&own->lock);
	rcu_read_unlock();
	return !err;
}

static bool port_has_other_users(struct cma_port *port, kuid_t uid)
{
	struct cma_id *first;

	list_for_each_entry(first, &port->classes, class_node)
		if (!uid_eq(first->claim.uid, uid))
			return true;
	return false;
}

static void port_renew_claim(struct cma_id *id, bool even_if_listening)
{
	struct cma_port *port = id->port;
	struct cma_claim claim;

	port_read_claim(id, &claim);

	spin_lock(&port->lock);
	if (id->claim.listening && !even_if_listening)
		goto unlock;

	/*
	 * Another user may hold the port only because afonly was set. Clearing it must not
	 * block that user; a listen still tests the true value.
	 */
	if (id->claim.afonly && !claim.afonly && port_has_other_users(port, claim.uid))
		claim.afonly = true;

	claim.reclaimed = id->claim.reclaimed;
	class_leave(port, id);
	id->claim = claim;
	class_join(port, id);
unlock:
	spin_unlock(&port->lock);
}

/**
 * cma_port_refresh() - tell the table that an id's addresses or options have changed
 * @id: locked; need not hold a port
 *
 * A listening id's claim stays as it is, even after its device has been removed.
 */
void cma_port_refresh(struct cma_id *id)
{
	if (id->port)
		port_renew_claim(id, false);
}

/* On success, *@spare is the id's own listener if the group's has taken its place. */
static int port_try_listen(struct cma_id *id, const struct cma_claim *claim,
			   struct cma_listener **spare, struct cma_cause *cause)
{
	struct cma_port *port = id->port;
	struct cma_id *holder;
	int err;

	spin_lock(&port->lock);
	class_leave(port, id);
	err = port_clash(port, id, claim, cause);
	if (err)
		goto join;

	id->claim = *claim;
	list_for_each_entry(holder, &port->classes, class_node) {
		if (holder->claim.listening && cma_claim_same_group(claim, &holder->claim)) {
			*spare = id->member->listener;
			id->member->listener = cma_listener_hold(holder->member->listener);
			break;
		}
	}
join:
	class_join(port, id);
	spin_unlock(&port->lock);
	return err;
}

/**
 * cma_port_listen() - let requests find an id's listener
 * @id: locked, holds a port and has a member. If its group already has a
 *	listener, that replaces the member's own
 * @cause: says why not
 *
 * A listener does not share its address on the strength of reuseaddr, so the
 * test for a clash is made again without that.
 *
 * Return: 0, -EADDRINUSE or -EADDRNOTAVAIL.
 */
int cma_port_listen(struct cma_id *id, struct cma_cause *cause)
{
	struct cma_listener *spare = NULL;
	struct cma_claim claim;
	int err;

	port_read_claim(id, &claim);
	claim.reuseaddr = false;
	claim.listening = true;

	while ((err = port_try_listen(id, &claim, &spare, cause)) == -EAGAIN)
		cond_resched();
	if (spare)
		cma_listener_put(&spare->model);
	return err;
}

/**
 * cma_port_unlisten() - undo cma_port_listen()
 * @id: locked
 */
void cma_port_unlisten(struct cma_id *id)
{
	port_renew_claim(id, true);
}

/**
 * cma_port_release() - give up an id's port
 * @id: locked; need not hold one
 */
void cma_port_release(struct cma_id *id)
{
	struct cma_port *port = id->port;

	lockdep_assert_held(&id->state_mutex);
	if (!port)
		return;

	/* RCU keeps the port, which we may be freeing, until its lock has been released. */
	rcu_read_lock();
	spin_lock(&port->lock);
	class_leave(port, id);
	id->port = NULL;
	if (!--port->nr_holders)
		port_destroy(port);
	spin_unlock(&port->lock);
	rcu_read_unlock();
}

/* Whether a listening id follows its address, and has its point on another device. Under RCU. */
static bool holder_is_elsewhere(const struct cma_id *id, const struct cma_request *request)
{
	const struct cma_device *dev = READ_ONCE(id->member->listener->place.dev);

	return dev && dev->ib != request->device;
}

/* The listening id that fits @request most closely, or NULL. */
static struct cma_id *port_find_taker(struct cma_port *port, const struct cma_request *request)
{
	enum cma_fit best = CMA_FIT_NONE;
	struct cma_id *id, *taker = NULL;

	list_for_each_entry(id, &port->classes, class_node) {
		enum cma_fit fit;

		if (!id->claim.listening || best == CMA_FIT_BEST)
			break;
		fit = cma_claim_fit(&id->claim, request);
		if (fit > best && !holder_is_elsewhere(id, request)) {
			best = fit;
			taker = id;
		}
	}
	return taker;
}

/* Blames the listening id that came closest to taking @request. Returns it with a reference. */
static struct cma_id *port_blame_closest(struct cma_port *port, const struct cma_request *request,
					 struct cma_cause *cause)
{
	struct cma_id *id, *closest = NULL;

	list_for_each_entry(id, &port->classes, class_node) {
		enum hawser_reason reason = cma_claim_refusal(&id->claim, request);

		if (!id->claim.listening)
			break;
		if (holder_is_elsewhere(id, request))
			reason = HAWSER_REASON_LISTENER_ON_OTHER_ADDRESS;
		/* This one would take the request, but began to listen after it was looked for. */
		if (reason == HAWSER_REASON_NONE)
			reason = HAWSER_REASON_NOBODY_LISTENS;
		if (!closest || reason > cause->reason) {
			closest = id;
			cause->reason = reason;
		}
	}
	if (closest) {
		cma_id_get(closest);
		holder_blame(closest, cause);
		cause->other_ifindex = closest->claim.ifindex;
	}
	return closest;
}

/* Records why no listener takes @request: @reason, unless its namespace has one on that port. */
static noinline void port_refuse(const struct cma_request *request, enum hawser_reason reason)
{
	struct cma_cause *cause = &(struct cma_cause){ .reason = reason, .status = -ECONNREFUSED };
	struct cma_id *closest = NULL;
	struct cma_port *port;

	rcu_read_lock();
	port = port_of_request(request, false);
	if (port) {
		spin_lock(&port->lock);
		closest = port_blame_closest(port, request, cause);
		spin_unlock(&port->lock);
	} else if (!cma_port_space_of_service(request->service_id)) {
		cause->reason = HAWSER_REASON_BAD_REQUEST;
		cause->status = -EINVAL;
	}
	rcu_read_unlock();

	cma_refuse_for(closest, request, cause);
	if (closest)
		cma_id_put(closest);
}

/**
 * cma_listener_get() - find who listens for a request
 * @request: has passed cma_request_check(), if it names IP addresses
 *
 * Context: May sleep.
 * Return: the listener, described as a listen point, which the caller releases
 * with cma_listener_put(); or NULL, and the reason has been recorded.
 */
struct cma_endpoint *cma_listener_get(const struct cma_request *request)
{
	struct cma_listener *listener = NULL;
	struct cma_port *port;
	struct cma_id *taker;

	rcu_read_lock();
	port = port_of_request(request, false);
	if (port) {
		spin_lock(&port->lock);
		taker = port_find_taker(port, request);
		if (taker)
			listener = cma_listener_hold(taker->member->listener);
		spin_unlock(&port->lock);
	}
	rcu_read_unlock();

	if (listener)
		return &listener->model;
	/* With no listener in any namespace, the request would not have reached us. */
	port_refuse(request, HAWSER_REASON_LISTENER_IN_OTHER_NETNS);
	return NULL;
}

/**
 * cma_serves() - whether a service ID is in one of our port spaces
 * @service_id: from the wire
 *
 * Return: false for those of IPoIB, SRP and others who use ib_cm directly.
 */
bool cma_serves(u64 service_id)
{
	return cma_port_space_of_service(service_id);
}

/**
 * cma_report_unheard() - record a request that its transport has refused for want of a listener
 * @request: needs its device, service ID and addresses; its link may lack a namespace
 */
void cma_report_unheard(const struct cma_request *request)
{
	if (request->link.net)
		port_refuse(request, HAWSER_REASON_NO_LISTENER);
	else
		cma_refuse(request, CMA_CAUSE(NO_LISTENER, -ECONNREFUSED));
}

static bool holder_calls_loopback(struct cma_id *holder, const void *context)
{
	const struct cma_request *request = context;
	union saddr dst;

	saddr_init(&dst, holder->claim.family, &holder->claim.peer, holder->claim.peer_port);
	return dst.family == request->peer.family && saddr_is_loopback(&dst) &&
	       saddr_port(&dst) == (request->service_id & SADDR_SID_PORT_MASK) &&
	       cma_is_connecting(&holder->ep);
}

/**
 * cma_find_loopback_caller() - ask whether a request may be one that we sent to 127.0.0.1 or ::1
 * @request: needs its peer, service ID and namespace
 * @source: gets the source address of the id that sent it
 *
 * Return: true if an id of that namespace is connecting to a loopback address,
 * from and to the request's two ports.
 */
bool cma_find_loopback_caller(const struct cma_request *request, union saddr *source)
{
	struct cma_id *caller = NULL;
	struct cma_port *port;

	rcu_read_lock();
	port = port_of_request(request, true);
	if (port) {
		spin_lock(&port->lock);
		caller = port_find_holder(port, holder_calls_loopback, request);
		if (caller)
			holder_addr(caller, source);
		spin_unlock(&port->lock);
	}
	rcu_read_unlock();
	return caller;
}

/* Every id pins its namespace, so a namespace that ends has no port in use. */
static void __net_exit port_tables_net_exit(struct net *net)
{
	struct port_table *tables = net_generic(net, net_id);

	for (int i = 0; i < CMA_NR_PORT_SPACES; i++) {
		WARN_ON(tables[i].taken && !bitmap_empty(tables[i].taken, NR_PORTS));
		kfree(tables[i].taken);
	}
}

static struct pernet_operations port_tables_ops = {
	.exit = port_tables_net_exit,
	.id = &net_id,
	.size = sizeof(struct port_table) * CMA_NR_PORT_SPACES,
};

int cma_port_tables_init(void)
{
	int err = rhashtable_init(&ports, &port_params);

	if (err)
		return err;

	err = register_pernet_subsys(&port_tables_ops);
	if (err)
		rhashtable_destroy(&ports);
	return err;
}

void cma_port_tables_exit(void)
{
	unregister_pernet_subsys(&port_tables_ops);
	rhashtable_destroy(&ports);
}
