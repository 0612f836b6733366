/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Charging memory to a cgroup without ever waiting for that cgroup.
 *
 * With GFP_KERNEL_ACCOUNT, the allocating thread reclaims for the cgroup, sleeps
 * for up to two seconds at memory.high, and runs the OOM killer at memory.max.
 * That is right only for a program's own thread that holds no lock which others
 * need. A shared worker, or a thread that holds such a lock (an id's mutexes
 * included), would pass one cgroup's delay on to the whole host, and uses the
 * functions below.
 *
 * They may take a cgroup beyond its limits, so something else must bound their
 * use. A program's id and each of its memberships start with an ordinary,
 * blocking charge, and rdma_ucm.ko refuses a request while the listener's cgroup
 * is nearly full. Use them for a fixed number of objects for each of those.
 *
 * The cgroup is the one given to set_active_memcg(), or else the current task's.
 */
#ifndef HAWSER_MEMCG_H
#define HAWSER_MEMCG_H

#include <linux/gfp.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

/*
 * A charge that may not block neither reclaims nor is throttled, and __GFP_HIGH
 * makes it succeed beyond memory.max. An allocation with these flags therefore
 * fails only if the host is short of free pages. Usable in any context.
 */
#define HAWSER_GFP_CHARGE \
	(GFP_NOWAIT | __GFP_HIGH | __GFP_NOMEMALLOC | __GFP_ACCOUNT | __GFP_NOWARN)

/**
 * hawser_kzalloc() - allocate zeroed memory, and charge it without waiting
 * @size: how many bytes
 * @gfp: flags for a second, uncharged attempt, which is made only if the host is
 *	 short of free pages. GFP_KERNEL, for example; never with __GFP_ACCOUNT.
 *
 * The function is not inlined, so that fault injection can fail both attempts of
 * one caller by their common return address.
 *
 * Context: May sleep as @gfp allows, for the host's memory but not for a cgroup's.
 * Return: memory for kfree(), or NULL.
 */
static noinline __maybe_unused void *hawser_kzalloc(size_t size, gfp_t gfp)
{
	might_alloc(gfp);
	return kzalloc(size, HAWSER_GFP_CHARGE) ?: kzalloc(size, gfp);
}

/**
 * hawser_cache_zalloc() - like hawser_kzalloc(), from a slab cache
 * @cache: a cache without SLAB_ACCOUNT, which would charge the second attempt
 * @gfp: as for hawser_kzalloc()
 *
 * Return: an object for kmem_cache_free(), or NULL.
 */
static noinline __maybe_unused void *hawser_cache_zalloc(struct kmem_cache *cache, gfp_t gfp)
{
	might_alloc(gfp);
	return kmem_cache_zalloc(cache, HAWSER_GFP_CHARGE) ?: kmem_cache_zalloc(cache, gfp);
}

/**
 * hawser_memcg_suspend() - charge no cgroup for this task's allocations
 *
 * For calls into code that makes blocking charges of its own, as the creation of
 * a socket does, under a lock that others need.
 *
 * Return: what to pass to set_active_memcg() to resume charging.
 */
static inline struct mem_cgroup *hawser_memcg_suspend(void)
{
	struct mem_cgroup *own = get_mem_cgroup_from_mm(NULL);
	struct mem_cgroup *root = own;

	/* The root cgroup is never charged, and never freed. */
	while (root && parent_mem_cgroup(root))
		root = parent_mem_cgroup(root);
	mem_cgroup_put(own);
	return set_active_memcg(root);
}

#endif /* HAWSER_MEMCG_H */
