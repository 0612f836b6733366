/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * /dev/infiniband/rdma_cm: the connection manager for user programs.
 *
 * Lifetimes
 * ---------
 * A channel is an open file, and lives until its release.
 *
 * An endpoint stands for one rdma_cm_id, and has exactly one owner, who ends it
 * with ucma_endpoint_destroy(). One that came with a request is owned by the
 * request's event until that is read; then, like one that the program created,
 * by a channel; last by whoever took it off the channel. Its handle resolves
 * only while a channel owns it. References keep its memory and nothing more.
 * The rdma_cm_id goes earlier than the endpoint if its device is removed.
 *
 * A membership is owned by its endpoint, and is freed only when no handler can
 * name it any more: after the group is left or the rdma_cm_id destroyed.
 *
 * An event lives until it is read, or until its endpoint or membership ends. A
 * request then passes to another listener of the group, if there is one.
 *
 * Locks, outermost first
 * ----------------------
 * channel->mutex	Which endpoints a channel owns, their memberships, the
 *			counts of reported events, and the right to take an
 *			event off the queue. It is the only lock held across a
 *			user copy, which lets a command reply first and commit
 *			afterwards. Handlers and device removal never take it.
 *			Two are taken in address order.
 * endpoint->sem	The rdma_cm_id: held for every call on it. An iWARP
 *			connect can take minutes, so it holds this shared, as do
 *			the calls that must not wait for it: disconnect, and join
 *			with its channel->mutex. All others are exclusive.
 * rdma_lock_handler()	The id's public fields, and endpoint->uid. A request
 *			that changes listeners takes the heir's under its own sem.
 * endpoint->lock	Keeps endpoint->channel steady for a handler.
 * channel->lock	The lists of unread events.
 */
#ifndef HAWSER_UCMA_H
#define HAWSER_UCMA_H

#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/spinlock.h>
#include <linux/uaccess.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <hawser/user.h>

struct ucma_quota;

struct ucma_channel {
	struct ucma_quota *quota;	/* the opener's */
	struct mutex mutex;		/* see the lock order above */
	struct list_head endpoints;
	spinlock_t lock;		/* see the lock order above */
	struct list_head unread;
	wait_queue_head_t readers;
};

struct ucma_endpoint {
	struct kref ref;
	u32 handle;
	u64 uid;			/* 0: the program wants no events yet */
	struct ucma_quota *quota;	/* its creator's or its listener's, wherever it migrates */
	unsigned long excess_advice;	/* bits of event types that are queued beyond the limit */
	struct mem_cgroup *memcg;	/* pays for what handlers allocate */

	struct rw_semaphore sem;	/* guards cm_id */
	struct rdma_cm_id *cm_id;
	bool device_removed;		/* set once, by the handler */

	spinlock_t lock;		/* with channel->mutex, to write channel */
	struct ucma_channel *channel;

	/* Under channel->mutex */
	struct list_head channel_link;
	struct list_head memberships;
	u32 reported;

	/* Under channel->lock, or endpoint->lock while it has no channel */
	struct list_head unread;

	/* The work has ended by the last put. Sharing keeps this within kmalloc-192. */
	union {
		struct work_struct removal_work;
		struct rcu_head rcu;
	};
};

struct ucma_membership {
	struct ucma_endpoint *endpoint;
	u64 uid;
	u32 handle;
	u32 reported;			/* under channel->mutex */
	struct list_head endpoint_link;	/* under channel->mutex */
	struct list_head unread;	/* under channel->lock */
	struct sockaddr_storage group;
};

struct ucma_event {
	struct list_head channel_link;
	struct list_head endpoint_link;
	struct list_head membership_link;
	struct ucma_endpoint *endpoint;		/* for a request, the listener */
	struct ucma_membership *membership;	/* multicast events only */
	struct ucma_endpoint *newcomer;		/* requests only */
	u64 uid;
	u32 handle;
	u32 type;
	int status;
	bool has_details;
	struct rdma_ucm_event_resp details[];	/* only its param and ece */
};

/* A primary and an alternate */
#define UCMA_MAX_PATHS 2
#define UCMA_PRIMARY_PATH (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

/* One write() on its way through the command table */
struct ucma_call {
	struct file *file;
	struct ucma_channel *channel;
	struct ucma_endpoint *endpoint;	/* for commands that need an id */
	struct rdma_cm_id *cm_id;	/* likewise */
	void __user *response;
	size_t room;			/* at response */
	size_t reply_len;		/* of out, for the dispatcher to copy */
	void *long_reply;		/* in the place of out; the dispatcher frees it */
	bool reached_id;		/* any failure is on record as the id's */

	union {
		struct rdma_ucm_accept accept;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_create_id create;
		struct rdma_ucm_destroy_id destroy;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_init_qp_attr qp_attr;
		struct rdma_ucm_join_ip_mcast join_ip;
		struct rdma_ucm_join_mcast join;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_migrate_id migrate;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_query query;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_resolve_addr resolve;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_set_option option;
		struct rdma_ucm_write_cm_event write_event;
#ifdef HAVE_IB_SERVICE
		struct rdma_ucm_resolve_ib_service service;
#endif
	} in;

	union {
		u8 byte;
		int flag;
		u32 number;
		struct ib_path_rec_data path;
	} optval;

	union {
		u32 number;
		struct hawser_source source;
		struct ib_path_rec_data path;
		struct ib_uverbs_qp_attr qp_attr;
		struct rdma_ucm_query_addr_resp addr;
		struct rdma_ucm_query_route_resp route;
		struct {
			u32 count;
			u32 reserved;
			struct ib_path_rec_data records[UCMA_MAX_PATHS];
		} paths;
	} out;
};

/* The shortest forms of replies that have grown since ABI 4 was fixed */
#define UCMA_EVENT_MIN	offsetof(struct rdma_ucm_event_resp, reserved)
#define UCMA_ADDR_MIN	offsetof(struct rdma_ucm_query_addr_resp, ibdev_index)
#define UCMA_ROUTE_MIN	offsetof(struct rdma_ucm_query_route_resp, ibdev_index)

/* For a command that has an id, but that we refuse ourselves. */
static inline int ucma_refuse(struct ucma_call *call, int err)
{
	call->reached_id = false;
	return err;
}

/*
 * Copies out as much of a reply as the program has room for. Inline, so that
 * the compiler can check a constant length, and nothing need at run time.
 */
static __always_inline int ucma_command_reply(const struct ucma_call *call, const void *reply,
					      size_t len)
{
	/* A fault can last for ever, and device removal needs this lock. */
	if (call->endpoint)
		lockdep_assert_not_held(&call->endpoint->sem);

	if (unlikely(call->room < len))
		return copy_to_user(call->response, reply, call->room) ? -EFAULT : 0;
	return copy_to_user(call->response, reply, len) ? -EFAULT : 0;
}

/* main.c */
int ucma_max_backlog(const struct net *net);
extern struct workqueue_struct *ucma_removal_wq;

/* command.c */
ssize_t ucma_command_write(struct file *file, const char __user *buf, size_t len, loff_t *pos);

/* channel.c */
extern const struct file_operations ucma_channel_fops;
void ucma_channel_adopt(struct ucma_channel *channel, struct ucma_endpoint *endpoint);
void ucma_channel_disown(struct ucma_endpoint *endpoint);
bool ucma_channel_post(struct ucma_event *event);
void ucma_channel_discard(struct ucma_membership *membership);
int ucma_cmd_get_event(struct ucma_call *call);
int ucma_cmd_migrate(struct ucma_call *call);

/* endpoint.c */
struct ucma_endpoint *ucma_endpoint_alloc(struct ucma_quota *quota, gfp_t gfp);
void ucma_endpoint_destroy(struct ucma_endpoint *endpoint);
int ucma_endpoint_check_owner(const struct ucma_endpoint *endpoint,
			      const struct ucma_channel *channel);
struct ucma_endpoint *ucma_endpoint_get(struct ucma_channel *channel, u32 handle);
void ucma_endpoint_put(struct ucma_endpoint *endpoint);
struct ucma_endpoint *ucma_endpoint_find(struct ucma_channel *channel, u32 handle);
struct rdma_cm_id *ucma_endpoint_cm_id(struct ucma_endpoint *endpoint);
void ucma_endpoint_device_removed(struct ucma_endpoint *endpoint);
int ucma_cmd_create(struct ucma_call *call);
int ucma_cmd_destroy(struct ucma_call *call);

/* handle.c */
int ucma_handle_assign(struct ucma_endpoint *endpoint);
void ucma_handle_release(u32 handle);
struct ucma_endpoint *ucma_handle_lookup(u32 handle);
void ucma_handles_exit(void);

/* event.c */
int ucma_event_handle(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event);
int ucma_event_reply(const struct ucma_call *call, const struct ucma_event *event);
void ucma_event_free(struct ucma_event *event);
void ucma_event_drop(struct ucma_event *event);
void ucma_event_bequeath(struct ucma_event *event);
int ucma_cmd_write_event(struct ucma_call *call);

/* membership.c */
void ucma_membership_free(struct ucma_membership *membership);
int ucma_cmd_join(struct ucma_call *call);
int ucma_cmd_join_ip(struct ucma_call *call);
int ucma_cmd_leave(struct ucma_call *call);

/* option.c */
int ucma_option_fetch(struct ucma_call *call);
int ucma_cmd_set_option(struct ucma_call *call);

/* extension.c */
bool ucma_extension_level(u32 level);
int ucma_extension_fetch(struct ucma_call *call);
int ucma_extension_apply(struct ucma_call *call);

/* query.c */
void ucma_query_pack_path(struct ib_path_rec_data *record, struct sa_path_rec *path);
int ucma_cmd_query(struct ucma_call *call);
int ucma_cmd_query_route(struct ucma_call *call);
int ucma_cmd_qp_attr(struct ucma_call *call);

/* quota.c */
struct ucma_quota *ucma_quota_of(const struct cred *cred);
struct ucma_quota *ucma_quota_hold(struct ucma_quota *quota);
void ucma_quota_put(struct ucma_quota *quota);
bool ucma_quota_is_spent(const struct ucma_quota *quota, enum cma_user_limit kind);
void ucma_quota_add(struct ucma_quota *quota, enum cma_user_limit kind);
bool ucma_quota_take(struct ucma_quota *quota, enum cma_user_limit kind);
void ucma_quota_return(struct ucma_quota *quota, enum cma_user_limit kind);
int ucma_quota_refuse(struct rdma_cm_id *cm_id, enum cma_user_limit kind);

/* service.c */
int ucma_cmd_resolve_service(struct ucma_call *call);
int ucma_query_services(struct ucma_call *call);

/* setup.c */
bool ucma_address_has_size(struct __kernel_sockaddr_storage *addr, u16 size);
int ucma_cmd_bind(struct ucma_call *call);
int ucma_cmd_bind_ip(struct ucma_call *call);
int ucma_cmd_resolve(struct ucma_call *call);
int ucma_cmd_resolve_ip(struct ucma_call *call);
int ucma_cmd_resolve_route(struct ucma_call *call);
int ucma_cmd_listen(struct ucma_call *call);
int ucma_cmd_connect(struct ucma_call *call);
int ucma_cmd_accept(struct ucma_call *call);
int ucma_cmd_reject(struct ucma_call *call);
int ucma_cmd_notify(struct ucma_call *call);
int ucma_cmd_disconnect(struct ucma_call *call);

#endif
