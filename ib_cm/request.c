// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From a REQ or a SIDR_REQ to a new id, the child of a listener.
 *
 * All checks and limits come first, in the MAD layer's thread, so a refusal costs
 * no id. The child then waits for its peer's next hop, and for its turn at the
 * listener. It is in the tables meanwhile, so repeats and a REJ find it.
 */
#include <rdma/opa_addr.h>

#include "ibcm.h"

/* A request on its way to becoming an id. It holds a reference to each thing that it has. */
struct request {
	struct ibcm_rx *rx;
	struct ibcm_remote_key key;
	struct ibcm_id *listener;
	struct ibcm_path path;
	struct ibcm_path *alternate;
	struct ibcm_peer *peer;
};

static void request_release(struct request *request)
{
	ibcm_peer_put(request->peer);
	ibcm_path_free_alternate(request->alternate);
	rdma_destroy_ah_attr(&request->path.av);
	if (request->listener)
		ibcm_id_put(request->listener);
}

static enum ibcm_drop drop_of_error(int err)
{
	switch (err) {
	case -ENOMEM:
		return IBCM_DROP_NO_MEMORY;
	case -ENOBUFS:
		return IBCM_DROP_OVERFLOW;
	default:
		/* The listener has closed, or its device is going. */
		return IBCM_DROP_NO_LISTENER;
	}
}

/*
 * Ends a child that no handler has seen. The peer is told if nobody listens. In
 * any other case it hears nothing, and its next repeat is a new request.
 */
void ibcm_request_refuse(struct ibcm_id *child, enum ibcm_drop reason)
{
	static const struct ib_cm_sidr_rep_param unsupported = { .status = IB_SIDR_UNSUPPORTED };
	struct ibcm_pending *pending = &child->pending;

	scoped_guard(ibcm_id, child) {
		if (child->muted)
			break;

		ibcm_count_drop(&child->dev->ports[rdma_ah_get_port_num(&child->path.av)],
				ibcm_mad_of(pending->wc[pending->first]), &child->remote_gid,
				rdma_ah_get_dlid(&child->path.av), reason);
		ibcm_events_mute(child);
		if (reason != IBCM_DROP_NO_LISTENER)
			break;
		if (child->qp_type == IB_QPT_UD)
			ibcm_send_sidr_rep(child, &unsupported);
		else
			ibcm_send_rej(child, IB_CM_REJ_INVALID_SERVICE_ID, IBCM_NO_BYTES,
				      IBCM_NO_BYTES);
	}

	if (child->parent)
		ibcm_id_put(child->parent);
	child->parent = NULL;
	ibcm_id_release(child, true);
}

/* Passes a child on to its listener. @hop is NULL except on RoCE. */
void ibcm_request_resolved(struct ibcm_id *child, const struct ibcm_next_hop *hop)
{
	/* The child's own reference to its listener may go as soon as the handler can run. */
	struct ibcm_id *listener = ibcm_id_get(child->parent);
	int err;

	if (hop) {
		guard(ibcm_id)(child);
		memcpy(child->path.av.roce.dmac, hop->dmac, ETH_ALEN);
		child->path.av.grh.hop_limit = hop->hop_limit;
	}

	err = ibcm_listener_enqueue(listener, child);
	if (err)
		ibcm_request_refuse(child, drop_of_error(err));
	ibcm_id_put(listener);
}

/**
 * ibcm_request_sender() - the GID of a request's sender, which a SIDR_REQ's event lacks
 * @cm_id: a new id, whose request is in the handler
 *
 * Return: the GID. On RoCE it is the source of the packet.
 */
const union ib_gid *ibcm_request_sender(struct ib_cm_id *cm_id)
{
	return &ibcm_id_of(cm_id)->remote_gid;
}

/* True if an earlier copy of the request has made an id, which has now dealt with this one. */
static bool request_is_repeat(struct request *request, enum ibcm_index index)
{
	struct ibcm_id *id = ibcm_table_find_remote(request->rx->port->dev, index, &request->key);
	bool matched;

	if (!id)
		return false;
	matched = ibcm_receive_for(id, request->rx);
	ibcm_id_put(id);
	return matched;
}

static bool child_take_req(struct ibcm_id *child, const union ibcm_mad *mad)
{
	const struct cm_req_msg *req = &mad->req;

	child->qp_type = ibcm_parse_qp_type(mad);
	child->remote_qpn = IBA_GET(CM_REQ_LOCAL_QPN, req);
	child->remote_psn = IBA_GET(CM_REQ_STARTING_PSN, req);
	child->pkey = cpu_to_be16(IBA_GET(CM_REQ_PARTITION_KEY, req));
	child->mtu = IBA_GET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, req);
	child->responder_resources = IBA_GET(CM_REQ_INITIATOR_DEPTH, req);
	child->initiator_depth = IBA_GET(CM_REQ_RESPONDER_RESOURCES, req);
	child->retry_count = IBA_GET(CM_REQ_RETRY_COUNT, req);
	child->rnr_retry_count = IBA_GET(CM_REQ_RNR_RETRY_COUNT, req);
	child->max_repeats = IBA_GET(CM_REQ_MAX_CM_RETRIES, req);
	child->interval_ms = ibcm_peer_order_to_ms(IBA_GET(CM_REQ_LOCAL_CM_RESPONSE_TIMEOUT, req));
	/* The ACK timeout is at least the round trip, which the peer adds to its wait. */
	child->request_interval_ms =
		ibcm_peer_order_to_ms(IBA_GET(CM_REQ_REMOTE_CM_RESPONSE_TIMEOUT, req)) +
		ibcm_peer_order_to_ms(child->path.ack_timeout);
	ibcm_path_set_qp_dlid(&child->path, IBA_GET(CM_REQ_PRIMARY_LOCAL_PORT_LID, req));

	ibcm_id_move(child, IB_CM_REQ_RCVD);
	return ibcm_table_index(child, IBCM_BY_REQ_ID) && ibcm_table_index(child, IBCM_BY_QPN);
}

static bool child_take_sidr_req(struct ibcm_id *child)
{
	child->qp_type = IB_QPT_UD;
	ibcm_id_move(child, IB_CM_SIDR_REQ_RCVD);
	return ibcm_table_index(child, IBCM_BY_SIDR_ID);
}

/* False if the device is going, or another RDMA port has just taken the same request. */
static bool child_take(struct ibcm_id *child, struct request *request)
{
	struct ibcm_rx *rx = request->rx;
	bool is_req = rx->kind == IBCM_REQ;

	guard(ibcm_id)(child);
	if (child->muted)
		return false;

	ibcm_id_set_path(child, &request->path, request->alternate, ibcm_peer_get(request->peer));
	request->path.av.grh.sgid_attr = NULL;
	request->alternate = NULL;

	child->cm.service_id = request->listener->cm.service_id;
	child->cm.remote_id = rx->mad->sender_id;
	child->remote_guid = request->key.guid;
	child->remote_gid = *request->key.gid;
	child->tid = rx->mad->hdr.tid;
	if (!(is_req ? child_take_req(child, rx->mad) : child_take_sidr_req(child))) {
		ibcm_events_mute(child);
		return false;
	}

	child->parent = ibcm_id_get(request->listener);
	child->scheduled = true;
	ibcm_event_post(child, is_req ? IB_CM_REQ_RECEIVED : IB_CM_SIDR_REQ_RECEIVED, rx);
	return true;
}

/* Makes the child of a request that has a listener and a path, if the limits allow it. */
static void request_admit(struct request *request)
{
	struct ibcm_rx *rx = request->rx;
	struct ibcm_device *dev = rx->port->dev;
	struct ibcm_peer *peer;
	struct ibcm_id *child;

	peer = ibcm_peer_find(dev, &request->path.av, IBCM_GFP_NOWAIT);
	if (IS_ERR(peer)) {
		ibcm_rx_drop(rx, drop_of_error(PTR_ERR(peer)));
		return;
	}
	request->peer = peer;
	if (!ibcm_peer_has_room(peer) ||
	    !ibcm_listener_has_room(request->listener, request->key.gid)) {
		ibcm_rx_drop(rx, IBCM_DROP_OVERFLOW);
		return;
	}

	child = ibcm_id_create(dev, IBCM_GFP_NOWAIT);
	if (IS_ERR(child)) {
		ibcm_rx_drop(rx, drop_of_error(PTR_ERR(child)));
	} else if (child_take(child, request)) {
		ibcm_peer_resolve_for(peer, child);
	} else {
		ibcm_rx_drop(rx, IBCM_DROP_UNEXPECTED);
		ibcm_id_release(child, true);
	}
}

/* Always false, for the checks to return. */
static bool req_reject(const struct ibcm_rx *rx, enum ibcm_drop drop, enum ib_cm_rej_reason reason,
		       const union ib_gid *ari)
{
	ibcm_rx_drop(rx, drop);
	ibcm_answer_rej(rx, reason, ari);
	return false;
}

/* The additional information names a GID that the sender could use. */
static bool req_reject_gid(const struct ibcm_rx *rx, enum ibcm_drop drop)
{
	union ib_gid own = {};

	rdma_query_gid(rx->port->dev->ib, rx->port->num, 0, &own);
	return req_reject(rx, drop, IB_CM_REJ_INVALID_GID, &own);
}

/* On RoCE a GID is an address, so a REQ must name the two that its packet has. */
static bool req_check_gids(const struct ibcm_rx *rx, const struct sa_path_rec *primary)
{
	if (rx->port->link != IBCM_LINK_ROCE || !READ_ONCE(ibcm_checks.request_gid) ||
	    (ibcm_gid_equal(&primary->dgid, &rx->origin.sgid) &&
	     ibcm_gid_equal(&primary->sgid, &rx->origin.dgid)))
		return true;
	return req_reject_gid(rx, IBCM_DROP_FALSE_GID);
}

/* Consumers pass these fields to their QPs unchecked. */
static bool req_check_fields(const struct ibcm_rx *rx, const struct sa_path_rec *primary)
{
	u8 largest_mtu = rx->port->link == IBCM_LINK_OPA ? (u8)OPA_MTU_10240 : (u8)IB_MTU_4096;

	if (!READ_ONCE(ibcm_checks.request_fields))
		return true;
	if (!ibcm_parse_qp_type(rx->mad))
		return req_reject(rx, IBCM_DROP_BAD_REQUEST, IB_CM_REJ_INVALID_TRANSPORT_TYPE,
				  NULL);
	if (primary->mtu < IB_MTU_256 || primary->mtu > largest_mtu)
		return req_reject(rx, IBCM_DROP_BAD_REQUEST, IB_CM_REJ_INVALID_MTU, NULL);
	return true;
}

static bool req_find_listener(struct request *request, __be64 service_id)
{
	request->listener = ibcm_listener_find(request->rx->port->dev, service_id);
	if (request->listener)
		return true;

	req_reject(request->rx, IBCM_DROP_NO_LISTENER, IB_CM_REJ_INVALID_SERVICE_ID, NULL);
	ibcm_unheard_queue(request->rx);
	return false;
}

static bool req_find_paths(struct request *request, struct sa_path_rec *primary)
{
	struct ibcm_rx *rx = request->rx;
	struct ibcm_path *alternate;
	struct sa_path_rec rec;

	if (ibcm_path_of_req(rx, primary, &request->path))
		return req_reject_gid(rx, IBCM_DROP_BAD_REQUEST);
	if (!ibcm_parse_alternate_path(rx->mad, &rx->origin, primary, &rec))
		return true;

	/* On RoCE nothing would find that path's next hop. */
	alternate = rx->port->link == IBCM_LINK_ROCE ? ERR_PTR(-EINVAL) :
		    ibcm_path_create_alternate(rx->port->dev, &rec, IBCM_GFP_NOWAIT);
	if (alternate == ERR_PTR(-ENOMEM)) {
		ibcm_rx_drop(rx, IBCM_DROP_NO_MEMORY);
		return false;
	}
	if (IS_ERR(alternate))
		return req_reject(rx, IBCM_DROP_BAD_REQUEST, IB_CM_REJ_INVALID_ALT_GID,
				  &primary->sgid);
	request->alternate = alternate;
	return true;
}

/* This comes last, so that only a request that would be accepted can end a connection. */
static bool req_check_qpn(struct request *request)
{
	struct ibcm_remote_key key = request->key;
	struct ibcm_id *stale;

	key.number = IBA_GET(CM_REQ_LOCAL_QPN, &request->rx->mad->req);
	stale = ibcm_find_stale(request->rx, &key);
	if (stale)
		ibcm_end_stale(request->rx, stale);
	return !stale;
}

void ibcm_receive_req(struct ibcm_rx *rx)
{
	struct sa_path_rec primary;
	struct request request = {
		.rx = rx,
		.key.guid = cpu_to_be64(IBA_GET(CM_REQ_LOCAL_CA_GUID, &rx->mad->req)),
		.key.number = be32_to_cpu(rx->mad->sender_id),
		.key.gid = &primary.dgid,
	};

	ibcm_parse_primary_path(rx->mad, &rx->origin, &primary);
	if (req_check_gids(rx, &primary) && !request_is_repeat(&request, IBCM_BY_REQ_ID) &&
	    req_find_listener(&request, primary.service_id) && req_check_fields(rx, &primary) &&
	    req_find_paths(&request, &primary) && req_check_qpn(&request))
		request_admit(&request);
	request_release(&request);
}

static void sidr_answer_unsupported(struct ibcm_rx *rx, __be64 service_id)
{
	struct ib_cm_sidr_rep_param param = { .status = IB_SIDR_UNSUPPORTED };
	struct ibcm_envelope envelope = ibcm_parse_return_envelope(rx->mad);
	union ibcm_mad answer;

	ibcm_rx_drop(rx, IBCM_DROP_NO_LISTENER);
	ibcm_format_sidr_rep(&answer, &envelope, service_id, &param);
	ibcm_answer(rx, &answer, IBCM_UNSOLICITED);
	ibcm_unheard_queue(rx);
}

void ibcm_receive_sidr_req(struct ibcm_rx *rx)
{
	__be64 service_id = cpu_to_be64(IBA_GET(CM_SIDR_REQ_SERVICEID, &rx->mad->sidr_req));
	union ib_gid host = rx->origin.sgid;
	struct request request = {
		.rx = rx,
		.key.number = be32_to_cpu(rx->mad->sender_id),
		.key.gid = &host,
	};

	/* A SIDR_REQ does not name its sender, so without a GRH only the LID tells hosts apart. */
	if (!rx->origin.has_grh)
		host.global.interface_id = cpu_to_be64(rx->origin.slid);
	if (request_is_repeat(&request, IBCM_BY_SIDR_ID))
		return;

	request.listener = ibcm_listener_find(rx->port->dev, service_id);
	if (!request.listener)
		sidr_answer_unsupported(rx, service_id);
	else if (ibcm_path_to_origin(rx, &request.path))
		ibcm_rx_drop(rx, IBCM_DROP_UNREACHABLE);
	else
		request_admit(&request);
	request_release(&request);
}
