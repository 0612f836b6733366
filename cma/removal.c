// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tells the ids on a device that it is going, and names those that keep it waiting. */
#include "mailbox.h"
#include "record.h"
#include "removal.h"

#define REMOVAL_FIRST_COMPLAINT	HZ
#define REMOVAL_NEXT_COMPLAINT	(10 * HZ)

struct removal {
	struct cma_device *dev;
	const struct cma_id *telling;	/* only compared */
	unsigned long began;
	struct delayed_work complaint;
};

static void removal_complain_of(struct removal *removal, struct cma_id *id)
{
	guard(cma_id)(id);

	/* The others have not had their turn yet. */
	if (id->dev != removal->dev ||
	    (cma_state_hears_events(id->state) && id != READ_ONCE(removal->telling)))
		return;

	cma_fail_device(id, CMA_CAUSE(REMOVAL_WAITING, -EBUSY,
				      .state = cma_state_name(id->state),
				      .elapsed_ms = jiffies_to_msecs(jiffies - removal->began)));
}

static void removal_complain(struct work_struct *work)
{
	struct removal *removal = container_of(work, struct removal, complaint.work);
	struct cma_walk walk = {};

	while (cma_walk_next(&walk)) {
		if (READ_ONCE(walk.id->dev) == removal->dev)
			removal_complain_of(removal, walk.id);
		cond_resched();
	}
	queue_delayed_work(system_long_wq, &removal->complaint, REMOVAL_NEXT_COMPLAINT);
}

static void removal_tell(struct cma_device *dev, struct cma_id *id)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_DEVICE_REMOVAL };

	guard(mutex)(&id->handler_mutex);
	cma_mailbox_drain(id);

	scoped_guard(cma_id, id) {
		/* The call that attached it may have failed since. */
		if (id->dev != dev || !cma_state_hears_events(id->state))
			return;
		cma_fail(id, CMA_CAUSE(DEVICE_REMOVED, -ENODEV));
		cma_id_move(id, CMA_REMOVED);
	}
	cma_deliver(id, &event);
}

static void removal_tell_all(struct removal *removal)
{
	struct cma_walk walk = {};

	while (cma_walk_next(&walk)) {
		if (READ_ONCE(walk.id->dev) == removal->dev) {
			WRITE_ONCE(removal->telling, walk.id);
			removal_tell(removal->dev, walk.id);
		}
		cond_resched();
	}
	WRITE_ONCE(removal->telling, NULL);
}

/*
 * Returns when nothing uses @dev any more. The handlers run in this thread
 * because, unlike on our queue, they may then flush work that is not marked for
 * memory reclaim.
 */
void cma_removal_run(struct cma_device *dev)
{
	struct removal removal = { .dev = dev, .began = jiffies };

	INIT_DELAYED_WORK_ONSTACK(&removal.complaint, removal_complain);
	queue_delayed_work(system_long_wq, &removal.complaint, REMOVAL_FIRST_COMPLAINT);
	WRITE_ONCE(dev->removing, true);

	/* Whoever already had a reference may still attach an id. */
	while (refcount_read(&dev->users)) {
		/* Pairs with the barrier in cma_device_attach(). */
		smp_store_mb(dev->latecomer, false);
		removal_tell_all(&removal);
		wait_event(dev->removal_wait,
			   READ_ONCE(dev->latecomer) || !refcount_read(&dev->users));
	}

	cancel_delayed_work_sync(&removal.complaint);
	destroy_delayed_work_on_stack(&removal.complaint);
}
