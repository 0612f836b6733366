// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What an administrator sees and does: sysfs, sysctl, configfs, and removing the device. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../suite/suite.h"

#define CONFIGFS "/sys/kernel/config/rdma_cm"

static void show_file(const char *what, const char *path)
{
	FILE *file = fopen(path, "r");
	char line[64] = "";
	struct stat info;

	if (!file || fstat(fileno(file), &info) || !fgets(line, sizeof(line), file)) {
		said(what, -errno);
	} else {
		bool ended = strchr(line, '\n');

		line[strcspn(line, "\n")] = 0;
		say(what, "%o \"%s%s\"", info.st_mode & 0777, line, ended ? "\\n" : "");
	}
	if (file)
		fclose(file);
}

CASE(system_files, ALL)
{
	struct stat info = {};

	show_file("abi_version", "/sys/class/misc/rdma_cm/abi_version");
	show_file("max_backlog", "/proc/sys/net/rdma_ucm/max_backlog");
	show_file("default_backlog", "/proc/sys/net/iw_cm/default_backlog");
	stat("/dev/infiniband/rdma_cm", &info);
	say("device node", "%o", info.st_mode);
}

static const char *setting(const char *name)
{
	return text(CONFIGFS "/%s/ports/1/default_roce_%s", bench.device, name);
}

static int make_directory(const char *device)
{
	return mkdir(text(CONFIGFS "/%s", device), 0755) ? -errno : 0;
}

static int remove_directory(void)
{
	return rmdir(text(CONFIGFS "/%s", bench.device)) ? -errno : 0;
}

static void try_setting(const char *name, const char *value)
{
	int len = strcspn(value, "\n");
	const char *what = text("%s \"%.*s%s\"", name, len, value, value[len] ? "\\n" : "");

	if (said(what, write_file(setting(name), value)))
		show_file(text("%s reads", what), setting(name));
}

CASE(system_configfs, ALL)
{
	static const char * const modes[] = {
		"IB/RoCE v1", "IB/RoCE v1\n", "RoCE v3", "roce v2", "RoCE v2\n", "RoCE v2",
	};
	static const char * const classes[] = { "106\n", "0x20", "010", "256", "-1", "x", "0" };

	said("mkdir for no device", make_directory("nothing0"));
	if (!said("mkdir", make_directory(bench.device)))
		return;
	show_file("mode", setting("mode"));
	show_file("tos", setting("tos"));
	for (__auto_type mode = modes; mode < END(modes); mode++)
		try_setting("mode", *mode);
	for (__auto_type tos = classes; tos < END(classes); tos++)
		try_setting("tos", *tos);
	said("rmdir", remove_directory());
}

CASE(system_default_tos, ROCE)
{
	struct pair pair;
	struct end *end;

	SET_UP(said("mkdir", make_directory(bench.device));
	       said("tos", write_file(setting("tos"), "106"));
	       said("rmdir", remove_directory()));
	scene("no option");
	pair = requested_pair(USER, USER, RDMA_PS_TCP);
	show_route(pair.client);
	show_route(pair.server);

	scene("option set to 0");
	end = user_end("client");
	SET_UP(did(end, "tos", set_byte(end, RDMA_OPTION_ID_TOS, 0)); route_to(end, NULL, OWN4));
	show_route(end);

	scene("directory made again");
	SET_UP(said("mkdir", make_directory(bench.device)));
	show_file("tos", setting("tos"));
	SET_UP(said("tos", write_file(setting("tos"), "0")); said("rmdir", remove_directory()));
}

#define DEVICE_SCRIPT(function) \
	"bash -c '. tests/guest/lib.sh; . tests/differential/device.sh; " function "' >&2"

static FILE *start_removal(void)
{
	FILE *remover = popen(DEVICE_SCRIPT("unplug_device"), "r");

	if (!remover)
		broken("popen: %m");
	return remover;
}

static void finish_removal(FILE *remover)
{
	say("removal", "exit status %d", pclose(remover));
}

/* Whether a peer's removal is noticed first depends on the order of the ids. */
static void await_removal(struct end *end)
{
	do {
		if (!take_event(end, PATIENCE_MS))
			broken("%s got no DEVICE_REMOVAL", end->name);
	} while (end->event.resp.event != UCM_DEVICE_REMOVAL);
	say(text("%s event", end->name), "%s", event_text(end));
}

static struct end *bound_end(enum consumer consumer, const char *name)
{
	struct end *end = end_of(consumer, name, RDMA_PS_TCP);

	SET_UP(did(end, "bind", bind_to(end, OWN4, fresh_port())));
	return end;
}

/* It comes last, since a device that has come back may have other LIDs. */
CASE(unplug, ALL)
{
	struct end *wildcard, *idle, *bound, *kernel, *quitter, *client;
	unsigned int wildcard_port;
	struct pair pair;
	FILE *remover;

	scene("removal");
	wildcard_port = scene_port;
	wildcard = user_end("wildcard listener");
	SET_UP(listen_on(wildcard, "0.0.0.0"));
	scene_port = fresh_port();
	pair = connected_pair(USER, USER);
	idle = user_end("idle id");
	bound = bound_end(USER, "bound id");
	quitter = bound_end(KERNEL, "kernel id that returns an error");
	kernel = bound_end(KERNEL, "kernel id");
	react(quitter, UCM_DEVICE_REMOVAL, PUPPET_RETURN, -ENODEV);

	remover = start_removal();
	await_removal(pair.listener);
	await_removal(pair.client);
	await_removal(pair.server);
	await_removal(bound);
	await_removal(quitter);
	await_removal(kernel);
	did(kernel, "listen", ucm_listen(kernel->id, 1));
	destroy(kernel);
	return_qps();
	finish_removal(remover);

	did(bound, "listen", ucm_listen(bound->id, 1));
	show_addresses(bound);
	did(pair.client, "disconnect", ucm_disconnect(pair.client->id));
	did(pair.server, "migrate", ucm_migrate(&pair.server->id, scene_file(USER), NULL));
	drain(wildcard);
	drain(idle);
	drain(bound);
	destroy(bound);
	destroy(pair.client);
	if (bench.transport != IB)
		did(idle, "bind", bind_to(idle, OWN4, 0));
	did(idle, "bind to the old listener's port", bind_to(idle, "0.0.0.0", scene_port));

	shell(DEVICE_SCRIPT("plug_device"));
	scene_port = wildcard_port;
	client = user_end("new client");
	route_to(client, NULL, OWN4);
	did(client, "connect", connect_with(client, 0));
	show_addresses(request_at(wildcard));
}
