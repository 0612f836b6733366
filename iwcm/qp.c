// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An id's hold on a QP: finding it by number, moving it, and releasing it.
 *
 * A provider ties whatever QP it is told of to the new connection, even one that
 * is in use, and the id later moves that QP to the error state. So an id may take
 * only a QP that belongs to the caller, and that no other id holds.
 */

#include <linux/cred.h>
#include <linux/export.h>
#include <linux/irqflags.h>
#include <linux/rhashtable.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "id.h"

/* The table is never read without a bucket's lock, so freeing an id needs no RCU grace period. */
static const struct rhashtable_params iwcm_holds_params = {
	.head_offset = offsetof(struct iwcm_hold, node),
	.key_offset = offsetof(struct iwcm_hold, qp),
	.key_len = sizeof(struct ib_qp *),
	.min_size = 256,	/* a smaller table is resized by each burst of connections */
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
 * Whether a program's QP is being created or destroyed. ib_uverbs locks its object
 * for writing, by a count of -1, from before the driver's destroy until after the
 * restrack entry has gone. The caller holds that entry.
 */
static bool iwcm_qp_is_write_locked(const struct ib_qp *qp)
{
	/* struct ib_uqp_object is private, but each such object begins with this one. */
	const struct ib_uobject *uobject = (const struct ib_uobject *)qp->uobject;

	return uobject && atomic_read(&uobject->usecnt) == -1;
}

/*
 * Takes a provider's reference to a QP whose restrack entry the caller holds.
 *
 * The entry keeps the QP's memory, but on kernels such as 6.1.176 it does not hold
 * off the driver's destroy, which comes first there. iw_add_ref() cannot fail, so
 * the reference counts only if no destroy has begun by the time that it is taken.
 * A destroy that begins later waits for it.
 *
 * The first test keeps iw_add_ref() from a count of zero, which would warn. With
 * interrupts off, this task cannot be preempted between the two.
 */
static bool iwcm_qp_try_get(struct ib_qp *qp)
{
	unsigned long flags;
	bool alive;

	local_irq_save(flags);
	alive = !iwcm_qp_is_write_locked(qp);
	if (alive)
		qp->device->ops.iw_add_ref(qp);
	local_irq_restore(flags);
	if (!alive)
		return false;

	/* Pairs with the atomic_cmpxchg() by which ib_uverbs locks the object. */
	smp_mb();
	if (!iwcm_qp_is_write_locked(qp))
		return true;
	qp->device->ops.iw_rem_ref(qp);
	return false;
}

/* Returns a QP with a reference, an ERR_PTR(), or NULL if the QP has no restrack entry. */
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
		qp = NULL;	/* the entry is that of an earlier QP with this number */
	else if (!iwcm_qp_try_get(qp))
		qp = ERR_PTR(-EINVAL);
	rdma_restrack_put(entry);
	return qp;
}

/*
 * A workaround: ib_core gives a QP no restrack entry if it took over its number
 * from one that was still being destroyed. Nothing that a module can call keeps
 * such a QP allocated, so only the kernel and CAP_NET_ADMIN may name one by number.
 * They are trusted not to destroy it during the call.
 *
 * A tracked QP that is being destroyed cannot be found in restrack either. Only
 * its res.valid tells it apart, and it may be freed at any moment. So that one byte
 * is read without faulting, and believed only if the driver still has the QP.
 */
static struct ib_qp *iwcm_qp_get_untracked(struct iwcm_id *iwid, u32 qpn)
{
	struct ib_device *device = iwid->id.device;
	struct ib_qp *qp;
	u8 had_entry;

	if (!iwcm_qp_may_name_any(iwid))
		return ERR_PTR(-EINVAL);

	qp = device->ops.iw_get_qp(device, qpn);
	if (!qp || get_kernel_nofault(had_entry, (u8 *)&qp->res.valid) || had_entry ||
	    device->ops.iw_get_qp(device, qpn) != qp)
		return ERR_PTR(-EINVAL);
	device->ops.iw_add_ref(qp);
	return qp;
}

/**
 * iwcm_lend_qp() - hand over the QP of the next connect or accept by pointer
 * @id: an id on which no call is running
 * @qp: a QP that nobody can destroy during this call; or NULL, which must be passed
 *	once the connect or accept has returned
 *
 * The QP is then not looked up by its number, so it does not matter whether ib_core
 * tracks it. ib_destroy_qp() waits for as long as the QP is lent.
 */
void iwcm_lend_qp(struct iw_cm_id *id, struct ib_qp *qp)
{
	struct iwcm_id *iwid = iwcm_id_of(id);

	if (qp)
		id->device->ops.iw_add_ref(qp);
	if (iwid->lent_qp)
		id->device->ops.iw_rem_ref(iwid->lent_qp);
	iwid->lent_qp = qp;
}
EXPORT_SYMBOL_NS_GPL(iwcm_lend_qp, HAWSER_IWCM);

static struct ib_qp *iwcm_qp_get(struct iwcm_id *iwid, u32 qpn)
{
	struct ib_qp *qp = iwid->lent_qp;

	if (!qp || qp->qp_num != qpn)
		return iwcm_qp_get_tracked(iwid, qpn) ?: iwcm_qp_get_untracked(iwid, qpn);
	qp->device->ops.iw_add_ref(qp);
	return qp;
}

/*
 * Takes a QP for the running connect or accept. Returns 0, -EINVAL if there is no
 * such QP, -EBUSY if it is another user's or another id's, or -ENOMEM.
 */
int iwcm_qp_hold(struct iwcm_id *iwid, u32 qpn)
{
	struct ib_qp *qp = iwcm_qp_get(iwid, qpn);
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

/* Undoes iwcm_qp_hold(). The QP may be freed as soon as this returns. */
void iwcm_qp_release(struct iwcm_id *iwid)
{
	struct ib_qp *qp = iwid->hold.qp;

	rhashtable_remove_fast(&iwcm_holds, &iwid->hold.node, iwcm_holds_params);
	qp->device->ops.iw_rem_ref(qp);
}

/*
 * Brings the QP in line with the id: begins a close that was asked for, and releases
 * the QP once the connection is over or the id is being destroyed.
 */
void iwcm_qp_settle(struct iwcm_id *iwid)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool move = false, release = false;
	struct ib_qp *qp;

	mutex_lock(&iwid->mutex);
	spin_lock_irq(&iwid->lock);
	qp = iwid->in_call || iwcm_id_must_await_result(iwid) ? NULL : iwid->qp;
	if (qp && (iwid->dying || iwid->state == IWCM_OVER)) {
		/* A close that is under way needs no move: the provider finishes it. */
		move = iwid->state == IWCM_PENDING || iwid->state == IWCM_OPEN;
		release = true;
		iwid->state = IWCM_OVER;
		iwid->qp = NULL;
	} else if (qp && iwid->state == IWCM_OPEN && iwid->progress.close_wanted) {
		move = true;
		iwid->state = IWCM_CLOSING;
		if (!iwid->progress.close_abruptly && !iwcm_quirk_close_loses_reads(qp))
			attr.qp_state = IB_QPS_SQD;
	}
	spin_unlock_irq(&iwid->lock);

	/* The move's error is ignored: it fails only if the connection is ending anyway. */
	if (move)
		ib_modify_qp(qp, &attr, IB_QP_STATE);
	if (release)
		iwcm_qp_release(iwid);
	mutex_unlock(&iwid->mutex);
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
