/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The InfiniBand and RoCE transports, which both run on ib_cm. Other folders
 * reach them only through the operations of struct cma_transport. A file here
 * calls only the files that are listed before it below.
 */
#ifndef IB_GLUE_H
#define IB_GLUE_H

#include <linux/refcount.h>
#include <linux/rhashtable-types.h>
#include <linux/timer.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>

#include <hawser/ib_cm.h>
#include <hawser/transport.h>

/* On the wire, a timeout of N stands for 4.096 us << N. This N is about 1 ms. */
#define IB_GLUE_ORDER_OF_MS 8

/**
 * struct ib_glue_id - the glue's state for one id, in its endpoint's private area
 * @sa_query: the path or service query that is under way, or NULL
 * @watchdog: expires if ib_cm has failed to time out the message last sent
 * @local: the id's entry in the table of local requests
 * @local.node: in that table, which is read under RCU
 * @local.comm_id: the key; the communication ID of the id's request
 * @local.digest: a hash of the addresses and PSN that the request carries
 * @handlers: one for each running ib_cm callback, and one until the id is closed
 * @psn: the first packet sequence number that the id's QP expects
 * @qkey: 0 until the id first uses a Q_Key; set once, with cmpxchg()
 * @mra_timeout_ms: the time that the peer's MRA asked for, until the watchdog
 *	has allowed for it; written without a lock
 * @max_tries: how often ib_cm sends one message before it gives up
 * @dreq_timed: the watchdog has been started for a DREQ
 * @in_local_table: @local is in the table
 * @notified: ib_cm_notify() has succeeded; written without the state mutex
 * @rep_cancelled: ib_cm has acted on that notification; likewise
 * @disconnect_deferred: a disconnect is waiting for ib_cm to act on it
 *
 * The id's state mutex guards every field that names no other rule. A listen
 * point uses none of them.
 */
struct ib_glue_id {
	struct ib_glue_sa_query *sa_query;
	struct timer_list watchdog;
	struct {
		struct rhash_head node;
		__be32 comm_id;
		u32 digest;
	} local;
	refcount_t handlers;
	u32 psn;
	u32 qkey;
	u32 mra_timeout_ms;
	u8 max_tries;
	bool dreq_timed;
	bool in_local_table;
	bool notified;
	bool rep_cancelled;
	bool disconnect_deferred;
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

static inline bool ib_glue_is_datagram(const struct cma_endpoint *ep)
{
	return ep->id.qp_type == IB_QPT_UD;
}

/* The extensions of Hawser's ib_cm, or NULL if rdma_cm runs on another; set at load. */
extern const struct hawser_ib_cm *ib_glue_own_cm;

/* path.c */
bool ib_glue_path_has_mtu(const struct sa_path_rec *path);
bool ib_glue_path_starts_on(struct ib_device *device, struct sa_path_rec *path);
int ib_glue_ib_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path);
int ib_glue_roce_complete_path(struct cma_endpoint *ep, struct sa_path_rec *path);
int ib_glue_roce_resolve_route(struct cma_endpoint *ep, unsigned long timeout_ms);
void ib_glue_roce_read_gids(struct cma_endpoint *ep, union ib_gid *sgid, union ib_gid *dgid);

/* sa.c */
extern struct ib_sa_client ib_glue_sa_client;

int ib_glue_ib_resolve_route(struct cma_endpoint *ep, unsigned long timeout_ms);
int ib_glue_ib_finish_route(struct cma_endpoint *ep);
int ib_glue_ib_find_service(struct cma_endpoint *ep, const struct rdma_ucm_ib_service *wanted);
int ib_glue_ib_finish_service(struct cma_endpoint *ep, struct sa_service_rec **records);
void ib_glue_ib_end_query(struct cma_endpoint *ep);

/* liveness.c */
int ib_glue_liveness_init(void);
void ib_glue_liveness_exit(void);
int ib_glue_keepalive_read(struct cma_endpoint *ep, enum hawser_option option, u32 *value);
int ib_glue_keepalive_start(struct cma_endpoint *ep);
int ib_glue_ping(struct cma_endpoint *ep, u32 timeout_ms, u64 *rtt_ns);

/* options.c */
void ib_glue_tune_path(struct cma_endpoint *ep);
void ib_glue_note_wire_port(struct cma_endpoint *ep);
int ib_glue_read_option(struct cma_endpoint *ep, enum hawser_option option, u32 *value);

/* datagram.c */
int ib_glue_qkey_default(struct cma_endpoint *ep, u32 *qkey);
int ib_glue_qkey_use(struct cma_endpoint *ep, u32 qkey);
int ib_glue_sidr_request(struct cma_endpoint *ep, struct ib_cm_id *cm_id,
			 const struct rdma_conn_param *param);
int ib_glue_sidr_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
			const struct rdma_ucm_ece *ece);
int ib_glue_sidr_reject(struct cma_endpoint *ep, const void *data, u8 len);
void ib_glue_sidr_report_reply(struct cma_endpoint *ep, const struct ib_cm_event *event);

/* mcast.c */
int ib_glue_ib_join(struct cma_endpoint *ep, struct cma_mcast *mcast);
int ib_glue_ib_describe_mcast(struct cma_endpoint *ep, struct cma_mcast *mcast,
			      struct rdma_ud_param *ud);
void ib_glue_ib_leave(struct cma_endpoint *ep, struct cma_mcast *mcast);
int ib_glue_roce_join(struct cma_endpoint *ep, struct cma_mcast *mcast);
int ib_glue_roce_describe_mcast(struct cma_endpoint *ep, struct cma_mcast *mcast,
				struct rdma_ud_param *ud);
void ib_glue_roce_leave(struct cma_endpoint *ep, struct cma_mcast *mcast);

/* request.c */
int ib_glue_local_requests_init(void);
void ib_glue_local_requests_exit(void);
int ib_glue_local_request_add(struct cma_endpoint *ep, __be32 comm_id);
void ib_glue_local_request_del(struct cma_endpoint *ep);
void ib_glue_record_unheard(const struct hawser_unheard *unheard);
int ib_glue_listen(struct cma_endpoint *point, int backlog, struct mem_cgroup *memcg,
		   struct cma_cause *cause);

/* workarounds.c */
int ib_glue_workarounds_init(void);
void ib_glue_workarounds_exit(void);
void ib_glue_cm_id_attach(struct cma_endpoint *ep, struct ib_cm_id *cm_id, u8 max_tries);
void ib_glue_cm_id_destroy(struct cma_endpoint *ep, struct ib_cm_id *cm_id);
struct cma_endpoint *ib_glue_handler_enter(struct ib_cm_id *cm_id,
					   const struct ib_cm_event *event);
void ib_glue_handler_exit(struct cma_endpoint *ep, const struct ib_cm_event *event);
void ib_glue_watchdog_start(struct cma_endpoint *ep);
bool ib_glue_watchdog_follow_dreq(struct cma_endpoint *ep);
bool ib_glue_watchdog_check(struct cma_endpoint *ep, struct rdma_cm_event *event);
int ib_glue_notify(struct cma_endpoint *ep, enum ib_event_type event);
bool ib_glue_notify_is_pending(struct cma_endpoint *ep, const struct ib_cm_id *cm_id);

/* connection.c */
int ib_glue_connect(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		    const struct rdma_ucm_ece *ece, struct cma_cause *cause);
void ib_glue_adopt(struct cma_endpoint *ep);
int ib_glue_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		   const struct rdma_ucm_ece *ece, struct cma_cause *cause);
int ib_glue_confirm(struct cma_endpoint *ep, struct cma_cause *cause);
int ib_glue_reject(struct cma_endpoint *ep, const void *data, u8 len, u8 reason);
int ib_glue_disconnect(struct cma_endpoint *ep, struct cma_cause *cause);
int ib_glue_send_dreq(struct cma_endpoint *ep);
bool ib_glue_poll_event(struct cma_endpoint *ep, struct rdma_cm_event *event);
void ib_glue_close(struct cma_endpoint *ep, void *lower);
int ib_glue_init_qp_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr, int *mask);
enum hawser_reason ib_glue_explain(enum rdma_cm_event_type type, int status);

#endif /* IB_GLUE_H */
