/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The messages of IBTA volume 1, chapter 12. format.c writes them and parse.c
 * reads them; neither takes a lock or sees an id or a device.
 */
#ifndef IBCM_WIRE_H
#define IBCM_WIRE_H

#include <rdma/ib_cm.h>
#include <rdma/ibta_vol1_c12.h>

#define IBCM_CLASS_VERSION	2
#define IBCM_FIRST_ATTRIBUTE	0x10
#define IBCM_GSI_QPN		1
#define IBCM_24_BITS		0xffffff
#define IBCM_PERMISSIVE_LID	0xffff
#define IBCM_NO_VLAN		0xffff

/* The communication ID that no connection has. */
#define IBCM_NOBODY		cpu_to_be32(U32_MAX)

/* A REQ's alternate path is laid out as its primary one, this many bytes further on. */
#define IBCM_ALTERNATE_OFFSET	44

/* In the order of their attribute IDs. */
enum ibcm_kind {
	IBCM_REQ,
	IBCM_MRA,
	IBCM_REJ,
	IBCM_REP,
	IBCM_RTU,
	IBCM_DREQ,
	IBCM_DREP,
	IBCM_SIDR_REQ,
	IBCM_SIDR_REP,
	IBCM_LAP,
	IBCM_APR,
	IBCM_KINDS
};

/* Which message an MRA or a REJ answers. */
enum ibcm_subject {
	IBCM_OF_REQ,
	IBCM_OF_REP,
	IBCM_OF_OTHER,
};

/* A REQ's transport service type. XRC also has an extended type. */
enum ibcm_transport {
	IBCM_TRANSPORT_RC,
	IBCM_TRANSPORT_UC,
	IBCM_TRANSPORT_RD,
	IBCM_TRANSPORT_EXTENDED,
};

#define IBCM_EXTENDED_XRC 1

union ibcm_mad {
	struct {
		struct ib_mad_hdr hdr;
		__be32 sender_id;	/* in a SIDR_REP, the receiver's */
		__be32 receiver_id;	/* not in a REQ, SIDR_REQ or SIDR_REP */
	};
	struct cm_req_msg req;
	struct cm_mra_msg mra;
	struct cm_rej_msg rej;
	struct cm_rep_msg rep;
	struct cm_rtu_msg rtu;
	struct cm_dreq_msg dreq;
	struct cm_drep_msg drep;
	struct cm_sidr_req_msg sidr_req;
	struct cm_sidr_rep_msg sidr_rep;
	struct cm_lap_msg lap;
};

static_assert(sizeof(union ibcm_mad) == IB_MGMT_MAD_SIZE);

/* The transaction and the two communication IDs, as the sender of a message sees them. */
struct ibcm_envelope {
	__be64 tid;
	__be32 local_id;
	__be32 remote_id;
};

/* What a REQ and a REP say of the sender's adapter. */
struct ibcm_adapter {
	__be64 guid;
	u8 ack_delay;
};

/* A consumer's private data or additional information. */
struct ibcm_bytes {
	const void *data;
	u8 len;
};

enum ibcm_link {
	IBCM_LINK_IB,
	IBCM_LINK_OPA,
	IBCM_LINK_ROCE,
};

/**
 * struct ibcm_origin - what the packet, as opposed to its message, says
 * @sgid: the sender's GID, or zero without @has_grh
 * @dgid: the GID that it was sent to, likewise
 * @link: the link layer of the receiving RDMA port
 * @gid_type: the type of @dgid, which on RoCE gives the version
 * @slid: the sender's LID, or the last router's; 0 on RoCE
 * @qpn: the sender's QP
 * @flow_label: from the GRH or the IPv6 header
 * @pkey_index: of the partition that it travelled in
 * @vlan: its VLAN, or IBCM_NO_VLAN
 * @sl: its service level
 * @path_bits: the low bits of the LID that it was sent to
 * @traffic_class: from the GRH or the IP header, without the ECN bits on RoCE v2
 * @has_grh: whether it had a GRH or an IP header
 */
struct ibcm_origin {
	union ib_gid sgid;
	union ib_gid dgid;
	enum ibcm_link link;
	enum ib_gid_type gid_type;
	u32 slid;
	u32 qpn;
	u32 flow_label;
	u16 pkey_index;
	u16 vlan;
	u8 sl;
	u8 path_bits;
	u8 traffic_class;
	bool has_grh;
};

/* IBCM_KINDS for an attribute that is unknown. */
static inline enum ibcm_kind ibcm_kind_of(const union ibcm_mad *mad)
{
	unsigned int kind = be16_to_cpu(mad->hdr.attr_id) - IBCM_FIRST_ATTRIBUTE;

	return min_t(unsigned int, kind, IBCM_KINDS);
}

static inline bool ibcm_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return a->global.subnet_prefix == b->global.subnet_prefix &&
	       a->global.interface_id == b->global.interface_id;
}

/* A time on the wire is 4.096 us shifted left by a field of five bits. */
#define IBCM_LONGEST_ORDER	31
#define IBCM_ORDER_OF_MS	8

static inline u32 ibcm_order_to_ms(u8 order)
{
	return BIT(clamp_t(u8, order, IBCM_ORDER_OF_MS, IBCM_LONGEST_ORDER) - IBCM_ORDER_OF_MS);
}

/* format.c */
u8 ibcm_ack_timeout(u8 ack_delay, u8 packet_life_time);
void ibcm_format_req(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     const struct ibcm_adapter *adapter, const struct ib_cm_req_param *param);
void ibcm_format_rep(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     const struct ibcm_adapter *adapter, enum ib_qp_type qp_type,
		     const struct ib_cm_rep_param *param);
void ibcm_format_mra(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     enum ibcm_subject subject, u8 service_timeout, struct ibcm_bytes private);
void ibcm_format_rej(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     enum ibcm_subject subject, enum ib_cm_rej_reason reason,
		     struct ibcm_bytes ari, struct ibcm_bytes private);
void ibcm_format_rtu(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		     struct ibcm_bytes private);
void ibcm_format_dreq(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		      u32 remote_qpn, struct ibcm_bytes private);
void ibcm_format_drep(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
		      struct ibcm_bytes private);
void ibcm_format_sidr_req(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
			  const struct ib_cm_sidr_req_param *param);
void ibcm_format_sidr_rep(union ibcm_mad *mad, const struct ibcm_envelope *envelope,
			  __be64 service_id, const struct ib_cm_sidr_rep_param *param);

/* parse.c */
const char *ibcm_kind_name(enum ibcm_kind kind);
bool ibcm_parse_origin(enum ibcm_link link, const struct ib_wc *wc, const struct ib_grh *grh,
		       struct ibcm_origin *origin);
struct ibcm_envelope ibcm_parse_return_envelope(const union ibcm_mad *mad);
enum ib_qp_type ibcm_parse_qp_type(const union ibcm_mad *mad);
u32 ibcm_parse_rep_qpn(const union ibcm_mad *mad, enum ib_qp_type qp_type);
void ibcm_parse_primary_path(union ibcm_mad *mad, const struct ibcm_origin *origin,
			     struct sa_path_rec *path);
bool ibcm_parse_alternate_path(union ibcm_mad *mad, const struct ibcm_origin *origin,
			       const struct sa_path_rec *primary, struct sa_path_rec *path);
void ibcm_parse_lap_path(union ibcm_mad *mad, enum ibcm_link link, __be16 pkey, u8 mtu,
			 struct sa_path_rec *path);
void ibcm_parse_event(union ibcm_mad *mad, enum ib_qp_type qp_type, struct ib_cm_event *event);

#endif /* IBCM_WIRE_H */
