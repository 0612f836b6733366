/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Request headers and multicast GIDs. wire.c describes each function. */
#ifndef IB_GLUE_WIRE_H
#define IB_GLUE_WIRE_H

#include <hawser/transport.h>

int ib_glue_header_build(enum rdma_ucm_port_space ps, const union saddr *src,
			 const union saddr *dst, const struct rdma_conn_param *param,
			 u8 *data, size_t room);
int ib_glue_header_parse(u64 service_id, const u8 *data, union saddr *peer,
			 union saddr *target);
size_t ib_glue_header_hidden_len(enum rdma_ucm_port_space ps, sa_family_t family);
bool ib_glue_header_reply_ok(enum rdma_ucm_port_space ps, const u8 *data);

union ib_gid ib_glue_mgid_for_ib(const union saddr *addr, enum rdma_ucm_port_space ps,
				 const u8 *broadcast);
int ib_glue_mgid_for_roce(const union saddr *addr, enum ib_gid_type mode,
			  union ib_gid *mgid);

#endif /* IB_GLUE_WIRE_H */
