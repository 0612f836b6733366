// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An actor is a kernel id that does at random whatever a consumer may do, and
 * warns of an illegal event. Most end at a random moment. A patient one waits
 * for the outcome of each step, and warns if none comes.
 */
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/prandom.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm_hawser.h>

#include "actor.h"

#define EVENT(name) RDMA_CM_EVENT_##name
#include "../sequence.h"

/* A peer that asks for time gets 69 seconds for each of three tries. */
#define ACTOR_PATIENCE		(360 * HZ)
#define ACTOR_MAX_PATIENT	16
#define ACTOR_STEP_MS		1000
#define ACTOR_SERVE_MS		8000

struct actor {
	spinlock_t lock;		/* these two */
	struct rdma_cm_id *id;		/* NULL once the handler has ended it */
	bool busy;			/* the work is using the id */
	struct delayed_work work;

	/* Under the handler lock, until closing is set */
	struct rnd_state dice;
	enum stage stage;
	unsigned long due;		/* of the outcome that it waits for, or 0 */
	bool calm, patient, serves, starting, unanswered, hung_up, closing;
	struct ib_device *device;	/* held while there are verbs objects */
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
};

struct actor_tally actor_tally;

static u32 actor_roll(struct actor *actor, u32 sides)
{
	return prandom_u32_state(&actor->dice) % sides;
}

static bool actor_chance(struct actor *actor, u32 one_in)
{
	return !actor->calm && !actor_roll(actor, one_in);
}

static void actor_wake_within(struct actor *actor, u32 ms)
{
	mod_delayed_work(actor_queue, &actor->work, msecs_to_jiffies(actor_roll(actor, ms)));
}

/* Takes the result of a call that promises an event. */
static void actor_await(struct actor *actor, int err)
{
	if (err || !actor->patient) {
		actor_wake_within(actor, err ? 10 : ACTOR_STEP_MS);
		return;
	}
	actor->due = (jiffies + ACTOR_PATIENCE) | 1;
	mod_delayed_work(actor_queue, &actor->work, ACTOR_PATIENCE + 1);
}

static int actor_create_qp(struct actor *actor, struct rdma_cm_id *id)
{
	struct ib_qp_init_attr init = { .qp_type = id->qp_type, .cap = { 1, 1, 1, 1 } };
	struct ib_pd *pd;
	struct ib_cq *cq;
	int err;

	if (!ib_device_try_get(id->device))
		return -ENODEV;
	actor->device = id->device;
	pd = ib_alloc_pd(id->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	actor->pd = pd;
	cq = ib_create_cq(id->device, NULL, NULL, NULL, &(struct ib_cq_init_attr){ .cqe = 2 });
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	actor->cq = cq;
	init.send_cq = cq;
	init.recv_cq = cq;
	err = rdma_create_qp(id, pd, &init);
	actor->qp = id->qp;
	return err;
}

static void actor_destroy_qp(struct actor *actor, struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	actor->qp = NULL;
}

static int actor_prepare(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	return actor_create_qp(id->context, id);
}

static void actor_answer(struct actor *actor, struct rdma_cm_id *id)
{
	struct rdma_conn_param param = {};
	int err;

	actor->unanswered = false;
	if (actor_chance(actor, 8)) {
		rdma_reject(id, "no", 2, IB_CM_REJ_CONSUMER_DEFINED);
		actor_wake_within(actor, 100);
		return;
	}
	err = actor_create_qp(actor, id) ?: rdma_accept(id, &param);
	if (!err && actor_chance(actor, 8))
		rdma_notify(id, IB_EVENT_COMM_EST);
	actor_await(actor, err ?: id->qp_type == IB_QPT_UD);
}

static int actor_join(struct rdma_cm_id *id)
{
	struct sockaddr_in group = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(0xef010101) };

	return rdma_join_multicast(id, (struct sockaddr *)&group, BIT(FULLMEMBER_JOIN), NULL);
}

static void actor_count_connection(struct rdma_cm_id *id)
{
	if (rdma_protocol_ib(id->device, id->port_num))
		atomic_inc(&actor_tally.infiniband);
	else if (rdma_protocol_roce(id->device, id->port_num))
		atomic_inc(&actor_tally.roce);
	else
		atomic_inc(&actor_tally.iwarp);
}

static void actor_advance(struct actor *actor, struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_conn_param param = {};

	if (actor->due)
		atomic_inc(&actor_tally.awaited);
	actor->due = 0;
	switch (type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (id->qp_type == IB_QPT_UD && actor_chance(actor, 2))
			actor_await(actor, actor_join(id));
		else
			actor_await(actor, rdma_resolve_route(id, ACTOR_STEP_MS));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		actor_await(actor, actor_create_qp(actor, id) ?: rdma_connect_locked(id, &param));
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		actor_count_connection(id);
		actor_wake_within(actor, 300);
		break;
	default:
		actor_wake_within(actor, 30);
	}
}

/* Says whether the handler may end the id by returning non-zero. */
static bool actor_give_up(struct actor *actor, struct rdma_cm_id *id)
{
	bool alone;

	actor->closing = true;
	actor_destroy_qp(actor, id);
	spin_lock(&actor->lock);
	alone = !actor->busy;
	if (alone)
		actor->id = NULL;
	mod_delayed_work(actor_queue, &actor->work, 0);
	spin_unlock(&actor->lock);
	return alone;
}

static int actor_request(struct actor *server, struct rdma_cm_id *id);

static int actor_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	enum rdma_cm_event_type type = event->event;
	struct actor *actor = id->context;
	u32 reason = HAWSER_REASON_NONE;
	enum stage before = actor->stage;
	bool advice;

	might_sleep();
	atomic_inc(&actor_tally.events);
	hawser_get_option(id, HAWSER_OPT_REASON, &reason);
	advice = type == RDMA_CM_EVENT_ADDR_CHANGE ||
		 (type == RDMA_CM_EVENT_UNREACHABLE && reason == HAWSER_REASON_NEIGHBOUR_MOVED);
	actor->stage = sequence_next(before, type, advice);
	if (before == STAGE_CONNECTED && type == RDMA_CM_EVENT_REJECTED)
		actor->stage = STAGE_ILLEGAL;
	WARN(actor->stage == STAGE_ILLEGAL, "%s, status %d, in stage %d on %s\n",
	     rdma_event_msg(type), event->status, before, id->device ? id->device->name : "none");

	if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
		return actor_request(actor, id);
	if (actor->starting || actor->closing || advice)
		return 0;
	if (type != RDMA_CM_EVENT_MULTICAST_JOIN && type != RDMA_CM_EVENT_MULTICAST_ERROR &&
	    actor_chance(actor, 16))
		return actor_give_up(actor, id);
	actor_advance(actor, id, type);
	return 0;
}

static void actor_hang_up(struct actor *actor, struct rdma_cm_id *id)
{
	/* On iWARP the event is up to the driver. */
	bool promised = actor->stage == STAGE_CONNECTED && id->qp_type == IB_QPT_RC &&
			rdma_cap_ib_cm(id->device, id->port_num);

	actor->hung_up = true;
	if (!rdma_disconnect(id) && promised)
		actor_await(actor, 0);
	else
		actor_wake_within(actor, 300);
}

/* Under the handler lock. Says whether the actor goes on. */
static bool actor_carry_on(struct actor *actor, struct rdma_cm_id *id)
{
	if (actor->closing || actor->serves || actor->stage >= STAGE_DISCONNECTED)
		return false;
	/* Before the time, this run was queued for an earlier step. */
	if (actor->due)
		return !WARN(time_after_eq(jiffies, actor->due), "no outcome in stage %d on %s\n",
			     actor->stage, id->device ? id->device->name : "none");
	if (actor->unanswered && !actor_chance(actor, 8)) {
		actor_answer(actor, id);
		return true;
	}
	if (actor->hung_up || actor_chance(actor, 4))
		return false;
	actor_hang_up(actor, id);
	return true;
}

static void actor_free(struct actor *actor)
{
	cancel_delayed_work(&actor->work);
	if (actor->qp)
		ib_destroy_qp(actor->qp);
	if (actor->cq)
		ib_destroy_cq(actor->cq);
	if (actor->pd)
		ib_dealloc_pd(actor->pd);
	if (actor->device)
		ib_device_put(actor->device);
	atomic_sub(actor->patient, &actor_tally.patient);
	kfree(actor);
	atomic_dec(&actor_tally.live);
	module_put(THIS_MODULE);
}

static struct rdma_cm_id *actor_set_busy(struct actor *actor, bool busy)
{
	guard(spinlock)(&actor->lock);
	actor->busy = busy;
	return actor->id;
}

static void actor_work(struct work_struct *work)
{
	struct actor *actor = container_of(work, struct actor, work.work);
	struct rdma_cm_id *id = actor_set_busy(actor, true);
	bool goes_on, qp_first;

	if (id) {
		rdma_lock_handler(id);
		goes_on = actor_carry_on(actor, id);
		actor->closing = !goes_on;
		qp_first = actor_chance(actor, 2);
		rdma_unlock_handler(id);
		if (goes_on) {
			actor_set_busy(actor, false);
			return;
		}
		if (qp_first)
			actor_destroy_qp(actor, id);
		rdma_destroy_id(id);
	}
	actor_free(actor);
}

static struct actor *actor_alloc(u32 seed, bool calm, enum stage stage)
{
	struct actor *actor = kzalloc(sizeof(*actor), GFP_KERNEL);

	if (!actor)
		return NULL;
	spin_lock_init(&actor->lock);
	INIT_DELAYED_WORK(&actor->work, actor_work);
	prandom_seed_state(&actor->dice, seed);
	actor->calm = calm;
	actor->stage = stage;
	if (calm || actor_chance(actor, 2))
		actor->patient = atomic_add_unless(&actor_tally.patient, 1, ACTOR_MAX_PATIENT);
	atomic_inc(&actor_tally.live);
	__module_get(THIS_MODULE);
	return actor;
}

static int actor_request(struct actor *server, struct rdma_cm_id *id)
{
	struct actor *actor;

	if (actor_chance(server, 10))
		return actor_chance(server, 2) ? -ENOMEM : -ECONNREFUSED;
	actor = actor_alloc(actor_roll(server, U32_MAX), server->calm, STAGE_REQUESTED);
	if (!actor)
		return -ENOMEM;
	actor->id = id;
	id->context = actor;
	if (actor_chance(actor, 2)) {
		actor->unanswered = true;
		actor_wake_within(actor, 100);
		return 0;
	}
	actor_answer(actor, id);
	return actor_chance(actor, 16) && actor_give_up(actor, id);
}

static int actor_serve(struct actor *actor, struct rdma_cm_id *id, struct sockaddr *address)
{
	u32 life_ms = actor->calm ? ACTOR_SERVE_MS : actor_roll(actor, ACTOR_SERVE_MS);
	int err;

	/* The handler lock may not be held across a listen. */
	actor->starting = true;
	actor->serves = true;
	hawser_set_option(id, HAWSER_OPT_REUSEPORT, 1);
	if (actor_chance(actor, 4))
		hawser_set_option(id, HAWSER_OPT_BACKLOG, 2);
	err = rdma_bind_addr(id, address) ?: rdma_listen(id, 8);

	rdma_lock_handler(id);
	actor->starting = false;
	if (err || actor->stage == STAGE_REMOVED)
		life_ms = 0;
	mod_delayed_work(actor_queue, &actor->work, msecs_to_jiffies(life_ms));
	rdma_unlock_handler(id);
	return err;
}

int actor_start(const struct torture_job *job, bool serve, bool calm)
{
	struct sockaddr *address = (struct sockaddr *)&job->address;
	struct actor *actor = actor_alloc(job->seed, calm, STAGE_NEW);
	struct rdma_cm_id *id;
	int err;

	if (!actor)
		return -ENOMEM;
	id = rdma_create_id(current->nsproxy->net_ns, actor_event, actor,
			    job->datagram ? RDMA_PS_UDP : RDMA_PS_TCP,
			    job->datagram ? IB_QPT_UD : IB_QPT_RC);
	if (IS_ERR(id)) {
		actor_free(actor);
		return PTR_ERR(id);
	}
	actor->id = id;
	if (serve)
		return actor_serve(actor, id, address);

	rdma_lock_handler(id);
	if (actor_chance(actor, 3)) {
		actor->stage = STAGE_DIALLING;
		err = hawser_connect(id, NULL, address, 1 + actor_roll(actor, 2 * ACTOR_STEP_MS),
				     actor_prepare);
	} else {
		err = rdma_resolve_addr(id, NULL, address, ACTOR_STEP_MS);
	}
	actor_await(actor, err);
	rdma_unlock_handler(id);
	return err;
}
