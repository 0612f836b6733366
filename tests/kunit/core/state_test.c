// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of states, walked exhaustively. */
#include <kunit/test.h>
#include <linux/module.h>

#include "../../../cma/tables/state.c"

#define NR_EVENTS (RDMA_CM_EVENT_TIMEWAIT_EXIT + 1)

static void every_state_can_be_destroyed(struct kunit *test)
{
	for (int state = 0; state < CMA_NR_STATES; state++) {
		KUNIT_EXPECT_EQ(test, cma_state_may_move(state, CMA_DYING), state != CMA_DYING);
		KUNIT_EXPECT_FALSE(test, cma_state_may_move(CMA_DYING, state));
		KUNIT_EXPECT_EQ(test, cma_state_may_move(CMA_REMOVED, state), state == CMA_DYING);
	}
}

static void every_state_is_reachable(struct kunit *test)
{
	u32 reached = BIT(CMA_IDLE);

	for (int round = 0; round < CMA_NR_STATES; round++)
		for (int state = 0; state < CMA_NR_STATES; state++)
			if (reached & BIT(state))
				reached |= states[state].next;
	KUNIT_EXPECT_EQ(test, reached, GENMASK(CMA_NR_STATES - 1, 0));
}

static void only_connections_hear_transports(struct kunit *test)
{
	const u32 listening = TO(CONNECTING) | TO(RESPONDED) | TO(REQUESTED) |
			      TO(ACCEPTING) | TO(CONNECTED) | TO(DISCONNECTED);

	for (int state = 0; state < CMA_NR_STATES; state++) {
		bool hears = false;

		for (int event = 0; event < NR_EVENTS; event++)
			hears |= cma_state_after(state, event) != CMA_UNEXPECTED;
		KUNIT_EXPECT_EQ_MSG(test, hears, !!(listening & BIT(state)), "%s",
				    cma_state_name(state));
	}
}

/* Follows every sequence of events that a transport could report. */
static void walk(struct kunit *test, enum cma_state state, u32 heard)
{
	const u32 endings = BIT(RDMA_CM_EVENT_REJECTED) | BIT(RDMA_CM_EVENT_UNREACHABLE) |
			    BIT(RDMA_CM_EVENT_CONNECT_ERROR) | BIT(RDMA_CM_EVENT_ADDR_ERROR) |
			    BIT(RDMA_CM_EVENT_DISCONNECTED);

	KUNIT_EXPECT_EQ(test, cma_state_gets_advisory_events(state), !(heard & endings));
	for (int event = 0; event < NR_EVENTS; event++) {
		enum cma_state next = cma_state_after(state, event);

		if (event == RDMA_CM_EVENT_TIMEWAIT_EXIT) {
			KUNIT_EXPECT_EQ(test, next != CMA_UNEXPECTED,
					!!(heard & BIT(RDMA_CM_EVENT_DISCONNECTED)));
		} else if (next != CMA_UNEXPECTED) {
			KUNIT_ASSERT_FALSE(test, heard & (endings | BIT(event)));
			walk(test, next, heard | BIT(event));
		}
	}
}

static void no_event_repeats_or_follows_the_end(struct kunit *test)
{
	walk(test, CMA_CONNECTING, 0);
	walk(test, CMA_REQUESTED, 0);
	walk(test, CMA_ACCEPTING, 0);
}

static void restrack_states_are_those_that_rdma_decodes(struct kunit *test)
{
	static const u32 restrack_states[CMA_NR_STATES] = {
		[CMA_IDLE] = 0, [CMA_ADDR_QUERY] = 1, [CMA_ADDR_KNOWN] = 2,
		[CMA_ROUTE_QUERY] = 3, [CMA_ROUTE_KNOWN] = 4,
		[CMA_CONNECTING ... CMA_FAILED] = 5, [CMA_DISCONNECTED] = 6,
		[CMA_BOUND] = 7, [CMA_LISTENING] = 8, [CMA_REMOVED] = 9, [CMA_DYING] = 10,
	};

	for (int state = 0; state < CMA_NR_STATES; state++)
		KUNIT_EXPECT_EQ(test, cma_state_for_restrack(state), restrack_states[state]);
}

static struct kunit_case state_cases[] = {
	KUNIT_CASE(every_state_can_be_destroyed),
	KUNIT_CASE(every_state_is_reachable),
	KUNIT_CASE(only_connections_hear_transports),
	KUNIT_CASE(no_event_repeats_or_follows_the_end),
	KUNIT_CASE(restrack_states_are_those_that_rdma_decodes),
	{}
};

static struct kunit_suite state_suite = {
	.name = "cma-state",
	.test_cases = state_cases,
};

kunit_test_suite(state_suite);

MODULE_DESCRIPTION("Tests of Hawser's decisions that have no side effects");
MODULE_LICENSE("Dual BSD/GPL");
