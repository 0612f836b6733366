// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An id's hold on a QP. A provider ties whatever QP it is told of to the new
 * connection, even one that has a connection, and we fail that QP in the end.
 */

#include <linux/cred.h>
#include <linux/rhashtable.h>
#include <linux/sched/signal.h>

#include "endpoint.h"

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
	if (entry->user && entry->task &&
	    (same_thread_group(entry->task, current) ||
	     uid_eq(task_cred_xxx(entry->task, euid), current_euid())))
		return true;
	return capable(CAP_NET_ADMIN);
}

/* iw_get_qp() takes no reference, but a destroy waits for the resource entry. */
static struct ib_qp *iwcm_qp_find(struct iwcm_ep *ep, u32 qpn)
{
	struct ib_device *device = ep->id.device;
	struct rdma_restrack_entry *entry;
	struct ib_qp *qp;

	entry = rdma_restrack_get_byid(device, RDMA_RESTRACK_QP, qpn);
	if (IS_ERR(entry))
		return ERR_PTR(-EINVAL);
	if (ep->scope.for_user && !iwcm_qp_is_callers(entry))
		qp = ERR_PTR(-EBUSY);
	else
		qp = device->ops.iw_get_qp(device, qpn) ?: ERR_PTR(-EINVAL);
	if (!IS_ERR(qp))
		device->ops.iw_add_ref(qp);
	rdma_restrack_put(entry);
	return qp;
}

/* For the running call. -EBUSY if the QP is another user's, or another id's. */
int iwcm_qp_hold(struct iwcm_ep *ep, u32 qpn)
{
	struct ib_qp *qp = iwcm_qp_find(ep, qpn);
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ep->hold.qp = qp;
	err = rhashtable_lookup_insert_fast(&iwcm_holds, &ep->hold.node, iwcm_holds_params);
	if (!err)
		return 0;
	qp->device->ops.iw_rem_ref(qp);
	return err == -EEXIST ? -EBUSY : -ENOMEM;
}

void iwcm_qp_release(struct iwcm_ep *ep)
{
	struct ib_qp *qp = ep->hold.qp;

	rhashtable_remove_fast(&iwcm_holds, &ep->hold.node, iwcm_holds_params);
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
