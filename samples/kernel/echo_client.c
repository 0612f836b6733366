// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Connects to echo_server, sends random messages and checks the answers:
 *
 *	modprobe echo_client address=192.0.2.1
 *
 * Loading fails, with the reason as its errno, unless they all came back.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/random.h>

#include "sample_channel.h"

static char *address = "";
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "The server's IPv4 or IPv6 address");

static ushort port = 7471;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The server's port");

static uint messages = 16;
module_param(messages, uint, 0444);
MODULE_PARM_DESC(messages, "How many messages to send");

static int echo_connect(struct sample_channel *ch, struct sockaddr *server)
{
	struct rdma_conn_param param = { .retry_count = 7, .rnr_retry_count = 7 };
	int err;

	/* The address selects a device, so the QP can be made after this. */
	err = rdma_resolve_addr(ch->id, NULL, server, SAMPLE_TIMEOUT_MS) ?:
	      sample_client_expect(ch, RDMA_CM_EVENT_ADDR_RESOLVED) ?:
	      sample_channel_create_qp(ch);
	if (err)
		return err;

	err = rdma_resolve_route(ch->id, SAMPLE_TIMEOUT_MS) ?:
	      sample_client_expect(ch, RDMA_CM_EVENT_ROUTE_RESOLVED);
	if (err)
		return err;

	/* The manager moves a QP made by rdma_create_qp() to RTS itself. */
	return rdma_connect(ch->id, &param) ?:
	       sample_client_expect(ch, RDMA_CM_EVENT_ESTABLISHED);
}

static int __init echo_client_init(void)
{
	struct sockaddr_storage server;
	struct sample_channel *ch;
	unsigned int n;
	int err;

	err = sample_parse_address(address, port, &server);
	if (err)
		return err;
	ch = sample_client_create(sample_client_event, RDMA_PS_TCP);
	if (IS_ERR(ch))
		return PTR_ERR(ch);

	err = echo_connect(ch, (struct sockaddr *)&server);
	for (n = 0; !err && n < messages; n++) {
		get_random_bytes(ch->out.data, SAMPLE_MESSAGE_SIZE);
		err = sample_client_echo(ch);
	}
	if (!err)
		pr_info("%pISpc echoed %u messages\n", &server, n);
	sample_channel_destroy(ch);
	return err;
}
module_init(echo_client_init);

/* Without this the module could not be removed. */
static void __exit echo_client_exit(void)
{
}
module_exit(echo_client_exit);

MODULE_DESCRIPTION("Sample RDMA client");
MODULE_LICENSE("Dual BSD/GPL");
