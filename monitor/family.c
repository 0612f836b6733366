// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands, who may give them, and the frames of our messages. */
#include <linux/cred.h>

#include "monitor.h"

/* Above the largest id or failure. */
#define NOTIFICATION_SIZE 1024

static const struct nla_policy route_policy[] = {
	[HAWSER_A_LOCAL] = NLA_POLICY_MIN_LEN(sizeof(sa_family_t)),
	[HAWSER_A_PEER] = NLA_POLICY_MIN_LEN(sizeof(sa_family_t)),
	[HAWSER_A_IFINDEX] = { .type = NLA_U32 },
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
	}, {
		.cmd = HAWSER_CMD_FAILURE,
		.start = monitor_dump_start,
		.dumpit = monitor_failures_dump,
	}, {
		.cmd = HAWSER_CMD_ROUTE,
		.doit = monitor_route,
		.policy = route_policy,
		.maxattr = ARRAY_SIZE(route_policy) - 1,
	}, {
		.cmd = HAWSER_CMD_STATS,
		.doit = monitor_stats,
	}, {
		.cmd = HAWSER_CMD_KILL,
		.doit = monitor_kill,
		.policy = kill_policy,
		.maxattr = ARRAY_SIZE(kill_policy) - 1,
		.flags = GENL_UNS_ADMIN_PERM,
	},
};

static const struct genl_multicast_group groups[] = {
	{ .name = HAWSER_GENL_MONITOR, .flags = GENL_MCAST_CAP_NET_ADMIN },
};

struct genl_family monitor_family = {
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

int monitor_init(void)
{
	return genl_register_family(&monitor_family);
}

void monitor_exit(void)
{
	genl_unregister_family(&monitor_family);
}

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

/* Completes a message, or takes it back if its filling gave @err. */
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

/* A watcher never holds a connection up: it is told that it has lost messages. */
void monitor_notify(struct net *net, u8 command,
		    int (*fill)(struct sk_buff *skb, const struct monitor_reader *reader,
				const void *context),
		    const void *context)
{
	const struct monitor_reader watcher = { .user_ns = net->user_ns, .admin = true };
	struct sk_buff *skb = genlmsg_new(NOTIFICATION_SIZE, GFP_NOWAIT | __GFP_NOWARN);
	void *header = skb ? genlmsg_put(skb, 0, 0, &monitor_family, 0, command) : NULL;

	if (header && !monitor_message_end(skb, header, fill(skb, &watcher, context))) {
		genlmsg_multicast_netns(&monitor_family, net, skb, 0, 0,
					GFP_NOWAIT | __GFP_NOWARN);
		return;
	}
	nlmsg_free(skb);
	genl_set_err(&monitor_family, net, 0, 0, -ENOBUFS);
}
