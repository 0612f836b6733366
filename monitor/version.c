// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The version of rdma_cm.ko. It names the commit, so each commit rebuilds this file. */
#include <linux/module.h>

MODULE_VERSION(HAWSER_FULL_VERSION);
