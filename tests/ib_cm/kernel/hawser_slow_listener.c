// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A listener on ib_cm whose handler sleeps until a test lets it go, and then
 * rejects. Writing N to the parameter "release" lets N handlers go. The parameter
 * "hosts" has the last byte of each sender's GID, in the order of entering.
 */
#include <linux/module.h>
#include <rdma/ib_cm.h>

#define SERVICE_ID cpu_to_be64(0x4857)

static DECLARE_WAIT_QUEUE_HEAD(gate);
static atomic_t releases;

static DEFINE_SPINLOCK(hosts_lock);
static u8 hosts[256];
static unsigned int nr_hosts;
module_param_array(hosts, byte, &nr_hosts, 0444);

static void release(int count)
{
	atomic_add(count, &releases);
	wake_up_all(&gate);
}

static int release_set(const char *text, const struct kernel_param *param)
{
	u16 count;
	int err = kstrtou16(text, 0, &count);

	if (!err)
		release(count);
	return err;
}

static const struct kernel_param_ops release_ops = { .set = release_set };
module_param_cb(release, &release_ops, NULL, 0200);

static int slow_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	if (event->event != IB_CM_REQ_RECEIVED)
		return -EINVAL;

	scoped_guard(spinlock, &hosts_lock) {
		if (nr_hosts < ARRAY_SIZE(hosts)) {
			hosts[nr_hosts] = event->param.req_rcvd.primary_path->dgid.raw[15];
			/* The parameter is read without the lock, so the count comes last. */
			smp_store_release(&nr_hosts, nr_hosts + 1);
		}
	}
	wait_event_idle(gate, atomic_dec_if_positive(&releases) >= 0);
	return -ECONNREFUSED;
}

static struct ib_client slow_client;

static int slow_add(struct ib_device *device)
{
	struct ib_cm_id *listener = ib_cm_insert_listen(device, slow_handler, SERVICE_ID);

	if (IS_ERR(listener))
		return PTR_ERR(listener);
	ib_set_client_data(device, &slow_client, listener);
	return 0;
}

static void slow_remove(struct ib_device *device, void *listener)
{
	ib_destroy_cm_id(listener);
}

static struct ib_client slow_client = {
	.name = "hawser_slow_listener",
	.add = slow_add,
	.remove = slow_remove,
};

static int __init slow_load(void)
{
	return ib_register_client(&slow_client);
}
module_init(slow_load);

static void __exit slow_unload(void)
{
	release(U16_MAX);
	ib_unregister_client(&slow_client);
}
module_exit(slow_unload);

MODULE_DESCRIPTION("A listener on ib_cm whose handler sleeps, for Hawser's tests");
MODULE_LICENSE("Dual BSD/GPL");
