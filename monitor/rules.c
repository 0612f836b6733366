// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that read and change the rules. */
#include <linux/slab.h>

#include <hawser/policy.h>

#include "monitor.h"

#define NAME_POLICY(size) { .type = NLA_NUL_STRING, .len = (size) - 1 }

static const struct nla_policy spec_policy[] = {
	[HAWSER_RULE_A_DIRECTION] = NLA_POLICY_RANGE(NLA_U32, HAWSER_IN, HAWSER_OUT),
	[HAWSER_RULE_A_FROM] = NLA_POLICY_EXACT_LEN(sizeof(struct hawser_prefix)),
	[HAWSER_RULE_A_TO] = NLA_POLICY_EXACT_LEN(sizeof(struct hawser_prefix)),
	[HAWSER_RULE_A_PORTS] = {
		.type = NLA_BINARY,
		.len = HAWSER_RULE_PORTS_MAX * sizeof(struct hawser_range),
	},
	[HAWSER_RULE_A_IFNAME] = NAME_POLICY(HAWSER_RULE_IFNAME_SIZE),
	[HAWSER_RULE_A_DEVICE] = NAME_POLICY(HAWSER_RULE_DEVICE_SIZE),
	[HAWSER_RULE_A_DEVICE_PORT] = NLA_POLICY_MIN(NLA_U32, 1),
	[HAWSER_RULE_A_UIDS] = NLA_POLICY_EXACT_LEN(sizeof(struct hawser_range)),
	[HAWSER_RULE_A_CGROUP] = NAME_POLICY(HAWSER_RULE_CGROUP_SIZE),
	[HAWSER_RULE_A_OWNER] = NAME_POLICY(HAWSER_RULE_OWNER_SIZE),
	[HAWSER_RULE_A_VERDICT] = NLA_POLICY_MAX(NLA_U32, HAWSER_VERDICT_LIMIT),
	[HAWSER_RULE_A_LIMIT] = { .type = NLA_U32 },
	[HAWSER_RULE_A_PER_PEER] = { .type = NLA_FLAG },
	[HAWSER_RULE_A_LOG] = { .type = NLA_FLAG },
	[HAWSER_RULE_A_SETTINGS] = { .type = NLA_NESTED },
	[HAWSER_RULE_A_FORCE] = { .type = NLA_FLAG },
};

static const struct nla_policy settings_policy[HAWSER_NR_SETTINGS] = {
	[1 ... HAWSER_NR_SETTINGS - 1] = { .type = NLA_U32 },
};

/* The rule is parsed by the command itself, so that a bad one can discard the draft. */
const struct nla_policy monitor_rule_policy[HAWSER_A_RULE_SPEC + 1] = {
	[HAWSER_A_RULE] = { .type = NLA_U32 },
	[HAWSER_A_RULE_SPEC] = { .type = NLA_NESTED },
};

struct rule_request {
	u32 pref;
	struct policy_spec spec;
	char cgroup[HAWSER_RULE_CGROUP_SIZE];
};

/* From attributes to a rule. Each reader leaves its result zero if the attribute is absent. */

static u32 read_u32(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

static int read_prefix(struct policy_prefix *prefix, const struct nlattr *attr,
		       struct netlink_ext_ack *extack)
{
	const struct hawser_prefix *given;
	struct in6_addr address;

	if (!attr)
		return 0;

	given = nla_data(attr);
	memcpy(&address, given->address, sizeof(address));
	prefix->given = true;
	prefix->len = min(given->len, 128U);
	ipv6_addr_prefix(&prefix->address, &address, prefix->len);
	if (prefix->len == given->len && ipv6_addr_equal(&address, &prefix->address))
		return 0;

	NL_SET_ERR_MSG_ATTR(extack, attr, "a prefix is too long, or has bits beyond its length");
	return -EINVAL;
}

static int read_ports(struct policy_spec *spec, const struct nlattr *attr,
		      struct netlink_ext_ack *extack)
{
	const struct hawser_range *range;

	if (!attr)
		return 0;
	if (!nla_len(attr) || nla_len(attr) % sizeof(*range))
		goto bad;

	range = nla_data(attr);
	spec->nr_ports = nla_len(attr) / sizeof(*range);
	for (unsigned int i = 0; i < spec->nr_ports; i++, range++) {
		if (!range->first || range->first > range->last || range->last > U16_MAX)
			goto bad;
		spec->ports[i] = (struct policy_ports){ range->first, range->last };
	}
	return 0;
bad:
	NL_SET_ERR_MSG_ATTR(extack, attr, "ports must be rising ranges within 1 to 65535");
	return -EINVAL;
}

static int read_uids(struct policy_spec *spec, const struct nlattr *attr,
		     struct netlink_ext_ack *extack)
{
	if (!attr)
		return 0;

	spec->has_uids = true;
	nla_memcpy(&spec->uids, attr, sizeof(spec->uids));
	if (spec->uids.first <= spec->uids.last && spec->uids.last != POLICY_NO_UID)
		return 0;

	NL_SET_ERR_MSG_ATTR(extack, attr, "not a rising range of user ids");
	return -EINVAL;
}

/* An empty name would match everything, which the sender cannot have meant. */
static int read_name(char *name, size_t size, const struct nlattr *attr,
		     struct netlink_ext_ack *extack)
{
	if (!attr || strscpy_pad(name, nla_data(attr), size) > 0)
		return 0;

	NL_SET_ERR_MSG_ATTR(extack, attr, "a name is empty");
	return -EINVAL;
}

/* The sender's path starts at the root of its cgroup namespace, and a rule's at the host's. */
static int read_cgroup(struct rule_request *rule, const struct nlattr *attr,
		       struct netlink_ext_ack *extack)
{
	const size_t size = sizeof(rule->cgroup);
	const char *path;
	size_t len;

	if (!attr)
		return 0;

	path = nla_data(attr);
	if (*path != '/') {
		NL_SET_ERR_MSG_ATTR(extack, attr, "the path of a cgroup starts with a slash");
		return -EINVAL;
	}

	policy_cgroup_path(NULL, rule->cgroup);
	len = strlen(rule->cgroup);
	len += snprintf(rule->cgroup + len, size - len, "%s%s", path + 1, path[1] ? "/" : "");
	if (len >= size - 1) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "the path of the cgroup is too long");
		return -ENAMETOOLONG;
	}
	if (strstr(rule->cgroup, "//") || strstr(rule->cgroup, "/./") ||
	    strstr(rule->cgroup, "/../")) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "the path has an empty part, . or ..");
		return -EINVAL;
	}
	rule->spec.cgroup = rule->cgroup;
	return 0;
}

static int read_settings(struct policy_spec *spec, const struct nlattr *attr,
			 struct netlink_ext_ack *extack)
{
	struct nlattr *values[HAWSER_NR_SETTINGS];
	int err;

	if (!attr)
		return 0;

	err = nla_parse_nested(values, HAWSER_NR_SETTINGS - 1, attr, settings_policy, extack);
	for (int setting = 1; !err && setting < HAWSER_NR_SETTINGS; setting++) {
		spec->settings |= values[setting] ? BIT(setting) : 0;
		spec->values[setting] = read_u32(values[setting]);
	}
	return err;
}

static int read_spec(struct rule_request *rule, const struct nlattr *nest,
		     struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[HAWSER_RULE_A_MAX + 1];
	struct policy_spec *spec = &rule->spec;
	int err = nla_parse_nested(attrs, HAWSER_RULE_A_MAX, nest, spec_policy, extack);

	if (err)
		return err;

	spec->direction = read_u32(attrs[HAWSER_RULE_A_DIRECTION]);
	spec->device_port = read_u32(attrs[HAWSER_RULE_A_DEVICE_PORT]);
	spec->verdict = read_u32(attrs[HAWSER_RULE_A_VERDICT]);
	spec->limit = read_u32(attrs[HAWSER_RULE_A_LIMIT]);
	spec->per_peer = nla_get_flag(attrs[HAWSER_RULE_A_PER_PEER]);
	spec->log = nla_get_flag(attrs[HAWSER_RULE_A_LOG]);
	spec->force = nla_get_flag(attrs[HAWSER_RULE_A_FORCE]);
	if (!spec->direction) {
		NL_SET_ERR_MSG_ATTR(extack, nest, "a rule needs a direction");
		return -EINVAL;
	}

	return read_prefix(&spec->from, attrs[HAWSER_RULE_A_FROM], extack) ?:
	       read_prefix(&spec->to, attrs[HAWSER_RULE_A_TO], extack) ?:
	       read_ports(spec, attrs[HAWSER_RULE_A_PORTS], extack) ?:
	       read_uids(spec, attrs[HAWSER_RULE_A_UIDS], extack) ?:
	       read_name(spec->ifname, sizeof(spec->ifname), attrs[HAWSER_RULE_A_IFNAME], extack) ?:
	       read_name(spec->device, sizeof(spec->device), attrs[HAWSER_RULE_A_DEVICE], extack) ?:
	       read_name(spec->owner, sizeof(spec->owner), attrs[HAWSER_RULE_A_OWNER], extack) ?:
	       read_cgroup(rule, attrs[HAWSER_RULE_A_CGROUP], extack) ?:
	       read_settings(spec, attrs[HAWSER_RULE_A_SETTINGS], extack);
}

/* If a preference is given, the description of the rule may be left out where @spec_optional. */
static int read_rule(struct rule_request *rule, struct genl_info *info, bool spec_optional)
{
	memset(rule, 0, sizeof(*rule));
	rule->pref = read_u32(info->attrs[HAWSER_A_RULE]);
	if (info->attrs[HAWSER_A_RULE] && !rule->pref) {
		GENL_SET_ERR_MSG(info, "preferences start at 1");
		return -EINVAL;
	}

	if (info->attrs[HAWSER_A_RULE_SPEC])
		return read_spec(rule, info->attrs[HAWSER_A_RULE_SPEC], info->extack);
	if (spec_optional && rule->pref)
		return 0;

	GENL_SET_ERR_MSG(info, "a rule is needed");
	return -EINVAL;
}

/* The commands that change the table */

/* A limit counts the connections that were made before it too. */
static int rules_changed(struct genl_info *info, int err)
{
	if (!err && policy_has_limits(genl_info_net(info)))
		cma_rules_recount(genl_info_net(info));
	return err;
}

int monitor_rule_add(struct sk_buff *request, struct genl_info *info)
{
	struct rule_request rule;

	return read_rule(&rule, info, false) ?:
	       rules_changed(info, policy_add(genl_info_net(info), rule.pref, &rule.spec,
					      info->extack));
}

int monitor_rule_delete(struct sk_buff *request, struct genl_info *info)
{
	struct rule_request rule;
	const struct policy_spec *spec = info->attrs[HAWSER_A_RULE_SPEC] ? &rule.spec : NULL;

	return read_rule(&rule, info, true) ?:
	       rules_changed(info, policy_delete(genl_info_net(info), rule.pref, spec,
						 info->extack));
}

int monitor_rule_begin(struct sk_buff *request, struct genl_info *info)
{
	return policy_draft_begin(genl_info_net(info), info->snd_portid, info->extack);
}

/* A sender that misses the error must not go on to commit a table with a hole in it. */
int monitor_rule_stage(struct sk_buff *request, struct genl_info *info)
{
	struct net *net = genl_info_net(info);
	struct rule_request rule;
	int err = read_rule(&rule, info, false) ?:
		  policy_draft_add(net, info->snd_portid, rule.pref, &rule.spec, info->extack);

	if (err)
		policy_draft_discard(net, info->snd_portid);
	return err;
}

int monitor_rule_commit(struct sk_buff *request, struct genl_info *info)
{
	return rules_changed(info, policy_draft_commit(genl_info_net(info), info->snd_portid,
						       info->extack));
}

static int socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC)
		policy_draft_discard(socket->net, socket->portid);
	return NOTIFY_DONE;
}

struct notifier_block monitor_rule_notifier = { .notifier_call = socket_closed };

/* From a rule to attributes. Each of these returns non-zero if there is no room. */

static int put_flag(struct sk_buff *skb, int type, bool flag)
{
	return flag && nla_put_flag(skb, type);
}

static int put_prefix(struct sk_buff *skb, int type, const struct policy_prefix *prefix)
{
	struct hawser_prefix copy = { .len = prefix->len };

	memcpy(copy.address, &prefix->address, sizeof(copy.address));
	return prefix->given && nla_put(skb, type, sizeof(copy), &copy);
}

static int put_ports(struct sk_buff *skb, const struct policy_spec *spec)
{
	struct hawser_range ranges[HAWSER_RULE_PORTS_MAX];

	for (unsigned int i = 0; i < spec->nr_ports; i++)
		ranges[i] = (struct hawser_range){ spec->ports[i].first, spec->ports[i].last };
	return spec->nr_ports &&
	       nla_put(skb, HAWSER_RULE_A_PORTS, spec->nr_ports * sizeof(*ranges), ranges);
}

/* The reverse of read_cgroup(). A path outside the reader's namespace starts with "/..". */
static int put_cgroup(struct sk_buff *skb, const char *cgroup)
{
	char path[HAWSER_RULE_CGROUP_SIZE];
	size_t root_len, len;

	if (!cgroup)
		return 0;

	policy_cgroup_path(NULL, path);
	root_len = str_has_prefix(cgroup, path);
	strscpy(path, root_len ? cgroup + root_len - 1 : "/../", sizeof(path));
	len = strlen(path);
	if (len > 1)
		path[len - 1] = '\0';
	return nla_put_string(skb, HAWSER_RULE_A_CGROUP, path);
}

static int put_settings(struct sk_buff *skb, const struct policy_spec *spec)
{
	struct nlattr *nest;

	if (!spec->settings)
		return 0;

	nest = nla_nest_start(skb, HAWSER_RULE_A_SETTINGS);
	if (!nest)
		return -EMSGSIZE;
	for (int setting = 1; setting < HAWSER_NR_SETTINGS; setting++)
		if (spec->settings & BIT(setting) &&
		    nla_put_u32(skb, setting, spec->values[setting]))
			return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_spec(struct sk_buff *skb, const struct policy_spec *spec)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_RULE_SPEC);

	if (!nest || nla_put_u32(skb, HAWSER_RULE_A_DIRECTION, spec->direction) ||
	    put_prefix(skb, HAWSER_RULE_A_FROM, &spec->from) ||
	    put_prefix(skb, HAWSER_RULE_A_TO, &spec->to) || put_ports(skb, spec) ||
	    monitor_put_string(skb, HAWSER_RULE_A_IFNAME, spec->ifname) ||
	    monitor_put_string(skb, HAWSER_RULE_A_DEVICE, spec->device) ||
	    monitor_put_u32(skb, HAWSER_RULE_A_DEVICE_PORT, spec->device_port) ||
	    (spec->has_uids && nla_put(skb, HAWSER_RULE_A_UIDS, sizeof(spec->uids), &spec->uids)) ||
	    put_cgroup(skb, spec->cgroup) ||
	    monitor_put_string(skb, HAWSER_RULE_A_OWNER, spec->owner) ||
	    monitor_put_u32(skb, HAWSER_RULE_A_VERDICT, spec->verdict) ||
	    monitor_put_u32(skb, HAWSER_RULE_A_LIMIT, spec->limit) ||
	    put_flag(skb, HAWSER_RULE_A_PER_PEER, spec->per_peer) ||
	    put_flag(skb, HAWSER_RULE_A_LOG, spec->log) || put_settings(skb, spec) ||
	    put_flag(skb, HAWSER_RULE_A_FORCE, spec->force))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_rule(struct sk_buff *skb, const struct policy_report *rule)
{
	if (nla_put_u32(skb, HAWSER_A_RULE, rule->pref) || put_spec(skb, rule->spec) ||
	    monitor_put_u64(skb, HAWSER_A_HITS, rule->hits))
		return -EMSGSIZE;

	return rule->spec->verdict == HAWSER_VERDICT_LIMIT &&
	       (nla_put_u32(skb, HAWSER_A_CONNECTIONS, rule->connections) ||
		monitor_put_u64(skb, HAWSER_A_REFUSED, rule->refused));
}

/* In cb->ctx. The dump holds one table, so that what is saved is never half of two. */
struct rules_dump {
	struct policy_table *table;
	unsigned int position;
};

static_assert(sizeof(struct rules_dump) <= sizeof_field(struct netlink_callback, ctx));

int monitor_rules_start(struct netlink_callback *cb)
{
	struct rules_dump *dump = (struct rules_dump *)cb->ctx;

	*dump = (struct rules_dump){ .table = policy_table_get(sock_net(cb->skb->sk)) };
	return 0;
}

int monitor_rules_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rules_dump *dump = (struct rules_dump *)cb->ctx;
	struct policy_report rule;

	for (; policy_table_report(dump->table, dump->position, &rule); dump->position++) {
		void *header = monitor_dump_header(skb, cb, HAWSER_CMD_RULE);

		if (!header || monitor_message_end(skb, header, put_rule(skb, &rule)))
			return skb->len;
	}
	return 0;
}

int monitor_rules_done(struct netlink_callback *cb)
{
	policy_table_put(((struct rules_dump *)cb->ctx)->table);
	return 0;
}
