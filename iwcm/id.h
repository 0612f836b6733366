/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The object behind a struct iw_cm_id. The provider is the iWARP driver below an
 * id, and the client is the code above it, which is rdma_cm.ko.
 * Documentation/iw-cm.rst describes the states and who frees what.
 *
 * Lock order: an id's mutex, the provider's locks, an id's lock. No lock is held
 * across a client's handler, or across a provider's listen, connect or accept.
 */
#ifndef IWCM_ID_H
#define IWCM_ID_H

#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/rhashtable-types.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <hawser/iw_quirks.h>
#include <hawser/iwcm.h>

enum iwcm_state {
	IWCM_FRESH,	/* neither listening nor connecting yet */
	IWCM_LISTENING,
	IWCM_OFFERED,	/* a request that has had no answer */
	IWCM_PENDING,	/* a connect or accept that has had no result */
	IWCM_OPEN,	/* connected */
	IWCM_CLOSING,	/* either side has begun to close */
	IWCM_OVER,	/* the provider's further events are ignored */
};

/* A copy of the request that made a passive id, and later of the id's result. */
struct iwcm_setup {
	int status;
	u8 ord;
	u8 ird;
	u8 data_len;
	u8 data[U8_MAX];
};

/**
 * struct iwcm_progress - what remains to be done about a connection
 * @close_status: the status for the CLOSE event
 * @result_due: the client has yet to hear the result of its connect or accept
 * @close_due: the client has yet to hear CLOSE
 * @close_wanted: the client has called iw_cm_disconnect()
 * @close_abruptly: that call asked for a reset, not an orderly close
 */
struct iwcm_progress {
	int close_status;
	bool result_due;
	bool close_due;
	bool close_wanted;
	bool close_abruptly;
};

/* An id's entry in the table of QPs in use, from connect or accept until the QP is released. */
struct iwcm_hold {
	struct rhash_head node;
	struct ib_qp *qp;
};

/**
 * struct iwcm_id - a listener, or one end of a connection
 * @id: the part that the client and the provider see
 * @scope: what the client has set with iwcm_set_scope()
 * @refs: the client, the provider and each queued work item hold references
 * @passive: a request made this id
 * @reservation: keeps TCP off the id's port, or NULL
 * @mapping: the port that iwpmd has given the id, or NULL
 * @lent_qp: what the client has passed to iwcm_lend_qp()
 * @hold: the QP that a connect or accept has named
 * @deliver_work: runs the client's handler for one event
 * @deferred_work: does what must not wait for a running handler
 * @mutex: held to move or release the QP, and to reject the requests in @overflow
 * @lock: protects every field below; providers take it in any context
 * @state: see enum iwcm_state
 * @dying: iw_destroy_cm_id() has begun, so no handler starts any more
 * @in_call: a call to the provider is running, and events wait until it succeeds
 * @deliverer: the task that is running this id's handler, or NULL
 * @changed: woken when @state, @in_call or @deliverer may have changed
 * @qp: the QP of @hold once the call has succeeded, until it is released
 * @progress: see struct iwcm_progress
 * @backlog: how many requests may await a listener's handler
 * @overflow_count: requests refused beyond @backlog since iwcm_take_overflow()
 * @room: how many more requests fit in @requests
 * @requests: the ids of requests that await the handler
 * @overflow: the ids of requests that await a reject
 * @request_node: in the listener's @requests or @overflow, under the listener's lock
 * @setup: see struct iwcm_setup
 *
 * @reservation, @mapping, @lent_qp and @hold need no lock: only the client's
 * running call uses them, and afterwards whoever releases them.
 */
struct iwcm_id {
	struct iw_cm_id id;
	struct iwcm_scope scope;
	refcount_t refs;
	bool passive;

	struct iwcm_reservation *reservation;
	struct iwcm_mapping *mapping;
	struct ib_qp *lent_qp;
	struct iwcm_hold hold;

	struct work_struct deliver_work;
	struct work_struct deferred_work;
	struct mutex mutex;		/* serialises the QP's moves, and rejects */

	spinlock_t lock;		/* guards all the fields below */
	enum iwcm_state state;
	bool dying;
	bool in_call;
	struct task_struct *deliverer;
	wait_queue_head_t changed;
	struct ib_qp *qp;
	struct iwcm_progress progress;
	unsigned int backlog;
	unsigned int overflow_count;
	unsigned int room;
	struct list_head requests;
	struct list_head overflow;
	struct list_head request_node;
	struct iwcm_setup setup;
};

static inline struct iwcm_id *iwcm_id_of(struct iw_cm_id *id)
{
	return container_of(id, struct iwcm_id, id);
}

/* Whether moving the id's QP to the error state now would hang the driver. */
static inline bool iwcm_id_must_await_result(const struct iwcm_id *iwid)
{
	lockdep_assert_held(&iwid->lock);

	/* Test the state first: the device of a destroyed id may have been freed. */
	return (iwid->in_call || iwid->state == IWCM_PENDING) &&
	       iwcm_quirk_cannot_abort_setup(iwid->id.device);
}

/* module.c */
extern struct workqueue_struct *iwcm_deliver_queue;
extern struct workqueue_struct *iwcm_deferred_queue;
int iwcm_default_backlog(const struct net *net);

/* id.c */
void iwcm_id_init(struct iwcm_id *iwid, struct ib_device *device);
void iwcm_id_put(struct iwcm_id *iwid);
void iwcm_id_reject_overflow(struct iwcm_id *listener);
void iwcm_id_reject_requests(struct iwcm_id *listener);

/* events.c */
void iwcm_events_init(struct iwcm_id *iwid);
void iwcm_events_kick(struct iwcm_id *iwid);

/* qp.c */
int iwcm_qp_hold(struct iwcm_id *iwid, u32 qpn);
void iwcm_qp_release(struct iwcm_id *iwid);
void iwcm_qp_settle(struct iwcm_id *iwid);
int iwcm_qp_init(void);
void iwcm_qp_exit(void);

#endif
