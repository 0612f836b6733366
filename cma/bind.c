// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives an id its source address and port, and the device that these imply. */
#include <linux/export.h>

#include "bind.h"
#include "egress.h"
#include "port_space.h"
#include "port_table.h"

static bool bind_default_afonly(struct net *net, sa_family_t family)
{
#if IS_ENABLED(CONFIG_IPV6)
	if (family == AF_INET6)
		return READ_ONCE(net->ipv6.sysctl.bindv6only);
#endif
	return family == AF_INET;
}

static int bind_device(struct cma_id *id, const union saddr *src)
{
	struct rdma_dev_addr link = { .net = cma_id_net(id) };
	struct cma_egress egress;
	int err = 0;

	if (src->family == AF_IB) {
		link.dev_type = ARPHRD_INFINIBAND;
		rdma_addr_set_sgid(&link, (union ib_gid *)&src->ib.sib_addr);
		ib_addr_set_pkey(&link, be16_to_cpu(src->ib.sib_pkey));
	} else {
		err = addr_link_of_local(src, &link);
	}

	err = err ?: cma_egress_for_link(id, src, &link, &egress);
	if (err)
		return err;

	*cma_link(&id->ep) = link;
	cma_device_attach(id, &egress);
	return 0;
}

/*
 * Binds an unbound id, but leaves its state to the caller. @dst, if known, lets
 * the id share an ephemeral port. On failure the id is as it was.
 */
int cma_bind(struct cma_id *id, const union saddr *src, const union saddr *dst)
{
	struct cma_endpoint *ep = &id->ep;
	const struct cma_port_space *space;
	int err = 0;

	lockdep_assert_held(&id->state_mutex);

	*cma_src(ep) = *src;
	if (dst)
		*cma_dst(ep) = *dst;
	cma_dst(ep)->family = src->family;
	if (!ep->options.afonly_set)
		ep->options.afonly = bind_default_afonly(cma_id_net(id), src->family);
	space = cma_port_space_select(ep->id.ps, cma_src(ep));

	if (!saddr_is_wildcard(src))
		err = bind_device(id, src);
	if (!err)
		err = space ? cma_port_take(id, space) : -EPROTONOSUPPORT;
	if (err)
		cma_unbind(id);
	return err;
}

/* Releases the port and the device, where the id has them. */
void cma_unbind(struct cma_id *id)
{
	struct rdma_addr *addr = &id->ep.id.route.addr;

	cma_port_release(id);
	cma_device_detach(id);
	memset(&addr->src_addr, 0, sizeof(addr->src_addr));
	memset(&addr->dst_addr, 0, sizeof(addr->dst_addr));
	addr->dev_addr = (struct rdma_dev_addr){ .net = cma_id_net(id) };
}

int rdma_bind_addr(struct rdma_cm_id *cm_id, struct sockaddr *addr)
{
	struct cma_id *id = cma_id_of(cm_id);
	union saddr src;
	int err;

	if (!saddr_copy(&src, addr))
		return -EAFNOSUPPORT;

	guard(cma_id)(id);
	if (id->state != CMA_IDLE)
		return -EINVAL;

	err = cma_bind(id, &src, NULL);
	if (!err)
		cma_id_move(id, CMA_BOUND);
	return err;
}
EXPORT_SYMBOL(rdma_bind_addr);

__be64 rdma_get_service_id(struct rdma_cm_id *id, struct sockaddr *addr)
{
	union saddr copy;

	saddr_copy(&copy, addr);
	return cpu_to_be64(cma_port_space_service(id->ps, &copy));
}
EXPORT_SYMBOL(rdma_get_service_id);
