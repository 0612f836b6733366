// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Commands that describe an id. They run under its handler lock, which keeps
 * its public fields from changing, and fill in a reply that starts out zeroed.
 */
#include <linux/slab.h>
#include <rdma/ib.h>
#include <rdma/ib_marshall.h>

#include "ucma.h"

static u16 ucma_query_copy_address(void *to, size_t room, const struct sockaddr_storage *addr)
{
	size_t size = rdma_addr_size((const struct sockaddr *)addr);

	memcpy(to, addr, min(size, room));
	return size;
}

static int ucma_query_path_count(const struct rdma_cm_id *cm_id)
{
	return min(cm_id->route.num_pri_alt_paths, UCMA_MAX_PATHS);
}

static __be16 ucma_query_pkey(struct rdma_cm_id *cm_id)
{
	return cpu_to_be16(ib_addr_get_pkey(&cm_id->route.addr.dev_addr));
}

/* librdmacm takes the GIDs and the partition from route 0, even before there is a path. */
static void ucma_query_pathless_route(struct rdma_cm_id *cm_id, struct ib_user_path_rec *route)
{
	union ib_gid sgid = {}, dgid = {};

	rdma_read_gids(cm_id, &sgid, &dgid);
	memcpy(route->sgid, &sgid, sizeof(sgid));
	memcpy(route->dgid, &dgid, sizeof(dgid));

	if (rdma_protocol_roce(cm_id->device, cm_id->port_num))
		route->pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	else if (rdma_protocol_ib(cm_id->device, cm_id->port_num))
		route->pkey = ucma_query_pkey(cm_id);
}

int ucma_cmd_query_route(struct ucma_call *call)
{
	struct rdma_ucm_query_route_resp *out = &call->out.route;
	struct rdma_cm_id *cm_id = call->cm_id;
	struct rdma_route *route = &cm_id->route;
	u32 i;

	call->reply_len = sizeof(*out);
	ucma_query_copy_address(&out->src_addr, sizeof(out->src_addr), &route->addr.src_addr);
	ucma_query_copy_address(&out->dst_addr, sizeof(out->dst_addr), &route->addr.dst_addr);
	if (!cm_id->device)
		return 0;

	out->node_guid = (__force u64)cm_id->device->node_guid;
	out->ibdev_index = cm_id->device->index;
	out->port_num = cm_id->port_num;
	out->num_paths = ucma_query_path_count(cm_id);
	for (i = 0; i < out->num_paths; i++)
		ib_copy_path_rec_to_user(&out->ib_route[i], &route->path_rec[i]);
	if (!out->num_paths)
		ucma_query_pathless_route(cm_id, &out->ib_route[0]);
	return 0;
}

static int ucma_query_addresses(struct ucma_call *call)
{
	struct rdma_ucm_query_addr_resp *out = &call->out.addr;
	struct rdma_cm_id *cm_id = call->cm_id;
	struct rdma_addr *ends = &cm_id->route.addr;

	if (call->room < UCMA_ADDR_MIN)
		return ucma_command_fail(call, -ENOSPC);

	call->reply_len = sizeof(*out);
	out->src_size = ucma_query_copy_address(&out->src_addr, sizeof(out->src_addr),
						&ends->src_addr);
	out->dst_size = ucma_query_copy_address(&out->dst_addr, sizeof(out->dst_addr),
						&ends->dst_addr);
	if (cm_id->device) {
		out->node_guid = (__force u64)cm_id->device->node_guid;
		out->ibdev_index = cm_id->device->index;
		out->port_num = cm_id->port_num;
		out->pkey = (__force u16)ucma_query_pkey(cm_id);
	}
	return 0;
}

/* Rewrites one address of the reply as AF_IB, and returns its new size. */
static u16 ucma_query_as_gid(struct ucma_call *call, struct __kernel_sockaddr_storage *addr,
			     const union ib_gid *gid)
{
	struct sockaddr_ib sib = {
		.sib_family = AF_IB,
		.sib_pkey = (__force __be16)call->out.addr.pkey,
	};

	if (addr->ss_family != AF_IB) {
		sib.sib_sid = rdma_get_service_id(call->cm_id, (struct sockaddr *)addr);
		memcpy(&sib.sib_addr, gid, sizeof(*gid));
		memcpy(addr, &sib, sizeof(sib));
	}
	return sizeof(sib);
}

static int ucma_query_gids(struct ucma_call *call)
{
	struct rdma_ucm_query_addr_resp *out = &call->out.addr;
	union ib_gid sgid = {}, dgid = {};
	int err = ucma_query_addresses(call);

	if (err)
		return err;

	rdma_read_gids(call->cm_id, &sgid, &dgid);
	out->src_size = ucma_query_as_gid(call, &out->src_addr, &sgid);
	out->dst_size = ucma_query_as_gid(call, &out->dst_addr, &dgid);
	return 0;
}

void ucma_query_pack_path(struct ib_path_rec_data *record, struct sa_path_rec *path)
{
	struct sa_path_rec ib_form = *path;

	sa_convert_path_opa_to_ib(&ib_form, path);
	ib_sa_pack_path(&ib_form, record->path_rec);
	record->flags = UCMA_PRIMARY_PATH;
}

static int ucma_query_paths(struct ucma_call *call)
{
	struct ib_path_rec_data *record = call->out.paths.records;
	u32 i;

	call->reply_len = sizeof(struct rdma_ucm_query_path_resp);
	if (call->room < call->reply_len)
		return ucma_command_fail(call, -ENOSPC);

	call->out.paths.count = ucma_query_path_count(call->cm_id);
	for (i = 0; i < call->out.paths.count; i++, record++) {
		if (call->room < call->reply_len + sizeof(*record))
			break;
		ucma_query_pack_path(record, &call->cm_id->route.path_rec[i]);
		call->reply_len += sizeof(*record);
	}
	return 0;
}

/* Replies with the full count of service records, and as many of them as fit. */
static int ucma_query_services(struct ucma_call *call)
{
	const struct rdma_route *route = &call->cm_id->route;
	const struct sa_service_rec *records = rdma_service_recs(route);
	struct rdma_ucm_query_ib_service_resp *out;
	size_t count;

	BUILD_BUG_ON(sizeof(*out->recs) != sizeof(*records));
	if (call->room < sizeof(*out))
		return ucma_command_fail(call, -ENOSPC);
	if (!records)
		return ucma_command_fail(call, -ENODATA);

	count = min_t(size_t, rdma_num_service_recs(route),
		      (call->room - sizeof(*out)) / sizeof(*out->recs));
	out = kzalloc(struct_size(out, recs, count), GFP_KERNEL);
	if (!out)
		return ucma_command_fail(call, -ENOMEM);

	out->num_service_recs = rdma_num_service_recs(route);
	memcpy(out->recs, records, flex_array_size(out, recs, count));
	/* ib_sa does not clear the reserved bytes, which could leak kernel memory. */
	for (size_t i = 0; i < count; i++)
		memset(out->recs[i].reserved, 0, sizeof(out->recs[i].reserved));

	call->long_reply = out;
	call->reply_len = struct_size(out, recs, count);
	return 0;
}

int ucma_cmd_query(struct ucma_call *call)
{
	switch (call->in.query.option) {
	case RDMA_USER_CM_QUERY_ADDR:
		return ucma_query_addresses(call);
	case RDMA_USER_CM_QUERY_GID:
		return ucma_query_gids(call);
	case RDMA_USER_CM_QUERY_PATH:
		return ucma_query_paths(call);
	case RDMA_USER_CM_QUERY_IB_SERVICE:
		if (COMPAT_HAS_IB_SERVICE)
			return ucma_query_services(call);
		break;
	}
	return ucma_command_fail(call, -ENOSYS);
}

int ucma_cmd_qp_attr(struct ucma_call *call)
{
	struct ib_qp_attr attr = {};
	int mask = 0;
	int err;

	if (call->in.qp_attr.qp_state > IB_QPS_ERR)
		return ucma_command_fail(call, -EINVAL);

	attr.qp_state = call->in.qp_attr.qp_state;
	err = rdma_init_qp_attr(call->cm_id, &attr, &mask);
	if (err)
		return err;

	ib_copy_qp_attr_to_user(call->cm_id->device, &call->out.qp_attr, &attr);
	call->out.qp_attr.qp_attr_mask = mask;
	call->reply_len = sizeof(call->out.qp_attr);
	return 0;
}
