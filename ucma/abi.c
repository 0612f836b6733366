// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The layout that programs were built against. The figures are the same for 32
 * and 64 bits, which is why there is no compat path.
 */
#include <linux/build_bug.h>

#include "ucma.h"

#define PIN_SIZE(name, size) static_assert(sizeof(struct rdma_ucm_##name) == (size))
#define PIN_FIELD(name, field, offset) \
	static_assert(offsetof(struct rdma_ucm_##name, field) == (offset))

static_assert(RDMA_USER_CM_ABI_VERSION == 4);

PIN_SIZE(cmd_hdr, 8);
PIN_SIZE(accept, 296);
PIN_FIELD(accept, id, 280);
PIN_FIELD(accept, ece, 288);
PIN_SIZE(bind, 136);
PIN_SIZE(bind_ip, 40);
PIN_FIELD(bind_ip, id, 36);
PIN_SIZE(connect, 288);
PIN_FIELD(connect, id, 272);
PIN_FIELD(connect, ece, 280);
PIN_SIZE(create_id, 24);
PIN_SIZE(destroy_id, 16);
PIN_SIZE(disconnect, 4);
PIN_SIZE(get_event, 8);
PIN_SIZE(init_qp_attr, 16);
PIN_SIZE(join_ip_mcast, 48);
PIN_FIELD(join_ip_mcast, id, 44);
PIN_SIZE(join_mcast, 152);
PIN_FIELD(join_mcast, addr, 24);
PIN_SIZE(listen, 8);
PIN_SIZE(migrate_id, 16);
PIN_SIZE(notify, 8);
PIN_SIZE(query, 16);
PIN_SIZE(reject, 264);
PIN_SIZE(resolve_addr, 272);
PIN_FIELD(resolve_addr, src_addr, 16);
PIN_SIZE(resolve_ip, 64);
PIN_SIZE(resolve_route, 8);
PIN_SIZE(set_option, 24);

/* Sent as a bare u32 */
PIN_SIZE(create_id_resp, sizeof(u32));
PIN_SIZE(destroy_id_resp, sizeof(u32));
PIN_SIZE(migrate_resp, sizeof(u32));

PIN_SIZE(event_resp, 336);
PIN_FIELD(event_resp, param, 20);
PIN_FIELD(event_resp, reserved, 324);
PIN_SIZE(query_addr_resp, 280);
PIN_FIELD(query_addr_resp, ibdev_index, 272);
PIN_SIZE(query_route_resp, 208);
PIN_FIELD(query_route_resp, ibdev_index, 200);
PIN_FIELD(query_path_resp, path_data,
	  offsetof(struct ucma_call, out.paths.records) - offsetof(struct ucma_call, out));
static_assert(sizeof(struct ib_path_rec_data) == 72);
static_assert(sizeof(struct ib_uverbs_qp_attr) == 144);

/* No private_data_len can run past its buffer. */
static_assert(RDMA_MAX_PRIVATE_DATA >= U8_MAX);
