// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The recent failures of each namespace, which outlive their ids, and their counters.
 * Each user has a bounded share of the journal, so a flood of one user's failures cannot
 * push out another's. Within a share, a flood of one reason cannot push out the others.
 */
#include <linux/export.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <net/netns/generic.h>
#include <uapi/rdma/hawser_netlink.h>

#include <hawser/memcg.h>

#include "diag.h"

#define CMA_JOURNAL_PER_USER	256
#define CMA_JOURNAL_PER_REASON	32
/* The most entries of all ordinary users together. */
#define CMA_JOURNAL_ORDINARY	1024
/* The most tallies. The failures of ordinary users can start only the first half. */
#define CMA_JOURNAL_TALLIES	128

struct journal_entry {
	struct list_head node;
	struct list_head in_share;
	u64 position;		/* grows along the list, so that a dump can resume */
	struct cma_failure failure;
};

/* One user's entries. Those of modules, and those of nobody, are in that of INVALID_UID. */
struct journal_share {
	struct list_head node;
	struct list_head entries;	/* oldest first; empty only for a moment */
	kuid_t uid;
	unsigned int size;
	u8 kept[HAWSER_NR_REASONS];	/* entries in the list */
};

struct journal_tally {
	struct list_head node;
	struct cma_tally tally;
};

struct journal {
	struct mutex lock;		/* guards the rest */
	struct list_head entries;	/* oldest first */
	struct list_head shares;
	struct list_head tallies;	/* only ever added to, at the end */
	u64 last_position;
	unsigned int nr_ordinary;	/* entries of ordinary users */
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

/* The kernel and the host's root never give up an entry for anybody else. */
static bool journal_is_ordinary(kuid_t uid)
{
	return uid_valid(uid) && !uid_eq(uid, GLOBAL_ROOT_UID);
}

/* Frees the share too, if this was its last entry. */
static void journal_drop(struct journal *journal, struct journal_share *share,
			 struct journal_entry *entry)
{
	journal->nr_ordinary -= journal_is_ordinary(share->uid);
	share->kept[entry->failure.reason]--;
	list_del(&entry->node);
	list_del(&entry->in_share);
	put_pid(entry->failure.owner.pid);
	put_pid(entry->failure.holder.pid);
	kfree(entry);

	if (--share->size)
		return;
	list_del(&share->node);
	kfree(share);
}

/* Drops the oldest entry of a share's commonest reason, which at a tie is @reason. */
static void journal_shrink(struct journal *journal, struct journal_share *share,
			   enum hawser_reason reason)
{
	struct journal_entry *entry;

	for (int other = 0; other < HAWSER_NR_REASONS; other++)
		if (share->kept[other] > share->kept[reason])
			reason = other;

	list_for_each_entry(entry, &share->entries, in_share) {
		if (entry->failure.reason == reason) {
			journal_drop(journal, share, entry);
			return;
		}
	}
}

/* The share of the ordinary user who has the most entries; at a tie, the oldest such share. */
static struct journal_share *journal_largest(struct journal *journal)
{
	struct journal_share *share, *largest = NULL;

	list_for_each_entry(share, &journal->shares, node)
		if (journal_is_ordinary(share->uid) && (!largest || share->size > largest->size))
			largest = share;
	return largest;
}

/* Restores the bounds after @share has got an entry of @reason. That entry may go itself. */
static void journal_trim(struct journal *journal, struct journal_share *share,
			 enum hawser_reason reason)
{
	if (share->kept[reason] > CMA_JOURNAL_PER_REASON || share->size > CMA_JOURNAL_PER_USER)
		journal_shrink(journal, share, reason);
	else if (journal->nr_ordinary > CMA_JOURNAL_ORDINARY)
		journal_shrink(journal, journal_largest(journal), reason);
}

static struct journal_share *journal_find_share(struct journal *journal, kuid_t uid)
{
	struct journal_share *share;

	list_for_each_entry(share, &journal->shares, node)
		if (uid_eq(share->uid, uid))
			return share;
	return NULL;
}

static struct journal_entry *journal_find(struct journal_share *share,
					  const struct cma_failure *failure)
{
	struct journal_entry *entry;

	list_for_each_entry_reverse(entry, &share->entries, in_share)
		if (!memcmp(&entry->failure, failure, offsetof(struct cma_failure, local)))
			return entry;
	return NULL;
}

/* A failure may be recorded on the path of reclaim, and is not worth a long wait. */
#define JOURNAL_GFP (GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN)

static struct journal_share *journal_add_share(struct journal *journal, kuid_t uid)
{
	struct journal_share *share = hawser_kzalloc(sizeof(*share), JOURNAL_GFP);

	if (!share)
		return NULL;

	share->uid = uid;
	INIT_LIST_HEAD(&share->entries);
	list_add_tail(&share->node, &journal->shares);
	return share;
}

/* @share is that of the failure's owner, or NULL if the owner has none yet. */
static void journal_extend(struct journal *journal, struct journal_share *share,
			   const struct cma_failure *failure)
{
	struct journal_entry *entry = hawser_kzalloc(sizeof(*entry), JOURNAL_GFP);

	if (!entry)
		return;

	share = share ?: journal_add_share(journal, failure->owner.uid);
	if (!share) {
		kfree(entry);
		return;
	}

	memcpy(&entry->failure, failure, sizeof(*failure));
	get_pid(failure->owner.pid);
	get_pid(failure->holder.pid);
	entry->position = ++journal->last_position;
	list_add_tail(&entry->node, &journal->entries);
	list_add_tail(&entry->in_share, &share->entries);
	share->size++;
	share->kept[failure->reason]++;
	journal->nr_ordinary += journal_is_ordinary(share->uid);
	journal_trim(journal, share, failure->reason);
}

static void journal_repeat(struct journal *journal, struct journal_share *share,
			   struct journal_entry *entry, const struct cma_failure *failure)
{
	u64 earlier = entry->failure.count;

	memcpy(&entry->failure, failure, sizeof(*failure));
	entry->failure.count += earlier;
	entry->position = ++journal->last_position;
	list_move_tail(&entry->node, &journal->entries);
	list_move_tail(&entry->in_share, &share->entries);
}

/*
 * A tally lasts as long as the namespace, so that a monitoring system sees a bounded set of
 * series. Neither an ephemeral port nor one that only a peer has named may use one up.
 */
static void journal_tally(struct journal *journal, const struct cma_failure *failure)
{
	bool has_owner = uid_valid(failure->owner.uid) || *failure->owner.name;
	u16 service = has_owner && failure->service <= HAWSER_SERVICE_MAX ? failure->service : 0;
	int room = CMA_JOURNAL_TALLIES / (journal_is_ordinary(failure->owner.uid) ? 2 : 1);
	struct journal_tally *row;

	if (!service && !*failure->device)
		return;

	list_for_each_entry(row, &journal->tallies, node) {
		if (row->tally.reason == failure->reason && row->tally.service == service &&
		    !strcmp(row->tally.device, failure->device)) {
			row->tally.count += failure->count;
			return;
		}
		room--;
	}

	row = room > 0 ? hawser_kzalloc(sizeof(*row), JOURNAL_GFP) : NULL;
	if (!row)
		return;

	row->tally.count = failure->count;
	row->tally.reason = failure->reason;
	row->tally.service = service;
	strscpy(row->tally.device, failure->device, sizeof(row->tally.device));
	list_add_tail(&row->node, &journal->tallies);
}

/**
 * cma_journal_add() - count a failure, and keep it or merge it with its earlier repeats
 * @net: whose journal
 * @failure: copied. If there is no memory for that, it is only counted
 */
void cma_journal_add(struct net *net, const struct cma_failure *failure)
{
	struct journal *journal = net_generic(net, net_id);
	struct journal_share *share;
	struct journal_entry *entry;

	guard(mutex)(&journal->lock);
	journal->counts[failure->reason] += failure->count;
	journal_tally(journal, failure);

	share = journal_find_share(journal, failure->owner.uid);
	entry = share ? journal_find(share, failure) : NULL;
	if (entry)
		journal_repeat(journal, share, entry, failure);
	else
		journal_extend(journal, share, failure);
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

/**
 * cma_journal_tally() - read one of a namespace's counters by device and service
 * @net: the namespace
 * @index: from 0. There is first one for each reason, of its failures that no other counts
 * @tally: the copy; its count may be 0
 *
 * Return: false if @index is beyond the last.
 */
bool cma_journal_tally(struct net *net, unsigned int index, struct cma_tally *tally)
{
	struct journal *journal = net_generic(net, net_id);
	unsigned int next = HAWSER_NR_REASONS;
	struct journal_tally *row;

	guard(mutex)(&journal->lock);
	if (index < HAWSER_NR_REASONS) {
		*tally = (struct cma_tally){ .reason = index, .count = journal->counts[index] };
		list_for_each_entry(row, &journal->tallies, node)
			if (row->tally.reason == index)
				tally->count -= row->tally.count;
		return true;
	}

	list_for_each_entry(row, &journal->tallies, node) {
		if (next++ == index) {
			*tally = row->tally;
			return true;
		}
	}
	return false;
}

static int __net_init journal_net_init(struct net *net)
{
	struct journal *journal = net_generic(net, net_id);

	mutex_init(&journal->lock);
	INIT_LIST_HEAD(&journal->entries);
	INIT_LIST_HEAD(&journal->shares);
	INIT_LIST_HEAD(&journal->tallies);
	return 0;
}

static void __net_exit journal_net_exit(struct net *net)
{
	struct journal *journal = net_generic(net, net_id);
	struct journal_entry *entry, *next_entry;
	struct journal_tally *row, *next_row;

	list_for_each_entry_safe(entry, next_entry, &journal->entries, node)
		journal_drop(journal, journal_find_share(journal, entry->failure.owner.uid), entry);
	list_for_each_entry_safe(row, next_row, &journal->tallies, node)
		kfree(row);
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
