/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The generic netlink family; <uapi/rdma/hawser_netlink.h> has the protocol. */
#ifndef MONITOR_H
#define MONITOR_H

#include <net/genetlink.h>
#include <uapi/rdma/hawser_netlink.h>

#include <hawser/monitor.h>

/* Who gets a message, which decides what it may say. */
struct monitor_reader {
	struct user_namespace *user_ns;
	kuid_t uid;
	bool admin;
	bool is_current;	/* it is the current task, so pids can be given as it sees them */
};

/* A dump's state, in cb->ctx. Whoever reads a later page has the rights of the one who asked. */
struct monitor_dump {
	struct monitor_reader reader;
	bool all_netns;
	struct net *net;		/* whose counters or failures come next, with a reference */
	union {
		struct cma_walk *walk;	/* how far a dump of ids has come */
		u64 position;		/* how far another dump has come in @net */
	};
};

static_assert(sizeof(struct monitor_dump) <= sizeof_field(struct netlink_callback, ctx));

static inline struct monitor_dump *monitor_dump_of(struct netlink_callback *cb)
{
	return (struct monitor_dump *)cb->ctx;
}

/* Whether a reader may see the details of an id or a failure that is this user's. */
static inline bool monitor_may_see(const struct monitor_reader *reader, kuid_t owner)
{
	return reader->admin || uid_eq(reader->uid, owner);
}

/* family.c */
int monitor_dump_start(struct netlink_callback *cb);
void *monitor_dump_header(struct sk_buff *skb, struct netlink_callback *cb, u8 command);
int monitor_message_end(struct sk_buff *skb, void *header, int err);
int monitor_reply(struct genl_info *info, size_t size,
		  int (*fill)(struct sk_buff *skb, void *context), void *context);

/* put.c. Each returns non-zero if the message has no room; the first three omit an empty value. */
int monitor_put_u32(struct sk_buff *skb, int type, u32 value);
int monitor_put_string(struct sk_buff *skb, int type, const char *string);
int monitor_put_addr(struct sk_buff *skb, int type, const union saddr *addr);
int monitor_put_id(struct sk_buff *skb, const struct cma_id_info *id,
		   const struct monitor_reader *reader);
int monitor_put_cause(struct sk_buff *skb, const struct cma_failure *failure);
int monitor_put_failure(struct sk_buff *skb, const struct cma_failure *failure,
			const struct monitor_reader *reader);
int monitor_put_log(struct sk_buff *skb, const struct cma_failure *connection, bool incoming,
		    const struct monitor_reader *reader);

static inline int monitor_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, HAWSER_A_PAD);
}

/* commands.c */
int monitor_ids_start(struct netlink_callback *cb);
int monitor_ids_dump(struct sk_buff *skb, struct netlink_callback *cb);
int monitor_ids_done(struct netlink_callback *cb);
int monitor_nets_start(struct netlink_callback *cb);
int monitor_nets_done(struct netlink_callback *cb);
int monitor_stats_start(struct netlink_callback *cb);
int monitor_stats_dump(struct sk_buff *skb, struct netlink_callback *cb);
int monitor_tallies_dump(struct sk_buff *skb, struct netlink_callback *cb);
int monitor_failures_dump(struct sk_buff *skb, struct netlink_callback *cb);
int monitor_route(struct sk_buff *request, struct genl_info *info);
int monitor_stats(struct sk_buff *request, struct genl_info *info);
int monitor_kill(struct sk_buff *request, struct genl_info *info);

/* ping.c */
extern const struct nla_policy monitor_ping_policy[HAWSER_A_LIMIT + 1];

int monitor_ping_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* rules.c */
extern const struct nla_policy monitor_rule_policy[HAWSER_A_RULE_SPEC + 1];
extern struct notifier_block monitor_rule_notifier;

int monitor_rule_add(struct sk_buff *request, struct genl_info *info);
int monitor_rule_delete(struct sk_buff *request, struct genl_info *info);
int monitor_rule_begin(struct sk_buff *request, struct genl_info *info);
int monitor_rule_stage(struct sk_buff *request, struct genl_info *info);
int monitor_rule_commit(struct sk_buff *request, struct genl_info *info);
int monitor_rules_start(struct netlink_callback *cb);
int monitor_rules_dump(struct sk_buff *skb, struct netlink_callback *cb);
int monitor_rules_done(struct netlink_callback *cb);

#endif /* MONITOR_H */
