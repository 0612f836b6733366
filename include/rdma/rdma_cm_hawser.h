/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What Hawser offers kernel consumers beyond <rdma/rdma_cm.h>. A module that
 * must also load on the stock connection manager takes these with symbol_get().
 */
#ifndef RDMA_CM_HAWSER_H
#define RDMA_CM_HAWSER_H

#include <rdma/rdma_cm.h>
#include <uapi/rdma/hawser_option.h>
#include <uapi/rdma/hawser_reason.h>

/*
 * The port space of the Sockets Direct Protocol, for kernel consumers only.
 * The private data of a request is the consumer's whole Hello message, in which
 * the connection manager fills in the addresses. The active side always gets
 * RDMA_CM_EVENT_CONNECT_RESPONSE, and answers with rdma_accept(id, NULL) or
 * rdma_reject().
 */
#define RDMA_PS_SDP ((enum rdma_ucm_port_space)0x0001)

/**
 * hawser_set_option() - set an option of an id
 * @id: the id
 * @option: which
 * @value: its new value
 *
 * Context: May sleep, but never waits for a handler.
 * Return: 0, or one of the errors listed with enum hawser_option.
 */
int hawser_set_option(struct rdma_cm_id *id, enum hawser_option option, u32 value);

/**
 * hawser_get_option() - read the value in force of an option
 * @id: the id
 * @option: which
 * @value: written on success only
 *
 * Context: May sleep, but never waits for a handler.
 * Return: 0, or one of the errors listed with enum hawser_option.
 */
int hawser_get_option(struct rdma_cm_id *id, enum hawser_option option, u32 *value);

/**
 * hawser_bind_toward() - bind an id to the source that a destination implies
 * @id: an unbound id
 * @dst: an IPv4 or IPv6 address
 *
 * Asks only the routing table: no packet is sent and no event follows. On
 * success the id has its device, port and source address, as after
 * rdma_bind_addr(), and rdma_resolve_addr() comes next.
 *
 * Context: May sleep.
 * Return: 0; the routing table's error; -ENODEV if no RDMA port serves the
 * route; or an error of rdma_bind_addr().
 */
int hawser_bind_toward(struct rdma_cm_id *id, const struct sockaddr *dst);

/**
 * typedef hawser_prepare_fn - gets an id ready to connect
 * @id: has its device and its path; this is the time to create the QP
 * @param: zeroed, to be filled in. Its private data must last until the outcome
 *
 * Context: As the id's handler.
 * Return: 0, or a negative errno, which becomes the status of a CONNECT_ERROR.
 */
typedef int (*hawser_prepare_fn)(struct rdma_cm_id *id, struct rdma_conn_param *param);

/**
 * hawser_connect() - resolve an address and a route, and connect
 * @id: an id that is unbound, or only bound
 * @src: as for rdma_resolve_addr(); may be NULL
 * @dst: the peer
 * @timeout_ms: for all of it; not 0
 * @prepare: called at most once
 *
 * The handler gets no ADDR_RESOLVED or ROUTE_RESOLVED, but one outcome:
 * ESTABLISHED (CONNECT_RESPONSE where rdma_connect() would give that), or the
 * error event of the step that failed, or DEVICE_REMOVAL. When time runs out
 * the status is -ETIMEDOUT. After a failure, destroy the id.
 *
 * Context: May sleep, but waits for no answer.
 * Return: 0 if an outcome follows, or else an error of rdma_resolve_addr().
 */
int hawser_connect(struct rdma_cm_id *id, const struct sockaddr *src,
		   const struct sockaddr *dst, unsigned int timeout_ms,
		   hawser_prepare_fn prepare);

/**
 * hawser_reason_name() - name a reason
 * @reason: as read from %HAWSER_OPT_REASON
 *
 * Context: Any.
 * Return: A name such as "no-route", or "unknown".
 */
const char *hawser_reason_name(enum hawser_reason reason);

#endif /* RDMA_CM_HAWSER_H */
