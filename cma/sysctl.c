// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* net.rdma_cm: the defaults of a namespace. */
#include <hawser/sysctl.h>

#include "sysctl.h"

enum { KNOB_RESPONSE_TIMEOUT, KNOB_RETRIES };

static const struct net_knob knobs[] = {
	[KNOB_RESPONSE_TIMEOUT] = { "response_timeout_ms", 4096, 1, CMA_MAX_RESPONSE_TIMEOUT_MS },
	[KNOB_RETRIES] = { "retries", CMA_MAX_RETRIES, 0, CMA_MAX_RETRIES },
};

static_assert(ARRAY_SIZE(knobs) <= NET_KNOBS_MAX);

static unsigned int net_id;

unsigned int cma_sysctl_response_timeout_ms(const struct net *net)
{
	return net_knob_read(net, net_id, KNOB_RESPONSE_TIMEOUT);
}

unsigned int cma_sysctl_retries(const struct net *net)
{
	return net_knob_read(net, net_id, KNOB_RETRIES);
}

static int __net_init sysctl_net_init(struct net *net)
{
	return net_knobs_register(net, net_id, "net/rdma_cm", knobs, ARRAY_SIZE(knobs));
}

static void __net_exit sysctl_net_exit(struct net *net)
{
	net_knobs_unregister(net, net_id);
}

static struct pernet_operations sysctl_ops = {
	.init = sysctl_net_init,
	.exit = sysctl_net_exit,
	.id = &net_id,
	.size = sizeof(struct net_knobs),
};

int cma_sysctl_init(void)
{
	return register_pernet_subsys(&sysctl_ops);
}

void cma_sysctl_exit(void)
{
	unregister_pernet_subsys(&sysctl_ops);
}
