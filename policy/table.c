// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each namespace's table of rules, and the ways to change it. */
#include <linux/moduleparam.h>
#include <linux/netlink.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/sysfs.h>
#include <linux/user_namespace.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "policy.h"

static unsigned int net_id;
static atomic64_t last_serial;

static bool await_rules;

/* Whether any namespace has ever had rules. Until then a connection need not look for them. */
bool policy_ever_used __read_mostly;
/* The administrator has set up the initial namespace's table since the module was loaded. */
static bool configured;

/**
 * policy_is_awaited() - whether a namespace must refuse requests for want of its rules
 * @net: the network namespace
 *
 * Return: true from the setting of await_rules until the first table is loaded,
 * because a listener could otherwise run unguarded meanwhile.
 */
bool policy_is_awaited(struct net *net)
{
	/* Pairs with table_install(): whoever sees the flag also sees the table. */
	return READ_ONCE(await_rules) && net_eq(net, &init_net) && !smp_load_acquire(&configured);
}

static int await_rules_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%c\n", policy_is_awaited(&init_net) ? 'Y' : 'N');
}

static const struct kernel_param_ops await_rules_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = param_set_bool,
	.get = await_rules_get,
};

module_param_cb(await_rules, &await_rules_ops, &await_rules, 0644);
MODULE_PARM_DESC(await_rules, "Refuse the initial namespace's requests until its rules are loaded");

struct policy_net *policy_net(struct net *net)
{
	return net_generic(net, net_id);
}

/* Anybody can make a user namespace, so its tables are kept small. */
static unsigned int table_capacity(const struct net *net)
{
	return net->user_ns == &init_user_ns ? HAWSER_RULES_MAX : HAWSER_RULES_MAX_CONTAINER;
}

static unsigned int table_count(const struct policy_table *table)
{
	return table ? table->count : 0;
}

static struct policy_table *table_in_force(struct policy_net *pnet)
{
	return rcu_dereference_protected(pnet->table, lockdep_is_held(&pnet->mutex));
}

static struct policy_table *table_create(unsigned int room)
{
	struct policy_table *table;

	table = kvzalloc(struct_size(table, rows, room), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (table)
		refcount_set(&table->ref, 1);
	return table;
}

/* For a table that no lookup can reach. */
static void table_free(struct policy_table *table)
{
	for (unsigned int i = 0; i < table->count; i++)
		policy_rule_put(table->rows[i].rule);
	policy_index_free(&table->index);
	kvfree(table);
}

static void table_free_rcu(struct rcu_head *rcu)
{
	table_free(container_of(rcu, struct policy_table, rcu));
}

/* Gives @table its own references to the rows of @source from @first up to @end. */
static void table_copy_rows(struct policy_table *table, const struct policy_table *source,
			    unsigned int first, unsigned int end)
{
	for (unsigned int i = first; i < end; i++) {
		refcount_inc(&source->rows[i].rule->ref);
		table->rows[table->count++] = source->rows[i];
	}
}

/* Puts @table in force, or frees it and leaves the old one. @whole says that it was loaded. */
static int table_install(struct net *net, struct policy_table *table, bool whole)
{
	struct policy_net *pnet = policy_net(net);
	struct policy_table *old = table_in_force(pnet);
	int err = table->count ? policy_index_build(table) : 0;

	for (unsigned int i = 0; i < table->count; i++) {
		const struct policy_rule *rule = table->rows[i].rule;

		table->effects[rule->spec.direction] |= rule->effects;
		if (rule->spec.verdict == HAWSER_VERDICT_DENY)
			table->effects[rule->spec.direction] |= BIT(POLICY_DENIES);
		table->has_limits |= rule->spec.verdict == HAWSER_VERDICT_LIMIT;
	}
	if (err || !table->count) {
		table_free(table);
		table = NULL;
	}
	if (err)
		return err;

	if (table) {
		table->serial = atomic64_inc_return(&last_serial);
		WRITE_ONCE(policy_ever_used, true);
	}
	rcu_assign_pointer(pnet->table, table);
	policy_table_put(old);

	/* One added rule is no substitute for a file that is awaited. */
	if (net_eq(net, &init_net) && (whole || !READ_ONCE(await_rules)))
		smp_store_release(&configured, true);	/* pairs with policy_is_awaited() */
	return 0;
}

/**
 * policy_table_get() - hold the table that is in force, to read it at leisure
 * @net: the network namespace
 *
 * Return: the table, for policy_table_put(); or NULL if there is no rule.
 */
struct policy_table *policy_table_get(struct net *net)
{
	struct policy_net *pnet = policy_net(net);
	struct policy_table *table;

	guard(mutex)(&pnet->mutex);
	table = table_in_force(pnet);
	if (table)
		refcount_inc(&table->ref);
	return table;
}

/**
 * policy_table_put() - let go of a table
 * @table: from policy_table_get(), or NULL
 */
void policy_table_put(struct policy_table *table)
{
	if (table && refcount_dec_and_test(&table->ref))
		call_rcu(&table->rcu, table_free_rcu);
}

/**
 * policy_table_report() - read one rule of a table
 * @table: from policy_table_get(), or NULL
 * @position: counted from 0
 * @report: gets the rule
 *
 * Return: false if the table has no such position.
 */
bool policy_table_report(const struct policy_table *table, unsigned int position,
			 struct policy_report *report)
{
	const struct policy_rule *rule;

	if (position >= table_count(table))
		return false;

	rule = table->rows[position].rule;
	*report = (struct policy_report){
		.pref = table->rows[position].pref,
		.spec = &rule->spec,
		.hits = atomic64_read(&rule->hits),
		.refused = atomic64_read(&rule->refused),
		.connections = READ_ONCE(rule->connections),
	};
	return true;
}

static bool table_is_full(const struct net *net, const struct policy_table *table,
			  struct netlink_ext_ack *extack)
{
	if (table_count(table) < table_capacity(net))
		return false;

	if (table_capacity(net) == HAWSER_RULES_MAX)
		NL_SET_ERR_MSG(extack,
			       "a table holds at most " __stringify(HAWSER_RULES_MAX) " rules");
	else
		NL_SET_ERR_MSG(extack, "a container's table holds at most "
			       __stringify(HAWSER_RULES_MAX_CONTAINER) " rules");
	return true;
}

static u32 table_last_pref(const struct policy_table *table)
{
	return table_count(table) ? table->rows[table->count - 1].pref : 0;
}

/* Returns where a new rule goes, or an errno. A *@pref of 0 is replaced by the next free one. */
static int table_find_place(const struct policy_table *table, u32 *pref,
			    struct netlink_ext_ack *extack)
{
	u32 last = table_last_pref(table);
	unsigned int position = 0;

	if (!*pref) {
		*pref = rounddown(last, HAWSER_RULE_PREF_STEP) + HAWSER_RULE_PREF_STEP;
		if (*pref < last) {
			NL_SET_ERR_MSG(extack, "no preference is left after the last rule");
			return -ERANGE;
		}
		*pref = max_t(u32, *pref, HAWSER_RULE_PREF_FIRST);
	}

	while (position < table_count(table) && table->rows[position].pref < *pref)
		position++;
	if (position < table_count(table) && table->rows[position].pref == *pref) {
		NL_SET_ERR_MSG(extack, "another rule has this preference");
		return -EEXIST;
	}
	return position;
}

/**
 * policy_add() - add one rule to the table that is in force
 * @net: the network namespace
 * @pref: its preference, or 0 to put it last
 * @spec: what it says, which is copied
 * @extack: gets the cause of a failure
 *
 * Return: 0; -EINVAL if the rule makes no sense; -EEXIST or -ERANGE for its
 * preference; -ENOSPC if the table is full; or -ENOMEM.
 */
int policy_add(struct net *net, u32 pref, const struct policy_spec *spec,
	       struct netlink_ext_ack *extack)
{
	struct policy_net *pnet = policy_net(net);
	struct policy_table *old, *table;
	struct policy_rule *rule;
	int position;

	guard(mutex)(&pnet->mutex);
	old = table_in_force(pnet);
	if (table_is_full(net, old, extack))
		return -ENOSPC;
	position = table_find_place(old, &pref, extack);
	if (position < 0)
		return position;

	rule = policy_rule_create(spec, extack);
	if (IS_ERR(rule))
		return PTR_ERR(rule);
	table = table_create(table_count(old) + 1);
	if (!table) {
		policy_rule_put(rule);
		return -ENOMEM;
	}

	table_copy_rows(table, old, 0, position);
	table->rows[table->count++] = (struct policy_row){ .rule = rule, .pref = pref };
	table_copy_rows(table, old, position, table_count(old));
	return table_install(net, table, false);
}

/**
 * policy_delete() - delete the first rule that fits a description
 * @net: the network namespace
 * @pref: its preference, or 0 for any
 * @spec: all that it says, or NULL for anything
 * @extack: gets the cause of a failure
 *
 * Return: 0, -ENOENT or -ENOMEM.
 */
int policy_delete(struct net *net, u32 pref, const struct policy_spec *spec,
		  struct netlink_ext_ack *extack)
{
	struct policy_net *pnet = policy_net(net);
	struct policy_table *old, *table;

	guard(mutex)(&pnet->mutex);
	old = table_in_force(pnet);
	for (unsigned int i = 0; i < table_count(old); i++) {
		if ((pref && old->rows[i].pref != pref) ||
		    (spec && policy_spec_cmp(spec, &old->rows[i].rule->spec)))
			continue;

		table = table_create(old->count - 1);
		if (!table)
			return -ENOMEM;
		table_copy_rows(table, old, 0, i);
		table_copy_rows(table, old, i + 1, old->count);
		return table_install(net, table, false);
	}
	NL_SET_ERR_MSG(extack, "there is no such rule");
	return -ENOENT;
}

/* Returns the draft, if there is one, for the caller to free or install. */
static struct policy_table *draft_take(struct policy_net *pnet)
{
	struct policy_table *draft = pnet->draft;

	lockdep_assert_held(&pnet->mutex);

	pnet->draft = NULL;
	WRITE_ONCE(pnet->draft_author, 0);
	return draft;
}

static bool draft_is_of(const struct policy_net *pnet, u32 author, struct netlink_ext_ack *extack)
{
	if (pnet->draft && pnet->draft_author == author)
		return true;

	NL_SET_ERR_MSG(extack, "this socket has no draft of a table");
	return false;
}

/**
 * policy_draft_begin() - start an empty table that is to replace the one in force
 * @net: the network namespace, which has room for one draft
 * @author: names the caller in the calls that follow; its earlier draft is discarded
 * @extack: gets the cause of a failure
 *
 * Return: 0; -EBUSY while another author has a draft; or -ENOMEM.
 */
int policy_draft_begin(struct net *net, u32 author, struct netlink_ext_ack *extack)
{
	struct policy_net *pnet = policy_net(net);

	guard(mutex)(&pnet->mutex);
	if (pnet->draft && pnet->draft_author != author) {
		NL_SET_ERR_MSG(extack, "another program is loading rules");
		return -EBUSY;
	}
	if (pnet->draft)
		table_free(draft_take(pnet));

	pnet->draft = table_create(table_capacity(net));
	if (!pnet->draft)
		return -ENOMEM;
	WRITE_ONCE(pnet->draft_author, author);
	return 0;
}

/**
 * policy_draft_add() - append a rule to a draft
 * @net: the network namespace
 * @author: as given to policy_draft_begin()
 * @pref: its preference, which must be above the last one
 * @spec: what it says, which is copied
 * @extack: gets the cause of a failure
 *
 * Return: 0; -ESTALE if @author has no draft; -EINVAL; -ENOSPC; or -ENOMEM.
 */
int policy_draft_add(struct net *net, u32 author, u32 pref, const struct policy_spec *spec,
		     struct netlink_ext_ack *extack)
{
	struct policy_net *pnet = policy_net(net);
	struct policy_table *draft;
	struct policy_rule *rule;

	guard(mutex)(&pnet->mutex);
	if (!draft_is_of(pnet, author, extack))
		return -ESTALE;

	draft = pnet->draft;
	if (table_is_full(net, draft, extack))
		return -ENOSPC;
	if (pref <= table_last_pref(draft)) {
		NL_SET_ERR_MSG(extack, "the preferences of a draft must rise");
		return -EINVAL;
	}

	rule = policy_rule_create(spec, extack);
	if (IS_ERR(rule))
		return PTR_ERR(rule);
	draft->rows[draft->count++] = (struct policy_row){ .rule = rule, .pref = pref };
	return 0;
}

static int row_cmp(const void *a, const void *b)
{
	const struct policy_row *first = *(const struct policy_row **)a;
	const struct policy_row *second = *(const struct policy_row **)b;

	return policy_spec_cmp(&first->rule->spec, &second->rule->spec) ?:
	       (first > second) - (first < second);
}

/* Returns pointers to the table's rows in the order of what they say, for the caller to free. */
static struct policy_row **table_sort_rows(struct policy_table *table)
{
	struct policy_row **rows;

	rows = kvmalloc_array(table->count, sizeof(*rows), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!rows)
		return NULL;

	for (unsigned int i = 0; i < table->count; i++)
		rows[i] = &table->rows[i];
	sort(rows, table->count, sizeof(*rows), row_cmp, NULL);
	return rows;
}

/* Each rule of @draft that @old already has is exchanged for that one, with its counters. */
static int draft_reuse_rules(struct policy_table *draft, struct policy_table *old)
{
	struct policy_row **new_rows = table_sort_rows(draft), **old_rows = table_sort_rows(old);
	int err = new_rows && old_rows ? 0 : -ENOMEM;

	for (unsigned int n = 0, o = 0; !err && n < draft->count && o < old->count;) {
		struct policy_rule *rule = old_rows[o]->rule;
		int order = policy_spec_cmp(&new_rows[n]->rule->spec, &rule->spec);

		if (!order) {
			refcount_inc(&rule->ref);
			policy_rule_put(new_rows[n]->rule);
			new_rows[n]->rule = rule;
		}
		n += order <= 0;
		o += order >= 0;
	}
	kvfree(new_rows);
	kvfree(old_rows);
	return err;
}

/**
 * policy_draft_commit() - replace the table in force with a draft, in one step
 * @net: the network namespace
 * @author: as given to policy_draft_begin()
 * @extack: gets the cause of a failure
 *
 * Return: 0; -ESTALE if @author has no draft; or -ENOMEM, and the draft is gone.
 */
int policy_draft_commit(struct net *net, u32 author, struct netlink_ext_ack *extack)
{
	struct policy_net *pnet = policy_net(net);
	struct policy_table *old, *draft, *table;
	int err;

	guard(mutex)(&pnet->mutex);
	if (!draft_is_of(pnet, author, extack))
		return -ESTALE;

	draft = draft_take(pnet);
	old = table_in_force(pnet);
	err = old && draft->count ? draft_reuse_rules(draft, old) : 0;

	/* A draft has room for the greatest table, which would be wasted from here on. */
	table = err ? NULL : table_create(draft->count);
	if (table)
		table_copy_rows(table, draft, 0, draft->count);
	table_free(draft);
	return table ? table_install(net, table, true) : -ENOMEM;
}

/**
 * policy_draft_discard() - forget an author's draft, if there is one
 * @net: the network namespace
 * @author: as given to policy_draft_begin()
 */
void policy_draft_discard(struct net *net, u32 author)
{
	struct policy_net *pnet = policy_net(net);

	/* This runs whenever a generic netlink socket closes, which must not wait for a load. */
	if (READ_ONCE(pnet->draft_author) != author)
		return;

	guard(mutex)(&pnet->mutex);
	if (draft_is_of(pnet, author, NULL))
		table_free(draft_take(pnet));
}

static int __net_init policy_net_init(struct net *net)
{
	struct policy_net *pnet = policy_net(net);

	mutex_init(&pnet->mutex);
	policy_kept_ports_init(&pnet->ports);
	return 0;
}

/* The namespace has no id and no socket left, or else the netlink family has gone. */
static void __net_exit policy_net_exit(struct net *net)
{
	struct policy_net *pnet = policy_net(net);
	struct policy_table *table = rcu_dereference_protected(pnet->table, true);

	/* A namespace that is still alive loses its rules only because the module is going. */
	if (table && check_net(net))
		pr_notice_ratelimited("rdma_cm: unloading drops %u rules of network namespace %u\n",
				      table->count, net->ns.inum);
	policy_table_put(table);
	if (pnet->draft)
		table_free(pnet->draft);
	policy_kept_ports_free(&pnet->ports);
	mutex_destroy(&pnet->mutex);
}

static struct pernet_operations policy_net_ops = {
	.init = policy_net_init,
	.exit = policy_net_exit,
	.id = &net_id,
	.size = sizeof(struct policy_net),
};

/**
 * policy_init() - give each network namespace an empty table
 *
 * Return: 0 or -ENOMEM.
 */
int policy_init(void)
{
	return register_pernet_subsys(&policy_net_ops);
}

/**
 * policy_exit() - free every table, once there is no id and no netlink family
 */
void policy_exit(void)
{
	unregister_pernet_subsys(&policy_net_ops);
	rcu_barrier();
}
