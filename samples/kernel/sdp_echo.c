// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Both ends of a connection in the manner of the Sockets Direct Protocol. The
 * module listens while it is loaded. Writing an address to
 * /sys/module/sdp_echo/parameters/connect connects to it from the writer's
 * namespace and checks that data comes back; the write fails if it does not.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/random.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm_hawser.h>

#include "sample_channel.h"

#define SDP_VERSION	0x22
#define SDP_MESSAGES	16

enum { SDP_HELLO = 0, SDP_HELLO_ACK = 1, SDP_DATA = 0xff };

/* The header of every message. */
struct sdp_base {
	u8 type;
	u8 flags;
	__be16 buffers;
	__be32 len;
	__be32 sequence;
	__be32 acknowledged;
};

struct sdp_hello {
	struct sdp_base base;
	u8 version;			/* from the manager, if left 0 */
	u8 ip_version;			/* high nibble from the manager */
	u8 reserved;
	u8 max_adverts;
	__be32 desired_receive_size;
	__be32 receive_size;
	__be16 port;			/* from the manager, like the addresses */
	__be16 reserved2;
	struct in6_addr source;
	struct in6_addr destination;
};

struct sdp_hello_ack {
	struct sdp_base base;
	u8 version;
	u8 reserved[2];
	u8 max_adverts;
	__be32 receive_size;
};

#define SDP_BASE(kind, size) ((struct sdp_base){ \
	.type = (kind), .buffers = cpu_to_be16(1), .len = cpu_to_be32(size) })

static ushort port = 7472;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The port to listen on and to connect to");

static struct sample_server server;

static int sdp_server_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct sdp_hello *hello;
	struct sdp_hello_ack ack = {
		.base = SDP_BASE(SDP_HELLO_ACK, sizeof(ack)),
		.version = SDP_VERSION,
		.max_adverts = 1,
		.receive_size = cpu_to_be32(SAMPLE_MESSAGE_SIZE),
	};
	struct rdma_conn_param param = {
		.private_data = &ack,
		.private_data_len = sizeof(ack),
		.rnr_retry_count = 7,
	};

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return sample_server_event(id, event);

	/* The manager has checked the version and put the addresses in the id. */
	hello = event->param.conn.private_data;
	if (hello->base.type != SDP_HELLO ||
	    be32_to_cpu(hello->receive_size) < SAMPLE_MESSAGE_SIZE)
		return -EPROTO;
	pr_info_ratelimited("Hello from %pISpc to %pISpc\n",
			    &id->route.addr.dst_addr, &id->route.addr.src_addr);
	return sample_server_accept(id, &param);
}

/* The HelloAck comes before the connection stands, so it can still be refused. */
static int sdp_answer(struct rdma_cm_id *id, const struct sdp_hello_ack *ack)
{
	if (ack->base.type == SDP_HELLO_ACK &&
	    be32_to_cpu(ack->receive_size) >= SAMPLE_MESSAGE_SIZE)
		return rdma_accept(id, NULL);

	rdma_reject(id, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
	return -EPROTO;
}

static int sdp_client_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdma_cm_event outcome = *event;

	if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE)
		outcome.status = sdp_answer(id, event->param.conn.private_data);
	return sample_client_event(id, &outcome);
}

static int sdp_connect(struct sample_channel *ch, struct sockaddr *peer)
{
	struct sockaddr_storage any = { .ss_family = peer->sa_family };
	struct sdp_hello hello = {
		.base = SDP_BASE(SDP_HELLO, sizeof(hello)),
		.max_adverts = 1,
		.desired_receive_size = cpu_to_be32(SAMPLE_MESSAGE_SIZE),
		.receive_size = cpu_to_be32(SAMPLE_MESSAGE_SIZE),
	};
	struct rdma_conn_param param = {
		.private_data = &hello,
		.private_data_len = sizeof(hello),
		.retry_count = 7,
		.rnr_retry_count = 7,
	};

	/* As a socket may: the port is taken now, the address by the route. */
	return rdma_bind_addr(ch->id, (struct sockaddr *)&any) ?:
	       rdma_resolve_addr(ch->id, NULL, peer, SAMPLE_TIMEOUT_MS) ?:
	       sample_client_expect(ch, RDMA_CM_EVENT_ADDR_RESOLVED) ?:
	       sample_channel_create_qp(ch) ?:
	       rdma_resolve_route(ch->id, SAMPLE_TIMEOUT_MS) ?:
	       sample_client_expect(ch, RDMA_CM_EVENT_ROUTE_RESOLVED) ?:
	       rdma_connect(ch->id, &param) ?:
	       sample_client_expect(ch, RDMA_CM_EVENT_CONNECT_RESPONSE);
}

static int sdp_send_data(struct sample_channel *ch, u32 sequence)
{
	struct sdp_base *base = ch->out.data;

	*base = SDP_BASE(SDP_DATA, SAMPLE_MESSAGE_SIZE);
	base->sequence = cpu_to_be32(sequence);
	base->acknowledged = cpu_to_be32(sequence - 1);
	get_random_bytes(base + 1, SAMPLE_MESSAGE_SIZE - sizeof(*base));
	return sample_client_echo(ch);
}

static int sdp_run_client(const char *address, const struct kernel_param *kp)
{
	struct sockaddr_storage peer;
	struct sample_channel *ch;
	u32 n;
	int err;

	err = sample_parse_address(address, port, &peer);
	if (err)
		return err;
	ch = sample_client_create(sdp_client_event, RDMA_PS_SDP);
	if (IS_ERR(ch))
		return PTR_ERR(ch);

	err = sdp_connect(ch, (struct sockaddr *)&peer);
	for (n = 1; !err && n <= SDP_MESSAGES; n++)
		err = sdp_send_data(ch, n);
	if (!err)
		pr_info("%pISpc echoed %u messages to %pISpc\n", &peer,
			SDP_MESSAGES, &ch->id->route.addr.src_addr);
	sample_channel_destroy(ch);
	return err;
}
module_param_call(connect, sdp_run_client, NULL, NULL, 0200);
MODULE_PARM_DESC(connect, "Write an IPv4 or IPv6 address to connect to it");

static int __init sdp_echo_init(void)
{
	return sample_server_start(&server, sdp_server_event, RDMA_PS_SDP, port);
}
module_init(sdp_echo_init);

static void __exit sdp_echo_exit(void)
{
	sample_server_stop(&server);
}
module_exit(sdp_echo_exit);

MODULE_DESCRIPTION("Sample of the Sockets Direct Protocol's port space");
MODULE_LICENSE("Dual BSD/GPL");
