/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From a multicast address to a multicast GID. */
#ifndef IB_GLUE_MGID_H
#define IB_GLUE_MGID_H

#include <hawser/transport.h>

union ib_gid mgid_for_ib(const union saddr *group, enum rdma_ucm_port_space ps,
			 const u8 *broadcast);
int mgid_for_roce(const union saddr *group, enum ib_gid_type mode,
		  union ib_gid *mgid);

#endif /* IB_GLUE_MGID_H */
