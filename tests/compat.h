/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Differences between kernels that only the test modules meet. */
#ifndef TESTS_COMPAT_H
#define TESTS_COMPAT_H

#include <compat/probed.h>
#include <rdma/ib_verbs.h>

#ifdef HAVE_LINUX_HEX_H
#include <linux/hex.h>
#endif

/* The structure that is create_cq()'s last argument. */
#ifdef HAVE_CREATE_CQ_BUNDLE
#define create_cq_udata uverbs_attr_bundle
#else
#define create_cq_udata ib_udata
#endif

#ifdef HAVE_REG_MR_DMAH
static inline struct ib_mr *no_user_mr(struct ib_pd *pd, u64 start, u64 len, u64 iova, int access,
				       struct ib_dmah *dmah, struct ib_udata *udata)
#else
static inline struct ib_mr *no_user_mr(struct ib_pd *pd, u64 start, u64 len, u64 iova, int access,
				       struct ib_udata *udata)
#endif
{
	return ERR_PTR(-EOPNOTSUPP);
}

#endif /* TESTS_COMPAT_H */
