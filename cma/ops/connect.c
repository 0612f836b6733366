// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connect, accept, reject and disconnect, and the events with which the peer answers them. */
#include <linux/export.h>
#include <rdma/ib_cm.h>

#include "ops.h"

/**
 * cma_connect_time_left() - ask how long a transport's connect may block
 * @ep: of an id whose handler mutex is held
 *
 * Return: jiffies until the deadline of hawser_connect(), 0 once that has passed,
 * or %MAX_SCHEDULE_TIMEOUT for an ordinary connect.
 */
long cma_connect_time_left(struct cma_endpoint *ep)
{
	struct cma_dial *dial = cma_id_of_endpoint(ep)->dial;

	return dial ? max_t(long, dial->deadline - jiffies, 0) : MAX_SCHEDULE_TIMEOUT;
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

/* Records why a message with @len bytes of private data was not sent. @limit reads their most. */
static int connect_send_failed(struct cma_id *id, const char *call, int err,
			       enum hawser_option limit, u8 len, struct cma_cause *cause)
{
	u32 most;

	if (err == -EINVAL && !cma_option_read(id, limit, &most) && len > most)
		cma_cause_set(cause, DATA_TOO_LONG, err, .call = call, .value = len, .limit = most);
	if (err != -ERESTARTSYS && err != -EINTR) {
		cause->status = cause->status ?: err;
		cma_diagnose_id(id, cause->reason ?: cma_reason_of_errno(id->ep.transport, err),
				cause);
	}
	return cma_fail_call(id, call, err, cause);
}

static int connect_start(struct cma_id *id, const struct rdma_conn_param *given,
			 const struct rdma_ucm_ece *ece)
{
	struct cma_cause cause = {};
	struct rdma_conn_param param;
	int err;

	guard(cma_id)(id);
	if (id->state != CMA_ROUTE_KNOWN)
		return cma_wrong_state(id, "rdma_connect");
	if (!given)
		return cma_bad_argument(id, -EINVAL, "rdma_connect");

	err = cma_rules_admit(id);
	if (err)
		return err;

	param = connect_param(id, given);
	cma_options_fix_timeouts(id);
	WRITE_ONCE(id->ep.restrack.qpn, param.qp_num);
	id->disconnect_called = false;
	cma_id_move(id, CMA_CONNECTING);
	err = id->ep.transport->connect(&id->ep, &param, ece, &cause);
	if (!err)
		return 0;

	/* If hawser_connect() has run out of time, that is the cause, and its event records it. */
	if (cma_connect_time_left(&id->ep))
		connect_send_failed(id, "rdma_connect", err, HAWSER_OPT_MAX_CONNECT_DATA,
				    param.private_data_len, &cause);
	cma_rules_uncount(id);
	cma_id_move(id, CMA_ROUTE_KNOWN);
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

/* Rejects the peer as rdma_reject() would. Its reasons are InfiniBand's on every transport. */
static void connect_refuse(struct cma_id *id)
{
	id->ep.transport->reject(&id->ep, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
}

/*
 * An accept that fails is final: the QP is failed and the peer rejected. The
 * accept's own cause has been recorded, so that of any further error is dropped.
 */
static noinline void connect_abort(struct cma_id *id)
{
	cma_qp_to_error(&id->ep, &(struct cma_cause){});
	connect_refuse(id);
	cma_id_move(id, CMA_FAILED);
}

/* Answers a CONNECT_RESPONSE, which establishes the active side's connection. */
static int connect_confirm(struct cma_id *id)
{
	struct cma_cause cause = {};
	int err = id->ep.transport->confirm(&id->ep, &cause);

	if (err) {
		cma_fail_call(id, "rdma_accept", err, &cause);
		connect_abort(id);
		return err;
	}
	cma_id_move(id, CMA_CONNECTED);
	return 0;
}

/* A consumer that confirms a connection itself gets no ESTABLISHED, but a watcher does. */
static int connect_confirm_for_consumer(struct cma_id *id)
{
	static const struct rdma_cm_event established = { .event = RDMA_CM_EVENT_ESTABLISHED };
	const struct cma_observer *observer = cma_observer_of(cma_id_net(id));
	int err = connect_confirm(id);

	if (observer && !err)
		cma_observe(observer, id, &established);
	return err;
}

int rdma_accept_ece(struct rdma_cm_id *cm_id, struct rdma_conn_param *conn_param,
		    struct rdma_ucm_ece *ece)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct rdma_conn_param param = {};
	struct cma_cause cause = {};
	int err;

	lockdep_assert_held(&id->handler_mutex);
	guard(cma_id)(id);

	if (id->state == CMA_RESPONDED && !conn_param)
		return connect_confirm_for_consumer(id);
	if (id->state != CMA_REQUESTED)
		return cma_wrong_state(id, "rdma_accept");

	param = connect_param(id, conn_param ?: &param);
	WRITE_ONCE(id->ep.restrack.qpn, param.qp_num);
	cma_id_move(id, CMA_ACCEPTING);
	err = id->ep.transport->accept(&id->ep, conn_param ? &param : NULL, ece, &cause);
	if (err) {
		if (err == -EINVAL && !conn_param)
			cma_cause_set(&cause, BAD_ARGUMENT, err);
		connect_send_failed(id, "rdma_accept", err, HAWSER_OPT_MAX_ACCEPT_DATA,
				    param.private_data_len, &cause);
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
	struct cma_cause cause = {};
	int err;

	guard(cma_id)(id);
	/* A reject after an accept is refused: ib_cm would go on repeating the accept's reply. */
	if (id->state != CMA_REQUESTED && id->state != CMA_RESPONDED)
		return cma_wrong_state(id, __func__);

	err = id->ep.transport->reject(&id->ep, private_data, len, reason);
	if (err)
		return connect_send_failed(id, __func__, err, HAWSER_OPT_MAX_REJECT_DATA, len,
					   &cause);

	cma_cause_set(&cause, OWNER_REJECTED, -ECONNREFUSED);
	cma_fail(id, &cause);
	cma_id_move(id, CMA_FAILED);
	return 0;
}
EXPORT_SYMBOL(rdma_reject);

/* The consumer may reconnect at once, long before a silent peer lets the state move on. */
static void connect_mark_ended(struct cma_id *id)
{
	WRITE_ONCE(id->connection_ended, true);
	if (id->ruling)
		cma_rules_end(id);
}

/* Returns -EINPROGRESS if the transport's finish_disconnect must follow. */
static int disconnect_start(struct cma_id *id)
{
	struct cma_cause cause = {};
	int err;

	id->disconnect_called = true;

	/* Consumers disconnect while they clean up after a failure, whose reason should stay. */
	if (!id->ep.lower && !(id->state == CMA_LISTENING && id->dev)) {
		cma_cause_set(&cause, WRONG_STATE, -EINVAL, .call = "rdma_disconnect",
			      .state = cma_state_name(id->state));
		return cma_fail_secondary(id, CMA_MARK_CREATION, &cause);
	}

	/* librdmacm fails a program's QP before it tells us, so that state is no news. */
	if (!id->owner.task)
		cma_qp_check_at_end(id);

	err = id->ep.transport->disconnect(&id->ep, &cause);
	if (err && err != -EINPROGRESS)
		return cma_fail_call(id, "rdma_disconnect", err, &cause);

	if (id->state == CMA_CONNECTED)
		connect_mark_ended(id);
	return err;
}

/* This leaves the id's state alone. It moves when the transport reports DISCONNECTED. */
int rdma_disconnect(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = cma_id_of(cm_id);
	const struct cma_transport *transport;
	void *lower;
	int err;

	cma_id_lock(id);
	transport = id->ep.transport;
	lower = id->ep.lower;
	err = disconnect_start(id);
	cma_id_unlock(id);
	if (err != -EINPROGRESS)
		return err;

	/* This may last until a silent peer times out, so the state mutex is not held for it. */
	transport->finish_disconnect(lower, true);
	return 0;
}
EXPORT_SYMBOL(rdma_disconnect);

static void connect_note_kill(struct cma_id *id, const struct cma_owner *killer)
{
	struct cma_cause *cause = CMA_CAUSE(KILLED, -ECONNABORTED);

	connect_mark_ended(id);
	cma_owner_info_init(&cause->holder, killer);
	cma_fail(id, cause);
}

static bool connect_kill_connection(struct cma_id *id, const struct cma_owner *killer)
{
	guard(cma_id)(id);
	if (id->state != CMA_CONNECTED || id->connection_ended ||
	    id->ep.id.qp_type == IB_QPT_UD || id->ep.transport->kill(&id->ep))
		return false;

	connect_note_kill(id, killer);
	cma_post_end(&id->ep, RDMA_CM_EVENT_DISCONNECTED, 0);
	return true;
}

/*
 * The handler mutex shows that the transport's connect has returned. It also keeps the
 * peer's answer waiting, and cma_report() then delivers our event first.
 */
static bool connect_kill_attempt(struct cma_id *id, const struct cma_owner *killer)
{
	struct cma_endpoint *ep = &id->ep;

	lockdep_assert_held(&id->handler_mutex);
	guard(cma_id)(id);
	if (id->state != CMA_CONNECTING || id->connection_ended)
		return false;

	connect_note_kill(id, killer);
	if (ep->transport->disconnect(ep, &(struct cma_cause){}) == -EINPROGRESS)
		ep->transport->finish_disconnect(ep->lower, false);
	cma_post_end(ep, RDMA_CM_EVENT_UNREACHABLE, -ECONNABORTED);
	return true;
}

/**
 * cma_connect_kill() - end somebody else's connection, or pending connect
 * @id: under neither mutex, with a reference; may be in any state
 * @killer: for the record
 *
 * Both sides of a connection get DISCONNECTED. A pending connect gets UNREACHABLE,
 * unless it is still inside rdma_connect(), which on siw can take minutes.
 *
 * Return: true if the id had either, and this ended it.
 */
bool cma_connect_kill(struct cma_id *id, const struct cma_owner *killer)
{
	bool killed = false;

	if (READ_ONCE(id->state) == CMA_CONNECTING && mutex_trylock(&id->handler_mutex)) {
		killed = connect_kill_attempt(id, killer);
		mutex_unlock(&id->handler_mutex);
	}
	return killed || connect_kill_connection(id, killer);
}

int rdma_notify(struct rdma_cm_id *cm_id, enum ib_event_type event)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_endpoint *ep = &id->ep;
	unsigned long flags;
	int err = -EINVAL;

	/* The ESTABLISHED that this causes may destroy the id before we have unlocked it. */
	cma_id_get(id);
	spin_lock_irqsave(&id->atomic_lock, flags);
	if (ep->lower)
		err = ep->transport->notify ? ep->transport->notify(ep, event) : 0;
	spin_unlock_irqrestore(&id->atomic_lock, flags);
	cma_id_put(id);
	return err;
}
EXPORT_SYMBOL(rdma_notify);

static noinline void connect_event_failed(struct cma_id *id, const struct rdma_cm_event *event)
{
	struct cma_cause cause = {};
	u32 retries, tries = 0;

	/* connect_kill_attempt() has recorded the cause of its own event. */
	if (id->state == CMA_CONNECTING && id->connection_ended && event->status == -ECONNABORTED)
		return;

	if (!cma_option_read(id, HAWSER_OPT_RETRIES, &retries))
		tries = retries + 1;
	cma_explain_event(id, event, tries, &cause);
	cma_diagnose_id(id, cause.reason, &cause);
	cma_fail(id, &cause);

	/* The reject stays the id's reason, even if the QP then refuses to fail. */
	if (event->event == RDMA_CM_EVENT_REJECTED && id->ep.transport->reject_fails_qp &&
	    !cma_quirk_svcrdma_qp_freed(id))
		cma_qp_to_error(&id->ep, &(struct cma_cause){});
}

/**
 * cma_connect_apply() - apply an event of a connection to its id
 * @id: under both mutexes
 * @event: from the transport; may be changed into the one that the consumer is to get
 *
 * Return: whether to deliver it.
 */
bool cma_connect_apply(struct cma_id *id, struct rdma_cm_event *event)
{
	enum cma_state next;

	if (id->state == CMA_CONNECTING && cma_quirk_xprtrdma_context_freed(id))
		cma_id_move(id, CMA_FAILED);

	next = cma_state_after(id->state, event->event);
	if (next == CMA_UNEXPECTED) {
		/* The peer has accepted a request that we have given up on, and must be told. */
		if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE && id->state == CMA_FAILED)
			connect_refuse(id);
		return false;
	}
	if (id->state == CMA_CONNECTED && next != CMA_CONNECTED)
		cma_qp_check_at_end(id);
	if (event->status || next == CMA_FAILED)
		connect_event_failed(id, event);

	/*
	 * A peer can reject a connection that is established. Kernel consumers clean
	 * up an established connection only on DISCONNECTED, so they get that.
	 */
	if (next == CMA_FAILED && id->state == CMA_CONNECTED && !id->owner.task) {
		*event = (struct rdma_cm_event){ .event = RDMA_CM_EVENT_DISCONNECTED };
		next = CMA_DISCONNECTED;
	}
	if (next != id->state)
		cma_id_move(id, next);

	/* With a QP of the id's own, we can confirm the peer's accept without the consumer. */
	if (next == CMA_RESPONDED && id->ep.id.qp &&
	    !cma_port_space(id->ep.id.ps)->consumer_confirms) {
		event->status = connect_confirm(id);
		event->event = event->status ? RDMA_CM_EVENT_CONNECT_ERROR :
					       RDMA_CM_EVENT_ESTABLISHED;
	}
	return true;
}

/**
 * cma_end_build_event() - take the event of cma_post_end()
 * @id: under both mutexes
 * @event: the result
 *
 * Return: whether to deliver it.
 */
bool cma_end_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	scoped_guard(spinlock_irqsave, &id->atomic_lock) {
		event->event = id->end_event;
		event->status = id->end_status;
	}
	return cma_connect_apply(id, event);
}

/**
 * cma_poll_build_event() - ask the transport for an event, after cma_post_poll()
 * @id: under both mutexes
 * @event: the result
 *
 * Return: whether there is one to deliver.
 */
bool cma_poll_build_event(struct cma_id *id, struct rdma_cm_event *event)
{
	return id->ep.lower && id->ep.transport->poll_event(&id->ep, event) &&
	       cma_connect_apply(id, event);
}
