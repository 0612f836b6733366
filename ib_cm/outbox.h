/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBCM_OUTBOX_H
#define IBCM_OUTBOX_H

#include <rdma/ib_mad.h>

#include "wire.h"

#define IBCM_LANES 4

/* Each message's context[0] leads to the next. @last means nothing while @first is NULL. */
struct ibcm_fifo {
	struct ib_mad_send_buf *first;
	struct ib_mad_send_buf *last;
};

/**
 * struct ibcm_outbox - a peer's messages that are not yet posted; empty when zeroed
 * @ahead: those that leave first
 * @lanes: new requests, by service
 * @turn: the lane to try next, modulo their number
 * @count: how many messages there are; may be read without the lock
 */
struct ibcm_outbox {
	struct ibcm_fifo ahead;
	struct ibcm_fifo lanes[IBCM_LANES];
	unsigned int turn;
	unsigned int count;
};

void ibcm_outbox_add(struct ibcm_outbox *outbox, struct ib_mad_send_buf *buf, bool repeat);
struct ib_mad_send_buf *ibcm_outbox_take(struct ibcm_outbox *outbox);
struct ib_mad_send_buf *ibcm_outbox_take_all(struct ibcm_outbox *outbox);

#endif /* IBCM_OUTBOX_H */
