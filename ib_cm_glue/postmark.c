// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Knowing a request that this host sent to itself. Its addresses prove nothing,
 * as any sender can write them, and its communication ID can be predicted. But
 * its first PSN is random, and never leaves the host. A SIDR_REQ has no PSN, so
 * its mark serves only once, and the true request is there almost at once.
 */
#include <linux/jhash.h>
#include <linux/rhashtable.h>

#include "glue.h"

/* Only our own ids are in the table, so no peer can aim at one chain. */
static u32 postmark_hash(const void *comm_id, u32 len, u32 seed)
{
	return jhash_1word(*(const u32 *)comm_id, seed);
}

static const struct rhashtable_params postmark_params = {
	.head_offset = offsetof(struct ib_glue_id, postmark.node),
	.key_offset = offsetof(struct ib_glue_id, postmark.comm_id),
	.key_len = sizeof(__be32),
	.hashfn = postmark_hash,
	.min_size = 256,	/* or each burst of connections resizes it */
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

/* A mark vouches for nothing but the very request that was sent. */
static u32 postmark_proof(const union saddr *src, const union saddr *dst, u64 service_id,
			  u32 psn)
{
	struct in6_addr hosts[] = { saddr_host(src), saddr_host(dst) };

	return psn + jhash2((u32 *)hosts, ARRAY_SIZE(hosts) * ARRAY_SIZE(hosts->s6_addr32),
			    jhash_3words(service_id, src->family, saddr_port(src), 0));
}

/* Call before sending the request. One that goes elsewhere is not marked. */
int glue_postmark_add(struct cma_endpoint *ep, __be32 comm_id)
{
	const struct rdma_dev_addr *link = cma_link(ep);
	u64 service_id;
	int err;

	/* With AF_IB the consumer writes the header, and could claim any address. */
	if (cma_src(ep)->family == AF_IB ||
	    memcmp(link->src_dev_addr, link->dst_dev_addr, sizeof(link->src_dev_addr)))
		return 0;

	ib_glue_id(ep)->postmark.comm_id = comm_id;
	service_id = be64_to_cpu(rdma_get_service_id(&ep->id, &cma_dst(ep)->sa));
	ib_glue_id(ep)->postmark.proof = postmark_proof(cma_src(ep), cma_dst(ep), service_id,
					    glue_is_datagram(ep) ? 0 : ib_glue_id(ep)->psn);
	err = rhashtable_insert_fast(&postmarks, &ib_glue_id(ep)->postmark.node, postmark_params);
	ib_glue_id(ep)->postmarked = !err;

	/* To any other address, few listeners will ask where it came from. */
	return err && saddr_is_ip_loopback(cma_dst(ep)) ? -ENOMEM : 0;
}

void glue_postmark_del(struct cma_endpoint *ep)
{
	if (!ib_glue_id(ep)->postmarked)
		return;

	rhashtable_remove_fast(&postmarks, &ib_glue_id(ep)->postmark.node, postmark_params);
	ib_glue_id(ep)->postmarked = false;
}

/* The namespace of our id that is waiting on this request, with a reference; or NULL. */
struct net *glue_postmark_sender(const struct cma_request *request, __be32 comm_id, u32 psn)
{
	bool datagram = !request->path;
	struct ib_glue_id *sender;
	struct cma_endpoint *ep;
	u32 proof;

	guard(rcu)();
	sender = rhashtable_lookup(&postmarks, &comm_id, postmark_params);
	ep = sender ? ib_glue_endpoint(sender) : NULL;
	if (!ep || glue_is_datagram(ep) != datagram || !cma_is_connecting(ep))
		return NULL;

	proof = postmark_proof(&request->peer, &request->target, request->service_id, psn);
	if (cmpxchg(&ib_glue_id(ep)->postmark.proof, proof, datagram ? ~proof : proof) != proof)
		return NULL;
	return maybe_get_net(ep->net);
}
