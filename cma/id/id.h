/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The id itself: its memory, its references and its pending events.
 *
 * Locks, outermost first:
 *
 *   a listening id's handler_mutex
 *   handler_mutex	excludes the consumer's handler, and the marking of the
 *			id as dying
 *   the consumer's own locks
 *   cma_listener.lock	held while listen points open, and while they close
 *   state_mutex	guards the state and the data; never held across a
 *			handler, or while waiting for a lower id's callbacks
 *   a namespace's journal of failures
 *   spinlocks: atomic_lock, cma_port.lock, cma_listener.members_lock, and a
 *			shard of the registry
 *
 * The public part of an id changes only inside a call on it, or under its
 * handler_mutex.
 *
 * Who frees an id: the consumer owns one reference. rdma_destroy_id(), or a
 * handler that returns an error, leads to cma_id_teardown(), which silences
 * everything that can post to the id and then drops that reference. Any other
 * reference keeps only the memory, so its holder must check the state before
 * using anything else. The last cma_id_put() frees the id after an RCU grace period.
 */
#ifndef CMA_ID_H
#define CMA_ID_H

#include <linux/cleanup.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/rbtree.h>
#include <linux/workqueue.h>

#include <hawser/addr.h>
#include <hawser/policy.h>

#include "../tables/tables.h"

/* Lockdep subclasses for a handler_mutex that is taken while another id's may be held. */
enum cma_handler_nesting {
	CMA_NESTING_REQUEST = 1,
	CMA_NESTING_DESTROY,
};

/*
 * What has become of the QP that rdma_create_qp() made. Once we have tried to
 * move it to the error state, its consumer may free it without telling us.
 */
enum cma_qp_state {
	CMA_QP_IN_USE,
	CMA_QP_WOULD_NOT_FAIL,
	CMA_QP_FAILED,
	CMA_QP_DESTROYED,
};

/*
 * The events that can wait for an id, in the order of delivery. Each is one bit,
 * with any details kept where they arose, so posting never allocates or fails.
 */
enum cma_pending {
	CMA_PENDING_ADDR,
	CMA_PENDING_SERVICE,
	CMA_PENDING_ROUTE,
	CMA_PENDING_MCAST,
	CMA_PENDING_END,
	CMA_PENDING_POLL,
	CMA_PENDING_DEADLINE,
	CMA_PENDING_NEXT_HOP,
	CMA_PENDING_FAILOVER,
	CMA_NR_PENDING_EVENTS,

	/* The word has three more bits, which are not events. */
	CMA_PENDING_TEARDOWN = CMA_NR_PENDING_EVENTS,	/* the id's work must tear it down */
	CMA_PENDING_LINKS,	/* the id's work must check its RDMA port and its address */
	CMA_PENDING_DELIVERING,	/* a thread is delivering, and will find new events itself */
};

/* An id's place in the registry of all ids. */
struct cma_registry_entry {
	struct list_head node;
	u64 cookie;		/* names the id, and is never used twice; 0 marks a walk's place */
};

/**
 * struct cma_ruling - what the rules have done to an id; it lasts until the id is freed
 * @outcome: the verdict, and those settings that are in force on the id
 * @slot: while the connection counts against a limit
 * @port: while its source port is to be remembered when it ends
 * @port_inherited: that port was an earlier connection's
 */
struct cma_ruling {
	struct policy_outcome outcome;
	struct policy_slot *slot;
	struct policy_port *port;
	bool port_inherited;
};

/* The work item that delivers pending events is ep.id.net_work. */
struct cma_id {
	struct cma_endpoint ep;
	struct cma_registry_entry entry;
	unsigned long pending;		/* bits of enum cma_pending */
	struct kref ref;

	spinlock_t atomic_lock;		/* for changing ep.lower, and for these: */
	struct list_head pending_mcasts;
	int end_status;			/* the details of CMA_PENDING_END */
	u8 end_event;

	/* Only diag/ uses these three. The first two are written under any lock, or none. */
	u8 reason;			/* of the last failure */
	u16 nr_failures;
	u64 since;			/* local_clock() at the last change of state */

	/* Under the lock of @port; see ports/table.c. */
	struct list_head class_node;
	struct list_head classmates;
	union {
		struct cma_claim claim;
		struct rcu_head rcu;	/* used only after the port has been released */
	};

	struct mutex handler_mutex;	/* see above */

	struct mutex state_mutex;	/* guards ep, and all that follows: */
	struct cma_owner owner;		/* without the mutex, read the module's name under RCU */
	enum cma_state state;
	int addr_status;		/* of a resolution that needed no query */
	u8 qp_state;			/* enum cma_qp_state */
	bool passive;			/* the id came with a request */
	bool disconnect_called;		/* rdma_disconnect() came since the connect began */
	bool connection_ended;		/* or has been told to end; the port table reads this */
	bool unread;			/* a request counts against the backlog of @member... */
	bool unanswered;		/* ...while either of these two holds */
	u8 fault;			/* the reason that core/links.c last found, if any */
	struct cma_member *member;	/* for a listening id, its own */
	struct cma_dial *dial;		/* cleared under both mutexes, or when dying */
	struct addr_query *addr_query;
	struct addr_watch next_hop;
	struct cma_ruling *ruling;	/* NULL unless a rule has acted on the id */
	struct policy_memo rules_memo;
	struct cma_device *dev;
	struct cma_port *port;
	struct rb_root mcasts;
};

static inline struct cma_id *cma_id_of(struct rdma_cm_id *id)
{
	return container_of(id, struct cma_id, ep.id);
}

/* @ep must be that of an id, not of a listen point. */
#define cma_id_of_endpoint(endpoint) container_of(endpoint, struct cma_id, ep)

static inline struct net *cma_id_net(const struct cma_id *id)
{
	return id->ep.net;
}

/* A bound id has a destination of its own family, but an empty one. */
static inline bool cma_has_peer(struct cma_endpoint *ep)
{
	return !saddr_is_zero(cma_dst(ep)) || saddr_port(cma_dst(ep));
}

/* Whether the source is an IP address of one interface: not a wildcard, loopback or a GID. */
static inline bool cma_has_own_address(struct cma_endpoint *ep)
{
	return cma_src(ep)->family != AF_IB && !saddr_is_zero_or_loopback(cma_src(ep));
}

/* Whether a rule, and not the consumer, has given the id this setting. */
static inline bool cma_is_ruled(const struct cma_id *id, enum hawser_setting setting)
{
	return setting && id->ruling && READ_ONCE(id->ruling->outcome.rules[setting]);
}

/* id.c */
int cma_id_cache_init(void);
void cma_id_cache_exit(void);
struct cma_id *cma_id_alloc(struct net *net, const struct cma_owner *owner, bool may_throttle);
void cma_id_set_owner(struct cma_id *id, const struct cma_owner *owner);
void cma_id_put(struct cma_id *id);
void cma_restrack_add(struct cma_endpoint *ep, const struct cma_owner *owner);
void cma_restrack_del(struct cma_endpoint *ep);
void cma_restrack_sync(struct cma_id *id);

static inline void cma_id_get(struct cma_id *id)
{
	kref_get(&id->ref);
}

/*
 * "Locked" means under this lock. It takes a reference because the event that a
 * call causes may destroy the id before that call has finished unlocking.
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

/* event.c */
int cma_event_queue_init(void);
void cma_event_queue_exit(void);
void cma_event_post(struct cma_id *id, enum cma_pending event);
void cma_event_schedule(struct cma_id *id);

static inline unsigned long cma_pending_events(const struct cma_id *id)
{
	return READ_ONCE(id->pending) & GENMASK(CMA_NR_PENDING_EVENTS - 1, 0);
}

/*
 * Makes an event pending without waking anybody. The caller must go on to
 * deliver it, or to call cma_event_schedule().
 */
static inline void cma_event_mark(struct cma_id *id, enum cma_pending event)
{
	set_bit(event, &id->pending);
}

/* registry.c */

/*
 * A walk meets once each id that exists from its start to its end, and holds no
 * lock between steps. Start it zeroed, and stop it unless it has reached its end.
 */
struct cma_walk {
	struct cma_id *id;	/* the current one, with a reference */
	struct cma_registry_entry place;
	unsigned int shard;
	u64 newest;		/* the shard's last cookie when we entered it; 0 between shards */
};

int cma_registry_init(void);
void cma_registry_add(struct cma_id *id);
void cma_registry_del(struct cma_id *id);
bool cma_registry_has(struct cma_id *id);
struct cma_id *cma_walk_next(struct cma_walk *walk);
void cma_walk_stop(struct cma_walk *walk);

#endif /* CMA_ID_H */
