// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checks a REQ or SIDR_REQ from the wire, and finds its listener. */
#include <linux/netdevice.h>
#include <rdma/ib_cache.h>

#include <hawser/addr.h>

#include "glue.h"
#include "header.h"

/* A request of either kind, on its way to cma/. */
struct arrival {
	struct cma_request request;
	const struct ib_gid_attr *gid;	/* on RoCE, the one that received it */
	u64 service_id;
	u16 pkey;
	const u8 *data;
	u8 data_len;
	union saddr target;		/* of family AF_IB if it names none */
};

static void arrival_from_req(struct arrival *arrival, const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct cma_request *request = &arrival->request;

	arrival->gid = req->ppath_sgid_attr;
	arrival->service_id = be64_to_cpu(req->primary_path->service_id);
	arrival->pkey = be16_to_cpu(req->primary_path->pkey);
	arrival->data_len = IB_CM_REQ_PRIVATE_DATA_SIZE;

	request->port = req->port;
	request->qp_type = req->qp_type;
	request->path = req->primary_path;
	request->alt_path = req->alternate_path;
	request->event.ece = req->ece;
	request->event.param.conn = (struct rdma_conn_param){
		.qp_num = req->remote_qpn,
		.srq = req->srq,
		.initiator_depth = req->initiator_depth,
		.responder_resources = req->responder_resources,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
		.flow_control = req->flow_control,
	};
}

static void arrival_from_sidr(struct arrival *arrival, const struct ib_cm_event *event)
{
	const struct ib_cm_sidr_req_event_param *req = &event->param.sidr_req_rcvd;

	arrival->gid = req->sgid_attr;
	arrival->service_id = be64_to_cpu(req->service_id);
	arrival->pkey = req->pkey;
	arrival->data_len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE;

	arrival->request.port = req->port;
	arrival->request.qp_type = IB_QPT_UD;
}

/* The interface that it came in on, with a reference, or NULL. */
static struct net_device *arrival_get_netdev(struct arrival *arrival)
{
	const struct cma_request *request = &arrival->request;
	struct net_device *netdev;

	if (rdma_protocol_ib(request->device, request->port))
		return ib_get_net_dev_by_params(request->device, request->port,
						arrival->pkey,
						request->path ? &request->path->sgid : NULL,
						&arrival->target.sa);
	if (!arrival->gid)
		return NULL;

	guard(rcu)();
	netdev = rdma_read_gid_attr_ndev_rcu(arrival->gid);
	if (IS_ERR(netdev))
		return NULL;
	dev_hold(netdev);
	return netdev;
}

static void scope_to(union saddr *addr, const struct net_device *netdev)
{
	if (saddr_is_link_local(addr))
		addr->in6.sin6_scope_id = netdev->ifindex;
}

/* The interface chooses the namespace, whose routes must agree with the request. */
static struct cma_endpoint *arrival_get_ip_listener(struct arrival *arrival)
{
	struct net_device *netdev = arrival_get_netdev(arrival);
	struct cma_request *request = &arrival->request;
	struct cma_endpoint *listener = NULL;
	struct net *net;

	if (!netdev)
		return NULL;

	scoped_guard(rcu)
		net = maybe_get_net(dev_net(netdev));
	if (!net)
		goto put_netdev;

	scope_to(&arrival->target, netdev);
	scope_to(&request->peer, netdev);
	request->local = arrival->target;
	addr_link_of_netdev(netdev, &request->link);
	if (!addr_check_request(netdev, &arrival->target, &request->peer))
		listener = cma_listener_get(net, arrival->service_id, request->device,
					    &arrival->target, netdev->ifindex);
	put_net(net);
put_netdev:
	dev_put(netdev);
	return listener;
}

/* With no interface to tell it, only the initial namespace is in reach. */
static struct cma_endpoint *arrival_get_gid_listener(struct arrival *arrival)
{
	struct cma_request *request = &arrival->request;
	union ib_gid sgid;

	if (request->path)
		sgid = request->path->sgid;
	else if (rdma_query_gid(request->device, request->port, 0, &sgid))
		return NULL;

	request->link.dev_type = ARPHRD_INFINIBAND;
	rdma_addr_set_sgid(&request->link, &sgid);
	ib_addr_set_pkey(&request->link, arrival->pkey);
	return cma_listener_get(&init_net, arrival->service_id, request->device,
				&arrival->target, 0);
}

static void gid_addr(union saddr *addr, const struct sa_path_rec *path,
		     const union ib_gid *gid)
{
	memset(addr, 0, sizeof(*addr));
	addr->family = AF_IB;
	addr->ib.sib_pkey = path->pkey;
	addr->ib.sib_flowinfo = path->flow_label;
	memcpy(&addr->ib.sib_addr, gid, sizeof(*gid));
}

/* An AF_IB listener sees GIDs, whatever the header says. */
static void arrival_use_gids(struct arrival *arrival, struct cma_endpoint *listener)
{
	struct cma_request *request = &arrival->request;
	const struct sa_path_rec *path = request->path;

	if (!path) {
		request->local = *cma_src(listener);
		memset(&request->peer, 0, sizeof(request->peer));
		request->peer.family = AF_IB;
		return;
	}

	gid_addr(&request->local, path, &path->sgid);
	request->local.ib.sib_sid = path->service_id;
	request->local.ib.sib_sid_mask = cpu_to_be64(U64_MAX);
	gid_addr(&request->peer, path, &path->dgid);
}

static int arrival_offer(struct arrival *arrival, struct cma_endpoint *listener)
{
	struct cma_request *request = &arrival->request;
	struct rdma_cm_event *event = &request->event;
	sa_family_t family = cma_src(listener)->family;
	size_t hidden = header_hidden_len(listener->id.ps, family);

	/* A listener of type 0 takes any. */
	if (listener->id.qp_type && listener->id.qp_type != request->qp_type)
		return -EINVAL;

	if (family == AF_IB)
		arrival_use_gids(arrival, listener);
	if (request->path)
		rdma_addr_set_dgid(&request->link, (union ib_gid *)&request->path->dgid);

	event->event = RDMA_CM_EVENT_CONNECT_REQUEST;
	if (request->qp_type == IB_QPT_UD) {
		event->param.ud.private_data = arrival->data + hidden;
		event->param.ud.private_data_len = arrival->data_len - hidden;
	} else {
		event->param.conn.private_data = arrival->data + hidden;
		event->param.conn.private_data_len = arrival->data_len - hidden;
	}
	return cma_report_request(listener, request);
}

/* On an error ib_cm destroys @cm_id, and rejects unless that error is -ENOMEM. */
static int request_arrived(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct arrival arrival = {
		.request.device = cm_id->device,
		.request.lower = cm_id,
		.request.target = &arrival.target,
		.data = event->private_data,
	};
	struct cma_endpoint *listener;
	int err;

	if (event->event == IB_CM_REQ_RECEIVED)
		arrival_from_req(&arrival, event);
	else if (event->event == IB_CM_SIDR_REQ_RECEIVED)
		arrival_from_sidr(&arrival, event);
	else
		return -EINVAL;

	err = header_parse(arrival.service_id, arrival.data, &arrival.request.peer,
			   &arrival.target);
	if (err)
		return err;

	listener = arrival.target.family == AF_IB ? arrival_get_gid_listener(&arrival) :
						    arrival_get_ip_listener(&arrival);
	if (!listener)
		return -ECONNREFUSED;

	err = arrival_offer(&arrival, listener);
	cma_listener_put(listener);
	if (!err && event->event == IB_CM_REQ_RECEIVED)
		glue_ask_for_time(cm_id);
	return err;
}

/*
 * ib_cm has one listener for each device and service ID, shared by all our
 * addresses and namespaces, and no backlog.
 */
int glue_listen(struct cma_endpoint *point, int backlog)
{
	__be64 service_id = rdma_get_service_id(&point->id, &cma_src(point)->sa);
	struct ib_cm_id *cm_id;

	cm_id = ib_cm_insert_listen(point->id.device, request_arrived, service_id);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);

	cma_set_lower(point, cm_id);
	return 0;
}
