/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The part of the boundary between cma/ and monitor/ that "hawser ping" uses. */
#ifndef HAWSER_PING_H
#define HAWSER_PING_H

#include <hawser/monitor.h>

/**
 * struct cma_ping - a question to a peer's connection manager, and its outcome
 * @src: has no family to have one chosen
 * @dst: the peer
 * @bound_dev_if: as HAWSER_OPT_INTERFACE
 * @timeout_ms: for each of the next hop, the path and the answer
 * @rtt_ns: the round trip
 * @failure: has a reason if there was no answer; it names no owner or holder
 */
struct cma_ping {
	union saddr src;
	union saddr dst;
	int bound_dev_if;
	u32 timeout_ms;

	u64 rtt_ns;
	struct cma_failure failure;
};

int cma_ping(struct net *net, struct cma_ping *ping);

#endif /* HAWSER_PING_H */
