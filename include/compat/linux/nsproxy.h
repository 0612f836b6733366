/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_LINUX_NSPROXY_H
#define HAWSER_COMPAT_LINUX_NSPROXY_H

#include <compat/probed.h>
#include_next <linux/nsproxy.h>

static inline refcount_t *nsproxy_refcount(struct nsproxy *nsproxy)
{
#ifdef HAVE_NSPROXY_REFCOUNT
	return &nsproxy->count;
#else
	return container_of(&nsproxy->count, refcount_t, refs);
#endif
}

#endif /* HAWSER_COMPAT_LINUX_NSPROXY_H */
