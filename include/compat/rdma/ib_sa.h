/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_RDMA_IB_SA_H
#define HAWSER_COMPAT_RDMA_IB_SA_H

#include <compat/probed.h>
#include_next <rdma/ib_sa.h>

#ifndef HAVE_UNSIGNED_PATH_COUNT
/* The callback's count of records is signed, but never negative. */
#define ib_sa_path_rec_get(client, device, port, rec, mask, timeout, gfp, callback, ...) \
	ib_sa_path_rec_get(client, device, port, rec, mask, timeout, gfp,		 \
			   (void (*)(int, struct sa_path_rec *, int, void *))(callback), \
			   __VA_ARGS__)
#endif

#endif /* HAWSER_COMPAT_RDMA_IB_SA_H */
