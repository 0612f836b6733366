// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A file's event queue: reading, counting, and moving ids between files. */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "../suite/suite.h"

static void show_poll(const char *what, int fd)
{
	struct pollfd file = { fd, POLLIN | POLLRDNORM | POLLOUT, 0 };

	poll(&file, 1, 0);
	say(text("poll %s", what), "%#x", file.revents);
}

static int get_event(int fd, void *response, size_t out)
{
	struct rdma_ucm_get_event cmd = { (uintptr_t)response };

	return ucm_command(fd, RDMA_USER_CM_CMD_GET_EVENT, &cmd, sizeof(cmd), out);
}

static struct end *with_unread_event(void)
{
	struct end *end = user_end("id");

	SET_UP(did(end, "resolve_addr", resolve_to(end, NULL, OWN4)));
	await_readable(end->id.fd);
	return end;
}

static void show_destroy_count(struct end *end)
{
	__u32 count = ~0U;

	if (did(end, "destroy", ucm_destroy(end->id, &count)))
		say(text("%s reported", end->name), "%u", count);
	end->gone = true;
}

CASE(events_reading, ALL)
{
	size_t least = offsetof(struct rdma_ucm_event_resp, reserved);
	struct rdma_ucm_event_resp event;
	struct end *end;
	int fd;

	scene("empty");
	fd = scene_file(USER);
	show_poll("file", fd);
	said("get_event", get_event(fd, &event, sizeof(event)));

	scene("one event");
	end = with_unread_event();
	fd = end->id.fd;
	show_poll("file", fd);
	said("no room", get_event(fd, &event, least - 1));
	said("bad pointer", get_event(fd, (void *)8, sizeof(event)));
	memset(&event, 0x5a, sizeof(event));
	said("least room", get_event(fd, &event, least));
	say("event", "%s, beyond it %#x", ucm_event_name(event.event), event.reserved);
	show_poll("file", fd);
	show_destroy_count(end);

	scene("blocking");
	end = user_end("id");
	fcntl(end->id.fd, F_SETFL, 0);
	said("resolve_addr", ucm_resolve_addr(end->id, NULL, (union ucm_addr []){ at(SILENT4, 1) },
					      50));
	said("get_event", get_event(end->id.fd, &event, sizeof(event)));
	say("event", "%s %s", ucm_event_name(event.event), errno_name(event.status));
}

CASE(events_counted, ALL)
{
	struct pair pair;
	struct end *end;

	scene("unread");
	end = with_unread_event();
	show_destroy_count(end);
	show_poll("file", end->id.fd);

	scene("one read, one unread");
	end = with_unread_event();
	SET_UP(await(end, UCM_ADDR_RESOLVED);
	       did(end, "resolve_route", ucm_resolve_route(end->id, PATIENCE_MS)));
	await_readable(end->id.fd);
	show_destroy_count(end);

	scene("connection");
	pair = connected_pair(USER, USER);
	show_destroy_count(pair.listener);
	show_destroy_count(pair.server);
	show_destroy_count(pair.client);

	scene("uid 0");
	end = user_end("id");
	SET_UP(did(end, "create", ucm_create(end->id.fd, RDMA_PS_TCP, 0, 0, &end->id)));
	did(end, "resolve_addr", resolve_to(end, NULL, OWN4));
	settle();
	show_poll("file", end->id.fd);
	show_destroy_count(end);
}

static void migrate(struct end *end, int fd)
{
	__u32 count = ~0U;

	if (did(end, "migrate", ucm_migrate(&end->id, fd, &count)))
		say(text("%s reported", end->name), "%u", count);
}

CASE(migrate_events, ALL)
{
	struct ucm_id before;
	struct pair pair;
	struct end *end;

	scene("unread event");
	end = with_unread_event();
	before = end->id;
	migrate(end, scene_file(USER));
	show_poll("old file", before.fd);
	show_poll("new file", end->id.fd);
	said("old file's listen", ucm_listen(before, 1));
	close_scene_file(before.fd);
	await(end, UCM_ADDR_RESOLVED);
	migrate(end, end->id.fd);
	show_destroy_count(end);

	scene("established");
	pair = connected_pair(USER, USER);
	migrate(pair.server, scene_file(USER));
	migrate(pair.client, pair.server->id.fd);
	close_scene_file(pair.listener->id.fd);
	did(pair.client, "disconnect", ucm_disconnect(pair.client->id));
	await(pair.server, UCM_DISCONNECTED);

	scene("unanswered request");
	pair = requested_pair(USER, USER, RDMA_PS_TCP);
	migrate(pair.server, scene_file(USER));
	did(pair.server, "accept", accept_with(pair.server, 0));
	finish_connecting(pair.client, pair.server);

	scene("listener");
	pair = routed_pair(USER, USER, RDMA_PS_TCP);
	migrate(pair.listener, scene_file(USER));
	did(pair.client, "connect", connect_with(pair.client, 0));
	pair.server = request_at(pair.listener);
	did(pair.server, "accept", accept_with(pair.server, 0));
}

CASE(migrate_unread_request, ALL)
{
	struct pair pair;
	int ret;

	scene("listener");
	pair = routed_pair(USER, USER, RDMA_PS_TCP);
	SET_UP(did(pair.client, "connect", connect_with(pair.client, 0)));
	await_readable(pair.listener->id.fd);
	/* So that the old file is closed before the client's. */
	end_in(pair.listener->id.fd, "bystander", RDMA_PS_TCP, UCM_QPT_RC)->passive = true;
	migrate(pair.listener, scene_file(USER));
	pair.server = request_at(pair.listener);
	ret = accept_with(pair.server, 0);
	if (did(pair.server, "accept", ret))
		SET_UP(finish_connecting(pair.client, pair.server));
}

CASE(migrate_refused, ALL)
{
	struct end *end = user_end("id");
	int fd = scene_file(USER);
	struct rdma_ucm_migrate_id cmd = { .response = 8, .id = end->id.handle, .fd = end->id.fd };

	said("closed descriptor", ucm_migrate(&(struct ucm_id) { 999, end->id.handle }, fd, NULL));
	said("other kind of file", ucm_migrate(&(struct ucm_id) { 2, end->id.handle }, fd, NULL));
	said("not the owner", ucm_migrate(&(struct ucm_id) { fd, end->id.handle }, fd, NULL));
	said("unknown handle", ucm_migrate(&(struct ucm_id) { end->id.fd, 0x7fffffff }, fd, NULL));
	said("bad pointer", ucm_command(fd, RDMA_USER_CM_CMD_MIGRATE_ID, &cmd, sizeof(cmd), 4));
	said("then in the old file", set_byte(end, RDMA_OPTION_ID_TOS, 0));
}
