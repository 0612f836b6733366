// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Failures: the recent ones, and each as it happens. */
#include "monitor.h"

struct failures_dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	const struct monitor_reader *reader;
};

/* For these, zero is a fact too. */
static int put_numbers(struct sk_buff *skb, const struct cma_failure *failure)
{
	bool has_value = failure->value || failure->reason == HAWSER_REASON_BAD_COMMAND;
	bool has_limit = failure->limit || failure->reason == HAWSER_REASON_BACKLOG_FULL ||
			 failure->reason == HAWSER_REASON_USER_LIMIT;

	return (has_value && nla_put_u32(skb, HAWSER_A_VALUE, failure->value)) ||
	       (has_limit && nla_put_u32(skb, HAWSER_A_LIMIT, failure->limit)) ||
	       monitor_put_u32(skb, HAWSER_A_ELAPSED_MS, failure->elapsed_ms);
}

/* What and where, but not who or when. With no reason, only where. */
int monitor_put_cause(struct sk_buff *skb, const struct cma_failure *failure)
{
	if (failure->reason && (nla_put_u32(skb, HAWSER_A_REASON, failure->reason) ||
				nla_put_s32(skb, HAWSER_A_STATUS, failure->status)))
		return -EMSGSIZE;

	return monitor_put_addr(skb, HAWSER_A_LOCAL, &failure->local) ||
	       monitor_put_addr(skb, HAWSER_A_PEER, &failure->peer) ||
	       monitor_put_addr(skb, HAWSER_A_OTHER_ADDR, &failure->other) ||
	       monitor_put_string(skb, HAWSER_A_IFNAME, failure->ifname) ||
	       monitor_put_string(skb, HAWSER_A_OTHER_IFNAME, failure->other_ifname) ||
	       monitor_put_string(skb, HAWSER_A_DEVICE, failure->device) ||
	       monitor_put_u32(skb, HAWSER_A_DEVICE_PORT, failure->port) ||
	       monitor_put_string(skb, HAWSER_A_CALL, failure->call) ||
	       monitor_put_string(skb, HAWSER_A_DETAIL, failure->detail) ||
	       monitor_put_string(skb, HAWSER_A_STATE, failure->state) ||
	       put_numbers(skb, failure);
}

static int put_failure(struct sk_buff *skb, const struct monitor_reader *reader,
		       const void *context)
{
	const struct cma_failure *failure = context;

	return monitor_put_cause(skb, failure) ||
	       monitor_put_u32(skb, HAWSER_A_PORT_SPACE, failure->ps) ||
	       monitor_put_u64(skb, HAWSER_A_AGE_MS,
			       jiffies64_to_msecs(get_jiffies_64() - failure->when)) ||
	       monitor_put_u64(skb, HAWSER_A_COUNT, failure->count) ||
	       (failure->cookie && monitor_put_u64(skb, HAWSER_A_COOKIE, failure->cookie)) ||
	       monitor_put_party(skb, HAWSER_A_OWNER, &failure->owner, reader) ||
	       monitor_put_party(skb, HAWSER_A_HOLDER, &failure->holder, reader);
}

static int failures_dump_one(const struct cma_failure *failure, void *context)
{
	struct failures_dump *dump = context;
	void *header;

	if (!monitor_may_see(dump->reader, failure->owner.uid))
		return 0;

	header = monitor_dump_header(dump->skb, dump->cb, HAWSER_CMD_FAILURE);
	if (!header)
		return -EMSGSIZE;
	return monitor_message_end(dump->skb, header,
				   put_failure(dump->skb, dump->reader, failure));
}

int monitor_failures_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct monitor_dump *state = monitor_dump_of(cb);
	struct failures_dump dump = { .skb = skb, .cb = cb, .reader = &state->reader };
	int err = cma_journal_read(sock_net(skb->sk), &state->position, failures_dump_one, &dump);

	return err ? skb->len : 0;
}

void monitor_failure(struct net *net, const struct cma_failure *failure)
{
	if (monitor_is_watched(net))
		monitor_notify(net, HAWSER_CMD_FAILURE, put_failure, failure);
}
