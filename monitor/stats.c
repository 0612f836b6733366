// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A namespace's counters. */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "../cma/stats.h"
#include "monitor.h"

struct stats_answer {
	struct net *net;
	struct cma_stats sum;
};

static int put_reason(struct sk_buff *skb, struct net *net, enum hawser_reason reason)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_REASON_COUNTER);

	if (!nest || nla_put_u32(skb, HAWSER_A_REASON, reason) ||
	    monitor_put_u64(skb, HAWSER_A_COUNT, cma_journal_count(net, reason)))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_state(struct sk_buff *skb, const struct cma_stats *sum, enum cma_state state)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_STATE_COUNTER);
	/* The CPUs' counters are read one after another. */
	s64 now = max_t(s64, sum->entered[state] - sum->left[state], 0);

	if (!nest || nla_put_string(skb, HAWSER_A_STATE, cma_state_name(state)) ||
	    monitor_put_u64(skb, HAWSER_A_COUNT, sum->entered[state]) ||
	    nla_put_u32(skb, HAWSER_A_VALUE, now))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_bucket(struct sk_buff *skb, const struct cma_latency *latency, int bucket)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_BUCKET);

	if (!nest || monitor_put_u64(skb, HAWSER_A_COUNT, latency->buckets[bucket]) ||
	    (bucket < CMA_NR_BUCKETS - 1 &&
	     monitor_put_u64(skb, HAWSER_A_BOUND_NS, CMA_BUCKET_BOUND_NS(bucket))))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_latency(struct sk_buff *skb, const struct cma_stats *sum, enum cma_step step)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_LATENCY);

	if (!nest || nla_put_string(skb, HAWSER_A_PHASE, cma_step_name(step)) ||
	    monitor_put_u64(skb, HAWSER_A_SUM_NS, sum->latency[step].sum_ns))
		return -EMSGSIZE;

	for (int bucket = 0; bucket < CMA_NR_BUCKETS; bucket++)
		if (put_bucket(skb, &sum->latency[step], bucket))
			return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_stats(struct sk_buff *skb, void *context)
{
	struct stats_answer *answer = context;
	int err = 0;

	for (int reason = HAWSER_REASON_NONE + 1; reason < HAWSER_NR_REASONS && !err; reason++)
		err = put_reason(skb, answer->net, reason);
	for (int state = 0; state < CMA_NR_STATES && !err; state++)
		err = put_state(skb, &answer->sum, state);
	for (int step = 0; step < CMA_NR_STEPS && !err; step++)
		err = put_latency(skb, &answer->sum, step);
	return err;
}

int monitor_stats(struct sk_buff *request, struct genl_info *info)
{
	struct stats_answer *answer __free(kfree) = kmalloc(sizeof(*answer), GFP_KERNEL);

	if (!answer)
		return -ENOMEM;

	answer->net = genl_info_net(info);
	cma_stats_sum(answer->net, &answer->sum);
	return monitor_reply(info, SZ_8K, put_stats, answer);
}
