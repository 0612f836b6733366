/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Who has which port, in each namespace and port space. */
#ifndef CMA_PORT_TABLE_H
#define CMA_PORT_TABLE_H

#include "id.h"

struct cma_listener;
struct cma_port_space;

int cma_port_tables_init(void);
void cma_port_tables_exit(void);

/*
 * All of these run under the id's state mutex, and read its addresses. Those
 * that fail record why, unless it is for want of memory.
 */
int cma_port_take(struct cma_id *id, const struct cma_port_space *space);
void cma_port_refresh(struct cma_id *id);
int cma_port_listen(struct cma_id *id, struct cma_listener **listener);
void cma_port_unlisten(struct cma_id *id);
void cma_port_release(struct cma_id *id);

#endif /* CMA_PORT_TABLE_H */
