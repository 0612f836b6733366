// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commands that call the connection manager. */
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <rdma/ib.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm_hawser.h>
#include <rdma/rdma_cm_ib.h>

#include "../../compat.h"
#include "ibtest.h"

#define IBTEST_TIMEOUT_MS	30000

union ibtest_address {
	struct sockaddr sa;
	struct sockaddr_ib ib;
	struct sockaddr_storage storage;
};

static DECLARE_WAIT_QUEUE_HEAD(ibtest_wait);

static int ibtest_handler(struct rdma_cm_id *id, struct rdma_cm_event *cm)
{
	struct ibtest_slot *slot = id->context;
	struct ibtest_event event = { .cm = *cm };

	/* It comes some time after a disconnect, and no script waits for it. */
	if (cm->event == RDMA_CM_EVENT_TIMEWAIT_EXIT)
		return 0;

	if (cm->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		if (cmpxchg(&(++slot)->id, NULL, id))
			return -EBUSY;
		id->context = slot;
	}
	WARN(READ_ONCE(slot->id) != id, "%s after rdma_destroy_id()",
	     rdma_event_msg(cm->event));

	/* Both forms of the parameters start with the private data. */
	event.len = cm->param.conn.private_data_len;
	if (event.len)
		memcpy(event.data, cm->param.conn.private_data, event.len);
	WARN_ON(!kfifo_put(&slot->events, event));
	wake_up(&ibtest_wait);
	return 0;
}

/* Takes "IP/PORT", or "GID/PKEY/SERVICE_ID" with both numbers in hexadecimal. */
static int ibtest_parse(const struct ibtest_call *call, unsigned int word,
			union ibtest_address *addr)
{
	char text[96], *rest = text, *host, *second;
	u64 service_id;
	u16 pkey;

	memset(addr, 0, sizeof(*addr));
	strscpy(text, call->word[word], sizeof(text));
	host = strsep(&rest, "/");
	second = strsep(&rest, "/");
	if (!rest)
		return inet_pton_with_scope(call->slot->id->route.addr.dev_addr.net,
					    AF_UNSPEC, host, second,
					    &addr->storage) ? -EBADRQC : 0;

	if (!in6_pton(host, -1, addr->ib.sib_addr.sib_raw, -1, NULL) ||
	    kstrtou16(second, 16, &pkey) || kstrtou64(rest, 16, &service_id))
		return -EBADRQC;
	addr->ib.sib_family = AF_IB;
	addr->ib.sib_pkey = cpu_to_be16(pkey);
	addr->ib.sib_sid = cpu_to_be64(service_id);
	addr->ib.sib_sid_mask = cpu_to_be64(U64_MAX);
	return 0;
}

/* PORT_SPACE QP_TYPE [NAMESPACE_FD] */
static int ibtest_create(struct ibtest_call *call)
{
	struct rdma_cm_id *id;
	struct net *net;

	if (call->slot->id)
		return -EBADSLT;
	net = call->number[2] ? get_net_ns_by_fd(call->number[2]) :
				get_net(current->nsproxy->net_ns);
	if (IS_ERR(net))
		return PTR_ERR(net);
	id = rdma_create_id(net, ibtest_handler, call->slot, call->number[0],
			    call->number[1]);
	put_net(net);
	if (IS_ERR(id))
		return PTR_ERR(id);
	WRITE_ONCE(call->slot->id, id);
	return 0;
}

void ibtest_destroy(struct ibtest_slot *slot)
{
	if (!slot->id)
		return;
	ibtest_destroy_qp(slot);
	rdma_destroy_id(slot->id);
	kfifo_reset(&slot->events);
	WRITE_ONCE(slot->id, NULL);
}

static int ibtest_destroy_one(struct ibtest_call *call)
{
	ibtest_destroy(call->slot);
	return 0;
}

/* [MILLISECONDS]: replies with the next event's number and its status, or "none". */
static int ibtest_event(struct ibtest_call *call)
{
	struct ibtest_slot *slot = call->slot;
	u32 ms = *call->word[0] ? call->number[0] : IBTEST_TIMEOUT_MS;

	if (wait_event_timeout(ibtest_wait, kfifo_get(&slot->events, &slot->last),
			       msecs_to_jiffies(ms)))
		seq_buf_printf(call->reply, "%d %d", slot->last.cm.event,
			       slot->last.cm.status);
	else
		seq_buf_printf(call->reply, "none");
	return 0;
}

static void ibtest_show_address(struct seq_buf *reply, const char *name,
				const struct sockaddr_storage *storage)
{
	const struct sockaddr_ib *ib = (const void *)storage;
	const struct sockaddr_in *in = (const void *)storage;

	if (storage->ss_family == AF_IB)
		seq_buf_printf(reply, " %s=%pI6c", name, &ib->sib_addr);
	else if (storage->ss_family)
		seq_buf_printf(reply, " %s=%pISc %s_port=%u", name, storage, name,
			       ntohs(in->sin_port));
}

/* Replies with NAME=VALUE words about the id, its QP and its last event. */
static int ibtest_show(struct ibtest_call *call)
{
	const struct ibtest_event *last = &call->slot->last;
	struct rdma_cm_id *id = call->slot->id;
	const struct sa_path_rec *path = id->route.path_rec;
	struct seq_buf *reply = call->reply;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr = {};
	unsigned int n;

	seq_buf_printf(reply, "device=%s", id->device ? dev_name(&id->device->dev) : "");
	ibtest_show_address(reply, "src", &id->route.addr.src_addr);
	ibtest_show_address(reply, "dst", &id->route.addr.dst_addr);
	if (path && id->route.num_pri_alt_paths)
		seq_buf_printf(reply, " pkey=%04x sl=%u", ntohs(path->pkey), path->sl);
	if (id->qp && !ib_query_qp(id->qp, &attr, IB_QP_STATE | IB_QP_AV, &init))
		seq_buf_printf(reply, " qp_state=%d qp_sl=%u qp_dlid=%u", attr.qp_state,
			       rdma_ah_get_sl(&attr.ah_attr),
			       rdma_ah_get_dlid(&attr.ah_attr));
	if (id->qp_type == IB_QPT_UD)
		seq_buf_printf(reply, " qkey=%08x dgid=%pI6c", last->cm.param.ud.qkey,
			       &last->cm.param.ud.ah_attr.grh.dgid);

	seq_buf_printf(reply, " len=%u data=", last->len);
	for (n = 0; n < last->len; n++)
		seq_buf_printf(reply, "%02x", last->data[n]);
	return 0;
}

/* ADDRESS */
static int ibtest_bind(struct ibtest_call *call)
{
	union ibtest_address addr;

	return ibtest_parse(call, 0, &addr) ?: rdma_bind_addr(call->slot->id, &addr.sa);
}

/* ADDRESS */
static int ibtest_listen(struct ibtest_call *call)
{
	return ibtest_bind(call) ?: rdma_listen(call->slot->id, 1);
}

/* ADDRESS */
static int ibtest_resolve(struct ibtest_call *call)
{
	union ibtest_address addr;

	return ibtest_parse(call, 0, &addr) ?:
	       rdma_resolve_addr(call->slot->id, NULL, &addr.sa, IBTEST_TIMEOUT_MS);
}

/* [MILLISECONDS] */
static int ibtest_route(struct ibtest_call *call)
{
	return rdma_resolve_route(call->slot->id, call->number[0] ?: IBTEST_TIMEOUT_MS);
}

static int ibtest_prepare(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	param->qp_num = 0x7fffff;
	return 0;
}

/* ADDRESS MILLISECONDS. Looked up at run time, so that stock can load us. */
static int ibtest_dial(struct ibtest_call *call)
{
	typeof(hawser_connect) *dial = symbol_get(hawser_connect);
	union ibtest_address addr;
	int err;

	if (!dial)
		return -ENOSYS;
	err = ibtest_parse(call, 0, &addr) ?:
	      dial(call->slot->id, NULL, &addr.sa, call->number[1], ibtest_prepare);
	symbol_put(hawser_connect);
	return err;
}

/* SLOT SL: takes that slot's path, with another service level. */
static int ibtest_set_path(struct ibtest_call *call)
{
	const struct rdma_cm_id *donor = ibtest_slots[call->number[0] % IBTEST_SLOTS].id;
	struct sa_path_rec path;

	if (!donor || !donor->route.path_rec)
		return -EBADSLT;
	path = *donor->route.path_rec;
	path.sl = call->number[1];
	return rdma_set_ib_path(call->slot->id, &path);
}

/* TOS */
static int ibtest_tos(struct ibtest_call *call)
{
	rdma_set_service_type(call->slot->id, call->number[0]);
	return 0;
}

#ifdef HAVE_RESTRICT_NODE_TYPE
/* NODE_TYPE */
static int ibtest_restrict(struct ibtest_call *call)
{
	return rdma_restrict_node_type(call->slot->id, call->number[0]);
}
#endif

/* The words are [HEX_DATA [QKEY]]. An id without a QP makes up a number. */
static int ibtest_with_param(struct ibtest_call *call,
			     int (*send)(struct rdma_cm_id *, struct rdma_conn_param *))
{
	static u32 qp_num = 0x800000;
	u8 data[U8_MAX];
	struct rdma_conn_param param = {
		.private_data_len = strlen(call->word[0]) / 2,
		.retry_count = 7,
		.rnr_retry_count = 7,
		.qp_num = qp_num++,
		.qkey = call->number[1],
	};

	if (hex2bin(data, call->word[0], param.private_data_len))
		return -EBADRQC;
	if (param.private_data_len)
		param.private_data = data;
	return send(call->slot->id, &param);
}

static int ibtest_connect(struct ibtest_call *call)
{
	return ibtest_with_param(call, rdma_connect);
}

static int ibtest_locked_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	int err;

	rdma_lock_handler(id);
	err = rdma_accept(id, param);
	rdma_unlock_handler(id);
	return err;
}

static int ibtest_accept(struct ibtest_call *call)
{
	return ibtest_with_param(call, ibtest_locked_accept);
}

/* The active side's answer to CONNECT_RESPONSE. */
static int ibtest_confirm(struct ibtest_call *call)
{
	return ibtest_locked_accept(call->slot->id, NULL);
}

static int ibtest_reject(struct ibtest_call *call)
{
	return rdma_reject(call->slot->id, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
}

static int ibtest_disconnect(struct ibtest_call *call)
{
	return rdma_disconnect(call->slot->id);
}

static int ibtest_notify(struct ibtest_call *call)
{
	return rdma_notify(call->slot->id, IB_EVENT_COMM_EST);
}

/* ADDRESS [SEND_ONLY] */
static int ibtest_join(struct ibtest_call *call)
{
	u8 state = BIT(call->number[1] ? SENDONLY_FULLMEMBER_JOIN : FULLMEMBER_JOIN);
	union ibtest_address addr;

	return ibtest_parse(call, 0, &addr) ?:
	       rdma_join_multicast(call->slot->id, &addr.sa, state, NULL);
}

/* ADDRESS */
static int ibtest_leave(struct ibtest_call *call)
{
	union ibtest_address addr;
	int err = ibtest_parse(call, 0, &addr);

	if (!err)
		rdma_leave_multicast(call->slot->id, &addr.sa);
	return err;
}

const struct ibtest_command ibtest_manager_commands[] = {
	{ "accept", ibtest_accept, NEEDS_ID },
	{ "bind", ibtest_bind, NEEDS_ID },
	{ "confirm", ibtest_confirm, NEEDS_ID },
	{ "connect", ibtest_connect, NEEDS_ID },
	{ "create", ibtest_create },
	{ "destroy", ibtest_destroy_one },
	{ "dial", ibtest_dial, NEEDS_ID },
	{ "disconnect", ibtest_disconnect, NEEDS_ID },
	{ "event", ibtest_event },
	{ "join", ibtest_join, NEEDS_ID },
	{ "leave", ibtest_leave, NEEDS_ID },
	{ "listen", ibtest_listen, NEEDS_ID },
	{ "notify", ibtest_notify, NEEDS_ID },
	{ "reject", ibtest_reject, NEEDS_ID },
	{ "resolve", ibtest_resolve, NEEDS_ID },
#ifdef HAVE_RESTRICT_NODE_TYPE
	{ "restrict", ibtest_restrict, NEEDS_ID },
#endif
	{ "route", ibtest_route, NEEDS_ID },
	{ "set_path", ibtest_set_path, NEEDS_ID },
	{ "show", ibtest_show, NEEDS_ID },
	{ "tos", ibtest_tos, NEEDS_ID },
	{}
};
