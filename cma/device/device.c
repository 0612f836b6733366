// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The tables of transports and of devices, and an id's attachment to a device. */
#include <linux/slab.h>
#include <linux/xarray.h>
#include <rdma/ib_cache.h>

#include "device.h"

#define MAX_TRANSPORTS 4

/* Filled in as the module loads, before the first device is added. */
static struct known_transport {
	const struct cma_transport *ops;
	atomic_t nr_ports;	/* how many RDMA ports it serves now */
} transports[MAX_TRANSPORTS + 1];	/* ends with an empty one */
static unsigned int nr_transports;

/* Indexed as ib_core does, by a number that grows with each registration. Read under RCU. */
static DEFINE_XARRAY(devices);

/**
 * cma_transport_register() - offer the RDMA ports of future devices to a transport
 * @transport: asked after those that were registered before it
 */
void cma_transport_register(const struct cma_transport *transport)
{
	if (!WARN_ON(nr_transports == MAX_TRANSPORTS))
		transports[nr_transports++].ops = transport;
}

/**
 * cma_host_holds_port() - ask whether an ephemeral port would clash with the host's TCP
 * @id: locked. If it has no device yet, every transport that has an RDMA port is asked
 * @port: the candidate
 *
 * Return: true if the port is better avoided.
 */
bool cma_host_holds_port(struct cma_id *id, u16 port)
{
	for (const struct known_transport *known = transports; known->ops; known++) {
		bool concerned = id->dev ? id->ep.transport == known->ops :
					   atomic_read(&known->nr_ports);

		if (concerned && known->ops->host_holds_port &&
		    known->ops->host_holds_port(cma_id_net(id), port))
			return true;
	}
	return false;
}

static void device_count_ports(struct cma_device *dev, int step)
{
	u32 port;

	rdma_for_each_port(dev->ib, port)
		for (struct known_transport *known = transports; known->ops; known++)
			if (cma_device_port(dev, port)->transport == known->ops)
				atomic_add(step, &known->nr_ports);
}

/* Returns whether some transport serves the RDMA port. */
static bool device_init_port(struct cma_device *dev, u32 number)
{
	struct cma_device_port *port = cma_device_port(dev, number);

	for (const struct known_transport *known = transports; known->ops; known++) {
		if (!known->ops->serves(dev->ib, number))
			continue;
		port->transport = known->ops;
		if (known->ops->set_defaults)
			known->ops->set_defaults(dev->ib, number, &port->defaults);
		return true;
	}
	return false;
}

/**
 * cma_device_add() - enter a new device in the table
 * @device: from ib_core
 *
 * Return: ours, with one reference for the caller; -EOPNOTSUPP if no transport
 * serves any of its RDMA ports; or -ENOMEM.
 */
struct cma_device *cma_device_add(struct ib_device *device)
{
	u32 port, nr_ports = rdma_end_port(device) - rdma_start_port(device) + 1;
	struct cma_device *dev;
	bool served = false;
	int err;

	dev = kzalloc(struct_size(dev, ports, nr_ports), GFP_KERNEL);
	if (!dev)
		return ERR_PTR(-ENOMEM);

	dev->ib = device;
	refcount_set(&dev->users, 1);
	init_waitqueue_head(&dev->removal_wait);
	rdma_for_each_port(device, port)
		served |= device_init_port(dev, port);

	err = served ? xa_insert(&devices, device->index, dev, GFP_KERNEL) : -EOPNOTSUPP;
	if (err) {
		kfree(dev);
		return ERR_PTR(err);
	}
	device_count_ports(dev, 1);
	return dev;
}

/**
 * cma_device_del() - take a device out of the table
 * @dev: the caller frees it once it has no users, and an RCU grace period has passed
 */
void cma_device_del(struct cma_device *dev)
{
	xa_erase(&devices, dev->ib->index);
	device_count_ports(dev, -1);
}

/**
 * cma_device_get() - find our record of a device
 * @device: from ib_core
 *
 * Return: the record with a reference, or NULL if the device is being removed.
 */
struct cma_device *cma_device_get(const struct ib_device *device)
{
	struct cma_device *dev;

	guard(rcu)();
	dev = xa_load(&devices, device->index);
	return dev && refcount_inc_not_zero(&dev->users) ? dev : NULL;
}

/**
 * cma_device_get_next() - step through the devices
 * @previous: NULL to start; otherwise its reference is dropped
 *
 * Return: the next device with a reference, or NULL.
 */
struct cma_device *cma_device_get_next(struct cma_device *previous)
{
	unsigned long index, first = 0;
	struct cma_device *dev;

	if (previous) {
		first = previous->ib->index + 1UL;
		cma_device_put(previous);
	}

	guard(rcu)();
	xa_for_each_start(&devices, index, dev, first)
		if (refcount_inc_not_zero(&dev->users))
			return dev;
	return NULL;
}

/**
 * cma_device_put() - drop a reference to a device
 * @dev: its removal goes on when the last is dropped
 */
void cma_device_put(struct cma_device *dev)
{
	/* Removal may see the count at zero before our wake-up, but then waits for RCU. */
	guard(rcu)();
	if (refcount_dec_and_test(&dev->users))
		wake_up(&dev->removal_wait);
}

/**
 * cma_port_ref_put() - drop the references to an RDMA port and its GID
 * @ref: may be empty, and is so afterwards
 */
void cma_port_ref_put(struct cma_port_ref *ref)
{
	if (ref->gid)
		rdma_put_gid_attr(ref->gid);
	if (ref->dev)
		cma_device_put(ref->dev);
	*ref = (struct cma_port_ref){};
}

/**
 * cma_device_attach() - tie an id to an RDMA port
 * @id: locked, and has no device
 * @ref: the id takes over its references, which leaves it empty
 *
 * This cannot fail. If the device is being removed, the id gets DEVICE_REMOVAL.
 */
void cma_device_attach(struct cma_id *id, struct cma_port_ref *ref)
{
	struct cma_device_port *port = cma_device_port(ref->dev, ref->port);
	struct rdma_dev_addr *link = cma_link(&id->ep);
	struct cma_device *dev = ref->dev;

	lockdep_assert_held(&id->state_mutex);

	WRITE_ONCE(id->dev, dev);
	id->ep.id.device = dev->ib;
	id->ep.id.port_num = ref->port;
	id->ep.transport = port->transport;
	id->ep.defaults = &port->defaults;
	link->transport = rdma_node_get_transport(dev->ib->node_type);
	link->sgid_attr = ref->gid;
	*ref = (struct cma_port_ref){};
	cma_restrack_add(&id->ep, &id->owner);

	smp_mb(); /* Either removal finds this id, or we find removal under way. */
	if (READ_ONCE(dev->removing)) {
		WRITE_ONCE(dev->attached_late, true);
		wake_up(&dev->removal_wait);
	}
}

/**
 * cma_device_detach() - release an id's RDMA port and GID
 * @id: locked; need not have a device
 */
void cma_device_detach(struct cma_id *id)
{
	struct rdma_dev_addr *link = cma_link(&id->ep);
	struct cma_device *dev = id->dev;

	lockdep_assert_held(&id->state_mutex);
	if (!dev)
		return;

	cma_restrack_del(&id->ep);
	if (link->sgid_attr)
		rdma_put_gid_attr(link->sgid_attr);
	link->sgid_attr = NULL;
	id->ep.defaults = NULL;
	id->ep.transport = NULL;
	id->ep.id.port_num = 0;
	id->ep.id.device = NULL;
	WRITE_ONCE(id->dev, NULL);
	cma_device_put(dev);
}
