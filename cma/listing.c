// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Entries in ib_core's resource tracker. An endpoint has a device for as long
 * as it is listed, and whoever may change that device serialises these calls.
 */
#include <linux/export.h>

#include "listing.h"

/* If ib_core has no memory for it, the endpoint simply stays unlisted. */
void cma_listing_add(struct cma_endpoint *ep, const struct cma_owner *owner)
{
	struct rdma_restrack_entry *entry = &ep->restrack.entry;
	struct rdma_restrack_entry named = {
		.kern_name = owner->module,
		.task = owner->task,
		.user = owner->task,
	};

	if (!ID_LAYOUT_KNOWN)
		return;

	rdma_restrack_new(entry, RDMA_RESTRACK_CM_ID);
	rdma_restrack_parent_name(entry, &named);
	rdma_restrack_add(entry);
}

/* Waits for readers. Harmless if the endpoint is not listed. */
void cma_listing_del(struct cma_endpoint *ep)
{
	rdma_restrack_del(&ep->restrack.entry);
}

/* Waits for readers, and leaves the endpoint as it was. */
void cma_listing_sync(struct cma_endpoint *ep)
{
	if (!ep->restrack.entry.valid)
		return;

	cma_listing_del(ep);
	cma_listing_add(ep, &container_of(ep, struct cma_id, ep)->owner);
}

#ifdef HAVE_RDMA_RES_TO_ID
struct rdma_cm_id *rdma_res_to_id(struct rdma_restrack_entry *res)
{
	return &container_of(res, struct cma_endpoint, restrack.entry)->id;
}
EXPORT_SYMBOL(rdma_res_to_id);
#endif
