/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What Hawser offers kernel consumers beyond <rdma/rdma_cm.h>. */
#ifndef RDMA_CM_HAWSER_H
#define RDMA_CM_HAWSER_H

#include <rdma/rdma_cm.h>

/*
 * The port space of the Sockets Direct Protocol, for kernel consumers only.
 * The private data of a request is the consumer's whole Hello message, in which
 * the connection manager fills in the addresses. The active side always gets
 * RDMA_CM_EVENT_CONNECT_RESPONSE, and answers with rdma_accept(id, NULL) or
 * rdma_reject().
 */
#define RDMA_PS_SDP ((enum rdma_ucm_port_space)0x0001)

#endif /* RDMA_CM_HAWSER_H */
