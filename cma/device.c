// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Devices come and go, and ids attach to them. */
#include <linux/slab.h>
#include <linux/xarray.h>
#include <rdma/ib_cache.h>

#include "device.h"
#include "listener.h"
#include "listing.h"
#include "removal.h"

static const struct cma_transport *const transports[] = {
	&ib_glue_ib_transport,
	&ib_glue_roce_transport,
	&iw_glue_transport,
};

/* How many RDMA ports each of the transports has. */
static atomic_t transport_ports[ARRAY_SIZE(transports)];

/* By ib_core's index, which grows with each registration. Read under RCU. */
static DEFINE_XARRAY(devices);

static struct ib_client client;

struct cma_device *cma_device_get(const struct ib_device *device)
{
	struct cma_device *dev;

	guard(rcu)();
	dev = xa_load(&devices, device->index);
	return dev && refcount_inc_not_zero(&dev->users) ? dev : NULL;
}

/* Trades the reference on @previous for one on the next device. */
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

void cma_device_hold(struct cma_device *dev)
{
	refcount_inc(&dev->users);
}

void cma_device_put(struct cma_device *dev)
{
	/* Removal frees the wait queue only after a grace period. */
	guard(rcu)();
	if (refcount_dec_and_test(&dev->users))
		wake_up(&dev->removal_wait);
}

void cma_egress_put(const struct cma_egress *egress)
{
	if (egress->gid)
		rdma_put_gid_attr(egress->gid);
	if (egress->dev)
		cma_device_put(egress->dev);
}

/* Takes over the references of @egress. A device that is going tells the id so. */
void cma_device_attach(struct cma_id *id, const struct cma_egress *egress)
{
	struct cma_device_port *port = cma_device_port(egress->dev, egress->port);
	struct rdma_dev_addr *link = cma_link(&id->ep);
	struct cma_device *dev = egress->dev;

	lockdep_assert_held(&id->state_mutex);

	WRITE_ONCE(id->dev, dev);
	id->ep.id.device = dev->ib;
	id->ep.id.port_num = egress->port;
	id->ep.transport = port->transport;
	id->ep.defaults = &port->defaults;
	link->transport = rdma_node_get_transport(dev->ib->node_type);
	link->sgid_attr = egress->gid;
	cma_listing_add(&id->ep, &id->owner);

	smp_mb(); /* Either removal finds this id, or we find removal under way. */
	if (READ_ONCE(dev->removing)) {
		WRITE_ONCE(dev->latecomer, true);
		wake_up(&dev->removal_wait);
	}
}

void cma_device_detach(struct cma_id *id)
{
	struct rdma_dev_addr *link = cma_link(&id->ep);
	struct cma_device *dev = id->dev;

	lockdep_assert_held(&id->state_mutex);
	if (!dev)
		return;

	cma_listing_del(&id->ep);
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

/* Asks each transport that the id is on, or could yet be on. */
bool cma_host_holds_port(struct cma_id *id, u16 port)
{
	for (int i = 0; i < ARRAY_SIZE(transports); i++) {
		const struct cma_transport *transport = transports[i];
		bool concerned = id->dev ? id->ep.transport == transport :
					   atomic_read(&transport_ports[i]);

		if (concerned && transport->host_holds_port &&
		    transport->host_holds_port(cma_id_net(id), port))
			return true;
	}
	return false;
}

static void device_count_ports(struct cma_device *dev, int step)
{
	u32 port;

	rdma_for_each_port(dev->ib, port)
		for (int i = 0; i < ARRAY_SIZE(transports); i++)
			if (cma_device_port(dev, port)->transport == transports[i])
				atomic_add(step, &transport_ports[i]);
}

static bool device_init_port(struct cma_device *dev, u32 number)
{
	struct cma_device_port *port = cma_device_port(dev, number);

	for (int i = 0; i < ARRAY_SIZE(transports) && !port->transport; i++)
		if (transports[i]->serves(dev->ib, number))
			port->transport = transports[i];
	if (port->transport && port->transport->set_defaults)
		port->transport->set_defaults(dev->ib, number, &port->defaults);
	return port->transport;
}

static int client_add(struct ib_device *device)
{
	u32 port, nr_ports = rdma_end_port(device) - rdma_start_port(device) + 1;
	struct cma_device *dev;
	bool served = false;
	int err;

	dev = kzalloc(struct_size(dev, ports, nr_ports), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;

	dev->ib = device;
	refcount_set(&dev->users, 1);
	init_waitqueue_head(&dev->removal_wait);
	rdma_for_each_port(device, port)
		served |= device_init_port(dev, port);

	err = served ? xa_insert(&devices, device->index, dev, GFP_KERNEL) :
		       -EOPNOTSUPP;
	if (err) {
		kfree(dev);
		return err;
	}

	ib_set_client_data(device, &client, dev);
	device_count_ports(dev, 1);
	cma_listeners_add_device(dev);
	return 0;
}

static void client_remove(struct ib_device *device, void *data)
{
	struct cma_device *dev = data;

	xa_erase(&devices, device->index);
	device_count_ports(dev, -1);
	cma_listeners_remove_device(dev);
	cma_device_put(dev);
	cma_removal_run(dev);

	synchronize_rcu();
	kfree(dev);
}

static struct ib_client client = {
	.name = "cma",
	.add = client_add,
	.remove = client_remove,
};

int cma_devices_init(void)
{
	return ib_register_client(&client);
}

void cma_devices_exit(void)
{
	ib_unregister_client(&client);
}
