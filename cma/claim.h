/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An id's claim to a port, and how two claims bear on each other. */
#ifndef CMA_CLAIM_H
#define CMA_CLAIM_H

#include <hawser/transport.h>

/*
 * A port table keeps this copy, so that it never reads an id whose state mutex
 * it does not hold.
 */
struct cma_claim {
	struct in6_addr host;
	struct in6_addr peer;
	const struct ib_device *device;	/* only compared; NULL for any */
	int scope;
	u16 peer_port;
	sa_family_t family;
	bool wildcard;
	bool peer_wildcard;
	bool reuseaddr;
	bool afonly;
};

void cma_claim_init(struct cma_claim *claim, const union saddr *src,
		    const union saddr *dst, const struct ib_device *device,
		    const struct cma_options *options);
int cma_claim_clash(const struct cma_claim *a, const struct cma_claim *b);
bool cma_claim_may_share(const struct cma_claim *a, const struct cma_claim *b);
bool cma_claim_takes(const struct cma_claim *listener,
		     const struct ib_device *device, const union saddr *target,
		     int ifindex);

#endif /* CMA_CLAIM_H */
