// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Asking iwpmd for mappings, and reminding it of them when it restarts.
 *
 * Each request follows a greeting, which registers us, names the daemon and
 * shows that it is running: silence on a query could also be the remote host's.
 * Nobody holds a lock while waiting, and after one unanswered greeting nobody
 * waits at all until the daemon speaks again.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/ratelimit.h>
#include <linux/xarray.h>
#include <rdma/rdma_netlink.h>

#include "mapper.h"
#include <hawser/iw_quirks.h>

#define IWCM_MAPPER_SILENCE	(2 * HZ)
#define IWCM_MAPPER_PATIENCE	(10 * HZ)

struct iwcm_question {
	struct completion answered;
	u32 seq;
	u8 op;
	u16 error;
	struct iwcm_daemon daemon;
	union saddr local;
	union saddr remote;
};

static DEFINE_XARRAY_ALLOC1(iwcm_questions);
static DEFINE_XARRAY_ALLOC(iwcm_mappings);

static struct {
	spinlock_t lock;	/* the rest */
	struct iwcm_daemon daemon;
	unsigned long heard_at;
	u32 last_seq;
	bool silent;
} iwcm_mapper = { .lock = __SPIN_LOCK_UNLOCKED(iwcm_mapper.lock) };

static struct iwcm_daemon iwcm_mapper_daemon(void)
{
	struct iwcm_daemon daemon;

	spin_lock(&iwcm_mapper.lock);
	daemon = iwcm_mapper.daemon;
	spin_unlock(&iwcm_mapper.lock);
	return daemon;
}

static void iwcm_mapper_set_daemon(const struct iwcm_daemon *daemon)
{
	spin_lock(&iwcm_mapper.lock);
	iwcm_mapper.daemon = *daemon;
	spin_unlock(&iwcm_mapper.lock);
}

void iwcm_mapper_heard(u32 seq)
{
	spin_lock(&iwcm_mapper.lock);
	iwcm_mapper.heard_at = jiffies;
	WRITE_ONCE(iwcm_mapper.last_seq, seq);
	WRITE_ONCE(iwcm_mapper.silent, false);
	spin_unlock(&iwcm_mapper.lock);
}

u32 iwcm_mapper_last_seq(void)
{
	return READ_ONCE(iwcm_mapper.last_seq);
}

/* A daemon that is only busy has been answering others. */
static bool iwcm_mapper_fell_silent(void)
{
	bool silent;

	spin_lock(&iwcm_mapper.lock);
	if (!time_in_range_open(jiffies, iwcm_mapper.heard_at,
				iwcm_mapper.heard_at + IWCM_MAPPER_SILENCE))
		WRITE_ONCE(iwcm_mapper.silent, true);
	silent = iwcm_mapper.silent;
	spin_unlock(&iwcm_mapper.lock);
	return silent;
}

static int iwcm_mapper_open(struct iwcm_question *question, u8 op)
{
	static u32 next_seq;
	int err;

	reinit_completion(&question->answered);
	question->op = op;
	err = xa_alloc_cyclic(&iwcm_questions, &question->seq, question,
			      xa_limit_31b, &next_seq, GFP_KERNEL);
	return min(err, 0);
}

void iwcm_mapper_answer(const struct iwcm_answer *answer)
{
	struct iwcm_question *question;

	if (answer->daemon)
		iwcm_mapper_set_daemon(answer->daemon);

	xa_lock(&iwcm_questions);
	question = xa_load(&iwcm_questions, answer->seq);
	if (question &&
	    (answer->op == question->op || answer->op == RDMA_NL_IWPM_HANDLE_ERR)) {
		__xa_erase(&iwcm_questions, answer->seq);
		question->error = answer->error;
		if (answer->daemon)
			question->daemon = *answer->daemon;
		if (answer->local)
			question->local = *answer->local;
		if (answer->remote)
			question->remote = *answer->remote;
		complete(&question->answered);
	}
	xa_unlock(&iwcm_questions);
}

/* Withdraw the question, and say whether it had been answered. */
static bool iwcm_mapper_close(struct iwcm_question *question)
{
	return xa_cmpxchg(&iwcm_questions, question->seq, question, NULL, 0) != question;
}

static bool iwcm_mapper_greet(struct iwcm_question *question, struct ib_device *device)
{
	unsigned long deadline = jiffies + IWCM_MAPPER_PATIENCE;
	int err;

	if (iwcm_mapper_open(question, RDMA_NL_IWPM_REG_PID))
		return false;

	/* Any user can join the group, and make a delivery report -ENOBUFS. */
	err = iwcm_send_greet(question->seq, device);
	if (!err || err == -ENOBUFS) {
		while (time_before(jiffies, deadline) &&
		       !wait_for_completion_killable_timeout(&question->answered,
							     IWCM_MAPPER_SILENCE)) {
			if (iwcm_mapper_fell_silent()) {
				pr_warn_ratelimited("iwpmd does not answer; going on without it\n");
				break;
			}
		}
	}
	return iwcm_mapper_close(question) && !question->error;
}

/* The greeting that a silent daemon did not answer may have been lost. */
static void iwcm_mapper_prod(struct ib_device *device)
{
	static struct ratelimit_state limit =
		RATELIMIT_STATE_INIT_FLAGS(limit, IWCM_MAPPER_SILENCE, 1, RATELIMIT_MSG_ON_RELEASE);

	if (__ratelimit(&limit))
		iwcm_send_greet(0, device);
}

static bool iwcm_mapper_usable(const union saddr *mapped,
			       const union saddr *original)
{
	return mapped->family == original->family && saddr_port(mapped);
}

/* On failure the daemon is left with no mapping of ours. */
static bool iwcm_mapper_ask(struct iwcm_question *question,
			    const struct iwcm_mapping *mapping,
			    const union saddr *remote)
{
	const struct iwcm_daemon daemon = question->daemon;

	if (iwcm_mapper_open(question, remote ? RDMA_NL_IWPM_QUERY_MAPPING :
			     RDMA_NL_IWPM_ADD_MAPPING))
		return false;
	if (iwcm_send_map(&daemon, question->seq, mapping, remote)) {
		iwcm_mapper_close(question);
		return false;
	}

	wait_for_completion_killable_timeout(&question->answered, IWCM_MAPPER_PATIENCE);
	if (iwcm_mapper_close(question)) {
		if (!question->error &&
		    iwcm_mapper_usable(&question->local, &mapping->local) &&
		    (!remote || iwcm_mapper_usable(&question->remote, remote)))
			return true;
		/* The daemon maps our end before it asks the remote host. */
		if (question->error && question->error != IWPM_REMOTE_QUERY_REJECT)
			return false;
	}
	iwcm_send_unmap(&daemon, mapping);
	return false;
}

/* A remote listener on the zero address is mapped to that, with a new port. */
static void iwcm_mapper_apply(union saddr *addr, const union saddr *mapped)
{
	saddr_set_port(addr, saddr_port(mapped));
	if (saddr_is_zero(mapped))
		return;
	if (mapped->family == AF_INET)
		addr->in.sin_addr = mapped->in.sin_addr;
	else
		addr->in6.sin6_addr = mapped->in6.sin6_addr;
}

/* Set the id's wire addresses from the daemon, or return NULL and leave them. */
struct iwcm_mapping *iwcm_mapper_map(struct iw_cm_id *id, bool listen)
{
	bool host_tcp = iwcm_quirk_uses_host_tcp(id->device);
	struct iwcm_question question = {};
	struct iwcm_mapping *mapping;

	if (!iwcm_send_has_listener())
		return NULL;
	if (READ_ONCE(iwcm_mapper.silent)) {
		iwcm_mapper_prod(id->device);
		return NULL;
	}

	init_completion(&question.answered);
	if (!iwcm_mapper_greet(&question, id->device))
		return NULL;
	/* An older daemon cannot be told to leave the port alone. */
	if (host_tcp && question.daemon.version < IWPM_UABI_VERSION)
		return NULL;

	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return NULL;
	kref_init(&mapping->ref);
	mapping->flags = host_tcp ? IWPM_FLAGS_NO_PORT_MAP : 0;
	mapping->local = *saddr_of(&id->local_addr);
	if (xa_alloc(&iwcm_mappings, &mapping->index, NULL, xa_limit_31b, GFP_KERNEL))
		goto free;
	if (!iwcm_mapper_ask(&question, mapping, listen ? NULL : saddr_of(&id->remote_addr)))
		goto erase;

	mapping->mapped = question.local;
	xa_store(&iwcm_mappings, mapping->index, mapping, GFP_KERNEL);
	if (!host_tcp)
		iwcm_mapper_apply(saddr_of(&id->m_local_addr), &question.local);
	if (!listen)
		iwcm_mapper_apply(saddr_of(&id->m_remote_addr), &question.remote);
	return mapping;

erase:
	xa_erase(&iwcm_mappings, mapping->index);
free:
	kfree(mapping);
	return NULL;
}

static void iwcm_mapper_release(struct kref *ref)
{
	struct iwcm_mapping *mapping = container_of(ref, struct iwcm_mapping, ref);
	const struct iwcm_daemon daemon = iwcm_mapper_daemon();

	xa_erase(&iwcm_mappings, mapping->index);
	iwcm_send_unmap(&daemon, mapping);
	kfree(mapping);
}

void iwcm_mapper_put(struct iwcm_mapping *mapping)
{
	if (mapping)
		kref_put(&mapping->ref, iwcm_mapper_release);
}

static struct iwcm_mapping *iwcm_mapper_get_from(unsigned long *index)
{
	struct iwcm_mapping *mapping;

	xa_lock(&iwcm_mappings);
	xa_for_each_start(&iwcm_mappings, *index, mapping, *index)
		if (kref_get_unless_zero(&mapping->ref))
			break;
	xa_unlock(&iwcm_mappings);
	return mapping;
}

/* The reference makes a removal reach the daemon after the reminder. */
static void iwcm_mapper_replay(struct work_struct *work)
{
	const struct iwcm_daemon daemon = iwcm_mapper_daemon();
	struct iwcm_mapping *mapping;
	unsigned long index;
	u32 count = 0;
	int err;

	for (index = 0; (mapping = iwcm_mapper_get_from(&index)); index++) {
		err = iwcm_send_replay(&daemon, mapping);
		iwcm_mapper_put(mapping);
		if (err) {
			pr_warn("cannot give iwpmd its mappings back: %pe\n", ERR_PTR(err));
			return;
		}
		count++;
	}
	if (count)
		iwcm_send_replay_done(&daemon, count);
}

static DECLARE_WORK(iwcm_mapper_replay_work, iwcm_mapper_replay);

/* The daemon cannot read while it is sending to us, so answer from a worker. */
void iwcm_mapper_restarted(const struct iwcm_daemon *daemon)
{
	iwcm_mapper_set_daemon(daemon);
	queue_work(system_long_wq, &iwcm_mapper_replay_work);
}

void iwcm_mapper_exit(void)
{
	cancel_work_sync(&iwcm_mapper_replay_work);
	xa_destroy(&iwcm_questions);
	xa_destroy(&iwcm_mappings);
}
