// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast memberships, each with a handle of its own. */
#include <linux/cleanup.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "ucma.h"

static DEFINE_XARRAY_FLAGS(ucma_memberships, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

static struct ucma_membership *ucma_membership_alloc(struct ucma_endpoint *endpoint,
						     const struct sockaddr *group, u64 uid)
{
	struct ucma_membership *membership;

	if (!ucma_quota_take(endpoint->quota, CMA_USER_MEMBERSHIPS))
		return ERR_PTR(ucma_quota_refuse(NULL, CMA_USER_MEMBERSHIPS));

	/* The handle stays empty until the join has succeeded. */
	membership = kzalloc(sizeof(*membership), GFP_KERNEL_ACCOUNT);
	if (!membership || xa_alloc(&ucma_memberships, &membership->handle, NULL, xa_limit_31b,
				    GFP_KERNEL_ACCOUNT)) {
		kfree(membership);
		ucma_quota_return(endpoint->quota, CMA_USER_MEMBERSHIPS);
		return ERR_PTR(-ENOMEM);
	}
	membership->endpoint = endpoint;
	membership->uid = uid;
	INIT_LIST_HEAD(&membership->unread);
	memcpy(&membership->group, group, rdma_addr_size(group));
	list_add_tail(&membership->endpoint_link, &endpoint->memberships);
	return membership;
}

void ucma_membership_free(struct ucma_membership *membership)
{
	xa_erase(&ucma_memberships, membership->handle);
	list_del(&membership->endpoint_link);
	ucma_quota_return(membership->endpoint->quota, CMA_USER_MEMBERSHIPS);
	kfree(membership);
}

/* Returns a membership that stays the channel's for as long as its mutex is held. */
static struct ucma_membership *ucma_membership_find(struct ucma_channel *channel, u32 handle)
{
	struct ucma_membership *membership;
	int err = -ENOENT;

	lockdep_assert_held(&channel->mutex);

	/* The lock keeps another channel's membership alive while we look. */
	xa_lock(&ucma_memberships);
	membership = xa_load(&ucma_memberships, handle);
	if (membership)
		err = ucma_endpoint_check_owner(membership->endpoint, channel);
	xa_unlock(&ucma_memberships);
	return err ? ERR_PTR(err) : membership;
}

static int ucma_membership_start(struct ucma_call *call, struct ucma_membership *membership,
				 u8 join_state)
{
	struct rdma_cm_id *cm_id;

	guard(rwsem_read)(&membership->endpoint->sem);
	cm_id = ucma_endpoint_cm_id(membership->endpoint);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);
	call->reached_id = true;
	if (!READ_ONCE(cm_id->device))
		return cma_user_lacks_device(cm_id);
	return rdma_join_multicast(cm_id, (struct sockaddr *)&membership->group, join_state,
				   membership);
}

static void ucma_membership_stop(struct ucma_membership *membership)
{
	struct ucma_endpoint *endpoint = membership->endpoint;

	guard(rwsem_write)(&endpoint->sem);
	if (!endpoint->cm_id)
		return;
	rdma_leave_multicast(endpoint->cm_id, (struct sockaddr *)&membership->group);

	/* No handler starts for the group now, but one may still be running. */
	rdma_lock_handler(endpoint->cm_id);
	rdma_unlock_handler(endpoint->cm_id);
}

static int ucma_membership_create(struct ucma_call *call, u32 handle, const void *group, u64 uid,
				  enum ib_sa_mc_join_states kind)
{
	struct ucma_membership *membership;
	struct ucma_endpoint *endpoint;
	int err;

	/* Also keeps the join's event from being read before its handle resolves. */
	guard(mutex)(&call->channel->mutex);
	endpoint = ucma_endpoint_find(call->channel, handle);
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);
	membership = ucma_membership_alloc(endpoint, group, uid);
	if (IS_ERR(membership))
		return PTR_ERR(membership);

	err = ucma_command_reply(call, &membership->handle, sizeof(membership->handle));
	if (!err)
		err = ucma_membership_start(call, membership, BIT(kind));
	if (err) {
		ucma_membership_free(membership);
		return err;
	}

	/* The slot is reserved, so this cannot fail. */
	xa_store(&ucma_memberships, membership->handle, membership, GFP_KERNEL_ACCOUNT);
	return 0;
}

int ucma_cmd_join(struct ucma_call *call)
{
	struct rdma_ucm_join_mcast *args = &call->in.join;
	bool send_only = args->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER;

	if (!send_only && args->join_flags != RDMA_MC_JOIN_FLAG_FULLMEMBER)
		return -EINVAL;
	if (!ucma_address_has_size(&args->addr, args->addr_size))
		return -EINVAL;
	return ucma_membership_create(call, args->id, &args->addr, args->uid,
				      send_only ? SENDONLY_FULLMEMBER_JOIN : FULLMEMBER_JOIN);
}

int ucma_cmd_join_ip(struct ucma_call *call)
{
	struct rdma_ucm_join_ip_mcast *args = &call->in.join_ip;

	if (!rdma_addr_size_in6(&args->addr))
		return -EINVAL;
	return ucma_membership_create(call, args->id, &args->addr, args->uid, FULLMEMBER_JOIN);
}

int ucma_cmd_leave(struct ucma_call *call)
{
	struct ucma_membership *membership;
	int err;

	guard(mutex)(&call->channel->mutex);
	membership = ucma_membership_find(call->channel, call->in.destroy.id);
	if (IS_ERR(membership))
		return PTR_ERR(membership);
	if (READ_ONCE(membership->endpoint->device_removed))
		return -ENXIO;
	err = ucma_command_reply(call, &membership->reported, sizeof(membership->reported));
	if (err)
		return err;

	ucma_membership_stop(membership);
	ucma_channel_discard(membership);
	ucma_membership_free(membership);
	return 0;
}
