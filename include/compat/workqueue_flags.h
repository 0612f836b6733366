/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_WORKQUEUE_FLAGS_H
#define HAWSER_COMPAT_WORKQUEUE_FLAGS_H

#include <compat/probed.h>
#include <linux/workqueue.h>

/* On older kernels a workqueue is per CPU unless it is unbound. */
#ifndef HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

#endif
