// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ucma_rules ADDRESS: what the device promises a program that gets things wrong. */
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common.h"

#define SEND(fd, name, body, out) \
	ucm_command(fd, RDMA_USER_CM_CMD_##name, &(body), sizeof(body), out)
#define BAD_POINTER 8
#define UNTOUCHED 0xa5
#define PORT 7400

static const char *address;

static void wait_readable(int fd)
{
	struct pollfd file = { .fd = fd, .events = POLLIN };

	must(poll(&file, 1, PATIENCE_MS) - 1);
}

static void must_read(int fd, int type)
{
	int got = next_event(fd, PATIENCE_MS);

	if (got != type)
		errx(1, "expected %s, got %d", ucm_event_name(type), got);
}

/* Leaves ADDR_RESOLVED unread. */
static struct ucm_id resolving_id(int fd)
{
	union ucm_addr peer = ucm_ip(address, PORT);
	struct ucm_id id = new_id(fd, RDMA_PS_TCP);

	must(ucm_resolve_addr(id, NULL, &peer, PATIENCE_MS));
	wait_readable(fd);
	return id;
}

static struct ucm_id routed_id(int fd)
{
	struct ucm_id id = resolving_id(fd);

	must_read(fd, UCM_ADDR_RESOLVED);
	must(ucm_resolve_route(id, PATIENCE_MS));
	must_read(fd, UCM_ROUTE_RESOLVED);
	return id;
}

static struct rdma_ucm_conn_param fresh_param(void)
{
	static __u32 qp_num = 0x7400;

	return (struct rdma_ucm_conn_param){ .qp_num = qp_num++, .valid = 1 };
}

static long destroy_count(struct ucm_id id)
{
	__u32 count;

	return ucm_destroy(id, &count) ?: (long)count;
}

static long leave_count(struct ucm_id group)
{
	__u32 count;

	return ucm_leave(group, &count) ?: (long)count;
}

static long count_bytes(const unsigned char *bytes, size_t len, int value)
{
	long count = 0;

	while (len--)
		count += bytes[len] == value;
	return count;
}

static void short_commands(int fd, int other)
{
	/* By command number; GET_OPTION has no arguments. */
	static const size_t least[] = {
		24, 16, 40, 64, 8, 16, 280, 8, 288, 264, 4, 16, 8, 0, 24, 8, 48, 16, 16, 16,
		136, 272, 152,
	};
	unsigned int command, refused = 0;
	char body[512];

	/* Handles that do not exist, so that an overlooked length shows as ENOENT. */
	memset(body, 0x7f, sizeof(body));
	for (command = 0; command < ARRAY_SIZE(least); command++)
		if (least[command])
			refused += ucm_command(fd, command, body, least[command] - 1, 512) ==
				   -EINVAL;
	expect("every command refuses arguments one byte short", ARRAY_SIZE(least) - 1, refused);
	expect("unknown command", -EINVAL, ucm_command(other, ARRAY_SIZE(least), body, 512, 512));
}

static void bad_pointers(int fd, int other)
{
	struct ucm_id id = resolving_id(fd);
	struct rdma_ucm_create_id create = { .response = BAD_POINTER, .ps = RDMA_PS_TCP };
	struct rdma_ucm_migrate_id move = { .response = BAD_POINTER, .id = id.handle, .fd = fd };
	struct rdma_ucm_destroy_id destroy = { .response = BAD_POINTER, .id = id.handle };
	struct rdma_ucm_get_event get = { .response = BAD_POINTER };
	__u32 count;

	expect("create, bad pointer", -EFAULT, SEND(fd, CREATE_ID, create, 4));
	expect("a failed create takes no handle", id.handle + 1, new_id(fd, RDMA_PS_TCP).handle);
	expect("get event, bad pointer", -EFAULT, SEND(fd, GET_EVENT, get, 336));
	expect("migrate, bad pointer", -EFAULT, SEND(other, MIGRATE_ID, move, 4));
	move.response = (uintptr_t)&count;
	expect("migrate, no room", -ENOSPC, SEND(other, MIGRATE_ID, move, 3));
	expect("destroy, bad pointer", -EFAULT, SEND(fd, DESTROY_ID, destroy, 4));
	expect("the event outlives them all", UCM_ADDR_RESOLVED, next_event(fd, 0));
	expect("so does the id, with the event counted once", 1, destroy_count(id));
}

static void join_and_leave(int fd, int other)
{
	struct ucm_id id = bound_id(fd, RDMA_PS_UDP, address, 0), first, second, third;
	union ucm_addr group = ucm_ip("239.1.1.1", 0);
	struct rdma_ucm_join_mcast join = {
		.response = BAD_POINTER, .id = id.handle,
		.addr_size = sizeof(group.in), .addr = group.storage,
	};
	struct rdma_ucm_destroy_id leave = { .response = BAD_POINTER };
	struct rdma_ucm_event_resp event;

	expect("join, bad pointer", -EFAULT, SEND(fd, JOIN_MCAST, join, 4));
	expect("the group can still be joined", 0, ucm_join(id, &group, 0, 11, &first));
	expect("a failed join takes no handle", 0, first.handle);
	expect("joining twice", -EADDRINUSE, ucm_join(id, &group, 0, 12, &second));
	must(ucm_get_event(fd, &event, PATIENCE_MS));
	expect("the event names the membership", 11, event.uid);

	group = ucm_ip("239.1.1.2", 0);
	must(ucm_join(id, &group, 0, 12, &second));
	wait_readable(fd);
	expect("an unread join is not counted", 0, leave_count(second));
	expect("leaving discards it", -ETIMEDOUT, next_event(fd, 0));

	must(ucm_join(id, &group, 0, 13, &third));
	leave.id = first.handle;
	expect("leave, bad pointer", -EFAULT, SEND(fd, LEAVE_MCAST, leave, 4));
	must(ucm_migrate(&id, other, NULL));
	expect("memberships leave the old file with their id", -EINVAL, leave_count(first));
	first.fd = other;
	third.fd = other;
	expect("and keep their counts", 1, leave_count(first));
	must_read(other, UCM_MULTICAST_JOIN);
	expect("joins count against the id too", 2, destroy_count(id));
	expect("destroying the id ends its memberships", -ENOENT, leave_count(third));
}

static void migrated_listener(int fd, int other)
{
	struct ucm_id listener = bound_id(fd, RDMA_PS_TCP, address, PORT);
	struct epoll_event woken = { .events = EPOLLIN | EPOLLET };
	struct rdma_ucm_conn_param param = fresh_param();
	int client = must(ucm_open()), epoll = epoll_create1(0);
	struct ucm_id active = routed_id(client);
	struct ucm_id passive = { .fd = other, .handle = active.handle + 1 };
	struct rdma_ucm_event_resp request;

	must(ucm_listen(listener, 4));
	must(ucm_connect(active, &param, NULL));
	wait_readable(fd);
	expect("an unread request has no usable handle", -ENOENT, ucm_disconnect(passive));

	/* epoll looks at a file again only when it is woken. */
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, other, &woken));
	must(ucm_migrate(&listener, other, NULL));
	expect("migration wakes the new file", 1, epoll_wait(epoll, &woken, 1, 0));
	expect("the old file has nothing left", -ETIMEDOUT, next_event(fd, 0));
	must(ucm_get_event(other, &request, 0));
	expect("the request has the lowest free handle", passive.handle, request.id);
	expect("its id belongs to the new file", 0, ucm_reject(passive, NULL, 0, 0));
	must_read(client, UCM_REJECTED);

	param = fresh_param();
	must(ucm_connect(routed_id(client), &param, NULL));
	wait_readable(other);
	expect("only the request that was read counts", 1, destroy_count(listener));
	expect("the unread one is rejected", UCM_REJECTED, next_event(client, PATIENCE_MS));
	expect("a request does not count against its own id", 0, destroy_count(passive));
	close(epoll);
	close(client);
}

/* As sent by librdmacm from before ECE and device indexes. */
static void old_sizes(int fd, int other)
{
	struct rdma_ucm_connect connect = { .conn_param = fresh_param(), .ece = { 7, 7 } };
	struct rdma_ucm_accept accept = { .uid = 2, .conn_param = fresh_param() };
	struct rdma_ucm_event_resp event;
	struct rdma_ucm_get_event get = { .response = (uintptr_t)&event };
	unsigned char reply[512];

	must(ucm_listen(bound_id(other, RDMA_PS_TCP, address, PORT), 4));
	connect.id = routed_id(fd).handle;
	expect("connect without ECE", 0,
	       ucm_command(fd, RDMA_USER_CM_CMD_CONNECT, &connect, 280, 0));
	must(ucm_get_event(other, &event, PATIENCE_MS));
	expect("sends none", 0, event.ece.vendor_id | event.ece.attr_mod);
	accept.id = event.id;
	expect("accept without ECE", 0,
	       ucm_command(other, RDMA_USER_CM_CMD_ACCEPT, &accept, 288, 0));

	wait_readable(fd);
	memset(&event, UNTOUCHED, sizeof(event));
	expect("too little room for an event", -ENOSPC, SEND(fd, GET_EVENT, get, 323));
	expect("room for the oldest form of event", 0, SEND(fd, GET_EVENT, get, 324));
	expect("is not overrun", 12, count_bytes((unsigned char *)&event + 324, 12, UNTOUCHED));

	/* The previous command's reply must not show through. */
	must(ucm_query((struct ucm_id){ fd, connect.id }, RDMA_USER_CM_QUERY_GID, reply, 280));
	memset(reply, UNTOUCHED, sizeof(reply));
	must(ucm_query(new_id(fd, RDMA_PS_TCP), RDMA_USER_CM_QUERY_ADDR, reply, 272));
	expect("a new id's addresses are all zeroes", 272, count_bytes(reply, 272, 0));
	expect("and are cut to the room given", 8, count_bytes(reply + 272, 8, UNTOUCHED));
}

int main(int argc, char **argv)
{
	static void (* const cases[])(int fd, int other) = {
		short_commands, bad_pointers, join_and_leave, migrated_listener, old_sizes,
	};
	unsigned int i;

	if (argc != 2)
		errx(2, "usage: ucma_rules ADDRESS");
	address = argv[1];

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = must(ucm_open()), other = must(ucm_open());

		cases[i](fd, other);
		close(fd);
		close(other);
	}
	return 0;
}
