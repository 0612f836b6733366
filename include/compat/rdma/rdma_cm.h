/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_RDMA_RDMA_CM_H
#define HAWSER_COMPAT_RDMA_RDMA_CM_H

#include <compat/probed.h>
#include_next <rdma/rdma_cm.h>

#ifndef HAVE_RESTRICT_NODE_TYPE
int rdma_restrict_node_type(struct rdma_cm_id *id, u8 node_type);
#endif

#ifndef HAVE_RDMA_RES_TO_ID
struct rdma_cm_id *rdma_res_to_id(struct rdma_restrack_entry *res);
#endif

#ifdef HAVE_IB_SERVICE
#define COMPAT_HAS_IB_SERVICE 1

static inline struct sa_service_rec *rdma_service_recs(const struct rdma_route *route)
{
	return route->service_recs;
}

static inline unsigned int rdma_num_service_recs(const struct rdma_route *route)
{
	return route->num_service_recs;
}

static inline void rdma_set_service_recs(struct rdma_route *route, struct sa_service_rec *records,
					 unsigned int count)
{
	route->service_recs = records;
	route->num_service_recs = count;
}
#else
/*
 * This kernel's ib_sa cannot ask for service records. The definitions below let
 * the code for them compile; COMPAT_HAS_IB_SERVICE keeps it from running.
 */
#define COMPAT_HAS_IB_SERVICE 0

#define RDMA_CM_EVENT_ADDRINFO_RESOLVED		16
#define RDMA_CM_EVENT_ADDRINFO_ERROR		17
#define RDMA_USER_CM_CMD_RESOLVE_IB_SERVICE	23
#define RDMA_USER_CM_QUERY_IB_SERVICE		3
#define RDMA_USER_CM_IB_SERVICE_FLAG_ID		BIT(0)
#define RDMA_USER_CM_IB_SERVICE_FLAG_NAME	BIT(1)

struct sa_service_rec {
	__be64 id;
	u8 gid[16];
	__be16 pkey;
	u8 reserved[2];
	u8 name[64];
};

struct rdma_ucm_ib_service {
	__aligned_u64 service_id;
	__u8 service_name[64];
	__u32 flags;
};

struct rdma_ucm_resolve_ib_service {
	__u32 id;
	struct rdma_ucm_ib_service ibs;
};

struct rdma_ucm_query_ib_service_resp {
	__u32 num_service_recs;
	struct sa_service_rec recs[];
};

int rdma_resolve_ib_service(struct rdma_cm_id *id, struct rdma_ucm_ib_service *wanted);

static inline int
ib_sa_service_rec_get(struct ib_sa_client *client, struct ib_device *device, u32 port,
		      struct sa_service_rec *wanted, ib_sa_comp_mask mask, unsigned long timeout_ms,
		      gfp_t gfp,
		      void (*callback)(int, struct sa_service_rec *, unsigned int, void *),
		      void *context, struct ib_sa_query **query)
{
	return -EOPNOTSUPP;
}

static inline struct sa_service_rec *rdma_service_recs(const struct rdma_route *route)
{
	return NULL;
}

static inline unsigned int rdma_num_service_recs(const struct rdma_route *route)
{
	return 0;
}

static inline void rdma_set_service_recs(struct rdma_route *route, struct sa_service_rec *records,
					 unsigned int count)
{
}

/* These came with the service records, but a current librdmacm uses them on any kernel. */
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
