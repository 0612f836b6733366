/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* RDMA devices, and the ids on them. */
#ifndef CMA_DEVICE_H
#define CMA_DEVICE_H

#include <linux/refcount.h>
#include <linux/wait.h>

#include "id.h"

struct cma_device_port {
	const struct cma_transport *transport;	/* NULL if none serves it */
	struct cma_port_defaults defaults;
};

struct cma_device {
	struct ib_device *ib;
	refcount_t users;		/* removal waits for these */
	wait_queue_head_t removal_wait;
	bool removing;
	bool latecomer;			/* an id was attached while it was */
	struct cma_device_port ports[];
};

/* An RDMA port that an id could use. Both pointers carry a reference. */
struct cma_egress {
	struct cma_device *dev;
	u32 port;
	const struct ib_gid_attr *gid;	/* may be NULL */
};

static inline struct cma_device_port *cma_device_port(struct cma_device *dev,
						      u32 port)
{
	return &dev->ports[port - rdma_start_port(dev->ib)];
}

int cma_devices_init(void);
void cma_devices_exit(void);

struct cma_device *cma_device_get(const struct ib_device *device);
struct cma_device *cma_device_get_next(struct cma_device *previous);
void cma_device_hold(struct cma_device *dev);
void cma_device_put(struct cma_device *dev);

/* In order of registration. Leaving the loop early keeps a reference. */
#define for_each_cma_device(dev) \
	for (dev = cma_device_get_next(NULL); dev; dev = cma_device_get_next(dev))

void cma_egress_put(const struct cma_egress *egress);
void cma_device_attach(struct cma_id *id, const struct cma_egress *egress);
void cma_device_detach(struct cma_id *id);
bool cma_host_holds_port(struct cma_id *id, u16 port);

#endif /* CMA_DEVICE_H */
