/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An id's one question to the subnet administrator, kept in its route_query. */
#ifndef GLUE_SA_QUERY_H
#define GLUE_SA_QUERY_H

#include "glue.h"

struct sa_query {
	struct cma_endpoint *ep;
	void (*post)(struct cma_endpoint *ep);
	void *ticket;			/* the context to give to ib_sa */
	struct ib_sa_query *lower;
	int lower_id;

	/* The answer, which is there by the time of @post. */
	int status;
	unsigned int count;
	void *records;
};

struct sa_query *sa_query_create(struct cma_endpoint *ep, void (*post)(struct cma_endpoint *ep));
int sa_query_sent(struct sa_query *query, int result);
void sa_query_answered(void *ticket, int status, const void *records, unsigned int count,
		       size_t size);

#endif /* GLUE_SA_QUERY_H */
