/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How many ids went through each state, and how long set-up took. */
#ifndef CMA_STATS_H
#define CMA_STATS_H

#include "id.h"

enum cma_step {
	CMA_STEP_ADDRESS,
	CMA_STEP_ROUTE,
	CMA_STEP_CONNECT,
	CMA_STEP_ANSWER,
	CMA_STEP_CONFIRM,
	CMA_NR_STEPS,
};

/* The first ends at 4 us, each later one at four times that, the last never. */
#define CMA_NR_BUCKETS 14
#define CMA_BUCKET_BOUND_NS(bucket) (BIT_ULL(12 + 2 * (bucket)) - 1)

struct cma_latency {
	u64 sum_ns;
	u64 buckets[CMA_NR_BUCKETS];
};

struct cma_stats {
	u64 entered[CMA_NR_STATES];
	u64 left[CMA_NR_STATES];
	struct cma_latency latency[CMA_NR_STEPS];
};

int cma_stats_init(void);
void cma_stats_exit(void);

struct cma_stats __percpu *cma_stats_of(struct net *net);
void cma_stats_birth(struct cma_id *id);
void cma_stats_move(struct cma_id *id, enum cma_state to);
void cma_stats_death(struct cma_id *id);
u64 cma_stats_age_ms(const struct cma_id *id);

void cma_stats_sum(struct net *net, struct cma_stats *sum);
const char *cma_step_name(enum cma_step step);

#endif /* CMA_STATS_H */
