// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Plays an ib_cm thread that is preempted just before it reports a send error.
 * While the file is open, the ib_cm id that sends a REJ is copied, as one does
 * that is destroyed unanswered. A write then reports the error to the copy.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/tracepoint.h>
#include <rdma/ib_cm.h>

#include "late_error.h"

static struct tracepoint *send_rej;
static struct ib_cm_id copy;

static void copy_id(void *unused, const struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason)
{
	copy = *cm_id;
}

/* ib_cm does not export its tracepoints. */
static int find_send_rej(struct notifier_block *block, unsigned long action, void *data)
{
	struct module *module = ((struct tp_module *)data)->mod;

	for (unsigned int i = 0; i < module->num_tracepoints; i++) {
		struct tracepoint *point = tracepoint_ptr_deref(&module->tracepoints_ptrs[i]);

		if (!strcmp(point->name, "icm_send_rej"))
			send_rej = point;
	}
	return NOTIFY_OK;
}

static int late_error_open(struct inode *inode, struct file *file)
{
	struct notifier_block block = { .notifier_call = find_send_rej };

	if (!register_tracepoint_module_notifier(&block))
		unregister_tracepoint_module_notifier(&block);
	copy.cm_handler = NULL;
	return send_rej ? tracepoint_probe_register(send_rej, copy_id, NULL) : -ENODEV;
}

static ssize_t late_error_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct ib_cm_event event = { .event = IB_CM_REQ_ERROR };

	if (!copy.cm_handler)
		return -ENOENT;
	rcu_barrier();
	return copy.cm_handler(&copy, &event) ?: len;
}

static int late_error_release(struct inode *inode, struct file *file)
{
	tracepoint_probe_unregister(send_rej, copy_id, NULL);
	tracepoint_synchronize_unregister();
	return 0;
}

const struct file_operations late_error_fops = {
	.owner = THIS_MODULE,
	.open = late_error_open,
	.write = late_error_write,
	.release = late_error_release,
};
