/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A small client of /dev/infiniband/rdma_cm that needs neither librdmacm nor a
 * verbs provider. One function is one command; each returns 0 or -errno.
 *
 * IB and RoCE connect with any QP number that no recent connection has used.
 * iWARP needs the number of a real QP.
 */
#ifndef UCM_H
#define UCM_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include <rdma/rdma_user_cm.h>

/* The kernel's enum rdma_cm_event_type, which no user API header has. */
enum ucm_event_type {
	UCM_ADDR_RESOLVED,
	UCM_ADDR_ERROR,
	UCM_ROUTE_RESOLVED,
	UCM_ROUTE_ERROR,
	UCM_CONNECT_REQUEST,
	UCM_CONNECT_RESPONSE,
	UCM_CONNECT_ERROR,
	UCM_UNREACHABLE,
	UCM_REJECTED,
	UCM_ESTABLISHED,
	UCM_DISCONNECTED,
	UCM_DEVICE_REMOVAL,
	UCM_MULTICAST_JOIN,
	UCM_MULTICAST_ERROR,
	UCM_ADDR_CHANGE,
	UCM_TIMEWAIT_EXIT,
	UCM_EVENT_TYPES
};

enum ucm_qp_type {
	UCM_QPT_RC = 2,
	UCM_QPT_UC = 3,
	UCM_QPT_UD = 4,
	UCM_QPT_XRC_INI = 9,
	UCM_QPT_XRC_TGT = 10,
};

enum ucm_qp_state {
	UCM_QPS_RESET,
	UCM_QPS_INIT,
	UCM_QPS_RTR,
	UCM_QPS_RTS,
	UCM_QPS_SQD,
	UCM_QPS_SQE,
	UCM_QPS_ERR,
};

struct ucm_sockaddr_ib {
	unsigned short family;
	__be16 pkey;
	__be32 flowinfo;
	struct in6_addr gid;
	__be64 sid;
	__be64 sid_mask;
	__u64 scope_id;
};

union ucm_addr {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct ucm_sockaddr_ib ib;
	struct __kernel_sockaddr_storage storage;
};

/* A handle, and the file that owns it. */
struct ucm_id {
	int fd;
	__u32 handle;
};

/* Takes "192.0.2.1", "2001:db8::1" or "fe80::1%eth0"; exits on anything else. */
union ucm_addr ucm_ip(const char *text, unsigned int port);
unsigned int ucm_addr_size(const union ucm_addr *addr);
unsigned int ucm_addr_port(const union ucm_addr *addr);
const char *ucm_event_name(unsigned int event);

/* Returns a non-blocking descriptor. */
int ucm_open(void);
/* Sends any command: @in bytes of @body, announcing room for @out bytes. */
int ucm_command(int fd, __u32 cmd, const void *body, size_t in, size_t out);
/* Gives -ETIMEDOUT if no event comes; 0 ms only takes one that is waiting. */
int ucm_get_event(int fd, struct rdma_ucm_event_resp *event, int timeout_ms);

/* The kernel discards the events of an id whose @uid is 0. */
int ucm_create(int fd, __u16 ps, __u8 qp_type, __u64 uid, struct ucm_id *id);
/* Here and below, @events_reported may be NULL. */
int ucm_destroy(struct ucm_id id, __u32 *events_reported);
int ucm_migrate(struct ucm_id *id, int new_fd, __u32 *events_reported);
int ucm_set_option(struct ucm_id id, int level, int name, const void *value, size_t len);

int ucm_bind(struct ucm_id id, const union ucm_addr *addr);
int ucm_listen(struct ucm_id id, __u32 backlog);
/* @src may be NULL. */
int ucm_resolve_addr(struct ucm_id id, const union ucm_addr *src, const union ucm_addr *dst,
		     __u32 timeout_ms);
int ucm_resolve_route(struct ucm_id id, __u32 timeout_ms);

/* Both set param->valid themselves. @ece may be NULL, and so may accept's @param. */
int ucm_connect(struct ucm_id id, const struct rdma_ucm_conn_param *param,
		const struct rdma_ucm_ece *ece);
int ucm_accept(struct ucm_id id, __u64 uid, const struct rdma_ucm_conn_param *param,
	       const struct rdma_ucm_ece *ece);
int ucm_reject(struct ucm_id id, const void *data, __u8 len, __u8 reason);
int ucm_disconnect(struct ucm_id id);
int ucm_notify(struct ucm_id id, __u32 event);

int ucm_init_qp_attr(struct ucm_id id, __u32 qp_state, struct ib_uverbs_qp_attr *attr);
int ucm_query_route(struct ucm_id id, struct rdma_ucm_query_route_resp *route);
int ucm_query(struct ucm_id id, __u32 option, void *response, size_t size);

int ucm_join(struct ucm_id id, const union ucm_addr *addr, __u16 flags, __u64 uid,
	     struct ucm_id *group);
int ucm_leave(struct ucm_id group, __u32 *events_reported);

#endif
