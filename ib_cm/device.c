// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RDMA devices come and go, and each of their ports gets an agent of the MAD layer. */
#include <linux/slab.h>

#include "ibcm.h"

static struct ib_client ibcm_client;

/* With a reference; or NULL if the device is going, or could not be set up. */
struct ibcm_device *ibcm_device_get(struct ib_device *ib)
{
	struct ibcm_device *dev;

	guard(rcu)();
	dev = ib_get_client_data(ib, &ibcm_client);
	return dev && refcount_inc_not_zero(&dev->refs) ? dev : NULL;
}

void ibcm_device_put(struct ibcm_device *dev)
{
	if (refcount_dec_and_test(&dev->refs))
		kfree_rcu(dev, rcu);
}

/* NULL unless the device has an RDMA port of that number with a connection manager. */
struct ibcm_port *ibcm_device_port(struct ibcm_device *dev, u32 num)
{
	if (!rdma_is_port_valid(dev->ib, num) || !READ_ONCE(dev->ports[num].agent))
		return NULL;
	return &dev->ports[num];
}

static enum ibcm_link port_link(struct ib_device *ib, u32 num)
{
	if (rdma_protocol_roce(ib, num))
		return IBCM_LINK_ROCE;
	return rdma_cap_opa_ah(ib, num) ? IBCM_LINK_OPA : IBCM_LINK_IB;
}

/* Once the port has an agent, port_close() must follow, even after an error. */
static int port_open(struct ibcm_device *dev, u32 num)
{
	struct ib_port_modify announce = { .set_port_cap_mask = IB_PORT_CM_SUP };
	struct ibcm_port *port = &dev->ports[num];
	struct ib_mad_reg_req wanted = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = IBCM_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;
	int err;

	port->dev = dev;
	port->num = num;
	port->link = port_link(dev->ib, num);
	port->routes_itself = dev->ib->ops.driver_id == RDMA_DRIVER_RXE;
	ibcm_unheard_init(port);

	err = ibcm_counters_add(port);
	if (err)
		return err;

	__set_bit(IB_MGMT_METHOD_SEND, wanted.method_mask);
	agent = ib_register_mad_agent(dev->ib, num, IB_QPT_GSI, &wanted, 0, ibcm_send_done,
				      ibcm_receive, port, 0);
	if (IS_ERR(agent)) {
		ibcm_counters_remove(port);
		return PTR_ERR(agent);
	}
	/* Pairs with ibcm_receive(), which answers nothing until there is an agent to send with. */
	smp_store_release(&port->agent, agent);

	return ib_modify_port(dev->ib, num, 0, &announce);
}

static void port_close(struct ibcm_port *port)
{
	struct ib_port_modify withdraw = { .clr_port_cap_mask = IB_PORT_CM_SUP };

	ib_modify_port(port->dev->ib, port->num, 0, &withdraw);
	ib_unregister_mad_agent(port->agent);
	flush_work(&port->unheard_work);
	ibcm_counters_remove(port);
}

/*
 * ib_core has removed the consumers already, so most ids that are left are
 * lingering. The agents go last, because the consumers' final messages still need them.
 */
static void ibcm_remove_device(struct ib_device *ib, void *data)
{
	struct ibcm_device *dev = data;
	struct ibcm_id *id;
	u32 num;

	scoped_guard(ibcm_lock, &dev->lock)
		WRITE_ONCE(dev->gone, true);

	while ((id = ibcm_table_first(dev))) {
		ibcm_id_abandon(id);
		ibcm_id_put(id);
		cond_resched();
	}
	ibcm_peers_drain(dev);

	rdma_for_each_port(ib, num)
		if (dev->ports[num].agent)
			port_close(&dev->ports[num]);

	/* ib_core would clear it only after the grace period of the last put had begun. */
	ib_set_client_data(ib, &ibcm_client, NULL);
	ibcm_device_put(dev);
}

/* A device with no port for us is kept too: consumers may create ids on any device. */
static int ibcm_add_device(struct ib_device *ib)
{
	struct ibcm_device *dev;
	u32 num;

	dev = kzalloc(struct_size(dev, ports, rdma_end_port(ib) + 1), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	dev->ib = ib;
	dev->adapter.guid = ib->node_guid;
	dev->adapter.ack_delay = ib->attrs.local_ca_ack_delay;
	refcount_set(&dev->refs, 1);
	spin_lock_init(&dev->lock);
	ib_set_client_data(ib, &ibcm_client, dev);

	rdma_for_each_port(ib, num) {
		int err = rdma_cap_ib_cm(ib, num) ? port_open(dev, num) : 0;

		if (err) {
			ibdev_warn(ib, "ib_cm: cannot serve port %u: error %d\n", num, err);
			ibcm_remove_device(ib, dev);
			return err;
		}
	}
	return 0;
}

static struct ib_client ibcm_client = {
	.name = "cm",
	.add = ibcm_add_device,
	.remove = ibcm_remove_device,
};

int ibcm_devices_init(void)
{
	ibcm_counters_init();
	return ib_register_client(&ibcm_client);
}

void ibcm_devices_exit(void)
{
	ib_unregister_client(&ibcm_client);
	/* Every timer is stopped, but a callback may have begun. Each is an RCU reader. */
	synchronize_rcu();
}
