/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the sample programs share. They end at the first error. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <err.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include <rdma/rdma_cma_hawser.h>
#include <rdma/rdma_verbs.h>

#define MESSAGE_SIZE	4096
#define TIMEOUT_MS	30000

#define must(call) do { if ((call) < 0) err(1, "%s", #call); } while (0)

static inline struct addrinfo *parse_address(const char *host, const char *port)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV }, *found;
	int error = getaddrinfo(host, port, &hints, &found);

	if (error)
		errx(2, "%s port %s: %s", host, port, gai_strerror(error));
	return found;
}

/* Needs the id's device. Returns a buffer for two messages, one each way. */
static inline struct ibv_mr *create_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_send_sge = 1, .max_recv_wr = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	void *buffer = calloc(2, MESSAGE_SIZE);
	struct ibv_mr *mr;

	must(rdma_create_qp(id, NULL, &attr));
	mr = buffer ? rdma_reg_msgs(id, buffer, 2 * MESSAGE_SIZE) : NULL;
	if (!mr)
		err(1, "registering a buffer");
	must(rdma_post_recv(id, NULL, buffer, MESSAGE_SIZE, mr));
	return mr;
}

/* Both wait for the completion. */
static inline void send_message(struct rdma_cm_id *id, struct ibv_mr *mr, void *message)
{
	struct ibv_wc wc;

	must(rdma_post_send(id, NULL, message, MESSAGE_SIZE, mr, 0));
	must(rdma_get_send_comp(id, &wc));
	if (wc.status)
		errx(1, "send: %s", ibv_wc_status_str(wc.status));
}

static inline void receive_message(struct rdma_cm_id *id)
{
	struct ibv_wc wc;

	must(rdma_get_recv_comp(id, &wc));
	if (wc.status)
		errx(1, "receive: %s", ibv_wc_status_str(wc.status));
}

#endif
