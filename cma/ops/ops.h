/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The calls that a consumer makes on an id. This layer moves an id's state and
 * posts its events, but never runs a handler.
 *
 * A *_build_event() function turns a pending event into what the handler will
 * get. It runs under both of the id's mutexes, applies the event to the id, and
 * returns false if there is nothing to deliver after all.
 */
#ifndef CMA_OPS_H
#define CMA_OPS_H

#include "../ports/ports.h"

/* snapshot.c */
void cma_id_info_init(struct cma_id_info *info, struct cma_id *id);
void cma_observe(const struct cma_observer *observer, struct cma_id *id,
		 const struct rdma_cm_event *event);

/* state.c */
void cma_id_move(struct cma_id *id, enum cma_state state);
bool cma_gets_advisory_events(const struct cma_id *id);
bool cma_quirk_xprtrdma_context_freed(const struct cma_id *id);
bool cma_quirk_svcrdma_qp_freed(const struct cma_id *id);
bool cma_quirk_svcrdma_shares_context(const struct cma_id *id);
bool cma_quirk_listener_needs_no_device(struct cma_id *id);

/* bind.c */
__cold int cma_source_fail(struct cma_source *source, struct cma_id *id, const char *call,
			   struct cma_cause *cause);
int cma_source_toward(struct cma_id *id, const struct sockaddr *dst, const char *call,
		      struct cma_source *source);
int cma_bind(struct cma_id *id, const union saddr *src, const union saddr *dst, const char *call);
void cma_unbind(struct cma_id *id);
void cma_listen_forget(struct cma_id *id);

/* resolve.c */
int cma_resolve_addr(struct cma_id *id, const struct sockaddr *src_addr,
		     const struct sockaddr *dst_addr, unsigned long timeout_ms, const char *call);
bool cma_addr_build_event(struct cma_id *id, struct rdma_cm_event *event);
bool cma_service_build_event(struct cma_id *id, struct rdma_cm_event *event);
void cma_addr_cancel(struct cma_id *id);

/* route.c */
int cma_resolve_route(struct cma_id *id, unsigned long timeout_ms);
bool cma_route_build_event(struct cma_id *id, struct rdma_cm_event *event);
bool cma_next_hop_build_event(struct cma_id *id, struct rdma_cm_event *event);
bool cma_failover_build_event(struct cma_id *id, struct rdma_cm_event *event);
void cma_route_cancel(struct cma_id *id);

/* connect.c */
bool cma_connect_apply(struct cma_id *id, struct rdma_cm_event *event);
bool cma_end_build_event(struct cma_id *id, struct rdma_cm_event *event);
bool cma_poll_build_event(struct cma_id *id, struct rdma_cm_event *event);
bool cma_connect_kill(struct cma_id *id, const struct cma_owner *killer);

/* qp.c */
u32 cma_qp_peer_number(struct cma_id *id);
struct ib_qp *cma_qp_get(struct cma_id *id);
const char *cma_qp_put_naming_state(struct ib_qp *qp, u32 peer_qpn);
void cma_qp_check_at_end(struct cma_id *id);

/* dial.c */

/* A hawser_connect() that is under way. */
struct cma_dial {
	struct cma_id *id;
	hawser_prepare_fn prepare;
	unsigned int timeout_ms;
	unsigned long deadline;		/* in jiffies */
	struct timer_list timer;	/* starts once the resolver, which has its own, is done */
};

bool cma_dial_step(struct cma_id *id, struct rdma_cm_event *event);
bool cma_deadline_build_event(struct cma_id *id, struct rdma_cm_event *event);
void cma_dial_end(struct cma_id *id);

/* multicast.c */
bool cma_mcast_build_event(struct cma_id *id, struct rdma_cm_event *event);
void cma_mcast_leave_all(struct cma_id *id);

/* options.c */
int cma_sysctl_init(void);
void cma_sysctl_exit(void);
int cma_option_read(struct cma_id *id, enum hawser_option option, u32 *value);
void cma_options_fix_timeouts(struct cma_id *id);
void cma_options_inherit(struct cma_id *id, const struct cma_id *listener,
			 const struct cma_request *request);
bool cma_option_from_rule(struct cma_id *id, enum hawser_setting setting, u32 value, bool forced);
unsigned long cma_options_ruled_patience_ms(struct cma_id *id,
					    const struct policy_outcome *outcome);

/* rules.c */
int cma_rules_before_resolve(struct cma_id *id, const union saddr *dst, unsigned long *timeout_ms);
int cma_rules_after_resolve(struct cma_id *id);
int cma_rules_screen(struct cma_listener *listener, struct cma_request *request,
		     struct policy_memo *memo);
int cma_rules_screen_as(struct cma_id *id, struct net *net, const struct cma_owner *owner);
int cma_rules_admit(struct cma_id *id);
int cma_rules_listen(struct cma_id *id);
void cma_rules_uncount(struct cma_id *id);
void cma_rules_end(struct cma_id *id);
void cma_rules_foresee(struct cma_source *source, const struct cma_owner *owner,
		       struct policy_outcome *outcome);

/* Makes the next question search the rules afresh, as the id's addresses may have changed. */
static inline void cma_rules_forget(struct cma_id *id)
{
	id->rules_memo.table = 0;
}

#endif /* CMA_OPS_H */
