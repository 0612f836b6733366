/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The IP addresses that travel in the private data of a request. */
#ifndef IB_GLUE_HEADER_H
#define IB_GLUE_HEADER_H

#include <hawser/transport.h>

int header_build(enum rdma_ucm_port_space ps, const union saddr *src,
		 const union saddr *dst, const struct rdma_conn_param *param,
		 u8 *data, size_t room);
int header_parse(u64 service_id, const u8 *data, union saddr *peer,
		 union saddr *target);
size_t header_hidden_len(enum rdma_ucm_port_space ps, sa_family_t family);
bool header_reply_ok(enum rdma_ucm_port_space ps, const u8 *data);

#endif /* IB_GLUE_HEADER_H */
