/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the two halves of the iWARP transport share. */
#ifndef IWCM_TRANSPORT_H
#define IWCM_TRANSPORT_H

#include <hawser/transport.h>

#include <hawser/iwcm.h>

/* The context of @id is its endpoint or, for a new request, the listen point. */
int iwarp_handle_event(struct iw_cm_id *id, struct iw_cm_event *event);
enum hawser_reason iwarp_explain(enum rdma_cm_event_type type, int status);

/* Once the provider has said which port it uses. */
static inline void iwarp_note_wire_port(struct cma_endpoint *ep, struct iw_cm_id *id)
{
	WRITE_ONCE(ep->wire_port, saddr_port(saddr_of(&id->m_local_addr)));
}

#endif
