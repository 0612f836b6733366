// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Accepts connections on every RDMA device and sends each message back. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "sample_channel.h"

static ushort port = 7471;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The port to listen on");

static struct sample_server server;

static int echo_server_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdma_conn_param param = { .rnr_retry_count = 7 };

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return sample_server_event(id, event);

	pr_info_ratelimited("request from %pISpc on %s\n",
			    &id->route.addr.dst_addr, dev_name(&id->device->dev));
	return sample_server_accept(id, &param);
}

static int __init echo_server_init(void)
{
	return sample_server_start(&server, echo_server_event, RDMA_PS_TCP, port);
}
module_init(echo_server_init);

static void __exit echo_server_exit(void)
{
	sample_server_stop(&server);
}
module_exit(echo_server_exit);

MODULE_DESCRIPTION("Sample RDMA server");
MODULE_LICENSE("Dual BSD/GPL");
