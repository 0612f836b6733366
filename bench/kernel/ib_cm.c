// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Connections through ib_cm alone. The path is made once, and there are no
 * ports, no addresses to resolve and no state but ib_cm's.
 */
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>

#include "bench.h"

#define SERVICE_ID	cpu_to_be64(0x1000000000000000ULL | BENCH_PORT)
#define IP_HEADER_SIZE	36

static struct ib_cm_id *listener;
static const struct ib_gid_attr *gid;
static struct sa_path_rec path;

static int bare_accept(struct ib_cm_id *id)
{
	struct ib_cm_rep_param rep = { .qp_num = burst_qp_num() };
	int err = burst_adopt(id);

	if (err)
		return err;
	err = ib_send_cm_rep(id, &rep);
	if (err)
		bench_done(err);
	return 0;
}

static int bare_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		return bare_accept(id);
	case IB_CM_REP_RECEIVED:
		bench_done(ib_send_cm_rtu(id, NULL, 0));
		break;
	case IB_CM_DREQ_RECEIVED:
		bench_done(ib_send_cm_drep(id, NULL, 0));
		break;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_DREP_RECEIVED:
		bench_done(0);
		break;
	case IB_CM_TIMEWAIT_EXIT:
		break;
	default:
		bench_done(-EPROTO);
	}
	return 0;
}

static int bare_make_path(struct ib_device *device, const struct sockaddr_in *addr)
{
	u8 mac[ETH_ALEN];

	path = (struct sa_path_rec){
		.rec_type = SA_PATH_REC_TYPE_ROCE_V2,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.reversible = 1,
		.hop_limit = BENCH_HOP_LIMIT,
		.mtu = IB_MTU_1024,
		.packet_life_time = 16,
		.roce.route_resolved = true,
	};
	gid = bench_gid(device, addr, mac);
	if (IS_ERR(gid))
		return PTR_ERR(gid);
	path.sgid = gid->gid;
	path.dgid = gid->gid;
	sa_path_set_dmac(&path, mac);
	return 0;
}

static int bare_serve(const struct bench_args *args)
{
	struct ib_device *device = bench_device(&args->addr);
	int err = device ? bare_make_path(device, &args->addr) : -ENODEV;

	if (!err) {
		listener = ib_cm_insert_listen(device, bare_event, SERVICE_ID);
		err = PTR_ERR_OR_ZERO(listener);
		if (err)
			rdma_put_gid_attr(gid);
	}
	if (err && device)
		ib_device_put(device);
	return err;
}

static void bare_stop(void)
{
	struct ib_device *device = listener->device;

	ib_destroy_cm_id(listener);
	rdma_put_gid_attr(gid);
	ib_device_put(device);
}

static void *bare_connect(struct sockaddr_in *peer)
{
	static const u8 header[IP_HEADER_SIZE];
	struct ib_cm_id *id = ib_create_cm_id(listener->device, bare_event, NULL);
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.ppath_sgid_attr = gid,
		.service_id = SERVICE_ID,
		.qp_num = burst_qp_num(),
		.qp_type = IB_QPT_RC,
		.private_data = header,
		.private_data_len = sizeof(header),
		.remote_cm_response_timeout = 20,
		.local_cm_response_timeout = 20,
		.max_cm_retries = 15,
	};
	int err;

	if (IS_ERR(id))
		return id;
	err = ib_send_cm_req(id, &req);
	if (!err)
		return id;
	ib_destroy_cm_id(id);
	return ERR_PTR(err);
}

static int bare_disconnect(void *id)
{
	return ib_send_cm_dreq(id, NULL, 0);
}

static void bare_destroy(void *id)
{
	ib_destroy_cm_id(id);
}

const struct bench_stack ib_cm_stack = {
	.serve = bare_serve,
	.stop = bare_stop,
	.connect = bare_connect,
	.disconnect = bare_disconnect,
	.destroy = bare_destroy,
};
