// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Port spaces, who may hold a port together, and which listener gets a request. */
#include <net/flow.h>

#include "tables.h"

#define SERVICE_PS_SHIFT 16

/* In the order in which a masked AF_IB service ID tries them. */
static const struct cma_port_space port_spaces[] = {
	{ .ps = RDMA_PS_IB, .af_ib = true },
	{ .ps = RDMA_PS_TCP, .af_ib = true },
	{ .ps = RDMA_PS_UDP, .af_ib = true },
	{ .ps = RDMA_PS_IPOIB },
	{ .ps = RDMA_PS_SDP, .kernel_only = true, .consumer_confirms = true },
};

static_assert(ARRAY_SIZE(port_spaces) == CMA_NR_PORT_SPACES);

/**
 * cma_port_space() - find a port space by its number
 * @ps: any value
 *
 * Return: its row of the table, or NULL.
 */
const struct cma_port_space *cma_port_space(u64 ps)
{
	for (int i = 0; i < CMA_NR_PORT_SPACES; i++)
		if (port_spaces[i].ps == ps)
			return &port_spaces[i];
	return NULL;
}

/**
 * cma_port_space_of_service() - find the port space that a service ID lies in
 * @service_id: any value, in host order
 *
 * Return: its row of the table, or NULL.
 */
const struct cma_port_space *cma_port_space_of_service(u64 service_id)
{
	return cma_port_space(service_id >> SERVICE_PS_SHIFT);
}

/**
 * cma_port_space_select() - find the port space in which an address is bound
 * @ps: the id's own port space
 * @addr: if it is AF_IB, the bits of its service ID that the mask leaves open are filled in
 *
 * Return: the row of the table, or NULL if no space fits.
 */
const struct cma_port_space *cma_port_space_select(enum rdma_ucm_port_space ps,
						   union saddr *addr)
{
	u64 mask, wanted;

	if (addr->family != AF_IB)
		return cma_port_space(ps);

	mask = be64_to_cpu(addr->ib.sib_sid_mask) & ~SADDR_SID_PORT_MASK;
	wanted = be64_to_cpu(addr->ib.sib_sid) & mask;
	for (int i = 0; i < CMA_NR_PORT_SPACES; i++) {
		const struct cma_port_space *space = &port_spaces[i];
		u64 prefix = (u64)space->ps << SERVICE_PS_SHIFT;

		if (!space->af_ib || (ps != RDMA_PS_IB && ps != space->ps) ||
		    (prefix & mask) != wanted)
			continue;
		addr->ib.sib_sid = cpu_to_be64(prefix | saddr_port(addr));
		addr->ib.sib_sid_mask = cpu_to_be64(U64_MAX);
		return space;
	}
	return NULL;
}

/**
 * cma_port_space_index() - number the port spaces from 0
 * @space: a row of the table
 *
 * Return: a number below %CMA_NR_PORT_SPACES.
 */
unsigned int cma_port_space_index(const struct cma_port_space *space)
{
	return space - port_spaces;
}

/**
 * cma_port_space_service() - give the service ID of an address
 * @ps: the port space; an AF_IB address has its own
 * @addr: has the port
 *
 * Return: the service ID in host order.
 */
u64 cma_port_space_service(enum rdma_ucm_port_space ps, const union saddr *addr)
{
	if (addr->family == AF_IB)
		return be64_to_cpu(addr->ib.sib_sid);
	return ((u64)ps << SERVICE_PS_SHIFT) + saddr_port(addr);
}

/**
 * cma_claim_init() - fill in a claim, but for its vrf, uid, rdma_port and qp_type
 * @claim: the result
 * @src: the id's source address
 * @dst: its destination, which may be empty
 * @device: its device, or NULL
 * @options: its options
 */
void cma_claim_init(struct cma_claim *claim, const union saddr *src, const union saddr *dst,
		    const struct ib_device *device, const struct cma_options *options)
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

/* Whether two claims would take the same requests, on behalf of the same user. */
static bool claim_same_place(const struct cma_claim *a, const struct cma_claim *b)
{
	return claim_same_host(a, b) && uid_eq(a->uid, b->uid) && a->ifindex == b->ifindex &&
	       a->device == b->device && a->rdma_port == b->rdma_port &&
	       a->afonly == b->afonly && a->qp_type == b->qp_type && a->node_type == b->node_type;
}

/**
 * cma_claim_same_class() - ask whether two claims differ at most in their peers
 * @a: one
 * @b: the other
 *
 * Claims of one class clash with the same others and take the same requests, so
 * the port table need look at only one of them.
 *
 * Return: true if they are of one class.
 */
bool cma_claim_same_class(const struct cma_claim *a, const struct cma_claim *b)
{
	return claim_same_place(a, b) && a->vrf == b->vrf && a->reuseaddr == b->reuseaddr &&
	       a->reuseport == b->reuseport && a->listening == b->listening &&
	       a->reclaimed == b->reclaimed;
}

/**
 * cma_claim_same_group() - ask whether two ids may listen as one group
 * @a: the claim of one
 * @b: that of the other
 *
 * Return: true if both set reuseport, belong to one user and would take the same requests.
 */
bool cma_claim_same_group(const struct cma_claim *a, const struct cma_claim *b)
{
	return a->reuseport && b->reuseport && claim_same_place(a, b);
}

/*
 * Claims on different bound interfaces do not meet. But an id on an interface
 * takes requests away from one on its VRF, so those two must be the same user's.
 */
static bool claim_interfaces_differ(const struct cma_claim *a, const struct cma_claim *b)
{
	if (!a->ifindex || !b->ifindex || a->ifindex == b->ifindex)
		return false;
	return uid_eq(a->uid, b->uid) || (a->vrf != b->ifindex && b->vrf != a->ifindex);
}

/* afonly keeps IPv4 from IPv6. An AF_IB listener takes both, whatever its afonly says. */
static bool claim_families_differ(const struct cma_claim *a, const struct cma_claim *b)
{
	return a->afonly && b->afonly && a->family != b->family &&
	       a->family != AF_IB && b->family != AF_IB;
}

/**
 * cma_claim_clash() - ask whether an id may bind, by number, a port that another holds
 * @a: the claim of one
 * @b: that of the other
 *
 * Return: 0; -EADDRNOTAVAIL if they clash and either is a wildcard; or -EADDRINUSE.
 */
int cma_claim_clash(const struct cma_claim *a, const struct cma_claim *b)
{
	if ((a->reuseaddr && b->reuseaddr) || cma_claim_same_group(a, b) ||
	    claim_interfaces_differ(a, b) || claim_families_differ(a, b))
		return 0;
	if (a->wildcard || b->wildcard)
		return -EADDRNOTAVAIL;
	return claim_same_host(a, b) ? -EADDRINUSE : 0;
}

/**
 * cma_claim_may_share() - ask whether two ids may have the same ephemeral port
 * @a: the claim of one
 * @b: that of the other
 *
 * Return: true if their connections are sure to differ in some other respect.
 */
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
		return request->has_gids &&
		       (!listener->device || listener->rdma_port == request->port);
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

/**
 * cma_claim_refusal() - ask why a listener cannot take a request
 * @listener: its claim
 * @request: is for the port that the listener holds
 *
 * Return: the reason, or %HAWSER_REASON_NONE if it can. The more of the tests
 * the listener passed, the higher the number of the reason.
 */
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

/**
 * cma_claim_fit() - rank a listener for a request
 * @listener: its claim
 * @request: is for the port that the listener holds
 *
 * A GID and an IP address do not clash, though an AF_IB listener can take IP
 * requests. Were it not ranked last, any user could so take over another's service.
 *
 * Return: %CMA_FIT_NONE if the listener cannot take the request.
 */
enum cma_fit cma_claim_fit(const struct cma_claim *listener, const struct cma_request *request)
{
	if (cma_claim_refusal(listener, request))
		return CMA_FIT_NONE;
	if (listener->family != AF_IB)
		return request->vrf && listener->ifindex == request->vrf ? CMA_FIT_VRF :
									   CMA_FIT_BEST;
	if (request->path && !memcmp(&listener->host, &request->path->sgid, sizeof(listener->host)))
		return CMA_FIT_GID;
	return CMA_FIT_AF_IB;
}
