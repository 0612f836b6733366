// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ports in use, found by namespace, port space and number. */
#include <linux/hash.h>
#include <linux/slab.h>
#include <net/ip.h>
#include <net/l3mdev.h>
#include <net/netns/generic.h>

#include "listener.h"
#include "port.h"
#include "port_space.h"
#include "port_table.h"
#include "record.h"

#define PORT_HASH_BITS	12
#define NR_PORTS	(U16_MAX + 1)

static struct port_bucket *buckets;
static unsigned int net_id;

struct port_table *cma_port_table(struct net *net, const struct cma_port_space *space)
{
	struct port_table *tables = net_generic(net, net_id);

	return &tables[cma_port_space_index(space)];
}

struct port_bucket *cma_port_bucket(const struct port_table *table, u16 number)
{
	return &buckets[(hash_ptr(table, PORT_HASH_BITS) + number) % BIT(PORT_HASH_BITS)];
}

static struct mutex *port_lock(const struct cma_port *port)
{
	return &cma_port_bucket(port->table, port->number)->lock;
}

struct cma_port *cma_port_find(const struct port_table *table, u16 number)
{
	struct port_bucket *bucket = cma_port_bucket(table, number);
	struct cma_port *port;

	lockdep_assert_held(&bucket->lock);
	hlist_for_each_entry(port, &bucket->ports, node)
		if (port->number == number && port->table == table)
			break;
	return port;
}

void cma_port_add_holder(struct cma_port *port, struct cma_id *id)
{
	id->port = port;
	port->nr_exclusive += !id->claim.reuseaddr;
	list_add_tail(&id->port_node, &port->holders);
}

/* Makes @id the first holder of a free port. */
int cma_port_create(struct port_table *table, u16 number, struct cma_id *id)
{
	struct cma_port *port = kmalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);

	if (!port)
		return -ENOMEM;

	*port = (struct cma_port){ .table = table, .number = number };
	INIT_LIST_HEAD(&port->holders);
	hlist_add_head(&port->node, &cma_port_bucket(table, number)->ports);
	set_bit(number, table->taken);
	cma_port_add_holder(port, id);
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

void cma_port_holder_addr(const struct cma_id *holder, union saddr *addr)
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
		cma_port_holder_addr(holder, &held);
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

	guard(mutex)(&cma_port_bucket(table, number)->lock);
	port = cma_port_find(table, number);
	if (!port)
		return cma_port_create(table, number, id);

	err = port_clash(port, id, &id->claim);
	if (!err)
		cma_port_add_holder(port, id);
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
	struct port_table *table = cma_port_table(cma_id_net(id), space);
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
		err = cma_port_take_ephemeral(table, id);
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
