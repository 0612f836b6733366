/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Listeners, and their listen points on each device. */
#ifndef CMA_LISTEN_H
#define CMA_LISTEN_H

#include "id.h"

void cma_listener_stop(struct cma_listener *listener);
void cma_listeners_add_device(struct cma_device *dev);
void cma_listeners_remove_device(struct cma_device *dev);

#endif /* CMA_LISTEN_H */
