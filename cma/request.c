// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns an incoming request into a new id, and offers that to the listener. */
#include <linux/slab.h>

#include "egress.h"
#include "mailbox.h"

static int request_copy_paths(struct rdma_route *route,
			      const struct cma_request *request)
{
	int count = !!request->path + !!request->alt_path;

	if (!count)
		return 0;

	route->path_rec = kmalloc_array(count, sizeof(*route->path_rec), GFP_KERNEL);
	if (!route->path_rec)
		return -ENOMEM;

	route->path_rec[0] = *request->path;
	if (request->alt_path)
		route->path_rec[1] = *request->alt_path;
	route->num_pri_alt_paths = count;
	return 0;
}

static int request_fill_id(struct cma_id *id, struct cma_id *listener,
			   const struct cma_request *request)
{
	struct rdma_dev_addr link = request->link;
	struct cma_endpoint *ep = &id->ep;
	struct cma_egress egress;
	struct cma_device *dev;
	int err;

	err = request_copy_paths(&ep->id.route, request);
	if (err)
		return err;

	dev = cma_device_get(request->device);
	if (!dev)
		return -ENODEV;
	link.net = cma_id_net(id);
	err = cma_egress_on_port(id, dev, request->port, request->target, &link,
				 &egress);
	cma_device_put(dev);
	if (err)
		return err;

	guard(cma_id)(id);
	*cma_src(ep) = request->local;
	*cma_dst(ep) = request->peer;
	*cma_link(ep) = link;
	ep->options.tos_set = READ_ONCE(listener->ep.options.tos_set);
	ep->options.tos = READ_ONCE(listener->ep.options.tos);
	cma_id_move(id, CMA_REQUESTED);
	cma_device_attach(id, &egress);
	cma_set_lower(ep, request->lower);
	ep->transport->adopt(ep);
	return 0;
}

/*
 * Returns 0 if the lower id stays with @id. Otherwise @id is retired, holds no
 * lower id, and is the caller's to tear down.
 */
static int request_offer(struct cma_id *id, struct cma_id *listener,
			 struct cma_request *request)
{
	int err = request_fill_id(id, listener, request);

	if (err) {
		cma_id_retire(id);
		return err;
	}

	err = cma_call_handler(id, &request->event);
	if (!err)
		return 0;

	if (cma_id_retire(id) != CMA_REQUESTED) {
		/* It answered first, so other callbacks may be on their way. */
		cma_mailbox_post(id, CMA_MAIL_TEARDOWN);
		return 0;
	}

	scoped_guard(cma_id, id)
		cma_set_lower(&id->ep, NULL);
	return err < 0 ? err : -ECONNREFUSED;
}

int cma_report_request(struct cma_endpoint *ep, struct cma_request *request)
{
	struct cma_id *listener = ep->owner;
	struct rdma_cm_id *public = &listener->ep.id;
	struct cma_id *id;
	int err;

	/* While this is held, a listener that is listening keeps what it has. */
	guard(mutex)(&listener->handler_mutex);
	if (READ_ONCE(listener->state) != CMA_LISTENING)
		return -ECONNREFUSED;

	id = cma_id_create(cma_id_net(listener), public->event_handler,
			   public->context, public->ps, request->qp_type,
			   &listener->owner);
	if (!id)
		return -ENOMEM;

	/* The consumer may destroy the id as soon as we start to unlock it. */
	cma_id_get(id);
	mutex_lock_nested(&id->handler_mutex, CMA_NESTING_REQUEST);
	err = request_offer(id, listener, request);
	mutex_unlock(&id->handler_mutex);
	if (err)
		cma_id_teardown(id);
	cma_id_put(id);
	return err;
}
