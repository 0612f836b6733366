/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Reasons, the journal, counters and tracepoints. This layer reads an id, and
 * writes only the few fields that are its own.
 *
 * The code that detects a failure fills in a struct cma_cause, which its callers
 * pass down as netlink does extack. ops/ or core/ records it, once, and before
 * undoing anything, while the id still has its addresses.
 * Recording may sleep.
 */
#ifndef CMA_DIAG_H
#define CMA_DIAG_H

#include <hawser/monitor.h>

#include "../id/id.h"

/* record.c */
void cma_name_interface(char name[IFNAMSIZ], struct net *net, int ifindex);
void cma_owner_info_init(struct cma_owner_info *info, const struct cma_owner *owner);
void cma_failure_init(struct cma_failure *failure, struct net *net, const struct cma_cause *cause);

extern const struct cma_observer *cma_observer;

/* Who wants the events of a namespace, or NULL. */
static inline const struct cma_observer *cma_observer_of(struct net *net)
{
	const struct cma_observer *observer = READ_ONCE(cma_observer);

	return observer && observer->is_watching(net) ? observer : NULL;
}

void cma_log_connection(struct net *net, const struct cma_cause *cause);

__cold void cma_record(struct net *net, struct cma_id *id, const struct cma_cause *cause);
__cold int cma_fail(struct cma_id *id, struct cma_cause *cause);
__cold int cma_fail_secondary(struct cma_id *id, u16 mark, struct cma_cause *cause);
__cold void cma_fail_device(struct cma_id *id, struct cma_cause *cause);
__cold int cma_refuse_for(struct cma_id *listener, const struct cma_request *request,
			  struct cma_cause *cause);

/* The mark of an id's creation, for cma_fail_secondary(). */
#define CMA_MARK_CREATION 0

/* Marks the present moment among an id's failures, for cma_fail_secondary(). */
static inline u16 cma_failure_mark(const struct cma_id *id)
{
	return READ_ONCE(id->nr_failures);
}

/* explain.c */
__cold int cma_wrong_state(struct cma_id *id, const char *call);
__cold int cma_bad_argument(struct cma_id *id, int err, const char *call);
__cold int cma_fail_call(struct cma_id *id, const char *call, int err, struct cma_cause *cause);
__cold int cma_fail_errno(struct cma_id *id, const char *call, int err);
__cold void cma_explain_event(struct cma_id *id, const struct rdma_cm_event *event, u32 tries,
			      struct cma_cause *cause);
__cold void cma_fail_unanswered(struct cma_id *id);
enum hawser_reason cma_reason_of_errno(const struct cma_transport *transport, int err);

/* The IP stack says ENOBUFS when it cannot allocate a route, and ENFILE for a socket. */
static inline bool cma_errno_is_no_memory(int err)
{
	return err == -ENOMEM || err == -ENOBUFS || err == -ENFILE;
}

/* journal.c */
int cma_journals_init(void);
void cma_journals_exit(void);
void cma_journal_add(struct net *net, const struct cma_failure *failure);

/* stats.c */
int cma_stats_init(void);
void cma_stats_exit(void);
void cma_stats_birth(struct cma_id *id);
void cma_stats_move(struct cma_id *id, enum cma_state to);
void cma_stats_death(struct cma_id *id);
u64 cma_stats_age_ms(const struct cma_id *id);

#endif /* CMA_DIAG_H */
