// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a service's name or ID to its address, in the place of rdma_resolve_addr(). */
#include <linux/export.h>

#include "explain.h"
#include "mailbox.h"
#include "port_table.h"
#include "resolve.h"
#include "service.h"

#ifdef HAVE_IB_SERVICE

int rdma_resolve_ib_service(struct rdma_cm_id *cm_id, struct rdma_ucm_ib_service *wanted)
{
	struct cma_id *id = cma_id_of(cm_id);
	int err = -EOPNOTSUPP;

	guard(cma_id)(id);
	if (id->state != CMA_BOUND || !id->dev)
		return cma_wrong_state(id, __func__);

	if (id->ep.transport->find_service)
		err = id->ep.transport->find_service(&id->ep, wanted);
	if (err != -EINPROGRESS)
		return cma_explain_errno(id, err, __func__);

	cma_id_move(id, CMA_ADDR_QUERY);
	return 0;
}
EXPORT_SYMBOL(rdma_resolve_ib_service);

void cma_post_service(struct cma_endpoint *ep)
{
	cma_mailbox_post(container_of(ep, struct cma_id, ep), CMA_MAIL_SERVICE);
}

/* The first record becomes the id's destination. */
static int service_commit(struct cma_id *id)
{
	struct sa_service_rec *records __free(kfree) = NULL;
	int count = id->ep.transport->finish_service(&id->ep, &records);
	union saddr dst = { .ib.sib_family = AF_IB };

	if (count < 0)
		return count;

	dst.ib.sib_pkey = records->pkey;
	dst.ib.sib_sid = records->id;
	memcpy(&dst.ib.sib_addr, records->gid, sizeof(records->gid));
	if (cma_resolve_forbidden(id, &dst))
		return -EPERM;

	*cma_dst(&id->ep) = dst;
	rdma_addr_set_dgid(cma_link(&id->ep), (union ib_gid *)&dst.ib.sib_addr);
	cma_port_refresh(id);
	id->ep.id.route.num_service_recs = count;
	id->ep.id.route.service_recs = no_free_ptr(records);
	return 0;
}

bool cma_service_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	event->status = service_commit(id);
	if (event->status)
		cma_explain_errno(id, event->status, "rdma_resolve_ib_service");

	event->event = event->status ? RDMA_CM_EVENT_ADDRINFO_ERROR :
				       RDMA_CM_EVENT_ADDRINFO_RESOLVED;
	cma_id_move(id, event->status ? CMA_BOUND : CMA_ADDR_KNOWN);
	return true;
}

#endif
