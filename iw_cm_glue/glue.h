/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the iWARP transport's operations and its event handler share. */
#ifndef IW_GLUE_H
#define IW_GLUE_H

#include <hawser/iwcm.h>
#include <hawser/transport.h>

/* events.c */
int iw_glue_handle_event(struct iw_cm_id *id, struct iw_cm_event *event);
enum hawser_reason iw_glue_explain(enum rdma_cm_event_type type, int status);

/*
 * Record the connection's TCP source port. Call this only once the provider has
 * reported a request or a successful connect: until then the port may change.
 */
static inline void iw_glue_note_wire_port(struct cma_endpoint *ep, struct iw_cm_id *id)
{
	WRITE_ONCE(ep->wire_port, saddr_port(saddr_of(&id->m_local_addr)));
}

#endif /* IW_GLUE_H */
