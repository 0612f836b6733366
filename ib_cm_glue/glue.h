/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The parts of the InfiniBand and RoCE transports, as they see each other. */
#ifndef IB_GLUE_H
#define IB_GLUE_H

#include <linux/rhashtable-types.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>

#include <hawser/transport.h>

/* On the wire a timeout is 4.096 us shifted left; this many shifts make 1 ms. */
#define GLUE_ORDER_OF_MS 8

extern struct ib_sa_client glue_sa_client;

/* What the glue keeps for an id, in the endpoint's private area. */
struct ib_glue_id {
	struct sa_query *route_query;
	struct timer_list watchdog;
	struct {
		struct rhash_head node;
		__be32 comm_id;
		u32 proof;
	} postmark;
	u32 psn;
	u32 qkey;
	atomic_t notifying;
	u32 extension_ms;
	u8 most_tries;
	bool dreq_timed;
	bool postmarked;
};

static_assert(sizeof(struct ib_glue_id) <= CMA_TRANSPORT_PRIVATE_SIZE);

static inline struct ib_glue_id *ib_glue_id(struct cma_endpoint *ep)
{
	return (struct ib_glue_id *)ep->priv;
}

static inline struct cma_endpoint *ib_glue_endpoint(struct ib_glue_id *glue)
{
	return container_of((void *)glue, struct cma_endpoint, priv);
}

static inline bool glue_is_datagram(const struct cma_endpoint *ep)
{
	return ep->id.qp_type == IB_QPT_UD;
}

/* ib_cm passes any value on to the QP, and rxe then sends a message as one packet. */
static inline bool glue_path_has_mtu(const struct sa_path_rec *path)
{
	return opa_mtu_enum_to_int(path->mtu) > 0;
}

/* connection.c */
int glue_connect(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		 const struct rdma_ucm_ece *ece, struct cma_cause *cause);
void glue_adopt(struct cma_endpoint *ep);
int glue_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		const struct rdma_ucm_ece *ece, struct cma_cause *cause);
int glue_confirm(struct cma_endpoint *ep, struct cma_cause *cause);
int glue_reject(struct cma_endpoint *ep, const void *data, u8 len, u8 reason);
int glue_disconnect(struct cma_endpoint *ep, struct cma_cause *cause);
int glue_sever(struct cma_endpoint *ep);
int glue_notify(struct cma_endpoint *ep, enum ib_event_type event);
void glue_notify_done(struct cma_endpoint *ep);
void glue_close(struct cma_endpoint *ep, void *lower);
int glue_init_qp_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr, int *mask);

/* events.c */
int glue_event(struct ib_cm_id *cm_id, const struct ib_cm_event *event);
void glue_ask_for_time(struct ib_cm_id *cm_id);
enum hawser_reason glue_explain(enum rdma_cm_event_type type, int status);

/* watchdog.c */
void glue_watchdog_init(struct cma_endpoint *ep);
void glue_watchdog_start(struct cma_endpoint *ep);
bool glue_watchdog_follow_dreq(struct cma_endpoint *ep);
void glue_watchdog_extend(struct cma_endpoint *ep, u8 service_timeout);
bool glue_watchdog_poll(struct cma_endpoint *ep, struct rdma_cm_event *event);

/* request.c */
int glue_listen(struct cma_endpoint *point, int backlog, struct mem_cgroup *memcg,
		struct cma_cause *cause);

/* postmark.c */
int glue_postmarks_init(void);
void glue_postmarks_exit(void);
int glue_postmark_add(struct cma_endpoint *ep, __be32 comm_id);
void glue_postmark_del(struct cma_endpoint *ep);
struct net *glue_postmark_sender(const struct cma_request *request, __be32 comm_id, u32 psn);

/* options.c */
void glue_tune_path(struct cma_endpoint *ep);
void glue_note_wire_port(struct cma_endpoint *ep);
int glue_read_option(struct cma_endpoint *ep, enum hawser_option option, u32 *value);

/* datagram.c */
int glue_qkey_default(struct cma_endpoint *ep, u32 *qkey);
int glue_qkey_use(struct cma_endpoint *ep, u32 qkey);
int glue_sidr_request(struct cma_endpoint *ep, struct ib_cm_id *cm_id,
		      const struct rdma_conn_param *param);
int glue_sidr_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		     const struct rdma_ucm_ece *ece);
int glue_sidr_reject(struct cma_endpoint *ep, const void *data, u8 len);
void glue_sidr_reply(struct cma_endpoint *ep, const struct ib_cm_event *event);

/* ib_path.c */
int glue_ib_resolve_route(struct cma_endpoint *ep, unsigned long timeout_ms);
int glue_ib_finish_route(struct cma_endpoint *ep);
bool glue_path_starts_on(struct ib_device *device, struct sa_path_rec *path);
int glue_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path);

/* ib_service.c */
int glue_ib_find_service(struct cma_endpoint *ep, const struct rdma_ucm_ib_service *wanted);
int glue_ib_finish_service(struct cma_endpoint *ep, struct sa_service_rec **records);

/* sa_query.c */
void glue_ib_cancel_route(struct cma_endpoint *ep);

/* roce_path.c */
int glue_roce_resolve_route(struct cma_endpoint *ep, unsigned long timeout_ms);
void glue_roce_gid(struct cma_endpoint *ep, union saddr *addr, union ib_gid *gid);
int glue_roce_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path);

/* ib_group.c */
int glue_ib_join(struct cma_endpoint *ep, struct cma_mcast *group);
int glue_ib_describe_group(struct cma_endpoint *ep, struct cma_mcast *group,
			   struct rdma_ud_param *ud);
void glue_ib_leave(struct cma_endpoint *ep, struct cma_mcast *group);

/* roce_group.c */
int glue_roce_join(struct cma_endpoint *ep, struct cma_mcast *group);
int glue_roce_describe_group(struct cma_endpoint *ep, struct cma_mcast *group,
			     struct rdma_ud_param *ud);
void glue_roce_leave(struct cma_endpoint *ep, struct cma_mcast *group);

#endif /* IB_GLUE_H */
