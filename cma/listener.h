/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A listener is what requests find: an address with its listen points. Each
 * listening id is a member of one. Only in a group is there more than one.
 */
#ifndef CMA_LISTENER_H
#define CMA_LISTENER_H

#include <linux/memcontrol.h>
#include <linux/module.h>

#include "device.h"

struct cma_listener {
	struct cma_endpoint model;	/* of its points; has no lower id */
	struct kref ref;
	struct mem_cgroup *memcg;
	int backlog;			/* for a transport that wants one */

	/* Points stay listed after a handler has ended the id and let its module go. */
	struct cma_owner owner;
	char module[MODULE_NAME_LEN];

	struct mutex lock;		/* guards these: */
	unsigned int nr_open;		/* members that need the points, and pin the namespace */
	struct list_head points;
	u32 wildcard_index;		/* 0 unless it follows devices */

	spinlock_t members_lock;	/* guards the list, and admission */
	struct list_head members;	/* whose turn is next comes first */
};

/* Outlives its id's listening for as long as requests count against it. */
struct cma_member {
	struct kref ref;
	struct cma_id *id;		/* both with a reference */
	struct cma_listener *listener;
	struct mem_cgroup *memcg;	/* pays for its requests, if it is a program's */
	struct list_head node;		/* in listener->members */
	bool open;			/* under listener->lock */

	/* The backlog. Written under listener->members_lock, but for decrements. */
	u32 limit;
	bool until_answered;		/* it limits @pending, not @unread */
	atomic_t unread;
	atomic_t pending;		/* unread or unanswered */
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

/* Who is to pay for the requests of @id, which starts to listen. Has a reference. */
static inline struct mem_cgroup *cma_listener_payer(const struct cma_id *id)
{
	return id->owner.task ? get_mem_cgroup_from_mm(current->mm) : NULL;
}

struct cma_listener *cma_listener_create(struct cma_id *id, int backlog);
int cma_listener_open(struct cma_listener *listener, struct cma_id *id);
void cma_listener_close(struct cma_listener *listener);
void cma_listeners_add_device(struct cma_device *dev);
void cma_listeners_remove_device(struct cma_device *dev);

#endif /* CMA_LISTENER_H */
