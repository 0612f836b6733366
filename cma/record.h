/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Writes a failure down, and tells all who want to know. Everything may sleep. */
#ifndef CMA_RECORD_H
#define CMA_RECORD_H

#include "id.h"
#include "journal.h"

/* A bound id has a destination of its own family, but an empty one. */
static inline bool cma_has_peer(struct cma_endpoint *ep)
{
	return !saddr_is_zero(cma_dst(ep)) || saddr_port(cma_dst(ep));
}

/* Gives an empty name if there is no such interface. */
void cma_name_interface(char name[IFNAMSIZ], struct net *net, int ifindex);

/* Both take references to pids, which the calls below them drop. */
void cma_party_init(struct cma_party *party, const struct cma_owner *owner);
void cma_failure_init(struct cma_failure *failure, struct net *net,
		      const struct cma_cause *cause);
void cma_party_destroy(struct cma_party *party);
void cma_failure_destroy(struct cma_failure *failure);

/* @id is optional and need not be locked: it gives only its owner and cookie. */
__cold void cma_record(struct net *net, struct cma_id *id, const struct cma_cause *cause);

/* For a locked id, which fills in what @cause leaves out. Returns the status. */
__cold int cma_fail(struct cma_id *id, struct cma_cause *cause);

/* Likewise, and the namespace of the id's device gets a copy. */
__cold void cma_fail_device(struct cma_id *id, struct cma_cause *cause);

/* As cma_refuse(), but it concerns @listener, which need not be locked. */
__cold int cma_refuse_for(struct cma_id *listener, const struct cma_request *request,
			  struct cma_cause *cause);

#endif /* CMA_RECORD_H */
