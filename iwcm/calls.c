// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that a client makes on an id, and that go down to the provider. */

#include <linux/export.h>

#include <hawser/memcg.h>

#include "id.h"
#include "port.h"

/* Admits one call at a time. iw_destroy_cm_id() then waits until iwcm_call_end(). */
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

/* A call that fails has no event, so forget what the provider reported during it. */
static void iwcm_call_undo(struct iwcm_id *iwid, enum iwcm_state state)
{
	spin_lock_irq(&iwid->lock);
	iwid->state = state;
	iwid->progress = (struct iwcm_progress){};
	spin_unlock_irq(&iwid->lock);
}

/* Lets events be delivered again. A handler may destroy the id as soon as this returns. */
static void iwcm_call_end(struct iwcm_id *iwid, struct ib_qp *qp)
{
	spin_lock_irq(&iwid->lock);
	iwid->qp = qp;
	iwid->in_call = false;
	iwcm_events_kick(iwid);
	spin_unlock_irq(&iwid->lock);
}

/**
 * iw_cm_listen() - take requests on an id's local address
 * @cm_id: a new id
 * @backlog: how many requests may await the handler; net.iw_cm.default_backlog
 *	if it is not positive
 *
 * Return: 0; -EINVAL if the id is not new; -EAFNOSUPPORT if its address is not IP;
 * -EXDEV if the device has no interface in its namespace; -EADDRINUSE if TCP has
 * the port; -ENOMEM; -EINTR; or the provider's error. The id is then new again.
 */
int iw_cm_listen(struct iw_cm_id *cm_id, int backlog)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	struct mem_cgroup *memcg;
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

	/*
	 * Creating a socket can sleep for its cgroup. The thread that adds a device
	 * opens every wildcard listener on it, and must not wait for one of them.
	 */
	memcg = hawser_memcg_suspend();
	err = iwcm_port_claim(iwid, true);
	if (!err)
		err = iwcm_downcall_listen(iwid, backlog);
	set_active_memcg(memcg);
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

/*
 * After a disconnect that came just before the connect, the client may already be
 * draining the QP. irdma and qedr must not be given a QP in the error state.
 */
static bool iwcm_call_is_cancelled(struct iwcm_id *iwid)
{
	bool close_wanted;

	spin_lock_irq(&iwid->lock);
	close_wanted = iwid->progress.close_wanted;
	spin_unlock_irq(&iwid->lock);
	return close_wanted && iwcm_quirk_cannot_abort_setup(iwid->id.device);
}

/**
 * iw_cm_connect() - connect a QP to an id's remote address
 * @cm_id: a new id
 * @iw_param: the QP's number, the read limits and the private data
 *
 * On success exactly one CONNECT_REPLY follows. On failure no event does, and the
 * call may be repeated.
 *
 * Return: 0; -EINVAL if the id is not new or there is no such QP; -EBUSY if the QP
 * is another user's or another id's; -ECONNABORTED if a disconnect has overtaken
 * the call on irdma or qedr; -ETIMEDOUT at the deadline of its scope; otherwise as
 * iw_cm_listen().
 */
int iw_cm_connect(struct iw_cm_id *cm_id, struct iw_cm_conn_param *iw_param)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);
	int err;

	err = iwcm_call_begin(iwid, IWCM_FRESH, IWCM_PENDING);
	if (err)
		return err;
	err = iwcm_call_is_cancelled(iwid) ? -ECONNABORTED : iwcm_qp_hold(iwid, iw_param->qpn);
	if (err)
		goto undo;
	err = iwcm_call_dial(iwid, iw_param);
	if (err)
		goto release;
	iwcm_call_end(iwid, iwid->hold.qp);
	return 0;

release:
	iwcm_quirk_forget_provider_data(&iwid->id);
	iwcm_port_release(iwid);
	iwcm_qp_release(iwid);
undo:
	iwcm_call_undo(iwid, IWCM_FRESH);
	iwcm_call_end(iwid, NULL);
	return err;
}
EXPORT_SYMBOL(iw_cm_connect);

/**
 * iw_cm_accept() - accept a request with a QP
 * @cm_id: the id that came with CONNECT_REQUEST
 * @iw_param: the QP's number, the read limits and the private data
 *
 * On success ESTABLISHED follows, or CLOSE alone if the connection is lost first.
 *
 * Return: 0; -EINVAL if the request has had its answer, @iw_param is NULL or there
 * is no such QP; -EBUSY if the QP is another user's or another id's; -ENOMEM; or
 * the provider's error. Only the last uses up the request.
 */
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
		iwcm_quirk_forget_provider_data(&iwid->id);
		iwcm_qp_release(iwid);
	}
end:
	iwcm_call_end(iwid, err ? NULL : iwid->hold.qp);
	return err;
}
EXPORT_SYMBOL(iw_cm_accept);

/**
 * iw_cm_reject() - refuse a request
 * @cm_id: the id that came with CONNECT_REQUEST
 * @private_data: for the peer
 * @private_data_len: its length in bytes
 *
 * Return: 0; -EINVAL unless the id is an unanswered request; or the provider's
 * error, which uses up the request all the same.
 */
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
	iwcm_quirk_forget_provider_data(&iwid->id);
	iwcm_call_end(iwid, NULL);
	return err;
}
EXPORT_SYMBOL(iw_cm_reject);

/**
 * iwcm_disconnect_begin() - the part of iw_cm_disconnect() that never waits for the peer
 * @cm_id: the id
 * @abrupt: reset the connection, instead of closing it in order
 *
 * Return: 0; -EINVAL for a listener; or -EINPROGRESS, after which the caller must
 * call iwcm_disconnect_finish(). The id stays allocated for that, even if it is
 * destroyed meanwhile.
 */
int iwcm_disconnect_begin(struct iw_cm_id *cm_id, bool abrupt)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);

	scoped_guard(spinlock_irq, &iwid->lock) {
		if (iwid->state == IWCM_LISTENING)
			return -EINVAL;
		if (iwid->state != IWCM_PENDING && iwid->state != IWCM_OPEN &&
		    !(iwid->state == IWCM_FRESH && iwid->scope.connecting))
			return 0;

		iwid->progress.close_wanted = true;
		iwid->progress.close_abruptly |= abrupt;
		if (iwid->state != IWCM_OPEN && !iwcm_id_must_await_result(iwid))
			return 0;

		/* A handler that returns an error may destroy the id once we unlock. */
		refcount_inc(&iwid->refs);
		if (iwcm_id_must_await_result(iwid))
			return -EINPROGRESS;
	}
	iwcm_qp_settle(iwid);
	iwcm_id_put(iwid);
	return 0;
}
EXPORT_SYMBOL_NS_GPL(iwcm_disconnect_begin, HAWSER_IWCM);

/**
 * iwcm_disconnect_finish() - wait until the caller may safely drain the id's QP
 * @cm_id: an id for which iwcm_disconnect_begin() has returned -EINPROGRESS
 * @wait: false if the caller drains no QP; the close then follows the result by itself
 *
 * Context: Sleeps until the provider has the result of the connect or accept,
 * which a silent peer can delay until the provider's timeout. It does not wait
 * for any handler.
 */
void iwcm_disconnect_finish(struct iw_cm_id *cm_id, bool wait)
{
	struct iwcm_id *iwid = iwcm_id_of(cm_id);

	if (wait) {
		spin_lock_irq(&iwid->lock);
		wait_event_lock_irq(iwid->changed, !iwcm_id_must_await_result(iwid), iwid->lock);
		spin_unlock_irq(&iwid->lock);
		iwcm_qp_settle(iwid);
	}
	iwcm_id_put(iwid);
}
EXPORT_SYMBOL_NS_GPL(iwcm_disconnect_finish, HAWSER_IWCM);

/**
 * iw_cm_disconnect() - close an id's connection
 * @cm_id: the id
 * @abrupt: reset the connection, instead of closing it in order
 *
 * CLOSE follows. During a connect or accept the close is put off until the result,
 * which is still delivered. The call does nothing if there is no connection.
 *
 * Context: Waits for that result on irdma and qedr, but on no other device.
 * Return: 0, or -EINVAL for a listener.
 */
int iw_cm_disconnect(struct iw_cm_id *cm_id, int abrupt)
{
	int err = iwcm_disconnect_begin(cm_id, abrupt);

	if (err != -EINPROGRESS)
		return err;
	iwcm_disconnect_finish(cm_id, true);
	return 0;
}
EXPORT_SYMBOL(iw_cm_disconnect);

/**
 * iw_cm_init_qp_attr() - get the attributes for a move of the id's QP
 * @cm_id: the id
 * @qp_attr: its qp_state names the move, and its other fields are filled in
 * @qp_attr_mask: is set to the mask for ib_modify_qp()
 *
 * Return: 0, or -EINVAL for a listener or a state other than INIT, RTR and RTS.
 */
int iw_cm_init_qp_attr(struct iw_cm_id *cm_id, struct ib_qp_attr *qp_attr,
		       int *qp_attr_mask)
{
	enum ib_qp_state wanted = qp_attr->qp_state;

	if (READ_ONCE(iwcm_id_of(cm_id)->state) == IWCM_LISTENING)
		return -EINVAL;

	if (wanted == IB_QPS_RTS) {
		/* The provider moves the QP to RTS itself, during the connect or accept. */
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

/**
 * iwcm_reject_msg() - describe why a connect was turned down
 * @reason: the status of the CONNECT_REPLY
 *
 * Return: a constant string, never NULL.
 */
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
