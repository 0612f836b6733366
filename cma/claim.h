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
	int ifindex;			/* the interface or VRF that it keeps to, or 0 */
	int vrf;			/* of that interface, or 0 */
	kuid_t uid;
	u16 peer_port;
	sa_family_t family;
	u8 qp_type;
	u8 node_type;
	bool wildcard:1;
	bool loopback:1;
	bool peer_wildcard:1;
	bool reuseaddr:1;
	bool reuseport:1;
	bool afonly:1;
};

/* Leaves @vrf, @uid and @qp_type zero. */
void cma_claim_init(struct cma_claim *claim, const union saddr *src,
		    const union saddr *dst, const struct ib_device *device,
		    const struct cma_options *options);
bool cma_claim_same_group(const struct cma_claim *a, const struct cma_claim *b);
int cma_claim_clash(const struct cma_claim *a, const struct cma_claim *b);
bool cma_claim_may_share(const struct cma_claim *a, const struct cma_claim *b);
enum hawser_reason cma_claim_refusal(const struct cma_claim *listener,
				     const struct cma_request *request);

#endif /* CMA_CLAIM_H */
