// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives an id its source address and port, and the device that these imply. */
#include <linux/export.h>
#include <net/flow.h>

#include "bind.h"
#include "egress.h"
#include "explain.h"
#include "port_space.h"
#include "port_table.h"
#include "source.h"

static bool bind_default_afonly(struct net *net, sa_family_t family)
{
#if IS_ENABLED(CONFIG_IPV6)
	if (family == AF_INET6)
		return READ_ONCE(net->ipv6.sysctl.bindv6only);
#endif
	return family == AF_INET;
}

/* Finds the device of the id's source address, unless that stands for all. */
static int bind_device(struct cma_id *id, const char *call)
{
	struct rdma_dev_addr *link = cma_link(&id->ep);
	const union saddr *src = cma_src(&id->ep);
	int within = id->ep.options.ifindex;
	struct cma_egress egress;
	int err;

	if (within && src->family == AF_IB)
		return cma_explain_errno(id, -EOPNOTSUPP, call);
	if (within && within != LOOPBACK_IFINDEX && saddr_is_loopback(src))
		return cma_fail(id, CMA_CAUSE(ADDRESS_NOT_LOCAL, -EADDRNOTAVAIL));
	if (saddr_is_zero_or_loopback(src))
		return 0;

	err = addr_link_of_local(src, within, link) ?:
	      cma_egress_for_link(cma_demand_of(&id->ep), src, link, &egress);
	if (err)
		return cma_source_explain(id, NULL, err, false, call);

	cma_device_attach(id, &egress);
	return 0;
}

/*
 * Binds an id that has no port, but leaves its state to the caller. @dst, if
 * known, lets the id share an ephemeral port. A failure is recorded as one of
 * @call, and leaves the id unbound.
 */
int cma_bind(struct cma_id *id, const union saddr *src, const union saddr *dst,
	     const char *call)
{
	struct cma_endpoint *ep = &id->ep;
	const struct cma_port_space *space;
	int err;

	lockdep_assert_held(&id->state_mutex);

	*cma_src(ep) = *src;
	if (dst)
		*cma_dst(ep) = *dst;
	cma_dst(ep)->family = src->family;
	if (!cma_given(&ep->options, AFONLY))
		ep->options.afonly = bind_default_afonly(cma_id_net(id), src->family);
	space = cma_port_space_select(ep->id.ps, cma_src(ep));

	err = id->dev ? 0 : bind_device(id, call);
	if (!err)
		err = space ? cma_port_take(id, space) : -EPROTONOSUPPORT;
	if (err) {
		cma_explain_errno(id, err, call);
		cma_unbind(id);
	}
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

	guard(cma_id)(id);
	if (!saddr_copy(&src, addr))
		return cma_bad_argument(id, -EAFNOSUPPORT, __func__);
	if (id->state != CMA_IDLE)
		return cma_wrong_state(id, __func__);

	err = cma_bind(id, &src, NULL, __func__);
	if (!err)
		cma_id_move(id, CMA_BOUND);
	return err;
}
EXPORT_SYMBOL(rdma_bind_addr);

int hawser_bind_toward(struct rdma_cm_id *cm_id, const struct sockaddr *dst)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_source source;
	int err;

	guard(cma_id)(id);
	if (id->state != CMA_IDLE)
		return cma_wrong_state(id, __func__);

	err = cma_source_toward(id, dst, __func__, &source);
	if (err)
		return err;

	*cma_link(&id->ep) = source.route.link;
	cma_device_attach(id, &source.egress);
	err = cma_bind(id, &source.route.src, NULL, __func__);
	if (!err)
		cma_id_move(id, CMA_BOUND);
	return err;
}
EXPORT_SYMBOL_GPL(hawser_bind_toward);

__be64 rdma_get_service_id(struct rdma_cm_id *id, struct sockaddr *addr)
{
	union saddr copy;

	saddr_copy(&copy, addr);
	return cpu_to_be64(cma_port_space_service(id->ps, &copy));
}
EXPORT_SYMBOL(rdma_get_service_id);
