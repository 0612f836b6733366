// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns the attributes of a message into a record. */
#include <arpa/inet.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_cm.h>

#include "rule.h"

#define PS_SDP 0x0001

#define REASON_NAME(id, name)[HAWSER_REASON_##id] = name,

const char *const reason_names[HAWSER_NR_REASONS] = { HAWSER_REASONS(REASON_NAME) };

static void parse_attrs(json_object *record, const void *payload, size_t len);

void record_set(json_object *record, const char *key, json_object *value)
{
	if (json_object_object_add(record, key, allocated(value)))
		allocated(NULL);
}

/* @ns is the time since 1970. In JSON the time ends in its zone, which text has apart. */
void record_stamp(json_object *record, uint64_t ns)
{
	time_t seconds = ns / 1000000000;
	char text[96], zone[32];
	struct tm local;
	size_t len;

	len = strftime(text, sizeof(text), "%FT%T", localtime_r(&seconds, &local));
	snprintf(zone, sizeof(zone), "%c%02ld:%02ld", local.tm_gmtoff < 0 ? '-' : '+',
		 labs(local.tm_gmtoff) / 3600, labs(local.tm_gmtoff) / 60 % 60);
	snprintf(text + len, sizeof(text) - len, ".%06u%s", (unsigned int)(ns / 1000 % 1000000),
		 output_json ? zone : "");
	record_set(record, "time", json_object_new_string(text));
	if (!output_json)
		record_set(record, "zone", json_object_new_string(zone));
}

void record_stamp_ago(json_object *record, uint64_t ms)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	record_stamp(record, now.tv_sec * 1000000000ULL + now.tv_nsec - ms * 1000000);
}

/* These three take a NULL record, and give NULL or 0 for what is not there. */
json_object *record_get(const json_object *record, const char *key)
{
	return json_object_object_get(record, key);
}

const char *record_text(const json_object *record, const char *key)
{
	return json_object_get_string(record_get(record, key));
}

uint64_t record_number(const json_object *record, const char *key)
{
	return json_object_get_uint64(record_get(record, key));
}

size_t record_length(const json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static void record_append(json_object *record, const char *key, json_object *value)
{
	if (!record_get(record, key))
		record_set(record, key, json_object_new_array());
	if (json_object_array_add(record_get(record, key), allocated(value)))
		allocated(NULL);
}

static void record_set_and_free(json_object *record, const char *key, char *text)
{
	record_set(record, key, json_object_new_string(text));
	free(text);
}

/* A number that is newer than this program stands for itself. */
static void record_set_name(json_object *record, const char *key, const char *name, uint32_t number)
{
	char digits[sizeof("4294967295")];

	sprintf(digits, "%u", number);
	record_set(record, key, json_object_new_string(name ?: digits));
}

static uint64_t attr_number(const struct nlattr *attr)
{
	switch (mnl_attr_get_payload_len(attr)) {
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attr);
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attr);
	default:
		errx(EXIT_SYSTEM, "attribute %u is malformed", mnl_attr_get_type(attr));
	}
}

static char *attr_text(const struct nlattr *attr, bool keep_spaces)
{
	char *raw = allocated(strndup(mnl_attr_get_payload(attr), mnl_attr_get_payload_len(attr)));
	char *text = word_escape(raw, keep_spaces);

	free(raw);
	return text;
}

static json_object *attr_nest(const struct nlattr *attr)
{
	json_object *nest = allocated(json_object_new_object());

	parse_attrs(nest, mnl_attr_get_payload(attr), mnl_attr_get_payload_len(attr));
	return nest;
}

static void parse_number(json_object *record, const char *key, const struct nlattr *attr)
{
	record_set(record, key, json_object_new_uint64(attr_number(attr)));
}

static void parse_numbers(json_object *record, const char *key, const struct nlattr *attr)
{
	const char *payload = mnl_attr_get_payload(attr);
	uint64_t number;

	for (size_t i = 0; i < mnl_attr_get_payload_len(attr) / sizeof(number); i++) {
		memcpy(&number, payload + i * sizeof(number), sizeof(number));
		record_append(record, key, json_object_new_uint64(number));
	}
}

static void parse_name(json_object *record, const char *key, const struct nlattr *attr)
{
	record_set_and_free(record, key, attr_text(attr, false));
}

static void parse_phrase(json_object *record, const char *key, const struct nlattr *attr)
{
	record_set_and_free(record, key, attr_text(attr, true));
}

static void parse_event(json_object *record, const char *key, const struct nlattr *attr)
{
	char *text = attr_text(attr, true);

	for (char *space = strchr(text, ' '); space; space = strchr(space, ' '))
		*space = '-';
	record_set_and_free(record, key, text);
}

static void parse_address(json_object *record, const char *key, const struct nlattr *attr)
{
	char *host, port_key[32];
	unsigned int port;

	host = address_format(mnl_attr_get_payload(attr), mnl_attr_get_payload_len(attr), &port);
	if (!host)
		return;
	record_set_and_free(record, key, host);
	snprintf(port_key, sizeof(port_key), "%s_port", key);
	if (port)
		record_set(record, port_key, json_object_new_uint64(port));
}

static void parse_gid(json_object *record, const char *key, const struct nlattr *attr)
{
	char text[INET6_ADDRSTRLEN];

	if (mnl_attr_get_payload_len(attr) == sizeof(struct in6_addr) &&
	    inet_ntop(AF_INET6, mnl_attr_get_payload(attr), text, sizeof(text)))
		record_set(record, key, json_object_new_string(text));
}

static void parse_port_space(json_object *record, const char *key, const struct nlattr *attr)
{
	static const char *const names[] = {
		[PS_SDP] = "sdp", [RDMA_PS_IPOIB] = "ipoib", [RDMA_PS_TCP] = "tcp",
		[RDMA_PS_UDP] = "udp", [RDMA_PS_IB] = "ib",
	};
	uint32_t space = attr_number(attr);

	record_set_name(record, key, space < ARRAY_SIZE(names) ? names[space] : NULL, space);
}

static void parse_qp_type(json_object *record, const char *key, const struct nlattr *attr)
{
	static const char *const names[] = {
		[IB_UVERBS_QPT_RC] = "RC", [IB_UVERBS_QPT_UC] = "UC", [IB_UVERBS_QPT_UD] = "UD",
		[IB_UVERBS_QPT_XRC_INI] = "XRC_INI", [IB_UVERBS_QPT_XRC_TGT] = "XRC_TGT",
	};
	uint32_t type = attr_number(attr);

	record_set_name(record, key, type < ARRAY_SIZE(names) ? names[type] : NULL, type);
}

static void parse_reason(json_object *record, const char *key, const struct nlattr *attr)
{
	uint32_t reason = attr_number(attr);

	if (reason != HAWSER_REASON_NONE)
		record_set_name(record, key,
				reason < HAWSER_NR_REASONS ? reason_names[reason] : NULL, reason);
}

static void parse_status(json_object *record, const char *key, const struct nlattr *attr)
{
	int32_t status = attr_number(attr);
	const char *name = status < 0 && status > INT32_MIN ? strerrorname_np(-status) : NULL;
	char text[sizeof("status -2147483648")];

	record_set(record, key, json_object_new_int(status));
	sprintf(text, "status %d", status);
	if (status)
		record_set(record, "error", json_object_new_string(name ?: text));
}

static void parse_nest(json_object *record, const char *key, const struct nlattr *attr)
{
	record_set(record, key, attr_nest(attr));
}

static void parse_repeated(json_object *record, const char *key, const struct nlattr *attr)
{
	record_append(record, key, attr_nest(attr));
}

/* A notification numbers a process in several PID namespaces, of which one may be ours. */
static void parse_ns_pid(json_object *record, const char *key, const struct nlattr *attr)
{
	json_object *nest = attr_nest(attr);

	if (record_number(nest, "pid_ns") == namespace_own_pid())
		record_set(record, key, json_object_new_uint64(record_number(nest, "pid")));
	json_object_put(nest);
}

static void parse_flag(json_object *record, const char *key, const struct nlattr *attr)
{
	record_set(record, key, json_object_new_boolean(true));
}

static void parse_verdict(json_object *record, const char *key, const struct nlattr *attr)
{
	record_set_name(record, key, rule_verdict_name(attr_number(attr)), attr_number(attr));
}

static void parse_direction(json_object *record, const char *key, const struct nlattr *attr)
{
	record_set(record, key, json_object_new_string(rule_direction_name(attr_number(attr))));
}

/* A setting that a rule gave. It is added to a list, and to the phrase "given" for people. */
static void parse_given(json_object *record, const char *key, const struct nlattr *attr)
{
	json_object *given = attr_nest(attr);
	const char *before = record_text(record, "given");
	char *words, *value, *phrase;
	size_t len;
	FILE *out = allocated(open_memstream(&words, &len));

	setting_print(out, record_number(given, "setting"), record_number(given, "value"));
	if (fclose(out) ||
	    asprintf(&phrase, "%s%s%s (rule %s%s)", before ?: "", before ? " " : "", words,
		     record_text(given, "rule"), record_get(given, "force") ? ", forced" : "") < 0)
		allocated(NULL);
	record_set_and_free(record, "given", phrase);

	value = strchr(words, ' ');
	*value++ = '\0';
	record_set(given, "value", json_object_new_string(value));
	record_set_and_free(given, "setting", words);
	record_append(record, key, given);
}

static const struct {
	const char *key;
	void (*parse)(json_object *record, const char *key, const struct nlattr *attr);
} attrs[HAWSER_A_MAX + 1] = {
	[HAWSER_A_COOKIE] = { "id", parse_number },
	[HAWSER_A_COOKIES] = { "ids", parse_numbers },
	[HAWSER_A_STATE] = { "state", parse_name },
	[HAWSER_A_AGE_MS] = { "age_ms", parse_number },
	[HAWSER_A_LOCAL] = { "local", parse_address },
	[HAWSER_A_PEER] = { "peer", parse_address },
	[HAWSER_A_OTHER_ADDR] = { "other", parse_address },
	[HAWSER_A_PORT_SPACE] = { "port_space", parse_port_space },
	[HAWSER_A_QP_TYPE] = { "qp_type", parse_qp_type },
	[HAWSER_A_QPN] = { "qpn", parse_number },
	[HAWSER_A_IFNAME] = { "interface", parse_name },
	[HAWSER_A_OTHER_IFNAME] = { "other_interface", parse_name },
	[HAWSER_A_DEVICE] = { "device", parse_name },
	[HAWSER_A_DEVICE_PORT] = { "device_port", parse_number },
	[HAWSER_A_TRANSPORT] = { "transport", parse_name },
	[HAWSER_A_GID] = { "gid", parse_gid },
	[HAWSER_A_GID_INDEX] = { "gid_index", parse_number },
	[HAWSER_A_ROCE_VERSION] = { "roce_version", parse_number },
	[HAWSER_A_OWNER] = { "owner", parse_nest },
	[HAWSER_A_HOLDER] = { "holder", parse_nest },
	[HAWSER_A_MODULE] = { "module", parse_name },
	[HAWSER_A_UID] = { "uid", parse_number },
	[HAWSER_A_PID] = { "pid", parse_number },
	[HAWSER_A_COMM] = { "comm", parse_name },
	[HAWSER_A_BACKLOG] = { "backlog", parse_number },
	[HAWSER_A_PENDING] = { "pending", parse_number },
	[HAWSER_A_TOS] = { "tos", parse_number },
	[HAWSER_A_WIRE_PORT] = { "wire_port", parse_number },
	[HAWSER_A_EVENT] = { "event", parse_event },
	[HAWSER_A_REASON] = { "reason", parse_reason },
	[HAWSER_A_STATUS] = { "status", parse_status },
	[HAWSER_A_COUNT] = { "count", parse_number },
	[HAWSER_A_CALL] = { "call", parse_name },
	[HAWSER_A_DETAIL] = { "detail", parse_phrase },
	[HAWSER_A_VALUE] = { "value", parse_number },
	[HAWSER_A_LIMIT] = { "limit", parse_number },
	[HAWSER_A_ELAPSED_MS] = { "elapsed_ms", parse_number },
	[HAWSER_A_REASON_COUNTER] = { "reasons", parse_repeated },
	[HAWSER_A_STATE_COUNTER] = { "states", parse_repeated },
	[HAWSER_A_LATENCY] = { "latency", parse_repeated },
	[HAWSER_A_PHASE] = { "phase", parse_name },
	[HAWSER_A_SUM_NS] = { "sum_ns", parse_number },
	[HAWSER_A_BUCKET] = { "buckets", parse_repeated },
	[HAWSER_A_BOUND_NS] = { "bound_ns", parse_number },
	[HAWSER_A_RULE] = { "rule", parse_number },
	[HAWSER_A_HITS] = { "hits", parse_number },
	[HAWSER_A_CONNECTIONS] = { "connections", parse_number },
	[HAWSER_A_REFUSED] = { "refused", parse_number },
	[HAWSER_A_VERDICT] = { "verdict", parse_verdict },
	[HAWSER_A_DIRECTION] = { "direction", parse_direction },
	[HAWSER_A_GIVEN] = { "settings", parse_given },
	[HAWSER_A_SETTING] = { "setting", parse_number },
	[HAWSER_A_FORCE] = { "force", parse_flag },
	[HAWSER_A_TIME_MS] = { "time_ms", parse_number },
	[HAWSER_A_PEER_QPN] = { "peer_qpn", parse_number },
	[HAWSER_A_QP_STATE] = { "qp_state", parse_name },
	[HAWSER_A_MTU] = { "mtu", parse_number },
	[HAWSER_A_FAULT] = { "fault", parse_reason },
	[HAWSER_A_RTT_NS] = { "rtt_ns", parse_number },
	[HAWSER_A_NETNS] = { "netns", parse_number },
	[HAWSER_A_TIME_NS] = { "time_ns", parse_number },
	[HAWSER_A_NS_PID] = { "pid", parse_ns_pid },
	[HAWSER_A_PID_NS] = { "pid_ns", parse_number },
	[HAWSER_A_CGROUP] = { "cgroup", parse_name },
	[HAWSER_A_SERVICE] = { "service", parse_number },
	[HAWSER_A_LOST] = { "lost", parse_number },
};

static void parse_attrs(json_object *record, const void *payload, size_t len)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload((void *)payload, len) {
		uint16_t type = mnl_attr_get_type(attr);

		if (type < ARRAY_SIZE(attrs) && attrs[type].parse)
			attrs[type].parse(record, attrs[type].key, attr);
	}
}

json_object *record_parse(const struct nlmsghdr *message)
{
	json_object *record = allocated(json_object_new_object());
	size_t len = mnl_nlmsg_get_payload_len(message);

	if (len > GENL_HDRLEN)
		parse_attrs(record, mnl_nlmsg_get_payload_offset(message, GENL_HDRLEN),
			    len - GENL_HDRLEN);
	namespace_describe(record);
	return record;
}
