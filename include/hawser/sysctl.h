/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Integer sysctls that each network namespace has for itself. */
#ifndef HAWSER_SYSCTL_H
#define HAWSER_SYSCTL_H

#include <linux/sysctl.h>
#include <linux/user_namespace.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#define NET_KNOBS_MAX 4

struct net_knob {
	const char *name;
	int initial;
	int min;
	int max;
	bool host_caps;		/* a container may not exceed the initial namespace */
};

/* One of these is a subsystem's whole share of a namespace. */
struct net_knobs {
	int values[NET_KNOBS_MAX];
	struct ctl_table table[NET_KNOBS_MAX + 1];	/* old kernels want an end mark */
	struct ctl_table_header *header;
};

/* A new namespace starts with the values that the initial one has then. */
static inline int net_knobs_register(struct net *net, unsigned int net_id, const char *path,
				     const struct net_knob *knob, size_t count)
{
	struct net_knobs *host = net_generic(&init_net, net_id);
	struct net_knobs *knobs = net_generic(net, net_id);

	for (size_t i = 0; i < count; i++, knob++) {
		bool capped = knob->host_caps && net->user_ns != &init_user_ns;

		knobs->values[i] = knobs == host ? knob->initial : READ_ONCE(host->values[i]);
		knobs->table[i] = (struct ctl_table){
			.procname = knob->name,
			.mode = 0644,
			.proc_handler = proc_dointvec_minmax,
			.data = &knobs->values[i],
			.maxlen = sizeof(int),
			.extra1 = (void *)&knob->min,
			.extra2 = capped ? &host->values[i] : (void *)&knob->max,
		};
	}

	knobs->header = register_net_sysctl_sz(net, path, knobs->table, count);
	return IS_ENABLED(CONFIG_SYSCTL) && !knobs->header ? -ENOMEM : 0;
}

static inline void net_knobs_unregister(struct net *net, unsigned int net_id)
{
	struct net_knobs *knobs = net_generic(net, net_id);

	unregister_net_sysctl_table(knobs->header);
}

static inline int net_knob_read(const struct net *net, unsigned int net_id, size_t index)
{
	const struct net_knobs *knobs = net_generic(net, net_id);

	return READ_ONCE(knobs->values[index]);
}

#endif /* HAWSER_SYSCTL_H */
