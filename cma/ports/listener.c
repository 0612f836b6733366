// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A listener has a listen point on its device or, if it is a wildcard, on every
 * device that will have it. Opening and closing one may block for long, so no
 * lock is held then but the listener's own.
 *
 * A listener on one IP address follows that address: its point moves to wherever a
 * new bind would go, and it has none until the address first appears. Its ids do not
 * change, and get no event. ADDR_CHANGE would not do: svcrdma and isert answer it by
 * binding while they still hold the port, and then give up, and rdma_get_request() fails.
 */
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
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

static int point_open(struct cma_listener *listener, const struct cma_place *place,
		      const struct cma_transport *transport, struct cma_cause *cause)
{
	struct cma_device *dev = place->dev;
	struct listen_point *point;
	int err;

	point = hawser_kzalloc(sizeof(*point), GFP_KERNEL);
	if (!point)
		return -ENOMEM;

	point->dev = dev;
	point_copy(&point->ep, &listener->model);
	point->ep.id.device = dev->ib;
	point->ep.id.port_num = place->port;
	cma_link(&point->ep)->bound_dev_if = place->ifindex;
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
			      const struct cma_place *place, const struct cma_transport *transport)
{
	struct cma_endpoint *model = &listener->model;
	struct cma_cause cause = {};
	int err = point_open(listener, place, transport, &cause);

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
	cause.ifindex = place->ifindex;
	cause.device = place->dev->ib->name;
	cause.port = place->port;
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

		err = listener_add_point(listener, id, &(struct cma_place){ dev }, transport);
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

static void listener_set_place(struct cma_listener *listener, const struct cma_place *place)
{
	lockdep_assert_held(&listener->lock);

	spin_lock(&listener->members_lock);
	/* The port table reads the device under RCU alone; a failover reads the interface. */
	WRITE_ONCE(listener->place.dev, place->dev);
	listener->place.port = place->port;
	WRITE_ONCE(listener->place.ifindex, place->ifindex);
	spin_unlock(&listener->members_lock);
}

static void listener_clear_place(struct cma_listener *listener)
{
	listener_set_place(listener, &(struct cma_place){});
}

/* Opens the one point of a listener that follows its address. */
static int listener_take_place(struct cma_listener *listener, struct cma_id *id,
			       const struct cma_place *place)
{
	int err = listener_add_point(listener, id, place,
				     cma_device_port(place->dev, place->port)->transport);

	if (err)
		return err;

	listener_set_place(listener, place);
	if (listener->had_place)
		WRITE_ONCE(listener->moved, true);
	listener->had_place = true;
	return 0;
}

/*
 * Sets @fault for a listener whose point is at @place, if anywhere. Returns whether the
 * point should go to @better, which then has a reference to its device, or no device.
 */
static bool listener_judge(struct cma_listener *listener, const struct cma_place *place,
			   struct cma_fault *fault, struct cma_place *better)
{
	struct cma_endpoint *model = &listener->model;
	bool must_leave = place->dev && READ_ONCE(place->dev->removing);
	enum hawser_reason lack;

	*fault = (struct cma_fault){};
	if (must_leave)
		fault->reason = HAWSER_REASON_DEVICE_REMOVED;
	else if (place->dev)
		cma_place_check(place, model, fault);
	if (place->dev && !fault->reason)
		return false;

	lack = cma_place_find(model, better);
	if (!place->dev)
		fault->reason = lack ?: HAWSER_REASON_NO_LISTENER;
	if (lack)
		return must_leave;
	if (better->dev != place->dev || better->port != place->port ||
	    better->ifindex != place->ifindex)
		return true;

	cma_device_put(better->dev);
	return false;
}

/**
 * cma_listener_examine() - ask how a listener that follows its address is faring
 * @listener: one of its ids is locked and listening
 * @place: where its point is, with a reference to the device; or no device
 * @fault: why requests cannot reach it, if so
 *
 * Context: Does not wait for the listener's lock.
 * Return: whether cma_listener_follow() has work to do.
 */
bool cma_listener_examine(struct cma_listener *listener, struct cma_place *place,
			  struct cma_fault *fault)
{
	struct cma_place better;

	/* The point has a reference to the device for as long as the place names it. */
	spin_lock(&listener->members_lock);
	*place = listener->place;
	if (place->dev)
		cma_device_hold(place->dev);
	spin_unlock(&listener->members_lock);

	if (!listener_judge(listener, place, fault, &better))
		return false;
	if (better.dev)
		cma_device_put(better.dev);
	return true;
}

static void listener_leave_place(struct cma_listener *listener)
{
	struct listen_point *point = list_first_entry(&listener->points, struct listen_point, node);
	struct net *net = get_net(listener->model.net);

	list_del(&point->node);
	listener_clear_place(listener);

	/* Without the lock, as one member's handler may be waiting for another's rdma_listen(). */
	mutex_unlock(&listener->lock);
	point_close(point);
	put_net(net);
	mutex_lock(&listener->lock);
}

/**
 * cma_listener_follow() - move a listener's point to where its address is now
 * @listener: follows an IP address; may have closed meanwhile
 * @id: a member's, not locked; gets the record of a failure
 *
 * The old point closes first, because on iWARP the new one may need the same TCP port.
 * Each step is followed by a fresh look. So a device whose removal began too early for
 * the sweep to see our point on it is left again here.
 *
 * Context: May block for seconds, and waits for the handlers of its members.
 * Return: whether a point has been opened or closed.
 */
bool cma_listener_follow(struct cma_listener *listener, struct cma_id *id)
{
	struct mem_cgroup *previous;
	struct cma_place better;
	struct cma_fault fault;
	bool changed = false;
	int err = 0;

	guard(mutex)(&listener->lock);
	if (listener->moving)
		return false;

	WRITE_ONCE(listener->moving, true);
	previous = set_active_memcg(listener->memcg);
	while (!err && listener->nr_open &&
	       listener_judge(listener, &listener->place, &fault, &better)) {
		if (listener->place.dev)
			listener_leave_place(listener);
		else
			err = listener_take_place(listener, id, &better);
		if (better.dev)
			cma_device_put(better.dev);
		changed |= !err;
	}
	set_active_memcg(previous);
	WRITE_ONCE(listener->moving, false);
	smp_mb(); /* wake_up_var() needs it */
	wake_up_var(&listener->moving);
	return changed;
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
	listener_clear_place(listener);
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
	struct cma_place better, place = {
		READ_ONCE(id->dev), id->ep.id.port_num, cma_link(&id->ep)->bound_dev_if
	};
	struct cma_fault fault;
	int err = 0;

	lockdep_assert_held(&listener->lock);

	if (!cma_has_own_address(&listener->model))
		return place.dev ? listener_add_point(listener, id, &place, id->ep.transport) :
				   listener_cover_all(listener, id);

	if (place.dev)
		err = listener_take_place(listener, id, &place);
	if (err)
		return err;

	/* The address may have come or gone since the bind. */
	cma_listener_examine(listener, &better, &fault);
	if (better.dev)
		cma_device_put(better.dev);
	if (fault.reason)
		cma_event_post(id, CMA_PENDING_LINKS);
	return 0;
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
