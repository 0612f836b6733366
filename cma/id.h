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
 *   cma_listener.lock	held while listen points open, and while they close,
 *			which waits for the handlers of members that have it open
 *   state_mutex	guards the state and the data; never held across a
 *			handler, or while waiting for a lower id's callbacks
 *   a port's bucket
 *   a namespace's journal of failures
 *   atomic_lock, cma_listener.members_lock, a shard of the registry: spinlocks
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
#include <linux/timer.h>
#include <linux/workqueue.h>

#include <hawser/addr.h>
#include <hawser/transport.h>

#include "claim.h"
#include "registry.h"
#include "state.h"

/* A handler_mutex that is taken while another id's may be held. */
enum cma_handler_nesting {
	CMA_NESTING_REQUEST = 1,
	CMA_NESTING_DESTROY,
};

/* Once a QP has been asked to fail, its consumer may free it without telling us. */
enum cma_qp_state {
	CMA_QP_IN_USE,
	CMA_QP_WOULD_NOT_FAIL,
	CMA_QP_FAILED,
	CMA_QP_DESTROYED,
};

/* The mailbox runs on ep.id.net_work. */
struct cma_id {
	struct cma_endpoint ep;
	struct cma_entry entry;
	struct cma_stats __percpu *stats;
	unsigned long mail;		/* bits of enum cma_mail */
	struct kref ref;

	spinlock_t atomic_lock;		/* for changing ep.lower, and these: */
	struct list_head groups_with_news;
	int end_status;
	u8 end_event;

	u8 reason;			/* the last; written under any lock or none */
	bool passive;			/* it came with a request */
	bool takes_requests;		/* under its port's bucket, like these: */
	struct list_head port_node;
	union {
		struct cma_claim claim;
		struct rcu_head rcu;
	};

	struct mutex handler_mutex;	/* see above */

	struct mutex state_mutex;	/* guards ep, and these: */
	struct cma_owner owner;		/* read the module's name under RCU otherwise */
	u64 since;			/* local_clock() at the last move */
	enum cma_state state;
	int addr_status;
	u8 qp_state;			/* enum cma_qp_state */
	bool given_up;			/* it was disconnected while connecting */
	bool hung_up;			/* its connection has ended, or been told to */
	bool explained;			/* a reason was recorded since it was locked */
	bool unread;			/* a request that counts against @member... */
	bool unanswered;		/* ...while either of these holds */
	struct cma_member *member;	/* or else a listener's own */
	struct cma_dial *dial;		/* cleared under both mutexes, or when dying */
	struct addr_query *addr_query;
	struct addr_watch next_hop;
	struct cma_device *dev;
	struct cma_port *port;
	struct rb_root groups;
};

static inline struct cma_id *cma_id_of(struct rdma_cm_id *id)
{
	return container_of(id, struct cma_id, ep.id);
}

static inline struct net *cma_id_net(const struct cma_id *id)
{
	return id->ep.net;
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
	id->explained = false;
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
			     const struct cma_owner *owner, gfp_t gfp);
void cma_id_set_owner(struct cma_id *id, const struct cma_owner *owner);
void cma_id_move(struct cma_id *id, enum cma_state state);
enum cma_state cma_id_retire(struct cma_id *id);
void cma_id_teardown(struct cma_id *id);

#endif /* CMA_ID_H */
