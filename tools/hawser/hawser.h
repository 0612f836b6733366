/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Each message from the kernel becomes a record: the JSON object that -j prints.
 * Filters, text and explanations all read that, so they cannot disagree with it.
 *
 * A function that meets an error it has no way to return ends the program.
 */
#ifndef HAWSER_H
#define HAWSER_H

#include <err.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdnoreturn.h>

#include <json.h>
#include <libmnl/libmnl.h>

#include <rdma/hawser_netlink.h>
#include <rdma/hawser_reason.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* The first three are those of ip(8). */
enum exit_status {
	EXIT_OK,
	EXIT_USAGE,
	EXIT_SYSTEM,
	EXIT_NEGATIVE,
	EXIT_NOT_LOADED,
};

static inline void *allocated(void *memory)
{
	if (!memory)
		errx(EXIT_SYSTEM, "out of memory");
	return memory;
}

/* The options -a and --dry-run. */
extern bool all_netns, dry_run;

/* The commands. Each takes the words after its name, ended by NULL. */
int cmd_addresses(char **words);
int cmd_audit(char **words);
int cmd_capture(char **words);
int cmd_kill(char **words);
int cmd_list(char **words);
int cmd_ping(char **words);
int cmd_report(char **words);
int cmd_route(char **words);
int cmd_rule(char **words);
int cmd_stats(char **words);
int cmd_version(char **words);
int cmd_watch(char **words);
int cmd_why(char **words);

/* help.c */
void help_print_summary(FILE *out);
bool help_print(const char *topic);

/* version.c */
extern const char version_of_tool[];

const char *version_of_module(const char *module);
const char *version_whose(const char *module);

/* word.c */
extern const char *word_place;

char *word_trim(char *word);
bool word_is(const char *word, const char *name);
char *word_escape(const char *word, bool keep_spaces);
char *word_unescape(const char *word);
void word_set_place(const char *file, size_t line);
noreturn void word_fail(const char *cause);
noreturn void word_refuse(const char *word, const char *cause);
char *word_value(char **words);
uint64_t word_number(const char *word, uint64_t max, const char *cause);
uint64_t word_milliseconds(const char *word);
unsigned int word_interface(const char *word);

/* address.c */
union address {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

struct pattern {
	union address address;	/* of family AF_UNSPEC if only a port was given */
	unsigned int bits;	/* of the address as IPv6 */
	int port;		/* -1 for any */
};

struct in6_addr address_as_ipv6(const union address *address);
void address_parse_pattern(const char *word, struct pattern *pattern);
void address_parse(const char *word, union address *address);
void address_put(struct nlmsghdr *request, uint16_t type, const union address *address);
bool address_matches(const struct pattern *pattern, const char *host, uint64_t port);
char *address_format(const void *sockaddr, size_t len, unsigned int *port);

/* netlink.c */
typedef void netlink_reader(const struct nlmsghdr *message, void *context);

/* What the kernel said of the last request that it refused, or "". */
extern char netlink_complaint[256];

struct mnl_socket *netlink_open(int bus);
int netlink_receive(struct mnl_socket *socket, netlink_reader *reader, void *context);
int netlink_talk(struct mnl_socket *socket, struct nlmsghdr *request, netlink_reader *reader,
		 void *context);

/* kernel.c */
typedef void record_reader(json_object *record, void *context);

/* A generic netlink family with one multicast group. kernel_find() fills in the numbers. */
struct kernel_family {
	const char *name, *group_name, *module;
	uint16_t id;
	uint32_t group;
};

bool kernel_find(struct kernel_family *family);
struct nlmsghdr *kernel_request_of(const struct kernel_family *family, uint8_t command);
bool kernel_is_loaded(void);
struct nlmsghdr *kernel_request(enum hawser_command command);
void kernel_check(int status);
int kernel_try(struct nlmsghdr *request, netlink_reader *reader, void *context);
json_object *kernel_ask(struct nlmsghdr *request);
void kernel_dump(enum hawser_command command, record_reader *reader, void *context);
json_object *kernel_collect(enum hawser_command command);

/* follow.c */
void follow_await(struct kernel_family *family);
void follow_join(const struct kernel_family *family);
bool follow_next(const struct kernel_family *family, int timeout_ms, netlink_reader *reader,
		 void *context, uint32_t *lost);

/* watch.c */
bool watch_next(const struct kernel_family *family, int timeout_ms, record_reader *reader,
		void *context);
json_object *watch_note(const char *kind);

/* namespace.c */
void namespace_enter(const char *name);
uint64_t namespace_parse(const char *name);
uint64_t namespace_own_net(void);
uint64_t namespace_own_pid(void);
void namespace_describe(json_object *record);

/* device.c */
bool device_exists(const char *name);

/* stats.c */
json_object *stats_collect(void);

/* metrics.c */
void metrics_print(void);

/* record.c */
extern const char *const reason_names[HAWSER_NR_REASONS];

json_object *record_parse(const struct nlmsghdr *message);
void record_set(json_object *record, const char *key, json_object *value);
void record_stamp(json_object *record, uint64_t ns);
void record_stamp_ago(json_object *record, uint64_t ms);
json_object *record_get(const json_object *record, const char *key);
const char *record_text(const json_object *record, const char *key);
uint64_t record_number(const json_object *record, const char *key);
size_t record_length(const json_object *array);

#define record_for_each(item, array) \
	for (size_t i_ = 0; \
	     i_ < record_length(array) && ((item) = json_object_array_get_idx(array, i_)); i_++)

/* filter.c */
enum filter_subject {
	FILTER_IDS = 1,
	FILTER_FAILURES = 2,
	FILTER_EVENTS = 4,
	FILTER_MESSAGES = 8,
};

struct filter;

struct filter *filter_parse(char **words, enum filter_subject subject);
bool filter_matches(const struct filter *filter, const json_object *record);
bool filter_selects_by(const struct filter *filter, const char *keyword);
void filter_free(struct filter *filter);

/* template.c */
void template_print(FILE *out, const char *template, const json_object *record);
void template_print_duration(FILE *out, uint64_t ns);

/* explain.c */
void explain(json_object *failure);

/* output.c */
extern bool output_json, output_pretty;

void output_record(json_object *record, const char *template);
void output_item(json_object *record, const char *template);
size_t output_end(void);
void output_flush(void);

#define NETNS_TEMPLATE "< netns {netns_name}| netns {netns}>"

#define RULES_TEMPLATE "< rule {rule} {verdict}>< set {given}>"

#define ID_TEMPLATE \
	"id {id} state {state}< age {age_ms}>< local {local}>< peer {peer}>" \
	"< port-space {port_space}>< qp-type {qp_type}>< qpn {qpn}>< interface {interface}>" \
	"< device {device}></{device_port}>< owner {owner}>< uid {owner.uid}>" \
	"< backlog {backlog}>< pending {pending}>< tos {tos}>< wire-port {wire_port}>" \
	"< mtu {mtu}>< qp-state {qp_state}>< peer-qpn {peer_qpn}>" \
	RULES_TEMPLATE "< reason {reason}>< fault {fault}>" NETNS_TEMPLATE "\n"

#define EXPLANATION_TEMPLATE "<    {message}\n><    Try: {advice}\n>"

#define FAILURE_FACTS_TEMPLATE \
	"{reason}< ({error})>< owner {owner}>< local {local}>< peer {peer}>" \
	"< interface {interface}>< device {device}></{device_port}>" RULES_TEMPLATE NETNS_TEMPLATE

#define FAILURE_TEMPLATE FAILURE_FACTS_TEMPLATE "\n" EXPLANATION_TEMPLATE

#define LOG_TEMPLATE \
	"log rule {rule} {verdict} {direction}< local {local}>< peer {peer}>" \
	"< interface {interface}>< device {device}></{device_port}>< owner {owner}>" \
	"< uid {owner.uid}>" NETNS_TEMPLATE

#define LOST_TEMPLATE "lost {count} records that could not be delivered"

#endif /* HAWSER_H */
