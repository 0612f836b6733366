/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_RDMA_RDMA_NETLINK_H
#define HAWSER_COMPAT_RDMA_RDMA_NETLINK_H

#include <compat/probed.h>
#include_next <rdma/rdma_netlink.h>

/* Whether rxe sends and receives outside the initial network namespace. */
#ifdef HAVE_RXE_NETNS
#define COMPAT_RXE_HAS_NETNS 1
#else
#define COMPAT_RXE_HAS_NETNS 0
#endif

#endif /* HAWSER_COMPAT_RDMA_RDMA_NETLINK_H */
