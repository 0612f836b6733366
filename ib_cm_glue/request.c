// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checks a REQ or SIDR_REQ from the wire, and finds its listener. */
#include <linux/kcov.h>
#include <linux/netdevice.h>
#include <rdma/ib_cache.h>

#include <hawser/addr.h>

#include "glue.h"
#include "header.h"

/* No task of this host stands behind a request, so a fuzzer follows them by this number. */
#define REQUEST_KCOV_HANDLE 0x4857

/* A request of either kind, on its way to cma/. */
struct arrival {
	struct cma_request request;
	const struct ib_gid_attr *gid;	/* on RoCE, the one that received it */
	u16 pkey;			/* the one that it names... */
	u16 packet_pkey;		/* ...and the one that it travelled with */
	const u8 *data;
	u8 data_len;
	u32 psn;
	union saddr own;		/* stands in for a loopback target */
};

static void arrival_from_req(struct arrival *arrival, const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct cma_request *request = &arrival->request;

	arrival->gid = req->ppath_sgid_attr;
	arrival->psn = req->starting_psn;
	arrival->pkey = be16_to_cpu(req->primary_path->pkey);
	arrival->packet_pkey = req->bth_pkey;
	arrival->data_len = IB_CM_REQ_PRIVATE_DATA_SIZE;

	request->service_id = be64_to_cpu(req->primary_path->service_id);
	request->has_timeout = true;
	request->response_order = max(req->remote_cm_response_timeout - GLUE_ORDER_OF_MS, 0);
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
	arrival->pkey = req->pkey;
	arrival->packet_pkey = req->bth_pkey;
	arrival->data_len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE;

	arrival->request.service_id = be64_to_cpu(req->service_id);
	arrival->request.port = req->port;
	arrival->request.qp_type = IB_QPT_UD;
}

static bool same_partition(u16 a, u16 b)
{
	return !((a ^ b) & IB_DEFAULT_PKEY_PARTIAL);
}

/* What ib_cm takes on the sender's word. It may even give the port of another device. */
static int arrival_check(const struct arrival *arrival, const struct ib_cm_event *event)
{
	const struct cma_request *request = &arrival->request;

	if (!rdma_is_port_valid(request->device, request->port))
		return -EINVAL;
	if (rdma_protocol_ib(request->device, request->port) &&
	    !same_partition(arrival->pkey, arrival->packet_pkey))
		return -EINVAL;
	if (request->path && !glue_path_has_mtu(request->path))
		return -EINVAL;
	if (request->alt_path &&
	    !glue_path_starts_on(request->device, event->param.req_rcvd.alternate_path))
		return -EINVAL;
	return 0;
}

/* The interface of @vrf that has the request's port and partition, with a reference. */
static noinline struct net_device *arrival_get_within(struct arrival *arrival,
						      struct net_device *vrf)
{
	const struct cma_request *request = &arrival->request;
	struct list_head *iter = &vrf->adj_list.lower;
	struct rdma_dev_addr link = {};
	struct net_device *netdev;

	guard(rcu)();
	while ((netdev = netdev_next_lower_dev_rcu(vrf, &iter))) {
		addr_link_of_netdev(netdev, &link);
		if (addr_port_carries(request->device, request->port, &link) &&
		    same_partition(ib_addr_get_pkey(&link), arrival->pkey))
			break;
	}
	dev_hold(netdev);
	return netdev;
}

static struct net_device *arrival_get_ipoib(struct arrival *arrival)
{
	const struct cma_request *request = &arrival->request;
	struct net_device *found, *netdev;

	found = ib_get_net_dev_by_params(request->device, request->port, arrival->pkey,
					 request->path ? &request->path->sgid : NULL,
					 &request->target.sa);
	if (!found || !netif_is_l3_master(found))
		return found;

	/* Older IPoIB takes a VRF for a bond, and names that. */
	netdev = arrival_get_within(arrival, found);
	dev_put(found);
	return netdev;
}

/* The interface that it came in on, with a reference, or NULL. */
static struct net_device *arrival_get_netdev(struct arrival *arrival)
{
	const struct cma_request *request = &arrival->request;
	struct net_device *netdev;

	if (rdma_protocol_ib(request->device, request->port))
		return arrival_get_ipoib(arrival);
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

/* The interface chooses the namespace. */
static int arrival_place_by_interface(struct arrival *arrival, struct net *sender)
{
	struct net_device *netdev = arrival_get_netdev(arrival);
	struct cma_request *request = &arrival->request;
	int err;

	scoped_guard(rcu)
		request->link.net = netdev ? maybe_get_net(dev_net(netdev)) : NULL;
	if (!request->link.net) {
		dev_put(netdev);
		return cma_refuse(request, CMA_CAUSE(TARGET_UNKNOWN, -ECONNREFUSED));
	}

	scope_to(&request->target, netdev);
	scope_to(&request->peer, netdev);
	addr_link_of_netdev(netdev, &request->link);
	if (saddr_is_ip_loopback(&request->target)) {
		saddr_of_gid(&arrival->own, &arrival->gid->gid);
		request->own = &arrival->own;
	}
	request->is_local = sender && net_eq(sender, request->link.net);
	err = cma_request_check(request, netdev);
	dev_put(netdev);
	return err;
}

static int arrival_place_by_gid(struct arrival *arrival, struct net *net)
{
	struct cma_request *request = &arrival->request;
	union ib_gid sgid;

	request->link.net = get_net(net);
	if (request->path)
		sgid = request->path->sgid;
	else if (rdma_query_gid(request->device, request->port, 0, &sgid))
		return cma_refuse(request, CMA_CAUSE(TARGET_UNKNOWN, -ECONNREFUSED));

	request->link.dev_type = ARPHRD_INFINIBAND;
	rdma_addr_set_sgid(&request->link, &sgid);
	ib_addr_set_pkey(&request->link, arrival->pkey);
	return 0;
}

/* Sets the link. Even after a failure, a namespace there has a reference. */
static int arrival_place(struct arrival *arrival, __be32 comm_id)
{
	struct cma_request *request = &arrival->request;
	struct net *sender;
	int err;

	/* With no interface to tell it, only the initial namespace is in reach. */
	if (request->target.family == AF_IB)
		return arrival_place_by_gid(arrival, &init_net);

	sender = glue_postmark_sender(request, comm_id, arrival->psn);
	request->is_local = sender;

	/* InfiniBand loops back without IPoIB, and into the sender's namespace. */
	if (saddr_is_loopback(&request->target) &&
	    rdma_protocol_ib(request->device, request->port))
		err = cma_request_check(request, NULL) ?: arrival_place_by_gid(arrival, sender);
	else
		err = arrival_place_by_interface(arrival, sender);

	if (sender)
		put_net(sender);
	return err;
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
		return cma_listener_refuse(listener, request,
					   CMA_CAUSE(WRONG_QP_TYPE, -EINVAL,
						     .value = request->qp_type,
						     .limit = listener->id.qp_type));

	if (family == AF_IB)
		arrival_use_gids(arrival, listener);
	else
		request->local = request->target;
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

static int request_examine(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct arrival arrival = {
		.request.device = cm_id->device,
		.request.lower = cm_id,
		.request.has_gids = true,
		.request.own = &arrival.request.target,
		.data = event->private_data,
	};
	struct cma_request *request = &arrival.request;
	struct cma_endpoint *listener = NULL;
	int err;

	if (event->event == IB_CM_REQ_RECEIVED)
		arrival_from_req(&arrival, event);
	else if (event->event == IB_CM_SIDR_REQ_RECEIVED)
		arrival_from_sidr(&arrival, event);
	else
		return -EINVAL;

	err = header_parse(request->service_id, arrival.data, &request->peer, &request->target) ?:
	      arrival_check(&arrival, event);
	if (err)
		return cma_refuse(request, CMA_CAUSE(BAD_REQUEST, err));

	if (!arrival_place(&arrival, cm_id->remote_id))
		listener = cma_listener_get(request);
	err = listener ? arrival_offer(&arrival, listener) : -ECONNREFUSED;
	if (listener)
		cma_listener_put(listener);
	if (request->link.net)
		put_net(request->link.net);

	if (!err && event->event == IB_CM_REQ_RECEIVED)
		glue_ask_for_time(cm_id);
	return err;
}

/* On an error ib_cm destroys @cm_id, and rejects unless that error is -ENOMEM. */
static int request_arrived(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	int err;

	kcov_remote_start(kcov_remote_handle(KCOV_SUBSYSTEM_COMMON, REQUEST_KCOV_HANDLE));
	err = request_examine(cm_id, event);
	kcov_remote_stop();
	return err;
}

/*
 * ib_cm has one listener for each device and service ID, shared by all our
 * addresses and namespaces, and no backlog.
 */
int glue_listen(struct cma_endpoint *point, int backlog, struct mem_cgroup *memcg,
		struct cma_cause *cause)
{
	__be64 service_id = rdma_get_service_id(&point->id, &cma_src(point)->sa);
	struct ib_cm_id *cm_id;

	cm_id = ib_cm_insert_listen(point->id.device, request_arrived, service_id);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);

	point->lower = cm_id;
	return 0;
}
