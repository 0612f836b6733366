// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Destinations behind a gateway on IPoIB. ARP would give the gateway's GID, but
 * a path needs the destination's, which only a resolver in userspace knows. Its
 * replies go to ib_core, so ib_core has to ask.
 */

#include <linux/slab.h>
#include <linux/workqueue.h>

#include "resolver.h"

struct ib_gateway_query {
	struct addr_query query;
	spinlock_t lock;	/* guards query.ready, and is held around it */
	struct work_struct disposal;
};

/*
 * Withdrawing a question waits for ib_core, which promises no progress under
 * memory pressure. Our callers do promise it, so the waiting is done here.
 */
static struct workqueue_struct *ib_gateway_wq;

static void ib_gateway_answered(int status, struct sockaddr *src,
				struct rdma_dev_addr *link, void *context)
{
	struct ib_gateway_query *asked = context;
	struct addr_query *query = &asked->query;
	unsigned long flags;

	spin_lock_irqsave(&asked->lock, flags);
	query->status = status;
	if (query->ready)
		query->ready(query->context);
	spin_unlock_irqrestore(&asked->lock, flags);
}

static void ib_gateway_free(struct ib_gateway_query *asked)
{
	put_net(asked->query.route.link.net);
	kfree(asked);
}

static void ib_gateway_dispose(struct work_struct *work)
{
	struct ib_gateway_query *asked =
		container_of(work, struct ib_gateway_query, disposal);

	/* Even if it was answered: ib_core may not have let go of it yet. */
	rdma_addr_cancel(&asked->query.route.link);
	ib_gateway_free(asked);
}

struct addr_query *addr_ib_gateway_ask(const struct addr_route *route,
				       unsigned int timeout_ms,
				       void (*ready)(void *context),
				       void *context)
{
	struct ib_gateway_query *asked;
	struct addr_query *query;
	int err;

	asked = kzalloc(sizeof(*asked), GFP_KERNEL_ACCOUNT);
	if (!asked)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&asked->lock);
	INIT_WORK(&asked->disposal, ib_gateway_dispose);
	query = &asked->query;
	query->route = *route;
	query->ready = ready;
	query->context = context;
	/* The question outlives its owner's hold on the namespace. */
	get_net(route->link.net);

	err = rdma_resolve_ip(&query->route.src.sa, &query->route.dst.sa,
			      &query->route.link, timeout_ms, ib_gateway_answered,
			      false, asked);
	if (err) {
		ib_gateway_free(asked);
		return ERR_PTR(err);
	}
	return query;
}

void addr_ib_gateway_abandon(struct addr_query *query)
{
	struct ib_gateway_query *asked =
		container_of(query, struct ib_gateway_query, query);

	spin_lock_irq(&asked->lock);
	query->ready = NULL;
	spin_unlock_irq(&asked->lock);
	queue_work(ib_gateway_wq, &asked->disposal);
}

int addr_ib_gateway_init(void)
{
	ib_gateway_wq = alloc_workqueue("rdma_cm_gateway", WQ_UNBOUND, 0);
	return ib_gateway_wq ? 0 : -ENOMEM;
}

void addr_ib_gateway_exit(void)
{
	destroy_workqueue(ib_gateway_wq);
}
