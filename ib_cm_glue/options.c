// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Applies and reads the options whose values live in the id's path or in ib_cm. */
#include "glue.h"
#include "wire.h"

/*
 * A driver makes the UDP source port from the low bits of the flow label, onto
 * which it folds the high bits by XOR. A label of 0 means none, so the port whose
 * low bits are 0 needs a label that folds to 0.
 */
#define WIRE_PORT_BITS	GENMASK(13, 0)
#define FOLDS_TO_ZERO	(BIT(14) | BIT(0))

/* Whether the id uses RoCE v2, the only protocol here that has a UDP source port. */
static bool options_over_udp(struct cma_endpoint *ep)
{
	const struct ib_gid_attr *gid = cma_link(ep)->sgid_attr;
	const struct sa_path_rec *path = ep->id.route.path_rec;

	if (path)
		return path->rec_type == SA_PATH_REC_TYPE_ROCE_V2;
	return gid && gid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
}

/* Records the UDP source port. With no flow label the driver picks one, and tells nobody. */
void ib_glue_note_wire_port(struct cma_endpoint *ep)
{
	const struct sa_path_rec *path = ep->id.route.path_rec;

	if (path && path->flow_label && options_over_udp(ep))
		WRITE_ONCE(ep->wire_port,
			   rdma_flow_label_to_udp_sport(be32_to_cpu(path->flow_label)));
}

void ib_glue_tune_path(struct cma_endpoint *ep)
{
	const struct cma_options *options = &ep->options;
	struct sa_path_rec *path = ep->id.route.path_rec;

	if (cma_given(options, SERVICE_LEVEL))
		path->sl = options->service_level;
	if (cma_given(options, PACKET_LIFETIME))
		path->packet_life_time = options->packet_lifetime;
	if (cma_given(options, WIRE_PORT) && options_over_udp(ep))
		path->flow_label = cpu_to_be32(options->wire_port & WIRE_PORT_BITS ?:
					       FOLDS_TO_ZERO);
	ib_glue_note_wire_port(ep);
}

static int options_read_tos(struct cma_endpoint *ep, u32 *value)
{
	const struct sa_path_rec *path = ep->id.route.path_rec;

	if (!rdma_protocol_roce(ep->id.device, ep->id.port_num))
		return -ENODATA;

	if (path)
		*value = path->traffic_class;
	else if (!cma_given(&ep->options, TOS))
		*value = READ_ONCE(ep->defaults->roce_tos);
	else
		return -ENODATA;
	return 0;
}

static int options_read_ack_timeout(struct cma_endpoint *ep, u32 *value)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTS };
	int mask;

	if (cma_given(&ep->options, ACK_TIMEOUT) || !ep->lower ||
	    ib_cm_init_qp_attr(ep->lower, &attr, &mask) || !(mask & IB_QP_TIMEOUT))
		return -ENODATA;

	*value = attr.timeout;
	return 0;
}

static int options_read_path(const struct sa_path_rec *path, enum hawser_option option,
			     u32 *value)
{
	if (!path)
		return -ENODATA;

	if (option == HAWSER_OPT_SERVICE_LEVEL)
		*value = path->sl;
	else if (option == HAWSER_OPT_PACKET_LIFETIME)
		*value = path->packet_life_time;
	else
		*value = max(opa_mtu_enum_to_int(path->mtu), 0);
	return 0;
}

int ib_glue_read_option(struct cma_endpoint *ep, enum hawser_option option, u32 *value)
{
	bool datagram = ib_glue_is_datagram(ep);

	switch (option) {
	case HAWSER_OPT_TOS:
		return options_read_tos(ep, value);
	case HAWSER_OPT_ACK_TIMEOUT:
		return options_read_ack_timeout(ep, value);
	case HAWSER_OPT_SERVICE_LEVEL:
	case HAWSER_OPT_PACKET_LIFETIME:
	case HAWSER_OPT_MTU:
		return options_read_path(ep->id.route.path_rec, option, value);
	case HAWSER_OPT_WIRE_PORT:
		if (!options_over_udp(ep))
			return -EOPNOTSUPP;
		*value = ep->wire_port;
		return *value ? 0 : -ENODATA;
	case HAWSER_OPT_KEEPALIVE_MS:
	case HAWSER_OPT_KEEPALIVE_PROBES:
		return ib_glue_keepalive_read(ep, option, value);
	case HAWSER_OPT_MAX_CONNECT_DATA:
		*value = datagram ? IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE : IB_CM_REQ_PRIVATE_DATA_SIZE;
		*value -= ib_glue_header_hidden_len(ep->id.ps, cma_src(ep)->family);
		return 0;
	case HAWSER_OPT_MAX_ACCEPT_DATA:
		*value = datagram ? IB_CM_SIDR_REP_PRIVATE_DATA_SIZE : IB_CM_REP_PRIVATE_DATA_SIZE;
		return 0;
	case HAWSER_OPT_MAX_REJECT_DATA:
		*value = datagram ? IB_CM_SIDR_REP_PRIVATE_DATA_SIZE : IB_CM_REJ_PRIVATE_DATA_SIZE;
		return 0;
	default:
		return -ENODATA;
	}
}
