// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Attributes that several messages have. */
#include <linux/pid.h>

#include "monitor.h"

int monitor_put_u32(struct sk_buff *skb, int type, u32 value)
{
	return value ? nla_put_u32(skb, type, value) : 0;
}

int monitor_put_string(struct sk_buff *skb, int type, const char *string)
{
	return string && *string ? nla_put_string(skb, type, string) : 0;
}

/* Built afresh, because a kernel consumer's padding may hold anything. */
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

static int put_process(struct sk_buff *skb, const struct cma_party *party,
		       const struct monitor_reader *reader)
{
	if (nla_put_u32(skb, HAWSER_A_UID, from_kuid_munged(reader->user_ns, party->uid)))
		return -EMSGSIZE;
	if (!monitor_may_see(reader, party->uid))
		return 0;

	return monitor_put_u32(skb, HAWSER_A_PID, reader->is_current ? pid_vnr(party->pid) : 0) ||
	       nla_put_string(skb, HAWSER_A_COMM, party->name);
}

int monitor_put_party(struct sk_buff *skb, int type, const struct cma_party *party,
		      const struct monitor_reader *reader)
{
	bool process = uid_valid(party->uid);
	struct nlattr *nest;

	if (!process && !*party->name)
		return 0;

	nest = nla_nest_start(skb, type);
	if (!nest || (process ? put_process(skb, party, reader) :
				nla_put_string(skb, HAWSER_A_MODULE, party->name)))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}
