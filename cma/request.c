// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checks an incoming request, turns it into a new id, and offers that to a listener. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <net/l3mdev.h>

#include <hawser/user.h>

#include "backlog.h"
#include "egress.h"
#include "mailbox.h"
#include "options.h"
#include "record.h"
#include "source.h"

/* Names the interface by which an answer would leave. */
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

int cma_request_check(struct cma_request *request, struct net_device *netdev)
{
	int err;

	if (saddr_is_ip_loopback(&request->target))
		return request->is_local ? 0 :
		       cma_refuse(request, CMA_CAUSE(PEER_NOT_LOCAL, -ECONNREFUSED));

	request->vrf = l3mdev_master_ifindex(netdev);
	err = addr_check_request(netdev, &request->target, &request->peer);
	if (err == -EHOSTUNREACH && request->handshake_done)
		return 0;
	if (err == -EINVAL)
		return cma_refuse(request, CMA_CAUSE(BAD_REQUEST, err));
	return err ? request_wrong_way(request, err) : 0;
}

/* No GID of the port that the request came to stands for its target. */
static noinline int request_no_egress(struct cma_id *listener,
				      const struct cma_request *request, int err)
{
	struct cma_source source = {
		.demand = cma_demand_of(&listener->ep),
		.route.src = *request->own,
		.route.link.net = request->link.net,
		.route.bound_dev_if = request->link.bound_dev_if,
	};

	cma_source_find(&source);
	cma_egress_put(&source.egress);
	if (source.cause.reason != HAWSER_REASON_NO_GID)
		source.cause = (struct cma_cause){ .reason = HAWSER_REASON_TARGET_UNKNOWN };
	source.cause.status = err;
	return cma_refuse_for(listener, request, &source.cause);
}

/* Returns a new id that has the request's paths and nothing else, or NULL. */
static struct cma_id *request_create_id(struct cma_member *member,
					const struct cma_request *request)
{
	struct mem_cgroup *previous = set_active_memcg(member->memcg);
	struct cma_id *listener = member->id, *id = NULL;
	gfp_t gfp = listener->owner.task ? CMA_GFP_USER_REQUEST : GFP_KERNEL;
	struct rdma_cm_id *public = &listener->ep.id;
	struct sa_path_rec *paths = NULL;

	if (request->alt_path)
		paths = kmalloc_array(2, sizeof(*paths), gfp);
	if (paths || !request->alt_path)
		id = cma_id_create(cma_id_net(listener), public->event_handler, public->context,
				   public->ps, request->qp_type, &listener->owner, gfp);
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

static int request_fill_id(struct cma_id *id, struct cma_member *member,
			   const struct cma_request *request)
{
	struct cma_endpoint *ep = &id->ep;
	struct cma_egress egress;
	struct cma_device *dev;
	int err;

	guard(cma_id)(id);
	id->passive = true;
	cma_backlog_assign(id, member);

	dev = cma_device_get(request->device);
	if (!dev)
		return cma_refuse_for(member->id, request, CMA_CAUSE(DEVICE_REMOVED, -ENODEV));
	err = cma_egress_on_port(cma_demand_of(&member->id->ep), dev, request->port,
				 request->own, &request->link, &egress);
	cma_device_put(dev);
	if (err)
		return request_no_egress(member->id, request, err);

	*cma_src(ep) = request->local;
	*cma_dst(ep) = request->peer;
	*cma_link(ep) = request->link;
	cma_options_inherit(id, member->id, request);
	cma_device_attach(id, &egress);
	cma_set_lower(ep, request->lower);
	ep->transport->adopt(ep);
	cma_id_move(id, CMA_REQUESTED);
	return 0;
}

/* The handler has returned @err. Says whether that is its answer to the request. */
static bool request_refused(struct cma_id *id, int err)
{
	guard(cma_id)(id);
	if (id->state != CMA_REQUESTED)
		return false;

	if (err != -ENOMEM)
		cma_fail(id, CMA_CAUSE(OWNER_REJECTED, err));
	else if (id->reason != HAWSER_REASON_USER_LIMIT)
		cma_fail(id, CMA_CAUSE(NO_MEMORY, err));
	cma_id_move(id, CMA_FAILED);
	cma_set_lower(&id->ep, NULL);
	return true;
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

		if (!request_refused(id, err)) {
			/* It answered first, so other callbacks may be on their way. */
			cma_id_retire(id);
			cma_mailbox_post(id, CMA_MAIL_TEARDOWN);
			return 0;
		}
	}

	cma_id_retire(id);
	return err < 0 ? err : -ECONNREFUSED;
}

/* Under the handler mutex of the member, which so keeps its owner and namespace. */
static int request_deliver(struct cma_member *member, struct cma_request *request)
{
	struct cma_id *id = request_create_id(member, request);
	int err;

	if (!id) {
		err = cma_refuse_for(member->id, request, CMA_CAUSE(NO_MEMORY, -ENOMEM));
		cma_backlog_cancel(member);
		return err;
	}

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

int cma_report_request(struct cma_endpoint *model, struct cma_request *request)
{
	struct cma_listener *listener = cma_listener_of(model);
	struct cma_member *member;
	struct cma_id *taker;
	int err;

	member = cma_backlog_admit(listener, request);
	if (IS_ERR(member))
		return PTR_ERR(member);

	taker = member->id;
	err = request_deliver(member, request);
	rdma_unlock_handler(&taker->ep.id);
	return err;
}

int cma_listener_refuse(struct cma_endpoint *model, const struct cma_request *request,
			struct cma_cause *cause)
{
	cause->owner = &cma_listener_of(model)->owner;
	return cma_refuse(request, cause);
}
