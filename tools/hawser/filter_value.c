// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The values of a filter, in Hawser's words and in those of ss(8) and rdma(8). */
#include <ctype.h>
#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "filter.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

static struct choice *choices_add(struct choices *choices, uint64_t first, uint64_t last)
{
	choices->items = allocated(reallocarray(choices->items, choices->count + 1,
						sizeof(*choices->items)));
	choices->items[choices->count] = (struct choice){ .first = first, .last = last };
	return &choices->items[choices->count++];
}

void choices_free(struct choices *choices)
{
	while (choices->count)
		free(choices->items[--choices->count].name);
	free(choices->items);
	choices->items = NULL;
}

void choice_name(struct choices *choices, const char *word)
{
	choices_add(choices, 0, 0)->name = allocated(strdup(word));
}

/* N or N-M. */
static void choose_range(struct choices *choices, const char *word, uint64_t max, const char *cause)
{
	char *first = allocated(strdup(word)), *dash = strchr(first, '-');
	struct choice *range = choices_add(choices, 0, 0);

	if (dash == first || (dash && !dash[1]))
		word_refuse(word, cause);
	if (dash)
		*dash = '\0';
	range->first = word_number(first, max, cause);
	range->last = dash ? word_number(dash + 1, max, cause) : range->first;
	if (range->first > range->last)
		word_refuse(word, "a range starts with its lower end");
	free(first);
}

void choice_number(struct choices *choices, const char *word)
{
	choose_range(choices, word, UINT64_MAX, "not a number");
}

void choice_age(struct choices *choices, const char *word)
{
	choices_add(choices, 0, word_milliseconds(word));
}

void choice_netns(struct choices *choices, const char *word)
{
	uint64_t inode = namespace_parse(word);

	if (!all_netns)
		word_refuse(word, "the filter netns needs -a; for one namespace, use -n");
	choices_add(choices, inode, inode);
}

void choice_user(struct choices *choices, const char *word)
{
	const struct passwd *user;

	if (!word[strspn(word, "0123456789-")]) {
		choose_range(choices, word, UINT32_MAX, "not a number");
		return;
	}
	user = getpwnam(word);
	if (!user)
		word_refuse(word, "no such user");
	choices_add(choices, user->pw_uid, user->pw_uid);
}

/* A name means its port in /etc/services, and the one that the service has on RDMA. */
void choice_port(struct choices *choices, const char *word)
{
	static const struct {
		const char *name;
		uint16_t port;
	} services[] = {
		{ "nfs", 20049 }, { "nfsrdma", 20049 }, { "nvme", 4420 }, { "nvme-rdma", 4420 },
		{ "iser", 3260 }, { "rds", 18634 }, { "smbdirect", 445 }, { "smbdirect", 5445 },
	};
	size_t before = choices->count;
	const struct servent *service;

	word += *word == ':';
	if (!isalpha((unsigned char)*word)) {
		choose_range(choices, word, UINT16_MAX, "not a port from 0 to 65535");
		return;
	}

	for (size_t i = 0; i < ARRAY_SIZE(services); i++)
		if (word_is(word, services[i].name))
			choices_add(choices, services[i].port, services[i].port);
	service = getservbyname(word, NULL);
	if (service)
		choices_add(choices, ntohs(service->s_port), ntohs(service->s_port));
	if (choices->count == before)
		word_refuse(word, "not a port, nor the name of a service");
}

/* The colon before the port, by the rules of address_parse_pattern(); or NULL. */
static char *port_separator(char *word)
{
	if (*word == '[')
		return strchr(strchrnul(word, ']'), ':');
	if (strchr(word, ':') == strrchr(word, ':'))
		return strchr(word, ':');
	return strchr(word + strcspn(word, "%/"), ':');
}

/* The last label of a host's name starts with a letter, so a mistyped address is not looked up. */
static bool is_host_name(const char *word)
{
	const char *label = strchr(word, '\0');

	if (label > word && label[-1] == '.')
		label--;
	while (label > word && label[-1] != '.')
		label--;
	return isalpha((unsigned char)*label) && !strpbrk(word, ":/%[]");
}

static void choose_host(struct choices *choices, const struct pattern *host,
			const struct choices *ports)
{
	for (size_t i = 0; i < ports->count; i++)
		choices_add(choices, ports->items[i].first, ports->items[i].last)->pattern = *host;
}

static void choose_host_by_name(struct choices *choices, const char *name,
				const struct choices *ports)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int error = getaddrinfo(name, NULL, &hints, &found);

	if (error == EAI_NONAME)
		word_refuse(name, "not an IP address, nor the name of a host");
	if (error)
		word_refuse(name, gai_strerror(error));
	for (const struct addrinfo *one = found; one; one = one->ai_next) {
		struct pattern host = { .bits = 8 * sizeof(struct in6_addr), .port = -1 };

		if (one->ai_addrlen > sizeof(host.address))
			continue;
		memcpy(&host.address, one->ai_addr, one->ai_addrlen);
		choose_host(choices, &host, ports);
	}
	freeaddrinfo(found);
}

void choice_address(struct choices *choices, const char *word)
{
	char *host = allocated(strdup(word)), *colon = port_separator(host);
	struct choices ports = {};
	struct pattern pattern;

	if (colon && strcmp(colon, ":*"))
		choice_port(&ports, colon);
	else
		choices_add(&ports, 0, UINT16_MAX);
	if (colon)
		*colon = '\0';

	if (is_host_name(host)) {
		choose_host_by_name(choices, host, &ports);
	} else {
		address_parse_pattern(*host ? host : "*", &pattern);
		choose_host(choices, &pattern, &ports);
	}
	choices_free(&ports);
	free(host);
}

/* The path may be pasted from the mount point or from /proc/PID/cgroup. */
void choice_cgroup(struct choices *choices, const char *word)
{
	char *path;
	size_t len;

	if (!strncmp(word, "0::", strlen("0::")))
		word += strlen("0::");
	if (!strncmp(word, CGROUP_MOUNT, strlen(CGROUP_MOUNT)))
		word += strlen(CGROUP_MOUNT);
	if (asprintf(&path, "/%s", word + strspn(word, "/")) < 0)
		allocated(NULL);
	for (len = strlen(path); len && path[len - 1] == '/'; len--)
		path[len - 1] = '\0';
	choice_name(choices, path);
	free(path);
}

/* NULL ends @names. */
static bool is_among(const char *word, const char *const *names)
{
	while (*names && !word_is(word, *names))
		names++;
	return *names;
}

static void choose_among(struct choices *choices, const char *word, const char *const *names)
{
	char *cause;
	size_t len;
	FILE *out;

	if (is_among(word, names)) {
		choice_name(choices, word);
		return;
	}

	out = allocated(open_memstream(&cause, &len));
	fputs("not one of:", out);
	for (; *names; names++)
		fprintf(out, " %s", *names);
	if (fclose(out))
		allocated(NULL);
	word_refuse(word, cause);
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

void choice_direction(struct choices *choices, const char *word)
{
	choose_among(choices, word, NAMES("in", "out"));
}

void choice_port_space(struct choices *choices, const char *word)
{
	choose_among(choices, word, NAMES("tcp", "udp", "ib", "ipoib", "sdp"));
}

void choice_qp_type(struct choices *choices, const char *word)
{
	choose_among(choices, word, NAMES("RC", "UC", "UD", "XRC_INI", "XRC_TGT"));
}

void choice_qp_state(struct choices *choices, const char *word)
{
	choose_among(choices, word, NAMES("RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"));
}

/* An event may also be spelt as in <rdma/rdma_cma.h>. */
void choice_event(struct choices *choices, const char *word)
{
	static const char *const events[] = {
		"failure", "log", "address-resolved", "address-error", "route-resolved",
		"route-error", "connect-request", "connect-response", "connect-error",
		"unreachable", "rejected", "established", "disconnected", "device-removal",
		"multicast-join", "multicast-error", "address-change", "timewait-exit",
		"service-resolved", "service-error", "user", "internal", NULL
	};
	static const char prefix[] = "RDMA_CM_EVENT_";
	bool is_short;
	char *name;

	if (!strncasecmp(word, prefix, strlen(prefix)))
		word += strlen(prefix);
	is_short = !strncasecmp(word, "addr_", strlen("addr_")) ||
		   !strncasecmp(word, "addr-", strlen("addr-"));
	if (asprintf(&name, "%s%s", is_short ? "address" : "",
		     is_short ? word + strlen("addr") : word) < 0)
		allocated(NULL);

	choose_among(choices, name, events);
	free(name);
}

void choice_reason(struct choices *choices, const char *word)
{
	for (int reason = HAWSER_REASON_NONE + 1; reason < HAWSER_NR_REASONS; reason++) {
		if (word_is(word, reason_names[reason])) {
			choice_name(choices, word);
			return;
		}
	}
	word_refuse(word, "no such reason; \"hawser stats all\" lists them");
}

/* What other tools call our states. None of their words is also one of ours. */
static const struct {
	const char *words[4];
	const char *states[7];
} foreign_states[] = {
	/* ss(8) */
	{ { "established", "estab" }, { "connected" } },
	{ { "listen" }, { "listening" } },
	{ { "syn-sent" }, { "connecting", "responded" } },
	{ { "syn-recv" }, { "requested", "accepting" } },
	{ { "close-wait", "time-wait" }, { "disconnected" } },
	{ { "closed", "close", "unconn" }, { "idle", "bound", "failed", "disconnected" } },
	{ { "bound-inactive" }, { "bound" } },
	/* rdma(8), as cma/tables/state.c reports them to it */
	{ { "addr-bound" }, { "bound" } },
	{ { "addr-resolved" }, { "addr-known" } },
	{ { "route-resolved" }, { "route-known" } },
	{ { "connect" },
	  { "connecting", "responded", "requested", "accepting", "connected", "failed" } },
	{ { "disconnect" }, { "disconnected" } },
	{ { "device-removal" }, { "removed" } },
	{ { "destroying" }, { "dying" } },
};

/* Our own states are the kernel's to name. Returns false if the word means no state. */
static bool choose_state(struct choices *choices, const char *word)
{
	size_t before = choices->count;
	json_object *stats, *counter;

	for (size_t i = 0; i < ARRAY_SIZE(foreign_states); i++)
		if (is_among(word, foreign_states[i].words))
			for (const char *const *state = foreign_states[i].states; *state; state++)
				choice_name(choices, *state);
	if (choices->count > before)
		return true;

	stats = kernel_ask(kernel_request(HAWSER_CMD_STATS));
	record_for_each(counter, record_get(stats, "states"))
		if (word_is(word, record_text(counter, "state") ?: ""))
			choice_name(choices, word);
	json_object_put(stats);
	return choices->count > before;
}

void choice_state(struct choices *choices, const char *word)
{
	if (!choose_state(choices, word))
		word_refuse(word, "no such state; \"hawser stats all\" lists them");
}

bool choice_is_state(const char *word)
{
	struct choices choices = {};
	bool known = choose_state(&choices, word);

	choices_free(&choices);
	return known;
}
