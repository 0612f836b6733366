// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading packets and messages. Any 256 bytes are safe to read: what an event
 * points to lies inside the message, and no length exceeds its field.
 */
#include <net/inet_ecn.h>
#include <rdma/opa_addr.h>

#include "wire.h"

#define GRH_TRAFFIC_CLASS	GENMASK(27, 20)
#define ANY_HOP_LIMIT		255

const char *ibcm_kind_name(enum ibcm_kind kind)
{
	static const char * const names[IBCM_KINDS + 1] = {
		"req", "mra", "rej", "rep", "rtu", "dreq", "drep", "sidr_req", "sidr_rep",
		"lap", "apr", "unknown",
	};

	return names[kind];
}

static enum rdma_network_type parse_roce_network(const struct ib_wc *wc, const struct ib_grh *grh)
{
	if (wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		return wc->network_hdr_type;
	if (ib_get_rdma_header_version((const union rdma_network_hdr *)grh) == 4)
		return RDMA_NETWORK_IPV4;
	return grh->next_hdr == IPPROTO_UDP ? RDMA_NETWORK_IPV6 : RDMA_NETWORK_ROCE_V1;
}

/* False if the packet does not say where it came from. */
bool ibcm_parse_origin(enum ibcm_link link, const struct ib_wc *wc, const struct ib_grh *grh,
		       struct ibcm_origin *origin)
{
	const union rdma_network_hdr *header = (const union rdma_network_hdr *)grh;
	enum rdma_network_type network = RDMA_NETWORK_IB;

	*origin = (struct ibcm_origin){
		.link = link,
		.gid_type = IB_GID_TYPE_IB,
		.qpn = wc->src_qp,
		.pkey_index = wc->pkey_index,
		.vlan = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : IBCM_NO_VLAN,
		.sl = wc->sl,
		.has_grh = wc->wc_flags & IB_WC_GRH,
	};
	if (link != IBCM_LINK_ROCE) {
		origin->slid = wc->slid;
		origin->path_bits = wc->dlid_path_bits;
	}
	if (!origin->has_grh)
		return link != IBCM_LINK_ROCE;

	if (link == IBCM_LINK_ROCE) {
		network = parse_roce_network(wc, grh);
		origin->gid_type = ib_network_to_gid_type(network);
	}
	if (network == RDMA_NETWORK_IPV4) {
		origin->traffic_class = header->roce4grh.tos;
	} else {
		u32 word = be32_to_cpu(grh->version_tclass_flow);

		origin->traffic_class = FIELD_GET(GRH_TRAFFIC_CLASS, word);
		origin->flow_label = word & IB_GRH_FLOWLABEL_MASK;
	}
	/* An answer must not carry the congestion mark that the question picked up. */
	if (origin->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP)
		origin->traffic_class &= ~INET_ECN_MASK;

	return !ib_get_gids_from_rdma_hdr(header, network, &origin->sgid, &origin->dgid);
}

/* The envelope of an answer to @mad that no id stands behind. */
struct ibcm_envelope ibcm_parse_return_envelope(const union ibcm_mad *mad)
{
	enum ibcm_kind kind = ibcm_kind_of(mad);

	return (struct ibcm_envelope){
		.tid = mad->hdr.tid,
		.local_id = kind == IBCM_REQ || kind == IBCM_SIDR_REQ ? 0 : mad->receiver_id,
		.remote_id = mad->sender_id,
	};
}

/* The type of QP that can answer a REQ, or 0 if there is none. */
enum ib_qp_type ibcm_parse_qp_type(const union ibcm_mad *mad)
{
	switch (IBA_GET(CM_REQ_TRANSPORT_SERVICE_TYPE, &mad->req)) {
	case IBCM_TRANSPORT_RC:
		return IB_QPT_RC;
	case IBCM_TRANSPORT_UC:
		return IB_QPT_UC;
	case IBCM_TRANSPORT_EXTENDED:
		if (IBA_GET(CM_REQ_EXTENDED_TRANSPORT_TYPE, &mad->req) == IBCM_EXTENDED_XRC)
			return IB_QPT_XRC_TGT;
		return 0;
	default:
		return 0;
	}
}

/* The peer's QP in a REP, which answers a REQ from our QP of @qp_type. */
u32 ibcm_parse_rep_qpn(const union ibcm_mad *mad, enum ib_qp_type qp_type)
{
	if (qp_type == IB_QPT_XRC_INI)
		return IBA_GET(CM_REP_LOCAL_EE_CONTEXT_NUMBER, &mad->rep);
	return IBA_GET(CM_REP_LOCAL_QPN, &mad->rep);
}

/* A GID in a message is aligned to four bytes only. */
static union ib_gid parse_gid(const void *field)
{
	union ib_gid gid;

	memcpy(&gid, field, sizeof(gid));
	return gid;
}

static void path_init(struct sa_path_rec *path, __be16 pkey, u8 mtu, u8 ack_timeout)
{
	*path = (struct sa_path_rec){
		.reversible = 1,
		.pkey = pkey,
		.mtu_selector = IB_SA_EQ,
		.mtu = mtu,
		.rate_selector = IB_SA_EQ,
		.packet_life_time_selector = IB_SA_EQ,
		.packet_life_time = ack_timeout ? ack_timeout - 1 : 0,
	};
}

/* The record has its GIDs and its type. An OPA record finds its LIDs in those GIDs. */
static void path_set_lids(struct sa_path_rec *path, u32 slid, u32 dlid)
{
	if (sa_path_is_opa(path)) {
		slid = opa_get_lid_from_gid(&path->sgid);
		dlid = opa_get_lid_from_gid(&path->dgid);
	}
	sa_path_set_slid(path, slid);
	sa_path_set_dlid(path, dlid);
}

static enum sa_path_rec_type path_type(enum ibcm_link link, enum ib_gid_type gid_type,
				       const union ib_gid *sender)
{
	if (link == IBCM_LINK_OPA && ib_is_opa_gid(sender))
		return SA_PATH_REC_TYPE_OPA;
	return sa_conv_gid_to_pathrec_type(gid_type);
}

/*
 * Turns one of a REQ's paths round, so that its source is our end. For the
 * alternate path, @fields points IBCM_ALTERNATE_OFFSET into @req.
 */
static void parse_path(struct cm_req_msg *req, struct cm_req_msg *fields,
		       const struct ibcm_origin *origin, enum sa_path_rec_type type,
		       struct sa_path_rec *path)
{
	u32 dlid = IBA_GET(CM_REQ_PRIMARY_LOCAL_PORT_LID, fields);
	u32 slid = IBA_GET(CM_REQ_PRIMARY_REMOTE_PORT_LID, fields);

	path_init(path, cpu_to_be16(IBA_GET(CM_REQ_PARTITION_KEY, req)),
		  IBA_GET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, req),
		  IBA_GET(CM_REQ_PRIMARY_LOCAL_ACK_TIMEOUT, fields));
	path->rec_type = type;
	path->service_id = cpu_to_be64(IBA_GET(CM_REQ_SERVICE_ID, req));
	path->dgid = parse_gid(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, fields));
	path->sgid = parse_gid(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, fields));
	path->flow_label = cpu_to_be32(IBA_GET(CM_REQ_PRIMARY_FLOW_LABEL, fields));
	path->rate = IBA_GET(CM_REQ_PRIMARY_PACKET_RATE, fields);
	path->traffic_class = IBA_GET(CM_REQ_PRIMARY_TRAFFIC_CLASS, fields);
	path->hop_limit = IBA_GET(CM_REQ_PRIMARY_HOP_LIMIT, fields);
	path->sl = IBA_GET(CM_REQ_PRIMARY_SL, fields);
	if (origin->link == IBCM_LINK_ROCE)
		return;

	/* A sender in another subnet knows no LID of this one. */
	if (!IBA_GET(CM_REQ_PRIMARY_SUBNET_LOCAL, fields)) {
		if (dlid == IBCM_PERMISSIVE_LID) {
			dlid = origin->slid;
			path->sl = origin->sl;
		}
		if (slid == IBCM_PERMISSIVE_LID)
			slid = origin->path_bits;
	}
	path_set_lids(path, slid, dlid);
}

/*
 * The way back to the sender of a REQ. On RoCE it lacks the next hop's address
 * and has a hop limit of 0: both come from the route.
 */
void ibcm_parse_primary_path(union ibcm_mad *mad, const struct ibcm_origin *origin,
			     struct sa_path_rec *path)
{
	union ib_gid sender;

	sender = parse_gid(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, &mad->req));
	parse_path(&mad->req, &mad->req, origin, path_type(origin->link, origin->gid_type, &sender),
		   path);

	if (origin->link == IBCM_LINK_ROCE) {
		path->hop_limit = 0;
		path->roce.route_resolved = true;
		return;
	}

	/* The connection has a GRH if its REQ had one. */
	path->hop_limit = origin->has_grh ? ANY_HOP_LIMIT : 0;
	if (!sa_path_is_opa(path))
		sa_path_set_dlid(path, origin->slid);
}

/* False if the REQ has no alternate path. */
bool ibcm_parse_alternate_path(union ibcm_mad *mad, const struct ibcm_origin *origin,
			       const struct sa_path_rec *primary, struct sa_path_rec *path)
{
	union ib_gid sender;

	sender = parse_gid(IBA_GET_MEM_PTR(CM_REQ_ALTERNATE_LOCAL_PORT_GID, &mad->req));
	if (!IBA_GET(CM_REQ_ALTERNATE_LOCAL_PORT_LID, &mad->req) && !ib_is_opa_gid(&sender))
		return false;

	parse_path(&mad->req, (void *)mad + IBCM_ALTERNATE_OFFSET, origin, primary->rec_type, path);
	return true;
}

/* The path that a LAP proposes, for a connection with this @pkey and @mtu. Not for RoCE. */
void ibcm_parse_lap_path(union ibcm_mad *mad, enum ibcm_link link, __be16 pkey, u8 mtu,
			 struct sa_path_rec *path)
{
	struct cm_lap_msg *lap = &mad->lap;

	path_init(path, pkey, mtu, IBA_GET(CM_LAP_ALTERNATE_LOCAL_ACK_TIMEOUT, lap));
	path->dgid = parse_gid(IBA_GET_MEM_PTR(CM_LAP_ALTERNATE_LOCAL_PORT_GID, lap));
	path->sgid = parse_gid(IBA_GET_MEM_PTR(CM_LAP_ALTERNATE_REMOTE_PORT_GID, lap));
	path->rec_type = path_type(link, IB_GID_TYPE_IB, &path->dgid);
	path->flow_label = cpu_to_be32(IBA_GET(CM_LAP_ALTERNATE_FLOW_LABEL, lap));
	path->rate = IBA_GET(CM_LAP_ALTERNATE_PACKET_RATE, lap);
	path->traffic_class = IBA_GET(CM_LAP_ALTERNATE_TRAFFIC_CLASS, lap);
	path->hop_limit = IBA_GET(CM_LAP_ALTERNATE_HOP_LIMIT, lap);
	path->sl = IBA_GET(CM_LAP_ALTERNATE_SL, lap);
	path_set_lids(path, IBA_GET(CM_LAP_ALTERNATE_REMOTE_PORT_LID, lap),
		      IBA_GET(CM_LAP_ALTERNATE_LOCAL_PORT_LID, lap));
}

/* An event speaks from the receiver's side, so each pair of fields changes places. */
static void parse_req(union ibcm_mad *mad, struct ib_cm_req_event_param *param)
{
	const struct cm_req_msg *req = &mad->req;

	param->remote_ca_guid = cpu_to_be64(IBA_GET(CM_REQ_LOCAL_CA_GUID, req));
	param->remote_qkey = IBA_GET(CM_REQ_LOCAL_Q_KEY, req);
	param->remote_qpn = IBA_GET(CM_REQ_LOCAL_QPN, req);
	param->qp_type = ibcm_parse_qp_type(mad);
	param->starting_psn = IBA_GET(CM_REQ_STARTING_PSN, req);
	param->responder_resources = IBA_GET(CM_REQ_INITIATOR_DEPTH, req);
	param->initiator_depth = IBA_GET(CM_REQ_RESPONDER_RESOURCES, req);
	param->local_cm_response_timeout = IBA_GET(CM_REQ_REMOTE_CM_RESPONSE_TIMEOUT, req);
	param->remote_cm_response_timeout = IBA_GET(CM_REQ_LOCAL_CM_RESPONSE_TIMEOUT, req);
	param->flow_control = IBA_GET(CM_REQ_END_TO_END_FLOW_CONTROL, req);
	param->retry_count = IBA_GET(CM_REQ_RETRY_COUNT, req);
	param->rnr_retry_count = IBA_GET(CM_REQ_RNR_RETRY_COUNT, req);
	param->srq = IBA_GET(CM_REQ_SRQ, req);
	param->ece.vendor_id = IBA_GET(CM_REQ_VENDOR_ID, req);
	param->ece.attr_mod = be32_to_cpu(mad->hdr.attr_mod);
}

static void parse_rep(union ibcm_mad *mad, enum ib_qp_type qp_type,
		      struct ib_cm_rep_event_param *param)
{
	const struct cm_rep_msg *rep = &mad->rep;

	param->remote_ca_guid = cpu_to_be64(IBA_GET(CM_REP_LOCAL_CA_GUID, rep));
	param->remote_qkey = IBA_GET(CM_REP_LOCAL_Q_KEY, rep);
	param->remote_qpn = ibcm_parse_rep_qpn(mad, qp_type);
	param->starting_psn = IBA_GET(CM_REP_STARTING_PSN, rep);
	param->responder_resources = IBA_GET(CM_REP_INITIATOR_DEPTH, rep);
	param->initiator_depth = IBA_GET(CM_REP_RESPONDER_RESOURCES, rep);
	param->target_ack_delay = IBA_GET(CM_REP_TARGET_ACK_DELAY, rep);
	param->failover_accepted = IBA_GET(CM_REP_FAILOVER_ACCEPTED, rep);
	param->flow_control = IBA_GET(CM_REP_END_TO_END_FLOW_CONTROL, rep);
	param->rnr_retry_count = IBA_GET(CM_REP_RNR_RETRY_COUNT, rep);
	param->srq = IBA_GET(CM_REP_SRQ, rep);
	param->ece.vendor_id = IBA_GET(CM_REP_VENDOR_ID_H, rep) << 16 |
			       IBA_GET(CM_REP_VENDOR_ID_M, rep) << 8 |
			       IBA_GET(CM_REP_VENDOR_ID_L, rep);
	param->ece.attr_mod = be32_to_cpu(mad->hdr.attr_mod);
}

static void parse_rej(struct cm_rej_msg *rej, struct ib_cm_rej_event_param *param)
{
	u8 ari_length = IBA_GET(CM_REJ_REJECTED_INFO_LENGTH, rej);

	param->reason = IBA_GET(CM_REJ_REASON, rej);
	param->ari = IBA_GET_MEM_PTR(CM_REJ_ARI, rej);
	param->ari_length = min_t(u8, ari_length, IB_CM_REJ_ARI_LENGTH);
}

static void parse_sidr_rep(struct cm_sidr_rep_msg *rep, struct ib_cm_sidr_rep_event_param *param)
{
	u8 info_len = IBA_GET(CM_SIDR_REP_ADDITIONAL_INFORMATION_LENGTH, rep);

	param->status = IBA_GET(CM_SIDR_REP_STATUS, rep);
	param->qkey = IBA_GET(CM_SIDR_REP_Q_KEY, rep);
	param->qpn = IBA_GET(CM_SIDR_REP_QPN, rep);
	param->info = IBA_GET_MEM_PTR(CM_SIDR_REP_ADDITIONAL_INFORMATION, rep);
	param->info_len = min_t(u8, info_len, IB_CM_SIDR_REP_INFO_LENGTH);
}

/*
 * Fills in all of a zeroed @event that the message alone decides: not its type,
 * paths, listener, RDMA port or GID. @qp_type is that of the receiving id.
 */
void ibcm_parse_event(union ibcm_mad *mad, enum ib_qp_type qp_type, struct ib_cm_event *event)
{
	switch (ibcm_kind_of(mad)) {
	case IBCM_REQ:
		parse_req(mad, &event->param.req_rcvd);
		event->private_data = IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, &mad->req);
		break;
	case IBCM_MRA:
		event->param.mra_rcvd.service_timeout = IBA_GET(CM_MRA_SERVICE_TIMEOUT, &mad->mra);
		event->private_data = IBA_GET_MEM_PTR(CM_MRA_PRIVATE_DATA, &mad->mra);
		break;
	case IBCM_REJ:
		parse_rej(&mad->rej, &event->param.rej_rcvd);
		event->private_data = IBA_GET_MEM_PTR(CM_REJ_PRIVATE_DATA, &mad->rej);
		break;
	case IBCM_REP:
		parse_rep(mad, qp_type, &event->param.rep_rcvd);
		event->private_data = IBA_GET_MEM_PTR(CM_REP_PRIVATE_DATA, &mad->rep);
		break;
	case IBCM_RTU:
		event->private_data = IBA_GET_MEM_PTR(CM_RTU_PRIVATE_DATA, &mad->rtu);
		break;
	case IBCM_DREQ:
		event->private_data = IBA_GET_MEM_PTR(CM_DREQ_PRIVATE_DATA, &mad->dreq);
		break;
	case IBCM_DREP:
		event->private_data = IBA_GET_MEM_PTR(CM_DREP_PRIVATE_DATA, &mad->drep);
		break;
	case IBCM_SIDR_REQ:
		event->param.sidr_req_rcvd.service_id =
			cpu_to_be64(IBA_GET(CM_SIDR_REQ_SERVICEID, &mad->sidr_req));
		event->param.sidr_req_rcvd.pkey =
			IBA_GET(CM_SIDR_REQ_PARTITION_KEY, &mad->sidr_req);
		event->private_data = IBA_GET_MEM_PTR(CM_SIDR_REQ_PRIVATE_DATA, &mad->sidr_req);
		break;
	case IBCM_SIDR_REP:
		parse_sidr_rep(&mad->sidr_rep, &event->param.sidr_rep_rcvd);
		event->private_data = IBA_GET_MEM_PTR(CM_SIDR_REP_PRIVATE_DATA, &mad->sidr_rep);
		break;
	case IBCM_LAP:
		event->private_data = IBA_GET_MEM_PTR(CM_LAP_PRIVATE_DATA, &mad->lap);
		break;
	default:
		break;
	}
}
