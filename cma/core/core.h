/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The top layer of cma/, which alone runs a consumer's handler or ends an id. It
 * is where consumers create and destroy ids, transports report, ib_core adds and
 * removes devices, and rdma_ucm.ko and the monitor come in.
 */
#ifndef CMA_CORE_H
#define CMA_CORE_H

#include "../ops/ops.h"

/* create.c */
struct cma_id *cma_id_create(struct net *net, rdma_cm_event_handler handler, void *context,
			     enum rdma_ucm_port_space ps, enum ib_qp_type qp_type,
			     const struct cma_owner *owner, bool may_throttle);

/* destroy.c */
void cma_id_retire(struct cma_id *id);
void cma_id_teardown(struct cma_id *id);

/* deliver.c */
int cma_call_handler(struct cma_id *id, struct rdma_cm_event *event);
void cma_deliver(struct cma_id *id, struct rdma_cm_event *event);
void cma_deliver_pending(struct cma_id *id);
void cma_deliver_work(struct work_struct *work);

/* hotplug.c */
int cma_hotplug_init(void);
void cma_hotplug_exit(void);

/* links.c */
int cma_links_init(void);
void cma_links_exit(void);
void cma_links_add_device(struct cma_device *dev);
void cma_links_remove_device(struct cma_device *dev);
void cma_links_work(struct cma_id *id);
void cma_links_describe(struct cma_id_info *info, struct cma_id *id);

#endif /* CMA_CORE_H */
