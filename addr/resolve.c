// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A resolution from end to end: first the route, then the link address at its far
 * end. That usually comes from the next hop's neighbour entry (see hop.c).
 *
 * A destination behind a gateway on IPoIB is the exception. ARP would give the
 * gateway's GID, but a path needs the destination's, which only a daemon in
 * userspace knows. The daemon's replies go to ib_core, so ib_core has to ask.
 */

#include <linux/slab.h>
#include <linux/workqueue.h>

#include <hawser/memcg.h>

#include "resolver.h"

/* Timeouts are capped at a week, which keeps a deadline in jiffies from wrapping. */
#define ADDR_MAX_TIMEOUT_MS (7UL * 24 * 60 * 60 * MSEC_PER_SEC)

/* A query that ib_core has passed to the daemon. */
struct addr_daemon_query {
	struct addr_query query;
	spinlock_t lock;	/* guards query.ready, and is held around its call */
	struct work_struct disposal;
};

/*
 * Withdrawing a question from ib_core waits for a workqueue that may stall under
 * memory pressure. Callers of addr_cancel() must not, so this queue waits for them.
 */
static struct workqueue_struct *daemon_wq;

static void daemon_answered(int status, struct sockaddr *src, struct rdma_dev_addr *link,
			    void *context)
{
	struct addr_daemon_query *asked = context;
	struct addr_query *query = &asked->query;
	unsigned long flags;

	spin_lock_irqsave(&asked->lock, flags);
	query->status = status;
	if (query->ready)
		query->ready(query->context);
	spin_unlock_irqrestore(&asked->lock, flags);
}

static void daemon_free(struct addr_daemon_query *asked)
{
	put_net(asked->query.route.link.net);
	kfree(asked);
}

static void daemon_dispose(struct work_struct *work)
{
	struct addr_daemon_query *asked = container_of(work, struct addr_daemon_query, disposal);

	/* Even an answered question is cancelled, as ib_core may still be using it. */
	rdma_addr_cancel(&asked->query.route.link);
	daemon_free(asked);
}

static void daemon_abandon(struct addr_query *query)
{
	struct addr_daemon_query *asked = container_of(query, struct addr_daemon_query, query);

	spin_lock_irq(&asked->lock);
	query->ready = NULL;
	spin_unlock_irq(&asked->lock);
	queue_work(daemon_wq, &asked->disposal);
}

static struct addr_query *resolve_by_daemon(const struct addr_route *route, unsigned int timeout_ms,
					    void (*ready)(void *context), void *context)
{
	struct addr_daemon_query *asked = hawser_kzalloc(sizeof(*asked), GFP_KERNEL);
	struct addr_query *query;
	int err;

	if (!asked)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&asked->lock);
	INIT_WORK(&asked->disposal, daemon_dispose);
	query = &asked->query;
	query->route = *route;
	query->ready = ready;
	query->context = context;
	/* ib_core may use the namespace after addr_cancel(), when the caller has let go of it. */
	get_net(route->link.net);

	err = rdma_resolve_ip(&query->route.src.sa, &query->route.dst.sa, &query->route.link,
			      timeout_ms, daemon_answered, false, asked);
	if (err) {
		daemon_free(asked);
		return ERR_PTR(err);
	}
	return query;
}

static struct addr_query *resolve_by_hop(const struct addr_route *route,
					 const struct addr_hop_key *key, unsigned int timeout_ms,
					 void (*ready)(void *context), void *context)
{
	struct addr_query *query = hawser_kzalloc(sizeof(*query), GFP_KERNEL);
	int err;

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

/**
 * addr_resolve() - find a route and the link address of its next hop
 * @route: the route to complete; it is written only if NULL is returned
 * @timeout_ms: how long to wait for the next hop
 * @ready: called once for a query that is returned, when it has its answer or has
 *	failed. It runs in atomic context, perhaps before this function returns,
 *	and must not call the resolver.
 * @context: the argument of @ready
 *
 * The solicitations of a silent next hop are shared out fairly among tenants. The
 * query's tenant is decided by the namespace, the current task's user and @ready.
 *
 * Context: May sleep for memory, but never waits for the network or for a cgroup.
 * Return: NULL if @route is complete; a query, which the caller frees with
 * addr_finish() or addr_cancel(); or one of these as an error pointer:
 *
 * * -ENETUNREACH - there is no route, or none that uses @route->bound_dev_if
 * * -ENODEV - an interface that @route names does not exist
 * * -EADDRNOTAVAIL - the route has a gateway on IPoIB, and no daemon is running
 * * -ENOMEM - there is no memory for a query
 * * any other error of the routing table, such as -EACCES for a prohibited route
 */
struct addr_query *addr_resolve(struct addr_route *route, unsigned long timeout_ms,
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
			return resolve_by_daemon(&answer, timeout_ms, ready, context);
		link->network = answer.dst.family == AF_INET ?
				RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	}

	if (next.reach == ADDR_REACH_LOCAL)
		memcpy(link->dst_dev_addr, link->src_dev_addr, MAX_ADDR_LEN);
	else if (addr_hop_lookup(&next.key, link->dst_dev_addr))
		return resolve_by_hop(&answer, &next.key, timeout_ms, ready, context);

	*route = answer;
	return NULL;
}

/**
 * addr_is_solicited() - whether a query's neighbour has been asked
 * @query: as returned by addr_resolve()
 *
 * A query also times out if the neighbour table or the budget has had no room for it.
 *
 * Return: true if the silence so far is the neighbour's.
 */
bool addr_is_solicited(const struct addr_query *query)
{
	return READ_ONCE(query->solicited);
}

/**
 * addr_finish() - take the result of a query, and free the query
 * @query: a query whose callback has been called
 * @route: set to the complete route on success
 *
 * Context: Process context.
 * Return: 0; -ETIMEDOUT; -ENODEV if the interface has gone; or, behind a gateway on
 * IPoIB, an error of ib_core.
 */
int addr_finish(struct addr_query *query, struct addr_route *route)
{
	int status = query->status;

	if (!status)
		*route = query->route;
	addr_cancel(query);
	return status;
}

/**
 * addr_cancel() - free a query, whether or not it is ready
 * @query: as returned by addr_resolve()
 *
 * Afterwards the query's callback neither runs nor will.
 *
 * Context: Process context, without any lock that the callback takes.
 */
void addr_cancel(struct addr_query *query)
{
	if (query->hop) {
		addr_hop_stop_waiting(query);
		kfree(query);
	} else {
		daemon_abandon(query);
	}
}

/**
 * addr_init() - start the resolver, as its module is loaded
 *
 * Return: 0 or -ENOMEM.
 */
int addr_init(void)
{
	int err;

	daemon_wq = alloc_workqueue("rdma_cm_gateway", WQ_UNBOUND, 0);
	if (!daemon_wq)
		return -ENOMEM;
	err = addr_hop_init();
	if (err)
		destroy_workqueue(daemon_wq);
	return err;
}

/**
 * addr_exit() - stop the resolver, once every query is freed and every watch stopped
 */
void addr_exit(void)
{
	addr_hop_exit();
	destroy_workqueue(daemon_wq);
}
