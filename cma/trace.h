/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM hawser

#if !defined(CMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CMA_TRACE_H

#include <linux/tracepoint.h>

#include "id.h"

/* Addresses are printed as IPv6: a GID as it is, IPv4 mapped. */
#define CMA_TRACE_ID_FIELDS				\
	__field(const void *, id)			\
	__field_struct(struct in6_addr, src)		\
	__field_struct(struct in6_addr, dst)		\
	__field(u16, sport)				\
	__field(u16, dport)

#define CMA_TRACE_ID_ASSIGN(ep) do {			\
	struct cma_endpoint *__ep = (ep);		\
							\
	__entry->id = __ep;				\
	__entry->src = saddr_host(cma_src(__ep));	\
	__entry->dst = saddr_host(cma_dst(__ep));	\
	__entry->sport = saddr_port(cma_src(__ep));	\
	__entry->dport = saddr_port(cma_dst(__ep));	\
} while (0)

#define CMA_TRACE_ID_FORMAT "id=%p src=[%pI6c]:%u dst=[%pI6c]:%u "

TRACE_EVENT(hawser_state,
	    TP_PROTO(struct cma_id *id, enum cma_state state),
	    TP_ARGS(id, state),
	    TP_STRUCT__entry(CMA_TRACE_ID_FIELDS
			     __string(from, cma_state_name(id->state))
			     __string(to, cma_state_name(state))),
	    TP_fast_assign(CMA_TRACE_ID_ASSIGN(&id->ep);
			   __assign_str(from);
			   __assign_str(to);),
	    TP_printk(CMA_TRACE_ID_FORMAT "%s -> %s", __entry->id,
		      &__entry->src, __entry->sport, &__entry->dst,
		      __entry->dport, __get_str(from), __get_str(to))
);

TRACE_EVENT(hawser_event,
	    TP_PROTO(struct cma_id *id, const struct rdma_cm_event *event),
	    TP_ARGS(id, event),
	    TP_STRUCT__entry(CMA_TRACE_ID_FIELDS
			     __field(int, status)
			     __string(event, rdma_event_msg(event->event))),
	    TP_fast_assign(CMA_TRACE_ID_ASSIGN(&id->ep);
			   __entry->status = event->status;
			   __assign_str(event);),
	    TP_printk(CMA_TRACE_ID_FORMAT "%s, status %d", __entry->id,
		      &__entry->src, __entry->sport, &__entry->dst,
		      __entry->dport, __get_str(event), __entry->status)
);

#endif /* CMA_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
