// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Describes live ids, in a dump and with each of their events. */
#include <linux/slab.h>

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

	lockdep_assert_held(&id->state_mutex);

	return monitor_put_u64(skb, HAWSER_A_COOKIE, id->entry.cookie) ||
	       nla_put_string(skb, HAWSER_A_STATE, cma_state_name(id->state)) ||
	       monitor_put_u64(skb, HAWSER_A_AGE_MS, cma_stats_age_ms(id)) ||
	       monitor_put_addr(skb, HAWSER_A_LOCAL, cma_src(ep)) ||
	       (cma_has_peer(ep) && monitor_put_addr(skb, HAWSER_A_PEER, cma_dst(ep))) ||
	       nla_put_u32(skb, HAWSER_A_PORT_SPACE, ep->id.ps) ||
	       nla_put_u32(skb, HAWSER_A_QP_TYPE, ep->id.qp_type) ||
	       monitor_put_u32(skb, HAWSER_A_QPN, ep->restrack.qpn) ||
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
