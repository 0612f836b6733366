// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Keepalive, its sysctls, and ping. Only Hawser's ib_cm has them. */
#include <hawser/sysctl.h>

#include "glue.h"

enum { KNOB_KEEPALIVE_MS, KNOB_KEEPALIVE_PROBES };

static const struct net_knob knobs[] = {
	[KNOB_KEEPALIVE_MS] = { "keepalive_ms", 0, 0, HAWSER_KEEPALIVE_MAX_MS },
	[KNOB_KEEPALIVE_PROBES] = { "keepalive_probes", 3, 1, HAWSER_KEEPALIVE_MAX_PROBES },
};

static unsigned int net_id;

static int __net_init liveness_net_init(struct net *net)
{
	return net_knobs_register(net, net_id, "net/rdma_cm", knobs, ARRAY_SIZE(knobs));
}

static void __net_exit liveness_net_exit(struct net *net)
{
	net_knobs_unregister(net, net_id);
}

static struct pernet_operations liveness_net_ops = {
	.init = liveness_net_init,
	.exit = liveness_net_exit,
	.id = &net_id,
	.size = sizeof(struct net_knobs),
};

/* Without keepalive there are no sysctls for it, so that setting one cannot seem to work. */
int ib_glue_liveness_init(void)
{
	if (ib_glue_own_cm)
		return register_pernet_subsys(&liveness_net_ops);

	pr_notice("rdma_cm: there is no keepalive and no ping without Hawser's ib_cm\n");
	return 0;
}

void ib_glue_liveness_exit(void)
{
	if (ib_glue_own_cm)
		unregister_pernet_subsys(&liveness_net_ops);
}

static u32 keepalive_ms(const struct cma_endpoint *ep)
{
	u32 ms = cma_given(&ep->options, KEEPALIVE_MS) ? ep->options.keepalive_ms :
		 net_knob_read(ep->net, net_id, KNOB_KEEPALIVE_MS);

	return ms ? max_t(u32, ms, HAWSER_KEEPALIVE_MIN_MS) : 0;
}

static u8 keepalive_probes(const struct cma_endpoint *ep)
{
	return cma_given(&ep->options, KEEPALIVE_PROBES) ? ep->options.keepalive_probes :
	       net_knob_read(ep->net, net_id, KNOB_KEEPALIVE_PROBES);
}

int ib_glue_keepalive_read(struct cma_endpoint *ep, enum hawser_option option, u32 *value)
{
	if (!ib_glue_own_cm)
		return -EOPNOTSUPP;

	*value = option == HAWSER_OPT_KEEPALIVE_MS ? keepalive_ms(ep) : keepalive_probes(ep);
	return 0;
}

/*
 * Fixes the settings of a connection whose REP or RTU is about to be sent, and
 * has ib_cm probe it if they say so. Returns 0 or -ENOMEM.
 */
int ib_glue_keepalive_start(struct cma_endpoint *ep)
{
	struct cma_options *options = &ep->options;

	if (!ib_glue_own_cm) {
		if (options->keepalive_ms)
			pr_warn_once("rdma_cm: keepalive was asked for, but needs Hawser's ib_cm\n");
		return 0;
	}

	options->keepalive_ms = keepalive_ms(ep);
	WRITE_ONCE(options->given, options->given | BIT(HAWSER_OPT_KEEPALIVE_MS));
	if (!options->keepalive_ms || !cma_qp_type_has_keepalive(ep->id.qp_type))
		return 0;

	options->keepalive_probes = keepalive_probes(ep);
	WRITE_ONCE(options->given, options->given | BIT(HAWSER_OPT_KEEPALIVE_PROBES));
	return ib_glue_own_cm->keep_alive(ep->lower, options->keepalive_ms,
					  options->keepalive_probes);
}

int ib_glue_ping(struct cma_endpoint *ep, u32 timeout_ms, u64 *rtt_ns)
{
	struct sa_path_rec path = *ep->id.route.path_rec;

	if (!ib_glue_own_cm)
		return -EOPNOTSUPP;
	return ib_glue_own_cm->ping(ep->id.device, &path, cma_link(ep)->sgid_attr, timeout_ms,
				    rtt_ns);
}
