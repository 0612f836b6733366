// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A program's ids: their handles, their creation and their end. */
#include <linux/bitmap.h>
#include <linux/cleanup.h>
#include <linux/memcontrol.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include <hawser/memcg.h>

#include "ucma.h"

/*
 * Handles are system-wide, because an id keeps its handle when it migrates. They
 * are given lowest first, because librdmacm indexes an array by them. The table
 * has no lock, which every connection of the host would share.
 */
#define UCMA_CHUNK_HANDLES	4096
/* There are as many handles as an adapter has QP numbers. */
#define UCMA_NR_CHUNKS		(BIT(24) / UCMA_CHUNK_HANDLES)

struct ucma_chunk {
	atomic_t used;		/* never less than the number of bits set in taken */
	DECLARE_BITMAP(taken, UCMA_CHUNK_HANDLES);
	struct ucma_id __rcu *ids[UCMA_CHUNK_HANDLES];
};

/* Like a table of file descriptors, the table of handles grows and never shrinks. */
static struct ucma_chunk *ucma_chunks[UCMA_NR_CHUNKS];

static struct ucma_chunk *ucma_handle_chunk(unsigned int index)
{
	struct ucma_chunk *chunk = READ_ONCE(ucma_chunks[index]);

	if (chunk)
		return chunk;

	chunk = __vmalloc(sizeof(*chunk), GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
	if (cmpxchg(&ucma_chunks[index], NULL, chunk))
		vfree(chunk);
	return READ_ONCE(ucma_chunks[index]);
}

/* The caller is counted in chunk->used, so some bit is left for it. */
static unsigned int ucma_handle_claim(struct ucma_chunk *chunk)
{
	unsigned int slot;

	do {
		slot = find_first_zero_bit(chunk->taken, UCMA_CHUNK_HANDLES);
	} while (slot >= UCMA_CHUNK_HANDLES || test_and_set_bit_lock(slot, chunk->taken));
	return slot;
}

/* Sets id->handle, by which the id is found from now on. */
static int ucma_handle_assign(struct ucma_id *id)
{
	for (unsigned int index = 0; index < UCMA_NR_CHUNKS; index++) {
		struct ucma_chunk *chunk = ucma_handle_chunk(index);
		unsigned int slot;

		if (!chunk)
			break;
		if (!atomic_add_unless(&chunk->used, 1, UCMA_CHUNK_HANDLES))
			continue;

		slot = ucma_handle_claim(chunk);
		id->handle = index * UCMA_CHUNK_HANDLES + slot;
		rcu_assign_pointer(chunk->ids[slot], id);
		return 0;
	}
	return -ENOMEM;
}

static void ucma_handle_release(u32 handle)
{
	struct ucma_chunk *chunk = READ_ONCE(ucma_chunks[handle / UCMA_CHUNK_HANDLES]);
	unsigned int slot = handle % UCMA_CHUNK_HANDLES;

	RCU_INIT_POINTER(chunk->ids[slot], NULL);
	clear_bit_unlock(slot, chunk->taken);
	atomic_dec_return_release(&chunk->used);
}

/* Returns the id that has @handle, which may be any number, or NULL. Call under RCU. */
static struct ucma_id *ucma_handle_lookup(u32 handle)
{
	unsigned int index = handle / UCMA_CHUNK_HANDLES;
	struct ucma_chunk *chunk;

	if (index >= UCMA_NR_CHUNKS)
		return NULL;
	chunk = READ_ONCE(ucma_chunks[array_index_nospec(index, UCMA_NR_CHUNKS)]);
	return chunk ? rcu_dereference(chunk->ids[handle % UCMA_CHUNK_HANDLES]) : NULL;
}

void ucma_handles_exit(void)
{
	for (unsigned int index = 0; index < UCMA_NR_CHUNKS && ucma_chunks[index]; index++) {
		WARN_ON(atomic_read(&ucma_chunks[index]->used));
		vfree(ucma_chunks[index]);
	}
}

/* The semaphore is held throughout, so that a second caller also waits for the destruction. */
static void ucma_id_destroy_cm_id(struct ucma_id *id)
{
	guard(rwsem_write)(&id->sem);
	if (id->cm_id)
		rdma_destroy_id(id->cm_id);
	id->cm_id = NULL;
}

static void ucma_id_removal_work(struct work_struct *work)
{
	ucma_id_destroy_cm_id(container_of(work, struct ucma_id, removal_work));
}

/*
 * Has a worker destroy the rdma_cm_id: the device's removal waits for that, and
 * the program may never run again. The handler cannot destroy it by returning
 * non-zero, because a command may be using it.
 */
void ucma_id_device_removed(struct ucma_id *id)
{
	WRITE_ONCE(id->device_removed, true);
	queue_work(ucma_removal_wq, &id->removal_work);
}

/*
 * Makes zeroed memory, which may be NULL, into an id whose handle is taken but
 * does not resolve yet. On failure, frees it and returns -ENOMEM or -EDQUOT.
 */
static struct ucma_id *ucma_id_init(struct ucma_id *id, struct ucma_quota *quota)
{
	if (!id)
		return ERR_PTR(-ENOMEM);
	if (!ucma_quota_take(quota, CMA_USER_IDS)) {
		kfree(id);
		return ERR_PTR(-EDQUOT);
	}

	kref_init(&id->ref);
	init_rwsem(&id->sem);
	spin_lock_init(&id->lock);
	INIT_LIST_HEAD(&id->channel_link);
	INIT_LIST_HEAD(&id->memberships);
	INIT_LIST_HEAD(&id->unread);
	INIT_WORK(&id->removal_work, ucma_id_removal_work);

	if (ucma_handle_assign(id)) {
		ucma_quota_release(quota, CMA_USER_IDS);
		kfree(id);
		return ERR_PTR(-ENOMEM);
	}
	id->quota = ucma_quota_hold(quota);
	return id;
}

/* Allocates the id for a request, in a shared worker. Fails as ucma_id_init() does. */
struct ucma_id *ucma_id_alloc_child(struct ucma_quota *quota)
{
	return ucma_id_init(hawser_kzalloc(sizeof(struct ucma_id), UCMA_GFP_REQUEST), quota);
}

static void ucma_id_free(struct kref *ref)
{
	struct ucma_id *id = container_of(ref, struct ucma_id, ref);

	mem_cgroup_put(id->memcg);
	ucma_quota_put(id->quota);
	kfree_rcu(id, rcu);
}

void ucma_id_put(struct ucma_id *id)
{
	kref_put(&id->ref, ucma_id_free);
}

/* Ends an id that is attached to no channel, with its memberships and unread events. */
void ucma_id_destroy(struct ucma_id *id)
{
	struct ucma_membership *membership, *next_membership;
	struct ucma_event *event, *next_event;

	WARN_ON_ONCE(id->channel);

	/* This waits for commands and handlers, so nothing else uses the id's lists afterwards. */
	ucma_id_destroy_cm_id(id);
	if (id->device_removed)
		cancel_work_sync(&id->removal_work);

	list_splice_tail_init(&id->late_requests, &id->unread);
	list_for_each_entry_safe(event, next_event, &id->unread, id_link) {
		ucma_event_requeue(event);
		cond_resched();
	}
	list_for_each_entry_safe(membership, next_membership, &id->memberships, id_link)
		ucma_membership_free(membership);
	ucma_handle_release(id->handle);
	ucma_quota_release(id->quota, CMA_USER_IDS);
	ucma_id_put(id);
}

/* Returns 0 if @id is attached to @channel, -EINVAL if to another, and -ENOENT if to none. */
int ucma_id_check_channel(const struct ucma_id *id, const struct ucma_channel *channel)
{
	/* Pairs with ucma_channel_switch(). */
	const struct ucma_channel *attached = smp_load_acquire(&id->channel);

	if (!attached)
		return -ENOENT;
	return attached == channel ? 0 : -EINVAL;
}

static struct ucma_id *ucma_id_lookup(struct ucma_channel *channel, u32 handle)
{
	struct ucma_id *id = ucma_handle_lookup(handle);
	int err = id ? ucma_id_check_channel(id, channel) : -ENOENT;

	return err ? ERR_PTR(err) : id;
}

/* Returns a reference to an id, which may still be migrated or destroyed at any time. */
struct ucma_id *ucma_id_get(struct ucma_channel *channel, u32 handle)
{
	struct ucma_id *id;

	rcu_read_lock();
	id = ucma_id_lookup(channel, handle);
	if (!IS_ERR(id) && !kref_get_unless_zero(&id->ref))
		id = ERR_PTR(-ENOENT);
	rcu_read_unlock();
	return id;
}

/* Returns an id that stays attached to @channel for as long as channel->mutex is held. */
struct ucma_id *ucma_id_find(struct ucma_channel *channel, u32 handle)
{
	struct ucma_id *id;

	lockdep_assert_held(&channel->mutex);

	rcu_read_lock();
	id = ucma_id_lookup(channel, handle);
	rcu_read_unlock();
	return id;
}

/* Returns the rdma_cm_id if a command may use it, or else -ENXIO or -ENOENT. */
struct rdma_cm_id *ucma_id_cm_id(struct ucma_id *id)
{
	lockdep_assert_held(&id->sem);

	if (READ_ONCE(id->device_removed))
		return ERR_PTR(-ENXIO);
	return id->cm_id ?: ERR_PTR(-ENOENT);
}

static int ucma_id_qp_type(const struct rdma_ucm_create_id *args)
{
	if (args->ps == RDMA_PS_IB)
		return args->qp_type;
	if (args->ps == RDMA_PS_TCP)
		return IB_QPT_RC;
	if (args->ps == RDMA_PS_UDP || args->ps == RDMA_PS_IPOIB)
		return IB_QPT_UD;
	return -EINVAL;
}

int ucma_cmd_create(struct ucma_call *call)
{
	const struct rdma_ucm_create_id *args = &call->in.create;
	int qp_type = ucma_id_qp_type(args);
	struct ucma_id *id;
	struct rdma_cm_id *cm_id;
	int err;

	if (qp_type < 0)
		return ucma_command_fail(call, qp_type);

	/* No lock is held, so this charge may block. It keeps the program within its cgroup. */
	id = ucma_id_init(kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT), call->channel->quota);
	if (id == ERR_PTR(-EDQUOT))
		return ucma_quota_refuse(NULL, CMA_USER_IDS);
	if (IS_ERR(id))
		return ucma_command_fail(call, PTR_ERR(id));
	id->uid = args->uid;

	cm_id = rdma_create_user_id(ucma_event_handle, id, args->ps, qp_type);
	err = PTR_ERR_OR_ZERO(cm_id);
	if (!err) {
		id->cm_id = cm_id;
		err = ucma_command_reply(call, &id->handle, sizeof(id->handle));
	} else if (err != -ENOMEM) {
		/* rdma_create_user_id() records only a lack of memory. */
		ucma_command_fail(call, err);
	}
	if (err) {
		ucma_id_destroy(id);
		return err;
	}

	mutex_lock(&call->channel->mutex);
	ucma_channel_attach(call->channel, id);
	mutex_unlock(&call->channel->mutex);
	return 0;
}

int ucma_cmd_destroy(struct ucma_call *call)
{
	struct ucma_id *id;
	int err;

	/* No event can be read between the reply and the detach, so the count is final. */
	mutex_lock(&call->channel->mutex);
	id = ucma_id_find(call->channel, call->in.destroy.id);
	if (IS_ERR(id))
		err = ucma_command_fail(call, PTR_ERR(id));
	else
		err = ucma_command_reply(call, &id->reported, sizeof(id->reported));
	if (!err)
		ucma_channel_detach(id);
	mutex_unlock(&call->channel->mutex);

	if (!err)
		ucma_id_destroy(id);
	return err;
}
