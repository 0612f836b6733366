// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ib_cm's table of input against state, walked exhaustively. */
#include <kunit/test.h>
#include <linux/module.h>

#include "../../../ib_cm/states.c"

static bool moves(const struct ibcm_rule *rule)
{
	return rule->verdict == IBCM_MOVE || rule->verdict == IBCM_REPORT;
}

/* The most events that can follow @state before the id is idle, or -1 if there is a cycle. */
static int most_events(enum ib_cm_state state, u32 visited)
{
	int most = 0;

	if (state == IB_CM_IDLE)
		return 0;
	if (visited & BIT(state))
		return -1;

	for (int input = 0; input < IBCM_INPUTS; input++) {
		const struct ibcm_rule *rule = ibcm_rule(input, state);
		int after;

		if (!moves(rule) || rule->next == state)
			continue;
		after = most_events(rule->next, visited | BIT(state));
		if (after < 0)
			return after;
		most = max(most, after + (rule->verdict == IBCM_REPORT));
	}
	return most;
}

/* The pending events have no room for more. */
static void a_life_has_a_bounded_number_of_events(struct kunit *test)
{
	const int lap = 1, request = 1;
	int passive = most_events(IB_CM_REQ_RCVD, 0), active = most_events(IB_CM_REQ_SENT, 0);

	KUNIT_EXPECT_GT(test, passive, 0);
	KUNIT_EXPECT_GT(test, active, 0);
	KUNIT_EXPECT_EQ(test, max(request + passive, active) + lap, IBCM_LONGEST_LIFE);
	KUNIT_EXPECT_EQ(test, most_events(IB_CM_SIDR_REQ_SENT, 0), 1);
	KUNIT_EXPECT_EQ(test, most_events(IB_CM_SIDR_REQ_RCVD, 0), 0);

	/* The LAP is the one event that leaves the state as it was; lap_state limits it. */
	for (int cell = 0; cell < IBCM_INPUTS * IBCM_STATES; cell++) {
		int input = cell / IBCM_STATES, state = cell % IBCM_STATES;
		const struct ibcm_rule *rule = ibcm_rule(input, state);

		if (rule->verdict == IBCM_REPORT && rule->next == state)
			KUNIT_EXPECT_EQ(test, input, IBCM_GOT_LAP);
	}
}

static void the_owner_hears_of_every_move_that_it_did_not_make(struct kunit *test)
{
	for (int cell = 0; cell < IBCM_INPUTS * IBCM_STATES; cell++) {
		int input = cell / IBCM_STATES, state = cell % IBCM_STATES;
		const struct ibcm_rule *rule = ibcm_rule(input, state);

		if (input <= IBCM_TIMED_OUT)
			KUNIT_EXPECT_NE(test, rule->verdict, IBCM_MOVE);
		else
			KUNIT_EXPECT_TRUE(test, rule->verdict == IBCM_REFUSE || moves(rule));
	}
}

/* A released id lingers in the idle state, and a listener's memory is not a message. */
static void no_peer_moves_an_idle_id_or_a_listener(struct kunit *test)
{
	for (int input = 0; input < IBCM_INPUTS; input++) {
		KUNIT_EXPECT_EQ(test, ibcm_rule(input, IB_CM_LISTEN)->verdict, IBCM_REFUSE);
		if (input <= IBCM_TIMED_OUT)
			KUNIT_EXPECT_FALSE(test, moves(ibcm_rule(input, IB_CM_IDLE)));
	}
}

static void every_wait_for_the_peer_ends(struct kunit *test)
{
	const u32 waiting = BIT(IB_CM_REQ_SENT) | BIT(IB_CM_MRA_REQ_RCVD) | BIT(IB_CM_REP_SENT) |
			    BIT(IB_CM_MRA_REP_RCVD) | BIT(IB_CM_DREQ_SENT) |
			    BIT(IB_CM_SIDR_REQ_SENT);

	for (int state = 0; state < IBCM_STATES; state++) {
		const struct ibcm_rule *rule = ibcm_rule(IBCM_TIMED_OUT, state);

		KUNIT_EXPECT_EQ_MSG(test, ibcm_state_awaits_answer(state), !!(waiting & BIT(state)),
				    "%s", ibcm_state_name(state));
		if (waiting & BIT(state))
			KUNIT_EXPECT_TRUE(test, moves(rule) && ibcm_state_is_over(rule->next));
	}
}

/* IPoIB and the SRP target free a connection on TIMEWAIT_EXIT. */
static void timewait_is_left_only_with_its_event(struct kunit *test)
{
	for (int input = 0; input < IBCM_INPUTS; input++)
		KUNIT_EXPECT_EQ(test, moves(ibcm_rule(input, IB_CM_TIMEWAIT)),
				input == IBCM_TIMED_OUT);
	KUNIT_EXPECT_EQ(test, ibcm_rule(IBCM_TIMED_OUT, IB_CM_TIMEWAIT)->event,
			IB_CM_TIMEWAIT_EXIT);
}

static void a_stale_reject_is_heard_where_any_is_and_ends_in_timewait(struct kunit *test)
{
	for (int state = 0; state < IBCM_STATES; state++) {
		const struct ibcm_rule *stale = ibcm_rule(IBCM_GOT_REJ_STALE, state);

		KUNIT_EXPECT_EQ(test, stale->verdict, ibcm_rule(IBCM_GOT_REJ, state)->verdict);
		if (moves(stale))
			KUNIT_EXPECT_EQ(test, stale->next, IB_CM_TIMEWAIT);
	}
}

static void an_mra_changes_no_later_move(struct kunit *test)
{
	static const enum ib_cm_state pairs[][2] = {
		{ IB_CM_REQ_SENT, IB_CM_MRA_REQ_RCVD }, { IB_CM_REQ_RCVD, IB_CM_MRA_REQ_SENT },
		{ IB_CM_REP_SENT, IB_CM_MRA_REP_RCVD }, { IB_CM_REP_RCVD, IB_CM_MRA_REP_SENT },
	};

	for (int pair = 0; pair < ARRAY_SIZE(pairs); pair++) {
		for (int input = 0; input < IBCM_INPUTS; input++) {
			const struct ibcm_rule *before = ibcm_rule(input, pairs[pair][0]);
			const struct ibcm_rule *after = ibcm_rule(input, pairs[pair][1]);

			if (moves(after) || (moves(before) && before->next != pairs[pair][1]))
				KUNIT_EXPECT_EQ(test, memcmp(before, after, sizeof(*after)), 0);
		}
	}
}

static void a_qp_can_be_ready_only_once_the_peer_is_known(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, ibcm_state_has_qp_attr(IB_CM_REQ_SENT, IB_QPS_INIT));
	KUNIT_EXPECT_FALSE(test, ibcm_state_has_qp_attr(IB_CM_MRA_REQ_RCVD, IB_QPS_RTR));
	KUNIT_EXPECT_TRUE(test, ibcm_state_has_qp_attr(IB_CM_REQ_RCVD, IB_QPS_RTS));
	KUNIT_EXPECT_TRUE(test, ibcm_state_has_qp_attr(IB_CM_ESTABLISHED, IB_QPS_RTS));
	KUNIT_EXPECT_FALSE(test, ibcm_state_has_qp_attr(IB_CM_ESTABLISHED, IB_QPS_ERR));
	KUNIT_EXPECT_FALSE(test, ibcm_state_has_qp_attr(IB_CM_DREQ_SENT, IB_QPS_INIT));
	KUNIT_EXPECT_FALSE(test, ibcm_state_has_qp_attr(IB_CM_LISTEN, IB_QPS_INIT));
}

static struct kunit_case states_cases[] = {
	KUNIT_CASE(a_life_has_a_bounded_number_of_events),
	KUNIT_CASE(the_owner_hears_of_every_move_that_it_did_not_make),
	KUNIT_CASE(no_peer_moves_an_idle_id_or_a_listener),
	KUNIT_CASE(every_wait_for_the_peer_ends),
	KUNIT_CASE(timewait_is_left_only_with_its_event),
	KUNIT_CASE(a_stale_reject_is_heard_where_any_is_and_ends_in_timewait),
	KUNIT_CASE(an_mra_changes_no_later_move),
	KUNIT_CASE(a_qp_can_be_ready_only_once_the_peer_is_known),
	{}
};

static struct kunit_suite states_suite = {
	.name = "ib_cm-states",
	.test_cases = states_cases,
};

kunit_test_suite(states_suite);

MODULE_DESCRIPTION("Tests of the parts of Hawser's ib_cm that have no side effects");
MODULE_LICENSE("Dual BSD/GPL");
