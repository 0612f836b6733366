/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Who holds which port, and who listens there. This layer never moves an id's state.
 *
 * A listener is what requests find: an address, with a listen point on each
 * device that serves it. Each listening id is a member of one listener. Only in
 * a group (HAWSER_OPT_REUSEPORT) does a listener have more than one member.
 */
#ifndef CMA_PORTS_H
#define CMA_PORTS_H

#include <linux/memcontrol.h>

#include "../device/device.h"

struct cma_listener {
	struct cma_endpoint model;	/* each listen point starts as a copy; has no lower id */
	struct kref ref;
	struct mem_cgroup *memcg;	/* pays for a program's listen points; else NULL */
	int backlog;			/* passed to the transport's listen */

	/* A copy, as the points stay in restrack after a handler has let its module go. */
	struct cma_owner owner;
	char module[MODULE_NAME_LEN];

	struct mutex lock;		/* guards these: */
	unsigned int nr_open;		/* members that need the points, and pin the namespace */
	struct list_head points;
	u32 wildcard_index;		/* in the table of wildcards; 0 unless it follows devices */
	bool moving;			/* cma_listener_follow() is at work */
	bool had_place;			/* so its next place counts as a move */

	spinlock_t members_lock;	/* guards these, and the backlog of each member: */
	bool opening;			/* a wildcard has points on only some devices so far */
	struct cma_place place;		/* of its one point, if it follows an IP address */
	struct list_head with_room;	/* members, in the order of their turns */
	struct list_head full;		/* the other members */

	bool moved;			/* it has a new place, and that is yet to be recorded */
};

/* It outlives its id's listening for as long as requests count against it. */
struct cma_member {
	struct kref ref;
	struct cma_id *id;		/* the member holds a reference to it */
	struct cma_listener *listener;	/* likewise */
	struct mem_cgroup *memcg;	/* pays for a program's requests; else NULL */
	bool open;			/* it counts in nr_open; under listener->lock */

	/* Under listener->members_lock */
	struct list_head node;		/* in with_room or full, while it takes requests */
	bool is_full;
	u32 limit;
	bool until_answered;		/* @limit applies to @pending, not to @unread */
	u32 unread;			/* requests whose event the program has not read */
	u32 pending;			/* requests that are unread or unanswered */
};

static inline struct cma_listener *cma_listener_of(struct cma_endpoint *model)
{
	return container_of(model, struct cma_listener, model);
}

static inline struct cma_listener *cma_listener_hold(struct cma_listener *listener)
{
	kref_get(&listener->ref);
	return listener;
}

/* The listener of a locked id, if that listens on one IP address, which it then follows. */
static inline struct cma_listener *cma_follower_of(struct cma_id *id)
{
	if (id->state != CMA_LISTENING || !cma_has_own_address(&id->ep))
		return NULL;
	return id->member->listener;
}

/* The cgroup that pays for the requests of @id, which starts to listen. It has a reference. */
static inline struct mem_cgroup *cma_listener_payer(const struct cma_id *id)
{
	return id->owner.task ? get_mem_cgroup_from_mm(current->mm) : NULL;
}

/* listener.c */
struct cma_listener *cma_listener_create(struct cma_id *id, int backlog);
int cma_listener_open_points(struct cma_listener *listener, struct cma_id *id);
void cma_listener_close_points(struct cma_listener *listener);
bool cma_listener_examine(struct cma_listener *listener, struct cma_place *place,
			  struct cma_fault *fault);
bool cma_listener_follow(struct cma_listener *listener, struct cma_id *id);
void cma_listeners_add_device(struct cma_device *dev);
void cma_listeners_remove_device(struct cma_device *dev);

/* member.c */
struct cma_member *cma_member_create(struct cma_id *id, int backlog);
void cma_member_put(struct cma_member *member);
int cma_member_open(struct cma_member *member);
void cma_member_leave(struct cma_member *member);
void cma_member_close(struct cma_member *member);

void cma_backlog_set(struct cma_member *member, u32 limit, bool until_answered);
u32 cma_backlog_limit(struct cma_member *member);
u32 cma_backlog_used(struct cma_member *member);
struct cma_member *cma_backlog_admit(struct cma_listener *listener,
				     const struct cma_request *request);
void cma_backlog_cancel(struct cma_member *member);
void cma_backlog_assign(struct cma_id *id, struct cma_member *member);
void cma_backlog_settle(struct cma_id *id, bool read, bool answered);

/* table.c */
int cma_port_tables_init(void);
void cma_port_tables_exit(void);
int cma_port_take(struct cma_id *id, const struct cma_port_space *space, struct cma_cause *cause);
bool cma_port_exchange(struct cma_id *id, u16 number);
void cma_port_refresh(struct cma_id *id);
int cma_port_listen(struct cma_id *id, struct cma_cause *cause);
void cma_port_unlisten(struct cma_id *id);
void cma_port_release(struct cma_id *id);

#endif /* CMA_PORTS_H */
