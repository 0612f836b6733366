// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A rule as the attributes of a netlink message. */
#include <linux/genetlink.h>
#include <stddef.h>
#include <string.h>

#include "rule.h"

#define FIELD(member) \
	.offset = offsetof(struct rule, member), .size = sizeof(((struct rule *)NULL)->member)

/* Where each attribute is kept. A flag has no field, and the settings have their own code. */
static const struct {
	size_t offset;
	size_t size;
	bool is_string;
} fields[HAWSER_RULE_A_MAX + 1] = {
	[HAWSER_RULE_A_DIRECTION] = { FIELD(direction) },
	[HAWSER_RULE_A_FROM] = { FIELD(from) },
	[HAWSER_RULE_A_TO] = { FIELD(to) },
	[HAWSER_RULE_A_PORTS] = { FIELD(ports) },
	[HAWSER_RULE_A_IFNAME] = { FIELD(interface), .is_string = true },
	[HAWSER_RULE_A_DEVICE] = { FIELD(device), .is_string = true },
	[HAWSER_RULE_A_DEVICE_PORT] = { FIELD(device_port) },
	[HAWSER_RULE_A_UIDS] = { FIELD(uids) },
	[HAWSER_RULE_A_CGROUP] = { FIELD(cgroup), .is_string = true },
	[HAWSER_RULE_A_OWNER] = { FIELD(owner), .is_string = true },
	[HAWSER_RULE_A_VERDICT] = { FIELD(verdict) },
	[HAWSER_RULE_A_LIMIT] = { FIELD(limit) },
};

static void put_settings(struct nlmsghdr *request, const struct rule *rule)
{
	struct nlattr *nest = mnl_attr_nest_start(request, HAWSER_RULE_A_SETTINGS);

	for (uint32_t setting = 1; setting < HAWSER_NR_SETTINGS; setting++)
		if (rule->settings & 1U << setting)
			mnl_attr_put_u32(request, setting, rule->values[setting]);
	mnl_attr_nest_end(request, nest);
}

void rule_put(struct nlmsghdr *request, const struct rule *rule)
{
	struct nlattr *nest;

	if (rule->pref)
		mnl_attr_put_u32(request, HAWSER_A_RULE, rule->pref);
	if (!rule->given)
		return;

	nest = mnl_attr_nest_start(request, HAWSER_A_RULE_SPEC);
	for (uint16_t type = 1; type <= HAWSER_RULE_A_MAX; type++) {
		const char *value = (const char *)rule + fields[type].offset;
		size_t len = fields[type].is_string ? strlen(value) + 1 : fields[type].size;

		if (!(rule->given & 1U << type))
			continue;
		if (type == HAWSER_RULE_A_PORTS)
			len = rule->nr_ports * sizeof(*rule->ports);
		if (type == HAWSER_RULE_A_SETTINGS)
			put_settings(request, rule);
		else
			mnl_attr_put(request, type, len, value);
	}
	mnl_attr_nest_end(request, nest);
}

/* Leaving a part out would print, and save, a rule that matches more than the real one. */
static noreturn void refuse_newer(void)
{
	errx(EXIT_SYSTEM, "the kernel has a rule that this hawser is too old to show");
}

static void get_settings(const struct nlattr *nest, struct rule *rule)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest) {
		uint16_t setting = mnl_attr_get_type(attr);

		if (setting >= HAWSER_NR_SETTINGS)
			refuse_newer();
		rule->settings |= 1U << setting;
		rule->values[setting] = mnl_attr_get_u32(attr);
	}
}

static void get_spec(const struct nlattr *nest, struct rule *rule)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest) {
		size_t len = mnl_attr_get_payload_len(attr);
		uint16_t type = mnl_attr_get_type(attr);

		if (type == HAWSER_RULE_A_SETTINGS)
			get_settings(attr, rule);
		else if (type > HAWSER_RULE_A_MAX || len > fields[type].size)
			refuse_newer();
		else
			memcpy((char *)rule + fields[type].offset, mnl_attr_get_payload(attr), len);

		if (type == HAWSER_RULE_A_PORTS)
			rule->nr_ports = len / sizeof(*rule->ports);
		rule->given |= 1U << type;
	}
	if (rule->verdict && !rule_verdict_name(rule->verdict))
		refuse_newer();
}

void rule_get(const struct nlmsghdr *message, struct rule *rule)
{
	const struct nlattr *attr;

	memset(rule, 0, sizeof(*rule));
	mnl_attr_for_each(attr, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attr) == HAWSER_A_RULE)
			rule->pref = mnl_attr_get_u32(attr);
		else if (mnl_attr_get_type(attr) == HAWSER_A_RULE_SPEC)
			get_spec(attr, rule);
	}
}
