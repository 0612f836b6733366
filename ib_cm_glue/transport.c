// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The operations of InfiniBand and RoCE, which differ only in paths and multicast. */
#include <rdma/ib_cache.h>

#include "glue.h"

/**
 * ib_glue_init() - prepare the InfiniBand and RoCE transports
 *
 * Call this before cma/ registers as a client of ib_core, so that a device's
 * removal reaches cma/ first.
 *
 * Return: 0, or -ENOMEM.
 */
int ib_glue_init(void)
{
	int err = ib_glue_local_requests_init();

	if (err)
		return err;

	err = ib_glue_workarounds_init();
	if (err)
		goto exit_requests;

	err = ib_glue_liveness_init();
	if (err)
		goto exit_workarounds;

	ib_sa_register_client(&ib_glue_sa_client);
	if (ib_glue_own_cm)
		ib_glue_own_cm->observe_unheard(ib_glue_record_unheard);
	return 0;

exit_workarounds:
	ib_glue_workarounds_exit();
exit_requests:
	ib_glue_local_requests_exit();
	return err;
}

/**
 * ib_glue_exit() - undo ib_glue_init(), once every id has been closed
 *
 * Context: Waits for the callbacks of cancelled SA queries, and for the ib_cm ids
 * that are being destroyed in the background.
 */
void ib_glue_exit(void)
{
	if (ib_glue_own_cm)
		ib_glue_own_cm->observe_unheard(NULL);
	ib_sa_unregister_client(&ib_glue_sa_client);
	ib_glue_liveness_exit();
	ib_glue_workarounds_exit();
	ib_glue_local_requests_exit();
}

static bool port_is_active(struct ib_device *device, u32 port)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(device, port, &state) &&
	       state == IB_PORT_ACTIVE;
}

/* Any RDMA port can reach a zero or loopback address, but an active one is better. */
static enum cma_rank rank_for_self(struct ib_device *device, u32 port,
				   union ib_gid *sgid, u16 *pkey)
{
	if (rdma_query_gid(device, port, 0, sgid) ||
	    ib_get_cached_pkey(device, port, 0, pkey))
		return CMA_RANK_UNFIT;
	return port_is_active(device, port) ? CMA_RANK_BEST : CMA_RANK_FALLBACK;
}

/* The best RDMA port for a GID is the one that has it; next, an active one in its subnet. */
static enum cma_rank rank_for_gid(struct ib_device *device, u32 port,
				  const struct sockaddr_ib *dst,
				  union ib_gid *sgid, u16 *pkey)
{
	enum cma_rank rank = CMA_RANK_UNFIT;
	union ib_gid gid;
	u16 pkey_index;

	*pkey = be16_to_cpu(dst->sib_pkey);
	if (ib_find_cached_pkey(device, port, *pkey, &pkey_index))
		return CMA_RANK_UNFIT;

	for (int i = 0; i < device->port_data[port].immutable.gid_tbl_len; i++) {
		if (rdma_query_gid(device, port, i, &gid) ||
		    gid.global.subnet_prefix != dst->sib_addr.sib_subnet_prefix)
			continue;

		if (gid.global.interface_id == dst->sib_addr.sib_interface_id) {
			*sgid = gid;
			return CMA_RANK_BEST;
		}
		if (!rank && port_is_active(device, port)) {
			*sgid = gid;
			rank = CMA_RANK_FALLBACK;
		}
	}
	return rank;
}

static enum cma_rank rank_port(struct ib_device *device, u32 port,
			       const union saddr *dst, struct rdma_dev_addr *link)
{
	enum cma_rank rank;
	union ib_gid sgid;
	u16 pkey;

	if (saddr_is_zero_or_loopback(dst))
		rank = rank_for_self(device, port, &sgid, &pkey);
	else
		rank = rank_for_gid(device, port, &dst->ib, &sgid, &pkey);
	if (rank) {
		link->dev_type = rdma_protocol_ib(device, port) ? ARPHRD_INFINIBAND :
								  ARPHRD_ETHER;
		rdma_addr_set_sgid(link, &sgid);
		ib_addr_set_pkey(link, pkey);
	}
	return rank;
}

static enum cma_rank rank_loopback(const struct ib_device *device)
{
	return CMA_RANK_BEST;
}

static const char *reject_msg(int reason)
{
	return ibcm_reject_msg(reason);
}

#define IB_CM_OPERATIONS				\
	.rank_port = rank_port,				\
	.rank_loopback = rank_loopback,			\
	.tune_path = ib_glue_tune_path,			\
	.listen = ib_glue_listen,			\
	.close = ib_glue_close,				\
	.connect = ib_glue_connect,			\
	.adopt = ib_glue_adopt,				\
	.accept = ib_glue_accept,			\
	.confirm = ib_glue_confirm,			\
	.reject = ib_glue_reject,			\
	.disconnect = ib_glue_disconnect,		\
	.kill = ib_glue_send_dreq,			\
	.notify = ib_glue_notify,			\
	.poll_event = ib_glue_poll_event,		\
	.ping = ib_glue_ping,				\
	.init_qp_attr = ib_glue_init_qp_attr,		\
	.read_option = ib_glue_read_option,		\
	.explain = ib_glue_explain,			\
	.reject_msg = reject_msg,			\
	.consumer_reject = IB_CM_REJ_CONSUMER_DEFINED,	\
	.reject_fails_qp = true

static bool ib_serves(const struct ib_device *device, u32 port)
{
	return rdma_cap_ib_cm(device, port) && rdma_protocol_ib(device, port);
}

static int ib_admits(enum rdma_ucm_port_space ps, sa_family_t family)
{
	return 0;
}

static void ib_read_gids(struct cma_endpoint *ep, union ib_gid *sgid,
			 union ib_gid *dgid)
{
	rdma_addr_get_sgid(cma_link(ep), sgid);
	rdma_addr_get_dgid(cma_link(ep), dgid);
}

const struct cma_transport ib_glue_ib_transport = {
	IB_CM_OPERATIONS,
	.name = "infiniband",
	.serves = ib_serves,
	.admits = ib_admits,
	.read_gids = ib_read_gids,
	.resolve_route = ib_glue_ib_resolve_route,
	.finish_route = ib_glue_ib_finish_route,
	.cancel_route = ib_glue_ib_end_query,
	.find_service = ib_glue_ib_find_service,
	.finish_service = ib_glue_ib_finish_service,
	.complete_path = ib_glue_ib_complete_path,
	.join = ib_glue_ib_join,
	.describe_mcast = ib_glue_ib_describe_mcast,
	.leave = ib_glue_ib_leave,
};

static bool roce_serves(const struct ib_device *device, u32 port)
{
	return rdma_cap_ib_cm(device, port) && rdma_protocol_roce(device, port);
}

static void roce_set_defaults(const struct ib_device *device, u32 port,
			      struct cma_port_defaults *defaults)
{
	defaults->roce_mode = rdma_protocol_roce_udp_encap(device, port) ?
			      IB_GID_TYPE_ROCE_UDP_ENCAP : IB_GID_TYPE_ROCE;
}

/* A RoCE port cannot send from an address that has no GID of the configured version. */
static void roce_explain_unfit(const struct cma_port_defaults *defaults, struct cma_cause *cause)
{
	cause->reason = HAWSER_REASON_NO_GID;
	cause->value = READ_ONCE(defaults->roce_mode) == IB_GID_TYPE_ROCE_UDP_ENCAP ? 2 : 1;
}

static int roce_admits(enum rdma_ucm_port_space ps, sa_family_t family)
{
	return ps == RDMA_PS_IPOIB ? -EINVAL : 0;
}

const struct cma_transport ib_glue_roce_transport = {
	IB_CM_OPERATIONS,
	.name = "roce",
	.serves = roce_serves,
	.set_defaults = roce_set_defaults,
	.admits = roce_admits,
	.explain_unfit = roce_explain_unfit,
	.read_gids = ib_glue_roce_read_gids,
	.resolve_route = ib_glue_roce_resolve_route,
	.complete_path = ib_glue_roce_complete_path,
	.join = ib_glue_roce_join,
	.describe_mcast = ib_glue_roce_describe_mcast,
	.leave = ib_glue_roce_leave,
	.path_has_next_hop = true,
};
