// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What iw_cm.ko promises about answers, failed calls and waiting. */

#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/sched/task.h>

#include "../../iwcm/scope.h"
#include "phantom_qp.h"
#include "rig.h"

static bool has_events(struct rig *rig, int count)
{
	return RIG_AWAIT(rig, atomic_read(&rig->count) >= count);
}

static bool has_rejects(struct rig *rig, int count)
{
	return RIG_AWAIT(rig, atomic_read(&rig->rejects) >= count);
}

static struct rig *connected(struct kunit *test, bool stall_handler)
{
	struct rig *rig = rig_new(test);

	rig->stall_handler = stall_handler;
	rig_create(test, rig);
	KUNIT_ASSERT_EQ(test, rig_set_up(rig, false), 0);
	rig_raise(rig, IW_CM_EVENT_CONNECT_REPLY, 0);
	KUNIT_ASSERT_TRUE(test, has_events(rig, 1));
	return rig;
}

/* Give a worker every chance to deliver what it must not. */
static void reply_and_linger(struct rig *rig)
{
	rig_raise(rig, IW_CM_EVENT_CONNECT_REPLY, 0);
	rig_raise(rig, IW_CM_EVENT_ESTABLISHED, 0);
	msleep(50);
}

static void a_failed_connect_has_no_event_and_may_be_repeated(struct kunit *test)
{
	struct rig *rig = rig_new(test);

	rig_create(test, rig);
	rig->in_downcall = reply_and_linger;
	rig->downcall_result = -EHOSTUNREACH;
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), -EHOSTUNREACH);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->qp_refs), 0);

	rig->in_downcall = NULL;
	rig->downcall_result = 0;
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), 0);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), -EINVAL);
	rig_raise(rig, IW_CM_EVENT_CONNECT_REPLY, -ECONNREFUSED);
	KUNIT_EXPECT_TRUE(test, has_events(rig, 1));
	rig_finish(test, rig);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->count), 1);
	KUNIT_EXPECT_EQ(test, rig->events[0].status, -ECONNREFUSED);
}

static void a_failed_accept_is_the_one_answer(struct kunit *test)
{
	struct rig *rig = rig_new(test);

	rig_listen(test, rig, 1);
	rig_await_request(test, rig);
	rig->in_downcall = reply_and_linger;
	rig->downcall_result = -ECONNRESET;
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, true), -ECONNRESET);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, true), -EINVAL);
	KUNIT_EXPECT_EQ(test, iw_cm_reject(rig->id, NULL, 0), -EINVAL);
	rig_finish(test, rig);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->accepts), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->rejects), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->count), 0);
}

static void a_request_is_rejected_exactly_once(struct kunit *test)
{
	struct iw_cm_conn_param no_such_qp = { .qpn = RIG_QPN + 1 };
	struct rig *rig = rig_new(test);

	rig_listen(test, rig, 1);
	rig_await_request(test, rig);
	KUNIT_EXPECT_EQ(test, iw_cm_reject(rig->id, NULL, 0), 0);
	KUNIT_EXPECT_EQ(test, iw_cm_reject(rig->id, NULL, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, true), -EINVAL);
	iw_destroy_cm_id(rig->id);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->rejects), 1);

	rig_await_request(test, rig);
	KUNIT_EXPECT_EQ(test, iw_cm_accept(rig->id, &no_such_qp), -EINVAL);
	KUNIT_EXPECT_EQ(test, iw_cm_accept(rig->id, NULL), -EINVAL);
	iw_destroy_cm_id(rig->id);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->rejects), 2);

	rig->handler_result = -EPERM;
	rig_await_request(test, rig);
	rig_finish(test, rig);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->rejects), 3);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->accepts), 0);
}

static void only_a_request_can_be_answered(struct kunit *test)
{
	struct rig *rig = rig_new(test);

	rig_listen(test, rig, 1);
	KUNIT_EXPECT_EQ(test, iw_cm_reject(rig->listener, NULL, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, iw_cm_disconnect(rig->listener, 0), -EINVAL);
	rig_create(test, rig);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), 0);
	KUNIT_EXPECT_EQ(test, iw_cm_reject(rig->id, NULL, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, true), -EINVAL);
	rig_finish(test, rig);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->rejects) + atomic_read(&rig->accepts), 0);
}

static void the_backlog_reaches_the_provider_unchanged(struct kunit *test)
{
	struct rig *rig = rig_new(test);

	rig_listen(test, rig, INT_MAX);
	KUNIT_EXPECT_EQ(test, rig->backlog, INT_MAX);
	rig_finish(test, rig);
	rig_listen(test, rig, 0);
	KUNIT_EXPECT_EQ(test, rig->backlog, 256);
	rig_finish(test, rig);
}

/* A call that may block, made on another thread. */
struct aside {
	struct work_struct work;
	struct rig *rig;
	void (*call)(struct rig *rig);
	bool returned;
};

static void aside_run(struct work_struct *work)
{
	struct aside *aside = container_of(work, struct aside, work);

	aside->call(aside->rig);
	WRITE_ONCE(aside->returned, true);
}

static struct aside *aside_blocks(struct kunit *test, struct rig *rig,
				  void (*call)(struct rig *rig))
{
	struct aside *aside = kunit_kzalloc(test, sizeof(*aside), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, aside);
	aside->rig = rig;
	aside->call = call;
	INIT_WORK(&aside->work, aside_run);
	queue_work(system_long_wq, &aside->work);
	msleep(100);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(aside->returned));
	return aside;
}

static void destroy_listener(struct rig *rig)
{
	iw_destroy_cm_id(rig->listener);
	rig->listener = NULL;
}

static void undelivered_requests_are_limited_and_rejected_at_destroy(struct kunit *test)
{
	struct rig *rig = rig_new(test);
	struct aside *destroy;

	rig->stall_handler = true;
	rig->handler_result = -EPERM;
	rig_listen(test, rig, 2);
	rig_await_request(test, rig);
	KUNIT_EXPECT_EQ(test, rig_request(rig), 0);
	KUNIT_EXPECT_EQ(test, rig_request(rig), 0);
	KUNIT_EXPECT_EQ(test, rig_request(rig), -ENOMEM);

	destroy = aside_blocks(test, rig, destroy_listener);
	rig_resume(rig);
	flush_work(&destroy->work);
	KUNIT_EXPECT_TRUE(test, has_rejects(rig, 3));
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->rejects), 3);
	rig_finish(test, rig);
}

static void a_provider_that_ignores_refusal_gets_a_reject(struct kunit *test)
{
	struct rig *rig = rig_new(test);

	rig->device.ops.driver_id = RDMA_DRIVER_QEDR;
	rig->stall_handler = true;
	rig->handler_result = -EPERM;
	rig_listen(test, rig, 1);
	rig_await_request(test, rig);
	KUNIT_EXPECT_EQ(test, rig_request(rig), 0);
	KUNIT_EXPECT_EQ(test, rig_request(rig), 0);
	KUNIT_EXPECT_TRUE(test, has_rejects(rig, 1));
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->requests), 1);
	rig_resume(rig);
	rig_finish(test, rig);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->rejects), 3);
}

static void cxgb4_is_not_shown_an_endpoint_that_it_has_freed(struct kunit *test)
{
	struct rig *rig = connected(test, false);

	rig->device.ops.driver_id = RDMA_DRIVER_CXGB4;
	rig->id->provider_data = rig;
	rig_raise(rig, IW_CM_EVENT_DISCONNECT, 0);
	KUNIT_EXPECT_NOT_NULL(test, rig->id->provider_data);
	rig_raise(rig, IW_CM_EVENT_CLOSE, 0);
	KUNIT_EXPECT_NULL(test, rig->id->provider_data);
	rig_finish(test, rig);
}

static void a_qp_that_is_being_destroyed_is_not_taken(struct kunit *test)
{
	struct rig *rig = rig_new(test);

	rig_create(test, rig);
	/* As rdma_restrack_begin_del() leaves it. */
	phantom_qp_remove(&rig->qp);
	rig->qp.res.valid = true;
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), -EINVAL);
	rig->qp.res.valid = false;
	rig_finish(test, rig);
}

/* Our QP comes while @old still has its number, so ib_core does not track it. */
static struct rig *succeeding(struct kunit *test, struct ib_qp *old)
{
	struct rig *rig = rig_new(test);

	phantom_qp_remove(&rig->qp);
	phantom_qp_add(old, &rig->device, RIG_QPN);
	phantom_qp_add(&rig->qp, &rig->device, RIG_QPN);
	KUNIT_ASSERT_FALSE(test, rig->qp.res.valid);
	rig_create(test, rig);
	return rig;
}

static void a_qp_that_took_over_its_number_connects(struct kunit *test)
{
	struct ib_qp old = {};
	struct rig *rig = succeeding(test, &old);

	phantom_qp_remove(&old);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->qp_refs), 1);
	rig_finish(test, rig);
}

static void a_user_does_not_get_the_successor_of_their_qp(struct kunit *test)
{
	const struct iwcm_scope scope = { .net = &init_net, .ifindex = 1, .for_user = true };
	struct ib_qp old = {};
	struct rig *rig = succeeding(test, &old);
	struct cred *powerless = prepare_creds();
	const struct cred *own;

	KUNIT_ASSERT_NOT_NULL(test, powerless);
	cap_clear(powerless->cap_effective);
	iwcm_set_scope(rig->id, &scope);
	old.res.user = true;
	old.res.task = get_task_struct(current);

	own = override_creds(powerless);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), -EINVAL);
	phantom_qp_remove(&old);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), -EINVAL);
	revert_creds(own);
	put_cred(powerless);
	KUNIT_EXPECT_EQ(test, rig_set_up(rig, false), 0);
	rig_finish(test, rig);
}

static void a_sleeping_handler_holds_up_only_its_own_destroy(struct kunit *test)
{
	struct rig *sleeper = connected(test, true);
	struct aside *destroy = aside_blocks(test, sleeper, rig_destroy);

	rig_finish(test, connected(test, false));
	KUNIT_EXPECT_EQ(test, atomic_read(&sleeper->in_handler), 1);
	rig_resume(sleeper);
	flush_work(&destroy->work);
	rig_finish(test, sleeper);
}

static void the_qp_is_released_under_a_sleeping_handler(struct kunit *test)
{
	struct rig *rig = connected(test, true);

	KUNIT_EXPECT_EQ(test, iw_cm_disconnect(rig->id, 1), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->to_error), 1);
	rig_raise(rig, IW_CM_EVENT_CLOSE, 0);
	KUNIT_EXPECT_TRUE(test, RIG_AWAIT(rig, !atomic_read(&rig->qp_refs)));
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->count), 1);
	rig_resume(rig);
	KUNIT_EXPECT_TRUE(test, has_events(rig, 2));
	rig_finish(test, rig);
}

static void stall_downcall(struct rig *rig)
{
	WRITE_ONCE(rig->context, rig);
	wake_up_all(&rig->changed);
	RIG_AWAIT(rig, !READ_ONCE(rig->stall_handler));
}

static void connect(struct rig *rig)
{
	if (rig_set_up(rig, false))
		rig->broke_promise = true;
}

static void destroy_waits_for_a_downcall_but_disconnect_does_not(struct kunit *test)
{
	struct rig *rig = rig_new(test);
	struct aside *call, *destroy;

	rig_create(test, rig);
	rig->in_downcall = stall_downcall;
	rig->stall_handler = true;
	call = aside_blocks(test, rig, connect);
	KUNIT_EXPECT_TRUE(test, RIG_AWAIT(rig, READ_ONCE(rig->context)));
	KUNIT_EXPECT_EQ(test, iw_cm_disconnect(rig->id, 0), 0);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(call->returned));

	destroy = aside_blocks(test, rig, rig_destroy);
	rig_resume(rig);
	flush_work(&call->work);
	flush_work(&destroy->work);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->to_error), 1);
	rig_finish(test, rig);
}

static struct kunit_case promise_cases[] = {
	KUNIT_CASE(a_failed_connect_has_no_event_and_may_be_repeated),
	KUNIT_CASE(a_failed_accept_is_the_one_answer),
	KUNIT_CASE(a_request_is_rejected_exactly_once),
	KUNIT_CASE(only_a_request_can_be_answered),
	KUNIT_CASE(the_backlog_reaches_the_provider_unchanged),
	KUNIT_CASE(undelivered_requests_are_limited_and_rejected_at_destroy),
	KUNIT_CASE(a_provider_that_ignores_refusal_gets_a_reject),
	KUNIT_CASE(cxgb4_is_not_shown_an_endpoint_that_it_has_freed),
	KUNIT_CASE(a_qp_that_is_being_destroyed_is_not_taken),
	KUNIT_CASE(a_qp_that_took_over_its_number_connects),
	KUNIT_CASE(a_user_does_not_get_the_successor_of_their_qp),
	KUNIT_CASE(a_sleeping_handler_holds_up_only_its_own_destroy),
	KUNIT_CASE(the_qp_is_released_under_a_sleeping_handler),
	KUNIT_CASE(destroy_waits_for_a_downcall_but_disconnect_does_not),
	{}
};

static struct kunit_suite promise_suite = { .name = "iwcm_promises", .test_cases = promise_cases };

kunit_test_suite(promise_suite);
