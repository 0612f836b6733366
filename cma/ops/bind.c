// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives an id its source address, port and device, and makes it listen there. */
#include <linux/export.h>

#include "ops.h"

static bool bind_default_afonly(struct net *net, sa_family_t family)
{
#if IS_ENABLED(CONFIG_IPV6)
	if (family == AF_INET6)
		return READ_ONCE(net->ipv6.sysctl.bindv6only);
#endif
	return family == AF_INET;
}

/**
 * cma_source_fail() - record why an id found no source, and release what it did find
 * @source: the question that failed
 * @id: locked
 * @call: the function that the consumer called
 * @cause: from cma_source_find() or cma_source_finish()
 *
 * Return: the status of @cause.
 */
int cma_source_fail(struct cma_source *source, struct cma_id *id, const char *call,
		    struct cma_cause *cause)
{
	cma_diagnose_source(source, id, cause);
	cma_fail_call(id, call, cause->status, cause);
	cma_port_ref_put(&source->port);
	return cause->status;
}

/**
 * cma_source_toward() - find how an id would reach an IP address if it were unbound
 * @id: locked; gets the record of any failure
 * @dst: as the consumer gave it
 * @call: the function that the consumer called
 * @source: the answer. After a failure it holds no reference
 *
 * Return: 0; -EAFNOSUPPORT or -EINVAL for a bad @dst; or an error of cma_source_find().
 */
int cma_source_toward(struct cma_id *id, const struct sockaddr *dst, const char *call,
		      struct cma_source *source)
{
	struct cma_cause cause = {};

	*source = (struct cma_source){
		.filter = cma_device_filter_of(&id->ep),
		.route.link.net = cma_id_net(id),
		.route.bound_dev_if = id->ep.options.ifindex,
	};
	if (dst->sa_family != AF_INET && dst->sa_family != AF_INET6)
		return cma_bad_argument(id, -EAFNOSUPPORT, call);

	saddr_copy(&source->route.dst, dst);
	if (saddr_is_zero(&source->route.dst))
		return cma_bad_argument(id, -EINVAL, call);
	if (!cma_source_find(source, &cause))
		return 0;

	cause.call = call;
	return cma_source_fail(source, id, call, &cause);
}

/*
 * Attaches the id to the RDMA port of its source address, unless that stands for all.
 * With ip_nonlocal_bind, an address that is not here yet is bound without one. A
 * listener then waits for the address, and a resolution looks for it again.
 */
static noinline int bind_device(struct cma_id *id, const char *call)
{
	struct cma_cause cause = {};
	struct cma_source source;
	int err;

	cma_source_init(&source, id);
	err = cma_source_find(&source, &cause);
	if (cause.reason == HAWSER_REASON_ADDRESS_NOT_LOCAL &&
	    addr_may_bind_nonlocal(cma_id_net(id), &source.route.src))
		return 0;
	if (err)
		return cma_source_fail(&source, id, call, &cause);

	*cma_link(&id->ep) = source.route.link;
	if (source.port.dev)
		cma_device_attach(id, &source.port);
	return 0;
}

static int bind_port(struct cma_id *id, const struct cma_port_space *space, const char *call)
{
	struct cma_cause cause = {};
	int err = space ? cma_port_take(id, space, &cause) : -EPROTONOSUPPORT;

	return err ? cma_fail_call(id, call, err, &cause) : 0;
}

/**
 * cma_bind() - give an id its source address, port and device, but not its new state
 * @id: locked, and holds no port
 * @src: the source address
 * @dst: optional; a known destination lets the id share an ephemeral port
 * @call: the function that the consumer called, for the record of a failure
 *
 * Return: 0, or an errno of rdma_bind_addr(), and the id is then unbound.
 */
int cma_bind(struct cma_id *id, const union saddr *src, const union saddr *dst, const char *call)
{
	struct cma_endpoint *ep = &id->ep;
	const struct cma_port_space *space;
	int err = 0;

	lockdep_assert_held(&id->state_mutex);

	*cma_src(ep) = *src;
	if (dst)
		*cma_dst(ep) = *dst;
	cma_dst(ep)->family = src->family;
	if (!cma_given(&ep->options, AFONLY))
		ep->options.afonly = bind_default_afonly(cma_id_net(id), src->family);
	space = cma_port_space_select(ep->id.ps, cma_src(ep));

	/* Most ids are bound to the zero address, for which there is nothing to find. */
	if (!id->dev && (ep->options.ifindex || !saddr_is_zero(src)))
		err = bind_device(id, call);
	err = err ?: bind_port(id, space, call);
	if (err)
		cma_unbind(id);
	return err;
}

/**
 * cma_unbind() - release an id's port and device, and forget its addresses
 * @id: locked; need not have them
 */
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
	cma_device_attach(id, &source.port);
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

/**
 * cma_listen_forget() - drop a listening id's member
 * @id: locked; need not have a member. Its port must no longer lead requests to it
 */
void cma_listen_forget(struct cma_id *id)
{
	lockdep_assert_held(&id->state_mutex);
	if (!id->member)
		return;

	cma_member_put(id->member);
	id->member = NULL;
}

static int listen_create_member(struct cma_id *id, int backlog, struct cma_cause *cause)
{
	const struct cma_options *options = &id->ep.options;
	int err;

	id->member = cma_member_create(id, backlog);
	if (!id->member)
		return -ENOMEM;

	err = cma_port_listen(id, cause);
	if (err) {
		cma_listen_forget(id);
		return err;
	}

	if (cma_given(options, BACKLOG))
		cma_backlog_set(id->member, options->backlog, true);
	else if (id->owner.task && backlog > 0)
		cma_backlog_set(id->member, backlog, false);
	return 0;
}

/* Does all that needs the state mutex. The id is then listening, but gets no requests yet. */
static int listen_prepare(struct cma_id *id, int backlog)
{
	static const union saddr any = { .family = AF_INET };
	struct cma_cause cause = {};
	int err;

	if (id->state != CMA_IDLE && id->state != CMA_BOUND)
		return cma_wrong_state(id, "rdma_listen");

	err = id->state == CMA_IDLE ? cma_bind(id, &any, NULL, "rdma_listen") : 0;
	if (err)
		return err;

	err = cma_rules_listen(id) ?: listen_create_member(id, backlog, &cause);
	if (err) {
		cma_fail_call(id, "rdma_listen", err, &cause);
		if (id->state == CMA_IDLE)
			cma_unbind(id);
		return err;
	}

	/* "rdma resource show" is to list the listen points, in the place of the id. */
	cma_restrack_del(&id->ep);
	cma_id_move(id, CMA_LISTENING);
	return 0;
}

static void listen_undo(struct cma_id *id, enum cma_state before)
{
	/* The id may have had DEVICE_REMOVAL while it was unlocked, and there is no way back. */
	if (id->state != CMA_LISTENING)
		return;

	cma_port_unlisten(id);
	cma_listen_forget(id);
	if (before == CMA_IDLE)
		cma_unbind(id);
	else if (id->dev)
		cma_restrack_add(&id->ep, &id->owner);
	cma_id_move(id, before);
}

int rdma_listen(struct rdma_cm_id *cm_id, int backlog)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_member *member;
	enum cma_state before;
	int err;

	guard(cma_id)(id);
	before = id->state;
	err = listen_prepare(id, backlog);
	if (err)
		return err;

	/* A transport's listen may block for seconds, so the state mutex is dropped for it. */
	member = id->member;
	kref_get(&member->ref);
	mutex_unlock(&id->state_mutex);
	err = cma_member_open(member);
	mutex_lock(&id->state_mutex);
	if (err)
		listen_undo(id, before);
	cma_member_put(member);
	return err;
}
EXPORT_SYMBOL(rdma_listen);
