// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The rig's file: commands in, and the report out. Closing it removes the ids and the adapter. */
#include <linux/cleanup.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "rig.h"

#define MAX_ARGUMENTS	96

DEFINE_SPINLOCK(rig_lock);

/* Serializes the file's operations, and guards all of the following but the report. */
static DEFINE_MUTEX(file_mutex);
static bool file_is_open;
static char command[SZ_4K];
static struct {
	const char *name;
	const char *value;
} arguments[MAX_ARGUMENTS];
static unsigned int nr_arguments;
static char report[SZ_512K], report_copy[SZ_512K];
static size_t report_len;

/* NULL if the command has no such argument. */
const char *rig_text(const char *name)
{
	for (unsigned int i = nr_arguments; i--;)
		if (*arguments[i].name == *name && !strcmp(arguments[i].name, name))
			return arguments[i].value;
	return NULL;
}

u64 rig_number(const char *name)
{
	const char *text = rig_text(name);
	u64 value = 0;

	WARN(text && kstrtou64(text, 0, &value), "%s=%s is no number", name, text);
	return value;
}

void rig_say(const char *format, ...)
{
	va_list values;

	lockdep_assert_held(&rig_lock);

	va_start(values, format);
	report_len += vscnprintf(report + report_len, sizeof(report) - report_len, format, values);
	va_end(values);
	WARN_ONCE(report_len == sizeof(report) - 1, "the report is full");
}

void rig_say_gid(const char *prefix, const struct ib_gid_attr *gid)
{
	if (gid)
		rig_say(" %sgid=%pI6c/%u/%u", prefix, &gid->gid, gid->port_num, gid->gid_type);
}

void rig_say_av(const char *prefix, const struct rdma_ah_attr *av)
{
	const struct ib_global_route *grh = &av->grh;

	rig_say(" %sport=%u %ssl=%u %srate=%u", prefix, av->port_num, prefix, av->sl, prefix,
		av->static_rate);
	if (av->type == RDMA_AH_ATTR_TYPE_ROCE)
		rig_say(" %smac=%pM", prefix, av->roce.dmac);
	else
		rig_say(" %slid=%#x %sbits=%u", prefix, rdma_ah_get_dlid(av), prefix,
			rdma_ah_get_path_bits(av));
	if (rdma_ah_get_make_grd(av))
		rig_say(" %smake_grd=1", prefix);
	if (!(av->ah_flags & IB_AH_GRH))
		return;
	rig_say_gid(prefix, grh->sgid_attr);
	rig_say(" %sdgid=%pI6c %sclass=%#x %sflow=%#x %shops=%u", prefix, &grh->dgid, prefix,
		grh->traffic_class, prefix, grh->flow_label, prefix, grh->hop_limit);
}

/*
 * Whatever ib_cm and the MAD layer do without a timer, they do in threads that wake
 * each other. So on one processor all of it is done when no other thread can run.
 */
static int settle(void)
{
	while (!single_task_running()) {
		if (fatal_signal_pending(current))
			return -EINTR;
		yield();
	}
	return 0;
}

static int run_command(const char __user *text, size_t len)
{
	char *rest = command, *word;
	int err;

	if (len >= sizeof(command))
		return -E2BIG;
	if (copy_from_user(command, text, len))
		return -EFAULT;
	command[len] = 0;

	strsep(&rest, " ");
	for (nr_arguments = 0; (word = strsep(&rest, " ")); nr_arguments++) {
		if (nr_arguments == MAX_ARGUMENTS || !strchr(word, '='))
			return -EINVAL;
		arguments[nr_arguments].name = strsep(&word, "=");
		arguments[nr_arguments].value = word;
	}

	if (!strcmp(command, "plug"))
		err = rig_device ? -EEXIST : rig_adapter_add();
	else if (!rig_device)
		err = -ENODEV;
	else if (!strcmp(command, "receive"))
		err = rig_adapter_receive();
	else
		err = strcmp(command, "wait") ? rig_call(command) : 0;
	return err ?: settle();
}

static ssize_t rig_write(struct file *file, const char __user *text, size_t len, loff_t *offset)
{
	int err;

	guard(mutex)(&file_mutex);
	err = run_command(text, len);
	return err ?: len;
}

static ssize_t rig_read(struct file *file, char __user *text, size_t room, loff_t *offset)
{
	size_t len;

	if (room < sizeof(report))
		return -EINVAL;

	guard(mutex)(&file_mutex);
	spin_lock_irq(&rig_lock);
	rig_say_states();
	len = report_len;
	memcpy(report_copy, report, len);
	report_len = 0;
	spin_unlock_irq(&rig_lock);
	return copy_to_user(text, report_copy, len) ? -EFAULT : len;
}

static int rig_open(struct inode *inode, struct file *file)
{
	if (num_online_cpus() > 1)
		return -EOPNOTSUPP;

	guard(mutex)(&file_mutex);
	if (file_is_open)
		return -EBUSY;
	file_is_open = true;
	report_len = 0;
	return 0;
}

static int rig_release(struct inode *inode, struct file *file)
{
	guard(mutex)(&file_mutex);
	for (unsigned int slot = 0; slot < RIG_SLOTS; slot++)
		if (rig_slot_id(slot))
			rig_slot_destroy(slot);
	if (rig_device)
		rig_adapter_remove();
	file_is_open = false;
	return 0;
}

static const struct file_operations rig_operations = {
	.owner = THIS_MODULE,
	.open = rig_open,
	.release = rig_release,
	.read = rig_read,
	.write = rig_write,
};

static struct miscdevice rig_file = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &rig_operations,
};
module_misc_device(rig_file);

MODULE_DESCRIPTION("A consumer of ib_cm and an adapter beneath it, both played by a program");
MODULE_LICENSE("Dual BSD/GPL");
