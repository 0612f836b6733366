/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * /dev/infiniband/rdma_cm: the connection manager for user programs.
 *
 * Lifetimes
 * ---------
 * A channel is an open file, and lives until the file's release.
 *
 * A ucma_id stands for one rdma_cm_id. At any time exactly one party is
 * responsible for calling ucma_id_destroy() on it. For a child, which is an id
 * that came with a request, that is the request's event until the program reads
 * it. From then on, as for an id that the program created, it is a channel; and
 * finally it is whoever detached the id from the channel. The id's handle
 * resolves only while the id is attached. A reference keeps only its memory. If
 * the device is removed, the rdma_cm_id is destroyed before the ucma_id.
 *
 * A membership belongs to its id. It is freed only when no handler can name it
 * any more: after the leave, or after the rdma_cm_id is destroyed.
 *
 * An event lives until it is read, or until its id or membership ends. An unread
 * request is then requeued to another listener of the group, if there is one.
 *
 * Locks, outermost first
 * ----------------------
 * channel->mutex	Guards the channel's ids, their memberships, the counts of
 *			reported events and the lists of unread events. It is the
 *			only lock held across a user copy, which lets a command
 *			reply first and commit afterwards. Handlers and device
 *			removal never take it, so it is also the only lock held
 *			across a list walk or a blocking cgroup charge. Two of
 *			them are taken in address order.
 * id->sem		Keeps id->cm_id alive, and is held for every call on it.
 *			An iWARP connect can take minutes, so it holds the
 *			semaphore shared, as do the calls that must not wait for
 *			it: disconnect, and join, which holds channel->mutex. All
 *			other calls hold it exclusive.
 * rdma_lock_handler()	Guards the rdma_cm_id's public fields, and id->uid. A
 *			requeue takes the new listener's under the child's sem.
 * id->lock		Keeps id->channel from changing under a handler.
 * channel->lock	Guards channel->incoming.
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

struct mem_cgroup;
struct ucma_quota;

/**
 * struct ucma_channel - an open file
 * @quota: the counts of the user who opened it
 * @mutex: see the lock order above
 * @ids: the ids that are attached to it
 * @unread: the older unread events, which are also on their id's list
 * @lock: see the lock order above
 * @incoming: the newer unread events, as handlers posted them
 * @readers: tasks in GET_EVENT or poll()
 * @reclaim_wanted: a request was refused, and a reader should reclaim memory
 * @reclaim_after: the jiffies before which @reclaim_wanted is not set again
 */
struct ucma_channel {
	struct ucma_quota *quota;
	struct mutex mutex;	/* guards ids and unread */
	struct list_head ids;
	struct list_head unread;
	spinlock_t lock;	/* guards incoming */
	struct list_head incoming;
	wait_queue_head_t readers;
	bool reclaim_wanted;
	unsigned long reclaim_after;
};

/**
 * struct ucma_id - a program's rdma_cm_id
 * @ref: keeps this structure's memory
 * @handle: the number by which the program names the id
 * @uid: the program's value for the id's events; while it is 0, only requests
 *	are queued
 * @quota: the counts of the id's creator, or of its listener's; a migration does
 *	not change it
 * @overflow: a bit for each type of advisory event that is queued beyond a limit
 * @memcg: the cgroup that is charged for the id's events, and for its children
 * @sem: see the lock order above
 * @cm_id: the rdma_cm_id, or NULL once that is destroyed
 * @device_removed: set once, by the handler, on DEVICE_REMOVAL
 * @lock: see the lock order above
 * @channel: the channel that the id is attached to, or NULL
 * @channel_link: in channel->ids, while there is a @channel
 * @late_requests: while there is no @channel, the requests that have come since;
 *	under @lock
 * @memberships: the id's multicast memberships; under channel->mutex
 * @reported: how many of its events the program has read; under channel->mutex
 * @unread: its events in channel->unread; under channel->mutex
 * @removal_work: destroys @cm_id after DEVICE_REMOVAL; over by the last put
 * @rcu: frees the structure, which ucma_id_get() finds under RCU
 *
 * The unions keep the structure within kmalloc-192.
 */
struct ucma_id {
	struct kref ref;
	u32 handle;
	u64 uid;
	struct ucma_quota *quota;
	unsigned long overflow;
	struct mem_cgroup *memcg;

	struct rw_semaphore sem;
	struct rdma_cm_id *cm_id;
	bool device_removed;

	spinlock_t lock;	/* writing channel takes this and channel->mutex */
	struct ucma_channel *channel;
	union {
		struct list_head channel_link;
		struct list_head late_requests;
	};
	struct list_head memberships;
	u32 reported;
	struct list_head unread;

	union {
		struct work_struct removal_work;
		struct rcu_head rcu;
	};
};

/**
 * struct ucma_membership - an id's membership of a multicast address
 * @id: the id that joined
 * @uid: the program's value for the membership's events
 * @handle: the number by which the program names the membership
 * @reported: how many of its events the program has read; under channel->mutex
 * @id_link: in id->memberships; under channel->mutex
 * @unread: its events in channel->unread; under channel->mutex
 * @mcast_addr: the address that was joined
 */
struct ucma_membership {
	struct ucma_id *id;
	u64 uid;
	u32 handle;
	u32 reported;
	struct list_head id_link;
	struct list_head unread;
	struct sockaddr_storage mcast_addr;
};

/**
 * struct ucma_event - an event that the program has not read yet
 * @channel_link: in channel->incoming, and later in channel->unread
 * @id_link: in id->unread or id->late_requests
 * @membership_link: in membership->unread
 * @id: the id that the event counts against; for a request, the listener
 * @membership: for a multicast event, the membership; otherwise NULL
 * @child: for a request, the new id; otherwise NULL
 * @uid: the uid that the program will read
 * @handle: the handle that the program will read
 * @type: an enum rdma_cm_event_type
 * @status: the status that the program will read
 * @has_details: @details has one element, not none
 * @details: the reply, of which only param and ece are filled in
 */
struct ucma_event {
	struct list_head channel_link;
	struct list_head id_link;
	struct list_head membership_link;
	struct ucma_id *id;
	struct ucma_membership *membership;
	struct ucma_id *child;
	u64 uid;
	u32 handle;
	u32 type;
	int status;
	bool has_details;
	struct rdma_ucm_event_resp details[];
};

/* A flood of requests must not invoke the host's OOM killer, as a request may be refused. */
#define UCMA_GFP_REQUEST (GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)

/* An id has at most a primary and an alternate path. */
#define UCMA_MAX_PATHS 2
#define UCMA_PRIMARY_PATH (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

/**
 * struct ucma_call - one write() on its way through the command table
 * @file: the file that was written
 * @channel: the channel of @file
 * @id: the id that the command names, if the table says that it needs one
 * @cm_id: the rdma_cm_id of @id, while id->sem is held
 * @response: where the program wants the reply
 * @room: how many bytes there are at @response
 * @reply_len: how many bytes of @out the dispatcher is to copy to @response
 * @long_reply: a reply that is too long for @out; the dispatcher frees it
 * @command: the command's number
 * @in: the command's arguments
 * @optval: the value that SET_OPTION points to
 * @out: the reply
 */
struct ucma_call {
	struct file *file;
	struct ucma_channel *channel;
	struct ucma_id *id;
	struct rdma_cm_id *cm_id;
	void __user *response;
	size_t room;
	size_t reply_len;
	void *long_reply;
	u32 command;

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
		struct rdma_ucm_resolve_ib_service service;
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

/* command.c */
int ucma_command_fail(const struct ucma_call *call, int err);
ssize_t ucma_command_write(struct file *file, const char __user *buf, size_t len, loff_t *pos);

/*
 * Copies out as much of a reply as the program has room for, and records a fault.
 * The function is inline so that the compiler can check a constant length, which
 * spares hardened usercopy its check at run time.
 */
static __always_inline int ucma_command_reply(const struct ucma_call *call, const void *reply,
					      size_t len)
{
	unsigned long left;

	/* A page fault can last for ever, and device removal needs the id's semaphore. */
	if (call->id)
		lockdep_assert_not_held(&call->id->sem);

	if (unlikely(call->room < len))
		left = copy_to_user(call->response, reply, call->room);
	else
		left = copy_to_user(call->response, reply, len);
	return left ? ucma_command_fail(call, -EFAULT) : 0;
}

/* main.c */
int ucma_max_backlog(const struct net *net);
extern struct workqueue_struct *ucma_removal_wq;

/* channel.c */
extern const struct file_operations ucma_channel_fops;
void ucma_channel_attach(struct ucma_channel *channel, struct ucma_id *id);
void ucma_channel_detach(struct ucma_id *id);
bool ucma_channel_post(struct ucma_event *event);
void ucma_channel_ask_reclaim(struct ucma_id *listener);
void ucma_channel_discard(struct ucma_membership *membership);
int ucma_cmd_get_event(struct ucma_call *call);
int ucma_cmd_migrate(struct ucma_call *call);

/* id.c */
struct ucma_id *ucma_id_alloc_child(struct ucma_quota *quota);
void ucma_id_destroy(struct ucma_id *id);
int ucma_id_check_channel(const struct ucma_id *id, const struct ucma_channel *channel);
struct ucma_id *ucma_id_get(struct ucma_channel *channel, u32 handle);
void ucma_id_put(struct ucma_id *id);
struct ucma_id *ucma_id_find(struct ucma_channel *channel, u32 handle);
struct rdma_cm_id *ucma_id_cm_id(struct ucma_id *id);
void ucma_id_device_removed(struct ucma_id *id);
void ucma_handles_exit(void);
int ucma_cmd_create(struct ucma_call *call);
int ucma_cmd_destroy(struct ucma_call *call);

/* event.c */
int ucma_event_handle(struct rdma_cm_id *cm_id, struct rdma_cm_event *cm_event);
int ucma_event_reply(const struct ucma_call *call, const struct ucma_event *event);
void ucma_event_free(struct ucma_event *event);
void ucma_event_drop(struct ucma_event *event);
void ucma_event_requeue(struct ucma_event *event);
int ucma_cmd_write_event(struct ucma_call *call);

/* membership.c */
void ucma_membership_free(struct ucma_membership *membership);
int ucma_cmd_join(struct ucma_call *call);
int ucma_cmd_join_ip(struct ucma_call *call);
int ucma_cmd_leave(struct ucma_call *call);

/* option.c */
int ucma_option_fetch(struct ucma_call *call);
int ucma_cmd_set_option(struct ucma_call *call);

/* memcg.c */
bool ucma_memcg_is_full(struct mem_cgroup *memcg);
bool ucma_memcg_over_max(struct mem_cgroup *memcg);
int ucma_memcg_enforce_max(struct mem_cgroup *memcg);
bool ucma_memcg_make_room(void);

/* query.c */
void ucma_query_pack_path(struct ib_path_rec_data *record, struct sa_path_rec *path);
int ucma_cmd_query(struct ucma_call *call);
int ucma_cmd_query_route(struct ucma_call *call);
int ucma_cmd_qp_attr(struct ucma_call *call);

/* quota.c */
struct ucma_quota *ucma_quota_of(const struct cred *cred);
struct ucma_quota *ucma_quota_hold(struct ucma_quota *quota);
void ucma_quota_put(struct ucma_quota *quota);
bool ucma_quota_is_full(const struct ucma_quota *quota, enum cma_user_limit kind);
void ucma_quota_add(struct ucma_quota *quota, enum cma_user_limit kind);
bool ucma_quota_take(struct ucma_quota *quota, enum cma_user_limit kind);
void ucma_quota_release(struct ucma_quota *quota, enum cma_user_limit kind);
int ucma_quota_refuse(struct rdma_cm_id *cm_id, enum cma_user_limit kind);

/* setup.c */
bool ucma_address_has_size(struct __kernel_sockaddr_storage *addr, u16 size);
int ucma_cmd_bind(struct ucma_call *call);
int ucma_cmd_bind_ip(struct ucma_call *call);
int ucma_cmd_resolve(struct ucma_call *call);
int ucma_cmd_resolve_ip(struct ucma_call *call);
int ucma_cmd_resolve_route(struct ucma_call *call);
int ucma_cmd_resolve_service(struct ucma_call *call);
int ucma_cmd_listen(struct ucma_call *call);
int ucma_cmd_connect(struct ucma_call *call);
int ucma_cmd_accept(struct ucma_call *call);
int ucma_cmd_reject(struct ucma_call *call);
int ucma_cmd_notify(struct ucma_call *call);
int ucma_cmd_disconnect(struct ucma_call *call);

#endif
