// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Makes one rxe device play an adapter whose firmware or send queue is stuck or broken
 * for some peers. It stands between ib_core and the driver until the device is removed.
 */
#include <linux/module.h>

#include "bare.h"

#define MAX_HELD 64

static struct ib_device *played;
static typeof(played->ops.create_ah) driver_create_ah;
static typeof(played->ops.post_send) driver_post_send;

static DEFINE_SPINLOCK(adapter_lock);
static DECLARE_WAIT_QUEUE_HEAD(adapter_changed);
static enum bare_fault adapter_fault;
static atomic_t handles, last_mac, waiting;

/* The MAD layer posts one request at a time, and keeps it until it is complete. */
static const struct ib_send_wr *held[MAX_HELD];
static unsigned int nr_held;
static struct ib_qp *held_qp;

static bool is_sick(const struct rdma_ah_attr *attr)
{
	return attr->grh.dgid.raw[15] >= BARE_SICK_HOSTS;
}

static int adapter_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init,
			     struct ib_udata *udata)
{
	if (is_sick(init->ah_attr)) {
		atomic_inc(&waiting);
		wait_event_idle(adapter_changed, READ_ONCE(adapter_fault) != BARE_HANDLES_WAIT);
		atomic_dec(&waiting);
		if (READ_ONCE(adapter_fault) == BARE_HANDLES_FAIL)
			return -EIO;
		atomic_set(&last_mac, init->ah_attr->roce.dmac[ETH_ALEN - 1]);
		atomic_inc(&handles);
	}
	return driver_create_ah(ah, init, udata);
}

static int adapter_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			     const struct ib_send_wr **bad)
{
	struct rdma_ah_attr attr;
	unsigned long flags;
	int err = 0;

	if (qp->qp_type != IB_QPT_GSI || rdma_query_ah(ud_wr(wr)->ah, &attr) || !is_sick(&attr))
		return driver_post_send(qp, wr, bad);

	spin_lock_irqsave(&adapter_lock, flags);
	if (adapter_fault == BARE_SENDS_FAIL || nr_held == MAX_HELD) {
		*bad = wr;
		err = -EIO;
	} else if (adapter_fault == BARE_SENDS_WAIT) {
		held_qp = qp;
		held[nr_held++] = wr;
		atomic_inc(&waiting);
	} else {
		err = driver_post_send(qp, wr, bad);
	}
	spin_unlock_irqrestore(&adapter_lock, flags);
	return err;
}

int bare_adapter_play(struct ib_device *device, enum bare_fault fault)
{
	const struct ib_send_wr *bad;

	if (device->ops.driver_id != RDMA_DRIVER_RXE || (played && played != device))
		return -EINVAL;
	if (!played) {
		__module_get(THIS_MODULE);
		played = device;
		driver_create_ah = device->ops.create_ah;
		driver_post_send = device->ops.post_send;
		smp_wmb(); /* a caller of ours must find the driver's */
		WRITE_ONCE(device->ops.create_ah, adapter_create_ah);
		WRITE_ONCE(device->ops.post_send, adapter_post_send);
	}

	spin_lock_irq(&adapter_lock);
	WRITE_ONCE(adapter_fault, fault);
	for (unsigned int i = 0; i < nr_held; i++)
		WARN_ON(driver_post_send(held_qp, held[i], &bad));
	atomic_sub(nr_held, &waiting);
	nr_held = 0;
	spin_unlock_irq(&adapter_lock);
	wake_up_all(&adapter_changed);
	return 0;
}

void bare_adapter_forget(struct ib_device *device)
{
	if (played != device)
		return;
	bare_adapter_play(device, BARE_HEALTHY);
	WRITE_ONCE(device->ops.create_ah, driver_create_ah);
	WRITE_ONCE(device->ops.post_send, driver_post_send);
	played = NULL;
	module_put(THIS_MODULE);
}

int bare_adapter_count(enum bare_count count)
{
	if (count == BARE_HANDLES)
		return atomic_read(&handles);
	return atomic_read(count == BARE_LAST_MAC ? &last_mac : &waiting);
}
