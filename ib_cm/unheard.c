// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Tells rdma_cm of the requests that no listener heard, so that the server has a
 * record of them. They have been rejected already. Finding their interface can
 * sleep, so the MAD layer's thread only queues them, and skips those that do not fit.
 */
#include <linux/rwsem.h>

#include "ibcm.h"

static DECLARE_RWSEM(observer_lock);
static hawser_unheard_fn *observer;

/**
 * ibcm_unheard_observe() - name who is told of requests for which nobody listens
 * @new_observer: may sleep; or NULL
 *
 * Context: Waits for running calls of the previous observer.
 */
void ibcm_unheard_observe(hawser_unheard_fn *new_observer)
{
	down_write(&observer_lock);
	WRITE_ONCE(observer, new_observer);
	up_write(&observer_lock);
}

static void unheard_report(struct ibcm_port *port, struct ib_mad_recv_wc *wc)
{
	struct hawser_unheard request = { .device = port->dev->ib, .port = port->num };
	struct ibcm_rx rx = { .port = port, .mad = ibcm_mad_of(wc) };
	struct sa_path_rec primary;
	struct ibcm_path back;

	ibcm_parse_origin(port->link, wc->wc, wc->recv_buf.grh, &rx.origin);
	if (ibcm_path_to_origin(&rx, &back))
		return;

	request.gid = back.av.grh.sgid_attr;
	if (ibcm_kind_of(rx.mad) == IBCM_REQ) {
		ibcm_parse_primary_path(rx.mad, &rx.origin, &primary);
		request.sender = primary.dgid;
		request.service_id = be64_to_cpu(primary.service_id);
		request.pkey = be16_to_cpu(primary.pkey);
		request.private_data = IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, &rx.mad->req);
	} else {
		request.sender = rx.origin.sgid;
		request.service_id = IBA_GET(CM_SIDR_REQ_SERVICEID, &rx.mad->sidr_req);
		request.pkey = IBA_GET(CM_SIDR_REQ_PARTITION_KEY, &rx.mad->sidr_req);
		request.private_data = IBA_GET_MEM_PTR(CM_SIDR_REQ_PRIVATE_DATA, &rx.mad->sidr_req);
	}

	down_read(&observer_lock);
	if (observer)
		observer(&request);
	up_read(&observer_lock);
	rdma_destroy_ah_attr(&back.av);
}

static void unheard_work(struct work_struct *work)
{
	struct ibcm_port *port = container_of(work, struct ibcm_port, unheard_work);
	struct ib_mad_recv_wc *wc;

	while (kfifo_get(&port->unheard, &wc)) {
		unheard_report(port, wc);
		ib_free_recv_mad(wc);
		cond_resched();
	}
}

/* May take over the message of @rx. The queue has one writer and one reader, and so no lock. */
void ibcm_unheard_queue(struct ibcm_rx *rx)
{
	struct ibcm_port *port = rx->port;

	if (!READ_ONCE(observer) || !kfifo_put(&port->unheard, rx->wc))
		return;
	rx->wc = NULL;
	rx->mad = NULL;
	queue_work(ibcm_request_queue, &port->unheard_work);
}

/* Once the RDMA port receives nothing more, flush_work() leaves its queue empty. */
void ibcm_unheard_init(struct ibcm_port *port)
{
	INIT_KFIFO(port->unheard);
	INIT_WORK(&port->unheard_work, unheard_work);
}
