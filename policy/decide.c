// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Answers cma/'s questions from the table that is in force. No lookup takes a lock. */
#include <linux/cgroup.h>
#include <net/net_namespace.h>

#include "policy.h"

/**
 * policy_effects() - what the rules could do, before the facts are gathered
 * @net: the network namespace
 * @direction: that of the connection
 *
 * Return: a bit for each effect that some rule of this direction has, and POLICY_DENIES.
 */
u32 policy_effects(struct net *net, enum hawser_direction direction)
{
	const struct policy_table *table;

	if (!READ_ONCE(policy_ever_used))
		return 0;

	guard(rcu)();
	table = rcu_dereference(policy_net(net)->table);
	return table ? table->effects[direction] : 0;
}

/**
 * policy_has_limits() - whether connections need counting
 * @net: the network namespace
 *
 * Return: true if some rule is a limit.
 */
bool policy_has_limits(struct net *net)
{
	const struct policy_table *table;

	guard(rcu)();
	table = rcu_dereference(policy_net(net)->table);
	return table && table->has_limits;
}

/**
 * policy_cgroup_path() - name a cgroup of the unified hierarchy as the rules do
 * @task: whose cgroup; or NULL for the root of the caller's cgroup namespace
 * @path: gets the path from the host's root, ending in "/" unless it is cut short
 *
 * Rules name cgroups by path, so that they can be loaded before the cgroup is
 * made, and still hold when a service is restarted in a new one. cgroup_path()
 * would take a global lock; these cgroups cannot be renamed, so none is needed.
 */
void policy_cgroup_path(struct task_struct *task, char path[HAWSER_RULE_CGROUP_SIZE])
{
	size_t len = 0;
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup;

	guard(rcu)();
	cgroup = task ? task_dfl_cgroup(task) : current->nsproxy->cgroup_ns->root_cset->dfl_cgrp;
	for (int level = 1; level <= cgroup->level; level++) {
		/* Only newer kernels mark the name as __rcu. */
		const char *name = (const char __force *)cgroup_ancestor(cgroup, level)->kn->name;

		path[len++] = '/';
		while (*name && len < HAWSER_RULE_CGROUP_SIZE - 1)
			path[len++] = *name++;
		if (len == HAWSER_RULE_CGROUP_SIZE - 1)
			break;
	}
#endif
	if (len < HAWSER_RULE_CGROUP_SIZE - 1)
		path[len++] = '/';
	path[len] = '\0';
}

/* For each effect, the rule that gave it or NULL. These last only as long as the RCU section. */
struct givers {
	struct policy_rule *of[POLICY_NR_EFFECTS];
};

static void decide(struct net *net, const struct policy_facts *facts,
		   struct policy_outcome *outcome, struct givers *givers)
{
	const struct policy_table *table = rcu_dereference(policy_net(net)->table);
	struct policy_memo own = {}, *memo = facts->memo ?: &own;

	memset(outcome, 0, sizeof(*outcome));
	memset(givers, 0, sizeof(*givers));
	if (!table)
		return;

	if (memo->table != table->serial)
		policy_index_search(table, facts, &memo->matches);
	memo->table = table->serial;

	for (int effect = 0; effect < POLICY_NR_EFFECTS; effect++) {
		const struct policy_row *row;
		const struct policy_spec *spec;

		if (memo->matches.first[effect] == POLICY_NO_MATCH)
			continue;
		row = &table->rows[memo->matches.first[effect]];
		spec = &row->rule->spec;

		if (effect == POLICY_VERDICT) {
			outcome->verdict = spec->verdict;
			outcome->values[effect] = spec->limit;
			outcome->rules[POLICY_LOG] = spec->log ? row->pref : 0;
		} else if (effect != POLICY_LOG) {
			if (outcome->verdict == HAWSER_VERDICT_DENY)
				continue;
			outcome->values[effect] = spec->values[effect];
			outcome->forced |= spec->force ? BIT(effect) : 0;
		}
		outcome->rules[effect] = row->pref;
		givers->of[effect] = row->rule;
	}
}

/* A rule that gave several effects has one hit. */
static void count_hits(const struct givers *givers)
{
	for (int effect = 0; effect < POLICY_NR_EFFECTS; effect++) {
		struct policy_rule *rule = givers->of[effect];
		int first;

		if (!rule)
			continue;
		/* It can have given only the effects that it has. */
		for (first = __ffs(rule->effects); givers->of[first] != rule;)
			first++;
		if (first == effect)
			atomic64_inc(&rule->hits);
	}
}

/**
 * policy_peek() - ask the rules, and leave no trace
 * @net: the network namespace
 * @facts: the connection
 * @outcome: the answer
 */
void policy_peek(struct net *net, const struct policy_facts *facts, struct policy_outcome *outcome)
{
	struct givers givers;

	guard(rcu)();
	decide(net, facts, outcome, &givers);
}

/**
 * policy_choose() - get the settings of a connection that is about to be made
 * @net: the network namespace
 * @facts: the connection
 * @outcome: the answer, in which a range of wire ports is narrowed to the next in turn
 */
void policy_choose(struct net *net, const struct policy_facts *facts,
		   struct policy_outcome *outcome)
{
	u32 *ports = &outcome->values[HAWSER_SETTING_WIRE_PORTS];
	struct policy_rule *rule;
	struct givers givers;
	u32 port;

	guard(rcu)();
	decide(net, facts, outcome, &givers);
	rule = givers.of[HAWSER_SETTING_WIRE_PORTS];
	if (!rule)
		return;

	port = HAWSER_WIRE_PORT_FIRST(*ports);
	port += (u32)atomic_fetch_inc(&rule->turn) % (HAWSER_WIRE_PORT_LAST(*ports) - port + 1);
	*ports = HAWSER_WIRE_PORTS(port, port);
}

/**
 * policy_listen() - get the settings of an id that starts to listen
 * @net: the network namespace
 * @facts: the listener, which has no peer
 * @outcome: the answer; a rule that gives the backlog counts a hit
 */
void policy_listen(struct net *net, const struct policy_facts *facts,
		   struct policy_outcome *outcome)
{
	struct givers givers;

	guard(rcu)();
	decide(net, facts, outcome, &givers);
	if (givers.of[HAWSER_SETTING_BACKLOG])
		atomic64_inc(&givers.of[HAWSER_SETTING_BACKLOG]->hits);
}

/**
 * policy_screen() - refuse a connection early if it is denied, and otherwise leave no trace
 * @net: the network namespace
 * @facts: the connection
 * @outcome: the answer
 *
 * Return: -EACCES, and the hit has been counted; or 0, and policy_admit() must follow.
 */
int policy_screen(struct net *net, const struct policy_facts *facts, struct policy_outcome *outcome)
{
	struct givers givers;

	guard(rcu)();
	decide(net, facts, outcome, &givers);
	if (outcome->verdict != HAWSER_VERDICT_DENY)
		return 0;

	count_hits(&givers);
	return -EACCES;
}

/* Returns the deciding rule with a reference if it is a limit, and otherwise NULL. */
static struct policy_rule *decide_limit(struct net *net, const struct policy_facts *facts,
					struct policy_outcome *outcome, bool count)
{
	struct givers givers;

	guard(rcu)();
	decide(net, facts, outcome, &givers);

	/* The backlog was given to the listener, and counted then. */
	givers.of[HAWSER_SETTING_BACKLOG] = NULL;
	if (count)
		count_hits(&givers);
	if (outcome->verdict != HAWSER_VERDICT_LIMIT)
		return NULL;

	/* The table's own reference lasts until this RCU section has ended. */
	refcount_inc(&givers.of[POLICY_VERDICT]->ref);
	return givers.of[POLICY_VERDICT];
}

/**
 * policy_admit() - decide whether a connection may be made, and count it
 * @net: the network namespace
 * @facts: the connection
 * @outcome: the answer, also on failure
 * @slot: gets NULL, or what to give to policy_slot_put() when the connection ends
 *
 * Return: 0; -EACCES if a rule denies it; -EDQUOT if it is over a limit; or -ENOMEM.
 */
int policy_admit(struct net *net, const struct policy_facts *facts, struct policy_outcome *outcome,
		 struct policy_slot **slot)
{
	struct policy_rule *limit = decide_limit(net, facts, outcome, true);
	struct policy_slot *taken;

	*slot = NULL;
	if (!limit)
		return outcome->verdict == HAWSER_VERDICT_DENY ? -EACCES : 0;

	taken = policy_slot_take(limit, policy_peer(facts), false);
	if (!IS_ERR(taken))
		*slot = taken;
	else if (PTR_ERR(taken) == -EDQUOT)
		atomic64_inc(&limit->refused);
	policy_rule_put(limit);
	return PTR_ERR_OR_ZERO(taken);
}

/**
 * policy_recount() - count a live connection against the limit that now matches it
 * @net: the network namespace, whose rules have changed
 * @facts: the connection
 * @outcome: what the rules now say of it
 * @slot: its slot or NULL, which is replaced
 *
 * The connection is counted even beyond the limit. If there is no memory, it is
 * not counted. This may sleep.
 */
void policy_recount(struct net *net, const struct policy_facts *facts,
		    struct policy_outcome *outcome, struct policy_slot **slot)
{
	struct policy_rule *limit = decide_limit(net, facts, outcome, false);
	struct policy_slot *taken = NULL;

	if (!policy_slot_is_of(*slot, limit)) {
		if (limit)
			taken = policy_slot_take(limit, policy_peer(facts), true);
		policy_slot_put(*slot);
		*slot = IS_ERR(taken) ? NULL : taken;
	}
	if (limit)
		policy_rule_put(limit);
}

/**
 * policy_port_claim() - get back the source port of the last such connection to end
 * @net: the network namespace
 * @facts: the new connection
 * @number: gets that port, which is then forgotten; or 0
 *
 * Return: a record for policy_port_keep() or policy_port_free(), or NULL if there
 * is no memory. This may sleep.
 */
struct policy_port *policy_port_claim(struct net *net, const struct policy_facts *facts,
				      u16 *number)
{
	return policy_kept_ports_claim(&policy_net(net)->ports, facts, number);
}

/**
 * policy_port_keep() - remember the source port of a connection that has ended
 * @net: the network namespace
 * @port: the connection's record from policy_port_claim(), which is handed over
 * @number: the port
 */
void policy_port_keep(struct net *net, struct policy_port *port, u16 number)
{
	policy_kept_ports_add(&policy_net(net)->ports, port, number);
}
