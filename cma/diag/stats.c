// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * How many ids went through each state, and how long each step of set-up took.
 *
 * The initial namespace has counters for each CPU. Any other has just one set,
 * because users can make namespaces by the thousand, and per-CPU memory is scarce.
 */
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <net/netns/generic.h>

#include "diag.h"

enum stats_step {
	STEP_ADDRESS,
	STEP_ROUTE,
	STEP_CONNECT,
	STEP_ANSWER,
	STEP_CONFIRM,
	NR_STEPS,
};

static_assert(NR_STEPS == CMA_STATS_NR_STEPS && CMA_NR_STATES == CMA_STATS_NR_STATES);

static const char *const step_names[NR_STEPS] = {
	[STEP_ADDRESS] = "address",
	[STEP_ROUTE] = "route",
	[STEP_CONNECT] = "connect",
	[STEP_ANSWER] = "answer",
	[STEP_CONFIRM] = "confirm",
};

struct counters {
	atomic64_t entered[CMA_NR_STATES];
	atomic64_t left[CMA_NR_STATES];
	struct {
		atomic64_t sum_ns;
		atomic64_t buckets[CMA_NR_BUCKETS];
	} steps[NR_STEPS];
};

static struct counters __percpu *host_counters;
static unsigned int net_id;

/* The counters are atomic, so it does no harm to be moved to another CPU. */
static struct counters *counters_of(const struct cma_id *id)
{
	struct net *net = cma_id_net(id);

	return net_eq(net, &init_net) ? raw_cpu_ptr(host_counters) : net_generic(net, net_id);
}

/**
 * cma_stats_birth() - count a new id as idle
 * @id: not yet visible
 */
void cma_stats_birth(struct cma_id *id)
{
	id->since = local_clock();
	atomic64_inc(&counters_of(id)->entered[CMA_IDLE]);
}

/**
 * cma_stats_death() - stop counting an id
 * @id: dying, and still pinning its namespace
 */
void cma_stats_death(struct cma_id *id)
{
	atomic64_inc(&counters_of(id)->left[CMA_DYING]);
}

/* Never negative, though the clocks of two CPUs may differ a little. */
static u64 stats_age_ns(const struct cma_id *id, u64 now)
{
	return max_t(s64, now - id->since, 0);
}

/**
 * cma_stats_age_ms() - ask how long an id has been in its state
 * @id: locked
 *
 * Return: milliseconds.
 */
u64 cma_stats_age_ms(const struct cma_id *id)
{
	return div_u64(stats_age_ns(id, local_clock()), NSEC_PER_MSEC);
}

/* The step of set-up that a move completes, or NR_STEPS if it is a failure or no step. */
static enum stats_step stats_step(enum cma_state from, enum cma_state to)
{
	if (to < from || to > CMA_CONNECTED)
		return NR_STEPS;

	switch (from) {
	case CMA_ADDR_QUERY:
		return STEP_ADDRESS;
	case CMA_ROUTE_QUERY:
		return STEP_ROUTE;
	case CMA_CONNECTING:
		return STEP_CONNECT;
	case CMA_REQUESTED:
		return STEP_ANSWER;
	case CMA_ACCEPTING:
		return STEP_CONFIRM;
	default:
		return NR_STEPS;
	}
}

/**
 * cma_stats_move() - count a change of state, and time the step that it completes
 * @id: locked, and still in its old state
 * @to: the new state
 */
void cma_stats_move(struct cma_id *id, enum cma_state to)
{
	enum stats_step step = stats_step(id->state, to);
	struct counters *counters = counters_of(id);
	u64 now = local_clock();

	atomic64_inc(&counters->left[id->state]);
	atomic64_inc(&counters->entered[to]);
	if (step != NR_STEPS) {
		u64 took = stats_age_ns(id, now);
		int bucket = (fls64(div_u64(took, CMA_BUCKET_BOUND_NS(0) + 1)) + 1) / 2;

		atomic64_add(took, &counters->steps[step].sum_ns);
		atomic64_inc(&counters->steps[step].buckets[min(bucket, CMA_NR_BUCKETS - 1)]);
	}
	id->since = now;
}

static void stats_add(struct cma_stats_info *info, const struct counters *counters)
{
	for (int state = 0; state < CMA_NR_STATES; state++) {
		u64 entered = atomic64_read(&counters->entered[state]);

		info->states[state].entered += entered;
		info->states[state].now += entered - atomic64_read(&counters->left[state]);
	}
	for (int step = 0; step < NR_STEPS; step++) {
		info->steps[step].sum_ns += atomic64_read(&counters->steps[step].sum_ns);
		for (int i = 0; i < CMA_NR_BUCKETS; i++)
			info->steps[step].buckets[i] +=
				atomic64_read(&counters->steps[step].buckets[i]);
	}
}

/**
 * cma_stats_read() - copy the counters of a namespace
 * @net: the namespace
 * @info: the copy
 */
void cma_stats_read(struct net *net, struct cma_stats_info *info)
{
	unsigned int cpu;

	memset(info, 0, sizeof(*info));
	if (net_eq(net, &init_net)) {
		for_each_possible_cpu(cpu)
			stats_add(info, per_cpu_ptr(host_counters, cpu));
	} else {
		stats_add(info, net_generic(net, net_id));
	}

	for (int state = 0; state < CMA_NR_STATES; state++) {
		info->states[state].name = cma_state_name(state);
		/* Counters are read one by one, so we may see an id leave but not enter. */
		info->states[state].now = max_t(s64, info->states[state].now, 0);
	}
	for (int step = 0; step < NR_STEPS; step++)
		info->steps[step].name = step_names[step];
}

static struct pernet_operations stats_ops = {
	.id = &net_id,
	.size = sizeof(struct counters),
};

int cma_stats_init(void)
{
	int err;

	host_counters = alloc_percpu(struct counters);
	if (!host_counters)
		return -ENOMEM;

	err = register_pernet_subsys(&stats_ops);
	if (err)
		free_percpu(host_counters);
	return err;
}

void cma_stats_exit(void)
{
	unregister_pernet_subsys(&stats_ops);
	free_percpu(host_counters);
}
