/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_RDMA_RDMA_CM_H
#define HAWSER_COMPAT_RDMA_RDMA_CM_H

#include <compat/probed.h>
#include_next <rdma/rdma_cm.h>

#ifndef HAVE_RESTRICT_NODE_TYPE
int rdma_restrict_node_type(struct rdma_cm_id *id, u8 node_type);
#endif

/* A current librdmacm writes events to itself, on any kernel. */
#ifndef HAVE_IB_SERVICE
struct rdma_ucm_ib_service;
struct sa_service_rec;

#define RDMA_CM_EVENT_USER		18
#define RDMA_CM_EVENT_INTERNAL		19

#define RDMA_USER_CM_CMD_WRITE_CM_EVENT	24

struct rdma_ucm_write_cm_event {
	__u32 id;
	__u32 reserved;
	__u32 event;
	__u32 status;
	union {
		struct rdma_ucm_conn_param conn;
		struct rdma_ucm_ud_param ud;
		__u64 arg;
	} param;
};
#endif

#endif /* HAWSER_COMPAT_RDMA_RDMA_CM_H */
