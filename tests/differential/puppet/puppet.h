/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef PUPPET_H
#define PUPPET_H

#include <linux/kfifo.h>
#include <rdma/rdma_cm.h>

#include "abi.h"

#define PUPPET_SLOTS 8
#define PUPPET_EVENT_TYPES (RDMA_CM_EVENT_TIMEWAIT_EXIT + 1)

struct puppet_plan {
	enum puppet_reaction reaction;
	int arg;
};

/* An id and its verbs objects. Its handle is its index; a slot is used once. */
struct puppet_slot {
	struct puppet_file *file;
	struct rdma_cm_id *id;		/* whoever takes it, under file->lock, destroys it */
	u64 uid;
	struct puppet_plan plans[PUPPET_EVENT_TYPES];
	struct sockaddr_storage group;	/* joined last */
	u32 prepare_ms;			/* as in struct puppet_dial */
	int prepare_result;
	struct ib_device *device;	/* held while there are verbs objects */
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
};

struct puppet_file {
	struct mutex command_lock;	/* one command at a time */
	struct task_struct *commander;	/* its holder */
	spinlock_t lock;		/* used, events, and each slot's id */
	wait_queue_head_t readable;
	unsigned int used;
	struct puppet_slot slots[PUPPET_SLOTS];
	DECLARE_KFIFO(events, struct puppet_event, 32);
};

static inline u32 puppet_handle(const struct puppet_slot *slot)
{
	return slot - slot->file->slots;
}

struct puppet_slot *puppet_slot_new(struct puppet_file *file);
void puppet_slot_destroy_id(struct puppet_slot *slot);
int puppet_handler(struct rdma_cm_id *id, struct rdma_cm_event *event);
long puppet_run(struct puppet_file *file, u32 command, const void *body);

int puppet_option(struct puppet_slot *slot, const void *body);
int puppet_bind_toward(struct puppet_slot *slot, const void *body);
int puppet_dial(struct puppet_slot *slot, const void *body);

int puppet_qp_create(struct puppet_slot *slot, struct rdma_cm_id *id);
int puppet_qp_lend(struct puppet_slot *slot, int ifindex);
int puppet_qp_query(struct puppet_slot *slot, struct ib_uverbs_qp_attr *out);
void puppet_qp_free(struct puppet_slot *slot);

#endif
