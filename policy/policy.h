/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The parts of policy/, as they see each other.
 *
 * A table never changes once it is in force. Each change builds a new table
 * with a new index, and swaps one pointer, so a lookup needs only RCU. The
 * tables share their rules, which is how a rule keeps its counters.
 */
#ifndef POLICY_H
#define POLICY_H

#include <linux/cleanup.h>
#include <linux/mutex.h>
#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>

#include <hawser/policy.h>

/* Each table that lists the rule holds a reference, and so does each of its slots. */
struct policy_rule {
	u32 effects;		/* BIT(effect) for each effect that the rule has */
	struct policy_spec spec;
	refcount_t ref;
	atomic_t turn;		/* picks the next port of a wire-ports range */
	atomic64_t hits;
	atomic64_t refused;

	spinlock_t lock;	/* guards the two below, and the slots' counts */
	struct rb_root slots;
	u32 connections;
};

/* The preference is the table's, so a rule that a load renumbers is still the same rule. */
struct policy_row {
	struct policy_rule *rule;
	u32 pref;
};

struct policy_index {
	struct policy_node *nodes;
	struct policy_entry *entries;
};

struct policy_table {
	struct policy_index index;
	u64 serial;			/* names this table in a memo; unique, and never 0 */
	u32 effects[HAWSER_OUT + 1];	/* by direction, its rules' effects together */
	bool has_limits;
	refcount_t ref;
	struct rcu_head rcu;
	unsigned int count;
	/* The rows are sorted by preference number. The lowest comes first, and is tried first. */
	struct policy_row rows[];
};

/* The source ports of ended connections. Each is in the tree, and on one of the two lists. */
struct policy_kept_ports {
	spinlock_t lock;		/* guards the whole structure */
	struct rb_root by_key;
	struct list_head of_programs;	/* each list has its oldest port first */
	struct list_head of_modules;
	unsigned int count;
};

struct policy_net {
	struct policy_table __rcu *table;	/* NULL while there is no rule */
	struct mutex mutex;			/* guards changes of @table, and the draft */
	struct policy_table *draft;
	u32 draft_author;
	struct policy_kept_ports ports;
};

/* In struct policy_matches, for an effect that no matching rule has. */
#define POLICY_NO_MATCH U16_MAX

static_assert(HAWSER_RULES_MAX <= POLICY_NO_MATCH);

/* A rule with a verdict logs only what it decides, so logging is no effect of its own. */
static inline u32 policy_spec_effects(const struct policy_spec *spec)
{
	if (spec->verdict)
		return spec->settings | BIT(POLICY_VERDICT);
	return spec->settings | (spec->log ? BIT(POLICY_LOG) : 0);
}

static inline const struct in6_addr *policy_peer(const struct policy_facts *facts)
{
	return facts->direction == HAWSER_IN ? facts->from.addresses : facts->to.addresses;
}

/* index.c */
int policy_index_build(struct policy_table *table);
void policy_index_free(struct policy_index *index);
void policy_index_search(const struct policy_table *table, const struct policy_facts *facts,
			 struct policy_matches *matches);

/* rule.c */
struct policy_rule *policy_rule_create(const struct policy_spec *spec,
				       struct netlink_ext_ack *extack);
void policy_rule_put(struct policy_rule *rule);
int policy_spec_cmp(const struct policy_spec *a, const struct policy_spec *b);
struct policy_slot *policy_slot_take(struct policy_rule *rule, const struct in6_addr *peer,
				     bool beyond_limit);
bool policy_slot_is_of(const struct policy_slot *slot, const struct policy_rule *rule);

/* ports.c */
void policy_kept_ports_init(struct policy_kept_ports *ports);
void policy_kept_ports_free(struct policy_kept_ports *ports);
struct policy_port *policy_kept_ports_claim(struct policy_kept_ports *ports,
					    const struct policy_facts *facts, u16 *number);
void policy_kept_ports_add(struct policy_kept_ports *ports, struct policy_port *port, u16 number);

/* table.c */
extern bool policy_ever_used;

struct policy_net *policy_net(struct net *net);

#endif /* POLICY_H */
