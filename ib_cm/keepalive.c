// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keepalive. Documentation/liveness.rst has the promises and states the limits.
 *
 * Two questions are asked, and any ib_cm answers both. A *probe* is a REP with a
 * connection's IDs, which gets an RTU if the peer still has that connection. An
 * *echo* (echo.c) gets an answer from any connection manager that is running.
 * A peer that answers neither is unreachable, and all its connections end at
 * once. One that answers echoes but not a connection's probes has forgotten it.
 *
 * Each connection has a *watch*. Those with the same peer and settings share a
 * *prober*, whose work sends a few probes in each *round*. So the cost depends on
 * the number of peers, and many connections only take longer to go through.
 *
 * A verdict counts questions, not time alone, so a stall of this host adds nothing
 * to it. A question counts only if it has left this host.
 *
 * A prober's lock is inside an id's lock and outside a peer's. A prober has a
 * reference for each watch, and one while its work is queued or running.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "echo.h"

/* Unanswered questions are asked this often in an interval, so that loss ends nothing. */
#define TRIES_PER_INTERVAL	4

/* How many probes, each followed by an answered echo, show that a connection is forgotten... */
#define WITNESSES		12
/* ...and how many do once all its tries are used up. */
#define WITNESSES_AT_LIMIT	7

/* Questions a second. */
#define PEER_RATE		256
#define DEVICE_RATE		4096

#define MAX_BATCH		32

/* A connection that ends sooner than this costs no message. */
#define FIRST_PROBE_DELAY	(HZ / 10)

#define NO_VERDICT		0

/**
 * struct ibcm_watch - keepalive's state for one id, from ibcm_keep_alive() until it ends
 * @id: the connection, which frees the watch as it leaves its established state
 * @prober: with a reference; its lock guards all that follows
 * @node: in one of the prober's lists; empty until @id is established
 * @envelope: of its probes
 * @flow_label: that of its path
 * @due: when the next probe is, in jiffies
 * @round: in which the last probe was sent
 * @witness_round: in which the probe was sent that @wants_witness
 * @tries: probes since the last answer, up to TRIES_PER_INTERVAL
 * @misses: how many probes since then have left this host, and had their time
 * @witnessed: how many were followed by an echo that was answered
 * @wants_witness: a probe waits for such an echo
 * @trusted: a probe has been answered, so silence means something
 */
struct ibcm_watch {
	struct ibcm_id *id;
	struct ibcm_prober *prober;
	struct list_head node;
	struct ibcm_envelope envelope;
	u32 flow_label;
	unsigned long due;
	u64 round;
	u64 witness_round;
	u16 misses;
	u8 tries;
	u8 witnessed;
	bool wants_witness;
	bool trusted;
};

/* Compared as bytes. */
struct prober_key {
	struct ibcm_peer *peer;
	u32 interval_ms;
	u16 probes;
	u16 pkey_index;
};

/**
 * struct ibcm_prober - asks one peer about the connections that have the same settings
 * @node: in the device's probers, under the device's lock
 * @key: its place there, with a reference to the peer
 * @echo: its echoes, whose serial numbers are rounds
 * @refs: see above; the last is dropped under the device's lock
 * @interval: between an answer and the next probe, in jiffies
 * @retry: between tries, likewise
 * @limit: how many unanswered tries make a verdict
 * @lock: guards the fields from here to @armed
 * @idle: watches that wait for their interval to pass, soonest first
 * @asked: watches that wait for an answer, likewise
 * @heard_at: when the peer last gave a sign of life
 * @opened_at: when the echo was sent that is @open
 * @open_round: in which round that was
 * @silent: how many echoes since @heard_at have left this host, and had their time
 * @open: an echo's time is running
 * @not_before: no round may start sooner, as the rates demand
 * @armed_for: when @work will run, if @armed
 * @armed: @work is waiting to run
 * @work: runs a round; the remaining fields are its own
 * @round: the number of the latest
 * @first_valid: questions of earlier rounds may not have left this host
 * @witness: the latest round whose echo was answered
 * @mark: ibcm_peer_mark() after the last round that asked anything
 * @batch: how many probes a round may send
 * @first_echoes: how many echoes had their time before the peer ever answered one
 * @dropped: a question of the last round could not be queued
 * @echoes: the peer has answered an echo, so silence means something
 */
struct ibcm_prober {
	struct rb_node node;
	struct prober_key key;
	struct ibcm_echo echo;
	refcount_t refs;
	unsigned long interval;
	unsigned long retry;
	unsigned int limit;

	spinlock_t lock;	/* see above */
	struct list_head idle;
	struct list_head asked;
	unsigned long heard_at;
	unsigned long opened_at;
	u64 open_round;
	unsigned int silent;
	bool open;
	unsigned long not_before;
	unsigned long armed_for;
	bool armed;

	struct delayed_work work;
	u64 round;
	u64 first_valid;
	u64 witness;
	u32 mark;
	u8 batch;
	u8 first_echoes;
	bool dropped;
	bool echoes;
};

/* What one round has done so far. */
struct round {
	unsigned long now;
	unsigned int sent;
	bool wants_witness;
	bool dropped;
};

static struct workqueue_struct *prober_queue;

static struct ibcm_device *prober_device(const struct ibcm_prober *prober)
{
	return prober->key.peer->port->dev;
}

static void prober_put(struct ibcm_prober *prober)
{
	struct ibcm_device *dev = prober_device(prober);

	if (refcount_dec_not_one(&prober->refs))
		return;

	scoped_guard(ibcm_lock, &dev->lock) {
		if (!refcount_dec_and_test(&prober->refs))
			return;
		rb_erase(&prober->node, &dev->probers);
		ibcm_echo_remove(&prober->echo);
	}
	ibcm_peer_put(prober->key.peer);
	kfree(prober);
}

static bool prober_is_empty(const struct ibcm_prober *prober)
{
	return list_empty(&prober->idle) && list_empty(&prober->asked);
}

/* Has a round run at @when, unless one will sooner. The work takes the lock before its put. */
static void prober_arm(struct ibcm_prober *prober, unsigned long when)
{
	lockdep_assert_held(&prober->lock);

	if (time_before(when, prober->not_before))
		when = prober->not_before;
	if (prober->armed && !time_before(when, prober->armed_for))
		return;

	prober->armed = true;
	prober->armed_for = when;
	if (!mod_delayed_work(prober_queue, &prober->work, max_t(long, when - jiffies, 0)))
		refcount_inc(&prober->refs);
}

static void prober_hear(struct ibcm_prober *prober, unsigned long when)
{
	lockdep_assert_held(&prober->lock);

	if (time_after(when, prober->heard_at))
		prober->heard_at = when;
	prober->silent = 0;
	prober->open = false;
}

/* Adds @count questions to a debt of time, and returns the jiffies until it is paid. */
static unsigned long debt_add(u64 *paid_at_ns, unsigned int count, unsigned int rate)
{
	u64 now = ktime_get_ns();

	*paid_at_ns = max(*paid_at_ns, now) + (u64)count * (NSEC_PER_SEC / rate);
	return nsecs_to_jiffies(*paid_at_ns - now);
}

/*
 * Charges the peer and the device for @count questions, and returns when the next
 * round may start. On a busy device each prober sends fewer probes in a round, so
 * that rounds stay frequent and a dead peer is still noticed soon.
 */
static unsigned long prober_charge(struct ibcm_prober *prober, unsigned int count)
{
	struct ibcm_device *dev = prober_device(prober);
	unsigned long for_peer, for_device;

	lockdep_assert_held(&dev->lock);

	for_peer = debt_add(&prober->key.peer->probes_paid_ns, count, PEER_RATE);
	for_device = debt_add(&dev->probes_paid_ns, count, DEVICE_RATE);
	prober->batch = clamp(for_device > prober->retry ? prober->batch / 2 : prober->batch * 2,
			      1, MAX_BATCH);
	return jiffies + max(for_peer, for_device);
}

/*
 * Whether the last round's questions have left. The thread that reports a send
 * also receives, so this is false too while that thread is stalled.
 *
 * A dead host soon stops answering ARP, and then nothing can be sent to it. That
 * is the peer's silence if a lookup has failed, or if the silence came first. It is
 * not if the lookup found no room in the neighbour table, or began without a link.
 */
static bool prober_has_asked(struct ibcm_prober *prober, bool silent)
{
	struct ibcm_peer *peer = prober->key.peer;

	if (!ibcm_peer_link_is_up(peer)) {
		WRITE_ONCE(peer->link_failed, true);
		return false;
	}
	if (!prober->dropped && ibcm_peer_has_sent(peer, prober->mark))
		return true;
	return !READ_ONCE(peer->link_failed) &&
	       (READ_ONCE(peer->hop_silent) || (silent && READ_ONCE(peer->hop_asked))) &&
	       ibcm_peer_has_route(peer);
}

/* Starts a round: takes stock of the questions of earlier ones. */
static void prober_settle(struct ibcm_prober *prober, unsigned long now, bool silent)
{
	u64 answered, answered_ns;

	prober->round++;
	if (!prober_has_asked(prober, silent))
		prober->first_valid = prober->round;

	scoped_guard(ibcm_lock, &prober_device(prober)->lock) {
		answered = prober->echo.answered;
		answered_ns = prober->echo.answered_ns;
	}

	guard(ibcm_lock)(&prober->lock);
	if (answered != prober->witness) {
		prober->witness = answered;
		prober->echoes = true;
		prober_hear(prober, jiffies - nsecs_to_jiffies(ktime_get_ns() - answered_ns));
	} else if (prober->open && time_after_eq(now, prober->opened_at + prober->retry)) {
		prober->open = false;
		if (!prober->echoes)
			prober->first_echoes += prober->first_echoes < TRIES_PER_INTERVAL;
		else if (prober->open_round >= prober->first_valid)
			prober->silent++;
	}
}

static bool prober_heard_within(const struct ibcm_prober *prober, unsigned long now,
				unsigned int intervals)
{
	return time_before(now, prober->heard_at + intervals * prober->interval);
}

static bool prober_is_unreachable(const struct ibcm_prober *prober, unsigned long now)
{
	return prober->silent >= prober->limit &&
	       !prober_heard_within(prober, now, prober->key.probes + 1);
}

static struct ibcm_watch *watch_first(struct list_head *list)
{
	return list_first_entry_or_null(list, struct ibcm_watch, node);
}

static struct ibcm_watch *watch_first_due(struct list_head *list, unsigned long now)
{
	struct ibcm_watch *watch = watch_first(list);

	return watch && time_after_eq(now, watch->due) ? watch : NULL;
}

/* Counts the unanswered probe of a watch that is due, and returns the verdict. */
static int watch_judge(struct ibcm_watch *watch, unsigned long now)
{
	struct ibcm_prober *prober = watch->prober;

	if (!watch->trusted || !watch->tries)
		return NO_VERDICT;

	if (watch->misses < prober->limit && watch->round >= prober->first_valid)
		watch->misses++;

	/* Behind mlx4's proxy no echo is answered, and each connection has only its own probes. */
	if (!prober->echoes) {
		if (watch->misses < prober->limit)
			return NO_VERDICT;
		return prober_heard_within(prober, now, prober->key.probes) ?
		       HAWSER_IB_CM_PEER_RESTARTED : HAWSER_IB_CM_PEER_UNREACHABLE;
	}

	/* Only a later question is a witness: a slow peer may still be answering earlier ones. */
	if (watch->wants_witness && prober->witness >= watch->witness_round) {
		watch->wants_witness = false;
		watch->witnessed++;
	}
	if (watch->witnessed >= (watch->misses < prober->limit ? WITNESSES : WITNESSES_AT_LIMIT))
		return HAWSER_IB_CM_PEER_RESTARTED;
	return NO_VERDICT;
}

/* The REP names no QP, so a peer that mistook it for the answer to a REQ would connect to none. */
static int watch_queue_probe(const struct ibcm_watch *watch)
{
	static const struct ib_cm_rep_param nothing;
	const struct ibcm_prober *prober = watch->prober;
	union ibcm_mad mad;

	ibcm_format_rep(&mad, &watch->envelope, &prober_device(prober)->adapter, IB_QPT_RC,
			&nothing);
	return ibcm_peer_queue(prober->key.peer, &mad, IBCM_GSI_QPN, prober->key.pkey_index,
			       IBCM_UNSOLICITED);
}

static void watch_rest(struct ibcm_watch *watch)
{
	watch->due = jiffies + watch->prober->interval;
	list_move_tail(&watch->node, &watch->prober->idle);
}

static void watch_probe(struct ibcm_watch *watch, struct round *round)
{
	struct ibcm_prober *prober = watch->prober;

	/* The connections' own paths take turns, or one bad path could end them all. */
	if (!get_random_u32_below(++round->sent))
		WRITE_ONCE(prober->key.peer->flow_label, watch->flow_label);

	if (watch_queue_probe(watch)) {
		round->dropped = true;
	} else if (!watch->wants_witness) {
		watch->wants_witness = true;
		watch->witness_round = prober->round;
	}
	round->wants_witness |= watch->trusted && watch->tries;
	watch->round = prober->round;
	watch->tries += watch->tries < TRIES_PER_INTERVAL;

	if (!watch->trusted && watch->tries == TRIES_PER_INTERVAL) {
		watch_rest(watch);
		return;
	}
	watch->due = round->now + prober->retry;
	list_move_tail(&watch->node, &prober->asked);
}

/* Frees an id's watch. */
static void watch_stop(struct ibcm_id *id)
{
	struct ibcm_watch *watch = id->watch;
	struct ibcm_prober *prober = watch->prober;

	lockdep_assert_held(&id->lock);

	scoped_guard(ibcm_lock, &prober->lock) {
		list_del(&watch->node);
		if (prober_is_empty(prober)) {
			prober->armed = false;
			/* The watch still has its reference, so the work's is not the last. */
			if (cancel_delayed_work(&prober->work))
				refcount_dec(&prober->refs);
		}
	}
	id->watch = NULL;
	kfree(watch);
	prober_put(prober);
}

/* Acts on a verdict. The DREQ is for a peer that was only cut off, and comes back in time. */
static void watch_end(struct ibcm_id *id, int verdict)
{
	guard(ibcm_id)(id);
	if (!id->watch)
		return;

	/* With a second path, the connection can outlive the one that was probed. */
	if (id->alternate || id->peer != id->watch->prober->key.peer) {
		watch_stop(id);
		return;
	}
	ibcm_event_post(id, verdict, NULL);
	ibcm_send_dreq(id, IBCM_NO_BYTES);
}

/* Probes or ends one connection. False if the round has no more to do. */
static bool prober_step(struct ibcm_prober *prober, struct round *round)
{
	int verdict = HAWSER_IB_CM_PEER_UNREACHABLE;
	struct ibcm_watch *watch = NULL;
	struct ibcm_id *id = NULL;

	scoped_guard(ibcm_lock, &prober->lock) {
		if (prober_is_unreachable(prober, round->now)) {
			watch = watch_first(&prober->asked) ?: watch_first(&prober->idle);
		} else if (round->sent < prober->batch) {
			watch = watch_first_due(&prober->asked, round->now) ?:
				watch_first_due(&prober->idle, round->now);
			verdict = watch ? watch_judge(watch, round->now) : NO_VERDICT;
		}
		if (watch && verdict)
			id = ibcm_id_get(watch->id);
		else if (watch)
			watch_probe(watch, round);
	}

	if (id) {
		watch_end(id, verdict);
		ibcm_id_put(id);
	}
	return watch;
}

/* When the peer needs its next echo, if no probe calls for one. Probes have the first try. */
static unsigned long prober_echo_due(const struct ibcm_prober *prober)
{
	if (prober->open)
		return prober->opened_at + prober->retry;
	if (prober->echoes)
		return prober->silent ? prober->opened_at :
					prober->heard_at + prober->interval + prober->retry;
	return prober->opened_at +
	       (prober->first_echoes < TRIES_PER_INTERVAL ? 0 : prober->interval);
}

static void prober_echo(struct ibcm_prober *prober, struct round *round)
{
	guard(ibcm_lock)(&prober->lock);
	if (prober_is_empty(prober) ||
	    (!round->wants_witness && time_before(round->now, prober_echo_due(prober))))
		return;

	round->sent++;
	if (ibcm_echo_ask(&prober->echo, prober->round))
		round->dropped = true;
	if (!prober->open) {
		prober->open = true;
		prober->opened_at = round->now;
		prober->open_round = prober->round;
	}
}

static void prober_run_round(struct ibcm_prober *prober, bool silent)
{
	struct round round = { .now = jiffies };
	unsigned long not_before;

	prober_settle(prober, round.now, silent);
	while (prober_step(prober, &round))
		cond_resched();
	prober_echo(prober, &round);
	if (!round.sent)
		return;

	prober->dropped = round.dropped;
	prober->mark = ibcm_peer_mark(prober->key.peer);
	ibcm_peer_flush(prober->key.peer);

	scoped_guard(ibcm_lock, &prober_device(prober)->lock)
		not_before = prober_charge(prober, round.sent);
	guard(ibcm_lock)(&prober->lock);
	prober->not_before = not_before;
}

static void prober_arm_next(struct ibcm_prober *prober)
{
	struct ibcm_watch *asked, *idle;
	unsigned long when;

	guard(ibcm_lock)(&prober->lock);
	asked = watch_first(&prober->asked);
	idle = watch_first(&prober->idle);
	if (!asked && !idle)
		return;

	when = prober_echo_due(prober);
	if (asked && time_before(asked->due, when))
		when = asked->due;
	if (idle && time_before(idle->due, when))
		when = idle->due;
	prober_arm(prober, when);
}

static void prober_work(struct work_struct *work)
{
	struct ibcm_prober *prober = container_of(to_delayed_work(work), struct ibcm_prober, work);
	bool may_run, silent;

	scoped_guard(ibcm_lock, &prober->lock) {
		prober->armed = false;
		may_run = !prober_is_empty(prober) && time_after_eq(jiffies, prober->not_before);
		silent = prober->silent;
	}
	if (may_run)
		prober_run_round(prober, silent);
	prober_arm_next(prober);
	prober_put(prober);
}

static int prober_compare(struct rb_node *new, const struct rb_node *node)
{
	return memcmp(&rb_entry(new, struct ibcm_prober, node)->key,
		      &rb_entry(node, struct ibcm_prober, node)->key, sizeof(struct prober_key));
}

/* The prober that has the key of @new, with a reference. If there was none, it is @new. */
static struct ibcm_prober *prober_find_or_add(struct ibcm_prober *new)
{
	struct ibcm_device *dev = prober_device(new);
	struct ibcm_prober *old;

	guard(ibcm_lock)(&dev->lock);
	old = rb_entry_safe(rb_find_add(&new->node, &dev->probers, prober_compare),
			    struct ibcm_prober, node);
	if (old) {
		refcount_inc(&old->refs);
		return old;
	}

	new->echo.peer = ibcm_peer_get(new->key.peer);
	new->echo.pkey_index = new->key.pkey_index;
	ibcm_echo_add(&new->echo);
	refcount_set(&new->refs, 1);
	new->interval = msecs_to_jiffies(new->key.interval_ms);
	new->retry = DIV_ROUND_UP(new->interval, TRIES_PER_INTERVAL);
	new->limit = new->key.probes * TRIES_PER_INTERVAL;
	spin_lock_init(&new->lock);
	INIT_LIST_HEAD(&new->idle);
	INIT_LIST_HEAD(&new->asked);
	INIT_DELAYED_WORK(&new->work, prober_work);
	new->heard_at = jiffies;
	new->opened_at = jiffies;
	new->batch = MAX_BATCH;
	new->not_before = prober_charge(new, 0);
	return new;
}

static bool state_is_set_up(enum ib_cm_state state)
{
	return state >= IB_CM_REQ_RCVD && state < IB_CM_ESTABLISHED &&
	       ibcm_state_knows_remote_id(state);
}

/**
 * ibcm_keep_alive() - probe a connection's peer, from when it is established
 * @cm_id: its owner has had the event of the peer's REQ or REP, and is about to answer
 * @interval_ms: between an answer and the next probe; at least 1
 * @probes: for how many intervals the probes may go unanswered; 1 to 127
 *
 * A verdict gives one of the events of <hawser/ib_cm.h>, and sends a DREQ. That
 * event has room among the pending ones because the first has been delivered.
 * If the id has already ended, this does nothing, and the owner's answer will fail.
 *
 * Context: Sleeps.
 * Return: 0 or -ENOMEM.
 */
int ibcm_keep_alive(struct ib_cm_id *cm_id, u32 interval_ms, u8 probes)
{
	struct ibcm_prober *spare __free(kfree) = kzalloc(sizeof(*spare), IBCM_GFP_SLEEP);
	struct ibcm_watch *watch __free(kfree) = kzalloc(sizeof(*watch), IBCM_GFP_SLEEP);
	struct ibcm_id *id = ibcm_id_of(cm_id);

	if (!spare || !watch)
		return -ENOMEM;

	guard(ibcm_id)(id);
	if (id->watch || !state_is_set_up(cm_id->state))
		return 0;

	spare->key = (struct prober_key){ id->peer, interval_ms, probes, id->path.pkey_index };
	watch->prober = prober_find_or_add(spare);
	if (watch->prober == spare)
		spare = NULL;
	watch->id = id;
	INIT_LIST_HEAD(&watch->node);
	id->watch = no_free_ptr(watch);
	return 0;
}

/* Starts or stops the watch of an id that has one, and has just changed its state. */
void ibcm_keepalive_follow(struct ibcm_id *id)
{
	struct ibcm_watch *watch = id->watch;
	struct ibcm_prober *prober = watch->prober;

	if (id->cm.state != IB_CM_ESTABLISHED) {
		if (!state_is_set_up(id->cm.state))
			watch_stop(id);
		return;
	}

	/* The first probe goes ahead of others: without its answer, silence means nothing. */
	guard(ibcm_lock)(&prober->lock);
	watch->envelope = ibcm_id_envelope(id);
	watch->flow_label = id->path.av.grh.flow_label;
	watch->due = jiffies;
	list_add(&watch->node, &prober->idle);
	prober_hear(prober, jiffies);
	prober_arm(prober, jiffies + FIRST_PROBE_DELAY);
}

/* An id that has a watch has got another RTU. That is an answer only if a probe has left. */
void ibcm_keepalive_answered(struct ibcm_id *id)
{
	struct ibcm_watch *watch = id->watch;

	lockdep_assert_held(&id->lock);

	guard(ibcm_lock)(&watch->prober->lock);
	if (!watch->tries)
		return;

	watch->trusted = true;
	watch->tries = 0;
	watch->misses = 0;
	watch->witnessed = 0;
	watch->wants_witness = false;
	watch_rest(watch);
	prober_hear(watch->prober, jiffies);
}

int ibcm_keepalive_init(void)
{
	/* Reclaim may be waiting for storage whose peer is dead. */
	prober_queue = alloc_workqueue("ib_cm_keepalive", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return prober_queue ? 0 : -ENOMEM;
}

void ibcm_keepalive_exit(void)
{
	destroy_workqueue(prober_queue);
}
