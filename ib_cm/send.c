// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls that send a message. <rdma/ib_cm.h> documents the exported ones.
 * Each gives -EINVAL in a wrong state, for data that does not fit, and once the
 * id's source GID or device has gone. Success means queued, not sent.
 */
#include "ibcm.h"
#include "trace.h"

#define MAX_CM_RETRIES_MASK	0xf

/* A week. The timer wheel cannot hold much more. */
#define MAX_SIDR_TIMEOUT_MS	(7UL * 24 * 60 * 60 * MSEC_PER_SEC)

/* Where a REQ or a SIDR_REQ is to go. It holds references until the id takes it. */
struct destination {
	struct ibcm_path path;
	struct ibcm_path *alternate;
	struct ibcm_peer *peer;
};

/* The length of a NULL buffer is ignored. */
static struct ibcm_bytes bytes_of(const void *data, u8 len)
{
	return (struct ibcm_bytes){ data, data ? len : 0 };
}

/* The rule for a call, or NULL if the id cannot make it now. */
static const struct ibcm_rule *send_rule(struct ibcm_id *id, enum ibcm_input input)
{
	const struct ibcm_rule *rule = ibcm_rule(input, id->cm.state);

	lockdep_assert_held(&id->lock);

	return rule->verdict == IBCM_REFUSE ? NULL : rule;
}

/*
 * Sends a message whose loss the protocol makes good: we repeat it, or the peer
 * repeats its question. Want of memory or of room then fails no connection.
 */
static int send_repeatable(struct ibcm_id *id, const union ibcm_mad *mad)
{
	int err = ibcm_id_send(id, mad, IBCM_FIRST);

	return err == -ENOMEM || err == -ENOBUFS ? 0 : err;
}

static int send_and_move(struct ibcm_id *id, const union ibcm_mad *mad,
			 const struct ibcm_rule *rule)
{
	int err = send_repeatable(id, mad);

	if (!err)
		ibcm_id_move(id, rule->next);
	return err;
}

/* Keeps @mad for repeats if @needed, and forgets the message before it. 0 or -ENOMEM. */
static int send_keep(struct ibcm_id *id, const union ibcm_mad *mad, bool needed)
{
	if (!needed) {
		ibcm_id_forget_last(id);
		return 0;
	}

	if (ibcm_id_reserve_last(id, IBCM_GFP_NOWAIT))
		return -ENOMEM;
	*id->last = *mad;
	return 0;
}

/* The MAD layer knows an agent by the upper half. */
static __be64 send_own_tid(const struct ibcm_id *id)
{
	const struct ibcm_port *port = &id->dev->ports[rdma_ah_get_port_num(&id->path.av)];

	return cpu_to_be64((u64)port->agent->hi_tid << 32 | be32_to_cpu(id->cm.local_id));
}

static void destination_release(struct destination *to)
{
	ibcm_peer_put(to->peer);
	ibcm_path_free_alternate(to->alternate);
	rdma_destroy_ah_attr(&to->path.av);
}

/* destination_release() follows, even after an error. */
static int destination_init(struct destination *to, struct ibcm_id *id, struct sa_path_rec *primary,
			    const struct ib_gid_attr *sgid, struct sa_path_rec *alternate)
{
	struct ibcm_peer *peer;
	int err;

	might_sleep();
	memset(to, 0, sizeof(*to));
	if (READ_ONCE(id->dev->gone))
		return -EINVAL;

	err = ibcm_path_init(id->dev, primary, sgid, &to->path);
	if (err)
		return err;
	if (alternate) {
		struct ibcm_path *path;

		path = ibcm_path_create_alternate(id->dev, alternate, IBCM_GFP_SLEEP);
		if (IS_ERR(path))
			return PTR_ERR(path);
		to->alternate = path;
	}

	peer = ibcm_peer_find(id->dev, &to->path.av, IBCM_GFP_SLEEP);
	if (IS_ERR(peer))
		return PTR_ERR(peer);
	to->peer = peer;
	return 0;
}

/*
 * Starts a new life for an idle id, which may have had one before: SRP sends a
 * second REQ when the first is redirected. The pending events must have room for it.
 */
static int destination_give(struct destination *to, struct ibcm_id *id,
			    const struct sa_path_rec *primary, __be64 service_id)
{
	if (id->muted)
		return -EINVAL;
	if (id->pending.count > IBCM_PENDING_MAX - IBCM_LONGEST_LIFE)
		return -EBUSY;
	if (ibcm_id_reserve_last(id, IBCM_GFP_NOWAIT))
		return -ENOMEM;

	if (id->request_interval_ms)
		ibcm_table_unindex_request(id);
	id->request_interval_ms = 0;

	ibcm_id_set_path(id, &to->path, to->alternate, to->peer);
	memset(to, 0, sizeof(*to));
	id->cm.service_id = service_id;
	id->cm.remote_id = 0;
	id->cm.lap_state = IB_CM_LAP_UNINIT;
	id->remote_gid = primary->dgid;
	id->pkey = primary->pkey;
	id->mtu = primary->mtu;
	id->tid = send_own_tid(id);
	return 0;
}

static bool req_is_valid(const struct ib_cm_req_param *param)
{
	const struct sa_path_rec *primary = param->primary_path;
	const struct sa_path_rec *alternate = param->alternate_path;

	if (param->qp_type != IB_QPT_RC && param->qp_type != IB_QPT_UC &&
	    param->qp_type != IB_QPT_XRC_INI)
		return false;
	if (param->private_data && param->private_data_len > IB_CM_REQ_PRIVATE_DATA_SIZE)
		return false;
	return primary &&
	       (!alternate || (alternate->pkey == primary->pkey && alternate->mtu == primary->mtu));
}

static int req_send(struct ibcm_id *id, struct destination *to, struct ib_cm_req_param *param)
{
	struct sa_path_rec *primary = param->primary_path;
	const struct ibcm_rule *rule;
	struct ibcm_envelope envelope;
	int err;

	guard(ibcm_id)(id);
	rule = send_rule(id, IBCM_DO_REQ);
	err = rule ? destination_give(to, id, primary, param->service_id) : -EINVAL;
	if (err)
		return err;

	if (param->primary_path_outbound)
		ibcm_path_set_qp_dlid(&id->path,
				      be32_to_cpu(sa_path_get_dlid(param->primary_path_outbound)));
	id->qp_type = param->qp_type;
	id->local_qpn = param->qp_num & IBCM_24_BITS;
	id->local_psn = param->starting_psn & IBCM_24_BITS;
	id->responder_resources = param->responder_resources;
	id->initiator_depth = param->initiator_depth;
	id->retry_count = param->retry_count;
	id->max_repeats = param->max_cm_retries & MAX_CM_RETRIES_MASK;
	id->interval_ms = 2 * ibcm_order_to_ms(primary->packet_life_time) +
			  ibcm_order_to_ms(param->remote_cm_response_timeout);

	envelope = ibcm_id_envelope(id);
	ibcm_format_req(id->last, &envelope, &id->dev->adapter, param);
	return send_and_move(id, id->last, rule);
}

int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);
	struct destination to;
	int err;

	if (!req_is_valid(param))
		return -EINVAL;

	err = destination_init(&to, id, param->primary_path, param->ppath_sgid_attr,
			       param->alternate_path) ?: req_send(id, &to, param);
	destination_release(&to);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_req);

int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);
	const struct ibcm_rule *rule;
	struct ibcm_envelope envelope;
	int err;

	if (param->private_data && param->private_data_len > IB_CM_REP_PRIVATE_DATA_SIZE)
		return -EINVAL;

	guard(ibcm_id)(id);
	rule = send_rule(id, IBCM_DO_REP);
	if (!rule)
		return -EINVAL;

	envelope = ibcm_id_envelope(id);
	ibcm_format_rep(id->last, &envelope, &id->dev->adapter, id->qp_type, param);
	err = send_and_move(id, id->last, rule);
	if (err)
		return err;

	id->local_qpn = param->qp_num & IBCM_24_BITS;
	id->local_psn = param->starting_psn & IBCM_24_BITS;
	id->responder_resources = param->responder_resources;
	id->initiator_depth = param->initiator_depth;
	return 0;
}
EXPORT_SYMBOL(ib_send_cm_rep);

int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct ibcm_bytes private = bytes_of(private_data, private_data_len);
	struct ibcm_id *id = ibcm_id_of(cm_id);
	const struct ibcm_rule *rule;
	struct ibcm_envelope envelope;
	union ibcm_mad mad;

	guard(ibcm_id)(id);
	rule = send_rule(id, IBCM_DO_RTU);
	if (!rule || private.len > IB_CM_RTU_PRIVATE_DATA_SIZE)
		return -EINVAL;

	envelope = ibcm_id_envelope(id);
	ibcm_format_rtu(&mad, &envelope, private);
	return send_keep(id, &mad, private.len) ?: send_and_move(id, &mad, rule);
}
EXPORT_SYMBOL(ib_send_cm_rtu);

/* The message that an id in @state has received and not yet answered. */
static enum ibcm_subject send_subject(enum ib_cm_state state)
{
	if (state == IB_CM_REQ_RCVD || state == IB_CM_MRA_REQ_SENT)
		return IBCM_OF_REQ;
	if (state == IB_CM_REP_RCVD || state == IB_CM_MRA_REP_SENT)
		return IBCM_OF_REP;
	return IBCM_OF_OTHER;
}

void ibcm_format_own_mra(const struct ibcm_id *id, union ibcm_mad *mad, struct ibcm_bytes private)
{
	struct ibcm_envelope envelope = ibcm_id_envelope(id);

	ibcm_format_mra(mad, &envelope, send_subject(id->cm.state), id->mra_timeout, private);
}

/*
 * With @delayed, nothing leaves unless the peer repeats its message. Kernels differ
 * in how they export this, so include/compat/ib_cm_mra.c does that.
 */
int ibcm_send_mra(struct ib_cm_id *cm_id, u8 service_timeout, bool delayed,
		  const void *private_data, u8 private_data_len)
{
	struct ibcm_bytes private = bytes_of(private_data, private_data_len);
	struct ibcm_id *id = ibcm_id_of(cm_id);
	const struct ibcm_rule *rule;
	bool of_lap;
	union ibcm_mad mad;
	int err;

	guard(ibcm_id)(id);
	rule = send_rule(id, IBCM_DO_MRA);
	of_lap = cm_id->state == IB_CM_ESTABLISHED;
	if (!rule || private.len > IB_CM_MRA_PRIVATE_DATA_SIZE ||
	    (of_lap && cm_id->lap_state != IB_CM_LAP_RCVD))
		return -EINVAL;

	id->mra_timeout = service_timeout;
	/* Nearly every MRA is delayed, empty and never needed, so it is not even written. */
	if (!delayed || private.len)
		ibcm_format_own_mra(id, &mad, private);
	err = private.len ? send_keep(id, &mad, true) : 0;
	if (!err && !delayed)
		err = send_repeatable(id, &mad);
	if (err)
		return err;

	if (of_lap)
		cm_id->lap_state = IB_CM_MRA_LAP_SENT;
	ibcm_id_move(id, rule->next);
	return 0;
}

/* The connection ends even if the REJ cannot be sent. */
int ibcm_send_rej(struct ibcm_id *id, enum ib_cm_rej_reason reason, struct ibcm_bytes ari,
		  struct ibcm_bytes private)
{
	const struct ibcm_rule *rule = send_rule(id, IBCM_DO_REJ);
	struct ibcm_envelope envelope = ibcm_id_envelope(id);
	union ibcm_mad mad;
	int err;

	if (!rule || ari.len > IB_CM_REJ_ARI_LENGTH || private.len > IB_CM_REJ_PRIVATE_DATA_SIZE)
		return -EINVAL;

	/* The peer has not heard our ID, and would look for it in vain. */
	if (id->cm.state == IB_CM_REQ_RCVD)
		envelope.local_id = 0;
	trace_icm_send_rej(&id->cm, reason);
	ibcm_format_rej(&mad, &envelope, send_subject(id->cm.state), reason, ari, private);
	send_keep(id, &mad, true);
	err = ibcm_id_send(id, &mad, IBCM_FIRST);
	ibcm_id_move(id, rule->next);
	return err;
}

int ib_send_cm_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason, void *ari, u8 ari_length,
		   const void *private_data, u8 private_data_len)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);

	guard(ibcm_id)(id);
	return ibcm_send_rej(id, reason, bytes_of(ari, ari_length),
			     bytes_of(private_data, private_data_len));
}
EXPORT_SYMBOL(ib_send_cm_rej);

void ibcm_format_own_dreq(const struct ibcm_id *id, union ibcm_mad *mad, struct ibcm_bytes private)
{
	struct ibcm_envelope envelope = ibcm_id_envelope(id);

	envelope.tid = send_own_tid(id);
	ibcm_format_dreq(mad, &envelope, id->remote_qpn, private);
}

/* If the DREQ can never be sent, the connection ends without it, in timewait. */
int ibcm_send_dreq(struct ibcm_id *id, struct ibcm_bytes private)
{
	const struct ibcm_rule *rule = send_rule(id, IBCM_DO_DREQ);
	union ibcm_mad mad;
	int err;

	if (!rule || private.len > IB_CM_DREQ_PRIVATE_DATA_SIZE)
		return -EINVAL;

	ibcm_format_own_dreq(id, &mad, private);
	err = send_keep(id, &mad, private.len) ?: send_and_move(id, &mad, rule);
	if (err)
		ibcm_id_move(id, IB_CM_TIMEWAIT);
	return err;
}

int ib_send_cm_dreq(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);

	guard(ibcm_id)(id);
	return ibcm_send_dreq(id, bytes_of(private_data, private_data_len));
}
EXPORT_SYMBOL(ib_send_cm_dreq);

/* The id enters timewait even if the DREP cannot be sent. */
int ibcm_send_drep(struct ibcm_id *id, struct ibcm_bytes private)
{
	const struct ibcm_rule *rule = send_rule(id, IBCM_DO_DREP);
	struct ibcm_envelope envelope = ibcm_id_envelope(id);
	union ibcm_mad mad;
	int err;

	if (!rule || private.len > IB_CM_DREP_PRIVATE_DATA_SIZE)
		return -EINVAL;

	ibcm_format_drep(&mad, &envelope, private);
	/* Without memory, a repeat of the DREP only lacks its private data. */
	send_keep(id, &mad, private.len);
	err = send_repeatable(id, &mad);
	ibcm_id_move(id, rule->next);
	return err;
}

int ib_send_cm_drep(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);

	guard(ibcm_id)(id);
	return ibcm_send_drep(id, bytes_of(private_data, private_data_len));
}
EXPORT_SYMBOL(ib_send_cm_drep);

static int sidr_req_send(struct ibcm_id *id, struct destination *to,
			 const struct ib_cm_sidr_req_param *param)
{
	const struct ibcm_rule *rule;
	struct ibcm_envelope envelope;
	int err;

	guard(ibcm_id)(id);
	rule = send_rule(id, IBCM_DO_SIDR_REQ);
	err = rule ? destination_give(to, id, param->path, param->service_id) : -EINVAL;
	if (err)
		return err;

	id->qp_type = IB_QPT_UD;
	id->max_repeats = param->max_cm_retries;
	id->interval_ms = clamp(param->timeout_ms, 1UL, MAX_SIDR_TIMEOUT_MS);

	envelope = ibcm_id_envelope(id);
	ibcm_format_sidr_req(id->last, &envelope, param);
	return send_and_move(id, id->last, rule);
}

int ib_send_cm_sidr_req(struct ib_cm_id *cm_id, struct ib_cm_sidr_req_param *param)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);
	struct destination to;
	int err;

	if (!param->path ||
	    (param->private_data && param->private_data_len > IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE))
		return -EINVAL;

	err = destination_init(&to, id, param->path, param->sgid_attr, NULL) ?:
	      sidr_req_send(id, &to, param);
	destination_release(&to);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_sidr_req);

/* A repeat of the SIDR_REQ would be a new request, so a failure is left to the owner. */
int ibcm_send_sidr_rep(struct ibcm_id *id, const struct ib_cm_sidr_rep_param *param)
{
	const struct ibcm_rule *rule = send_rule(id, IBCM_DO_SIDR_REP);
	struct ibcm_envelope envelope = ibcm_id_envelope(id);
	union ibcm_mad mad;
	int err;

	if (!rule || (param->info && param->info_length > IB_CM_SIDR_REP_INFO_LENGTH) ||
	    (param->private_data && param->private_data_len > IB_CM_SIDR_REP_PRIVATE_DATA_SIZE))
		return -EINVAL;

	ibcm_format_sidr_rep(&mad, &envelope, id->cm.service_id, param);
	err = ibcm_id_send(id, &mad, IBCM_FIRST);
	if (!err)
		ibcm_id_move(id, rule->next);
	return err;
}

int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id, struct ib_cm_sidr_rep_param *param)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);

	guard(ibcm_id)(id);
	return ibcm_send_sidr_rep(id, param);
}
EXPORT_SYMBOL(ib_send_cm_sidr_rep);
