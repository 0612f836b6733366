// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The mocks on either side of iw_cm.ko. The device is never registered. */

#include <linux/module.h>

#include "../../iwcm/scope.h"
#include "interrupt.h"
#include "phantom_qp.h"
#include "rig.h"

static struct rig *rig_of(struct ib_device *device)
{
	return container_of(device, struct rig, device);
}

static void rig_count(struct rig *rig, atomic_t *counter, int step)
{
	atomic_add(step, counter);
	wake_up_all(&rig->changed);
}

static struct ib_qp *rig_get_qp(struct ib_device *device, int qpn)
{
	return qpn == RIG_QPN ? &rig_of(device)->qp : NULL;
}

static void rig_hold_qp(struct ib_qp *qp)
{
	atomic_inc(&rig_of(qp->device)->qp_refs);
}

static void rig_release_qp(struct ib_qp *qp)
{
	struct rig *rig = rig_of(qp->device);

	rig_count(rig, &rig->qp_refs, -1);
}

static int rig_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	struct rig *rig = rig_of(qp->device);

	if (atomic_read(&rig->qp_refs) != 1)
		rig->broke_promise = true;
	rig_count(rig, attr->qp_state == IB_QPS_SQD ? &rig->to_sqd : &rig->to_error, 1);
	return 0;
}

static int rig_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct rig *rig = rig_of(id->device);

	if (!rig->held) {
		id->add_ref(id);
		rig->held = id;
	}
	if (rig->in_downcall)
		rig->in_downcall(rig);
	return rig->downcall_result;
}

static int rig_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	atomic_inc(&rig_of(id->device)->accepts);
	return rig_connect(id, param);
}

static int rig_reject(struct iw_cm_id *id, const void *data, u8 len)
{
	struct rig *rig = rig_of(id->device);

	rig_count(rig, &rig->rejects, 1);
	return 0;
}

static int rig_create_listen(struct iw_cm_id *id, int backlog)
{
	rig_of(id->device)->backlog = backlog;
	return 0;
}

static int rig_destroy_listen(struct iw_cm_id *id)
{
	return 0;
}

static int rig_handler(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct rig *rig = id->context;
	int index = atomic_read(&rig->count);
	int result = rig->handler_result;

	if (atomic_inc_return(&rig->in_handler) != 1 || READ_ONCE(rig->destroyed))
		rig->broke_promise = true;

	if (event->event == IW_CM_EVENT_CONNECT_REQUEST) {
		rig->id = result ? NULL : id;
		atomic_inc_return(&rig->requests);
	} else if (index < RIG_EVENTS) {
		rig->events[index].type = event->event;
		rig->events[index].status = event->status;
		rig->events[index].qp_refs = atomic_read(&rig->qp_refs);
		atomic_inc_return(&rig->count);
	}
	wake_up_all(&rig->changed);

	RIG_AWAIT(rig, !READ_ONCE(rig->stall_handler));
	atomic_dec(&rig->in_handler);
	return result;
}

void rig_reset(struct rig *rig)
{
	memset_startat(rig, 0, id);
}

static const struct ib_device_ops rig_ops = {
	.iw_get_qp = rig_get_qp,
	.iw_add_ref = rig_hold_qp,
	.iw_rem_ref = rig_release_qp,
	.modify_qp = rig_modify_qp,
	.iw_connect = rig_connect,
	.iw_accept = rig_accept,
	.iw_reject = rig_reject,
	.iw_create_listen = rig_create_listen,
	.iw_destroy_listen = rig_destroy_listen,
};

static void rig_free(void *context)
{
	struct rig *rig = context;

	phantom_qp_remove(&rig->qp);
	rig->device.port_data = NULL;
	ib_dealloc_device(&rig->device);
}

struct rig *rig_new(struct kunit *test)
{
	struct rig *rig = ib_alloc_device(rig, device);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	init_waitqueue_head(&rig->changed);
	phantom_qp_add(&rig->qp, &rig->device, RIG_QPN);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, rig_free, rig), 0);
	rig->device.port_data = kunit_kcalloc(test, 2, sizeof(struct ib_port_data), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, rig->device.port_data);
	rig->device.iw_driver_flags = IW_F_NO_PORT_MAP;
	ib_set_device_ops(&rig->device, &rig_ops);
	return rig;
}

void rig_create(struct kunit *test, struct rig *rig)
{
	const struct iwcm_scope scope = { .net = &init_net, .ifindex = 1 };

	rig->id = iw_create_cm_id(&rig->device, rig_handler, rig);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->id);
	iwcm_set_scope(rig->id, &scope);
	rig->id->local_addr.ss_family = AF_INET;
	rig->id->remote_addr.ss_family = AF_INET;
}

void rig_listen(struct kunit *test, struct rig *rig, int backlog)
{
	rig_create(test, rig);
	swap(rig->listener, rig->id);
	KUNIT_ASSERT_EQ(test, iw_cm_listen(rig->listener, backlog), 0);
}

int rig_request(struct rig *rig)
{
	struct iw_cm_event event = { .event = IW_CM_EVENT_CONNECT_REQUEST };

	return iwtest_raise(rig->listener, &event);
}

void rig_await_request(struct kunit *test, struct rig *rig)
{
	int before = atomic_read(&rig->requests);

	KUNIT_ASSERT_EQ(test, rig_request(rig), 0);
	KUNIT_ASSERT_TRUE(test, RIG_AWAIT(rig, atomic_read_acquire(&rig->requests) > before));
}

int rig_set_up(struct rig *rig, bool passive)
{
	struct iw_cm_conn_param param = { .qpn = RIG_QPN };

	return passive ? iw_cm_accept(rig->id, &param) : iw_cm_connect(rig->id, &param);
}

void rig_raise(struct rig *rig, enum iw_cm_event_type type, int status)
{
	struct iw_cm_event event = { .event = type, .status = status };

	if (iwtest_raise(rig->held, &event))
		rig->broke_promise = true;
}

void rig_resume(struct rig *rig)
{
	WRITE_ONCE(rig->stall_handler, false);
	wake_up_all(&rig->changed);
}

void rig_destroy(struct rig *rig)
{
	iw_destroy_cm_id(rig->id);
	rig->id = NULL;
	WRITE_ONCE(rig->destroyed, true);
	if (atomic_read(&rig->in_handler) || atomic_read(&rig->qp_refs))
		rig->broke_promise = true;
	wake_up_all(&rig->changed);
}

void rig_finish(struct kunit *test, struct rig *rig)
{
	if (rig->listener)
		iw_destroy_cm_id(rig->listener);
	if (rig->id)
		rig_destroy(rig);
	if (rig->held)
		rig->held->rem_ref(rig->held);
	rig->listener = NULL;
	rig->held = NULL;
	KUNIT_EXPECT_FALSE(test, rig->broke_promise);
}

MODULE_DESCRIPTION("Unit tests of iw_cm.ko");
MODULE_IMPORT_NS(HAWSER_IWCM);
MODULE_LICENSE("Dual BSD/GPL");
