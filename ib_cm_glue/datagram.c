// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Datagram service: Q_Keys, and finding a peer's QP by service ID resolution (SIDR). */
#include <rdma/rdma_cm_ib.h>

#include "glue.h"
#include "wire.h"

/* Gets the Q_Key that the id already uses, or else the usual one of its port space, or 0. */
int ib_glue_qkey_default(struct cma_endpoint *ep, u32 *qkey)
{
	struct ib_sa_mcmember_rec broadcast;
	union ib_gid mgid;
	int err;

	*qkey = READ_ONCE(ib_glue_id(ep)->qkey);
	if (*qkey)
		return 0;

	if (ep->id.ps == RDMA_PS_UDP || ep->id.ps == RDMA_PS_IB)
		*qkey = RDMA_UDP_QKEY;
	if (ep->id.ps != RDMA_PS_IPOIB)
		return 0;

	ib_addr_get_mgid(cma_link(ep), &mgid);
	err = ib_sa_get_mcmember_rec(ep->id.device, ep->id.port_num, &mgid, &broadcast);
	if (!err)
		*qkey = be32_to_cpu(broadcast.qkey);
	return err;
}

/*
 * Makes @qkey the id's Q_Key for good, or returns -EINVAL if it has another. This
 * is atomic because a SIDR_REP is handled without the state mutex.
 */
int ib_glue_qkey_use(struct cma_endpoint *ep, u32 qkey)
{
	u32 old = cmpxchg(&ib_glue_id(ep)->qkey, 0, qkey);

	return old && old != qkey ? -EINVAL : 0;
}

int ib_glue_sidr_request(struct cma_endpoint *ep, struct ib_cm_id *cm_id,
			 const struct rdma_conn_param *param)
{
	u8 data[IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE];
	struct ib_cm_sidr_req_param req = {
		.path = ep->id.route.path_rec,
		.sgid_attr = cma_link(ep)->sgid_attr,
		.service_id = rdma_get_service_id(&ep->id, &cma_dst(ep)->sa),
		.timeout_ms = BIT(ep->options.response_order),
		.max_cm_retries = ep->options.retries,
		.private_data = data,
	};
	int len = ib_glue_header_build(ep->id.ps, cma_src(ep), cma_dst(ep), param, data,
				       sizeof(data));

	if (len < 0)
		return len;

	req.private_data_len = len;
	return ib_send_cm_sidr_req(cm_id, &req);
}

int ib_glue_sidr_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
			const struct rdma_ucm_ece *ece)
{
	struct ib_cm_sidr_rep_param rep = { .status = IB_SIDR_SUCCESS, .ece = *ece };
	int err = 0;

	if (param) {
		rep.qp_num = param->qp_num;
		rep.qkey = param->qkey;
		rep.private_data = param->private_data;
		rep.private_data_len = param->private_data_len;
	} else if (ep->id.qp) {
		rep.qp_num = ep->id.qp->qp_num;
	}

	if (!rep.qkey)
		err = ib_glue_qkey_default(ep, &rep.qkey);
	return err ?: ib_glue_qkey_use(ep, rep.qkey) ?:
	       ib_send_cm_sidr_rep(ep->lower, &rep);
}

int ib_glue_sidr_reject(struct cma_endpoint *ep, const void *data, u8 len)
{
	struct ib_cm_sidr_rep_param rep = {
		.status = IB_SIDR_REJECT,
		.private_data = data,
		.private_data_len = len,
	};

	return ib_send_cm_sidr_rep(ep->lower, &rep);
}

/* Reads the id's path without a lock: it cannot change once the request has been sent. */
static int sidr_describe_peer(struct cma_endpoint *ep,
			      const struct ib_cm_sidr_rep_event_param *rep,
			      struct rdma_ud_param *ud)
{
	if (!rep->qkey || ib_glue_qkey_use(ep, rep->qkey))
		return -EINVAL;

	ud->qp_num = rep->qpn;
	ud->qkey = rep->qkey;
	return ib_init_ah_attr_from_path(ep->id.device, ep->id.port_num,
					 ep->id.route.path_rec, &ud->ah_attr,
					 rep->sgid_attr);
}

void ib_glue_sidr_report_reply(struct cma_endpoint *ep, const struct ib_cm_event *from)
{
	const struct ib_cm_sidr_rep_event_param *rep = &from->param.sidr_rep_rcvd;
	struct rdma_cm_event event = {
		.param.ud.private_data = from->private_data,
		.param.ud.private_data_len = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE,
	};

	if (rep->status != IB_SIDR_SUCCESS) {
		event.event = RDMA_CM_EVENT_UNREACHABLE;
		event.status = rep->status;
	} else {
		event.status = sidr_describe_peer(ep, rep, &event.param.ud);
		event.event = event.status ? RDMA_CM_EVENT_ADDR_ERROR :
					     RDMA_CM_EVENT_ESTABLISHED;
	}

	cma_report(ep, &event);
	rdma_destroy_ah_attr(&event.param.ud.ah_attr);
}
