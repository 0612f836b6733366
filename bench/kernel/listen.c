// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* iWARP listeners that come and go, with a backlog of args->extra. */
#include <rdma/iw_cm.h>
#include <rdma/rdma_cm.h>

#include "bench.h"

static int listen_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return event->event == RDMA_CM_EVENT_CONNECT_REQUEST;
}

int listen_cycle(const struct bench_args *args)
{
	struct sockaddr_in addr = args->addr;
	int err = 0;

	for (int i = 0; i < args->count && !err; i++) {
		struct rdma_cm_id *id;

		id = rdma_create_id(&init_net, listen_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
		if (IS_ERR(id))
			return PTR_ERR(id);
		err = rdma_bind_addr(id, (struct sockaddr *)&addr) ?: rdma_listen(id, args->extra);
		rdma_destroy_id(id);
	}
	return err;
}

static void floor_ref(struct iw_cm_id *id)
{
}

static int floor_refuse(struct iw_cm_id *id, struct iw_cm_event *event)
{
	return -ECONNREFUSED;
}

/* The driver's own share: its two operations, with no connection manager. */
int listen_floor(const struct bench_args *args)
{
	struct iw_cm_id id = {
		.device = bench_device(&args->addr),
		.event_handler = floor_refuse,
		.add_ref = floor_ref,
		.rem_ref = floor_ref,
	};
	int err;

	if (!id.device)
		return -ENODEV;

	memcpy(&id.local_addr, &args->addr, sizeof(args->addr));
	id.m_local_addr = id.local_addr;
	err = id.device->ops.iw_create_listen ? 0 : -EOPNOTSUPP;
	for (int i = 0; i < args->count && !err; i++)
		err = id.device->ops.iw_create_listen(&id, args->extra) ?:
		      id.device->ops.iw_destroy_listen(&id);
	ib_device_put(id.device);
	return err;
}
