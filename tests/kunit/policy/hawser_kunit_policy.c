// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Holds the index of the rules against a plain first-match scan, on random tables. */
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>

#include "../../../policy/index.c"

static unsigned int seed = 1;
module_param(seed, uint, 0444);

static struct rnd_state dice;

static u32 roll(u32 sides)
{
	return prandom_u32_state(&dice) % sides;
}

#define pick(array) ((array)[roll(ARRAY_SIZE(array))])

/* Few values, and some that are nearly the same, so that rules overlap and hashes collide. */
static const char *const ifnames[] = { "lo", "eth0", "eth1", "a-b", "a_b", "blue" };
static const char *const devices[] = { "rxe0", "rxe1", "mlx5_0" };
static const char *const owners[] = {
	"rpcrdma", "nvme_rdma", "nvme-rdma", "nvme", "fifteen_letters", "fifteen_letters_more",
};

static const char *const cgroups[] = {
	"/", "/a/", "/ab/", "/a/b/", "/a/b/c/d/e/", "/a/b/c/d/e/f/", "/a/b/c/d/e/g/", "/b/a/",
};

/* The rules' meaning, written again from the manual and without regard to speed. */

static bool plain_is_ipv4(const struct in6_addr *address)
{
	return !memcmp(address, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
}

static bool plain_in_prefix(const struct policy_prefix *prefix, const struct in6_addr *address,
			    int len)
{
	for (int bit = 0; bit < len; bit++)
		if ((prefix->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) &
		    0x80 >> bit % 8)
			return false;
	return plain_is_ipv4(address) == plain_is_ipv4(&prefix->address);
}

static bool plain_host(const struct policy_prefix *prefix, const struct policy_host *host,
		       bool in_doubt)
{
	bool found = !prefix->given;

	for (int i = 0; !found && i < host->count; i++)
		found = plain_in_prefix(prefix, &host->addresses[i], prefix->len);
	return found ||
	       (in_doubt && !plain_in_prefix(prefix, host->addresses, min_t(int, prefix->len, 64)));
}

static bool plain_owner(const struct policy_spec *spec, const struct policy_facts *facts)
{
	char wanted[HAWSER_RULE_OWNER_SIZE], given[HAWSER_RULE_OWNER_SIZE];

	strscpy(wanted, spec->owner, sizeof(wanted));
	strscpy(given, facts->owner, sizeof(given));
	strreplace(wanted, '-', '_');
	strreplace(given, '-', '_');
	if (facts->is_program)
		wanted[15] = '\0';
	return !strcmp(wanted, given) && !(facts->is_program && spec->verdict);
}

static bool plain_matches(const struct policy_spec *spec, const struct policy_facts *facts)
{
	bool in_doubt = facts->by_gid && spec->verdict == HAWSER_VERDICT_DENY;
	bool port = !spec->nr_ports;

	for (int i = 0; i < spec->nr_ports; i++)
		port |= spec->ports[i].first <= facts->port && facts->port <= spec->ports[i].last;

	return spec->direction == facts->direction && port &&
	       (!spec->has_uids ||
		(facts->is_program &&
		 spec->uids.first <= facts->uid && facts->uid <= spec->uids.last)) &&
	       (!*spec->device || !strcmp(spec->device, facts->device)) &&
	       (!spec->device_port || spec->device_port == facts->device_port) &&
	       (!*spec->ifname || in_doubt || !strcmp(spec->ifname, facts->ifnames[0]) ||
		!strcmp(spec->ifname, facts->ifnames[1])) &&
	       (!spec->cgroup || !strncmp(spec->cgroup, facts->cgroup, strlen(spec->cgroup))) &&
	       (!*spec->owner || plain_owner(spec, facts)) &&
	       plain_host(&spec->from, &facts->from, in_doubt) &&
	       plain_host(&spec->to, &facts->to, in_doubt);
}

static void plain_search(const struct policy_table *table, const struct policy_facts *facts,
			 struct policy_matches *matches)
{
	memset(matches, 0xff, sizeof(*matches));
	for (int position = 0; position < table->count; position++) {
		const struct policy_rule *rule = table->rows[position].rule;

		if (!plain_matches(&rule->spec, facts))
			continue;
		for (int effect = 0; effect < POLICY_NR_EFFECTS; effect++)
			if (rule->effects & BIT(effect) &&
			    matches->first[effect] == POLICY_NO_MATCH)
				matches->first[effect] = position;
	}
}

/* Random rules and connections. With a greater @spread, fewer rules match each connection. */

static struct in6_addr some_address(u32 spread)
{
	static const u32 tops[] = { 0, 0, 0xfd000000, 0xfe800000 };
	struct in6_addr address;
	u32 top = pick(tops);

	ipv6_addr_set(&address, htonl(top), htonl(top ? roll(2) : 0), top ? 0 : htonl(0xffff),
		      htonl(0x0a000000 | roll(2) << 16 | roll(spread)));
	return address;
}

static void some_prefix(struct policy_prefix *prefix, u32 spread)
{
	static const u8 lens[] = { 0, 10, 63, 64, 65, 95, 96, 104, 112 };
	struct in6_addr address = some_address(spread);

	prefix->given = true;
	prefix->len = roll(4) ? 128 - roll(3) : pick(lens);
	ipv6_addr_prefix(&prefix->address, &address, prefix->len);
}

static void some_ports(struct policy_spec *spec, u32 spread)
{
	spec->nr_ports = 1 + roll(roll(8) ? 2 : HAWSER_RULE_PORTS_MAX);
	for (int i = 0; i < spec->nr_ports; i++) {
		spec->ports[i].first = 1 + roll(spread);
		spec->ports[i].last = roll(50) ? spec->ports[i].first + roll(2) : U16_MAX;
	}
}

static void some_rule(struct policy_rule *rule, u32 spread, u32 percent)
{
	struct policy_spec *spec = &rule->spec;

	spec->direction = HAWSER_IN + roll(2);
	if (roll(100) < percent)
		some_prefix(&spec->from, spread);
	if (roll(100) < percent)
		some_prefix(&spec->to, spread);
	if (roll(100) < percent)
		some_ports(spec, spread);
	if (roll(200) < percent) {
		spec->has_uids = true;
		spec->uids.first = roll(spread);
		spec->uids.last = roll(20) ? spec->uids.first + roll(3) : U32_MAX - 1;
	}
	if (roll(200) < percent)
		strscpy(spec->ifname, pick(ifnames), sizeof(spec->ifname));
	if (roll(200) < percent) {
		strscpy(spec->device, pick(devices), sizeof(spec->device));
		spec->device_port = roll(3);
	}
	if (roll(200) < percent)
		strscpy(spec->owner, pick(owners), sizeof(spec->owner));
	if (roll(200) < percent)
		spec->cgroup = pick(cgroups);

	spec->verdict = roll(3) ? HAWSER_VERDICT_NONE : HAWSER_VERDICT_ALLOW + roll(3);
	spec->log = !roll(8);
	if (spec->verdict != HAWSER_VERDICT_DENY)
		spec->settings = BIT(1 + roll(HAWSER_NR_SETTINGS - 1));
	rule->effects = policy_spec_effects(spec);
}

static void some_host(struct policy_host *host, u32 spread, bool by_gid)
{
	host->count = by_gid || roll(4) ? 1 : roll(ARRAY_SIZE(host->addresses) + 1);
	for (int i = 0; i < host->count; i++)
		host->addresses[i] = some_address(spread);
}

static void some_facts(struct policy_facts *facts, u32 spread)
{
	memset(facts, 0, sizeof(*facts));
	facts->direction = HAWSER_IN + roll(2);
	facts->by_gid = !roll(8);
	some_host(&facts->from, spread, facts->by_gid);
	some_host(&facts->to, spread, facts->by_gid);
	facts->port = roll(spread + 2);
	facts->device_port = roll(3);
	strscpy(facts->device, pick(devices), sizeof(facts->device));
	for (int i = roll(3); i; i--)
		strscpy(facts->ifnames[!!*facts->ifnames[0]], pick(ifnames), IFNAMSIZ);

	facts->is_program = roll(3);
	facts->uid = facts->is_program ? roll(spread) : POLICY_NO_UID;
	strscpy(facts->owner, pick(owners), sizeof(facts->owner));
	if (facts->is_program) {
		facts->owner[15] = '\0';
		strscpy(facts->cgroup, pick(cgroups), sizeof(facts->cgroup));
	}
}

/* Returns how many effects were found, so that the caller can tell that the test has teeth. */
static unsigned int compare_on_table(struct kunit *test, unsigned int count, unsigned int lookups)
{
	struct policy_table *table = kvzalloc(struct_size(table, rows, count), GFP_KERNEL);
	struct policy_rule *rules = kvcalloc(count, sizeof(*rules), GFP_KERNEL);
	u32 spread = 2 + roll(4 + count / 16), percent = (count > 100 ? 50 : 20) + roll(25);
	struct policy_matches expected, found;
	static struct policy_facts facts;
	unsigned int effects = 0;

	KUNIT_ASSERT_TRUE(test, table && rules);
	for (; table->count < count; table->count++) {
		some_rule(&rules[table->count], spread, percent);
		table->rows[table->count].rule = &rules[table->count];
	}
	KUNIT_ASSERT_EQ(test, policy_index_build(table), 0);

	while (lookups--) {
		some_facts(&facts, spread);
		plain_search(table, &facts, &expected);
		policy_index_search(table, &facts, &found);
		if (memcmp(&expected, &found, sizeof(found))) {
			KUNIT_FAIL(test, "they differ with seed %u and %u rules", seed, count);
			break;
		}
		for (int effect = 0; effect < POLICY_NR_EFFECTS; effect++)
			effects += found.first[effect] != POLICY_NO_MATCH;
		cond_resched();
	}
	policy_index_free(&table->index);
	kvfree(table);
	kvfree(rules);
	return effects;
}

static void small_tables_agree_with_a_scan(struct kunit *test)
{
	unsigned int effects = 0;

	prandom_seed_state(&dice, seed);
	for (unsigned int count = 1; count <= 64; count++)
		effects += compare_on_table(test, count, 60);
	KUNIT_EXPECT_GT(test, effects, 1000);
}

static void large_tables_agree_with_a_scan(struct kunit *test)
{
	prandom_seed_state(&dice, seed);
	KUNIT_EXPECT_GT(test, compare_on_table(test, 500, 600), 100);
	KUNIT_EXPECT_GT(test, compare_on_table(test, 10000, 60), 10);
}

static struct kunit_case policy_cases[] = {
	KUNIT_CASE(small_tables_agree_with_a_scan),
	KUNIT_CASE(large_tables_agree_with_a_scan),
	{}
};

static struct kunit_suite policy_suite = { .name = "hawser-policy", .test_cases = policy_cases };

kunit_test_suite(policy_suite);

MODULE_DESCRIPTION("KUnit tests of Hawser's rules");
MODULE_LICENSE("Dual BSD/GPL");
