// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ib_cm's messages, byte for byte. Offsets are those of IBTA volume 1, 12.6. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../../ib_cm/format.c"
#include "../../../ib_cm/parse.c"

#define BODY_SIZE (IB_MGMT_MAD_SIZE - IB_MGMT_MAD_HDR)

static const struct ibcm_envelope envelope = {
	.tid = cpu_to_be64(0x1122334455667788),
	.local_id = cpu_to_be32(0xa1a2a3a4),
	.remote_id = cpu_to_be32(0xb1b2b3b4),
};

static const struct ibcm_adapter adapter = { cpu_to_be64(0xc1c2c3c4c5c6c7c8), 15 };
static const struct ibcm_bytes hi = { "hi", 2 };

/* The cases run one at a time, and with KASAN a message does not fit on their stacks. */
static union ibcm_mad mad;

static void expect_message(struct kunit *test, u8 attribute, u8 modifier, const u8 *body)
{
	const u8 header[IB_MGMT_MAD_HDR] = {
		1, 7, 2, 3, [8] = 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0, attribute,
		[23] = modifier,
	};
	const u8 *got = (const u8 *)&mad;

	for (int at = 0; at < sizeof(mad); at++)
		KUNIT_EXPECT_EQ_MSG(test, got[at],
				    at < sizeof(header) ? header[at] : body[at - sizeof(header)],
				    "attribute %#x, byte %d of the body", attribute,
				    at - IB_MGMT_MAD_HDR);
}

static struct sa_path_rec some_path(u8 n)
{
	struct sa_path_rec path = {
		.sgid.raw = { 0xfe, [15] = n },
		.dgid.raw = { 0xfe, [15] = n + 1 },
		.flow_label = cpu_to_be32(0x12345),
		.traffic_class = 0x20,
		.pkey = cpu_to_be16(0x8001),
		.sl = 3,
		.mtu = IB_MTU_2048,
		.rate = 7,
		.packet_life_time = 16,
	};

	sa_path_set_slid(&path, 0x100 + n);
	sa_path_set_dlid(&path, 0x200 + n);
	return path;
}

static struct ib_cm_req_param some_req(struct sa_path_rec *primary, struct sa_path_rec *alternate)
{
	return (struct ib_cm_req_param){
		.primary_path = primary, .alternate_path = alternate,
		.service_id = cpu_to_be64(0x01061b58), .qp_num = 0x010203, .qp_type = IB_QPT_UC,
		.starting_psn = 0x040506, .private_data = "hi", .private_data_len = 2,
		.responder_resources = 4, .initiator_depth = 5, .remote_cm_response_timeout = 20,
		.local_cm_response_timeout = 19, .flow_control = 1, .retry_count = 6,
		.rnr_retry_count = 7, .max_cm_retries = 15, .srq = 1, .ece = { 0x0a0b0c, 9 },
	};
}

static void a_req_has_its_layout_and_reads_back_turned_round(struct kunit *test)
{
	static const u8 want[BODY_SIZE] = {
		0xa1, 0xa2, 0xa3, 0xa4, 0, 0x0a, 0x0b, 0x0c, [12] = 1, 6, 0x1b, 0x58,
		0xc1, 0xc2, 0xc3, 0xc4, 0xc5, 0xc6, 0xc7, 0xc8,
		[32] = 1, 2, 3, 4, [39] = 5, [43] = 20 << 3 | 1 << 1 | 1, 4, 5, 6, 19 << 3 | 6,
		0x80, 1, 4 << 4 | 7, 15 << 4 | 1 << 3,
		[52] = 1, 1, 2, 1, 0xfe, [71] = 1, 0xfe, [87] = 2, 0x12, 0x34, 0x50, 7, 0x20, 0,
		3 << 4 | 1 << 3, 17 << 3,
		[96] = 1, 5, 2, 5, 0xfe, [115] = 5, 0xfe, [131] = 6, 0x12, 0x34, 0x50, 7, 0x20, 0,
		3 << 4 | 1 << 3, 17 << 3, 'h', 'i',
	};
	struct sa_path_rec primary = some_path(1), alternate = some_path(5);
	struct ib_cm_req_param param = some_req(&primary, &alternate);
	struct ibcm_origin origin = { .slid = 0x333 };
	struct ib_cm_event event = {};

	memset(&mad, 0xee, sizeof(mad));
	ibcm_format_req(&mad, &envelope, &adapter, &param);
	expect_message(test, 0x10, 9, want);

	ibcm_parse_event(&mad, 0, &event);
	KUNIT_EXPECT_EQ(test, event.param.req_rcvd.qp_type, IB_QPT_UC);
	KUNIT_EXPECT_EQ(test, event.param.req_rcvd.responder_resources, 5);
	KUNIT_EXPECT_EQ(test, event.param.req_rcvd.initiator_depth, 4);
	KUNIT_EXPECT_EQ(test, (int)event.param.req_rcvd.local_cm_response_timeout, 20);
	KUNIT_EXPECT_EQ(test, (int)event.param.req_rcvd.remote_cm_response_timeout, 19);
	KUNIT_EXPECT_EQ(test, event.param.req_rcvd.ece.vendor_id, 0x0a0b0c);
	KUNIT_EXPECT_STREQ(test, (char *)event.private_data, "hi");

	ibcm_parse_primary_path(&mad, &origin, &primary);
	KUNIT_EXPECT_EQ(test, primary.sgid.raw[15], 2);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(primary.ib.slid), 0x201);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(primary.ib.dlid), 0x333);
	KUNIT_EXPECT_EQ(test, primary.packet_life_time, 16);
	KUNIT_ASSERT_TRUE(test, ibcm_parse_alternate_path(&mad, &origin, &primary, &alternate));
	KUNIT_EXPECT_EQ(test, alternate.dgid.raw[15], 5);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(alternate.ib.dlid), 0x105);
	KUNIT_EXPECT_EQ(test, alternate.mtu, IB_MTU_2048);
}

static void a_routed_req_takes_its_lids_from_the_packet(struct kunit *test)
{
	struct ibcm_origin origin = { .slid = 0x333, .path_bits = 2, .sl = 9, .has_grh = true };
	struct sa_path_rec primary = some_path(1), inbound = some_path(7), got;
	struct ib_cm_req_param param = some_req(&primary, NULL);

	primary.hop_limit = 2;
	ibcm_format_req(&mad, &envelope, &adapter, &param);
	KUNIT_EXPECT_EQ(test, IBA_GET(CM_REQ_PRIMARY_LOCAL_PORT_LID, &mad.req), 0xffff);
	ibcm_parse_primary_path(&mad, &origin, &got);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(got.ib.dlid), 0x333);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(got.ib.slid), 2);
	KUNIT_EXPECT_EQ(test, got.sl, 9);
	KUNIT_EXPECT_EQ(test, got.hop_limit, 255);
	KUNIT_EXPECT_FALSE(test, ibcm_parse_alternate_path(&mad, &origin, &got, &primary));

	param.primary_path_inbound = &inbound;
	ibcm_format_req(&mad, &envelope, &adapter, &param);
	KUNIT_EXPECT_EQ(test, IBA_GET(CM_REQ_PRIMARY_LOCAL_PORT_LID, &mad.req), 0x207);
}

static void wide_opa_lids_travel_in_the_gids(struct kunit *test)
{
	struct ibcm_origin origin = { .link = IBCM_LINK_OPA, .slid = 0x3456 };
	struct sa_path_rec primary = some_path(1), got;
	struct ib_cm_req_param param = some_req(&primary, NULL);

	primary.rec_type = SA_PATH_REC_TYPE_OPA;
	sa_path_set_slid(&primary, 0x123456);
	sa_path_set_dlid(&primary, 7);
	ibcm_format_req(&mad, &envelope, &adapter, &param);
	KUNIT_EXPECT_EQ(test, IBA_GET(CM_REQ_PRIMARY_REMOTE_PORT_LID, &mad.req), 0);
	ibcm_parse_primary_path(&mad, &origin, &got);
	KUNIT_EXPECT_EQ(test, got.rec_type, SA_PATH_REC_TYPE_OPA);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(got.opa.dlid), 0x123456);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(got.opa.slid), 7);
}

static void a_rep_has_its_layout_for_rc_and_for_xrc(struct kunit *test)
{
	static const u8 rc[BODY_SIZE] = {
		0xa1, 0xa2, 0xa3, 0xa4, 0xb1, 0xb2, 0xb3, 0xb4,
		[12] = 1, 2, 3, 0x0a, [19] = 0x0b, 4, 5, 6, 0x0c, 4, 5, 15 << 3 | 1 << 1 | 1,
		7 << 5,
		0xc1, 0xc2, 0xc3, 0xc4, 0xc5, 0xc6, 0xc7, 0xc8, 'h', 'i',
	};
	static const u8 xrc[BODY_SIZE] = {
		0xa1, 0xa2, 0xa3, 0xa4, 0xb1, 0xb2, 0xb3, 0xb4,
		[15] = 0x0a, 1, 2, 3, 0x0b, 4, 5, 6, 0x0c, 4, 0, 15 << 3 | 1 << 1,
		7 << 5 | 1 << 4,
		0xc1, 0xc2, 0xc3, 0xc4, 0xc5, 0xc6, 0xc7, 0xc8, 'h', 'i',
	};
	const struct ib_cm_rep_param param = {
		.qp_num = 0x010203, .starting_psn = 0x040506, .private_data = "hi",
		.private_data_len = 2, .responder_resources = 4, .initiator_depth = 5,
		.failover_accepted = 1, .flow_control = 1, .rnr_retry_count = 7,
		.ece = { 0x0a0b0c, 9 },
	};
	struct ib_cm_event event = {};

	ibcm_format_rep(&mad, &envelope, &adapter, IB_QPT_RC, &param);
	expect_message(test, 0x13, 9, rc);
	ibcm_format_rep(&mad, &envelope, &adapter, IB_QPT_XRC_TGT, &param);
	expect_message(test, 0x13, 9, xrc);

	ibcm_parse_event(&mad, IB_QPT_XRC_INI, &event);
	KUNIT_EXPECT_EQ(test, event.param.rep_rcvd.remote_qpn, 0x010203);
	KUNIT_EXPECT_EQ(test, event.param.rep_rcvd.initiator_depth, 4);
	KUNIT_EXPECT_EQ(test, event.param.rep_rcvd.ece.vendor_id, 0x0a0b0c);
}

static void the_short_messages_have_their_layouts(struct kunit *test)
{
	static const u8 plain[BODY_SIZE] = {
		0xa1, 0xa2, 0xa3, 0xa4, 0xb1, 0xb2, 0xb3, 0xb4,
		'h', 'i',
	};
	static const u8 mra[BODY_SIZE] = {
		0xa1, 0xa2, 0xa3, 0xa4, 0xb1, 0xb2, 0xb3, 0xb4,
		1 << 6, 24 << 3, 'h', 'i',
	};
	static const u8 dreq[BODY_SIZE] = {
		0xa1, 0xa2, 0xa3, 0xa4, 0xb1, 0xb2, 0xb3, 0xb4,
		1, 2, 3, 0, 'h', 'i',
	};
	static const u8 rej[BODY_SIZE] = {
		0xa1, 0xa2, 0xa3, 0xa4, 0xb1, 0xb2, 0xb3, 0xb4,
		2 << 6, 8 << 1, 0, 4,
		0xc1, 0xc2, 0xc3, 0xc4, 0xc5, 0xc6, 0xc7, 0xc8, [84] = 'h', 'i',
	};

	ibcm_format_rtu(&mad, &envelope, hi);
	expect_message(test, 0x14, 0, plain);
	ibcm_format_drep(&mad, &envelope, hi);
	expect_message(test, 0x16, 0, plain);
	ibcm_format_dreq(&mad, &envelope, 0x010203, hi);
	expect_message(test, 0x15, 0, dreq);
	/* The flag that delays an MRA is no part of it. */
	ibcm_format_mra(&mad, &envelope, IBCM_OF_REP, 0x80 | 24, hi);
	expect_message(test, 0x11, 0, mra);
	ibcm_format_rej(&mad, &envelope, IBCM_OF_OTHER, IB_CM_REJ_TIMEOUT,
			(struct ibcm_bytes){ &adapter.guid, 8 }, hi);
	expect_message(test, 0x12, 0, rej);
}

static void the_sidr_messages_have_their_layouts(struct kunit *test)
{
	static const u8 req[BODY_SIZE] = {
		0xa1, 0xa2, 0xa3, 0xa4, 0x80, 1, [15] = 7, 'h', 'i',
	};
	static const u8 rep[BODY_SIZE] = {
		0xb1, 0xb2, 0xb3, 0xb4, 4, 1, 0x0a, 0x0b, 1, 2, 3, 0x0c, [19] = 7, 9, 8, 7, 6, 'i',
		[96] = 'h', 'i',
	};
	struct sa_path_rec path = some_path(1);
	const struct ib_cm_sidr_req_param question = {
		.path = &path, .service_id = cpu_to_be64(7), .private_data = "hi",
		.private_data_len = 2,
	};
	const struct ib_cm_sidr_rep_param answer = {
		.qp_num = 0x010203, .qkey = 0x09080706, .status = IB_SIDR_REDIRECT, .info = "i",
		.info_length = 1, .private_data = "hi", .private_data_len = 2,
		.ece = { 0x0a0b0c, 9 },
	};

	ibcm_format_sidr_req(&mad, &envelope, &question);
	expect_message(test, 0x17, 0, req);
	ibcm_format_sidr_rep(&mad, &envelope, cpu_to_be64(7), &answer);
	expect_message(test, 0x18, 9, rep);
}

static void an_ack_timeout_covers_the_delay_and_the_round_trip(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, ibcm_ack_timeout(15, 16), 17);
	KUNIT_EXPECT_EQ(test, ibcm_ack_timeout(16, 16), 18);
	KUNIT_EXPECT_EQ(test, ibcm_ack_timeout(18, 16), 19);
	KUNIT_EXPECT_EQ(test, ibcm_ack_timeout(19, 16), 19);
	KUNIT_EXPECT_EQ(test, ibcm_ack_timeout(0, 255), 31);
	KUNIT_EXPECT_EQ(test, ibcm_order_to_ms(0), 1);
	KUNIT_EXPECT_EQ(test, ibcm_order_to_ms(20), 4096);
	KUNIT_EXPECT_EQ(test, ibcm_order_to_ms(63), BIT(23));
}

/* The 20 bytes in front of an IPv4 header are whatever the adapter left there. */
static void an_ipv4_origin_has_the_dscp_of_its_own_header(struct kunit *test)
{
	struct ib_wc wc = {
		.wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE,
		.network_hdr_type = RDMA_NETWORK_IPV4,
		.slid = 5,
	};
	union rdma_network_hdr header;
	struct ibcm_origin origin;

	memset(&header, 0xee, sizeof(header));
	header.roce4grh.tos = 0x68 | INET_ECN_CE;
	header.roce4grh.saddr = htonl(0x0a000001);
	KUNIT_ASSERT_TRUE(test, ibcm_parse_origin(IBCM_LINK_ROCE, &wc, &header.ibgrh, &origin));
	KUNIT_EXPECT_EQ(test, origin.traffic_class, 0x68);
	KUNIT_EXPECT_EQ(test, origin.flow_label, 0);
	KUNIT_EXPECT_EQ(test, origin.slid, 0);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(origin.sgid.global.interface_id), 0xffff0a000001);

	wc.wc_flags = 0;
	KUNIT_EXPECT_FALSE(test, ibcm_parse_origin(IBCM_LINK_ROCE, &wc, &header.ibgrh, &origin));
	KUNIT_EXPECT_TRUE(test, ibcm_parse_origin(IBCM_LINK_IB, &wc, &header.ibgrh, &origin));
	KUNIT_EXPECT_EQ(test, origin.slid, 5);
}

static void no_event_reaches_beyond_its_message(struct kunit *test)
{
	static const u8 private_sizes[IBCM_APR] = {
		[IBCM_REQ] = IB_CM_REQ_PRIVATE_DATA_SIZE,
		[IBCM_MRA] = IB_CM_MRA_PRIVATE_DATA_SIZE,
		[IBCM_REJ] = IB_CM_REJ_PRIVATE_DATA_SIZE,
		[IBCM_REP] = IB_CM_REP_PRIVATE_DATA_SIZE,
		[IBCM_RTU] = IB_CM_RTU_PRIVATE_DATA_SIZE,
		[IBCM_DREQ] = IB_CM_DREQ_PRIVATE_DATA_SIZE,
		[IBCM_DREP] = IB_CM_DREP_PRIVATE_DATA_SIZE,
		[IBCM_SIDR_REQ] = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
		[IBCM_SIDR_REP] = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE,
		[IBCM_LAP] = IB_CM_LAP_PRIVATE_DATA_SIZE,
	};
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int round = 0; round < 500; round++) {
		enum ibcm_kind kind = round % IBCM_APR;
		struct ib_cm_event event = {};

		prandom_bytes_state(&random, &mad, sizeof(mad));
		mad.hdr.attr_id = cpu_to_be16(IBCM_FIRST_ATTRIBUTE + kind);
		ibcm_parse_event(&mad, IB_QPT_RC, &event);
		KUNIT_ASSERT_PTR_EQ(test, event.private_data + private_sizes[kind],
				    (void *)(&mad + 1));
		if (kind == IBCM_REJ)
			KUNIT_ASSERT_LE(test, event.param.rej_rcvd.ari_length, 72);
		if (kind == IBCM_SIDR_REP)
			KUNIT_ASSERT_LE(test, event.param.sidr_rep_rcvd.info_len, 72);
	}

	mad.hdr.attr_id = cpu_to_be16(IBCM_FIRST_ATTRIBUTE - 1);
	KUNIT_EXPECT_EQ(test, ibcm_kind_of(&mad), IBCM_KINDS);
}

static struct kunit_case wire_cases[] = {
	KUNIT_CASE(a_req_has_its_layout_and_reads_back_turned_round),
	KUNIT_CASE(a_routed_req_takes_its_lids_from_the_packet),
	KUNIT_CASE(wide_opa_lids_travel_in_the_gids),
	KUNIT_CASE(a_rep_has_its_layout_for_rc_and_for_xrc),
	KUNIT_CASE(the_short_messages_have_their_layouts),
	KUNIT_CASE(the_sidr_messages_have_their_layouts),
	KUNIT_CASE(an_ack_timeout_covers_the_delay_and_the_round_trip),
	KUNIT_CASE(an_ipv4_origin_has_the_dscp_of_its_own_header),
	KUNIT_CASE(no_event_reaches_beyond_its_message),
	{}
};

static struct kunit_suite wire_suite = {
	.name = "ib_cm-wire",
	.test_cases = wire_cases,
};

kunit_test_suite(wire_suite);
