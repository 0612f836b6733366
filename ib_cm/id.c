// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An id's life: its creation, the one setter of its state, its timer and its end. */
#include <linux/random.h>
#include <linux/slab.h>

#include "ibcm.h"
#include "trace.h"

/* Documentation/ib-cm.rst states these limits. */
#define MAX_LINGERING		65536	/* of a device, for each reason */
#define MAX_LINGER_MS		10000

/* Well under the 30 s after which mlx4's proxy forgets a connection that has seen a DREQ. */
#define MAX_RELEASED_DREQ_MS	8000

static struct kmem_cache *id_cache;

void ibcm_id_put(struct ibcm_id *id)
{
	if (!refcount_dec_and_test(&id->refs))
		return;
	ibcm_device_put(id->dev);
	kfree(id->last);	/* or the listener, which has the same place */
	kmem_cache_free(id_cache, id);
}

unsigned long ibcm_id_lock(struct ibcm_id *id) __acquires(&id->lock)
{
	unsigned long flags;

	spin_lock_irqsave(&id->lock, flags);
	return flags;
}

/* Posting may need the routing table, which cannot be asked with interrupts off. */
void ibcm_id_unlock(struct ibcm_id *id, unsigned long flags) __releases(&id->lock)
{
	struct ibcm_peer *peer = id->unflushed;

	id->unflushed = NULL;
	spin_unlock_irqrestore(&id->lock, flags);
	if (peer) {
		ibcm_peer_flush(peer);
		ibcm_peer_put(peer);
	}
}

/* Takes over the references of all three, any of which may be NULL, and drops the old ones. */
void ibcm_id_set_path(struct ibcm_id *id, struct ibcm_path *path, struct ibcm_path *alternate,
		      struct ibcm_peer *peer)
{
	lockdep_assert_held(&id->lock);

	rdma_destroy_ah_attr(&id->path.av);
	ibcm_path_free_alternate(id->alternate);
	ibcm_peer_put(id->peer);
	if (path)
		id->path = *path;
	id->alternate = alternate;
	id->peer = peer;
}

/*
 * Room for a message is a third of an id's memory, so an established connection
 * gives it up. Its remaining messages can be written anew from the id, unless they
 * have private data. Only those, and an id that is used again, can fail here.
 */
noinline int ibcm_id_reserve_last(struct ibcm_id *id, gfp_t gfp)
{
	if (!id->last)
		id->last = kzalloc(sizeof(*id->last), gfp);
	return id->last ? 0 : -ENOMEM;
}

void ibcm_id_forget_last(struct ibcm_id *id)
{
	lockdep_assert_held(&id->lock);

	kfree(id->last);
	id->last = NULL;
}

/* Queues a message, which leaves when the id is unlocked. As ibcm_peer_queue(). */
int ibcm_id_send(struct ibcm_id *id, const union ibcm_mad *mad, enum ibcm_urgency urgency)
{
	int err;

	lockdep_assert_held(&id->lock);

	err = ibcm_peer_queue(id->peer, mad, READ_ONCE(id->cm.remote_cm_qpn),
			      id->path.pkey_index, urgency);
	if (!err && !id->unflushed)
		id->unflushed = ibcm_peer_get(id->peer);
	return err;
}

/* A callback that has begun takes the id's lock before it drops the timer's reference. */
static void id_timer_set(struct ibcm_id *id, unsigned long when)
{
	id->timed = true;
	if (!mod_timer(&id->timer, when))
		ibcm_id_get(id);
}

static void id_timer_start(struct ibcm_id *id, u32 ms)
{
	id_timer_set(id, jiffies + msecs_to_jiffies(ms));
}

/* The caller has a reference of its own, so the timer's is never the last. */
static void id_timer_stop(struct ibcm_id *id)
{
	if (id->timed && timer_delete(&id->timer))
		refcount_dec(&id->refs);
	id->timed = false;
}

/*
 * Ids that start together would repeat together, and overflow the same backlog
 * each time. So each one's repeats are early by a random part of half a wait, and
 * its last wait is as much longer: the whole takes the time that was announced.
 */
static void id_start_repeats(struct ibcm_id *id)
{
	id->wait_ms = id->interval_ms;
	id->repeats_left = id->max_repeats;
	id->jitter_ms = id->repeats_left ? get_random_u32_below(id->wait_ms / 2 + 1) : 0;
	id_timer_start(id, id->wait_ms - id->jitter_ms);
}

/* The peer has sent an MRA: this wait starts again, and it and the rest take the new time. */
void ibcm_id_prolong(struct ibcm_id *id, u8 service_timeout)
{
	lockdep_assert_held(&id->lock);

	id->wait_ms = ibcm_peer_order_to_ms(service_timeout) +
		      ibcm_peer_order_to_ms(id->path.ack_timeout);
	id->jitter_ms = 0;
	id_timer_start(id, id->wait_ms);
}

/*
 * The only writer of an id's state. A state that awaits an answer starts the
 * repeats of its message, so the caller has queued that.
 */
void ibcm_id_move(struct ibcm_id *id, enum ib_cm_state next)
{
	enum ib_cm_state previous = id->cm.state;

	lockdep_assert_held(&id->lock);

	if (next == previous)
		return;
	trace_icm_state(&id->cm, next);
	WRITE_ONCE(id->cm.state, next);
	if (unlikely(id->watch))
		ibcm_keepalive_follow(id);

	if (previous == IB_CM_SIDR_REQ_RCVD)
		ibcm_table_unindex_request(id);
	else if (ibcm_state_is_over(next) && !ibcm_state_is_over(previous))
		ibcm_table_unindex_qpn(id);

	if (next == IB_CM_ESTABLISHED && ibcm_id_last_is(id, IBCM_REP))
		ibcm_id_forget_last(id);

	if (next == IB_CM_TIMEWAIT)
		id_timer_start(id, ibcm_peer_order_to_ms(id->path.ack_timeout));
	else if (!ibcm_state_awaits_answer(next))
		id_timer_stop(id);
	else if (next != IB_CM_MRA_REQ_RCVD && next != IB_CM_MRA_REP_RCVD)
		id_start_repeats(id);
}

/* False if the device has too many ids that linger for this reason. */
static bool id_set_linger(struct ibcm_id *id, enum ibcm_linger linger)
{
	atomic_t *lingering = id->dev->lingering;

	if (id->linger == linger)
		return true;
	if (id->linger)
		atomic_dec(&lingering[id->linger]);
	id->linger = IBCM_LINGER_NOT;
	if (linger && !atomic_add_unless(&lingering[linger], 1, MAX_LINGERING))
		return false;
	id->linger = linger;
	return true;
}

static void id_retire(struct ibcm_id *id)
{
	if (id->cm.state != IB_CM_LISTEN)
		ibcm_id_move(id, IB_CM_IDLE);
	id_timer_stop(id);
	id_set_linger(id, IBCM_LINGER_NOT);
	ibcm_id_set_path(id, NULL, NULL, NULL);
	ibcm_table_remove(id);
	id->retired = true;
}

/* Tells the peer that the owner has gone, in the way that the state calls for. */
static void id_send_farewell(struct ibcm_id *id)
{
	static const struct ib_cm_sidr_rep_param refusal = { .status = IB_SIDR_REJECT };
	struct ibcm_bytes guid = { &id->dev->adapter.guid, sizeof(id->dev->adapter.guid) };

	switch (id->cm.state) {
	case IB_CM_REQ_SENT:
	case IB_CM_MRA_REQ_RCVD:
		/* We do not know the peer's ID, so it finds the request by our GUID. */
		ibcm_send_rej(id, IB_CM_REJ_TIMEOUT, guid, IBCM_NO_BYTES);
		break;
	case IB_CM_REQ_RCVD:
	case IB_CM_MRA_REQ_SENT:
	case IB_CM_REP_RCVD:
	case IB_CM_MRA_REP_SENT:
	case IB_CM_REP_SENT:
	case IB_CM_MRA_REP_RCVD:
		ibcm_send_rej(id, IB_CM_REJ_CONSUMER_DEFINED, IBCM_NO_BYTES, IBCM_NO_BYTES);
		break;
	case IB_CM_ESTABLISHED:
		/* An XRC target's QP can be shared, and outlives the id that connected it. */
		if (id->qp_type != IB_QPT_XRC_TGT)
			ibcm_send_dreq(id, IBCM_NO_BYTES);
		break;
	case IB_CM_DREQ_RCVD:
		ibcm_send_drep(id, IBCM_NO_BYTES);
		break;
	case IB_CM_SIDR_REQ_RCVD:
		ibcm_send_sidr_rep(id, &refusal);
		break;
	default:
		break;
	}
}

/* Until the DREQ is answered or its repeats are used up, which takes two minutes at most. */
static void id_linger_for_dreq(struct ibcm_id *id)
{
	ibcm_table_unindex_qpn(id);
	if (id->wait_ms <= MAX_RELEASED_DREQ_MS)
		return;
	id->wait_ms = MAX_RELEASED_DREQ_MS;
	id->jitter_ms = 0;
	id_timer_start(id, id->wait_ms);
}

/*
 * If our REJ is lost, the peer repeats its REQ after its usual wait. Otherwise
 * only a copy that was delayed on its way can still come.
 */
static void id_linger_for_req(struct ibcm_id *id)
{
	u32 ms = ibcm_id_last_is(id, IBCM_REJ) ? 2 * id->request_interval_ms :
						 ibcm_order_to_ms(id->path.ack_timeout);

	ibcm_id_move(id, IB_CM_IDLE);
	ibcm_id_set_path(id, NULL, NULL, NULL);
	id_timer_start(id, min_t(u32, ms, MAX_LINGER_MS));
}

/* Does for a released id what an owner would: at the release, and after each later move. */
static void id_wind_down(struct ibcm_id *id)
{
	id_send_farewell(id);
	if (id->cm.state == IB_CM_DREQ_SENT && id_set_linger(id, IBCM_LINGER_DREQ))
		id_linger_for_dreq(id);
	else if (id->request_interval_ms && id_set_linger(id, IBCM_LINGER_REQ))
		id_linger_for_req(id);
	else
		id_retire(id);
}

/* Follows a rule whose verdict is IBCM_REPORT. @rx is the message that caused it, or NULL. */
void ibcm_id_apply(struct ibcm_id *id, const struct ibcm_rule *rule, struct ibcm_rx *rx)
{
	ibcm_id_move(id, rule->next);
	ibcm_event_post(id, rule->event, rx);
	if (id->released)
		id_wind_down(id);
}

/* Of the messages that await an answer, only a DREQ without private data is not kept. */
static noinline_for_stack int id_send_again(struct ibcm_id *id)
{
	union ibcm_mad dreq;

	if (!id->last)
		ibcm_format_own_dreq(id, &dreq, IBCM_NO_BYTES);
	return ibcm_id_send(id, id->last ?: &dreq, IBCM_REPEAT);
}

/* False if the message can never leave again. Any other failure is as a loss on the wire. */
static bool id_repeat(struct ibcm_id *id)
{
	unsigned long wait, when;

	if (id_send_again(id) == -EINVAL)
		return false;

	id->repeats_left--;
	wait = msecs_to_jiffies(id->wait_ms + (id->repeats_left ? 0 : id->jitter_ms));
	/* A timer may be an eighth late, which must not add up; nor may a stall cause a burst. */
	when = id->timer.expires + wait;
	id_timer_set(id, time_after(when, jiffies + wait / 2) ? when : jiffies + wait / 2);
	return true;
}

static void id_expire(struct ibcm_id *id)
{
	if (id->linger == IBCM_LINGER_REQ) {
		id_retire(id);
		return;
	}

	if (id->cm.state != IB_CM_TIMEWAIT) {
		if (!id->repeats_left)
			id->pending.send_status = ibcm_peer_send_status(id->peer);
		else if (!id_repeat(id))
			id->pending.send_status = IB_WC_GENERAL_ERR;
		else
			return;
	}
	ibcm_id_apply(id, ibcm_rule(IBCM_TIMED_OUT, id->cm.state), NULL);
}

static void id_timer_fired(struct timer_list *timer)
{
	struct ibcm_id *id = container_of(timer, struct ibcm_id, timer);

	scoped_guard(ibcm_id, id) {
		/* While this waited for the lock, the timer may have been stopped or set anew. */
		if (id->timed && !timer_pending(timer)) {
			id->timed = false;
			id_expire(id);
		}
	}
	ibcm_id_put(id);
}

/* An idle id with its owner's reference; or -ENOMEM, or -ENODEV if the device is going. */
struct ibcm_id *ibcm_id_create(struct ibcm_device *dev, gfp_t gfp)
{
	struct ibcm_id *id = kmem_cache_zalloc(id_cache, gfp);
	int err;

	if (!id)
		return ERR_PTR(-ENOMEM);

	id->cm.device = dev->ib;
	id->cm.remote_cm_qpn = IBCM_GSI_QPN;
	id->dev = dev;
	refcount_inc(&dev->refs);
	refcount_set(&id->refs, 1);
	spin_lock_init(&id->lock);
	timer_setup(&id->timer, id_timer_fired, 0);
	INIT_WORK(&id->work, ibcm_events_work);

	err = ibcm_id_reserve_last(id, gfp) ?: ibcm_table_add(id);
	if (err) {
		ibcm_id_put(id);
		return ERR_PTR(err);
	}
	return id;
}

/**
 * ibcm_id_release() - drop the owner's reference, and end what the id was doing
 * @id: muted, and with no handler running
 * @silently: if it has not answered the request that made it, forget that
 *	request, so that the peer's next repeat is a new one
 *
 * Context: Any. It never waits for the wire or the device.
 */
void ibcm_id_release(struct ibcm_id *id, bool silently)
{
	scoped_guard(ibcm_id, id) {
		id->released = true;
		if (id->retired)
			break;
		if (silently &&
		    (id->cm.state == IB_CM_REQ_RCVD || id->cm.state == IB_CM_SIDR_REQ_RCVD))
			id_retire(id);
		else
			id_wind_down(id);
	}
	ibcm_id_put(id);
}

/*
 * Retires an id whose device is going, without a word to its owner or its peer.
 * A running handler is waited for, as it may be using the id's GID.
 */
void ibcm_id_abandon(struct ibcm_id *id)
{
	scoped_guard(ibcm_id, id)
		ibcm_events_mute(id);
	if (READ_ONCE(id->cm.state) == IB_CM_LISTEN)
		ibcm_listener_close(id);
	ibcm_events_wait(id);

	guard(ibcm_id)(id);
	if (!id->retired)
		id_retire(id);
}

struct ib_cm_id *ib_create_cm_id(struct ib_device *device, ib_cm_handler cm_handler, void *context)
{
	struct ibcm_device *dev = ibcm_device_get(device);
	struct ibcm_id *id;

	if (!dev)
		return ERR_PTR(-ENODEV);
	id = ibcm_id_create(dev, IBCM_GFP_SLEEP);
	ibcm_device_put(dev);
	if (IS_ERR(id))
		return ERR_CAST(id);

	id->cm.cm_handler = cm_handler;
	id->cm.context = context;
	return &id->cm;
}
EXPORT_SYMBOL(ib_create_cm_id);

/* It waits for a running handler, which may still use the id's path, and for nothing else. */
void ib_destroy_cm_id(struct ib_cm_id *cm_id)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);

	might_sleep();

	if (READ_ONCE(cm_id->state) == IB_CM_LISTEN) {
		if (!ibcm_listener_unshare(id))
			return;
		ibcm_listener_close(id);
	}

	scoped_guard(ibcm_id, id) {
		id->disowned = true;
		ibcm_events_mute(id);
	}
	ibcm_events_wait(id);
	ibcm_id_release(id, false);
}
EXPORT_SYMBOL(ib_destroy_cm_id);

int ibcm_ids_init(void)
{
	ibcm_table_init();
	id_cache = KMEM_CACHE(ibcm_id, 0);
	return id_cache ? 0 : -ENOMEM;
}

void ibcm_ids_exit(void)
{
	kmem_cache_destroy(id_cache);
}
