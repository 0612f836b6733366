// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Port clashes, the choice of a listener, and port spaces. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../../cma/tables/claim.c"
#include "parse.h"

#define REUSE BIT(0)
#define AFONLY BIT(1)

static const char *const hosts[] = {
	"0.0.0.0", "127.0.0.1", "10.0.0.1", "10.0.0.2", "::", "::1", "fd00::1",
	"::ffff:10.0.0.1", "fe80::1%1", "fe80::1%2", "ib ::", "ib ::1", "ib fd00::1", "ib fd00::2",
};

static struct cma_claim claim_to(const char *host, int flags, const char *peer,
				 u16 peer_port)
{
	struct cma_options options = { .reuseaddr = flags & REUSE, .afonly = flags & AFONLY };
	union saddr src = parse(host, 1), dst = parse(peer, peer_port);
	struct cma_claim claim;

	cma_claim_init(&claim, &src, &dst, NULL, &options);
	return claim;
}

static bool takes(const struct cma_claim *listener, const struct ib_device *device,
		  const union saddr *target, int ifindex)
{
	struct cma_request request = {
		.device = (struct ib_device *)device,
		.target = *target,
		.link.bound_dev_if = ifindex,
		.is_local = true,
		.has_gids = true,
	};

	return !cma_claim_refusal(listener, &request);
}

static struct cma_claim claim_of(const char *host, int flags)
{
	return claim_to(host, flags, "::", 0);
}

static void clashes_have_their_errno(struct kunit *test)
{
	static const struct {
		const char *a, *b;
		int a_flags, b_flags, err;
	} rows[] = {
		{ "10.0.0.1", "10.0.0.1", 0, 0, -EADDRINUSE },
		{ "10.0.0.1", "10.0.0.1", REUSE, 0, -EADDRINUSE },
		{ "10.0.0.1", "10.0.0.1", REUSE, REUSE, 0 },
		{ "10.0.0.1", "10.0.0.2", 0, 0, 0 },
		{ "0.0.0.0", "10.0.0.1", 0, 0, -EADDRNOTAVAIL },
		{ "127.0.0.1", "10.0.0.1", 0, 0, -EADDRNOTAVAIL },
		{ "::", "10.0.0.1", 0, AFONLY, -EADDRNOTAVAIL },
		{ "::", "0.0.0.0", AFONLY, AFONLY, 0 },
		{ "::", "::1", AFONLY, AFONLY, -EADDRNOTAVAIL },
		{ "fe80::1%1", "fe80::1%1", 0, 0, -EADDRINUSE },
		{ "fe80::1%1", "fe80::1%2", 0, 0, 0 },
		{ "fd00::1%1", "fd00::1%2", 0, 0, -EADDRINUSE },
		{ "ib fd00::1", "fd00::1", 0, 0, 0 },
		{ "ib ::", "10.0.0.1", 0, AFONLY, -EADDRNOTAVAIL },
		{ "ib ::", "10.0.0.1", AFONLY, AFONLY, -EADDRNOTAVAIL },
		{ "ib fd00::1", "::", AFONLY, AFONLY, -EADDRNOTAVAIL },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct cma_claim a = claim_of(rows[i].a, rows[i].a_flags);
		struct cma_claim b = claim_of(rows[i].b, rows[i].b_flags);

		KUNIT_EXPECT_EQ_MSG(test, cma_claim_clash(&a, &b), rows[i].err, "row %d", i);
		KUNIT_EXPECT_EQ_MSG(test, cma_claim_clash(&b, &a), rows[i].err, "row %d", i);
	}
}

/* For a request to @target, which arrives on the GID of that address or else on fd00::1. */
static enum cma_fit fit(const struct cma_claim *listener, const union saddr *target)
{
	union saddr gid = target->family == AF_IB ? *target : parse("ib fd00::1", 0);
	struct sa_path_rec path = {};
	struct cma_request request = {
		.target = *target,
		.link.bound_dev_if = saddr_scope(target) ?: 1,
		.is_local = true,
		.has_gids = true,
		.path = &path,
	};

	memcpy(&path.sgid, &gid.ib.sib_addr, sizeof(path.sgid));
	return cma_claim_fit(listener, &request);
}

static void listeners_that_coexist_never_tie_for_a_request(struct kunit *test)
{
	const int kinds = 2 * ARRAY_SIZE(hosts);
	int taken = 0;

	for (int pair = 0; pair < kinds * kinds; pair++) {
		int i = pair / kinds, j = pair % kinds;
		struct cma_claim a = claim_of(hosts[i / 2], i % 2 * AFONLY);
		struct cma_claim b = claim_of(hosts[j / 2], j % 2 * AFONLY);

		if (cma_claim_clash(&a, &b))
			continue;

		for (int k = 0; k < ARRAY_SIZE(hosts); k++) {
			union saddr target = parse(hosts[k], 1);
			bool right = !fit(&a, &target) || !fit(&b, &target);

			/* No request arrives on the GID of a wildcard. */
			if (target.family == AF_IB && saddr_is_zero_or_loopback(&target))
				continue;
			/* Only a listener on one GID may fit too, and never ahead of an IP one. */
			if (!right && b.family == AF_IB && !b.wildcard)
				right = a.family == AF_IB ? fit(&a, &target) != fit(&b, &target) :
							    fit(&a, &target) > fit(&b, &target);
			else if (!right)
				right = a.family == AF_IB && !a.wildcard;

			KUNIT_EXPECT_TRUE_MSG(test, right, "%s and %s for %s",
					      hosts[i / 2], hosts[j / 2], hosts[k]);
			taken += !!fit(&a, &target);
		}
	}
	KUNIT_EXPECT_GT(test, taken, 0);
}

static void an_af_ib_listener_needs_gids_and_its_rdma_port(struct kunit *test)
{
	struct cma_claim any = claim_of("ib ::", 0), one = claim_of("ib fd00::1", 0);
	struct cma_request request = {
		.device = (void *)test, .port = 1, .target = parse("10.0.0.1", 1),
	};

	one.device = request.device;
	one.rdma_port = 1;
	KUNIT_EXPECT_EQ(test, cma_claim_fit(&any, &request), CMA_FIT_NONE);
	request.has_gids = true;
	KUNIT_EXPECT_EQ(test, cma_claim_fit(&one, &request), CMA_FIT_AF_IB);
	request.port = 2;
	KUNIT_EXPECT_EQ(test, cma_claim_fit(&one, &request), CMA_FIT_NONE);
	KUNIT_EXPECT_EQ(test, cma_claim_fit(&any, &request), CMA_FIT_AF_IB);
}

static struct cma_claim random_claim(struct rnd_state *random)
{
	u32 bits = prandom_u32_state(random);
	struct cma_claim claim = claim_to(hosts[(bits >> 16) % ARRAY_SIZE(hosts)], bits & 3, "::",
					  bits >> 8 & 0xff);

	claim.reuseport = !!(bits & BIT(2));
	claim.uid = KUIDT_INIT(bits >> 3 & 1);
	claim.ifindex = bits >> 4 & 1 ? 3 + (bits >> 5 & 1) : 0;
	claim.vrf = claim.ifindex == 3 && bits & BIT(6) ? 4 : 0;
	return claim;
}

/* The port table tests only one claim of each class. */
static void claims_of_one_class_clash_alike(struct kunit *test)
{
	struct rnd_state random;
	int classmates = 0;

	prandom_seed_state(&random, 1);
	for (int round = 0; round < 20000; round++) {
		struct cma_claim a = random_claim(&random), b = random_claim(&random);

		if (!cma_claim_same_class(&a, &b))
			continue;
		classmates++;
		for (int i = 0; i < 200; i++) {
			struct cma_claim other = random_claim(&random);

			KUNIT_ASSERT_EQ(test, cma_claim_clash(&other, &a),
					cma_claim_clash(&other, &b));
		}
	}
	KUNIT_EXPECT_GT(test, classmates, 10);
}

static void requests_find_their_listener(struct kunit *test)
{
	static const struct {
		const char *listener, *target;
		int flags, ifindex;
		bool takes;
	} rows[] = {
		{ "10.0.0.1", "10.0.0.1", 0, 1, true },
		{ "10.0.0.1", "10.0.0.2", 0, 1, false },
		{ "10.0.0.1", "::ffff:10.0.0.1", 0, 1, false },
		{ "0.0.0.0", "fd00::1", AFONLY, 1, false },
		{ "::", "10.0.0.1", 0, 1, true },
		{ "::", "10.0.0.1", AFONLY, 1, false },
		{ "fe80::1%2", "fe80::1", 0, 2, true },
		{ "fe80::1%2", "fe80::1", 0, 1, false },
		{ "::", "ib ::", 0, 0, false },
		{ "ib fe80::1", "ib ::", 0, 0, true },
		{ "ib ::", "10.0.0.1", 0, 1, true },
	};
	struct ib_device *here = (void *)&rows[0], *there = (void *)&rows[1];

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct cma_claim claim = claim_of(rows[i].listener, rows[i].flags);
		union saddr target = parse(rows[i].target, 1);

		claim.device = here;
		KUNIT_EXPECT_EQ_MSG(test, takes(&claim, here, &target, rows[i].ifindex),
				    rows[i].takes, "row %d", i);
		KUNIT_EXPECT_FALSE(test, takes(&claim, there, &target, rows[i].ifindex));
	}
}

static void ports_are_shared_only_by_sure_differences(struct kunit *test)
{
	static const struct {
		const char *host, *peer;
		u16 peer_port;
		bool shares;
	} rows[] = {
		{ "10.0.0.1", "10.0.0.9", 80, false },
		{ "10.0.0.1", "10.0.0.9", 81, true },
		{ "10.0.0.2", "10.0.0.9", 80, true },
		{ "10.0.0.1", "10.0.0.8", 80, true },
		{ "0.0.0.0", "10.0.0.9", 80, false },
		{ "10.0.0.1", "0.0.0.0", 0, false },
		{ "0.0.0.0", "0.0.0.0", 0, false },
	};
	struct cma_claim holder = claim_to("10.0.0.1", 0, "10.0.0.9", 80);

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct cma_claim claim = claim_to(rows[i].host, 0, rows[i].peer,
						  rows[i].peer_port);

		KUNIT_EXPECT_EQ_MSG(test, cma_claim_may_share(&claim, &holder), rows[i].shares,
				    "row %d", i);
		KUNIT_EXPECT_EQ_MSG(test, cma_claim_may_share(&holder, &claim), rows[i].shares,
				    "row %d", i);
	}
}

static void masked_service_ids_are_completed(struct kunit *test)
{
	static const struct {
		enum rdma_ucm_port_space ps;
		u64 sid, mask, completed;
	} rows[] = {
		{ RDMA_PS_IB, 0, 0, 0x013f0000 },
		{ RDMA_PS_IB, 0x01060007, U64_MAX, 0x01060007 },
		{ RDMA_PS_IB, 0x01110007, RDMA_IB_IP_PS_MASK, 0x01110000 },
		{ RDMA_PS_TCP, 0x00000007, 0xffff, 0x01060007 },
		{ RDMA_PS_TCP, 0x013f0007, U64_MAX, 0 },
		{ RDMA_PS_IB, 0x00010007, U64_MAX, 0 },
		{ RDMA_PS_SDP, 0x00010007, U64_MAX, 0 },
		{ RDMA_PS_IB, 0x101060007, U64_MAX, 0 },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		union saddr addr = parse("ib ::", 0);
		const struct cma_port_space *space;

		addr.ib.sib_sid = cpu_to_be64(rows[i].sid);
		addr.ib.sib_sid_mask = cpu_to_be64(rows[i].mask);
		space = cma_port_space_select(rows[i].ps, &addr);
		KUNIT_EXPECT_EQ_MSG(test, space ? cma_port_space_service(0, &addr) : 0,
				    rows[i].completed, "row %d", i);
		if (space)
			KUNIT_EXPECT_PTR_EQ(test, space,
					    cma_port_space_of_service(rows[i].completed));
	}
}

static void groups_are_of_equals(struct kunit *test)
{
	struct cma_claim a = claim_of("10.0.0.1", 0), b;

	a.reuseport = true;
	b = a;
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&a, &b), 0);
	b.uid = KUIDT_INIT(1000);
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&a, &b), -EADDRINUSE);
	b = a;
	b.qp_type = IB_QPT_UD;
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&a, &b), -EADDRINUSE);
	b = claim_of("10.0.0.1", 0);
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&a, &b), -EADDRINUSE);
	b = claim_of("0.0.0.0", 0);
	b.reuseport = true;
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&a, &b), -EADDRNOTAVAIL);
}

static void a_vrf_keeps_its_interfaces_from_others(struct kunit *test)
{
	struct cma_claim vrf = claim_of("0.0.0.0", 0), slave = vrf;

	vrf.ifindex = 4;
	slave.ifindex = 3;
	slave.vrf = 4;
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&vrf, &slave), 0);
	slave.uid = KUIDT_INIT(1000);
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&vrf, &slave), -EADDRNOTAVAIL);
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&slave, &vrf), -EADDRNOTAVAIL);
	slave.vrf = 5;
	KUNIT_EXPECT_EQ(test, cma_claim_clash(&vrf, &slave), 0);
}

static void refusals_name_their_cause(struct kunit *test)
{
	struct cma_claim any = claim_of("0.0.0.0", 0), local = claim_of("127.0.0.1", 0);
	struct cma_claim other = claim_of("10.0.0.2", 0);
	struct cma_request request = { .link.bound_dev_if = 3, .vrf = 4 };

	saddr_init(&request.target, AF_INET, &other.host, 80);
	KUNIT_EXPECT_EQ(test, cma_claim_refusal(&local, &request), HAWSER_REASON_PEER_NOT_LOCAL);

	for (any.ifindex = 0; any.ifindex < 6; any.ifindex++) {
		bool covered = !any.ifindex || any.ifindex == 3 || any.ifindex == 4;

		KUNIT_EXPECT_EQ(test, cma_claim_refusal(&any, &request), covered ?
				HAWSER_REASON_NONE : HAWSER_REASON_LISTENER_ON_OTHER_INTERFACE);
	}

	saddr_set_loopback(&request.target);
	KUNIT_EXPECT_EQ(test, cma_claim_refusal(&other, &request),
			HAWSER_REASON_LISTENER_ON_OTHER_ADDRESS);
}

static struct kunit_case claim_cases[] = {
	KUNIT_CASE(groups_are_of_equals),
	KUNIT_CASE(a_vrf_keeps_its_interfaces_from_others),
	KUNIT_CASE(refusals_name_their_cause),
	KUNIT_CASE(clashes_have_their_errno),
	KUNIT_CASE(listeners_that_coexist_never_tie_for_a_request),
	KUNIT_CASE(an_af_ib_listener_needs_gids_and_its_rdma_port),
	KUNIT_CASE(claims_of_one_class_clash_alike),
	KUNIT_CASE(requests_find_their_listener),
	KUNIT_CASE(ports_are_shared_only_by_sure_differences),
	KUNIT_CASE(masked_service_ids_are_completed),
	{}
};

static struct kunit_suite claim_suite = {
	.name = "cma-claim",
	.test_cases = claim_cases,
};

kunit_test_suite(claim_suite);
