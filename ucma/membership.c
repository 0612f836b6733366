// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast memberships, each with a handle of its own. */
#include <linux/cleanup.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "ucma.h"

static DEFINE_XARRAY_FLAGS(ucma_memberships, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

/* The charges may block, because only channel->mutex is held. */
static struct ucma_membership *ucma_membership_alloc(struct ucma_call *call, struct ucma_id *id,
						     const struct sockaddr *addr, u64 uid)
{
	struct ucma_membership *membership;

	if (!ucma_quota_take(id->quota, CMA_USER_MEMBERSHIPS))
		return ERR_PTR(ucma_quota_refuse(NULL, CMA_USER_MEMBERSHIPS));

	/* The handle is reserved now, and resolves only once the join has succeeded. */
	membership = kzalloc(sizeof(*membership), GFP_KERNEL_ACCOUNT);
	if (!membership || xa_alloc(&ucma_memberships, &membership->handle, NULL, xa_limit_31b,
				    GFP_KERNEL_ACCOUNT)) {
		kfree(membership);
		ucma_quota_release(id->quota, CMA_USER_MEMBERSHIPS);
		return ERR_PTR(ucma_command_fail(call, -ENOMEM));
	}
	membership->id = id;
	membership->uid = uid;
	INIT_LIST_HEAD(&membership->unread);
	memcpy(&membership->mcast_addr, addr, rdma_addr_size(addr));
	list_add_tail(&membership->id_link, &id->memberships);
	return membership;
}

void ucma_membership_free(struct ucma_membership *membership)
{
	xa_erase(&ucma_memberships, membership->handle);
	list_del(&membership->id_link);
	ucma_quota_release(membership->id->quota, CMA_USER_MEMBERSHIPS);
	kfree(membership);
}

/* Returns a membership that stays in @channel for as long as channel->mutex is held. */
static struct ucma_membership *ucma_membership_find(struct ucma_channel *channel, u32 handle)
{
	struct ucma_membership *membership;
	int err = -ENOENT;

	lockdep_assert_held(&channel->mutex);

	/* The xarray's lock keeps another channel's membership from being freed meanwhile. */
	xa_lock(&ucma_memberships);
	membership = xa_load(&ucma_memberships, handle);
	if (membership)
		err = ucma_id_check_channel(membership->id, channel);
	xa_unlock(&ucma_memberships);
	return err ? ERR_PTR(err) : membership;
}

static int ucma_membership_start(struct ucma_call *call, struct ucma_membership *membership,
				 u8 join_state)
{
	struct rdma_cm_id *cm_id;

	guard(rwsem_read)(&membership->id->sem);
	cm_id = ucma_id_cm_id(membership->id);
	if (IS_ERR(cm_id))
		return ucma_command_fail(call, PTR_ERR(cm_id));
	if (!READ_ONCE(cm_id->device))
		return cma_user_lacks_device(cm_id);
	return rdma_join_multicast(cm_id, (struct sockaddr *)&membership->mcast_addr, join_state,
				   membership);
}

static void ucma_membership_stop(struct ucma_membership *membership)
{
	struct ucma_id *id = membership->id;

	guard(rwsem_write)(&id->sem);
	if (!id->cm_id)
		return;
	rdma_leave_multicast(id->cm_id, (struct sockaddr *)&membership->mcast_addr);

	/* No handler starts for the membership now. Wait for one that is running. */
	rdma_lock_handler(id->cm_id);
	rdma_unlock_handler(id->cm_id);
}

static int ucma_membership_create(struct ucma_call *call, u32 handle, const void *addr, u64 uid,
				  enum ib_sa_mc_join_states kind)
{
	struct ucma_membership *membership;
	struct ucma_id *id;
	int err;

	/* The mutex also keeps the join's event from being read before its handle resolves. */
	guard(mutex)(&call->channel->mutex);
	id = ucma_id_find(call->channel, handle);
	if (IS_ERR(id))
		return ucma_command_fail(call, PTR_ERR(id));
	membership = ucma_membership_alloc(call, id, addr, uid);
	if (IS_ERR(membership))
		return PTR_ERR(membership);

	err = ucma_command_reply(call, &membership->handle, sizeof(membership->handle));
	if (!err)
		err = ucma_membership_start(call, membership, BIT(kind));
	if (err) {
		ucma_membership_free(membership);
		return err;
	}

	/* The slot is reserved, so the store cannot fail. */
	xa_store(&ucma_memberships, membership->handle, membership, GFP_KERNEL_ACCOUNT);
	return 0;
}

int ucma_cmd_join(struct ucma_call *call)
{
	struct rdma_ucm_join_mcast *args = &call->in.join;
	bool send_only = args->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER;

	if (!send_only && args->join_flags != RDMA_MC_JOIN_FLAG_FULLMEMBER)
		return ucma_command_fail(call, -EINVAL);
	if (!ucma_address_has_size(&args->addr, args->addr_size))
		return ucma_command_fail(call, -EINVAL);
	return ucma_membership_create(call, args->id, &args->addr, args->uid,
				      send_only ? SENDONLY_FULLMEMBER_JOIN : FULLMEMBER_JOIN);
}

int ucma_cmd_join_ip(struct ucma_call *call)
{
	struct rdma_ucm_join_ip_mcast *args = &call->in.join_ip;

	if (!rdma_addr_size_in6(&args->addr))
		return ucma_command_fail(call, -EINVAL);
	return ucma_membership_create(call, args->id, &args->addr, args->uid, FULLMEMBER_JOIN);
}

int ucma_cmd_leave(struct ucma_call *call)
{
	struct ucma_membership *membership;
	int err;

	guard(mutex)(&call->channel->mutex);
	membership = ucma_membership_find(call->channel, call->in.destroy.id);
	if (IS_ERR(membership))
		return ucma_command_fail(call, PTR_ERR(membership));
	if (READ_ONCE(membership->id->device_removed))
		return -ENXIO;
	err = ucma_command_reply(call, &membership->reported, sizeof(membership->reported));
	if (err)
		return err;

	ucma_membership_stop(membership);
	ucma_channel_discard(membership);
	ucma_membership_free(membership);
	return 0;
}
