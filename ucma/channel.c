// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An open file: the endpoints that it owns and its queue of events. */
#include <linux/cleanup.h>
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "ucma.h"

static void ucma_channel_wake(struct ucma_channel *channel)
{
	if (wq_has_sleeper(&channel->readers))
		wake_up_interruptible_poll(&channel->readers, EPOLLIN | EPOLLRDNORM);
}

static struct ucma_event *ucma_channel_peek(struct ucma_channel *channel)
{
	struct ucma_event *event;

	spin_lock(&channel->lock);
	event = list_first_entry_or_null(&channel->unread, struct ucma_event, channel_link);
	spin_unlock(&channel->lock);
	return event;
}

/*
 * Hands an endpoint and its unread events to another channel, or to none.
 * endpoint->lock is held throughout, so that no new event overtakes them.
 */
static void ucma_channel_transfer(struct ucma_endpoint *endpoint, struct ucma_channel *to)
{
	struct ucma_channel *from = endpoint->channel;
	struct ucma_event *event;
	LIST_HEAD(moving);

	spin_lock(&endpoint->lock);
	if (from) {
		lockdep_assert_held(&from->mutex);
		list_del(&endpoint->channel_link);
		spin_lock(&from->lock);
		list_for_each_entry(event, &endpoint->unread, endpoint_link)
			list_move_tail(&event->channel_link, &moving);
		spin_unlock(&from->lock);
	}

	/* Pairs with ucma_endpoint_check_owner(): a visible endpoint is complete. */
	smp_store_release(&endpoint->channel, to);

	if (to) {
		lockdep_assert_held(&to->mutex);
		list_add_tail(&endpoint->channel_link, &to->endpoints);
	}
	if (to && !list_empty(&moving)) {
		spin_lock(&to->lock);
		list_splice_tail(&moving, &to->unread);
		spin_unlock(&to->lock);
		ucma_channel_wake(to);
	}
	spin_unlock(&endpoint->lock);
}

/* Makes a new endpoint's handle usable, and the caller pay for its events. */
void ucma_channel_adopt(struct ucma_channel *channel, struct ucma_endpoint *endpoint)
{
	endpoint->memcg = get_mem_cgroup_from_mm(current->mm);
	ucma_channel_transfer(endpoint, channel);
}

/* The caller becomes the owner. No event of the endpoint is read or queued again. */
void ucma_channel_disown(struct ucma_endpoint *endpoint)
{
	ucma_channel_transfer(endpoint, NULL);
}

static void ucma_channel_enqueue(struct ucma_channel *channel, struct ucma_event *event)
{
	spin_lock(&channel->lock);
	list_add_tail(&event->channel_link, &channel->unread);
	list_add_tail(&event->endpoint_link, &event->endpoint->unread);
	if (event->membership)
		list_add_tail(&event->membership_link, &event->membership->unread);
	spin_unlock(&channel->lock);
}

static void ucma_channel_dequeue(struct ucma_channel *channel, struct ucma_event *event)
{
	lockdep_assert_held(&channel->mutex);

	spin_lock(&channel->lock);
	list_del(&event->channel_link);
	list_del(&event->endpoint_link);
	if (event->membership)
		list_del(&event->membership_link);
	spin_unlock(&channel->lock);
}

/*
 * Queues an event, which may be read and freed at once. If the endpoint is being
 * destroyed, a request waits for that, and any other event is still the caller's.
 */
bool ucma_channel_post(struct ucma_event *event)
{
	struct ucma_endpoint *endpoint = event->endpoint;
	bool taken = true;

	spin_lock(&endpoint->lock);
	if (endpoint->channel) {
		ucma_channel_enqueue(endpoint->channel, event);
		ucma_channel_wake(endpoint->channel);
	} else if (event->newcomer) {
		list_add_tail(&event->endpoint_link, &endpoint->unread);
	} else {
		taken = false;
	}
	spin_unlock(&endpoint->lock);
	return taken;
}

/* Frees the unread events of a membership that can get no more. */
void ucma_channel_discard(struct ucma_membership *membership)
{
	struct ucma_event *event, *next;

	list_for_each_entry_safe(event, next, &membership->unread, membership_link) {
		ucma_channel_dequeue(membership->endpoint->channel, event);
		ucma_event_drop(event);
	}
}

static void ucma_channel_welcome(struct ucma_channel *channel, struct ucma_endpoint *newcomer)
{
	down_read(&newcomer->sem);
	if (newcomer->cm_id)
		cma_user_request_read(newcomer->cm_id);
	up_read(&newcomer->sem);
	ucma_channel_adopt(channel, newcomer);
}

/* An event counts, and leaves the queue, only once the program has it. */
static int ucma_channel_report_next(struct ucma_call *call)
{
	struct ucma_channel *channel = call->channel;
	struct ucma_event *event = ucma_channel_peek(channel);
	int err;

	if (!event)
		return -EAGAIN;
	err = ucma_event_reply(call, event);
	if (err)
		return err;

	ucma_channel_dequeue(channel, event);
	event->endpoint->reported++;
	if (event->membership)
		event->membership->reported++;
	if (event->newcomer)
		ucma_channel_welcome(channel, event->newcomer);
	ucma_event_free(event);
	return 0;
}

int ucma_cmd_get_event(struct ucma_call *call)
{
	struct ucma_channel *channel = call->channel;
	int err;

	do {
		if (mutex_lock_interruptible(&channel->mutex))
			break;
		err = ucma_channel_report_next(call);
		mutex_unlock(&channel->mutex);
		if (err != -EAGAIN || (call->file->f_flags & O_NONBLOCK))
			return err;
	} while (!wait_event_interruptible(channel->readers, ucma_channel_peek(channel)));

	return -ERESTARTSYS;
}

static int ucma_channel_take_from(struct ucma_call *call, struct ucma_channel *from)
{
	struct ucma_endpoint *endpoint = ucma_endpoint_find(from, call->in.migrate.id);
	int err;

	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);
	if (READ_ONCE(endpoint->device_removed))
		return -ENXIO;

	err = ucma_command_reply(call, &endpoint->reported, sizeof(endpoint->reported));
	if (!err && from != call->channel)
		ucma_channel_transfer(endpoint, call->channel);
	return err;
}

int ucma_cmd_migrate(struct ucma_call *call)
{
	struct file *source __free(fput) = fget(call->in.migrate.fd);
	struct ucma_channel *first, *second;
	int err;

	if (!source)
		return -ENOENT;
	if (source->f_op != &ucma_channel_fops)
		return -EINVAL;

	first = source->private_data;
	second = call->channel;
	if (first > second)
		swap(first, second);

	mutex_lock(&first->mutex);
	if (second != first)
		mutex_lock_nested(&second->mutex, SINGLE_DEPTH_NESTING);
	err = ucma_channel_take_from(call, source->private_data);
	if (second != first)
		mutex_unlock(&second->mutex);
	mutex_unlock(&first->mutex);
	return err;
}

static __poll_t ucma_channel_poll(struct file *file, poll_table *wait)
{
	struct ucma_channel *channel = file->private_data;

	poll_wait(file, &channel->readers, wait);
	return ucma_channel_peek(channel) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int ucma_channel_open(struct inode *inode, struct file *file)
{
	struct ucma_channel *channel = kzalloc(sizeof(*channel), GFP_KERNEL_ACCOUNT);

	if (!channel)
		return -ENOMEM;
	channel->quota = ucma_quota_of(file->f_cred);
	if (!channel->quota) {
		kfree(channel);
		return -ENOMEM;
	}

	mutex_init(&channel->mutex);
	INIT_LIST_HEAD(&channel->endpoints);
	spin_lock_init(&channel->lock);
	INIT_LIST_HEAD(&channel->unread);
	init_waitqueue_head(&channel->readers);
	file->private_data = channel;
	return stream_open(inode, file);
}

static int ucma_channel_release(struct inode *inode, struct file *file)
{
	struct ucma_channel *channel = file->private_data;
	struct ucma_endpoint *endpoint, *next;

	/* Every command that could change this list holds the file open. */
	list_for_each_entry_safe(endpoint, next, &channel->endpoints, channel_link) {
		mutex_lock(&channel->mutex);
		ucma_channel_disown(endpoint);
		mutex_unlock(&channel->mutex);
		ucma_endpoint_destroy(endpoint);
		cond_resched();
	}

	WARN_ON_ONCE(!list_empty(&channel->unread));
	mutex_destroy(&channel->mutex);
	ucma_quota_put(channel->quota);
	kfree(channel);
	return 0;
}

const struct file_operations ucma_channel_fops = {
	.owner = THIS_MODULE,
	.open = ucma_channel_open,
	.write = ucma_command_write,
	.poll = ucma_channel_poll,
	.release = ucma_channel_release,
};
