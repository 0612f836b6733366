// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Live ids: listing them, reporting their events, and ending their connections. */
#include <linux/bsearch.h>
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "../cma/connect.h"
#include "../cma/options.h"
#include "../cma/stats.h"
#include "monitor.h"

static int put_option(struct sk_buff *skb, int type, struct cma_id *id,
		      enum hawser_option option)
{
	u32 value;

	if (cma_option_read(id, option, &value) || value == HAWSER_BACKLOG_UNLIMITED)
		return 0;
	return nla_put_u32(skb, type, value);
}

static int put_interface(struct sk_buff *skb, struct cma_id *id)
{
	int ifindex = cma_link(&id->ep)->bound_dev_if ?: id->ep.options.ifindex;
	char name[IFNAMSIZ];

	cma_name_interface(name, cma_id_net(id), ifindex);
	return monitor_put_string(skb, HAWSER_A_IFNAME, name);
}

static int put_port(struct sk_buff *skb, struct cma_endpoint *ep)
{
	char name[IB_DEVICE_NAME_MAX];

	if (!ep->id.device)
		return 0;

	/* It may be renamed meanwhile. */
	strscpy(name, ep->id.device->name, sizeof(name));
	return nla_put_string(skb, HAWSER_A_DEVICE, name) ||
	       nla_put_u32(skb, HAWSER_A_DEVICE_PORT, ep->id.port_num) ||
	       nla_put_string(skb, HAWSER_A_TRANSPORT, ep->transport->name);
}

static int put_owner(struct sk_buff *skb, struct cma_id *id, const struct monitor_reader *reader)
{
	struct cma_party owner;
	int err;

	cma_party_init(&owner, &id->owner);
	err = monitor_put_party(skb, HAWSER_A_OWNER, &owner, reader);
	cma_party_destroy(&owner);
	if (err || !monitor_may_see(reader, id->owner.uid))
		return err;
	return monitor_put_u32(skb, HAWSER_A_REASON, READ_ONCE(id->reason));
}

static int put_id(struct sk_buff *skb, struct cma_id *id, const struct monitor_reader *reader)
{
	struct cma_endpoint *ep = &id->ep;
	bool has_peer = !saddr_is_zero(cma_dst(ep)) || saddr_port(cma_dst(ep));

	lockdep_assert_held(&id->state_mutex);

	return monitor_put_u64(skb, HAWSER_A_COOKIE, id->entry.cookie) ||
	       nla_put_string(skb, HAWSER_A_STATE, cma_state_name(id->state)) ||
	       monitor_put_u64(skb, HAWSER_A_AGE_MS, cma_stats_age_ms(id)) ||
	       monitor_put_addr(skb, HAWSER_A_LOCAL, cma_src(ep)) ||
	       (has_peer && monitor_put_addr(skb, HAWSER_A_PEER, cma_dst(ep))) ||
	       nla_put_u32(skb, HAWSER_A_PORT_SPACE, ep->id.ps) ||
	       nla_put_u32(skb, HAWSER_A_QP_TYPE, ep->id.qp_type) ||
	       monitor_put_u32(skb, HAWSER_A_QPN, ep->listing.qpn) ||
	       put_interface(skb, id) || put_port(skb, ep) || put_owner(skb, id, reader) ||
	       put_option(skb, HAWSER_A_TOS, id, HAWSER_OPT_TOS) ||
	       put_option(skb, HAWSER_A_WIRE_PORT, id, HAWSER_OPT_WIRE_PORT) ||
	       put_option(skb, HAWSER_A_BACKLOG, id, HAWSER_OPT_BACKLOG) ||
	       put_option(skb, HAWSER_A_PENDING, id, HAWSER_OPT_PENDING);
}

int monitor_ids_start(struct netlink_callback *cb)
{
	struct cma_walk *walk = kzalloc(sizeof(*walk), GFP_KERNEL_ACCOUNT);

	if (!walk)
		return -ENOMEM;

	cma_walk_next(walk);
	monitor_dump_start(cb);
	monitor_dump_of(cb)->walk = walk;
	return 0;
}

static int ids_dump_one(struct sk_buff *skb, struct netlink_callback *cb, struct cma_id *id,
			const struct monitor_reader *reader)
{
	void *header;

	guard(cma_id)(id);
	if (!cma_registry_has(id))
		return 0;

	header = monitor_dump_header(skb, cb, HAWSER_CMD_ID);
	return header ? monitor_message_end(skb, header, put_id(skb, id, reader)) : -EMSGSIZE;
}

/* Between pages, the walk rests on the id that did not fit. */
int monitor_ids_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct monitor_reader *reader = &monitor_dump_of(cb)->reader;
	struct cma_walk *walk = monitor_dump_of(cb)->walk;

	for (; walk->id; cma_walk_next(walk)) {
		if (net_eq(cma_id_net(walk->id), sock_net(skb->sk)) &&
		    ids_dump_one(skb, cb, walk->id, reader))
			return skb->len;
		cond_resched();
	}
	return 0;
}

int monitor_ids_done(struct netlink_callback *cb)
{
	struct cma_walk *walk = monitor_dump_of(cb)->walk;

	cma_walk_stop(walk);
	kfree(walk);
	return 0;
}

struct id_event {
	struct cma_id *id;
	const struct rdma_cm_event *event;
};

static int put_event(struct sk_buff *skb, const struct monitor_reader *reader,
		     const void *context)
{
	const struct id_event *news = context;

	guard(cma_id)(news->id);
	return put_id(skb, news->id, reader) ||
	       nla_put_string(skb, HAWSER_A_EVENT, rdma_event_msg(news->event->event)) ||
	       nla_put_s32(skb, HAWSER_A_STATUS, news->event->status);
}

void monitor_event(struct cma_id *id, const struct rdma_cm_event *event)
{
	if (monitor_is_watched(cma_id_net(id)))
		monitor_notify(cma_id_net(id), HAWSER_CMD_EVENT, put_event,
			       &(struct id_event){ id, event });
}

struct killing {
	size_t count;
	u64 cookies[];
};

static int cookie_cmp(const void *a, const void *b)
{
	const u64 *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

static int put_killed(struct sk_buff *skb, void *context)
{
	const struct killing *killed = context;

	return killed->count &&
	       nla_put(skb, HAWSER_A_COOKIES, killed->count * sizeof(u64), killed->cookies);
}

int monitor_kill(struct sk_buff *request, struct genl_info *info)
{
	const struct cma_owner killer = { .task = current, .uid = current_euid() };
	const struct nlattr *attr = info->attrs[HAWSER_A_COOKIES];
	size_t count = attr ? nla_len(attr) / sizeof(u64) : 0;
	struct cma_walk walk = {};
	struct killing *killed;
	struct cma_id *id;
	u64 *wanted;
	int err;

	if (!count || nla_len(attr) % sizeof(u64)) {
		GENL_SET_ERR_MSG(info, "an array of cookies is needed");
		return -EINVAL;
	}

	/* The second half is for the question. No cookie matches twice. */
	killed = kvzalloc(struct_size(killed, cookies, 2 * count), GFP_KERNEL);
	if (!killed)
		return -ENOMEM;
	wanted = memcpy(&killed->cookies[count], nla_data(attr), nla_len(attr));
	sort(wanted, count, sizeof(u64), cookie_cmp, NULL);

	while ((id = cma_walk_next(&walk))) {
		if (net_eq(cma_id_net(id), genl_info_net(info)) &&
		    bsearch(&id->entry.cookie, wanted, count, sizeof(u64), cookie_cmp) &&
		    cma_connect_kill(id, &killer))
			killed->cookies[killed->count++] = id->entry.cookie;
		cond_resched();
	}

	err = monitor_reply(info, nla_total_size(nla_len(attr)), put_killed, killed);
	kvfree(killed);
	return err;
}
