// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser ping: the round trip to a peer's connection manager. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "hawser.h"

#define MAX_TIMEOUT_MS 5000

#define PING_TEMPLATE \
	"{peer:host}< from {local:host}>< interface {interface}>< device {device}>" \
	"</{device_port}>< time {rtt_ns}>< reason {reason}>< ({error})>\n" EXPLANATION_TEMPLATE

struct ping {
	union address peer;
	union address local;
	unsigned int ifindex;
	uint64_t timeout_ms;
	uint64_t count;
};

static void ping_parse(char **words, struct ping *ping)
{
	if (!*words)
		errx(EXIT_USAGE, "ping needs a destination address");
	address_parse(*words++, &ping->peer);

	for (; *words; words += 2) {
		if (word_is(*words, "from")) {
			address_parse(word_value(words), &ping->local);
			if (ping->local.sa.sa_family != ping->peer.sa.sa_family)
				word_refuse(words[1], "not of the destination's address family");
		} else if (word_is(*words, "interface") || word_is(*words, "dev") ||
			   word_is(*words, "vrf")) {
			ping->ifindex = word_interface(word_value(words));
		} else if (word_is(*words, "count")) {
			ping->count = word_number(word_value(words), UINT32_MAX, "not a count");
			if (!ping->count)
				word_refuse(words[1], "the count is at least 1");
		} else if (word_is(*words, "timeout")) {
			ping->timeout_ms = word_milliseconds(word_value(words));
			if (!ping->timeout_ms || ping->timeout_ms > MAX_TIMEOUT_MS)
				word_refuse(words[1], "not a time from 1ms to 5s");
		} else {
			word_refuse(*words,
				    "only from, interface, count and timeout follow a destination");
		}
	}
}

/* The second message adds the outcome to the route that the first gave. */
static void ping_merge(const struct nlmsghdr *message, void *answer)
{
	json_object *part = record_parse(message);

	json_object_object_foreach(part, key, value)
		record_set(answer, key, json_object_get(value));
	json_object_put(part);
}

static void ping_check(int status, const json_object *answer)
{
	const char *transport = record_text(answer, "transport");

	if (status == -EBUSY)
		errx(EXIT_SYSTEM, "too many pings are under way; only root has no limit");
	if (status == -EOPNOTSUPP && transport && !strcmp(transport, "iwarp"))
		errx(EXIT_SYSTEM, "%s is iWARP, which has no such question; use ping(8)",
		     record_text(answer, "device"));
	if (status == -EOPNOTSUPP && transport)
		errx(EXIT_SYSTEM, "ping needs Hawser's ib_cm, and another is loaded");
	kernel_check(status);
}

static bool ping_once(const struct ping *ping)
{
	struct nlmsghdr *request = kernel_request(HAWSER_CMD_PING);
	json_object *answer = allocated(json_object_new_object());
	bool answered;

	request->nlmsg_flags = NLM_F_DUMP;
	address_put(request, HAWSER_A_PEER, &ping->peer);
	if (ping->local.sa.sa_family)
		address_put(request, HAWSER_A_LOCAL, &ping->local);
	if (ping->ifindex)
		mnl_attr_put_u32(request, HAWSER_A_IFINDEX, ping->ifindex);
	if (ping->timeout_ms)
		mnl_attr_put_u32(request, HAWSER_A_LIMIT, ping->timeout_ms);
	ping_check(kernel_try(request, ping_merge, answer), answer);

	/* The source port is that of the kernel's id, and was never on the wire. */
	json_object_object_del(answer, "local_port");
	explain(answer);
	output_record(answer, PING_TEMPLATE);
	fflush(stdout);
	answered = record_get(answer, "rtt_ns");
	json_object_put(answer);
	return answered;
}

int cmd_ping(char **words)
{
	struct ping ping = { .count = 1 };
	bool answered;

	ping_parse(words, &ping);
	answered = ping_once(&ping);
	while (--ping.count) {
		sleep(1);
		answered |= ping_once(&ping);
	}
	return answered ? EXIT_OK : EXIT_NEGATIVE;
}
