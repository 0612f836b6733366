// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Endpoints: their creation, their owners and their end. */
#include <linux/cleanup.h>
#include <linux/memcontrol.h>
#include <linux/slab.h>

#include "ucma.h"

/* The lock is held to the end, so that a second caller also waits for it. */
static void ucma_endpoint_destroy_cm_id(struct ucma_endpoint *endpoint)
{
	guard(rwsem_write)(&endpoint->sem);
	if (endpoint->cm_id)
		rdma_destroy_id(endpoint->cm_id);
	endpoint->cm_id = NULL;
}

static void ucma_endpoint_removal_work(struct work_struct *work)
{
	ucma_endpoint_destroy_cm_id(container_of(work, struct ucma_endpoint, removal_work));
}

/*
 * The device is waiting for the id, and the program may never run again. The
 * handler cannot destroy the id by returning non-zero, as a command may be
 * using it.
 */
void ucma_endpoint_device_removed(struct ucma_endpoint *endpoint)
{
	WRITE_ONCE(endpoint->device_removed, true);
	queue_work(ucma_removal_wq, &endpoint->removal_work);
}

/* Returns an endpoint whose handle is taken but does not resolve yet, or an error. */
struct ucma_endpoint *ucma_endpoint_alloc(struct ucma_quota *quota, gfp_t gfp)
{
	struct ucma_endpoint *endpoint;

	if (!ucma_quota_take(quota, CMA_USER_IDS))
		return ERR_PTR(-EDQUOT);
	endpoint = kzalloc(sizeof(*endpoint), gfp);
	if (!endpoint)
		goto no_memory;

	kref_init(&endpoint->ref);
	init_rwsem(&endpoint->sem);
	spin_lock_init(&endpoint->lock);
	INIT_LIST_HEAD(&endpoint->memberships);
	INIT_LIST_HEAD(&endpoint->unread);
	INIT_WORK(&endpoint->removal_work, ucma_endpoint_removal_work);

	if (ucma_handle_assign(endpoint))
		goto no_memory;
	endpoint->quota = ucma_quota_hold(quota);
	return endpoint;

no_memory:
	kfree(endpoint);
	ucma_quota_return(quota, CMA_USER_IDS);
	return ERR_PTR(-ENOMEM);
}

static void ucma_endpoint_free(struct kref *ref)
{
	struct ucma_endpoint *endpoint = container_of(ref, struct ucma_endpoint, ref);

	mem_cgroup_put(endpoint->memcg);
	ucma_quota_put(endpoint->quota);
	kfree_rcu(endpoint, rcu);
}

void ucma_endpoint_put(struct ucma_endpoint *endpoint)
{
	kref_put(&endpoint->ref, ucma_endpoint_free);
}

/* For the owner of an endpoint that no channel has. */
void ucma_endpoint_destroy(struct ucma_endpoint *endpoint)
{
	struct ucma_membership *membership, *next_membership;
	struct ucma_event *event, *next_event;

	WARN_ON_ONCE(endpoint->channel);

	/* Waits for commands and handlers. After it, the lists are ours alone. */
	ucma_endpoint_destroy_cm_id(endpoint);
	if (endpoint->device_removed)
		cancel_work_sync(&endpoint->removal_work);

	list_for_each_entry_safe(event, next_event, &endpoint->unread, endpoint_link)
		ucma_event_bequeath(event);
	list_for_each_entry_safe(membership, next_membership, &endpoint->memberships, endpoint_link)
		ucma_membership_free(membership);
	ucma_handle_release(endpoint->handle);
	ucma_quota_return(endpoint->quota, CMA_USER_IDS);
	ucma_endpoint_put(endpoint);
}

int ucma_endpoint_check_owner(const struct ucma_endpoint *endpoint,
			      const struct ucma_channel *channel)
{
	/* Pairs with ucma_channel_transfer(). */
	const struct ucma_channel *owner = smp_load_acquire(&endpoint->channel);

	if (!owner)
		return -ENOENT;
	return owner == channel ? 0 : -EINVAL;
}

static struct ucma_endpoint *ucma_endpoint_lookup(struct ucma_channel *channel, u32 handle)
{
	struct ucma_endpoint *endpoint = ucma_handle_lookup(handle);
	int err = endpoint ? ucma_endpoint_check_owner(endpoint, channel) : -ENOENT;

	return err ? ERR_PTR(err) : endpoint;
}

/* Returns a reference. The endpoint may be migrated or destroyed at any time. */
struct ucma_endpoint *ucma_endpoint_get(struct ucma_channel *channel, u32 handle)
{
	struct ucma_endpoint *endpoint;

	rcu_read_lock();
	endpoint = ucma_endpoint_lookup(channel, handle);
	if (!IS_ERR(endpoint) && !kref_get_unless_zero(&endpoint->ref))
		endpoint = ERR_PTR(-ENOENT);
	rcu_read_unlock();
	return endpoint;
}

/* Returns an endpoint that stays the channel's for as long as its mutex is held. */
struct ucma_endpoint *ucma_endpoint_find(struct ucma_channel *channel, u32 handle)
{
	struct ucma_endpoint *endpoint;

	lockdep_assert_held(&channel->mutex);

	rcu_read_lock();
	endpoint = ucma_endpoint_lookup(channel, handle);
	rcu_read_unlock();
	return endpoint;
}

/* Returns the id if a command may use it, or else the command's error. */
struct rdma_cm_id *ucma_endpoint_cm_id(struct ucma_endpoint *endpoint)
{
	lockdep_assert_held(&endpoint->sem);

	if (READ_ONCE(endpoint->device_removed))
		return ERR_PTR(-ENXIO);
	return endpoint->cm_id ?: ERR_PTR(-ENOENT);
}

static int ucma_endpoint_qp_type(const struct rdma_ucm_create_id *args)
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
	int qp_type = ucma_endpoint_qp_type(args);
	struct ucma_endpoint *endpoint;
	struct rdma_cm_id *cm_id;
	int err;

	if (qp_type < 0)
		return qp_type;
	endpoint = ucma_endpoint_alloc(call->channel->quota, GFP_KERNEL_ACCOUNT);
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint) == -EDQUOT ? ucma_quota_refuse(NULL, CMA_USER_IDS) :
						      PTR_ERR(endpoint);
	endpoint->uid = args->uid;

	cm_id = rdma_create_user_id(ucma_event_handle, endpoint, args->ps, qp_type);
	err = PTR_ERR_OR_ZERO(cm_id);
	call->reached_id = err == -ENOMEM;
	if (!err) {
		endpoint->cm_id = cm_id;
		err = ucma_command_reply(call, &endpoint->handle, sizeof(endpoint->handle));
	}
	if (err) {
		ucma_endpoint_destroy(endpoint);
		return err;
	}

	mutex_lock(&call->channel->mutex);
	ucma_channel_adopt(call->channel, endpoint);
	mutex_unlock(&call->channel->mutex);
	return 0;
}

int ucma_cmd_destroy(struct ucma_call *call)
{
	struct ucma_endpoint *endpoint;
	int err;

	/* No event can be read between the reply and the disowning: the count is final. */
	mutex_lock(&call->channel->mutex);
	endpoint = ucma_endpoint_find(call->channel, call->in.destroy.id);
	err = PTR_ERR_OR_ZERO(endpoint);
	if (!err)
		err = ucma_command_reply(call, &endpoint->reported, sizeof(endpoint->reported));
	if (!err)
		ucma_channel_disown(endpoint);
	mutex_unlock(&call->channel->mutex);

	if (!err)
		ucma_endpoint_destroy(endpoint);
	return err;
}
