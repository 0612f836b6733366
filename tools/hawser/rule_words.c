// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A rule in the words of the command line. What rule_print() writes, rule_parse() reads back. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "rule.h"

#define IPV4_MAPPED_BITS	96
#define CGROUP_MOUNT		"/sys/fs/cgroup"

const char *rule_verdict_name(uint32_t verdict)
{
	static const char *const names[] = {
		[HAWSER_VERDICT_ALLOW] = "allow", [HAWSER_VERDICT_DENY] = "deny",
		[HAWSER_VERDICT_LIMIT] = "limit",
	};

	return verdict < ARRAY_SIZE(names) ? names[verdict] : NULL;
}

const char *rule_direction_name(uint32_t direction)
{
	return direction == HAWSER_IN ? "in" : "out";
}

/* Takes N or N-M. */
struct hawser_range rule_parse_range(const char *word, uint32_t min, uint32_t max,
				     const char *cause)
{
	char *first = allocated(strdup(word)), *last = strchr(first, '-');
	struct hawser_range range;

	if (last == first || (last && !last[1]))
		word_refuse(word, cause);
	if (last)
		*last++ = '\0';
	range.first = word_number(first, max, cause);
	range.last = last ? word_number(last, max, cause) : range.first;
	free(first);

	if (range.first < min)
		word_refuse(word, cause);
	if (range.first > range.last)
		word_refuse(word, "a range starts with its lower end");
	return range;
}

void rule_print_range(FILE *out, struct hawser_range range)
{
	fprintf(out, "%u", range.first);
	if (range.last != range.first)
		fprintf(out, "-%u", range.last);
}

/* Each parser gets the words from its keyword on, and returns how many it has used. */

static int parse_pref(char **words, struct rule *rule)
{
	static const char cause[] = "not a preference from 1 to 4294967295";

	if (rule->pref)
		word_refuse(*words, "the rule already has a preference");
	rule->pref = word_number(word_value(words), UINT32_MAX, cause);
	if (!rule->pref)
		word_refuse(words[1], cause);
	return 2;
}

static int parse_direction(char **words, struct rule *rule)
{
	rule->direction = word_is(*words, "in") ? HAWSER_IN : HAWSER_OUT;
	return 1;
}

/* Returns false for "all", which is the same as no prefix. The host's bits are dropped. */
static bool parse_prefix(const char *word, struct hawser_prefix *prefix)
{
	struct pattern pattern;
	struct in6_addr host;

	if (word_is(word, "all") || word_is(word, "any"))
		return false;
	if (strchr(word, '%'))
		word_refuse(word, "a rule takes no %scope; write \"interface NAME\"");
	address_parse_pattern(word, &pattern);
	if (pattern.port >= 0)
		word_refuse(word, "write the service's port as \"port N\"");
	if (!pattern.address.sa.sa_family)
		return false;

	host = address_as_ipv6(&pattern.address);
	prefix->len = pattern.bits;
	for (unsigned int bit = 0; bit < prefix->len; bit++)
		prefix->address[bit / 8] |= host.s6_addr[bit / 8] & 0x80 >> bit % 8;
	return true;
}

static int parse_from(char **words, struct rule *rule)
{
	if (!parse_prefix(word_value(words), &rule->from))
		rule->given &= ~RULE_HAS(FROM);
	return 2;
}

static int parse_to(char **words, struct rule *rule)
{
	if (!parse_prefix(word_value(words), &rule->to))
		rule->given &= ~RULE_HAS(TO);
	return 2;
}

/* A list may have a space after each comma, and so take several words. */
static int parse_ports(char **words, struct rule *rule)
{
	char *list = allocated(strdup(word_value(words)));
	int used = 2;

	for (char *rest = list, *item; (item = strsep(&rest, ","));) {
		item = word_trim(item);
		if (!*item && !rest && words[used] && isdigit((unsigned char)*words[used])) {
			free(list);
			list = allocated(strdup(words[used++]));
			rest = list;
			continue;
		}
		if (rule->nr_ports == HAWSER_RULE_PORTS_MAX)
			word_refuse(words[used - 1], "a rule has at most 16 ports and ranges");
		rule->ports[rule->nr_ports++] =
			rule_parse_range(item, 1, UINT16_MAX, "not a port from 1 to 65535");
	}
	free(list);
	return used;
}

static void parse_name(const char *word, char *name, size_t size)
{
	char *plain = word_unescape(word);

	if (!*plain || strlen(plain) >= size)
		word_refuse(word, *plain ? "the name is too long" : "the name is empty");
	memcpy(name, plain, strlen(plain));
	free(plain);
}

static int parse_interface(char **words, struct rule *rule)
{
	parse_name(word_value(words), rule->interface, sizeof(rule->interface));
	return 2;
}

/* Takes NAME or NAME/PORT. */
static int parse_device(char **words, struct rule *rule)
{
	static const char cause[] = "not the number of an RDMA port";
	char *name = allocated(strdup(word_value(words))), *port = strchr(name, '/');

	if (port) {
		*port++ = '\0';
		rule->device_port = word_number(port, INT16_MAX, cause);
		if (!rule->device_port)
			word_refuse(port, cause);
		rule->given |= RULE_HAS(DEVICE_PORT);
	}
	parse_name(name, rule->device, sizeof(rule->device));
	if (strchr(rule->device, '/'))
		word_refuse(words[1], "not the name of an RDMA device");
	free(name);
	return 2;
}

static int parse_uids(char **words, struct rule *rule)
{
	rule->uids = rule_parse_range(word_value(words), 0, UINT32_MAX - 1,
				      "not a numeric user id; user names are not looked up");
	return 2;
}

/*
 * The path may be pasted from the mount point or from /proc/PID/cgroup. It is not
 * unescaped, because systemd's names hold "\x2d" as it stands.
 */
static int parse_cgroup(char **words, struct rule *rule)
{
	char *copy = allocated(strdup(word_value(words))), *rest = copy, *part;
	size_t len = 0;

	if (!strncmp(rest, "0::", strlen("0::")))
		rest += strlen("0::");
	for (const char *c = rest; *c; c++)
		if (*c <= ' ' || *c > '~')
			word_refuse(words[1], "a cgroup must be printable ASCII, with no space");

	while ((part = strsep(&rest, "/"))) {
		if (!*part)
			continue;
		if (!strcmp(part, ".") || !strcmp(part, ".."))
			word_refuse(words[1], "the path of a cgroup cannot have . or .. in it");
		if (len + strlen(part) + sizeof("//") >= sizeof(rule->cgroup))
			word_refuse(words[1], "the path is too long");
		len += sprintf(rule->cgroup + len, "/%s", part);
		if (!strcmp(rule->cgroup, CGROUP_MOUNT)) {
			memset(rule->cgroup, 0, len);
			len = 0;
		}
	}
	rule->cgroup[0] = '/';
	free(copy);
	return 2;
}

/* A module may be written in brackets, as "hawser list" prints it. */
static int parse_owner(char **words, struct rule *rule)
{
	char *name = allocated(strdup(word_value(words))), *last = strchr(name, '\0') - 1;
	bool bracketed = *name == '[' && *last == ']';

	if (bracketed)
		*last = '\0';
	parse_name(name + bracketed, rule->owner, sizeof(rule->owner));
	free(name);
	return 2;
}

static int parse_allow(char **words, struct rule *rule)
{
	rule->verdict = HAWSER_VERDICT_ALLOW;
	return 1;
}

static int parse_deny(char **words, struct rule *rule)
{
	rule->verdict = HAWSER_VERDICT_DENY;
	return 1;
}

static int parse_limit(char **words, struct rule *rule)
{
	rule->verdict = HAWSER_VERDICT_LIMIT;
	rule->limit = word_number(word_value(words), UINT32_MAX, "not a number of connections");
	rule->given |= rule->limit ? RULE_HAS(LIMIT) : 0;
	return 2;
}

static int parse_set(char **words, struct rule *rule)
{
	if (!words[1])
		word_refuse(*words, "a setting must follow");
	return 1;
}

/* @bit may be set only once in a rule. The later names of a keyword are those of ip and nft. */
static const struct keyword {
	const char *names[4];
	uint32_t bit;
	int (*parse)(char **words, struct rule *rule);
} keywords[] = {
	{ { "pref", "preference", "priority" }, 0, parse_pref },
	{ { "in", "out" }, RULE_HAS(DIRECTION), parse_direction },
	{ { "from" }, RULE_HAS(FROM), parse_from },
	{ { "to" }, RULE_HAS(TO), parse_to },
	{ { "port", "ports", "dport" }, RULE_HAS(PORTS), parse_ports },
	{ { "interface", "vrf", "iif", "oif" }, RULE_HAS(IFNAME), parse_interface },
	{ { "device" }, RULE_HAS(DEVICE), parse_device },
	{ { "uid", "uidrange" }, RULE_HAS(UIDS), parse_uids },
	{ { "cgroup" }, RULE_HAS(CGROUP), parse_cgroup },
	{ { "owner" }, RULE_HAS(OWNER), parse_owner },
	{ { "allow", "accept" }, RULE_HAS(VERDICT), parse_allow },
	{ { "deny", "reject" }, RULE_HAS(VERDICT), parse_deny },
	{ { "limit" }, RULE_HAS(VERDICT), parse_limit },
	{ { "per-peer" }, RULE_HAS(PER_PEER), NULL },
	{ { "log" }, RULE_HAS(LOG), NULL },
	{ { "set" }, 0, parse_set },
	{ { "force" }, RULE_HAS(FORCE), NULL },
};

static const struct keyword *keyword_find(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		for (size_t n = 0; n < ARRAY_SIZE(keywords->names) && keywords[i].names[n]; n++)
			if (word_is(word, keywords[i].names[n]))
				return &keywords[i];

	word_refuse(word, word_is(word, "dev") ?
		    "write \"interface\" for a netdev, or \"device\" for an RDMA device" :
		    "not a word of a rule; see \"hawser rule help\"");
}

/* The words may come in any order. Whether they make sense together is the kernel's to say. */
void rule_parse(char **words, struct rule *rule)
{
	memset(rule, 0, sizeof(*rule));
	while (*words) {
		const struct keyword *keyword;

		if (setting_parse(words, rule)) {
			words += 2;
			continue;
		}
		keyword = keyword_find(*words);
		if (rule->given & keyword->bit)
			word_refuse(*words, "this repeats or contradicts an earlier word");
		rule->given |= keyword->bit;
		words += keyword->parse ? keyword->parse(words, rule) : 1;
	}
	setting_check_direction(rule);
}

static void print_prefix(FILE *out, const char *keyword, const struct hawser_prefix *prefix)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;
	bool ipv4;

	memcpy(&address, prefix->address, sizeof(address));
	ipv4 = prefix->len >= IPV4_MAPPED_BITS && IN6_IS_ADDR_V4MAPPED(&address);
	inet_ntop(ipv4 ? AF_INET : AF_INET6, &address.s6_addr32[ipv4 ? 3 : 0], text, sizeof(text));
	fprintf(out, " %s %s", keyword, text);
	if (prefix->len != 8 * sizeof(address))
		fprintf(out, "/%u", prefix->len - (ipv4 ? IPV4_MAPPED_BITS : 0));
}

/* A first character that would start a comment, a quotation or a bracket is escaped too. */
static void print_name(FILE *out, const char *keyword, const char *name)
{
	char *escaped;

	if (!*name)
		return;

	fprintf(out, " %s ", keyword);
	if (strchr("#\"'[", *name))
		fprintf(out, "\\x%02x", *name++);
	escaped = word_escape(name, false);
	fputs(escaped, out);
	free(escaped);
}

/* Another program may have given the kernel a path that parse_cgroup() would refuse. */
static void print_cgroup(FILE *out, const char *path)
{
	if (*path)
		fputs(" cgroup ", out);
	for (; *path; path++)
		fprintf(out, *path > ' ' && *path <= '~' ? "%c" : "\\x%02x", (unsigned char)*path);
}

static void print_match(FILE *out, const struct rule *rule)
{
	if (rule->given & RULE_HAS(FROM))
		print_prefix(out, "from", &rule->from);
	if (rule->given & RULE_HAS(TO))
		print_prefix(out, "to", &rule->to);
	for (uint32_t i = 0; i < rule->nr_ports; i++) {
		fputs(i ? "," : " port ", out);
		rule_print_range(out, rule->ports[i]);
	}
	print_name(out, "interface", rule->interface);
	print_name(out, "device", rule->device);
	if (rule->device_port)
		fprintf(out, "/%u", rule->device_port);
	if (rule->given & RULE_HAS(UIDS)) {
		fputs(" uid ", out);
		rule_print_range(out, rule->uids);
	}
	print_cgroup(out, rule->cgroup);
	print_name(out, "owner", rule->owner);
}

/* Prints all but the preference, with no newline. */
void rule_print(FILE *out, const struct rule *rule)
{
	fputs(rule_direction_name(rule->direction), out);
	print_match(out, rule);

	if (rule_verdict_name(rule->verdict))
		fprintf(out, " %s", rule_verdict_name(rule->verdict));
	if (rule->verdict == HAWSER_VERDICT_LIMIT)
		fprintf(out, " %u", rule->limit);
	if (rule->given & RULE_HAS(PER_PEER))
		fputs(" per-peer", out);
	if (rule->given & RULE_HAS(LOG))
		fputs(" log", out);

	if (rule->settings)
		fputs(" set", out);
	for (uint32_t setting = 1; setting < HAWSER_NR_SETTINGS; setting++) {
		if (rule->settings & 1U << setting) {
			fputc(' ', out);
			setting_print(out, setting, rule->values[setting]);
		}
	}
	if (rule->given & RULE_HAS(FORCE))
		fputs(" force", out);
}
