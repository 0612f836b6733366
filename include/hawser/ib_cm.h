/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What Hawser's ib_cm.ko offers beyond <rdma/ib_cm.h>.
 *
 * rdma_cm.ko runs on the distribution's ib_cm too, so it cannot link against
 * any of this. It asks for the one symbol below when it is loaded.
 */
#ifndef HAWSER_IB_CM_H
#define HAWSER_IB_CM_H

#include <rdma/ib_cm.h>

/*
 * Changes with each release that changes this file. IPoIB or SRP can keep an old
 * ib_cm.ko loaded under a new rdma_cm.ko, which then does without its extensions.
 */
#define HAWSER_IB_CM_ABI 1

/**
 * struct hawser_ib_cm - the extensions; each has kernel-doc where it is defined
 * @abi: HAWSER_IB_CM_ABI
 */
struct hawser_ib_cm {
	u32 abi;
};

extern const struct hawser_ib_cm hawser_ib_cm;

#endif /* HAWSER_IB_CM_H */
