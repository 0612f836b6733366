// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Resolution from end to end: the route, then the next hop's link address. */

#include <linux/slab.h>

#include "resolver.h"

/* A week. The timer wheel cannot hold much more. */
#define ADDR_MAX_TIMEOUT_MS (7UL * 24 * 60 * 60 * MSEC_PER_SEC)

static struct addr_query *addr_wait_for_hop(const struct addr_route *route,
					    const struct addr_hop_key *key,
					    unsigned int timeout_ms,
					    void (*ready)(void *context),
					    void *context)
{
	struct addr_query *query;
	int err;

	query = kzalloc(sizeof(*query), GFP_KERNEL_ACCOUNT);
	if (!query)
		return ERR_PTR(-ENOMEM);
	query->route = *route;
	query->ready = ready;
	query->context = context;

	err = addr_hop_wait(query, key, timeout_ms);
	if (err) {
		kfree(query);
		return ERR_PTR(err);
	}
	return query;
}

struct addr_query *addr_resolve(struct addr_route *route,
				unsigned long timeout_ms,
				void (*ready)(void *context), void *context)
{
	struct addr_route answer = *route;
	struct rdma_dev_addr *link = &answer.link;
	struct addr_next_hop next;
	int err;

	might_sleep();
	timeout_ms = min(timeout_ms, ADDR_MAX_TIMEOUT_MS);

	err = addr_route_lookup(&answer, &next);
	if (err)
		return ERR_PTR(err == -EXDEV ? -ENETUNREACH : err);

	link->network = RDMA_NETWORK_IB;
	if (next.reach == ADDR_REACH_GATEWAY) {
		if (link->dev_type == ARPHRD_INFINIBAND)
			return addr_ib_gateway_ask(&answer, timeout_ms, ready,
						   context);
		link->network = answer.dst.family == AF_INET ?
				RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	}

	if (next.reach == ADDR_REACH_LOCAL)
		memcpy(link->dst_dev_addr, link->src_dev_addr, MAX_ADDR_LEN);
	else if (addr_hop_probe(&next.key, link->dst_dev_addr))
		return addr_wait_for_hop(&answer, &next.key, timeout_ms, ready,
					 context);

	*route = answer;
	return NULL;
}

int addr_finish(struct addr_query *query, struct addr_route *route)
{
	int status = query->status;

	if (!status)
		*route = query->route;
	addr_cancel(query);
	return status;
}

void addr_cancel(struct addr_query *query)
{
	if (query->hop) {
		addr_hop_stop_waiting(query);
		kfree(query);
	} else {
		addr_ib_gateway_abandon(query);
	}
}

int addr_init(void)
{
	int err;

	err = addr_ib_gateway_init();
	if (err)
		return err;
	err = addr_hop_init();
	if (err)
		addr_ib_gateway_exit();
	return err;
}

void addr_exit(void)
{
	addr_hop_exit();
	addr_ib_gateway_exit();
}
