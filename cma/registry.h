/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Every id there is, for those who must visit them all. */
#ifndef CMA_REGISTRY_H
#define CMA_REGISTRY_H

#include <linux/list.h>

struct cma_id;

struct cma_entry {
	struct list_head node;
	u64 cookie;		/* never used twice; 0 marks a walk's place */
};

/*
 * Meets each id that exists from its start to its end once, and holds no lock
 * between steps. Start it zeroed, and stop it unless it has reached its end.
 */
struct cma_walk {
	struct cma_id *id;	/* the current one, with a reference */
	struct cma_entry place;
	unsigned int shard;
	u64 newest;		/* of the shard when we entered; 0 between shards */
};

int cma_registry_init(void);
void cma_registry_add(struct cma_id *id);
void cma_registry_del(struct cma_id *id);
bool cma_registry_has(struct cma_id *id);

struct cma_id *cma_walk_next(struct cma_walk *walk);
void cma_walk_stop(struct cma_walk *walk);

#endif /* CMA_REGISTRY_H */
