/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * hawser-selftest exercises whichever connection manager is loaded, through librdmacm alone.
 *
 * The client leads, and names a task in each request's private data. The server
 * moves no data itself: it lends one buffer, which the client fills and reads back.
 */
#ifndef SELFTEST_H
#define SELFTEST_H

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <rdma/rdma_cma.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

enum exit_status {
	EXIT_OK,
	EXIT_USAGE,
	EXIT_SYSTEM,
	EXIT_NEGATIVE,
};

#define PROTOCOL	"hawser-selftest 1"
#define BUFFER_SIZE	65536
#define DATAGRAM_SIZE	200
#define GRH_SIZE	sizeof(struct ibv_grh)
#define GROUP		"239.255.72.87"
#define REFUSAL		"refused on request"

enum task {
	TASK_ACCEPT,
	TASK_REJECT,
	TASK_ABANDON,	/* destroy the request's id without an answer */
	TASK_HANG_UP,	/* disconnect the connection that was accepted last, and reject */
	TASK_JOIN,	/* await a datagram on GROUP, and reject once joined */
	TASK_QUIT,
};

struct request {
	char protocol[sizeof(PROTOCOL)];
	uint8_t task;
};

/* The private data of an accept. A datagram lookup's has room for 136 bytes. */
struct reply {
	__be64 address;
	__be32 rkey;
	char host[116];
};

union address {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

/* What all the QPs of one process share. */
struct adapter {
	union address local;
	struct ibv_context *verbs;
	uint8_t port;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	uint8_t *buffer;	/* two halves of BUFFER_SIZE */
};

/* adapter.c */
void address_parse(const char *word, uint16_t port, union address *address);
union address address_with_port(const union address *address, uint16_t port);
void adapter_open(struct adapter *adapter, const union address *local);
bool adapter_is_iwarp(const struct adapter *adapter);
int adapter_create_qp(const struct adapter *adapter, struct rdma_cm_id *id);
void adapter_destroy_id(struct rdma_cm_id *id);

/* server.c */
void server_run(const union address *local, int ready_fd);

/* client.c; returns the number of failures */
unsigned int client_run(const union address *local, const union address *peer, bool alone);

/* storm.c; returns NULL, or why it failed */
const char *storm_run(const struct adapter *adapter, const union address *peer);

/* report.c */
void report_host(const struct adapter *adapter);
void report_summarize_host(const struct adapter *adapter, char *text, size_t size);
__attribute__((format(printf, 3, 4)))
void report_line(const char *kind, const char *name, const char *format, ...);

/* compare.c; returns the number of differences that are not deliberate */
unsigned int compare_reports(const char *first, const char *second);

/* A limit on each wait. It is longer than the minute for which a request is repeated. */
#define PATIENCE_MS 90000

/* What the client puts in each request. @request must outlive the call that takes the result. */
static inline struct rdma_conn_param request_param(struct request *request, enum task task)
{
	*request = (struct request){ PROTOCOL, task };
	return (struct rdma_conn_param){
		.private_data = request, .private_data_len = sizeof(*request),
		.responder_resources = 1, .initiator_depth = 1,
		.retry_count = 7, .rnr_retry_count = 7,
	};
}

#endif /* SELFTEST_H */
