/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_NET_NET_NAMESPACE_H
#define HAWSER_COMPAT_NET_NET_NAMESPACE_H

#include <compat/probed.h>
#include_next <net/net_namespace.h>

#ifndef HAVE_SIZED_SYSCTL_TABLES
#include <linux/slab.h>

/* A table must end with an empty entry, so the kernel is given a longer copy. */
static inline struct ctl_table_header *
register_net_sysctl_sz(struct net *net, const char *path, const struct ctl_table *table,
		       size_t count)
{
	struct ctl_table *copy = kcalloc(count + 1, sizeof(*copy), GFP_KERNEL);
	struct ctl_table_header *header;

	if (!copy)
		return NULL;
	memcpy(copy, table, count * sizeof(*copy));
	header = register_net_sysctl(net, path, copy);
	if (!header)
		kfree(copy);
	return header;
}

static inline void compat_unregister_net_sysctl(struct ctl_table_header *header)
{
	struct ctl_table *copy = header ? header->ctl_table_arg : NULL;

	unregister_net_sysctl_table(header);
	kfree(copy);
}

#define register_net_sysctl(net, path, table) \
	register_net_sysctl_sz(net, path, table, ARRAY_SIZE(table))
#define unregister_net_sysctl_table compat_unregister_net_sysctl
#endif

#endif /* HAWSER_COMPAT_NET_NET_NAMESPACE_H */
