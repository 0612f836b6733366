// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A listener without a backlog, whose handler accepts every request, and may sleep first. */
#include <linux/delay.h>
#include <linux/xarray.h>
#include <rdma/rdma_cm.h>

#include "bench.h"

static struct rdma_cm_id *listener;
static unsigned int sleep_ms;
static DEFINE_XARRAY(accepted);

/* The clients find out about a failure. */
static int server_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdma_conn_param param = {};

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;

	if (sleep_ms)
		msleep(sleep_ms);
	param.qp_num = burst_qp_num();
	if (xa_insert(&accepted, param.qp_num, id, GFP_KERNEL))
		return -ENOSPC;
	if (rdma_accept(id, &param))
		pr_info("hawser_bench: an accept failed\n");
	return 0;
}

/* The handler sleeps for args->extra milliseconds. */
int server_start(const struct bench_args *args)
{
	struct rdma_cm_id *id;
	int err;

	server_stop(args);
	sleep_ms = args->extra;
	id = rdma_create_id(&init_net, server_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);

	err = rdma_bind_addr(id, (struct sockaddr *)&args->addr) ?: rdma_listen(id, 0);
	if (err)
		rdma_destroy_id(id);
	else
		listener = id;
	return err;
}

int server_stop(const struct bench_args *args)
{
	struct rdma_cm_id *id;
	unsigned long qp_num;

	if (listener)
		rdma_destroy_id(listener);
	listener = NULL;
	xa_for_each(&accepted, qp_num, id)
		rdma_destroy_id(id);
	xa_destroy(&accepted);
	return 0;
}
