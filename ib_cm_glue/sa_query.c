// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Keeps a question to the subnet administrator safe from late and double answers. */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "sa_query.h"

/*
 * ib_sa calls back after a cancellation, and twice if an answer overtakes the
 * completion of its send. So it is given a ticket, good for one callback.
 */
static DEFINE_XARRAY_FLAGS(unanswered, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
static u32 next_ticket;

/* sa_query_sent() must follow, unless this returns NULL. */
struct sa_query *sa_query_create(struct cma_endpoint *ep, void (*post)(struct cma_endpoint *ep))
{
	struct sa_query *query = kzalloc(sizeof(*query), GFP_KERNEL_ACCOUNT);
	u32 ticket;

	if (!query)
		return NULL;

	query->ep = ep;
	query->post = post;
	if (xa_alloc_cyclic(&unanswered, &ticket, query, xa_limit_32b, &next_ticket,
			    GFP_KERNEL) < 0) {
		kfree(query);
		return NULL;
	}
	query->ticket = (void *)(unsigned long)ticket;
	return query;
}

/* Takes the result of the call to ib_sa. Returns -EINPROGRESS, or else the error. */
int sa_query_sent(struct sa_query *query, int result)
{
	if (result < 0) {
		xa_erase(&unanswered, (unsigned long)query->ticket);
		kfree(query);
		return result;
	}

	query->lower_id = result;
	ib_glue_id(query->ep)->route_query = query;
	return -EINPROGRESS;
}

/* @size is that of one record. */
void sa_query_answered(void *ticket, int status, const void *records, unsigned int count,
		       size_t size)
{
	struct sa_query *query;
	void *copy = NULL;

	if (!status) {
		/* Storage may be waiting for this answer in order to free memory. */
		copy = kmemdup(records, array_size(count, size), GFP_NOIO | __GFP_NOWARN);
		status = copy ? 0 : -ENOMEM;
	}

	xa_lock(&unanswered);
	query = __xa_erase(&unanswered, (unsigned long)ticket);
	if (query) {
		query->status = status;
		query->count = status ? 0 : count;
		query->records = copy;
		query->post(query->ep);
	}
	xa_unlock(&unanswered);

	if (!query)
		kfree(copy);
}

/* Ends the query, answered or not. This also waits for a callback to let go of it. */
void glue_ib_cancel_route(struct cma_endpoint *ep)
{
	struct sa_query *query = ib_glue_id(ep)->route_query;

	if (!query)
		return;

	/* ib_sa frees its query only after the callback, which needs this lock. */
	xa_lock(&unanswered);
	if (__xa_cmpxchg(&unanswered, (unsigned long)query->ticket, query, NULL, 0) == query)
		ib_sa_cancel_query(query->lower_id, query->lower);
	xa_unlock(&unanswered);

	ib_glue_id(ep)->route_query = NULL;
	kfree(query->records);
	kfree(query);
}
