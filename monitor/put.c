// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ids, failures and their parts, as netlink attributes. */
#include <linux/pid.h>
#include <linux/pid_namespace.h>

#include "monitor.h"

int monitor_put_u32(struct sk_buff *skb, int type, u32 value)
{
	return value ? nla_put_u32(skb, type, value) : 0;
}

int monitor_put_string(struct sk_buff *skb, int type, const char *string)
{
	return string && *string ? nla_put_string(skb, type, string) : 0;
}

/* The address is built afresh, as the padding of a kernel consumer's may hold anything. */
int monitor_put_addr(struct sk_buff *skb, int type, const union saddr *addr)
{
	struct in6_addr host = saddr_host(addr);
	int size = rdma_addr_size(&addr->sa);
	union saddr clean;

	if (!size)
		return 0;

	saddr_init(&clean, addr->family, &host, saddr_port(addr));
	if (addr->family == AF_INET6)
		clean.in6.sin6_scope_id = saddr_scope(addr);
	if (addr->family == AF_IB) {
		clean.ib.sib_pkey = addr->ib.sib_pkey;
		clean.ib.sib_sid = addr->ib.sib_sid;
		clean.ib.sib_sid_mask = addr->ib.sib_sid_mask;
	}
	return nla_put(skb, type, size, &clean);
}

static int put_ns_pid(struct sk_buff *skb, const struct upid *upid)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_NS_PID);

	if (!nest || nla_put_u32(skb, HAWSER_A_PID_NS, upid->ns->ns.inum) ||
	    nla_put_u32(skb, HAWSER_A_PID, upid->nr))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

/*
 * The PID namespace of a group's member is not known. So a notification has the number
 * that the process knows itself by, and, unless it is for a container, that of the host.
 */
static int put_pids(struct sk_buff *skb, struct pid *pid, const struct monitor_reader *reader)
{
	if (reader->is_current)
		return monitor_put_u32(skb, HAWSER_A_PID, pid_vnr(pid));

	return put_ns_pid(skb, &pid->numbers[pid->level]) ||
	       (pid->level && reader->user_ns == &init_user_ns && put_ns_pid(skb, pid->numbers));
}

/* The path is from the host's root, and so is not for a container to see. */
static noinline int put_cgroup(struct sk_buff *skb, struct pid *pid,
			       const struct monitor_reader *reader)
{
	char path[HAWSER_RULE_CGROUP_SIZE];
	struct task_struct *process;
	size_t len;

	if (!reader->admin || reader->user_ns != &init_user_ns)
		return 0;

	guard(rcu)();
	process = pid_task(pid, PIDTYPE_TGID);
	if (!process)
		return 0;

	policy_cgroup_path(process, path);
	len = strlen(path);
	if (len > 1 && path[len - 1] == '/')
		path[len - 1] = '\0';
	return nla_put_string(skb, HAWSER_A_CGROUP, path);
}

static int put_process(struct sk_buff *skb, const struct cma_owner_info *owner,
		       const struct monitor_reader *reader)
{
	if (nla_put_u32(skb, HAWSER_A_UID, from_kuid_munged(reader->user_ns, owner->uid)))
		return -EMSGSIZE;
	if (!monitor_may_see(reader, owner->uid))
		return 0;

	return (owner->pid && put_pids(skb, owner->pid, reader)) ||
	       nla_put_string(skb, HAWSER_A_COMM, owner->name) ||
	       put_cgroup(skb, owner->pid, reader);
}

static int put_owner(struct sk_buff *skb, int type, const struct cma_owner_info *owner,
		     const struct monitor_reader *reader)
{
	bool process = uid_valid(owner->uid);
	struct nlattr *nest;

	if (!process && !*owner->name)
		return 0;

	nest = nla_nest_start(skb, type);
	if (!nest || (process ? put_process(skb, owner, reader) :
				nla_put_string(skb, HAWSER_A_MODULE, owner->name)))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_number(struct sk_buff *skb, int type, s64 value)
{
	return value == CMA_INFO_ABSENT ? 0 : nla_put_u32(skb, type, value);
}

static int put_rdma_port(struct sk_buff *skb, const struct cma_id_info *id)
{
	return id->transport && (nla_put_string(skb, HAWSER_A_DEVICE, id->device) ||
				 nla_put_u32(skb, HAWSER_A_DEVICE_PORT, id->port) ||
				 nla_put_string(skb, HAWSER_A_TRANSPORT, id->transport));
}

static int put_given(struct sk_buff *skb, const struct policy_outcome *outcome,
		     enum hawser_setting setting)
{
	struct nlattr *nest = nla_nest_start(skb, HAWSER_A_GIVEN);

	if (!nest || nla_put_u32(skb, HAWSER_A_SETTING, setting) ||
	    nla_put_u32(skb, HAWSER_A_VALUE, outcome->values[setting]) ||
	    nla_put_u32(skb, HAWSER_A_RULE, outcome->rules[setting]) ||
	    (outcome->forced & BIT(setting) && nla_put_flag(skb, HAWSER_A_FORCE)))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

/* Says which rule decided, and which gave what. */
static int put_outcome(struct sk_buff *skb, const struct policy_outcome *outcome)
{
	for (int setting = 1; setting < HAWSER_NR_SETTINGS; setting++)
		if (outcome->rules[setting] && put_given(skb, outcome, setting))
			return -EMSGSIZE;

	return monitor_put_u32(skb, HAWSER_A_RULE, outcome->rules[POLICY_VERDICT]) ||
	       monitor_put_u32(skb, HAWSER_A_VERDICT, outcome->verdict);
}

int monitor_put_id(struct sk_buff *skb, const struct cma_id_info *id,
		   const struct monitor_reader *reader)
{
	return monitor_put_u64(skb, HAWSER_A_COOKIE, id->cookie) ||
	       nla_put_string(skb, HAWSER_A_STATE, id->state) ||
	       monitor_put_u64(skb, HAWSER_A_AGE_MS, id->age_ms) ||
	       monitor_put_addr(skb, HAWSER_A_LOCAL, &id->local) ||
	       monitor_put_addr(skb, HAWSER_A_PEER, &id->peer) ||
	       (id->peer.family &&
		nla_put_u32(skb, HAWSER_A_DIRECTION, id->passive ? HAWSER_IN : HAWSER_OUT)) ||
	       nla_put_u32(skb, HAWSER_A_PORT_SPACE, id->ps) ||
	       nla_put_u32(skb, HAWSER_A_QP_TYPE, id->qp_type) ||
	       monitor_put_u32(skb, HAWSER_A_QPN, id->qpn) ||
	       monitor_put_u32(skb, HAWSER_A_PEER_QPN, id->peer_qpn) ||
	       monitor_put_string(skb, HAWSER_A_QP_STATE, id->qp_state) ||
	       monitor_put_u32(skb, HAWSER_A_MTU, id->mtu) ||
	       monitor_put_u32(skb, HAWSER_A_FAULT, id->fault) ||
	       monitor_put_string(skb, HAWSER_A_IFNAME, id->ifname) ||
	       put_rdma_port(skb, id) ||
	       put_owner(skb, HAWSER_A_OWNER, &id->owner, reader) ||
	       (monitor_may_see(reader, id->owner.uid) &&
		monitor_put_u32(skb, HAWSER_A_REASON, id->reason)) ||
	       put_number(skb, HAWSER_A_TOS, id->tos) ||
	       put_number(skb, HAWSER_A_WIRE_PORT, id->wire_port) ||
	       put_number(skb, HAWSER_A_BACKLOG, id->backlog) ||
	       put_number(skb, HAWSER_A_PENDING, id->pending) ||
	       put_outcome(skb, &id->rules);
}

/* A zero is left out, but for the reasons where it means something: command 0, or a limit of 0. */
static int put_numbers(struct sk_buff *skb, const struct cma_failure *failure)
{
	bool has_value = failure->value || failure->reason == HAWSER_REASON_BAD_COMMAND;
	bool has_limit = failure->limit || failure->reason == HAWSER_REASON_BACKLOG_FULL ||
			 failure->reason == HAWSER_REASON_USER_LIMIT ||
			 failure->reason == HAWSER_REASON_RULE_LIMIT;

	return (has_value && nla_put_u32(skb, HAWSER_A_VALUE, failure->value)) ||
	       (has_limit && nla_put_u32(skb, HAWSER_A_LIMIT, failure->limit)) ||
	       monitor_put_u32(skb, HAWSER_A_ELAPSED_MS, failure->elapsed_ms);
}

/* Puts what failed and where, but not for whom or when. Without a reason, only where. */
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
	       put_numbers(skb, failure) || put_outcome(skb, &failure->rules);
}

int monitor_put_failure(struct sk_buff *skb, const struct cma_failure *failure,
			const struct monitor_reader *reader)
{
	return monitor_put_cause(skb, failure) ||
	       monitor_put_u32(skb, HAWSER_A_PORT_SPACE, failure->ps) ||
	       monitor_put_u64(skb, HAWSER_A_AGE_MS,
			       jiffies64_to_msecs(get_jiffies_64() - failure->when)) ||
	       monitor_put_u64(skb, HAWSER_A_COUNT, failure->count) ||
	       (failure->cookie && monitor_put_u64(skb, HAWSER_A_COOKIE, failure->cookie)) ||
	       put_owner(skb, HAWSER_A_OWNER, &failure->owner, reader) ||
	       put_owner(skb, HAWSER_A_HOLDER, &failure->holder, reader);
}

int monitor_put_log(struct sk_buff *skb, const struct cma_failure *connection, bool incoming,
		    const struct monitor_reader *reader)
{
	return nla_put_u32(skb, HAWSER_A_RULE, connection->rules.rules[POLICY_LOG]) ||
	       nla_put_u32(skb, HAWSER_A_VERDICT,
			   connection->reason ? HAWSER_VERDICT_DENY : HAWSER_VERDICT_ALLOW) ||
	       nla_put_u32(skb, HAWSER_A_DIRECTION, incoming ? HAWSER_IN : HAWSER_OUT) ||
	       monitor_put_u64(skb, HAWSER_A_TIME_MS, ktime_to_ms(ktime_get_real())) ||
	       monitor_put_addr(skb, HAWSER_A_LOCAL, &connection->local) ||
	       monitor_put_addr(skb, HAWSER_A_PEER, &connection->peer) ||
	       monitor_put_string(skb, HAWSER_A_IFNAME, connection->ifname) ||
	       monitor_put_string(skb, HAWSER_A_DEVICE, connection->device) ||
	       monitor_put_u32(skb, HAWSER_A_DEVICE_PORT, connection->port) ||
	       put_owner(skb, HAWSER_A_OWNER, &connection->owner, reader);
}
