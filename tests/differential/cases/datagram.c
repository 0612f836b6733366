// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Datagram service: SIDR, Q_Keys and multicast. */
#include <stdlib.h>

#include "../suite/suite.h"

#define GROUP4 "239.1.2.3"
#define UDP_QKEY 0x01234567

static void look_up(__u16 ps, const char *host)
{
	struct end *listener, *client, *server;

	scene("port space %#x at %s", ps, host);
	listener = end_of(USER, "listener", ps);
	client = end_of(USER, "client", ps);
	if (!listen_on(listener, host) || !route_to(client, NULL, host))
		return;
	show_qp_attr(client, UCM_QPS_INIT);
	if (!did(client, "connect", connect_with(client, 3)))
		return;
	server = request_at(listener);
	show_addresses(server);
	show_route(server);
	show_qp_attr(server, UCM_QPS_INIT);
	did(server, "accept", accept_with(server, 4));
	await(client, UCM_ESTABLISHED);
	show_qp_attr(client, UCM_QPS_RTS);
	did(client, "connect again", connect_with(client, 0));
	did(server, "accept again", accept_with(server, 0));
	did(client, "disconnect", ucm_disconnect(client->id));
	settle();
	drain(client);
	drain(server);
}

CASE(datagram_lookup, IB_CM)
{
	look_up(RDMA_PS_UDP, OWN4);
	look_up(RDMA_PS_UDP, OWN6);
	look_up(RDMA_PS_IPOIB, OWN4);
}

CASE(datagram_on_iwarp, IWARP)
{
	union ucm_addr group = at(GROUP4, 0);
	struct ucm_id membership;
	struct end *end;

	scene("UDP port space");
	end = end_of(USER, "id", RDMA_PS_UDP);
	if (did(end, "bind", bind_to(end, OWN4, scene_port)))
		did(end, "join", ucm_join(end->id, &group, 0, end->uid, &membership));
}

CASE(datagram_data, IB_CM)
{
	struct pair pair;

	for (unsigned int len = 180; len <= 181; len++) {
		scene("request of %u bytes", len);
		pair = routed_pair(USER, USER, RDMA_PS_UDP);
		if (!did(pair.client, "connect", connect_with(pair.client, len)))
			did(pair.client, "connect with less", connect_with(pair.client, 2));
		request_at(pair.listener);
	}
	for (unsigned int len = 136; len <= 137; len++) {
		scene("accept of %u bytes", len);
		pair = requested_pair(USER, USER, RDMA_PS_UDP);
		if (!did(pair.server, "accept", accept_with(pair.server, len)))
			did(pair.server, "accept with less", accept_with(pair.server, 2));
		await_any(pair.client);

		scene("reject of %u bytes", len);
		pair = requested_pair(USER, USER, RDMA_PS_UDP);
		if (!did(pair.server, "reject", reject_with(pair.server, len, 0)))
			did(pair.server, "reject with less", reject_with(pair.server, 2, 0));
		await_any(pair.client);
	}
}

CASE(datagram_refused, IB_CM)
{
	struct end *client, *listener;
	struct pair pair;

	scene("no listener");
	client = end_of(USER, "client", RDMA_PS_UDP);
	SET_UP(route_to(client, NULL, OWN4); did(client, "connect", connect_with(client, 0)));
	await(client, UCM_UNREACHABLE);

	scene("listener on another address");
	listener = end_of(USER, "listener", RDMA_PS_UDP);
	client = end_of(USER, "client", RDMA_PS_UDP);
	SET_UP(listen_on(listener, SECOND4); route_to(client, NULL, OWN4);
	       did(client, "connect", connect_with(client, 0)));
	await(client, UCM_UNREACHABLE);

	scene("request destroyed");
	pair = requested_pair(USER, USER, RDMA_PS_UDP);
	destroy(pair.server);
	await(pair.client, UCM_UNREACHABLE);

	scene("handler short of memory");
	pair = routed_pair(USER, KERNEL, RDMA_PS_UDP);
	react(pair.listener, UCM_CONNECT_REQUEST, PUPPET_RETURN, -ENOMEM);
	did(pair.client, "connect", connect_with(pair.client, 0));
	await(pair.client, UCM_UNREACHABLE);

	scene("accept without parameters");
	pair = requested_pair(USER, USER, RDMA_PS_UDP);
	if (did(pair.server, "accept", ucm_accept(pair.server->id, 1, NULL, NULL)))
		await_any(pair.client);
}

/* Only a kernel consumer can choose the key of an IP id. */
CASE(datagram_qkeys, IB_CM)
{
	static const __u32 keys[] = { 0, UDP_QKEY, 0x7777 };

	for (__auto_type key = keys; key < END(keys); key++) {
		for (int in_use = 0; in_use < 2; in_use++) {
			struct rdma_ucm_conn_param param;
			struct pair pair;

			scene("accept with %#x, %s", *key, in_use ? "both have QPs" : "no QPs");
			if (in_use) {
				pair = requested_pair(KERNEL, KERNEL, RDMA_PS_UDP);
			} else {
				pair = routed_pair(KERNEL, KERNEL, RDMA_PS_UDP);
				SET_UP(said("connect", connect_with(pair.client, 0));
				       pair.server = request_at(pair.listener));
			}
			param = param_of(pair.server, 0);
			param.qkey = *key;
			if (did(pair.server, "accept",
				ucm_accept(pair.server->id, pair.server->uid, &param, NULL)))
				await_any(pair.client);
		}
	}
}

static struct end *member(enum consumer consumer, __u16 ps)
{
	struct end *end = end_of(consumer, "id", ps);

	SET_UP(did(end, "bind", bind_to(end, OWN4, 0)));
	return end;
}

static int join(struct end *end, const char *host, __u16 flags, struct ucm_id *group)
{
	union ucm_addr addr = at(host, 0);

	return ucm_join(end->id, &addr, flags, end->uid, group);
}

static void leave(struct ucm_id group)
{
	__u32 count = 0;
	int ret = ucm_leave(group, &count);

	say("leave", "%s, %u reported", errno_name(ret), count);
}

/* /proc/net/igmp prints an address as the host reads it. */
static void show_igmp(void)
{
	FILE *file = fopen("/proc/net/igmp", "r");
	bool found = false;
	char word[64];

	if (!file)
		broken("/proc/net/igmp: %m");
	while (fscanf(file, "%63s", word) == 1)
		found |= !strcmp(word, text("%08X", at(GROUP4, 0).in.sin_addr.s_addr));
	fclose(file);
	say("IGMP membership", "%s", found ? "yes" : "no");
}

static void join_and_leave(enum consumer consumer, __u16 ps, const char *host, __u16 flags)
{
	struct ucm_id group;
	struct end *end;

	scene("%s, %#x, %s, flags %u", consumer == USER ? "user" : "kernel", ps, host, flags);
	end = member(consumer, ps);
	if (!did(end, "join", join(end, host, flags, &group)))
		return;
	await_any(end);
	show_igmp();
	leave(group);
	show_igmp();
	destroy(end);
}

CASE(multicast_groups, IB_CM)
{
	static const char * const groups[] = {
		"ff0e::1:2", "ff12:a01b::5", "0.0.0.0", "::", SECOND4,
	};

	for (enum consumer consumer = USER; consumer <= KERNEL; consumer++)
		for (__u16 flags = 0; flags < 2; flags++)
			join_and_leave(consumer, RDMA_PS_UDP, GROUP4, flags);
	join_and_leave(USER, RDMA_PS_UDP, GROUP4, 2);
	for (__auto_type group = groups; group < END(groups); group++)
		join_and_leave(USER, RDMA_PS_UDP, *group, 0);
	if (bench.transport == IB)
		join_and_leave(USER, RDMA_PS_IPOIB, GROUP4, 0);
}

/* Stock 6.8 leaks a GID entry, and warns of it, if an id goes before its join is reported. */
static void spare_stock(struct end *end)
{
	const char *series = getenv("SERIES");

	if (bench.stock && series && !strcmp(series, "6.8"))
		await_readable(end->id.fd);
}

CASE(multicast_states, IB_CM)
{
	struct ucm_id group, second;
	struct end *end;

	scene("bound to any");
	end = end_of(USER, "id", RDMA_PS_UDP);
	SET_UP(did(end, "bind", bind_to(end, "0.0.0.0", 0)));
	did(end, "join", join(end, GROUP4, 0, &group));

	scene("resolved, then routed");
	end = end_of(USER, "id", RDMA_PS_UDP);
	SET_UP(did(end, "resolve_addr", resolve_to(end, NULL, OWN4));
	       await(end, UCM_ADDR_RESOLVED));
	if (did(end, "join", join(end, GROUP4, 0, &group)))
		await_any(end);
	SET_UP(did(end, "resolve_route", ucm_resolve_route(end->id, PATIENCE_MS));
	       await(end, UCM_ROUTE_RESOLVED));
	if (did(end, "join another", join(end, "239.1.2.4", 0, &group)))
		spare_stock(end);

	scene("listening");
	end = end_of(USER, "id", RDMA_PS_UDP);
	SET_UP(listen_on(end, OWN4));
	did(end, "join", join(end, GROUP4, 0, &group));

	scene("with a kernel QP");
	end = member(KERNEL, RDMA_PS_UDP);
	did(end, "create_qp", puppet(end, PUPPET_CREATE_QP, 0, NULL));
	show_kernel_qp(end);
	/* Stock refuses it too, but with a kernel warning. */
	say("id join", "%s", bench.stock ? NOT_TRIED : errno_name(join(end, GROUP4, 0, &group)));

	scene("twice");
	end = member(USER, RDMA_PS_UDP);
	SET_UP(did(end, "join", join(end, GROUP4, 0, &group)); await(end, UCM_MULTICAST_JOIN));
	if (did(end, "join again", join(end, GROUP4, 0, &second))) {
		SET_UP(await(end, UCM_MULTICAST_JOIN));
		SET_UP(said("leave", ucm_leave(second, NULL)));
	}
	show_igmp();
	said("leave from another file",
	     ucm_leave((struct ucm_id) { scene_file(USER), group.handle }, NULL));
	leave(group);
	leave(group);
	show_igmp();

	scene("left with the event unread");
	end = member(USER, RDMA_PS_UDP);
	SET_UP(did(end, "join", join(end, GROUP4, 0, &group)));
	await_readable(end->id.fd);
	leave(group);
	drain(end);
	destroy(end);

	scene("destroyed at once");
	end = member(USER, RDMA_PS_UDP);
	did(end, "join", join(end, GROUP4, 0, &group));
	spare_stock(end);
	destroy(end);
	leave(group);
	show_igmp();

	scene("migrated");
	end = member(USER, RDMA_PS_UDP);
	SET_UP(did(end, "join", join(end, GROUP4, 0, &group)));
	await_readable(end->id.fd);
	did(end, "migrate", ucm_migrate(&end->id, scene_file(USER), NULL));
	await_any(end);
	group.fd = end->id.fd;
	leave(group);
}
