// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The family: who may give which command, the frames of its messages, and its notifications. */
#include <linux/cred.h>
#include <net/netns/generic.h>

#include "monitor.h"

/* More than the message for any id or failure needs. */
#define NOTIFICATION_SIZE 2560

static const struct nla_policy dump_policy[] = {
	[HAWSER_A_ALL_NETNS] = { .type = NLA_FLAG },
};

static const struct nla_policy route_policy[] = {
	[HAWSER_A_LOCAL] = NLA_POLICY_MIN_LEN(sizeof(sa_family_t)),
	[HAWSER_A_PEER] = NLA_POLICY_MIN_LEN(sizeof(sa_family_t)),
	[HAWSER_A_IFINDEX] = { .type = NLA_U32 },
	[HAWSER_A_MODULE] = { .type = NLA_NUL_STRING, .len = HAWSER_RULE_OWNER_SIZE - 1 },
	[HAWSER_A_COMM] = { .type = NLA_NUL_STRING, .len = HAWSER_RULE_OWNER_SIZE - 1 },
	[HAWSER_A_UID] = { .type = NLA_U32 },
};

static const struct nla_policy kill_policy[] = {
	[HAWSER_A_COOKIES] = { .type = NLA_BINARY, .len = HAWSER_KILL_MAX * sizeof(u64) },
};

static const struct genl_ops ops[] = {
	{
		.cmd = HAWSER_CMD_ID,
		.start = monitor_ids_start,
		.dumpit = monitor_ids_dump,
		.done = monitor_ids_done,
		.policy = dump_policy,
		.maxattr = ARRAY_SIZE(dump_policy) - 1,
	}, {
		.cmd = HAWSER_CMD_FAILURE,
		.start = monitor_nets_start,
		.dumpit = monitor_failures_dump,
		.done = monitor_nets_done,
		.policy = dump_policy,
		.maxattr = ARRAY_SIZE(dump_policy) - 1,
	}, {
		.cmd = HAWSER_CMD_ROUTE,
		.doit = monitor_route,
		.policy = route_policy,
		.maxattr = ARRAY_SIZE(route_policy) - 1,
	}, {
		.cmd = HAWSER_CMD_STATS,
		.doit = monitor_stats,
		.start = monitor_stats_start,
		.dumpit = monitor_stats_dump,
		.done = monitor_nets_done,
		.policy = dump_policy,
		.maxattr = ARRAY_SIZE(dump_policy) - 1,
	}, {
		.cmd = HAWSER_CMD_TALLY,
		.start = monitor_nets_start,
		.dumpit = monitor_tallies_dump,
		.done = monitor_nets_done,
		.policy = dump_policy,
		.maxattr = ARRAY_SIZE(dump_policy) - 1,
	}, {
		.cmd = HAWSER_CMD_KILL,
		.doit = monitor_kill,
		.policy = kill_policy,
		.maxattr = ARRAY_SIZE(kill_policy) - 1,
		.flags = GENL_UNS_ADMIN_PERM,
	}, {
		.cmd = HAWSER_CMD_RULE,
		.start = monitor_rules_start,
		.dumpit = monitor_rules_dump,
		.done = monitor_rules_done,
		.flags = GENL_UNS_ADMIN_PERM,
	}, {
		.cmd = HAWSER_CMD_RULE_ADD,
		.doit = monitor_rule_add,
		.policy = monitor_rule_policy,
		.maxattr = ARRAY_SIZE(monitor_rule_policy) - 1,
		.flags = GENL_UNS_ADMIN_PERM,
	}, {
		.cmd = HAWSER_CMD_RULE_DELETE,
		.doit = monitor_rule_delete,
		.policy = monitor_rule_policy,
		.maxattr = ARRAY_SIZE(monitor_rule_policy) - 1,
		.flags = GENL_UNS_ADMIN_PERM,
	}, {
		.cmd = HAWSER_CMD_RULE_BEGIN,
		.doit = monitor_rule_begin,
		.flags = GENL_UNS_ADMIN_PERM,
	}, {
		.cmd = HAWSER_CMD_RULE_STAGE,
		.doit = monitor_rule_stage,
		.policy = monitor_rule_policy,
		.maxattr = ARRAY_SIZE(monitor_rule_policy) - 1,
		.flags = GENL_UNS_ADMIN_PERM,
	}, {
		.cmd = HAWSER_CMD_RULE_COMMIT,
		.doit = monitor_rule_commit,
		.flags = GENL_UNS_ADMIN_PERM,
	}, {
		.cmd = HAWSER_CMD_PING,
		.dumpit = monitor_ping_dump,
		.policy = monitor_ping_policy,
		.maxattr = ARRAY_SIZE(monitor_ping_policy) - 1,
	},
};

enum monitor_group {
	GROUP_MONITOR,
	GROUP_MONITOR_ALL,
	GROUP_AUDIT,
	NR_GROUPS,
};

static const struct genl_multicast_group groups[NR_GROUPS] = {
	[GROUP_MONITOR] = { .name = HAWSER_GENL_MONITOR, .flags = GENL_MCAST_CAP_NET_ADMIN },
	[GROUP_MONITOR_ALL] = {
		.name = HAWSER_GENL_MONITOR_ALL, .flags = GENL_MCAST_CAP_NET_ADMIN
	},
	[GROUP_AUDIT] = { .name = HAWSER_GENL_AUDIT, .flags = GENL_MCAST_CAP_NET_ADMIN },
};

static struct genl_family monitor_family = {
	.name = HAWSER_GENL_NAME,
	.version = HAWSER_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int monitor_dump_start(struct netlink_callback *cb)
{
	const struct cred *opener = NETLINK_CB(cb->skb).sk->sk_socket->file->f_cred;

	*monitor_dump_of(cb) = (struct monitor_dump){
		.reader.user_ns = opener->user_ns,
		.reader.uid = opener->euid,
		.reader.admin = netlink_net_capable(cb->skb, CAP_NET_ADMIN),
		.reader.is_current = true,
	};
	return 0;
}

void *monitor_dump_header(struct sk_buff *skb, struct netlink_callback *cb, u8 command)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			   &monitor_family, NLM_F_MULTI, command);
}

/* Completes a message, or takes it back if putting its attributes gave the error @err. */
int monitor_message_end(struct sk_buff *skb, void *header, int err)
{
	if (err) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

int monitor_reply(struct genl_info *info, size_t size,
		  int (*fill)(struct sk_buff *skb, void *context), void *context)
{
	struct sk_buff *skb = genlmsg_new(size, GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;

	header = genlmsg_put_reply(skb, info, &monitor_family, 0, info->genlhdr->cmd);
	if (!header || monitor_message_end(skb, header, fill(skb, context))) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	return genlmsg_reply(skb, info);
}

/*
 * Netlink can only say whether a group has a member in some namespace. To spare
 * the others the cost of building messages, each namespace remembers for a while
 * that its last one to a group reached nobody.
 *
 * A socket that joins anywhere voids all those memories. It becomes a member only
 * just after we hear of it, so none is formed for a while after a join either.
 */
#define UNWATCHED_FOR HZ

static atomic64_t last_join;	/* in jiffies */

static unsigned long joined;	/* a bit for each group that may ever have had a member */

struct group_state {
	atomic64_t unwatched_at;	/* when a message last reached nobody */
	atomic_t unsent;		/* messages that found no memory, since the last that did */
};

/* Each namespace has one, under net_id. */
struct monitor_net {
	struct group_state groups[NR_GROUPS];
};

static unsigned int net_id;

/* The namespace in which a group gets the notifications of @net. */
static struct net *group_home(enum monitor_group group, struct net *net)
{
	return group == GROUP_MONITOR ? net : &init_net;
}

static struct group_state *group_state(enum monitor_group group, struct net *home)
{
	struct monitor_net *monitor_net = net_generic(home, net_id);

	return &monitor_net->groups[group];
}

static __always_inline bool group_is_watching(enum monitor_group group, struct net *net)
{
	struct net *home = group_home(group, net);
	u64 unwatched_at;

	if (!test_bit(group, &joined) || !genl_has_listeners(&monitor_family, home, group))
		return false;

	unwatched_at = atomic64_read(&group_state(group, home)->unwatched_at);
	return time_before64(unwatched_at, (u64)atomic64_read(&last_join) + UNWATCHED_FOR) ||
	       time_after64(get_jiffies_64(), unwatched_at + UNWATCHED_FOR);
}

static bool monitor_is_watching(struct net *net)
{
	return group_is_watching(GROUP_MONITOR, net) || group_is_watching(GROUP_MONITOR_ALL, net);
}

typedef int monitor_fill(struct sk_buff *skb, const struct monitor_reader *reader,
			 const void *context);

/* A watcher never holds a connection up: if memory is short, it is told that it lost messages. */
static noinline void monitor_notify_group(enum monitor_group group, struct net *net, u8 command,
					  monitor_fill *fill, const void *context)
{
	struct net *home = group_home(group, net);
	const struct monitor_reader watcher = { .user_ns = home->user_ns, .admin = true };
	struct sk_buff *skb = genlmsg_new(NOTIFICATION_SIZE, GFP_NOWAIT | __GFP_NOWARN);
	void *header = skb ? genlmsg_put(skb, 0, 0, &monitor_family, 0, command) : NULL;
	struct group_state *state = group_state(group, home);
	u32 unsent = atomic_xchg(&state->unsent, 0);
	u64 now = get_jiffies_64();

	if (!header || fill(skb, &watcher, context) ||
	    nla_put_u32(skb, HAWSER_A_NETNS, net->ns.inum) ||
	    monitor_put_u64(skb, HAWSER_A_TIME_NS, ktime_get_real_ns()) ||
	    monitor_put_u32(skb, HAWSER_A_LOST, unsent)) {
		nlmsg_free(skb);
		atomic_add(unsent + 1, &state->unsent);
		genl_set_err(&monitor_family, home, 0, group, -ENOBUFS);
		return;
	}

	genlmsg_end(skb, header);
	if (!compat_genl_multicast(&monitor_family, home, skb, group, GFP_NOWAIT | __GFP_NOWARN))
		atomic64_set(&state->unwatched_at, now);
}

static void monitor_notify(struct net *net, u8 command, monitor_fill *fill, const void *context)
{
	for (enum monitor_group group = 0; group < NR_GROUPS; group++)
		if ((group != GROUP_AUDIT || command != HAWSER_CMD_EVENT) &&
		    group_is_watching(group, net))
			monitor_notify_group(group, net, command, fill, context);
}

struct id_event {
	const struct cma_id_info *id;
	const struct rdma_cm_event *event;
};

static int fill_event(struct sk_buff *skb, const struct monitor_reader *reader, const void *context)
{
	const struct id_event *what = context;

	return monitor_put_id(skb, what->id, reader) ||
	       nla_put_string(skb, HAWSER_A_EVENT, rdma_event_msg(what->event->event)) ||
	       nla_put_s32(skb, HAWSER_A_STATUS, what->event->status);
}

static void monitor_event(struct net *net, const struct cma_id_info *id,
			  const struct rdma_cm_event *event)
{
	monitor_notify(net, HAWSER_CMD_EVENT, fill_event, &(struct id_event){ id, event });
}

static int fill_failure(struct sk_buff *skb, const struct monitor_reader *reader,
			const void *failure)
{
	return monitor_put_failure(skb, failure, reader);
}

static void monitor_failure(struct net *net, const struct cma_failure *failure)
{
	monitor_notify(net, HAWSER_CMD_FAILURE, fill_failure, failure);
}

struct log_record {
	const struct cma_failure *connection;
	bool incoming;
};

static int fill_log(struct sk_buff *skb, const struct monitor_reader *reader, const void *context)
{
	const struct log_record *record = context;

	return monitor_put_log(skb, record->connection, record->incoming, reader);
}

static void monitor_log(struct net *net, const struct cma_failure *connection, bool incoming)
{
	monitor_notify(net, HAWSER_CMD_LOG, fill_log, &(struct log_record){ connection, incoming });
}

static const struct cma_observer monitor_observer = {
	.is_watching = monitor_is_watching,
	.event = monitor_event,
	.failure = monitor_failure,
	.log = monitor_log,
};

/* Until the first watcher comes, cma/ has no observer, and its events cost the monitor nothing. */
static int monitor_joining(int group)
{
	atomic64_set(&last_join, get_jiffies_64());
	set_bit(group, &joined);
	cma_observer_set(&monitor_observer);
	return 0;
}

static struct pernet_operations monitor_net_ops = {
	.id = &net_id,
	.size = sizeof(struct monitor_net),
};

int monitor_init(void)
{
	int err = register_pernet_subsys(&monitor_net_ops);
	bool hears_of_joins;

	if (err)
		return err;

	hears_of_joins = compat_genl_on_bind(&monitor_family, monitor_joining);
	netlink_register_notifier(&monitor_rule_notifier);
	err = genl_register_family(&monitor_family);
	if (err) {
		netlink_unregister_notifier(&monitor_rule_notifier);
		unregister_pernet_subsys(&monitor_net_ops);
		return err;
	}
	for (int group = 0; group < NR_GROUPS && !hears_of_joins; group++)
		monitor_joining(group);
	return 0;
}

void monitor_exit(void)
{
	genl_unregister_family(&monitor_family);
	cma_observer_set(NULL);
	netlink_unregister_notifier(&monitor_rule_notifier);
	unregister_pernet_subsys(&monitor_net_ops);
}
