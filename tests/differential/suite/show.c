// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Events and query results as text. */
#include <arpa/inet.h>
#include <endian.h>
#include <net/if.h>

#include "suite.h"

#define FIRST_EPHEMERAL_PORT 32768

/* The kernel's enum ib_qp_attr_mask, as far as a connection manager sets it. */
enum {
	QP_ACCESS_FLAGS = 1 << 3,
	QP_PKEY_INDEX = 1 << 4,
	QP_PORT = 1 << 5,
	QP_QKEY = 1 << 6,
	QP_AV = 1 << 7,
	QP_PATH_MTU = 1 << 8,
	QP_TIMEOUT = 1 << 9,
	QP_RETRY_CNT = 1 << 10,
	QP_RNR_RETRY = 1 << 11,
	QP_MAX_QP_RD_ATOMIC = 1 << 13,
	QP_MIN_RNR_TIMER = 1 << 15,
	QP_MAX_DEST_RD_ATOMIC = 1 << 17,
	QP_DEST_QPN = 1 << 20,
};

static const char *gid_text(const void *gid)
{
	char buf[INET6_ADDRSTRLEN];

	return text("%s", inet_ntop(AF_INET6, gid, buf, sizeof(buf)));
}

static const char *port_text(unsigned int port)
{
	if (port && port == scene_port)
		return "port";
	return port >= FIRST_EPHEMERAL_PORT ? "ephemeral" : text("%u", port);
}

static const char *scope_text(unsigned int index)
{
	char name[IF_NAMESIZE];

	if (!index)
		return "";
	if (!if_indextoname(index, name))
		return text("%%%u", index);
	return text("%%%s", strcmp(name, bench.netdev) ? name : "netdev");
}

const char *addr_text(const void *sockaddr)
{
	const union ucm_addr *addr = sockaddr;
	const char *port = port_text(ucm_addr_port(addr));

	switch (addr->sa.sa_family) {
	case AF_INET:
		return text("%s:%s", inet_ntoa(addr->in.sin_addr), port);
	case AF_INET6:
		return text("[%s%s]:%s", gid_text(&addr->in6.sin6_addr),
			    scope_text(addr->in6.sin6_scope_id), port);
	case AF_IB:
		return text("ib[%s/%x]:%llx:%s/%llx", gid_text(&addr->ib.gid), ntohs(addr->ib.pkey),
			    (__u64)be64toh(addr->ib.sid) >> 16, port,
			    (__u64)be64toh(addr->ib.sid_mask));
	default:
		return text("family-%u", addr->sa.sa_family);
	}
}

static char byte_class(const __u8 *data, unsigned int i)
{
	if (data[i] == i + 1)
		return 's';
	return data[i] ? '?' : 'z';
}

/* Runs of bytes as sent (s), zero (z) or neither (?): "10s46z". */
static const char *data_text(const __u8 *data, unsigned int len)
{
	const char *runs = len ? "" : "0";

	for (unsigned int start = 0, i = 1; i <= len; i++) {
		if (i < len && byte_class(data, i) == byte_class(data, start))
			continue;
		runs = text("%s%u%c", runs, i - start, byte_class(data, start));
		start = i;
	}
	return runs;
}

static const char *ah_text(const struct ib_uverbs_ah_attr *ah)
{
	/* Which one a group gets depends on when OpenSM freed that of the last. */
	const char *lid = ah->dlid >= 0xc000 ? "multicast" : text("%#x", ah->dlid);
	const char *local = text("port=%u dlid=%s sl=%u rate=%u", ah->port_num, lid, ah->sl,
				 ah->static_rate);

	if (!ah->is_global)
		return local;
	return text("%s dgid=%s hops=%u class=%u", local, gid_text(ah->grh.dgid), ah->grh.hop_limit,
		    ah->grh.traffic_class);
}

static const char *conn_text(const struct rdma_ucm_conn_param *conn)
{
	return text(" qp=%s resources=%u depth=%u flow=%u retry=%u rnr=%u srq=%u",
		    qp_owner(conn->qp_num), conn->responder_resources, conn->initiator_depth,
		    conn->flow_control, conn->retry_count, conn->rnr_retry_count, conn->srq);
}

const char *event_text(const struct end *end)
{
	const struct rdma_ucm_event_resp *event = &end->event.resp;
	const struct rdma_ucm_conn_param *conn = &event->param.conn;
	const struct rdma_ucm_ud_param *ud = &event->param.ud;
	const char *line = ucm_event_name(event->event);

	if (event->status)
		line = text("%s %s", line, errno_name(event->status));
	if (event->uid != end->uid)
		line = text("%s wrong-uid", line);
	if (end->datagram) {
		if (ud->private_data_len)
			line = text("%s data=%s", line,
				    data_text(ud->private_data, ud->private_data_len));
		if (ud->qp_num || ud->qkey)
			line = text("%s qp=%s qkey=%#x %s", line, qp_owner(ud->qp_num), ud->qkey,
				    ah_text(&ud->ah_attr));
	} else {
		if (conn->private_data_len)
			line = text("%s data=%s", line,
				    data_text(conn->private_data, conn->private_data_len));
		if (conn->qp_num || conn->responder_resources || conn->initiator_depth)
			line = text("%s%s", line, conn_text(conn));
	}
	if (event->ece.vendor_id || event->ece.attr_mod)
		line = text("%s ece=%#x/%#x", line, event->ece.vendor_id, event->ece.attr_mod);
	return text("%s%s", line, end->event.note);
}

static void show_query(struct end *end, const char *what, __u32 option)
{
	struct rdma_ucm_query_addr_resp resp;
	int ret = ucm_query(end->id, option, &resp, sizeof(resp));

	if (ret) {
		did(end, what, ret);
		return;
	}
	say(text("%s %s", end->name, what), "%s > %s sizes=%u/%u %s port=%u pkey=%#x",
	    addr_text(&resp.src_addr), addr_text(&resp.dst_addr), resp.src_size, resp.dst_size,
	    resp.node_guid ? "device" : "no-device", resp.port_num, resp.pkey);
}

void show_addresses(struct end *end)
{
	show_query(end, "addresses", RDMA_USER_CM_QUERY_ADDR);
}

void show_gids(struct end *end)
{
	show_query(end, "gids", RDMA_USER_CM_QUERY_GID);
}

static const char *label_text(__u32 label, const struct rdma_ucm_query_route_resp *route)
{
	__u32 src = ntohs(route->src_addr.sin6_port), dst = ntohs(route->dst_addr.sin6_port);

	if (label && label == ((src * 31 + dst) & 0xfffff))
		return "of-our-ports";
	if (label && label == ((dst * 31 + src) & 0xfffff))
		return "of-their-ports";
	return text("%#x", label);
}

void show_route(struct end *end)
{
	struct rdma_ucm_query_route_resp route;
	struct ib_user_path_rec *path = route.ib_route;
	int ret = ucm_query_route(end->id, &route);

	if (ret) {
		did(end, "route", ret);
		return;
	}
	say(text("%s route", end->name), "paths=%u port=%u %s > %s pkey=%#x", route.num_paths,
	    route.port_num, gid_text(path->sgid), gid_text(path->dgid), ntohs(path->pkey));
	if (!route.num_paths)
		return;
	say(text("%s path", end->name),
	    "lids=%#x>%#x label=%s hops=%u class=%u sl=%u reversible=%u mtu=%u:%u rate=%u:%u life=%u:%u",
	    ntohs(path->slid), ntohs(path->dlid), label_text(ntohl(path->flow_label), &route),
	    path->hop_limit, path->traffic_class, path->sl, path->reversible, path->mtu_selector,
	    path->mtu, path->rate_selector, path->rate, path->packet_life_time_selector,
	    path->packet_life_time);
}

/* The wire form: its service ID, then the words from the P_Key on. */
void show_paths(struct end *end)
{
	struct {
		__u32 count, reserved;
		struct ib_path_rec_data data[2];
	} resp = {};
	const __u32 *words = resp.data->path_rec;
	int ret = ucm_query(end->id, RDMA_USER_CM_QUERY_PATH, &resp, sizeof(resp));

	if (ret || !resp.count) {
		say(text("%s records", end->name), "%s, none", errno_name(ret));
		return;
	}
	say(text("%s records", end->name), "%u flags=%#x service=%x:%x:%s %08x %08x %08x",
	    resp.count, resp.data->flags, ntohl(words[0]), ntohl(words[1]) >> 16,
	    port_text(ntohl(words[1]) & 0xffff), ntohl(words[12]), ntohl(words[13]),
	    ntohl(words[14]));
}

/* Fields outside the mask mean nothing, and PSNs are random. */
static const char *qp_attr_text(const struct ib_uverbs_qp_attr *attr, __u32 mask)
{
	const struct {
		__u32 bit;
		const char *name;
		__u32 value;
	} fields[] = {
		{ QP_ACCESS_FLAGS, "access", attr->qp_access_flags },
		{ QP_PKEY_INDEX, "pkey-index", attr->pkey_index },
		{ QP_PORT, "port", attr->port_num },
		{ QP_QKEY, "qkey", attr->qkey },
		{ QP_PATH_MTU, "mtu", attr->path_mtu },
		{ QP_TIMEOUT, "timeout", attr->timeout },
		{ QP_RETRY_CNT, "retry", attr->retry_cnt },
		{ QP_RNR_RETRY, "rnr", attr->rnr_retry },
		{ QP_MAX_QP_RD_ATOMIC, "rd-atomic", attr->max_rd_atomic },
		{ QP_MAX_DEST_RD_ATOMIC, "dest-rd-atomic", attr->max_dest_rd_atomic },
		{ QP_MIN_RNR_TIMER, "rnr-timer", attr->min_rnr_timer },
	};
	const char *line = text("state=%u", attr->qp_state);

	for (__auto_type field = fields; field < END(fields); field++)
		if (mask & field->bit)
			line = text("%s %s=%u", line, field->name, field->value);
	if (mask & QP_DEST_QPN)
		line = text("%s peer=%s", line, qp_owner(attr->dest_qp_num));
	if (mask & QP_AV)
		line = text("%s ah: %s", line, ah_text(&attr->ah_attr));
	return line;
}

void show_qp_attr(struct end *end, enum ucm_qp_state state)
{
	const char *call = text("init_qp_attr(%u)", state);
	struct ib_uverbs_qp_attr attr;
	int ret = ucm_init_qp_attr(end->id, state, &attr);

	if (ret)
		did(end, call, ret);
	else
		say(text("%s %s", end->name, call), "mask=%#x %s", attr.qp_attr_mask,
		    qp_attr_text(&attr, attr.qp_attr_mask));
}

void show_kernel_qp(struct end *end)
{
	struct ib_uverbs_qp_attr attr;
	int ret = puppet(end, PUPPET_QUERY_QP, 0, &attr);

	if (ret)
		did(end, "qp", ret);
	else
		say(text("%s qp", end->name), "%s", qp_attr_text(&attr, ~QP_AV));
}

void show_kernel_id(struct end *end)
{
	char description[PUPPET_TEXT_SIZE];
	int ret = puppet(end, PUPPET_DESCRIBE, 0, description);

	say(text("%s id", end->name), "%s", ret ? errno_name(ret) : description);
}
