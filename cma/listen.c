// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A listener has a listen point on its device or, if it is a wildcard, on every
 * device that will have it. Opening and closing one may block for long, so no
 * lock is held then but the listener's own.
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "bind.h"
#include "device.h"
#include "listen.h"
#include "listing.h"
#include "port_table.h"

struct cma_listener {
	struct cma_id *id;
	struct cma_options options;	/* as they were at rdma_listen() */
	int backlog;

	/* Points stay listed after a handler has ended the id and let its module go. */
	struct cma_owner owner;
	char module[MODULE_NAME_LEN];

	struct mutex lock;		/* guards these: */
	struct list_head points;
	u32 wildcard_index;		/* 0 unless it follows devices */
};

struct listen_point {
	struct cma_endpoint ep;
	struct cma_device *dev;
	struct list_head node;
};

/*
 * A wildcard enters here and then walks the devices; a device enters or leaves
 * its own table and then walks these. With a barrier between the two steps on
 * each side, at least one of them sees the other.
 */
static DEFINE_XARRAY_ALLOC1(wildcards);

static struct listen_point *point_find(struct cma_listener *listener,
				       struct cma_device *dev)
{
	struct listen_point *point;

	lockdep_assert_held(&listener->lock);
	list_for_each_entry(point, &listener->points, node)
		if (point->dev == dev)
			return point;
	return NULL;
}

static int point_open(struct cma_listener *listener, struct cma_device *dev,
		      const struct cma_transport *transport)
{
	struct cma_endpoint *model = &listener->id->ep;
	struct listen_point *point;
	int err;

	point = kzalloc(sizeof(*point), GFP_KERNEL_ACCOUNT);
	if (!point)
		return -ENOMEM;

	point->dev = dev;
	point->ep.id.device = dev->ib;
	point->ep.id.port_num = model->id.port_num;
	point->ep.id.ps = model->id.ps;
	point->ep.id.qp_type = model->id.qp_type;
	point->ep.id.route.addr = model->id.route.addr;
	/* A wildcard is listed with no destination at all. */
	if (!model->id.port_num)
		point->ep.id.route.addr.dst_addr.ss_family = AF_UNSPEC;
	point->ep.listing.phase = cma_state_phase(CMA_LISTENING);
	point->ep.owner = listener->id;
	point->ep.transport = transport;
	point->ep.defaults = model->defaults;
	point->ep.ephemeral = model->ephemeral;
	point->ep.options = listener->options;

	err = transport->listen(&point->ep, listener->backlog);
	if (err) {
		kfree(point);
		return err;
	}

	cma_device_hold(dev);
	list_add_tail(&point->node, &listener->points);
	cma_listing_add(&point->ep, &listener->owner);
	return 0;
}

static void point_close(struct listen_point *point)
{
	cma_listing_del(&point->ep);
	point->ep.transport->close(&point->ep, point->ep.lower);
	list_del(&point->node);
	cma_device_put(point->dev);
	kfree(point);
}

/* Opens a wildcard's point on @dev, if it belongs there and is missing. */
static int listener_cover(struct cma_listener *listener, struct cma_device *dev)
{
	struct cma_endpoint *ep = &listener->id->ep;
	u32 port;
	int err;

	if (!rdma_dev_access_netns(dev->ib, cma_link(ep)->net) ||
	    point_find(listener, dev))
		return 0;

	rdma_for_each_port(dev->ib, port) {
		const struct cma_transport *transport =
			cma_device_port(dev, port)->transport;

		if (!transport || transport->admits(ep->id.ps, cma_src(ep)->family))
			continue;

		err = point_open(listener, dev, transport);
		if (err == -EXDEV)
			return 0;
		if (err)
			dev_notice_ratelimited(&dev->ib->dev,
					       "rdma_cm: not listening on port %u here: %pe\n",
					       saddr_port(cma_src(ep)), ERR_PTR(err));
		return err;
	}
	return 0;
}

static int listener_cover_all(struct cma_listener *listener)
{
	struct cma_device *dev;
	int err, skipped = 0;

	err = xa_alloc(&wildcards, &listener->wildcard_index, listener,
		       xa_limit_32b, GFP_KERNEL);
	if (err)
		return err;
	smp_mb(); /* see wildcards */

	for_each_cma_device(dev) {
		err = listener_cover(listener, dev);
		if (err == -EADDRINUSE || err == -EAFNOSUPPORT) {
			skipped = err;
		} else if (err) {
			cma_device_put(dev);
			return err;
		}
	}
	return list_empty(&listener->points) ? skipped : 0;
}

static void listener_close_all(struct cma_listener *listener)
{
	struct listen_point *point, *next;

	lockdep_assert_held(&listener->lock);

	if (listener->wildcard_index)
		xa_erase(&wildcards, listener->wildcard_index);
	listener->wildcard_index = 0;
	list_for_each_entry_safe(point, next, &listener->points, node)
		point_close(point);
}

static int listener_start(struct cma_listener *listener)
{
	struct cma_id *id = listener->id;
	int err;

	guard(mutex)(&listener->lock);

	/* Teardown comes through this lock before it takes anything away. */
	if (READ_ONCE(id->state) == CMA_DYING)
		return -EINVAL;

	err = id->dev ? point_open(listener, id->dev, id->ep.transport) :
			listener_cover_all(listener);
	if (err)
		listener_close_all(listener);
	return err;
}

void cma_listener_stop(struct cma_listener *listener)
{
	guard(mutex)(&listener->lock);
	listener_close_all(listener);
}

static void listeners_visit(struct cma_device *dev,
			    void (*visit)(struct cma_listener *listener,
					  struct cma_device *dev))
{
	struct cma_listener *listener;
	unsigned long index;

	smp_mb(); /* see wildcards */

	xa_lock(&wildcards);
	xa_for_each(&wildcards, index, listener) {
		struct cma_id *id = listener->id;

		cma_id_get(id);
		xa_unlock(&wildcards);

		scoped_guard(mutex, &listener->lock)
			if (listener->wildcard_index)
				visit(listener, dev);

		cma_id_put(id);
		xa_lock(&wildcards);
	}
	xa_unlock(&wildcards);
}

static void listener_add_device(struct cma_listener *listener,
				struct cma_device *dev)
{
	if (READ_ONCE(listener->id->state) != CMA_DYING)
		listener_cover(listener, dev);
}

static void listener_remove_device(struct cma_listener *listener,
				   struct cma_device *dev)
{
	struct listen_point *point = point_find(listener, dev);

	if (point)
		point_close(point);
}

void cma_listeners_add_device(struct cma_device *dev)
{
	listeners_visit(dev, listener_add_device);
}

void cma_listeners_remove_device(struct cma_device *dev)
{
	listeners_visit(dev, listener_remove_device);
}

static struct cma_listener *listener_alloc(struct cma_id *id)
{
	struct cma_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);

	if (!listener)
		return NULL;

	listener->id = id;
	listener->owner = id->owner;
	if (id->owner.module) {
		strscpy(listener->module, id->owner.module, sizeof(listener->module));
		listener->owner.module = listener->module;
	}
	mutex_init(&listener->lock);
	INIT_LIST_HEAD(&listener->points);
	return listener;
}

/* Makes the id a listener with no points yet: a request may follow at once. */
static int listen_prepare(struct cma_id *id, int backlog)
{
	static const union saddr any = { .family = AF_INET };
	int err;

	if (id->state != CMA_IDLE && id->state != CMA_BOUND)
		return -EINVAL;

	id->listener = id->listener ?: listener_alloc(id);
	if (!id->listener)
		return -ENOMEM;

	err = id->state == CMA_IDLE ? cma_bind(id, &any, NULL) : 0;
	err = err ?: cma_port_listen(id);
	if (err) {
		if (id->state == CMA_IDLE)
			cma_unbind(id);
		return err;
	}

	id->listener->options = id->ep.options;
	id->listener->backlog = backlog;
	id->ep.options.reuseaddr = false;
	/* Its points stand for it in the listing. */
	cma_listing_del(&id->ep);
	cma_id_move(id, CMA_LISTENING);
	return 0;
}

static void listen_undo(struct cma_id *id, enum cma_state before)
{
	/* The device may have gone meanwhile. */
	if (id->state != CMA_LISTENING)
		return;

	id->ep.options.reuseaddr = id->listener->options.reuseaddr;
	cma_port_unlisten(id);
	if (before == CMA_IDLE)
		cma_unbind(id);
	else if (id->dev)
		cma_listing_add(&id->ep, &id->owner);
	cma_id_move(id, before);
}

int rdma_listen(struct rdma_cm_id *cm_id, int backlog)
{
	struct cma_id *id = cma_id_of(cm_id);
	enum cma_state before;
	int err;

	cma_id_lock(id);
	before = id->state;
	err = listen_prepare(id, backlog);
	if (!err) {
		mutex_unlock(&id->state_mutex);
		err = listener_start(id->listener);
		mutex_lock(&id->state_mutex);
		if (err)
			listen_undo(id, before);
	}
	cma_id_unlock(id);
	return err;
}
EXPORT_SYMBOL(rdma_listen);
