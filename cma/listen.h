/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The end of an id's listening, in two steps. */
#ifndef CMA_LISTEN_H
#define CMA_LISTEN_H

#include "id.h"

/* Waits for the transports, so the id must not be locked. */
void cma_listen_stop(struct cma_member *member);
/* The id is locked, and its port no longer leads to it. */
void cma_listen_forget(struct cma_id *id);

#endif /* CMA_LISTEN_H */
