// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* iw_cm's events, checked and put in the terms of cma/. */

#include <linux/netdevice.h>

#include <hawser/addr.h>

#include "glue.h"

static void iwarp_describe(struct rdma_conn_param *param, const struct iw_cm_event *event)
{
	param->private_data = event->private_data;
	param->private_data_len = event->private_data_len;
	if (event->status)
		return;
	param->initiator_depth = event->ird;
	param->responder_resources = event->ord;
}

/* A host socket on :: shows its IPv4 clients as mapped addresses. */
static bool iwarp_import_addr(union saddr *addr, struct sockaddr_storage *reported)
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

/* An offload device gives no scope: it is the listener's, or that of a port. */
static int iwarp_find_scope(struct cma_endpoint *point, struct cma_request *request)
{
	struct sockaddr_in6 *target = &request->target.in6;
	struct net_device *netdev;
	u32 port;

	if (!target->sin6_scope_id)
		target->sin6_scope_id = saddr_scope(cma_src(point));
	if (target->sin6_scope_id)
		return addr_link_of_local(&request->target, 0, &request->link);

	rdma_for_each_port(request->device, port) {
		netdev = ib_device_get_netdev(request->device, port);
		target->sin6_scope_id = netdev && net_eq(dev_net(netdev), request->link.net) ?
					netdev->ifindex : 0;
		dev_put(netdev);
		if (!addr_link_of_local(&request->target, 0, &request->link))
			return 0;
	}
	return -EADDRNOTAVAIL;
}

/* Finds the interface of the target, which must be ours in the listener's namespace. */
static int iwarp_find_link(struct cma_endpoint *point, struct cma_request *request)
{
	struct ib_device *device = request->device;
	union saddr *target = &request->target;
	union saddr unused;

	if (saddr_is_loopback(target))
		return addr_port_own(device, rdma_start_port(device), IB_GID_TYPE_IB, &unused,
				     &request->link) ? 0 : -ENODEV;
	if (saddr_is_link_local(target))
		return iwarp_find_scope(point, request);

	/* An address may be there twice, if once in the listener's VRF. */
	if (point->options.ifindex &&
	    !addr_link_of_local(target, point->options.ifindex, &request->link))
		return 0;
	return addr_link_of_local(target, 0, &request->link);
}

/* The host's own TCP has shaken hands with the peer, so its address is true. */
static bool iwarp_is_from_here(const struct cma_request *request)
{
	struct rdma_dev_addr link = { .net = request->link.net };

	return iwcm_can_loop_back(request->device) && saddr_is_loopback(&request->target) &&
	       (saddr_is_loopback(&request->peer) ||
		(!saddr_is_link_local(&request->peer) &&
		 !addr_link_of_local(&request->peer, 0, &link)));
}

/* Undoes iwcm_port_leave_lo(), if that is how the request came about. */
static void iwarp_restore_loopback(struct cma_request *request)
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

static int iwarp_check_request(struct cma_endpoint *point, struct iw_cm_event *event,
			       struct cma_request *request)
{
	struct net_device *netdev = NULL;
	int err;

	if (!iwarp_import_addr(&request->target, &event->local_addr) ||
	    !iwarp_import_addr(&request->peer, &event->remote_addr) ||
	    request->target.family != request->peer.family)
		return cma_refuse(request, CMA_CAUSE(BAD_REQUEST, -EAFNOSUPPORT));

	if (iwcm_can_loop_back(request->device))
		iwarp_restore_loopback(request);
	request->is_local = iwarp_is_from_here(request);

	if (!iwarp_find_link(point, request))
		netdev = dev_get_by_index(request->link.net, request->link.bound_dev_if);
	if (!netdev)
		return cma_refuse(request, CMA_CAUSE(TARGET_UNKNOWN, -EADDRNOTAVAIL));

	if (saddr_is_link_local(&request->peer))
		request->peer.in6.sin6_scope_id = netdev->ifindex;
	request->local = request->target;
	err = cma_request_check(request, netdev);
	dev_put(netdev);
	return err;
}

/* iw_cm cannot record what it refuses in atomic context, so the next request does. */
static void iwarp_report_overflow(struct cma_endpoint *point, struct cma_endpoint *listener,
				  const struct cma_request *request)
{
	unsigned int backlog, overflow = iwcm_take_overflow(point->lower, &backlog);

	if (overflow)
		cma_listener_refuse(listener, request,
				    CMA_CAUSE(BACKLOG_FULL, -ENOMEM, .limit = backlog,
					      .repeats = overflow - 1));
}

static int iwarp_handle_request(struct iw_cm_id *id, struct iw_cm_event *event)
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
	int err = iwarp_check_request(point, event, &request);

	if (err)
		return err;

	listener = cma_listener_get(&request);
	if (!listener)
		return -ECONNREFUSED;

	iwarp_report_overflow(point, listener, &request);
	iwarp_describe(&request.event.param.conn, event);
	err = cma_report_request(listener, &request);
	cma_listener_put(listener);
	return err;
}

static enum rdma_cm_event_type iwarp_outcome(int status)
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

/* An error makes iw_cm destroy the id, which rejects its request. */
int iwarp_handle_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct rdma_cm_event report = { .status = event->status };

	if (event->event == IW_CM_EVENT_CONNECT_REQUEST)
		return iwarp_handle_request(id, event);

	if (event->event == IW_CM_EVENT_CLOSE) {
		report.event = RDMA_CM_EVENT_DISCONNECTED;
	} else {
		report.event = iwarp_outcome(event->status);
		iwarp_describe(&report.param.conn, event);
	}
	if (report.event == RDMA_CM_EVENT_ESTABLISHED)
		iwarp_note_wire_port(id->context, id);
	cma_report(id->context, &report);
	return 0;
}

/* A provider on host TCP fails the call itself for what TCP reports. */
enum hawser_reason iwarp_explain(enum rdma_cm_event_type type, int status)
{
	if (type != RDMA_CM_EVENT_CONNECT_ERROR)
		return HAWSER_REASON_NONE;

	switch (status) {
	case -EADDRINUSE:
		return HAWSER_REASON_PORT_HELD_BY_TCP;
	case -EBUSY:
		return HAWSER_REASON_QP_UNAVAILABLE;
	case -ECONNREFUSED:
		return HAWSER_REASON_NOBODY_LISTENS;
	case -ETIMEDOUT:
		return HAWSER_REASON_PEER_SILENT;
	case -ENETUNREACH:
		return HAWSER_REASON_NO_ROUTE;
	default:
		return HAWSER_REASON_NONE;
	}
}
