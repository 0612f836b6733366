/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The object behind a struct iw_cm_id.
 *
 * Lock order: mutex, the provider's locks, lock. No lock is held across a
 * client's handler, or across a provider's listen, connect or accept.
 */
#ifndef IWCM_ID_H
#define IWCM_ID_H

#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/rhashtable-types.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <hawser/iwcm.h>

enum iwcm_state {
	IWCM_FRESH,
	IWCM_LISTENING,
	IWCM_OFFERED,	/* a request that has had no answer */
	IWCM_PENDING,	/* a connect or accept that has had no result */
	IWCM_OPEN,
	IWCM_CLOSING,	/* either side has begun to close */
	IWCM_OVER,
};

/* The request that made a passive id, and then the result of set-up. */
struct iwcm_setup {
	int status;
	u8 ord;
	u8 ird;
	u8 data_len;
	u8 data[U8_MAX];
};

/* What has happened to a connection, and what remains to be done about it. */
struct iwcm_progress {
	int close_status;
	bool result_due;
	bool close_due;
	bool close_wanted;
	bool close_abruptly;
};

/* In the table of QPs from the start of a connect or accept until the QP is let go. */
struct iwcm_hold {
	struct rhash_head node;
	struct ib_qp *qp;
};

struct iwcm_id {
	struct iw_cm_id id;
	struct iwcm_scope scope;
	refcount_t refs;
	bool passive;

	/* These belong to the running call, and at the end to destroy. */
	struct iwcm_reservation *reservation;
	struct iwcm_mapping *mapping;
	struct iwcm_hold hold;

	struct work_struct deliver_work;
	struct work_struct deferred_work;	/* what must not wait for the handler */
	struct mutex mutex;	/* held to move the QP or reject a request */

	spinlock_t lock;		/* all below; taken in any context */
	enum iwcm_state state;
	bool dying;
	bool in_call;			/* events wait until the call has succeeded */
	struct task_struct *deliverer;	/* who is running this id's handler */
	wait_queue_head_t quiet;	/* for the two above to clear */
	struct ib_qp *qp;
	struct iwcm_progress progress;
	unsigned int backlog;
	unsigned int overflow_count;	/* requests refused, and not yet reported */
	unsigned int room;		/* for further undelivered requests */
	struct list_head requests;
	struct list_head overflow;	/* requests beyond that, to be rejected */
	struct list_head request_node;	/* under the listener's lock */
	struct iwcm_setup setup;
};

static inline struct iwcm_id *iwcm_id_of(struct iw_cm_id *id)
{
	return container_of(id, struct iwcm_id, id);
}

/* module.c */
extern struct workqueue_struct *iwcm_deliver_queue;
extern struct workqueue_struct *iwcm_deferred_queue;
int iwcm_default_backlog(const struct net *net);

/* id.c */
struct iwcm_id *iwcm_id_alloc(struct ib_device *device, iw_cm_handler handler,
			      void *context, gfp_t gfp);
void iwcm_id_put(struct iwcm_id *iwid);
void iwcm_id_settle_qp(struct iwcm_id *iwid);
void iwcm_id_reject_overflow(struct iwcm_id *listener);
void iwcm_id_reject_requests(struct iwcm_id *listener);

/* events.c */
void iwcm_events_init(struct iwcm_id *iwid);
void iwcm_events_kick(struct iwcm_id *iwid);

/* qp.c */
int iwcm_qp_hold(struct iwcm_id *iwid, u32 qpn);
void iwcm_qp_release(struct iwcm_id *iwid);
int iwcm_qp_init(void);
void iwcm_qp_exit(void);

#endif
