// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The creation of an id, for a kernel consumer, a program or a request. */
#include <linux/cred.h>
#include <linux/export.h>
#include <linux/nsproxy.h>

#include "core.h"

/**
 * cma_id_create() - make an idle id
 * @net: its namespace
 * @handler: gets its events
 * @context: for @handler
 * @ps: its port space
 * @qp_type: the type of QP that it connects
 * @owner: copied
 * @may_throttle: as for cma_id_alloc()
 *
 * Return: the id with the consumer's reference, or NULL.
 */
struct cma_id *cma_id_create(struct net *net, rdma_cm_event_handler handler, void *context,
			     enum rdma_ucm_port_space ps, enum ib_qp_type qp_type,
			     const struct cma_owner *owner, bool may_throttle)
{
	struct cma_id *id = cma_id_alloc(net, owner, may_throttle);

	if (!id)
		return NULL;

	id->ep.id.event_handler = handler;
	id->ep.id.context = context;
	id->ep.id.ps = ps;
	id->ep.id.qp_type = qp_type;
	INIT_WORK(&id->ep.id.net_work, cma_deliver_work);
	cma_stats_birth(id);
	cma_registry_add(id);
	return id;
}

static noinline struct rdma_cm_id *create_failed(struct net *net, const struct cma_owner *owner)
{
	cma_record(net, NULL, CMA_CAUSE(NO_MEMORY, -ENOMEM, .call = "rdma_create_id",
					.owner = owner));
	return ERR_PTR(-ENOMEM);
}

struct rdma_cm_id *__rdma_create_kernel_id(struct net *net,
					   rdma_cm_event_handler event_handler,
					   void *context,
					   enum rdma_ucm_port_space ps,
					   enum ib_qp_type qp_type,
					   const char *caller)
{
	struct cma_owner owner = { .module = caller, .uid = INVALID_UID };
	struct cma_id *id;

	id = cma_id_create(net, event_handler, context, ps, qp_type, &owner, false);
	return id ? &id->ep.id : create_failed(net, &owner);
}
EXPORT_SYMBOL(__rdma_create_kernel_id);

struct rdma_cm_id *rdma_create_user_id(rdma_cm_event_handler event_handler,
				       void *context,
				       enum rdma_ucm_port_space ps,
				       enum ib_qp_type qp_type)
{
	const struct cma_port_space *space = cma_port_space(ps);
	struct cma_owner owner = { .task = current, .uid = current_euid() };
	struct net *net = current->nsproxy->net_ns;
	struct cma_id *id;

	if (space && space->kernel_only)
		return ERR_PTR(-EPERM);

	id = cma_id_create(net, event_handler, context, ps, qp_type, &owner, true);
	return id ? &id->ep.id : create_failed(net, &owner);
}
EXPORT_SYMBOL(rdma_create_user_id);
