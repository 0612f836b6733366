/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What rdma_cm.ko offers rdma_ucm.ko alone. Unlike a kernel id's, the handler of
 * a user id may run inside rdma_resolve_addr() and rdma_resolve_route().
 */
#ifndef HAWSER_USER_H
#define HAWSER_USER_H

#include <rdma/rdma_cm_hawser.h>

/* The program has read the CONNECT_REQUEST that brought @request. */
void cma_user_request_read(struct rdma_cm_id *request);

/*
 * Gives an unread @request, whose listener is destroyed, to another of its
 * group. Unless there is none, @inherit runs as if it were that one's handler.
 */
bool cma_user_request_pass(struct rdma_cm_id *request,
			   void (*inherit)(struct rdma_cm_id *heir, void *context),
			   void *context);

/* Completes @source, of which only the destination is set. */
int cma_user_find_source(struct rdma_cm_id *id, struct hawser_source *source);

/* Records that a command needed a device, and @id has none. Returns -EINVAL. */
int cma_user_lacks_device(struct rdma_cm_id *id);

/* Records that a command of the current task never got as far as an id. */
void cma_user_command_failed(u32 command, int err);

#endif /* HAWSER_USER_H */
