/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_LINUX_TRACEPOINT_H
#define HAWSER_COMPAT_LINUX_TRACEPOINT_H

#include <compat/probed.h>
#include_next <linux/tracepoint.h>

/* __assign_str(), given the source that __string() was. */
#ifdef HAVE_ASSIGN_STR_BY_NAME
#define compat_assign_str(field, ...) __assign_str(field)
#else
#define compat_assign_str(field, source) __assign_str(field, source)
#endif

#endif /* HAWSER_COMPAT_LINUX_TRACEPOINT_H */
