// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Asking iwpmd for mappings, and reminding it of them when it restarts.
 *
 * Each request for a mapping follows a greeting (RDMA_NL_IWPM_REG_PID), whose reply
 * gives the daemon's address and shows that it is running. The request alone could
 * not show that, because a silent remote host leaves it unanswered too. No lock of
 * this module is held during a wait, and after one unanswered greeting no call
 * waits at all until the daemon speaks again.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/ratelimit.h>
#include <linux/xarray.h>
#include <rdma/rdma_netlink.h>

#include <hawser/iw_quirks.h>
#include <hawser/memcg.h>

#include "mapper.h"

/* A daemon that sends nothing at all for this long is taken to be stopped. */
#define IWCM_MAPPER_SILENCE	(2L * HZ)
/* The longest wait for any one reply. */
#define IWCM_MAPPER_PATIENCE	(10L * HZ)

/**
 * struct iwcm_question - a caller's request to the daemon; first a greeting, then a mapping
 * @answered: completed once the reply has been copied here
 * @timeout: how many more jiffies the caller can wait, over both requests
 * @seq: the request's sequence number, and its index in iwcm_questions
 * @op: the kind of reply that is expected
 * @error: the reply's IWPM_*_ERR code, or 0
 * @daemon: who answered the greeting
 * @local: the mapped local address
 * @remote: the mapped remote address, for a connect
 */
struct iwcm_question {
	struct completion answered;
	long timeout;
	u32 seq;
	u8 op;
	u16 error;
	struct iwcm_daemon daemon;
	union saddr local;
	union saddr remote;
};

/* Unanswered questions. They are on their callers' stacks, so use them only under the lock. */
static DEFINE_XARRAY_ALLOC1(iwcm_questions);
/* Live mappings, kept for a daemon that restarts. */
static DEFINE_XARRAY_ALLOC(iwcm_mappings);

static struct {
	spinlock_t lock;		/* guards writes to the other fields */
	struct iwcm_daemon daemon;	/* the last one that introduced itself */
	unsigned long heard_at;		/* when its last message came, in jiffies */
	u32 last_seq;			/* that message's sequence number */
	bool silent;			/* it has ignored a greeting since then */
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

/* Note that a valid message has come from the daemon, so that calls wait for it again. */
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

/*
 * A greeting has gone unanswered: decide whether the daemon has stopped. One that
 * is only busy has sent something to another caller meanwhile.
 */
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

/* Give the question a sequence number, under which its reply will find it. */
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

/* Hand a reply to the caller that waits for it. A late or stray reply is dropped. */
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

/*
 * Wait up to @limit jiffies for the reply. Returns true if all of @limit passed
 * without one, and false after a reply, a fatal signal or the caller's timeout.
 */
static bool iwcm_mapper_wait_expires(struct iwcm_question *question, long limit)
{
	long wait = min(limit, question->timeout);
	long left = wait_for_completion_killable_timeout(&question->answered, wait);

	question->timeout -= wait - clamp(left, 0L, wait);
	return !left && wait == limit;
}

/* Returns whether a usable daemon has answered, and is now in @question. */
static bool iwcm_mapper_greet(struct iwcm_question *question, struct ib_device *device)
{
	unsigned long deadline = jiffies + IWCM_MAPPER_PATIENCE;
	int err;

	if (iwcm_mapper_open(question, RDMA_NL_IWPM_REG_PID))
		return false;

	/*
	 * Any user can join the multicast group and leave its socket full. The
	 * result is then -ENOBUFS although the daemon has the greeting.
	 */
	err = iwcm_send_greet(question->seq, device);
	if (!err || err == -ENOBUFS) {
		while (time_before(jiffies, deadline) &&
		       iwcm_mapper_wait_expires(question, IWCM_MAPPER_SILENCE)) {
			if (iwcm_mapper_fell_silent()) {
				pr_warn_ratelimited("iwpmd does not answer; going on without it\n");
				break;
			}
		}
	}
	return iwcm_mapper_close(question) && !question->error;
}

/*
 * Greet a silent daemon again now and then, without waiting. If the first greeting
 * was merely lost, the daemon would otherwise never have a reason to speak.
 */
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

/*
 * Ask for a listener's mapping or, given @remote, a connection's. Returns whether
 * @question has a usable one; if not, the daemon is left with none for this id.
 */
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

	iwcm_mapper_wait_expires(question, IWCM_MAPPER_PATIENCE);
	if (iwcm_mapper_close(question)) {
		if (!question->error &&
		    iwcm_mapper_usable(&question->local, &mapping->local) &&
		    (!remote || iwcm_mapper_usable(&question->remote, remote)))
			return true;
		/* Only a remote host's refusal leaves the local end mapped, to be undone. */
		if (question->error && question->error != IWPM_REMOTE_QUERY_REJECT)
			return false;
	}
	iwcm_send_unmap(&daemon, mapping);
	return false;
}

/*
 * Change @addr to @mapped. A remote wildcard listener is mapped to the zero address,
 * which cannot be dialled, so in that case only the port changes.
 */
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

/* Whether a listen or a connect would now ask a daemon for a mapping. */
bool iwcm_mapper_is_running(void)
{
	return iwcm_send_has_listener() && !READ_ONCE(iwcm_mapper.silent);
}

/*
 * Set the id's wire addresses from the daemon, waiting at most @timeout jiffies in
 * all. On any failure, return NULL and leave the addresses as they are.
 */
struct iwcm_mapping *iwcm_mapper_map(struct iw_cm_id *id, bool listen, long timeout)
{
	bool host_tcp = iwcm_quirk_uses_host_tcp(id->device);
	struct iwcm_question question = { .timeout = timeout };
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
	/* A daemon of version 3 would move the port, which a host-TCP provider ignores. */
	if (host_tcp && question.daemon.version < IWPM_UABI_VERSION)
		return NULL;

	mapping = hawser_kzalloc(sizeof(*mapping), GFP_KERNEL);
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

/* The last reference tells the daemon to drop the mapping. @mapping may be NULL. */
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

/*
 * Send every live mapping to a daemon that has restarted. Each is held while it is
 * sent: if its removal overtook it, the daemon would keep the port for ever.
 */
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
