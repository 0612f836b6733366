// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Devices come and go, bonds fail over, and the ids concerned are told. */
#include <linux/netdevice.h>
#include <linux/slab.h>

#include "core.h"

#define REMOVAL_FIRST_COMPLAINT	HZ
#define REMOVAL_NEXT_COMPLAINT	(10 * HZ)

/* A device's removal. While it waits, it records now and then which ids it waits for. */
struct removal {
	struct cma_device *dev;
	const struct cma_id *telling;	/* the id that is getting DEVICE_REMOVAL; only compared */
	unsigned long began;
	struct delayed_work complaint;
};

static void removal_complain_of(struct removal *removal, struct cma_id *id)
{
	guard(cma_id)(id);

	/* An id that has yet to be told of the removal is not to blame for the wait. */
	if (id->dev != removal->dev ||
	    (cma_state_gets_events(id->state) && id != READ_ONCE(removal->telling)))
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
	cma_deliver_pending(id);

	scoped_guard(cma_id, id) {
		/* The call that attached the id to the device may have failed and detached it. */
		if (id->dev != dev || !cma_state_gets_events(id->state))
			return;
		/* Until its member is open, rdma_listen() relies on the id's reference. */
		if (cma_quirk_listener_needs_no_device(id) && READ_ONCE(id->member->open)) {
			cma_device_detach(id);
			cma_link(&id->ep)->bound_dev_if = 0;
			cma_event_post(id, CMA_PENDING_LINKS);
			return;
		}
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
 * Gives each id on @dev DEVICE_REMOVAL, and returns when nothing uses @dev any
 * more. The handlers run in this thread, because some flush workqueues that have
 * no rescuer, which is not allowed from our own queue, as that has one.
 */
static void removal_run(struct cma_device *dev)
{
	struct removal removal = { .dev = dev, .began = jiffies };

	INIT_DELAYED_WORK_ONSTACK(&removal.complaint, removal_complain);
	queue_delayed_work(system_long_wq, &removal.complaint, REMOVAL_FIRST_COMPLAINT);
	WRITE_ONCE(dev->removing, true);
	cma_links_remove_device(dev);

	/* Whoever already had a reference to the device may still attach an id, so walk again. */
	while (refcount_read(&dev->users)) {
		/* Pairs with the barrier in cma_device_attach(). */
		smp_store_mb(dev->attached_late, false);
		removal_tell_all(&removal);
		wait_event(dev->removal_wait,
			   READ_ONCE(dev->attached_late) || !refcount_read(&dev->users));
	}

	cancel_delayed_work_sync(&removal.complaint);
	destroy_delayed_work_on_stack(&removal.complaint);
}

static struct ib_client client;

static int client_add(struct ib_device *device)
{
	struct cma_device *dev = cma_device_add(device);

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	ib_set_client_data(device, &client, dev);
	cma_listeners_add_device(dev);
	cma_links_add_device(dev);
	return 0;
}

static void client_remove(struct ib_device *device, void *data)
{
	struct cma_device *dev = data;

	cma_device_del(dev);
	cma_listeners_remove_device(dev);
	cma_device_put(dev);
	removal_run(dev);

	/* Look-ups in the table, and the last cma_device_put(), use the device under RCU. */
	synchronize_rcu();
	kfree(dev);
}

static struct ib_client client = {
	.name = "cma",
	.add = client_add,
	.remove = client_remove,
};

/* This walks every id, because a failover is too rare to be worth an index by interface. */
static int failover_notify(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *bond = netdev_notifier_info_to_dev(info);
	struct cma_walk walk = {};
	struct cma_id *id;

	if (event != NETDEV_BONDING_FAILOVER || !netif_is_bond_master(bond))
		return NOTIFY_DONE;

	while ((id = cma_walk_next(&walk))) {
		/* A stale value does no harm: the event is checked again under the state mutex. */
		int ifindex = data_race(cma_link(&id->ep)->bound_dev_if);

		if (ifindex == bond->ifindex && net_eq(cma_id_net(id), dev_net(bond)))
			cma_event_post(id, CMA_PENDING_FAILOVER);
		cond_resched();
	}
	return NOTIFY_OK;
}

static struct notifier_block failover_notifier = {
	.notifier_call = failover_notify,
};

int cma_hotplug_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;

	err = register_netdevice_notifier(&failover_notifier);
	if (err)
		ib_unregister_client(&client);
	return err;
}

void cma_hotplug_exit(void)
{
	unregister_netdevice_notifier(&failover_notifier);
	ib_unregister_client(&client);
}
