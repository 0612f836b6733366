// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Remembers the source ports of ended connections, for "source-port stable". A
 * port is remembered, not reserved: its next user finds out whether it is free.
 */
#include <linux/slab.h>

#include <hawser/memcg.h>

#include "policy.h"

/* Beyond this many in a namespace, one is forgotten for each that is added. */
#define MAX_KEPT_PORTS 4096

/* A connection is taken for a reconnection if it agrees in all of this. */
struct port_key {
	struct in6_addr from;
	struct in6_addr to;
	u32 uid;
	u16 service;
	char owner[HAWSER_RULE_OWNER_SIZE];
};

struct policy_port {
	struct rb_node node;
	struct list_head age;
	struct port_key key;
	u16 number;
	bool of_program;
};

static int port_cmp(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct policy_port, node)->key, sizeof(struct port_key));
}

/* Among equal keys the newest comes first, so a reconnection gets the port that has just ended. */
static bool port_goes_before(struct rb_node *new, const struct rb_node *old)
{
	return port_cmp(&rb_entry(new, struct policy_port, node)->key, old) <= 0;
}

static void port_forget(struct policy_kept_ports *ports, struct policy_port *port)
{
	lockdep_assert_held(&ports->lock);

	rb_erase(&port->node, &ports->by_key);
	list_del(&port->age);
	ports->count--;
	kfree(port);
}

struct policy_port *policy_kept_ports_claim(struct policy_kept_ports *ports,
					    const struct policy_facts *facts, u16 *number)
{
	struct policy_port *port = hawser_kzalloc(sizeof(*port), GFP_KERNEL);
	struct rb_node *found;

	*number = 0;
	if (!port)
		return NULL;

	port->of_program = facts->is_program;
	port->key.from = facts->from.addresses[0];
	port->key.to = facts->to.addresses[0];
	port->key.uid = facts->uid;
	port->key.service = facts->port;
	strscpy(port->key.owner, facts->owner, sizeof(port->key.owner));

	spin_lock(&ports->lock);
	found = rb_find_first(&port->key, &ports->by_key, port_cmp);
	if (found) {
		*number = rb_entry(found, struct policy_port, node)->number;
		port_forget(ports, rb_entry(found, struct policy_port, node));
	}
	spin_unlock(&ports->lock);
	return port;
}

void policy_kept_ports_add(struct policy_kept_ports *ports, struct policy_port *port, u16 number)
{
	struct list_head *losers;

	port->number = number;

	spin_lock(&ports->lock);
	rb_add(&port->node, &ports->by_key, port_goes_before);
	list_add_tail(&port->age, port->of_program ? &ports->of_programs : &ports->of_modules);

	/* Programs' ports go first, or any user could push out the port of an NFS mount. */
	losers = list_empty(&ports->of_programs) ? &ports->of_modules : &ports->of_programs;
	if (++ports->count > MAX_KEPT_PORTS)
		port_forget(ports, list_first_entry(losers, struct policy_port, age));
	spin_unlock(&ports->lock);
}

/**
 * policy_port_free() - give up a record without keeping its port
 * @port: from policy_port_claim(), or NULL
 */
void policy_port_free(struct policy_port *port)
{
	kfree(port);
}

void policy_kept_ports_init(struct policy_kept_ports *ports)
{
	spin_lock_init(&ports->lock);
	INIT_LIST_HEAD(&ports->of_programs);
	INIT_LIST_HEAD(&ports->of_modules);
}

void policy_kept_ports_free(struct policy_kept_ports *ports)
{
	struct policy_port *port, *next;

	rbtree_postorder_for_each_entry_safe(port, next, &ports->by_key, node)
		kfree(port);
}
