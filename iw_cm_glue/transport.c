// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The transport operations for iWARP, on top of iw_cm.ko. */

#include <linux/module.h>
#include <linux/sched/signal.h>
#include <net/inet_hashtables.h>

#include <hawser/addr.h>
#include <hawser/iw_quirks.h>

#include "glue.h"

/**
 * struct iw_glue_private - the transport's state in an endpoint, under its handler mutex
 * @signals: every signal that was pending when a connect of the id was interrupted
 * @interrupted: a connect of the id has been interrupted
 */
struct iw_glue_private {
	sigset_t signals;
	bool interrupted;
};

static struct iw_glue_private *iw_glue_private(struct cma_endpoint *ep)
{
	BUILD_BUG_ON(sizeof(struct iw_glue_private) > sizeof(ep->priv));
	return (struct iw_glue_private *)ep->priv;
}

static int iw_glue_admits(enum rdma_ucm_port_space ps, sa_family_t family)
{
	if (family == AF_IB)
		return -EAFNOSUPPORT;
	if (ps == RDMA_PS_IPOIB)
		return -EINVAL;
	return ps == RDMA_PS_SDP ? -EOPNOTSUPP : 0;
}

/*
 * Workaround: TCP exports no way to ask whether a port is taken, short of binding
 * a socket, which is too slow for a search. So read one chain of its bind table,
 * under that chain's lock. The answer is only a hint; a bind decides later.
 */
static bool iw_glue_host_holds_port(struct net *net, u16 port)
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

/*
 * Say that TCP has the port which an offload device needs. With the port as its
 * value, the cause makes "hawser why" name iwpmd and iw_cm's unreserved_ports as
 * cures. Neither helps a provider that binds a host socket itself.
 */
static int iw_glue_explain_clash(struct cma_endpoint *ep, int err, struct cma_cause *cause)
{
	if (err != -EADDRINUSE || iwcm_quirk_uses_host_tcp(ep->id.device))
		return err;
	return cma_cause_set(cause, PORT_HELD_BY_TCP, err, .value = saddr_port(cma_src(ep)));
}

/* The interface on which an id needs its port, or 0 for all those of the device. */
static int iw_glue_ifindex(struct cma_endpoint *ep)
{
	return saddr_is_zero_or_loopback(cma_src(ep)) ? 0 : cma_link(ep)->bound_dev_if;
}

/*
 * Lustre walks down the privileged ports, and tries the next one only if
 * rdma_resolve_addr() gives -EADDRINUSE. Were a clash with TCP to show only at
 * the connect, it would choose the same port for ever.
 */
static int iw_glue_check_source(struct cma_endpoint *ep, struct cma_cause *cause)
{
	if (ep->id.qp_type == IB_QPT_UD ||
	    !iw_glue_host_holds_port(ep->net, saddr_port(cma_src(ep))) ||
	    !iwcm_source_clashes(ep->id.device, ep->net, cma_src(ep), iw_glue_ifindex(ep)))
		return 0;
	return iw_glue_explain_clash(ep, -EADDRINUSE, cause);
}

/* An iWARP device has no datagram service, so any other kind that can loop back is better. */
static enum cma_rank iw_glue_rank_loopback(const struct ib_device *device)
{
	return iwcm_can_loop_back(device) ? CMA_RANK_FALLBACK : CMA_RANK_UNFIT;
}

static struct iw_cm_id *iw_glue_create(struct cma_endpoint *ep, bool connecting,
				       struct mem_cgroup *memcg)
{
	long time_left = connecting ? cma_connect_time_left(ep) : MAX_SCHEDULE_TIMEOUT;
	const struct iwcm_scope scope = {
		.net = ep->net,
		.memcg = memcg,
		.deadline = jiffies + time_left,
		.has_deadline = time_left != MAX_SCHEDULE_TIMEOUT,
		.ifindex = iw_glue_ifindex(ep),
		.any_port = ep->ephemeral,
		.connecting = connecting,
		.restarted = iw_glue_private(ep)->interrupted,
		.for_user = connecting && cma_is_user(ep),
	};
	struct iw_cm_id *id = iw_create_cm_id(ep->id.device, iw_glue_handle_event, ep);

	if (IS_ERR(id))
		return id;

	iwcm_set_scope(id, &scope);
	id->local_addr = ep->id.route.addr.src_addr;
	id->remote_addr = ep->id.route.addr.dst_addr;
	id->tos = ep->options.tos;
	id->tos_set = cma_given(&ep->options, TOS);
	return id;
}

/**
 * rdma_iw_cm_id() - find the id that an iWARP provider knows for an rdma_cm id
 * @id: an id whose restrack entry the caller holds, which keeps the result alive
 *
 * cxgb4 calls this to add its own attributes to "rdma resource show cm_id".
 *
 * Return: the lower id, or NULL if @id has none or is not on an iWARP device.
 */
struct iw_cm_id *rdma_iw_cm_id(struct rdma_cm_id *id)
{
	struct cma_endpoint *ep = cma_endpoint_of(id);

	return READ_ONCE(ep->transport) == &iw_glue_transport ? READ_ONCE(ep->lower) : NULL;
}
EXPORT_SYMBOL(rdma_iw_cm_id);

/*
 * Whether a wildcard listener could get a request on its device. If not, it must
 * not listen there, because that would take the port from TCP for nothing.
 */
static bool iw_glue_serves_wildcard(struct cma_endpoint *point)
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

static int iw_glue_listen(struct cma_endpoint *point, int backlog, struct mem_cgroup *memcg,
			  struct cma_cause *cause)
{
	struct iw_cm_id *id;
	int err;

	if (saddr_is_zero_or_loopback(cma_src(point)) && !iw_glue_serves_wildcard(point))
		return -EXDEV;
	if (point->id.qp_type == IB_QPT_UD)
		return -EOPNOTSUPP;

	id = iw_glue_create(point, false, memcg);
	if (IS_ERR(id))
		return PTR_ERR(id);
	id->afonly = point->options.afonly;

	/* The handler reads point->lower, and a request may come before the call returns. */
	point->lower = id;
	err = iw_cm_listen(id, backlog);
	if (err)
		iw_destroy_cm_id(id);
	return iw_glue_explain_clash(point, err, cause);
}

static void iw_glue_close(struct cma_endpoint *ep, void *lower)
{
	iw_destroy_cm_id(lower);
}

/* Make the connect or the accept @call. Either may block, so the state mutex is dropped. */
static int iw_glue_set_up(struct cma_endpoint *ep, const struct rdma_conn_param *param,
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

	/* The state mutex keeps rdma_destroy_qp() away until the QP has been lent. */
	iwcm_lend_qp(id, ep->id.qp);
	cma_downcall_begin(ep);
	err = call(id, &iw_param);
	iwcm_lend_qp(id, NULL);
	cma_downcall_end(ep);
	return err == -EBUSY ? cma_cause_set(cause, QP_UNAVAILABLE, err) : err;
}

/* Signals that ask a program to end. They are not periodic, so they are never held back. */
#define IW_GLUE_END_SIGNALS \
	(sigmask(SIGHUP) | sigmask(SIGINT) | sigmask(SIGQUIT) | sigmask(SIGTERM))

/* Only a task itself replaces its signal handlers, so reading its own needs no RCU. */
static struct sighand_struct *iw_glue_own_sighand(void)
{
	return rcu_dereference_protected(current->sighand, true);
}

static void iw_glue_note_interruption(struct iw_glue_private *priv)
{
	struct sighand_struct *sighand = iw_glue_own_sighand();

	spin_lock_irq(&sighand->siglock);
	sigorsets(&priv->signals, &priv->signals, &current->pending.signal);
	sigorsets(&priv->signals, &priv->signals, &current->signal->shared_pending.signal);
	spin_unlock_irq(&sighand->siglock);
	priv->interrupted = true;
}

/* Block those of @signals after whose handlers the system call would be restarted. */
static void iw_glue_block_restarting(sigset_t signals, sigset_t *saved)
{
	struct sighand_struct *sighand = iw_glue_own_sighand();

	sigdelsetmask(&signals, IW_GLUE_END_SIGNALS);

	spin_lock_irq(&sighand->siglock);
	for (int sig = 1; sig <= _NSIG; sig++) {
		const struct sigaction *action = &sighand->action[sig - 1].sa;

		if (action->sa_handler == SIG_DFL || !(action->sa_flags & SA_RESTART))
			sigdelset(&signals, sig);
	}
	spin_unlock_irq(&sighand->siglock);

	sigprocmask(SIG_BLOCK, &signals, saved);
}

/*
 * siw waits for the TCP handshake in the calling task, and drops its socket at any
 * signal, so a restarted call begins again. A timer whose period is shorter than
 * the round trip would keep it from ever finishing. Each signal with SA_RESTART
 * may therefore interrupt an id's connect once, which lets its handler run on
 * time; if the same signal comes again, it waits until the call returns.
 */
static int iw_glue_call_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct iw_glue_private *priv = iw_glue_private(id->context);
	bool restarted = priv->interrupted;
	sigset_t saved;
	int err;

	if (restarted)
		iw_glue_block_restarting(priv->signals, &saved);
	err = iw_cm_connect(id, param);
	if (err == -ERESTARTSYS)
		iw_glue_note_interruption(priv);
	if (restarted)
		sigprocmask(SIG_SETMASK, &saved, NULL);
	return err;
}

static int iw_glue_connect(struct cma_endpoint *ep, const struct rdma_conn_param *param,
			   const struct rdma_ucm_ece *ece, struct cma_cause *cause)
{
	struct iw_cm_id *id;
	int err;

	if (ep->id.qp_type == IB_QPT_UD)
		return -EOPNOTSUPP;

	id = iw_glue_create(ep, true, NULL);
	if (IS_ERR(id))
		return PTR_ERR(id);

	cma_set_lower(ep, id);
	err = iw_glue_set_up(ep, param, iw_glue_call_connect, cause);
	if (err) {
		cma_set_lower(ep, NULL);
		iw_destroy_cm_id(id);
	}
	return iw_glue_explain_clash(ep, err, cause);
}

static void iw_glue_adopt(struct cma_endpoint *ep)
{
	struct iw_cm_id *id = ep->lower;

	id->context = ep;
	iwcm_set_scope(id, &(struct iwcm_scope){ .net = ep->net, .for_user = cma_is_user(ep) });
	iw_glue_note_wire_port(ep, id);
}

static int iw_glue_accept(struct cma_endpoint *ep, const struct rdma_conn_param *param,
			  const struct rdma_ucm_ece *ece, struct cma_cause *cause)
{
	return param ? iw_glue_set_up(ep, param, iw_cm_accept, cause) : -EINVAL;
}

static int iw_glue_reject(struct cma_endpoint *ep, const void *data, u8 len, u8 reason)
{
	if (len > iwcm_quirk_max_data(ep->id.device))
		return -EINVAL;
	return iw_cm_reject(ep->lower, data, len);
}

static int iw_glue_disconnect(struct cma_endpoint *ep, struct cma_cause *cause)
{
	return ep->lower ? iwcm_disconnect_begin(ep->lower, false) : -EINVAL;
}

static void iw_glue_finish_disconnect(void *lower, bool wait)
{
	iwcm_disconnect_finish(lower, wait);
}

static int iw_glue_kill(struct cma_endpoint *ep)
{
	return iw_cm_disconnect(ep->lower, 1);
}

static int iw_glue_init_qp_attr(struct cma_endpoint *ep, struct ib_qp_attr *attr, int *mask)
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

static void iw_glue_read_gids(struct cma_endpoint *ep, union ib_gid *sgid, union ib_gid *dgid)
{
	rdma_addr_get_sgid(cma_link(ep), sgid);
	rdma_addr_get_dgid(cma_link(ep), dgid);
}

/* Options for timeouts and paths do not apply: TCP does the timing and the routing. */
static int iw_glue_read_option(struct cma_endpoint *ep, enum hawser_option option, u32 *value)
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
		/* MPA allows 512 bytes, so the limit is the API's or the provider's. */
		*value = iwcm_quirk_max_data(ep->id.device);
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

const struct cma_transport iw_glue_transport = {
	.name = "iwarp",
	.serves = rdma_cap_iw_cm,
	.admits = iw_glue_admits,
	.host_holds_port = iw_glue_host_holds_port,
	.check_source = iw_glue_check_source,
	.rank_loopback = iw_glue_rank_loopback,
	.listen = iw_glue_listen,
	.close = iw_glue_close,
	.connect = iw_glue_connect,
	.adopt = iw_glue_adopt,
	.accept = iw_glue_accept,
	.reject = iw_glue_reject,
	.disconnect = iw_glue_disconnect,
	.finish_disconnect = iw_glue_finish_disconnect,
	.kill = iw_glue_kill,
	.init_qp_attr = iw_glue_init_qp_attr,
	.read_gids = iw_glue_read_gids,
	.read_option = iw_glue_read_option,
	.explain = iw_glue_explain,
	.reject_msg = iwcm_reject_msg,
	.consumer_reject = -ECONNREFUSED,
};

MODULE_IMPORT_NS(HAWSER_IWCM);
