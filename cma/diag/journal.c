// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The recent failures of each namespace, which outlive their ids. The list is
 * bounded, and a flood of one reason cannot push out the other reasons.
 */
#include <linux/export.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <net/netns/generic.h>

#include <hawser/memcg.h>

#include "diag.h"

#define CMA_JOURNAL_SIZE	256
#define CMA_JOURNAL_PER_REASON	32

struct journal_entry {
	struct list_head node;
	u64 position;		/* grows along the list, so that a dump can resume */
	struct cma_failure failure;
};

struct journal {
	struct mutex lock;		/* guards the rest */
	struct list_head entries;	/* oldest first */
	u64 last_position;
	unsigned int size;
	u8 kept[HAWSER_NR_REASONS];	/* entries in the list */
	u64 counts[HAWSER_NR_REASONS];	/* failures ever */
};

static unsigned int net_id;

#define REASON_NAME(id, name) \
	[HAWSER_REASON_##id] = name,

const char *hawser_reason_name(enum hawser_reason reason)
{
	static const char *const names[] = { HAWSER_REASONS(REASON_NAME) };

	return (unsigned int)reason < ARRAY_SIZE(names) ? names[reason] : "unknown";
}
EXPORT_SYMBOL_GPL(hawser_reason_name);

static void journal_drop(struct journal *journal, struct journal_entry *entry)
{
	journal->size--;
	journal->kept[entry->failure.reason]--;
	list_del(&entry->node);
	put_pid(entry->failure.owner.pid);
	put_pid(entry->failure.holder.pid);
	kfree(entry);
}

/*
 * If @reason has its full share, drops its oldest entry. Otherwise, if the
 * journal is full, drops the oldest entry of the commonest reason.
 */
static void journal_make_room(struct journal *journal, enum hawser_reason reason)
{
	struct journal_entry *entry;

	if (journal->kept[reason] < CMA_JOURNAL_PER_REASON) {
		if (journal->size < CMA_JOURNAL_SIZE)
			return;
		for (int other = 0; other < HAWSER_NR_REASONS; other++)
			if (journal->kept[other] > journal->kept[reason])
				reason = other;
	}

	list_for_each_entry(entry, &journal->entries, node) {
		if (entry->failure.reason == reason) {
			journal_drop(journal, entry);
			return;
		}
	}
}

static struct journal_entry *journal_find(struct journal *journal,
					  const struct cma_failure *failure)
{
	struct journal_entry *entry;

	list_for_each_entry_reverse(entry, &journal->entries, node)
		if (!memcmp(&entry->failure, failure, offsetof(struct cma_failure, local)))
			return entry;
	return NULL;
}

static struct journal_entry *journal_extend(struct journal *journal,
					    const struct cma_failure *failure)
{
	struct journal_entry *entry;

	entry = hawser_kzalloc(sizeof(*entry), GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN);
	if (!entry)
		return NULL;

	journal_make_room(journal, failure->reason);
	journal->size++;
	journal->kept[failure->reason]++;
	list_add_tail(&entry->node, &journal->entries);
	get_pid(failure->owner.pid);
	get_pid(failure->holder.pid);
	return entry;
}

/**
 * cma_journal_add() - count a failure, and keep it or merge it with its earlier repeats
 * @net: whose journal
 * @failure: copied. If there is no memory for that, it is only counted
 */
void cma_journal_add(struct net *net, const struct cma_failure *failure)
{
	struct journal *journal = net_generic(net, net_id);
	struct journal_entry *entry;
	u64 earlier;

	guard(mutex)(&journal->lock);
	journal->counts[failure->reason] += failure->count;

	entry = journal_find(journal, failure) ?: journal_extend(journal, failure);
	if (!entry)
		return;

	earlier = entry->failure.count;
	memcpy(&entry->failure, failure, sizeof(*failure));
	entry->failure.count += earlier;
	entry->position = ++journal->last_position;
	list_move_tail(&entry->node, &journal->entries);
}

/**
 * cma_journal_read() - visit the recent failures of a namespace, oldest first
 * @net: whose journal
 * @position: 0 at first; advanced past each failure that is visited with success
 * @visit: runs under the journal's mutex; an error stops the reading
 * @context: for @visit
 *
 * Return: 0 at the end of the journal, or the error of @visit.
 */
int cma_journal_read(struct net *net, u64 *position,
		     int (*visit)(const struct cma_failure *failure, void *context),
		     void *context)
{
	struct journal *journal = net_generic(net, net_id);
	struct journal_entry *entry;

	guard(mutex)(&journal->lock);
	list_for_each_entry(entry, &journal->entries, node) {
		int err;

		if (entry->position <= *position)
			continue;
		err = visit(&entry->failure, context);
		if (err)
			return err;
		*position = entry->position;
	}
	return 0;
}

/**
 * cma_journal_count() - read a namespace's counter of one reason
 * @net: the namespace
 * @reason: the reason
 *
 * Return: how many such failures there have been, kept or not.
 */
u64 cma_journal_count(struct net *net, enum hawser_reason reason)
{
	struct journal *journal = net_generic(net, net_id);

	guard(mutex)(&journal->lock);
	return journal->counts[reason];
}

static int __net_init journal_net_init(struct net *net)
{
	struct journal *journal = net_generic(net, net_id);

	mutex_init(&journal->lock);
	INIT_LIST_HEAD(&journal->entries);
	return 0;
}

static void __net_exit journal_net_exit(struct net *net)
{
	struct journal *journal = net_generic(net, net_id);
	struct journal_entry *entry, *next;

	list_for_each_entry_safe(entry, next, &journal->entries, node)
		journal_drop(journal, entry);
}

static struct pernet_operations journal_ops = {
	.init = journal_net_init,
	.exit = journal_net_exit,
	.id = &net_id,
	.size = sizeof(struct journal),
};

int cma_journals_init(void)
{
	return register_pernet_subsys(&journal_ops);
}

void cma_journals_exit(void)
{
	unregister_pernet_subsys(&journal_ops);
}
