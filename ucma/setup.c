// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commands that take an id from its creation to a connection, and out of it. */
#include <rdma/ib_cm.h>

#include "ucma.h"

#define UCMA_QPN_MASK GENMASK(23, 0)

/* Says whether @addr is of a known family, and @size is the size of that family's addresses. */
bool ucma_address_has_size(struct __kernel_sockaddr_storage *addr, u16 size)
{
	return size && size == rdma_addr_size_kss(addr);
}

int ucma_cmd_bind(struct ucma_call *call)
{
	struct rdma_ucm_bind *args = &call->in.bind;

	if (args->reserved || !ucma_address_has_size(&args->addr, args->addr_size))
		return ucma_command_fail(call, -EINVAL);
	return rdma_bind_addr(call->cm_id, (struct sockaddr *)&args->addr);
}

int ucma_cmd_bind_ip(struct ucma_call *call)
{
	struct sockaddr_in6 *addr = &call->in.bind_ip.addr;

	if (!rdma_addr_size_in6(addr))
		return ucma_command_fail(call, -EINVAL);
	return rdma_bind_addr(call->cm_id, (struct sockaddr *)addr);
}

int ucma_cmd_resolve(struct ucma_call *call)
{
	struct rdma_ucm_resolve_addr *args = &call->in.resolve;
	void *source = args->src_size ? &args->src_addr : NULL;

	if (args->reserved || !ucma_address_has_size(&args->dst_addr, args->dst_size))
		return ucma_command_fail(call, -EINVAL);
	if (source && !ucma_address_has_size(source, args->src_size))
		return ucma_command_fail(call, -EINVAL);
	return cma_user_resolve_addr(call->cm_id, source, (struct sockaddr *)&args->dst_addr,
				     args->timeout_ms);
}

int ucma_cmd_resolve_ip(struct ucma_call *call)
{
	struct rdma_ucm_resolve_ip *args = &call->in.resolve_ip;
	void *source = args->src_addr.sin6_family ? &args->src_addr : NULL;

	if (!rdma_addr_size_in6(&args->dst_addr) || (source && !rdma_addr_size_in6(source)))
		return ucma_command_fail(call, -EINVAL);
	return cma_user_resolve_addr(call->cm_id, source, (struct sockaddr *)&args->dst_addr,
				     args->timeout_ms);
}

int ucma_cmd_resolve_route(struct ucma_call *call)
{
	return cma_user_resolve_route(call->cm_id, call->in.resolve_route.timeout_ms);
}

int ucma_cmd_resolve_service(struct ucma_call *call)
{
	if (!COMPAT_HAS_IB_SERVICE)
		return -EINVAL;
	return rdma_resolve_ib_service(call->cm_id, &call->in.service.ibs);
}

int ucma_cmd_listen(struct ucma_call *call)
{
	u32 most = ucma_max_backlog(call->cm_id->route.addr.dev_addr.net);

	return rdma_listen(call->cm_id, min_not_zero(call->in.listen.backlog, most));
}

static struct rdma_conn_param ucma_conn_param(const struct rdma_cm_id *cm_id,
					      const struct rdma_ucm_conn_param *user)
{
	/* Only AF_IB lets a program choose the Q_Key. */
	bool has_qkey = READ_ONCE(cm_id->route.addr.src_addr.ss_family) == AF_IB;

	return (struct rdma_conn_param) {
		.qp_num = user->qp_num & UCMA_QPN_MASK,
		.qkey = has_qkey ? user->qkey : 0,
		.private_data = user->private_data,
		.private_data_len = user->private_data_len,
		.srq = user->srq,
		.responder_resources = user->responder_resources,
		.initiator_depth = user->initiator_depth,
		.flow_control = user->flow_control,
		.retry_count = user->retry_count,
		.rnr_retry_count = user->rnr_retry_count,
	};
}

int ucma_cmd_connect(struct ucma_call *call)
{
	struct rdma_ucm_connect *args = &call->in.connect;
	struct rdma_conn_param param = ucma_conn_param(call->cm_id, &args->conn_param);

	if (!args->conn_param.valid)
		return ucma_command_fail(call, -EINVAL);
	return rdma_connect_ece(call->cm_id, &param, &args->ece);
}

int ucma_cmd_accept(struct ucma_call *call)
{
	struct rdma_ucm_accept *args = &call->in.accept;
	struct rdma_conn_param param = ucma_conn_param(call->cm_id, &args->conn_param);
	bool has_param = args->conn_param.valid;
	int err;

	err = rdma_accept_ece(call->cm_id, has_param ? &param : NULL, &args->ece);

	/* The handler lock holds back ESTABLISHED until the id has a uid for it to carry. */
	if (!err && has_param)
		call->id->uid = args->uid;
	return err;
}

int ucma_cmd_reject(struct ucma_call *call)
{
	const struct rdma_ucm_reject *args = &call->in.reject;
	u8 reason = args->reason ?: IB_CM_REJ_CONSUMER_DEFINED;

	if (reason != IB_CM_REJ_CONSUMER_DEFINED && reason != IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED)
		return ucma_command_fail(call, -EINVAL);
	return rdma_reject(call->cm_id, args->private_data, args->private_data_len, reason);
}

int ucma_cmd_notify(struct ucma_call *call)
{
	int err = rdma_notify(call->cm_id, call->in.notify.event);

	/* rdma_notify() may not sleep, and so cannot record its own failure. */
	return err ? ucma_command_fail(call, err) : 0;
}

int ucma_cmd_disconnect(struct ucma_call *call)
{
	return rdma_disconnect(call->cm_id);
}
