// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The order in which one peer's messages leave. The caller does the locking.
 *
 * A short queue is first in, first out. Once it is long, new requests wait in a
 * lane for their service, the lanes take turns, and all other messages go ahead.
 * So a burst of connects delays neither another service of the same host nor the
 * connections that are under way.
 *
 * A request never overtakes another kind of message. If it passed a DREQ or a REJ
 * that frees its QP number, the peer would take it for a stale connection.
 */
#include "outbox.h"

#define LONG_QUEUE 16

static void fifo_join(struct ibcm_fifo *fifo, struct ib_mad_send_buf *first,
		      struct ib_mad_send_buf *last)
{
	if (fifo->first)
		fifo->last->context[0] = first;
	else
		fifo->first = first;
	fifo->last = last;
}

static u64 service_of(const struct ib_mad_send_buf *buf)
{
	const union ibcm_mad *mad = buf->mad;

	return IBA_GET(CM_REQ_SERVICE_ID, &mad->req);
}

/* Where a new request waits. If all lanes are taken, its service shares the last. */
static struct ibcm_fifo *outbox_place(struct ibcm_outbox *outbox, u64 service)
{
	struct ibcm_fifo *place = &outbox->lanes[IBCM_LANES - 1];

	for (int i = IBCM_LANES - 1; i >= 0; i--) {
		struct ibcm_fifo *lane = &outbox->lanes[i];

		if (!lane->first)
			place = lane;
		else if (service_of(lane->first) == service)
			return lane;
	}
	return outbox->count < LONG_QUEUE ? &outbox->ahead : place;
}

static void outbox_merge_lanes(struct ibcm_outbox *outbox)
{
	for (int i = 0; i < IBCM_LANES; i++) {
		struct ibcm_fifo *lane = &outbox->lanes[i];

		if (lane->first)
			fifo_join(&outbox->ahead, lane->first, lane->last);
		lane->first = NULL;
	}
}

/* @buf->context[0] must be NULL, and belongs to the outbox until the message is taken. */
void ibcm_outbox_add(struct ibcm_outbox *outbox, struct ib_mad_send_buf *buf, bool repeat)
{
	const union ibcm_mad *mad = buf->mad;
	struct ibcm_fifo *fifo = &outbox->ahead;
	enum ibcm_kind kind = ibcm_kind_of(mad);

	/* A request's repeat, or the REJ that withdraws it, must not leave before the request. */
	if (kind == IBCM_REQ && !repeat)
		fifo = outbox_place(outbox, service_of(buf));
	else if (kind == IBCM_REQ || (kind == IBCM_REJ && !mad->receiver_id))
		outbox_merge_lanes(outbox);

	fifo_join(fifo, buf, buf);
	WRITE_ONCE(outbox->count, outbox->count + 1);
}

/* The message whose turn it is, or NULL. */
struct ib_mad_send_buf *ibcm_outbox_take(struct ibcm_outbox *outbox)
{
	struct ibcm_fifo *fifo = &outbox->ahead;
	struct ib_mad_send_buf *buf;

	if (!outbox->count)
		return NULL;

	while (!fifo->first)
		fifo = &outbox->lanes[outbox->turn++ % IBCM_LANES];
	buf = fifo->first;
	fifo->first = buf->context[0];
	WRITE_ONCE(outbox->count, outbox->count - 1);
	return buf;
}

/* The first message or NULL; the others follow by context[0]. */
struct ib_mad_send_buf *ibcm_outbox_take_all(struct ibcm_outbox *outbox)
{
	struct ib_mad_send_buf *first;

	outbox_merge_lanes(outbox);
	first = outbox->ahead.first;
	outbox->ahead.first = NULL;
	WRITE_ONCE(outbox->count, 0);
	return first;
}
