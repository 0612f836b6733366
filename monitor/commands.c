// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that ask about ids, failures, routes and counters, and the one that kills. */
#include <linux/cred.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "monitor.h"

/* More than the counters of a namespace need. */
#define STATS_SIZE SZ_8K

/* The page of a dump that is being filled. */
struct dump_page {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct stats_answer *answer;	/* room for the counters, in a dump of those */
};

/* Starts a dump that can cover every namespace. */
static int dump_start(struct netlink_callback *cb)
{
	struct monitor_dump *dump = monitor_dump_of(cb);

	monitor_dump_start(cb);
	dump->all_netns = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, HAWSER_A_ALL_NETNS);
	if (dump->all_netns && !(dump->reader.admin && net_eq(sock_net(cb->skb->sk), &init_net))) {
		NL_SET_ERR_MSG(cb->extack, "this needs CAP_NET_ADMIN in the initial namespace");
		return -EPERM;
	}
	return 0;
}

/* Begins a message about the namespace with the inode number @netns. */
static void *page_header(struct dump_page *page, u8 command, u32 netns)
{
	void *header = monitor_dump_header(page->skb, page->cb, command);

	if (header && monitor_dump_of(page->cb)->all_netns &&
	    nla_put_u32(page->skb, HAWSER_A_NETNS, netns)) {
		genlmsg_cancel(page->skb, header);
		return NULL;
	}
	return header;
}

int monitor_ids_start(struct netlink_callback *cb)
{
	int err = dump_start(cb);

	if (err)
		return err;

	monitor_dump_of(cb)->walk = cma_inspect_start();
	return monitor_dump_of(cb)->walk ? 0 : -ENOMEM;
}

static int ids_dump_one(const struct cma_id_info *id, void *context)
{
	struct dump_page *page = context;
	const struct monitor_reader *reader = &monitor_dump_of(page->cb)->reader;
	void *header = page_header(page, HAWSER_CMD_ID, id->netns);

	if (!header)
		return -EMSGSIZE;
	return monitor_message_end(page->skb, header, monitor_put_id(page->skb, id, reader));
}

int monitor_ids_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct monitor_dump *dump = monitor_dump_of(cb);
	struct net *net = dump->all_netns ? NULL : sock_net(skb->sk);
	struct dump_page page = { skb, cb };

	return cma_inspect_ids(dump->walk, net, ids_dump_one, &page) ? skb->len : 0;
}

int monitor_ids_done(struct netlink_callback *cb)
{
	cma_inspect_stop(monitor_dump_of(cb)->walk);
	return 0;
}

/* Starts a dump that takes one namespace at a time. The initial one is the first of all. */
int monitor_nets_start(struct netlink_callback *cb)
{
	int err = dump_start(cb);

	if (!err)
		monitor_dump_of(cb)->net = get_net(sock_net(cb->skb->sk));
	return err;
}

/* The reference to @net keeps it in the list. The result has one too, or is NULL. */
static struct net *nets_next(struct net *net)
{
	guard(rcu)();
	list_for_each_entry_continue_rcu(net, &net_namespace_list, list)
		if (maybe_get_net(net))
			return net;
	return NULL;
}

/* @dump_net gives an error when the page is full, and is then called again for the next. */
static int nets_dump(struct dump_page *page,
		     int (*dump_net)(struct dump_page *page, struct monitor_dump *dump))
{
	struct monitor_dump *dump = monitor_dump_of(page->cb);

	while (dump->net) {
		struct net *done = dump->net;

		if (dump_net(page, dump))
			return page->skb->len;

		dump->position = 0;
		dump->net = dump->all_netns ? nets_next(done) : NULL;
		put_net(done);
		cond_resched();
	}
	return 0;
}

int monitor_nets_done(struct netlink_callback *cb)
{
	if (monitor_dump_of(cb)->net)
		put_net(monitor_dump_of(cb)->net);
	return 0;
}

static int failures_dump_one(const struct cma_failure *failure, void *context)
{
	struct dump_page *page = context;
	const struct monitor_dump *dump = monitor_dump_of(page->cb);
	void *header;

	if (!monitor_may_see(&dump->reader, failure->owner.uid))
		return 0;

	header = page_header(page, HAWSER_CMD_FAILURE, dump->net->ns.inum);
	if (!header)
		return -EMSGSIZE;
	return monitor_message_end(page->skb, header,
				   monitor_put_failure(page->skb, failure, &dump->reader));
}

static int failures_dump_net(struct dump_page *page, struct monitor_dump *dump)
{
	return cma_journal_read(dump->net, &dump->position, failures_dump_one, page);
}

int monitor_failures_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return nets_dump(&(struct dump_page){ skb, cb }, failures_dump_net);
}

static int put_tally(struct sk_buff *skb, const struct cma_tally *tally)
{
	return nla_put_u32(skb, HAWSER_A_REASON, tally->reason) ||
	       monitor_put_u64(skb, HAWSER_A_COUNT, tally->count) ||
	       monitor_put_string(skb, HAWSER_A_DEVICE, tally->device) ||
	       monitor_put_u32(skb, HAWSER_A_SERVICE, tally->service);
}

static int tallies_dump_net(struct dump_page *page, struct monitor_dump *dump)
{
	struct cma_tally tally;

	for (; cma_journal_tally(dump->net, dump->position, &tally); dump->position++) {
		void *header;

		if (!tally.count)
			continue;
		header = page_header(page, HAWSER_CMD_TALLY, dump->net->ns.inum);
		if (!header || monitor_message_end(page->skb, header, put_tally(page->skb, &tally)))
			return -EMSGSIZE;
	}
	return 0;
}

int monitor_tallies_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return nets_dump(&(struct dump_page){ skb, cb }, tallies_dump_net);
}

/* An address that the request leaves out is given no family. */
static int route_read_addr(struct genl_info *info, int type, union saddr *addr)
{
	const struct nlattr *attr = info->attrs[type];
	int size = attr ? rdma_addr_size(nla_data(attr)) : 0;

	if (attr && (!size || nla_len(attr) < size)) {
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "not an IPv4, IPv6 or IB address");
		return -EINVAL;
	}
	memset(addr, 0, sizeof(*addr));
	if (attr)
		saddr_copy(addr, nla_data(attr));
	return 0;
}

static int route_read_addrs(struct genl_info *info, union saddr *src, union saddr *dst)
{
	int err = route_read_addr(info, HAWSER_A_LOCAL, src) ?:
		  route_read_addr(info, HAWSER_A_PEER, dst);

	if (err)
		return err;
	if (!src->family && !dst->family) {
		GENL_SET_ERR_MSG(info, "an address is needed");
		return -EINVAL;
	}
	if (src->family && dst->family && src->family != dst->family) {
		GENL_SET_ERR_MSG(info, "the addresses are of different families");
		return -EINVAL;
	}
	return 0;
}

/* The rules are asked about the sender, except in what the request says otherwise. */
static struct cma_owner route_read_owner(struct genl_info *info)
{
	const struct nlattr *module = info->attrs[HAWSER_A_MODULE];
	const struct nlattr *comm = info->attrs[HAWSER_A_COMM];
	const struct nlattr *uid = info->attrs[HAWSER_A_UID];

	if (module)
		return (struct cma_owner){ .module = nla_data(module), .uid = INVALID_UID };
	return (struct cma_owner){
		.module = comm ? nla_data(comm) : NULL,
		.task = current,
		.uid = uid ? make_kuid(current_user_ns(), nla_get_u32(uid)) : current_euid(),
	};
}

static int put_route(struct sk_buff *skb, void *context)
{
	const struct cma_route_info *route = context;

	if (monitor_put_cause(skb, &route->found) ||
	    monitor_put_string(skb, HAWSER_A_TRANSPORT, route->transport) ||
	    monitor_put_u32(skb, HAWSER_A_MTU, route->mtu))
		return -EMSGSIZE;

	return route->has_gid &&
	       (nla_put(skb, HAWSER_A_GID, sizeof(route->gid), &route->gid) ||
		nla_put_u32(skb, HAWSER_A_GID_INDEX, route->gid_index) ||
		monitor_put_u32(skb, HAWSER_A_ROCE_VERSION, route->roce_version));
}

int monitor_route(struct sk_buff *request, struct genl_info *info)
{
	struct cma_route_info *route __free(kfree) = kmalloc(sizeof(*route), GFP_KERNEL);
	const struct nlattr *ifindex = info->attrs[HAWSER_A_IFINDEX];
	struct cma_owner owner = route_read_owner(info);
	union saddr src, dst;
	int err;

	if (!route)
		return -ENOMEM;

	err = route_read_addrs(info, &src, &dst);
	if (err)
		return err;

	cma_inspect_route(genl_info_net(info), &src, &dst, ifindex ? nla_get_u32(ifindex) : 0,
			  &owner, route);
	return monitor_reply(info, NLMSG_DEFAULT_SIZE, put_route, route);
}

struct stats_answer {
	struct net *net;
	struct cma_stats_info info;
};

static int put_reason(struct sk_buff *skb, struct net *net, enum hawser_reason reason)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_REASON_COUNTER);

	if (!nest || nla_put_u32(skb, HAWSER_A_REASON, reason) ||
	    monitor_put_u64(skb, HAWSER_A_COUNT, cma_journal_count(net, reason)))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_state(struct sk_buff *skb, const struct cma_state_info *state)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_STATE_COUNTER);

	if (!nest || nla_put_string(skb, HAWSER_A_STATE, state->name) ||
	    monitor_put_u64(skb, HAWSER_A_COUNT, state->entered) ||
	    nla_put_u32(skb, HAWSER_A_VALUE, state->now))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_bucket(struct sk_buff *skb, const struct cma_step_info *step, int bucket)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_BUCKET);

	if (!nest || monitor_put_u64(skb, HAWSER_A_COUNT, step->buckets[bucket]) ||
	    (bucket < CMA_NR_BUCKETS - 1 &&
	     monitor_put_u64(skb, HAWSER_A_BOUND_NS, CMA_BUCKET_BOUND_NS(bucket))))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_step(struct sk_buff *skb, const struct cma_step_info *step)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_LATENCY);

	if (!nest || nla_put_string(skb, HAWSER_A_PHASE, step->name) ||
	    monitor_put_u64(skb, HAWSER_A_SUM_NS, step->sum_ns))
		return -EMSGSIZE;

	for (int bucket = 0; bucket < CMA_NR_BUCKETS; bucket++)
		if (put_bucket(skb, step, bucket))
			return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_stats(struct sk_buff *skb, void *context)
{
	struct stats_answer *answer = context;
	int err = 0;

	cma_stats_read(answer->net, &answer->info);
	for (int reason = HAWSER_REASON_NONE + 1; reason < HAWSER_NR_REASONS && !err; reason++)
		err = put_reason(skb, answer->net, reason);
	for (int state = 0; state < CMA_STATS_NR_STATES && !err; state++)
		err = put_state(skb, &answer->info.states[state]);
	for (int step = 0; step < CMA_STATS_NR_STEPS && !err; step++)
		err = put_step(skb, &answer->info.steps[step]);
	return err;
}

int monitor_stats(struct sk_buff *request, struct genl_info *info)
{
	struct stats_answer *answer __free(kfree) = kmalloc(sizeof(*answer), GFP_KERNEL);

	if (!answer)
		return -ENOMEM;

	answer->net = genl_info_net(info);
	return monitor_reply(info, STATS_SIZE, put_stats, answer);
}

int monitor_stats_start(struct netlink_callback *cb)
{
	cb->min_dump_alloc = STATS_SIZE;
	return monitor_nets_start(cb);
}

static int stats_dump_net(struct dump_page *page, struct monitor_dump *dump)
{
	void *header = page_header(page, HAWSER_CMD_STATS, dump->net->ns.inum);

	if (!header)
		return -EMSGSIZE;

	page->answer->net = dump->net;
	return monitor_message_end(page->skb, header, put_stats(page->skb, page->answer));
}

int monitor_stats_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct stats_answer *answer __free(kfree) = kmalloc(sizeof(*answer), GFP_KERNEL);

	return answer ? nets_dump(&(struct dump_page){ skb, cb, answer }, stats_dump_net) : -ENOMEM;
}

/* Twice as many cookies as were asked for: first those that were killed, then the request's. */
struct kill_answer {
	size_t nr_killed;
	u64 cookies[];
};

static int put_killed(struct sk_buff *skb, void *context)
{
	const struct kill_answer *answer = context;

	return answer->nr_killed &&
	       nla_put(skb, HAWSER_A_COOKIES, answer->nr_killed * sizeof(u64), answer->cookies);
}

int monitor_kill(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[HAWSER_A_COOKIES];
	size_t count = attr ? nla_len(attr) / sizeof(u64) : 0;
	struct kill_answer *answer;
	u64 *wanted;
	int err;

	if (!count || nla_len(attr) % sizeof(u64)) {
		GENL_SET_ERR_MSG(info, "an array of cookies is needed");
		return -EINVAL;
	}

	answer = kvzalloc(struct_size(answer, cookies, 2 * count), GFP_KERNEL);
	if (!answer)
		return -ENOMEM;

	wanted = memcpy(&answer->cookies[count], nla_data(attr), nla_len(attr));
	answer->nr_killed = cma_kill_ids(genl_info_net(info), wanted, count, answer->cookies);
	err = monitor_reply(info, nla_total_size(nla_len(attr)), put_killed, answer);
	kvfree(answer);
	return err;
}
