// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Request headers and multicast GIDs, byte for byte. */
#include <kunit/test.h>
#include <linux/prandom.h>
#include <rdma/ib_cm.h>

#include "../../../ib_cm_glue/wire.c"
#include "parse.h"

#define ROOM IB_CM_REQ_PRIVATE_DATA_SIZE

static int build(enum rdma_ucm_port_space ps, const char *from, const char *to,
		 const void *payload, u8 len, u8 *data)
{
	struct rdma_conn_param param = { .private_data = payload, .private_data_len = len };
	union saddr src = parse(from, 0x1234), dst = parse(to, 7);

	memset(data, 0xee, ROOM);
	return ib_glue_header_build(ps, &src, &dst, &param, data, ROOM);
}

static void ip_header_has_its_layout(struct kunit *test)
{
	static const u8 want[ROOM] = {
		0, 0x40, 0x12, 0x34, [16] = 10, 0, 0, 1, [32] = 10, 0, 0, 2, 'h', 'i',
	};
	u8 data[ROOM];

	KUNIT_EXPECT_EQ(test, build(RDMA_PS_TCP, "10.0.0.1", "10.0.0.2", "hi", 2, data), 38);
	KUNIT_EXPECT_MEMEQ(test, data, want, ROOM);
}

static void hello_is_filled_in_place(struct kunit *test)
{
	static const u8 hello[66] = { [0] = 0xaa, [17] = 0xf1, [31] = 0xbb, [65] = 0xcc };
	static const u8 want[ROOM] = {
		[0] = 0xaa, [16] = 0x22, 0x61, [28] = 0x12, 0x34, 0, 0xbb,
		[32] = 0xfd, [47] = 1, 0xfd, [63] = 2, 0, 0xcc,
	};
	u8 data[ROOM];

	KUNIT_EXPECT_EQ(test, build(RDMA_PS_SDP, "fd00::1", "fd00::2", hello, 66, data), 66);
	KUNIT_EXPECT_MEMEQ(test, data, want, ROOM);
}

static void lengths_stop_at_their_limits(struct kunit *test)
{
	static const u8 payload[U8_MAX] = { 0xff };
	u8 data[ROOM];

	for (int len = 0; len <= U8_MAX; len++) {
		KUNIT_EXPECT_EQ(test, build(RDMA_PS_TCP, "::1", "::1", payload, len, data),
				len <= 56 ? len + 36 : -EINVAL);
		KUNIT_EXPECT_EQ(test, build(RDMA_PS_SDP, "::1", "::1", payload, len, data),
				len >= 64 && len <= 92 ? len : -EINVAL);
		KUNIT_EXPECT_EQ(test, build(RDMA_PS_IB, "ib ::1", "ib ::1", payload, len, data),
				len <= 92 ? len : -EINVAL);
		if (len <= 92)
			KUNIT_EXPECT_EQ(test, data[0], 0);
	}
}

static void only_known_versions_pass(struct kunit *test)
{
	union saddr peer, target;

	for (int version = 0; version <= U8_MAX; version++) {
		u8 ip[ROOM] = { version, 0x40 }, hello[ROOM] = { [16] = version, 0x40 };

		KUNIT_EXPECT_EQ(test, !ib_glue_header_parse(0x01060007, ip, &peer, &target),
				!version);
		KUNIT_EXPECT_EQ(test, !ib_glue_header_parse(0x00010007, hello, &peer, &target),
				version >= 0x20 && version < 0x30);
		KUNIT_EXPECT_EQ(test, ib_glue_header_reply_ok(RDMA_PS_SDP, hello),
				version >= 0x20 && version < 0x30);
		KUNIT_EXPECT_TRUE(test, ib_glue_header_reply_ok(RDMA_PS_TCP, ip));
	}
}

static void other_ip_versions_name_no_address(struct kunit *test)
{
	union saddr peer, target;

	for (int byte = 0; byte <= U8_MAX; byte++) {
		int family = byte >> 4 == 4 ? AF_INET : byte >> 4 == 6 ? AF_INET6 : AF_IB;
		u8 data[ROOM] = { 0, byte };

		KUNIT_ASSERT_EQ(test, ib_glue_header_parse(0x01060007, data, &peer, &target), 0);
		KUNIT_EXPECT_EQ(test, peer.family, family);
		KUNIT_EXPECT_EQ(test, target.family, family);
	}
}

static union saddr random_addr(struct rnd_state *rng, bool ipv6)
{
	union saddr addr = parse(ipv6 ? "::" : "0.0.0.0", prandom_u32_state(rng));

	if (ipv6)
		prandom_bytes_state(rng, &addr.in6.sin6_addr, sizeof(addr.in6.sin6_addr));
	else
		prandom_bytes_state(rng, &addr.in.sin_addr, sizeof(addr.in.sin_addr));
	return addr;
}

static void random_requests_come_back_whole(struct kunit *test)
{
	struct rnd_state rng;

	prandom_seed_state(&rng, 1);
	for (int round = 0; round < 400; round++) {
		enum rdma_ucm_port_space ps = round & 2 ? RDMA_PS_SDP : RDMA_PS_TCP;
		union saddr src = random_addr(&rng, round & 1), peer;
		union saddr dst = random_addr(&rng, round & 1), target;
		u8 payload[ROOM], data[ROOM];
		struct rdma_conn_param param = {
			.private_data = payload,
			.private_data_len = ROOM - ib_glue_header_hidden_len(ps, src.family),
		};

		prandom_bytes_state(&rng, payload, ROOM);
		payload[16] = 0x21;
		KUNIT_ASSERT_EQ(test, ib_glue_header_build(ps, &src, &dst, &param, data, ROOM),
				ROOM);
		KUNIT_ASSERT_EQ(test, ib_glue_header_parse(ps << 16 | saddr_port(&dst), data, &peer,
							   &target), 0);
		KUNIT_ASSERT_MEMEQ(test, &peer, &src, rdma_addr_size(&src.sa));
		KUNIT_ASSERT_MEMEQ(test, &target, &dst, rdma_addr_size(&dst.sa));
		KUNIT_ASSERT_EQ(test, data[ROOM - 1], payload[param.private_data_len - 1]);
	}
}

static void expect_gid(struct kunit *test, const union ib_gid *gid, const char *text)
{
	union saddr want = parse(text, 0);

	KUNIT_EXPECT_MEMEQ_MSG(test, gid, &want.in6.sin6_addr, sizeof(*gid), "%s", text);
}

static void ib_groups_have_their_gids(struct kunit *test)
{
	static const u8 broadcast[INFINIBAND_ALEN] = {
		0, 0xff, 0xff, 0xff, 0xff, 0x12, 0x40, 0x1b, 0x80, 0x01,
		[16] = 0xff, 0xff, 0xff, 0xff,
	};
	static const struct {
		enum rdma_ucm_port_space ps;
		const char *group, *mgid;
	} rows[] = {
		{ RDMA_PS_IPOIB, "239.1.2.3", "ff12:401b:8001::f01:203" },
		{ RDMA_PS_UDP, "239.1.2.3", "ff12:4001:8001::f01:203" },
		{ RDMA_PS_IPOIB, "ff05::1:3", "ff12:601b:8001::1:3" },
		{ RDMA_PS_UDP, "ff05::1:3", "ff12:6001:8001::1:3" },
		{ RDMA_PS_UDP, "ff15:a01b::9", "ff15:a01b::9" },
		{ RDMA_PS_UDP, "ib ff12::9", "ff12::9" },
		{ RDMA_PS_UDP, "0.0.0.0", "::" },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		union saddr group = parse(rows[i].group, 0);
		union ib_gid mgid = ib_glue_mgid_for_ib(&group, rows[i].ps, broadcast);

		expect_gid(test, &mgid, rows[i].mgid);
	}
}

static void roce_groups_have_their_gids(struct kunit *test)
{
	static const struct {
		enum ib_gid_type mode;
		const char *group, *mgid;
		int err;
	} rows[] = {
		{ IB_GID_TYPE_ROCE, "239.1.2.3", "ff0e::ffff:239.1.2.3" },
		{ IB_GID_TYPE_ROCE, "ff05::1:3", "ff05::1:3" },
		{ IB_GID_TYPE_ROCE_UDP_ENCAP, "239.1.2.3", "::ffff:239.1.2.3" },
		{ IB_GID_TYPE_ROCE_UDP_ENCAP, "ff05::1:3", .err = -EOPNOTSUPP },
		{ IB_GID_TYPE_ROCE_UDP_ENCAP, "0.0.0.0", .err = -EINVAL },
		{ IB_GID_TYPE_ROCE_UDP_ENCAP, "10.0.0.1", .err = -EINVAL },
		{ IB_GID_TYPE_ROCE, "fd00::1", .err = -EINVAL },
		{ IB_GID_TYPE_ROCE, "ib ff12::9", .err = -EINVAL },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		union saddr group = parse(rows[i].group, 0);
		union ib_gid mgid = {};

		KUNIT_EXPECT_EQ(test, ib_glue_mgid_for_roce(&group, rows[i].mode, &mgid),
				rows[i].err);
		if (!rows[i].err)
			expect_gid(test, &mgid, rows[i].mgid);
	}
}

static struct kunit_case wire_cases[] = {
	KUNIT_CASE(ip_header_has_its_layout),
	KUNIT_CASE(hello_is_filled_in_place),
	KUNIT_CASE(lengths_stop_at_their_limits),
	KUNIT_CASE(only_known_versions_pass),
	KUNIT_CASE(other_ip_versions_name_no_address),
	KUNIT_CASE(random_requests_come_back_whole),
	KUNIT_CASE(ib_groups_have_their_gids),
	KUNIT_CASE(roce_groups_have_their_gids),
	{}
};

static struct kunit_suite wire_suite = {
	.name = "ib-glue-wire",
	.test_cases = wire_cases,
};

kunit_test_suite(wire_suite);
