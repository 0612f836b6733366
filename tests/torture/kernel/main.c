// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The device that starts actors, and their counts in debugfs. */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "actor.h"
#include "late_error.h"

#define TORTURE_MAX_ACTORS	48
/* For each processor, and more than it has idle workers. */
#define TORTURE_HOGS		64
#define TORTURE_PRESSURE_MS	60000

struct workqueue_struct *actor_queue;
static struct dentry *torture_dir;
static DECLARE_COMPLETION(torture_relief);
static atomic_t torture_hogs_running;

static void torture_hog(struct work_struct *work)
{
	atomic_inc(&torture_hogs_running);
	wait_for_completion(&torture_relief);
}

static int torture_connect_pair(const struct torture_job *job, unsigned int hogs)
{
	int before = atomic_read(&actor_tally.iwarp);
	int err;

	msleep(500);
	/* Then the caller has not kept new workers from being made. */
	if (atomic_read(&torture_hogs_running) == hogs)
		return -EAGAIN;
	err = actor_start(job, true, true) ?: actor_start(job, false, true);
	for (int ms = 0; !err && atomic_read(&actor_tally.iwarp) < before + 2; ms += 100)
		err = msleep_interruptible(100) || ms > TORTURE_PRESSURE_MS ? -ETIMEDOUT : 0;
	return err;
}

/* Blocks every unbound worker, so that only a queue with a rescuer gets anywhere. */
static int torture_under_pressure(const struct torture_job *job)
{
	unsigned int count = TORTURE_HOGS * num_online_cpus();
	struct work_struct *hogs = kcalloc(count, sizeof(*hogs), GFP_KERNEL);
	int err;

	if (!hogs)
		return -ENOMEM;
	reinit_completion(&torture_relief);
	atomic_set(&torture_hogs_running, 0);
	for (unsigned int i = 0; i < count; i++) {
		INIT_WORK(&hogs[i], torture_hog);
		queue_work_on(i % num_online_cpus(), actor_queue, &hogs[i]);
	}
	err = torture_connect_pair(job, count);
	complete_all(&torture_relief);
	for (unsigned int i = 0; i < count; i++)
		flush_work(&hogs[i]);
	kfree(hogs);
	return err;
}

static ssize_t torture_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct torture_job job;

	if (len != sizeof(job) || copy_from_user(&job, buf, len))
		return -EINVAL;
	if (job.role == TORTURE_PAIR_UNDER_PRESSURE)
		return torture_under_pressure(&job) ?: len;
	if (atomic_read(&actor_tally.live) >= TORTURE_MAX_ACTORS)
		return -EAGAIN;
	return actor_start(&job, job.role == TORTURE_SERVER, false) ?: len;
}

static const struct file_operations torture_fops = {
	.owner = THIS_MODULE,
	.write = torture_write,
};

static struct miscdevice torture_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &torture_fops,
};

#define TORTURE_SHOW(name) debugfs_create_atomic_t(#name, 0400, torture_dir, &actor_tally.name)

static int __init torture_init(void)
{
	int err;

	actor_queue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (!actor_queue)
		return -ENOMEM;
	err = misc_register(&torture_device);
	if (err) {
		destroy_workqueue(actor_queue);
		return err;
	}
	torture_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	TORTURE_SHOW(live);
	TORTURE_SHOW(events);
	TORTURE_SHOW(awaited);
	TORTURE_SHOW(infiniband);
	TORTURE_SHOW(roce);
	TORTURE_SHOW(iwarp);
	debugfs_create_file("late_error", 0200, torture_dir, NULL, &late_error_fops);
	return 0;
}
module_init(torture_init);

/* Each actor pins the module until its last work is nearly done. */
static void __exit torture_exit(void)
{
	debugfs_remove(torture_dir);
	misc_deregister(&torture_device);
	destroy_workqueue(actor_queue);
}
module_exit(torture_exit);

MODULE_DESCRIPTION("Kernel consumers of the RDMA connection manager that act at random");
MODULE_LICENSE("Dual BSD/GPL");
