// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Has one message echoed by echo_server. It makes its QP before any event, and
 * connects with one call and one deadline:
 *
 *	modprobe deadline_client address=192.0.2.1 deadline_ms=500
 *
 * Loading fails, with the reason as its errno, unless the message came back.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/random.h>
#include <rdma/rdma_cm_hawser.h>

#include "sample_channel.h"

static char *address = "";
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "The server's IPv4 or IPv6 address");

static ushort port = 7471;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The server's port");

static uint deadline_ms = SAMPLE_TIMEOUT_MS;
module_param(deadline_ms, uint, 0444);
MODULE_PARM_DESC(deadline_ms, "How long connecting may take");

static int deadline_prepare(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	param->retry_count = 7;
	param->rnr_retry_count = 7;
	return 0;
}

static int deadline_connect(struct sample_channel *ch, struct sockaddr *server)
{
	int err = hawser_bind_toward(ch->id, server);

	if (err)
		return err;
	pr_info("%pISpc is reached by %s from %pISpc\n", server, dev_name(&ch->id->device->dev),
		&ch->id->route.addr.src_addr);

	return sample_channel_create_qp(ch) ?:
	       hawser_connect(ch->id, NULL, server, deadline_ms, deadline_prepare) ?:
	       sample_client_expect(ch, RDMA_CM_EVENT_ESTABLISHED);
}

static int __init deadline_client_init(void)
{
	struct sockaddr_storage server;
	struct sample_channel *ch;
	int err;

	err = sample_parse_address(address, port, &server);
	if (err)
		return err;
	ch = sample_client_create(sample_client_event, RDMA_PS_TCP);
	if (IS_ERR(ch))
		return PTR_ERR(ch);

	err = deadline_connect(ch, (struct sockaddr *)&server);
	if (!err) {
		get_random_bytes(ch->out.data, SAMPLE_MESSAGE_SIZE);
		err = sample_client_echo(ch);
	}
	sample_channel_destroy(ch);
	return err;
}
module_init(deadline_client_init);

/* Without this the module could not be removed. */
static void __exit deadline_client_exit(void)
{
}
module_exit(deadline_client_exit);

MODULE_DESCRIPTION("Sample RDMA client that connects in one call");
MODULE_LICENSE("Dual BSD/GPL");
