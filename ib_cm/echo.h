/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What echo.c offers keepalive.c. */
#ifndef IBCM_ECHO_H
#define IBCM_ECHO_H

#include <linux/completion.h>

#include "peer.h"

/**
 * struct ibcm_echo - a series of questions to one peer's connection manager
 * @node: in the device's echoes, under the device's lock
 * @peer: whom they go to; the echo's user holds the reference
 * @done: completed by each answer, or NULL
 * @comm_id: the sender that they name, by which an answer finds the echo
 * @pkey_index: the partition that they travel in
 * @asked: the serial number of the latest question
 * @answered: that of the latest answer, or 0; under the device's lock
 * @answered_ns: when that came, by ktime_get_ns(); likewise
 */
struct ibcm_echo {
	struct rb_node node;
	struct ibcm_peer *peer;
	struct completion *done;
	__be32 comm_id;
	u16 pkey_index;
	u64 asked;
	u64 answered;
	u64 answered_ns;
};

void ibcm_echo_add(struct ibcm_echo *echo);
void ibcm_echo_remove(struct ibcm_echo *echo);
int ibcm_echo_ask(struct ibcm_echo *echo, u64 serial);

#endif /* IBCM_ECHO_H */
