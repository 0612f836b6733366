// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ports in use, found by namespace, port space and number. */
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <net/ip.h>
#include <net/l3mdev.h>
#include <net/netns/generic.h>

#include "device.h"
#include "listener.h"
#include "port_space.h"
#include "port_table.h"
#include "record.h"

#define PORT_HASH_BITS	12
#define NR_PORTS	(U16_MAX + 1)

/* Neighbouring ports fill up together, so sharing tries some at random first. */
#define SHARE_GUESSES	64

/* One namespace's part of one port space. It only guides the search for a port. */
struct port_table {
	unsigned long *taken;	/* made on first use; a bit changes under its bucket */
	u32 full_range;		/* was found full, and no port has been freed since */
	u16 last_ephemeral;
};

struct port_bucket {
	struct mutex lock;	/* guards its ports and their holders' claims */
	struct hlist_head ports;
};

struct cma_port {
	struct hlist_node node;
	struct port_table *table;
	struct list_head holders;	/* the listeners come first */
	unsigned int nr_exclusive;	/* holders without reuseaddr */
	u16 number;
};

static struct port_bucket *buckets;
static unsigned int net_id;

static struct port_table *port_table(struct net *net, const struct cma_port_space *space)
{
	struct port_table *tables = net_generic(net, net_id);

	return &tables[cma_port_space_index(space)];
}

static struct port_bucket *port_bucket(const struct port_table *table, u16 number)
{
	return &buckets[(hash_ptr(table, PORT_HASH_BITS) + number) % BIT(PORT_HASH_BITS)];
}

static struct mutex *port_lock(const struct cma_port *port)
{
	return &port_bucket(port->table, port->number)->lock;
}

static struct cma_port *port_find(const struct port_table *table, u16 number)
{
	struct port_bucket *bucket = port_bucket(table, number);
	struct cma_port *port;

	lockdep_assert_held(&bucket->lock);
	hlist_for_each_entry(port, &bucket->ports, node)
		if (port->number == number && port->table == table)
			break;
	return port;
}

static void port_add_holder(struct cma_port *port, struct cma_id *id)
{
	id->port = port;
	port->nr_exclusive += !id->claim.reuseaddr;
	list_add_tail(&id->port_node, &port->holders);
}

/* Makes @id the first holder of a free port. */
static int port_create(struct port_table *table, u16 number, struct cma_id *id)
{
	struct cma_port *port = kmalloc(sizeof(*port), GFP_KERNEL);

	if (!port)
		return -ENOMEM;

	*port = (struct cma_port){ .table = table, .number = number };
	INIT_LIST_HEAD(&port->holders);
	hlist_add_head(&port->node, &port_bucket(table, number)->ports);
	set_bit(number, table->taken);
	port_add_holder(port, id);
	return 0;
}

static void port_destroy(struct cma_port *port)
{
	clear_bit(port->number, port->table->taken);
	if (READ_ONCE(port->table->full_range))
		WRITE_ONCE(port->table->full_range, 0);
	hlist_del(&port->node);
	kfree(port);
}

static void port_read_claim(struct cma_id *id, struct cma_claim *claim)
{
	struct cma_endpoint *ep = &id->ep;

	lockdep_assert_held(&id->state_mutex);
	cma_claim_init(claim, cma_src(ep), cma_dst(ep), ep->id.device,
		       &ep->options);
	if (claim->ifindex)
		claim->vrf = l3mdev_master_ifindex_by_index(cma_id_net(id), claim->ifindex);
	claim->uid = id->owner.uid;
	claim->qp_type = ep->id.qp_type;
}

static void port_set_claim(struct cma_id *id, const struct cma_claim *claim)
{
	id->port->nr_exclusive += id->claim.reuseaddr - claim->reuseaddr;
	id->claim = *claim;
}

static void port_holder_addr(const struct cma_id *holder, union saddr *addr)
{
	saddr_init(addr, holder->claim.family, &holder->claim.host, holder->port->number);
}

/* A client that asks for its source port may have it back from its last connection. */
static bool port_reclaims(struct cma_id *id, struct cma_id *holder)
{
	return id->ep.options.source_port && READ_ONCE(holder->hung_up) &&
	       uid_eq(id->owner.uid, holder->claim.uid);
}

static int port_clash(struct cma_port *port, struct cma_id *id,
		      const struct cma_claim *claim)
{
	struct cma_id *holder;
	union saddr held;

	if (claim->reuseaddr && !port->nr_exclusive)
		return 0;

	list_for_each_entry(holder, &port->holders, port_node) {
		int err = holder == id ? 0 : cma_claim_clash(claim, &holder->claim);

		if (!err || port_reclaims(id, holder))
			continue;
		port_holder_addr(holder, &held);
		return cma_fail(id, CMA_CAUSE(PORT_IN_USE, err, .holder = &holder->owner,
					      .other = &held));
	}
	return 0;
}

static int port_take_number(struct port_table *table, struct cma_id *id, u16 number)
{
	struct net *net = cma_id_net(id);
	struct cma_port *port;
	int err;

	if (inet_port_requires_bind_service(net, number) &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return cma_fail(id, CMA_CAUSE(PORT_PRIVILEGED, -EACCES, .limit =
				READ_ONCE(net->ipv4.sysctl_ip_prot_sock)));

	guard(mutex)(&port_bucket(table, number)->lock);
	port = port_find(table, number);
	if (!port)
		return port_create(table, number, id);

	err = port_clash(port, id, &id->claim);
	if (!err)
		port_add_holder(port, id);
	return err;
}

/* A search for an ephemeral port. Its steps give -EBUSY to have it go on. */
struct port_search {
	struct port_table *table;
	struct cma_id *id;
	int low, high, start;
	bool saw_free;
};

static bool search_may_pick(const struct port_search *search, u16 number)
{
	return number != READ_ONCE(search->table->last_ephemeral) &&
	       !inet_is_local_reserved_port(cma_id_net(search->id), number);
}

static int search_try_free(struct port_search *search, u16 number)
{
	struct port_table *table = search->table;

	guard(mutex)(&port_bucket(table, number)->lock);
	return test_bit(number, table->taken) ? -EBUSY : port_create(table, number, search->id);
}

static int search_free_in(struct port_search *search, unsigned int number,
			  unsigned int end, bool avoid_host)
{
	for_each_clear_bit_from(number, search->table->taken, end) {
		int err;

		if (!search_may_pick(search, number))
			continue;
		search->saw_free = true;
		if (avoid_host && cma_host_holds_port(search->id, number))
			continue;
		err = search_try_free(search, number);
		if (err != -EBUSY)
			return err;
	}
	return -EBUSY;
}

static int search_free(struct port_search *search, bool avoid_host)
{
	int err = search_free_in(search, search->start, search->high + 1, avoid_host);

	if (err == -EBUSY)
		err = search_free_in(search, search->low, search->start, avoid_host);
	return err;
}

static int search_try_shared(struct port_search *search, u16 number)
{
	struct cma_id *holder, *id = search->id;
	struct cma_port *port;

	if (!search_may_pick(search, number))
		return -EBUSY;

	guard(mutex)(&port_bucket(search->table, number)->lock);
	port = port_find(search->table, number);
	if (!port)
		return port_create(search->table, number, id);

	list_for_each_entry(holder, &port->holders, port_node)
		if (!cma_claim_may_share(&id->claim, &holder->claim))
			return -EBUSY;
	port_add_holder(port, id);
	return 0;
}

static int search_shared(struct port_search *search)
{
	const struct cma_claim *claim = &search->id->claim;
	int size = search->high - search->low + 1;
	int err = -EBUSY;

	/* Such a claim differs from none. */
	if (claim->wildcard && claim->peer_wildcard && !claim->peer_port)
		return search_free(search, false);

	for (int i = 0; i < SHARE_GUESSES && err == -EBUSY; i++)
		err = search_try_shared(search, search->low + get_random_u32_below(size));
	for (int i = 0; i < size && err == -EBUSY; i++) {
		err = search_try_shared(search, search->low + (search->start + i) % size);
		cond_resched();
	}
	return err;
}

static int port_take_ephemeral(struct port_table *table, struct cma_id *id)
{
	struct port_search search = { .table = table, .id = id };
	int err = -EBUSY;
	u32 range;

	inet_get_local_port_range(cma_id_net(id), &search.low, &search.high);
	search.start = get_random_u32_inclusive(search.low, search.high);
	range = (u32)search.high << 16 | search.low;

	/* If the hint is stale, sharing still finds any free port. */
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
		return cma_fail(id, CMA_CAUSE(PORTS_EXHAUSTED, -EADDRNOTAVAIL,
					      .value = search.low, .limit = search.high));

	if (!err)
		WRITE_ONCE(table->last_ephemeral, id->port->number);
	return err;
}

static bool port_table_prepare(struct port_table *table)
{
	unsigned long *taken;

	if (READ_ONCE(table->taken))
		return true;

	taken = bitmap_zalloc(NR_PORTS, GFP_KERNEL_ACCOUNT);
	if (cmpxchg(&table->taken, NULL, taken))
		bitmap_free(taken);
	return READ_ONCE(table->taken);
}

/* Takes the port of the id's source address, or picks one and writes it there. */
int cma_port_take(struct cma_id *id, const struct cma_port_space *space)
{
	struct port_table *table = port_table(cma_id_net(id), space);
	union saddr *src = cma_src(&id->ep);
	u16 number = saddr_port(src) ?: id->ep.options.source_port;
	int err;

	if (!port_table_prepare(table))
		return -ENOMEM;

	port_read_claim(id, &id->claim);
	if (number) {
		saddr_set_port(src, number);
		err = port_take_number(table, id, number);
	} else {
		err = port_take_ephemeral(table, id);
	}
	if (err)
		return err;

	id->ep.ephemeral = !number;
	saddr_set_port(src, id->port->number);
	return 0;
}

/* Call after changing the addresses or options of an id that may have a port. */
void cma_port_refresh(struct cma_id *id)
{
	struct cma_claim claim;

	/* A listener's claim must stay as it is, even once its device has gone. */
	if (!id->port || id->takes_requests)
		return;

	port_read_claim(id, &claim);
	guard(mutex)(port_lock(id->port));
	port_set_claim(id, &claim);
}

/*
 * Requests find *@listener from now on. If the id's group already has one, that
 * takes its place. A listener shares its address with nobody else.
 */
int cma_port_listen(struct cma_id *id, struct cma_listener **listener)
{
	struct cma_port *port = id->port;
	struct cma_claim claim;
	struct cma_id *holder;
	int err;

	port_read_claim(id, &claim);
	claim.reuseaddr = false;

	guard(mutex)(port_lock(port));
	err = port_clash(port, id, &claim);
	if (err)
		return err;

	list_for_each_entry(holder, &port->holders, port_node) {
		if (holder->takes_requests && cma_claim_same_group(&claim, &holder->claim)) {
			cma_listener_put(&(*listener)->model);
			*listener = cma_listener_hold(holder->member->listener);
			break;
		}
	}

	port_set_claim(id, &claim);
	id->takes_requests = true;
	list_move(&id->port_node, &port->holders);
	return 0;
}

void cma_port_unlisten(struct cma_id *id)
{
	struct cma_port *port = id->port;
	struct cma_claim claim;

	port_read_claim(id, &claim);

	guard(mutex)(port_lock(port));
	port_set_claim(id, &claim);
	id->takes_requests = false;
	list_move_tail(&id->port_node, &port->holders);
}

void cma_port_release(struct cma_id *id)
{
	struct cma_port *port = id->port;

	lockdep_assert_held(&id->state_mutex);
	if (!port)
		return;

	guard(mutex)(port_lock(port));
	id->port = NULL;
	port->nr_exclusive -= !id->claim.reuseaddr;
	list_del(&id->port_node);
	if (list_empty(&port->holders))
		port_destroy(port);
}

/* A listener on the very interface comes before one on its VRF. */
static struct cma_id *port_find_taker(struct cma_port *port, const struct cma_request *request)
{
	struct cma_id *id, *taker = NULL;

	list_for_each_entry(id, &port->holders, port_node) {
		if (!id->takes_requests)
			break;
		if (cma_claim_refusal(&id->claim, request))
			continue;
		taker = id;
		if (!request->vrf || id->claim.ifindex != request->vrf)
			break;
	}
	return taker;
}

/* Blames the listener that came closest, whose reason has the highest number. */
static void port_refuse(struct cma_port *port, const struct cma_request *request)
{
	/* Had it no listener anywhere, the request would not have reached us. */
	struct cma_cause cause = {
		.reason = HAWSER_REASON_LISTENER_IN_OTHER_NETNS,
		.status = -ECONNREFUSED,
	};
	struct cma_id *id, *closest = NULL;
	union saddr held;

	if (!port)
		goto refuse;

	list_for_each_entry(id, &port->holders, port_node) {
		enum hawser_reason reason = cma_claim_refusal(&id->claim, request);

		if (!id->takes_requests)
			break;
		if (closest && reason <= cause.reason)
			continue;
		closest = id;
		port_holder_addr(id, &held);
		cause.reason = reason;
		cause.holder = &id->owner;
		cause.other = &held;
		cause.other_ifindex = id->claim.ifindex;
	}
refuse:
	cma_refuse_for(closest, request, &cause);
}

struct cma_endpoint *cma_listener_get(const struct cma_request *request)
{
	const struct cma_port_space *space = cma_port_space_of_service(request->service_id);
	u16 number = request->service_id & SADDR_SID_PORT_MASK;
	struct port_table *table;
	struct cma_port *port;
	struct cma_id *id;

	if (!space) {
		cma_refuse(request, CMA_CAUSE(BAD_REQUEST, -EINVAL));
		return NULL;
	}

	table = port_table(request->link.net, space);
	guard(mutex)(&port_bucket(table, number)->lock);
	port = port_find(table, number);
	id = port ? port_find_taker(port, request) : NULL;
	if (id)
		return &cma_listener_hold(id->member->listener)->model;

	port_refuse(port, request);
	return NULL;
}

bool cma_find_loopback_caller(const struct cma_request *request, union saddr *source)
{
	const struct cma_port_space *space = cma_port_space_of_service(request->service_id);
	u16 number = saddr_port(&request->peer);
	struct port_table *table;
	struct cma_port *port;
	struct cma_id *id;

	if (!space)
		return false;

	table = port_table(request->link.net, space);
	guard(mutex)(&port_bucket(table, number)->lock);
	port = port_find(table, number);
	if (!port)
		return false;

	list_for_each_entry(id, &port->holders, port_node) {
		union saddr dst;

		saddr_init(&dst, id->claim.family, &id->claim.peer, id->claim.peer_port);
		if (dst.family == request->peer.family && saddr_is_loopback(&dst) &&
		    saddr_port(&dst) == (request->service_id & SADDR_SID_PORT_MASK) &&
		    cma_is_connecting(&id->ep)) {
			port_holder_addr(id, source);
			return true;
		}
	}
	return false;
}

/* Every id pins its namespace, so no port is left. */
static void __net_exit port_tables_net_exit(struct net *net)
{
	struct port_table *tables = net_generic(net, net_id);

	for (int i = 0; i < CMA_NR_PORT_SPACES; i++) {
		WARN_ON(tables[i].taken && !bitmap_empty(tables[i].taken, NR_PORTS));
		bitmap_free(tables[i].taken);
	}
}

static struct pernet_operations port_tables_ops = {
	.exit = port_tables_net_exit,
	.id = &net_id,
	.size = sizeof(struct port_table) * CMA_NR_PORT_SPACES,
};

int cma_port_tables_init(void)
{
	int err;

	buckets = kvcalloc(BIT(PORT_HASH_BITS), sizeof(*buckets), GFP_KERNEL);
	if (!buckets)
		return -ENOMEM;
	for (int i = 0; i < BIT(PORT_HASH_BITS); i++)
		mutex_init(&buckets[i].lock);

	err = register_pernet_subsys(&port_tables_ops);
	if (err)
		kvfree(buckets);
	return err;
}

void cma_port_tables_exit(void)
{
	unregister_pernet_subsys(&port_tables_ops);
	kvfree(buckets);
}
