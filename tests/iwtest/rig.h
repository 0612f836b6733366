/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One iw_cm id between a mock provider and a mock client, for unit tests. */
#ifndef IWTEST_RIG_H
#define IWTEST_RIG_H

#include <kunit/test.h>
#include <rdma/iw_cm.h>

#define RIG_QPN		7
#define RIG_EVENTS	8

/* Far beyond any honest delay: it only turns a hang into a failure. */
#define RIG_AWAIT(rig, condition) \
	wait_event_timeout(*rig_changed(rig), condition, 60 * HZ)

struct rig {
	struct ib_device device;
	struct ib_qp qp;
	wait_queue_head_t changed;
	struct iw_cm_id *id;
	struct iw_cm_id *listener;

	/* What the test wants. */
	void (*in_downcall)(struct rig *rig);
	void *context;
	int downcall_result;
	int handler_result;
	bool stall_handler;

	/* What the provider saw. */
	struct iw_cm_id *held;
	atomic_t qp_refs;
	atomic_t to_sqd;
	atomic_t to_error;
	atomic_t accepts;
	atomic_t rejects;
	int backlog;

	/* What the client saw. */
	atomic_t requests;
	atomic_t count;
	struct {
		enum iw_cm_event_type type;
		int status;
		int qp_refs;
	} events[RIG_EVENTS];
	bool destroyed;
	bool broke_promise;
	atomic_t in_handler;
};

static inline wait_queue_head_t *rig_changed(struct rig *rig)
{
	return &rig->changed;
}

struct rig *rig_new(struct kunit *test);
void rig_reset(struct rig *rig);
void rig_create(struct kunit *test, struct rig *rig);
void rig_listen(struct kunit *test, struct rig *rig, int backlog);
int rig_request(struct rig *rig);
void rig_await_request(struct kunit *test, struct rig *rig);
int rig_set_up(struct rig *rig, bool passive);
void rig_raise(struct rig *rig, enum iw_cm_event_type type, int status);
void rig_resume(struct rig *rig);
void rig_destroy(struct rig *rig);
void rig_finish(struct kunit *test, struct rig *rig);

#endif
