// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds the ids that a request concerns: its listener, and its sender if that is local. */
#include "listener.h"
#include "port.h"
#include "port_space.h"
#include "record.h"

/* A listener on the very interface comes before one on its VRF. */
static struct cma_id *port_find_taker(struct cma_port *port, const struct cma_request *request)
{
	struct cma_id *id, *taker = NULL;

	list_for_each_entry(id, &port->holders, port_node) {
		if (!id->takes_requests)
			break;
		if (cma_claim_refusal(&id->claim, request))
			continue;
		taker = id;
		if (!request->vrf || id->claim.ifindex != request->vrf)
			break;
	}
	return taker;
}

/* Blames the listener that came closest, whose reason has the highest number. */
static void port_refuse(struct cma_port *port, const struct cma_request *request)
{
	/* Had it no listener anywhere, the request would not have reached us. */
	struct cma_cause cause = {
		.reason = HAWSER_REASON_LISTENER_IN_OTHER_NETNS,
		.status = -ECONNREFUSED,
	};
	struct cma_id *id, *closest = NULL;
	union saddr held;

	if (!port)
		goto refuse;

	list_for_each_entry(id, &port->holders, port_node) {
		enum hawser_reason reason = cma_claim_refusal(&id->claim, request);

		if (!id->takes_requests)
			break;
		if (closest && reason <= cause.reason)
			continue;
		closest = id;
		cma_port_holder_addr(id, &held);
		cause.reason = reason;
		cause.holder = &id->owner;
		cause.other = &held;
		cause.other_ifindex = id->claim.ifindex;
	}
refuse:
	cma_refuse_for(closest, request, &cause);
}

struct cma_endpoint *cma_listener_get(const struct cma_request *request)
{
	const struct cma_port_space *space = cma_port_space_of_service(request->service_id);
	u16 number = request->service_id & SADDR_SID_PORT_MASK;
	struct port_table *table;
	struct cma_port *port;
	struct cma_id *id;

	if (!space) {
		cma_refuse(request, CMA_CAUSE(BAD_REQUEST, -EINVAL));
		return NULL;
	}

	table = cma_port_table(request->link.net, space);
	guard(mutex)(&cma_port_bucket(table, number)->lock);
	port = cma_port_find(table, number);
	id = port ? port_find_taker(port, request) : NULL;
	if (id)
		return &cma_listener_hold(id->member->listener)->model;

	port_refuse(port, request);
	return NULL;
}

bool cma_find_loopback_caller(const struct cma_request *request, union saddr *source)
{
	const struct cma_port_space *space = cma_port_space_of_service(request->service_id);
	u16 number = saddr_port(&request->peer);
	struct port_table *table;
	struct cma_port *port;
	struct cma_id *id;

	if (!space)
		return false;

	table = cma_port_table(request->link.net, space);
	guard(mutex)(&cma_port_bucket(table, number)->lock);
	port = cma_port_find(table, number);
	if (!port)
		return false;

	list_for_each_entry(id, &port->holders, port_node) {
		union saddr dst;

		saddr_init(&dst, id->claim.family, &id->claim.peer, id->claim.peer_port);
		if (dst.family == request->peer.family && saddr_is_loopback(&dst) &&
		    saddr_port(&dst) == (request->service_id & SADDR_SID_PORT_MASK) &&
		    cma_is_connecting(&id->ep)) {
			cma_port_holder_addr(id, source);
			return true;
		}
	}
	return false;
}
