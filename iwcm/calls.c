// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that a client makes on an id, and that go down to the provider. */

#include <linux/export.h>

#include "id.h"
#include "port.h"
#include <hawser/iw_quirks.h>

/* Of several callers only one gets past here; destroy then waits for it. */
static int iwcm_call_begin(struct iwcm_id *iwid, enum iwcm_state from,
			   enum iwcm_state to)
{
	int err = -EINVAL;

	spin_lock_irq(&iwid->lock);
	if (iwid->state == from && !iwid->in_call && !iwid->dying) {
		iwid->state = to;
		iwid->in_call = true;
		err = 0;
	}
	spin_unlock_irq(&iwid->lock);
	return err;
}

/* Forget what the provider reported during a call that it then failed. */
static void iwcm_call_undo(struct iwcm_id *iwid, enum iwcm_state state)
{
	spin_lock_irq(&iwid->lock);
	iwid->state = state;
	iwid->progress = (struct iwcm_progress){};
	spin_unlock_irq(&iwid->lock);
}

/* Let events flow again. The id may be gone as soon as this returns. */
static void iwcm_call_end(struct iwcm_id *iwid, struct ib_qp *qp)
{
	spin_lock_irq(&iwid->lock);
	iwid->qp = qp;
	iwid->in_call = false;
	iwcm_events_kick(iwid);
	spin_unlock_irq(&iwid->lock);
}

int iw_cm_listen(struct iw_cm_id *cm_id, int backlog)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	int err;

	err = iwcm_call_begin(iwid, IWCM_FRESH, IWCM_LISTENING);
	if (err)
		return err;

	if (backlog <= 0)
		backlog = iwcm_default_backlog(iwid->scope.net);
	spin_lock_irq(&iwid->lock);
	iwid->backlog = backlog;
	iwid->room = backlog;
	spin_unlock_irq(&iwid->lock);

	err = iwcm_port_claim(iwid, true);
	if (!err)
		err = iwcm_downcall_listen(iwid, backlog);
	if (err) {
		iwcm_call_undo(iwid, IWCM_FRESH);
		iwcm_id_reject_requests(iwid);
		iwcm_port_release(iwid);
	}
	iwcm_call_end(iwid, NULL);
	return err;
}
EXPORT_SYMBOL(iw_cm_listen);

static int iwcm_call_dial(struct iwcm_id *iwid, struct iw_cm_conn_param *param)
{
	int err = iwcm_port_claim(iwid, false);

	if (err)
		return err;
	err = iwcm_downcall_connect(iwid, param);
	if (iwcm_port_leave_to_tcp(iwid, err))
		err = iwcm_downcall_connect(iwid, param);
	if (iwcm_port_leave_lo(iwid, err))
		err = iwcm_downcall_connect(iwid, param);
	return err;
}

int iw_cm_connect(struct iw_cm_id *cm_id, struct iw_cm_conn_param *iw_param)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	int err;

	err = iwcm_call_begin(iwid, IWCM_FRESH, IWCM_PENDING);
	if (err)
		return err;
	err = iwcm_qp_hold(iwid, iw_param->qpn);
	if (err)
		goto undo;
	err = iwcm_call_dial(iwid, iw_param);
	if (err)
		goto release;
	iwcm_call_end(iwid, iwid->hold.qp);
	return 0;

release:
	iwcm_quirk_endpoint_freed(&iwid->id);
	iwcm_port_release(iwid);
	iwcm_qp_release(iwid);
undo:
	iwcm_call_undo(iwid, IWCM_FRESH);
	iwcm_call_end(iwid, NULL);
	return err;
}
EXPORT_SYMBOL(iw_cm_connect);

int iw_cm_accept(struct iw_cm_id *cm_id, struct iw_cm_conn_param *iw_param)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	int err;

	if (!iw_param)
		return -EINVAL;
	err = iwcm_call_begin(iwid, IWCM_OFFERED, IWCM_PENDING);
	if (err)
		return err;
	err = iwcm_qp_hold(iwid, iw_param->qpn);
	if (err) {
		iwcm_call_undo(iwid, IWCM_OFFERED);
		goto end;
	}
	err = cm_id->device->ops.iw_accept(cm_id, iw_param);
	if (err) {
		/* Even a failed accept uses up the provider's request. */
		iwcm_call_undo(iwid, IWCM_OVER);
		iwcm_quirk_endpoint_freed(&iwid->id);
		iwcm_qp_release(iwid);
	}
end:
	iwcm_call_end(iwid, err ? NULL : iwid->hold.qp);
	return err;
}
EXPORT_SYMBOL(iw_cm_accept);

int iw_cm_reject(struct iw_cm_id *cm_id, const void *private_data,
		 u8 private_data_len)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	int err;

	err = iwcm_call_begin(iwid, IWCM_OFFERED, IWCM_OVER);
	if (err)
		return err;

	err = cm_id->device->ops.iw_reject(cm_id, private_data,
					   private_data_len);
	iwcm_quirk_endpoint_freed(&iwid->id);
	iwcm_call_end(iwid, NULL);
	return err;
}
EXPORT_SYMBOL(iw_cm_reject);

int iw_cm_disconnect(struct iw_cm_id *cm_id, int abrupt)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	bool at_once = false;
	int err = 0;

	spin_lock_irq(&iwid->lock);
	if (iwid->state == IWCM_LISTENING) {
		err = -EINVAL;
	} else if (iwid->state == IWCM_PENDING || iwid->state == IWCM_OPEN ||
		   (iwid->state == IWCM_FRESH && iwid->scope.connecting)) {
		iwid->progress.close_wanted = true;
		if (abrupt)
			iwid->progress.close_abruptly = true;
		at_once = iwid->state == IWCM_OPEN;
	}
	/* A handler that returns an error may destroy the id meanwhile. */
	if (at_once)
		refcount_inc(&iwid->refs);
	spin_unlock_irq(&iwid->lock);

	if (at_once) {
		iwcm_id_settle_qp(iwid);
		iwcm_id_put(iwid);
	}
	return err;
}
EXPORT_SYMBOL(iw_cm_disconnect);

int iw_cm_init_qp_attr(struct iw_cm_id *cm_id, struct ib_qp_attr *qp_attr,
		       int *qp_attr_mask)
{
	enum ib_qp_state wanted = qp_attr->qp_state;

	if (READ_ONCE(iwcm_id_of(cm_id)->state) == IWCM_LISTENING)
		return -EINVAL;

	if (wanted == IB_QPS_RTS) {
		/* The provider takes this step itself, during set-up. */
		*qp_attr_mask = 0;
		return 0;
	}
	if (wanted != IB_QPS_INIT && wanted != IB_QPS_RTR)
		return -EINVAL;

	qp_attr->qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	*qp_attr_mask = IB_QP_ACCESS_FLAGS | IB_QP_STATE;
	return 0;
}
EXPORT_SYMBOL(iw_cm_init_qp_attr);

const char *__attribute_const__ iwcm_reject_msg(int reason)
{
	switch (reason) {
	case -ECONNREFUSED:
		return "refused by remote application";
	case -ECONNRESET:
		return "reset by remote host";
	case -ETIMEDOUT:
		return "setup timeout";
	default:
		return "unrecognized reason";
	}
}
EXPORT_SYMBOL(iwcm_reject_msg);
