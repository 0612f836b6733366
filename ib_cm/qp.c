// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a connection tells its QP, and what the QP's events tell the connection. */
#include <linux/slab.h>

#include "ibcm.h"

static int qp_attr_init(const struct ibcm_id *id, struct ib_qp_attr *attr)
{
	attr->port_num = rdma_ah_get_port_num(&id->path.av);
	attr->pkey_index = id->path.pkey_index;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	if (id->responder_resources)
		attr->qp_access_flags |= IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |
					 compat_flush_access(id->cm.device);
	return IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PKEY_INDEX | IB_QP_PORT;
}

static int qp_attr_alternate(const struct ibcm_path *alternate, struct ib_qp_attr *attr)
{
	attr->alt_ah_attr = alternate->av;
	attr->alt_port_num = rdma_ah_get_port_num(&alternate->av);
	attr->alt_pkey_index = alternate->pkey_index;
	attr->alt_timeout = alternate->ack_timeout;
	return IB_QP_ALT_PATH;
}

static bool qp_has_alternate(const struct ibcm_id *id)
{
	return id->alternate && rdma_ah_get_dlid(&id->alternate->av);
}

/* Each side announces the PSN that it expects to receive first. */
static int qp_attr_rtr(const struct ibcm_id *id, struct ib_qp_attr *attr)
{
	int mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;

	attr->ah_attr = id->path.av;
	attr->path_mtu = id->mtu;
	attr->dest_qp_num = id->remote_qpn;
	attr->rq_psn = id->local_psn;
	if (id->qp_type == IB_QPT_RC || id->qp_type == IB_QPT_XRC_TGT) {
		attr->max_dest_rd_atomic = id->responder_resources;
		attr->min_rnr_timer = 0;
		mask |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
	}
	if (qp_has_alternate(id))
		mask |= qp_attr_alternate(id->alternate, attr);
	return mask;
}

static int qp_attr_rts(const struct ibcm_id *id, struct ib_qp_attr *attr)
{
	bool initiates = id->qp_type == IB_QPT_RC || id->qp_type == IB_QPT_XRC_INI;
	int mask = IB_QP_STATE | IB_QP_SQ_PSN;

	attr->sq_psn = id->remote_psn;
	if (initiates) {
		attr->retry_cnt = id->retry_count;
		attr->rnr_retry = id->rnr_retry_count;
		attr->max_rd_atomic = id->initiator_depth;
		mask |= IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
	}
	if (initiates || id->qp_type == IB_QPT_XRC_TGT) {
		attr->timeout = id->path.ack_timeout;
		mask |= IB_QP_TIMEOUT;
	}
	if (qp_has_alternate(id)) {
		attr->path_mig_state = IB_MIG_REARM;
		mask |= IB_QP_PATH_MIG_STATE;
	}
	return mask;
}

/* The caller gets no reference to the GID of a vector: the id holds one until it is destroyed. */
int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ib_qp_attr *qp_attr, int *qp_attr_mask)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);

	guard(ibcm_id)(id);
	if (!ibcm_state_has_qp_attr(cm_id->state, qp_attr->qp_state))
		return -EINVAL;

	if (qp_attr->qp_state == IB_QPS_INIT) {
		*qp_attr_mask = qp_attr_init(id, qp_attr);
	} else if (qp_attr->qp_state == IB_QPS_RTR) {
		*qp_attr_mask = qp_attr_rtr(id, qp_attr);
	} else if (cm_id->lap_state == IB_CM_LAP_UNINIT) {
		*qp_attr_mask = qp_attr_rts(id, qp_attr);
	} else if (id->alternate) {
		/* The QP is running already, and is only armed with its new alternate path. */
		qp_attr->path_mig_state = IB_MIG_REARM;
		*qp_attr_mask = qp_attr_alternate(id->alternate, qp_attr) | IB_QP_PATH_MIG_STATE;
	} else {
		return -EINVAL;
	}
	return 0;
}
EXPORT_SYMBOL(ib_cm_init_qp_attr);

/* Data has overtaken the RTU, which proves that the peer has our REP. */
static int notify_established(struct ibcm_id *id)
{
	const struct ibcm_rule *rule = ibcm_rule(IBCM_DO_ESTABLISH, id->cm.state);

	if (rule->verdict == IBCM_REFUSE)
		return id->cm.state == IB_CM_ESTABLISHED ? -EISCONN : -EINVAL;

	ibcm_id_apply(id, rule, NULL);
	return 0;
}

/* The QP has moved to the alternate path, and the id's messages follow it. */
static int notify_migrated(struct ibcm_id *id)
{
	struct ibcm_path *alternate = id->alternate;
	struct ibcm_peer *peer;

	if (id->cm.state != IB_CM_ESTABLISHED || !alternate ||
	    (id->cm.lap_state != IB_CM_LAP_UNINIT && id->cm.lap_state != IB_CM_LAP_IDLE))
		return -EINVAL;

	peer = ibcm_peer_find(id->dev, &alternate->av, IBCM_GFP_NOWAIT);
	if (IS_ERR(peer))
		return PTR_ERR(peer);

	id->alternate = NULL;
	ibcm_id_set_path(id, alternate, NULL, peer);
	kfree(alternate);
	id->cm.lap_state = IB_CM_LAP_IDLE;
	return 0;
}

int ib_cm_notify(struct ib_cm_id *cm_id, enum ib_event_type event)
{
	struct ibcm_id *id = ibcm_id_of(cm_id);

	if (event != IB_EVENT_COMM_EST && event != IB_EVENT_PATH_MIG)
		return -EINVAL;

	guard(ibcm_id)(id);
	if (READ_ONCE(id->dev->gone))
		return -ENODEV;
	return event == IB_EVENT_COMM_EST ? notify_established(id) : notify_migrated(id);
}
EXPORT_SYMBOL(ib_cm_notify);
