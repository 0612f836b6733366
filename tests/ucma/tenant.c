// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Programs that are small and quick enough to run in a cgroup of a few megabytes.
 *
 * ucma_tenant serve ADDRESS PORT
 *	Prints a line once it listens, and accepts every request. When its input ends,
 *	it touches some fresh memory and prints how many requests it accepted.
 * ucma_tenant call ADDRESS PORT COUNT
 *	Connects COUNT times without waiting for answers, prints a line, and keeps the
 *	connections until its input ends.
 * ucma_tenant hoard
 *	Writes events to itself until that fails, and exits with the errno.
 */
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"

#define WRITE_CM_EVENT 24
#define EVENT_USER 18
#define LATER_NEED (96 * 1024)

static const struct rdma_ucm_conn_param *new_qp(void)
{
	static struct rdma_ucm_conn_param param;

	param.qp_num = param.qp_num ? param.qp_num + 1 : (getpid() % 1024U + 1024) * 8192;
	return &param;
}

/* Answers an event if it needs that, and says whether a request was accepted. */
static bool answer(int fd, const struct rdma_ucm_event_resp *event)
{
	struct ucm_id id = { fd, event->id };

	if (event->event == UCM_CONNECT_RESPONSE)
		ucm_accept(id, 1, NULL, NULL);
	return event->event == UCM_CONNECT_REQUEST && !ucm_accept(id, 1, new_qp(), NULL);
}

/* Answers events until the standard input ends. Returns how many requests it accepted. */
static int answer_all(int fd)
{
	struct pollfd fds[] = { { .fd = fd, .events = POLLIN }, { .events = POLLIN } };
	struct rdma_ucm_event_resp event;
	int accepted = 0;

	puts("ready");
	fflush(stdout);
	while (poll(fds, ARRAY_SIZE(fds), -1) > 0 && !fds[1].revents)
		while (!ucm_get_event(fd, &event, 0))
			accepted += answer(fd, &event);
	return accepted;
}

static int serve(int fd, const char *address, int port)
{
	static char later[LATER_NEED];
	int accepted;

	must(ucm_listen(bound_id(fd, RDMA_PS_TCP, address, port), 1024));
	accepted = answer_all(fd);
	explicit_bzero(later, sizeof(later));
	printf("%d\n", accepted);
	return 0;
}

static void await(int fd, unsigned int type)
{
	struct rdma_ucm_event_resp event;

	do {
		must(ucm_get_event(fd, &event, PATIENCE_MS));
		answer(fd, &event);
	} while (event.event != type);
}

static int call(int fd, const char *address, int port, int count)
{
	union ucm_addr peer = ucm_ip(address, port);

	while (count--) {
		struct ucm_id id = new_id(fd, RDMA_PS_TCP);

		must(ucm_resolve_addr(id, NULL, &peer, PATIENCE_MS));
		await(fd, UCM_ADDR_RESOLVED);
		must(ucm_resolve_route(id, PATIENCE_MS));
		await(fd, UCM_ROUTE_RESOLVED);
		must(ucm_connect(id, new_qp(), NULL));
	}
	answer_all(fd);
	return 0;
}

static int hoard(int fd)
{
	__u32 command[82] = { new_id(fd, RDMA_PS_TCP).handle, 0, EVENT_USER };
	int err;

	/* The cgroup will have no room for a page fault, so the way out must be mapped now. */
	syscall(SYS_getpid);
	errno = 0;
	do {
		err = ucm_command(fd, WRITE_CM_EVENT, command, sizeof(command), 0);
	} while (!err);
	return syscall(SYS_exit_group, -err);
}

int main(int argc, char **argv)
{
	int fd = must(ucm_open());

	if (argc == 4 && !strcmp(argv[1], "serve"))
		return serve(fd, argv[2], atoi(argv[3]));
	if (argc == 5 && !strcmp(argv[1], "call"))
		return call(fd, argv[2], atoi(argv[3]), atoi(argv[4]));
	if (argc == 2 && !strcmp(argv[1], "hoard"))
		return hoard(fd);
	errx(2, "usage: ucma_tenant serve ADDRESS PORT | call ADDRESS PORT COUNT | hoard");
}
