// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Binding: which addresses can be had, and who may share a port. */
#include <net/if.h>
#include <sched.h>
#include <unistd.h>

#include "../suite/suite.h"

#define NOBODY 65534
#define UNSET (-1)

static const char * const hosts[] = {
	"0.0.0.0", "127.0.0.1", OWN4, SECOND4, "::", "::1", OWN6, OWN_LINK, IB_ANY,
};

static struct end *with_options(const char *name, int reuse, int afonly)
{
	struct end *end = user_end(name);

	if (reuse)
		SET_UP(did(end, "reuseaddr", set_int(end, RDMA_OPTION_ID_REUSEADDR, 1)));
	if (afonly != UNSET)
		SET_UP(did(end, "afonly", set_int(end, RDMA_OPTION_ID_AFONLY, afonly)));
	return end;
}

CASE(bind_addresses, ALL)
{
	static const char * const others[] = {
		PLAIN4, FOREIGN4, FOREIGN6, SILENT4, "127.0.0.2", "0.0.0.1", "224.0.0.1",
		"255.255.255.255", "192.0.2.255", "fe80::1", "fe80::1%" PLAIN_NETDEV, "fe80::77%",
		"::ffff:" OWN4, "ff02::1%", IB_LOOPBACK, IB_OWN,
	};

	for (unsigned int i = 0; i < COUNT(hosts) + COUNT(others); i++) {
		const char *host = i < COUNT(hosts) ? hosts[i] : others[i - COUNT(hosts)];
		struct end *end;

		scene("%s", host);
		end = user_end("id");
		if (did(end, "bind", bind_to(end, host, scene_port))) {
			show_addresses(end);
			show_route(end);
		} else {
			did(end, "bind again", bind_to(end, OWN4, scene_port));
		}
	}
}

CASE(bind_unknown_scope, ALL)
{
	union ucm_addr addr = at(OWN_LINK, 0);
	struct end *end = user_end("id");

	addr.in6.sin6_scope_id = 9999;
	did(end, "bind", ucm_bind(end->id, &addr));
}

static const struct sharing {
	const char *name;
	int reuse[2], afonly[2];
	bool first_listens;
} sharings[] = {
	{ "plain", { 0, 0 }, { UNSET, UNSET }, false },
	{ "both reuse", { 1, 1 }, { UNSET, UNSET }, false },
	{ "first reuses", { 1, 0 }, { UNSET, UNSET }, false },
	{ "second reuses", { 0, 1 }, { UNSET, UNSET }, false },
	{ "both reuse, first listens", { 1, 1 }, { UNSET, UNSET }, true },
	{ "both afonly", { 0, 0 }, { 1, 1 }, false },
	{ "first afonly", { 0, 0 }, { 1, 0 }, false },
};

CASE(bind_clash, ALL)
{
	for (__auto_type sharing = sharings; sharing < END(sharings); sharing++) {
		for (__auto_type held = hosts; held < END(hosts); held++) {
			struct end *first;

			scene("%s: %s", sharing->name, *held);
			first = with_options("first", sharing->reuse[0], sharing->afonly[0]);
			SET_UP(did(first, "bind", bind_to(first, *held, scene_port)));
			if (sharing->first_listens)
				did(first, "listen", ucm_listen(first->id, 1));
			for (__auto_type wanted = hosts; wanted < END(hosts); wanted++) {
				struct end *second;

				second = with_options("second", sharing->reuse[1],
						      sharing->afonly[1]);
				said(*wanted, bind_to(second, *wanted, scene_port));
				close_scene_file(second->id.fd);
			}
		}
	}
}

CASE(bind_shared_then_listen, ALL)
{
	static const char * const some[] = { "0.0.0.0", OWN4, SECOND4, "::", OWN6 };

	for (__auto_type a = some; a < END(some); a++) {
		for (__auto_type b = some; b < END(some); b++) {
			struct end *first, *second;

			scene("%s and %s", *a, *b);
			first = with_options("first", 1, UNSET);
			second = with_options("second", 1, UNSET);
			SET_UP(did(first, "bind", bind_to(first, *a, scene_port));
			       did(second, "bind", bind_to(second, *b, scene_port)));
			if (did(first, "listen", ucm_listen(first->id, 1)))
				continue;
			SET_UP(destroy(second));
			did(first, "listen alone", ucm_listen(first->id, 1));
		}
	}
}

CASE(bind_port_spaces, ALL)
{
	static const __u16 spaces[] = { RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB, RDMA_PS_IPOIB };
	static const char * const some[] = { "0.0.0.0", OWN4 };
	struct end *end;

	for (__auto_type host = some; host < END(some); host++) {
		scene("one port on %s", *host);
		for (__auto_type ps = spaces; ps < END(spaces); ps++) {
			end = end_of(USER, "id", *ps);
			did(end, text("bind in %#x", *ps), bind_to(end, *host, scene_port));
		}
	}
	scene("unknown space");
	end = end_of(KERNEL, "id", 0x777);
	did(end, "bind", bind_to(end, "0.0.0.0", scene_port));
}

CASE(bind_privileged, ALL)
{
	static const unsigned int ports[] = { 0, 1, 1023, 1024 };

	for (int root = 1; root >= 0; root--) {
		if (!root && setuid(NOBODY))
			broken("setuid: %m");
		for (__auto_type port = ports; port < END(ports); port++) {
			scene("%s, port %u", root ? "root" : "nobody", *port);
			said("0.0.0.0", bind_to(user_end("id"), "0.0.0.0", *port));
			end_scene();
			said(OWN6, bind_to(user_end("id"), OWN6, *port));
		}
	}
}

static void enter_namespace(void)
{
	if (unshare(CLONE_NEWNET))
		broken("unshare: %m");
}

static void set_sysctl(const char *name, const char *value)
{
	SET_UP(said(name, write_file(text("/proc/sys/net/%s", name), value)));
}

CASE(bind_namespaces, ALL)
{
	struct end *outer, *late, *inner;

	scene("two namespaces");
	outer = user_end("outer");
	late = user_end("made outside");
	did(outer, "bind", bind_to(outer, "0.0.0.0", scene_port));
	enter_namespace();
	did(late, "bind", bind_to(late, "0.0.0.0", scene_port));
	inner = user_end("inner");
	did(inner, "bind to the outer address", bind_to(inner, OWN4, scene_port));
	did(inner, "bind", bind_to(inner, "0.0.0.0", scene_port));
	inner = end_in(outer->id.fd, "inner, outer file", RDMA_PS_TCP, UCM_QPT_RC);
	did(inner, "bind", bind_to(inner, "0.0.0.0", scene_port));
	did(inner, "resolve_addr", resolve_to(inner, NULL, OWN4));

	scene("root of a user namespace");
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET))
		broken("unshare: %m");
	said("bind to port 80", bind_to(user_end("id"), "0.0.0.0", 80));
}

CASE(bind_namespace_sysctls, ALL)
{
	enter_namespace();
	scene("a new namespace");
	said("max_backlog", write_file("/proc/sys/net/rdma_ucm/max_backlog", "8"));
	said("default_backlog", write_file("/proc/sys/net/iw_cm/default_backlog", "8"));

	scene("unprivileged from 80");
	set_sysctl("ipv4/ip_unprivileged_port_start", "80");
	if (setuid(NOBODY))
		broken("setuid: %m");
	said("port 79", bind_to(user_end("id"), "0.0.0.0", 79));
	said("port 80", bind_to(user_end("id"), "0.0.0.0", 80));
}

CASE(bind_v6only_default, ALL)
{
	enter_namespace();
	for (int only = 0; only < 2; only++) {
		scene("bindv6only=%d", only);
		set_sysctl("ipv6/bindv6only", text("%d", only));
		said("::", bind_to(user_end("first"), "::", scene_port));
		said("0.0.0.0", bind_to(user_end("second"), "0.0.0.0", scene_port));
	}
}

/* Prints which of the ports from 40000 on are issued before they run out. */
static void exhaust_ports(void)
{
	char taken[] = "......";
	struct end *end;
	int ret;

	while (!(ret = bind_to(end = user_end("id"), "0.0.0.0", 0))) {
		unsigned int offset = port_of(end) - 40000;

		if (offset >= strlen(taken) || taken[offset] != '.')
			broken("port %u was issued", port_of(end));
		taken[offset] = 'x';
	}
	say("ports issued", "%s then %s", taken, errno_name(ret));
}

CASE(bind_ephemeral, ALL)
{
	unsigned int last = 0, repeats = 0;

	enter_namespace();
	scene("range of four");
	set_sysctl("ipv4/ip_local_port_range", "40001 40004");
	exhaust_ports();

	scene("bind and release");
	for (int i = 0; i < 32; i++) {
		struct end *end = user_end("id");

		SET_UP(did(end, "bind", bind_to(end, "0.0.0.0", 0)));
		repeats += port_of(end) == last;
		last = port_of(end);
		end_scene();
	}
	say("same port twice running", "%u", repeats);

	scene("reserved ports");
	/* Stock never repeats its last port, so move that out of the range. */
	set_sysctl("ipv4/ip_local_port_range", "50000 50011");
	SET_UP(said("bind", bind_to(user_end("id"), "0.0.0.0", 0)));
	set_sysctl("ipv4/ip_local_port_range", "40001 40004");
	set_sysctl("ipv4/ip_local_reserved_ports", "40002-40003");
	exhaust_ports();

	scene("a reserved port by number");
	said("bind", bind_to(user_end("id"), "0.0.0.0", 40002));
}

CASE(bind_by_listening, ALL)
{
	struct end *listener = user_end("listener"), *client = user_end("client");

	listener->passive = true;
	did(listener, "listen", ucm_listen(listener->id, 0));
	show_addresses(listener);
	scene_port = port_of(listener);
	SET_UP(route_to(client, NULL, OWN4));
	did(client, "connect", connect_with(client, 0));
	show_addresses(request_at(listener));
}

CASE(bind_after_release, ALL)
{
	struct pair pair;

	scene("accepted id");
	pair = connected_pair(USER, USER);
	said("the listener's port", bind_to(user_end("id"), OWN4, scene_port));
	said("the client's port", bind_to(user_end("id"), OWN4, port_of(pair.client)));
	said("the client's port, any address",
	     bind_to(user_end("id"), "0.0.0.0", port_of(pair.client)));
	said("the client's port, other address",
	     bind_to(user_end("id"), SECOND4, port_of(pair.client)));
	destroy(pair.listener);
	listen_on(user_end("successor"), OWN4);
}
