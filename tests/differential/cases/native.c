// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* InfiniBand's own terms: AF_IB, RDMA_PS_IB, QP types, and paths given by the consumer. */
#include <arpa/inet.h>
#include <endian.h>

#include "../suite/suite.h"

#define PATH_FLAGS (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

static union ucm_addr service(const char *host, __u16 ps, unsigned int port)
{
	union ucm_addr addr = at(host, port);

	if (addr.sa.sa_family == AF_IB)
		addr.ib.sid = htobe64((__u64)ps << 16 | port);
	return addr;
}

CASE(native_service_ids, IB_CM)
{
	static const __u16 spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };
	static const struct {
		const char *name;
		__u64 prefix, mask;
	} ids[] = {
		{ "IB", RDMA_PS_IB, ~0ULL }, { "TCP", RDMA_PS_TCP, ~0ULL },
		{ "UDP", RDMA_PS_UDP, ~0ULL }, { "IPoIB", RDMA_PS_IPOIB, ~0ULL },
		{ "SDP", 1, ~0ULL }, { "foreign", 0x1000000000ULL, ~0ULL },
		{ "port only", 0x777, 0xffff }, { "prefix only", RDMA_PS_TCP, ~0xffffULL },
		{ "no mask", 0x777, 0 },
	};

	for (__auto_type ps = spaces; ps < END(spaces); ps++) {
		for (__auto_type id = ids; id < END(ids); id++) {
			union ucm_addr addr = at(IB_ANY, 0);
			struct end *end;

			scene("id in %#x, service %s", *ps, id->name);
			end = end_of(USER, "id", *ps);
			addr.ib.sid = htobe64(id->prefix << 16 | scene_port);
			addr.ib.sid_mask = htobe64(id->mask);
			if (did(end, "bind", ucm_bind(end->id, &addr)))
				show_addresses(end);
		}
	}
}

static struct end *listener_at(const char *host, __u16 ps, __u8 qp_type)
{
	struct end *end = end_in(scene_file(USER), "listener", ps, qp_type);
	union ucm_addr addr = service(host, ps, scene_port);

	end->passive = true;
	SET_UP(did(end, "bind", ucm_bind(end->id, &addr));
	       did(end, "listen", ucm_listen(end->id, 8)));
	return end;
}

static struct end *client_of(const char *host, __u16 ps, __u8 qp_type)
{
	struct end *end = end_in(scene_file(USER), "client", ps, qp_type);
	union ucm_addr src = service(host, ps, 0), dst = service(host, ps, scene_port);

	SET_UP(did(end, "resolve_addr", ucm_resolve_addr(end->id, &src, &dst, PATIENCE_MS));
	       await(end, UCM_ADDR_RESOLVED);
	       did(end, "resolve_route", ucm_resolve_route(end->id, PATIENCE_MS));
	       await(end, UCM_ROUTE_RESOLVED));
	return end;
}

/* Accepts the client's request if it gets through, and prints both sides. */
static void serve(struct end *listener, struct end *client, unsigned int data_len)
{
	struct end *server;

	if (!did(client, "connect", connect_with(client, data_len)))
		return;
	if (first_to_hear(listener, client) == client) {
		await_any(client);
		return;
	}
	server = request_at(listener);
	show_addresses(server);
	did(server, "accept", accept_with(server, 1));
	if (client->datagram)
		await_any(client);
	else
		finish_connecting(client, server);
	for (enum ucm_qp_state state = UCM_QPS_INIT; state <= UCM_QPS_RTS; state++) {
		show_qp_attr(client, state);
		show_qp_attr(server, state);
	}
}

CASE(native_qp_types, IB_CM)
{
	static const __u8 pairs[][2] = {
		{ UCM_QPT_RC, UCM_QPT_RC }, { UCM_QPT_UC, UCM_QPT_UC }, { UCM_QPT_UD, UCM_QPT_UD },
		{ UCM_QPT_XRC_INI, UCM_QPT_XRC_TGT }, { UCM_QPT_XRC_INI, UCM_QPT_RC },
		{ UCM_QPT_RC, UCM_QPT_XRC_TGT }, { UCM_QPT_RC, UCM_QPT_UD },
		{ UCM_QPT_UD, UCM_QPT_RC }, { UCM_QPT_RC, 0 }, { UCM_QPT_XRC_INI, 0 },
	};

	for (__auto_type types = pairs; types < END(pairs); types++) {
		struct end *listener;

		scene("client %u, listener %u", (*types)[0], (*types)[1]);
		listener = listener_at(OWN4, RDMA_PS_IB, (*types)[1]);
		serve(listener, client_of(OWN4, RDMA_PS_IB, (*types)[0]), 1);
	}
}

CASE(native_af_ib, IB)
{
	static const struct {
		const char *listener, *client;
		__u16 ps;
		__u8 qp_type, data_len;
	} meetings[] = {
		{ IB_OWN, IB_OWN, RDMA_PS_IB, UCM_QPT_RC, 92 },
		{ IB_OWN, IB_OWN, RDMA_PS_IB, UCM_QPT_RC, 93 },
		{ IB_ANY, IB_OWN, RDMA_PS_TCP, UCM_QPT_RC, 0 },
		{ IB_OWN, IB_OWN, RDMA_PS_IB, UCM_QPT_UD, 216 },
		{ IB_OWN, IB_OWN, RDMA_PS_IB, UCM_QPT_UD, 217 },
		{ IB_ANY, OWN4, RDMA_PS_TCP, UCM_QPT_RC, 1 },
		{ "0.0.0.0", IB_OWN, RDMA_PS_TCP, UCM_QPT_RC, 1 },
	};

	for (__auto_type meeting = meetings; meeting < END(meetings); meeting++) {
		struct end *listener;

		scene("%s to %s in %#x, type %u, %u bytes", meeting->client, meeting->listener,
		      meeting->ps, meeting->qp_type, meeting->data_len);
		listener = listener_at(meeting->listener, meeting->ps, meeting->qp_type);
		serve(listener, client_of(meeting->client, meeting->ps, meeting->qp_type),
		      meeting->data_len);
	}
}

CASE(native_af_ib_unreachable, IB)
{
	static const char * const flaws[] = { "partition", "subnet", "port" };

	for (unsigned int i = 0; i < COUNT(flaws); i++) {
		union ucm_addr dst = at(IB_OWN, 7);
		struct end *end;

		scene("unknown %s", flaws[i]);
		if (i == 0)
			dst.ib.pkey = htons(0x8777);
		else
			dst.ib.gid.s6_addr[i == 1 ? 5 : 12] ^= 0x55;
		end = user_end("id");
		if (did(end, "resolve_addr", ucm_resolve_addr(end->id, NULL, &dst, PATIENCE_MS)) &&
		    await(end, UCM_ADDR_RESOLVED) &&
		    did(end, "resolve_route", ucm_resolve_route(end->id, PATIENCE_MS)))
			await_any(end);
	}
}

static int set_path(struct end *end, const struct ib_path_rec_data *records, size_t len)
{
	return ucm_set_option(end->id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, records, len);
}

struct known_paths {
	__u32 count, reserved;
	struct ib_path_rec_data records[2];
};

static struct pair learn_path(struct known_paths *known)
{
	struct pair pair = routed_pair(USER, USER, RDMA_PS_TCP);

	SET_UP(said("query",
		    ucm_query(pair.client->id, RDMA_USER_CM_QUERY_PATH, known, sizeof(*known))));
	return pair;
}

/* ib_cm shifts by the lifetime, which has six bits in a record. */
CASE(native_path_lifetime, IB_CM)
{
	struct rdma_ucm_query_route_resp route;
	struct known_paths known = {};
	struct pair pair;
	struct end *end;

	scene("63");
	if (bench.stock) {
		say("connects with", NOT_TRIED);
		return;
	}
	pair = learn_path(&known);
	known.records->path_rec[14] |= htonl(63 << 24);
	end = user_end("id");
	SET_UP(did(end, "resolve_addr", resolve_to(end, NULL, OWN4));
	       await(end, UCM_ADDR_RESOLVED);
	       did(end, "set path", set_path(end, known.records, sizeof(*known.records)));
	       did(end, "query", ucm_query_route(end->id, &route));
	       did(end, "connect", connect_with(end, 0));
	       request_at(pair.listener));
	say("connects with", "%u", route.ib_route->packet_life_time);
}

CASE(native_set_path, IB_CM)
{
	struct known_paths known = {};
	struct ib_path_rec_data *records = known.records;
	struct pair pair;
	struct end *end;

	scene("a path that was resolved for another id");
	pair = learn_path(&known);
	did(pair.client, "when routed", set_path(pair.client, records, sizeof(*records)));

	end = user_end("id");
	did(end, "when idle", set_path(end, records, sizeof(*records)));
	SET_UP(did(end, "bind", bind_to(end, OWN4, 0)));
	did(end, "when bound", set_path(end, records, sizeof(*records)));
	SET_UP(did(end, "resolve_addr", resolve_to(end, NULL, OWN4));
	       await(end, UCM_ADDR_RESOLVED));
	did(end, "no record", set_path(end, records, 0));
	did(end, "part of a record", set_path(end, records, sizeof(*records) - 1));
	records[1] = records[0];
	records[0].flags = PATH_FLAGS & ~IB_PATH_GMP;
	did(end, "wrong flags", set_path(end, records, sizeof(*records)));
	if (!did(end, "second record fits", set_path(end, records, 2 * sizeof(*records))))
		return;
	await(end, UCM_ROUTE_RESOLVED);
	show_paths(end);
	serve(pair.listener, end, 0);
}
