// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An id's pending events, and the work that delivers them one at a time and in
 * order. Timeouts take the same way as messages, so no event can overtake
 * another, or follow ib_destroy_cm_id().
 */
#include <linux/kcov.h>
#include <linux/wait_bit.h>
#include <rdma/opa_addr.h>
#include <workqueue_flags.h>

#include "ibcm.h"

/* ib_send_cm_req() leaves room for a whole life behind one event of the life before. */
static_assert(IBCM_LONGEST_LIFE + 1 <= IBCM_PENDING_MAX);

/*
 * Requests have a workqueue of their own, so that handlers which sleep in them
 * cannot use up the workers of existing connections. Those have a rescuer,
 * because storage reconnects through them while memory is short.
 *
 * Both are per CPU. One worker then delivers a whole burst, and a second starts
 * only if a handler sleeps; an unbound queue would wake a thread for each event.
 */
static struct workqueue_struct *event_queue;
struct workqueue_struct *ibcm_request_queue;

/* An event, with what it needs of the id, copied under the id's lock. */
struct delivery {
	struct ib_cm_event event;
	struct ib_mad_recv_wc *wc;
	struct ibcm_port *port;
	struct rdma_ah_attr av;		/* with a reference to its GID, if delivery_needs_av() */
	enum ib_qp_type qp_type;
	__be16 pkey;
	u8 mtu;
	struct sa_path_rec primary;
	struct sa_path_rec alternate;
};

/* Takes over the message of @rx, if there is one, unless the id is muted. */
void ibcm_event_post(struct ibcm_id *id, enum ib_cm_event_type type, struct ibcm_rx *rx)
{
	struct ibcm_pending *pending = &id->pending;
	unsigned int slot = (pending->first + pending->count) % IBCM_PENDING_MAX;

	lockdep_assert_held(&id->lock);

	if (id->muted || WARN_ON_ONCE(pending->count == IBCM_PENDING_MAX))
		return;

	pending->count++;
	pending->type[slot] = type;
	pending->wc[slot] = rx ? rx->wc : NULL;
	if (rx) {
		rx->wc = NULL;
		rx->mad = NULL;
	}

	if (!id->scheduled) {
		id->scheduled = true;
		queue_work(event_queue, &ibcm_id_get(id)->work);
	}
}

/* A new id is born as scheduled, so that its events wait until its listener calls this. */
void ibcm_events_start(struct ibcm_id *child)
{
	queue_work(ibcm_request_queue, &ibcm_id_get(child)->work);
}

static struct ib_mad_recv_wc *pending_pop(struct ibcm_pending *pending)
{
	struct ib_mad_recv_wc *wc = pending->wc[pending->first];

	pending->first = (pending->first + 1) % IBCM_PENDING_MAX;
	pending->count--;
	return wc;
}

/* Drops the pending events, and all later ones. */
void ibcm_events_mute(struct ibcm_id *id)
{
	lockdep_assert_held(&id->lock);

	id->muted = true;
	while (id->pending.count) {
		struct ib_mad_recv_wc *wc = pending_pop(&id->pending);

		if (wc)
			ib_free_recv_mad(wc);
	}
}

/* Waits until the handler of a muted id has returned. The caller locks the id afterwards. */
void ibcm_events_wait(struct ibcm_id *id)
{
	wait_var_event(&id->in_handler, !READ_ONCE(id->in_handler));
}

static bool delivery_needs_av(enum ib_cm_event_type type)
{
	return type == IB_CM_REQ_RECEIVED || type == IB_CM_SIDR_REQ_RECEIVED ||
	       type == IB_CM_SIDR_REP_RECEIVED;
}

/* False if there is no event; the next one then queues the work again. */
static bool delivery_begin(struct ibcm_id *id, struct delivery *delivery)
{
	struct ibcm_pending *pending = &id->pending;

	guard(ibcm_id)(id);
	if (!pending->count) {
		id->scheduled = false;
		return false;
	}

	memset(&delivery->event, 0, sizeof(delivery->event));
	delivery->event.event = pending->type[pending->first];
	delivery->wc = pending_pop(pending);
	if (delivery->wc) {
		if (delivery_needs_av(delivery->event.event))
			rdma_copy_ah_attr(&delivery->av, &id->path.av);
		delivery->port = &id->dev->ports[rdma_ah_get_port_num(&id->path.av)];
		delivery->qp_type = id->qp_type;
		delivery->pkey = id->pkey;
		delivery->mtu = id->mtu;
	} else {
		delivery->event.param.send_status = pending->send_status;
	}
	WRITE_ONCE(id->in_handler, true);
	return true;
}

/* The partition that a request travelled in, or 0 if the table has changed meanwhile. */
static u16 delivery_packet_pkey(const struct delivery *delivery)
{
	struct ibcm_port *port = delivery->port;
	u16 pkey;

	if (ib_get_cached_pkey(port->dev->ib, port->num, delivery->wc->wc->pkey_index, &pkey))
		return 0;
	return pkey;
}

static void delivery_build_req(struct delivery *delivery, struct ibcm_id *listener)
{
	struct ib_cm_req_event_param *param = &delivery->event.param.req_rcvd;
	struct sa_path_rec *primary = &delivery->primary;
	struct ib_mad_recv_wc *wc = delivery->wc;
	struct ibcm_port *port = delivery->port;
	struct ibcm_origin origin;

	ibcm_parse_origin(port->link, wc->wc, wc->recv_buf.grh, &origin);
	ibcm_parse_primary_path(ibcm_mad_of(wc), &origin, primary);
	if (port->link == IBCM_LINK_ROCE) {
		sa_path_set_dmac(primary, delivery->av.roce.dmac);
		primary->hop_limit = delivery->av.grh.hop_limit;
	}
	/* Consumers know an OPA port by its first GID, not by the one that is made from its LID. */
	if (port->link == IBCM_LINK_OPA && ib_is_opa_gid(&primary->sgid))
		rdma_query_gid(port->dev->ib, port->num, 0, &primary->sgid);

	param->listen_id = &listener->cm;
	param->bth_pkey = delivery_packet_pkey(delivery);
	param->port = port->num;
	param->primary_path = primary;
	param->ppath_sgid_attr = delivery->av.grh.sgid_attr;
	if (ibcm_parse_alternate_path(ibcm_mad_of(wc), &origin, primary, &delivery->alternate))
		param->alternate_path = &delivery->alternate;
}

static void delivery_build(struct delivery *delivery, struct ibcm_id *listener)
{
	union ibcm_mad *mad = ibcm_mad_of(delivery->wc);
	struct ib_cm_event *event = &delivery->event;

	ibcm_parse_event(mad, delivery->qp_type, event);
	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		delivery_build_req(delivery, listener);
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		event->param.sidr_req_rcvd.listen_id = &listener->cm;
		event->param.sidr_req_rcvd.sgid_attr = delivery->av.grh.sgid_attr;
		event->param.sidr_req_rcvd.bth_pkey = delivery_packet_pkey(delivery);
		event->param.sidr_req_rcvd.port = delivery->port->num;
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		event->param.sidr_rep_rcvd.sgid_attr = delivery->av.grh.sgid_attr;
		break;
	case IB_CM_LAP_RECEIVED:
		ibcm_parse_lap_path(mad, delivery->port->link, delivery->pkey, delivery->mtu,
				    &delivery->alternate);
		event->param.lap_rcvd.alternate_path = &delivery->alternate;
		break;
	default:
		break;
	}
}

/* What is left to do for an id after an event. */
enum delivery_sequel {
	DELIVERY_NEXT,		/* it may have another */
	DELIVERY_DONE,		/* the next event will queue the work again */
	DELIVERY_RELEASE,	/* the handler has failed, and nobody else is destroying the id */
};

static enum delivery_sequel delivery_end(struct ibcm_id *id, int err)
{
	guard(ibcm_id)(id);
	WRITE_ONCE(id->in_handler, false);
	if (id->muted) {
		/* Pairs with the barrier in wait_var_event(). */
		smp_mb();
		wake_up_var(&id->in_handler);
	}
	if (err && !id->disowned) {
		id->disowned = true;
		ibcm_events_mute(id);
		return DELIVERY_RELEASE;
	}

	id->scheduled = id->pending.count;
	return id->scheduled ? DELIVERY_NEXT : DELIVERY_DONE;
}

/* Runs the handler. @listener is NULL unless the event is a request. True if another may follow. */
static bool delivery_run(struct ibcm_id *id, struct delivery *delivery, struct ibcm_id *listener)
{
	enum ib_cm_event_type type = delivery->event.event;
	enum delivery_sequel sequel;
	int err;

	if (delivery->wc)
		delivery_build(delivery, listener);
	err = id->cm.cm_handler(&id->cm, &delivery->event);
	if (delivery_needs_av(type))
		rdma_destroy_ah_attr(&delivery->av);
	if (delivery->wc)
		ib_free_recv_mad(delivery->wc);

	sequel = delivery_end(id, err);
	/* A listener that is short of memory wants the REQ again later, not rejected. */
	if (sequel == DELIVERY_RELEASE)
		ibcm_id_release(id, err == -ENOMEM && type == IB_CM_REQ_RECEIVED);
	return sequel == DELIVERY_NEXT;
}

/* As delivery_run(), for the request that made @child. */
static bool events_deliver_request(struct ibcm_id *child, struct delivery *delivery)
{
	struct ibcm_id *listener = child->parent;
	bool entered = ibcm_listener_enter(listener);
	bool more = false;

	child->parent = NULL;
	if (entered) {
		child->cm.cm_handler = READ_ONCE(listener->cm.cm_handler);
		child->cm.context = READ_ONCE(listener->cm.context);
	}
	if (entered && delivery_begin(child, delivery))
		more = delivery_run(child, delivery, listener);
	else
		ibcm_request_refuse(child, IBCM_DROP_NO_LISTENER);
	ibcm_listener_leave(listener, entered);
	ibcm_id_put(listener);
	return more;
}

void ibcm_events_work(struct work_struct *work)
{
	struct ibcm_id *id = container_of(work, struct ibcm_id, work);
	struct delivery delivery __uninitialized;
	bool more = !id->parent || events_deliver_request(id, &delivery);

	/* Sections cannot nest, and rdma_cm's handler of requests has one of its own. */
	kcov_remote_start(kcov_remote_handle(KCOV_SUBSYSTEM_COMMON, IBCM_KCOV_EVENTS));
	while (more && delivery_begin(id, &delivery))
		more = delivery_run(id, &delivery, NULL);
	kcov_remote_stop();
	ibcm_id_put(id);
}

int ibcm_events_init(void)
{
	event_queue = alloc_workqueue("ib_cm", WQ_PERCPU | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE);
	if (!event_queue)
		return -ENOMEM;
	ibcm_request_queue = alloc_workqueue("ib_cm_requests", WQ_PERCPU, WQ_MAX_ACTIVE);
	if (!ibcm_request_queue) {
		destroy_workqueue(event_queue);
		return -ENOMEM;
	}
	return 0;
}

void ibcm_events_exit(void)
{
	destroy_workqueue(ibcm_request_queue);
	destroy_workqueue(event_queue);
}
