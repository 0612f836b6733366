// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The command that pings. It is a dump of two pages, because generic netlink holds
 * a lock of all families during a command and its first page. The wait is in the second.
 */
#include <linux/cred.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include <hawser/ping.h>

#include "monitor.h"

/* Documentation/liveness.rst states these limits. */
#define DEFAULT_TIMEOUT_MS	2000
#define MAX_TIMEOUT_MS		5000
#define MAX_TURNS		64	/* of all unprivileged users at once */
#define MAX_TURNS_OF_USER	4
#define SHORTEST_TURN_MS	200

enum ping_page { PING_ROUTE, PING_ANSWER, PING_DONE };

const struct nla_policy monitor_ping_policy[] = {
	[HAWSER_A_LOCAL] = NLA_POLICY_MIN_LEN(sizeof(struct sockaddr_in)),
	[HAWSER_A_PEER] = NLA_POLICY_MIN_LEN(sizeof(struct sockaddr_in)),
	[HAWSER_A_IFINDEX] = { .type = NLA_U32 },
	[HAWSER_A_LIMIT] = NLA_POLICY_RANGE(NLA_U32, 1, MAX_TIMEOUT_MS),
};

/* An unprivileged user's ping that is under way. */
struct turn {
	struct list_head node;
	kuid_t uid;
	unsigned long earliest_end;
};

static LIST_HEAD(turns);
static DEFINE_MUTEX(turns_mutex);

static bool turn_begin(struct turn *turn)
{
	unsigned int all = 0, own = 0;
	struct turn *other;

	turn->uid = current_euid();
	turn->earliest_end = jiffies + msecs_to_jiffies(SHORTEST_TURN_MS);

	guard(mutex)(&turns_mutex);
	list_for_each_entry(other, &turns, node) {
		all++;
		own += uid_eq(other->uid, turn->uid);
	}
	if (all >= MAX_TURNS || own >= MAX_TURNS_OF_USER)
		return false;
	list_add(&turn->node, &turns);
	return true;
}

/* No signal shortens a turn, or the rate would have no bound. */
static void turn_end(struct turn *turn)
{
	long left = turn->earliest_end - jiffies;

	if (left > 0)
		schedule_timeout_idle(left);

	guard(mutex)(&turns_mutex);
	list_del(&turn->node);
}

/* The RDMA port is the host's, so a container's administrator is limited too. */
static int ping_within_limits(struct netlink_callback *cb, struct cma_ping *ping)
{
	struct net *net = sock_net(cb->skb->sk);
	struct turn turn;
	int err;

	if (netlink_capable(cb->skb, CAP_NET_ADMIN))
		return cma_ping(net, ping);

	if (!turn_begin(&turn))
		return -EBUSY;
	err = cma_ping(net, ping);
	turn_end(&turn);
	return err;
}

/* A port would be bound, or be put to the rules, and a ping has none. */
static int ping_read_addr(const struct nlattr *attr, union saddr *addr)
{
	if (nla_len(attr) < rdma_addr_size(nla_data(attr)) || !saddr_copy(addr, nla_data(attr)) ||
	    addr->family == AF_IB)
		return -EINVAL;
	saddr_set_port(addr, 0);
	return 0;
}

/* The request lasts as long as its dump, and has been checked against the policy. */
static int ping_read(struct netlink_callback *cb, struct cma_ping *ping)
{
	const struct nlattr *attr;
	int err = 0, left;

	ping->timeout_ms = DEFAULT_TIMEOUT_MS;
	nlmsg_for_each_attr(attr, cb->nlh, GENL_HDRLEN, left) {
		if (nla_type(attr) == HAWSER_A_LOCAL)
			err = ping_read_addr(attr, &ping->src);
		else if (nla_type(attr) == HAWSER_A_PEER)
			err = ping_read_addr(attr, &ping->dst);
		else if (nla_type(attr) == HAWSER_A_IFINDEX)
			ping->bound_dev_if = nla_get_u32(attr);
		else if (nla_type(attr) == HAWSER_A_LIMIT)
			ping->timeout_ms = nla_get_u32(attr);
		if (err)
			return err;
	}
	if (!ping->dst.family || (ping->src.family && ping->src.family != ping->dst.family))
		return -EINVAL;
	return 0;
}

/* Returns the next page, or an errno. A rule that denies all ports of the peer stops the ping. */
static int ping_put_route(struct sk_buff *skb, struct netlink_callback *cb,
			  const struct cma_ping *ping)
{
	struct cma_route_info *route __free(kfree) = kmalloc(sizeof(*route), GFP_KERNEL);
	const struct cma_owner owner = { .task = current, .uid = current_euid() };
	void *header;

	if (!route)
		return -ENOMEM;

	cma_inspect_route(sock_net(cb->skb->sk), &ping->src, &ping->dst, ping->bound_dev_if, &owner,
			  route);
	header = monitor_dump_header(skb, cb, HAWSER_CMD_PING);
	if (!header ||
	    monitor_message_end(skb, header, monitor_put_cause(skb, &route->found) ||
				monitor_put_string(skb, HAWSER_A_TRANSPORT, route->transport)))
		return -EMSGSIZE;
	return route->found.reason ? PING_DONE : PING_ANSWER;
}

static int ping_put_answer(struct sk_buff *skb, struct netlink_callback *cb, struct cma_ping *ping)
{
	int err = ping_within_limits(cb, ping);
	void *header;

	if (err)
		return err == -ERESTARTSYS ? -ECANCELED : err;

	header = monitor_dump_header(skb, cb, HAWSER_CMD_PING);
	if (!header)
		return -EMSGSIZE;
	err = ping->failure.reason ? monitor_put_cause(skb, &ping->failure) :
				     monitor_put_u64(skb, HAWSER_A_RTT_NS, ping->rtt_ns);
	return monitor_message_end(skb, header, err) ?: PING_DONE;
}

int monitor_ping_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct cma_ping *ping __free(kfree) = kzalloc(sizeof(*ping), GFP_KERNEL);
	int next = ping ? ping_read(cb, ping) : -ENOMEM;

	if (!next)
		next = cb->args[0] == PING_ROUTE ? ping_put_route(skb, cb, ping) :
						   ping_put_answer(skb, cb, ping);
	if (next != PING_ANSWER)
		return min(next, 0);

	cb->args[0] = PING_ANSWER;
	return skb->len;
}
