// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The settings of a rule, in words. A new setting needs one row in the table at the end. */
#include <stdlib.h>
#include <string.h>

#include <rdma/hawser_option.h>

#include "rule.h"

#define ECN_BITS	2
/* InfiniBand's timers run for this long, shifted left by their code. */
#define TIMER_UNIT_NS	4096ULL
#define NS_PER_US	1000
#define NS_PER_MS	1000000

#define SETTING_BOUNDS(id, min, max, directions) \
	[HAWSER_SETTING_##id] = { min, max, directions },

static const struct {
	uint32_t min;
	uint32_t max;
	uint32_t directions;
} bounds[HAWSER_NR_SETTINGS] = { HAWSER_SETTINGS(SETTING_BOUNDS) };

/* One way to write a setting. @cause says what a value must be. */
struct syntax {
	const char *name;
	enum hawser_setting setting;
	uint64_t (*parse)(const char *word, const char *cause);
	void (*print)(FILE *out, uint32_t value);
	const char *cause;
};

static bool is_number(const char *word)
{
	return !word[strspn(word, "0123456789")];
}

static uint64_t parse_number(const char *word, const char *cause)
{
	return word_number(word, UINT32_MAX, cause);
}

static void print_number(FILE *out, uint32_t value)
{
	fprintf(out, "%u", value);
}

/* A TOS is often written in hexadecimal. */
static uint64_t parse_tos(const char *word, const char *cause)
{
	if (strncasecmp(word, "0x", 2))
		return parse_number(word, cause);
	if (!word[2] || word[2 + strspn(word + 2, "0123456789abcdefABCDEF")])
		word_refuse(word, cause);
	return strtoull(word, NULL, 16);
}

static uint64_t parse_dscp(const char *word, const char *cause)
{
	return word_number(word, UINT8_MAX, cause) << ECN_BITS;
}

static void print_dscp(FILE *out, uint32_t value)
{
	print_number(out, value >> ECN_BITS);
}

static uint64_t parse_mtu(const char *word, const char *cause)
{
	uint64_t mtu = parse_number(word, cause);

	if (mtu & (mtu - 1))
		word_refuse(word, cause);
	return mtu;
}

static uint64_t parse_source_port(const char *word, const char *cause)
{
	if (!word_is(word, "stable"))
		word_refuse(word, cause);
	return HAWSER_SOURCE_PORT_STABLE;
}

static void print_source_port(FILE *out, uint32_t value)
{
	fputs("stable", out);
}

static uint64_t parse_wire_ports(const char *word, const char *cause)
{
	struct hawser_range ports = rule_parse_range(word, HAWSER_WIRE_PORT_MIN, UINT16_MAX, cause);

	return HAWSER_WIRE_PORTS(ports.first, ports.last);
}

static void print_wire_ports(FILE *out, uint32_t value)
{
	struct hawser_range ports = { HAWSER_WIRE_PORT_FIRST(value), HAWSER_WIRE_PORT_LAST(value) };

	rule_print_range(out, ports);
}

/* Returns nanoseconds. The unit is required, as each tool has another default. */
static uint64_t parse_time(const char *word, const char *cause)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "us", 1e3 }, { "\xc2\xb5s", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, { "sec", 1e9 },
		{ "min", 60e9 },
	};
	char *unit;
	double count = strtod(word, &unit);

	if (unit != word && unit == word + strspn(word, "0123456789.") && count <= 1e8)
		for (size_t i = 0; i < ARRAY_SIZE(units); i++)
			if (word_is(unit, units[i].name))
				return count * units[i].ns + 0.5;
	word_refuse(word, cause);
}

static void print_microseconds(FILE *out, uint64_t us)
{
	if (us < 1000)
		fprintf(out, "%uus", (unsigned int)us);
	else if (us % 1000000)
		fprintf(out, "%.9gms", us / 1e3);
	else
		fprintf(out, "%.0fs", us / 1e6);
}

static uint64_t parse_milliseconds(const char *word, const char *cause)
{
	return (parse_time(word, cause) + NS_PER_MS - 1) / NS_PER_MS;
}

static void print_milliseconds(FILE *out, uint32_t value)
{
	print_microseconds(out, value * 1000ULL);
}

static uint64_t parse_keepalive(const char *word, const char *cause)
{
	uint64_t ms;

	if (word_is(word, "off") || !strcmp(word, "0"))
		return 0;
	ms = parse_milliseconds(word, cause);
	if (ms < HAWSER_KEEPALIVE_MIN_MS)
		word_refuse(word, cause);
	return ms;
}

static void print_keepalive(FILE *out, uint32_t value)
{
	if (value)
		print_milliseconds(out, value);
	else
		fputs("off", out);
}

/* Takes the code itself, or a time. A time never gives 0, which as an ACK timeout means none. */
static uint64_t parse_timer_code(const char *word, const char *cause)
{
	uint64_t code = 1, ns;

	if (is_number(word))
		return parse_number(word, cause);

	ns = parse_time(word, cause);
	while (code < 32 && TIMER_UNIT_NS << code < ns)
		code++;
	return code;
}

static uint64_t parse_rnr_timer(const char *word, const char *cause)
{
	static const uint32_t times_us[] = HAWSER_RNR_TIMES_US;

	if (is_number(word))
		return times_us[word_number(word, ARRAY_SIZE(times_us) - 1, cause)];
	return (parse_time(word, cause) + NS_PER_US - 1) / NS_PER_US;
}

static void print_rnr_timer(FILE *out, uint32_t value)
{
	print_microseconds(out, value);
}

/* A setting is printed in the first way that can say its value. */
static const struct syntax syntaxes[] = {
	{ "dscp", HAWSER_SETTING_TOS, parse_dscp, print_dscp, "not a DSCP from 0 to 63" },
	{ "tos", HAWSER_SETTING_TOS, parse_tos, print_number, "not a TOS from 0 to 255" },
	{ "service-level", HAWSER_SETTING_SERVICE_LEVEL, parse_number, print_number,
	  "not a service level from 0 to 15" },
	{ "mtu", HAWSER_SETTING_MTU, parse_mtu, print_number,
	  "not a path MTU: 256, 512, 1024, 2048 or 4096" },
	{ "source-port", HAWSER_SETTING_SOURCE_PORT, parse_source_port, print_source_port,
	  "source-port takes only the word \"stable\"" },
	{ "wire-ports", HAWSER_SETTING_WIRE_PORTS, parse_wire_ports, print_wire_ports,
	  "not a port or a range within 49152-65535" },
	{ "wire-port", HAWSER_SETTING_WIRE_PORTS, parse_wire_ports, print_wire_ports,
	  "not a port or a range within 49152-65535" },
	{ "response-timeout", HAWSER_SETTING_RESPONSE_TIMEOUT_MS, parse_milliseconds,
	  print_milliseconds, "not a time with its unit, from 1ms to 65s" },
	{ "retries", HAWSER_SETTING_RETRIES, parse_number, print_number,
	  "not a number of retries from 0 to 15" },
	{ "packet-lifetime", HAWSER_SETTING_PACKET_LIFETIME, parse_timer_code, print_number,
	  "not a time such as 1ms, nor a code from 0 to 30" },
	{ "ack-timeout", HAWSER_SETTING_ACK_TIMEOUT, parse_timer_code, print_number,
	  "not a time such as 67ms, nor a code from 0 to 31" },
	{ "rnr-timer", HAWSER_SETTING_RNR_TIMER_US, parse_rnr_timer, print_rnr_timer,
	  "not a time from 1us to 655.36ms, nor a code from 0 to 31" },
	{ "backlog", HAWSER_SETTING_BACKLOG, parse_number, print_number,
	  "not a number of requests from 0 to 2147483647" },
	{ "keepalive", HAWSER_SETTING_KEEPALIVE_MS, parse_keepalive, print_keepalive,
	  "not a time with its unit, from 100ms to 60min, nor \"off\"" },
	{ "keepalive-probes", HAWSER_SETTING_KEEPALIVE_PROBES, parse_number, print_number,
	  "not a number of probes from 1 to 127" },
};

/* Returns false if the first word names no setting. Otherwise it has used two words. */
bool setting_parse(char **words, struct rule *rule)
{
	for (const struct syntax *way = syntaxes; way < syntaxes + ARRAY_SIZE(syntaxes); way++) {
		uint64_t value;

		if (!word_is(*words, way->name))
			continue;
		if (rule->settings & 1U << way->setting)
			word_refuse(*words, "the rule already sets this");
		value = way->parse(word_value(words), way->cause);
		if (value < bounds[way->setting].min || value > bounds[way->setting].max)
			word_refuse(words[1], way->cause);

		rule->given |= RULE_HAS(SETTINGS);
		rule->settings |= 1U << way->setting;
		rule->values[way->setting] = value;
		return true;
	}
	return false;
}

/* The kernel would refuse it too, but could not name the setting. */
void setting_check_direction(const struct rule *rule)
{
	for (const struct syntax *way = syntaxes; way < syntaxes + ARRAY_SIZE(syntaxes); way++)
		if (rule->direction && rule->settings & 1U << way->setting &&
		    !(bounds[way->setting].directions & rule->direction))
			word_refuse(way->name, rule->direction == HAWSER_IN ?
				    "the connecting side chooses this; use an \"out\" rule" :
				    "only a listener has this; use an \"in\" rule");
}

/* Prints the name, a space and the value. A setting unknown to this program gets a number. */
void setting_print(FILE *out, uint32_t setting, uint32_t value)
{
	for (const struct syntax *way = syntaxes; way < syntaxes + ARRAY_SIZE(syntaxes); way++) {
		if (way->setting != setting ||
		    (way->print == print_dscp && value % (1 << ECN_BITS)))
			continue;
		fprintf(out, "%s ", way->name);
		way->print(out, value);
		return;
	}
	fprintf(out, "setting-%u %u", setting, value);
}
