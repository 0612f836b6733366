// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A channel: an open file, with its ids and its queue of unread events.
 *
 * The queue has two parts. Handlers, which run in shared workers, append to
 * channel->incoming under a spinlock. The holder of channel->mutex collects those
 * events into channel->unread in one step, and does all other work on the queue
 * there. However many events a program leaves unread, no handler waits for a
 * walk of them.
 */
#include <linux/cleanup.h>
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "ucma.h"

/* After reclaim has failed to make room, a flood must not keep the program reclaiming. */
#define UCMA_RECLAIM_PAUSE (5 * HZ)

static void ucma_channel_wake(struct ucma_channel *channel)
{
	if (wq_has_sleeper(&channel->readers))
		wake_up_interruptible_poll(&channel->readers, EPOLLIN | EPOLLRDNORM);
}

static bool ucma_channel_has_event(struct ucma_channel *channel)
{
	bool has_event;

	spin_lock(&channel->lock);
	has_event = !list_empty(&channel->unread) || !list_empty(&channel->incoming);
	spin_unlock(&channel->lock);
	return has_event;
}

/* Moves the posted events to channel->unread, and onto their ids' and memberships' lists. */
static void ucma_channel_collect(struct ucma_channel *channel)
{
	struct ucma_event *event;

	lockdep_assert_held(&channel->mutex);

	spin_lock(&channel->lock);
	event = list_first_entry_or_null(&channel->incoming, struct ucma_event, channel_link);
	list_splice_tail_init(&channel->incoming, &channel->unread);
	spin_unlock(&channel->lock);
	if (!event)
		return;

	list_for_each_entry_from(event, &channel->unread, channel_link) {
		list_add_tail(&event->id_link, &event->id->unread);
		if (event->membership)
			list_add_tail(&event->membership_link, &event->membership->unread);
		cond_resched();
	}
}

/* Sends an id's future events to @to, which may be NULL, and makes its handle resolve there. */
static void ucma_channel_switch(struct ucma_id *id, struct ucma_channel *to)
{
	spin_lock(&id->lock);
	list_del_init(&id->channel_link);
	if (to) {
		lockdep_assert_held(&to->mutex);
		list_add_tail(&id->channel_link, &to->ids);
	}

	/* Pairs with ucma_id_check_channel(), which must not see a half-made id. */
	smp_store_release(&id->channel, to);
	spin_unlock(&id->lock);
}

/* Takes an id's events out of a channel that it has left. They stay on id->unread. */
static void ucma_channel_extract(struct ucma_channel *channel, struct ucma_id *id,
				 struct list_head *events)
{
	struct ucma_event *event;

	ucma_channel_collect(channel);
	list_for_each_entry(event, &id->unread, id_link) {
		list_move_tail(&event->channel_link, events);
		cond_resched();
	}
}

/* Makes a new id's handle usable, and charges its events to the caller's cgroup. */
void ucma_channel_attach(struct ucma_channel *channel, struct ucma_id *id)
{
	id->memcg = get_mem_cgroup_from_mm(current->mm);
	ucma_channel_switch(id, channel);
}

/* None of the id's events is read after this, and the caller must destroy the id. */
void ucma_channel_detach(struct ucma_id *id)
{
	struct ucma_channel *channel = id->channel;
	LIST_HEAD(events);

	ucma_channel_switch(id, NULL);
	ucma_channel_extract(channel, id, &events);
}

/*
 * The id's old events go after those that @to has now. Its new ones wait in
 * to->incoming, and cannot overtake the old ones, because collecting them takes
 * to->mutex, which the caller holds.
 */
static void ucma_channel_move_id(struct ucma_id *id, struct ucma_channel *to)
{
	struct ucma_channel *from = id->channel;
	LIST_HEAD(events);

	ucma_channel_collect(to);
	ucma_channel_switch(id, to);
	ucma_channel_extract(from, id, &events);
	if (list_empty(&events))
		return;

	/* The spinlock orders this against a reader that is about to sleep. */
	scoped_guard(spinlock, &to->lock)
		list_splice_tail(&events, &to->unread);
	ucma_channel_wake(to);
}

static void ucma_channel_dequeue(struct ucma_channel *channel, struct ucma_event *event)
{
	lockdep_assert_held(&channel->mutex);

	list_del(&event->channel_link);
	list_del(&event->id_link);
	if (event->membership)
		list_del(&event->membership_link);
}

/*
 * Queues an event, which the program may read and free at once. If the id is
 * being destroyed, a request is kept for ucma_id_destroy() to requeue; for any
 * other event the function returns false, and the caller must drop the event.
 */
bool ucma_channel_post(struct ucma_event *event)
{
	struct ucma_id *id = event->id;
	bool posted = true;

	spin_lock(&id->lock);
	if (id->channel) {
		spin_lock(&id->channel->lock);
		list_add_tail(&event->channel_link, &id->channel->incoming);
		spin_unlock(&id->channel->lock);
		ucma_channel_wake(id->channel);
	} else if (event->child) {
		list_add_tail(&event->id_link, &id->late_requests);
	} else {
		posted = false;
	}
	spin_unlock(&id->lock);
	return posted;
}

/*
 * Asks whoever waits for @listener's events to reclaim memory in its own thread.
 * The wake-up names no poll event, so that no waiter reports the file readable
 * without asking ucma_channel_poll().
 */
void ucma_channel_ask_reclaim(struct ucma_id *listener)
{
	struct ucma_channel *channel;

	spin_lock(&listener->lock);
	channel = listener->channel;
	if (channel && time_after_eq(jiffies, READ_ONCE(channel->reclaim_after))) {
		WRITE_ONCE(channel->reclaim_wanted, true);
		wake_up_interruptible(&channel->readers);
	}
	spin_unlock(&listener->lock);
}

static void ucma_channel_reclaim(struct ucma_channel *channel)
{
	if (likely(!READ_ONCE(channel->reclaim_wanted)))
		return;

	if (!ucma_memcg_make_room())
		WRITE_ONCE(channel->reclaim_after, jiffies + UCMA_RECLAIM_PAUSE);
	WRITE_ONCE(channel->reclaim_wanted, false);
}

/* Frees the unread events of a membership that can get no more. */
void ucma_channel_discard(struct ucma_membership *membership)
{
	struct ucma_channel *channel = membership->id->channel;
	struct ucma_event *event, *next;

	ucma_channel_collect(channel);
	list_for_each_entry_safe(event, next, &membership->unread, membership_link) {
		ucma_channel_dequeue(channel, event);
		ucma_event_drop(event);
	}
}

/* The program has read the request that brought @child. */
static void ucma_channel_attach_child(struct ucma_channel *channel, struct ucma_id *child)
{
	down_read(&child->sem);
	if (child->cm_id)
		cma_user_request_read(child->cm_id);
	up_read(&child->sem);
	ucma_channel_attach(channel, child);

	/*
	 * The request may have been charged beyond memory.max, in the place of page
	 * cache. Reclaim that now. The program has its event even if this fails.
	 */
	ucma_memcg_enforce_max(child->memcg);
}

/* An event counts, and leaves the queue, only once it has been copied to the program. */
static int ucma_channel_report_next(struct ucma_call *call)
{
	struct ucma_channel *channel = call->channel;
	struct ucma_event *event;
	int err;

	if (list_empty(&channel->unread))
		ucma_channel_collect(channel);
	event = list_first_entry_or_null(&channel->unread, struct ucma_event, channel_link);
	if (!event)
		return -EAGAIN;
	err = ucma_event_reply(call, event);
	if (err)
		return err;

	ucma_channel_dequeue(channel, event);
	event->id->reported++;
	if (event->membership)
		event->membership->reported++;
	if (event->child)
		ucma_channel_attach_child(channel, event->child);
	ucma_event_free(event);
	return 0;
}

int ucma_cmd_get_event(struct ucma_call *call)
{
	struct ucma_channel *channel = call->channel;
	int err;

	do {
		ucma_channel_reclaim(channel);
		if (mutex_lock_interruptible(&channel->mutex))
			break;
		err = ucma_channel_report_next(call);
		mutex_unlock(&channel->mutex);
		if (err != -EAGAIN || (call->file->f_flags & O_NONBLOCK))
			return err;
	} while (!wait_event_interruptible(channel->readers, ucma_channel_has_event(channel) ||
					   READ_ONCE(channel->reclaim_wanted)));

	return -ERESTARTSYS;
}

static int ucma_channel_take_from(struct ucma_call *call, struct ucma_channel *from)
{
	struct ucma_id *id = ucma_id_find(from, call->in.migrate.id);
	int err;

	if (IS_ERR(id))
		return ucma_command_fail(call, PTR_ERR(id));
	if (READ_ONCE(id->device_removed))
		return -ENXIO;

	err = ucma_command_reply(call, &id->reported, sizeof(id->reported));
	if (!err && from != call->channel)
		ucma_channel_move_id(id, call->channel);
	return err;
}

int ucma_cmd_migrate(struct ucma_call *call)
{
	struct file *source __free(fput) = fget(call->in.migrate.fd);
	struct ucma_channel *first, *second;
	int err;

	if (!source)
		return ucma_command_fail(call, -ENOENT);
	if (source->f_op != &ucma_channel_fops)
		return ucma_command_fail(call, -EINVAL);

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
	ucma_channel_reclaim(channel);
	return ucma_channel_has_event(channel) ? EPOLLIN | EPOLLRDNORM : 0;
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
	INIT_LIST_HEAD(&channel->ids);
	spin_lock_init(&channel->lock);
	INIT_LIST_HEAD(&channel->unread);
	INIT_LIST_HEAD(&channel->incoming);
	init_waitqueue_head(&channel->readers);
	channel->reclaim_after = jiffies;
	file->private_data = channel;
	return stream_open(inode, file);
}

static int ucma_channel_release(struct inode *inode, struct file *file)
{
	struct ucma_channel *channel = file->private_data;
	struct ucma_id *id, *next;

	/* No command can change channel->ids now, because each holds the file open. */
	list_for_each_entry_safe(id, next, &channel->ids, channel_link) {
		mutex_lock(&channel->mutex);
		ucma_channel_detach(id);
		mutex_unlock(&channel->mutex);
		ucma_id_destroy(id);
		cond_resched();
	}

	WARN_ON_ONCE(ucma_channel_has_event(channel));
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
