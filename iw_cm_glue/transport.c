// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The transport operations for iWARP, on top of iw_cm.ko. */

#include <linux/module.h>
#include <net/inet_hashtables.h>

#include <hawser/addr.h>

#include <hawser/iw_quirks.h>
#include "glue.h"

static int iwarp_admits(enum rdma_ucm_port_space ps, sa_family_t family)
{
	if (family == AF_IB)
		return -EAFNOSUPPORT;
	if (ps == RDMA_PS_IPOIB)
		return -EINVAL;
	return ps == RDMA_PS_SDP ? -EOPNOTSUPP : 0;
}

static bool iwarp_host_holds_port(struct net *net, u16 port)
{
	struct inet_hashinfo *tcp = net->ipv4.tcp_death_row.hashinfo;
	struct inet_bind_hashbucket *head;
	struct inet_bind_bucket *bucket;

	head = &tcp->bhash[inet_bhashfn(net, port, tcp->bhash_size)];
	spin_lock_bh(&head->lock);
	inet_bind_bucket_for_each(bucket, &head->chain)
		if (bucket->port == port && net_eq(ib_net(bucket), net))
			break;
	spin_unlock_bh(&head->lock);
	return bucket;
}

/* Second best, as it has no datagrams. */
static enum cma_rank iwarp_rank_loopback(const struct ib_device *device)
{
	return iwcm_can_loop_back(device) ? CMA_RANK_FALLBACK : CMA_RANK_UNFIT;
}

static struct iw_cm_id *iwarp_create(struct cma_endpoint *ep, bool connecting,
				     struct mem_cgroup *memcg)
{
	const struct iwcm_scope scope = {
		.net = ep->net,
		.memcg = memcg,
		.ifindex = saddr_is_zero_or_loopback(cma_src(ep)) ? 0 : cma_link(ep)->bound_dev_if,
		.any_port = ep->ephemeral,
		.connecting = connecting,
		.for_user = connecting && cma_is_user(ep),
	};
	struct iw_cm_id *id = iw_create_cm_id(ep->id.device, iwarp_handle_event, ep);

	if (IS_ERR(id))
		return id;

	iwcm_set_scope(id, &scope);
	id->local_addr = ep->id.route.addr.src_addr;
	id->remote_addr = ep->id.route.addr.dst_addr;
	id->tos = ep->options.tos;
	id->tos_set = cma_given(&ep->options, TOS);
	return id;
}

/* Drivers call this to add to a listing, which keeps the lower id alive. */
struct iw_cm_id *rdma_iw_cm_id(struct rdma_cm_id *id)
{
	struct cma_endpoint *ep = cma_endpoint_of(id);

	return READ_ONCE(ep->transport) == &iw_glue_transport ? READ_ONCE(ep->lower) : NULL;
}
EXPORT_SYMBOL(rdma_iw_cm_id);

/* A wildcard must not take the port from TCP where it could get no request. */
static bool iwarp_serves_wildcard(struct cma_endpoint *point)
{
	struct rdma_dev_addr link = { .net = point->net, .bound_dev_if = point->options.ifindex };
	struct ib_device *device = point->id.device;
	u32 port;

	if (point->id.qp_type == IB_QPT_UD)
		return false;
	if (saddr_is_loopback(cma_src(point)))
		return iwcm_can_loop_back(device);
	if (!link.bound_dev_if)
		return true;

	rdma_for_each_port(device, port)
		if (addr_port_carries(device, port, &link))
			return true;
	return false;
}

static int iwarp_listen(struct cma_endpoint *point, int backlog, struct mem_cgroup *memcg,
			struct cma_cause *cause)
{
	struct iw_cm_id *id;
	int err;

	if (saddr_is_zero_or_loopback(cma_src(point)) && !iwarp_serves_wildcard(point))
		return -EXDEV;
	if (point->id.qp_type == IB_QPT_UD)
		return -EOPNOTSUPP;

	id = iwarp_create(point, false, memcg);
	if (IS_ERR(id))
		return PTR_ERR(id);
	id->afonly = point->options.afonly;

	/* A request may come before the call returns. */
	point->lower = id;
	err = iw_cm_listen(id, backlog);
	if (err)
		iw_destroy_cm_id(id);
	return err;
}

static void iwarp_close(struct cma_endpoint *ep, void *lower)
{
	iw_destroy_cm_id(lower);
}

/* Connect or accept, either of which may block for seconds. */
static int iwarp_set_up(struct cma_endpoint *ep, const struct rdma_conn_param *param,
			int (*call)(struct iw_cm_id *id, struct iw_cm_conn_param *param),
			struct cma_cause *cause)
{
	struct iw_cm_conn_param iw_param = {
		.qpn = param->qp_num,
		.ird = param->responder_resources,
		.ord = param->initiator_depth,
		.private_data = param->private_data,
		.private_data_len = param->private_data ? param->private_data_len : 0,
	};
	struct iw_cm_id *id = ep->lower;
	int err;

	if (iw_param.private_data_len > iwcm_quirk_max_data(ep->id.device))
		return -EINVAL;
	err = cma_qp_to_rtr(ep, param, cause);
	if (err)
		return err;

	cma_downcall_begin(ep);
	err = call(id, &iw_param);
	cma_downcall_end(ep);
	return err;
}

static int iwarp_connect(struct cma_endpoint *ep, const struct rdma_conn_param *param,
			 const struct rdma_ucm_ece *ece, struct cma_cause *cause)
{
	struct iw_cm_id *id;
	int err;

	if (ep->id.qp_type == IB_QPT_UD)
		return -EOPNOTSUPP;

	id = iwarp_create(ep, true, NULL);
	if (IS_ERR(id))
		return PTR_ERR(id);

	cma_set_lower(ep, id);
	err = iwarp_set_up(ep, param, iw_cm_connect, cause);
	if (err) {
		cma_set_lower(ep, NULL);
		iw_destroy_cm_id(id);
		return err;
	}
	return 0;
}

static void iwarp_adopt(struct cma_endpoint *ep)
{
	struct iw_cm_id *id = ep->lower;

	id->context = ep;
	iwcm_set_scope(id, &(struct iwcm_scope){ .net = ep->net, .for_user = cma_is_user(ep) });
	iwarp_note_wire_port(ep, id);
}

static int iwarp_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
			const struct rdma_ucm_ece *ece, struct cma_cause *cause)
{
	return param ? iwarp_set_up(ep, param, iw_cm_accept, cause) : -EINVAL;
}

static int iwarp_reject(struct cma_endpoint *ep, const void *data, u8 len, u8 reason)
{
	if (len > iwcm_quirk_max_data(ep->id.device))
		return -EINVAL;
	return iw_cm_reject(ep->lower, data, len);
}

static int iwarp_disconnect(struct cma_endpoint *ep, struct cma_cause *cause)
{
	return ep->lower ? iw_cm_disconnect(ep->lower, 0) : -EINVAL;
}

static int iwarp_sever(struct cma_endpoint *ep)
{
	return iw_cm_disconnect(ep->lower, 1);
}

static int iwarp_init_qp_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr, int *mask)
{
	int err = 0;

	if (ep->lower) {
		err = iw_cm_init_qp_attr(ep->lower, attr, mask);
	} else {
		*mask = IB_QP_ACCESS_FLAGS | IB_QP_STATE;
		attr->qp_access_flags = 0;
	}
	attr->port_num = ep->id.port_num;
	*mask |= IB_QP_PORT;
	return err;
}

static void iwarp_read_gids(struct cma_endpoint *ep, union ib_gid *sgid, union ib_gid *dgid)
{
	rdma_addr_get_sgid(cma_link(ep), sgid);
	rdma_addr_get_dgid(cma_link(ep), dgid);
}

/* TCP does the timing, and there is no path. */
static int iwarp_read_option(struct cma_endpoint *ep, enum hawser_option option, u32 *value)
{
	switch (option) {
	case HAWSER_OPT_TOS:
		return -ENODATA;
	case HAWSER_OPT_WIRE_PORT:
		*value = READ_ONCE(ep->wire_port);
		return *value ? 0 : -ENODATA;
	case HAWSER_OPT_MAX_CONNECT_DATA:
	case HAWSER_OPT_MAX_ACCEPT_DATA:
	case HAWSER_OPT_MAX_REJECT_DATA:
		/* MPA has room for more than the API can say. */
		*value = iwcm_quirk_max_data(ep->id.device);
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

const struct cma_transport iw_glue_transport = {
	.name = "iwarp",
	.serves = rdma_cap_iw_cm,
	.admits = iwarp_admits,
	.host_holds_port = iwarp_host_holds_port,
	.rank_loopback = iwarp_rank_loopback,
	.listen = iwarp_listen,
	.close = iwarp_close,
	.connect = iwarp_connect,
	.adopt = iwarp_adopt,
	.accept = iwarp_accept,
	.reject = iwarp_reject,
	.disconnect = iwarp_disconnect,
	.kill = iwarp_sever,
	.init_qp_attr = iwarp_init_qp_attr,
	.read_gids = iwarp_read_gids,
	.read_option = iwarp_read_option,
	.explain = iwarp_explain,
	.reject_msg = iwcm_reject_msg,
	.consumer_reject = -ECONNREFUSED,
};

MODULE_IMPORT_NS(HAWSER_IWCM);
