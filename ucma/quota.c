// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Counts and limits each user's ids, events and memberships, across files and namespaces. */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "ucma.h"

struct ucma_quota {
	struct kref ref;
	kuid_t uid;
	struct hlist_node node;
	atomic_t used[CMA_NR_USER_LIMITS];
};

static unsigned int ucma_limits[CMA_NR_USER_LIMITS] = {
	[CMA_USER_IDS] = 1 << 20,
	[CMA_USER_EVENTS] = 1 << 22,
	[CMA_USER_MEMBERSHIPS] = 1 << 20,
};

module_param_named(max_user_ids, ucma_limits[CMA_USER_IDS], uint, 0644);
MODULE_PARM_DESC(max_user_ids, "How many ids one user may have");
module_param_named(max_user_events, ucma_limits[CMA_USER_EVENTS], uint, 0644);
MODULE_PARM_DESC(max_user_events, "How many events one user may leave unread");
module_param_named(max_user_memberships, ucma_limits[CMA_USER_MEMBERSHIPS], uint, 0644);
MODULE_PARM_DESC(max_user_memberships, "How many multicast memberships one user may have");

static DEFINE_HASHTABLE(ucma_quotas, 6);
static DEFINE_MUTEX(ucma_quotas_mutex);

/*
 * Returns the user that @cred counts as. All uids of a user namespace count as the
 * ordinary user who made it, who could otherwise multiply the limits.
 */
static kuid_t ucma_quota_uid(const struct cred *cred)
{
	kuid_t uid = cred->euid;

	for (const struct user_namespace *ns = cred->user_ns; ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

/* Returns a reference to the counts of @cred's user, or NULL if there is no memory. */
struct ucma_quota *ucma_quota_of(const struct cred *cred)
{
	kuid_t uid = ucma_quota_uid(cred);
	struct ucma_quota *quota;

	guard(mutex)(&ucma_quotas_mutex);
	hash_for_each_possible(ucma_quotas, quota, node, __kuid_val(uid))
		if (uid_eq(quota->uid, uid))
			return ucma_quota_hold(quota);

	/* The record is not charged: it serves all of a user's cgroups, and the mutex is global. */
	quota = kzalloc(sizeof(*quota), GFP_KERNEL);
	if (!quota)
		return NULL;
	kref_init(&quota->ref);
	quota->uid = uid;
	hash_add(ucma_quotas, &quota->node, __kuid_val(uid));
	return quota;
}

struct ucma_quota *ucma_quota_hold(struct ucma_quota *quota)
{
	kref_get(&quota->ref);
	return quota;
}

static void ucma_quota_free(struct kref *ref)
{
	struct ucma_quota *quota = container_of(ref, struct ucma_quota, ref);

	hash_del(&quota->node);
	mutex_unlock(&ucma_quotas_mutex);
	for (int kind = 0; kind < CMA_NR_USER_LIMITS; kind++)
		WARN_ON_ONCE(atomic_read(&quota->used[kind]));
	kfree(quota);
}

void ucma_quota_put(struct ucma_quota *quota)
{
	kref_put_mutex(&quota->ref, ucma_quota_free, &ucma_quotas_mutex);
}

bool ucma_quota_is_full(const struct ucma_quota *quota, enum cma_user_limit kind)
{
	return atomic_read(&quota->used[kind]) >= READ_ONCE(ucma_limits[kind]);
}

/* Counts one more object of @kind, even beyond the limit. */
void ucma_quota_add(struct ucma_quota *quota, enum cma_user_limit kind)
{
	atomic_inc(&quota->used[kind]);
}

/* Counts one more object of @kind, and returns true, if the limit allows it. */
bool ucma_quota_take(struct ucma_quota *quota, enum cma_user_limit kind)
{
	if (atomic_inc_return(&quota->used[kind]) <= READ_ONCE(ucma_limits[kind]))
		return true;
	ucma_quota_release(quota, kind);
	return false;
}

void ucma_quota_release(struct ucma_quota *quota, enum cma_user_limit kind)
{
	atomic_dec(&quota->used[kind]);
}

/* Records that the limit of @kind was met, on @cm_id if there is one. Returns -EDQUOT. */
int ucma_quota_refuse(struct rdma_cm_id *cm_id, enum cma_user_limit kind)
{
	return cma_user_over_limit(cm_id, kind, READ_ONCE(ucma_limits[kind]));
}
