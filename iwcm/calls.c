// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that a client makes on an id, and that go down to the provider. */

#include <linux/export.h>

#include "endpoint.h"
#include "port.h"
#include <hawser/iw_quirks.h>

/* Of several callers only one gets past here; destroy then waits for it. */
static int iwcm_call_begin(struct iwcm_ep *ep, enum iwcm_phase from,
			   enum iwcm_phase to)
{
	int err = -EINVAL;

	spin_lock_irq(&ep->lock);
	if (ep->phase == from && !ep->in_call && !ep->dying) {
		ep->phase = to;
		ep->in_call = true;
		err = 0;
	}
	spin_unlock_irq(&ep->lock);
	return err;
}

/* Forget what the provider reported during a call that it then failed. */
static void iwcm_call_undo(struct iwcm_ep *ep, enum iwcm_phase phase)
{
	spin_lock_irq(&ep->lock);
	ep->phase = phase;
	ep->progress = (struct iwcm_progress){};
	spin_unlock_irq(&ep->lock);
}

/* Let events flow again. The id may be gone as soon as this returns. */
static void iwcm_call_end(struct iwcm_ep *ep, struct ib_qp *qp)
{
	spin_lock_irq(&ep->lock);
	ep->qp = qp;
	ep->in_call = false;
	iwcm_events_kick(ep);
	spin_unlock_irq(&ep->lock);
}

int iw_cm_listen(struct iw_cm_id *cm_id, int backlog)
{
	struct iwcm_ep *ep = iwcm_ep_of(cm_id);
	int err;

	err = iwcm_call_begin(ep, IWCM_FRESH, IWCM_LISTENING);
	if (err)
		return err;

	if (backlog <= 0)
		backlog = iwcm_default_backlog(ep->scope.net);
	spin_lock_irq(&ep->lock);
	ep->backlog = backlog;
	ep->room = backlog;
	spin_unlock_irq(&ep->lock);

	err = iwcm_port_claim(ep, true);
	if (!err)
		err = iwcm_netns_listen(ep, backlog);
	if (err) {
		iwcm_call_undo(ep, IWCM_FRESH);
		iwcm_ep_refuse_requests(ep);
		iwcm_port_release(ep);
	}
	iwcm_call_end(ep, NULL);
	return err;
}
EXPORT_SYMBOL(iw_cm_listen);

static int iwcm_call_dial(struct iwcm_ep *ep, struct iw_cm_conn_param *param)
{
	int err = iwcm_port_claim(ep, false);

	if (err)
		return err;
	err = iwcm_netns_connect(ep, param);
	if (iwcm_port_leave_to_tcp(ep, err))
		err = iwcm_netns_connect(ep, param);
	if (iwcm_port_leave_lo(ep, err))
		err = iwcm_netns_connect(ep, param);
	return err;
}

int iw_cm_connect(struct iw_cm_id *cm_id, struct iw_cm_conn_param *iw_param)
{
	struct iwcm_ep *ep = iwcm_ep_of(cm_id);
	int err;

	err = iwcm_call_begin(ep, IWCM_FRESH, IWCM_PENDING);
	if (err)
		return err;
	err = iwcm_qp_hold(ep, iw_param->qpn);
	if (err)
		goto undo;
	err = iwcm_call_dial(ep, iw_param);
	if (err)
		goto release;
	iwcm_call_end(ep, ep->hold.qp);
	return 0;

release:
	iwcm_quirk_endpoint_freed(&ep->id);
	iwcm_port_release(ep);
	iwcm_qp_release(ep);
undo:
	iwcm_call_undo(ep, IWCM_FRESH);
	iwcm_call_end(ep, NULL);
	return err;
}
EXPORT_SYMBOL(iw_cm_connect);

int iw_cm_accept(struct iw_cm_id *cm_id, struct iw_cm_conn_param *iw_param)
{
	struct iwcm_ep *ep = iwcm_ep_of(cm_id);
	int err;

	if (!iw_param)
		return -EINVAL;
	err = iwcm_call_begin(ep, IWCM_OFFERED, IWCM_PENDING);
	if (err)
		return err;
	err = iwcm_qp_hold(ep, iw_param->qpn);
	if (err) {
		iwcm_call_undo(ep, IWCM_OFFERED);
		goto end;
	}
	err = cm_id->device->ops.iw_accept(cm_id, iw_param);
	if (err) {
		/* Even a failed accept uses up the provider's request. */
		iwcm_call_undo(ep, IWCM_OVER);
		iwcm_quirk_endpoint_freed(&ep->id);
		iwcm_qp_release(ep);
	}
end:
	iwcm_call_end(ep, err ? NULL : ep->hold.qp);
	return err;
}
EXPORT_SYMBOL(iw_cm_accept);

int iw_cm_reject(struct iw_cm_id *cm_id, const void *private_data,
		 u8 private_data_len)
{
	struct iwcm_ep *ep = iwcm_ep_of(cm_id);
	int err;

	err = iwcm_call_begin(ep, IWCM_OFFERED, IWCM_OVER);
	if (err)
		return err;

	err = cm_id->device->ops.iw_reject(cm_id, private_data,
					   private_data_len);
	iwcm_quirk_endpoint_freed(&ep->id);
	iwcm_call_end(ep, NULL);
	return err;
}
EXPORT_SYMBOL(iw_cm_reject);

int iw_cm_disconnect(struct iw_cm_id *cm_id, int abrupt)
{
	struct iwcm_ep *ep = iwcm_ep_of(cm_id);
	bool at_once = false;
	int err = 0;

	spin_lock_irq(&ep->lock);
	if (ep->phase == IWCM_LISTENING) {
		err = -EINVAL;
	} else if (ep->phase == IWCM_PENDING || ep->phase == IWCM_OPEN ||
		   (ep->phase == IWCM_FRESH && ep->scope.connecting)) {
		ep->progress.close_wanted = true;
		if (abrupt)
			ep->progress.close_abruptly = true;
		at_once = ep->phase == IWCM_OPEN;
	}
	/* A handler that returns an error may destroy the id meanwhile. */
	if (at_once)
		refcount_inc(&ep->refs);
	spin_unlock_irq(&ep->lock);

	if (at_once) {
		iwcm_ep_settle_qp(ep);
		iwcm_ep_put(ep);
	}
	return err;
}
EXPORT_SYMBOL(iw_cm_disconnect);

int iw_cm_init_qp_attr(struct iw_cm_id *cm_id, struct ib_qp_attr *qp_attr,
		       int *qp_attr_mask)
{
	enum ib_qp_state wanted = qp_attr->qp_state;

	if (READ_ONCE(iwcm_ep_of(cm_id)->phase) == IWCM_LISTENING)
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
