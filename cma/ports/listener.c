// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A listener has a listen point on its device or, if it is a wildcard, on every
 * device that will have it. Opening and closing one may block for long, so no
 * lock is held then but the listener's own.
 */
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include <hawser/memcg.h>

#include "ports.h"

struct listen_point {
	struct cma_endpoint ep;
	struct cma_device *dev;
	struct list_head node;
};

/*
 * The wildcard listeners. A new one enters this table and then walks the devices;
 * a device enters or leaves its own table and then walks this one. With a barrier
 * between the two steps on each side, at least one of them sees the other.
 */
static DEFINE_XARRAY_FLAGS(wildcards, XA_FLAGS_ALLOC1);

static void point_copy(struct cma_endpoint *ep, const struct cma_endpoint *from)
{
	ep->id.port_num = from->id.port_num;
	ep->id.ps = from->id.ps;
	ep->id.qp_type = from->id.qp_type;
	ep->id.route.addr = from->id.route.addr;
	/* The reference to the GID belongs to one member's id, which may go before the point. */
	cma_link(ep)->sgid_attr = NULL;
	ep->net = from->net;
	ep->ephemeral = from->ephemeral;
	ep->options = from->options;
}

/**
 * cma_listener_create() - make a listener with no members and no listen points
 * @id: locked and bound; gives the address, the options and the owner
 * @backlog: as given to rdma_listen()
 *
 * Return: the listener with one reference, or NULL.
 */
struct cma_listener *cma_listener_create(struct cma_id *id, int backlog)
{
	struct cma_listener *listener = hawser_kzalloc(sizeof(*listener), GFP_KERNEL);

	if (!listener)
		return NULL;

	point_copy(&listener->model, &id->ep);
	listener->memcg = cma_listener_payer(id);
	kref_init(&listener->ref);
	listener->backlog = backlog;
	listener->owner = id->owner;
	if (id->owner.task)
		get_task_struct(id->owner.task);
	if (id->owner.module) {
		strscpy(listener->module, id->owner.module, sizeof(listener->module));
		listener->owner.module = listener->module;
	}
	mutex_init(&listener->lock);
	INIT_LIST_HEAD(&listener->points);
	spin_lock_init(&listener->members_lock);
	INIT_LIST_HEAD(&listener->with_room);
	INIT_LIST_HEAD(&listener->full);
	return listener;
}

static void listener_free(struct kref *ref)
{
	struct cma_listener *listener = container_of(ref, struct cma_listener, ref);

	if (listener->owner.task)
		put_task_struct(listener->owner.task);
	mem_cgroup_put(listener->memcg);
	kfree(listener);
}

/**
 * cma_listener_put() - drop a reference to a listener
 * @model: as from cma_listener_get()
 */
void cma_listener_put(struct cma_endpoint *model)
{
	kref_put(&cma_listener_of(model)->ref, listener_free);
}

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
		      const struct cma_transport *transport, struct cma_cause *cause)
{
	struct listen_point *point;
	int err;

	point = hawser_kzalloc(sizeof(*point), GFP_KERNEL);
	if (!point)
		return -ENOMEM;

	point->dev = dev;
	point_copy(&point->ep, &listener->model);
	point->ep.id.device = dev->ib;
	point->ep.transport = transport;
	point->ep.restrack.state = cma_state_for_restrack(CMA_LISTENING);
	/* "rdma resource show" prints no destination for a wildcard, not even an empty one. */
	if (!point->ep.id.port_num)
		cma_dst(&point->ep)->family = AF_UNSPEC;

	err = transport->listen(&point->ep, listener->backlog, listener->memcg, cause);
	if (err) {
		kfree(point);
		return err;
	}

	cma_device_hold(dev);
	list_add_tail(&point->node, &listener->points);
	cma_restrack_add(&point->ep, &listener->owner);
	return 0;
}

/* Closing waits for the point's running request, and so for the handler of any member. */
static void point_close(struct listen_point *point)
{
	cma_restrack_del(&point->ep);
	point->ep.transport->close(&point->ep, point->ep.lower);
	cma_device_put(point->dev);
	kfree(point);
}

static bool listener_uses(struct cma_listener *listener, const struct cma_transport *transport)
{
	struct listen_point *point;

	list_for_each_entry(point, &listener->points, node)
		if (point->ep.transport == transport)
			return true;
	return false;
}

/* Opens a point, or records why not. @id is the member that asked, if any. */
static int listener_add_point(struct cma_listener *listener, struct cma_id *id,
			      struct cma_device *dev, const struct cma_transport *transport)
{
	struct cma_endpoint *model = &listener->model;
	struct cma_cause cause = {};
	int err = point_open(listener, dev, transport, &cause);

	/* There is only one 127.0.0.1 in TCP, and our point on another device has its port. */
	if (err == -EADDRINUSE && saddr_is_ip_loopback(cma_src(model)) &&
	    listener_uses(listener, transport))
		return -EXDEV;
	if (!err || err == -EXDEV)
		return err;

	cause.reason = cause.reason ?: cma_reason_of_errno(transport, err);
	cause.status = err;
	cause.call = "rdma_listen";
	cause.owner = id ? NULL : &listener->owner;
	cause.local = cma_src(model);
	cause.ps = model->id.ps;
	cause.ifindex = cma_link(model)->bound_dev_if;
	cause.device = dev->ib->name;
	cause.port = model->id.port_num;
	cma_record(model->net, id, &cause);
	return err;
}

/* Opens a wildcard's point on @dev, if it belongs there and is missing. */
static int listener_cover(struct cma_listener *listener, struct cma_id *id,
			  struct cma_device *dev)
{
	struct cma_endpoint *model = &listener->model;
	u32 port;
	int err;

	if (!rdma_dev_access_netns(dev->ib, model->net) || point_find(listener, dev) ||
	    !cma_device_filter_allows(cma_device_filter_of(model), dev))
		return 0;

	rdma_for_each_port(dev->ib, port) {
		const struct cma_transport *transport =
			cma_device_port(dev, port)->transport;

		if (!transport || transport->admits(model->id.ps, cma_src(model)->family))
			continue;

		err = listener_add_point(listener, id, dev, transport);
		return err == -EXDEV ? 0 : err;
	}
	return 0;
}

static int listener_cover_all(struct cma_listener *listener, struct cma_id *id)
{
	struct cma_device *dev;
	int err, skipped = 0;

	err = xa_alloc(&wildcards, &listener->wildcard_index, listener,
		       xa_limit_32b, GFP_KERNEL);
	if (err) {
		cma_record(listener->model.net, id,
			   CMA_CAUSE(NO_MEMORY, err, .call = "rdma_listen"));
		return err;
	}
	smp_mb(); /* see the table of wildcards */

	for_each_cma_device(dev) {
		err = listener_cover(listener, id, dev);
		if (err == -EADDRINUSE || err == -EAFNOSUPPORT) {
			skipped = err;
		} else if (err) {
			cma_device_put(dev);
			return err;
		}
	}
	return list_empty(&listener->points) ? skipped : 0;
}

/**
 * cma_listener_close_points() - close all listen points, and follow devices no more
 * @listener: its lock is held
 *
 * Context: Waits for running requests, and so for the handlers of its members.
 */
void cma_listener_close_points(struct cma_listener *listener)
{
	struct listen_point *point, *next;

	if (listener->wildcard_index)
		xa_erase(&wildcards, listener->wildcard_index);
	listener->wildcard_index = 0;
	list_for_each_entry_safe(point, next, &listener->points, node) {
		list_del(&point->node);
		point_close(point);
	}
}

/**
 * cma_listener_open_points() - open a listen point on each device that a listener serves
 * @listener: its lock is held, and it has no points
 * @id: its first member's, which gets the record of a failure
 *
 * Context: May block for seconds.
 * Return: 0, or a transport's errno; cma_listener_close_points() must then follow.
 */
int cma_listener_open_points(struct cma_listener *listener, struct cma_id *id)
{
	lockdep_assert_held(&listener->lock);

	return id->dev ? listener_add_point(listener, id, id->dev, id->ep.transport) :
			 listener_cover_all(listener, id);
}

static void listeners_visit(struct cma_device *dev,
			    void (*visit)(struct cma_listener *listener,
					  struct cma_device *dev))
{
	struct cma_listener *listener;
	unsigned long index;

	smp_mb(); /* see the table of wildcards */

	xa_lock(&wildcards);
	xa_for_each(&wildcards, index, listener) {
		cma_listener_hold(listener);
		xa_unlock(&wildcards);
		visit(listener, dev);
		cma_listener_put(&listener->model);
		xa_lock(&wildcards);
	}
	xa_unlock(&wildcards);
}

static void listener_add_device(struct cma_listener *listener,
				struct cma_device *dev)
{
	struct mem_cgroup *previous = set_active_memcg(listener->memcg);

	scoped_guard(mutex, &listener->lock)
		if (listener->wildcard_index)
			listener_cover(listener, NULL, dev);
	set_active_memcg(previous);
}

/*
 * The devices are walked under the listener's lock. Otherwise one that is being
 * removed could get a point after its removal had looked, and would wait for ever.
 */
static void listener_cover_again(struct cma_listener *listener)
{
	struct mem_cgroup *previous = set_active_memcg(listener->memcg);
	struct cma_device *dev;

	mutex_lock(&listener->lock);
	if (listener->wildcard_index)
		for_each_cma_device(dev)
			listener_cover(listener, NULL, dev);
	mutex_unlock(&listener->lock);
	set_active_memcg(previous);
}

static void listener_remove_device(struct cma_listener *listener,
				   struct cma_device *dev)
{
	struct net *net = listener->model.net;
	struct listen_point *point;

	scoped_guard(mutex, &listener->lock) {
		point = point_find(listener, dev);
		if (!point)
			return;
		list_del(&point->node);
		get_net(net);
	}

	/* Without the lock, as one member's handler may be waiting for another's rdma_listen(). */
	point_close(point);

	/* That point may have had the loopback address to itself; see listener_add_point(). */
	if (saddr_is_ip_loopback(cma_src(&listener->model)))
		listener_cover_again(listener);
	put_net(net);
}

/**
 * cma_listeners_add_device() - give the wildcard listeners a point on a new device
 * @dev: already in the table of devices. A failure is recorded, and spoils nothing else
 */
void cma_listeners_add_device(struct cma_device *dev)
{
	listeners_visit(dev, listener_add_device);
}

/**
 * cma_listeners_remove_device() - close the wildcard listeners' points on a device
 * @dev: already out of the table of devices
 */
void cma_listeners_remove_device(struct cma_device *dev)
{
	listeners_visit(dev, listener_remove_device);
}
