/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef TORTURE_ACTOR_H
#define TORTURE_ACTOR_H

#include <linux/workqueue.h>

#include "abi.h"

struct actor_tally {
	atomic_t live;
	atomic_t patient;	/* of those */
	atomic_t events;
	atomic_t awaited;	/* outcomes that came while an actor was waiting for one */
	atomic_t infiniband;	/* these three count connections */
	atomic_t roce;
	atomic_t iwarp;
};

extern struct actor_tally actor_tally;
extern struct workqueue_struct *actor_queue;

/* A @calm actor leaves nothing to chance, and sets up without its own work. */
int actor_start(const struct torture_job *job, bool serve, bool calm);

#endif
