// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Writing messages. The caller has checked the lengths of private data and of
 * additional information; any other value is cut to the width of its field.
 */
#include <rdma/opa_addr.h>

#include "wire.h"

/*
 * How long a QP must wait for an ACK: there and back, plus the
 * adapter's delay. All three are exponents, so the sum is rounded to one.
 */
u8 ibcm_ack_timeout(u8 ack_delay, u8 packet_life_time)
{
	int round_trip = packet_life_time + 1;
	int order = max_t(int, ack_delay, round_trip);

	if (abs(ack_delay - round_trip) <= 1)
		order++;
	return min(order, IBCM_LONGEST_ORDER);
}

static void format_header(union ibcm_mad *mad, enum ibcm_kind kind, __be64 tid)
{
	memset(mad, 0, sizeof(*mad));
	mad->hdr.base_version = IB_MGMT_BASE_VERSION;
	mad->hdr.mgmt_class = IB_MGMT_CLASS_CM;
	mad->hdr.class_version = IBCM_CLASS_VERSION;
	mad->hdr.method = IB_MGMT_METHOD_SEND;
	mad->hdr.tid = tid;
	mad->hdr.attr_id = cpu_to_be16(IBCM_FIRST_ATTRIBUTE + kind);
}

static void format_envelope(union ibcm_mad *mad, enum ibcm_kind kind,
			    const struct ibcm_envelope *envelope)
{
	format_header(mad, kind, envelope->tid);
	mad->sender_id = envelope->local_id;
	mad->receiver_id = envelope->remote_id;
}

/* For the alternate path, @req points IBCM_ALTERNATE_OFFSET into the message. */
static void format_path(struct cm_req_msg *req, struct sa_path_rec *path, u8 ack_delay)
{
	u32 slid = be32_to_cpu(sa_path_get_slid(path));
	u32 dlid = be32_to_cpu(sa_path_get_dlid(path));
	union ib_gid sgid = path->sgid, dgid = path->dgid;
	bool subnet_local = path->hop_limit <= 1;

	/* An OPA LID that is too wide for its field travels in the GID. */
	if (sa_path_is_opa(path) && opa_is_extended_lid(path->opa.dlid, path->opa.slid)) {
		sgid.global.interface_id = OPA_MAKE_ID(slid);
		dgid.global.interface_id = OPA_MAKE_ID(dlid);
		slid = 0;
		dlid = 0;
	}
	/* Our LIDs mean nothing in another subnet, so the peer takes the packet's. */
	if (!subnet_local) {
		slid = IBCM_PERMISSIVE_LID;
		dlid = IBCM_PERMISSIVE_LID;
	}

	IBA_SET(CM_REQ_PRIMARY_LOCAL_PORT_LID, req, slid);
	IBA_SET(CM_REQ_PRIMARY_REMOTE_PORT_LID, req, dlid);
	memcpy(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, req), &sgid, sizeof(sgid));
	memcpy(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, req), &dgid, sizeof(dgid));
	IBA_SET(CM_REQ_PRIMARY_FLOW_LABEL, req, be32_to_cpu(path->flow_label));
	IBA_SET(CM_REQ_PRIMARY_PACKET_RATE, req, path->rate);
	IBA_SET(CM_REQ_PRIMARY_TRAFFIC_CLASS, req, path->traffic_class);
	IBA_SET(CM_REQ_PRIMARY_HOP_LIMIT, req, path->hop_limit);
	IBA_SET(CM_REQ_PRIMARY_SL, req, path->sl);
	IBA_SET(CM_REQ_PRIMARY_SUBNET_LOCAL, req, subnet_local);
	IBA_SET(CM_REQ_PRIMARY_LOCAL_ACK_TIMEOUT, req,
		ibcm_ack_timeout(ack_delay, path->packet_life_time));
}

static void format_transport(struct cm_req_msg *req, const struct ib_cm_req_param *param)
{
	/* An XRC initiator receives nothing, so the fields of a responder stay 0. */
	if (param->qp_type == IB_QPT_XRC_INI) {
		IBA_SET(CM_REQ_TRANSPORT_SERVICE_TYPE, req, IBCM_TRANSPORT_EXTENDED);
		IBA_SET(CM_REQ_EXTENDED_TRANSPORT_TYPE, req, IBCM_EXTENDED_XRC);
		return;
	}

	IBA_SET(CM_REQ_TRANSPORT_SERVICE_TYPE, req,
		param->qp_type == IB_QPT_UC ? IBCM_TRANSPORT_UC : IBCM_TRANSPORT_RC);
	IBA_SET(CM_REQ_RESPONDER_RESOURCES, req, param->responder_resources);
	IBA_SET(CM_REQ_RETRY_COUNT, req, param->retry_count);
	IBA_SET(CM_REQ_RNR_RETRY_COUNT, req, param->rnr_retry_count);
	IBA_SET(CM_REQ_SRQ, req, param->srq);
}

void ibcm_format_req(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     const struct ibcm_adapter *adapter, const struct ib_cm_req_param *param)
{
	struct sa_path_rec *primary = param->primary_path;
	struct cm_req_msg *req = &mad->req;

	format_header(mad, IBCM_REQ, envelope->tid);
	mad->hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	mad->sender_id = envelope->local_id;
	IBA_SET(CM_REQ_VENDOR_ID, req, param->ece.vendor_id);
	IBA_SET(CM_REQ_SERVICE_ID, req, be64_to_cpu(param->service_id));
	IBA_SET(CM_REQ_LOCAL_CA_GUID, req, be64_to_cpu(adapter->guid));
	IBA_SET(CM_REQ_LOCAL_QPN, req, param->qp_num);
	IBA_SET(CM_REQ_INITIATOR_DEPTH, req, param->initiator_depth);
	IBA_SET(CM_REQ_REMOTE_CM_RESPONSE_TIMEOUT, req, param->remote_cm_response_timeout);
	IBA_SET(CM_REQ_END_TO_END_FLOW_CONTROL, req, param->flow_control);
	IBA_SET(CM_REQ_STARTING_PSN, req, param->starting_psn);
	IBA_SET(CM_REQ_LOCAL_CM_RESPONSE_TIMEOUT, req, param->local_cm_response_timeout);
	IBA_SET(CM_REQ_PARTITION_KEY, req, be16_to_cpu(primary->pkey));
	IBA_SET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, req, primary->mtu);
	IBA_SET(CM_REQ_MAX_CM_RETRIES, req, param->max_cm_retries);
	format_transport(req, param);

	format_path(req, primary, adapter->ack_delay);
	if (primary->hop_limit > 1 && param->primary_path_inbound)
		IBA_SET(CM_REQ_PRIMARY_LOCAL_PORT_LID, req,
			be32_to_cpu(sa_path_get_dlid(param->primary_path_inbound)));
	if (param->alternate_path)
		format_path((void *)req + IBCM_ALTERNATE_OFFSET, param->alternate_path,
			    adapter->ack_delay);

	if (param->private_data)
		IBA_SET_MEM(CM_REQ_PRIVATE_DATA, req, param->private_data, param->private_data_len);
}

void ibcm_format_rep(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     const struct ibcm_adapter *adapter, enum ib_qp_type qp_type,
		     const struct ib_cm_rep_param *param)
{
	struct cm_rep_msg *rep = &mad->rep;

	format_envelope(mad, IBCM_REP, envelope);
	mad->hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	IBA_SET(CM_REP_VENDOR_ID_H, rep, param->ece.vendor_id >> 16);
	IBA_SET(CM_REP_VENDOR_ID_M, rep, param->ece.vendor_id >> 8);
	IBA_SET(CM_REP_VENDOR_ID_L, rep, param->ece.vendor_id);
	IBA_SET(CM_REP_STARTING_PSN, rep, param->starting_psn);
	IBA_SET(CM_REP_RESPONDER_RESOURCES, rep, param->responder_resources);
	IBA_SET(CM_REP_TARGET_ACK_DELAY, rep, adapter->ack_delay);
	IBA_SET(CM_REP_FAILOVER_ACCEPTED, rep, param->failover_accepted);
	IBA_SET(CM_REP_RNR_RETRY_COUNT, rep, param->rnr_retry_count);
	IBA_SET(CM_REP_LOCAL_CA_GUID, rep, be64_to_cpu(adapter->guid));

	/* An XRC target initiates nothing, and always receives through SRQs. */
	if (qp_type == IB_QPT_XRC_TGT) {
		IBA_SET(CM_REP_LOCAL_EE_CONTEXT_NUMBER, rep, param->qp_num);
		IBA_SET(CM_REP_SRQ, rep, 1);
	} else {
		IBA_SET(CM_REP_LOCAL_QPN, rep, param->qp_num);
		IBA_SET(CM_REP_INITIATOR_DEPTH, rep, param->initiator_depth);
		IBA_SET(CM_REP_END_TO_END_FLOW_CONTROL, rep, param->flow_control);
		IBA_SET(CM_REP_SRQ, rep, param->srq);
	}

	if (param->private_data)
		IBA_SET_MEM(CM_REP_PRIVATE_DATA, rep, param->private_data, param->private_data_len);
}

void ibcm_format_mra(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     enum ibcm_subject subject, u8 service_timeout, struct ibcm_bytes private)
{
	format_envelope(mad, IBCM_MRA, envelope);
	IBA_SET(CM_MRA_MESSAGE_MRAED, &mad->mra, subject);
	IBA_SET(CM_MRA_SERVICE_TIMEOUT, &mad->mra, service_timeout);
	IBA_SET_MEM(CM_MRA_PRIVATE_DATA, &mad->mra, private.data, private.len);
}

void ibcm_format_rej(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     enum ibcm_subject subject, enum ib_cm_rej_reason reason,
		     struct ibcm_bytes ari, struct ibcm_bytes private)
{
	format_envelope(mad, IBCM_REJ, envelope);
	IBA_SET(CM_REJ_MESSAGE_REJECTED, &mad->rej, subject);
	IBA_SET(CM_REJ_REJECTED_INFO_LENGTH, &mad->rej, ari.len);
	IBA_SET(CM_REJ_REASON, &mad->rej, reason);
	IBA_SET_MEM(CM_REJ_ARI, &mad->rej, ari.data, ari.len);
	IBA_SET_MEM(CM_REJ_PRIVATE_DATA, &mad->rej, private.data, private.len);
}

void ibcm_format_rtu(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     struct ibcm_bytes private)
{
	format_envelope(mad, IBCM_RTU, envelope);
	IBA_SET_MEM(CM_RTU_PRIVATE_DATA, &mad->rtu, private.data, private.len);
}

void ibcm_format_dreq(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		      u32 remote_qpn, struct ibcm_bytes private)
{
	format_envelope(mad, IBCM_DREQ, envelope);
	IBA_SET(CM_DREQ_REMOTE_QPN_EECN, &mad->dreq, remote_qpn);
	IBA_SET_MEM(CM_DREQ_PRIVATE_DATA, &mad->dreq, private.data, private.len);
}

void ibcm_format_drep(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		      struct ibcm_bytes private)
{
	format_envelope(mad, IBCM_DREP, envelope);
	IBA_SET_MEM(CM_DREP_PRIVATE_DATA, &mad->drep, private.data, private.len);
}

void ibcm_format_sidr_req(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
			  const struct ib_cm_sidr_req_param *param)
{
	struct cm_sidr_req_msg *req = &mad->sidr_req;

	format_header(mad, IBCM_SIDR_REQ, envelope->tid);
	IBA_SET(CM_SIDR_REQ_REQUESTID, req, be32_to_cpu(envelope->local_id));
	IBA_SET(CM_SIDR_REQ_PARTITION_KEY, req, be16_to_cpu(param->path->pkey));
	IBA_SET(CM_SIDR_REQ_SERVICEID, req, be64_to_cpu(param->service_id));
	if (param->private_data)
		IBA_SET_MEM(CM_SIDR_REQ_PRIVATE_DATA, req, param->private_data,
			    param->private_data_len);
}

void ibcm_format_sidr_rep(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
			  __be64 service_id, const struct ib_cm_sidr_rep_param *param)
{
	struct cm_sidr_rep_msg *rep = &mad->sidr_rep;

	format_header(mad, IBCM_SIDR_REP, envelope->tid);
	mad->hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	IBA_SET(CM_SIDR_REP_REQUESTID, rep, be32_to_cpu(envelope->remote_id));
	IBA_SET(CM_SIDR_REP_STATUS, rep, param->status);
	IBA_SET(CM_SIDR_REP_VENDOR_ID_H, rep, param->ece.vendor_id >> 8);
	IBA_SET(CM_SIDR_REP_VENDOR_ID_L, rep, param->ece.vendor_id);
	IBA_SET(CM_SIDR_REP_QPN, rep, param->qp_num);
	IBA_SET(CM_SIDR_REP_SERVICEID, rep, be64_to_cpu(service_id));
	IBA_SET(CM_SIDR_REP_Q_KEY, rep, param->qkey);
	if (param->info) {
		IBA_SET(CM_SIDR_REP_ADDITIONAL_INFORMATION_LENGTH, rep, param->info_length);
		IBA_SET_MEM(CM_SIDR_REP_ADDITIONAL_INFORMATION, rep, param->info,
			    param->info_length);
	}
	if (param->private_data)
		IBA_SET_MEM(CM_SIDR_REP_PRIVATE_DATA, rep, param->private_data,
			    param->private_data_len);
}
