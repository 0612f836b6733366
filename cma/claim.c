// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Who may have a port, and who gets a request. Nothing here has side effects. */
#include "claim.h"

void cma_claim_init(struct cma_claim *claim, const union saddr *src,
		    const union saddr *dst, const struct ib_device *device,
		    const struct cma_options *options)
{
	*claim = (struct cma_claim){
		.host = saddr_host(src),
		.peer = saddr_host(dst),
		.device = device,
		.scope = saddr_scope(src),
		.peer_port = saddr_port(dst),
		.family = src->family,
		.wildcard = saddr_is_wildcard(src),
		.peer_wildcard = saddr_is_wildcard(dst),
		.reuseaddr = options->reuseaddr,
		.afonly = options->afonly,
	};
}

static bool claim_same_host(const struct cma_claim *a, const struct cma_claim *b)
{
	return a->family == b->family && a->scope == b->scope &&
	       ipv6_addr_equal(&a->host, &b->host);
}

/* The errno for asking by number for a port that the other claim has. */
int cma_claim_clash(const struct cma_claim *a, const struct cma_claim *b)
{
	if (a->reuseaddr && b->reuseaddr)
		return 0;
	if (a->afonly && b->afonly && a->family != b->family)
		return 0;
	if (a->wildcard || b->wildcard)
		return -EADDRNOTAVAIL;
	return claim_same_host(a, b) ? -EADDRINUSE : 0;
}

/* An ephemeral port can be shared by connections that are sure to differ. */
bool cma_claim_may_share(const struct cma_claim *a, const struct cma_claim *b)
{
	if (a->peer_port && b->peer_port && a->peer_port != b->peer_port)
		return true;
	if (!a->wildcard && !b->wildcard && !claim_same_host(a, b))
		return true;
	return !a->peer_wildcard && !b->peer_wildcard &&
	       (a->family != b->family || !ipv6_addr_equal(&a->peer, &b->peer));
}

/* Whether a listener takes a request for @target that came in on @ifindex. */
bool cma_claim_takes(const struct cma_claim *listener,
		     const struct ib_device *device, const union saddr *target,
		     int ifindex)
{
	struct in6_addr host = saddr_host(target);

	if (listener->device && listener->device != device)
		return false;
	if (listener->family == AF_IB)
		return true;
	if (target->family == AF_IB)
		return false;
	if (listener->wildcard)
		return !listener->afonly || listener->family == target->family;
	return listener->family == target->family &&
	       ipv6_addr_equal(&listener->host, &host) &&
	       (!listener->scope || listener->scope == ifindex);
}
