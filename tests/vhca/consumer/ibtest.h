/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A kernel consumer that a shell script drives. A line written to the debugfs
 * file "ibtest" is one command, "NAME SLOT ARGUMENT..."; reading the file gives
 * its reply, which is text, 0 or a negative errno.
 */
#ifndef IBTEST_H
#define IBTEST_H

#include <linux/kfifo.h>
#include <linux/seq_buf.h>
#include <rdma/rdma_cm.h>

#define IBTEST_SLOTS	16
#define IBTEST_WORDS	3

struct ibtest_event {
	struct rdma_cm_event cm;
	u8 data[U8_MAX];
	u8 len;
};

/* An id, and what hangs on it. A listener's request goes to the next slot. */
struct ibtest_slot {
	struct rdma_cm_id *id;
	DECLARE_KFIFO(events, struct ibtest_event, 4);
	struct ibtest_event last;	/* taken from events */

	struct ib_pd *pd;
	struct ib_cq *send_cq;
	struct ib_cq *recv_cq;
	u8 *buffer;
	union ib_gid mgid;
	u16 mlid;			/* 0 unless attached */
};

struct ibtest_call {
	struct ibtest_slot *slot;
	const char *word[IBTEST_WORDS];	/* "" if left out */
	u32 number[IBTEST_WORDS];	/* 0 if the word is none */
	struct seq_buf *reply;
};

struct ibtest_command {
	const char *name;
	int (*run)(struct ibtest_call *call);
	enum { NEEDS_NOTHING, NEEDS_ID, NEEDS_QP } needs;
};

extern struct ibtest_slot ibtest_slots[IBTEST_SLOTS];
extern const struct ibtest_command ibtest_data_commands[];
extern const struct ibtest_command ibtest_manager_commands[];

void ibtest_destroy(struct ibtest_slot *slot);
void ibtest_destroy_qp(struct ibtest_slot *slot);

#endif
