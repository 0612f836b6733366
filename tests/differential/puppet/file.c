// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The puppet's character device, and the life of its slots. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "puppet.h"

#define PUPPET_BODY_SIZE 512

struct puppet_slot *puppet_slot_new(struct puppet_file *file)
{
	struct puppet_slot *slot = NULL;

	spin_lock(&file->lock);
	if (file->used < PUPPET_SLOTS) {
		slot = &file->slots[file->used++];
		slot->file = file;
	}
	spin_unlock(&file->lock);
	return slot;
}

void puppet_slot_destroy_id(struct puppet_slot *slot)
{
	struct rdma_cm_id *id;

	spin_lock(&slot->file->lock);
	id = slot->id;
	slot->id = NULL;
	spin_unlock(&slot->file->lock);
	if (id)
		rdma_destroy_id(id);
}

static int puppet_open(struct inode *inode, struct file *filp)
{
	struct puppet_file *file = kvzalloc(sizeof(*file), GFP_KERNEL);

	if (!file)
		return -ENOMEM;
	mutex_init(&file->command_lock);
	spin_lock_init(&file->lock);
	init_waitqueue_head(&file->readable);
	INIT_KFIFO(file->events);
	filp->private_data = file;
	return stream_open(inode, filp);
}

static int puppet_release(struct inode *inode, struct file *filp)
{
	struct puppet_file *file = filp->private_data;
	unsigned int i;

	/* A listener comes before its requests, so none is added behind the loop. */
	for (i = 0; i < READ_ONCE(file->used); i++)
		puppet_slot_destroy_id(&file->slots[i]);
	for (i = 0; i < file->used; i++)
		puppet_qp_free(&file->slots[i]);
	kvfree(file);
	return 0;
}

static ssize_t puppet_write(struct file *filp, const char __user *buf, size_t len, loff_t *pos)
{
	struct puppet_file *file = filp->private_data;
	struct {
		struct rdma_ucm_cmd_hdr header;
		u8 body[PUPPET_BODY_SIZE];
	} __aligned(8) message = {};
	long ret;

	if (len > sizeof(message))
		return -EINVAL;
	if (copy_from_user(&message, buf, len))
		return -EFAULT;

	mutex_lock(&file->command_lock);
	WRITE_ONCE(file->commander, current);
	ret = puppet_run(file, message.header.cmd, message.body);
	WRITE_ONCE(file->commander, NULL);
	mutex_unlock(&file->command_lock);
	return ret ?: len;
}

static __poll_t puppet_poll(struct file *filp, poll_table *wait)
{
	struct puppet_file *file = filp->private_data;

	poll_wait(filp, &file->readable, wait);
	return kfifo_is_empty_spinlocked_noirqsave(&file->events, &file->lock) ? 0 : EPOLLIN;
}

static const struct file_operations puppet_fops = {
	.owner = THIS_MODULE,
	.open = puppet_open,
	.release = puppet_release,
	.write = puppet_write,
	.poll = puppet_poll,
};

static struct miscdevice puppet_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "hawser_puppet",
	.fops = &puppet_fops,
};
module_misc_device(puppet_device);

MODULE_DESCRIPTION("A kernel consumer of the RDMA connection manager that tests steer");
MODULE_LICENSE("Dual BSD/GPL");
