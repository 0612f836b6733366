// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An id's hold on a QP. A provider ties whatever QP it is told of to the new
 * connection, even one that has a connection, and we fail that QP in the end.
 */

#include <linux/cred.h>
#include <linux/rhashtable.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "id.h"

/* Never read without a bucket's lock, so an id needs no grace period. */
static const struct rhashtable_params iwcm_holds_params = {
	.head_offset = offsetof(struct iwcm_hold, node),
	.key_offset = offsetof(struct iwcm_hold, qp),
	.key_len = sizeof(struct ib_qp *),
	.min_size = 256,	/* or each burst of connections resizes it */
	.automatic_shrinking = true,
};

static struct rhashtable iwcm_holds;

static bool iwcm_qp_is_callers(const struct rdma_restrack_entry *entry)
{
	return entry->user && entry->task &&
	       (same_thread_group(entry->task, current) ||
		uid_eq(task_cred_xxx(entry->task, euid), current_euid()));
}

static bool iwcm_qp_may_name_any(const struct iwcm_id *iwid)
{
	return !iwid->scope.for_user || capable(CAP_NET_ADMIN);
}

/*
 * iw_get_qp() takes no reference, but a destroy waits for the resource entry.
 * NULL if the QP has none. One that is found may be of the number's last QP.
 */
static struct ib_qp *iwcm_qp_get_tracked(struct iwcm_id *iwid, u32 qpn)
{
	struct ib_device *device = iwid->id.device;
	struct rdma_restrack_entry *entry;
	struct ib_qp *qp;

	entry = rdma_restrack_get_byid(device, RDMA_RESTRACK_QP, qpn);
	if (IS_ERR(entry))
		return NULL;
	qp = container_of(entry, struct ib_qp, res);
	if (!iwcm_qp_is_callers(entry) && !iwcm_qp_may_name_any(iwid))
		qp = ERR_PTR(-EBUSY);
	else if (device->ops.iw_get_qp(device, qpn) != qp)
		qp = NULL;
	else
		device->ops.iw_add_ref(qp);
	rdma_restrack_put(entry);
	return qp;
}

/*
 * ib_core gives a QP no entry if it took over its number from one that was
 * still being destroyed. Only the caller can then keep it from being freed.
 */
static struct ib_qp *iwcm_qp_get_untracked(struct iwcm_id *iwid, u32 qpn)
{
	struct ib_device *device = iwid->id.device;
	struct ib_qp *qp;
	u8 had_entry;

	if (!iwcm_qp_may_name_any(iwid))
		return ERR_PTR(-EINVAL);

	/* A QP that has lost its entry is on its way out, or already freed. */
	qp = device->ops.iw_get_qp(device, qpn);
	if (!qp || get_kernel_nofault(had_entry, (u8 *)&qp->res.valid) || had_entry ||
	    device->ops.iw_get_qp(device, qpn) != qp)
		return ERR_PTR(-EINVAL);
	device->ops.iw_add_ref(qp);
	return qp;
}

/* For the running call. -EBUSY if the QP is another user's, or another id's. */
int iwcm_qp_hold(struct iwcm_id *iwid, u32 qpn)
{
	struct ib_qp *qp = iwcm_qp_get_tracked(iwid, qpn) ?: iwcm_qp_get_untracked(iwid, qpn);
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	iwid->hold.qp = qp;
	err = rhashtable_lookup_insert_fast(&iwcm_holds, &iwid->hold.node, iwcm_holds_params);
	if (!err)
		return 0;
	qp->device->ops.iw_rem_ref(qp);
	return err == -EEXIST ? -EBUSY : -ENOMEM;
}

void iwcm_qp_release(struct iwcm_id *iwid)
{
	struct ib_qp *qp = iwid->hold.qp;

	rhashtable_remove_fast(&iwcm_holds, &iwid->hold.node, iwcm_holds_params);
	qp->device->ops.iw_rem_ref(qp);
}

int __init iwcm_qp_init(void)
{
	return rhashtable_init(&iwcm_holds, &iwcm_holds_params);
}

void iwcm_qp_exit(void)
{
	WARN_ON(atomic_read(&iwcm_holds.nelems));
	rhashtable_destroy(&iwcm_holds);
}
