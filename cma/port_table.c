// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ports in use, found by namespace, port space and number. */
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/xarray.h>
#include <net/ip.h>
#include <net/netns/generic.h>

#include "device.h"
#include "port_space.h"
#include "port_table.h"

struct cma_port_table {
	struct mutex lock;	/* guards the table, its ports and their claims */
	struct xarray ports;
	u16 last_ephemeral;
};

struct cma_port {
	struct cma_port_table *table;
	struct list_head holders;	/* the listeners come first */
	unsigned int nr_exclusive;	/* holders without reuseaddr */
	u16 number;
};

static unsigned int net_id;

static struct cma_port_table *port_table(struct net *net,
					 const struct cma_port_space *space)
{
	struct cma_port_table *tables = net_generic(net, net_id);

	return &tables[cma_port_space_index(space)];
}

static void port_read_claim(struct cma_id *id, struct cma_claim *claim)
{
	struct cma_endpoint *ep = &id->ep;

	lockdep_assert_held(&id->state_mutex);
	cma_claim_init(claim, cma_src(ep), cma_dst(ep), ep->id.device,
		       &ep->options);
}

static void port_set_claim(struct cma_id *id, const struct cma_claim *claim)
{
	id->port->nr_exclusive += id->claim.reuseaddr - claim->reuseaddr;
	id->claim = *claim;
}

static int port_clash(struct cma_port *port, struct cma_id *id,
		      const struct cma_claim *claim)
{
	struct cma_id *holder;

	if (claim->reuseaddr && !port->nr_exclusive)
		return 0;

	list_for_each_entry(holder, &port->holders, port_node) {
		int err = holder == id ? 0 : cma_claim_clash(claim, &holder->claim);

		if (err)
			return err;
	}
	return 0;
}

static bool port_may_share(struct cma_port *port, const struct cma_claim *claim)
{
	struct cma_id *holder;

	list_for_each_entry(holder, &port->holders, port_node)
		if (!cma_claim_may_share(claim, &holder->claim))
			return false;
	return true;
}

/* Creates the port with the lowest free number in @range; -EBUSY if none. */
static struct cma_port *port_create(struct cma_port_table *table,
				    struct xa_limit range)
{
	struct cma_port *port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);
	u32 number;
	int err;

	if (!port)
		return ERR_PTR(-ENOMEM);

	err = xa_alloc(&table->ports, &number, port, range, GFP_KERNEL);
	if (err) {
		kfree(port);
		return ERR_PTR(err);
	}
	port->table = table;
	port->number = number;
	INIT_LIST_HEAD(&port->holders);
	return port;
}

static void port_destroy(struct cma_port *port)
{
	xa_erase(&port->table->ports, port->number);
	kfree(port);
}

static struct cma_port *port_by_number(struct cma_port_table *table,
				       struct cma_id *id, u16 number)
{
	struct cma_port *port = xa_load(&table->ports, number);
	int err;

	if (!port)
		return port_create(table, XA_LIMIT(number, number));

	err = port_clash(port, id, &id->claim);
	return err ? ERR_PTR(err) : port;
}

/* One way of looking for an ephemeral port. */
struct port_search {
	struct cma_port_table *table;
	struct cma_id *id;
	bool avoid_host;
	bool share;
};

static bool port_is_candidate(const struct port_search *search, u16 number)
{
	return number != search->table->last_ephemeral &&
	       !inet_is_local_reserved_port(cma_id_net(search->id), number) &&
	       !(search->avoid_host && cma_host_holds_port(search->id, number));
}

static struct cma_port *port_find_free(const struct port_search *search,
				       struct xa_limit range)
{
	for (; range.min <= range.max; range.min++) {
		struct cma_port *port;

		if (!port_is_candidate(search, range.min))
			continue;

		port = port_create(search->table, range);
		if (IS_ERR(port))
			return PTR_ERR(port) == -EBUSY ? NULL : port;
		if (port->number == range.min || port_is_candidate(search, port->number))
			return port;
		range.min = port->number;
		port_destroy(port);
	}
	return NULL;
}

static struct cma_port *port_find_shared(const struct port_search *search,
					 struct xa_limit range)
{
	const struct cma_claim *claim = &search->id->claim;
	struct cma_port *port;
	unsigned long number;

	/* Such a claim differs from none. */
	if (claim->wildcard && claim->peer_wildcard && !claim->peer_port)
		return NULL;

	xa_for_each_range(&search->table->ports, number, port, range.min, range.max)
		if (port_may_share(port, claim) && port_is_candidate(search, number))
			return port;
	return NULL;
}

/* Searches @range from its start; NULL if there is nothing. */
static struct cma_port *port_find(const struct port_search *search,
				  struct xa_limit range)
{
	return search->share ? port_find_shared(search, range) :
			       port_find_free(search, range);
}

static struct cma_port *port_ephemeral(struct cma_port_table *table,
				       struct cma_id *id)
{
	const struct port_search searches[] = {
		{ table, id, .avoid_host = true },
		{ table, id },
		{ table, id, .share = true },
	};
	struct cma_port *port = NULL;
	int low, high, start;

	inet_get_local_port_range(cma_id_net(id), &low, &high);
	start = get_random_u32_inclusive(low, high);

	for (int i = 0; i < ARRAY_SIZE(searches) && !port; i++)
		port = port_find(&searches[i], XA_LIMIT(start, high)) ?:
		       port_find(&searches[i], XA_LIMIT(low, start));
	if (!port)
		return ERR_PTR(-EADDRNOTAVAIL);

	if (!IS_ERR(port))
		table->last_ephemeral = port->number;
	return port;
}

/* Takes the port of the id's source address, or picks one and writes it there. */
int cma_port_take(struct cma_id *id, const struct cma_port_space *space)
{
	struct cma_port_table *table = port_table(cma_id_net(id), space);
	u16 number = saddr_port(cma_src(&id->ep));
	struct cma_port *port;

	if (number && number < PROT_SOCK && !capable(CAP_NET_BIND_SERVICE))
		return -EACCES;

	port_read_claim(id, &id->claim);

	guard(mutex)(&table->lock);
	port = number ? port_by_number(table, id, number) :
			port_ephemeral(table, id);
	if (IS_ERR(port))
		return PTR_ERR(port);

	id->port = port;
	id->ep.ephemeral = !number;
	port->nr_exclusive += !id->claim.reuseaddr;
	list_add_tail(&id->port_node, &port->holders);
	saddr_set_port(cma_src(&id->ep), port->number);
	return 0;
}

/* Call after changing the addresses or options of an id that may have a port. */
void cma_port_refresh(struct cma_id *id)
{
	struct cma_claim claim;

	if (!id->port)
		return;

	port_read_claim(id, &claim);
	guard(mutex)(&id->port->table->lock);
	port_set_claim(id, &claim);
}

/* Requests find the id from now on. A listener shares its address with nobody. */
int cma_port_listen(struct cma_id *id)
{
	struct cma_port *port = id->port;
	struct cma_claim claim;
	int err;

	port_read_claim(id, &claim);
	claim.reuseaddr = false;

	guard(mutex)(&port->table->lock);
	err = port_clash(port, id, &claim);
	if (err)
		return err;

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

	guard(mutex)(&port->table->lock);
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

	guard(mutex)(&port->table->lock);
	id->port = NULL;
	port->nr_exclusive -= !id->claim.reuseaddr;
	list_del(&id->port_node);
	if (list_empty(&port->holders))
		port_destroy(port);
}

struct cma_endpoint *cma_listener_get(struct net *net, u64 service_id,
				      const struct ib_device *device,
				      const union saddr *target, int ifindex)
{
	const struct cma_port_space *space = cma_port_space_of_service(service_id);
	struct cma_port_table *table;
	struct cma_port *port;
	struct cma_id *id;

	if (!space)
		return NULL;

	table = port_table(net, space);
	guard(mutex)(&table->lock);
	port = xa_load(&table->ports, service_id & SADDR_SID_PORT_MASK);
	if (!port)
		return NULL;

	list_for_each_entry(id, &port->holders, port_node) {
		if (!id->takes_requests)
			break;
		if (cma_claim_takes(&id->claim, device, target, ifindex)) {
			cma_id_get(id);
			return &id->ep;
		}
	}
	return NULL;
}

void cma_listener_put(struct cma_endpoint *listener)
{
	cma_id_put(listener->owner);
}

static int __net_init port_tables_net_init(struct net *net)
{
	struct cma_port_table *tables = net_generic(net, net_id);

	for (int i = 0; i < CMA_NR_PORT_SPACES; i++) {
		mutex_init(&tables[i].lock);
		xa_init_flags(&tables[i].ports, XA_FLAGS_ALLOC);
	}
	return 0;
}

static void __net_exit port_tables_net_exit(struct net *net)
{
	struct cma_port_table *tables = net_generic(net, net_id);

	/* Every id pins its namespace; a failed insertion may leave nodes. */
	for (int i = 0; i < CMA_NR_PORT_SPACES; i++) {
		unsigned long first = 0;

		WARN_ON(xa_find(&tables[i].ports, &first, U16_MAX, XA_PRESENT));
		xa_destroy(&tables[i].ports);
	}
}

static struct pernet_operations port_tables_ops = {
	.init = port_tables_net_init,
	.exit = port_tables_net_exit,
	.id = &net_id,
	.size = sizeof(struct cma_port_table) * CMA_NR_PORT_SPACES,
};

int cma_port_tables_init(void)
{
	return register_pernet_subsys(&port_tables_ops);
}

void cma_port_tables_exit(void)
{
	unregister_pernet_subsys(&port_tables_ops);
}
