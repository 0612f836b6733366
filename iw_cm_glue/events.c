// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checks the events that iw_cm.ko delivers, and reports them in the terms of cma/. */

#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <net/ipv6_stubs.h>
#include <net/neighbour.h>
#include <rdma/ib_cache.h>

#include <hawser/addr.h>
#include <hawser/iw_quirks.h>

#include "glue.h"

static void iw_glue_describe(struct rdma_conn_param *param, const struct iw_cm_event *event)
{
	param->private_data = event->private_data;
	param->private_data_len = event->private_data_len;
	if (event->status)
		return;
	param->initiator_depth = event->ird;
	param->responder_resources = event->ord;
}

/*
 * Copy an address that a provider has reported; false if it is not IP. A host
 * socket on :: reports IPv4 clients in mapped form, which consumers do not expect.
 */
static bool iw_glue_import_addr(union saddr *addr, struct sockaddr_storage *reported)
{
	const union saddr *from = saddr_of(reported);

	if (from->family == AF_INET6 && ipv6_addr_v4mapped(&from->in6.sin6_addr)) {
		addr->in = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = from->in6.sin6_port,
			.sin_addr.s_addr = from->in6.sin6_addr.s6_addr32[3],
		};
		return true;
	}
	return (from->family == AF_INET || from->family == AF_INET6) &&
	       saddr_copy(addr, &from->sa);
}

/* How likely it is that a link-local request came in on an interface. */
enum iw_glue_evidence {
	IW_GLUE_NO_EVIDENCE,
	IW_GLUE_HAS_TARGET,	/* the interface has the address that was asked for */
	IW_GLUE_KNOWS_PEER,	/* it also has the peer as a resolved neighbour */
};

/* Make @netdev the scope of the request's target if it beats the @best so far. */
static void iw_glue_weigh_scope(struct cma_request *request, struct net_device *netdev,
				enum iw_glue_evidence *best)
{
	enum iw_glue_evidence evidence = IW_GLUE_HAS_TARGET;
	struct sockaddr_in6 *target = &request->target.in6;
	struct net *net = request->link.net;
	struct neighbour *neigh;

	if (!IS_ENABLED(CONFIG_IPV6) || !net_eq(dev_net(netdev), net) ||
	    ipv6_stub->ipv6_dev_find(net, &target->sin6_addr, netdev) != netdev)
		return;

	neigh = neigh_lookup(ipv6_stub->nd_tbl, &request->peer.in6.sin6_addr, netdev);
	if (neigh) {
		if (READ_ONCE(neigh->nud_state) & NUD_VALID)
			evidence = IW_GLUE_KNOWS_PEER;
		neigh_release(neigh);
	}
	if (evidence > *best) {
		*best = evidence;
		target->sin6_scope_id = netdev->ifindex;
	}
}

/*
 * An offload device reports neither the scope of a link-local address nor the
 * RDMA port of a request, so look among its interfaces and their VLANs. Several
 * may have the same address, but the driver has had to resolve the peer on the
 * right one to complete the TCP handshake.
 */
static void iw_glue_deduce_scope(struct cma_request *request)
{
	enum iw_glue_evidence best = IW_GLUE_NO_EVIDENCE;
	struct net_device *netdev, *upper;
	struct list_head *iter;
	u32 port;

	rdma_for_each_port(request->device, port) {
		netdev = ib_device_get_netdev(request->device, port);
		if (!netdev)
			continue;

		rcu_read_lock();
		iw_glue_weigh_scope(request, netdev, &best);
		netdev_for_each_upper_dev_rcu(netdev, upper, iter)
			if (is_vlan_dev(upper))
				iw_glue_weigh_scope(request, upper, &best);
		rcu_read_unlock();
		dev_put(netdev);
	}
}

/*
 * A host-TCP provider ties a wildcard's socket to its own interface, so that is
 * where the request came in. The target may still be an address of any other
 * interface, as a /32 on lo is. If the device does not serve the target's
 * interface, give the request the device's, or no RDMA port would take it.
 */
static void iw_glue_use_ingress(struct cma_request *request)
{
	u32 port = rdma_start_port(request->device);
	struct net_device *netdev = ib_device_get_netdev(request->device, port);
	const struct ib_gid_attr *gid;

	if (netdev && net_eq(dev_net(netdev), request->link.net) &&
	    netdev->ifindex != request->link.bound_dev_if) {
		gid = addr_port_gid(request->device, port, IB_GID_TYPE_IB, &request->target,
				    &request->link);
		if (gid)
			rdma_put_gid_attr(gid);
		else
			addr_link_of_netdev(netdev, &request->link);
	}
	dev_put(netdev);
}

/* Set the request's interface. Fails unless the listener's namespace has the target. */
static int iw_glue_find_link(struct cma_endpoint *point, struct cma_request *request)
{
	struct ib_device *device = request->device;
	union saddr *target = &request->target;
	union saddr unused;
	int err;

	if (saddr_is_loopback(target))
		return addr_port_own(device, rdma_start_port(device), IB_GID_TYPE_IB, &unused,
				     &request->link) ? 0 : -ENODEV;

	if (saddr_is_link_local(target)) {
		if (!saddr_scope(target))
			target->in6.sin6_scope_id = saddr_scope(cma_src(point));
		if (!saddr_scope(target))
			iw_glue_deduce_scope(request);
		return addr_link_of_local(target, 0, &request->link);
	}

	/* Several VRFs may have the target's address, so try the listener's first. */
	if (point->options.ifindex &&
	    !addr_link_of_local(target, point->options.ifindex, &request->link))
		return 0;

	err = addr_link_of_local(target, 0, &request->link);
	if (!err && iwcm_quirk_uses_host_tcp(device) && saddr_is_zero(cma_src(point)))
		iw_glue_use_ingress(request);
	return err;
}

/* Whether the route back to the peer leaves by any RDMA port of the request's device. */
static bool iw_glue_returns_by_device(const struct cma_request *request)
{
	struct addr_route route = {
		.src = request->target,
		.dst = request->peer,
		.link.net = request->link.net,
	};
	union saddr gateway;
	u32 port;

	if (saddr_is_zero_or_loopback(&route.dst) || addr_route_find(&route, &gateway))
		return false;

	rdma_for_each_port(request->device, port)
		if (addr_port_carries(request->device, port, &route.link))
			return true;
	return false;
}

/*
 * Whether TCP's handshake vouches for the way back to the peer, so that the route
 * need not use the target's interface. The host's TCP may answer by any interface,
 * and cxgb4's by any of the adapter's. A listener with a bound interface must keep
 * to that interface, which only a wildcard's host socket does by itself.
 */
static bool iw_glue_handshake_done(struct cma_endpoint *point, const struct cma_request *request)
{
	if (iwcm_quirk_uses_host_tcp(request->device))
		return !point->options.ifindex || saddr_is_zero(cma_src(point));

	return !point->options.ifindex && request->device->phys_port_cnt > 1 &&
	       iw_glue_returns_by_device(request);
}

/*
 * Whether a request for a loopback address comes from this namespace. The peer's
 * address can be trusted, because the host's TCP has completed a handshake with it.
 */
static bool iw_glue_is_local_request(const struct cma_request *request)
{
	struct rdma_dev_addr link = { .net = request->link.net };

	return iwcm_can_loop_back(request->device) && saddr_is_loopback(&request->target) &&
	       (saddr_is_loopback(&request->peer) ||
		(!saddr_is_link_local(&request->peer) &&
		 !addr_link_of_local(&request->peer, 0, &link)));
}

/*
 * iwcm_port_leave_lo() sends a connect for a loopback address to an interface's
 * address instead. If this request is one of those, show the listener the
 * addresses that the connecting id asked for.
 */
static void iw_glue_restore_loopback(struct cma_request *request)
{
	struct in6_addr peer = saddr_host(&request->peer), target = saddr_host(&request->target);
	struct in6_addr sent_from;
	union saddr source;

	if (!cma_find_loopback_caller(request, &source))
		return;

	sent_from = saddr_is_loopback(&source) ? target : saddr_host(&source);
	if (saddr_is_loopback(&request->target) || !ipv6_addr_equal(&peer, &sent_from))
		return;

	saddr_set_loopback(&request->target);
	request->peer = source;
}

/* Fill in the request's addresses and interface, or record why it is refused. */
static int iw_glue_check_request(struct cma_endpoint *point, struct iw_cm_event *event,
				 struct cma_request *request)
{
	struct net_device *netdev = NULL;
	int err;

	if (!iw_glue_import_addr(&request->target, &event->local_addr) ||
	    !iw_glue_import_addr(&request->peer, &event->remote_addr) ||
	    request->target.family != request->peer.family)
		return cma_refuse(request, CMA_CAUSE(BAD_REQUEST, -EAFNOSUPPORT));

	if (iwcm_can_loop_back(request->device))
		iw_glue_restore_loopback(request);
	request->is_local = iw_glue_is_local_request(request);

	if (!iw_glue_find_link(point, request))
		netdev = dev_get_by_index(request->link.net, request->link.bound_dev_if);
	if (!netdev)
		return cma_refuse(request, CMA_CAUSE(TARGET_UNKNOWN, -EADDRNOTAVAIL));

	if (saddr_is_link_local(&request->peer))
		request->peer.in6.sin6_scope_id = netdev->ifindex;
	request->local = request->target;
	request->handshake_done = iw_glue_handshake_done(point, request);
	err = cma_request_check(request, netdev);
	dev_put(netdev);
	return err;
}

/*
 * iw_cm.ko refuses requests beyond the backlog in atomic context, where it can
 * only count them. The next request that is delivered records them.
 */
static void iw_glue_report_overflow(struct cma_endpoint *point, struct cma_endpoint *listener,
				    const struct cma_request *request)
{
	unsigned int backlog, overflow = iwcm_take_overflow(point->lower, &backlog);

	if (overflow)
		cma_listener_refuse(listener, request,
				    CMA_CAUSE(BACKLOG_FULL, -ENOMEM, .limit = backlog,
					      .repeats = overflow - 1));
}

static int iw_glue_handle_request(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct cma_endpoint *listener, *point = id->context;
	struct cma_request request = {
		.device = id->device,
		.port = point->id.port_num,
		.qp_type = IB_QPT_RC,
		.service_id = be64_to_cpu(rdma_get_service_id(&point->id, &cma_src(point)->sa)),
		.own = &request.target,
		.link.net = point->net,
		.lower = id,
		.event.event = RDMA_CM_EVENT_CONNECT_REQUEST,
	};
	int err = iw_glue_check_request(point, event, &request);

	if (err)
		return err;

	listener = cma_listener_get(&request);
	if (!listener)
		return -ECONNREFUSED;

	iw_glue_report_overflow(point, listener, &request);
	iw_glue_describe(&request.event.param.conn, event);
	err = cma_report_request(listener, &request);
	cma_listener_put(listener);
	return err;
}

static enum rdma_cm_event_type iw_glue_outcome(int status)
{
	switch (status) {
	case 0:
		return RDMA_CM_EVENT_ESTABLISHED;
	case -ETIMEDOUT:
		return RDMA_CM_EVENT_UNREACHABLE;
	case -ECONNREFUSED:
	case -ECONNRESET:
		return RDMA_CM_EVENT_REJECTED;
	default:
		return RDMA_CM_EVENT_CONNECT_ERROR;
	}
}

/*
 * The handler of every lower id. The context of @id is its endpoint or, for a new
 * request, the listen point. An error makes iw_cm.ko destroy @id, and so reject it.
 */
int iw_glue_handle_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct rdma_cm_event report = { .status = event->status };

	if (event->event == IW_CM_EVENT_CONNECT_REQUEST)
		return iw_glue_handle_request(id, event);

	if (event->event == IW_CM_EVENT_CLOSE) {
		report.event = RDMA_CM_EVENT_DISCONNECTED;
	} else {
		/* DISCONNECTED can follow only ESTABLISHED, and ksmbd frees nothing without it. */
		report.event = iwcm_quirk_close_follows(id->device, event) ?
			       RDMA_CM_EVENT_ESTABLISHED : iw_glue_outcome(event->status);
		iw_glue_describe(&report.param.conn, event);
	}
	if (report.event == RDMA_CM_EVENT_ESTABLISHED)
		iw_glue_note_wire_port(id->context, id);
	cma_report(id->context, &report);
	return 0;
}

/*
 * The reason for the status of a CONNECT_ERROR, or for a call's errno. siw connects
 * inside the call, so its errnos include what other providers report as events.
 */
enum hawser_reason iw_glue_explain(enum rdma_cm_event_type type, int status)
{
	if (type != RDMA_CM_EVENT_CONNECT_ERROR)
		return HAWSER_REASON_NONE;

	switch (status) {
	case -EADDRINUSE:
		return HAWSER_REASON_PORT_HELD_BY_TCP;
	case -ECONNREFUSED:
		return HAWSER_REASON_NOBODY_LISTENS;
	case -ETIMEDOUT:
	case -EBUSY:	/* qedr's status for a timeout; a call's -EBUSY comes with its cause */
		return HAWSER_REASON_PEER_SILENT;
	case -ENETUNREACH:
		return HAWSER_REASON_NO_ROUTE;
	case -EHOSTUNREACH:
		return HAWSER_REASON_HOST_UNREACHABLE;
	default:
		return HAWSER_REASON_NONE;
	}
}
