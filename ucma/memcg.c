// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeps a program within the limits of its memory cgroup.
 *
 * Handlers run in shared workers, so they charge a cgroup by force and never
 * reclaim (see <hawser/memcg.h>). This file supplies the two things that a
 * blocking charge would have done. It decides, from counters alone, whether a
 * cgroup can afford another request; and it reclaims, in the program's own thread.
 *
 * A cgroup's usage says little by itself, because a healthy cgroup sits at its
 * limit, full of page cache. So the pages that reclaim could free count as room.
 * mm exports neither reclaim nor its statistics, so those pages are counted from
 * the sizes of the LRU lists, and reclaim is started by making a charge.
 */
#include <linux/cgroup.h>
#include <linux/cleanup.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>
#include <linux/swap.h>

#include "ucma.h"

#ifdef CONFIG_MEMCG

/* Requests leave an eighth of memory.max, but no more than this many pages, to the program. */
#define UCMA_MAX_HEADROOM (SZ_1M / PAGE_SIZE)

/* A shared worker looks for reclaimable pages in at most this many cgroups under one limit. */
#define UCMA_MAX_CGROUPS 64

/* Visits @memcg, which may be NULL, and its ancestors, except the root, which has no limits. */
#define for_each_limiting_memcg(level, memcg) \
	for (level = (memcg); level && parent_mem_cgroup(level); level = parent_mem_cgroup(level))

/* Returns how many file pages, or anonymous pages, are on one node's evictable LRU lists. */
static long ucma_memcg_lru_pages(struct mem_cgroup_per_node *node, bool file)
{
	enum lru_list inactive = file ? LRU_INACTIVE_FILE : LRU_INACTIVE_ANON;
	long classic = 0, multigen = 0;

	for (int zone = 0; zone < MAX_NR_ZONES; zone++) {
		classic += READ_ONCE(node->lru_zone_size[zone][inactive]) +
			   READ_ONCE(node->lru_zone_size[zone][inactive + LRU_ACTIVE]);
#ifdef CONFIG_LRU_GEN
		for (int gen = 0; gen < MAX_NR_GENS; gen++)
			multigen += READ_ONCE(node->lruvec.lrugen.nr_pages[gen][file][zone]);
#endif
	}

	/* The administrator can switch between the two kinds of LRU at any time. */
	return max(classic, multigen);
}

/* Returns how many pages reclaim could free in @memcg, not counting its descendants. */
static long ucma_memcg_reclaimable(struct mem_cgroup *memcg)
{
	long file = 0, anon = 0, swap = get_nr_swap_pages();
	struct mem_cgroup *level;
	int nid;

	for_each_node_state(nid, N_MEMORY) {
		file += ucma_memcg_lru_pages(memcg->nodeinfo[nid], true);
		if (swap > 0)
			anon += ucma_memcg_lru_pages(memcg->nodeinfo[nid], false);
	}
	if (!anon)
		return file;

	for_each_limiting_memcg(level, memcg)
		swap = min_t(long, swap,
			     READ_ONCE(level->swap.max) - page_counter_read(&level->swap));
	return file + clamp(swap, 0L, anon);
}

/* Says whether reclaim could free @pages in @level's subtree, which includes @memcg. */
static bool ucma_memcg_can_free(struct mem_cgroup *level, struct mem_cgroup *memcg, long pages)
{
	struct cgroup_subsys_state *css;
	int budget = UCMA_MAX_CGROUPS;

	pages -= ucma_memcg_reclaimable(memcg);

	guard(rcu)();
	css_for_each_descendant_pre(css, &level->css) {
		if (pages <= 0 || !budget--)
			break;
		if (css != &memcg->css)
			pages -= ucma_memcg_reclaimable(mem_cgroup_from_css(css));
	}
	return pages <= 0;
}

/*
 * Returns 0 if @memcg can afford a request. Otherwise returns the size, in pages,
 * of a charge that would make the kernel reclaim for the limit that is in the way.
 *
 * memory.high needs no headroom, as nobody is killed there.
 */
static long ucma_memcg_shortage(struct mem_cgroup *memcg)
{
	struct mem_cgroup *level;

	for_each_limiting_memcg(level, memcg) {
		long max = READ_ONCE(level->memory.max), high = READ_ONCE(level->memory.high);
		long headroom = clamp_t(long, max / 8, 1, UCMA_MAX_HEADROOM);
		long limit = min(high, max - headroom), excess;

		/* What is charged to a removed cgroup goes to its parent. */
		if ((max == PAGE_COUNTER_MAX && high == PAGE_COUNTER_MAX) ||
		    !mem_cgroup_online(level))
			continue;

		excess = page_counter_read(&level->memory) - limit;
		if (excess <= 0 || ucma_memcg_can_free(level, memcg, excess))
			continue;

		/* At memory.high, only a charge of more than one batch reclaims at once. */
		return limit == high ? MEMCG_CHARGE_BATCH + 1 : headroom;
	}
	return 0;
}

/* Says whether a listener in @memcg must refuse requests. It never sleeps. */
bool ucma_memcg_is_full(struct mem_cgroup *memcg)
{
	return ucma_memcg_shortage(memcg);
}

/* Says whether forced charges have taken @memcg, or an ancestor, beyond memory.max. */
bool ucma_memcg_over_max(struct mem_cgroup *memcg)
{
	struct mem_cgroup *level;

	for_each_limiting_memcg(level, memcg) {
		unsigned long max = READ_ONCE(level->memory.max);

		if (max != PAGE_COUNTER_MAX && page_counter_read(&level->memory) > max)
			return true;
	}
	return false;
}

/*
 * Makes the kernel reclaim in @memcg until @pages fit, by charging them and giving
 * them back. They are charged in one piece, so that a cgroup that has too little
 * room keeps the room that it has. Either value of @retry keeps the OOM killer out.
 */
static bool ucma_memcg_reclaim(struct mem_cgroup *memcg, long pages, gfp_t retry)
{
	struct mem_cgroup *previous = set_active_memcg(memcg);
	unsigned int order = order_base_2(pages);
	struct page *page;

	page = alloc_pages(GFP_KERNEL_ACCOUNT | __GFP_NOWARN | retry, order);
	set_active_memcg(previous);
	if (page)
		__free_pages(page, order);
	return page;
}

/*
 * Reclaims if @memcg is beyond memory.max, and returns -ENOMEM if that does not
 * help. The caller is a program's thread, and holds no lock that a handler needs.
 */
int ucma_memcg_enforce_max(struct mem_cgroup *memcg)
{
	if (likely(!ucma_memcg_over_max(memcg)))
		return 0;
	return ucma_memcg_reclaim(memcg, 1, __GFP_RETRY_MAYFAIL) ? 0 : -ENOMEM;
}

/*
 * Tries to make room for requests in the calling program's cgroup, and says
 * whether there is room now. This frees what the LRU lists do not show, such as
 * dentries and inodes. Without it, an idle server whose cgroup is full of those
 * would refuse requests for ever.
 */
bool ucma_memcg_make_room(void)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(current->mm);
	long pages = ucma_memcg_shortage(memcg);

	if (pages) {
		ucma_memcg_reclaim(memcg, pages, __GFP_NORETRY);
		pages = ucma_memcg_shortage(memcg);
	}
	mem_cgroup_put(memcg);
	return !pages;
}

#else /* !CONFIG_MEMCG */

bool ucma_memcg_is_full(struct mem_cgroup *memcg)
{
	return false;
}

bool ucma_memcg_over_max(struct mem_cgroup *memcg)
{
	return false;
}

int ucma_memcg_enforce_max(struct mem_cgroup *memcg)
{
	return 0;
}

bool ucma_memcg_make_room(void)
{
	return true;
}

#endif /* CONFIG_MEMCG */
