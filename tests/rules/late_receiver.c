// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * late_receiver ADDRESS PORT: a plain librdmacm program that meets "receiver not ready".
 * It connects to itself, sends, and posts the receive 2 ms later. It prints the RNR timers
 * of the client's and the server's QP, and the nanoseconds until the message arrived.
 */
#include <err.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define must(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

#define TIMEOUT_MS	60000
#define LATE_US		2000
/* The count that means "for ever". */
#define RETRIES		7

static struct rdma_event_channel *channel;

static struct rdma_cm_id *await(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	must(!rdma_get_cm_event(channel, &event));
	if (event->event != type)
		errx(1, "%s, status %d", rdma_event_str(event->event), event->status);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};

	must(!rdma_create_qp(id, NULL, &attr));
}

static int rnr_timer(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr unused;
	struct ibv_qp_attr attr;

	must(!ibv_query_qp(id->qp, &attr, IBV_QP_MIN_RNR_TIMER, &unused));
	return attr.min_rnr_timer;
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	struct rdma_conn_param param = { .retry_count = RETRIES, .rnr_retry_count = RETRIES };
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *place;
	struct rdma_cm_id *listener, *client, *server;
	struct ibv_wc completion;
	long long start, elapsed;

	must(argc == 3 && !rdma_getaddrinfo(argv[1], argv[2], &hints, &place));
	channel = rdma_create_event_channel();
	must(channel && !rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	must(!rdma_bind_addr(listener, place->ai_dst_addr) && !rdma_listen(listener, 1));

	must(!rdma_create_id(channel, &client, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(client, NULL, place->ai_dst_addr, TIMEOUT_MS));
	must(!rdma_resolve_route(await(RDMA_CM_EVENT_ADDR_RESOLVED), TIMEOUT_MS));
	add_qp(await(RDMA_CM_EVENT_ROUTE_RESOLVED));
	must(!rdma_connect(client, &param));
	server = await(RDMA_CM_EVENT_CONNECT_REQUEST);
	add_qp(server);
	must(!rdma_accept(server, &param));
	await(RDMA_CM_EVENT_ESTABLISHED);
	await(RDMA_CM_EVENT_ESTABLISHED);

	start = now();
	must(!rdma_post_sendv(client, NULL, NULL, 0, 0));
	usleep(LATE_US);
	must(!rdma_post_recvv(server, NULL, NULL, 0));
	must(rdma_get_recv_comp(server, &completion) == 1 && completion.status == IBV_WC_SUCCESS);
	elapsed = now() - start;

	printf("%d %d %lld\n", rnr_timer(client), rnr_timer(server), elapsed);
	return 0;
}
