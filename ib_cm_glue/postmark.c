// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Knowing a request that this host sent to itself. Its addresses prove nothing,
 * as any sender can write them. But its communication ID and first PSN are
 * random, and never leave the host. A SIDR_REQ has no PSN: its port stands in.
 */
#include <linux/rhashtable.h>

#include "glue.h"

static const struct rhashtable_params postmark_params = {
	.head_offset = offsetof(struct cma_endpoint, postmark.node),
	.key_offset = offsetof(struct cma_endpoint, postmark.comm_id),
	.key_len = sizeof(__be32),
	.automatic_shrinking = true,
};

static struct rhashtable postmarks;

int glue_postmarks_init(void)
{
	return rhashtable_init(&postmarks, &postmark_params);
}

void glue_postmarks_exit(void)
{
	rhashtable_destroy(&postmarks);
}

/* Call before sending the request. One that goes elsewhere is not marked. */
int glue_postmark_add(struct cma_endpoint *ep, __be32 comm_id)
{
	const struct rdma_dev_addr *link = cma_link(ep);
	int err;

	if (memcmp(link->src_dev_addr, link->dst_dev_addr, sizeof(link->src_dev_addr)))
		return 0;

	ep->postmark.comm_id = comm_id;
	ep->postmark.proof = glue_is_datagram(ep) ? saddr_port(cma_src(ep)) : ep->psn;
	err = rhashtable_insert_fast(&postmarks, &ep->postmark.node, postmark_params);
	ep->postmarked = !err;

	/* To any other address, few listeners will ask where it came from. */
	return err && saddr_is_ip_loopback(cma_dst(ep)) ? -ENOMEM : 0;
}

void glue_postmark_del(struct cma_endpoint *ep)
{
	if (!ep->postmarked)
		return;

	rhashtable_remove_fast(&postmarks, &ep->postmark.node, postmark_params);
	ep->postmarked = false;
}

/* The namespace of our id that is waiting on this request, with a reference; or NULL. */
struct net *glue_postmark_sender(__be32 comm_id, u32 proof)
{
	struct cma_endpoint *ep;

	guard(rcu)();
	ep = rhashtable_lookup(&postmarks, &comm_id, postmark_params);
	if (!ep || ep->postmark.proof != proof || !cma_is_connecting(ep))
		return NULL;
	return maybe_get_net(ep->net);
}
