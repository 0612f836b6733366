// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Counters for each namespace and CPU. */
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <net/netns/generic.h>

#include "stats.h"

static unsigned int net_id;

/* Most namespaces never see an id, so the first one allocates. May be NULL. */
struct cma_stats __percpu *cma_stats_of(struct net *net)
{
	struct cma_stats __percpu **slot = net_generic(net, net_id);
	struct cma_stats __percpu *stats = READ_ONCE(*slot);

	if (stats)
		return stats;

	stats = alloc_percpu_gfp(struct cma_stats, GFP_KERNEL_ACCOUNT);
	if (cmpxchg(slot, NULL, stats))
		free_percpu(stats);
	return READ_ONCE(*slot);
}

void cma_stats_birth(struct cma_id *id)
{
	id->since = local_clock();
	this_cpu_inc(id->stats->entered[CMA_IDLE]);
}

void cma_stats_death(struct cma_id *id)
{
	this_cpu_inc(id->stats->left[CMA_DYING]);
}

/* The clocks of two CPUs may differ a little. */
static u64 stats_age_ns(const struct cma_id *id, u64 now)
{
	return max_t(s64, now - id->since, 0);
}

u64 cma_stats_age_ms(const struct cma_id *id)
{
	return div_u64(stats_age_ns(id, local_clock()), NSEC_PER_MSEC);
}

/* The step of set-up that a move completes, or CMA_NR_STEPS. */
static enum cma_step stats_step(enum cma_state from, enum cma_state to)
{
	if (to < from || to > CMA_CONNECTED)
		return CMA_NR_STEPS;

	switch (from) {
	case CMA_ADDR_QUERY:
		return CMA_STEP_ADDRESS;
	case CMA_ROUTE_QUERY:
		return CMA_STEP_ROUTE;
	case CMA_CONNECTING:
		return CMA_STEP_CONNECT;
	case CMA_REQUESTED:
		return CMA_STEP_ANSWER;
	case CMA_ACCEPTING:
		return CMA_STEP_CONFIRM;
	default:
		return CMA_NR_STEPS;
	}
}

void cma_stats_move(struct cma_id *id, enum cma_state to)
{
	enum cma_step step = stats_step(id->state, to);
	u64 now = local_clock();

	this_cpu_inc(id->stats->left[id->state]);
	this_cpu_inc(id->stats->entered[to]);
	if (step != CMA_NR_STEPS) {
		u64 took = stats_age_ns(id, now);
		int bucket = (fls64(div_u64(took, CMA_BUCKET_BOUND_NS(0) + 1)) + 1) / 2;

		bucket = min(bucket, CMA_NR_BUCKETS - 1);
		this_cpu_add(id->stats->latency[step].sum_ns, took);
		this_cpu_inc(id->stats->latency[step].buckets[bucket]);
	}
	id->since = now;
}

void cma_stats_sum(struct net *net, struct cma_stats *sum)
{
	struct cma_stats __percpu **slot = net_generic(net, net_id);
	struct cma_stats __percpu *stats = READ_ONCE(*slot);
	u64 *totals = (u64 *)sum;
	unsigned int cpu;

	memset(sum, 0, sizeof(*sum));
	if (!stats)
		return;

	for_each_possible_cpu(cpu) {
		const u64 *counters = (const u64 *)per_cpu_ptr(stats, cpu);

		for (size_t i = 0; i < sizeof(*sum) / sizeof(u64); i++)
			totals[i] += READ_ONCE(counters[i]);
	}
}

const char *cma_step_name(enum cma_step step)
{
	static const char *const names[CMA_NR_STEPS] = {
		[CMA_STEP_ADDRESS] = "address",
		[CMA_STEP_ROUTE] = "route",
		[CMA_STEP_CONNECT] = "connect",
		[CMA_STEP_ANSWER] = "answer",
		[CMA_STEP_CONFIRM] = "confirm",
	};

	return names[step];
}

static void __net_exit stats_net_exit(struct net *net)
{
	struct cma_stats __percpu **slot = net_generic(net, net_id);

	free_percpu(*slot);
}

static struct pernet_operations stats_ops = {
	.exit = stats_net_exit,
	.id = &net_id,
	.size = sizeof(struct cma_stats __percpu *),
};

int cma_stats_init(void)
{
	return register_pernet_subsys(&stats_ops);
}

void cma_stats_exit(void)
{
	unregister_pernet_subsys(&stats_ops);
}
