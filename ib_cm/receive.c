// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Received messages: whose they are, whether to believe them, and what the table
 * of states says. All of it runs in the MAD layer's thread, and never waits.
 */
#include <linux/kcov.h>
#include <rdma/opa_addr.h>

#include "ibcm.h"
#include "trace.h"

/* What is left to do for a message once its id is unlocked. */
struct sequel {
	struct ibcm_id *stale;
	bool has_answer;
	union ibcm_mad answer;
};

/* Sends @mad back to where the packet of @rx came from, whatever any id's path says. */
void ibcm_answer(const struct ibcm_rx *rx, const union ibcm_mad *mad, enum ibcm_urgency urgency)
{
	const struct ibcm_origin *origin = &rx->origin;
	struct ibcm_peer *peer;
	struct ibcm_path path;

	if (ibcm_path_to_origin(rx, &path)) {
		ibcm_count_drop(rx->port, mad, &origin->sgid, origin->slid, IBCM_DROP_UNREACHABLE);
		return;
	}

	peer = ibcm_peer_find(rx->port->dev, &path.av, IBCM_GFP_NOWAIT);
	rdma_destroy_ah_attr(&path.av);
	if (IS_ERR(peer)) {
		ibcm_count_drop(rx->port, mad, &origin->sgid, origin->slid,
				peer == ERR_PTR(-ENOMEM) ? IBCM_DROP_NO_MEMORY :
				peer == ERR_PTR(-ENOBUFS) ? IBCM_DROP_OVERFLOW :
				IBCM_DROP_UNREACHABLE);
		return;
	}

	if (!ibcm_peer_queue(peer, mad, IBCM_GSI_QPN, path.pkey_index, urgency))
		ibcm_peer_flush(peer);
	ibcm_peer_put(peer);
}

/* Rejects a REQ or a REP that no id has accepted. @ari may be NULL. */
void ibcm_answer_rej(const struct ibcm_rx *rx, enum ib_cm_rej_reason reason,
		     const union ib_gid *ari)
{
	struct ibcm_envelope envelope = ibcm_parse_return_envelope(rx->mad);
	struct ibcm_bytes info = { ari, ari ? sizeof(*ari) : 0 };
	union ibcm_mad answer;

	ibcm_format_rej(&answer, &envelope, rx->kind == IBCM_REQ ? IBCM_OF_REQ : IBCM_OF_REP,
			reason, info, IBCM_NO_BYTES);
	ibcm_answer(rx, &answer, IBCM_UNSOLICITED);
}

/*
 * A peer that offers a QP which we hold to be connected has forgotten that
 * connection. Returns its id, with a reference, or NULL. A claim from another
 * GID is no evidence: hosts can share a node GUID, and anybody can name one.
 */
struct ibcm_id *ibcm_find_stale(const struct ibcm_rx *rx, const struct ibcm_remote_key *key)
{
	struct ibcm_remote_key from_anywhere = { key->guid, key->number };
	struct ibcm_device *dev = rx->port->dev;
	struct ibcm_id *id;

	id = ibcm_table_find_remote(dev, IBCM_BY_QPN, &from_anywhere);
	if (!id || !READ_ONCE(ibcm_checks.stale))
		return id;

	ibcm_id_put(id);
	id = ibcm_table_find_remote(dev, IBCM_BY_QPN, key);
	if (!id)
		ibcm_rx_drop(rx, IBCM_DROP_STALE_NOT_FROM_PEER);
	return id;
}

/* Rejects the new connection and disconnects the old one. Drops the reference to @stale. */
void ibcm_end_stale(const struct ibcm_rx *rx, struct ibcm_id *stale)
{
	ibcm_rx_drop(rx, IBCM_DROP_STALE);
	ibcm_answer_rej(rx, IB_CM_REJ_STALE_CONN, NULL);
	scoped_guard(ibcm_id, stale)
		ibcm_send_dreq(stale, IBCM_NO_BYTES);
	ibcm_id_put(stale);
}

/* A peer that has restarted may use a communication ID again, but hardly with the same PSN. */
static bool rx_is_same_req(struct ibcm_id *id, const struct ibcm_rx *rx)
{
	if (!ibcm_state_is_over(id->cm.state) ||
	    (id->remote_psn == IBA_GET(CM_REQ_STARTING_PSN, &rx->mad->req) &&
	     id->remote_qpn == IBA_GET(CM_REQ_LOCAL_QPN, &rx->mad->req)))
		return true;

	ibcm_table_unindex_request(id);
	return false;
}

static bool rx_dreq_names_qp(const struct ibcm_id *id, const struct ibcm_rx *rx)
{
	return IBA_GET(CM_DREQ_REMOTE_QPN_EECN, &rx->mad->dreq) == id->local_qpn;
}

/*
 * A released id takes only what ends its DREQ's repeats, and a service ID resolution is no
 * connection. Any other DREQ with their IDs must get the DREP of a forgotten connection.
 */
static bool rx_concerns_connection(const struct ibcm_id *id, const struct ibcm_rx *rx)
{
	if (!id->released)
		return id->cm.state != IB_CM_SIDR_REQ_RCVD;
	return id->cm.state == IB_CM_DREQ_SENT &&
	       (rx->kind == IBCM_DREP || rx->kind == IBCM_REJ ||
		(rx->kind == IBCM_DREQ && rx_dreq_names_qp(id, rx)));
}

/* The id was found by one of the message's two IDs, and without its lock. */
static bool rx_matches(struct ibcm_id *id, const struct ibcm_rx *rx)
{
	enum ib_cm_state state = id->cm.state;

	if (id->retired || state == IB_CM_LISTEN)
		return false;

	switch (rx->kind) {
	case IBCM_REQ:
		return id->request_interval_ms && rx_is_same_req(id, rx);
	case IBCM_SIDR_REQ:
		return state == IB_CM_SIDR_REQ_RCVD;
	case IBCM_MRA:
	case IBCM_REJ:
	case IBCM_REP:
	case IBCM_SIDR_REP:
		if (!ibcm_state_knows_remote_id(state))
			return true;
		fallthrough;
	default:
		return ibcm_state_knows_remote_id(state) &&
		       rx->mad->sender_id == id->cm.remote_id && rx_concerns_connection(id, rx);
	}
}

static bool path_leads_to(const struct ibcm_path *path, const union ib_gid *gid)
{
	return path && (rdma_ah_get_ah_flags(&path->av) & IB_AH_GRH) &&
	       ibcm_gid_equal(&path->av.grh.dgid, gid);
}

/*
 * Only the GID is compared. A LID is not safe to check: the peer may have
 * several, a router or the subnet manager may change it, and guests may share it.
 */
static bool rx_is_from_peer(const struct ibcm_id *id, const struct ibcm_rx *rx)
{
	const union ib_gid *sender = &rx->origin.sgid;

	/* A request was found by its GID. */
	if (rx->kind == IBCM_REQ || rx->kind == IBCM_SIDR_REQ)
		return true;
	if (!rx->origin.has_grh || !READ_ONCE(ibcm_checks.peer))
		return true;
	/* An OPA port has a second GID, which is made from its LID. */
	if (rx->port->link == IBCM_LINK_OPA &&
	    (ib_is_opa_gid(sender) || ib_is_opa_gid(&id->remote_gid)))
		return true;

	return ibcm_gid_equal(sender, &id->remote_gid) || path_leads_to(&id->path, sender) ||
	       path_leads_to(id->alternate, sender);
}

/* qedr reports QP 0 for every message. A redirected connection manager has a QP of its own. */
static bool rx_check_source_qp(const struct ibcm_rx *rx, u32 redirected)
{
	if (rx->origin.qpn <= IBCM_GSI_QPN || rx->origin.qpn == redirected ||
	    !READ_ONCE(ibcm_checks.source_qp))
		return true;
	ibcm_rx_drop(rx, IBCM_DROP_SOURCE_QP);
	return false;
}

/*
 * The refusal of one copy of a REQ must not end the connection that another copy made. Its
 * sender's ID is 0, which is also the first ID that mlx4's proxy gives to a connection.
 */
static bool rx_rej_is_overtaken(const struct ibcm_id *id, const struct cm_rej_msg *rej)
{
	return IBA_GET(CM_REJ_MESSAGE_REJECTED, rej) == IBCM_OF_REQ &&
	       IBA_GET(CM_REJ_REASON, rej) != IB_CM_REJ_TIMEOUT &&
	       ibcm_state_knows_remote_id(id->cm.state);
}

/* The row of the table for a message, or IBCM_INPUTS if it has none. */
static enum ibcm_input rx_input(const struct ibcm_id *id, const struct ibcm_rx *rx)
{
	const union ibcm_mad *mad = rx->mad;

	switch (rx->kind) {
	case IBCM_REQ:
		return IBCM_GOT_REQ;
	case IBCM_MRA:
		if (IBA_GET(CM_MRA_MESSAGE_MRAED, &mad->mra) == IBCM_OF_REQ)
			return IBCM_GOT_MRA_OF_REQ;
		if (IBA_GET(CM_MRA_MESSAGE_MRAED, &mad->mra) == IBCM_OF_REP)
			return IBCM_GOT_MRA_OF_REP;
		return IBCM_INPUTS;
	case IBCM_REJ:
		if (rx_rej_is_overtaken(id, &mad->rej))
			return IBCM_INPUTS;
		if (IBA_GET(CM_REJ_REASON, &mad->rej) == IB_CM_REJ_STALE_CONN)
			return IBCM_GOT_REJ_STALE;
		return IBCM_GOT_REJ;
	case IBCM_REP:
		return IBCM_GOT_REP;
	case IBCM_RTU:
		return IBCM_GOT_RTU;
	case IBCM_DREQ:
		return rx_dreq_names_qp(id, rx) ? IBCM_GOT_DREQ : IBCM_INPUTS;
	case IBCM_DREP:
		return IBCM_GOT_DREP;
	case IBCM_SIDR_REQ:
		return IBCM_GOT_SIDR_REQ;
	case IBCM_SIDR_REP:
		return IBCM_GOT_SIDR_REP;
	case IBCM_LAP:
		return rx->port->link == IBCM_LINK_ROCE ? IBCM_INPUTS : IBCM_GOT_LAP;
	default:
		return IBCM_INPUTS;
	}
}

/* Repeats the id's last message if that was of this @kind, and so keeps its private data. */
static void rx_answer_repeat(struct ibcm_id *id, const struct ibcm_rx *rx, enum ibcm_kind kind,
			     struct sequel *sequel)
{
	struct ibcm_envelope envelope = ibcm_id_envelope(id);
	union ibcm_mad *answer = &sequel->answer;

	if (ibcm_id_last_is(id, kind))
		*answer = *id->last;
	else if (kind == IBCM_MRA)
		ibcm_format_own_mra(id, answer, IBCM_NO_BYTES);
	else if (kind == IBCM_RTU)
		ibcm_format_rtu(answer, &envelope, IBCM_NO_BYTES);
	else if (kind == IBCM_DREP)
		ibcm_format_drep(answer, &envelope, IBCM_NO_BYTES);
	else
		return;

	if (kind == IBCM_DREP)
		answer->hdr.tid = rx->mad->hdr.tid;
	sequel->has_answer = true;
}

/* The path's ACK timeout so far is the round trip alone. */
static void path_add_ack_delay(struct ibcm_path *path, u8 ack_delay)
{
	if (path)
		path->ack_timeout = ibcm_ack_timeout(ack_delay, path->ack_timeout - 1);
}

static bool rx_take_rep(struct ibcm_id *id, const struct ibcm_rx *rx, struct sequel *sequel)
{
	const struct cm_rep_msg *rep = &rx->mad->rep;
	struct ibcm_remote_key key = {
		.guid = cpu_to_be64(IBA_GET(CM_REP_LOCAL_CA_GUID, rep)),
		.number = ibcm_parse_rep_qpn(rx->mad, id->qp_type),
		.gid = &id->remote_gid,
	};

	sequel->stale = ibcm_find_stale(rx, &key);
	if (sequel->stale)
		return false;

	id->remote_guid = key.guid;
	id->remote_qpn = key.number;
	if (!ibcm_table_index(id, IBCM_BY_QPN)) {
		ibcm_rx_drop(rx, IBCM_DROP_STALE);
		return false;
	}

	id->cm.remote_id = rx->mad->sender_id;
	id->remote_psn = IBA_GET(CM_REP_STARTING_PSN, rep);
	id->responder_resources = IBA_GET(CM_REP_INITIATOR_DEPTH, rep);
	id->initiator_depth = IBA_GET(CM_REP_RESPONDER_RESOURCES, rep);
	id->rnr_retry_count = IBA_GET(CM_REP_RNR_RETRY_COUNT, rep);
	path_add_ack_delay(&id->path, IBA_GET(CM_REP_TARGET_ACK_DELAY, rep));
	path_add_ack_delay(id->alternate, IBA_GET(CM_REP_TARGET_ACK_DELAY, rep));
	return true;
}

/* A LAP replaces the alternate path. The id's messages stay on the primary one. */
static bool rx_take_lap(struct ibcm_id *id, const struct ibcm_rx *rx, struct sequel *sequel)
{
	struct ibcm_path *alternate;
	struct sa_path_rec rec;

	if (id->cm.lap_state != IB_CM_LAP_UNINIT && id->cm.lap_state != IB_CM_LAP_IDLE) {
		ibcm_count(rx->port, IBCM_RX_DUPLICATES, IBCM_LAP);
		if (id->cm.lap_state == IB_CM_MRA_LAP_SENT)
			rx_answer_repeat(id, rx, IBCM_MRA, sequel);
		return false;
	}

	ibcm_parse_lap_path(rx->mad, rx->port->link, id->pkey, id->mtu, &rec);
	alternate = ibcm_path_create_alternate(id->dev, &rec, IBCM_GFP_NOWAIT);
	if (IS_ERR(alternate)) {
		ibcm_rx_drop(rx, PTR_ERR(alternate) == -ENOMEM ? IBCM_DROP_NO_MEMORY :
								 IBCM_DROP_BAD_REQUEST);
		return false;
	}

	ibcm_path_free_alternate(id->alternate);
	id->alternate = alternate;
	id->cm.lap_state = IB_CM_LAP_RCVD;
	id->tid = rx->mad->hdr.tid;
	return true;
}

/* Copies to the id what it must keep of a message that the table accepts. False refuses it. */
static bool rx_take(struct ibcm_id *id, const struct ibcm_rx *rx, struct sequel *sequel)
{
	switch (rx->kind) {
	case IBCM_MRA:
		ibcm_id_prolong(id, IBA_GET(CM_MRA_SERVICE_TIMEOUT, &rx->mad->mra));
		return true;
	case IBCM_REP:
		return rx_take_rep(id, rx, sequel);
	case IBCM_DREQ:
		id->tid = rx->mad->hdr.tid;
		return true;
	case IBCM_LAP:
		return rx_take_lap(id, rx, sequel);
	default:
		return true;
	}
}

static void rx_dispatch(struct ibcm_id *id, struct ibcm_rx *rx, struct sequel *sequel)
{
	enum ibcm_input input = rx_input(id, rx);
	const struct ibcm_rule *rule;

	if (!rx_check_source_qp(rx, READ_ONCE(id->cm.remote_cm_qpn)))
		return;
	if (!rx_is_from_peer(id, rx)) {
		ibcm_rx_drop(rx, IBCM_DROP_NOT_FROM_PEER);
		return;
	}

	rule = input == IBCM_INPUTS ? NULL : ibcm_rule(input, id->cm.state);
	switch (rule ? rule->verdict : IBCM_REFUSE) {
	case IBCM_REPORT:
		if (rx_take(id, rx, sequel))
			ibcm_id_apply(id, rule, rx);
		break;
	case IBCM_ANSWER:
		rx_answer_repeat(id, rx, rule->answer, sequel);
		fallthrough;
	case IBCM_DUPLICATE:
		ibcm_count(rx->port, IBCM_RX_DUPLICATES, rx->kind);
		if (id->watch && rx->kind == IBCM_RTU)
			ibcm_keepalive_answered(id);
		break;
	default:
		ibcm_rx_drop(rx, IBCM_DROP_UNEXPECTED);
		break;
	}
}

/* Deals with a message if it belongs to @id, and returns whether it does. */
bool ibcm_receive_for(struct ibcm_id *id, struct ibcm_rx *rx)
{
	struct sequel sequel;

	sequel.stale = NULL;
	sequel.has_answer = false;
	scoped_guard(ibcm_id, id) {
		if (!rx_matches(id, rx))
			return false;
		rx_dispatch(id, rx, &sequel);
	}

	if (sequel.stale)
		ibcm_end_stale(rx, sequel.stale);
	if (sequel.has_answer)
		ibcm_answer(rx, &sequel.answer, IBCM_REPEAT);
	return true;
}

/* Takes NULL, and drops the reference to @id. */
static bool rx_offer(struct ibcm_id *id, struct ibcm_rx *rx)
{
	bool matched;

	if (!id)
		return false;
	matched = ibcm_receive_for(id, rx);
	ibcm_id_put(id);
	return matched;
}

/* A peer that gives up before it has our REP names its request by its GUID and its own ID. */
static struct ibcm_id *rx_find_abandoned(const struct ibcm_rx *rx)
{
	struct ibcm_remote_key key = { .number = be32_to_cpu(rx->mad->sender_id) };
	struct ibcm_device *dev = rx->port->dev;
	struct ibcm_id *id = NULL;

	if (rx->kind != IBCM_REJ || IBA_GET(CM_REJ_REASON, &rx->mad->rej) != IB_CM_REJ_TIMEOUT)
		return NULL;

	memcpy(&key.guid, IBA_GET_MEM_PTR(CM_REJ_ARI, &rx->mad->rej), sizeof(key.guid));
	if (rx->origin.has_grh) {
		key.gid = &rx->origin.sgid;
		id = ibcm_table_find_remote(dev, IBCM_BY_REQ_ID, &key);
		key.gid = NULL;
	}
	return id ?: ibcm_table_find_remote(dev, IBCM_BY_REQ_ID, &key);
}

/* The sender wants a connection ended that we have forgotten, so it has its wish. */
static void rx_answer_unknown_dreq(const struct ibcm_rx *rx)
{
	struct ibcm_envelope envelope = ibcm_parse_return_envelope(rx->mad);
	union ibcm_mad answer;

	ibcm_count(rx->port, IBCM_RX_DUPLICATES, IBCM_DREQ);
	ibcm_format_drep(&answer, &envelope, IBCM_NO_BYTES);
	ibcm_answer(rx, &answer, IBCM_UNSOLICITED);
}

static void rx_route(struct ibcm_rx *rx)
{
	enum ibcm_kind kind = rx->kind;

	if (kind != IBCM_REQ && kind != IBCM_SIDR_REQ) {
		__be32 ours = kind == IBCM_SIDR_REP ? rx->mad->sender_id : rx->mad->receiver_id;

		if (rx_offer(ibcm_table_find(rx->port->dev, ours), rx) ||
		    rx_offer(rx_find_abandoned(rx), rx))
			return;
	}

	if (!rx_check_source_qp(rx, IBCM_GSI_QPN))
		return;
	if (kind == IBCM_REQ)
		ibcm_receive_req(rx);
	else if (kind == IBCM_SIDR_REQ)
		ibcm_receive_sidr_req(rx);
	else if (kind == IBCM_DREQ)
		rx_answer_unknown_dreq(rx);
	else if (kind != IBCM_DREP || !ibcm_echo_receive(rx))
		ibcm_rx_drop(rx, IBCM_DROP_UNEXPECTED);
}

static noinline void rx_capture(const struct ibcm_rx *rx)
{
	const struct ibcm_origin *origin = &rx->origin;
	struct ibcm_sighting seen = {
		.port = rx->port, .mad = rx->mad, .fate = HAWSER_MAD_RECEIVED,
		.local = origin->has_grh ? &origin->dgid : NULL, .peer = &origin->sgid,
		.lid = origin->slid,
	};

	ibcm_capture(&seen);
}

/* The MAD layer's receive handler. */
void ibcm_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		  struct ib_mad_recv_wc *wc)
{
	struct ibcm_rx rx = { .port = agent->context, .wc = wc, .mad = ibcm_mad_of(wc) };
	bool has_origin;

	kcov_remote_start(kcov_remote_handle(KCOV_SUBSYSTEM_COMMON, IBCM_KCOV_RECEIVE));
	has_origin = ibcm_parse_origin(rx.port->link, wc->wc, wc->recv_buf.grh, &rx.origin);
	rx.kind = ibcm_kind_of(rx.mad);
	trace_icm_mad_receive(rx.port, rx.mad, &rx.origin.sgid, rx.origin.slid, "");
	if (ibcm_is_captured())
		rx_capture(&rx);

	/* Pairs with port_open(): a message can come before the registration has returned. */
	if (!smp_load_acquire(&rx.port->agent)) {
		ibcm_rx_drop(&rx, IBCM_DROP_UNEXPECTED);
	} else if (!has_origin || rx.kind == IBCM_KINDS ||
		   wc->wc->byte_len < sizeof(struct ib_grh) + sizeof(*rx.mad)) {
		ibcm_rx_drop(&rx, IBCM_DROP_MALFORMED);
	} else {
		ibcm_count(rx.port, IBCM_RX_MSGS, rx.kind);
		rx_route(&rx);
	}

	if (rx.wc)
		ib_free_recv_mad(rx.wc);
	kcov_remote_stop();
}
