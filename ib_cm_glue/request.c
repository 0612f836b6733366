// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checks a REQ or SIDR_REQ from the wire, works out its interface and namespace,
 * and offers it to a listener.
 *
 * A listener on a loopback address takes only local requests: those that this
 * host sent to itself. A request's addresses cannot show that, as any sender can
 * write them, and its communication ID may be predictable. So each id that connects
 * to its own RDMA port enters a table, with a digest of its request. The digest
 * covers the first PSN, which is random and never leaves the host. A SIDR_REQ has
 * no PSN, so its entry matches only once; a forger would have to beat the true
 * request, which arrives almost at once.
 */
#include <linux/jhash.h>
#include <linux/kcov.h>
#include <linux/moduleparam.h>
#include <linux/netdevice.h>
#include <linux/rhashtable.h>
#include <rdma/ib_cache.h>

#include <hawser/addr.h>

#include "glue.h"
#include "wire.h"

/* A request runs in no task of the sender's, so a fuzzer collects its coverage by this handle. */
#define REQUEST_KCOV_HANDLE 0x4857

/*
 * The P_Key in a request's body is the sender's word, and selects the interface and
 * so the namespace. Only the P_Key of the packet has been checked by the fabric.
 * But an mlx5 adapter whose firmware lacks set_deth_sqpn sends every management
 * packet with its first P_Key, and is refused in all other partitions.
 */
static bool check_partition = true;
module_param(check_partition, bool, 0644);
MODULE_PARM_DESC(check_partition,
		 "Refuse an InfiniBand request that travelled outside the partition it names");

/* Listeners and rules know a peer by the header's address, which its sender chooses freely. */
static bool check_source = true;
module_param(check_source, bool, 0644);
MODULE_PARM_DESC(check_source, "Refuse a RoCE request whose header does not name its sender");

/**
 * struct incoming - a REQ or SIDR_REQ, while it is examined
 * @request: the part that cma/ sees
 * @gid: the GID entry that received it; may be NULL on InfiniBand
 * @sender: the GID that it came from, or NULL if ib_cm does not say
 * @pkey: the P_Key that its body names
 * @packet_pkey: the P_Key that its packet travelled with
 * @data: its private data, header included
 * @data_len: the length of @data
 * @psn: the sender's first PSN; 0 for a SIDR_REQ
 * @gid_addr: @gid as an IP address, which stands in for a loopback target
 */
struct incoming {
	struct cma_request request;
	const struct ib_gid_attr *gid;
	const union ib_gid *sender;
	u16 pkey;
	u16 packet_pkey;
	const u8 *data;
	u8 data_len;
	u32 psn;
	union saddr gid_addr;
};

/* A cheap hash will do: only our own ids are keys, so no peer can lengthen a chain. */
static u32 local_request_hash(const void *comm_id, u32 len, u32 seed)
{
	return jhash_1word(*(const u32 *)comm_id, seed);
}

static const struct rhashtable_params local_request_params = {
	.head_offset = offsetof(struct ib_glue_id, local.node),
	.key_offset = offsetof(struct ib_glue_id, local.comm_id),
	.key_len = sizeof(__be32),
	.hashfn = local_request_hash,
	.min_size = 256,	/* a smaller table is resized by every burst of connections */
	.automatic_shrinking = true,
};

static struct rhashtable local_requests;

int ib_glue_local_requests_init(void)
{
	return rhashtable_init(&local_requests, &local_request_params);
}

void ib_glue_local_requests_exit(void)
{
	rhashtable_destroy(&local_requests);
}

/* The digest covers the addresses, so that an entry vouches only for the request as sent. */
static u32 local_request_digest(const union saddr *src, const union saddr *dst,
				u64 service_id, u32 psn)
{
	struct in6_addr from = saddr_host(src), to = saddr_host(dst);

	return psn + jhash_3words(ipv6_addr_hash(&from), ipv6_addr_hash(&to), service_id,
				  src->family << 16 | saddr_port(src));
}

/* Enters the request that @ep is about to send, if it goes to the id's own RDMA port. */
int ib_glue_local_request_add(struct cma_endpoint *ep, __be32 comm_id)
{
	const struct rdma_dev_addr *link = cma_link(ep);
	struct ib_glue_id *glue = ib_glue_id(ep);
	u64 service_id;
	int err;

	/* With AF_IB the consumer writes the header, and could claim any address. */
	if (cma_src(ep)->family == AF_IB ||
	    memcmp(link->src_dev_addr, link->dst_dev_addr, sizeof(link->src_dev_addr)))
		return 0;

	service_id = be64_to_cpu(rdma_get_service_id(&ep->id, &cma_dst(ep)->sa));
	glue->local.comm_id = comm_id;
	glue->local.digest = local_request_digest(cma_src(ep), cma_dst(ep), service_id,
						  ib_glue_is_datagram(ep) ? 0 : glue->psn);
	err = rhashtable_insert_fast(&local_requests, &glue->local.node, local_request_params);
	glue->in_local_table = !err;

	/* Only a request to a loopback address is sure to be refused without its entry. */
	return err && saddr_is_ip_loopback(cma_dst(ep)) ? -ENOMEM : 0;
}

void ib_glue_local_request_del(struct cma_endpoint *ep)
{
	struct ib_glue_id *glue = ib_glue_id(ep);

	if (!glue->in_local_table)
		return;

	rhashtable_remove_fast(&local_requests, &glue->local.node, local_request_params);
	glue->in_local_table = false;
}

/*
 * If @in is a local request, returns its sender's namespace, with a reference;
 * otherwise NULL. The sender may be closed meanwhile, but it leaves the table
 * first, and both it and its namespace are freed only after a grace period.
 */
static struct net *local_request_get_net(const struct incoming *in, __be32 comm_id)
{
	const struct cma_request *request = &in->request;
	bool datagram = !request->path;
	struct ib_glue_id *sender;
	struct cma_endpoint *ep;
	u32 digest;

	guard(rcu)();
	sender = rhashtable_lookup(&local_requests, &comm_id, local_request_params);
	if (!sender)
		return NULL;

	ep = ib_glue_endpoint(sender);
	if (ib_glue_is_datagram(ep) != datagram || !cma_is_connecting(ep))
		return NULL;

	/* A SIDR_REQ that matches inverts the digest, so that no second one does. */
	digest = local_request_digest(&request->peer, &request->target, request->service_id,
				      in->psn);
	if (cmpxchg(&sender->local.digest, digest, datagram ? ~digest : digest) != digest)
		return NULL;
	return maybe_get_net(ep->net);
}

static void incoming_from_req(struct incoming *in, const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct cma_request *request = &in->request;

	in->gid = req->ppath_sgid_attr;
	in->sender = &req->primary_path->dgid;
	in->psn = req->starting_psn;
	in->pkey = be16_to_cpu(req->primary_path->pkey);
	in->packet_pkey = req->bth_pkey;
	in->data_len = IB_CM_REQ_PRIVATE_DATA_SIZE;

	request->service_id = be64_to_cpu(req->primary_path->service_id);
	request->has_timeout = true;
	request->response_order = max(req->remote_cm_response_timeout - IB_GLUE_ORDER_OF_MS, 0);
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

static void incoming_from_sidr(struct incoming *in, const struct ib_cm_event *event)
{
	const struct ib_cm_sidr_req_event_param *req = &event->param.sidr_req_rcvd;

	in->gid = req->sgid_attr;
	in->sender = ib_glue_own_cm ? ib_glue_own_cm->request_sender(in->request.lower) : NULL;
	in->pkey = req->pkey;
	in->packet_pkey = req->bth_pkey;
	in->data_len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE;

	in->request.service_id = be64_to_cpu(req->service_id);
	in->request.port = req->port;
	in->request.qp_type = IB_QPT_UD;
}

static bool same_partition(u16 a, u16 b)
{
	return !((a ^ b) & IB_DEFAULT_PKEY_PARTIAL);
}

/* Checks the fields that ib_cm takes on the sender's word, and records a refusal. */
static noinline_for_stack int incoming_check(struct incoming *in, const struct ib_cm_event *event)
{
	struct cma_request *request = &in->request;
	struct ib_device *device = request->device;

	/* If the request names a GID of another device, ib_cm gives that device's RDMA port. */
	if (!rdma_is_port_valid(device, request->port) ||
	    (request->path && !ib_glue_path_has_mtu(request->path)) ||
	    (request->alt_path &&
	     !ib_glue_path_starts_on(device, event->param.req_rcvd.alternate_path)))
		return cma_refuse(request, CMA_CAUSE(BAD_REQUEST, -EINVAL));

	if (READ_ONCE(check_partition) && rdma_protocol_ib(device, request->port) &&
	    !same_partition(in->pkey, in->packet_pkey))
		return cma_refuse(request, CMA_CAUSE(WRONG_PARTITION, -EINVAL,
						     .value = in->pkey,
						     .limit = in->packet_pkey));
	return 0;
}

/* The member of @vrf on the request's RDMA port and partition, with a reference; or NULL. */
static noinline struct net_device *incoming_get_vrf_member(struct incoming *in,
							   struct net_device *vrf)
{
	const struct cma_request *request = &in->request;
	struct list_head *iter = &vrf->adj_list.lower;
	struct rdma_dev_addr link = {};
	struct net_device *netdev;

	guard(rcu)();
	while ((netdev = netdev_next_lower_dev_rcu(vrf, &iter))) {
		addr_link_of_netdev(netdev, &link);
		if (addr_port_carries(request->device, request->port, &link) &&
		    same_partition(ib_addr_get_pkey(&link), in->pkey))
			break;
	}
	dev_hold(netdev);
	return netdev;
}

static struct net_device *incoming_get_ipoib(struct incoming *in)
{
	const struct cma_request *request = &in->request;
	struct net_device *found, *netdev;

	found = ib_get_net_dev_by_params(request->device, request->port, in->pkey,
					 request->path ? &request->path->sgid : NULL,
					 &request->target.sa);
	if (!found || !netif_is_l3_master(found))
		return found;

	/* Older IPoIB returns an interface's master, which is right for a bond but not a VRF. */
	netdev = incoming_get_vrf_member(in, found);
	dev_put(found);
	return netdev;
}

/* The interface that the request came in on, with a reference; or NULL. */
static struct net_device *incoming_get_netdev(struct incoming *in)
{
	const struct cma_request *request = &in->request;
	struct net_device *netdev;

	if (rdma_protocol_ib(request->device, request->port))
		return incoming_get_ipoib(in);
	if (!in->gid)
		return NULL;

	guard(rcu)();
	netdev = rdma_read_gid_attr_ndev_rcu(in->gid);
	if (IS_ERR(netdev))
		return NULL;
	dev_hold(netdev);
	return netdev;
}

static void set_scope(union saddr *addr, const struct net_device *netdev)
{
	if (saddr_is_link_local(addr))
		addr->in6.sin6_scope_id = netdev->ifindex;
}

static noinline int incoming_refuse_source(struct incoming *in)
{
	struct cma_request *request = &in->request;
	struct cma_cause *cause = CMA_CAUSE(FALSE_SOURCE, -ECONNREFUSED, .other = request->peer);

	saddr_of_gid(&request->peer, in->sender);
	return cma_refuse(request, cause);
}

/*
 * On RoCE a GID is an IP address. A loopback request names another, but passes
 * cma_request_check() only if it is local.
 */
static int incoming_check_source(struct incoming *in)
{
	const struct cma_request *request = &in->request;
	struct in6_addr claimed = saddr_host(&request->peer);

	if (!in->sender || !memcmp(&claimed, in->sender, sizeof(claimed)) || request->is_local ||
	    saddr_is_ip_loopback(&request->target) ||
	    !rdma_protocol_roce(request->device, request->port) || !READ_ONCE(check_source))
		return 0;
	return incoming_refuse_source(in);
}

/* Gives the request the link and namespace of @netdev, which may be NULL, if they exist. */
static bool incoming_take_netdev(struct incoming *in, struct net_device *netdev)
{
	struct cma_request *request = &in->request;

	scoped_guard(rcu)
		request->link.net = netdev ? maybe_get_net(dev_net(netdev)) : NULL;
	if (!request->link.net)
		return false;

	set_scope(&request->target, netdev);
	set_scope(&request->peer, netdev);
	addr_link_of_netdev(netdev, &request->link);
	return true;
}

/* Places an IP request in the namespace of its interface. @sender is NULL unless it is local. */
static int incoming_place_by_interface(struct incoming *in, struct net *sender)
{
	struct net_device *netdev = incoming_get_netdev(in);
	struct cma_request *request = &in->request;
	int err;

	if (!incoming_take_netdev(in, netdev)) {
		dev_put(netdev);
		return cma_refuse(request, CMA_CAUSE(TARGET_UNKNOWN, -ECONNREFUSED));
	}

	if (saddr_is_ip_loopback(&request->target)) {
		saddr_of_gid(&in->gid_addr, &in->gid->gid);
		request->own = &in->gid_addr;
	}
	request->is_local = sender && net_eq(sender, request->link.net);
	err = incoming_check_source(in) ?: cma_request_check(request, netdev);
	dev_put(netdev);
	return err;
}

/* Places a request that has no interface in @net, with the GID that it was sent to. */
static int incoming_place_by_gid(struct incoming *in, struct net *net)
{
	struct cma_request *request = &in->request;
	union ib_gid sgid;

	request->link.net = get_net(net);
	if (request->path)
		sgid = request->path->sgid;
	else if (rdma_query_gid(request->device, request->port, 0, &sgid))
		return cma_refuse(request, CMA_CAUSE(TARGET_UNKNOWN, -ECONNREFUSED));

	request->link.dev_type = ARPHRD_INFINIBAND;
	rdma_addr_set_sgid(&request->link, &sgid);
	ib_addr_set_pkey(&request->link, in->pkey);
	return 0;
}

/*
 * Sets request->link, or records a refusal. If that has a namespace afterwards,
 * even after a failure, the caller must put it.
 */
static noinline_for_stack int incoming_place(struct incoming *in, __be32 comm_id)
{
	struct cma_request *request = &in->request;
	struct net *sender;
	int err;

	/* A request with no IP address has no interface, and goes to the initial namespace. */
	if (request->target.family == AF_IB)
		return incoming_place_by_gid(in, &init_net);

	sender = local_request_get_net(in, comm_id);
	request->is_local = sender;

	/* InfiniBand loops back without IPoIB, and into the sender's namespace. */
	if (saddr_is_loopback(&request->target) &&
	    rdma_protocol_ib(request->device, request->port))
		err = cma_request_check(request, NULL) ?: incoming_place_by_gid(in, sender);
	else
		err = incoming_place_by_interface(in, sender);

	if (sender)
		put_net(sender);
	return err;
}

static void set_gid_addr(union saddr *addr, const struct sa_path_rec *path,
			 const union ib_gid *gid)
{
	memset(addr, 0, sizeof(*addr));
	addr->family = AF_IB;
	addr->ib.sib_pkey = path->pkey;
	addr->ib.sib_flowinfo = path->flow_label;
	memcpy(&addr->ib.sib_addr, gid, sizeof(*gid));
}

/* Gives the child of an AF_IB listener GIDs for addresses, whatever the header says. */
static void incoming_use_gids(struct incoming *in, struct cma_endpoint *listener)
{
	struct cma_request *request = &in->request;
	const struct sa_path_rec *path = request->path;

	if (!path) {
		request->local = *cma_src(listener);
		memset(&request->peer, 0, sizeof(request->peer));
		request->peer.family = AF_IB;
		return;
	}

	set_gid_addr(&request->local, path, &path->sgid);
	request->local.ib.sib_sid = path->service_id;
	request->local.ib.sib_sid_mask = cpu_to_be64(U64_MAX);
	set_gid_addr(&request->peer, path, &path->dgid);
}

static noinline_for_stack int incoming_offer(struct incoming *in, struct cma_endpoint *listener)
{
	struct cma_request *request = &in->request;
	struct rdma_cm_event *event = &request->event;
	sa_family_t family = cma_src(listener)->family;
	size_t hidden = ib_glue_header_hidden_len(listener->id.ps, family);

	/* A listener whose QP type is 0 takes requests of any type. */
	if (listener->id.qp_type && listener->id.qp_type != request->qp_type)
		return cma_listener_refuse(listener, request,
					   CMA_CAUSE(WRONG_QP_TYPE, -EINVAL,
						     .value = request->qp_type,
						     .limit = listener->id.qp_type));

	if (family == AF_IB)
		incoming_use_gids(in, listener);
	else
		request->local = request->target;
	if (request->path)
		rdma_addr_set_dgid(&request->link, (union ib_gid *)&request->path->dgid);

	event->event = RDMA_CM_EVENT_CONNECT_REQUEST;
	if (request->qp_type == IB_QPT_UD) {
		event->param.ud.private_data = in->data + hidden;
		event->param.ud.private_data_len = in->data_len - hidden;
	} else {
		event->param.conn.private_data = in->data + hidden;
		event->param.conn.private_data_len = in->data_len - hidden;
	}
	return cma_report_request(listener, request);
}

static int request_examine(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct incoming in = {
		.request.device = cm_id->device,
		.request.lower = cm_id,
		.request.has_gids = true,
		.request.peer_retries = true,
		.request.own = &in.request.target,
		.data = event->private_data,
	};
	struct cma_request *request = &in.request;
	struct cma_endpoint *listener = NULL;
	int err;

	if (event->event == IB_CM_REQ_RECEIVED)
		incoming_from_req(&in, event);
	else if (event->event == IB_CM_SIDR_REQ_RECEIVED)
		incoming_from_sidr(&in, event);
	else
		return -EINVAL;

	err = ib_glue_header_parse(request->service_id, in.data, &request->peer, &request->target);
	if (err)
		return cma_refuse(request, CMA_CAUSE(BAD_REQUEST, err));
	err = incoming_check(&in, event);
	if (err)
		return err;

	if (!incoming_place(&in, cm_id->remote_id))
		listener = cma_listener_get(request);
	err = listener ? incoming_offer(&in, listener) : -ECONNREFUSED;
	if (listener)
		cma_listener_put(listener);
	if (request->link.net)
		put_net(request->link.net);

	/* If the peer resends before the consumer has answered, an MRA tells it to wait. */
	if (!err && event->event == IB_CM_REQ_RECEIVED)
		ib_prepare_cm_mra(cm_id);
	return err;
}

/*
 * The handler of every listen point; @cm_id is new. On an error ib_cm destroys it,
 * and rejects the request unless that error is -ENOMEM.
 */
static int request_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	int err;

	kcov_remote_start(kcov_remote_handle(KCOV_SUBSYSTEM_COMMON, REQUEST_KCOV_HANDLE));
	err = request_examine(cm_id, event);
	kcov_remote_stop();

	/*
	 * cma/ frees a child that it refuses without closing it. Such a child has sent
	 * no REP and has no watchdog running, so only this pointer to it is left.
	 */
	if (err)
		WRITE_ONCE(cm_id->context, NULL);
	return err;
}

/* Records a request that our ib_cm has rejected because nobody listens on its device. */
void ib_glue_record_unheard(const struct hawser_unheard *unheard)
{
	struct incoming in = {
		.request.device = unheard->device,
		.request.port = unheard->port,
		.request.service_id = unheard->service_id,
		.request.own = &in.request.target,
		.gid = unheard->gid,
		.sender = &unheard->sender,
		.pkey = unheard->pkey,
	};
	struct cma_request *request = &in.request;
	struct net_device *netdev = NULL;

	if (!cma_serves(unheard->service_id) ||
	    ib_glue_header_parse(unheard->service_id, unheard->private_data, &request->peer,
				 &request->target))
		return;

	if (request->target.family == AF_IB)
		memcpy(&request->peer.ib.sib_addr, in.sender, sizeof(*in.sender));
	else
		netdev = incoming_get_netdev(&in);
	incoming_take_netdev(&in, netdev);
	dev_put(netdev);

	if (request->target.family == AF_IB || !incoming_check_source(&in))
		cma_report_unheard(request);
	if (request->link.net)
		put_net(request->link.net);
}

/*
 * ib_cm has one listener for each device and service ID, shared by all our
 * addresses, RDMA ports and namespaces. It has no backlog, and its context is NULL.
 */
int ib_glue_listen(struct cma_endpoint *point, int backlog, struct mem_cgroup *memcg,
		   struct cma_cause *cause)
{
	__be64 service_id = rdma_get_service_id(&point->id, &cma_src(point)->sa);
	struct ib_cm_id *cm_id;

	cm_id = ib_cm_insert_listen(point->id.device, request_handler, service_id);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);

	point->lower = cm_id;
	return 0;
}
