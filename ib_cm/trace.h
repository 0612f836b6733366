/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The system's name and the prefix are those of the distribution's ib_cm. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_cma

#if !defined(IBCM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define IBCM_TRACE_H

#include <linux/tracepoint.h>

#include "ibcm.h"

/*
 * The record has the whole message, which a packet capture cannot see on most
 * adapters. @gid and @lid are those of the far end. Only a drop has a @reason.
 */
DECLARE_EVENT_CLASS(icm_mad,
		    TP_PROTO(const struct ibcm_port *port, const union ibcm_mad *mad,
			     const union ib_gid *gid, u32 lid, const char *reason),
		    TP_ARGS(port, mad, gid, lid, reason),
		    TP_STRUCT__entry(__string(device, dev_name(&port->dev->ib->dev))
				     __string(kind, ibcm_kind_name(ibcm_kind_of(mad)))
				     __string(reason, reason)
				     __field(u32, port)
				     __field(u32, lid)
				     __field(u32, sender)
				     __field(u32, receiver)
				     __array(u8, gid, sizeof(union ib_gid))
				     __array(u8, mad, IB_MGMT_MAD_SIZE)),
		    TP_fast_assign(compat_assign_str(device, dev_name(&port->dev->ib->dev));
				   compat_assign_str(kind, ibcm_kind_name(ibcm_kind_of(mad)));
				   compat_assign_str(reason, reason);
				   __entry->port = port->num;
				   __entry->lid = lid;
				   __entry->sender = be32_to_cpu(mad->sender_id);
				   __entry->receiver = be32_to_cpu(mad->receiver_id);
				   memcpy(__entry->gid, gid, sizeof(*gid));
				   memcpy(__entry->mad, mad, sizeof(*mad));),
		    TP_printk("%s/%u %s gid=%pI6c lid=%u sender=%08x receiver=%08x %s",
			      __get_str(device), __entry->port, __get_str(kind), __entry->gid,
			      __entry->lid, __entry->sender, __entry->receiver, __get_str(reason))
);

DEFINE_EVENT(icm_mad, icm_mad_send,
	     TP_PROTO(const struct ibcm_port *port, const union ibcm_mad *mad,
		      const union ib_gid *gid, u32 lid, const char *reason),
	     TP_ARGS(port, mad, gid, lid, reason)
);

DEFINE_EVENT(icm_mad, icm_mad_receive,
	     TP_PROTO(const struct ibcm_port *port, const union ibcm_mad *mad,
		      const union ib_gid *gid, u32 lid, const char *reason),
	     TP_ARGS(port, mad, gid, lid, reason)
);

DEFINE_EVENT(icm_mad, icm_mad_drop,
	     TP_PROTO(const struct ibcm_port *port, const union ibcm_mad *mad,
		      const union ib_gid *gid, u32 lid, const char *reason),
	     TP_ARGS(port, mad, gid, lid, reason)
);

TRACE_EVENT(icm_state,
	    TP_PROTO(const struct ib_cm_id *cm_id, enum ib_cm_state next),
	    TP_ARGS(cm_id, next),
	    TP_STRUCT__entry(__field(u32, local_id)
			     __field(u32, remote_id)
			     __string(from, ibcm_state_name(cm_id->state))
			     __string(to, ibcm_state_name(next))),
	    TP_fast_assign(__entry->local_id = be32_to_cpu(cm_id->local_id);
			   __entry->remote_id = be32_to_cpu(cm_id->remote_id);
			   compat_assign_str(from, ibcm_state_name(cm_id->state));
			   compat_assign_str(to, ibcm_state_name(next));),
	    TP_printk("local_id=%08x remote_id=%08x %s -> %s", __entry->local_id,
		      __entry->remote_id, __get_str(from), __get_str(to))
);

/* Probes that were written for the distribution's module expect these arguments. */
TRACE_EVENT(icm_send_rej,
	    TP_PROTO(const struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason),
	    TP_ARGS(cm_id, reason),
	    TP_STRUCT__entry(__field(u32, local_id)
			     __field(u32, remote_id)
			     __field(u32, reason)),
	    TP_fast_assign(__entry->local_id = be32_to_cpu(cm_id->local_id);
			   __entry->remote_id = be32_to_cpu(cm_id->remote_id);
			   __entry->reason = reason;),
	    TP_printk("local_id=%08x remote_id=%08x reason=%u", __entry->local_id,
		      __entry->remote_id, __entry->reason)
);

#endif /* IBCM_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
