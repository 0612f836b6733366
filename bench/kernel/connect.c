// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connections without QPs through the kernel API, each step taken in the handler. */
#include <rdma/rdma_cm.h>

#include "bench.h"

/* As an id's context, which a request inherits from its listener. */
#define PASSIVE ((void *)1)

static struct rdma_cm_id *listener;

static int connect_step(struct rdma_cm_id *id, enum rdma_cm_event_type event)
{
	struct rdma_conn_param param = {};
	int err = 0;

	switch (event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return rdma_resolve_route(id, RESOLVE_MS);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		param.qp_num = burst_qp_num();
		return rdma_connect_locked(id, &param);
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		param.qp_num = burst_qp_num();
		return rdma_accept(id, &param);
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		err = rdma_accept(id, NULL);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		if (id->context == PASSIVE)
			err = rdma_disconnect(id);
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return 0;
	default:
		pr_info("hawser_bench: %s\n", rdma_event_msg(event));
		return -EPROTO;
	}
	bench_done(err);
	return 0;
}

static int connect_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	int err;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST && burst_adopt(id))
		return -ENOSPC;

	err = connect_step(id, event->event);
	if (err)
		bench_done(err);
	return 0;
}

static int connect_serve(const struct bench_args *args)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = args->addr.sin_port };
	int err;

	listener = rdma_create_id(&init_net, connect_event, PASSIVE, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(listener))
		return PTR_ERR(listener);

	err = rdma_bind_addr(listener, (struct sockaddr *)&any) ?: rdma_listen(listener, BURST);
	if (err)
		rdma_destroy_id(listener);
	return err;
}

static void connect_stop(void)
{
	rdma_destroy_id(listener);
}

static void *connect_start(struct sockaddr_in *peer)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, connect_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return id;
	err = rdma_resolve_addr(id, NULL, (struct sockaddr *)peer, RESOLVE_MS);
	if (!err)
		return id;
	rdma_destroy_id(id);
	return ERR_PTR(err);
}

static int connect_disconnect(void *id)
{
	return rdma_disconnect(id);
}

static void connect_destroy(void *id)
{
	rdma_destroy_id(id);
}

const struct bench_stack connect_stack = {
	.serve = connect_serve,
	.stop = connect_stop,
	.connect = connect_start,
	.disconnect = connect_disconnect,
	.destroy = connect_destroy,
};
