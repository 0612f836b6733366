// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Every id there is, for those who must visit them all. Each CPU has a shard for
 * the ids that it created, so that no lock is common to all of them.
 */
#include <linux/percpu.h>

#include "id.h"

struct shard {
	spinlock_t lock;	/* guards the rest */
	struct list_head entries;
	u64 newest;		/* the last cookie; modulo nr_cpu_ids, it is the shard's number */
};

static DEFINE_PER_CPU(struct shard, shards);

int cma_registry_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct shard *shard = per_cpu_ptr(&shards, cpu);

		spin_lock_init(&shard->lock);
		INIT_LIST_HEAD(&shard->entries);
		shard->newest = nr_cpu_ids + cpu;
	}
	return 0;
}

/**
 * cma_registry_add() - let walks find an id, and give it its cookie
 * @id: complete enough for them to lock it
 */
void cma_registry_add(struct cma_id *id)
{
	struct shard *shard = raw_cpu_ptr(&shards);

	spin_lock(&shard->lock);
	shard->newest += nr_cpu_ids;
	id->entry.cookie = shard->newest;
	list_add_tail(&id->entry.node, &shard->entries);
	spin_unlock(&shard->lock);
}

/**
 * cma_registry_del() - hide an id from walks that have not reached it
 * @id: locked
 */
void cma_registry_del(struct cma_id *id)
{
	u64 cookie = id->entry.cookie;
	struct shard *shard = per_cpu_ptr(&shards, do_div(cookie, nr_cpu_ids));

	lockdep_assert_held(&id->state_mutex);
	spin_lock(&shard->lock);
	list_del_init(&id->entry.node);
	spin_unlock(&shard->lock);
}

/**
 * cma_registry_has() - ask whether an id that a walk has met is still registered
 * @id: locked
 *
 * Return: true if so. Even a dying id then still has its namespace and any device.
 */
bool cma_registry_has(struct cma_id *id)
{
	lockdep_assert_held(&id->state_mutex);
	return !list_empty(&id->entry.node);
}

/*
 * Takes one step in the current shard, or leaves it and returns NULL. The walk's
 * place is an entry of its own in the list, because the current id may be deleted.
 */
static struct cma_id *walk_step(struct cma_walk *walk)
{
	struct shard *shard = per_cpu_ptr(&shards, walk->shard);
	struct cma_registry_entry *entry = &walk->place;
	struct cma_id *id = NULL;

	spin_lock(&shard->lock);
	if (!walk->newest) {
		walk->newest = shard->newest;
		list_add(&walk->place.node, &shard->entries);
	}

	list_for_each_entry_continue(entry, &shard->entries, node) {
		if (!entry->cookie)
			continue;
		if (entry->cookie <= walk->newest)
			id = container_of(entry, struct cma_id, entry);
		break;
	}

	if (id) {
		cma_id_get(id);
		list_move(&walk->place.node, &entry->node);
	} else {
		list_del(&walk->place.node);
		walk->newest = 0;
	}
	spin_unlock(&shard->lock);
	return id;
}

/**
 * cma_walk_next() - step to the next id
 * @walk: zeroed for the first step
 *
 * Return: the id, whose reference the walk holds until its next step; or NULL at the end.
 */
struct cma_id *cma_walk_next(struct cma_walk *walk)
{
	if (walk->id)
		cma_id_put(walk->id);
	walk->id = NULL;

	for (; walk->shard < nr_cpu_ids; walk->shard++) {
		walk->id = cpu_possible(walk->shard) ? walk_step(walk) : NULL;
		if (walk->id)
			break;
	}
	return walk->id;
}

/**
 * cma_walk_stop() - abandon a walk
 * @walk: may also be one that has reached its end
 */
void cma_walk_stop(struct cma_walk *walk)
{
	struct shard *shard;

	if (!walk->id)
		return;

	shard = per_cpu_ptr(&shards, walk->shard);
	spin_lock(&shard->lock);
	list_del(&walk->place.node);
	spin_unlock(&shard->lock);
	cma_id_put(walk->id);
}
