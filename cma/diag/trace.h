/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM hawser

#if !defined(CMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CMA_TRACE_H

#include <linux/tracepoint.h>

#include "diag.h"

/* Every address is printed as IPv6: a GID as it is, and IPv4 in its mapped form. */
#define CMA_TRACE_ID_FIELDS				\
	__field(u64, cookie)				\
	__field_struct(struct in6_addr, src)		\
	__field_struct(struct in6_addr, dst)		\
	__field(u16, sport)				\
	__field(u16, dport)				\
	__field(u32, qpn)				\
	__field(u16, wire_port)

/* A refused request has addresses, but no id. */
#define CMA_TRACE_ID_ASSIGN(whose, local, peer) do {			\
	const union saddr *__local = (local), *__peer = (peer);		\
	const struct cma_id *__id = (whose);				\
									\
	__entry->cookie = __id ? __id->entry.cookie : 0;		\
	__entry->src = saddr_host(__local);				\
	__entry->dst = saddr_host(__peer);				\
	__entry->sport = saddr_port(__local);				\
	__entry->dport = saddr_port(__peer);				\
	__entry->qpn = __id ? READ_ONCE(__id->ep.restrack.qpn) : 0;	\
	__entry->wire_port = __id ? READ_ONCE(__id->ep.wire_port) : 0;	\
} while (0)

#define CMA_TRACE_ID_FORMAT "id=%llu src=[%pI6c]:%u dst=[%pI6c]:%u qpn=%u wire_port=%u "

TRACE_EVENT(hawser_state,
	    TP_PROTO(struct cma_id *id, enum cma_state state),
	    TP_ARGS(id, state),
	    TP_STRUCT__entry(CMA_TRACE_ID_FIELDS
			     __string(from, cma_state_name(id->state))
			     __string(to, cma_state_name(state))),
	    TP_fast_assign(CMA_TRACE_ID_ASSIGN(id, cma_src(&id->ep), cma_dst(&id->ep));
			   compat_assign_str(from, cma_state_name(id->state));
			   compat_assign_str(to, cma_state_name(state));),
	    TP_printk(CMA_TRACE_ID_FORMAT "%s -> %s", __entry->cookie,
		      &__entry->src, __entry->sport, &__entry->dst, __entry->dport,
		      __entry->qpn, __entry->wire_port, __get_str(from), __get_str(to))
);

TRACE_EVENT(hawser_event,
	    TP_PROTO(struct cma_id *id, const struct rdma_cm_event *event),
	    TP_ARGS(id, event),
	    TP_STRUCT__entry(CMA_TRACE_ID_FIELDS
			     __field(int, status)
			     __string(event, rdma_event_msg(event->event))),
	    TP_fast_assign(CMA_TRACE_ID_ASSIGN(id, cma_src(&id->ep), cma_dst(&id->ep));
			   __entry->status = event->status;
			   compat_assign_str(event, rdma_event_msg(event->event));),
	    TP_printk(CMA_TRACE_ID_FORMAT "%s, status %d", __entry->cookie,
		      &__entry->src, __entry->sport, &__entry->dst, __entry->dport,
		      __entry->qpn, __entry->wire_port, __get_str(event), __entry->status)
);

TRACE_EVENT(hawser_reason,
	    TP_PROTO(struct cma_id *id, const struct cma_failure *failure),
	    TP_ARGS(id, failure),
	    TP_STRUCT__entry(CMA_TRACE_ID_FIELDS
			     __field(int, status)
			     __string(reason, hawser_reason_name(failure->reason))),
	    TP_fast_assign(CMA_TRACE_ID_ASSIGN(id, &failure->local, &failure->peer);
			   __entry->status = failure->status;
			   compat_assign_str(reason, hawser_reason_name(failure->reason));),
	    TP_printk(CMA_TRACE_ID_FORMAT "%s, status %d", __entry->cookie,
		      &__entry->src, __entry->sport, &__entry->dst, __entry->dport,
		      __entry->qpn, __entry->wire_port, __get_str(reason), __entry->status)
);

#endif /* CMA_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
