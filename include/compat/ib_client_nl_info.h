/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_IB_CLIENT_NL_INFO_H
#define HAWSER_COMPAT_IB_CLIENT_NL_INFO_H

#include <rdma/ib_verbs.h>

/*
 * What ib_core hands to an ib_client's get_global_nl_info(). Its definition is
 * in drivers/infiniband/core/core_priv.h, which distributions do not ship.
 */
struct ib_client_nl_info {
	struct sk_buff *nl_msg;
	struct device *cdev;
	u32 port;
	u64 abi;
};

#endif
