/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The object behind a struct iw_cm_id.
 *
 * Lock order: chore_mutex, the provider's locks, lock. No lock is held across a
 * client's handler, or across a provider's listen, connect or accept.
 */
#ifndef IWCM_ENDPOINT_H
#define IWCM_ENDPOINT_H

#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/rhashtable-types.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <hawser/iwcm.h>

enum iwcm_phase {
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

struct iwcm_ep {
	struct iw_cm_id id;
	struct iwcm_scope scope;
	refcount_t refs;
	bool passive;

	/* These belong to the running call, and at the end to destroy. */
	struct iwcm_reservation *reservation;
	struct iwcm_mapping *mapping;
	struct iwcm_hold hold;

	struct work_struct deliver_work;
	struct work_struct chore_work;	/* what must not wait for the handler */
	struct mutex chore_mutex;	/* held to move the QP or reject a request */

	spinlock_t lock;		/* all below; taken in any context */
	enum iwcm_phase phase;
	bool dying;
	bool in_call;			/* events wait until the call has succeeded */
	struct task_struct *deliverer;	/* who is running this id's handler */
	wait_queue_head_t quiet;	/* for the two above to clear */
	struct ib_qp *qp;
	struct iwcm_progress progress;
	unsigned int backlog;
	unsigned int overflow;		/* requests refused, and not yet reported */
	unsigned int room;		/* for further undelivered requests */
	struct list_head requests;
	struct list_head surplus;	/* requests beyond that, to be rejected */
	struct list_head request_node;	/* under the listener's lock */
	struct iwcm_setup setup;
};

static inline struct iwcm_ep *iwcm_ep_of(struct iw_cm_id *id)
{
	return container_of(id, struct iwcm_ep, id);
}

/* module.c */
extern struct workqueue_struct *iwcm_deliver_queue;
extern struct workqueue_struct *iwcm_chore_queue;
int iwcm_default_backlog(const struct net *net);

/* endpoint.c */
struct iwcm_ep *iwcm_ep_alloc(struct ib_device *device, iw_cm_handler handler,
			      void *context, gfp_t gfp);
void iwcm_ep_put(struct iwcm_ep *ep);
void iwcm_ep_settle_qp(struct iwcm_ep *ep);
void iwcm_ep_refuse_surplus(struct iwcm_ep *listener);
void iwcm_ep_refuse_requests(struct iwcm_ep *listener);

/* events.c */
void iwcm_events_init(struct iwcm_ep *ep);
void iwcm_events_kick(struct iwcm_ep *ep);

/* qp.c */
int iwcm_qp_hold(struct iwcm_ep *ep, u32 qpn);
void iwcm_qp_release(struct iwcm_ep *ep);
int iwcm_qp_init(void);
void iwcm_qp_exit(void);

/* netns.c */
int iwcm_netns_listen(struct iwcm_ep *ep, int backlog);
int iwcm_netns_connect(struct iwcm_ep *ep, struct iw_cm_conn_param *param);

#endif
