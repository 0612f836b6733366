// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The floor: a connection's five datagrams through the MAD layer, with one
 * address handle for all, no ids, no timers and nothing in the messages.
 */
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "bench.h"

/* A vendor's class, because ib_cm has the connection manager's. */
#define FLOOR_CLASS	0x09
#define FLOOR_VERSION	1

enum floor_message { FLOOR_REQ, FLOOR_REP, FLOOR_RTU, FLOOR_DREQ, FLOOR_DREP };

static struct ib_mad_agent *agent;
static struct ib_ah *ah;

static int floor_send(enum floor_message message)
{
	struct ib_mad_send_buf *buf;
	struct ib_mad_hdr *header;
	int err;

	buf = ib_create_send_mad(agent, 1, 0, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_KERNEL,
				 IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return PTR_ERR(buf);

	header = buf->mad;
	header->base_version = IB_MGMT_BASE_VERSION;
	header->mgmt_class = FLOOR_CLASS;
	header->class_version = FLOOR_VERSION;
	header->method = IB_MGMT_METHOD_SEND;
	header->attr_id = cpu_to_be16(message);
	buf->ah = ah;
	err = ib_post_send_mad(buf, NULL);
	if (err)
		ib_free_send_mad(buf);
	return err;
}

static void floor_sent(struct ib_mad_agent *unused, struct ib_mad_send_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		bench_done(-EIO);
	ib_free_send_mad(wc->send_buf);
}

static void floor_received(struct ib_mad_agent *unused, struct ib_mad_send_buf *question,
			   struct ib_mad_recv_wc *wc)
{
	enum floor_message message = be16_to_cpu(wc->recv_buf.mad->mad_hdr.attr_id);
	int err = 0;

	ib_free_recv_mad(wc);
	if (message != FLOOR_RTU && message != FLOOR_DREP)
		err = floor_send(message + 1);
	if (err || message != FLOOR_REQ)
		bench_done(err);
}

static struct ib_ah *floor_create_ah(struct ib_device *device, const struct bench_args *args)
{
	struct rdma_ah_attr av = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 };
	const struct ib_gid_attr *gid;
	struct ib_ah *made;

	gid = bench_gid(device, &args->addr, av.roce.dmac);
	if (IS_ERR(gid))
		return ERR_CAST(gid);
	rdma_move_grh_sgid_attr(&av, (union ib_gid *)&gid->gid, 0, BENCH_HOP_LIMIT, 0, gid);
	made = rdma_create_ah(agent->qp->pd, &av, RDMA_CREATE_AH_SLEEPABLE);
	rdma_destroy_ah_attr(&av);
	return made;
}

static int floor_serve(const struct bench_args *args)
{
	struct ib_mad_reg_req wanted = {
		.mgmt_class = FLOOR_CLASS,
		.mgmt_class_version = FLOOR_VERSION,
	};
	struct ib_device *device = bench_device(&args->addr);
	int err;

	if (!device)
		return -ENODEV;

	__set_bit(IB_MGMT_METHOD_SEND, wanted.method_mask);
	agent = ib_register_mad_agent(device, 1, IB_QPT_GSI, &wanted, 0, floor_sent, floor_received,
				      NULL, 0);
	err = PTR_ERR_OR_ZERO(agent);
	if (!err) {
		ah = floor_create_ah(device, args);
		err = PTR_ERR_OR_ZERO(ah);
		if (err)
			ib_unregister_mad_agent(agent);
	}
	if (err)
		ib_device_put(device);
	return err;
}

static void floor_stop(void)
{
	struct ib_device *device = agent->device;

	ib_unregister_mad_agent(agent);
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_device_put(device);
}

static void *floor_connect(struct sockaddr_in *peer)
{
	return ERR_PTR(floor_send(FLOOR_REQ));
}

static int floor_disconnect(void *id)
{
	return floor_send(FLOOR_DREQ);
}

static void floor_destroy(void *id)
{
}

const struct bench_stack floor_stack = {
	.serve = floor_serve,
	.stop = floor_stop,
	.connect = floor_connect,
	.disconnect = floor_disconnect,
	.destroy = floor_destroy,
};
