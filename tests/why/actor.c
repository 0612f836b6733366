// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A program that does as it is told, to play the parts that rping cannot.
 *
 * It reads lines of "[xCOUNT] SLOT VERB ARGUMENT...[, [SLOT] VERB ARGUMENT...]...".
 * A line stops at its first error. Its answer, that of the last round, is that
 * errno, else the last verb's own answer, else "ok". Ids live in numbered slots,
 * and a listener's request arrives in the slot after it.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <rdma/hawser_option.h>
#include <rdma/hawser_reason.h>

#include "ucm.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define PATIENCE_MS	90000
#define SLOTS		16

static struct ucm_id slots[SLOTS + 1];
static char answer[64];
static char *arguments;

static const char *word(void)
{
	return strsep(&arguments, " ") ?: "";
}

static unsigned int number(void)
{
	return strtoul(word(), NULL, 0);
}

static union ucm_addr address(void)
{
	const char *host = word();

	return ucm_ip(host, number());
}

static int open_slot(struct ucm_id *slot)
{
	if (slot->fd <= 0)
		slot->fd = ucm_open();
	return slot->fd < 0 ? slot->fd : 0;
}

/* [PORT_SPACE QP_TYPE]. The slot's former id lives on, nameless. */
static int verb_new(struct ucm_id *slot)
{
	unsigned int space = number() ?: RDMA_PS_TCP;

	return open_slot(slot) ?: ucm_create(slot->fd, space, number(), 1, slot);
}

static int verb_destroy(struct ucm_id *slot)
{
	return ucm_destroy(*slot, NULL);
}

/* Ends every id that the slot has had. */
static int verb_close(struct ucm_id *slot)
{
	if (slot->fd > 0)
		close(slot->fd);
	slot->fd = 0;
	return 0;
}

/* HOST PORT */
static int verb_bind(struct ucm_id *slot)
{
	union ucm_addr addr = address();

	return ucm_bind(*slot, &addr);
}

/* INDEX: a link-local address with any scope. */
static int verb_bind_scope(struct ucm_id *slot)
{
	union ucm_addr addr = ucm_ip("fe80::1", 0);

	addr.in6.sin6_scope_id = number();
	return ucm_bind(*slot, &addr);
}

/* BACKLOG */
static int verb_listen(struct ucm_id *slot)
{
	return ucm_listen(*slot, number());
}

static int verb_event(struct ucm_id *slot)
{
	struct rdma_ucm_event_resp event;
	int err = ucm_get_event(slot->fd, &event, PATIENCE_MS), fd;

	if (err)
		return err;
	if (event.event == UCM_TIMEWAIT_EXIT)
		return verb_event(slot);

	sprintf(answer, "%s %d", ucm_event_name(event.event), event.status);
	if (event.event != UCM_CONNECT_REQUEST)
		return 0;

	err = open_slot(&slot[1]);
	fd = slot[1].fd;
	slot[1] = (struct ucm_id){ .fd = slot->fd, .handle = event.id };
	return err ?: ucm_migrate(&slot[1], fd, NULL);
}

/* HOST PORT [MILLISECONDS] */
static int verb_resolve(struct ucm_id *slot)
{
	union ucm_addr addr = address();

	return ucm_resolve_addr(*slot, NULL, &addr, number() ?: PATIENCE_MS) ?: verb_event(slot);
}

/* [MILLISECONDS] */
static int verb_route(struct ucm_id *slot)
{
	return ucm_resolve_route(*slot, number() ?: PATIENCE_MS) ?: verb_event(slot);
}

/* [LENGTH [BYTE]] of the private data. The QP number is made up. */
static struct rdma_ucm_conn_param parameters(void)
{
	static __u32 serial;
	struct rdma_ucm_conn_param param = {
		.qp_num = (getpid() % 127 + 1) << 17 | serial++,
		.private_data_len = number(),
	};

	memset(param.private_data, number(), param.private_data_len);
	return param;
}

static int verb_connect(struct ucm_id *slot)
{
	struct rdma_ucm_conn_param param = parameters();

	return ucm_connect(*slot, &param, NULL);
}

static int verb_accept(struct ucm_id *slot)
{
	struct rdma_ucm_conn_param param = parameters();

	return ucm_accept(*slot, 1, &param, NULL);
}

static int verb_confirm(struct ucm_id *slot)
{
	return ucm_accept(*slot, 1, NULL, NULL);
}

static int verb_reject(struct ucm_id *slot)
{
	struct rdma_ucm_conn_param param = parameters();

	return ucm_reject(*slot, param.private_data, param.private_data_len, 0);
}

static int verb_disconnect(struct ucm_id *slot)
{
	return ucm_disconnect(*slot);
}

/* HOST PORT */
static int verb_join(struct ucm_id *slot)
{
	union ucm_addr addr = address();
	struct ucm_id group;

	return ucm_join(*slot, &addr, 0, 1, &group);
}

/* NAME VALUE */
static int verb_set(struct ucm_id *slot)
{
	static const char *const names[] = {
		[HAWSER_OPT_TOS] = "tos",
		[HAWSER_OPT_REUSEADDR] = "reuseaddr",
		[HAWSER_OPT_WIRE_PORT] = "wire-port",
		[HAWSER_OPT_RESPONSE_TIMEOUT_MS] = "timeout",
		[HAWSER_OPT_RETRIES] = "retries",
		[HAWSER_OPT_INTERFACE] = "interface",
	};
	const char *name = word();
	__u32 value = number();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i] && !strcmp(names[i], name))
			return ucm_set_option(*slot, HAWSER_LEVEL_SET, i, &value, sizeof(value));
	errx(2, "no such option: %s", name);
}

#define REASON_NAME(id, name)[HAWSER_REASON_##id] = name,

static int verb_reason(struct ucm_id *slot)
{
	static const char *const names[] = { HAWSER_REASONS(REASON_NAME) };
	__u32 reason = UINT32_MAX;
	int err = ucm_set_option(*slot, HAWSER_LEVEL_GET, HAWSER_OPT_REASON, &reason,
				 sizeof(reason));

	sprintf(answer, "%s", reason < ARRAY_SIZE(names) ? names[reason] : "unknown");
	return err;
}

/* NUMBER: sends that command with no arguments. */
static int verb_command(struct ucm_id *slot)
{
	return open_slot(slot) ?: ucm_command(slot->fd, number(), "", 0, 0);
}

/* HOST PORT: listens there with a TCP socket. */
static int verb_tcp(struct ucm_id *slot)
{
	union ucm_addr addr = address();

	slot->fd = socket(addr.sa.sa_family, SOCK_STREAM, 0);
	return bind(slot->fd, &addr.sa, ucm_addr_size(&addr)) || listen(slot->fd, 1) ? -errno : 0;
}

/* N: the kernel's Nth allocation for this process fails; 0 for none. */
static int verb_starve(struct ucm_id *slot)
{
	const char *nth = word();
	static int fd;

	fd = fd ?: open("/proc/thread-self/fail-nth", O_WRONLY);
	return write(fd, nth, strlen(nth)) < 0 ? -errno : 0;
}

/* The rest of the command becomes the name of the process. */
static int verb_name(struct ucm_id *slot)
{
	return prctl(PR_SET_NAME, arguments) ? -errno : 0;
}

static const struct {
	const char *name;
	int (*run)(struct ucm_id *slot);
} verbs[] = {
	{ "accept", verb_accept },
	{ "bind", verb_bind },
	{ "bind-scope", verb_bind_scope },
	{ "close", verb_close },
	{ "command", verb_command },
	{ "confirm", verb_confirm },
	{ "connect", verb_connect },
	{ "destroy", verb_destroy },
	{ "disconnect", verb_disconnect },
	{ "event", verb_event },
	{ "join", verb_join },
	{ "listen", verb_listen },
	{ "name", verb_name },
	{ "new", verb_new },
	{ "reason", verb_reason },
	{ "reject", verb_reject },
	{ "resolve", verb_resolve },
	{ "route", verb_route },
	{ "set", verb_set },
	{ "starve", verb_starve },
	{ "tcp", verb_tcp },
};

static int run_verb(struct ucm_id *slot, const char *name)
{
	sprintf(answer, "ok");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(verbs[i].name, name))
			return verbs[i].run(slot);
	errx(2, "no such verb: %s", name);
}

static int run_commands(const char *text)
{
	char *copy = strdup(text), *rest = copy;
	struct ucm_id *slot = NULL;
	int err = 0;

	while (!err && (arguments = strsep(&rest, ","))) {
		arguments += strspn(arguments, " ");
		if (!slot || (*arguments >= '0' && *arguments <= '9'))
			slot = &slots[number() % SLOTS];
		err = run_verb(slot, word());
	}
	free(copy);
	return err;
}

int main(void)
{
	char line[1024];

	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		unsigned long count = 1;
		char *commands = line;
		int err;

		line[strcspn(line, "\n")] = '\0';
		if (*line == 'x')
			count = strtoul(line + 1, &commands, 10);
		do {
			err = run_commands(commands);
		} while (count-- > 1);
		puts(err ? strerrorname_np(-err) ?: "unknown errno" : answer);
	}
	return 0;
}
