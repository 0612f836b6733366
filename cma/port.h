/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The inside of the port table, for the port_*.c files alone. */
#ifndef CMA_PORT_H
#define CMA_PORT_H

#include "id.h"

struct cma_port_space;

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

struct port_table *cma_port_table(struct net *net, const struct cma_port_space *space);
struct port_bucket *cma_port_bucket(const struct port_table *table, u16 number);

/* Under the bucket's lock */
struct cma_port *cma_port_find(const struct port_table *table, u16 number);
int cma_port_create(struct port_table *table, u16 number, struct cma_id *id);
void cma_port_add_holder(struct cma_port *port, struct cma_id *id);
void cma_port_holder_addr(const struct cma_id *holder, union saddr *addr);

/* port_search.c */
int cma_port_take_ephemeral(struct port_table *table, struct cma_id *id);

#endif /* CMA_PORT_H */
