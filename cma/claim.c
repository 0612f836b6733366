// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Who may have a port, and who gets a request. Nothing here has side effects. */
#include <net/flow.h>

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
		.ifindex = options->ifindex,
		.peer_port = saddr_port(dst),
		.family = src->family,
		.node_type = options->node_type,
		.wildcard = saddr_is_zero_or_loopback(src),
		.loopback = saddr_is_ip_loopback(src),
		.peer_wildcard = saddr_is_zero_or_loopback(dst),
		.reuseaddr = options->reuseaddr,
		.reuseport = options->reuseport,
		.afonly = options->afonly,
	};
}

static bool claim_same_host(const struct cma_claim *a, const struct cma_claim *b)
{
	return a->family == b->family && a->scope == b->scope &&
	       ipv6_addr_equal(&a->host, &b->host);
}

/* Members of a group belong to one user, and would all take the same requests. */
bool cma_claim_same_group(const struct cma_claim *a, const struct cma_claim *b)
{
	return a->reuseport && b->reuseport && uid_eq(a->uid, b->uid) &&
	       claim_same_host(a, b) && a->ifindex == b->ifindex &&
	       a->device == b->device && a->afonly == b->afonly &&
	       a->qp_type == b->qp_type && a->node_type == b->node_type;
}

/* An interface takes requests from its VRF, so only the same user may have both. */
static bool claim_keeps_apart(const struct cma_claim *a, const struct cma_claim *b)
{
	if (!a->ifindex || !b->ifindex || a->ifindex == b->ifindex)
		return false;
	return uid_eq(a->uid, b->uid) || (a->vrf != b->ifindex && b->vrf != a->ifindex);
}

/* The errno for asking by number for a port that the other claim has. */
int cma_claim_clash(const struct cma_claim *a, const struct cma_claim *b)
{
	if (a->reuseaddr && b->reuseaddr)
		return 0;
	if (cma_claim_same_group(a, b))
		return 0;
	if (claim_keeps_apart(a, b))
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

static bool claim_covers_target(const struct cma_claim *listener,
				const struct cma_request *request)
{
	const union saddr *target = &request->target;
	struct in6_addr host = saddr_host(target);

	if (listener->device && listener->device != request->device)
		return false;
	if (listener->family == AF_IB)
		return true;
	if (target->family == AF_IB)
		return false;
	if (listener->wildcard)
		return !listener->afonly || listener->family == target->family;
	return listener->family == target->family &&
	       ipv6_addr_equal(&listener->host, &host) &&
	       (!listener->scope || listener->scope == request->link.bound_dev_if);
}

static bool claim_covers_interface(const struct cma_claim *listener,
				   const struct cma_request *request)
{
	if (!listener->ifindex)
		return true;
	if (saddr_is_ip_loopback(&request->target))
		return listener->ifindex == LOOPBACK_IFINDEX;
	return listener->ifindex == request->link.bound_dev_if ||
	       listener->ifindex == request->vrf;
}

/* Why a listener does not take a request, or HAWSER_REASON_NONE if it does. */
enum hawser_reason cma_claim_refusal(const struct cma_claim *listener,
				     const struct cma_request *request)
{
	if (!claim_covers_target(listener, request))
		return HAWSER_REASON_LISTENER_ON_OTHER_ADDRESS;
	if (!claim_covers_interface(listener, request))
		return HAWSER_REASON_LISTENER_ON_OTHER_INTERFACE;
	if (listener->loopback && !request->is_local)
		return HAWSER_REASON_PEER_NOT_LOCAL;
	return HAWSER_REASON_NONE;
}
