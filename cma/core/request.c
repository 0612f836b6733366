// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checks an incoming request, turns it into a new id, and offers that to a listener. */
#include <net/l3mdev.h>

#include <hawser/memcg.h>
#include <hawser/user.h>

#include "core.h"

/* Records that the route back to the peer is wrong, with the interface that it does take. */
static noinline int request_wrong_way(const struct cma_request *request, int err)
{
	struct addr_route route = {
		.src = request->target,
		.dst = request->peer,
		.link.net = request->link.net,
		.bound_dev_if = request->vrf,
	};
	union saddr gateway;
	int other = addr_route_find(&route, &gateway) ? 0 : route.link.bound_dev_if;

	if (other == request->link.bound_dev_if)
		other = 0;
	return cma_refuse(request, CMA_CAUSE(REVERSE_ROUTE, err, .other_ifindex = other));
}

/**
 * cma_request_check() - check a request's addresses against the routing table, and set its VRF
 * @request: names IP addresses. One for a loopback address must be local instead
 * @netdev: the interface on which it came; unused for a loopback address
 *
 * Context: May sleep.
 * Return: 0, or an errno with which to refuse it; the reason has been recorded.
 */
int cma_request_check(struct cma_request *request, struct net_device *netdev)
{
	int err;

	if (saddr_is_ip_loopback(&request->target))
		return request->is_local ? 0 :
		       cma_refuse(request, CMA_CAUSE(PEER_NOT_LOCAL, -ECONNREFUSED));

	request->vrf = l3mdev_master_ifindex(netdev);
	if (request->handshake_done)
		return 0;

	err = addr_check_request(netdev, &request->target, &request->peer, &request->mtu);
	if (err == -EINVAL)
		return cma_refuse(request, CMA_CAUSE(BAD_REQUEST, err));
	if (err)
		return request_wrong_way(request, err);

	request->mtu = min_not_zero(request->mtu, READ_ONCE(netdev->mtu));
	return 0;
}

/* Records that the RDMA port to which a request came has no GID for its target. */
static noinline int request_no_gid(struct cma_id *listener, const struct cma_request *request,
				   int err)
{
	struct cma_source source = {
		.filter = cma_device_filter_of(&listener->ep),
		.route.src = *request->own,
		.route.link.net = request->link.net,
		.route.bound_dev_if = request->link.bound_dev_if,
	};
	struct cma_cause cause = {};

	/* If a bind to the target would fail for want of a GID too, that says most. */
	cma_source_find(&source, &cause);
	cma_port_ref_put(&source.port);
	if (cause.reason != HAWSER_REASON_NO_GID)
		cause = (struct cma_cause){ .reason = HAWSER_REASON_TARGET_UNKNOWN };
	cause.status = err;
	return cma_refuse_for(listener, request, &cause);
}

/* Returns a new id that has the request's paths and nothing else, or NULL. */
static struct cma_id *request_create_id(struct cma_member *member,
					const struct cma_request *request)
{
	struct mem_cgroup *previous = set_active_memcg(member->memcg);
	struct cma_id *listener = member->id, *id = NULL;
	struct rdma_cm_id *public = &listener->ep.id;
	struct sa_path_rec *paths = NULL;

	if (request->alt_path)
		paths = hawser_kzalloc(2 * sizeof(*paths), GFP_KERNEL);
	if (paths || !request->alt_path)
		id = cma_id_create(cma_id_net(listener), public->event_handler, public->context,
				   public->ps, request->qp_type, &listener->owner, false);
	set_active_memcg(previous);
	if (!id) {
		kfree(paths);
		return NULL;
	}

	guard(cma_id)(id);
	if (paths) {
		paths[0] = *request->path;
		paths[1] = *request->alt_path;
		id->ep.id.route.path_rec = paths;
		id->ep.id.route.num_pri_alt_paths = 2;
	} else if (request->path) {
		cma_set_path(&id->ep, request->path);
	}
	return id;
}

static noinline void request_record_mtu(struct cma_id *id, enum ib_mtu asked, enum ib_mtu most)
{
	cma_fail(id, CMA_CAUSE(MTU_MISMATCH, -EMSGSIZE, .value = max(ib_mtu_enum_to_int(asked), 0),
			       .limit = max(ib_mtu_enum_to_int(most), 0)));
}

/*
 * On RoCE the client alone chooses the MTU of both directions. One that is too large
 * for us is no ground to refuse: such a connection works as long as its messages are short.
 */
static void request_check_mtu(struct cma_id *id, const struct cma_request *request)
{
	enum ib_mtu most = iboe_get_mtu(min_t(u32, request->mtu, U16_MAX));

	if (request->mtu && request->path && request->path->mtu > most &&
	    rdma_protocol_roce(request->device, request->port))
		request_record_mtu(id, request->path->mtu, most);
}

static int request_fill_id(struct cma_id *id, struct cma_member *member,
			   const struct cma_request *request)
{
	struct cma_endpoint *ep = &id->ep;
	struct mem_cgroup *previous;
	struct cma_port_ref port;
	struct cma_device *dev;
	int err;

	guard(cma_id)(id);
	id->passive = true;
	cma_backlog_assign(id, member);

	dev = cma_device_get(request->device);
	if (!dev)
		return cma_refuse_for(member->id, request, CMA_CAUSE(DEVICE_REMOVED, -ENODEV));
	err = cma_select_on_device(cma_device_filter_of(&member->id->ep), dev, request->port,
				   request->own, &request->link, &port);
	cma_device_put(dev);
	if (err)
		return request_no_gid(member->id, request, err);

	*cma_src(ep) = request->local;
	*cma_dst(ep) = request->peer;
	*cma_link(ep) = request->link;
	cma_options_inherit(id, member->id, request);
	cma_device_attach(id, &port);

	previous = set_active_memcg(member->memcg);
	err = cma_rules_admit(id);
	set_active_memcg(previous);
	if (err)
		return err;

	request_check_mtu(id, request);
	cma_set_lower(ep, request->lower);
	ep->transport->adopt(ep);
	cma_id_move(id, CMA_REQUESTED);
	return 0;
}

/*
 * The handler has returned the error @err. If it had not answered the request,
 * gives the lower id back to the transport, and returns the errno with which
 * that is to refuse it. Otherwise returns 0.
 */
static noinline int request_refused(struct cma_id *id, int err)
{
	guard(cma_id)(id);
	if (id->state != CMA_REQUESTED)
		return 0;

	if (id->owner.task && err == CMA_USER_DROP_REQUEST)
		err = -ENOMEM;
	else if (err == -ENOMEM)
		cma_fail(id, CMA_CAUSE(NO_MEMORY, err));
	else
		cma_fail(id, CMA_CAUSE(OWNER_REJECTED, err));
	cma_id_move(id, CMA_FAILED);
	cma_set_lower(&id->ep, NULL);
	return err < 0 ? err : -ECONNREFUSED;
}

/*
 * Returns 0 if the lower id stays with @id. Otherwise @id is retired, holds no
 * lower id, and is the caller's to tear down.
 */
static int request_offer(struct cma_id *id, struct cma_member *member,
			 struct cma_request *request)
{
	int err = request_fill_id(id, member, request);

	if (!err) {
		err = cma_call_handler(id, &request->event);
		if (!err)
			return 0;
		err = request_refused(id, err);
	}

	cma_id_retire(id);
	/* An id that answered keeps its lower id, whose callback we are in and cannot wait for. */
	if (!err)
		cma_event_post(id, CMA_PENDING_TEARDOWN);
	return err;
}

/* The member's handler mutex is held, which keeps its id's owner and namespace. */
static int request_deliver(struct cma_member *member, struct cma_request *request,
			   const struct policy_memo *memo)
{
	struct cma_id *id = request_create_id(member, request);
	int err;

	if (!id) {
		err = cma_refuse_for(member->id, request, CMA_CAUSE(NO_MEMORY, -ENOMEM));
		cma_backlog_cancel(member);
		return err;
	}

	id->rules_memo = *memo;

	/* The consumer may destroy the id as soon as we start to unlock it. */
	cma_id_get(id);
	mutex_lock_nested(&id->handler_mutex, CMA_NESTING_REQUEST);
	err = request_offer(id, member, request);
	mutex_unlock(&id->handler_mutex);
	if (err)
		cma_id_teardown(id);
	cma_id_put(id);
	return err;
}

/**
 * cma_report_request() - offer a request to a listener, as a new id
 * @listener: from cma_listener_get()
 * @request: complete
 *
 * Context: May sleep; runs the handler.
 * Return: 0 if the lower id now belongs to a new id; it stays valid at least until
 * the transport's callback returns. Otherwise the reason has been recorded, and
 * the lower id is unanswered and still the transport's, which refuses it and
 * reports nothing more for it. -ENOMEM asks for the peer to try again.
 */
int cma_report_request(struct cma_endpoint *listener, struct cma_request *request)
{
	struct policy_memo memo = {};
	int err = cma_rules_screen(cma_listener_of(listener), request, &memo);
	struct cma_member *member;
	struct cma_id *taker;

	if (err)
		return err;

	member = cma_backlog_admit(cma_listener_of(listener), request);
	if (IS_ERR(member))
		return PTR_ERR(member);

	/* The request's id takes our reference to the member, and may drop it at once. */
	taker = member->id;
	err = request_deliver(member, request, &memo);
	rdma_unlock_handler(&taker->ep.id);
	return err;
}

/**
 * cma_listener_refuse() - as cma_refuse(), for a request that has found its listener
 * @listener: from cma_listener_get(); its owner can see the record
 * @request: the request
 * @cause: the failure
 *
 * Return: the status of @cause.
 */
int cma_listener_refuse(struct cma_endpoint *listener, const struct cma_request *request,
			struct cma_cause *cause)
{
	cause->owner = &cma_listener_of(listener)->owner;
	return cma_refuse(request, cause);
}
