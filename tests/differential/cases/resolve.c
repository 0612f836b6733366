// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address and route resolution. */
#include <arpa/inet.h>

#include "../suite/suite.h"

#define NEIGHBOUR4	"192.0.2.50"
#define NEIGHBOUR6	"2001:db8::50"
#define NEIGHBOUR_MAC	"02:00:00:00:00:50"

static void resolve_and_show(const char *src, const char *dst)
{
	struct end *end;

	scene("%s to %s", src ?: "no source", dst);
	end = user_end("id");
	if (!did(end, "resolve_addr", resolve_to(end, src, dst)) || !await(end, UCM_ADDR_RESOLVED))
		return;
	show_addresses(end);
	show_route(end);
	show_gids(end);
	if (!did(end, "resolve_route", ucm_resolve_route(end->id, PATIENCE_MS)) ||
	    !await(end, UCM_ROUTE_RESOLVED))
		return;
	show_route(end);
	show_paths(end);
}

CASE(resolve_local, ALL)
{
	static const char * const pairs[][2] = {
		{ NULL, OWN4 }, { SECOND4, OWN4 }, { "0.0.0.0", SECOND4 }, { NULL, OWN6 },
		{ "::", OWN6 }, { NULL, OWN_LINK }, { OWN_LINK, OWN_LINK }, { NULL, "fe80::1" },
		{ OWN4, OWN6 }, { OWN6, OWN4 }, { "::", OWN4 }, { FOREIGN4, OWN4 },
		{ PLAIN4, OWN4 }, { NULL, PLAIN4 }, { NULL, "198.51.100.7" },
		{ NULL, FOREIGN4 }, { NULL, FOREIGN6 }, { NULL, "0.0.0.0" }, { NULL, "::" },
	};

	for (__auto_type pair = pairs; pair < END(pairs); pair++)
		resolve_and_show((*pair)[0], (*pair)[1]);
}

CASE(resolve_remote, ROCE | IWARP)
{
	shell("ip -batch - <<END\n"
	      "neigh replace " NEIGHBOUR4 " lladdr " NEIGHBOUR_MAC " dev %1$s\n"
	      "neigh replace " NEIGHBOUR6 " lladdr " NEIGHBOUR_MAC " dev %1$s\n"
	      "route add " FOREIGN4 " via " NEIGHBOUR4 " src " SECOND4 " hoplimit 9\n"
	      "route add " FOREIGN6 " via " NEIGHBOUR6 "\nEND", bench.netdev);
	resolve_and_show(NULL, NEIGHBOUR4);
	resolve_and_show(SECOND4, NEIGHBOUR4);
	resolve_and_show(NULL, NEIGHBOUR6);
	resolve_and_show(NULL, FOREIGN4);
	resolve_and_show(OWN4, FOREIGN4);
	resolve_and_show(NULL, FOREIGN6);
	shell("ip route del " FOREIGN4 " && ip route del " FOREIGN6);
}

CASE(resolve_narrow_route, ROCE)
{
	struct rdma_ucm_query_route_resp route;
	struct end *end;

	scene("mtu 800");
	shell("ip -batch - <<END\n"
	      "neigh replace " NEIGHBOUR4 " lladdr " NEIGHBOUR_MAC " dev %s\n"
	      "route add " FOREIGN4 " via " NEIGHBOUR4 " mtu 800\nEND", bench.netdev);
	end = user_end("id");
	SET_UP(route_to(end, NULL, FOREIGN4); did(end, "route", ucm_query_route(end->id, &route)));
	say("path", "mtu %u", 128 << route.ib_route[0].mtu);
	shell("ip route del " FOREIGN4);
}

CASE(resolve_again, ALL)
{
	union ucm_addr silent = at(SILENT4, 7);
	struct end *end;

	scene("after a timeout");
	end = user_end("id");
	did(end, "resolve_addr", ucm_resolve_addr(end->id, NULL, &silent, 50));
	await(end, UCM_ADDR_ERROR);
	show_addresses(end);
	end->name = "retry";
	route_to(end, NULL, OWN4);
	show_addresses(end);

	scene("after finding no device");
	end = user_end("id");
	did(end, "resolve_addr", resolve_to(end, NULL, PLAIN4));
	await(end, UCM_ADDR_ERROR);
	show_addresses(end);
	end->name = "retry";
	route_to(end, NULL, OWN4);
	show_addresses(end);

	scene("after finding no route");
	end = user_end("id");
	did(end, "resolve_addr", resolve_to(end, NULL, FOREIGN4));
	show_addresses(end);
	end->name = "retry";
	route_to(end, NULL, OWN4);
	show_addresses(end);
}

CASE(resolve_bound, ALL)
{
	static const char * const bound[] = { "0.0.0.0", SECOND4, "127.0.0.1", "::" };

	for (__auto_type host = bound; host < END(bound); host++) {
		struct end *end;

		scene("bound to %s", *host);
		end = user_end("id");
		SET_UP(did(end, "bind", bind_to(end, *host, scene_port)));
		if (route_to(end, OWN4, OWN4))
			show_addresses(end);
	}
}

CASE(resolve_details, ALL)
{
	union ucm_addr src, dst;
	struct end *end;

	scene("source with a port");
	end = user_end("id");
	src = at(OWN4, scene_port);
	dst = at(OWN4, 7);
	did(end, "resolve_addr", ucm_resolve_addr(end->id, &src, &dst, PATIENCE_MS));
	await(end, UCM_ADDR_RESOLVED);
	show_addresses(end);
	did(end, "resolve_route without a timeout", ucm_resolve_route(end->id, 0));
	end = user_end("rival");
	did(end, "resolve_addr", ucm_resolve_addr(end->id, &src, &dst, PATIENCE_MS));

	scene("source with flow information");
	end = user_end("id");
	src = at(OWN6, 0);
	src.in6.sin6_flowinfo = htonl(0x02012345);
	dst = at(OWN6, scene_port);
	SET_UP(did(end, "resolve_addr", ucm_resolve_addr(end->id, &src, &dst, PATIENCE_MS));
	       await(end, UCM_ADDR_RESOLVED);
	       did(end, "resolve_route", ucm_resolve_route(end->id, PATIENCE_MS));
	       await(end, UCM_ROUTE_RESOLVED));
	show_route(end);
}

static void set_own_neighbour(const char *mac)
{
	shell("ip neigh replace " OWN4 " lladdr %s dev %s", mac, bench.netdev);
}

/* A client watches the neighbour entry of its destination, even a local one. */
CASE(resolve_neighbour_moves, ROCE)
{
	struct pair live, ended;

	scene("new MAC");
	ended = connected_pair(USER, USER);
	SET_UP(did(ended.client, "disconnect", ucm_disconnect(ended.client->id));
	       await(ended.server, UCM_DISCONNECTED);
	       did(ended.server, "disconnect", ucm_disconnect(ended.server->id));
	       await(ended.client, UCM_DISCONNECTED));
	ended.client->name = "disconnected client";
	scene_port = fresh_port();
	live = connected_pair(USER, USER);

	set_own_neighbour(NEIGHBOUR_MAC);
	await(live.client, UCM_UNREACHABLE);
	shell("ip neigh del " OWN4 " dev %s", bench.netdev);
	settle();
	/* Stock may report one change more than once. */
	say("disconnected client told", "%s",
	    take_event(ended.client, 0) && (ended.client->event.resp.event == UCM_UNREACHABLE ||
					    take_event(ended.client, 0)) ? "yes" : "no");
	drain(live.server);
	did(live.client, "disconnect", ucm_disconnect(live.client->id));
	await(live.server, UCM_DISCONNECTED);
}
