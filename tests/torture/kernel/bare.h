/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the files of hawser_bare.ko call in each other. */
#ifndef TORTURE_BARE_H
#define TORTURE_BARE_H

#include <rdma/ib_cm.h>

#include "bare_abi.h"

/* bare_adapter.c */
int bare_adapter_play(struct ib_device *device, enum bare_fault fault);
void bare_adapter_forget(struct ib_device *device);
int bare_adapter_count(enum bare_count count);

/* bare_ballast.c */
void bare_ballast_add(struct ib_cm_id *cm_id, enum bare_ballast ballast, int amount);

#endif
