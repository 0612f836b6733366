// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Many clients that connect to one listener at the same instant. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "load.h"

#define PROBE_GAP_MS	1

static struct rdma_event_channel *clients;
static struct rdma_cm_id **ids;
static int count, failed, accept_ms;
static atomic_bool over;

static void storm_prepare(const char *address)
{
	clients = channel_new();
	ids = calloc(count, sizeof(*ids));
	must(ids);
	for (int i = 0; i < count; i++)
		ids[i] = id_routed(clients, ip_address(address, 0, BENCH_PORT));
}

/* Real-time priority keeps the listener from starting on one processor before all have asked. */
static void storm_start(void)
{
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	for (int i = 0; i < count; i++)
		id_connect(ids[i]);
}

static void leave_real_time(void)
{
	must(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
}

static void *storm_finish(void *unused)
{
	for (int left = count; left; left--) {
		struct rdma_cm_event *event;

		must(!rdma_get_cm_event(clients, &event));
		if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE)
			must(!rdma_establish(event->id));
		else
			failed++;
		rdma_ack_cm_event(event);
	}
	over = true;
	return NULL;
}

/*
 * storm NAME ADDRESS COUNT SLEEP_MS: the slowest of the connects that are made to
 * a listener on CABLE_ADDRESS, one after another, for as long as a kernel listener
 * on ADDRESS is busy with the storm. Its handler sleeps so long for each request.
 */
void load_storm(char **words)
{
	struct series connects = {};
	pthread_t finisher;

	count = atoi(words[2]);
	healthy_serve(CABLE_ADDRESS);
	in_kernel("server", words[1], 0, atoi(words[3]));
	storm_prepare(words[1]);
	must(!pthread_create(&finisher, NULL, storm_finish, NULL));

	meter_open();
	storm_start();
	healthy_start_clock();
	leave_real_time();
	do {
		healthy_probe(&connects, NULL);
		usleep(PROBE_GAP_MS * 1000);
	} while (!over);
	meter_close(words[0], count, count, 0);
	must(!failed);
	meter_time(words[0], 0, series_worst(&connects));

	rdma_destroy_event_channel(clients);
	in_kernel("server-stop", words[1], 0, 0);
	meter_settle(TIMEWAIT_MS);
}

static void *accept_slowly(void *channel)
{
	for (;;) {
		struct rdma_cm_event *event;

		must(!rdma_get_cm_event(channel, &event));
		if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			usleep(accept_ms * 1000);
			/* This fails if the client has given up, and the client counts that. */
			rdma_accept(event->id, &(struct rdma_conn_param){ .qp_num = qp_num_new() });
		}
		rdma_ack_cm_event(event);
	}
	return NULL;
}

/* backlog COUNT BACKLOG ACCEPT_MS: how many fail at a slow program, and when the last ends. */
void load_backlog(char **words)
{
	struct sockaddr_in own = ip_address(OWN_ADDRESS, 0, BENCH_PORT);
	struct rdma_event_channel *channel = channel_new();
	struct rdma_cm_id *listener = id_new(channel);
	pthread_t server;
	long long start;

	count = atoi(words[0]);
	accept_ms = atoi(words[2]);
	must(!rdma_bind_addr(listener, (struct sockaddr *)&own));
	must(!rdma_listen(listener, atoi(words[1])));
	must(!pthread_create(&server, NULL, accept_slowly, channel));
	storm_prepare(OWN_ADDRESS);

	start = meter_now();
	storm_start();
	leave_real_time();
	storm_finish(NULL);
	meter_time("backlog", count, meter_now() - start);
	meter_value("backlog-failed", count, failed);

	rdma_destroy_event_channel(clients);
	meter_settle(TIMEWAIT_MS);
	must(!pthread_cancel(server) && !pthread_join(server, NULL));
	rdma_destroy_event_channel(channel);
	meter_settle(TIMEWAIT_MS);
}
