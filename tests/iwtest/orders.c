// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every order of a provider's events against a client's disconnect and destroy. */

#include "rig.h"

enum step { RESULT, PEER_CLOSING, CLOSED, DISCONNECT, DESTROY, STEPS };

#define ORDERS 120	/* STEPS! */

enum pace {
	STEPWISE,	/* each step has its whole effect before the next */
	RACING,		/* no step waits for a worker */
	EARLY,		/* steps up to the destroy happen inside the downcall */
};

/* What the promises say that the steps so far must lead to. */
struct outcome {
	bool pending, open, over, close_wanted, destroyed;
	int count, to_sqd, to_error;
	enum iw_cm_event_type types[2];
	int statuses[2];
};

struct run {
	enum step steps[STEPS];
	int next;
	bool passive;
	int status;
	struct outcome outcome;
};

static enum iw_cm_event_type result_type(const struct run *run)
{
	return run->passive ? IW_CM_EVENT_ESTABLISHED : IW_CM_EVENT_CONNECT_REPLY;
}

static void expect_event(struct outcome *outcome, enum iw_cm_event_type type, int status)
{
	outcome->types[outcome->count] = type;
	outcome->statuses[outcome->count++] = status;
	outcome->pending = false;
}

static void predict(struct run *run, enum step step)
{
	struct outcome *outcome = &run->outcome;

	if (outcome->over || outcome->destroyed)
		return;

	if (step == RESULT) {
		expect_event(outcome, result_type(run), run->status);
		outcome->open = !run->status;
		outcome->over = run->status;
	} else if (step == CLOSED) {
		if (outcome->pending && !run->passive)
			expect_event(outcome, IW_CM_EVENT_CONNECT_REPLY, -ECONNABORTED);
		else
			expect_event(outcome, IW_CM_EVENT_CLOSE, 0);
		outcome->open = false;
		outcome->over = true;
	} else if (step == PEER_CLOSING) {
		outcome->open = false;
	} else if (step == DISCONNECT) {
		outcome->close_wanted = true;
	} else {
		outcome->to_error = outcome->pending || outcome->open;
		outcome->destroyed = true;
	}
}

/* A disconnect takes effect once the connection is open and the call is over. */
static void predict_close(struct outcome *outcome)
{
	if (outcome->open && outcome->close_wanted && !outcome->destroyed) {
		outcome->open = false;
		outcome->to_sqd = 1;
	}
}

static void take_step(struct rig *rig, struct run *run)
{
	enum step step = run->steps[run->next++];

	predict(run, step);
	if (step == RESULT)
		rig_raise(rig, result_type(run), run->status);
	else if (step == PEER_CLOSING)
		rig_raise(rig, IW_CM_EVENT_DISCONNECT, 0);
	else if (step == CLOSED)
		rig_raise(rig, IW_CM_EVENT_CLOSE, 0);
	else if (step == DESTROY)
		rig_destroy(rig);
	else if (rig->id && (iw_cm_disconnect(rig->id, 0) | iw_cm_disconnect(rig->id, 0)))
		rig->broke_promise = true;
}

static void take_early_steps(struct rig *rig)
{
	struct run *run = rig->context;

	while (run->steps[run->next] != DESTROY)
		take_step(rig, run);
}

static bool caught_up(struct rig *rig, const struct outcome *outcome)
{
	return atomic_read(&rig->count) >= outcome->count &&
	       atomic_read(&rig->to_sqd) >= outcome->to_sqd;
}

static void verify(struct kunit *test, struct rig *rig, const struct outcome *outcome, bool exact)
{
	int count = atomic_read(&rig->count), i;

	KUNIT_ASSERT_LE(test, count, outcome->count);
	for (i = 0; i < count; i++) {
		KUNIT_EXPECT_EQ(test, rig->events[i].type, outcome->types[i]);
		KUNIT_EXPECT_EQ(test, rig->events[i].status, outcome->statuses[i]);
		if (outcome->statuses[i] || outcome->types[i] == IW_CM_EVENT_CLOSE)
			KUNIT_EXPECT_EQ(test, rig->events[i].qp_refs, 0);
	}
	KUNIT_EXPECT_LE(test, atomic_read(&rig->to_sqd), outcome->to_sqd);
	KUNIT_EXPECT_LE(test, atomic_read(&rig->to_sqd) + atomic_read(&rig->to_error), 1);
	if (exact)
		KUNIT_EXPECT_EQ(test, atomic_read(&rig->to_error), outcome->to_error);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->rejects), 0);
}

static void play(struct kunit *test, struct rig *rig, struct run *run, enum pace pace)
{
	rig_reset(rig);
	if (run->passive) {
		rig_listen(test, rig, 1);
		rig_await_request(test, rig);
	} else {
		rig_create(test, rig);
	}
	rig->context = run;
	rig->in_downcall = pace == EARLY ? take_early_steps : NULL;
	run->outcome.pending = true;
	KUNIT_ASSERT_EQ(test, rig_set_up(rig, run->passive), 0);

	while (run->next < STEPS) {
		predict_close(&run->outcome);
		if (pace != RACING)
			KUNIT_ASSERT_TRUE(test, RIG_AWAIT(rig, caught_up(rig, &run->outcome)));
		take_step(rig, run);
	}
	rig_finish(test, rig);
	verify(test, rig, &run->outcome, pace != RACING);
}

static void shuffle(enum step *steps, int order)
{
	int i;

	for (i = 0; i < STEPS; i++)
		steps[i] = i;
	for (i = STEPS - 1; i > 0; i--) {
		swap(steps[i], steps[order % (i + 1)]);
		order /= i + 1;
	}
}

static void play_all(struct kunit *test, enum pace pace)
{
	struct rig *rig = rig_new(test);
	int n;

	for (n = 0; n < 4 * ORDERS; n++) {
		struct run run = { .passive = n & 1, .status = n & 2 ? -ETIMEDOUT : 0 };

		shuffle(run.steps, n / 4);
		play(test, rig, &run, pace);
		KUNIT_ASSERT_NE_MSG(test, test->status, KUNIT_FAILURE, "in run %d", n);
	}
}

static void every_order_step_by_step(struct kunit *test)
{
	play_all(test, STEPWISE);
}

static void every_order_racing_the_worker(struct kunit *test)
{
	play_all(test, RACING);
}

static void every_order_inside_the_downcall(struct kunit *test)
{
	play_all(test, EARLY);
}

static struct kunit_case order_cases[] = {
	KUNIT_CASE_SLOW(every_order_step_by_step),
	KUNIT_CASE_SLOW(every_order_racing_the_worker),
	KUNIT_CASE_SLOW(every_order_inside_the_downcall),
	{}
};

static struct kunit_suite order_suite = { .name = "iwcm_orders", .test_cases = order_cases };

kunit_test_suite(order_suite);
