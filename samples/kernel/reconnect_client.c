// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Connects to echo_server several times from one port, as an NFS client must if
 * the server's duplicate request cache is to know it again:
 *
 *	modprobe reconnect_client address=192.0.2.1
 *
 * Each connection is made while the one before it is in timewait, and its id
 * still has the port. Loading fails unless every one carried a message.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/module.h>
#include <linux/random.h>
#include <rdma/rdma_cm_hawser.h>

#include "sample_channel.h"

#define RECONNECT_WAIT_MS 50

static char *address = "";
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "The server's IPv4 or IPv6 address");

static ushort port = 7471;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The server's port");

static uint connections = 3;
module_param(connections, uint, 0444);
MODULE_PARM_DESC(connections, "How many connections to make");

static int reconnect_prepare(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	param->retry_count = 7;
	param->rnr_retry_count = 7;
	return sample_channel_create_qp(id->context);
}

/* @source_port is 0 the first time, which lets the manager choose. */
static int reconnect_once(struct sample_channel *ch, struct sockaddr *server, u32 *source_port)
{
	int err;

	err = hawser_set_option(ch->id, HAWSER_OPT_SOURCE_PORT, *source_port) ?:
	      hawser_connect(ch->id, NULL, server, SAMPLE_TIMEOUT_MS, reconnect_prepare) ?:
	      sample_client_expect(ch, RDMA_CM_EVENT_ESTABLISHED) ?:
	      hawser_get_option(ch->id, HAWSER_OPT_SOURCE_PORT, source_port);
	if (err)
		return err;

	get_random_bytes(ch->out.data, SAMPLE_MESSAGE_SIZE);
	return sample_client_echo(ch) ?: rdma_disconnect(ch->id) ?:
	       sample_client_expect(ch, RDMA_CM_EVENT_DISCONNECTED);
}

static int __init reconnect_client_init(void)
{
	struct sample_channel *ch, *old = NULL;
	unsigned int waits = SAMPLE_TIMEOUT_MS / RECONNECT_WAIT_MS;
	struct sockaddr_storage server;
	u32 source_port = 0;
	unsigned int n = 0;
	int err;

	err = sample_parse_address(address, port, &server);
	while (!err && n < connections) {
		ch = sample_client_create(sample_client_event, RDMA_PS_TCP);
		if (IS_ERR(ch)) {
			err = PTR_ERR(ch);
			break;
		}
		err = reconnect_once(ch, (struct sockaddr *)&server, &source_port);
		if (old)
			sample_channel_destroy(old);
		old = ch;
		/* On iWARP, TCP keeps the port until the peer has closed too. */
		if (err == -EADDRNOTAVAIL && n && waits--) {
			msleep(RECONNECT_WAIT_MS);
			err = 0;
		} else {
			n++;
		}
	}
	if (old)
		sample_channel_destroy(old);
	if (!err)
		pr_info("%u connections from port %u\n", n, source_port);
	return err;
}
module_init(reconnect_client_init);

/* Without this the module could not be removed. */
static void __exit reconnect_client_exit(void)
{
}
module_exit(reconnect_client_exit);

MODULE_DESCRIPTION("Sample RDMA client that keeps its source port");
MODULE_LICENSE("Dual BSD/GPL");
