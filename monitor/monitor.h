/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The generic netlink family; <uapi/rdma/hawser_netlink.h> has the protocol. */
#ifndef MONITOR_H
#define MONITOR_H

#include <net/genetlink.h>
#include <uapi/rdma/hawser_netlink.h>

#include <hawser/monitor.h>

#include "../cma/record.h"

/* Who gets a message, which decides what it may say. */
struct monitor_reader {
	struct user_namespace *user_ns;
	kuid_t uid;
	bool admin;
	bool is_current;	/* pids can be given in its own terms */
};

/* In cb->ctx. Whoever reads a later page has the rights of the one who asked. */
struct monitor_dump {
	struct monitor_reader reader;
	union {
		struct cma_walk *walk;
		u64 position;
	};
};

static_assert(sizeof(struct monitor_dump) <= sizeof_field(struct netlink_callback, ctx));

static inline struct monitor_dump *monitor_dump_of(struct netlink_callback *cb)
{
	return (struct monitor_dump *)cb->ctx;
}

/* family.c */
extern struct genl_family monitor_family;
int monitor_dump_start(struct netlink_callback *cb);
void *monitor_dump_header(struct sk_buff *skb, struct netlink_callback *cb, u8 command);
int monitor_message_end(struct sk_buff *skb, void *header, int err);
int monitor_reply(struct genl_info *info, size_t size,
		  int (*fill)(struct sk_buff *skb, void *context), void *context);
void monitor_notify(struct net *net, u8 command,
		    int (*fill)(struct sk_buff *skb, const struct monitor_reader *reader,
				const void *context),
		    const void *context);

static inline bool monitor_is_watched(struct net *net)
{
	return genl_has_listeners(&monitor_family, net, 0);
}

static inline bool monitor_may_see(const struct monitor_reader *reader, kuid_t owner)
{
	return reader->admin || uid_eq(reader->uid, owner);
}

static inline int monitor_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, HAWSER_A_PAD);
}

/* put.c: each leaves out what is zero or empty, and returns non-zero if out of room. */
int monitor_put_u32(struct sk_buff *skb, int type, u32 value);
int monitor_put_string(struct sk_buff *skb, int type, const char *string);
int monitor_put_addr(struct sk_buff *skb, int type, const union saddr *addr);
int monitor_put_party(struct sk_buff *skb, int type, const struct cma_party *party,
		      const struct monitor_reader *reader);

/* ids.c */
int monitor_ids_start(struct netlink_callback *cb);
int monitor_ids_dump(struct sk_buff *skb, struct netlink_callback *cb);
int monitor_ids_done(struct netlink_callback *cb);

/* kill.c */
int monitor_kill(struct sk_buff *request, struct genl_info *info);

/* failures.c */
int monitor_put_cause(struct sk_buff *skb, const struct cma_failure *failure);
int monitor_failures_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* route.c */
int monitor_route(struct sk_buff *request, struct genl_info *info);

/* stats.c */
int monitor_stats(struct sk_buff *request, struct genl_info *info);

#endif /* MONITOR_H */
