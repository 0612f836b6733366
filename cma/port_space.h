/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The port spaces, and their place in a service ID. */
#ifndef CMA_PORT_SPACE_H
#define CMA_PORT_SPACE_H

#include <hawser/transport.h>

#define CMA_NR_PORT_SPACES 5

/**
 * struct cma_port_space - one row of the table of port spaces
 * @ps: its number, which is also the prefix of its service IDs
 * @kernel_only: no user program may listen in it or connect to it
 * @af_ib: an AF_IB address can be bound in it
 * @consumer_confirms: the active side gets CONNECT_RESPONSE even with a QP
 */
struct cma_port_space {
	enum rdma_ucm_port_space ps;
	bool kernel_only;
	bool af_ib;
	bool consumer_confirms;
};

const struct cma_port_space *cma_port_space(u64 ps);
const struct cma_port_space *cma_port_space_of_service(u64 service_id);
const struct cma_port_space *cma_port_space_select(enum rdma_ucm_port_space ps,
						   union saddr *addr);
unsigned int cma_port_space_index(const struct cma_port_space *space);
u64 cma_port_space_service(enum rdma_ucm_port_space ps, const union saddr *addr);

#endif /* CMA_PORT_SPACE_H */
