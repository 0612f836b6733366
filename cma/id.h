/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * An id, and the rules for touching one.
 *
 * Locks, outermost first:
 *
 *   a listener's handler_mutex
 *   handler_mutex	excludes the consumer's handler, and the marking of the
 *			id as dying
 *   the consumer's own locks
 *   cma_listener.lock	held while listen points open and close
 *   state_mutex	guards the state and the data; never held across a
 *			handler, or while waiting for a lower id's callbacks
 *   cma_port_table.lock
 *   cma_device.lock, atomic_lock	spinlocks
 *
 * The public part of an id changes only inside a call on it, or under its
 * handler_mutex.
 *
 * The consumer owns one reference, which cma_id_teardown() drops after it has
 * silenced everything that can post to the id. Any other reference keeps only
 * the memory: its holder must check the state before using anything else.
 */
#ifndef CMA_ID_H
#define CMA_ID_H

#include <linux/cleanup.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/rbtree.h>
#include <linux/workqueue.h>

#include <hawser/addr.h>
#include <hawser/transport.h>

#include "claim.h"
#include "state.h"

/* A handler_mutex that is taken while another id's may be held. */
enum cma_handler_nesting {
	CMA_NESTING_REQUEST = 1,
	CMA_NESTING_DESTROY,
};

/* One of the two is set. */
struct cma_owner {
	const char *module;
	struct task_struct *task;
};

struct cma_id {
	struct cma_endpoint ep;
	struct kref ref;
	struct cma_owner owner;
	const struct cma_port_space *space;	/* NULL if ep.id.ps is unknown */

	struct mutex handler_mutex;	/* see above */

	struct mutex state_mutex;	/* guards ep, and these: */
	enum cma_state state;
	bool qp_failed;			/* we moved it to the error state */
	int addr_status;
	struct addr_query *addr_query;
	struct addr_watch next_hop;
	struct cma_device *dev;
	struct cma_listener *listener;	/* kept until the id is freed */
	struct cma_port *port;
	struct rb_root groups;

	/* Under the lock of port's table. */
	struct list_head port_node;
	struct cma_claim claim;
	bool takes_requests;

	/* Under dev->lock. */
	struct list_head dev_node;

	spinlock_t atomic_lock;		/* for changing ep.lower, and these: */
	struct list_head groups_with_news;
	enum rdma_cm_event_type end_event;
	int end_status;

	unsigned long mail;		/* bits of enum cma_mail */
	struct work_struct mail_work;
	struct rcu_head rcu;
};

static inline struct cma_id *cma_id_of(struct rdma_cm_id *id)
{
	return container_of(id, struct cma_id, ep.id);
}

static inline struct net *cma_id_net(const struct cma_id *id)
{
	return id->ep.id.route.addr.dev_addr.net;
}

static inline void cma_id_get(struct cma_id *id)
{
	kref_get(&id->ref);
}

void cma_id_put(struct cma_id *id);

/*
 * The event that a call causes may lead to the id's destruction before that
 * call has finished unlocking, hence the reference.
 */
static inline void cma_id_lock(struct cma_id *id)
{
	cma_id_get(id);
	mutex_lock(&id->state_mutex);
}

static inline void cma_id_unlock(struct cma_id *id)
{
	mutex_unlock(&id->state_mutex);
	cma_id_put(id);
}

DEFINE_GUARD(cma_id, struct cma_id *, cma_id_lock(_T), cma_id_unlock(_T))

int cma_id_cache_init(void);
void cma_id_cache_exit(void);
struct cma_id *cma_id_create(struct net *net, rdma_cm_event_handler handler,
			     void *context, enum rdma_ucm_port_space ps,
			     enum ib_qp_type qp_type,
			     const struct cma_owner *owner);
void cma_id_move(struct cma_id *id, enum cma_state state);
enum cma_state cma_id_retire(struct cma_id *id);
void cma_id_teardown(struct cma_id *id);

#endif /* CMA_ID_H */
