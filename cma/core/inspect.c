// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the monitor asks of ids and routes. It gets copies, and so needs none of our locks. */
#include <linux/bsearch.h>
#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/sort.h>

#include <hawser/memcg.h>

#include "core.h"

/**
 * cma_inspect_start() - begin a walk over all ids, for cma_inspect_ids()
 *
 * Return: the walk, which the caller ends with cma_inspect_stop(); or NULL.
 */
struct cma_walk *cma_inspect_start(void)
{
	struct cma_walk *walk = hawser_kzalloc(sizeof(*walk), GFP_KERNEL);

	if (walk)
		cma_walk_next(walk);
	return walk;
}

static int inspect_id(struct cma_id *id,
		      int (*visit)(const struct cma_id_info *info, void *context), void *context)
{
	struct cma_id_info info;
	struct ib_qp *qp;
	int err;

	cma_id_lock(id);
	if (!cma_registry_has(id)) {
		cma_id_unlock(id);
		return 0;
	}
	cma_id_info_init(&info, id);
	cma_links_describe(&info, id);
	qp = cma_qp_get(id);
	cma_id_unlock(id);

	/* This may take a command to the adapter, for which the id's owner should not wait. */
	if (qp)
		info.qp_state = cma_qp_put_naming_state(qp, info.peer_qpn);

	err = visit(&info, context);
	put_pid(info.owner.pid);
	return err;
}

/**
 * cma_inspect_ids() - visit a snapshot of each id of a namespace
 * @walk: from cma_inspect_start()
 * @net: the namespace, or NULL for all
 * @visit: runs under no lock of ours. After an error, the next call resumes with that same id
 * @context: for @visit
 *
 * Return: 0 at the end of the walk, or the error of @visit.
 */
int cma_inspect_ids(struct cma_walk *walk, struct net *net,
		    int (*visit)(const struct cma_id_info *info, void *context), void *context)
{
	for (; walk->id; cma_walk_next(walk)) {
		bool wanted = !net || net_eq(cma_id_net(walk->id), net);
		int err = wanted ? inspect_id(walk->id, visit, context) : 0;

		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

/**
 * cma_inspect_stop() - end and free a walk
 * @walk: from cma_inspect_start()
 */
void cma_inspect_stop(struct cma_walk *walk)
{
	cma_walk_stop(walk);
	kfree(walk);
}

static int cookie_cmp(const void *a, const void *b)
{
	const u64 *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

/**
 * cma_kill_ids() - end connections on behalf of the current task
 * @net: only the ids of this namespace are looked at
 * @wanted: their cookies; sorted in place
 * @count: how many
 * @killed: room for as many; gets the cookies of those that were connected or connecting
 *
 * Return: how many were ended.
 */
size_t cma_kill_ids(struct net *net, u64 *wanted, size_t count, u64 *killed)
{
	const struct cma_owner killer = { .task = current, .uid = current_euid() };
	struct cma_walk walk = {};
	size_t nr_killed = 0;
	struct cma_id *id;

	sort(wanted, count, sizeof(*wanted), cookie_cmp, NULL);
	while ((id = cma_walk_next(&walk))) {
		if (net_eq(cma_id_net(id), net) &&
		    bsearch(&id->entry.cookie, wanted, count, sizeof(*wanted), cookie_cmp) &&
		    cma_connect_kill(id, &killer))
			killed[nr_killed++] = id->entry.cookie;
		cond_resched();
	}
	return nr_killed;
}

static void inspect_port(const struct cma_port_ref *port, struct cma_route_info *info)
{
	const struct ib_gid_attr *gid = port->gid;

	info->transport = cma_device_port(port->dev, port->port)->transport->name;
	strscpy(info->found.device, port->dev->ib->name, sizeof(info->found.device));
	info->found.port = port->port;
	if (!gid)
		return;

	info->has_gid = true;
	info->gid = gid->gid;
	info->gid_index = gid->index;
	if (rdma_protocol_roce(gid->device, gid->port_num))
		info->roce_version = gid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP ? 2 : 1;
}

/* The MTU of the RoCE path that rdma_resolve_route() would make, in bytes; or 0. */
static u32 inspect_roce_mtu(const struct addr_route *route, const struct policy_outcome *rules)
{
	struct net_device *netdev;
	enum ib_mtu mtu;

	guard(rcu)();
	netdev = dev_get_by_index_rcu(route->link.net, route->link.bound_dev_if);
	mtu = netdev ? iboe_get_mtu(min_not_zero(READ_ONCE(netdev->mtu), route->mtu)) : 0;
	if (rules->rules[HAWSER_SETTING_MTU])
		mtu = min(mtu, ib_mtu_int_to_enum(rules->values[HAWSER_SETTING_MTU]));
	return mtu ? ib_mtu_enum_to_int(mtu) : 0;
}

/**
 * cma_inspect_route() - find what a bind and a resolution would, with no packet and no record
 * @net: the namespace
 * @src: has no family to have one chosen
 * @dst: has no family to ask only about a bind
 * @bound_dev_if: as HAWSER_OPT_INTERFACE
 * @owner: whom the rules are asked about; see cma_rules_foresee()
 * @info: the answer
 */
void cma_inspect_route(struct net *net, const union saddr *src, const union saddr *dst,
		       int bound_dev_if, const struct cma_owner *owner, struct cma_route_info *info)
{
	struct cma_source source = {
		.filter.ps = RDMA_PS_TCP,
		.route.src = *src,
		.route.dst = *dst,
		.route.link.net = net,
		.route.bound_dev_if = bound_dev_if,
	};
	struct cma_cause cause = {};

	/* A bind to 127.0.0.1 picks no RDMA port, so show the one that its connections use. */
	if (!dst->family && saddr_is_ip_loopback(src))
		source.route.dst = *src;

	if (!cma_check_interface(net, bound_dev_if, -ENODEV, &cause))
		cma_source_find(&source, &cause);
	cause.ifindex = source.route.link.bound_dev_if ?: bound_dev_if;
	cma_diagnose_source(&source, NULL, &cause);
	cause.local = &source.route.src;
	cause.peer = dst;
	if (cause.reason != HAWSER_REASON_ADDRESS_TENTATIVE)
		cause.other = source.gateway;

	memset(info, 0, sizeof(*info));
	cma_failure_init(&info->found, net, &cause);
	if (!cause.reason && dst->family)
		cma_rules_foresee(&source, owner, &info->found.rules);
	if (info->found.rules.verdict == HAWSER_VERDICT_DENY) {
		info->found.reason = HAWSER_REASON_RULE_DENIED;
		info->found.status = -EACCES;
	}
	if (source.port.dev)
		inspect_port(&source.port, info);
	if (info->roce_version)
		info->mtu = inspect_roce_mtu(&source.route, &info->found.rules);
	if (info->roce_version && !info->mtu && !info->found.reason) {
		info->found.reason = HAWSER_REASON_NO_PATH;
		info->found.status = -EINVAL;
	}
	cma_port_ref_put(&source.port);
}
