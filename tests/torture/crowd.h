/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef TORTURE_CROWD_H
#define TORTURE_CROWD_H

#include <stdatomic.h>

#include "../ucma/common.h"

/* Shared by all processes. */
struct tally {
	atomic_long calls, events, illegal, established, joined, migrated, removed, given_up;
};

extern struct tally *tally;
extern union ucm_addr *hosts;
extern unsigned int nr_hosts;
extern __thread unsigned int dice;

static inline unsigned int roll(unsigned int sides)
{
	return rand_r(&dice) % sides;
}

/* Starts threads that go on until the process ends. */
void rabble_start(void);

#endif
