/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What cma/ tells monitor/, which passes it on if anybody is watching. */
#ifndef HAWSER_MONITOR_H
#define HAWSER_MONITOR_H

struct cma_failure;
struct cma_id;
struct net;
struct rdma_cm_event;

int monitor_init(void);
void monitor_exit(void);

/* Both may sleep. The first takes the id's state mutex. */
void monitor_event(struct cma_id *id, const struct rdma_cm_event *event);
void monitor_failure(struct net *net, const struct cma_failure *failure);

#endif /* HAWSER_MONITOR_H */
