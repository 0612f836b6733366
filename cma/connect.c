// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connect, accept, reject and disconnect, and what the peer makes of them. */
#include <linux/export.h>
#include <rdma/ib_cm.h>

#include "connect.h"
#include "explain.h"
#include "mailbox.h"
#include "options.h"
#include "port_space.h"

/* The handler mutex keeps events, device removal and destruction away. */
void cma_downcall_begin(struct cma_endpoint *ep)
{
	lockdep_assert_held(&container_of(ep, struct cma_id, ep)->handler_mutex);
	mutex_unlock(&container_of(ep, struct cma_id, ep)->state_mutex);
}

void cma_downcall_end(struct cma_endpoint *ep)
{
	mutex_lock(&container_of(ep, struct cma_id, ep)->state_mutex);
	container_of(ep, struct cma_id, ep)->explained = false;
}

/* The id's own QP, if it has one, overrides what the consumer says of a QP. */
static struct rdma_conn_param connect_param(struct cma_id *id,
					    const struct rdma_conn_param *given)
{
	struct rdma_conn_param param = *given;
	struct ib_qp *qp = id->ep.id.qp;

	if (qp) {
		param.qp_num = qp->qp_num;
		param.srq = !!qp->srq;
	}
	if (!param.private_data)
		param.private_data_len = 0;
	return param;
}

static int connect_start(struct cma_id *id, const struct rdma_conn_param *given,
			 const struct rdma_ucm_ece *ece)
{
	struct rdma_conn_param param;
	int err;

	guard(cma_id)(id);
	if (id->state != CMA_ROUTE_KNOWN)
		return cma_wrong_state(id, "rdma_connect");
	if (!given)
		return cma_bad_argument(id, -EINVAL, "rdma_connect");

	param = connect_param(id, given);
	cma_options_fix_timeouts(id);
	WRITE_ONCE(id->ep.restrack.qpn, param.qp_num);
	cma_id_move(id, CMA_CONNECTING);
	err = id->ep.transport->connect(&id->ep, &param, ece, &(struct cma_cause){});
	if (err) {
		cma_explain_send(id, err, "rdma_connect", HAWSER_OPT_MAX_CONNECT_DATA,
				 param.private_data_len);
		id->given_up = false;
		cma_id_move(id, CMA_ROUTE_KNOWN);
	}
	return err;
}

int rdma_connect_locked(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	lockdep_assert_held(&cma_id_of(id)->handler_mutex);
	return connect_start(cma_id_of(id), conn_param, &(struct rdma_ucm_ece){});
}
EXPORT_SYMBOL(rdma_connect_locked);

int rdma_connect_ece(struct rdma_cm_id *id, struct rdma_conn_param *conn_param,
		     struct rdma_ucm_ece *ece)
{
	int err;

	rdma_lock_handler(id);
	err = connect_start(cma_id_of(id), conn_param, ece);
	rdma_unlock_handler(id);
	return err;
}
EXPORT_SYMBOL(rdma_connect_ece);

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	return rdma_connect_ece(id, conn_param, &(struct rdma_ucm_ece){});
}
EXPORT_SYMBOL(rdma_connect);

/* As if by rdma_reject(), whose reasons are InfiniBand's on every transport. */
static void connect_refuse(struct cma_id *id)
{
	id->ep.transport->reject(&id->ep, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
}

/* An answer that could not be given is final, and the peer is told. */
static void connect_abort(struct cma_id *id)
{
	cma_qp_to_error(&id->ep, &(struct cma_cause){});
	connect_refuse(id);
	cma_id_move(id, CMA_FAILED);
}

static int connect_confirm(struct cma_id *id)
{
	int err = id->ep.transport->confirm(&id->ep, &(struct cma_cause){});

	if (err) {
		cma_explain_errno(id, err, "rdma_accept");
		connect_abort(id);
		return err;
	}
	cma_id_move(id, CMA_CONNECTED);
	return 0;
}

int rdma_accept_ece(struct rdma_cm_id *cm_id, struct rdma_conn_param *conn_param,
		    struct rdma_ucm_ece *ece)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct rdma_conn_param param = {};
	int err;

	lockdep_assert_held(&id->handler_mutex);
	guard(cma_id)(id);

	if (id->state == CMA_RESPONDED && !conn_param)
		return connect_confirm(id);
	if (id->state != CMA_REQUESTED)
		return cma_wrong_state(id, "rdma_accept");

	param = connect_param(id, conn_param ?: &param);
	WRITE_ONCE(id->ep.restrack.qpn, param.qp_num);
	cma_id_move(id, CMA_ACCEPTING);
	err = id->ep.transport->accept(&id->ep, conn_param ? &param : NULL, ece,
				       &(struct cma_cause){});
	if (err) {
		if (err == -EINVAL && !conn_param)
			cma_bad_argument(id, err, "rdma_accept");
		cma_explain_send(id, err, "rdma_accept", HAWSER_OPT_MAX_ACCEPT_DATA,
				 param.private_data_len);
		connect_abort(id);
		return err;
	}

	/* Datagram service has no confirmation to wait for. */
	if (cm_id->qp_type == IB_QPT_UD)
		cma_id_move(id, CMA_CONNECTED);
	return 0;
}
EXPORT_SYMBOL(rdma_accept_ece);

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	return rdma_accept_ece(id, conn_param, &(struct rdma_ucm_ece){});
}
EXPORT_SYMBOL(rdma_accept);

int rdma_reject(struct rdma_cm_id *cm_id, const void *private_data,
		u8 private_data_len, u8 reason)
{
	u8 len = private_data ? private_data_len : 0;
	struct cma_id *id = cma_id_of(cm_id);
	int err;

	guard(cma_id)(id);
	/* Not once accepted: ib_cm would go on resending the reply for a minute. */
	if (id->state != CMA_REQUESTED && id->state != CMA_RESPONDED)
		return cma_wrong_state(id, __func__);

	err = id->ep.transport->reject(&id->ep, private_data, len, reason);
	if (err)
		return cma_explain_send(id, err, __func__, HAWSER_OPT_MAX_REJECT_DATA, len);

	cma_fail(id, CMA_CAUSE(OWNER_REJECTED, -ECONNREFUSED));
	cma_id_move(id, CMA_FAILED);
	return 0;
}
EXPORT_SYMBOL(rdma_reject);

/* The state follows when the transport reports DISCONNECTED. */
int rdma_disconnect(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = cma_id_of(cm_id);
	int err;

	guard(cma_id)(id);
	/* Consumers do this while they clean up, so it must not hide the first reason. */
	if (!id->ep.lower && !(id->state == CMA_LISTENING && id->dev))
		return id->reason ? -EINVAL : cma_wrong_state(id, __func__);

	err = id->ep.transport->disconnect(&id->ep, &(struct cma_cause){});
	if (err)
		return cma_explain_errno(id, err, __func__);

	if (id->state == CMA_CONNECTED)
		WRITE_ONCE(id->hung_up, true);
	else if (id->state == CMA_CONNECTING)
		id->given_up = true;
	return 0;
}
EXPORT_SYMBOL(rdma_disconnect);

/* Ends the connection of somebody else's id, if it has one. Both sides hear of it. */
bool cma_connect_kill(struct cma_id *id, const struct cma_owner *killer)
{
	guard(cma_id)(id);
	if (id->state != CMA_CONNECTED || id->hung_up || id->ep.id.qp_type == IB_QPT_UD ||
	    id->ep.transport->kill(&id->ep))
		return false;

	WRITE_ONCE(id->hung_up, true);
	cma_fail(id, CMA_CAUSE(KILLED, -ECONNABORTED, .holder = killer));
	cma_post_end(&id->ep, RDMA_CM_EVENT_DISCONNECTED, 0);
	return true;
}

int rdma_notify(struct rdma_cm_id *cm_id, enum ib_event_type event)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_endpoint *ep = &id->ep;
	unsigned long flags;
	int err = -EINVAL;

	/* For the same reason as in cma_id_lock(). */
	cma_id_get(id);
	spin_lock_irqsave(&id->atomic_lock, flags);
	if (ep->lower)
		err = ep->transport->notify ? ep->transport->notify(ep, event) : 0;
	spin_unlock_irqrestore(&id->atomic_lock, flags);
	cma_id_put(id);
	return err;
}
EXPORT_SYMBOL(rdma_notify);

/* Applies an event to the id, and says whether the consumer is to hear it. */
static bool connect_apply(struct cma_id *id, struct rdma_cm_event *event)
{
	enum cma_state next;

	/* xprtrdma frees its context straight after the QP, and only then the id. */
	if (id->given_up && id->qp_state == CMA_QP_DESTROYED && id->state == CMA_CONNECTING)
		cma_id_move(id, CMA_FAILED);

	next = cma_state_after(id->state, event->event);
	if (next == CMA_UNEXPECTED) {
		/* The peer has accepted a request that we have given up on. */
		if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE && id->state == CMA_FAILED)
			connect_refuse(id);
		return false;
	}
	if (event->status || next == CMA_FAILED)
		cma_explain_event(id, event);

	/*
	 * A consumer that has disconnected, or given up before accepting, may
	 * have freed its QP without telling us. svcrdma does.
	 */
	if (event->event == RDMA_CM_EVENT_REJECTED && id->qp_state == CMA_QP_IN_USE &&
	    id->state != CMA_REQUESTED && id->ep.transport->reject_fails_qp)
		cma_qp_to_error(&id->ep, &(struct cma_cause){});
	/* A peer can refuse what is established. Kernel consumers survive only a disconnect. */
	if (next == CMA_FAILED && id->state == CMA_CONNECTED && !id->owner.task) {
		*event = (struct rdma_cm_event){ .event = RDMA_CM_EVENT_DISCONNECTED };
		next = CMA_DISCONNECTED;
	}
	if (next != id->state)
		cma_id_move(id, next);

	if (next == CMA_RESPONDED && id->ep.id.qp &&
	    !cma_port_space(id->ep.id.ps)->consumer_confirms) {
		event->status = connect_confirm(id);
		event->event = event->status ? RDMA_CM_EVENT_CONNECT_ERROR :
					       RDMA_CM_EVENT_ESTABLISHED;
	}
	return true;
}

void cma_report(struct cma_endpoint *ep, struct rdma_cm_event *event)
{
	struct cma_id *id = container_of(ep, struct cma_id, ep);

	guard(mutex)(&id->handler_mutex);
	cma_mailbox_drain(id);

	scoped_guard(cma_id, id)
		if (!connect_apply(id, event))
			return;
	cma_deliver(id, event);
}

void cma_post_end(struct cma_endpoint *ep, enum rdma_cm_event_type type,
		  int status)
{
	struct cma_id *id = container_of(ep, struct cma_id, ep);

	if (!kref_get_unless_zero(&id->ref))
		return;

	scoped_guard(spinlock_irqsave, &id->atomic_lock) {
		id->end_event = type;
		id->end_status = status;
	}
	cma_mailbox_post(id, CMA_MAIL_END);
	cma_id_put(id);
}

bool cma_connect_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	scoped_guard(spinlock_irqsave, &id->atomic_lock) {
		event->event = id->end_event;
		event->status = id->end_status;
	}
	return connect_apply(id, event);
}

void cma_post_poll(struct cma_endpoint *ep)
{
	cma_mailbox_post(container_of(ep, struct cma_id, ep), CMA_MAIL_WATCHDOG);
}

bool cma_watchdog_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	return id->ep.transport->poll_event(&id->ep, event) &&
	       connect_apply(id, event);
}
