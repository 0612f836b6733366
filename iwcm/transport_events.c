// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* iw_cm's events, checked and put in the terms of cma/. */

#include <linux/netdevice.h>

#include <hawser/addr.h>

#include "transport.h"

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
	struct sockaddr_in6 *local = &request->local.in6;
	struct net_device *netdev;
	u32 port;

	if (!local->sin6_scope_id)
		local->sin6_scope_id = saddr_scope(cma_src(point));
	if (local->sin6_scope_id)
		return addr_link_of_local(&request->local, &request->link);

	rdma_for_each_port(request->device, port) {
		netdev = ib_device_get_netdev(request->device, port);
		local->sin6_scope_id = netdev && net_eq(dev_net(netdev), request->link.net) ?
				       netdev->ifindex : 0;
		dev_put(netdev);
		if (!addr_link_of_local(&request->local, &request->link))
			return 0;
	}
	return -EADDRNOTAVAIL;
}

/* The target must be ours in the listener's namespace, with a route back from it. */
static int iwarp_check_request(struct cma_endpoint *point, struct cma_request *request)
{
	struct net_device *netdev;
	int err;

	if (request->local.family != request->peer.family)
		return -EAFNOSUPPORT;

	if (saddr_is_link_local(&request->local))
		err = iwarp_find_scope(point, request);
	else
		err = addr_link_of_local(&request->local, &request->link);
	if (err)
		return err;
	if (saddr_is_link_local(&request->peer))
		request->peer.in6.sin6_scope_id = request->link.bound_dev_if;

	netdev = dev_get_by_index(request->link.net, request->link.bound_dev_if);
	if (!netdev)
		return -ENODEV;
	err = addr_check_request(netdev, &request->local, &request->peer);
	dev_put(netdev);
	return err;
}

static int iwarp_handle_request(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct cma_endpoint *point = id->context;
	struct cma_request request = {
		.device = id->device,
		.port = point->id.port_num,
		.qp_type = IB_QPT_RC,
		.target = &request.local,
		.link.net = cma_link(point)->net,
		.lower = id,
		.event.event = RDMA_CM_EVENT_CONNECT_REQUEST,
	};
	int err;

	if (!iwarp_import_addr(&request.local, &event->local_addr) ||
	    !iwarp_import_addr(&request.peer, &event->remote_addr))
		return -EAFNOSUPPORT;
	err = iwarp_check_request(point, &request);
	if (err)
		return err;

	iwarp_describe(&request.event.param.conn, event);
	return cma_report_request(point, &request);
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
	cma_report(id->context, &report);
	return 0;
}
